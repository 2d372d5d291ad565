"""Finding a table's header, so that none is lost as a title and no row of data is taken for one."""

import csv
import re
import statistics

from rdn.errors import InputError
from rdn.io.tables.numbers import MISSING, NUMBER
from rdn.io.tables.rows import SEPARATORS, Numbered, Row

NO_HEADER = "seems to have no header row; add a first line that names the columns"
_CORNER = re.compile(
    r"(?i)(gene|probe|set|sample|array|file|symbol|name|id|ref|feature|transcript|protein|index"
    r"|accession|ensembl|entrez|hybridization|marker|target|locus|mirna|row|description"
    r"|number|class|group|hugo|otu|unnamed: 0|s\b|[\W_])*"
)
_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def is_corner(cell: str) -> bool:
    """Whether a cell is empty, or says what the names below it are."""
    return bool(_CORNER.fullmatch(cell))


def surety_of_names(cell: str) -> int:
    """How surely a column has the rows' names: 2 under ``ID``, 1 under ``order``, 0 if nameless."""
    return 1 + is_corner(cell) if cell else 0


def locate_header(head: list[Numbered], separator: str) -> tuple[int, Row]:
    """The header's place among a table's first rows, and its cells."""
    rows = [tuple(map(str.strip, row)) for _, row in head]
    filled = [sum(map(bool, row)) for row in rows]
    width = statistics.median_high(filled)
    # A header may leave the corner empty; a title is a cell or two.
    place = next(n for n, count in enumerate(filled) if count >= max(width - 1, min(width, 2)))
    above = head[place - 1][1] if place and not rows[place - 1][0].startswith("# ") else ()
    text = separator.join(above).strip(separator).replace("\n", " ")
    full = max(width, len(_without_margin(rows[place])))
    cells = _split_otherwise(text, separator, full)
    if width == 2 and (short := _header_of_one_cell(rows, place)) is not None:
        names_both = short == place - 1 and cells and is_corner(cells[0])
        return short, cells if names_both else rows[short]
    if not _is_data(rows[place], rows[place + 1 : place + 50]):
        return place, rows[place]
    if cells:
        return place - 1, cells
    if above:
        if full == 2:
            return place - 1, above  # R's header for a single column
        if separator and full - 1 <= len(re.split(f"[{SEPARATORS}]+", text)) <= full:
            raise InputError(
                f"line {head[place - 1][0]:,} may be the header, but is not separated by "
                f"{_NAMES[separator]}, as the rows are"
            )
    raise InputError(
        f"{NO_HEADER}. Line {head[place][0]:,} starts with {rows[place][0]!r}; if it is the "
        "header, call its first cell 'name'."
    )


def _split_otherwise(line: str, separator: str, width: int) -> Row:
    """A line's cells by another separator than the rows', if there are as many as a header has."""
    for other in SEPARATORS.replace(separator, "") if separator else "":
        cells = tuple(next(csv.reader([line], delimiter=other, skipinitialspace=True)))
        if other != " " and len(cells) > 1 and width - 1 <= len(cells) <= width:
            return cells
        # A title has spaces too, and so may the name of a single sample: Sample 1.
        is_one_name = re.fullmatch(r"(?i)(sample|array|group) \S*\d\S*|\S+ \d+", line)
        if len(cells) == width and is_corner(cells[0]) and not is_one_name:
            return cells
    return ()


def _without_margin(row: Row) -> Row:
    given = [index for index, cell in enumerate(row) if cell]
    return row[given[0] : given[-1] + 1]


def _header_of_one_cell(rows: list[Row], place: int) -> int | None:
    """Above the first full row of two cells, one that names only the second, as pandas and R do."""
    row, below = rows[place], rows[place + 1 :]
    corner, second = [index for index, cell in enumerate(row) if cell][:2]
    if not place or (row[corner][0].isalpha() and is_corner(row[corner])):
        return None
    is_label = not NUMBER.fullmatch(row[second]) and any(row[second] in each for each in below)
    over_second = (number for number in range(place) if any(rows[number][second:]))
    return next(over_second, place - 1 if is_label else None)


def _is_data(row: Row, below: list[Row]) -> bool:
    """Whether a row is like those below it, and in nothing like a header."""
    below = [each for each in below if len(each) >= len(row)]
    if not below or len(_without_margin(row)) < 2 or all(each[len(row) :] for each in below):
        return False
    (corner, names), *columns = (
        (cell, [each[index] for each in below if each[index].lower() not in MISSING])
        for index, cell in enumerate(row[:50])
        if cell or any(each[index] for each in below)
    )
    if is_corner(corner) or any(_is_heading(*each) for each in [(corner, names), *columns]):
        return False
    over_numbers = [
        cell
        for cell, cells in columns
        if cells and cell.lower() not in MISSING and all(map(NUMBER.fullmatch, cells[:10]))
    ]
    if over_numbers:
        return all(map(NUMBER.fullmatch, over_numbers))
    return _is_numbered_like(corner, names) and any(
        cell in cells or _is_numbered_like(cell, cells) for cell, cells in columns
    )


def _is_heading(cell: str, below: list[str]) -> bool:
    """Whether a cell is a word that names columns, or a word above ids of one pattern."""
    words = re.split("[_. ]+", cell.lower())
    if not "".join(words).isalpha() or cell.lower() in MISSING or cell in below:
        return False
    # As in hgnc_symbol; but among descriptions, "zinc finger protein" is just another.
    says_what = len(words[-1]) > 1 and is_corner(words[-1])
    if is_corner(cell) or (says_what and not re.search("[_ ]", "".join(below))):
        return True
    shapes = set(map(_shape, below))
    return len(below) >= 10 and len(shapes) == 1 and "0" in shapes.pop()


def _is_numbered_like(cell: str, below: list[str]) -> bool:
    return "0" in _shape(cell) and _shape(cell) in map(_shape, below)


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)
