"""Degraded RNA on a chip that does not tell where a probe lies on its transcript.

Decay takes more from some parts of a transcript than from others, so the probes of a probe set
drift apart. Only bright probes show it. Arrays that are degraded alike share the pattern and can
predict each other's, so an array is compared with the best similar ones, not with the nearest.
"""

from itertools import combinations
from typing import Any

import numpy as np

from rdn.arrays import Bools, Floats
from rdn.chip import Chip
from rdn.normalization.regression.huber import median, robust_scale

BRIGHT_PROBES = 4096
_BRIGHT_SHARE, _SURFACE_SHARE = 0.02, 0.25  # of the probe sets


def lacks_positions(chip: Chip) -> bool:
    """Whether the chip hides the 3' bias, which is the surer sign of decay."""
    return bool(chip.has_position.mean() < 0.5)


class BrightProbeGauge:
    """`level` is each probe set's in the reference array."""

    def __init__(self, level: Floats, chip: Chip) -> None:
        order = np.lexsort((-level, chip.is_control, np.diff(chip.starts) < 2))
        self._sets = order[: int(_SURFACE_SHARE * len(order)) + 1]
        probes = np.flatnonzero(
            np.isin(chip.probeset_index, order[: int(_BRIGHT_SHARE * len(order)) + 1])
        )
        self._probes = probes[np.linspace(0, len(probes) - 1, BRIGHT_PROBES).astype(np.intp)]
        sets = chip.probeset_index[self._probes]
        self._pairs = np.flatnonzero((np.diff(sets) == 0) & (np.diff(self._probes) > 0))
        x, y = ((each / max(each.max(), 1) - 0.5).astype(np.float32) for each in (chip.x, chip.y))
        terms = [x, y, x * x, x * y, y * y]
        means = np.array([chip.set_means(each) for each in terms])
        self._within = np.array([each[self._probes] for each in terms])
        self._within -= means[:, sets]
        between = means[:, self._sets] - means[:, self._sets].mean(axis=1, keepdims=True)
        self._to_surface = np.linalg.pinv(between.T)

    def __call__(self, logs: Floats, set_means: Floats, residuals: Floats) -> dict[str, Any]:
        """`set_means` and `residuals` are the array's log ratios between and within probe sets."""
        bright = logs[self._probes]
        spread = np.linalg.norm(np.diff(bright)[self._pairs]) / np.sqrt(2 * len(self._pairs) + 1)
        # A gradient scatters a set's probes too. Unlike decay, it also moves whole probe sets.
        surface = self._to_surface @ set_means[self._sets].clip(-1, 1)
        return {
            "bright_probe_agreement": float((bright.mean() - median(logs[::64])) / (spread + 1e-3)),
            "bright_residuals": (residuals[self._probes] - surface @ self._within).astype("f2"),
        }


def excess_variance(own: Floats, best: Floats, is_better: Bools) -> float:
    """The variance of `own` residuals about the `best` arrays', beyond that among those.

    Of two arrays that differ, the worse is to blame, so only the better ones count against it.
    """
    if not is_better.any():
        return 0.0
    rows = best.astype(np.float32)
    apart = [robust_scale(own - row) for row in rows[is_better]]
    among = [robust_scale(first - second) for first, second in combinations(rows, 2)]
    return float(np.median(apart) ** 2 - min(among) ** 2)
