"""GEO series matrix files: a header that describes the samples, then a table of values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import pandas as pd

from rdn.errors import InputError
from rdn.io.files import decode, decompressing, unpacked
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.kinds import stated_logarithm
from rdn.io.matrices.text import from_table
from rdn.io.tables.read import Table, parse_table
from rdn.io.tables.rows import find_separator, text_rows

BEGIN = b"!series_matrix_table_begin"
_MAX_HEADER = 2**29  # Each sample repeats the protocols, in a few kB.
# Cells hold bare carriage returns, so one ends a line only before the next line's name.
_LINE_BREAK = re.compile(r'\n|\r(?="?![Ss](?:ample|eries)_)')
_KEY_AND_VALUE = re.compile(r"([^:]+):(?!(?<=\d:)\d|//)(.*)")  # but not 10:30 or http://
_DESCRIPTION = re.compile(r"!Sample_(title|source|characteristics)(?:_name)?(?:_ch(\d))?")


def parse(data: bytes, id_column: str | None = None) -> MatrixFile:
    """The values, and each sample's ``key: value`` characteristics, title and source."""
    header, table = split_at_table(data, BEGIN)
    matrix = from_table(table, id_column)
    samples, described = list(matrix.values.columns), describe_samples(header)
    are_named = described.index.is_unique and set(samples) <= set(described.index)
    described = described.loc[samples] if are_named else describe_samples(header, samples)
    processing = b" ".join(re.findall(rb"!Sample_data_processing.*", header))
    return replace(matrix, sample_info=described, logarithm=stated_logarithm(processing))


def split_at_table(data: bytes, begin: bytes) -> tuple[bytes, Table]:
    """The header of a file from GEO, and the table between `begin` and the like mark of its end."""
    start, end = data.find(begin), data.rfind(begin.replace(b"begin", b"end"))
    if not 0 <= start < end:
        raise InputError("truncated: its table of values has no end")
    # Empty lines stand in for the header, so that messages give the file's own line numbers.
    blank = b"\n" * (len(data[: start + 1].splitlines()) - 1)
    # A spreadsheet may have put the two marks in quotes.
    inside = start + len(begin) + data.startswith(b'"', start + len(begin))
    body = memoryview(data)[inside : end - data.endswith(b'"', 0, end)]
    if not re.search(rb"\A\W*\w[^\r\n]*[\r\n]\W*\w", body):
        raise InputError("has no values: GEO keeps them in the supplementary files, so use those")
    return data[:start], parse_table(blank + body, find_header=lambda rows: 0)


def read_header(file: IO[bytes]) -> bytes:
    """Up to and with `BEGIN`. The table below it can unpack to many GiB, and is not read."""
    header = bytearray()
    with decompressing():
        stream = unpacked(file)
        while not header.endswith(BEGIN) and (line := stream.readline(2**20)):
            header += b"".join(line.partition(BEGIN)[:2])
            if len(header) > _MAX_HEADER:
                raise InputError(f"its header is past the limit of {_MAX_HEADER // 2**20} MiB")
    return bytes(header)


def _sample_lines(header: bytes) -> Iterator[tuple[str, list[str]]]:
    """The name and cells of each line about the samples."""
    for line in _LINE_BREAK.split(decode(header)):
        if not line.removeprefix('"').startswith("!Sample_"):
            continue
        if re.match(r'"?!\w+"?\t', line):
            cells = [_unquote(cell.strip()) for cell in line.split("\t")]
        else:  # Saved again by a spreadsheet, as CSV.
            utf8 = line.replace("\r", " ").rstrip().encode()
            cells = list(next(text_rows(utf8, find_separator(utf8)))[1])
        name, *values = (" ".join(cell.split()) for cell in cells)
        yield name, values


def _unquote(cell: str) -> str:
    """GEO leaves the quotes inside a cell as they are; a spreadsheet doubles them."""
    if len(cell) < 2 or not (cell.startswith('"') and cell.endswith('"')):
        return cell
    inner = cell[1:-1]
    return inner if '"' in inner.replace('""', "") else inner.replace('""', '"')


def describe_samples(data: bytes, names: list[str] | None = None) -> pd.DataFrame:
    """A column for each key of the characteristics, then the title and the source.

    The rows have the GSM accessions, unless they are given other `names`.
    """
    lines = list(_sample_lines(data.partition(BEGIN)[0]))
    samples = names or dict(lines).get("!Sample_geo_accession", [])
    kinds = [(found, cells) for name, cells in lines if (found := _DESCRIPTION.fullmatch(name))]
    by_channel: dict[str, dict[str, list[str]]] = defaultdict(dict)
    seen: Counter[tuple[int, str, str]] = Counter()
    for found, cells in kinds:
        kind, channel = found[1], found[2] or "1"
        # A sample that lacks one characteristic has the next on that line, so go by key.
        for index, cell in enumerate(cells[: len(samples)]):
            keyed = _KEY_AND_VALUE.fullmatch(cell) if kind == "characteristics" else None
            key, value = (keyed[1].strip().lower(), keyed[2].strip()) if keyed else (kind, cell)
            if value:
                seen[index, channel, key] += 1
                key += f"_{count}" if (count := seen[index, channel, key]) > 1 else ""
                by_channel[key].setdefault(channel, [""] * len(samples))[index] = value
    columns: dict[str, list[str]] = {}
    for key in sorted(by_channel, key=lambda key: key in ("title", "source")):
        # Either channel may hold a common reference, so the one that varies gets the plain name.
        (_, own), *others = sorted(by_channel[key].items(), key=lambda each: len(set(each[1])) == 1)
        columns |= {key: own} | {f"{key}_ch{channel}": cells for channel, cells in others}
    return pd.DataFrame(columns, samples)
