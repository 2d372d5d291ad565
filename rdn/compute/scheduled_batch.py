"""A batch whose work on single arrays is saved up, since each pass over it on disk is dear."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rdn.arrays import Floats, Ints
from rdn.compute.passes import Columns, each_array, each_probe
from rdn.compute.workspace import Matrix, PieceResult, Workspace

Readings = dict[str, Any]
Change = Callable[[Floats], tuple[Floats, Readings]]
Statistic = Callable[[Floats], Floats]  # from (arrays, probes) to a value per probe
_SUMS = 8  # partial ones, each as large as two arrays


def in_turn(changes: Iterable[Change], array: Floats) -> tuple[Floats, Readings]:
    readings: Readings = {}
    for change in changes:
        array, found = change(array)
        readings |= found
    return array, readings


class ScheduledBatch:
    """Changes wait until their result is needed, and then share one pass.

    Statistics are over the `rows`, in that order; array i is, or is a copy of, ``rows[places[i]]``.
    """

    def __init__(self, space: Workspace, matrix: Matrix, rows: Ints, places: Ints) -> None:
        self.space, self.rows, self.places = space, rows, places
        self.readings: Columns = {}  # of the changes that have run
        self._matrix = matrix
        self._waiting: list[Change] = []
        self._last = "raw"
        self._known: dict[Statistic, Floats] = {}

    def change(
        self, name: str, change: Change, known: dict[Statistic, Floats] | None = None
    ) -> None:
        """Statistics that are `known` of the changed batch spare the pass that they would take."""
        self._waiting.append(change)
        self._last, self._known = name, known or {}

    def matrix(self) -> Matrix:
        if changes := self._waiting:

            def work(array: Floats) -> tuple[list[Floats], Readings]:
                changed, readings = in_turn(changes, array)
                return [changed], readings

            target = self.space.successor(self._matrix)
            self.readings |= each_array(self.space, self._last, work, [self._matrix], [target])
            self._matrix, self._waiting = target, []
        return self._matrix

    def order_statistic(self, name: str, statistic: Statistic) -> Floats:
        """One that ignores the order of the arrays, which spares a copy of every block."""
        if statistic in self._known:
            return self._known[statistic]
        rows = slice(None) if len(self.rows) == self.space.arrays else self.rows
        step, matrix = f"{name} after {self._last}", self.matrix()
        return each_probe(self.space, step, lambda block: {name: statistic(block)}, matrix, rows)[
            name
        ]

    def mean_quantiles(self) -> Floats:
        """The mean of the sorted arrays. Float64 holds these sums exactly, in any order."""
        matrix, row_blocks = self.matrix(), self.space.row_blocks
        counted = np.isin(np.arange(self.space.arrays), self.rows)

        def add_up(pieces: list[slice]) -> PieceResult:
            total = np.zeros(matrix.shape[1])
            for rows in pieces:
                for array in matrix[rows][counted[rows]]:
                    array.sort()
                    total += array
            return {"total": total}

        shares = [row_blocks[first::_SUMS] for first in range(min(_SUMS, len(row_blocks)))]
        totals = np.sum([each["total"] for each in self.space.step("sorting", add_up, shares)], 0)
        return (totals / len(self.rows)).astype(np.float32)
