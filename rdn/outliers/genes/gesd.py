"""Rosner's generalized extreme Studentized deviate test."""

import numpy as np
from scipy.special import stdtrit

from rdn.arrays import Floats, Ints
from rdn.kernels import kernel
from rdn.sorted_rows import SortedRows


def gesd(genes: SortedRows, alpha: float, max_share: float) -> tuple[Ints, Ints]:
    """The ranks, from the first up to the second, of each gene's values that are *not* outliers."""
    size = np.arange(genes.values.shape[1] + 1).clip(min=3)
    t = stdtrit(size - 2, 1 - alpha / (2 * size))
    critical = (size - 1) * t / np.sqrt((size - 2 + t**2) * size)  # by number of values left
    start, stop = np.zeros_like(genes.counts), genes.counts.copy()
    _trim(genes.deviations, critical, (genes.counts * max_share).astype(np.int64), start, stop)
    return start, stop


@kernel
def _trim(ordered: Floats, critical: Floats, rounds: Ints, start: Ints, stop: Ints) -> None:
    # Sums from the middle outward, so that a wild value never has to be subtracted again.
    sums, squares = np.zeros(ordered.shape[1] + 1), np.zeros(ordered.shape[1] + 1)
    for gene in range(len(ordered)):
        row, low, high = ordered[gene], 0, stop[gene]
        sums[high // 2] = squares[high // 2] = 0
        for i in range(high // 2, high):
            sums[i + 1], squares[i + 1] = sums[i] + row[i], squares[i] + row[i] ** 2
        for i in range(high // 2 - 1, -1, -1):
            sums[i], squares[i] = sums[i + 1] - row[i], squares[i + 1] - row[i] ** 2
        for _ in range(rounds[gene]):
            left = high - low
            if left < 3 or row[low] == row[high - 1]:
                break
            mean = (sums[high] - sums[low]) / left
            variance = ((squares[high] - squares[low]) - left * mean**2) / (left - 1)
            deviation = max(mean - row[low], row[high - 1] - mean)
            if mean - row[low] > row[high - 1] - mean:
                low += 1
            else:
                high -= 1
            if deviation**2 > critical[left] ** 2 * variance:
                start[gene], stop[gene] = low, high
