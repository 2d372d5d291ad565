"""Ranking probe sets by evidence of change, and scoring the ranking."""

import numpy as np

from rdn.arrays import Floats

FALSE_POSITIVES = 50
_SAM_WINDOWS = 100


def roc_curve(positives: Floats, negatives: Floats) -> Floats:
    """The share of `positives` that outrank the first, second, ... 50th of the `negatives`.

    Scores are ranked by size. A missing score ranks last, and a tie counts half. The mean of the
    curve is the ROC50.

    >>> roc_curve(np.array([3.0, -0.5]), np.array([1.0, 0.1])).tolist()
    [0.5, 1.0]
    """
    true, false = (np.fmax(np.abs(each), -1) for each in (positives, negatives))
    first = max(len(false) - FALSE_POSITIVES, 0)
    worst = np.sort(np.partition(false, first)[first:])[::-1]
    return (np.sign(true[:, None] - worst).mean(axis=0) + 1) / 2


def sam(first: Floats, second: Floats) -> Floats:
    """The SAM statistic (Tusher et al. 2001) between two (arrays, sets) groups."""
    difference = second.mean(axis=0) - first.mean(axis=0)
    squares = len(first) * first.var(axis=0) + len(second) * second.var(axis=0)
    error = np.sqrt((1 / len(first) + 1 / len(second)) * squares / (len(first) + len(second) - 2))
    known = np.isfinite(error)
    return difference / np.maximum(error + _fudge(difference[known], error[known]), 1e-12)


def _fudge(difference: Floats, error: Floats) -> float:
    """The percentile of `error` that makes the statistic's spread most even across its range."""
    if not len(error):
        return 0.0
    candidates = np.percentile(error, np.arange(0, 101, 5))
    spreads = []
    for window in np.array_split(np.argsort(error), min(_SAM_WINDOWS, len(error) // 10 + 1)):
        statistics = difference[window] / np.maximum(error[window] + candidates[:, None], 1e-12)
        centre = np.median(statistics, axis=1, keepdims=True)
        spreads.append(np.median(np.abs(statistics - centre), axis=1))
    variation = np.std(spreads, axis=0) / np.maximum(np.mean(spreads, axis=0), 1e-12)
    return float(candidates[variation.argmin()])
