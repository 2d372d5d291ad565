"""The vendor's probe table (``*_probe_tab``), also as spreadsheets and R save it."""

import re
from dataclasses import replace
from itertools import filterfalse
from typing import TYPE_CHECKING

import numpy as np

from rdn.arrays import Ints
from rdn.errors import InputError, blaming
from rdn.io.affymetrix.contents import ProbeTable, Sequences, index_names, pack_sequences
from rdn.io.affymetrix.formats import Format, detect_format
from rdn.io.files import as_utf8, read_bytes, write_bytes
from rdn.io.tables.rows import Row, find_separator, text_rows
from rdn.io.tables.spreadsheet_damage import repeated
from rdn.paths import StrPath

if TYPE_CHECKING:
    from rdn.io.tables.read import Table

# The vendor's name for each column, then its other spellings, as lower-case letters only.
_REQUIRED = {
    "Probe Set Name": ("probesetname", "probesetid", "transcriptclusterid"),
    "Probe X": ("probex", "x"),
    "Probe Y": ("probey", "y"),
    "Probe Sequence": ("probesequence", "sequence"),
}
_OPTIONAL = {
    "Probe Interrogation Position": ("probeinterrogationposition", "interrogationposition"),
    "Target Strandedness": ("targetstrandedness",),
    "Category": ("category",),
}
_ALIASES = {alias: name for name, aliases in (_REQUIRED | _OPTIONAL).items() for alias in aliases}
_MISSING = ("", "NA", "---")
_NUMBER = r"[0-9]{1,9}([.,]00?)?"  # Not three zeros: "1.000" is a thousand in some countries.


def read_probe_table(path: StrPath) -> ProbeTable:
    """Read a probe table, plain, gzipped or zipped."""
    from rdn.io.tables.read import parse_table  # Arrow is slow to import.

    with blaming(path):
        data = read_bytes(path)
        detect_format(data, expected=(Format.PROBE_TABLE,))
        table = parse_table(data, find_header=_find_header)
        header = _vendor_names(table.header)
        if twice := repeated(filter(None, header)):
            raise InputError(f"has two columns that could be {twice[0]}; remove one")
        table = replace(table, header=tuple(header))
        names, probeset = _distinct(table, "Probe Set Name", ".+", "a name")
        probesets, places = index_names(names)
        probeset = places[probeset]
        strands, strand = _distinct(table, "Target Strandedness")
        categories, category = _distinct(table, "Category")
        first_probes = np.unique(probeset, return_index=True)[1]
        return ProbeTable(
            probesets=probesets,
            probeset=probeset,
            x=_numbers(table, "Probe X", _NUMBER),
            y=_numbers(table, "Probe Y", _NUMBER),
            position=_numbers(table, "Probe Interrogation Position", f"{_NUMBER}|NA|---|"),
            sequence=_sequences(table, header.index("Probe Sequence")),
            antisense=np.array([each.lower() != "sense" for each in strands])[strand],
            categories=[categories[index] for index in category[first_probes].tolist()],
        )


def is_probe_table(head: bytes) -> bool:
    """Whether a file's start has the header of a probe table, not just a probe set column."""
    utf8 = as_utf8(head)
    try:
        _find_header([row for _, row in text_rows(utf8, find_separator(utf8))])
    except InputError:
        return False
    return True


def _vendor_names(row: Row) -> list[str]:
    keys = [re.sub("[^a-z]", "", cell.lower()) for cell in row]
    # An ST array's table may list exons too, but rows are transcript clusters.
    exons = "probesetid" if "transcriptclusterid" in keys else None
    return ["" if key == exons else _ALIASES.get(key, "") for key in keys]


def _find_header(rows: list[Row]) -> int:
    fewest = list(_REQUIRED)
    for index, row in enumerate(rows):
        names = _vendor_names(row)
        fewest = min(fewest, [name for name in _REQUIRED if name not in names], key=len)
        if not fewest:
            return index
    raise InputError(f"has no header row with these columns: {', '.join(fewest)}")


def _distinct(table: "Table", name: str, form: str = "", what: str = "") -> tuple[list[str], Ints]:
    """As `Table.distinct`, for a column that may be absent, and whose cells must have a `form`."""
    if name not in table.header:
        return [""], np.zeros(len(table), np.int32)
    texts, places = table.distinct(table.header.index(name))
    for text in filterfalse(re.compile(form).fullmatch, texts if form else ()):
        line = table.lines[np.argmax(places == texts.index(text))]
        raise InputError(f"line {line:,}: {name} is {text[:40]!r}; expected {what}")
    return texts, places


def _numbers(table: "Table", name: str, form: str) -> Ints:
    texts, places = _distinct(table, name, form, "plain digits")
    numbers = [0 if text in _MISSING else int(float(text.replace(",", "."))) for text in texts]
    return np.array(numbers, np.int32)[places]


def _sequences(table: "Table", column: int) -> Sequences:
    texts = table.column(column)
    if "".join(texts).encode().translate(None, b"ACGTNacgtn"):
        for line, text in zip(table.lines, texts, strict=True):
            if text not in _MISSING and text.upper().strip("ACGTN"):
                raise InputError(f"line {line:,}: {text[:40]!r} is not a DNA sequence")
    return pack_sequences(texts)


def write_probe_table(path: StrPath, table: ProbeTable) -> None:
    header = (
        "Probe Set Name\tProbe X\tProbe Y\tProbe Interrogation Position\tProbe Sequence"
        "\tTarget Strandedness\n"
    )
    strands = np.where(table.antisense, "Antisense", "Sense")
    names = table.probesets[table.probeset]
    columns = (names, table.x, table.y, table.position, table.sequence, strands)
    rows = zip(*(column.astype(str).tolist() for column in columns), strict=True)
    write_bytes(path, (header + "".join("\t".join(row) + "\n" for row in rows)).encode())
