"""Passes over a batch: array by array, or block of probes by block of probes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Floats, Ints, blocks
from rdn.compute.workspace import Matrix, PieceResult, Workspace

Columns = dict[str, NDArray[Any]]  # each with an entry per array
# From an array's row in each source: its row for each target, and readings of it.
ArrayWork = Callable[..., tuple[Sequence[Floats], dict[str, Any]]]


def each_array(
    space: Workspace,
    name: str,
    work: ArrayWork,
    sources: Sequence[Matrix],
    targets: Sequence[Matrix] = (),
) -> Columns:
    def work_block(rows: slice) -> PieceResult:
        outputs = [
            np.empty((rows.stop - rows.start, each.shape[1]), np.float32) for each in targets
        ]
        found = []
        for row, arrays in enumerate(zip(*(source[rows] for source in sources), strict=True)):
            results, readings = work(*arrays)
            found.append(readings)
            for block, result in zip(outputs, results, strict=True):
                block[row] = result
        for target, block in zip(targets, outputs, strict=True):
            target[rows] = block
        return {key: np.array([readings[key] for readings in found]) for key in found[0]}

    return joined(space.step(name, work_block, space.row_blocks, show=bool(targets)))


def each_probe(
    space: Workspace,
    name: str,
    work: Callable[[Floats], PieceResult],
    batch: Matrix,
    rows: Ints | slice,
) -> PieceResult:
    """`work` gets the `rows` of some columns, and returns arrays with an entry per column."""
    pieces = blocks(batch.shape[1], space.probes)
    return joined(space.step(name, lambda probes: work(batch[:, probes][rows]), pieces))


def joined(records: list[PieceResult]) -> PieceResult:
    return {key: np.concatenate([record[key] for record in records]) for key in records[0]}
