"""Detection p-values: is a set brighter than background alone would make it?

No mismatch probes are needed. What background alone looks like is learned from the genes that a
tissue does not express: one half of each set's probes picks the dimmest sets, and the *other* half,
which that choice has not biased, shows how such probes scatter around the predicted background.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from rdn.arrays import Bools, Floats, Ints, quantiles
from rdn.chip import Chip
from rdn.kernels import kernel
from rdn.normalization.regression.lookups import group_sums, take
from rdn.normalization.regression.simd import logarithms
from rdn.normalization.summary.own_background import OwnBackground

ABSENT_SHARE = 0.2  # of all sets, which the test assumes to be absent at the least
_CLASSES = 10
_BOUND = 2.5  # in standard deviations; one cross-hybridizing probe must not make a call
_MIN_ABSENT_PROBES = 200
# The errors that a set's probes share are learned on ordinary sets. More probes prove no more.
_MOST_PROBES = 11
_ONE_SIGMA = np.array([0.16, 0.5, 0.84])  # the median, and a standard deviation to each side


@dataclass(frozen=True)
class Null:
    """What the probes of an absent gene show."""

    centre: Floats  # per probe, in log2
    spread: Floats  # per probe
    absent: Ints  # the probes from which this was learned
    correlation: Floats  # per set, between two of its probes


class Detection:
    """Calling it gives an array's p-values from that array alone, as scanned."""

    def __init__(self, chip: Chip) -> None:
        self._chip, self._sizes = chip, np.diff(chip.starts)
        # Set k has the halves 2k and 2k + 1.
        self._halves = (2 * chip.probeset_index + _halves(chip)).astype(np.uint32)
        self._counts = self._half_sums(np.ones(chip.n_probes, np.float32))

    @cached_property
    def _background(self) -> OwnBackground:
        return OwnBackground(self._chip)

    def __call__(self, array: Floats) -> Floats:
        logs = logarithms(array)
        null = self.fit_null(logs, self._background(logs))
        if null is None:
            return np.ones(len(self._sizes), np.float32)
        return self.p_values(logs, null, np.minimum(self._sizes, _MOST_PROBES))

    def fit_null(self, logs: Floats, log_background: Floats) -> Null | None:
        """What this array's absent genes show; None if there are too few probes to tell."""
        chip, excess = self._chip, logs - log_background
        absent = self.absent_probes(excess)
        if len(absent) < _MIN_ABSENT_PROBES:
            return None
        # As 64-bit floats, pairs sort by their second member, and far faster than by `argsort`.
        pairs = np.stack([take(excess, absent), take(log_background, absent)], axis=1)
        pairs.view(np.float64).sort(axis=0)
        classes = np.array_split(pairs.T.copy(), _CLASSES, axis=1)
        knots = np.array([background.mean() for _, background in classes])
        low, middle, high = np.transpose([quantiles(above, _ONE_SIGMA) for above, _ in classes])
        centre = log_background + _interpolate(log_background, knots, middle.copy())
        spread = _interpolate(log_background, knots, np.maximum(high - low, 0.01) / 2)
        groups = self._halves.take(absent)
        scores = _scores(*(take(each, absent) for each in (logs, centre, spread)))
        correlation = np.full(len(self._sizes), _correlation(scores, groups))
        if not chip.has_sequence.all():
            # Their background is only the average one. It is far less sure, and wrong for a whole
            # set at a time, since its probes are alike in GC content.
            unknown = ~chip.has_sequence
            centre[unknown], spread[unknown] = np.median(logs[absent]), logs[absent].std()
            without = chip.set_means(unknown.astype(np.float32))
            correlation += without * (_correlation(logs[absent], groups) - correlation)
        return Null(centre, spread, absent, correlation)

    def p_values(self, logs: Floats, null: Null, sizes: Ints) -> Floats:
        """For each set, the chance that an absent gene of so many probes would look as bright."""
        scores = _scores(logs, null.centre, null.spread)
        of_absent = take(scores, null.absent)
        variance = max(float(of_absent.var()), 1e-9) * (1 + (sizes - 1) * null.correlation) / sizes
        z = (self._chip.set_means(scores) - of_absent.mean()) / np.sqrt(variance)
        return scipy.special.ndtr(-z).astype(np.float32)

    def absent_probes(self, excess: Floats) -> Ints:
        """The probes whose set's other half has little log2 `excess` over the background."""
        levels, usable = self._half_sums(excess) / np.maximum(self._counts, 1), self._counts > 0
        is_absent = np.zeros((len(self._sizes), 2), np.float32)
        for half in np.flatnonzero(usable.any(axis=1)):
            limit = quantiles(levels[half][usable[half]], ABSENT_SHARE)
            is_absent[:, 1 - half] = usable[half] & (levels[half] <= limit)
        return np.flatnonzero(take(is_absent, self._halves) > 0).astype(np.uint32)

    def _half_sums(self, values: Floats) -> Floats:
        """(halves, sets), over the probes that have a sequence."""
        sums = group_sums(self._halves, values * self._chip.has_sequence, 2 * len(self._sizes))
        return sums.reshape(-1, 2).T.copy()


def detection_by_batch(
    reference: Floats, background: Floats, chip: Chip
) -> Callable[[Floats], Floats] | None:
    """The p-values of a corrected array as models of formats 1 and 2 give them."""
    detection, sizes = Detection(chip), np.diff(chip.starts)
    null = detection.fit_null(np.log2(reference), np.log2(np.maximum(background, 1)))
    return (lambda array: detection.p_values(np.log2(array), null, sizes)) if null else None


def _correlation(values: Floats, groups: Ints) -> float:
    """The correlation between two values of one group."""
    values = values - values.mean()
    sizes, squares = np.bincount(groups), float(values @ values)
    products = np.square(group_sums(groups, values, len(sizes))).sum() - squares
    covariance = products / max(sizes @ (sizes - 1), 1)
    return float(np.clip(covariance / max(squares / len(values), 1e-9), 0, 1))


def _scores(logs: Floats, centre: Floats, spread: Floats) -> Floats:
    return ((logs - centre) / spread).clip(-_BOUND, _BOUND)


@kernel
def _interpolate(places: Floats, knots: Floats, values: Floats) -> Floats:
    """`numpy.interp` as a sum of ramps, which is many times faster for a few knots."""
    result = np.empty(len(places), np.float32)
    for index in range(len(places)):
        result[index] = values[0]
    for knot in range(len(knots) - 1):
        start, width = knots[knot], knots[knot + 1] - knots[knot]
        slope = np.float32((values[knot + 1] - values[knot]) / max(width, np.float32(1e-9)))
        for index in range(len(places)):
            result[index] += slope * min(max(places[index] - start, np.float32(0)), width)
    return result


def _halves(chip: Chip) -> Bools:
    """Each set's 3' half. Probes that overlap share their errors, so they belong together."""
    order = np.argsort(chip.along_transcripts, kind="stable")
    middle = (chip.starts[:-1] + chip.starts[1:])[chip.probeset_index] / 2
    half = np.empty(chip.n_probes, np.bool_)
    half[order] = np.arange(chip.n_probes) < middle
    return half
