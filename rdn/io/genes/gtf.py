"""Genes' lengths and places, from a GTF or a table."""

import re
from collections import defaultdict

import pandas as pd

from rdn.errors import InputError, blaming, listed
from rdn.io.files import decode, read_bytes
from rdn.io.tables.read import parse_table
from rdn.io.tables.spreadsheet_damage import warn_of_dates
from rdn.notes import log
from rdn.paths import StrPath

_EXON = re.compile(r"(?m)^([^#\t\n]+)\t[^\t\n]*\texon\t(\d+)\t(\d+)\t(?:[^\t\n]*\t){3}(.*)")
_NAMES = [re.compile(rf'\b{key} "([^"]+)"') for key in ("gene_id", "gene_name")]


def read_gtf(path: StrPath) -> pd.DataFrame:
    """By gene id and by name: ``length`` (the union of its exons), ``chromosome`` and ``start``."""
    exons = defaultdict(set)
    with blaming(path):
        for exon in _EXON.finditer(decode(read_bytes(path)).replace("\r", "\n")):
            chromosome, start, end, attributes = exon.groups()
            for found in filter(None, (pattern.search(attributes) for pattern in _NAMES)):
                exons[found[1], chromosome].add((int(start), int(end)))
        if not exons:
            raise InputError("is not a GTF file: it has no exon with a gene_id")
    genes: dict[str, tuple[int, str, int]] = {}
    for (name, chromosome), spans in exons.items():
        length = covered_to = 0
        for start, end in sorted(spans):
            length += max(end - max(start - 1, covered_to), 0)
            covered_to = max(covered_to, end)
        genes.setdefault(name, (length, chromosome, min(spans)[0]))
    return pd.DataFrame(list(genes.values()), list(genes), ["length", "chromosome", "start"])


def read_lengths(path: StrPath) -> pd.DataFrame:
    """From a table with the genes first, and a column called length or no other."""
    with blaming(path):
        table = parse_table(read_bytes(path)).without_row_numbers()
        named = [index for index, name in enumerate(table.header) if "length" in name.lower()]
        if len(table.header) < 2 or (len(table.header) > 2 and not named):
            raise InputError("needs a column of genes, and one called length")
        column = (named or [1])[0]
        names = table.column(int(column == 0))
        lengths = pd.Series(table.numbers([column])[:, 0], names)
    warn_of_dates(path, names)
    # Tables of transcripts list a gene several times.
    if (differing := lengths.groupby(level=0).nunique() > 1).any():
        some = listed(differing.index[differing].tolist())
        log.warning("Warning: %s: genes with several lengths get their first: %s.", path, some)
    return lengths[~lengths.index.duplicated()].to_frame("length")
