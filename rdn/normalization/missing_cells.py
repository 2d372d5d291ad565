"""Cells that could not be read.

The corrections need a whole array, so each such cell gets the value that its probe set and the
other arrays predict, which pulls no fit either way. Summarization then gives it no weight.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from rdn.arrays import Bools, Floats, Ints
from rdn.chip import Chip
from rdn.compute.workspace import Matrix, PieceResult, Workspace

_LEVEL_STEP = 64  # Every so many probes tell an array's brightness.


@dataclass(frozen=True)
class MissingCells:
    probes: Mapping[int, Ints] = field(default_factory=dict)  # by array, for those that have any

    def mask(self, arrays: Ints, probes: slice) -> Bools | None:
        """The missing cells in a block of the batch; None if there are none."""
        inside = {
            array: found - probes.start
            for array, own in self.probes.items()
            if len(found := own[(own >= probes.start) & (own < probes.stop)])
        }
        if not inside:
            return None
        mask = np.zeros((len(arrays), probes.stop - probes.start), np.bool_)
        for array, found in inside.items():
            mask[np.ix_(arrays == array, found)] = True
        return mask

    def fill(self, space: Workspace, batch: Matrix, chip: Chip, brightness: Floats) -> None:
        """Replace the batch's NaNs. `brightness` is each array's median."""

        def work(sets: Iterable[int]) -> PieceResult:
            for k in sets:
                probes = slice(*chip.starts[k : k + 2].tolist())
                block = np.array(batch[:, probes])
                gaps = self.mask(np.arange(len(block)), probes)
                assert gaps is not None
                reference = median_of_known(np.where(gaps, np.nan, block).T / brightness, default=1)
                for row in np.flatnonzero(gaps.any(axis=1)).tolist():
                    filled = _filled(block[row], gaps[row], reference * brightness[row])
                    batch[row : row + 1, probes] = filled[None]
            return {}

        if self.probes:
            sets = chip.probeset_index[np.concatenate(list(self.probes.values()))]
            space.step("filling", work, [np.unique(sets).tolist()])

    def blank_lost_sets(self, matrices: Iterable[Matrix], chip: Chip) -> None:
        """A probe set with no readable cell on an array has no value there."""
        for matrix in matrices:
            for array, probes in self.probes.items():
                sets, counts = np.unique(chip.probeset_index[probes], return_counts=True)
                for k in sets[counts == np.diff(chip.starts)[sets]].tolist():
                    matrix[array : array + 1, k : k + 1] = np.full((1, 1), np.nan, np.float32)


def fill_array(array: Floats, missing: Ints, reference: Floats, chip: Chip) -> Floats:
    """One array with its missing cells filled in, going by a model's `reference` array."""
    filled = array.copy()
    scale = np.nanmedian(array[::_LEVEL_STEP] / reference[::_LEVEL_STEP])
    for k in np.unique(chip.probeset_index[missing]):
        probes = slice(*chip.starts[k : k + 2])
        filled[probes] = _filled(array[probes], np.isnan(array[probes]), reference[probes] * scale)
    return filled


def median_of_known(rows: Floats, *, default: float) -> Floats:
    """Each row's median, of its values that are not NaN."""
    return np.nanmedian(np.where(np.isnan(rows).all(axis=1, keepdims=True), default, rows), axis=1)


def _filled(values: Floats, gaps: Bools, expected: Floats) -> Floats:
    ratio = 1 if gaps.all() else np.median(values[~gaps] / expected[~gaps])
    return np.where(gaps, np.maximum(expected * ratio, 1), values).astype(np.float32)
