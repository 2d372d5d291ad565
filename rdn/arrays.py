"""Array types, and the conventions that hold throughout the package.

- A *batch* is ``(arrays, probes)``; an *array* is one row of it. Both are linear-scale float32.
- Probes are the perfect-match probes of a `Chip`, in its order: grouped by probe set.
- Expression is ``(arrays, probe sets)``, in log2. All logarithms are base 2.
- Coordinates start at 0, and a cell's index is ``y * cols + x``.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Strings = NDArray[np.str_]
Bytes = NDArray[np.uint8]

MAD_TO_SIGMA = 1 / 0.6745  # from a median absolute deviation to a normal standard deviation


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def at_least(values: Floats, low: float | np.floating[Any]) -> Floats:
    """Against a single number, `numpy.maximum` takes four times as long."""
    return values.clip(low, np.inf)


def quantiles(values: Floats, shares: Any) -> Any:
    """`numpy.quantile` of a few values with no NaN, which spends most of its time in Python."""
    ordered = np.sort(values)
    low, part = np.divmod(np.multiply(shares, len(ordered) - 1), 1)
    below, above = (ordered.take(low.astype(int) + step, mode="clip") for step in (0, 1))
    return below + part * (above - below)


def coarsened(image: Floats, step: int) -> Floats:
    """The mean of each `step` x `step` square, over its values that are not NaN."""
    if step == 1:
        return image
    sums, counts = np.nan_to_num(image), (~np.isnan(image)).astype(np.float32)
    for axis, size in enumerate(image.shape):
        sums, counts = (np.add.reduceat(a, range(0, size, step), axis) for a in (sums, counts))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.float32(np.nan))


def look_up(wanted: Ints | Strings, keys: Ints | Strings) -> Ints:
    """The index of each wanted value in `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    nearest = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where(keys[nearest] == wanted, nearest, -1)


def connected_parts(linked: Bools) -> list[Ints]:
    """The parts of a symmetric matrix of links. Importing scipy's would slow every command."""
    parts: list[Ints] = []
    unreached = np.ones(len(linked), np.bool_)
    while unreached.any():
        part = frontier = np.flatnonzero(unreached)[:1]
        while len(frontier):
            unreached[frontier] = False
            frontier = np.flatnonzero(linked[frontier].any(axis=0) & unreached)
            part = np.append(part, frontier)
        parts.append(np.sort(part))
    return parts
