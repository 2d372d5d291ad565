"""States that a few samples share across many genes, such as the sex of three men among women."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Bools, Floats, Ints
from rdn.outliers.aberrant.fit import ScoredSamples
from rdn.outliers.aberrant.observations import Observations, gene_blocks, nb_deviance, true_cells

_MIN_GENES = 8
_MIN_SHARE = 0.25  # of the strong deviations of the sample that has fewer
_STRONG_P, _WEAK_P = 1e-4, 1e-2
_STRONG_Z = 5
_FEW = 0.1  # of a group's samples
_IQR_TO_SIGMA = 1 / 1.349
_WEAK, _STRONG = 1, 2


@dataclass(frozen=True)
class SharedState:
    samples: Ints
    genes: Ints
    is_up: Bools  # for each of those


def find_shared_states(scored: ScoredSamples) -> list[SharedState]:
    """Each grows from the two samples that deviate strongly, and alike, in the most genes."""
    deviations = _deviations(scored)
    counts = (np.abs(deviations) == _STRONG).sum(axis=0)
    enough = np.maximum(_MIN_GENES, _MIN_SHARE * np.minimum.outer(counts, counts))
    enough[np.outer(scored.is_replicate, scored.is_replicate)] = np.inf  # They share everything.
    np.fill_diagonal(enough, np.inf)
    shared, states = _shared_genes(deviations), []
    while (shared >= enough).any():
        best = np.where(shared >= enough, shared, 0).argmax()
        first, second = deviations[:, list(np.unravel_index(best, shared.shape))].T
        core = (first == second) & (np.abs(first) == _STRONG)
        alike = deviations[core] * np.sign(first[core, None]) > 0
        samples = np.flatnonzero(alike.mean(axis=0) >= 0.5)
        among = deviations[:, samples]
        rises, falls = (among > 0).sum(axis=1), (among < 0).sum(axis=1)
        agree = np.maximum(rises, falls) >= max(2, len(samples) / 2)
        genes = np.flatnonzero(core | agree & (np.abs(among) == _STRONG).any(axis=1))
        states.append(SharedState(samples, genes, (rises > falls)[genes]))
        shared -= _shared_genes(deviations[genes])
        deviations[genes] = 0
    return states


def _shared_genes(deviations: NDArray[np.int8]) -> Floats:
    """For each two samples, the genes in which both deviate strongly to the same side."""
    sides = (deviations == _STRONG, deviations == -_STRONG)
    recurrent = np.vstack([side[side.sum(axis=1) > 1] for side in sides]).astype(np.float32)
    return recurrent.T @ recurrent


def _deviations(scored: ScoredSamples) -> NDArray[np.int8]:
    """(genes, samples): 0, `_WEAK` or `_STRONG`, and negative for a fall.

    The fit learns a state of very many genes, and then expects it. So a value also deviates if it
    is one of a few that lie far from their group's median.
    """
    expected, p_values = scored.predictions
    deviations, cells = np.zeros(p_values.shape, np.int8), true_cells(p_values < _WEAK_P)
    side = np.sign(scored.observed.values[cells] - expected[cells])
    deviations[cells] = side * np.where(p_values[cells] < _STRONG_P, _STRONG, _WEAK)
    for group in np.flatnonzero(np.bincount(scored.group, ~scored.has_failed) * _FEW >= 2):
        samples = np.flatnonzero((scored.group == group) & ~scored.has_failed)
        genes, places, side = _far_from_median(scored.observed.samples(samples))
        few = np.bincount(genes)[genes] <= _FEW * len(samples)
        deviations[genes[few], samples[places[few]]] = _STRONG * side[few]
    return deviations


def _far_from_median(group: Observations) -> tuple[Ints, Ints, Floats]:
    """Those values' genes, samples and sides.

    No gene's spread is taken to be less than a typical gene's, or than counting makes it.
    """
    logs, quartiles = group.logs(np.float32), np.empty((len(group.values), 3), np.float32)
    for block in gene_blocks(logs):
        known = np.count_nonzero(~np.isnan(logs[block]), axis=1, keepdims=True)
        places = ((known - 1) * np.array([0.25, 0.5, 0.75])).round().astype(np.intp)
        quartiles[block] = np.take_along_axis(np.sort(logs[block], axis=1), places, axis=1)
    low, median, high = quartiles.T[..., None]
    spread = (high - low) * _IQR_TO_SIGMA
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
