"""Whether a sample belongs to another class than its label says.

A negative silhouette is not enough: where classes overlap, half the samples have one. Neighbouring
cells of different classes are judged by their distances (`relabelling`), and large classes also
by the genes that differ (`axis`). The larger of the two probabilities counts.
"""

import numpy as np

from rdn.arrays import Floats, Ints
from rdn.outliers import MISLABELED
from rdn.outliers.samples.axis import chances_on_axis
from rdn.outliers.samples.relabelling import chances_by_distance

_LARGE_CLASS = 4  # samples
_MOST_PAIRS = 60  # This many samples that fit worst choose the pairs, to keep large studies quick.
# One wrong label among many can hardly prove that there are any. If its silhouette is this low,
# the share that is usual in studies is assumed.
_MANY, _PLAINLY_ELSEWHERE, _USUAL_SHARE = 50, -0.3, 0.01


def mislabel_probabilities(
    values: Floats, distance: Floats, classes: Ints, cells: Ints, silhouettes: Floats, rivals: Ints
) -> Floats:
    """`rivals` has each sample's nearest cell of another class. Samples of cell -1 take no part."""
    chance = np.zeros(len(cells))
    is_tested = (cells >= 0) & (rivals >= 0)
    worst = np.flatnonzero(is_tested)[np.argsort(silhouettes[is_tested])[:_MOST_PAIRS]]
    for pair in _pairs(cells[worst], rivals[worst]):
        found = chances_by_distance(distance, cells, silhouettes, pair)
        # A sample of a third cell can lie on either side here, so the other must be its rival.
        chance = np.where(is_tested & (cells + rivals == sum(pair)), np.fmax(chance, found), chance)

    classes = np.where(cells >= 0, classes, -1)
    others = class_of_cells(classes, cells)[rivals]
    sizes = np.bincount(classes + 1)[1:]
    pairs = _pairs(classes[worst], others[worst])
    pairs = [pair for pair in pairs if sizes[list(pair)].min() >= _LARGE_CLASS]
    on_axis = np.zeros(len(cells))
    for pair in pairs:
        members = np.flatnonzero(np.isin(classes, pair))
        subset = values if len(members) == len(values) else values[members]
        is_plain = (silhouettes[members] < _PLAINLY_ELSEWHERE) & (len(members) >= _MANY)
        usual = np.where(is_plain, _USUAL_SHARE, 0)
        found = chances_on_axis(subset, classes[members] == pair[1], usual, len(pairs))
        is_rival = (classes + others)[members] == sum(pair)
        on_axis[members[is_rival]] = found[is_rival]
    # A cell that lies on the wrong side as a whole only responds in its own way.
    is_whole = 2 * np.bincount(cells + 1, on_axis > MISLABELED) > np.bincount(cells + 1)
    return np.maximum(chance, np.where(is_whole[cells + 1], 0, on_axis))


def class_of_cells(classes: Ints, cells: Ints) -> Ints:
    """Each cell's class, and last a -1 for the samples without a cell."""
    found = np.full(cells.max() + 2, -1)
    found[cells[cells >= 0]] = classes[cells >= 0]
    return found


def _pairs(first: Ints, second: Ints) -> list[tuple[int, int]]:
    return sorted({(min(pair), max(pair)) for pair in zip(first, second, strict=True)})
