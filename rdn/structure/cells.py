"""The factors whose combinations are the cells, within which samples should be alike."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from rdn.arrays import Bools, Floats, Ints
from rdn.structure.columns import combined

GROUP = "group of samples"  # the factor that stands for groups which no column names
_LEVEL = 0.001  # at which a column is taken to have an effect of its own
_LEVEL_OF_FEW = 0.05  # at which a few samples of a cell are taken to be a cell of their own
_DIMENSIONS = 5  # Genes vary together, so that a distance is worth about this many of them.
_MOST = 0.75  # of the samples


def cell_factors(
    between: Floats,
    labels: pd.DataFrame,
    class_column: str | None,
    groups: Ints,
    is_usable: Bools,
    batches: Collection[str] = (),
) -> pd.DataFrame:
    """The class; the other `labels` that have an effect of their own; and the `groups`.

    A factor must divide the cells into parts that have replicates. Samples that are astray get
    the level of their cell, so that wrong labels neither make a factor nor hide in one. Only
    `batches` can follow the class in all but a few samples without any label being wrong.
    """
    factors = labels.filter([class_column])
    if not is_usable.any():
        return factors
    squares = np.square(between[np.ix_(is_usable, is_usable)])
    others = labels.drop(columns=factors.columns)
    while not others.empty:
        cells, known, found = combined(factors[is_usable]), known_cells(factors[is_usable]), {}
        for name in others:
            levels, names = pd.factorize(others[name][is_usable])
            homes = levels if name in batches else _homes(squares, known, levels)
            is_astray = homes != levels
            if (p_value := _p_value(squares, cells, np.where(is_astray, -1, levels))) < _LEVEL:
                column = others[name].copy()
                column.iloc[np.flatnonzero(is_usable)[is_astray]] = names[homes[is_astray]]
                found[p_value, len(names)] = column
        if not found:
            break
        best = found[min(found)]
        factors, others = factors.join(best), others.drop(columns=[best.name])
    if groups.max() > 0:
        cells, grouped = combined(factors), np.flatnonzero(groups >= 0)
        homes = _homes(np.square(between), known_cells(factors), groups)
        # A stray goes with the nearest sample of its cell.
        to_mates = np.where(cells[:, None] == cells[grouped], between[:, grouped], np.inf)
        homes = np.where(groups < 0, homes[grouped[to_mates.argmin(axis=1)]], homes)
        # The gaps around groups have shown their effect, and only replicates are still needed.
        if _p_value(squares, cells[is_usable], homes[is_usable]) < 1:
            factors[GROUP] = pd.Categorical(homes + 1)
    return factors


def known_cells(factors: pd.DataFrame) -> Ints:
    """Each sample's cell, or -1 if it lacks a label."""
    return np.where(factors.isna().any(axis=1), -1, combined(factors))


def find_strata(
    between: Floats, classes: Ints, columns: pd.DataFrame, batches: Collection[str] = ()
) -> Ints:
    """The levels of the finest column that crosses the classes and outweighs them, as donors can.

    Most samples then lie nearer to another class of their own level than to their own class at
    any other level. If there is no such column, all samples are of one stratum.
    """
    strata: Ints = np.zeros(len(classes), np.intp)
    squares, is_mate = np.square(between), classes == classes[:, None]
    for name in columns:
        levels = combined(columns[[name]])
        if not strata.max() < levels.max() < _MOST * len(levels) - 1:
            continue
        homes = levels if name in batches else _homes(squares, classes, levels)
        is_level = homes == homes[:, None]
        across_classes, across_levels = (
            squares.min(axis=1, where=each, initial=np.inf)
            for each in (is_level & ~is_mate, is_mate & ~is_level)
        )
        if np.mean((across_classes < across_levels) & (across_levels < np.inf)) >= _MOST:
            strata = levels
    return strata


def _homes(squares: Floats, cells: Ints, levels: Ints) -> Ints:
    """The level at which each sample belongs, which for a wrong label is not where it stands.

    Samples are astray if they are few both in their cell and at their level, and are just like
    the others there. They are not if their cell and those others meet at some other level too.
    """
    counts = np.zeros((cells.max() + 2, levels.max() + 2))
    np.add.at(counts, (cells, levels), 1)
    counts[-1] = counts[:, -1] = 0  # Samples that lack a cell or a level say nothing.
    is_few = 2 * counts <= np.minimum(counts.max(axis=0), counts.max(axis=1, keepdims=True))
    is_few &= counts > 0
    if not is_few.any():
        return levels
    many = np.where(is_few, 0, counts)
    astray = np.flatnonzero((is_few & (many @ many.T @ many == 0))[cells, levels])
    is_host = (levels == levels[astray, None]) & ~is_few[cells, levels]
    hosts = cells.copy()
    hosts[astray] = cells[np.where(is_host, squares[astray], np.inf).argmin(axis=1)]
    if _p_value(squares, _crossed(hosts, levels), cells) < _LEVEL_OF_FEW:
        return levels
    homes = levels.copy()
    # Of its cell's levels, the nearest: a cell that is no factor's yet can have several.
    is_home = (cells == cells[astray, None]) & (many[cells, levels] > 0)
    homes[astray] = levels[np.where(is_home, squares[astray], np.inf).argmin(axis=1)]
    return homes


def _crossed(first: Ints, second: Ints) -> Ints:
    return np.unique(first * (second.max() + 2) + second, return_inverse=True)[1]


def _p_value(squares: Floats, cells: Ints, levels: Ints) -> float:
    """For an effect of the `levels` on the distances within cells; 1 if they cannot be a factor."""
    finer = _crossed(cells, levels)
    kept = np.flatnonzero((np.bincount(finer)[finer] > 1) & (levels >= 0))
    parts, whole = (len(np.unique(each[kept])) for each in (finer, cells))
    if parts == whole or len(kept) < _MOST * len(cells):
        return 1
    before, after = (_sum_of_squares(squares, each, kept) for each in (cells, finer))
    gained, left = parts - whole, len(kept) - parts
    ratio = max(before - after, 0) / gained / max(after / left, 1e-30)
    return float(fdtrc(_DIMENSIONS * gained, _DIMENSIONS * left, ratio))


def _sum_of_squares(squares: Floats, cells: Ints, kept: Ints) -> float:
    """The squared distances of the `kept` samples from the means of their cells."""
    members = (kept[cells[kept] == cell] for cell in np.unique(cells[kept]))
    return sum(float(squares[np.ix_(each, each)].sum()) / (2 * len(each)) for each in members)
