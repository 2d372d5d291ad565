"""What lies between each probe and its set's most 3' probe: the amplification design.

Both sources count, for each probe, the dinucleotides in the *gap* from its middle to the middle of
the next probe toward 3'. Summing a set's gaps from the 3' end gives the design.
"""

import numpy as np

from rdn.arrays import Bools, Bytes, Floats, Ints
from rdn.chip import dna

_KINDS = dna.UNKNOWN_DINUCLEOTIDE + 1


def measure_three_prime(
    probeset: Ints, sequences: Bytes, positions: Ints, targets: list[str]
) -> tuple[Floats, Bools, Bools]:
    """Place probes on their set's target where `targets` has one, and by position elsewhere.

    The result is a chip's `to_three_prime`, `has_position` and `not_in_target`.

    Parameters
    ----------
    probeset
        Each probe's set, as an index into `targets`.
    positions
        Interrogation positions, 0 where unknown.
    targets
        Each set's target sequence, empty where unknown.
    """
    has_target = np.array([bool(target) for target in targets])[probeset]
    has_sequence = dna.is_known(sequences)
    middles = _find_in_targets(
        np.flatnonzero(has_target & has_sequence), probeset, sequences, targets
    )
    by_target, by_table = middles >= 0, ~has_target & has_sequence & (positions > 0)

    not_in_target = has_target & has_sequence & ~by_target
    if not (by_target | by_table).any():
        return np.zeros((0, len(probeset)), np.float32), by_table, not_in_target
    counts = np.zeros((len(probeset), _KINDS), np.int64)
    if by_target.any():
        order = _along_transcripts(by_target, probeset, middles)
        gaps = _gaps_from_targets(middles[order], dna.encode("".join(targets)))
        counts[order] = _sum_toward_three_prime(gaps, probeset[order])
    if by_table.any():
        order = _along_transcripts(by_table, probeset, positions)
        gaps = _gaps_from_probes(positions[order], sequences[order])
        counts[order] = _sum_toward_three_prime(gaps, probeset[order])

    seen = np.bincount(dna.dinucleotides(sequences[has_sequence]).ravel(), minlength=16)
    filled = counts[:, :-1] + counts[:, -1:] * (seen / max(seen.sum(), 1))
    return np.ascontiguousarray(filled.T, np.float32), by_target | by_table, not_in_target


def _find_in_targets(probes: Ints, probeset: Ints, sequences: Bytes, targets: list[str]) -> Ints:
    """The index of each probe's middle in the joined targets, or -1."""
    target_starts = np.cumsum([0, *map(len, targets)]).tolist()
    middles = np.full(len(probeset), -1)
    for probe, owner in zip(probes.tolist(), probeset[probes].tolist(), strict=True):
        start = targets[owner].find(dna.decode(sequences[probe]))
        if start >= 0:
            middles[probe] = target_starts[owner] + start + dna.MIDDLE
    return middles


def _along_transcripts(chosen: Bools, probeset: Ints, coordinate: Ints) -> Ints:
    probes = np.flatnonzero(chosen)
    return probes[np.lexsort((coordinate[probes], probeset[probes]))]


def _count_kinds(gap: Ints, pairs: Bytes, gaps: int) -> Ints:
    return np.bincount(gap * _KINDS + pairs, minlength=gaps * _KINDS).reshape(gaps, _KINDS)


def _gaps_from_targets(middles: Ints, joined_targets: Bytes) -> Ints:
    gap = np.repeat(np.arange(len(middles) - 1), np.diff(middles))
    pairs = dna.dinucleotides(joined_targets[middles[0] : middles[-1] + 1])
    return _count_kinds(gap, pairs, len(middles))


def _gaps_from_probes(positions: Ints, sequences: Bytes) -> Ints:
    """A probe's second half shows how its gap starts, and the next one's first half how it ends."""
    halves = [sequences[:, dna.MIDDLE :], np.roll(sequences, -1, axis=0)[:, : dna.MIDDLE + 1]]
    shown = dna.dinucleotides(np.hstack(halves))
    lengths = np.diff(positions, append=positions[-1]).astype(np.int64)[:, None]
    step = np.arange(dna.MIDDLE)
    touching = lengths == dna.PROBE_LENGTH
    inside = np.hstack([step < lengths, touching, step + lengths >= 2 * dna.MIDDLE])
    counts = _count_kinds(np.nonzero(inside)[0], shown[inside], len(positions))
    counts[:, -1] = lengths[:, 0] - counts.sum(axis=1)
    return counts


def _sum_toward_three_prime(gaps: Ints, probeset: Ints) -> Ints:
    before = np.cumsum(gaps, axis=0) - gaps
    last_in_set = np.searchsorted(probeset, probeset, side="right") - 1
    return before[last_in_set] - before
