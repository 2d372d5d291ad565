"""MAGE-TAB's SDRF, the sheet of a study in ArrayExpress."""

import re
from pathlib import Path

import pandas as pd

from rdn.errors import blaming
from rdn.io.files import read_bytes
from rdn.io.find_cels import CEL_SUFFIX, array_name
from rdn.io.tables.read import parse_table

_TRAIT = re.compile(r"(?i)(factor ?value|characteristics) ?\[(.*)\]")


def read_sdrf(path: Path) -> pd.DataFrame:
    """A row for each CEL file's array: the study's factors, the other traits, and the source."""
    with blaming(path):
        table = parse_table(read_bytes(path))
    columns = [table.column(index) for index in range(len(table.header))]
    traits = [(n, found) for n, name in enumerate(table.header) if (found := _TRAIT.match(name))]
    about: dict[str, list[str]] = {}
    seen = set()
    for index, trait in sorted(traits, key=lambda each: each[1][1].lower() == "characteristics"):
        cells, following = columns[index], "".join(table.header[index + 1 : index + 2])
        # Without their units, 1 day and 1 hour would be one label.
        if following.lower().startswith("unit") and len(set(columns[index + 1]) - {""}) > 1:
            cells = [" ".join(pair).strip() for pair in zip(cells, columns[index + 1], strict=True)]
        if (key := (trait[2].strip().lower(), *cells)) not in seen:  # Factors are traits too.
            seen.add(key)
            about.setdefault(trait[0], cells)
    if table.header[0].lower() == "source name":  # The format puts it first.
        about["Source Name"] = columns[0]
    files = [next(filter(CEL_SUFFIX.search, row), "") for row in zip(*columns, strict=True)]
    sheet = pd.DataFrame(about, [array_name(Path(file)) for file in files], dtype=str)
    # An array of pooled samples has a row for each.
    return sheet[sheet.index != ""].groupby(level=0).agg(_pooled)


def _pooled(cells: "pd.Series[str]") -> str:
    return " + ".join(sorted(set(cells) - {""}))
