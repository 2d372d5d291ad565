"""Columns of text in Arrow's memory, and the numbers that they spell.

`pyarrow.array` and `to_numpy` import pandas, which a plain normalization does without.
"""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rdn.arrays import Bools, Floats

Cells: TypeAlias = Any  # a `pyarrow.StringArray` without nulls

NUMBER = re.compile(r"[-+\u2212]?[\d.,]*\d\.?([eE][-+]?\d+)?")
MISSING = {"", "na", "nan", "n/a", "#n/a", "null", "none", "-inf", "---"}
_GROUPED = {
    ",": r"^\s*[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*$",
    ".": r"^\s*[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?\s*$",
}
_SPACED_THOUSANDS = "[\xa0\u202f]([0-9]{3})"  # as a French spreadsheet groups them
_AMBIGUOUS = "could be thousands or decimals; save numbers with a decimal point and no grouping"


class CellError(Exception):
    """A cell that is no number. The arguments are its row, its column and what is wrong."""


def arrow_copy(data: bytes | memoryview) -> pa.Buffer:
    """For the CSV reader. Its threads let go of their input late, and must not need Python then."""
    copy = pa.allocate_buffer(len(data))
    np.frombuffer(copy, np.uint8)[:] = np.frombuffer(data, np.uint8)
    return copy


def from_texts(texts: Sequence[str]) -> Cells:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), *map(pa.py_buffer, (ends, b"".join(encoded))))


def matches(cells: Cells, pattern: str) -> Bools:
    return np.from_dlpack(pc.match_substring_regex(cells, pattern).cast(pa.uint8())).astype(bool)


def select(cells: Cells, chosen: Bools) -> Cells:
    bits = pa.py_buffer(np.packbits(chosen, bitorder="little"))
    return cells.filter(pa.Array.from_buffers(pa.bool_(), len(chosen), [None, bits]))


def may_hold(cells: Cells, text: str) -> bool:
    """A quick look at the bytes, which may include those of rows that were sliced off."""
    return text.encode() in _bytes(cells)


def _bytes(cells: Cells) -> bytes:
    return bytes(memoryview(cells.buffers()[2] or b""))


def to_numbers(columns: list[Cells], rows: int) -> Floats:
    """As (rows, columns), with NaN where missing. One notation must hold for them all."""
    decimal, thousands = _notation(columns)
    missing = from_texts([*MISSING, "NA", "N/A", "#N/A", "NULL"])
    values = np.empty((len(columns), rows))

    def convert(index: int, cells: Cells) -> None:
        if thousands:
            cells = pc.replace_substring(cells, thousands, "")
        if decimal == ",":  # In place of `replace_substring`, which takes five times as long.
            pointed = pa.py_buffer(_bytes(cells).replace(b",", b"."))
            cells = pa.Array.from_buffers(
                cells.type, rows, [*cells.buffers()[:2], pointed], offset=cells.offset
            )
        numbers = _cast(cells, missing)
        if numbers is None:
            cells = pc.replace_substring(
                pc.utf8_lower(pc.utf8_trim_whitespace(cells)), "\u2212", "-"
            )
            cells = pc.replace_substring_regex(cells, _SPACED_THOUSANDS, r"\1")
            numbers = _cast(cells, missing)
        if numbers is None:
            row = next(row for row in range(rows) if _cast(cells[row : row + 1], missing) is None)
            raise CellError(row, index, "is not a number")
        values[index] = np.where(np.isinf(numbers), np.nan, numbers)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(convert, range(len(columns)), columns))
    return values.T


def _cast(cells: Cells, missing: Cells) -> Floats | None:
    # Looking for missing values takes as long as the cast, so it waits until that fails.
    for has_missing in (False, True):
        if has_missing:
            cells = pc.if_else(pc.is_in(cells, missing), pa.nulls(len(cells), cells.type), cells)
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def _notation(columns: list[Cells]) -> tuple[str, str]:
    """The decimal mark, and the one between thousands if there is any."""

    def first(pattern: str, holding: str, unless: str = "") -> tuple[int, int] | None:
        for index, cells in enumerate(columns):
            if may_hold(cells, holding):
                found = matches(cells, pattern)
                if (found & ~matches(cells, unless) if unless else found).any():
                    return int(found.argmax()), index
        return None

    comma, point = first(",", ","), first(r"\.", ".")
    decimal_comma = comma and first(",", ",", unless=_GROUPED[","])

    def has_decimal_point() -> bool:
        return bool(first(r"\.", ".", unless=_GROUPED["."]))

    if decimal_comma:
        if point and (has_decimal_point() or not first(r"\..*,", ".")):
            stray = max(point, decimal_comma)
            raise CellError(*stray, "is not a number like the others: points and commas are mixed")
        return ",", "." if point else ""
    if comma:
        if not (has_decimal_point() or first(",.*,", ",")):
            raise CellError(*comma, _AMBIGUOUS)
        return ".", ","
    # Counts such as 987 and 1.234; a table with three decimals throughout has no bare 987.
    if point and any(map(_has_hundreds, columns)) and not has_decimal_point():
        raise CellError(*point, _AMBIGUOUS)
    return ".", ""


def _has_hundreds(cells: Cells) -> bool:
    short = select(cells, np.from_dlpack(pc.binary_length(cells)) == 3)
    return bool(len(short) and matches(short, r"[1-9]\d\d").any())
