"""Semantic similarity of genes: the best-match average over their Gene Ontology terms."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from rdn.arrays import Floats, Ints, blocks
from rdn.compute.workers import SERIAL, Workers
from rdn.errors import check_choice
from rdn.kernels import kernel
from rdn.options.genes import Measure
from rdn.outliers.genes.gene_ontology import GeneOntology

MEASURES = get_args(Measure)
_WANG, _RESNIK, _LIN, _REL = range(4)


def gene_similarity(
    ontology: GeneOntology,
    genes: Sequence[str],
    *,
    measure: str = "wang",
    workers: Workers = SERIAL,
) -> Floats:
    """A (genes, genes) matrix from 0 to 1; NaN for genes without annotation."""
    check_choice("measure", measure, MEASURES)
    found = np.array([ontology.find([gene]) for gene in genes], int)
    result = np.full((len(genes), len(genes)), np.nan, np.float32)
    if (known := found >= 0).any():
        result[np.ix_(known, known)] = _best_match_average(ontology, found[known], measure, workers)
    return result


def _best_match_average(
    ontology: GeneOntology, genes: Ints, measure: str, workers: Workers
) -> Floats:
    annotations = ontology.annotations[genes]
    terms = np.unique(annotations.indices)
    annotations = annotations[:, terms].astype(np.float32)
    up = ontology.ancestors[terms]
    down = up.T.tocsr()
    content = -np.log(np.where(ontology.frequency > 0, ontology.frequency, 1))
    totals = up.sum(axis=1) if measure == "wang" else content[terms]
    if measure == "resnik":
        totals = np.full(len(terms), content.max() or 1)
    graph = [
        (each.indptr.astype(np.int64), each.indices.astype(np.uint32))
        for each in (up, down, annotations)
    ]

    best = np.empty((len(terms), len(genes)), np.float32)  # each term's best match in each gene

    def fill(piece: slice) -> None:
        arguments = (*graph[0], up.data, *graph[1], down.data, *graph[2], content, totals)
        _best_matches(MEASURES.index(measure), piece.start, *arguments, best[piece])

    workers.map(fill, blocks(len(terms), 256))
    sums = annotations @ best
    sizes = np.diff(annotations.indptr).astype(np.float32)
    return (sums + sums.T) / (sizes + sizes[:, None])


@kernel
def _best_matches(
    measure: int,
    first_term: int,
    up_starts: Ints,
    up: Ints,
    up_values: Floats,
    down_starts: Ints,
    down: Ints,
    down_values: Floats,
    gene_starts: Ints,
    gene_terms: Ints,
    content: Floats,
    totals: Floats,
    best: Floats,
) -> None:
    """Reach the terms that share an ancestor by going up to it and down again."""
    shared = np.empty(len(totals))
    for row in range(len(best)):
        term = first_term + row
        shared[:] = 0
        for edge in range(up_starts[term], up_starts[term + 1]):
            ancestor = up[edge]
            for other in range(down_starts[ancestor], down_starts[ancestor + 1]):
                if measure == _WANG:
                    shared[down[other]] += up_values[edge] + down_values[other]
                else:
                    shared[down[other]] = max(shared[down[other]], content[ancestor])
        for other in range(len(totals)):
            value = shared[other] if measure == _WANG else 2 * shared[other]
            if measure == _REL:
                value *= 1 - np.exp(-shared[other])
            shared[other] = value / max(totals[term] + totals[other], 1e-300)
        for gene in range(best.shape[1]):
            match = 0.0
            for entry in range(gene_starts[gene], gene_starts[gene + 1]):
                match = max(match, shared[gene_terms[entry]])
            best[row, gene] = match
