"""What both methods are given, and what they return."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from rdn.arrays import Bools, Floats, Ints, blocks

THETA_RANGE = (0.01, 1000)
_T_GRID = np.linspace(0, 8, 2**15 + 1)  # in arcsinh(z)


@dataclass(frozen=True)
class Observations:
    values: Floats  # raw counts, or log2 values; NaN where missing
    is_counts: bool
    size: Floats  # per sample; ones for continuous data
    design: Floats  # (samples, columns): an intercept, then the covariates
    noise: Floats | None = None  # the known measurement variance of continuous values
    signal: Floats | None = None  # the scale for fold changes, if it is another

    def logs(self, dtype: type[np.floating[Any]] = np.float64) -> Floats:
        """The logs, in a new array."""
        logs = self.values.astype(dtype, order="C")
        if self.is_counts:
            logs /= self.size.astype(dtype)
            np.log(np.add(logs, 1, out=logs), out=logs)  # It is twice as fast as log1p.
        return logs

    def samples(self, chosen: Bools | Ints) -> "Observations":
        if len(self.size[chosen]) == len(self.size):
            return self  # A copy of a large cohort would be most of the memory used.
        layers = (None if each is None else each[:, chosen] for each in (self.noise, self.signal))
        values, size, design = self.values[:, chosen], self.size[chosen], self.design[chosen]
        return Observations(values, self.is_counts, size, design, *layers)


class Predictions(NamedTuple):
    expected: Floats
    p_values: Floats  # NaN where the value is missing


def t_p_value(z: Floats, freedom: float, alternative: str) -> Floats:
    """A p-value of t, interpolated to a millionth of itself, as the exact one is slow."""
    log_tails, slopes = _t_table(freedom)
    place = np.arcsinh(np.abs(z, dtype=float)) / _T_GRID[1]
    index = np.fmin(place, len(slopes) - 1).astype(np.intp)
    tail = np.exp(log_tails[index] + slopes[index] * (place - index))
    if alternative == "both":
        return 2 * tail
    return np.where((z < 0) == (alternative == "less"), tail, 1 - tail)


@lru_cache(maxsize=4)
def _t_table(freedom: float) -> tuple[Floats, Floats]:
    """The log tail is nearly straight in arcsinh(z), and beyond the table's end quite so."""
    log_tails = np.log(np.maximum(stdtr(freedom, -np.sinh(_T_GRID)), np.finfo(float).tiny))
    return log_tails, np.diff(log_tails)


def fill_with_means(values: Floats) -> Floats:
    missing = np.isnan(values)
    return np.where(missing, row_means(values)[:, None], values) if missing.any() else values


def row_means(values: Floats, where: Bools | None = None) -> Floats:
    """Each row's mean over its values that are not NaN, or 0 if there is none."""
    known = ~np.isnan(values) if where is None else where & ~np.isnan(values)
    return values.sum(axis=1, where=known, dtype=float) / np.maximum(known.sum(axis=1), 1)


def nb_deviance(counts: Floats, mean: Floats, theta: Floats) -> Floats:
    half = counts * np.log(np.maximum(counts, 1e-9) / mean)
    half -= (counts + theta) * np.log((counts + theta) / (mean + theta))
    return np.maximum(2 * half, 0)


def gene_blocks(values: Floats) -> list[slice]:
    """Blocks of rows that are small enough to stay in the processor's cache."""
    return blocks(len(values), max(2**16 // values.shape[1], 16))


def true_cells(mask: Bools) -> tuple[Ints, Ints]:
    """The rows and columns that `np.nonzero` gives, in any order, in a tenth of its time."""
    if mask.flags.f_contiguous:
        return np.divmod(np.flatnonzero(mask.T), len(mask))[::-1]
    return np.divmod(np.flatnonzero(mask), mask.shape[1])
