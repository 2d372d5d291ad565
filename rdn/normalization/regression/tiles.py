"""Smoothing over the chip, on a coarse grid."""

import numpy as np

from rdn.arrays import Floats, Ints
from rdn.kernels import exact_kernel
from rdn.normalization.regression.lookups import group_sums

_TILE = 8  # cells a side
_NEGLIGIBLE = 8  # standard deviations, at which a Gaussian is lost in rounding


def tile_of(x: Ints, y: Ints) -> tuple[Ints, tuple[int, int]]:
    """Each probe's tile, and the shape of the grid."""
    shape = (int(y.max()) // _TILE + 1, int(x.max()) // _TILE + 1)
    return np.ravel_multi_index((y // _TILE, x // _TILE), shape), shape


class TileSums:
    """Sums over the probes near each tile, weighted by a Gaussian that is 1 at the tile itself."""

    def __init__(self, x: Ints, y: Ints, *, reach: float) -> None:
        tile, self._shape = tile_of(x, y)
        self.tile, self.tiles = tile.astype(np.uint32), self._shape[0] * self._shape[1]
        radius = int(_NEGLIGIBLE * reach / _TILE)
        self._weights = np.exp(-np.square(np.arange(-radius, radius + 1) * _TILE / reach) / 2)

    def __call__(self, values: Floats) -> Floats:
        return self.spread(group_sums(self.tile, values, self.tiles))

    def spread(self, sums: Floats) -> Floats:
        """From each tile's own sums, along the first axis, to the sums near it."""
        image = sums.reshape(self._shape[0], -1)
        return window_sums(image, self._weights, sums[0].size).reshape(sums.shape)


@exact_kernel
def window_sums(image: Floats, weights: Floats, depth: int) -> Floats:
    """The sum of the square around each point, weighted down and across by `weights`.

    A point is `depth` consecutive values of a row. All is zero beyond the edges.
    """
    (height, width), radius = image.shape, len(weights) // 2
    sums = np.empty((height, width), image.dtype)
    columns, margin = np.empty(width + 2 * radius * depth, image.dtype), np.uint64(radius * depth)
    for y in range(height):
        for x in range(len(columns)):
            columns[x] = 0
        for row in range(max(y - radius, 0), min(y + radius + 1, height)):
            weight = weights[row - y + radius]
            for x in range(np.uint64(width)):
                columns[margin + x] += weight * image[row, x]
        for x in range(width):
            sums[y, x] = 0
        for shift in range(len(weights)):
            weight, first = weights[shift], np.uint64(shift * depth)
            for x in range(np.uint64(width)):
                sums[y, x] += weight * columns[first + x]
    return sums
