"""Joining a layout, a probe table and target sequences into one `Chip`."""

from dataclasses import replace

import numpy as np

from rdn.arrays import Ints, Strings, look_up
from rdn.chip import dna
from rdn.chip.chip import Chip
from rdn.chip.probeset_types import probeset_types
from rdn.chip.three_prime import measure_three_prime
from rdn.io import Layout, ProbeTable, Targets
from rdn.io.affymetrix.contents import MAX_SIDE

_CELLS = MAX_SIDE * MAX_SIDE
_MOST_TAKEN = 0.01  # A few control probes break the pattern of pairs.


def assemble_chip(
    chip_type: str,
    *,
    layout: Layout | None = None,
    table: ProbeTable | None = None,
    targets: Targets | None = None,
    keep_repeats: bool = False,
) -> Chip:
    """The layout defines the probe sets, or failing that the table; sequences join by cell.

    Probes are put in one fixed order, so the result does not depend on the order in the files.
    A cell that is listed twice for one probe set counts once, unless `keep_repeats` is set.
    """
    defining = layout or table
    if defining is None:
        raise TypeError("a chip needs a layout or a probe table")
    probesets, probes = _sorted_probes(defining)
    probes = probes if keep_repeats else probes[_run_starts(probes)]
    probeset, cell = (each.astype(np.int32) for each in np.divmod(probes, _CELLS))
    y, x = np.divmod(cell, MAX_SIDE)

    letters = np.zeros(len(probes), f"S{dna.PROBE_LENGTH}")
    positions: Ints = np.zeros(len(probes), np.int32)
    categories = None
    if table is not None:
        # A cell can serve several sets, at a different position in each.
        row = look_up(probes, _probe_keys(probesets, table))
        if (lacking := row < 0).any():
            row[lacking] = look_up(cell[lacking], _cell_keys(table.x, table.y))
        letters = table.sequence[row]
        letters[row < 0] = b""
        # Sense probes detect randomly primed material, which has no 3' bias.
        positions = np.where(row < 0, 0, (table.position * table.antisense)[row])
        positions[_on_several_transcripts(probeset, row, table)] = 0
        if stated := table.categories:
            places = look_up(probesets, table.probesets).tolist()
            categories = [stated[place] if place >= 0 else "" for place in places]
    sequences = dna.encode_probes(letters)
    del letters

    known_targets = targets.sequences if targets else {}
    to_three_prime, has_position, not_in_target = measure_three_prime(
        probeset, sequences, positions, [known_targets.get(name, "") for name in probesets.tolist()]
    )
    return Chip(
        chip_type=chip_type,
        rows=layout.rows if layout else None,
        cols=layout.cols if layout else None,
        probesets=probesets,
        probeset_type=probeset_types(probesets, categories),
        starts=np.searchsorted(probeset, np.arange(len(probesets) + 1)),
        x=x,
        y=y,
        sequences=sequences,
        has_sequence=dna.is_usable(sequences),
        to_three_prime=to_three_prime,
        has_position=has_position,
        not_in_target=not_in_target,
        mismatches=_mismatches(layout, probesets, probes),
    )


def _mismatches(layout: Layout | None, probesets: Strings, probes: Ints) -> Ints | None:
    """The y and x of each probe's mismatch, which a layout lists right after it.

    A probe table lists none. They then lie one row down, unless perfect matches take those cells.
    """
    if layout is None or layout.rows == MAX_SIDE:
        cells = probes % _CELLS + MAX_SIDE
        is_taken = np.isin(cells, probes % _CELLS)
        if is_taken.mean() > _MOST_TAKEN:
            return None
        cells[is_taken] = -1
    else:
        is_pair = layout.is_pm[:-1] & ~layout.is_pm[1:]
        pairs = np.flatnonzero(
            is_pair & (np.diff(layout.atom) == 0) & (np.diff(layout.probeset) == 0)
        )
        if 2 * len(pairs) < len(probes):
            return None
        found = look_up(probes, _probe_keys(probesets, layout)[pairs])
        cells = np.where(found < 0, -1, _cell_keys(layout.x, layout.y)[pairs + 1][found])
    return np.array(np.divmod(cells, MAX_SIDE), np.int16)


def agreement(layout: Layout, table: ProbeTable) -> tuple[float, float]:
    """The shares of the table's probes whose set the layout has, and has in that very cell."""
    probesets, probes = _sorted_probes(layout)
    keys = _probe_keys(probesets, table)
    return float((keys >= 0).mean()), float((look_up(keys, probes) >= 0).mean())


def layout_of(table: ProbeTable) -> Layout:
    """The table's sets, on a chip of the largest size."""
    probesets, probeset = table.probesets, table.probeset
    atom, is_pm = np.arange(len(probeset)), np.ones(len(probeset), np.bool_)
    return Layout(None, MAX_SIDE, MAX_SIDE, probesets, probeset, atom, table.x, table.y, is_pm)


def with_fallback(table: ProbeTable, other: ProbeTable) -> ProbeTable:
    """`table`, and from `other` the cells for which it has no sequence."""
    known = table.sequence != b""
    extra = ~np.isin(_cell_keys(other.x, other.y), _cell_keys(table.x, table.y)[known])
    other = replace(other, probeset=other.probeset + len(table.probesets))
    joined = {
        name: np.concatenate([getattr(table, name)[known], getattr(other, name)[extra]])
        for name in ("probeset", "x", "y", "position", "sequence", "antisense")
    }
    probesets = np.concatenate([table.probesets, other.probesets])
    return ProbeTable(probesets, **joined, categories=None)


def _sorted_probes(listing: Layout | ProbeTable) -> tuple[Strings, Ints]:
    """The names of the probe sets that have perfect matches, and the keys of those, both sorted."""
    is_pm = listing.is_pm if isinstance(listing, Layout) else slice(None)
    sizes = np.bincount(listing.probeset[is_pm], minlength=len(listing.probesets))
    names = np.sort(listing.probesets[sizes > 0])
    probesets = names[_run_starts(names)]
    return probesets, np.sort(_probe_keys(probesets, listing)[is_pm])


def _run_starts(values: Ints | Strings) -> Ints:
    """`numpy.unique`, which hashes, takes ten times as long on millions of values."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))


def _cell_keys(x: Ints, y: Ints) -> Ints:
    return y.astype(np.int64) * MAX_SIDE + x


def _probe_keys(probesets: Strings, listing: Layout | ProbeTable) -> Ints:
    """One number for each (probe set, cell); negative where `probesets` lacks the probe set."""
    probeset = look_up(listing.probesets, probesets)[listing.probeset]
    return probeset * _CELLS + _cell_keys(listing.x, listing.y)


def _on_several_transcripts(probeset: Ints, row: Ints, table: ProbeTable) -> Ints:
    """Probes of sets that merge several of the table's, whose positions are not comparable."""
    listed = np.flatnonzero(row >= 0)
    by_name = look_up(table.probesets, table.probesets)  # Joined tables can repeat a name.
    owner, source = probeset[listed], by_name[table.probeset[row[listed]]]
    merged = owner[1:][(owner[1:] == owner[:-1]) & (source[1:] != source[:-1])]
    return listed[np.isin(owner, merged)]
