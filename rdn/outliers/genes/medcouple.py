"""The medcouple (Brys et al. 2004): a robust measure of skew, from -1 to 1."""

import numpy as np

from rdn.arrays import Floats, Ints
from rdn.kernels import kernel
from rdn.sorted_rows import SortedRows


def medcouple(genes: SortedRows) -> Floats:
    """The median of (u - v) / (u + v), over all distances u above and v below the median."""
    below, above = (
        np.count_nonzero(side, axis=1) for side in (genes.deviations < 0, genes.deviations > 0)
    )
    result = np.zeros(len(below))
    _medcouples(genes.deviations, genes.counts, below, above, result)
    return result


@kernel
def _medcouples(ordered: Floats, counts: Ints, below: Ints, above: Ints, result: Floats) -> None:
    for gene in range(len(ordered)):
        lower = ordered[gene, : below[gene]]
        upper = ordered[gene, counts[gene] - above[gene] : counts[gene]]
        # Pairs with a value at the median give -1 or 1; two such values, as often each, or 0.
        ties = counts[gene] - len(lower) - len(upper)
        lowest = ties * len(lower) + ties * (ties - 1) // 2
        pairs = (len(lower) + ties) * (len(upper) + ties)
        for rank in ((pairs - 1) // 2, pairs // 2):
            if rank < lowest:
                result[gene] -= 0.5
            elif rank >= lowest + len(lower) * len(upper) + ties:
                result[gene] += 0.5 * (pairs > 0)
            else:
                result[gene] += _select(lower, upper, ties, rank - lowest) / 2


@kernel
def _select(lower: Floats, upper: Floats, zeros: int, rank: int) -> float:
    """The pair value of a given rank. One merge-like pass counts those under a threshold."""
    low, high, count_low, count_high = -1.0, 1.0, 0, len(lower) * len(upper) + zeros
    for attempt in range(200):
        share = (rank + 1 - count_low) / (count_high - count_low + 1) if attempt % 3 < 2 else 0.5
        threshold = low + share * (high - low)
        ratio = (1 - threshold) / (1 + threshold)
        count, reach = zeros * (threshold >= 0), len(lower)
        largest = 0.0 if count else -1.0  # of the values under the threshold
        for u in upper:
            while reach > 0 and -lower[reach - 1] < ratio * u:
                reach -= 1
            if reach > 0:
                count += reach
                largest = max(largest, (u + lower[reach - 1]) / (u - lower[reach - 1]))
        if count > rank:
            high, count_high = largest, count
        else:
            low, count_low = threshold, count
        if count == rank + 1 or high - low < 1e-12:
            break
    return high
