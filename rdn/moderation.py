"""Drawing each gene's variance toward that of similar genes (Smyth 2004, section 6.2).

True variances are taken to follow a scaled inverse chi-square distribution, whose scale is a
smooth function of covariates such as the gene's average. The logarithm of a sample variance then
has a known mean and variance, from which the scale and the degrees of freedom are estimated.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, polygamma

from rdn.arrays import Bools, Floats
from rdn.splines import natural_spline

_LEAST_VARIANCE = 1e-5  # as a share of the median: a variance of 0 has no logarithm
_GENES_FOR_KNOTS = (3, 6, 30)  # A trend gains a term at each of these numbers of genes.


@dataclass(frozen=True)
class Posterior:
    variance: Floats  # per gene
    freedom: Floats  # per gene: its own and the prior's
    chance: Floats | float = 1.0  # that the gene has this prior, where there are several


@dataclass(frozen=True)
class Moderated:
    posterior: Posterior
    prior_variance: Floats  # per gene
    prior_freedom: float


def moderate(
    variance: Floats, freedom: Floats, covariates: Sequence[Floats], is_fitted: Bools | bool = True
) -> Moderated:
    """All are per gene. The prior comes from the fitted genes, and takes two with a variance."""
    known = (freedom > 0) & is_fitted
    if known.sum() < 2:
        return Moderated(Posterior(variance, np.where(freedom > 0, freedom, np.nan)), variance, 0)
    least = _LEAST_VARIANCE * (np.median(variance[known]) or 1)
    halves, which = np.unique(freedom[known] / 2, return_inverse=True)
    logs = np.log(np.maximum(variance[known], least)) - (digamma(halves) - np.log(halves))[which]

    terms = np.column_stack([np.ones(len(known)), *(_spline(x, x[known]) for x in covariates)])
    slopes, _, rank, _ = np.linalg.lstsq(terms[known], logs)
    trend = terms @ slopes
    spread = np.square(logs - trend[known]).sum() / max(len(logs) - rank, 1)
    excess = spread - polygamma(1, halves)[which].mean()
    if excess <= 0:  # The variances differ no more than chance makes them.
        prior = np.exp(trend)
        return Moderated(Posterior(prior, np.full(len(known), freedom.sum())), prior, np.inf)
    half = _inverse_trigamma(float(excess))
    prior = np.exp(trend + digamma(half) - np.log(half))
    total = np.minimum(freedom + 2 * half, freedom.sum())
    shrunk = posterior(variance, freedom, prior, 2 * half)
    return Moderated(Posterior(shrunk, total), prior, 2 * half)


def posterior(variance: Floats, freedom: Floats, prior: Floats, prior_freedom: float) -> Floats:
    """The mean of the two variances, weighted by their degrees of freedom."""
    own_share = np.divide(
        freedom, freedom + prior_freedom, where=freedom > 0, out=np.zeros(len(freedom))
    )
    return own_share * np.nan_to_num(variance) + (1 - own_share) * prior


def _spline(x: Floats, seen: Floats) -> Floats:
    """A natural cubic spline's terms, less the constant, with knots at quantiles of `seen`."""
    count = min(1 + sum(len(seen) >= n for n in _GENES_FOR_KNOTS), len(np.unique(seen)))
    knots = np.unique(np.quantile(seen, np.linspace(0, 1, count)))
    return natural_spline(x, knots) if len(knots) > 1 else np.empty((len(x), 0))


def _inverse_trigamma(value: float) -> float:
    """By bisection, between the bounds that 1/x < trigamma(x) < 1/x + 1/x² gives."""
    low, high = 1 / value, (1 + np.sqrt(1 + 4 * value)) / (2 * value)
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if polygamma(1, middle) > value else (low, middle)
    return float(low)
