"""The factors whose combinations are the cells, within which samples should be alike."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from rdn.arrays import Bools, Floats, Ints
from rdn.structure.columns import combined

GROUP = "group of samples"  # the factor that stands for groups which no column names
_LEVEL = 0.001  # at which a column is taken to have an effect of its own
_DIMENSIONS = 5  # Genes vary together, so that a distance is worth about this many of them.
_REPLICATED = 0.75  # the share of the samples that a further factor must leave with a replicate


def cell_factors(
    between: Floats,
    labels: pd.DataFrame,
    class_column: str | None,
    groups: Ints,
    is_usable: Bools,
) -> pd.DataFrame:
    """The class; the other `labels` that have an effect of their own; and the `groups`.

    A column is taken only if it divides the cells into parts that have replicates. So one that
    merely disagrees with the class in a sample or two does not hide a wrong label.
    """
    factors = labels.filter([class_column])
    squares = np.square(between[np.ix_(is_usable, is_usable)])
    others = labels.drop(columns=factors.columns)[is_usable]
    while not others.empty:
        cells = combined(factors[is_usable])
        found = {k: _p_value(squares, cells, pd.factorize(each)[0]) for k, each in others.items()}
        if found[best := min(found, key=found.__getitem__)] >= _LEVEL:
            break
        factors, others = factors.join(labels[[best]]), others.drop(columns=[best])
    cells = combined(factors)
    homes = _home_groups(between, cells, groups)
    if combined(pd.DataFrame({0: cells, 1: homes})).max() > cells.max():
        factors[GROUP] = pd.Categorical(homes + 1)
    return factors


def _p_value(squares: Floats, cells: Ints, levels: Ints) -> float:
    """For an effect of the `levels` on the distances within cells; 1 if they cannot be a factor."""
    finer = combined(pd.DataFrame({0: cells, 1: levels}))
    kept = np.flatnonzero((np.bincount(finer)[finer] > 1) & (levels >= 0))
    parts, whole = (len(np.unique(each[kept])) for each in (finer, cells))
    if parts == whole or len(kept) < _REPLICATED * len(cells):
        return 1
    before, after = (_sum_of_squares(squares, each, kept) for each in (cells, finer))
    gained, left = parts - whole, len(kept) - parts
    ratio = max(before - after, 0) / gained / max(after / left, 1e-30)
    return float(fdtrc(_DIMENSIONS * gained, _DIMENSIONS * left, ratio))


def _sum_of_squares(squares: Floats, cells: Ints, kept: Ints) -> float:
    """The squared distances of the `kept` samples from the means of their cells."""
    members = (kept[cells[kept] == cell] for cell in np.unique(cells[kept]))
    return sum(float(squares[np.ix_(each, each)].sum()) / (2 * len(each)) for each in members)


def _home_groups(between: Floats, cells: Ints, groups: Ints) -> Ints:
    """The group in which each sample belongs, which for a wrong label is not where it lies.

    A sample is astray if its cell has most samples in another group, and its group is mostly
    another cell's.
    """
    grouped = np.flatnonzero(groups >= 0)
    nearest = groups[grouped[between[:, grouped].argmin(axis=1)]]
    counts = np.zeros((cells.max() + 1, groups.max() + 1))
    np.add.at(counts, (cells, nearest), 1)
    is_few = 2 * counts <= np.minimum(counts.max(axis=0), counts.max(axis=1, keepdims=True))
    is_astray = (is_few | (counts < 2))[cells, nearest]
    return np.where(is_astray, counts.argmax(axis=1)[cells], nearest)
