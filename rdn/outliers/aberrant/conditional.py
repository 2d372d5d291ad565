"""The default method: predict each value from the same gene in all *other* samples.

Samples covary, in a way that thousands of genes measure well. Given that covariance, the best
prediction of one sample from the others is a weighted sum. It needs no latent size, and an outlier
has no part in its own expected value or spread.

1. For each gene, y holds the logs of all samples, less the gene's mean and covariate effects.
   Counts become ln(1 + count / size factor).
2. P is the inverse of the covariance between samples (`covariance`), without the tested gene.
3. Sample i has the residual r = (Py)_i / P_ii, with variance s² / P_ii. The gene's s² comes from
   the other samples, whose sum of squares is y'Py - r² P_ii, and is moderated (`gene_spread`).
4. Each value's own noise is added: 1 / (expected count + 1), or the unusual part of a squared
   standard error. A continuous fall is judged by the noise of the levels it crosses.
5. A count's z-score is drawn toward the negative binomial's, and any z-score counts for less on
   the side to which its gene is skewed.
6. The z-scores are scaled and referred to a t distribution, whose tails follow the level in
   continuous data (`level_noise`).

Each adjustment is here because the benchmarks lose precision or their error rate without it, or
because saved fits were made with it.
"""

from dataclasses import dataclass, replace

import numpy as np

from rdn.arrays import Floats, Ints
from rdn.outliers.aberrant.covariance import (
    FLAT_PRIOR,
    LEAST_VARIANCE,
    SampleCovariance,
    fit_covariance,
)
from rdn.outliers.aberrant.gene_spread import (
    MAX_FREEDOM,
    GeneSpread,
    fit_gene_spread,
    mostly_at_floor,
    sampling_gain,
)
from rdn.outliers.aberrant.observations import (
    THETA_RANGE,
    Observations,
    Predictions,
    gene_blocks,
    nb_deviance,
    t_p_value,
    true_cells,
)
from rdn.outliers.level_noise import (
    NO_TAILS,
    NO_TREND,
    NoiseTrend,
    as_t_scores,
    body_scale,
    fit_noise_trend,
    fit_tails,
)

_FILL_ROUNDS, _BOUNDING_ROUNDS = 4, 3
_TWIN_WEIGHT = 0.5
_MAX_PULL = 4.0
_COUNT_FREEDOM = 32  # The tails that counts would have even if their variance were known.


