"""Taking new arrays through a fitted `Model`, which they do not change."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rdn.arrays import Bools, Floats
from rdn.compute.passes import ArrayWork, each_array
from rdn.compute.scheduled_batch import in_turn
from rdn.normalization.array_results import errors_and_signal, noise_map, summarize_sets
from rdn.normalization.batch import Batch
from rdn.normalization.corrections import damage
from rdn.normalization.fitting import BatchFit
from rdn.normalization.missing_cells import fill_array
from rdn.normalization.model import Model
from rdn.normalization.quality.inspection import inspect_corrected, inspect_raw, inspect_summary
from rdn.normalization.stages import all_stages
from rdn.normalization.summary.detection import Detection, detection_by_batch
from rdn.normalization.summary.stderr import set_dispersion


def apply_to_batch(model: Model, batch: Batch) -> BatchFit:
    (names, frozen), sets = _frozen(model), len(model.chip.probesets)
    matrices = {name: batch.space.set_matrix(name, sets) for name in names}
    sources = [batch.intensities, *batch.summaries.values()]
    readings = each_array(batch.space, "applying", frozen, sources, list(matrices.values()))
    matrices |= batch.summaries
    batch.missing.blank_lost_sets(matrices.values(), model.chip)
    return BatchFit(model, None, matrices, readings)


def _frozen(model: Model) -> tuple[list[str], ArrayWork]:
    """The names of the matrices to make, and the work that gives one array's row in each."""
    settings, chip, stages = model.plan.summary, model.chip, all_stages(model)
    before, after = inspect_raw(model), inspect_corrected(model)
    noise_of, inspect_result = noise_map(model), inspect_summary(model)
    ceiling = model.signal.ceiling if model.signal else None
    finish = errors_and_signal(model, model.typical.dispersion) if settings.errors else None
    detect: Callable[[Floats], Floats] | None = None
    if settings.detection == "array":
        detect = Detection(chip)
    elif settings.detection == "batch":
        detect = detection_by_batch(model.references["summary"], model.background.fitted, chip)
    # MAS5's were made while reading. An older model may have too few absent probes for detection.
    names = [] if settings.fit == "mas5" else settings.matrices
    outputs = [name for name in names if name != "detection" or detect]

    def summarize(batch: Floats, noise: Floats | None, missing: Bools) -> dict[str, Floats]:
        values, _ = summarize_sets(
            model, batch, chip.starts, noise=noise, missing=missing, ceiling=ceiling
        )
        if finish and settings.own_dispersion:
            own = set_dispersion(*(values[k][0] for k in ("squares", "freedom", "expression")))
            values |= errors_and_signal(model, own)(values, slice(None))
        elif finish:
            values |= finish(values, slice(None))
        return {name: rows[0] for name, rows in values.items()}

    def work(array: Floats, *summaries: Floats) -> tuple[list[Floats], dict[str, Any]]:
        """Unreadable cells are NaN. `summaries` are the array's rows of those that MAS5 made."""
        if (missing := np.isnan(array)).any():
            reference = model.references.get("raw", np.ones_like(array))
            array = fill_array(array, np.flatnonzero(missing), reference, chip)
        corrected, found = in_turn(stages, array)
        damaged = None
        if damage.MASK in found:
            damaged = damage.unpack(found.pop(damage.MASK), slice(0, len(array)))
            missing |= damaged
        readings = before(array) | found | after(corrected)

        noise = noise_of(corrected, damaged).take(noise_of.tile)[None] if noise_of else None
        values = dict(zip(settings.matrices, summaries, strict=False))
        values = values or summarize(corrected[None], noise, missing[None])
        if detect:
            values["detection"] = detect(array if settings.detection == "array" else corrected)
        return [values[name] for name in outputs], readings | inspect_result(values)

    return outputs, work
