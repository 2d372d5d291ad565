"""A prior with room for the few genes that vary far more than others like them.

Under one prior their variances are drawn down too far, and they give most false discoveries. Here
a gene is ordinary or erratic, each kind with a prior of its own. Its residuals say how likely each
kind is, and its p-value is the mean of the two p-values, weighted by those chances.
"""

import numpy as np
from scipy.special import expit, gammaln

from rdn.arrays import Bools, Floats
from rdn.moderation import Moderated, Posterior, posterior

_ERRATIC_FREEDOM = 4
_FEWEST_GENES = 1000  # for which four parameters can be fitted
_BINS_PER_LOG = 20
# The ordinary genes' log degrees of freedom and log scale, the share of erratic genes, and the log
# of their scale over the ordinary one.
_START = (2.5, 0, 0.05, 0.7)
_BOUNDS = ((0, 5), (-2, 2), (0.001, 0.3), (0, 3))


def two_kinds(
    variance: Floats, freedom: Floats, moderated: Moderated, is_fitted: Bools
) -> list[Posterior]:
    """By maximum likelihood in the fitted genes, around the trend that `moderated` found."""
    from scipy.optimize import minimize  # It is slow to import, and plain matrices do without.

    if (known := (freedom > 0) & is_fitted).sum() < _FEWEST_GENES:
        return [moderated.posterior]
    ratios = np.nan_to_num(variance / moderated.prior_variance)
    bins = np.rint(_BINS_PER_LOG * np.log(ratios[known] + 1e-5))
    # As complex numbers, pairs sort many times faster than as rows.
    pairs, counts = np.unique(bins + 1j * freedom[known], return_counts=True)
    binned = np.exp(pairs.real / _BINS_PER_LOG), pairs.imag

    def loss(parameters: Floats) -> float:
        return -np.average(np.logaddexp(*_log_chances(parameters, *binned)), weights=counts)

    best = minimize(loss, _START, bounds=_BOUNDS).x
    ordinary, erratic = _log_chances(best, ratios, freedom)
    chances = expit(ordinary - erratic), expit(erratic - ordinary)
    return [
        Posterior(
            posterior(variance, freedom, scale * moderated.prior_variance, prior_freedom),
            freedom + prior_freedom,
            chance,
        )
        for chance, (_, prior_freedom, scale) in zip(chances, _priors(best), strict=True)
    ]


def _priors(parameters: Floats) -> list[tuple[float, float, float]]:
    """Each kind's share of the genes, its degrees of freedom and its scale."""
    log_freedom, log_scale, share, excess = parameters
    return [
        (1 - share, np.exp(log_freedom), np.exp(log_scale)),
        (share, _ERRATIC_FREEDOM, np.exp(log_scale + excess)),
    ]


def _log_chances(parameters: Floats, ratios: Floats, d: Floats) -> list[Floats]:
    """The log chance of each kind of gene with its variance: a scaled F, less a shared term."""
    return [
        np.log(share)
        + gammaln((d + d0) / 2)
        - gammaln(d0 / 2)
        + d0 / 2 * np.log(d0 * scale)
        - (d + d0) / 2 * np.log(d0 * scale + d * ratios)
        for share, d0, scale in _priors(parameters)
    ]
