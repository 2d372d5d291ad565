"""Sheets that describe samples: reading them, finding each sample's row, and their labels."""

import difflib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from itertools import compress

import numpy as np
import pandas as pd

from rdn.errors import InputError, blaming
from rdn.io.files import as_paths, read_bytes
from rdn.io.tables.columns import Column, column_notes, labels_of, shown
from rdn.io.tables.header import NO_HEADER, surety_of_names
from rdn.io.tables.numbers import from_texts
from rdn.io.tables.read import Table, parse_table
from rdn.io.tables.sample_names import closeness, find_names
from rdn.paths import StrPath

_NAME_COLUMNS = ("array", "sample", "file", "filename", "filenames", "name", "array data file")
_SDRF_TRAIT = re.compile(r"(characteristics|factor ?value) ?\[")
_OF_A_FILE = re.compile(r"^(file|fastq|fq\d|md5|lane$|unit$|run$)")
_LISTED = 10


def load_sheet(samples: StrPath | pd.DataFrame, *, numbers: Collection[str] = ()) -> pd.DataFrame:
    """A row per array, named by its ``array``, ``sample`` or ``file`` column, or else its first.

    Columns are text, but for those named in `numbers`, which get their spelling from there.
    """
    with blaming_sheet(samples):
        if not isinstance(samples, pd.DataFrame | pd.Series):
            return _as_sheet(parse_table(read_bytes(as_paths(samples)[0])), numbers)
        if not len(samples):
            raise InputError("has no rows")
        levels = [name or "" for name in samples.index.names]
        frame = pd.DataFrame(samples).reset_index(names=levels, allow_duplicates=True)
        return _as_sheet(as_table(frame), numbers)


def as_table(frame: pd.DataFrame) -> Table:
    """What the file written from a data frame's columns would give."""
    columns = [from_texts(list(map(shown, column.array))) for _, column in frame.items()]
    return Table(tuple(str(name).strip() for name in frame), columns, np.arange(len(frame)) + 2)


def _as_sheet(table: Table, numbers: Collection[str]) -> pd.DataFrame:
    header = [name.lower() for name in table.header]
    used = [index for index, name in enumerate(header) if name or any(table.column(index))]
    first = used[0] if used else 0
    # R's row names have no header. Unless they are mere numbers, they are the arrays' names.
    has_row_names = not header[first] and not table.numbers_its_rows(first)
    named = (header.index(name) for name in _NAME_COLUMNS if name in header)
    key = first if has_row_names else next(named, first)
    # R makes X1521_at of 1521_at.
    spellings = {re.sub(r"^(?=[\d_])", "X", re.sub(r"[^\w.]", ".", each)): each for each in numbers}
    names = [name if name in numbers else spellings.get(name, name) for name in table.header]
    others = [index for index in used if header[index] and index != key]
    numeric = [index for index in others if names[index] in numbers]
    check_unique([names[index] for index in numeric], "column")
    parsed = dict(zip(numeric, table.numbers(numeric).T, strict=True))
    alike: dict[str, list[int]] = defaultdict(list)
    for index in others:
        if not any(table.columns[index].equals(table.columns[i]) for i in alike[header[index]]):
            alike[header[index]].append(index)
    # An SDRF repeats names by design. With a number each, none is taken for another.
    labels = {
        index: names[index] if len(indices) == 1 else f"{names[index]} {number}"
        for indices in alike.values()
        for number, index in enumerate(indices, 1)
    }
    columns = {labels[i]: parsed[i] if i in parsed else table.column(i) for i in sorted(labels)}
    return pd.DataFrame(columns, index=pd.Index(table.column(key), name=table.header[key]))


def blaming_sheet(
    samples: StrPath | pd.DataFrame | None, what: str = "the sample sheet"
) -> AbstractContextManager[None]:
    return blaming(samples if isinstance(samples, str | os.PathLike) else what)


def sheet_for(names: Iterable[str], samples: StrPath | pd.DataFrame) -> pd.DataFrame:
    """The rows of a sheet, or of its file, for these arrays."""
    sheet = load_sheet(samples)
    with blaming_sheet(samples):
        return match_arrays(names, sheet)


