"""One fit for all contrasts: the effects, and the moderated variances that they are held against.

With units, this is the classical split plot. A gene has one variance within units and another
between them, each drawn toward its own trend. A contrast is tested against the one that it rests
on, or against their mixture, with Satterthwaite's degrees of freedom. One ratio of the two
variances for all genes serves only to weight the units. So in a balanced study a contrast between
units gets limma's values on their means, and one within them limma's with a term for each unit.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

import numpy as np
from scipy.special import betaln, fdtrc, fdtri, stdtr, stdtrit

from rdn.arrays import Bools, Floats, Ints
from rdn.differential.erratic_genes import two_kinds
from rdn.differential.linear_model import LinearFit, Units, Weights, fit_genes, orthonormal, whiten
from rdn.differential.plan import Plan
from rdn.differential.weights import Noise
from rdn.io.tables.columns import has_labels
from rdn.moderation import Posterior, moderate
from rdn.structure.distances import some_genes

CONFIDENCE = 0.95
_FEW_LEVELS = 4
_FEWEST_FOR_PRIOR = 100  # genes
_NEWTON_STEPS = 20
_MINOR_SHARE = 0.1


@dataclass(frozen=True)
class Error:
    """How an effect of unscaled variance 1 scatters: as a mixture of scaled t distributions."""

    kinds: list[Posterior]

    @cached_property
    def variance(self) -> Floats:
        return np.sum([kind.chance * kind.variance for kind in self.kinds], axis=0)

    @property
    def freedom(self) -> Floats:
        return np.sum([kind.chance * kind.freedom for kind in self.kinds], axis=0)

    def tail(self, beyond: Floats) -> Floats:
        """The chance to lie above a value."""
        tails = [k.chance * stdtr(k.freedom, -beyond / np.sqrt(k.variance)) for k in self.kinds]
        return np.sum(tails, axis=0)

    @cached_property
    def reach(self) -> Floats:
        """Half the width of the interval, by Newton's method on the tail's logarithm."""
        wanted, is_mixture = (1 - CONFIDENCE) / 2, len(self.kinds) > 1
        freedom = np.ceil(self.freedom) if is_mixture else self.freedom
        distinct, which = np.unique(freedom, return_inverse=True)
        reach = stdtrit(distinct, 1 - wanted)[which] * np.sqrt(self.variance)
        for _ in range(_NEWTON_STEPS if is_mixture else 0):
            tail = self.tail(reach)
            step = np.log(tail / wanted) * tail / (reach * self._density(reach))
            reach = reach * np.exp(step.clip(-1, 1))
            if not (np.abs(step) > 1e-4).any():  # What is left is about the square of that.
                break
        return reach

    def _density(self, at: Floats) -> Floats:
        logs = (
            -(k.freedom + 1) / 2 * np.log1p(np.square(at) / (k.freedom * k.variance))
            - np.log(k.freedom * k.variance) / 2
            - betaln(0.5, k.freedom / 2)
            for k in self.kinds
        )
        return np.sum([k.chance * np.exp(x) for k, x in zip(self.kinds, logs, strict=True)], axis=0)


class Fit:
    """`values` and their `stderr` have the samples of the plan's design. Contrasts are known by
    their place in the plan.

    The priors are fitted to the detected genes. The others have noise alone, and so would make the
    variances seem smaller and more alike than they are in the genes that count.
    """

    def __init__(
        self, values: Floats, stderr: Floats | None, plan: Plan, is_detected: Bools | None = None
    ) -> None:
        if is_detected is None or is_detected.sum() < _FEWEST_FOR_PRIOR:
            is_detected = np.ones(values.shape[1], bool)
        design, unit = plan.design.matrix, plan.design.unit
        hypotheses = [each.combinations for each in plan.contrasts]
        self.values, self.plan = values, plan
        self.units = Units(unit.codes) if unit else _absorbed(plan)
        self.noise = None if stderr is None else Noise(stderr)
        self.weights = self.noise.weights(values, design, self.units) if self.noise else None
        inner = fit_genes(values, design, [] if unit else hypotheses, self.weights, self.units)
        moderated = partial(_moderated, inner.average, self.noise, is_detected)
        # Each kind of gene has a variance within units, and another between them.
        self._within, self.prior_freedom = moderated(inner.variance, inner.freedom)
        self.linear, self._between = inner, list[Posterior]()
        load: Floats | int = 1
        if unit:
            self.units = Units(unit.codes, self._consensus(inner, unit.codes))
            self.linear = fit_genes(values, design, hypotheses, self.weights, self.units)
            variance, freedom, load = _between(self.linear, inner, slice(None))
            self._between = moderated(variance, freedom)[0]
        # Per contrast, as its `Estimate.loads`: how far it rests on the variance between units.
        self._shares = [(each.loads / load).round(6) + 0.0 for each in self.linear.estimates]
        # Contrasts that rest on the same variances share the work for their intervals.
        self._errors = {each[0].tobytes(): Error(self._kinds(each[0])) for each in self._shares}

    def _consensus(self, inner: LinearFit, codes: Ints) -> float:
        """The median gene's variance between units over that within them, in one step from 1."""
        genes, weights = some_genes(len(inner.freedom)), self.weights
        own = weights and Weights(weights.choices, np.asarray(weights.of_gene)[genes])
        whole = fit_genes(self.values[:, genes], self.plan.design.matrix, [], own, Units(codes, 1))
        variance, freedom, load = _between(whole, inner, genes)
        known = (freedom > 0) & (inner.variance[genes] > 1e-12)
        by_chance = fdtri(freedom[known], inner.freedom[genes][known], 0.5)
        excess = (variance[known] / inner.variance[genes][known] / by_chance - 1) / load[known]
        return float(np.clip(1 + np.median(excess), 0, 1000)) if known.any() else 1

    def effect(self, number: int) -> tuple[Floats, Floats]:
        """Each gene's estimate, and its standard error at a variance of 1."""
        estimate = self.linear.estimates[number]
        effect, unscaled = estimate.effects[0], np.sqrt(estimate.unscaled_variance)
        effect = np.where(np.abs(effect) < 1e-7 * unscaled, 0, effect)  # not a rounding error
        return effect, np.where(np.isnan(effect), np.nan, unscaled)

    def error(self, number: int) -> Error:
        return self._errors[self._shares[number][0].tobytes()]

    def f_test(self, number: int) -> tuple[Floats, Floats]:
        """F and its p-value. Combinations of unlike degrees of freedom get the fewest of them."""
        squares, kinds = self.linear.estimates[number].squares, self._kinds(self._shares[number])
        tails = []
        for kind in kinds:
            freedom = np.atleast_2d(kind.freedom).min(axis=0)
            f = (squares / kind.variance).mean(axis=0)
            tails.append(kind.chance * fdtrc(len(squares), freedom, f))
        return (squares / Error(kinds).variance).mean(axis=0), np.minimum(np.sum(tails, axis=0), 1)

    def is_within_units(self, number: int) -> bool:
        return bool(np.median(self._shares[number].max(axis=0)) < _MINOR_SHARE)

    def residual_effects(self, number: int) -> Floats:
        """(degrees of freedom, genes): independent draws of what a contrast shows by chance.

        Within and between genes, they vary as its effect over its unscaled standard error does.
        That is exact for equal weights and no missing values, and close to it otherwise.
        """
        within, between = self._residual_effects
        share = min(float(np.median(self._shares[number].max(axis=0))), 1)
        if not _MINOR_SHARE <= share <= 1 - _MINOR_SHARE:
            return within if share < _MINOR_SHARE else between
        count = min(len(within), len(between))
        return (1 - share) ** 0.5 * within[:count] + share**0.5 * between[:count]

    @cached_property
    def _residual_effects(self) -> tuple[Floats, Floats]:
        design, units = self.plan.design.matrix, self.units if self._between else None
        fit = fit_genes(self.values, design, [], self.weights, self.units, with_residuals=True)
        typical: Floats = np.ones((1, len(design)))
        if self.weights is not None:
            typical = self.weights.choices[[int(np.median(self.weights.of_gene))]]
        wider = np.hstack([design, np.eye(units.codes.max() + 1)[units.codes]]) if units else design
        own, both = (orthonormal(whiten(k[None], typical, units)[0])[0] for k in (design, wider))
        # The eigenvalue is 0 within units, 1 between them and 2 for the design.
        places, axes = np.linalg.eigh(own @ own.T + both @ both.T)
        effects = axes.T.astype(np.float32) @ fit.residuals
        return effects[np.rint(places) == 0], effects[np.rint(places) == 1]

    def _kinds(self, share: Floats) -> list[Posterior]:
        if not share.any():
            return self._within
        if (share == 1).all():
            return self._between
        return [_mixed(*pair, share) for pair in product(self._within, self._between)]


