"""Taking new arrays through a fitted `Model`, which they do not change."""

from dataclasses import replace
from typing import Any

import numpy as np

from rdn.arrays import Bools, Floats
from rdn.compute.passes import each_array
from rdn.compute.scheduled_batch import in_turn
from rdn.normalization.array_measures import (
    corrected_measures,
    error_model,
    noise_map,
    raw_measures,
    result_inspection,
)
from rdn.normalization.batch import Batch
from rdn.normalization.corrections import damage
from rdn.normalization.fitting import BatchFit
from rdn.normalization.missing_cells import fill_array
from rdn.normalization.model import Model
from rdn.normalization.quality.inspection import inspect_corrected, inspect_raw
from rdn.normalization.rma import polish_with
from rdn.normalization.stages import all_stages
from rdn.normalization.summary.signal import linear_probes
from rdn.normalization.summary.stderr import set_dispersion
from rdn.normalization.summary.summarize import summarize_with


def apply_to_batch(model: Model, batch: Batch) -> BatchFit:
    frozen, sets = FrozenModel(model), len(model.chip.probesets)
    matrices = {name: batch.space.set_matrix(name, sets) for name in frozen.outputs}
    readings = each_array(
        batch.space, "applying", frozen, [batch.intensities], list(matrices.values())
    )
    batch.missing.blank_lost_sets(matrices.values(), model.chip)
    return BatchFit(model, None, matrices, readings)


class FrozenModel:
    def __init__(self, model: Model) -> None:
        self._model, self._settings = model, model.plan.summary
        self._stages = all_stages(model)
        self._before, self._after = inspect_raw(model), inspect_corrected(model)
        self._raw_measures, self._measures = raw_measures(model), corrected_measures(model)
        self._noise_map, self._inspect_result = noise_map(model), result_inspection(model)
        self._errors = (
            error_model(model, model.typical.dispersion) if self._settings.errors else None
        )
        measured = self._raw_measures | self._measures
        self.outputs = [n for n in self._settings.matrices if n != "detection" or n in measured]

    def __call__(self, array: Floats) -> tuple[list[Floats], dict[str, Any]]:
        """A value per probe set for each of `outputs`, and readings. Unreadable cells are NaN."""
        model, missing = self._model, np.isnan(array)
        if missing.any():
            reference = model.references.get("raw", np.ones_like(array))
            array = fill_array(array, np.flatnonzero(missing), reference, model.chip)
        corrected, found = in_turn(self._stages, array)
        damaged = None
        if damage.MASK in found:
            damaged = damage.unpack(found.pop(damage.MASK), slice(0, len(array)))
            missing |= damaged
        readings = self._before(array) | found | self._after(corrected)

        noise_map = self._noise_map
        noise = noise_map(corrected, damaged).take(noise_map.tile) if noise_map else None
        values = self._summarize(corrected, noise, missing)
        values |= {name: measure(array) for name, measure in self._raw_measures.items()}
        values |= {name: measure(corrected) for name, measure in self._measures.items()}
        return [values[name] for name in self.outputs], readings | self._inspect_result(values)

    def _summarize(self, array: Floats, noise: Floats | None, missing: Bools) -> dict[str, Floats]:
        model, settings, starts = self._model, self._settings, self._model.chip.starts
        assert model.probes is not None
        if settings.fit == "median polish":
            unread = np.flatnonzero(missing)
            return {"expression": polish_with(model.probes.affinity, array, starts, missing=unread)}
        summary = summarize_with(
            model.probes,
            array,
            starts,
            noise=noise,
            missing=missing,
            backscaling=settings.backscaling,
        )
        values, error_parts, errors = (
            {"expression": summary.expression[0]},
            summary.error_parts,
            self._errors,
        )
        if not (error_parts and errors):
            return values
        if settings.own_dispersion:
            own = set_dispersion(
                error_parts.squares[0], error_parts.freedom[0], summary.expression[0]
            )
            errors = error_model(model, own)
        values["stderr"] = errors(error_parts)[0]
        if model.signal and (probes := model.signal_probes):
            array, noise = linear_probes(array, noise, model.signal.ceiling)
            level = summarize_with(
                probes, array, starts, noise=noise, missing=missing, backscaling=False
            )
            assert level.error_parts is not None
            stderr = errors.without_background(
                replace(error_parts, unit_variance=level.error_parts.unit_variance)
            )
            values |= model.signal(
                level.expression[0], stderr[0], model.chip.set_means(probes.background)
            )
        return values
