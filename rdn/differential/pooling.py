"""Pooling each gene's change over studies, with a random effect between them.

This is DerSimonian and Laird's method (1986), which takes each study's error as known. Errors from
a few arrays are not, and its p-values are then ten times too small where genome-wide tests decide.
So each study counts with the variance of its t distribution, and the pooled change is referred to
one too. Cochran's Q counts as heterogeneity where it exceeds the number of studies, not that less
one, which wins back some of the power that this costs.

The test without a gene's best study has the last word in two cases. If the other studies hardly
lean the same way, the change is one study's own, however precise. If they are surer than the pooled
test, the change is real, however much its size differs, provided that the interval excludes 0.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtr, stdtridf, stdtrit

from rdn.arrays import Bools, Floats, Ints
from rdn.differential.fit import CONFIDENCE
from rdn.differential.table import FDR
from rdn.false_discovery import benjamini_hochberg

_LEVEL = 1 - CONFIDENCE  # of a single test
_FREEDOM = (3, 1000)  # Below, t has no variance to speak of; above, it is normal.
_SUPPORT = 0.2  # the p-value that the other studies must reach
# A noisy gene is noisy in every study, and is moderated too far in each. So the errors of the
# studies' variances go together, and their degrees of freedom do not add up.
_CORRELATION = 1 / 3
METHODS = (
    "The changes of each gene were pooled over the studies that detected it, with inverse-variance "
    "weights and a random effect between studies, estimated as by DerSimonian and Laird (1986) "
    "with the number of studies subtracted from Cochran's Q. Weights and tests allowed for the "
    "degrees of freedom of each study's moderated t. The largest fixed-effect p-value with one "
    "study left out replaced the pooled one if it was smaller and the 95% interval excluded zero, "
    f"or if it was larger and above {_SUPPORT}. P-values were adjusted by the Benjamini-Hochberg "
    "method."
)


class _Mean(NamedTuple):
    """Per gene."""

    change: Floats
    error: Floats  # the scale of its t distribution
    freedom: Floats

    def p_value(self, sign: Floats) -> Floats:
        """Two-sided, and 1 for a change that has not this sign."""
        return np.minimum(2 * stdtr(self.freedom, -sign * self.change / self.error), 1)


def freedom_of(t: Floats, p_values: Floats) -> float:
    """The degrees of freedom that give a study's best genes their p-values."""
    usable = np.flatnonzero((p_values > 1e-100) & (p_values < 1))
    best = usable[np.argsort(p_values[usable])[:100]]
    found = stdtridf(p_values[best] / 2, -np.abs(t[best]))
    return float(np.nanmedian(found).clip(*_FREEDOM)) if len(best) else _FREEDOM[0]


def pool(changes: Floats, errors: Floats, freedom: Floats) -> dict[str, Floats]:
    """The columns of ``combined.tsv``, from (studies, genes) with NaN where a study lacks a gene.

    `freedom` has the degrees of freedom of each study's t.
    """
    is_known, freedom = ~np.isnan(changes), freedom[:, None]
    count, changes = is_known.sum(axis=0), np.nan_to_num(changes)
    variances = np.where(is_known, np.square(errors) * freedom / (freedom - 2), np.inf)
    weights, others = 1 / variances, np.where(count > 1, count - 1, np.nan)
    total, weighted = weights.sum(axis=0), weights * changes
    q = (weights * np.square(changes - weighted.sum(axis=0) / total)).sum(axis=0)
    rest = np.where(count > 1, total - weights, np.nan)  # the weight of all other studies
    between = np.maximum(q - count, 0) * total / (weights * rest).sum(axis=0)
    mean = _mean(changes, 1 / (variances + np.nan_to_num(between)), freedom)
    sign = np.sign(mean.change)
    p_value = np.where(count > 1, mean.p_value(sign), np.nan)

    worst = (sign * (weighted.sum(axis=0) - weighted) / np.sqrt(rest)).argmin(axis=0)
    is_kept = np.arange(len(changes))[:, None] != worst
    without_one = _mean(changes, np.where(count > 1, weights * is_kept, np.nan), freedom)
    p_without_one = without_one.p_value(sign)
    p_value = np.where(p_value < _LEVEL, np.minimum(p_value, p_without_one), p_value)
    p_value = np.where(p_without_one > _SUPPORT, np.maximum(p_value, p_without_one), p_value)
    adjusted = benjamini_hochberg(p_value)
    reach = mean.error * stdtrit(mean.freedom, 1 - _LEVEL / 2)
    return {
        "logFC": mean.change,
        "SE": mean.error,
        "CI.L": mean.change - reach,
        "CI.R": mean.change + reach,
        "P.Value": p_value,
        "adj.P.Val": adjusted,
        "studies": count,
        "I2": 1 - others / np.maximum(q, others),
        "tau": np.sqrt(between),
        "P.without.one": p_without_one,
        "holds": (adjusted < FDR) & (p_without_one < _LEVEL),
    }


def _mean(changes: Floats, weights: Floats, freedom: Floats) -> _Mean:
    """The weighted mean, with Satterthwaite's degrees of freedom."""
    total = weights.sum(axis=0)
    shares = weights / total
    pooled = 1 / (shares * (_CORRELATION + (1 - _CORRELATION) * shares) / freedom).sum(axis=0)
    return _Mean((shares * changes).sum(axis=0), np.sqrt((1 - 2 / pooled) / total), pooled)


def agreement(changes: Floats, p_values: Floats) -> tuple[Ints, Ints]:
    """For each pair of studies, on how many genes both take a side, and on how many the same one.

    The genes are those that change in any study, by Fisher's method, which is blind to direction.
    """
    logs = np.log(np.maximum(p_values, 1e-300))
    anywhere = chdtrc(2 * (~np.isnan(logs)).sum(axis=0), -2 * np.nansum(logs, axis=0))
    sides = np.where(p_values < _LEVEL, np.sign(changes), 0)[:, benjamini_hochberg(anywhere) < FDR]
    both = np.abs(sides) @ np.abs(sides).T
    return both.astype(int), (both + sides @ sides.T).astype(int) // 2


def runs_against(both: Ints, same: Ints) -> Bools:
    """The studies that clearly oppose more of the others than they clearly follow."""
    lead = 2 * same - both
    votes = np.sign(lead) * (np.abs(lead) > np.maximum(2 * np.sqrt(both), both / 3))
    return votes.sum(axis=1) < votes.diagonal()
