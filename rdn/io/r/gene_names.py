"""The packages that say which gene a probe set measures."""

import re
from collections.abc import Iterable
from pathlib import Path

from rdn.errors import blaming
from rdn.io.genes.annotation import assigned_genes
from rdn.io.r.packages import read_member
from rdn.io.r.rda import RValue, columns, holding, numbers, parse, texts
from rdn.io.r.sqlite import column_names, open_database, select


def read_gene_package(path: Path) -> tuple[dict[str, list[str]], str | None]:
    """A chip's ``.db`` package: each set's gene ids, and the package that has their symbols."""
    genes: dict[str, list[str]] = {}
    with blaming(path):
        with open_database(path) as database:
            fields = column_names(database, "probes")
            # Yeast has no Entrez ids here.
            gene = "gene_id" if "gene_id" in fields else "coalesce(gene_name, systematic_name)"
            query = f"SELECT DISTINCT probe_id, {gene} FROM probes WHERE {gene} IS NOT NULL"
            for probeset, gene in select(database, query):
                genes.setdefault(str(probeset), []).append(str(gene))
        organism = re.search(rb"org\.\w+\.eg\.db", read_member(path, "DESCRIPTION") or b"")
    return genes, organism[0].decode() if organism else None


def read_symbol_package(path: Path, among: Iterable[str] = ()) -> dict[str, str]:
    """An ``org.*.eg.db`` package: symbols by Entrez id, of all genes or only `among` some."""
    wanted = set(among)
    with blaming(path), open_database(path) as database:
        rows = select(database, "SELECT gene_id, symbol FROM genes JOIN gene_info USING (_id)")
        return {str(gene): str(name) for gene, name in rows if not wanted or str(gene) in wanted}


def read_netaffx(path: Path) -> dict[str, tuple[str, str]]:
    """Each transcript cluster's symbols and Entrez ids, from the vendor's table in a pd.* package.

    Empty if the package has no such table.
    """
    with blaming(path), holding("the vendor's annotation"):
        data = read_member(path, r"inst/extdata/netaffxTranscript\.\w+")
        table = columns(parse(data)["netaffxTranscript"].attributes["data"]) if data else {}
        if "geneassignment" not in table:
            return {}
        clusters = _as_texts(table.get("transcriptclusterid") or table["probesetid"])
        genes = map(assigned_genes, _as_texts(table["geneassignment"]))
        return dict(zip(clusters, genes, strict=True))


def _as_texts(column: RValue) -> list[str]:
    """R reads a column as numbers if it can, as it does one that is empty."""
    if isinstance(column.value, list) or "levels" in column.attributes:
        return texts(column)
    return [f"{number:.0f}" for number in numbers(column).tolist()]
