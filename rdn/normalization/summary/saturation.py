"""Saturation: a probe's sites fill up, so that it shows ``x / (1 + x / ceiling)`` (Langmuir).

The ceiling is read from genes that differ between arrays: their brightest probes change least.
"""

import numpy as np

from rdn.arrays import Floats, at_least
from rdn.chip import Chip
from rdn.normalization.regression.huber import robust_scale

# Probes' own ceilings scatter around the chip's, so none is taken to respond less than this.
LEAST_RESPONSE = 0.3

_TOP_SHARE = 1e-4  # The ceiling is sought near the intensity that this share of probes exceeds.
_CANDIDATES = np.arange(-1, 3.01, 0.25)  # log2 of the ceiling over that intensity
_PRIOR_CENTRE, _PRIOR_WIDTH = 0.25, 0.5  # for a batch in which no bright gene differs
_ABOVE_BACKGROUND = 4  # times; an error in the background also makes a probe respond less
_FEWEST_PROBES = 4
_BRIGHTEST_SETS = 1500
_CLEAR_CHANGE = 2  # standard deviations of one probe
_FREEDOM = 4  # of the t distribution of residuals


def response(intensities: Floats, ceiling: float | Floats) -> Floats:
    """How much of a small log change in its target each probe shows."""
    return at_least(1 - intensities / np.float32(ceiling), np.float32(LEAST_RESPONSE))


def undo_saturation(intensities: Floats, ceiling: float) -> Floats:
    """Langmuir's curve inverted, and continued as a power law from `LEAST_RESPONSE` on."""
    restored = intensities / response(intensities, ceiling)
    knee = np.float32((1 - LEAST_RESPONSE) * ceiling)
    beyond = intensities > knee
    restored[beyond] *= (intensities[beyond] / knee) ** np.float32(1 / LEAST_RESPONSE - 1)
    return restored


class CeilingSearch:
    """Each array scores the same candidate ceilings, and the batch's totals choose one."""

    def __init__(self, reference: Floats, background: Floats, chip: Chip) -> None:
        top = np.quantile(reference, 1 - _TOP_SHARE)
        self._ceilings = (top * np.exp2(_CANDIDATES)).astype(np.float32)
        peaks = np.maximum.reduceat(reference, chip.starts[:-1])[chip.independent_sets]
        bright = chip.independent_sets[peaks >= np.sort(peaks)[-_BRIGHTEST_SETS:][0]]
        self._probes = np.flatnonzero(np.isin(chip.probeset_index, bright))
        self._sets = chip.probeset_index[self._probes]
        self._reference, self._background = reference[self._probes], background[self._probes]

    def losses(self, array: Floats) -> Floats:
        """For each candidate, the negative log likelihood of the changes from the reference."""
        values = array[self._probes]
        usable = np.minimum(values, self._reference) > _ABOVE_BACKGROUND * self._background
        if not usable.any():
            return np.zeros(len(self._ceilings))
        values, sets = values[usable], self._sets[usable]
        reference, background = self._reference[usable], self._background[usable]
        changes = np.log2((values - background) / (reference - background))
        _, first, sizes = np.unique(sets, return_index=True, return_counts=True)
        means = np.add.reduceat(changes, first) / sizes
        noise = robust_scale(changes - means.repeat(sizes))
        clear = (sizes >= _FEWEST_PROBES) & (np.abs(means) > _CLEAR_CHANGE * noise)
        probes, sizes = clear.repeat(sizes), sizes[clear]
        changes, first = changes[probes] / np.float32(noise), sizes.cumsum() - sizes
        responses = response(np.sqrt(values * reference)[probes], self._ceilings[:, None])
        pulls, firmness = (np.add.reduceat(responses * b, first, 1) for b in (changes, responses))
        residuals = changes - responses * (pulls / firmness).repeat(sizes, axis=1)
        return (_FREEDOM + 1) / 2 * np.log1p(np.square(residuals) / _FREEDOM).sum(1, dtype=float)

    def best(self, losses: Floats) -> float:
        """The ceiling that the arrays' `losses`, one row each, speak for."""
        # A failed array differs in every gene. No array may say more than the median one.
        spans = np.maximum(np.ptp(losses, axis=1), 1e-9)
        total = np.minimum(np.median(spans) / spans, 1) @ losses
        total += np.square((_CANDIDATES - _PRIOR_CENTRE) / _PRIOR_WIDTH) / 2
        middle = int(total.argmin().clip(1, len(total) - 2))
        low, centre, high = total[middle - 1 : middle + 2]
        # The vertex of a parabola, so that a slight change in the data moves the ceiling slightly.
        shift = np.clip((low - high) / max(2 * (low - 2 * centre + high), 1e-9), -1, 1)
        return float(self._ceilings[middle] * 2 ** (shift * (_CANDIDATES[1] - _CANDIDATES[0])))
