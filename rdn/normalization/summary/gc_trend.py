"""How an array's genes differ from the batch with their GC content.

This can be technical or biological, and no array can tell which. So it is reported, not removed.
"""

import numpy as np

from rdn.arrays import Floats
from rdn.chip import Chip, dna
from rdn.normalization.regression.huber import huber_weights, median, robust_scale

_STEPS = 3
_FEWEST_SETS = 50


def gc_content(chip: Chip) -> Floats:
    """Each probe set's share of G and C. A probe without a sequence counts as the average one."""
    shares = chip.gc_counts / np.float32(dna.PROBE_LENGTH)
    average = shares[chip.has_sequence].mean() if chip.has_sequence.any() else 0
    return chip.set_means(np.where(chip.has_sequence, shares, average).astype(np.float32))


class GcTrend:
    """The Huber slope of expression less `typical`, in log2 per 10 percentage points of GC.

    It goes by the brighter half of the genes, since the others mostly show background.
    """

    def __init__(self, typical: Floats, chip: Chip) -> None:
        known = np.logical_and.reduceat(chip.has_sequence, chip.starts[:-1]) & ~chip.is_control
        self._sets = np.flatnonzero(known & (typical >= np.median(typical)))
        gc = gc_content(chip)[self._sets]
        self._design = np.array([np.ones_like(gc), 10 * gc], float)
        self._typical = typical[self._sets]

    def __call__(self, expression: Floats) -> float:
        if len(self._sets) < _FEWEST_SETS:
            return np.nan
        changes = expression[self._sets] - self._typical
        line = np.array([median(changes), 0])
        for _ in range(_STEPS):
            left = changes - line @ self._design
            weighted = self._design * huber_weights(left, robust_scale(left))
            line = np.linalg.lstsq(weighted @ self._design.T, weighted @ changes)[0]
        return float(line[1])