@dataclass(frozen=True)
class ConditionalFit:
    covariance: SampleCovariance
    spread: GeneSpread
    trend: NoiseTrend
    scale: float  # of the z-scores
    tails: Floats  # from `fit_tails`
    tail_freedom: float
    max_pull: float  # the z-score up to which a new sample's value bears on its covariance

    @property
    def theta(self) -> Floats:
        """The negative binomial dispersion of each gene's residuals in a typical sample."""
        squares, variance = self.covariance.independent_squares(), np.empty_like(self.spread.total)
        for rows, precision in self.covariance.strata():
            own = self.spread.beyond_sampling(squares[rows], 0, sampling_gain(precision), rows)
            variance[rows] = own * np.mean(1 / precision.diagonal())
        return (1 / np.maximum(variance[:, 0], 1e-9)).clip(*THETA_RANGE)

    def score(self, new: Observations, alternative: str) -> Predictions:
        """Predict samples that were not in the fit, each by itself."""
        covariance, spread = self.covariance, self.spread
        basis = new.design @ covariance.to_basis
        baseline = covariance.effects @ basis.T
        centred = new.logs() - baseline
        bounded, predicted, variance = centred, *np.empty((2, *centred.shape))
        noise = spread.unusual_noise(new)
        # Gross outliers would make the whole sample seem noisy, so they are drawn in, in turns.
        for _ in range(_BOUNDING_ROUNDS):
            for stratum, (rows, _) in enumerate(covariance.strata()):
                predicted[rows], variance[rows] = self._predict(bounded, basis, stratum, rows)
            z, expected = _standardize(new, baseline + predicted, variance, noise, self.trend)
            shrink = np.minimum(self.max_pull / np.maximum(np.abs(z), 1e-9), 1)
            bounded = predicted + (centred - predicted) * shrink
        z = spread.allow_for_skew(z, spread.skew, len(covariance.basis)) / self.scale
        z = as_t_scores(z, self.tails, self.tail_freedom)
        return Predictions(expected, t_p_value(z, self.tail_freedom, alternative))

    def _predict(
        self, new: Floats, basis: Floats, stratum: int, rows: Ints
    ) -> tuple[Floats, Floats]:
        """Predict one stratum's centred values, and the variance of their errors."""
        covariance, spread = self.covariance, self.spread
        precision, ridge = covariance.precision[stratum], covariance.ridge[stratum]
        gene_weights, missing = covariance.gene_weights[stratum][:, None], np.isnan(new)
        new = np.nan_to_num(new)
        for _ in range(_FILL_ROUNDS if missing.any() else 1):
            with_cohort = covariance.centred.T @ (new * gene_weights)
            with_cohort += FLAT_PRIOR * covariance.basis @ basis.T
            weights = precision @ with_cohort
            if missing.any():
                new = np.where(missing, covariance.centred @ weights, new)
        variance = (np.square(new) * gene_weights).sum(axis=0) + ridge
        variance += FLAT_PRIOR * np.square(basis).sum(axis=1)
        variance -= (with_cohort * weights).sum(axis=0)

        # A copy or replicate in the fit would predict the very outlier, so it is left out.
        twin, twin_weight = weights.argmax(axis=0), weights.max(axis=0)
        has_twin = twin_weight > _TWIN_WEIGHT
        away = precision[:, twin] / precision[twin, twin] * has_twin
        variance += np.square(twin_weight) / precision[twin, twin] * has_twin
        weights -= away * twin_weight
        cohort = covariance.centred[rows]
        squares = covariance.squares[rows] - np.square(cohort @ away) * precision[twin, twin]

        # A gene has no part in the weights that predict it.
        kept = 1 - covariance.own_weight[rows] * squares
        residual = (new[rows] - cohort @ weights) / kept
        variance = variance - covariance.own_weight[rows] * np.square(residual) * kept
        own = spread.beyond_sampling(squares / kept, has_twin, sampling_gain(precision), rows)
        variance = spread.drawn_to(spread.total[rows], own) * np.maximum(variance, ridge)
        carried = spread.sampling[rows] * np.square(weights).sum(axis=0)
        return new[rows] - residual, variance + carried


