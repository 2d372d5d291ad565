"""What every correction is given, and what it returns, as a stage of a model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rdn.arrays import Floats
from rdn.chip import Chip
from rdn.kernels import exact_kernel
from rdn.normalization.corrections.background import Background
from rdn.normalization.regression.simd import exp2


class StageInput(NamedTuple):
    reference: Floats  # empty for a correction that needs none
    background: Background
    chip: Chip
    weights: Floats  # of the probes; those of one cell add up to 1


class Corrected(NamedTuple):
    array: Floats
    readings: dict[str, Any]  # Single values go into qc.tsv, and arrays into ``obsm``.


Corrector = Callable[[Floats], Corrected]


def root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.dot(values, values) / len(values)))


@exact_kernel
def without_effect(array: Floats, effect: Floats) -> Floats:
    """The array less a log2 `effect`, and still at least 1."""
    corrected = np.empty(len(effect), np.float32)
    for probe in range(len(effect)):
        corrected[probe] = max(array[probe] * exp2(-effect[probe]), np.float32(1))
    return corrected


def reporting_size(correction: Callable[[Floats], tuple[Floats, Floats]], column: str) -> Corrector:
    """A stage that reports the size of the log2 effect which `correction` says it removed."""

    def correct(array: Floats) -> Corrected:
        corrected, effect = correction(array)
        return Corrected(corrected, {column: root_mean_square(effect)})

    return correct
