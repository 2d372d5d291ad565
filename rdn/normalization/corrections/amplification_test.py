"""Whether the 3' bias depends on the sequence in between, or on distance alone: an F-test."""

from dataclasses import dataclass

import numpy as np
import scipy

from rdn.arrays import Floats, Ints
from rdn.chip import Chip
from rdn.kernels import kernel
from rdn.normalization.regression.designs import DenseDesign, ProbeDesign
from rdn.normalization.regression.huber import HUBER_K, HuberFit

_SAMPLE_PROBES = 40_000  # at least; real studies differ far beyond doubt with so many


@dataclass(frozen=True)
class FTest:
    statistic: float
    df_model: int
    df_residual: int

    @property
    def p_value(self) -> float:
        return float(scipy.special.fdtrc(self.df_model, self.df_residual, self.statistic))

    @classmethod
    def pool(cls, tests: list["FTest"]) -> "FTest":
        """One test for a batch. Deviations from the batch's own median leave n - 1 free arrays."""
        free = max(len(tests) - 1, 1)
        statistic = float(np.mean([test.statistic for test in tests]))
        return cls(statistic, free * tests[0].df_model, free * tests[0].df_residual)


class SequenceTest:
    """Compares the 16 dinucleotide columns ``D`` with their sum, the distance.

    The fit is linearized at the reference, where a probe responds in proportion to its
    `signal_share`. Each set gets a level of its own: a gene that truly differs moves all its probes
    at once, and would otherwise pass for an effect of its sequence. So would errors in the fit of
    the `sequence` design, which is therefore projected out. A large chip is sampled, in whole sets.
    """

    def __init__(self, chip: Chip, sequence: ProbeDesign, signal_share: Floats) -> None:
        every = max(chip.n_probes // _SAMPLE_PROBES, 1)
        chip, sampled = chip.among(
            np.isin(np.arange(len(chip.probesets)), chip.independent_sets[::every])
        )
        self._probes = np.flatnonzero(sampled)
        sequence, signal_share = sequence.subset(self._probes), signal_share[self._probes]
        self._starts, first = chip.starts, chip.starts[:-1]
        self._counts = chip.to_three_prime
        self._share = (signal_share * chip.has_position).astype(np.float32)
        set_weights = np.add.reduceat(np.square(self._share), first).repeat(np.diff(chip.starts))
        self._to_level = self._share / np.maximum(set_weights, 1e-12)
        columns, explained = (np.empty_like(chip.to_three_prime) for _ in range(2))
        for number, counts in enumerate(chip.to_three_prime):
            columns[number] = self._within_sets(counts * self._share)
            # C is orthonormal, so one step of steepest descent removes nearly all that it explains.
            [pull] = sequence.transposed_times(self._share * columns[number])
            explained[number] = self._within_sets(self._share * sequence.times(pull)[0])
        explained *= np.vdot(explained, columns) / (np.vdot(explained, explained) or 1)
        columns -= explained
        del explained
        self._full = DenseDesign(columns)
        self._distance = columns.sum(axis=0)
        self._distance_square = float(self._distance @ self._distance)
        self._freedom = float(self._full.leverage @ (1 - self._share * self._to_level))
        self.df_model = self._full.rank - 1
        placed_sets = np.count_nonzero(np.add.reduceat(chip.has_position, first))
        self.df_residual = int(chip.has_position.sum() - placed_sets) - self._full.rank

    def _within_sets(self, values: Floats) -> Floats:
        left = np.array(values, np.float32)
        _remove_levels(self._starts, self._share, self._to_level, left)
        return left

    def __call__(self, fit: HuberFit, weights: Floats) -> tuple[float, FTest]:
        """The one-column model's slope in log2 per base, and the test, given the fitted ``a``."""
        effect = weights.astype(np.float32) @ self._counts
        slope = float(self._distance @ (self._share * effect)) / self._distance_square
        # What distance alone leaves, with Huber's bound on each probe's influence.
        limit = np.float32(HUBER_K * fit.scale)
        response = self._within_sets(fit.residuals[self._probes] + self._share * effect)
        response = self._within_sets((response - slope * self._distance).clip(-limit, limit))

        coefficients = self._full.transposed_times(response)[0] / len(response)
        by_distance = float(self._distance @ response) ** 2 / self._distance_square
        gained = max(float(coefficients @ coefficients) * len(response) - by_distance, 0)
        # Bright and dim probes differ in noise, so measure it on those that decide the test.
        left = np.square(response - self._full.times(coefficients)[0])
        variance = max(float(self._full.leverage @ left) / self._freedom, 1e-12)
        return slope, FTest(gained / self.df_model / variance, self.df_model, self.df_residual)


@kernel
def _remove_levels(starts: Ints, share: Floats, to_level: Floats, values: Floats) -> None:
    for k in range(len(starts) - 1):
        first, end, level = np.uint64(starts[k]), np.uint64(starts[k + 1]), np.float32(0)
        for probe in range(first, end):
            level += values[probe] * to_level[probe]
        for probe in range(first, end):
            values[probe] -= share[probe] * level
