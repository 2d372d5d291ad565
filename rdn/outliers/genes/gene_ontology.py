"""One branch of the Gene Ontology with its annotations, as arrays, cached."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rdn.arrays import Floats
from rdn.cache import cached
from rdn.errors import InputError, blaming, check_choice
from rdn.io.files import checksum
from rdn.io.genes.ontology import read_gaf, read_obo
from rdn.paths import StrPath

BRANCHES = {"bp": "biological_process", "mf": "molecular_function", "cc": "cellular_component"}
_WANG_WEIGHTS = {"is_a": 0.8, "part_of": 0.6}


@dataclass(frozen=True)
class GeneOntology:
    ancestors: csr_array  # (terms, terms): Wang's S-value of each ancestor, the term included
    annotations: csr_array  # (genes, terms)
    names: dict[str, int]  # genes, by upper-case symbol or database id
    titles: list[str]  # of the terms

    def find(self, names: Iterable[str]) -> int:
        """The gene that the first known of `names` stands for, or -1."""
        return next((self.names[name.upper()] for name in names if name.upper() in self.names), -1)

    @cached_property
    def frequency(self) -> Floats:
        """The share of all annotations at each term or below."""
        direct = self.annotations.sum(axis=0)
        return (self.ancestors > 0).T @ direct / direct.sum()

    def gene_sets(self) -> dict[str, set[str]]:
        """The names of the genes at each term or below."""
        below = (self.annotations[list(self.names.values())] @ self.ancestors).tocsc()
        names = np.split(np.array(list(self.names), object)[below.indices], below.indptr[1:-1])
        return {k: set(each) for k, each in zip(self.titles, names, strict=True) if len(each)}


def load_ontology(
    obo: StrPath, gaf: StrPath, *, branch: str = "bp", electronic: bool = False
) -> GeneOntology:
    """`electronic` keeps annotations that no curator has checked (evidence code IEA)."""
    check_choice("branch", branch, BRANCHES)
    identity = [branch, str(electronic)]
    for path in (obo, gaf):
        with blaming(path):
            identity.append(checksum(path))
    parts = cached("go", map(str.encode, identity), lambda: _compile(obo, gaf, branch, electronic))
    ancestors = csr_array((parts["s_values"], parts["ancestors"], parts["starts"]))
    genes, terms = parts["annotations"]
    shape = genes.max() + 1, len(parts["titles"])
    annotations = csr_array((np.ones(len(genes)), (genes, terms)), shape).sign()  # Some repeat.
    return GeneOntology(ancestors, annotations, parts["names"], parts["titles"])


def _compile(obo: StrPath, gaf: StrPath, branch: str, electronic: bool) -> dict[str, Any]:
    graph = read_obo(obo)
    terms = {k: v for k, v in graph.nodes.items() if v.get("namespace") == BRANCHES[branch]}
    index = {key: number for number, key in enumerate(terms)}
    try:
        ancestors = _s_values(graph, index)
    except RecursionError:
        raise InputError(f"{obo}: has a term that is its own parent; use go-basic.obo") from None
    index |= {other: index[key] for key in terms for other in terms[key].get("alt_id", ())}

    lines = read_gaf(gaf)
    lines = lines[lines.term.isin(index.keys()) & (electronic | (lines.evidence != "IEA"))]
    if lines.empty:
        raise InputError(f"{gaf}: has no usable annotation to a {BRANCHES[branch]} term of {obo}")
    gene, symbols = pd.factorize(lines.symbol.str.upper())
    names = dict(zip(lines.id.str.upper(), gene.tolist(), strict=True))
    return {
        "starts": np.cumsum([0, *map(len, ancestors)]),
        "ancestors": np.array([term for each in ancestors for term in each]),
        "s_values": np.array([value for each in ancestors for value in each.values()]),
        "annotations": np.array([gene, lines.term.map(index)]),
        "titles": [f"{term.get('name', '')} ({key})" for key, term in terms.items()],
        "names": names | {symbol: number for number, symbol in enumerate(symbols)},
    }


def _s_values(graph: Any, index: dict[str, int]) -> list[dict[int, float]]:
    """For each term and ancestor: the largest product of edge weights on a path between them."""

    @cache
    def of_term(key: str) -> dict[int, float]:
        own = {index[key]: 1.0}
        for _, parent, relation in graph.out_edges(key, keys=True):
            is_parent = parent in index and relation in _WANG_WEIGHTS
            for ancestor, value in of_term(parent).items() if is_parent else ():
                own[ancestor] = max(own.get(ancestor, 0), _WANG_WEIGHTS[relation] * value)
        return own

    return list(map(of_term, index))
