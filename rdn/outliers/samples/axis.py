"""Wrong labels by the genes that differ, where these are too few to show in distances.

Two classes get an axis built from those genes, on which each sample is placed by the *other*
samples. Wrong labels are believed only if they explain the places better than a wider spread.
"""

import numpy as np

from rdn.arrays import MAD_TO_SIGMA, Bools, Floats
from rdn.structure.distances import centred

_MAX_GENES = 2000
_T_SCALE = 3.0  # A gene with this t statistic counts a quarter.
_PRIOR_SAMPLES = 4  # what the typical gene's variance is worth beside a gene's own
_FIRST_SHARE, _EM_STEPS = 0.1, 15
_MOST_SHARE = 0.35  # With more of them wrong, labels would mean little.
_EVIDENCE = 5.0  # the log-likelihood that wrong labels must gain over none


def chances_on_axis(values: Floats, in_second: Bools, least_share: Floats, tests: int) -> Floats:
    """For the samples of two classes, the chance of belonging to the other.

    `least_share` is each one's prior chance of that, if the labels as a whole seem right.
    """
    position = _leave_one_out_positions(_informative(values, in_second), in_second)
    if np.median(position[in_second]) <= np.median(position[~in_second]):
        return np.zeros(len(position))
    all_right = _fit_mixture(position, in_second, 0)[0]
    some_wrong, share, densities = _fit_mixture(position, in_second, _FIRST_SHARE)
    is_shown = some_wrong - all_right >= _EVIDENCE + np.log(tests)
    prior = np.maximum(share if is_shown else 0, least_share)
    own, other = np.where(in_second, densities[::-1], densities)
    return prior * other / (prior * other + (1 - prior) * own)


def _fit_mixture(position: Floats, in_second: Bools, share: float) -> tuple[float, float, Floats]:
    """Two normal distributions of one spread, by EM from a `share` of wrong labels; 0 stays 0.

    Gives the log-likelihood, the share, and the density of each position in each class.
    """
    labelled = np.array([~in_second, in_second])
    centres = np.array([np.median(position[members]) for members in labelled])
    least = (1e-3 * np.ptp(centres)) ** 2
    variance = (MAD_TO_SIGMA * np.median(np.abs(position - centres @ labelled))) ** 2
    for _ in range(_EM_STEPS):
        variance = max(variance, least)
        squares = np.square(position - centres[:, None])
        densities = np.exp(-squares / (2 * variance)) / np.sqrt(variance) + 1e-100
        joint = densities * np.where(labelled, 1 - share, share)
        membership = joint / joint.sum(axis=0)
        variance = (membership * squares).sum() / (len(position) - 2)
        centres = membership @ position / membership.sum(axis=1)
        share = min(float(membership[~labelled].mean()), _MOST_SHARE)
    return float(np.log(joint.sum(axis=0)).sum()), share, densities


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
    """The median sum of squares among the genes that vary."""
    return float(np.median(squares[squares > 1e-12])) if squares.max() > 1e-12 else 1.0


def _leave_one_out_positions(values: Floats, in_second: Bools) -> Floats:
    """Places between classes at -1/2 and 1/2."""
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
    return np.einsum("ij,ij->i", axis, values - (own_mean + other_mean) / 2)
