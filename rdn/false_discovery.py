"""Adjusting p-values for their number. scipy's function allows no NaN, and is slow to import."""

import numpy as np

from rdn.arrays import Floats


def benjamini_hochberg(p_values: Floats) -> Floats:
    """Adjusted over the values that are not NaN.

    >>> benjamini_hochberg(np.array([0.04, np.nan, 0.01])).tolist()
    [0.04, nan, 0.02]
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full_like(p_values, np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def benjamini_yekutieli(p_values: Floats) -> Floats:
    """Each column, adjusted over its values that are not NaN, whatever their dependence."""
    adjusted = p_values.T.copy()
    for column in adjusted:
        tests = np.count_nonzero(~np.isnan(column))
        column *= np.sum(1 / np.arange(1, tests + 1))
        small = np.flatnonzero(column < 1)  # The others come to 1, and need no sorting.
        column[small] = benjamini_hochberg(column[small]) * tests / max(len(small), 1)
    return np.minimum(adjusted, 1, out=adjusted).T
