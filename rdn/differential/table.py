"""The table of genes: moderated t and F statistics, fold changes and their intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, fdtrc, ndtri, stdtr, stdtrit

from rdn.arrays import Bools, Floats
from rdn.differential.contrasts import Contrast, Kind
from rdn.differential.erratic_genes import two_kinds
from rdn.differential.linear_model import LinearFit, Weights, fit_genes
from rdn.differential.plan import Plan
from rdn.differential.weights import Noise
from rdn.false_discovery import benjamini_hochberg
from rdn.moderation import Moderated, Posterior, moderate, posterior

STATISTICS = ["logFC", "CI.L", "CI.R", "AveExpr", "t", "P.Value", "adj.P.Val"]
CONFIDENCE = 0.95
DETECTED = 0.05  # the detection p-value under which one value counts as present
_BY_CHANCE = 0.01  # how often an absent gene may count as present in a large group
# No number of replicates removes these two, which are standard deviations as shares: of the part of
# a fold change that is owed to undoing background and saturation, and of the whole.
_ERROR_OF_CORRECTION = 0.2
_ERROR_OF_RESPONSE = 0.08
_NO_INFORMATION = 3  # A standard error this large, in log2, is that of a wholly damaged probe set.


class Scale(StrEnum):
    """What the fold changes are on."""

    SIGNAL = "signal"
    EXPRESSION = "expression"  # of a result that has no signal
    GIVEN = "given"  # any other matrix


@dataclass(frozen=True)
class Values:
    """Each is (samples, genes). Only the first is needed; the others come with rdn's results."""

    expression: Floats
    stderr: Floats | None = None
    detection: Floats | None = None
    signal: Floats | None = None
    signal_stderr: Floats | None = None

    @property
    def has_signal(self) -> bool:
        return not any(each is None for each in (self.stderr, self.signal, self.signal_stderr))

    def of_samples(self, chosen: Bools) -> "Values":
        return self if chosen.all() else self._map(lambda layer: layer[chosen])

    def without_damage(self) -> "Values":
        if self.stderr is None or not (is_lost := self.stderr > _NO_INFORMATION).any():
            return self
        return self._map(lambda layer: np.where(is_lost, np.nan, layer))

    def _map(self, change: Callable[[Floats], Floats]) -> "Values":
        return Values(**{k: change(each) for k, each in vars(self).items() if each is not None})


@dataclass(frozen=True)
class GeneTable:
    table: pd.DataFrame  # indexed by each gene's place; by contrast, and the best first
    weights: Floats | None  # per sample, in a gene whose variance is all noise
    prior_freedom: float


@dataclass(frozen=True)
class _Model:
    """As fitted to one scale."""

    fit: LinearFit
    kinds: list[Posterior]  # of gene

    @property
    def variance(self) -> Floats:
        return np.sum([kind.chance * kind.variance for kind in self.kinds], axis=0)

    def effect(self, number: int) -> tuple[Floats, Floats]:
        """A contrast's estimate and its standard error."""
        estimate = self.fit.estimates[number]
        effect = estimate.effects[0].round(8) + 0.0  # No change is 0, not a rounding error or -0.
        return effect, np.sqrt(estimate.unscaled_variance * self.variance)

    def f_test(self, number: int) -> dict[str, Any]:
        """For a single effect, F is the square of t, and this is the two-sided t-test."""
        estimate = self.fit.estimates[number]
        square, size = np.maximum(estimate.mean_square, 0), len(estimate.effects)
        tails = [k.chance * fdtrc(size, k.freedom, square / k.variance) for k in self.kinds]
        return {"F": square / self.variance, "P.Value": np.minimum(np.sum(tails, axis=0), 1)}


def tabulate(values: Values, plan: Plan) -> GeneTable:
    """`values` has the samples of the plan's design."""
    values = values.without_damage()
    design, hypotheses = plan.design.matrix, [each.combinations for each in plan.contrasts]
    noise = None if values.stderr is None else Noise.from_stderr(values.stderr)
    weights = noise.weights(values.expression, design) if noise else None
    fit = fit_genes(values.expression, design, hypotheses, weights)
    covariates = [fit.average, noise.of_gene] if noise else [fit.average]
    moderated = moderate(fit.variance, fit.freedom, covariates)
    kinds = two_kinds(fit.variance, fit.freedom, moderated) if noise else [moderated.posterior]
    tested = reported = _Model(fit, kinds)
    if values.has_signal:
        reported = _on_signal(values, design, hypotheses, weights, moderated)
    is_present = _present(values)

    parts = []
    for number, contrast in enumerate(plan.contrasts):
        if contrast.kind is Kind.F:
            columns = tested.f_test(number)
        else:
            columns = _t_test(tested, reported, number, np.log2(plan.min_fold))
        if is_present is not None:
            columns |= _detection_marks(is_present, contrast, columns)
        columns |= {"AveExpr": fit.average, "adj.P.Val": benjamini_hochberg(columns["P.Value"])}
        # P-values can all be missing, or tie at 0.
        size = columns["F"] if contrast.kind is Kind.F else np.abs(columns["logFC"])
        order = np.lexsort((-size, columns["P.Value"]))
        parts.append(pd.DataFrame({"contrast": contrast.label, **columns}).iloc[order])
    table = pd.concat(parts)
    first = ["contrast", *STATISTICS]
    table = table.reindex(columns=first + sorted(set(table.columns) - set(first)))
    return GeneTable(table, 1 / noise.of_array if noise else None, moderated.prior_freedom)


