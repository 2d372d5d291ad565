"""Whether a scan is of this chip: its name, its size, and whether its cells follow the layout."""

from typing import NamedTuple

import numpy as np

from rdn.arrays import Floats, Ints
from rdn.chip import Chip, names
from rdn.errors import InputError, option
from rdn.io import Cel
from rdn.normalization.regression.huber import median

_SAMPLE = 6000  # probes
_FEWEST_PROBES = 1500
_MIDDLE = slice(8, 17)  # The bases that count most for binding.
# A share of the variance. Real arrays of any tissue reach 0.05; another chip's stay under 0.002.
_CHANCE = 0.01
_FAR_BETTER = 1.5  # On real arrays, the true cells score three times as high as shifted ones.


class Agreement(NamedTuple):
    """Whether an array's intensities follow the chip; None where it has too few probes to tell."""

    with_sequences: bool | None
    with_probesets: bool | None


class AgreementTest:
    """A test by ranks, which neither a tissue's few bright genes nor a dim scan can weaken."""

    def __init__(self, chip: Chip) -> None:
        known = np.flatnonzero(chip.has_sequence)
        self._known = known[:: max(len(known) // _SAMPLE, 1)]
        sequences = chip.sequences[self._known]
        counts = [
            (part == base).sum(axis=1)
            for part in (sequences, sequences[:, _MIDDLE])
            for base in range(3)
        ]
        self._basis = np.linalg.qr(np.column_stack([np.ones(len(sequences)), *counts]))[0][:, 1:]
        paired = np.flatnonzero(np.diff(chip.probeset_index) == 0)
        self._paired = paired[:: max(len(paired) // _SAMPLE, 1)]

    def __call__(self, array: Floats) -> Agreement:
        by_sequence = by_set = None
        if len(self._known) >= _FEWEST_PROBES:
            explained = np.square(_unit_ranks(array[self._known]) @ self._basis).sum()
            by_sequence = bool(explained - self._basis.shape[1] / len(self._known) > _CHANCE)
        if len(self._paired) >= _FEWEST_PROBES:
            likeness = _unit_ranks(array[self._paired]) @ _unit_ranks(array[self._paired + 1])
            by_set = bool(likeness > np.sqrt(_CHANCE))
        return Agreement(by_sequence, by_set)


def _unit_ranks(values: Floats) -> Floats:
    order = np.argsort(values)
    ranks = np.empty(len(values))
    ordered = values[order]
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    ranks[order] = np.maximum.accumulate(np.arange(len(values)) * is_new)  # Ties get the lowest.
    ranks -= ranks.mean()
    return ranks / (np.linalg.norm(ranks) or 1)


def check_type(cel: Cel, chip: Chip, given: str | None) -> str:
    """The array's type. `given` is the user's word that the chip is this array's."""
    stated = cel.chip_type or given
    if stated is None:
        raise InputError(f"states no chip type; if it is a {chip.chip_type}, say so in --chip-type")
    if refusal := names.refusal(stated):
        raise InputError(refusal)
    if not given and not names.compatible(stated, chip.chip_type):
        raise InputError(
            f"is a {stated} array, but the chip files or model are for {chip.chip_type} "
            f"(if that is only another name for the chip, add {option('--chip-type', stated)})"
        )
    return stated


def check_shape(cel: Cel, chip: Chip, extent: tuple[int, int]) -> None:
    rows, cols = cel.intensities.shape
    if chip.rows and (rows, cols) != (chip.rows, chip.cols):
        raise InputError(f"has {cols} x {rows} cells, but the layout has {chip.cols} x {chip.rows}")
    if rows < extent[0] or cols < extent[1]:
        raise InputError(f"has {cols} x {rows} cells, too few for the probes in the probe table")


def check_signal(array: Floats) -> float:
    """The median intensity, of an array that has something to normalize."""
    known = array[~np.isnan(array)] if np.isnan(array.min()) else array
    middle = median(known)
    furthest = max(np.count_nonzero(known < middle), np.count_nonzero(known > middle))
    if not middle > 1 or furthest <= len(known) // 4:
        raise InputError(f"is blank: half of its probes or more read {middle:g} or less")
    return middle


def check_vouched_for(agreement: Agreement, stated: str) -> None:
    """Where only the user's word ties the chip files to an array, its cells must bear that out."""
    if False in agreement:
        what = "sequences" if agreement.with_sequences is False else "probe sets"
        raise InputError(
            f"is a {stated} array whose intensities do not follow the {what} of the chip files or "
            "model, so those are another chip's"
        )


def coordinate_mistake(cells: Floats, chip: Chip) -> str | None:
    """A probe table alone has no layout to go by, but the probes of a set are alike in level."""
    mistakes = {
        "has x and y the wrong way round; swap those columns": (chip.y, chip.x),
        "counts x and y from 1, not from 0; subtract 1 from both": (chip.x - 1, chip.y - 1),
    }
    given = _coherence(cells, chip, chip.x, chip.y)
    better = (
        text
        for text, (x, y) in mistakes.items()
        if _coherence(cells, chip, x, y) > _FAR_BETTER * given
    )
    return next(better, None) if chip.n_probes >= _FEWEST_PROBES else None


def _coherence(cells: Floats, chip: Chip, x: Ints, y: Ints) -> float:
    """The share of the variance of log intensity that lies between sets."""
    if min(x.min(), y.min()) < 0 or x.max() >= cells.shape[1] or y.max() >= cells.shape[0]:
        return 0
    logs = np.log2(np.fmax(cells[y, x], 1))
    return 1 - float(chip.within_sets(logs).var()) / max(float(logs.var()), 1e-9)
