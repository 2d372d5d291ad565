"""How noisy each part of an array is, which decides how much summarization trusts it."""

import numpy as np

from rdn.arrays import Bools, Floats
from rdn.chip import Chip
from rdn.normalization.regression.huber import robust_scale
from rdn.normalization.regression.simd import capped_squares, log_ratios
from rdn.normalization.regression.tiles import TileSums

_REACH = 6  # cells
_PRIOR_PROBES = 50  # How much the whole array's noise counts, beside that of the probes nearby.
_CAP = 4  # in standard deviations


class NoiseMap:
    """The standard deviation, in log2, with which probes near each tile depart from their sets."""

    def __init__(self, reference: Floats, chip: Chip, weights: Floats | float = 1) -> None:
        self._reference, self._chip = reference, chip
        self._sums = TileSums(chip.x, chip.y, reach=_REACH)
        self.tile = self._sums.tile  # of each probe
        informative = (np.diff(chip.starts) > 1)[chip.probeset_index]
        self._weights = informative.astype(np.float32) * weights
        self._informative = informative if 0 < informative.mean() < 1 else slice(None)
        self._counts = self._sums(self._weights)

    def __call__(self, array: Floats, damaged: Bools | None = None) -> Floats:
        """The values that stand in for `damaged` cells say nothing of the noise."""
        deviations = self._chip.within_sets(log_ratios(array, self._reference))
        typical = robust_scale(deviations[self._informative])
        squares, counts = capped_squares(deviations, typical, _CAP), self._counts
        if damaged is not None and damaged.any():
            squares[damaged] = 0
            counts = self._sums(self._weights * ~damaged)
        relative = (self._sums(squares * self._weights) + _PRIOR_PROBES) / (counts + _PRIOR_PROBES)
        return (typical * np.sqrt(relative)).astype(np.float32)
