"""Taking an array through the stages of a `Model`."""

from pkgutil import resolve_name

import numpy as np

from rdn.arrays import Floats
from rdn.compute.scheduled_batch import in_turn
from rdn.normalization.corrections.reference import scale_array
from rdn.normalization.corrections.stage import Corrected, Corrector, StageInput
from rdn.normalization.model import Model
from rdn.normalization.plan import Stage


def make_scaling(model: Model) -> Corrector:
    target = model.brightness
    assert target is not None

    def scale(array: Floats) -> Corrected:
        scaled = scale_array(array, target)
        return Corrected(scaled, {"scaling_log2": float(np.log2(scaled[0] / array[0]))})

    return scale


def make_stage(model: Model, stage: Stage) -> Corrector:
    """`model` must be fitted up to and including this stage's reference."""
    reference = model.references[stage.round] if stage.reference else np.zeros(0)
    maker = resolve_name(f"rdn.normalization.corrections.{stage.correction}:make_stage")
    given = StageInput(reference, model.background, model.chip, model.probe_weights)
    return maker(given, **stage.settings)


def all_stages(model: Model) -> list[Corrector]:
    scaling = [make_scaling(model)] if model.plan.scaling else []
    return scaling + [make_stage(model, stage) for stage in model.plan.stages]


def correct(model: Model, batch: Floats) -> Floats:
    """Take arrays through all of a fitted model's stages. Each result depends on one array only."""
    stages = all_stages(model)
    arrays = prepare(np.array(batch, np.float32, ndmin=2))
    return np.array([in_turn(stages, array)[0] for array in arrays], np.float32)


def prepare(batch: Floats) -> Floats:
    """Raise intensities, in place, to the scanner's smallest step, so that all have a logarithm."""
    return batch.clip(1, np.inf, out=batch)
