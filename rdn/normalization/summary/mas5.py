"""MAS5, from Affymetrix's Statistical Algorithms Description Document (2002).

Each value depends on one scan alone. Where that document and Bioconductor's ``affy`` differ, this
follows ``affy``: detection p-values always come from the normal approximation.
"""

import numpy as np
import scipy

from rdn.arrays import Floats, Strings
from rdn.chip import Chip
from rdn.errors import InputError
from rdn.normalization.plan import SummarySettings
from rdn.normalization.summary.median_polish import medians, sets_by_size

# The document's defaults.
_ZONES = 4  # a side
_LOWEST_SHARE = 0.02  # of a zone's cells, which are its background
_SMOOTH = 100  # squared cells
_NOISE_FRACTION = 0.5
_CONTRAST_TAU, _SCALE_TAU = 0.03, 10
_DELTA = 2.0**-20
_BIWEIGHT_REACH, _EPSILON = 5, 1e-4
_TRIM = 0.02
_TAU = 0.015
_SATURATED = 46_000
PRESENT, MARGINAL = 0.04, 0.06  # the p-values under which a probe set has that call


def detection_calls(p_values: Floats) -> Strings:
    """P, M or A for each p-value, and nothing for a missing one."""
    return np.select([p_values < PRESENT, p_values < MARGINAL, p_values <= 1], ["P", "M", "A"], "")


class Mas5:
    """Gives the log2 signal and the detection p-values of scans with (rows, cols) cells."""

    def __init__(self, chip: Chip, shape: tuple[int, ...], settings: SummarySettings) -> None:
        assert chip.mismatches is not None
        if (chip.mismatches.max(axis=1) >= shape).any():
            raise InputError("has too few cells for the mismatch probes")
        self._settings, self._sets = settings, list(sets_by_size(chip.starts))
        self._is_unpaired = chip.mismatches[0] < 0
        matches = np.array([chip.y, chip.x])
        y, x = np.hstack([matches, np.where(self._is_unpaired, matches, chip.mismatches)])
        self._cells = y.astype(np.intp) * shape[1] + x  # the perfect matches, then the mismatches

        is_used = np.zeros(shape, np.bool_)
        is_used[y, x] = True
        rows, cols = (
            np.searchsorted(np.arange(1, _ZONES) * side // _ZONES, np.arange(side), side="right")
            for side in shape
        )
        zone = np.where(is_used, rows[:, None] * _ZONES + cols, -1).ravel()
        cells = {k: np.flatnonzero(zone == k) for k in range(_ZONES**2)}
        cells = {k: each for k, each in cells.items() if _LOWEST_SHARE * len(each) >= 2}
        if settings.zone_background and not cells:
            raise InputError("has too few probes for MAS5's background; add --without background")
        self._zones = list(cells.values())
        centres = (np.array(np.divmod(list(cells), _ZONES)).T + 0.5) * shape / _ZONES - 0.5
        y, x, centres = (each.astype(np.float32) for each in (y, x, centres))
        self._weights = 1 / ((y - centres[:, :1]) ** 2 + (x - centres[:, 1:]) ** 2 + _SMOOTH)
        self._weights /= self._weights.sum(axis=0)

    def __call__(self, scan: Floats) -> tuple[Floats, Floats]:
        """Unreadable cells are NaN. A probe that lacks a mismatch gets its set's ideal one."""
        raw = scan.take(self._cells).astype(np.float64).reshape(2, -1)
        raw[1, self._is_unpaired] = np.nan
        values = np.maximum(raw, 0.5)
        if self._settings.zone_background:
            values = self._without_background(scan, values)
        signal, p_values = np.empty((2, sum(len(sets) for sets, _ in self._sets)))
        for sets, probes in self._sets:
            signal[sets], p_values[sets] = _signal(*values[:, probes]), _p_values(*raw[:, probes])
        if self._settings.target:
            trimmed = int(_TRIM * len(signal))
            mean = np.exp2(np.sort(signal)[trimmed : len(signal) - trimmed]).mean()
            signal += np.log2(self._settings.target / mean)
        return signal, p_values

    def _without_background(self, scan: Floats, values: Floats) -> Floats:
        """Each cell less a blend of the zones' backgrounds, but never under half of their noise."""
        zones = (np.sort(scan.take(cells)).astype(np.float64) for cells in self._zones)
        lowest = [each[: int(_LOWEST_SHARE * len(each))] for each in zones]
        found = np.array([(each.mean(), each.std(ddof=1)) for each in lowest]).T
        usual = found.mean(axis=1, keepdims=True)  # It is added afterwards, to keep all digits.
        background, noise = usual + (found - usual).astype(np.float32) @ self._weights
        return np.maximum(values.ravel() - background, _NOISE_FRACTION * noise).reshape(2, -1)


def _signal(match: Floats, mismatch: Floats) -> Floats:
    """The log2 signal of (probe sets, probes), from each match less its ideal mismatch."""
    match, mismatch = np.maximum(match, _DELTA), np.maximum(mismatch, _DELTA)
    usual = _biweight(np.log2(match / mismatch))
    least = _CONTRAST_TAU / (1 + np.maximum(_CONTRAST_TAU - usual, 0) / _SCALE_TAU)
    ideal = np.where(mismatch < match, mismatch, match / np.exp2(np.maximum(usual, least))[:, None])
    return _biweight(np.log2(np.maximum(match - ideal, _DELTA)))


def _biweight(values: Floats) -> Floats:
    """Tukey's biweight of each row, in one step from its median."""
    centre = medians(values)
    distances = values - centre[:, None]
    reach = _BIWEIGHT_REACH * medians(np.abs(distances)) + _EPSILON
    weights = np.square(np.fmax(1 - np.square(distances / reach[:, None]), 0))
    return centre + np.nansum(weights * distances, axis=1) / np.maximum(weights.sum(axis=1), _DELTA)


def _p_values(match: Floats, mismatch: Floats) -> Floats:
    """Wilcoxon's signed-rank test of whether each row's discrimination scores exceed τ."""
    excess = (match - mismatch) / np.maximum(match + mismatch, _DELTA) - _TAU
    is_saturated = mismatch > _SATURATED
    excess[(excess == 0) | (is_saturated & ~is_saturated.all(axis=1, keepdims=True))] = np.nan
    sizes = np.abs(excess.T, order="C")
    ranks = np.zeros_like(sizes) + 0.5
    for other in sizes:  # Ties share their ranks, and NaN has none.
        ranks += (other < sizes) + 0.5 * (other == sizes)
    signed = np.nan_to_num(np.sign(excess.T)) * ranks
    z = signed.sum(axis=0) / np.sqrt(np.maximum(np.square(signed).sum(axis=0), 1))
    return scipy.special.ndtr(-z)