def _absorbed(plan: Plan) -> Units | None:
    """The largest column of labels that is only adjusted for, such as that of pairs.

    Taking out its means gives the same values as its terms do, in time that is not cubic.
    """
    design = plan.design
    candidates = [
        column.cat.codes.to_numpy()
        for name, column in design.sheet.items()
        if has_labels(column) and design.formula.has_alone(str(name)) and name not in plan.tested
    ]
    codes = max(candidates, key=np.max, default=None)
    return None if codes is None or codes.max() < _FEW_LEVELS else Units(codes)


def _moderated(
    average: Floats, noise: Noise | None, is_fitted: Bools, variance: Floats, freedom: Floats
) -> tuple[list[Posterior], float]:
    """The variance of each kind of gene, and the degrees of freedom of a prior for all."""
    covariates = [average, noise.of_gene] if noise else [average]
    moderated = moderate(variance, freedom, covariates, is_fitted)
    kinds = two_kinds(variance, freedom, moderated, is_fitted) if noise else [moderated.posterior]
    return kinds, moderated.prior_freedom


def _between(whole: LinearFit, inner: LinearFit, genes: slice) -> tuple[Floats, Floats, Floats]:
    """What a term for each unit would explain: its mean square, freedom and load for each."""
    freedom = whole.freedom - inner.freedom[genes]
    divisor = np.where(freedom > 0, freedom, np.nan)
    load = whole.load / divisor
    load[freedom <= 0] = np.median(load[freedom > 0]) if (freedom > 0).any() else 1
    return np.maximum(whole.squares - inner.squares[genes], 0) / divisor, freedom, load


def _mixed(within: Posterior, between: Posterior, share: Floats) -> Posterior:
    """A share can pass 1 where units are of unequal size, and then never lowers the variance."""
    own = np.minimum(share, 1)
    first = (1 - own) * within.variance
    second = own * between.variance + (share - own) * np.fmax(between.variance - within.variance, 0)
    variance = first + second
    freedom = np.square(variance) / (first**2 / within.freedom + second**2 / between.freedom)
    return Posterior(variance, freedom, within.chance * between.chance)
