"""Tables as people save them: any separator, quotes, title rows, empty rows, or a workbook."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rdn.arrays import Floats, Ints
from rdn.errors import InputError
from rdn.io.files import as_utf8
from rdn.io.tables import numbers as cells
from rdn.io.tables.header import is_corner, locate_header
from rdn.io.tables.numbers import NUMBER, Cells
from rdn.io.tables.rows import (
    HEAD_ROWS,
    Numbered,
    Row,
    find_separator,
    is_workbook,
    text_rows,
    without_preamble,
    workbook_rows,
)
from rdn.io.tables.spreadsheet_damage import unguarded


@dataclass(frozen=True)
class Table:
    header: Row
    columns: list[Cells]
    lines: Ints  # each row's line in the file

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Table":
        return Table(self.header, [column[rows] for column in self.columns], self.lines[rows])

    def column(self, index: int) -> list[str]:
        return _texts(self.columns[index])

    def distinct(self, index: int) -> tuple[list[str], Ints]:
        """A column's texts in order of appearance, and each row's place among them."""
        coded = self.columns[index].dictionary_encode()
        return _texts(coded.dictionary), np.from_dlpack(coded.indices).astype(np.intp)

    def numbers_its_rows(self, index: int = 0) -> bool:
        """Whether a column is the row numbers of R or pandas."""
        start = int(self.columns[index][0].as_py() != "0")
        numbered = enumerate(self.columns[index], start)
        return all(cell.as_py() == str(number) for number, cell in numbered)

    def without_row_numbers(self) -> "Table":
        is_numbered = not self.header[0] and len(self.header) > 1 and self.numbers_its_rows()
        return Table(self.header[is_numbered:], self.columns[is_numbered:], self.lines)

    def holds_text(self, index: int) -> bool:
        """Whether a column has words, as annotations do, with at most a number here and there."""
        column = self.columns[index]
        if all(NUMBER.fullmatch(cell.strip()) for cell in column[:5].to_pylist()):
            return False
        distinct = column.dictionary_encode().dictionary[:HEAD_ROWS].to_pylist()
        given = {cell.strip().lower() for cell in distinct} - cells.MISSING
        return 5 * sum(bool(NUMBER.fullmatch(cell)) for cell in given) < len(given)

    def numbers(self, columns: list[int]) -> Floats:
        """Some columns as (rows, columns) numbers, with NaN where one is missing."""
        try:
            return cells.to_numbers([self.columns[index] for index in columns], len(self))
        except cells.CellError as error:
            row, column, cause = error.args
            index = columns[column]
            place = f"line {self.lines[row]:,}, column {self.header[index]}"
            cell = self.columns[index][row].as_py()
            raise InputError(f"{place}: {cell[:40]!r} {cause}") from None


def _texts(column: Cells) -> list[str]:
    texts: list[str] = pc.utf8_trim_whitespace(column).to_pylist()
    return list(map(unguarded, texts)) if cells.may_hold(column, "'") else texts


def parse_table(data: bytes, *, find_header: Callable[[list[Row]], int] | None = None) -> Table:
    """`find_header` picks the header among the first rows, or -1 for none. Above it is a title."""
    if is_workbook(data):
        separator, rows = "", workbook_rows(data)
    else:
        data = without_preamble(as_utf8(data))
        separator = find_separator(data)
        rows = text_rows(data, separator)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InputError("is empty")
    if find_header is None:
        place, header = locate_header(head, separator)
    else:
        place = find_header([row for _, row in head])
        header = head[place][1] if place >= 0 else tuple(f"{n + 1}" for n in range(len(head[0][1])))
    line, body = head[place][0] if place >= 0 else 0, head[place + 1 :]
    if not body:
        raise InputError("has a header but no rows")
    split = None
    if separator and len(head) == HEAD_ROWS:
        split = _split_regular(data, separator, skip=line, width=len(body[0][1]))
    return _fit_header(header, *(split or _split_rows(chain(body, rows))))


def _split_rows(numbered: Iterable[Numbered]) -> tuple[list[Cells], Ints, Ints]:
    """The columns, and each row's line and number of cells."""
    lines, rows = zip(*numbered, strict=True)
    widths = np.array(list(map(len, rows)))
    # Padding all rows to the length of a stray one could take any amount of memory.
    limit = 2 * int(np.median(widths)) + 2
    cut = (row if len(row) <= limit else (*row[:limit], "".join(row[limit:])) for row in rows)
    columns = [cells.from_texts(column) for column in zip_longest(*cut, fillvalue="")]
    return columns, np.array(lines), widths


def _split_regular(
    utf8: bytes, separator: str, *, skip: int, width: int
) -> tuple[list[Cells], Ints, Ints] | None:
    """As `_split_rows`, ten times faster, if each row is one line of `width` cells."""
    quoted = b'"' in utf8
    if (quoted and f'{separator} "'.encode() in utf8) or (separator == " " and b"  " in utf8):
        return None  # Arrow does not skip the spaces after a separator.
    names = list(map(str, range(width)))
    try:
        body = csv.read_csv(
            cells.arrow_copy(utf8),
            csv.ReadOptions(skip_rows=skip, column_names=names, block_size=2**23),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in body.columns]
    if quoted and any(cells.may_hold(column, end) for column in columns for end in "\r\n"):
        return None
    filled = np.zeros(len(body), bool)
    for column in columns:
        filled |= cells.matches(column, r"\S")
        if filled.all():
            break
    else:
        columns = [cells.select(column, filled) for column in columns]
    return columns, skip + 1 + np.flatnonzero(filled), np.full(filled.sum(), width)


def _fit_header(given: Row, columns: list[Cells], lines: Ints, widths: Ints) -> Table:
    header = [unguarded(cell.strip()) for cell in given]
    while len(header) > 1 and not header[-1]:
        header.pop()
    if widths.min() > len(header) and _lacks_corner(header, columns, len(given) > len(header)):
        header.insert(0, "")
    width = len(header)
    for row in np.flatnonzero(widths < width):
        raise InputError(
            f"line {lines[row]:,} has {widths[row]} of {width} columns; is it truncated?"
        )
    for index in range(width, len(columns)):
        for row in np.flatnonzero(cells.matches(columns[index], r"\S")):
            raise InputError(
                f"line {lines[row]:,} has more than the header's {width} columns; "
                f"{columns[index][int(row)].as_py()[:40]!r} stands under no name"
            )
    return Table(tuple(header), columns[:width], lines)


def _lacks_corner(header: list[str], columns: list[Cells], padded: bool) -> bool:
    """R writes no header for its row names. A last column of remarks can lack one too."""
    filled = cells.matches(columns[len(header)], r"\S")
    if not padded:
        return bool(filled.any())
    numbered = columns[0][:2].to_pylist() == ["1", "2"]
    return bool(filled.all() and header[0] and (numbered or not is_corner(header[0])))
