"""Trend correction: what an array's log ratios still share at like brightness and share of signal.

Quantile normalization mixes probes that are bright from background with those bright from signal,
and evidence from within probe sets leaves open how absent genes lie beside expressed ones.
"""

import numpy as np

from rdn.arrays import Floats, Ints, at_least
from rdn.chip import Chip
from rdn.kernels import exact_kernel, kernel
from rdn.normalization.corrections.background import Background
from rdn.normalization.corrections.stage import (
    Corrector,
    StageInput,
    reporting_size,
    without_effect,
)
from rdn.normalization.regression.designs import orthonormalizer
from rdn.normalization.regression.huber import robust_scale
from rdn.normalization.regression.lookups import take
from rdn.normalization.regression.sequence_design import spline_basis
from rdn.normalization.regression.simd import log_ratios, logarithms, powers
from rdn.normalization.summary.gc_trend import gc_content

_SAMPLE_PROBES = 30_000
_STEPS = 3
_BOUND = 4  # standard deviations, beyond which a probe has no say
_USUAL_NOISE = np.float32(0.15)  # log2, of a good array's probes around their probe set
_GRID = 1024  # points at which a spline is tabulated


class TrendCorrection:
    """A robust regression on a cubic spline of each, halfway between the array and the reference.

    At the reference itself, another tissue would show a trend where there is none: the genes that
    are bright in one tissue are on average dimmer in any other. Halfway, as in an MA plot, the two
    sides cancel. They do not if the array is much noisier than the reference, so its excess noise
    is kept from moving a probe's place.

    GC-rich genes are brighter, so a real change that follows GC content would pass for a trend. It
    gets a term of its own, which is fitted and not removed. That also gives back what the earlier
    corrections by intensity took of it.
    """

    def __init__(
        self, reference: Floats, background: Background, chip: Chip, weights: Floats | float = 1
    ) -> None:
        self._reference, self._background, self._chip = reference, background, chip
        self._sample = slice(None, None, max(len(reference) // _SAMPLE_PROBES, 1))
        self._weights = np.broadcast_to(np.float32(weights), reference.shape)[self._sample].copy()
        self._sets = chip.probeset_index.astype(np.uint32)
        self._logs = logarithms(reference)
        self._log_range = np.quantile(self._logs[self._sample], [0.001, 0.999]).tolist()
        self._basis = spline_basis(np.arange(_GRID), 0, _GRID - 1).T.astype(np.float32, order="C")
        gc = gc_content(chip)
        self._gc = (gc - gc.mean())[chip.probeset_index[self._sample]]

    def __call__(self, array: Floats) -> tuple[Floats, Floats]:
        """The corrected array, and the effect that was removed, in log2."""
        ratios, sample = log_ratios(array, self._reference), self._sample
        halfway = self._logs + ratios * take(self._reliability(ratios) / 2, self._sets)
        share = self._background.signal_share(powers(halfway))
        places = [_on_grid(share, 0, 1), _on_grid(halfway, *self._log_range)]
        sampled = [each[sample].copy() for each in places]
        curves = self._fit(ratios[sample].copy(), sampled, share[sample] * self._gc)
        effect = take(curves[0], places[0]) + take(curves[1], places[1])
        return without_effect(array, effect), effect

    def _reliability(self, ratios: Floats) -> Floats:
        """The share of a squared log ratio that is change or usual noise, in each probe set."""
        changes, sample = self._chip.set_means(ratios), self._sample
        noise = np.float32(robust_scale(ratios[sample] - changes.take(self._sets[sample])))
        squares = np.square(changes)
        return (squares + min(noise, _USUAL_NOISE) ** 2) / (squares + noise**2)

    def _fit(self, values: Floats, places: list[Ints], gc: Floats) -> Floats:
        """The two curves on the grid."""
        design = np.array([*(take(column, each) for each in places for column in self._basis), gc])
        # Each spline's columns add up to 1, so one column of the second is to spare.
        design[len(self._basis)] = 0
        gram = np.empty((len(design), len(design)))
        _weighted_products(design, self._weights, gram)
        root = orthonormalizer(gram)
        limit = np.float32(_BOUND * robust_scale(values))
        weights = np.zeros(len(design), np.float32)
        for _ in range(_STEPS):
            left = values - np.dot(weights, design)
            # Tukey's biweight: the brightest genes are few, and those that change must not bend it.
            pulls = left * np.square(at_least(1 - np.square(left / limit), 0))
            weights += root @ (np.dot(design, pulls * self._weights) @ root)
        return weights[:-1].reshape(2, -1) @ self._basis


def _on_grid(values: Floats, low: float, high: float) -> Ints:
    places = np.empty(len(values), np.uint32)
    _find_places(values, np.float32(low), np.float32((_GRID - 1) / (high - low or 1)), places)
    return places


@exact_kernel
def _find_places(values: Floats, low: np.float32, scale: np.float32, places: Ints) -> None:
    for probe in range(len(values)):
        place = (values[probe] - low) * scale + np.float32(0.5)
        places[probe] = np.int32(min(max(place, np.float32(0)), np.float32(_GRID - 1)))


@kernel
def _weighted_products(columns: Floats, weights: Floats, gram: Floats) -> None:
    """BLAS is slow with so few columns, and would need a copy of them in double precision."""
    for first in range(len(columns)):
        for second in range(first + 1):
            total = 0.0
            for probe in range(len(weights)):
                total += np.float64(columns[first, probe]) * columns[second, probe] * weights[probe]
            gram[first, second] = gram[second, first] = total


def make_stage(given: StageInput) -> Corrector:
    return reporting_size(TrendCorrection(*given), "trend_rms")
