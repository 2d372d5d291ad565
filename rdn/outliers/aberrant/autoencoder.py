"""OUTRIDER's model (Brechtmann et al. 2018): each gene is a regression on a few latent factors.

The factors are fitted directly. With at least as many genes as samples, any factors are a linear
encoding of the logs, so this is the linear autoencoder, without its thousands of encoder weights.
"""

from dataclasses import dataclass

import numpy as np

from rdn.arrays import Floats, blocks
from rdn.errors import InputError
from rdn.outliers.aberrant.conditional import fit_conditional
from rdn.outliers.aberrant.likelihoods import NegativeBinomial, StudentT
from rdn.outliers.aberrant.observations import (
    Observations,
    Predictions,
    fill_with_means,
)

MIN_SAMPLES_TO_SCORE = 50  # With fewer, the dispersions are too unsure to judge a new sample by.
_TOLERANCE = 1e-5  # in the mean log-likelihood, relative to its size
_MAX_LEVERAGE = 0.1
_GROSS = 1e-5  # a p-value of the conditional method
_MAX_STEP = 2.0  # in any predictor


@dataclass(frozen=True)
class AutoencoderFit:
    effects: Floats  # (genes, design columns)
    loadings: Floats  # (genes, q)
    dispersion: Floats  # (genes, 1)
    samples: int
    log_likelihood: float
    cycles: int
    converged: bool
    tail_freedom: float = 0  # only in a saved fit of continuous values

    @property
    def q(self) -> int:
        return self.loadings.shape[1]

    @property
    def theta(self) -> Floats:
        return self.dispersion[:, 0]

    def score(self, new: Observations, alternative: str) -> Predictions:
        """Predict samples that were not in the fit, each by itself."""
        likelihood = NegativeBinomial(new) if new.is_counts else StudentT(new, self.tail_freedom)
        baseline, q = self.effects @ new.design.T, self.q
        if self.samples < MIN_SAMPLES_TO_SCORE:
            raise InputError(
                f"the autoencoder needs a fit of {MIN_SAMPLES_TO_SCORE} samples to score others; "
                "use the default method"
            )
        factors = np.linalg.lstsq(self.loadings, np.nan_to_num(new.logs() - baseline))[0].T
        for _ in range(20):
            score, weight = likelihood.slopes(baseline + self.loadings @ factors.T, self.dispersion)
            factors += _newton_steps(score.T, weight.T, self.loadings)
        predictor = baseline + self.loadings @ factors.T
        # The fit made its own residuals small, and cannot do that for a new sample's. Its
        # dispersions are also only estimates, which makes the far tail heavier.
        wider = (self.samples + q) / (self.samples - q) * (1 + 24 / (self.samples - q))
        dispersion = likelihood.widened(predictor, self.dispersion, wider)
        return Predictions(
            likelihood.expected(predictor), likelihood.p_values(predictor, dispersion, alternative)
        )


def fit_autoencoder(
    cohort: Observations, q: int, alternative: str, *, max_cycles: int = 100
) -> tuple[AutoencoderFit, Predictions]:
    """Fit counts, by updating loadings, factors and dispersions in turn.

    Among few genes, a gross outlier would get a factor of its own, and so be expected. It therefore
    has no say in the first factors, nor later if its gene could sway them.
    """
    is_gross = fit_conditional(cohort, "both")[1].p_values < _GROSS
    logs = fill_with_means(np.where(is_gross, np.nan, cohort.logs()))
    fixed = cohort.design.shape[1]
    left = logs - logs @ np.linalg.pinv(cohort.design).T @ cohort.design.T
    regressors = np.hstack(
        [cohort.design, np.linalg.eigh(left.T @ left)[1][:, : -q - 1 : -1] * np.sqrt(left.shape[1])]
    )
    coefficients = logs @ np.linalg.pinv(regressors).T
    predictor = coefficients @ regressors.T
    likelihood = NegativeBinomial(cohort)
    dispersion = likelihood.first_dispersion(predictor)

    total, converged, cycle = -np.inf, False, 0
    while not converged and cycle < max_cycles:
        coefficients += _newton_steps(*likelihood.slopes(predictor, dispersion), regressors)
        score, weight = likelihood.slopes(coefficients @ regressors.T, dispersion)
        muted = is_gross & (_leverage(coefficients[:, fixed:], weight) > _MAX_LEVERAGE)
        score[muted] = weight[muted] = 0
        regressors[:, fixed:] += _newton_steps(score.T, weight.T, coefficients[:, fixed:])
        predictor = coefficients @ regressors.T
        dispersion = likelihood.better_dispersion(predictor, dispersion)
        before, total = total, likelihood.log_likelihood(predictor, dispersion)
        converged, cycle = abs(total - before) < _TOLERANCE * max(abs(total), logs.size), cycle + 1
    effects, loadings = coefficients[:, :fixed], coefficients[:, fixed:]
    fit = AutoencoderFit(effects, loadings, dispersion, len(regressors), total, cycle, converged)
    return fit, Predictions(
        likelihood.expected(predictor), likelihood.p_values(predictor, dispersion, alternative)
    )


def _leverage(loadings: Floats, weight: Floats) -> Floats:
    """The share of a value that the factors follow in a typical sample, as (genes, 1)."""
    scaled = loadings * np.sqrt(weight.mean(axis=1, keepdims=True))
    return np.square(np.linalg.qr(scaled)[0]).sum(axis=1, keepdims=True)


def _newton_steps(score: Floats, weight: Floats, regressors: Floats) -> Floats:
    """For each row of `score` and `weight`, one weighted regression on the same `regressors`."""
    size = regressors.shape[1]
    first, second = np.triu_indices(size)
    place = np.empty((size, size), np.intp)
    place[first, second] = place[second, first] = np.arange(len(first))
    products = (regressors[:, first] * regressors[:, second]).astype(np.float32)
    steps = np.empty((len(score), size))
    for piece in blocks(len(score), 512):
        curvature = (weight[piece].astype(np.float32) @ products).take(place, axis=1).astype(float)
        diagonal = np.einsum("nii->ni", curvature)
        diagonal += 1e-4 * diagonal + 1e-6  # Damping slows a step, and does not move the optimum.
        steps[piece] = np.linalg.solve(curvature, (score[piece] @ regressors)[..., None])[..., 0]
    largest = np.abs(steps @ regressors.T).max(axis=1, keepdims=True)
    return steps * _MAX_STEP / np.maximum(largest, _MAX_STEP)
