"""Groups of samples that are as unlike as tissues: each has a wide gap all around it."""

import numpy as np

from rdn.arrays import Floats, Ints, connected_parts
from rdn.sorted_rows import SortedRows
from rdn.structure.distances import distances, some_genes

# In squared distances between neighbours. Large groups need only the narrow gap.
_WIDE_GAP, _NARROW_GAP, _LARGE = 4, 2, 15
_NEIGHBOUR = 4  # So distant a neighbour lies beyond a sample's replicates.
# Another tissue differs in many more genes than this share or, on a panel, than this number.
_FEW_SHARE, _FEW_GENES, _PANEL_SHARE = 0.05, 20, 0.2


def find_groups(values: Floats, members: Ints) -> Ints:
    """Each sample's group, the largest being 0. Strays, and all but the `members`, get -1."""
    groups = np.full(len(values), -1)
    parts = _split(np.square(distances(_clipped(values[members, some_genes(values.shape[1])]))))
    for number, part in enumerate(sorted(parts, key=len, reverse=True)):
        groups[members[part]] = number
    return groups


def _clipped(values: Floats) -> Floats:
    """A few genes that lie far out are a finding, and must not make a tissue of their samples."""
    deviations = values - SortedRows(values.T, values.dtype).median.astype(values.dtype)
    few = min(max(_FEW_GENES / values.shape[1], _FEW_SHARE), _PANEL_SHARE)
    bounds = SortedRows(np.abs(deviations), values.dtype).quantile(1 - few)[:, None]
    return np.nan_to_num(deviations.clip(-bounds, bounds))


def _split(squares: Floats) -> list[Ints]:
    """The coarsest split that has wide gaps. Only in a small study can replicates be a group."""
    count = len(squares)
    coarsest: list[Ints] = [np.arange(count)]
    furthest, nearest = min(count // 2 - 1, _NEIGHBOUR), min(max(count // 8, 1), _NEIGHBOUR)
    for neighbour in range(furthest, nearest - 1, -1):
        if len(parts := _parts(squares, neighbour)) > 1:
            return parts
        coarsest = parts if neighbour == furthest else coarsest
    return coarsest


def _parts(squares: Floats, neighbour: int) -> list[Ints]:
    """The parts that hang together, on the scale of the usual distance to this `neighbour`."""
    closest = np.partition(squares, neighbour, axis=1)[:, neighbour]
    usual, fewest = float(np.quantile(closest, 0.5, method="lower")), min(neighbour + 1, 3)
    parts: list[Ints] = []
    for part in connected_parts(squares <= _WIDE_GAP * usual):
        if len(part) >= fewest:
            large = _split_large(squares[np.ix_(part, part)], _NARROW_GAP * usual)
            parts += [part[each] for each in large]
    # A more variable tissue has a scale of its own. Its samples lie nearest to each other,
    # unlike noisy ones, which lie nearest to sound ones.
    rest = np.setdiff1d(np.arange(len(squares)), np.concatenate(parts))
    rest = rest[np.isin(np.argpartition(squares[rest], 1, axis=1)[:, 1], rest)]
    if len(rest) >= fewest:
        among = squares[np.ix_(rest, rest)]
        parts += [rest[each] for each in _parts(among, min(neighbour, len(rest) - 1))]
    return parts


def _split_large(squares: Floats, gap: float) -> list[Ints]:
    """The large parts, each with the other samples that are nearest to it."""
    cores = [part for part in connected_parts(squares <= gap) if len(part) >= _LARGE]
    if len(cores) < 2:
        return [np.arange(len(squares))]
    nearest = np.argmin([squares[core].min(axis=0) for core in cores], axis=0)
    return [np.flatnonzero(nearest == number) for number in range(len(cores))]
