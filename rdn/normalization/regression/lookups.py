"""Reading and adding up values by index, which is most of what a correction does.

Indices are unsigned, and nothing checks them: both would cost more than the look-up itself.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from rdn.arrays import Floats, Ints
from rdn.kernels import exact_kernel, kernel

LOOKUPS = 11  # for each probe, in `gather` and `scatter`


def take(values: Floats, places: Ints) -> Floats:
    """``values.ravel()[places]``, of float32 values."""
    found = np.empty(len(places), np.float32)
    _take(values.ravel(), places, found)
    return found


def group_sums(group: Ints, values: Floats, groups: int) -> Floats:
    """`numpy.bincount` with weights. `group` is uint32, and must be below `groups`."""
    sums = np.zeros(groups)
    _add_at(sums, group, values)
    return sums


def gather(lookups: Ints, tables: list[Floats]) -> Floats:
    """For one table or two, the sum of the entries that each row of `lookups` names."""
    sums = np.empty((len(tables), len(lookups)), np.float32)
    pairs = np.empty((len(tables[0]), 2), np.float32)
    pairs[:, 0], pairs[:, 1] = tables[0], tables[-1]
    _gather(
        lookups, pairs.view(np.uint64).ravel(), sums[0].view(np.uint32), sums[-1].view(np.uint32)
    )
    return sums


def scatter(lookups: Ints, values: list[Floats], entries: int) -> Floats:
    """The transpose of `gather`: a table of so many `entries` for each array of `values`."""
    pairs = np.zeros(entries, np.uint64)
    _scatter(lookups, values[0].view(np.uint32), values[-1].view(np.uint32), pairs)
    return pairs.view(np.float32).reshape(-1, 2).T[: len(values)].copy()


@intrinsic  # type: ignore[untyped-decorator]
def _add_pairs(context: Any, first: Any, second: Any) -> Any:
    """Add two pairs of float32, each packed into 64 bits, so that two tables take one's time."""

    def build(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        pairs = (builder.bitcast(word, ir.VectorType(ir.FloatType(), 2)) for word in words)
        return builder.bitcast(builder.fadd(*pairs), words[0].type)

    return first(first, second), build


@exact_kernel
def _gather(lookups: Ints, pairs: Ints, first: Ints, second: Ints) -> None:
    for probe in range(len(lookups)):
        total = pairs[lookups[probe, 0]]
        for lookup in range(1, LOOKUPS):
            total = _add_pairs(total, pairs[lookups[probe, lookup]])
        first[probe], second[probe] = total, total >> np.uint64(32)


@exact_kernel
def _scatter(lookups: Ints, first: Ints, second: Ints, pairs: Ints) -> None:
    for probe in range(len(lookups)):
        pair = np.uint64(first[probe]) | np.uint64(second[probe]) << np.uint64(32)
        for lookup in range(LOOKUPS):
            entry = lookups[probe, lookup]
            pairs[entry] = _add_pairs(pairs[entry], pair)


@exact_kernel
def put(values: NDArray[Any], places: Ints, target: NDArray[Any]) -> None:
    for index in range(len(places)):
        target[places[index]] = values[index]


@exact_kernel
def _take(values: Floats, places: Ints, found: Floats) -> None:
    for index in range(len(places)):
        found[index] = values[places[index]]


@kernel
def _add_at(sums: Floats, group: Ints, values: Floats) -> None:
    for probe in range(len(group)):
        sums[group[probe]] += values[probe]