def _on_signal(
    values: Values,
    design: Floats,
    hypotheses: list[Floats],
    weights: Weights | None,
    moderated: Moderated,
) -> _Model:
    """Values at the signal's floor do not vary, so no prior can be learned from it.

    That of the expression is carried over, by the ratio of the two scales' standard errors.
    """
    assert values.stderr is not None
    assert values.signal is not None
    assert values.signal_stderr is not None
    fit = fit_genes(values.signal, design, hypotheses, weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        squares = np.square(values.signal_stderr / values.stderr)
        is_known = np.isfinite(squares)
        stretch = squares.sum(axis=0, where=is_known) / is_known.sum(axis=0)
    prior = stretch * moderated.prior_variance
    variance = posterior(fit.variance, fit.freedom, prior, moderated.prior_freedom)
    return _Model(fit, [Posterior(variance, moderated.posterior.freedom)])


def _present(values: Values) -> Bools | None:
    """The values that are detected, and above the signal's floor."""
    if values.detection is None:
        return None
    is_detected = values.detection < DETECTED
    if values.signal is None:
        return is_detected
    return is_detected & (values.signal > np.nanmin(values.signal))


def _t_test(tested: _Model, reported: _Model, number: int, threshold: float) -> dict[str, Any]:
    as_tested, error = tested.effect(number)
    t, p_value = as_tested / error, tested.f_test(number)["P.Value"]
    change, error = reported.effect(number)
    # Where all values are at the signal's floor, only the expression shows a direction.
    change = np.where(change == 0, as_tested, change)
    freedom = reported.kinds[0].freedom
    if threshold:
        # McCarthy and Smyth 2009. The threshold is on the scale of the fold change, and a gene
        # that passes it there must still differ from 0 on the scale of the test.
        near, far = ((np.abs(change) + side * threshold) / error for side in (-1, 1))
        p_value = np.maximum(p_value, stdtr(freedom, -near) + stdtr(freedom, -far))
        t = np.sign(change) * np.clip(near, 0, np.abs(t))
    distinct, which = np.unique(freedom, return_inverse=True)
    reach = stdtrit(distinct, (1 + CONFIDENCE) / 2)[which] * error
    if reported is not tested:
        bias = np.hypot(_ERROR_OF_CORRECTION * (change - as_tested), _ERROR_OF_RESPONSE * change)
        reach = np.hypot(reach, ndtri((1 + CONFIDENCE) / 2) * bias)
    interval = {"CI.L": change - reach, "CI.R": change + reach}
    return {"logFC": change, **interval, "t": t, "P.Value": p_value}


def _detection_marks(
    is_present: Bools, contrast: Contrast, columns: dict[str, Any]
) -> dict[str, Any]:
    """Where a gene is absent, its value is only an upper limit, so the interval is open."""
    groups = [_in_group(is_present[group]) for group in contrast.groups if group.any()]
    is_detected = np.any(groups, axis=0)
    marks = {"bound": np.full(len(is_detected), "", object), "detected": is_detected}
    if contrast.kind is Kind.F:
        return marks
    is_pair = contrast.kind is Kind.DIFFERENCE and len(groups) == 2
    in_test, in_reference = groups if is_pair else (is_detected, is_detected)
    for word, end, sign, is_absent in (
        ("at least", "CI.R", 1, ~in_reference),
        ("at most", "CI.L", -1, ~in_test),
    ):
        marks["bound"][is_absent & is_detected & (sign * columns["logFC"] > 0)] = word
        marks[end] = np.where(is_absent & (sign * columns[end] > 0), sign * np.inf, columns[end])
    return marks


def _in_group(is_present: Bools) -> Bools:
    """Whether a gene is present in half of a group, or in more samples than chance allows."""
    size = len(is_present)
    beyond_chance = 1 + np.count_nonzero(bdtrc(np.arange(size), size, DETECTED) > _BY_CHANCE)
    return is_present.sum(axis=0) >= min(size / 2, beyond_chance)
