"""Matrices as a table: a header row, and a named row for each gene."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rdn.errors import InputError, listed
from rdn.io.matrices.column_names import TRAIT, is_about_genes
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.row_names import platform_of
from rdn.io.tables.header import is_corner
from rdn.io.tables.numbers import MISSING, NUMBER
from rdn.io.tables.read import Table

_CLASS_ROWS = ("class", "label", "group", "condition", "batch")
_MOST_ROWS = 100_000  # in a table of genes
_ID = re.compile(r"(?i)^\D*(?<![a-z])(id|accession|probe|probeset|feature)s?(?![a-z])\D*$")


def from_table(table: Table, id_column: str | None = None) -> MatrixFile:
    header, top = table.header, _rows_about_samples(table)
    about_samples, table = table[:top], table[top:]
    # Spreadsheets have empty columns as margins.
    first, *rest = (index for index, name in enumerate(header) if name or any(table.column(index)))
    key = None if id_column is None else find_id_column(header, id_column)
    numeric = [index for index in rest if index != key and not _holds_words(table, index)]
    if first != key and _is_values(table, first):
        numeric.insert(0, first)
    others = sorted({first, *rest} - set(numeric))
    words = pd.DataFrame({index: table.column(index) for index in others}, range(len(table)))
    values = pd.DataFrame(table.numbers(numeric), columns=[header[n] for n in numeric], copy=False)
    matrix = _assemble(values, words.set_axis([header[n] for n in others], axis=1), id_column)
    start = values.iloc[:, 0]
    if key is None and first in numeric and start.is_unique and not (start % 1).any():
        matrix = replace(matrix, lacks_row_names=True)  # They could be ids after all.
    if not top:
        return matrix
    traits = about_samples.column(first)
    described = pd.DataFrame([about_samples.column(n) for n in numeric], values.columns, traits)
    described = described.loc[:, [bool(TRAIT.fullmatch(name)) for name in traits]]
    note = f"These rows describe the samples, and are not values: {listed(traits)}."
    return replace(matrix, sample_info=described, notes=(*matrix.notes, note))


def from_frame(frame: pd.DataFrame, id_column: str | None = None) -> MatrixFile:
    frame = frame.infer_objects() if (frame.dtypes == np.dtype(object)).any() else frame
    names = list(map(str, frame.columns))
    is_value = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    is_value[[bool(_ID.search(name)) for name in names]] = False
    if id_column is not None and id_column not in frame.index.names:
        is_value[find_id_column(names, id_column)] = False
    index = frame.index.to_frame(False).set_axis([n or "" for n in frame.index.names], axis=1)
    words = pd.concat([index, frame.loc[:, ~is_value].reset_index(drop=True)], axis=1)
    if isinstance(frame.index, pd.RangeIndex) and not is_value.all():
        words = words.iloc[:, 1:]
    values = frame if is_value.all() else frame.loc[:, is_value]
    return _assemble(values, words.rename(columns=str), id_column)


def _assemble(values: pd.DataFrame, words: pd.DataFrame, id_column: str | None) -> MatrixFile:
    """From a table's columns of numbers, and its others, of which one names the rows."""
    if values.empty:
        raise InputError("has no columns of numbers")
    if id_column is None and words.shape[1] > 1 and _are_row_numbers(words):
        words = words.iloc[:, 1:]
    names, notes = words.columns.tolist(), []
    keys = [place for place, name in enumerate(names) if not TRAIT.fullmatch(name)]
    if id_column is not None:
        keys = [find_id_column(names, id_column)]
    elif keys and not words.iloc[:, keys[0]].is_unique:
        for key in [key for key in keys if _are_ids(words.iloc[:, key])][:1]:
            notes.append(
                f"The first column repeats its names, so rows are named by {names[key]!r}."
            )
            keys = [key]
    rows = pd.Index(words.iloc[:, keys[0]] if keys else range(1, len(values) + 1)).rename(None)
    info = words.loc[:, ~np.isin(range(len(names)), keys[:1])]
    frame = pd.DataFrame(values.to_numpy(float, na_value=np.nan), rows, values.columns, copy=False)
    matrix = MatrixFile(frame, row_info=info, notes=tuple(notes))
    return replace(matrix, is_plain_table=True, lacks_row_names=not keys)


def find_id_column(header: Sequence[str], name: str) -> int:
    for names, spelling in ((list(header), name), ([n.lower() for n in header], name.lower())):
        if spelling in names:
            return names.index(spelling)
    raise InputError(f"has no column {name!r} to name its rows, only: {listed(header, 8)}")


def _are_ids(column: "pd.Series[str]") -> bool:
    is_id = _ID.search(str(column.name)) or platform_of(column.astype(str).tolist())
    return bool(is_id) and column.is_unique


def _are_row_numbers(words: pd.DataFrame) -> bool:
    """R and pandas keep them through sorting and filtering. The ids of probe sets are larger."""
    numbers = pd.to_numeric(words.iloc[:, 0], errors="coerce")
    is_old = not words.columns[0] and (numbers < _MOST_ROWS).all() and words.iloc[:, 1].is_unique
    return bool(is_old or (numbers - np.arange(len(numbers))).isin([0, 1]).all())


def _rows_about_samples(table: Table) -> int:
    """How many rows below the header give the samples' class or the like, or what was measured."""
    for row in range(min(len(table) - 1, 20)):
        name, *cells = (column[row].as_py().strip().lower() for column in table.columns)
        # RIN and AGE are genes too, but only words are surely no values.
        are_words = not any(NUMBER.fullmatch(cell) for cell in cells) and set(cells) - MISSING
        is_unit = are_words and len(set(cells)) == 1 < len(cells) and cells[0][0].isalpha()
        if not (is_unit or name in _CLASS_ROWS or (are_words and TRAIT.fullmatch(name))):
            return row
    return min(len(table) - 1, 20)


def _is_values(table: Table, first: int) -> bool:
    """Whether the first column, which should name the rows, is one more of values."""
    name = table.header[first]
    is_named_as_ids = is_about_genes(name) or _ID.search(name) or is_corner(name)
    return not (is_named_as_ids or table.holds_text(first) or table.numbers_its_rows(first))


def _holds_words(table: Table, index: int) -> bool:
    """Chromosomes and featureCounts' lists of exons start with numbers, but go on with words."""
    if is_about_genes(table.header[index]):
        try:
            table.numbers([index])
        except InputError:
            return True
    return table.holds_text(index)
