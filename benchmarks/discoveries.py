"""Changed genes by rdn and by RMA with limma, in every real study that has classes.

Usage: python -m benchmarks.discoveries DATA; data/README.md describes DATA. On RMA's matrix rdn
compare is limma. Both sides get the same arrays, and the probe sets that rdn detects, to which both
fit their priors.
"""

import logging
from itertools import combinations
from pathlib import Path

import pandas as pd

import rdn
from benchmarks.findings import ARRAYS
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import data_folder
from rdn.false_discovery import benjamini_hochberg

CLASS_COLUMNS = {
    "clariom_12": "Group",
    "clariom_24": "Group",
    "celllines_u95a": "CellType",
    "hela_u133a": "CPT",
    "mouse_clariom": "Group",
    "bovine": "class",
}


def discoveries(p_values: pd.Series) -> int:
    by_contrast = p_values.dropna().groupby("contrast")
    return int(by_contrast.agg(lambda p: (benjamini_hochberg(p.to_numpy()) < 0.05).sum()).sum())


def main(affy: Path) -> None:
    print_header("Study", "Arrays", "Pairs of classes", "RMA and limma", "rdn", "Times as many")
    for study, column in CLASS_COLUMNS.items():
        chip, sheet = ARRAYS[study]
        ours, rma = (
            rdn.normalize(
                affy / study, chip=affy / chip, samples=affy / study / str(sheet), method=method
            )
            for method in ("rdn", "rma")
        )
        kept = ours.obs_names[ours.obs.action != "drop"]
        groups = ours.obs.loc[kept, [column]].astype(str)
        pairs = [(column, *pair) for pair in combinations(groups[column].unique(), 2)]
        table = rdn.compare(ours[kept].copy(), samples=groups, contrast=pairs)
        plain = rma[kept, table.query("detected").index.unique()].to_df().T
        theirs = rdn.compare(plain, samples=groups, contrast=pairs, data="log", equalize="no")
        table, theirs = (each.set_index("contrast", append=True) for each in (table, theirs))
        detected = table.query("detected").index
        base, found = (discoveries(each["P.Value"].reindex(detected)) for each in (theirs, table))
        print_row(study, len(kept), len(pairs), f"{base:,}", f"{found:,}", found / base)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(data_folder(__doc__))
