"""What is said of a flagged sample: in its verdict, in the report and in the terminal."""

import pandas as pd


def flag_texts(table: pd.DataFrame, column: str = "class") -> list[str]:
    """A phrase for each row of ``samples.tsv``, or "". The labels were those of `column`."""
    rows = table.reindex(columns=["flag", "fits_class", "swapped_with", "copy_of"])
    texts = []
    for flag, fits, partner, original in rows.to_numpy(object, na_value=""):
        if original:
            texts.append(f"a copy of {original}")
        elif flag == "mislabeled":
            swap = f", and seems swapped with {partner}" if partner else ""
            texts.append(f"looks like {column} {fits}{swap}")
        else:
            texts.append("an outlier sample" if flag == "outlier" else "")
    return texts
