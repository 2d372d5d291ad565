"""How closely two columns of the sheet, or a column and a component, go together."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from rdn.arrays import Floats
from rdn.differential.design import ALIASED
from rdn.io.tables.columns import has_labels


@dataclass(frozen=True)
class Association:
    share: float  # R²; for two columns of labels, the mean squared canonical correlation
    adjusted_share: float  # less what chance gives
    p_value: float
    is_complete: bool  # Some of the one is wholly explained by the other.


def associate(
    first: "pd.Series[Any]", second: "pd.Series[Any]", given: Floats | None = None
) -> Association | None:
    """Over the samples that have both, and beyond the columns of `given`.

    None if that leaves nothing to judge by. One far-off sample can make any two columns of numbers
    go together, so the p-value is the larger of those from the values and from their ranks.
    """
    known = (first.notna() & second.notna()).to_numpy()
    ones = np.ones((known.sum(), 1))
    base = _basis(ones if given is None else np.hstack([ones, given[known]]))
    first, second = first[known], second[known]
    on_values = _pillai(coded(first), coded(second), base)
    on_ranks = _pillai(coded(first, ranked=True), coded(second, ranked=True), base)
    if on_values and on_ranks and on_ranks.p_value > on_values.p_value:
        return replace(on_values, p_value=on_ranks.p_value)
    return on_values


def coded(column: "pd.Series[Any]", *, ranked: bool = False) -> Floats:
    if not has_labels(column):
        return (column.rank() if ranked else column).to_numpy(float)[:, None]
    codes = column.cat.codes.to_numpy()
    return (codes[:, None] == np.unique(codes)).astype(float)


def rank(columns: Floats) -> int:
    return _basis(columns).shape[1]


def _basis(columns: Floats, beyond: Floats | None = None) -> Floats:
    """Orthonormal, for what the columns span outside another basis."""
    lengths = np.linalg.norm(columns, axis=0)
    units = columns / np.where(lengths > 0, lengths, 1)
    if beyond is not None:
        units = units - beyond @ (beyond.T @ units)
    directions, sizes, _ = np.linalg.svd(units, full_matrices=False)
    return directions[:, sizes > ALIASED]


def _pillai(first: Floats, second: Floats, base: Floats) -> Association | None:
    """Pillai's trace, whose F is the usual one when either side is a single column."""
    first, second = _basis(first, base), _basis(second, base)
    fewer, more = sorted((first.shape[1], second.shape[1]))
    room = len(base) - base.shape[1]
    if not fewer or room <= more:
        return None
    squares = np.square(np.linalg.svd(first.T @ second, compute_uv=False)).clip(0, 1)
    share, chance = float(squares.mean()), more / room
    f = share / chance / (max(1 - share, ALIASED**2) / (1 - chance))
    p_value = float(fdtrc(fewer * more, fewer * (room - more), f))
    adjusted = max((share - chance) / (1 - chance), 0)
    return Association(share, adjusted, p_value, bool(squares[0] > 1 - ALIASED))
