"""Carrying a change in expression, where it is tested, over to the signal scale."""

import numpy as np
from scipy.special import ndtri

from rdn.arrays import Floats
from rdn.differential.fit import CONFIDENCE

# No number of replicates removes these two, which are standard deviations as shares: of the part of
# a fold change that is owed to undoing background and saturation, and of the whole.
_ERROR_OF_CORRECTION = 0.2
ERROR_OF_RESPONSE = 0.08


def slope_of_signal(expression: Floats, signal: Floats) -> Floats:
    """The slope of each gene's signal on its expression, which is all but a function of it.

    Background and saturation only ever shrink a change, so the slope is at least 1.
    """
    is_known = ~np.isnan(expression + signal)
    count = np.maximum(is_known.sum(axis=0), 1)
    x, y = (
        np.where(is_known, each - each.sum(axis=0, where=is_known) / count, 0)
        for each in (expression, signal)
    )
    squares, products = (np.einsum("ij,ij->j", x, each) for each in (x, y))
    return np.maximum(products / np.maximum(squares, 1e-12), 1)


def widened(change: Floats, reach: Floats, factor: Floats) -> tuple[Floats, Floats]:
    """An interval's ends, with the scale's own error as a factor, which cannot carry one over 0."""
    share = np.hypot(_ERROR_OF_CORRECTION * (1 - 1 / factor), ERROR_OF_RESPONSE)
    of_scale = ndtri((1 + CONFIDENCE) / 2) * share
    ends = []
    for side in (-1, 1):
        end = change + side * reach
        is_same_side = end * change > 0
        of_sampling = np.log(np.divide(end, change, where=is_same_side, out=np.ones_like(end)))
        total = side * np.sign(change) * np.hypot(of_sampling, of_scale)
        ends.append(np.where(is_same_side, change * np.exp(total), end))
    return ends[0], ends[1]
