"""Summarization: from each set's probes to one value per array."""

from dataclasses import dataclass

import numpy as np

from rdn.arrays import Bools, Floats, Ints
from rdn.normalization.corrections.background import cap_background
from rdn.normalization.corrections.reference import low_array
from rdn.normalization.regression.huber import MIN_SCALE
from rdn.normalization.summary.set_fit import TOLERANCE, SetFits, Sets, fit_sets, start_fits

MIN_PROBES = 6
LOW_WEIGHT = 0.9
# A set's own scale is unsure in a small batch; too low, it makes outliers of ordinary values.
_MIN_SCALE_IN_NOISE = 1.4
_NO_WEIGHT = np.float32(1e-3)  # Zero would leave a probe set of such cells with no level.


@dataclass(frozen=True)
class ProbeFit:
    """What summarization learned about probes and sets, which all arrays share."""

    affinity: Floats  # ρ, per probe, in log2
    background: Floats  # per probe
    kept: Bools  # per probe
    scale: Floats  # of the residuals, per set
    converged: Bools  # per set

    @classmethod
    def none(cls, starts: Ints) -> "ProbeFit":
        per_probe, per_set = np.zeros(starts[-1], np.float32), np.zeros(len(starts) - 1)
        return cls(per_probe, per_probe, per_probe == 0, per_set, per_set == 0)


@dataclass(frozen=True)
class ErrorParts:
    """What a standard error is made from, as (arrays, sets)."""

    squares: Floats  # of the residuals
    freedom: Floats  # their degrees of freedom
    unit_variance: Floats  # of the expression value, if a squared residual were 1 on average


@dataclass(frozen=True)
class Summary:
    expression: Floats  # (arrays, sets)
    probes: ProbeFit
    error_parts: ErrorParts | None = None


def summarize(
    batch: Floats,
    starts: Ints,
    background: Floats,
    *,
    noise: Floats | None = None,
    missing: Bools | None = None,
    probe_removal: bool = True,
    backscaling: bool = True,
    stable_background: bool = False,
    tolerance: float = TOLERANCE,
    known: ProbeFit | None = None,
) -> Summary:
    """Fit ``log y = log(background + 2^(level + affinity))`` to each set, by Huber.

    Parameters
    ----------
    starts
        Set k has the probes ``starts[k]`` to ``starts[k + 1]``.
    noise
        Each value's standard deviation, in log2. If given, values are weighted by it, and no set's
        Huber scale falls below it.
    missing
        Values that only stand in for unreadable or damaged cells, and get no weight.
    probe_removal
        Refit without the probes that fit badly on more than a third of the arrays.
    backscaling
        Add the mean background back, so that changes near the noise floor stay small.
    stable_background
        Cap the background at the `low_array`, not at the minimum.
    tolerance
        A fit has converged when a step moves no level by more than this, in log2.
    known
        What an earlier batch showed of the probes, with their background. Only levels are fitted.
    """
    if starts[-1] != batch.shape[1] or not batch.min() > 0:
        raise ValueError("the batch must be positive, with a column for each probe")
    if known:
        sets = make_sets(batch, starts, known.background, noise, missing)
        fits = start_fits(sets, known.affinity)
        fits.kept[:], fits.scale[:] = known.kept, known.scale
        fit_sets(sets, fits, np.arange(len(starts) - 1), frozen=True)
        return _summary(sets, fits, backscaling, frozen=True)
    capped = cap_background(background, low_array(batch, stable_background))
    sets = make_sets(batch, starts, capped, noise, missing)
    fits = start_fits(sets)
    fit_sets(sets, fits, np.arange(len(starts) - 1), tolerance=tolerance)
    if probe_removal:
        fits.kept[_bad_probes(fits.weights, starts)] = False
        changed = np.flatnonzero(~np.logical_and.reduceat(fits.kept, starts[:-1]))
        fit_sets(sets, fits, changed, tolerance=tolerance)
    return _summary(sets, fits, backscaling)


def make_sets(
    batch: Floats, starts: Ints, background: Floats, noise: Floats | None, missing: Bools | None
) -> Sets:
    background = background.astype(np.float32)
    # A value under the background would send the fit of its set's level toward minus infinity.
    floor = np.where(background > 0, background + 1, 0)[:, None]
    values = np.maximum(batch.T, floor, order="C", dtype=np.float32)
    if noise is None:
        trust, min_scale = np.ones_like(values), MIN_SCALE
    else:
        trust, min_scale = np.divide(1, noise.T, order="C", dtype=np.float32), _MIN_SCALE_IN_NOISE
    lost = np.zeros((len(starts) - 1, len(batch)), np.float32)
    if missing is not None:
        arrays, probes = np.divmod(np.flatnonzero(missing), batch.shape[1])
        trust[probes, arrays] *= _NO_WEIGHT
        np.add.at(lost, (np.searchsorted(starts, probes, side="right") - 1, arrays), 1)
    return Sets(starts, values, trust, lost, background, min_scale)


def _summary(sets: Sets, fits: SetFits, backscaling: bool, *, frozen: bool = False) -> Summary:
    sizes, first = np.diff(sets.starts), sets.starts[:-1]
    counts = np.add.reduceat(fits.kept, first, dtype=np.float32)
    centre = np.add.reduceat(fits.affinity * fits.kept, first) / counts
    expression, unit_variance = fits.level + centre[:, None], 1 / fits.information
    if backscaling:
        signal = np.exp2(expression)
        total = signal + (np.add.reduceat(sets.background * fits.kept, first) / counts)[:, None]
        expression, unit_variance = np.log2(total), unit_variance * np.square(signal / total)
    # An array that dominates the affinities is fitted more closely, and has less freedom left.
    own_share = 0 if frozen else fits.influence / fits.influence.sum(axis=1)[:, None]
    freedom = np.maximum(counts[:, None] - sets.lost - 1, 0) * (1 - own_share)
    affinity = fits.affinity - centre.repeat(sizes)
    return Summary(
        expression.T,
        ProbeFit(affinity, sets.background, fits.kept, fits.scale, fits.converged),
        ErrorParts(fits.squares.T, freedom.T, unit_variance.T),
    )


def _bad_probes(weights: Floats, starts: Ints) -> Ints:
    """Probes with a low weight on over a third of the arrays, worst first, while six remain."""
    sizes = np.diff(starts)
    probeset = np.repeat(np.arange(len(sizes)), sizes)
    low = np.count_nonzero(weights < LOW_WEIGHT, axis=1)
    worst_first = np.lexsort((weights.mean(axis=1), -low, probeset))
    remaining = starts[1:][probeset] - np.arange(len(probeset)) - 1
    return worst_first[(3 * low[worst_first] > weights.shape[1]) & (remaining >= MIN_PROBES)]
