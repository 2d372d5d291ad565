"""Hybridization and amplification correction: how one array differs from the reference."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from rdn.arrays import Floats
from rdn.chip import Chip
from rdn.kernels import exact_kernel
from rdn.normalization.corrections.amplification_test import FTest, SequenceTest
from rdn.normalization.corrections.background import Background
from rdn.normalization.corrections.stage import Corrected, Corrector, StageInput, root_mean_square
from rdn.normalization.regression.designs import DenseDesign, ProbeDesign
from rdn.normalization.regression.huber import fit_huber, inverse_curvature
from rdn.normalization.regression.intensity_model import IntensityModel, Summand
from rdn.normalization.regression.sequence_design import SequenceDesign
from rdn.normalization.regression.simd import log_ratios

# Beyond any real array. It keeps the result of a fit that ran away finite.
_MAX_GAIN = np.float32(1024)


@dataclass(frozen=True)
class HybridizationFit:
    """One array's parameters. Weights follow `sequence_design.COLUMNS` and `dna.DINUCLEOTIDES`."""

    optical_shift: float  # d
    nonspecific_weights: Floats  # β
    signal_weights: Floats  # γ
    amplification_weights: Floats | None  # a
    amplification_slope: float | None  # log2 per base toward 5', from distance alone
    amplification_test: FTest | None
    residual_scale: float
    iterations: int
    converged: bool


class HybridizationCorrection:
    """Fits ``(o + d) + B·2^(C·β) + X·2^(C·γ + D·a)`` to an array, and inverts it.

    Parameters
    ----------
    hybridization
        If False, ``C`` is a single constant column, without which ``D·a`` would be biased.
    amplification
        If False, ``D·a`` is left out.
    free_levels
        Give ``X`` a level of its own in each probe set, which is fitted and not removed. The
        weights then rest on differences between probes of one set, which biology cannot fake.
    """

    def __init__(
        self,
        reference: Floats,
        background: Background,
        chip: Chip,
        weights: Floats | float = 1,
        *,
        hybridization: bool = True,
        amplification: bool = True,
        free_levels: bool = False,
    ) -> None:
        nonspecific, signal = background.split(reference)
        self._floor = np.float32(background.optical) + nonspecific
        sequence: ProbeDesign = (
            SequenceDesign(chip) if hybridization else DenseDesign(np.ones((1, chip.n_probes)))
        )
        signal_designs = (
            [sequence, DenseDesign(chip.to_three_prime)] if amplification else [sequence]
        )
        self._model = IntensityModel(
            background.optical,
            [Summand(nonspecific, [sequence]), Summand(signal, signal_designs)],
            weights=chip.has_sequence * weights,
            set_starts=chip.starts if free_levels else None,
        )
        at_reference = self._model.predict(np.zeros(self._model.size))
        self._preconditioner = inverse_curvature(self._model)
        self._quick = free_levels
        self._test = None
        if amplification:
            test = SequenceTest(chip, sequence, signal / at_reference.total)
            self._test = test if min(test.df_model, test.df_residual) > 0 else None

    def __call__(self, array: Floats) -> tuple[Floats, HybridizationFit]:
        """The corrected array, and what was found."""
        fit = fit_huber(self._model, array, preconditioner=self._preconditioner, quick=self._quick)
        found = fit.prediction
        optical, nonspecific, gain = np.float32(found.offset), found.parts[0], found.factors[1]
        corrected = _inverted(array, optical, nonspecific, gain, self._floor)

        nonspecific_weights, signal_weights, *rest = self._model.named_weights(fit.parameters)
        slope = test = None
        if self._test:
            slope, test = self._test(fit, rest[0])
        return corrected, HybridizationFit(
            optical_shift=float(fit.parameters[0]),
            nonspecific_weights=nonspecific_weights,
            signal_weights=signal_weights,
            amplification_weights=rest[0] if rest else None,
            amplification_slope=slope,
            amplification_test=test,
            residual_scale=fit.scale,
            iterations=fit.iterations,
            converged=fit.converged,
        )


@exact_kernel
def _inverted(
    array: Floats, optical: np.float32, nonspecific: Floats, gain: Floats, floor: Floats
) -> Floats:
    """The array's signal over its `gain`, on the reference's `floor` in place of its own."""
    corrected, zero, one = np.empty(len(array), np.float32), np.float32(0), np.float32(1)
    for probe in range(len(array)):
        above_optical = array[probe] - optical
        signal = max(above_optical - nonspecific[probe], zero)
        signal /= min(max(gain[probe], one / _MAX_GAIN), _MAX_GAIN)
        corrected[probe] = max(signal + floor[probe] + min(above_optical, zero), one)
    return corrected


def make_stage(
    given: StageInput, *, hybridization: bool, amplification: bool, free_levels: bool
) -> Corrector:
    correction = HybridizationCorrection(
        *given, hybridization=hybridization, amplification=amplification, free_levels=free_levels
    )

    def stage(array: Floats) -> Corrected:
        corrected, fit = correction(array)
        qc: dict[str, Any] = {
            "converged": fit.converged,
            "iterations": fit.iterations,
            "residual_scale": fit.residual_scale,
            "optical_shift": fit.optical_shift,
            "hybridization_rms": root_mean_square(log_ratios(array, corrected)),
        }
        if hybridization:
            qc["nonspecific_weights"] = fit.nonspecific_weights
            qc["signal_weights"] = fit.signal_weights
        if fit.amplification_weights is not None:
            qc["amplification_weights"] = fit.amplification_weights
        if fit.amplification_test and fit.amplification_slope is not None:
            qc["amplification_slope"] = 100 * fit.amplification_slope
            qc["amplification_f"] = fit.amplification_test.statistic
            qc["amplification_p"] = fit.amplification_test.p_value
            qc["amplification_test"] = np.array(astuple(fit.amplification_test))
        return Corrected(corrected, qc)

    return stage
