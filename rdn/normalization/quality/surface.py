"""The chip as a surface of cells, on which damage is sought."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy

from rdn.arrays import Floats, Ints, blocks
from rdn.cache import cached
from rdn.chip import Chip
from rdn.normalization.methods import MIN_SEQUENCES
from rdn.normalization.regression.lookups import group_sums
from rdn.normalization.regression.sequence_design import SequenceDesign
from rdn.normalization.regression.tiles import tile_of

_RIDGE = 1.0  # in probes
_ROWS_NEAR = 61


class Surface:
    """Each cell once, in reading order, however many probe sets list it; and tiles of cells."""

    def __init__(self, chip: Chip) -> None:
        self._chip, self.probes = chip, chip.cell_probes.astype(np.uint32)  # a probe of each cell
        x, y = chip.x[self.probes], chip.y[self.probes]
        tile, self.shape = tile_of(x, y)
        self.tile = tile.astype(np.uint32)
        self.sizes = np.bincount(tile, minlength=np.prod(self.shape)).reshape(self.shape)
        # The cells whose successor lies beside them, and is of another probe set.
        is_paired = (np.diff(x) == 1) & (np.diff(chip.probeset_index[self.probes]) != 0)
        self._paired = is_paired.astype(np.float32)
        self.pairs = self.sums(self._paired, slice(-1))

    def sums(self, values: Floats, cells: Ints | slice = slice(None)) -> Floats:
        """Each tile's sum of the `values` of those `cells`."""
        return group_sums(self.tile[cells], values, self.sizes.size).reshape(self.shape)

    def means(self, values: Floats) -> Floats:
        return self.sums(values) / np.maximum(self.sizes, 1)

    def neighbour_products(self, values: Floats) -> Floats:
        """Each tile's mean product of the `values` of two cells that lie side by side."""
        products = values[:-1] * values[1:]
        products *= self._paired
        return self.sums(products, slice(-1)) / np.maximum(self.pairs, 1)

    def without_sequence(self, values: Floats, limit: float) -> Floats:
        """The cells' `values`, less what their sequences explain.

        On most 3' chips, probes of like sequence lie in bands, so an effect of sequence looks like
        scratches, and a gradient like an effect of sequence. Only differences within tiles tell
        them apart. None of those counts for more than `limit`.
        """
        if not self._regression:  # With no sequences, a band is a row unlike those near it.
            y = self._chip.y[self.probes]
            _, row, sizes = np.unique(y, return_inverse=True, return_counts=True)
            means = np.bincount(row, values.clip(-limit, limit)) / sizes
            bands = means - scipy.ndimage.median_filter(means, _ROWS_NEAR, mode="nearest")
            return values - bands.astype(np.float32)[row]
        design, inverse = self._regression
        within = values - self.means(values).astype(np.float32).take(self.tile)
        [pulls] = design.transposed_times(within.clip(-limit, limit))
        [effect] = design.times(inverse @ pulls)
        return values - (effect - effect.mean())

    @cached_property
    def _regression(self) -> tuple[SequenceDesign, Floats] | None:
        if self._chip.has_sequence.sum() < MIN_SEQUENCES:
            return None
        design = SequenceDesign(self._chip).subset(self.probes)
        identity = [each.tobytes() for each in (self._chip.sequences, self.probes, self.tile)]
        return design, cached("tile-design", identity, lambda: self._invert(design))["inverse"]

    def _invert(self, design: SequenceDesign) -> dict[str, Any]:
        """The inverse of the design's products within tiles."""
        order, sizes = np.argsort(self.tile), self.sizes[self.sizes > 0]
        starts, gram = np.append(0, sizes.cumsum()), _RIDGE * np.eye(design.rank)
        for tiles in blocks(len(sizes), 128):
            rows = design.rows(order[starts[tiles.start] : starts[tiles.stop]])
            sums = np.add.reduceat(rows, starts[tiles] - starts[tiles.start])
            rows -= (sums / sizes[tiles, None]).repeat(sizes[tiles], axis=0)
            gram += rows.T @ rows
        return {"inverse": np.linalg.inv(gram)}
