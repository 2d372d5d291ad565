"""Damaged cells: speckles, scratches and patches where the scanner's grid slipped.

Such damage has no shape or size to fit, but it makes cells that lie together disagree with their
probe sets. Biology does not, since it moves whole probe sets and their cells lie apart.
"""

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Bools, Floats, at_least
from rdn.chip import Chip
from rdn.normalization.corrections.background import Background
from rdn.normalization.corrections.stage import Corrected, Corrector, StageInput
from rdn.normalization.regression.huber import HUBER_K, robust_scale
from rdn.normalization.regression.lookups import put, take
from rdn.normalization.regression.set_levels import refine_levels
from rdn.normalization.regression.simd import capped_squares, log_ratios
from rdn.normalization.regression.tiles import window_sums

MASK = "damaged_cells"  # The reading that holds an array's mask, packed into bits.

_REACH = 2  # cells to each side
_FAR = 4  # standard deviations; no cell counts for more
# Limits on the mean squared deviation around a cell, which is 1 on an undamaged array.
_ALL_DAMAGED = 6.5
_FAR_ONES_DAMAGED = 3.25
_PRIOR_CELLS = 4  # of no deviation, so that a few cells at an edge prove little


class DamageRepair:
    """Finds an array's damaged cells. It must be as bright as the `reference` array."""

    def __init__(self, reference: Floats, background: Background, chip: Chip) -> None:
        self._reference, self._chip = reference, chip
        self._rest = np.minimum(background.capped, reference)
        self._signal = reference - self._rest
        self._shape = (int(chip.y.max()) + 1 + 2 * _REACH, int(chip.x.max()) + 1 + 2 * _REACH)
        cells = np.ravel_multi_index((chip.y + _REACH, chip.x + _REACH), self._shape)
        self._cells, self._ones = cells.astype(np.uint32), np.ones_like(reference)
        self._weights = 1 / self._own_cells_around()
        self._counts = self._around(self._weights) + _PRIOR_CELLS
        informative = np.flatnonzero(np.diff(chip.starts)[chip.probeset_index] > 1)[::5]
        self._informative = informative.astype(np.uint32)

    def __call__(self, array: Floats) -> tuple[Floats, Bools]:
        """The array with each damaged cell at what its probe set predicts, and which they are.

        Those values only keep later corrections straight. They must get no weight in a summary.
        """
        # In a small batch, many probes of the median array are this array's own.
        own, usual = take(array, self._informative), take(self._reference, self._informative)
        sample = self._informative[differs := own != usual]
        if not len(sample):
            return array, np.zeros(len(array), np.bool_)
        limit = np.float32(HUBER_K * robust_scale(log_ratios(own, usual)[differs]))
        levels = np.zeros(len(self._chip.probesets), np.float32)

        given = (array, self._rest, self._signal, self._ones)
        expected = self._rest + refine_levels(self._chip.starts, *given, limit, 3, levels)
        deviations = log_ratios(array, expected)
        squares = capped_squares(deviations, robust_scale(take(deviations, sample)), _FAR)
        nearby = self._around(squares * self._weights) / self._counts
        damaged = (nearby > _ALL_DAMAGED) | ((nearby > _FAR_ONES_DAMAGED) & (squares == _FAR**2))
        return self._repaired(array, damaged, levels, limit), damaged

    def _repaired(self, array: Floats, damaged: Bools, levels: Floats, limit: np.float32) -> Floats:
        """The levels of the probe sets that are hit are refitted without their damaged cells."""
        if not damaged.any():
            return array
        hit = np.zeros(len(levels), np.bool_)
        hit[self._chip.probeset_index[damaged]] = True
        sizes = np.diff(self._chip.starts)
        probes, starts = np.flatnonzero(hit.repeat(sizes)), np.append(0, sizes[hit].cumsum())
        rest, lost = self._rest[probes], damaged[probes]
        given = (array[probes], rest, self._signal[probes], (~lost).astype(np.float32))
        expected = rest + refine_levels(starts, *given, limit, 2, levels[hit])
        repaired = array.copy()
        repaired[probes[lost]] = at_least(expected[lost], 1)
        return repaired

    def _own_cells_around(self) -> Floats:
        """On old chips a probe set's cells do lie together. It then counts as one cell."""
        sets = np.full(self._shape, -1, np.int32)
        sets.ravel()[self._cells] = self._chip.probeset_index
        boxes = np.lib.stride_tricks.sliding_window_view(sets, (2 * _REACH + 1,) * 2)
        counts = np.zeros(boxes.shape[:2], np.uint8)
        for down, across in np.ndindex(boxes.shape[2:]):
            counts += boxes[..., down, across] == boxes[..., _REACH, _REACH]
        return counts[self._chip.y, self._chip.x].astype(np.float32)

    def _around(self, values: Floats) -> Floats:
        """The sum of the box around each probe."""
        image = np.zeros(self._shape, np.float32)
        put(values, self._cells, image.ravel())
        return take(window_sums(image, np.ones(2 * _REACH + 1, np.float32), 1), self._cells)


def make_stage(given: StageInput) -> Corrector:
    repair = DamageRepair(given.reference, given.background, given.chip)

    def stage(array: Floats) -> Corrected:
        repaired, damaged = repair(array)
        share = np.count_nonzero(damaged) / len(damaged)
        return Corrected(repaired, {"damaged_share": share, MASK: np.packbits(damaged)})

    return stage


def unpack(packed: NDArray[np.uint8], probes: slice) -> Bools:
    """The `probes`' part of one `MASK`, or of a row of them for each array."""
    first, skipped = divmod(probes.start, 8)
    bits = np.unpackbits(packed[..., first : -(-probes.stop // 8)], axis=-1)
    return bits[..., skipped : skipped + probes.stop - probes.start].view(np.bool_)
