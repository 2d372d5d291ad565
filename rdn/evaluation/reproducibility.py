"""Measures that need no spike-ins: do replicates agree, and do batches find the same genes?"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from rdn.arrays import Floats
from rdn.errors import InputError
from rdn.evaluation.ranking import sam


def pair_distances(values: Floats, labels: Sequence[object]) -> tuple[Floats, Floats]:
    """Root mean square differences between arrays with the same label, and between the others."""
    complete = values[:, np.isfinite(values).all(axis=0)]
    centred = complete - complete.mean(axis=0)
    products = centred @ centred.T / max(centred.shape[1], 1)
    first, second = np.triu_indices(len(values), 1)
    squares = products[first, first] + products[second, second] - 2 * products[first, second]
    distances = np.sqrt(np.maximum(squares, 0))
    same = np.asarray(labels)[first] == np.asarray(labels)[second]
    return distances[same], distances[~same]


def replicate_auc(replicates: Floats, others: Floats) -> float:
    """From `pair_distances`, the chance that two replicates lie closer than two other arrays."""
    if not (len(replicates) and len(others)):
        return np.nan
    closer = sum(np.searchsorted(np.sort(replicates), others, side) for side in ("left", "right"))
    return float(np.mean(closer) / 2 / len(replicates))


def batch_overlap(
    values: Floats, classes: Sequence[object], batches: Sequence[object], *, top: int = 100
) -> Floats:
    """For m = 1 to `top`: the share of their m top genes by SAM that two batches have in common.

    The mean of this curve is the batch overlap score.
    """
    labels, in_batch = np.asarray(classes), np.asarray(batches)
    kinds = np.unique(labels)
    if len(kinds) != 2:
        raise InputError(f"batch overlap compares two classes, and there are {len(kinds)}")
    ranks = []
    for batch in np.unique(in_batch):
        first, second = (values[(in_batch == batch) & (labels == kind)] for kind in kinds)
        if min(len(first), len(second)) >= 2:
            ranks.append(np.argsort(np.argsort(-np.abs(sam(first, second)), kind="stable")))
    if len(ranks) < 2:
        raise InputError("batch overlap needs two batches, each with two arrays of each class")
    sizes = np.arange(1, min(top, values.shape[1]) + 1)
    shared = [np.searchsorted(np.sort(np.maximum(a, b)), sizes) for a, b in combinations(ranks, 2)]
    return np.mean(shared, axis=0) / sizes
