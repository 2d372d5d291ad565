"""Whether a sample belongs to another class than its label says.

A negative silhouette is not enough: where classes overlap, half the samples have one. Each pair of
classes is judged by its distances (`relabelling`). But where few genes tell two classes apart, the
others drown them. So large classes also get an axis built from the genes that differ, on which each
sample is placed by the *other* samples.
"""

from typing import NamedTuple

import numpy as np

from rdn.arrays import MAD_TO_SIGMA, Bools, Floats, Ints
from rdn.outliers.samples import clustering
from rdn.outliers.samples.relabelling import SUSPECTS, Relabelling
from rdn.structure.distances import centred

_LARGE_CLASS = 4  # samples
_ENOUGH = 200  # samples of a class, to show its distances
_MAX_GENES = 2000
_T_SCALE = 3.0  # A gene with this t statistic counts a quarter.
_PRIOR_SAMPLES = 4  # what the typical gene's variance is worth beside a gene's own
_SHARES = (0.002, 0.35)  # Of wrong labels. With more, labels would mean little.
_FIRST_SHARE, _EM_STEPS = 0.1, 15
_EVIDENCE = 4.0  # The log-likelihood that wrong labels must gain over none.
# Among this few samples they must gain twice that, since the axis also follows hidden factors.
_FEW = 8
# One wrong label among many can hardly make that gain. If its silhouette is this low, the share
# that is usual in studies is assumed.
_MANY, _PLAINLY_ELSEWHERE, _USUAL_SHARE = 50, -0.3, 0.01
_TAILS = 20  # Degrees of freedom of a class's positions.


def mislabel_probabilities(values: Floats, distance: Floats, groups: Ints) -> Floats:
    """Each sample's chance of belonging to another class. A negative group is no class."""
    means = clustering.mean_distances(distance, groups)
    silhouettes, nearest = clustering.silhouettes(means, groups)
    chance, testable = np.zeros(len(values)), (groups >= 0) & (nearest >= 0)
    pairs = np.unique(np.sort(np.column_stack([groups, nearest])[testable]), axis=0)
    if not len(pairs):
        return chance
    relabelling, sizes = (
        Relabelling(distance, groups, silhouettes),
        np.bincount(groups[groups >= 0]),
    )
    are_large = sizes[pairs].min(axis=1) >= _LARGE_CLASS
    for (first, second), is_large in zip(pairs, are_large, strict=True):
        members = np.flatnonzero((groups == first) | (groups == second))
        in_second = groups[members] == second
        found, some = np.zeros(len(members)), _some_of_each(in_second, silhouettes[members])
        found[some] = relabelling.probabilities(members[some], in_second[some])
        if is_large:
            subset = values if len(members) == len(values) else values[members]
            remoteness = np.minimum(means[members, first], means[members, second])
            usual = (
                _USUAL_SHARE * (silhouettes[members] < _PLAINLY_ELSEWHERE) * (len(members) >= _MANY)
            )
            on_axis = _chances_on_axis(subset, in_second, remoteness, usual, tests=are_large.sum())
            found = np.maximum(found, on_axis)
        # A sample of a third class can lie on either side here, so the other must be near it.
        own, other = groups[members], first + second - groups[members]
        is_near = (nearest[members] == other) | (means[members, other] < means[members, own])
        chance[members] = np.maximum(chance[members], found * is_near)
    return chance


