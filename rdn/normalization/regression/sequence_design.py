"""The sequence design ``C``: 230 B-spline columns that describe a probe's sequence.

``C`` is never stored. A probe's row is a sum of 11 rows of a small table: one for each of eight
overlapping 4-mers, and one for the base composition of each of three ranges. Products with ``C``
then cost 11 look-ups a probe, in place of 230 multiplications, and stay in the processor's cache.
"""

from copy import copy
from itertools import combinations, product
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from rdn.arrays import Bools, Bytes, Floats, Ints, blocks
from rdn.cache import cached
from rdn.chip import Chip, dna
from rdn.kernels import kernel
from rdn.normalization.regression.designs import orthonormalizer
from rdn.normalization.regression.lookups import LOOKUPS, gather, scatter

_SPLINES = 5
_WORD = 4
_WORD_STARTS = range(0, dna.PROBE_LENGTH - 1, _WORD - 1)
_RANGES = {"1-25": slice(0, 25), "1-13": slice(0, 13), "14-25": slice(13, 25)}
_LETTER_SETS = [*dna.BASES, *map("".join, combinations(dna.BASES, 2))]
assert len(_WORD_STARTS) + len(_RANGES) == LOOKUPS

COLUMNS = [
    *(f"{pair} position {k}" for pair, k in product(dna.DINUCLEOTIDES, range(_SPLINES))),
    *(f"{s} count {r} {k}" for r, s, k in product(_RANGES, _LETTER_SETS, range(_SPLINES))),
]
_FACTORS: WeakKeyDictionary[Chip, dict[str, Any]] = WeakKeyDictionary()  # Several steps need them.


class SequenceDesign:
    """``C`` as a `ProbeDesign`. A probe without a sequence gets the chip's mean row."""

    def __init__(self, chip: Chip) -> None:
        if (parts := _FACTORS.get(chip)) is None:
            parts = _FACTORS[chip] = cached(
                "sequence-design",
                [chip.sequences.tobytes()],
                lambda: _factorize(chip.sequences, chip.has_sequence),
            )
        self._lookups: Ints = parts["lookups"]
        self._table: Floats = parts["table"]
        self.to_named: Floats = parts["to_named"]
        self.leverage: Floats = parts["leverage"]
        self.rank = self.to_named.shape[1]

    def times(self, *coefficients: Floats) -> list[Floats]:
        tables = [np.dot(self._table, each.astype(np.float32)) for each in coefficients]
        return list(gather(self._lookups, tables))

    def transposed_times(self, *values: Floats) -> list[Floats]:
        tables = scatter(self._lookups, list(values), len(self._table))
        return [np.dot(each, self._table) for each in tables]

    def rows(self, probes: Ints) -> Floats:
        return _rows(self._lookups[probes], self._table)

    def subset(self, probes: Ints) -> Self:
        part = copy(self)
        part._lookups, part.leverage = self._lookups[probes], self.leverage[probes]
        return part


def spline_basis(values: Floats | Ints, low: float, high: float) -> Floats:
    """Five clamped cubic B-splines on evenly spaced knots from `low` to `high`."""
    # With one inner knot, each half is a cubic Bézier curve; these are its control points.
    left = np.array(
        [[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0.5, 0.5, 0, 0], [0, 0.25, 0.5, 0.25, 0]]
    )
    u = (np.asarray(values, np.float64) - low) / max(high - low, 1)
    t = 2 * np.minimum(u, 1 - u)[:, None]
    basis = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ left
    return np.where(u[:, None] <= 0.5, basis, basis[:, ::-1])


def _factorize(sequences: Bytes, has_sequence: Bools) -> dict[str, Any]:
    known_lookups, table = _tabulate(sequences[has_sequence])
    pieces = blocks(len(known_lookups), 4096)
    gram = np.zeros((len(COLUMNS), len(COLUMNS)))
    for piece in pieces:
        rows = _rows(known_lookups[piece], table)
        gram += rows.T @ rows
    to_named = orthonormalizer(gram / len(known_lookups))

    mean_row = np.bincount(known_lookups.ravel()) / len(known_lookups)
    mean_row = mean_row @ table[: len(mean_row)]
    lookups = np.full((len(sequences), LOOKUPS), len(table), np.uint16)
    lookups[has_sequence] = known_lookups
    table = (np.vstack([table, mean_row / LOOKUPS]) @ to_named).astype(np.float32)
    leverage = np.concatenate(
        [np.square(_rows(lookups[each], table)).mean(axis=1) for each in blocks(len(lookups), 4096)]
    )
    return {"lookups": lookups, "table": table, "to_named": to_named, "leverage": leverage}


def _tabulate(sequences: Bytes) -> tuple[Ints, Floats]:
    """The table, in the named columns, and which of its rows each probe adds up."""
    parts = [_word_rows(sequences, start) for start in _WORD_STARTS]
    parts += [_composition_rows(sequences, number) for number in range(len(_RANGES))]
    offsets = np.cumsum([0] + [len(rows) for _, rows in parts[:-1]])
    lookups = np.column_stack([index for index, _ in parts]) + offsets
    return lookups.astype(np.uint16), np.vstack([rows for _, rows in parts])


def _word_rows(sequences: Bytes, start: int) -> tuple[Ints, Floats]:
    shape = (dna.UNKNOWN_BASE + 1,) * _WORD
    keys = np.ravel_multi_index(tuple(sequences[:, start : start + _WORD].T), shape)
    occurs = np.bincount(keys) > 0
    words = np.column_stack(np.unravel_index(np.flatnonzero(occurs), shape)).astype(np.uint8)
    pairs = np.eye(17, 16)[dna.dinucleotides(words)]  # Past a short probe's end, they add nothing.
    along = spline_basis(start + 1 + np.arange(_WORD - 1), 1, dna.PROBE_LENGTH - 1)
    rows = np.zeros((len(words), len(COLUMNS)))
    rows[:, : 16 * _SPLINES] = np.einsum("wpd,pk->wdk", pairs, along).reshape(len(words), -1)
    return (np.cumsum(occurs) - 1)[keys], rows


def _composition_rows(sequences: Bytes, range_number: int) -> tuple[Ints, Floats]:
    part = sequences[:, list(_RANGES.values())[range_number]]
    shape = (dna.PROBE_LENGTH + 1,) * 4
    keys = np.ravel_multi_index([(part == base).sum(axis=1) for base in range(4)], shape)
    compositions, index = np.unique(keys, return_inverse=True)
    base_counts = dict(zip(dna.BASES, np.unravel_index(compositions, shape), strict=True))
    counts = [np.sum([base_counts[base] for base in each], axis=0) for each in _LETTER_SETS]
    splines = np.hstack([spline_basis(count, count.min(), count.max()) for count in counts])
    first = 16 * _SPLINES + range_number * splines.shape[1]
    rows = np.zeros((len(compositions), len(COLUMNS)))
    rows[:, first : first + splines.shape[1]] = splines
    return index, rows


def _rows(lookups: Ints, table: Floats) -> Floats:
    rows = np.zeros((len(lookups), table.shape[1]), table.dtype)
    _add_rows(lookups, table, rows)
    return rows


@kernel
def _add_rows(lookups: Ints, table: Floats, rows: Floats) -> None:
    for probe in range(len(lookups)):
        for lookup in range(LOOKUPS):
            entry = lookups[probe, lookup]
            for column in range(table.shape[1]):
                rows[probe, column] += table[entry, column]
