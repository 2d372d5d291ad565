"""Smoothing over the chip, on a coarse grid."""

import numpy as np

from rdn.arrays import Floats, Ints
from rdn.normalization.regression.lookups import group_sums

_TILE = 8  # cells a side


def tile_of(x: Ints, y: Ints) -> tuple[Ints, tuple[int, int]]:
    """Each probe's tile, and the shape of the grid."""
    shape = (int(y.max()) // _TILE + 1, int(x.max()) // _TILE + 1)
    return np.ravel_multi_index((y // _TILE, x // _TILE), shape), shape


class TileSums:
    """Sums over the probes near each tile, weighted by a Gaussian that is 1 at the tile itself."""

    def __init__(self, x: Ints, y: Ints, *, reach: float) -> None:
        tile, self._shape = tile_of(x, y)
        self.tile, self.tiles = tile.astype(np.uint32), self._shape[0] * self._shape[1]
        distances = (np.subtract.outer(np.arange(n), np.arange(n)) * _TILE for n in self._shape)
        self._down, self._across = (np.exp(-np.square(each / reach) / 2) for each in distances)

    def __call__(self, values: Floats) -> Floats:
        return self.spread(group_sums(self.tile, values, self.tiles))

    def spread(self, sums: Floats) -> Floats:
        """From each tile's own sum, along the last axis, to the sum near it."""
        grids = sums.reshape(-1, *self._shape)
        return (self._down @ grids @ self._across).reshape(sums.shape)
