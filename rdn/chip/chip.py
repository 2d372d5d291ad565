"""The `Chip`: which cells form which probe set, and what is known of their sequences."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rdn.arrays import Bools, Bytes, Floats, Ints, Strings
from rdn.chip import dna
from rdn.chip.probeset_types import ProbesetType


@dataclass(frozen=True, eq=False)
class Chip:
    """Perfect-match probes, grouped by probe set, with the sets sorted by name."""

    chip_type: str
    rows: int | None  # A probe table alone does not tell the size.
    cols: int | None
    probesets: Strings
    probeset_type: Strings  # Values of `ProbesetType`.
    starts: Ints  # Set k has the probes starts[k] to starts[k + 1].
    x: Ints
    y: Ints
    sequences: Bytes  # (probes, 25), as `dna.encode_probes` gives; short ones start unknown.
    has_sequence: Bools
    # (16, probes): dinucleotides up to the set's most 3' probe. No rows if no probe has a position.
    to_three_prime: Floats
    has_position: Bools  # Where False, `to_three_prime` is zero.
    not_in_target: Bools  # The set has a target sequence, and this probe is not in it.
    grouping: str = ""  # Of a custom layout: its species and database, such as "hsentrezg".
    # (2, probes): the y and x of each probe's mismatch, or -1. None on a chip that has none.
    mismatches: Ints | None = None

    @property
    def n_probes(self) -> int:
        return len(self.x)

    @cached_property
    def is_control(self) -> Bools:
        """Which probe sets measure no gene."""
        return self.probeset_type != ProbesetType.GENE.value

    @cached_property
    def probeset_index(self) -> Ints:
        """Each probe's set."""
        return np.repeat(np.arange(len(self.probesets)), np.diff(self.starts))

    @cached_property
    def cell_probes(self) -> Ints:
        """A probe of each cell, row by row. A layout may list one cell in several probe sets."""
        probe_at = np.full((self.y.max() + 1, self.x.max() + 1), -1, np.int32)
        probe_at[self.y, self.x] = np.arange(self.n_probes)
        return probe_at[probe_at >= 0].astype(np.intp)

    @cached_property
    def cell_shares(self) -> Floats:
        """Each probe's share of its cell: 1 over the number of times that the cell is listed."""
        cells = self.y.astype(np.intp) * (self.x.max() + 1) + self.x
        return 1 / np.bincount(cells).astype(np.float32)[cells]

    @cached_property
    def independent_sets(self) -> Ints:
        """Probe sets of which no two have a cell in common; all, if the layout shares none."""
        own = np.bincount(self.probeset_index[self.cell_probes], minlength=len(self.probesets))
        return np.flatnonzero(own == np.diff(self.starts))

    @cached_property
    def gc_counts(self) -> Bytes:
        """Each probe's number of G and C bases."""
        return dna.gc_counts(self.sequences).astype(np.uint8)

    @cached_property
    def three_prime_distance(self) -> Floats:
        """Each probe's, in bases, from its set's most 3' probe."""
        return self.to_three_prime.sum(axis=0)

    @cached_property
    def along_transcripts(self) -> Floats:
        """Each probe's distance from the 3' end, with the sets laid far apart on one line."""
        return self.three_prime_distance + 2.0**32 * self.probeset_index

    def set_means(self, values: Floats) -> Floats:
        """Each set's mean of per-probe `values`."""
        return np.add.reduceat(values, self.starts[:-1]) / np.diff(self.starts).astype(np.float32)

    def within_sets(self, values: Floats) -> Floats:
        """Per-probe `values` less their set's mean, which is where a change in expression goes."""
        return values - self.set_means(values).repeat(np.diff(self.starts))

    def without(self, probesets: Collection[str]) -> tuple["Chip", Bools]:
        """The chip less some probe sets, and which of its probes remain."""
        return self.among(~np.isin(self.probesets, list(probesets)))

    def among(self, kept_sets: Bools) -> tuple["Chip", Bools]:
        """The chip with only these probe sets, and which of its probes remain."""
        kept = kept_sets[self.probeset_index]
        chip = replace(
            self,
            probesets=self.probesets[kept_sets],
            probeset_type=self.probeset_type[kept_sets],
            starts=np.append(0, np.cumsum(np.diff(self.starts)[kept_sets])),
            x=self.x[kept],
            y=self.y[kept],
            sequences=self.sequences[kept],
            has_sequence=self.has_sequence[kept],
            to_three_prime=self.to_three_prime.compress(kept, axis=1),
            has_position=self.has_position[kept],
            not_in_target=self.not_in_target[kept],
            mismatches=None if self.mismatches is None else self.mismatches[:, kept],
        )
        return chip, kept
