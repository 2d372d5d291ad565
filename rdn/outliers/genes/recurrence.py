"""The default test: does a gene have two or more values that its other values cannot explain?

docs/outlier-genes.md has the formulas. All matrices are (genes, samples) of one class.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, gammaln, log_ndtr, logsumexp, ndtri, polygamma, stdtrit

from rdn.arrays import MAD_TO_SIGMA, Bools, Floats, Ints, blocks
from rdn.compute.workers import SERIAL, Workers
from rdn.outliers.genes import residuals
from rdn.outliers.genes.dispersion import dispersion_prior, log_chance_of_counts
from rdn.outliers.genes.sorted_genes import SortedGenes
from rdn.outliers.tails import drawn_in, tail_weight_at
from rdn.structure.transform import with_one_floor

_MIN_VALUES = 5  # Two outlying values must be a minority.
_STRAY_VALUES = 0.1  # expected beyond the fence, in a gene without outliers
_SCREEN = 0.8  # of the fence; genes whose second value falls short of this need no p-value
_NAMING_P = 0.01  # Of the sets of values that reach this, the largest is named.
_VALUES_AT_ONCE = 2**18
_ENOUGH_VALUES, _ENOUGH_GENES = 2**16, 300  # to learn from, in a group of like level
_PRIOR_GROUP = 100
_MOST_PRIOR_DF = 50
_LONE_SHARE = 0.01  # of the genes, whose furthest values show the far tail
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples fall in step with no order of rows.
_NODES, _NODE_WEIGHTS = np.polynomial.hermite.hermgauss(9)


class Recurrences(NamedTuple):
    outlying: Bools  # (genes, samples)
    p: Floats  # per gene; NaN if it was not tested


@dataclass(frozen=True)
class _Genes:
    """Those that are tested."""

    rows: Ints
    centred: Floats  # in units of each sample's noise
    ends: Floats  # the two lowest of those, and the two highest
    level: Floats
    counts: Ints
    sd: Floats  # robust
    least_sd: Floats
    low_tail: Floats
    high_tail: Floats

    def normal_scores(self, centred: Floats, genes: Ints | slice) -> Floats:
        tails = self.low_tail[genes], self.high_tail[genes]
        return residuals.normal_scores(centred, self.sd[genes], *tails)


class _Prior(NamedTuple):
    variance: Floats  # at each gene's level
    df: Floats  # what that is worth


class _Cuts(NamedTuple):
    """Column m - 1 sets a gene's m nearest values against the others."""

    order: Ints  # of the samples, from the nearest; missing values go last
    counts: Ints  # per gene
    distance: Floats  # of the next value from those m, in their moderated SDs
    df: Floats  # of that SD


def find_recurrences(
    values: Floats, kind: str = "log", *, detected: Bools | None = None, workers: Workers = SERIAL
) -> Recurrences:
    """Test each gene. `detected` says which values lie above the background."""
    outlying, p = np.zeros(values.shape, bool), np.full(len(values), np.nan)
    if kind in ("log", "linear"):
        values = with_one_floor(values.T).T
        if np.fmin.reduce(values, axis=None) == 0:
            kind = residuals.LIKE_COUNTS
    has_enough = np.count_nonzero(~np.isnan(values), axis=1) >= _MIN_VALUES
    if not (genes := _describe(values, np.flatnonzero(has_enough), kind, workers)):
        return Recurrences(outlying, p)

    reach = np.sort(np.abs(genes.normal_scores(genes.ends, slice(None)))) / genes.sd[:, None]
    prior = _variance_prior(genes)
    far_tail = _far_tail(genes, prior, reach[:, -1], workers)
    candidates = np.flatnonzero(reach[:, -2] > _SCREEN * _fence(genes.counts))

    dispersions = None
    if kind in ("counts", residuals.LIKE_COUNTS):
        dispersions = dispersion_prior(np.exp2(values[genes.rows[_some(genes.rows, values)]]) - 1)

    def test(piece: slice) -> None:
        rows, cuts = genes.rows[candidates[piece]], _cuts(genes, prior, candidates[piece])
        log_p = _log_p_values(cuts, far_tail, values[rows], dispersions)
        outlying[rows], p[rows] = _name_outliers(cuts, log_p)

    p[genes.rows] = 1
    workers.map(test, _pieces(len(candidates), values))
    if detected is not None:  # Only now, since undetected genes show what background is like.
        p[_is_background(outlying, detected) & (p < 1)] = 1
        p[detected.sum(axis=1) < 2] = np.nan
    return Recurrences(outlying, p)