def _some_of_each(in_second: Bools, silhouettes: Floats) -> Ints:
    """All samples of small classes; of a large one, those that fit worst and some others."""
    chosen = []
    for members in (np.flatnonzero(~in_second), np.flatnonzero(in_second)):
        ranked = members[np.argsort(silhouettes[members], kind="stable")]
        chosen += [ranked[:SUSPECTS], ranked[SUSPECTS :: 1 + len(ranked) // _ENOUGH]]
    return np.sort(np.concatenate(chosen))


class _Mixture(NamedTuple):
    log_likelihood: float
    share: float  # of wrong labels
    odds: Floats  # how much likelier each position is in the other class than in the sample's own


def _chances_on_axis(
    values: Floats, in_second: Bools, remoteness: Floats, least_share: Floats, *, tests: int
) -> Floats:
    """Wrong labels are believed only if they explain the positions better than a wider spread.

    `remoteness` is each sample's distance from the nearer class. A sample that is unusual in all
    genes also strays further along the axis.
    """
    position, least_spread = _leave_one_out_positions(_informative(values, in_second), in_second)
    if np.median(position[in_second]) <= np.median(position[~in_second]):
        return np.zeros(len(position))
    widths = np.maximum(remoteness / max(float(np.median(remoteness)), 1e-30), 1)
    all_right, some_wrong = (
        _fit_mixture(position, in_second, widths, least_spread, share)
        for share in (0, _FIRST_SHARE)
    )
    gain = some_wrong.log_likelihood - all_right.log_likelihood
    needed = (_EVIDENCE + np.log(tests)) * (1 + _FEW / len(position))
    share = np.maximum(some_wrong.share * (gain >= needed), least_share)
    return share * some_wrong.odds / (share * some_wrong.odds + 1 - share)


def _fit_mixture(
    position: Floats, in_second: Bools, widths: Floats, least_spread: float, share: float
) -> _Mixture:
    """Two t distributions of one spread, by EM. A `share` of 0 stays 0."""
    labelled = np.array([~in_second, in_second])
    centres = np.array([np.median(position[members]) for members in labelled])
    least = max(least_spread, 1e-3 * np.ptp(centres)) ** 2
    variance = (MAD_TO_SIGMA * np.median(np.abs(position - centres @ labelled))) ** 2
    for _ in range(_EM_STEPS):
        variance = max(variance, least)
        squares = np.square((position - centres[:, None]) / widths)
        density = (1 + squares / (variance * _TAILS)) ** (-(_TAILS + 1) / 2) / np.sqrt(variance)
        joint = density * np.where(labelled, 1 - share, share)
        membership = joint / joint.sum(axis=0)
        weights = membership * (_TAILS + 1) / (_TAILS + squares / variance)
        variance = (weights * squares).sum() / (len(position) - 2)
        centres = weights @ (position / widths**2) / (weights @ widths**-2)
        share = share and float(np.clip(membership[~labelled].mean(), *_SHARES))
    odds = (density * ~labelled).sum(axis=0) / (density * labelled).sum(axis=0)
    return _Mixture(float(np.log(joint.sum(axis=0)).sum()), share, odds)


def _informative(values: Floats, in_second: Bools) -> Floats:
    """Centred, and only the genes with the clearest differences."""
    values, _ = centred(values)
    difference = (in_second / in_second.sum() - ~in_second / (~in_second).sum()).astype(
        "f4"
    ) @ values
    squares = np.einsum("ij,ij->j", values, values)
    strength = difference**2 / (squares + _typical(squares))
    return values[:, np.argsort(-strength)[:_MAX_GENES]].astype(np.float64)


def _typical(squares: Floats) -> float:
    """Of the genes that vary."""
    return float(np.median(squares[squares > 1e-12])) if squares.max() > 1e-12 else 1.0


def _leave_one_out_positions(values: Floats, in_second: Bools) -> tuple[Floats, float]:
    """Places between classes at -1/2 and 1/2, and their spread if genes were independent."""
    sizes = np.bincount(in_second)
    means = np.array([values[~in_second].mean(axis=0), values[in_second].mean(axis=0)])
    side = in_second.astype(int)
    own_size, other_size = sizes[side, None], sizes[1 - side, None]
    residuals = values - means[side]
    own_mean, other_mean = means[side] - residuals / (own_size - 1), means[1 - side]
    squares = np.square(residuals)
    of_others = np.maximum(squares.sum(axis=0) - squares * own_size / (own_size - 1), 0)
    usual = _typical(squares.sum(axis=0)) / (len(values) - 2)
    variance = (of_others + _PRIOR_SAMPLES * usual) / (len(values) - 3 + _PRIOR_SAMPLES)
    difference = (own_mean - other_mean) * (2 * side[:, None] - 1)
    doubt = _T_SCALE**2 * variance * (1 / (own_size - 1) + 1 / other_size)
    axis = difference / variance * np.square(difference**2 / (difference**2 + doubt))
    axis /= np.maximum(np.einsum("ij,ij->i", axis, difference), 1e-20)[:, None]
    position = np.einsum("ij,ij->i", axis, values - (own_mean + other_mean) / 2)
    return position, float(np.sqrt(np.einsum("ij,ij->i", axis**2, variance).min()))
