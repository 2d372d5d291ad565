"""The quantiles of each row of a matrix with missing values. numpy's own loop in Python."""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from rdn.arrays import Floats, Ints

MIN_VALUES = 4  # Fewer have no quartiles to speak of.


class SortedRows:
    """Each row's values in order. Missing ones go last, and are never used."""

    def __init__(self, values: Floats, dtype: DTypeLike = np.float64) -> None:
        self.values: Floats = np.array(values, dtype, order="C")
        self.values.sort()
        self.counts: Ints = np.count_nonzero(~np.isnan(self.values), axis=1)

    def at(self, ranks: Ints) -> Floats:
        """Each row's value of one rank."""
        return self.values[np.arange(len(ranks)), ranks.clip(0, self.values.shape[1] - 1)]

    def quantile(self, share: float) -> Floats:
        """With linear interpolation."""
        rank = share * (self.counts - 1)
        below, above = self.at(np.floor(rank).astype(int)), self.at(np.ceil(rank).astype(int))
        return below + (above - below) * (rank % 1)

    @cached_property
    def median(self) -> Floats:
        return self.quantile(0.5)

    @cached_property
    def quartiles(self) -> tuple[Floats, Floats]:
        return self.quantile(0.25), self.quantile(0.75)

    @cached_property
    def deviations(self) -> Floats:
        """From the median."""
        return self.values - self.median[:, None]

    @cached_property
    def mad(self) -> Floats:
        return SortedRows(np.abs(self.deviations)).median
