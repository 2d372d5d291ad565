"""Loading what is known of the genes: their names, their GO terms and their pathways."""

from collections.abc import Container
from pathlib import Path

import pandas as pd

from rdn.errors import InputError
from rdn.io.files import as_paths
from rdn.io.genes.annotation import first_genes, read_gmt
from rdn.io.genes.matching import unversioned
from rdn.options.genes import FunctionSources
from rdn.outliers.genes.keep_rules import GeneFunctions
from rdn.paths import StrPath


def load_functions(genes: pd.DataFrame, sources: FunctionSources) -> GeneFunctions:
    """`genes` is indexed by the rows, and may have their symbols and Entrez ids as columns."""
    from rdn.download.go_kegg import fetch_go, fetch_kegg

    obo, gaf = fetch_go(sources.go) if sources.go else (sources.obo, sources.gaf)
    ontology = None
    if obo and gaf:
        from rdn.outliers.genes.gene_ontology import load_ontology  # It is slow to import.

        ontology = load_ontology(obo, gaf, branch=sources.branch, electronic=sources.electronic)
    members: dict[str, set[str]] = fetch_kegg(sources.kegg.lower()) if sources.kegg else {}
    for path in dict.fromkeys(as_paths(sources.pathways)):
        for name, own in read_gmt(path).items():
            members[unused_name(name, members, path)] = own
    functions = GeneFunctions(gene_names(genes), ontology, members)
    _check_covered(functions, genes.index[0])
    return functions


def unused_name(name: str, taken: Container[str], source: StrPath) -> str:
    """A set's name, followed by that of its source if an earlier source has the name too."""
    while name in taken:
        name += f" ({Path(source).name})"
    return name


def gene_names(genes: pd.DataFrame) -> list[list[str]]:
    """Each row's gene by its known names, best first."""
    rows = genes.index.tolist()
    if len(genes.columns):
        return list(map(first_genes, genes.astype(str).itertuples(index=False)))
    # TCGA writes "symbol|Entrez id".
    return [[name for name in unversioned(row).split("|") if name != "?"] for row in rows]


def _check_covered(functions: GeneFunctions, example_row: str) -> None:
    """Refuse an ontology or pathways that know none of the genes."""
    sources = {
        "GO annotations": set(functions.ontology.names) if functions.ontology else set(),
        "pathways": set().union(*functions.pathways.values()),
    }
    for source, known in sources.items():
        if known and known.isdisjoint(name.upper() for each in functions.names for name in each):
            raise InputError(
                f"no row, such as {example_row}, is a gene in the {source}, such as {min(known)}. "
                "Map the rows to genes with --annotation."
            )
