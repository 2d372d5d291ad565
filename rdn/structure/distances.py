"""The distances between samples, and the principal components that follow from them."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import ssyrk

from rdn.arrays import Bools, Floats, blocks


def centred(values: Floats) -> tuple[Floats, Bools]:
    """Each gene less its mean, as float32 with 0 where missing; and what is not missing."""
    result = np.zeros_like(values, np.float32)
    if not np.isnan(means := values.sum(axis=0) / max(len(values), 1)).any():  # Masks are slow.
        return np.subtract(values, means, out=result), np.ones_like(values, bool)
    known = ~np.isnan(values)
    means = values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    np.subtract(values, means, out=result, where=known, casting="same_kind")
    return result, known


def distances(values: Floats) -> Floats:
    """Euclidean distances between rows, scaled up for the genes that a pair is missing."""
    count, genes = values.shape
    products = np.zeros((count, count), np.float32, order="F")
    norms = np.zeros(count, np.float32)
    # For each pair. They stay single numbers unless values are missing.
    lost: Floats = np.zeros((), np.float32)
    shared: Floats = np.zeros((), np.float32)
    for piece in blocks(genes, 2048):
        part, known = centred(values[:, piece])
        products = ssyrk(1, np.asfortranarray(part), 1, products, overwrite_c=True)
        norms += np.einsum("ij,ij->i", part, part)
        patchy = ~known.all(axis=0)
        shared += np.count_nonzero(~patchy)
        if patchy.any():
            present = known[:, patchy].astype(np.float32)
            lost = lost + np.square(part[:, patchy]) @ (1 - present).T
            shared = shared + present @ present.T
    halves = norms[:, None] - lost - 2 * products  # Only the upper triangle holds products.
    squares = (halves + halves.T) * (genes / np.maximum(shared, 1))
    if not np.all(shared):  # Nothing is known of a pair that has no gene in common.
        squares[shared == 0] = np.median(squares[shared > 0])
    np.fill_diagonal(squares, 0)
    return np.sqrt(np.maximum(squares, 0, out=squares), order="C")


def some_genes(genes: int) -> slice:
    """Enough of a matrix's genes to show its levels and its groups."""
    return slice(None, None, max(genes // 2000, 1))


class Components(NamedTuple):
    scores: Floats  # (samples, components); 0 in a component that the samples are too few for
    shares: Floats  # of the variance


def principal_components(between: Floats, wanted: int, is_fitted: Bools) -> Components:
    """The components of the fitted samples, with the others placed among them.

    An array to drop would own a component, and a copy would count twice, so neither is fitted.
    """
    is_fitted = is_fitted if is_fitted.sum() > 2 else np.ones_like(is_fitted)
    products = np.square(between[:, is_fitted], dtype=float) / -2
    products -= products[is_fitted].mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    own = products[is_fitted]
    scores, shares = np.zeros((len(between), wanted)), np.zeros(wanted)
    if (total := own.trace()) > 0:
        variances, vectors = eigh(own, subset_by_index=(max(len(own) - wanted, 0), len(own) - 1))
        leading = np.flatnonzero(variances > 1e-6 * total)[::-1]
        variances, vectors = variances[leading], vectors[:, leading]
        # A sign that does not depend on the order of the samples.
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(leading))])
        scores[:, : len(leading)] = products @ vectors / np.sqrt(variances)
        shares[: len(leading)] = variances / total
    return Components(scores, shares)
