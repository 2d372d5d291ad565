"""Motif correction: effects of 4-mers, which the dinucleotide model cannot express.

The strongest are runs of G, which bind each other, and pieces of the spacer in the T7 primer.
"""

from typing import Any

import numpy as np

from rdn.arrays import Bytes, Floats, Ints, blocks
from rdn.cache import cached
from rdn.chip import Chip, dna
from rdn.normalization.corrections.stage import (
    Corrector,
    StageInput,
    reporting_size,
    without_effect,
)
from rdn.normalization.regression.huber import robust_scale
from rdn.normalization.regression.lookups import gather, scatter
from rdn.normalization.regression.simd import log_ratios

_WORD = 4
_WORDS = 4**_WORD
# Holds a word's effect near zero until it has been seen about this often, as on a small chip.
_RIDGE = 200
_BOUND = 2  # standard deviations


class MotifCorrection:
    """Regresses an array's deviations within sets on each probe's 4-mer counts."""

    def __init__(self, reference: Floats, chip: Chip, weights: Floats | None = None) -> None:
        self._reference, self._chip = reference, chip
        self._weights = np.ones_like(reference) if weights is None else weights
        identity = [chip.sequences.tobytes(), self._weights.tobytes()]
        parts = cached("motifs", identity, lambda: _tabulate(chip, self._weights))
        # A probe's 22 words are looked up two at a time.
        self._lookups: Ints = parts["lookups"]
        self._pairs: Ints = parts["pairs"]
        self._inverse_gram: Floats = parts["inverse_gram"]

    def __call__(self, array: Floats) -> tuple[Floats, Floats]:
        """The corrected array, and the effect that was removed, in log2."""
        deviations = self._chip.within_sets(log_ratios(array, self._reference))
        limit = np.float32(_BOUND * robust_scale(deviations[::4]))
        pulls = deviations.clip(-limit, limit) * self._weights
        [by_pair] = scatter(self._lookups, [pulls], len(self._pairs))
        totals = np.bincount(self._pairs.ravel(), by_pair.repeat(2), _WORDS + 1)
        weights = np.append(self._inverse_gram @ totals[:-1], 0).astype(np.float32)
        [effect] = gather(self._lookups, [weights[self._pairs].sum(axis=1)])
        return without_effect(array, effect), effect


def _tabulate(chip: Chip, weights: Floats) -> dict[str, Any]:
    words = _words(chip.sequences)
    words[~chip.has_sequence] = _WORDS  # A word with no effect.
    words[chip.sequences[:, : words.shape[1]] == dna.UNKNOWN_BASE] = _WORDS  # Before a short probe.
    gram = _RIDGE * np.eye(_WORDS)
    for piece in blocks(len(words), 4096):
        rows = words[piece] + (_WORDS + 1) * np.arange(len(words[piece]))[:, None]
        counts = np.bincount(rows.ravel(), minlength=len(rows) * (_WORDS + 1))
        counts = counts.reshape(len(rows), -1)[:, :-1].astype(np.float32)
        counts *= np.sqrt(weights[piece, None])
        gram += counts.T @ counts
    keys = np.ravel_multi_index((words[:, 0::2], words[:, 1::2]), (_WORDS + 1,) * 2)
    occurs = np.bincount(keys.ravel()) > 0
    return {
        "lookups": (np.cumsum(occurs) - 1).astype(np.uint16)[keys],
        "pairs": np.column_stack(np.divmod(np.flatnonzero(occurs), _WORDS + 1)),
        "inverse_gram": np.linalg.inv(gram),
    }


def _words(sequences: Bytes) -> Ints:
    windows = np.lib.stride_tricks.sliding_window_view(sequences, _WORD, axis=1)
    return windows @ 4 ** np.arange(_WORD, dtype=np.uint16)


def make_stage(given: StageInput) -> Corrector:
    return reporting_size(MotifCorrection(given.reference, given.chip, given.weights), "motifs_rms")
