"""Many genes that are off in the same few samples are one finding about those samples.

Three men among a hundred women differ from the rest in every gene of the Y chromosome. Two samples
start such a state if they deviate strongly, and to the same side, in enough genes. Samples that
deviate alike in half of those genes join it. A state is a description, and has no p-value.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Bools, Floats, Ints

WEAK, STRONG = 1, 2  # Strong deviations start a state, and weak ones only help to extend it.
_MIN_GENES = 8
_MIN_SHARE = 0.25  # of the strong deviations of the sample that has fewer


@dataclass(frozen=True)
class SharedState:
    samples: Ints
    genes: Ints
    is_up: Bools  # for each of those genes


def find_shared_states(
    deviations: NDArray[np.int8], is_replicate: Bools | bool = False
) -> list[SharedState]:
    """The states in (genes, samples) `deviations` of 0, `WEAK` or `STRONG`, negative for a fall.

    A gene is in one state at most. Two replicates start none, since they share everything.

    >>> deviations = np.zeros((100, 6), np.int8)
    >>> deviations[:10, [1, 4]] = -STRONG
    >>> [(state.samples.tolist(), len(state.genes)) for state in find_shared_states(deviations)]
    [([1, 4], 10)]
    """
    deviations, counts = deviations.copy(), (np.abs(deviations) == STRONG).sum(axis=0)
    enough = np.maximum(_MIN_GENES, _MIN_SHARE * np.minimum.outer(counts, counts))
    enough[np.outer(is_replicate, is_replicate) | np.eye(len(counts), dtype=bool)] = np.inf
    shared, states = _shared_genes(deviations), []
    while (shared >= enough).any():
        best = np.where(shared >= enough, shared, 0).argmax()
        first, second = deviations[:, list(np.unravel_index(best, shared.shape))].T
        core = (first == second) & (np.abs(first) == STRONG)
        alike = deviations[core] * np.sign(first[core, None]) > 0
        samples = np.flatnonzero(alike.mean(axis=0) >= 0.5)
        among = deviations[:, samples]
        rises, falls = (among > 0).sum(axis=1), (among < 0).sum(axis=1)
        agree = np.maximum(rises, falls) >= max(2, len(samples) / 2)
        genes = np.flatnonzero(core | agree & (np.abs(among) == STRONG).any(axis=1))
        states.append(SharedState(samples, genes, (rises > falls)[genes]))
        shared -= _shared_genes(deviations[genes])
        deviations[genes] = 0
    return states


def _shared_genes(deviations: NDArray[np.int8]) -> Floats:
    """For each two samples, the genes in which both deviate strongly to the same side."""
    sides = (deviations == STRONG, deviations == -STRONG)
    recurrent = np.vstack([side[side.sum(axis=1) > 1] for side in sides]).astype(np.float32)
    return recurrent.T @ recurrent
