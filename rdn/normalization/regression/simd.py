"""Stand-ins for a logarithm, a power and a median that compile to SIMD loops.

numba's own never do, and numpy's `log2` and `exp2` only on processors with AVX-512.
"""

import math

import numpy as np

from rdn.arrays import Floats
from rdn.kernels import exact_kernel, kernel

_ROOT_HALF_BITS = int(np.float32(np.sqrt(0.5)).view(np.int32))
_C1, _C3, _C5, _C7 = (np.float32(2 / np.log(2) / power) for power in (1, 3, 5, 7))
_ONE = np.float32(1)
_TAYLOR = tuple(np.float32(math.log(2) ** n / math.factorial(n)) for n in range(7, -1, -1))
_LARGEST_EXPONENT = np.float32(126)


@kernel
def log2(value: np.float32) -> np.float32:
    """For positive, normal floats; accurate to float32's last digits."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    t = (mantissa - _ONE) / (mantissa + _ONE)  # log m = 2 artanh t, with |t| < 0.18
    square = t * t
    return np.float32(exponent) + t * (_C1 + square * (_C3 + square * (_C5 + square * _C7)))


@kernel
def exp2(value: np.float32) -> np.float32:
    """Accurate to float32's last digits, and never 0 or infinite."""
    value = min(max(value, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    whole = np.rint(value)
    power = np.float32(0)
    for coefficient in _TAYLOR:
        power = power * (value - whole) + coefficient
    return power * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel
def logarithms(values: Floats) -> Floats:
    """The log2 of each of these positive values."""
    logs = np.empty(len(values), np.float32)
    for index in range(len(values)):
        logs[index] = log2(np.float32(values[index]))
    return logs


@exact_kernel
def log_ratios(values: Floats, references: Floats) -> Floats:
    """The log2 of each value over its reference."""
    if len(values) != len(references):
        raise ValueError("the array and its reference differ in length")
    logs = np.empty(len(values), np.float32)
    for index in range(len(values)):
        logs[index] = log2(values[index] / references[index])
    return logs


@kernel
def powers(exponents: Floats) -> Floats:
    """2 to each of these exponents."""
    values = np.empty(len(exponents), np.float32)
    for index in range(len(exponents)):
        values[index] = exp2(np.float32(exponents[index]))
    return values


@exact_kernel
def capped_squares(values: Floats, scale: float, cap: int) -> Floats:
    """The square of each value in units of `scale`, of which none counts for more than `cap`."""
    squares = np.empty(len(values), np.float32)
    for index in range(len(values)):
        size = values[index] / np.float32(scale)
        squares[index] = min(size * size, np.float32(cap * cap))
    return squares


@kernel
def count_within(values: Floats, threshold: np.float32) -> np.int32:
    count = np.int32(0)
    for index in range(len(values)):
        count = np.int32(count + np.int32(abs(values[index]) <= threshold))
    return count


@kernel
def median_size(values: Floats, guess: float) -> float:
    """The median absolute value, found by counting how many lie under a moving threshold."""
    wanted = (len(values) + 1) // 2
    low, high, threshold = 0.0, 1e30, np.float32(max(guess, 1e-3))
    while high - low > 1e-6 * (1 + low):
        count = count_within(values, threshold)
        if count == wanted:
            break
        if count < wanted:
            low = float(threshold)
        else:
            high = float(threshold)
        if low > 0 and high < 1e30:
            threshold = np.float32((low + high) / 2)
        else:
            threshold = np.float32(threshold * ((wanted + 1) / (count + 1)) ** 2)
    if count != wanted:  # No threshold separates values that tie at the median.
        return high
    lower, upper = np.float32(0), np.float32(1e30)
    for index in range(len(values)):
        size = abs(values[index])
        lower = max(lower, size if size <= threshold else np.float32(0))
        upper = min(upper, size if size > threshold else np.float32(1e30))
    return float(lower) if len(values) % 2 else float(lower + upper) / 2
