"""Which values deviate, in the search for states that a few samples share."""

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Floats, Ints
from rdn.outliers.aberrant.fit import ScoredSamples, Standing
from rdn.outliers.aberrant.observations import Observations, gene_blocks, nb_deviance, true_cells
from rdn.outliers.shared_states import STRONG, WEAK

_WEAK_P = 1e-2  # A p-value under the square of this is strong.
_STRONG_Z = 5
_FEW = 0.1  # of a group's samples


def deviations_in(scored: ScoredSamples) -> NDArray[np.int8]:
    """The (genes, samples) deviations: 0, `WEAK` or `STRONG`, and negative for a fall.

    The fit learns a state of very many genes, and then expects it. So a value also deviates if it
    is one of a few that lie far from their group's median.
    """
    expected, p_values = scored.predictions
    deviations, cells = np.zeros(p_values.shape, np.int8), true_cells(p_values < _WEAK_P)
    side = np.sign(scored.observed.values[cells] - expected[cells])
    deviations[cells] = side * np.where(p_values[cells] < _WEAK_P**2, STRONG, WEAK)
    is_tested = scored.standing != Standing.FAILED
    for group in np.flatnonzero(np.bincount(scored.group, is_tested) * _FEW >= 2):
        samples = np.flatnonzero((scored.group == group) & is_tested)
        genes, places, side = _far_from_median(scored.observed.samples(samples))
        few = np.bincount(genes)[genes] <= _FEW * len(samples)
        deviations[genes[few], samples[places[few]]] = STRONG * side[few]
    return deviations


def _far_from_median(group: Observations) -> tuple[Ints, Ints, Floats]:
    """The genes, samples and sides of the values that lie far from their gene's median.

    No gene's spread is taken to be less than a typical gene's, or than counting makes it.
    """
    logs, quartiles = group.logs(np.float32), np.empty((len(group.values), 3), np.float32)
    for block in gene_blocks(logs):
        known = np.count_nonzero(~np.isnan(logs[block]), axis=1, keepdims=True)
        places = ((known - 1) * np.array([0.25, 0.5, 0.75])).round().astype(np.intp)
        quartiles[block] = np.take_along_axis(np.sort(logs[block], axis=1), places, axis=1)
    low, median, high = quartiles.T[..., None]
    spread = (high - low) / 1.349  # as a standard deviation
    least = np.median(spread[spread > 0]) if (spread > 0).any() else np.inf
    if group.is_counts:
        least = np.maximum(least, np.minimum(np.exp(-median / 2), 0.5))
    logs -= median
    spread = np.maximum(spread, least)
    genes, samples = true_cells(np.abs(logs) > _STRONG_Z * spread)
    if group.is_counts:  # A shallow sample's zeros lie far down in logarithms, and are no surprise.
        usual = np.maximum(np.expm1(median[genes, 0]) * group.size[samples], 0.1)
        deviance = nb_deviance(group.values[genes, samples], usual, spread[genes, 0] ** -2)
        genes, samples = genes[deviance > _STRONG_Z**2], samples[deviance > _STRONG_Z**2]
    return genes, samples, np.sign(logs[genes, samples])
