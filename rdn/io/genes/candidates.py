"""Lists of candidate genes: each sample's own, or one panel for all."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from rdn.errors import InputError, blaming
from rdn.io.files import read_bytes
from rdn.io.tables.read import Table, parse_table
from rdn.io.tables.sample_sheet import as_table
from rdn.io.tables.spreadsheet_damage import warn_of_dates
from rdn.paths import StrPath

_TITLE_LINES = 6  # A header among these may have a title above it.
_PANEL_HEADER = re.compile(
    r"(?i)(.*[\s_.])?(genes?|symbols?|panel|candidates?|hgnc|ensembl|probe.?sets?)"
    r"([\W_]*(ids?|names?|symbols?|list))?|id|name|x|0"
)


def read_candidates(source: StrPath | pd.DataFrame) -> list[tuple[str | None, str]]:
    """Pairs of a sample and a gene; a panel's sample is None. A cell may list several genes."""
    label = "the candidates" if isinstance(source, pd.DataFrame) else source
    with blaming(label):
        table = as_table(source) if isinstance(source, pd.DataFrame) else _parse(read_bytes(source))
        samples: list[str] | list[None]
        if len(table.header) == 1:
            genes = [*table.header, *table.column(0)]
            head = enumerate(genes[:_TITLE_LINES], 1)
            start = max((line for line, cell in head if _PANEL_HEADER.fullmatch(cell)), default=0)
            if not (genes := genes[start:]):
                raise InputError("has a header but no genes")
            samples = [None] * len(genes)
        else:
            samples, genes = map(table.column, _find_columns(table.header))
            if "" in samples:  # As under a merged cell.
                raise InputError(f"line {table.lines[samples.index('')]:,} names no sample")
    warn_of_dates(label, genes)
    return [
        (sample, gene.strip())
        for sample, cell in zip(samples, genes, strict=True)
        for gene in re.split("[,;]", cell)
        if gene.strip()
    ]


def _parse(data: bytes) -> Table:
    """A panel's first line stands as its header, although it may be a gene."""
    with suppress(InputError):  # What is wrong with a wider table is said below.
        table = parse_table(data, find_header=lambda _: -1)
        if len(table.header) == 1:
            return replace(table[1:], header=tuple(table[:1].column(0)))
    return parse_table(data).without_row_numbers()


def _find_columns(header: Sequence[str]) -> list[int]:
    places = []
    for word in ("sample", "gene"):
        loose = [index for index, name in enumerate(header) if word in name.lower()]
        exact = [i for i in loose if re.fullmatch(rf"(?i){word}s?[\W_]*(id|name)?", header[i])]
        places += (exact or loose)[:1]
    if len(set(places)) < 2:
        raise InputError("need a column called sample and one called gene, or one column of genes")
    return places
