"""What each probe would show on one array if its gene were absent, from that array alone."""

import numpy as np

from rdn.arrays import Floats, quantiles
from rdn.cache import cached
from rdn.chip import Chip
from rdn.chip.probeset_types import ProbesetType
from rdn.normalization.regression.huber import HUBER_K, robust_scale
from rdn.normalization.regression.sequence_design import SequenceDesign

_DIM_SHARE = 0.3  # of the probe sets
_SAMPLE_PROBES = 30_000
_MOST_PER_SET = 50  # Background controls have up to a thousand probes, and must not rule the fit.
_STEPS = 6
_RIDGE = 1.0  # in probes


class OwnBackground:
    """A Huber regression of log intensity on sequence, in the probe sets that lie lowest under it.

    Background controls always count. They alone show probes of very high or low GC content.
    """

    def __init__(self, chip: Chip) -> None:
        self._design = SequenceDesign(chip)
        is_control = chip.probeset_type == ProbesetType.BACKGROUND
        sets, sizes = chip.probeset_index, np.diff(chip.starts)
        chosen = is_control | (np.arange(len(sizes)) % max(chip.n_probes // _SAMPLE_PROBES, 1) == 0)
        place = np.arange(chip.n_probes) - chip.starts[sets]
        thinned = place % -(-sizes[sets] // _MOST_PER_SET) == 0
        self._probes = np.flatnonzero(chosen[sets] & thinned & chip.has_sequence)
        self._sample = self._design.subset(self._probes)
        kept, self._first, self._sizes = np.unique(
            sets[self._probes], return_index=True, return_counts=True
        )
        self._is_control = is_control[kept]
        # One curvature serves all arrays. It overstates the dim sets' share a little, for safety.
        shares = np.where(self._is_control, 1, 1.1 * _DIM_SHARE).repeat(self._sizes)
        identity = [each.tobytes() for each in (chip.sequences, self._probes, shares)]
        self._inverse = cached("own-background", identity, lambda: self._invert(shares))["inverse"]

    def _invert(self, shares: Floats) -> dict[str, Floats]:
        rows = self._design.rows(self._probes) * np.sqrt(shares, dtype=np.float32)[:, None]
        return {"inverse": np.linalg.inv(rows.T @ rows + _RIDGE * np.eye(self._design.rank))}

    def __call__(self, logs: Floats) -> Floats:
        """From an array's log2 intensities to its log2 background."""
        values = logs[self._probes]
        start = np.float32(quantiles(values[::4], _DIM_SHARE))
        coefficients = np.zeros(self._design.rank)
        for _ in range(_STEPS):
            residuals = values - start - self._sample.times(coefficients)[0]
            levels = np.add.reduceat(residuals, self._first) / self._sizes
            rank = int(_DIM_SHARE * len(levels))
            dim = self._is_control | (levels <= np.partition(levels, rank)[rank])
            counted = dim.repeat(self._sizes)
            limit = np.float32(HUBER_K * robust_scale(residuals[counted]))
            [pulls] = self._sample.transposed_times(residuals.clip(-limit, limit) * counted)
            coefficients += self._inverse @ pulls
        return start + self._design.times(coefficients)[0]
