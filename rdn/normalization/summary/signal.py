"""The signal scale: log2 expression without background or saturation, for fold changes.

The corrected probes are summarized once more, with saturation undone and the whole background taken
out. That background is a lower bound, so what absent genes show above it is subtracted too.
"""

from dataclasses import dataclass

import numpy as np

from rdn.arrays import Floats, at_least
from rdn.chip import Chip
from rdn.normalization.summary.detection import Detection
from rdn.normalization.summary.saturation import response, undo_saturation

_MOST_LEFT_OVER = 0.5  # On a chip whose genes are all expressed, more would be their signal.
_DIM_SHARE = 0.2  # of the probe sets, whose errors set the floor
_FLOOR_IN_ERRORS = 4
_FLOOR_STEP = 1 / 8  # log2; such a floor is exact in a file of text


def left_over(reference: Floats, background: Floats, chip: Chip) -> float:
    """By what share the probes of absent genes lie above their uncapped `background`."""
    ratios = reference / np.maximum(background, 1)
    absent = Detection(chip).absent_probes(np.log2(ratios))
    return float(np.clip(np.median(ratios[absent]) - 1, 0, _MOST_LEFT_OVER)) if len(absent) else 0.0


def find_floor(level: Floats, stderr: Floats, background: Floats) -> float:
    """The lowest signal, from each probe set's median log2 level, error and mean background."""
    linear = np.exp2(level)
    shares = linear / np.maximum(background, 1)
    error = np.median((linear * stderr)[shares <= np.quantile(shares, _DIM_SHARE)]) * np.log(2)
    return float(round(np.log2(max(_FLOOR_IN_ERRORS * error, 1)) / _FLOOR_STEP) * _FLOOR_STEP)


def linear_probes(
    intensities: Floats, noise: Floats | None, ceiling: float | None
) -> tuple[Floats, Floats | None]:
    """Intensities and their log2 noise as they would be without saturation."""
    if ceiling is None:
        return intensities, noise
    restored = undo_saturation(intensities, ceiling)
    return restored, None if noise is None else noise / response(intensities, ceiling)


@dataclass(frozen=True)
class SignalScale:
    """What turns a probe set's log2 level above its background into its signal."""

    ceiling: float | None  # the intensity of a saturated probe
    left_over: float  # what is still background, as a share of the probes' mean background
    floor: float  # No signal is lower. A value here means "this much at most".

    def __call__(self, level: Floats, stderr: Floats, background: Floats) -> dict[str, Floats]:
        """The result's two layers. At the floor, the error is that of a value just above it."""
        above = np.exp2(level) - np.float32(self.left_over) * background
        signal = at_least(np.log2(at_least(above, 0.5)), np.float32(self.floor))
        return {"signal": signal, "signal_stderr": stderr * np.exp2(level - signal)}