def check_unique(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1 or not name:
            raise InputError(
                f"has {what} {name!r} {count} times" if name else f"has a nameless {what}"
            )


def match_arrays(names: Iterable[str], sheet: pd.DataFrame) -> pd.DataFrame:
    """The sheet's row for each of `names`, in their order and under their spelling.

    The names may be in the sheet's index or in any column; the one that fits them best is used.
    """
    names = list(names)
    listed = list(map(str, sheet.index))
    # Samples called 1, 2 and 3 are in any column that numbers the rows, too.
    if not set(names) <= set(listed) or all(map(str.isdecimal, names)):
        header = list(map(str, [sheet.index.name, *sheet.columns]))
        columns = [(sheet.index.name, sheet.index), *sheet.select_dtypes(exclude="float").items()]
        texts = [
            (list(map(str, cells)), surety_of_names(str(name or ""))) for name, cells in columns
        ]
        listed, _ = max(texts, key=lambda each: (closeness(names, each[0]), each[1]))
        in_rows, in_header, in_either = (
            closeness(names, cells)[0] for cells in (listed, header, header + listed)
        )
        if in_header > max(in_rows, 1):
            raise InputError("has a column for each array; it needs a row for each")
        if in_either > in_rows > 0:
            raise InputError(NO_HEADER)
    sheet, listed = _once_each(sheet, listed)
    rows = match_names(names, listed, ". Add their rows, or --exclude them.")
    return sheet.iloc[rows].set_axis(names)


def _once_each(sheet: pd.DataFrame, listed: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Without rows that are there twice, which say nothing new."""
    if len(set(listed)) == len(listed):
        return sheet, listed
    text = sheet.astype(str).set_axis(range(sheet.shape[1]), axis=1)
    # A sheet may have a row for each file of a sample. What counts is what it says of the sample.
    names = [str(name).lower() for name in sheet.columns]
    about = [bool(_SDRF_TRAIT.match(name)) for name in names]
    text = text.loc[:, about if any(about) else [not _OF_A_FILE.search(name) for name in names]]
    once = ~text.assign(name=listed).duplicated().to_numpy()
    return sheet[once], list(compress(listed, once))


def match_names(names: list[str], listed: list[str], remedy: str = "") -> list[int]:
    """The one place in `listed` of each of `names`."""
    found = find_names(names, listed)
    failed = [(name, rows) for name, rows in zip(names, found, strict=True) if len(rows) != 1]
    problems = []
    for name, rows in failed[:_LISTED]:
        if rows:
            problems.append(f"{name} could be any of {', '.join(listed[row] for row in rows)}")
        else:
            nearest = difflib.get_close_matches(name, listed, 1, 0)
            problems.append(f"has no row for array {name}; the nearest is {''.join(nearest)}")
    if failed:
        count = f"{len(failed)} of {len(names)} do not match"
        raise InputError("\n  ".join([*problems, count + remedy]))
    return [row for (row,) in found]


def column_named(sheet: pd.DataFrame, name: str) -> "Column | None":
    """A column by its name in any case. MAGE-TAB's ``Factor Value[diet]`` is also ``diet``."""
    columns = list(map(str, sheet.columns))
    inner = [re.sub(r".*\[\s*(.*?)\s*\]", r"\1", column).lower() for column in columns]
    *packed, own = (each.lower().replace(" ", "") for each in (*columns, name))
    for names, wanted in ((columns, name), (packed, own), (inner, name.lower())):
        if wanted in names:
            return sheet.iloc[:, names.index(wanted)]
    return None


def find_column(sheet: pd.DataFrame, name: str) -> list[str] | None:
    """A column's labels, which are empty where missing."""
    column = column_named(sheet, name)
    return None if column is None else labels_of(column)


def spelling_notes(sheet: pd.DataFrame, name: str) -> list[str]:
    column = column_named(sheet, name)
    return [] if column is None else column_notes(column)


def require_column(sheet: pd.DataFrame, name: str) -> list[str]:
    labels = find_column(sheet, name)
    if labels is None:
        raise InputError(f"has no column {name!r}, only: {', '.join(map(str, sheet.columns))}")
    return labels


def require_labels(sheet: pd.DataFrame, name: str) -> list[str]:
    """A column that has a label for every array."""
    labels = require_column(sheet, name)
    if "" in labels:
        raise InputError(f"gives no {name} for {sheet.index[labels.index('')]}")
    return labels
