"""Quantile normalization."""

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Floats
from rdn.kernels import kernel
from rdn.normalization.corrections.stage import Corrected, Corrector, StageInput


def quantile_normalize(array: Floats, quantiles: Floats) -> Floats:
    """Give a non-negative array the sorted values `quantiles`; ties get their middle rank's."""
    if np.shape(array) != np.shape(quantiles):
        raise ValueError("the array and the quantiles differ in length")
    # Non-negative floats sort like their bits. With the index packed below them, a plain sort
    # does the work of argsort in a third of the time.
    keys = _keys(np.ascontiguousarray(array, np.float32).view(np.uint32))
    keys.sort()
    result = np.empty(len(keys), np.float32)
    _assign(keys, np.ascontiguousarray(quantiles, np.float32), result)
    return result


@kernel
def _keys(bits: NDArray[np.uint32]) -> NDArray[np.uint64]:
    keys = np.empty(len(bits), np.uint64)
    for index in range(len(bits)):  # Without the sign, which a zero may have.
        keys[index] = (bits[index] & 0x7FFFFFFF) << 32 | index
    return keys


@kernel
def _assign(keys: NDArray[np.uint64], quantiles: Floats, result: Floats) -> None:
    half, index_mask = np.uint64(32), np.uint64(2**32 - 1)
    first = 0
    for last in range(len(keys)):
        if last + 1 == len(keys) or keys[last + 1] >> half != keys[last] >> half:
            value = (quantiles[(first + last) // 2] + quantiles[(first + last + 1) // 2]) / 2
            for rank in range(first, last + 1):
                result[keys[rank] & index_mask] = value
            first = last + 1


def make_stage(given: StageInput) -> Corrector:
    quantiles = np.sort(given.reference)
    return lambda array: Corrected(quantile_normalize(array, quantiles), {})
