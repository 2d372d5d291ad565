"""Whether the genes of a set change more than other genes do, allowing for their correlation.

A set's score is the mean of its genes' standardized effects, less that of the other genes. The
same score of each residual effect shows how far chance moves it, whatever the correlation (Wu and
Smyth 2012). That variance is drawn toward those of sets of like size, which gives small studies
their power. Where genes have really changed, a set drawn at random scatters further than the
residuals say, and this excess is added.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, tril
from scipy.special import betaln, fdtrc

from rdn.arrays import MAD_TO_SIGMA, Floats, Ints
from rdn.differential.fit import Fit
from rdn.differential.linear_model import orthonormal
from rdn.moderation import Posterior, moderate

_MOST_SPREADS = 4  # A larger effect counts as this large, so that one gene does not make a finding.
# Groups that differ by chance along a main axis of the samples spread the genes up to this much.
# That moves whole sets, so only an excess beyond it counts as known.
_BEYOND_CHANCE = 2
_LEAST_ERRATIC = 0.01  # the density, per unit of log variance, of sets that are like no other
_SETS_FOR_TREND = 30


@dataclass(frozen=True)
class SetTests:
    scores: Floats  # (sets, combinations)
    p_values: Floats
    drivers: list[Ints]  # the genes that lie a standard error or more its way, the furthest first


def standardized_effects(fit: Fit, number: int, genes: Ints) -> tuple[Floats, Floats]:
    """A contrast's independent effects and its residual effects, each with a column per gene.

    A gene's scale counts its effects among its residuals, so that by chance they stay alike.
    """
    estimate, error = fit.linear.estimates[number], fit.error(number)
    rows = fit.plan.contrasts[number].combinations @ orthonormal(fit.plan.design.matrix)[1]
    effects = np.linalg.solve(np.linalg.cholesky(rows @ rows.T), estimate.effects[:, genes])
    squares = estimate.squares[:, genes].sum(axis=0)  # These know of weights and units.
    effects *= np.sqrt(squares / np.maximum(np.square(effects).sum(axis=0), 1e-300))
    freedom = error.freedom[genes]
    scale = np.sqrt((freedom * error.variance[genes] + squares) / (freedom + len(rows)))
    return effects / scale, fit.residual_effects(number)[:, genes] / scale


def compete(effects: Floats, residuals: Floats, members: csr_array) -> SetTests:
    """Each set against the other genes. `members` is (sets, genes), with a 1 for each."""
    effects = effects - np.median(effects, axis=1, keepdims=True)
    limit = _MOST_SPREADS * max(MAD_TO_SIGMA * float(np.median(np.abs(effects))), 1)
    bounded = effects.clip(-limit, limit)
    sizes = np.diff(members.indptr)
    weights = sizes * (1 - sizes / members.shape[1])
    scores, by_chance = (
        members @ (each - each.mean(axis=1, keepdims=True)).T / weights[:, None]
        for each in (bounded, residuals)
    )
    spread, noise = (each.var(axis=1).mean() for each in (bounded, residuals))
    excess, sure = (max(spread - times * noise, 0) / weights for times in (1, _BEYOND_CHANCE))
    squares, p_values = np.square(scores).mean(axis=1), np.zeros(len(sizes))
    for kind in _variances(by_chance, members):
        variance = kind.variance + excess
        freedom = kind.freedom * np.square(variance / (variance - sure))  # Satterthwaite's
        p_values += kind.chance * fdtrc(len(effects), freedom, squares / variance)
    drivers = []
    for score, genes in zip(scores, np.split(members.indices, members.indptr[1:-1]), strict=True):
        pulls = score @ effects[:, genes]
        drivers.append(genes[np.argsort(-pulls)[: (pulls > np.linalg.norm(score)).sum()]])
    return SetTests(scores, p_values, drivers)


def _variances(by_chance: Floats, members: csr_array) -> list[Posterior]:
    """A set is like the others, or else erratic, and then only its own residuals count.

    Ribosomal genes vary together far more than most sets do, and one prior would let them pass.
    The fewer sets there are that do not overlap, the less is known of what is usual.
    """
    count, d = by_chance.shape
    own = Posterior(np.square(by_chance).mean(axis=1), np.full(count, float(d)))
    if count == 1:
        return [own]
    sizes = np.diff(members.indptr)
    trend = [np.log(sizes)] if count >= _SETS_FOR_TREND else []
    usual = moderate(own.variance * sizes, own.freedom, trend)
    d0 = min(usual.prior_freedom, d * count)
    ratio = np.maximum(d * own.variance * sizes / (d0 * usual.prior_variance), 1e-300)
    density = np.exp(d / 2 * np.log(ratio) - (d + d0) / 2 * np.log1p(ratio) - betaln(d / 2, d0 / 2))
    erratic = max(sizes.mean() / np.count_nonzero(members.sum(axis=0)), _LEAST_ERRATIC)
    chance = erratic / (erratic + density)
    return [
        Posterior(own.variance, own.freedom, chance),
        Posterior(usual.posterior.variance / sizes, usual.posterior.freedom, 1 - chance),
    ]


def membership(sets: list[Ints], genes: int) -> csr_array:
    starts = np.cumsum([0, *map(len, sets)])
    return csr_array((np.ones(starts[-1]), np.concatenate(sets), starts), (len(sets), genes))


def findings(drivers: csr_array) -> Ints:
    """Each set's finding, counted from 1. The sets come best first, and a finding's best leads it.

    A set joins a leader that has most of its driving genes, or with which it shares most of what
    they have on (geometric) average. So a small set does not stand for a far larger one.
    """
    sizes, shared = np.diff(drivers.indptr), tril(drivers @ drivers.T, -1)
    own, other = sizes[shared.row], sizes[shared.col]
    is_same = 2 * shared.data > np.minimum(own, np.sqrt(own * other))
    found = list(range(len(sizes)))
    pairs = zip(shared.row[is_same].tolist(), shared.col[is_same].tolist(), strict=True)
    for worse, better in sorted(pairs):
        if found[worse] == worse and found[better] == better:
            found[worse] = better
    return np.unique(found, return_inverse=True)[1] + 1
