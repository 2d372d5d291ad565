"""Wrong labels by the distances between samples, for cells of any size.

For two cells, a distance is a term for each of its two samples, plus a step if their cells
differ, plus noise of unknown size. Each way to move a few labels is weighed by how much better it
explains the distances than the labels do, against how rare such mistakes are. Samples can also
fall into two groups that have nothing to do with their labels, and that is weighed too.
"""

import numpy as np
from scipy.special import betaln, logsumexp

from rdn.arrays import Floats, Ints

_SUSPECTS = 10  # of two cells; every way to move their labels is tried
_ENOUGH = 200  # samples of a cell, to show its distances
_MISTAKES = 0.1  # expected in a study, of single labels and of swaps alike
# Distances share the noise of their samples, so their information grows only as the samples do.
_INFORMATION = 0.85
# Samples of one tissue often form groups a small step apart, and seldom a large one. These are
# two steps, and the log prior weights of unrelated groups that are so far apart.
_STEPS, _LOG_UNRELATED = (0.27, 0.5), (-0.6, -10.1)
_LEAST_NOISE = 0.01  # of the mean distance


def chances_by_distance(
    distance: Floats, cells: Ints, silhouettes: Floats, pair: tuple[int, int]
) -> Floats:
    """For the samples of a `pair` of cells, the chance of belonging to the other. -1 is no cell."""
    chance = np.zeros(len(cells))
    members = np.concatenate([_some_of(np.flatnonzero(cells == k), silhouettes) for k in pair])
    count, in_second = len(members), cells[members] == pair[1]
    if count < 4:  # The samples' own terms then explain every distance.
        return chance
    sides = np.where(in_second, 1.0, -1.0)
    residuals = _without_sample_terms(distance[np.ix_(members, members)])
    pull = residuals @ sides
    suspects = np.argsort(-sides * pull, kind="stable")[:_SUSPECTS]

    moved = np.arange(2 ** len(suspects))[:, None] >> np.arange(len(suspects)) & 1
    leaving = moved @ np.column_stack([~in_second, in_second])[suspects]
    sizes = np.bincount(in_second)
    mostly_right = (2 * leaving <= sizes).all(axis=1) & (moved.sum(axis=1) <= max(count / 3, 2))
    moved, leaving = moved[mostly_right], leaving[mostly_right]

    change = -2 * moved * sides[suspects]
    among = np.einsum("hi,hi->h", change @ residuals[np.ix_(suspects, suspects)], change)
    contrast = -(sides @ pull + 2 * change @ pull[suspects] + among)
    step = 2 * contrast.clip(0) / _step_squares(count, sides.sum() + change.sum(axis=1))
    left = np.square(residuals).sum() - step * contrast / 2
    fit = -_INFORMATION * (count - 2) * np.log(left + _LEAST_NOISE**2 * count * (count - 3))

    every_size, swaps = np.bincount(cells[cells >= 0]), leaving.min(axis=1)
    others = np.count_nonzero(every_size) - 1
    exchanges = (every_size.sum() ** 2 - every_size @ every_size) / 2
    weights = fit + swaps * np.log(_MISTAKES / exchanges)
    weights += (leaving.sum(axis=1) - 2 * swaps) * np.log(_MISTAKES / (every_size.sum() * others))

    # If the groups are unrelated to the labels, any labelling was as likely as this one.
    unrelated = logsumexp(fit + np.interp(step, _STEPS, _LOG_UNRELATED))
    unrelated += np.log(2 * (count + 1)) + betaln(*(sizes + 1))
    # A swap hides what two cells say of their labels, but not how well the other cells fit.
    # Where labels mean nothing, half the samples are misfits, and each cell is one more chance.
    rest = silhouettes[(cells >= 0) & ~np.isin(cells, pair)]
    misfits = (np.count_nonzero(rest < 0) + 1) / (len(rest) + 2)
    unrelated += np.log(others) + 4 * np.log(2 * misfits)
    total = np.logaddexp(logsumexp(weights), unrelated)
    chance[members[suspects]] = np.exp(weights - total) @ moved
    return chance


def _some_of(members: Ints, silhouettes: Floats) -> Ints:
    """All samples of a small cell; of a large one, those that fit worst and some others."""
    ranked = members[np.argsort(silhouettes[members], kind="stable")]
    return np.append(ranked[:_SUSPECTS], ranked[_SUSPECTS :: 1 + len(ranked) // _ENOUGH])


def _without_sample_terms(distance: Floats) -> Floats:
    """As shares of their mean, less the least-squares fit of a term for each sample."""
    count = len(distance)
    shares = distance / max(distance.sum(dtype=float) / (count * (count - 1)), 1e-30)
    sums = shares.sum(axis=1, dtype=float)
    residuals = shares - (sums + sums[:, None] - sums.sum() / (count - 1)) / (count - 2)
    np.fill_diagonal(residuals, 0)
    return residuals


def _step_squares(count: int, imbalance: Floats) -> Floats:
    """The sum of squares that the samples' terms leave of a step from -1 to 1 between cells."""
    row_squares = (count - 2) * imbalance**2 + count
    total = imbalance**2 - count
    squares = count * (count - 1) - (2 * row_squares - total**2 / (count - 1)) / (count - 2)
    return np.where(squares > 1e-6, squares, np.inf)  # They leave nothing beside a cell of one.
