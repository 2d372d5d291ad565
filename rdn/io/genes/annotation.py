"""Pathways (GMT), and tables that map a matrix's rows to genes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from rdn.errors import InputError, blaming
from rdn.io.files import as_utf8, decode, read_bytes
from rdn.io.genes.matching import find_genes, match_genes
from rdn.io.tables.rows import is_workbook
from rdn.io.tables.spreadsheet_damage import warn_of_dates
from rdn.paths import StrPath

SEVERAL = " /// "  # between the genes of a probe set that measures more than one
_GENE_COLUMNS = (
    ("symbol", "genesymbol", "hgncsymbol", "genename", "externalgenename"),
    ("entrez", "entrezid", "entrezgene", "entrezgeneid", "geneid"),
    ("geneassignment",),
)


def read_gmt(path: StrPath) -> dict[str, set[str]]:
    """Each pathway's genes, in upper case. Two of one name are told apart by their lines."""
    with blaming(path):
        rows = [line.split("\t") for line in decode(read_bytes(path)).splitlines()]
        pathways: dict[str, set[str]] = {}
        for line, row in enumerate(rows, 1):
            name, genes = row[0].strip(' "'), {gene.strip(' "') for gene in row[2:]} - {""}
            if genes and pathways.setdefault(name, genes) != genes:
                pathways[f"{name} (line {line})"] = genes
        if not pathways:
            raise InputError("is not a GMT file: a name, a description and genes, between tabs")
    warn_of_dates(path, sorted(set().union(*pathways.values())))
    return {name: set(map(str.upper, genes)) for name, genes in pathways.items()}


def read_gene_table(path: StrPath, rows: Sequence[str] = ()) -> dict[str, tuple[str, str]]:
    """For each name, its symbols and its Entrez ids, joined by `SEVERAL`.

    The names are in the first column that has any of `rows`, or else in the first.
    """
    from rdn.io.tables.read import parse_table  # Arrow is slow to import.

    with blaming(path):
        # GEO's and the vendor's tables begin with comments, GEO's also end with one.
        data = read_bytes(path)
        if not is_workbook(data):
            data = re.sub(rb"(?<![^\r\n])[#!^][^\r\n]*", b"", as_utf8(data))
        table = parse_table(data).without_row_numbers()
        columns = range(len(table.header)) if rows else ()
        key = next((n for n in columns if find_genes(rows, table.column(n)).max() >= 0), 0)
        names = [re.sub("[^a-z]", "", name.lower()) for name in table.header]
        names[key] = ""
        symbols, ids, assignments = (
            next((table.column(names.index(name)) for name in each if name in names), [])
            for each in _GENE_COLUMNS
        )
        if not (symbols or ids or assignments):
            raise InputError("has no column called symbol or entrez, beside that of the ids")
    stated = list(zip_longest(symbols, ids, fillvalue=""))
    pairs = stated or map(assigned_genes, assignments)
    genes: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name, (symbol, entrez) in zip(table.column(key), pairs, strict=True):
        genes[name][0].extend(re.split("///?", symbol))
        genes[name][1].extend(re.split("///?", entrez.removesuffix(".0")))  # Saved as floats.
    warn_of_dates(path, (each.strip() for symbols, _ in genes.values() for each in symbols))
    return {name: (_joined(symbols), _joined(ids)) for name, (symbols, ids) in genes.items()}


def assigned_genes(assignment: str) -> tuple[str, str]:
    """The symbols and the Entrez ids in the vendor's gene assignment of an ST array.

    It reads ``accession // symbol // title // band // Entrez id /// ...``.
    """
    records = [fields for each in assignment.split("///") if len(fields := each.split("//")) > 4]
    return _joined([fields[1] for fields in records]), _joined([fields[4] for fields in records])


def _joined(genes: list[str]) -> str:
    distinct = dict.fromkeys(gene.strip() for gene in genes)
    return SEVERAL.join(gene for gene in distinct if gene not in ("", "---", "NA"))


def annotate(rows: list[str], path: StrPath) -> list[tuple[str, str]]:
    """The symbols and Entrez ids that a table gives for each of `rows`."""
    table = read_gene_table(path, rows)
    pairs = [*table.values(), ("", "")]
    return [pairs[place] for place in match_genes(rows, list(table), source=path)]


def first_genes(names: tuple[str, ...]) -> list[str]:
    """A row's names, without the empty ones. Of several genes, the first counts."""
    return [each.split(SEVERAL)[0] for each in names if each]
