"""The reference array: arrays brought to one brightness, and their per-probe median."""

from functools import cache

import numpy as np

from rdn.arrays import Floats, Ints, blocks
from rdn.kernels import kernel
from rdn.normalization.regression.huber import median

_STABLE_ARRAYS = 6
_NETWORK_ARRAYS = 128  # With more, a sorting network makes too many comparisons.
_PROBES_AT_ONCE = 128
LOW_SHARE = 1 / (_STABLE_ARRAYS + 1)  # of values, that lie under the lowest of so many


def row_medians(values: Floats) -> Floats:
    """Medians along the last axis. numpy's SIMD sort beats its `median` several times over."""
    ordered = np.array(values, order="C")
    ordered.sort()
    count = ordered.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def median_array(batch: Floats) -> Floats:
    """Each probe's median over the arrays. The batch must have no NaN."""
    lower, upper = _neighbours(batch, (len(batch) - 1) // 2)
    return lower if len(batch) % 2 else (lower + upper) / 2


def low_array(batch: Floats, stable: bool = True) -> Floats:
    """Each probe's lowest value or, if `stable`, what the lowest of six arrays would be on average.

    A minimum falls as arrays are added, and belongs to the worst of them. This quantile does not.
    """
    rank, fraction = divmod((len(batch) + 1) / (_STABLE_ARRAYS + 1) - 1, 1)
    if not stable or len(batch) <= _STABLE_ARRAYS:
        return batch.min(axis=0)
    weights = np.array([1 - fraction, fraction], np.float32)
    lower, upper = _neighbours(batch, int(rank))
    return weights[0] * lower + weights[1] * upper


def _neighbours(batch: Floats, rank: int) -> Floats:
    """(2, probes): each probe's values of this rank, from 0, and of the next."""
    arrays, probes = batch.shape
    ranks, found = np.minimum([rank, rank + 1], arrays - 1), np.empty((2, probes), np.float32)
    if arrays <= _NETWORK_ARRAYS:
        tile = np.empty(arrays * _PROBES_AT_ONCE, np.float32)
        pairs = _network(arrays, *ranks.tolist())
        _select(np.ascontiguousarray(batch, np.float32), pairs, ranks, tile, found)
        return found
    for piece in blocks(probes, max(2**17 // arrays, 16)):  # to fit the processor's cache
        ordered = np.array(batch[:, piece].T, order="C")
        ordered.sort()
        found[:, piece] = ordered[:, ranks].T
    return found


@cache
def _network(count: int, *ranks: int) -> Ints:
    """The pairs of places to put in order, one after another, until these `ranks` are in theirs.

    It is Batcher's merge exchange (Knuth, algorithm 5.2.2M, whose letters these are), less the
    comparisons that do not bear on those ranks.
    """
    rounds, half = [], 1 << max((count - 1).bit_length() - 1, 0)
    for p in half >> np.arange(half.bit_length()):
        q, r, d = half, 0, p
        while d:
            rounds.append(np.flatnonzero(np.arange(count - d) & p == r)[:, None] + [0, d])
            q, r, d = q // 2, p, q - p
    matters, needed = np.isin(np.arange(count), ranks), []
    for pairs in reversed(rounds):
        needed.append(pairs[matters[pairs].any(axis=1)])
        matters[needed[-1]] = True
    return np.concatenate(needed[::-1])


@kernel
def _select(batch: Floats, pairs: Ints, ranks: Ints, tile: Floats, found: Floats) -> None:
    """The comparisons do not depend on the values, so many probes go through them side by side."""
    arrays, probes = batch.shape
    for first in range(0, probes, _PROBES_AT_ONCE):
        start, width = np.uint64(first), np.uint64(min(_PROBES_AT_ONCE, probes - first))
        for array in range(arrays):
            for probe in range(width):
                tile[np.uint64(array) * width + probe] = batch[array, start + probe]
        for pair in range(len(pairs)):
            low, high = np.uint64(pairs[pair, 0]) * width, np.uint64(pairs[pair, 1]) * width
            for probe in range(width):
                one, other = tile[low + probe], tile[high + probe]
                tile[low + probe], tile[high + probe] = min(one, other), max(one, other)
        for row in range(len(ranks)):
            for probe in range(width):
                found[row, start + probe] = tile[np.uint64(ranks[row]) * width + probe]


def brightness(array: Floats) -> float:
    return median(array)


def scale_array(array: Floats, target_brightness: float) -> Floats:
    """Multiply an array so that its median is `target_brightness`."""
    return array * np.float32(target_brightness / brightness(array))
