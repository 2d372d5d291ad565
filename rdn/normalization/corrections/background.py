"""The shared background: an optical offset plus non-specific binding, predicted from sequence."""

from dataclasses import dataclass

import numpy as np

from rdn.arrays import Bools, Floats, at_least
from rdn.normalization.regression.designs import ProbeDesign
from rdn.normalization.regression.huber import fit_huber
from rdn.normalization.regression.intensity_model import IntensityModel, Summand

ETA = 10.0


@dataclass(frozen=True)
class Background:
    optical: float  # o
    fitted: Floats  # o + 2^(C·φ), before any cap
    capped: Floats  # bg
    weights: Floats  # φ, in the order of `sequence_design.COLUMNS`
    iterations: int
    converged: bool

    @classmethod
    def none(cls, probes: int) -> "Background":
        zeros = np.zeros(probes, np.float32)
        return cls(0.0, zeros, zeros, np.zeros(0), iterations=0, converged=True)

    def signal_share(self, reference: Floats) -> Floats:
        return at_least(1 - self.capped / reference, 0)

    def split(self, reference: Floats) -> tuple[Floats, Floats]:
        """The reference's non-specific binding ``B`` and true signal ``X``."""
        optical = np.float32(self.optical)
        nonspecific = np.maximum(self.capped - optical, 0)
        return nonspecific, np.maximum(reference - optical - nonspecific, 0)


def fit_background(
    lowest: Floats, design: ProbeDesign, *, fitted: Bools | Floats, eta: float = ETA
) -> Background:
    """Fit ``o + 2^(C·φ)`` to each probe's lowest value; overestimates weigh `eta` times more.

    `fitted` is each probe's weight in the fit. All probes get a background.
    """
    floor, typical = np.quantile(lowest[fitted > 0], [0.001, 0.25])
    optical = 0.8 * float(floor)
    level = np.full_like(lowest, typical - optical)
    model = IntensityModel(optical, [Summand(level, [design])], weights=fitted)
    fit = fit_huber(model, lowest, negative_weight=eta)
    constant = design.transposed_times(np.ones_like(lowest))[0] / len(lowest)
    return Background(
        optical=fit.prediction.offset,
        fitted=fit.prediction.total,
        capped=cap_background(fit.prediction.total, lowest),
        weights=design.to_named @ (fit.parameters[1:] + np.log2(level[0]) * constant),
        iterations=fit.iterations,
        converged=fit.converged,
    )


def cap_background(background: Floats, lowest: Floats) -> Floats:
    """Leave every measurement at least 1 above its background."""
    return np.maximum(np.minimum(background, lowest - 1), 0)