def fit_conditional(cohort: Observations, alternative: str) -> tuple[ConditionalFit, Predictions]:
    covariance, pulls = fit_covariance(cohort)
    is_floored = mostly_at_floor(cohort)
    spread = fit_gene_spread(cohort, covariance, is_floored)
    trend = NO_TREND
    if not cohort.is_counts:
        trend = fit_noise_trend(covariance.level, spread.total[:, 0], len(cohort.size))
    z, expected = _leave_each_out(cohort, covariance, spread, trend, pulls)

    # Counts near zero and values at a floor are too coarse to show a distribution's shape.
    some = slice(None, None, max(z.size // 500_000, 1))
    varies = np.isfinite(z[some]) & (covariance.squares[some] > LEAST_VARIANCE)
    fine = varies & (expected[some] >= 10 if cohort.is_counts else ~is_floored[some])
    typical = z[some][fine if fine.sum() > min(1000, varies.sum() / 2) else varies]
    freedom = float(spread.freedom.max() - 1 + spread.prior_freedom)
    if cohort.is_counts:
        freedom = 1 / (1 / freedom + 1 / _COUNT_FREEDOM)
    freedom = min(freedom, MAX_FREEDOM)
    # Counts get no tails of their own, so they are scaled where significance begins.
    scale = body_scale(typical, freedom, 0.95) if cohort.is_counts else body_scale(typical, freedom)
    z /= scale
    tails = NO_TAILS if cohort.is_counts else fit_tails(z, covariance.level, freedom)
    p_values = np.empty(z.shape)
    for block in gene_blocks(z):
        scores = as_t_scores(z[block], tails[block], freedom)
        p_values[block] = t_p_value(scores, freedom, alternative)
    fit = ConditionalFit(covariance, spread, trend, scale, tails, freedom, _MAX_PULL)
    return fit, Predictions(expected, p_values)


def _leave_each_out(
    cohort: Observations,
    covariance: SampleCovariance,
    spread: GeneSpread,
    trend: NoiseTrend,
    pulls: Floats,
) -> tuple[Floats, Floats]:
    """Z-scores and expected values, each from the other samples.

    The z-scores take the place of the `pulls`, and the spread's `skew` is filled in.
    """
    z, expected = pulls, np.empty_like(pulls)
    samples, noise = pulls.shape[1], spread.unusual_noise(cohort)
    squares = covariance.independent_squares()
    for genes, precision in covariance.strata():
        gain, diagonal = sampling_gain(precision), precision.diagonal().copy()
        carried = np.square(precision).sum(axis=0) / np.square(diagonal) - 1
        for block in gene_blocks(pulls[: len(genes)]):
            rows = genes[block]
            # The gene leaves the covariance by the Sherman-Morrison formula.
            kept = 1 - covariance.own_weight[rows] * covariance.squares[rows]
            pull = pulls[rows] / kept
            variance = 1 / (diagonal + covariance.own_weight[rows] * kept * pull * pull)
            centred = covariance.centred[rows]
            predicted = centred - pull * variance
            own = spread.beyond_sampling(squares[rows] - pull * pull * variance, 1, gain, rows)
            total = np.maximum(spread.total[rows] + (predicted**2 - centred**2) / samples, 0)
            variance = spread.drawn_to(total, own) * variance + spread.sampling[rows] * carried
            predicted += covariance.effects[rows] @ covariance.basis.T
            observed = replace(cohort, values=cohort.values[rows])
            unusual = None if noise is None else noise[rows]
            raw, expected[rows] = _standardize(observed, predicted, variance, unusual, trend)
            bounded = np.nan_to_num(raw.clip(-3, 3), copy=False)
            cubes = bounded * bounded * bounded
            spread.skew[rows] = cubes.mean(axis=1, keepdims=True)
            of_others = (samples * spread.skew[rows] - cubes) / (samples - 1)
            z[rows] = spread.allow_for_skew(raw, of_others, samples)
    return z, expected


def _standardize(
    observed: Observations,
    predicted: Floats,
    variance: Floats,
    noise: Floats | None,
    trend: NoiseTrend,
) -> tuple[Floats, Floats]:
    """Z-scores and expected values. `variance` lacks only each value's own noise."""
    residual = trend.residuals(observed.logs(), predicted)
    if not observed.is_counts:
        return residual / np.sqrt(variance + (0 if noise is None else noise) + 1e-12), predicted
    typical = np.exp(predicted)
    z = residual / np.sqrt(variance + 1 / (typical * observed.size + 1))
    expected = np.maximum(typical * np.exp(np.minimum(variance, 4) / 2) - 1, 0.1) * observed.size
    far = true_cells(np.abs(z) > 2)
    counts, mean, size = observed.values[far], expected[far], np.abs(z[far])
    # Counts fall further on the log scale than they rise. Real ones lie between the log-normal and
    # the negative binomial in this, so where its tail is less surprised, meet it halfway.
    by_deviance = np.sqrt(nb_deviance(counts, mean, 1 / np.maximum(variance[far], 1e-3)))
    size = (size + np.minimum(size, np.maximum(by_deviance, 2))) / 2
    # Nothing is more surprising than under counting noise alone, however shallow the sample.
    by_counting = np.sqrt(nb_deviance(counts, mean, np.array(1e6)))
    z[far] = np.sign(z[far]) * np.minimum(size, np.maximum(by_counting, 2))
    return z, expected
