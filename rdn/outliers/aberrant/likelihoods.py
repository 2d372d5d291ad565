"""The autoencoder's two noise models. Each has one dispersion per gene, and a linear predictor."""

import numpy as np
from scipy.special import betainc, digamma, gammaln

from rdn.arrays import Floats
from rdn.outliers.aberrant.observations import THETA_RANGE, Observations, t_p_value


class NegativeBinomial:
    """The predictor is ln(mean / size factor), and the dispersion is θ: variance μ + μ² / θ."""

    def __init__(self, observed: Observations) -> None:
        self._known, self._counts = ~np.isnan(observed.values), np.nan_to_num(observed.values)
        self._size = observed.size

    def expected(self, predictor: Floats) -> Floats:
        return self._size * np.exp(predictor.clip(-20, 25))

    def first_dispersion(self, predictor: Floats) -> Floats:
        excess = np.square(np.log((self._counts + 1) / (self.expected(predictor) + 1)))
        variance = np.mean(excess + 1e-9, axis=1, keepdims=True, where=self._known)
        return (1 / variance).clip(*THETA_RANGE)

    def widened(self, predictor: Floats, theta: Floats, factor: float) -> Floats:
        """The dispersion that multiplies the whole variance, counting noise included."""
        return 1 / (factor / theta + (factor - 1) / np.maximum(self.expected(predictor), 1))

    def slopes(self, predictor: Floats, theta: Floats) -> tuple[Floats, Floats]:
        """The log-likelihood's derivative by the predictor, and its curvature."""
        mean = self.expected(predictor)
        damping = self._known * theta / (theta + mean)
        curvature = damping * mean * (theta + self._counts) / (theta + mean)
        return damping * (self._counts - mean), curvature

    def better_dispersion(self, predictor: Floats, theta: Floats) -> Floats:
        """One scoring step in ln θ, with the scores' own spread as the information."""
        mean, counts = self.expected(predictor), self._counts
        score = digamma(counts + theta) - digamma(theta) - np.log1p(mean / theta)
        score = self._known * theta * (score + (mean - counts) / (theta + mean))
        total = score.sum(axis=1, keepdims=True)
        # A dispersion that the data pin down has information of about 1/2 from each sample.
        expected = np.square(mean / (theta + mean)).sum(axis=1, keepdims=True) / 2
        information = np.maximum(np.square(score).sum(axis=1, keepdims=True), expected) + 1e-12
        return (theta * np.exp((total / information).clip(-1, 1))).clip(*THETA_RANGE)

    def log_likelihood(self, predictor: Floats, theta: Floats) -> float:
        mean, counts = self.expected(predictor), self._counts
        terms = gammaln(counts + theta) - gammaln(theta) - gammaln(counts + 1)
        terms -= theta * np.log1p(mean / theta) + counts * np.log1p(theta / mean)
        return float(terms.sum(where=self._known))

    def p_values(self, predictor: Floats, theta: Floats, alternative: str) -> Floats:
        mean, counts = self.expected(predictor), self._counts
        below = betainc(theta, counts + 1, theta / (theta + mean))
        above = np.where(
            counts > 0, betainc(np.maximum(counts, 1e-9), theta, mean / (theta + mean)), 1
        )
        both = np.minimum(2 * np.minimum(below, above), 1)
        chances = {"both": both, "less": below, "greater": above}
        return np.where(self._known, chances[alternative], np.nan)


class StudentT:
    """The noise of continuous values in a saved fit. No new fit has it, as it makes false calls.

    The predictor is the centre, and the dispersion the squared scale beyond known noise.
    """

    def __init__(self, observed: Observations, freedom: float) -> None:
        self._known, self._values = ~np.isnan(observed.values), np.nan_to_num(observed.values)
        self._noise, self._freedom = (0 if observed.noise is None else observed.noise), freedom

    def expected(self, predictor: Floats) -> Floats:
        return predictor

    def widened(self, predictor: Floats, dispersion: Floats, factor: float) -> Floats:
        return dispersion * factor + (factor - 1) * self._noise

    def slopes(self, predictor: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        residual = self._values - predictor
        weight = (
            self._known
            * (self._freedom + 1)
            / (self._freedom * (dispersion + self._noise) + residual**2)
        )
        return weight * residual, weight

    def p_values(self, predictor: Floats, dispersion: Floats, alternative: str) -> Floats:
        z = (self._values - predictor) / np.sqrt(dispersion + self._noise)
        return np.where(self._known, t_p_value(z, self._freedom, alternative), np.nan)
