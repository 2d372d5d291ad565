"""Semantic similarity of genes: the best-match average over their Gene Ontology terms."""

import numpy as np
from scipy.sparse import csr_array

from rdn.arrays import Floats, Ints, blocks
from rdn.compute.workers import SERIAL, Workers
from rdn.outliers.genes.gene_ontology import GeneOntology

_TERMS_AT_ONCE = 1024


def gene_similarity(
    ontology: GeneOntology, genes: Ints, measure: str = "wang", workers: Workers = SERIAL
) -> Floats:
    """A (genes, genes) matrix from 0 to 1, for genes as `GeneOntology.find` numbers them."""
    annotations = ontology.annotations[genes].astype(np.float32)
    terms = np.unique(annotations.indices)
    annotations, up = annotations[:, terms], ontology.ancestors[terms].astype(np.float32)
    content = -np.log(np.where(ontology.frequency > 0, ontology.frequency, 1), dtype=np.float32)
    ancestors = np.unique(up.indices)
    up = up[:, ancestors]

    def with_all_terms(some: slice) -> Floats:
        s_values = up[some].T.toarray(order="C")
        if measure == "wang":
            totals = up.sum(axis=1)
            shared = up @ np.sign(s_values) + up.sign() @ s_values
            return shared / (totals[:, None] + totals[some])
        # The information content of each pair's most telling common ancestor.
        shared = _maxima(up, np.sign(s_values) * content[ancestors, None])
        if measure == "resnik":
            return shared / (content.max() or 1)
        lin = 2 * shared / np.maximum(content[terms, None] + content[terms[some]], 1e-30)
        return lin if measure == "lin" else lin * (1 - np.exp(-shared))

    pieces = blocks(len(terms), _TERMS_AT_ONCE)
    best = workers.map(lambda some: _maxima(annotations, with_all_terms(some)).T, pieces)
    sums, sizes = annotations @ np.vstack(best), np.diff(annotations.indptr).astype(np.float32)
    return (sums + sums.T) / (sizes + sizes[:, None])


def _maxima(sets: csr_array, rows: Floats) -> Floats:
    """For each row of `sets`, the highest values in those `rows` that are its members."""
    return np.array([rows[each].max(axis=0) for each in np.split(sets.indices, sets.indptr[1:-1])])
