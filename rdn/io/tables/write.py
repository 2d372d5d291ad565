"""Result tables: UTF-8, tab-separated, one header row."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isal import igzip

from rdn.arrays import Floats, blocks
from rdn.io.files import is_gzip_name
from rdn.io.tables.numerals import Notation, numeral_lines
from rdn.io.tables.spreadsheet_damage import FORMULA

if TYPE_CHECKING:
    from pandas import DataFrame

_CELLS_AT_ONCE = 2**15
_NEEDS_QUOTES = re.compile(r'[\t\r\n"]')
_MAY_NEED_CARE = re.compile(r'[\t\r\n"]|\0[\s=@+-]')
_encoded = methodcaller("encode", "utf-8", "backslashreplace")


def _cell(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    text = str(value)
    if FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _name_cells(names: Sequence[str]) -> Iterator[str]:
    """Names seldom need any care, and one search through them all can tell."""
    care = _MAY_NEED_CARE.search("\0".join(["", *map(str, names)]))
    return map(_cell if care else str, names)


def _line(values: Iterable[object]) -> str:
    return "\t".join(map(_cell, values)) + "\n"


def _write(path: Path, header: Iterable[str], lines: Iterable[bytes], preamble: str = "") -> None:
    with (igzip.open if is_gzip_name(path) else open)(path, "wb") as file:
        file.write(_encoded(preamble + _line(header)))
        for text in lines:
            file.write(text)


def write_table(path: Path, columns: Mapping[str, Sequence[object]]) -> None:
    _write(path, columns, _table_lines(list(columns.values())))


def _table_lines(columns: list[Sequence[Any]]) -> Iterator[bytes]:
    for piece in blocks(max(map(len, columns), default=0), _CELLS_AT_ONCE):
        rows = zip(*(_cells(column[piece]) for column in columns), strict=True)
        yield _encoded("\n".join(map("\t".join, rows)) + "\n")


def _cells(values: Sequence[Any]) -> Iterable[str]:
    """Columns of nothing but floats, or nothing but text, are written without a call per cell."""
    kinds = set(map(type, values))
    if kinds == {float}:
        return (("%.6g\t" * len(values)) % tuple(values)).replace("nan", "").split("\t")[:-1]
    return _name_cells(values) if kinds <= {str, bool} else map(_cell, values)


def write_frame(path: Path, frame: "DataFrame") -> None:
    """Write a data frame's columns, without its index."""
    write_table(path, {str(name): column.tolist() for name, column in frame.items()})


def write_matrix(
    path: Path,
    values: Floats | Iterator[Floats],
    *,
    header: Sequence[str],
    row_names: Sequence[str],
    notation: Notation = "fixed",
) -> None:
    """Write a matrix, or its blocks of rows, under a `header` that begins with the names' title."""
    _write(path, header, _matrix_lines(_name_cells(row_names), values, notation))


def write_gct(
    path: Path,
    values: Iterator[Floats],
    *,
    columns: Sequence[str],
    row_names: Sequence[str],
    descriptions: Sequence[str],
) -> None:
    """GCT 1.2, as GSEA and GenePattern read it."""
    pairs = zip(row_names, descriptions, strict=True)
    starts = (f"{_cell(name)}\t{_cell(about or 'na')}" for name, about in pairs)
    size = f"#1.2\n{len(row_names)}\t{len(columns)}\n"
    _write(path, ["NAME", "Description", *columns], _matrix_lines(starts, values, "fixed"), size)


def _matrix_lines(
    starts: Iterator[str], values: Floats | Iterator[Floats], notation: Notation
) -> Iterator[bytes]:
    for part in values if isinstance(values, Iterator) else [values]:
        for piece in blocks(len(part), max(_CELLS_AT_ONCE // max(part.shape[1], 1), 1)):
            rows = part[piece]
            yield numeral_lines(list(map(_encoded, islice(starts, len(rows)))), rows, notation)