def _pieces(count: int, values: Floats) -> list[slice]:
    return blocks(count, max(_VALUES_AT_ONCE // values.shape[1], 1))


def _some(rows: Ints, values: Floats, groups: int = 1) -> Ints:
    """Places among `rows`, chosen by row number so that rounding the values changes no choice."""
    step = max(len(rows) // (groups * max(_ENOUGH_VALUES // values.shape[1], _ENOUGH_GENES)), 1)
    return np.flatnonzero(rows * _GOLDEN_RATIO % 1 * step < 1)


def _describe(values: Floats, rows: Ints, kind: str, workers: Workers) -> _Genes | None:
    """Those of the `rows` that have a spread, if any has."""
    if not len(rows):
        return None
    offset = -np.inf
    if kind in ("log", "linear", residuals.LIKE_COUNTS):
        offset = residuals.noise_offset(values[rows[_some(rows, values, groups=8)]])
    parts = workers.map(
        lambda piece: residuals.deviations(values[rows[piece]], kind, offset),
        _pieces(len(rows), values),
    )
    centred, level, least_sd = map(np.concatenate, zip(*parts, strict=True))
    if not (has_spread := ~np.isnan(least_sd)).any():
        return None
    rows, centred, level, least_sd = (each[has_spread] for each in (rows, centred, level, least_sd))

    def even_out(group: Ints) -> None:
        centred[group] /= residuals.sample_noise(centred[group[_some(rows[group], values)]])

    workers.map(even_out, residuals.level_groups(level))
    spreads = workers.map(lambda piece: _spread(centred[piece]), _pieces(len(rows), values))
    counts, sd, ends = map(np.concatenate, zip(*spreads, strict=True))
    sd = np.maximum(sd, least_sd)
    tails = (residuals.tail_weights(np.abs(ends[:, side]) / sd, counts, level) for side in (0, -1))
    return _Genes(rows, centred, ends, level, counts, sd, least_sd, *tails)


def _spread(centred: Floats) -> tuple[Ints, Floats, Floats]:
    """Each gene's number of values, robust SD, and two values at each end."""
    genes = SortedGenes(centred, np.float32)
    first, last = np.zeros_like(genes.counts), genes.counts - 1
    ends = np.column_stack([genes.at(rank) for rank in (first, first + 1, last - 1, last)])
    return genes.counts, MAD_TO_SIGMA * SortedGenes(np.abs(centred), np.float32).median, ends


def _is_background(outlying: Bools, detected: Bools) -> Bools:
    """In a gene that is mostly undetected, two of the outlying values must be detected."""
    return np.asarray((detected.mean(axis=1) < 0.5) & ((outlying & detected).sum(axis=1) < 2))


def _fence(counts: Ints) -> Floats:
    return np.asarray(-ndtri(_STRAY_VALUES / 2 / counts))


def _variance_prior(genes: _Genes) -> _Prior:
    some = _some(genes.rows, genes.centred, groups=8)
    level, df = genes.level[some], genes.counts[some] - 1
    variance = np.nanvar(genes.normal_scores(genes.centred[some], some), axis=1, ddof=1)
    median_chi2 = chdtri(np.arange(df.max() + 1), 0.5)[df]
    logs = np.log(np.maximum(variance, genes.least_sd[some] ** 2) * df / median_chi2)
    usual = residuals.trend(level, logs, genes.level, _PRIOR_GROUP)
    scatter = MAD_TO_SIGMA * residuals.trend(level, np.abs(logs - usual[some]), genes.level)
    between_genes = scatter**2 - polygamma(1, np.median(df) / 2)
    # Few genes, or few samples, cannot show that all variances are alike.
    choices = np.geomspace(min(_MOST_PRIOR_DF, 2 * df.max(), len(some) / 5), 0.1, 100)
    prior_df, shrink = (
        np.interp(between_genes, polygamma(1, choices / 2), each)
        for each in (choices, chdtri(choices, 0.5) / choices)
    )
    return _Prior(np.exp(usual) * shrink, prior_df)


def _cuts(genes: _Genes, prior: _Prior, chosen: Ints) -> _Cuts:
    scores = genes.normal_scores(genes.centred[chosen], chosen)
    order = np.argsort(np.abs(scores), axis=1)
    ordered = np.take_along_axis(scores, order, axis=1)
    m = np.arange(1, scores.shape[1])
    mean = np.cumsum(ordered[:, :-1], axis=1) / m
    squares = np.cumsum(ordered[:, :-1] ** 2, axis=1) - m * mean**2
    own = np.maximum(squares / m, genes.least_sd[chosen, None] ** 2)
    usual, prior_df = prior.variance[chosen, None], prior.df[chosen, None]
    # Others' small variances must not make a gene that simply varies much an outlier gene.
    variance = np.maximum((squares + prior_df * usual) / (m - 1 + prior_df), own)
    df = m - 1 + prior_df * usual / np.maximum(own, usual)
    distance = np.abs(ordered[:, 1:] - mean) / np.sqrt(variance)
    return _Cuts(order, genes.counts[chosen], distance, df)


def _far_tail(genes: _Genes, prior: _Prior, furthest: Floats, workers: Workers) -> float:
    """The weight of the tail that is left, from the genes with one far value and no second.

    Where such lone values are common, some genes have two of them by chance.
    """
    expected = _LONE_SHARE * len(furthest)
    rank = int(expected + 2 * np.sqrt(expected)) + 1  # Only an excess beyond chance counts.
    chosen = np.argsort(-furthest)[: 20 * rank]

    def lone_distances(piece: slice) -> Floats:
        cuts = _cuts(genes, prior, chosen[piece])
        last, second = (cuts.distance[np.arange(len(cuts.counts)), cuts.counts - k] for k in (2, 3))
        return np.asarray(last[second < _fence(cuts.counts)])

    lone = np.sort(np.concatenate(workers.map(lone_distances, _pieces(len(chosen), genes.centred))))
    m = np.median(genes.counts) - 1
    normal = -stdtrit(m - 1 + np.median(prior.df), _LONE_SHARE / 2 / (m + 1)) * np.sqrt(1 + 1 / m)
    return tail_weight_at(lone[-rank] if len(lone) >= rank else normal, normal)


def _log_p_values(
    cuts: _Cuts, far_tail: float, values: Floats, dispersions: Floats | None
) -> Floats:
    """Try each gene's k furthest values against its other m, for every k that is a minority."""
    m, distance = np.arange(1, values.shape[1]), drawn_in(cuts.distance, far_tail)
    k = cuts.counts[:, None] - m
    gene, cut = np.nonzero((k >= 2) & (k < m) & (distance > _fence(m + 1)))
    log_p = np.zeros(distance.shape)
    log_p[gene, cut] = _log_chance(distance[gene, cut], k[gene, cut], m[cut], cuts.df[gene, cut])
    if dispersions is not None:
        gene, cut = np.nonzero(log_p)
        counts = np.exp2(np.take_along_axis(values, cuts.order, axis=1), dtype=float) - 1
        one_set = log_chance_of_counts(counts, gene, m[cut], dispersions)
        log_p[gene, cut] = np.maximum(log_p[gene, cut], _of_any_set(one_set, k[gene, cut], m[cut]))
    return log_p


def _name_outliers(cuts: _Cuts, log_p: Floats) -> tuple[Bools, Floats]:
    """Each gene's outlying values, and its p-value."""
    places, least = np.arange(cuts.order.shape[1]), log_p.min(axis=1)
    named = log_p <= np.maximum(least, np.log(_NAMING_P))[:, None]
    beyond = (places > named.argmax(axis=1)[:, None]) & (places < cuts.counts[:, None])
    outlying = np.zeros(beyond.shape, bool)
    np.put_along_axis(outlying, cuts.order, beyond & (least < 0)[:, None], axis=1)
    return outlying, np.exp(least)


def _log_chance(distance: Floats, k: Ints, m: Ints, df: Floats) -> Floats:
    """That any k of k + m normal values all lie this many estimated SDs from the others' mean."""
    distance, half = (distance / np.sqrt(1 + k / m))[:, None], df[:, None] / 2
    # The mean over the estimate's error s, by quadrature in ln s around the integrand's peak.
    width = np.sqrt(0.5 / half)
    log_s = -np.log1p(k[:, None] * distance**2 / (2 * half)) / 2 + width * _NODES
    density = np.log(2) + half * (np.log(half) + 2 * log_s - np.exp(2 * log_s)) - gammaln(half)
    beyond = k[:, None] * (np.log(2) + log_ndtr(-distance * np.exp(log_s)))
    one_set = logsumexp(density + beyond + _NODES**2 + np.log(_NODE_WEIGHTS * width), axis=1)
    return _of_any_set(one_set, k, m)


def _of_any_set(one_set: Floats, k: Ints, m: Ints) -> Floats:
    """From the log chance of one set of k values."""
    sets = gammaln(k + m + 1) - gammaln(k + 1) - gammaln(m + 1)
    # The shares 1 / (k (k - 1)) of the error rate add up to 1 over all k.
    return np.asarray(np.minimum(one_set + sets + np.log(k * (k - 1)), 0))


def adjust_over_genes(p: Floats) -> Floats:
    """Adjusted p-values of (genes, classes) tests, for the false discovery rate over genes.

    Bonferroni's correction among a gene's classes, then Benjamini and Hochberg's among the genes.
    """
    tested = np.count_nonzero(~np.isnan(p), axis=1)
    p = p * tested[:, None]
    best = np.sort(np.fmin.reduce(p, axis=1)[tested > 0])
    stepped = np.minimum.accumulate((best * len(best) / np.arange(1, len(best) + 1))[::-1])[::-1]
    rank = np.searchsorted(best, p, side="right")
    return np.minimum(
        np.minimum(p * len(best) / np.maximum(rank, 1), np.append(stepped, 1)[rank]), 1
    )
