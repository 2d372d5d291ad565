"""RMA's background correction (Irizarry et al. 2003), made to agree with ``affy::rma``."""

import math
from functools import cache

import numpy as np

from rdn.arrays import Floats
from rdn.kernels import kernel
from rdn.normalization.corrections.stage import Corrected, Corrector, StageInput

_GRID = 16384
# Where the expected signal is tabulated, in standard deviations, and how finely.
_LOWEST, _HIGHEST, _STEPS = -32, 6, 256


def rma_background(array: Floats) -> Floats:
    """The expected signal, if intensity is normal background plus exponential signal."""
    array = np.ascontiguousarray(array, np.float32)
    ordered = np.sort(array).astype(np.float64)
    mean = _density_mode(_below(ordered, _density_mode(ordered)))
    noise = _below(ordered, mean) - mean
    deviation = max(np.sqrt(2 * (noise @ noise) / max(len(noise) - 1, 1)), 1e-6)
    above = ordered[min(np.searchsorted(ordered, mean, side="right"), len(ordered) - 1) :]
    rate = 1 / max(_density_mode(above) - mean, 1e-6)
    signal = np.empty_like(array)
    _expected_signal(array, mean + rate * deviation**2, deviation, _lifts(), signal)
    return signal


@cache
def _lifts() -> Floats:
    """φ(z) / Φ(z): how far the mean of a normal variable about z rises if it must be positive."""
    z = np.arange(_LOWEST * _STEPS, _HIGHEST * _STEPS + 2) / _STEPS
    tails = np.array([math.erfc(each) for each in (z / -np.sqrt(2)).tolist()])
    return np.sqrt(2 / np.pi) * np.exp(-np.square(z) / 2) / tails


@kernel
def _expected_signal(
    array: Floats, shift: float, deviation: float, lifts: Floats, signal: Floats
) -> None:
    per_deviation = 1 / deviation
    for probe in range(len(array)):
        z = (array[probe] - shift) * per_deviation
        if z < _LOWEST:
            expected = (2 / (z * z) - 1) / z
        else:
            place = (min(z, _HIGHEST) - _LOWEST) * _STEPS
            left = np.uint32(place)
            expected = z + lifts[left] + (place - left) * (lifts[left + 1] - lifts[left])
        signal[probe] = max(expected * deviation, 1e-6)


def _below(ordered: Floats, limit: float) -> Floats:
    return ordered[: max(int(np.searchsorted(ordered, limit)), 1)]


def _density_mode(ordered: Floats) -> float:
    """The peak of an Epanechnikov density estimate, on the grids that R's RMA uses.

    The grid is coarse beside the peak, so agreement with R depends on sharing it.
    """
    count = len(ordered)
    ranks = np.array([0.25, 0.75]) * (count - 1)
    quartiles = ordered[ranks.astype(int)] * (1 - ranks % 1)
    quartiles += ordered[np.ceil(ranks).astype(int)] * (ranks % 1)
    deviation = _deviation(ordered) if ordered[0] < ordered[-1] else 0.0
    spread = min(deviation, float(quartiles[1] - quartiles[0]) / 1.34) or deviation
    if not spread:
        return float(ordered[0])
    bandwidth = 0.9 * spread * count**-0.2
    grid = np.linspace(ordered[0] - 7 * bandwidth, ordered[-1] + 7 * bandwidth, _GRID)

    mass = np.zeros(_GRID)
    _share_out(ordered, grid[0], grid[1] - grid[0], mass)
    lag = 2 * (grid[-1] - grid[0]) / (2 * _GRID - 1) / (bandwidth * np.sqrt(5))
    reach = int(1 / lag)
    window = 1 - (np.arange(-reach, reach + 1) * lag) ** 2
    # The grid's margins are wider than the window, so nothing wraps around.
    smoothed = np.roll(np.fft.irfft(np.fft.rfft(mass) * np.fft.rfft(window, _GRID)), -reach)
    candidates = np.linspace(grid[0] + 4 * bandwidth, grid[-1] - 4 * bandwidth, _GRID)
    return float(candidates[np.interp(candidates, grid, smoothed).argmax()])


@kernel
def _deviation(values: Floats) -> float:
    total = squares = 0.0
    for index in range(len(values)):
        total += values[index]
    mean = total / len(values)
    for index in range(len(values)):
        squares += (values[index] - mean) ** 2
    return math.sqrt(squares / (len(values) - 1))


@kernel
def _share_out(ordered: Floats, start: float, step: float, mass: Floats) -> None:
    """Divide each value between the two nearest points of a grid."""
    index = 0
    for left in range(len(mass) - 1):
        edge, first, beyond = start + left * step, index, 0.0
        while index < len(ordered) and ordered[index] < edge + step:
            beyond += ordered[index] - edge
            index += 1
        mass[left] += index - first - beyond / step
        mass[left + 1] = beyond / step


def make_stage(given: StageInput) -> Corrector:
    return lambda array: Corrected(rma_background(array), {})
