"""Taking new arrays through a fitted `Model`, which they do not change."""

from typing import Any

import numpy as np

from rdn.arrays import Bools, Floats
from rdn.compute.passes import each_array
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
    frozen, sets = FrozenModel(model), len(model.chip.probesets)
    matrices = {name: batch.space.set_matrix(name, sets) for name in frozen.outputs}
    sources = [batch.intensities, *batch.summaries.values()]
    readings = each_array(batch.space, "applying", frozen, sources, list(matrices.values()))
    matrices |= batch.summaries
    batch.missing.blank_lost_sets(matrices.values(), model.chip)
    return BatchFit(model, None, matrices, readings)


class FrozenModel:
    def __init__(self, model: Model) -> None:
        self._model, self._settings = model, model.plan.summary
        self._stages = all_stages(model)
        self._before, self._after = inspect_raw(model), inspect_corrected(model)
        self._noise_map, self._inspect_result = noise_map(model), inspect_summary(model)
        if self._settings.errors:
            self._finish = errors_and_signal(model, model.typical.dispersion)
        self._detect = Detection(model.chip) if self._settings.detection == "array" else None
        self._detect_corrected = None
        if self._settings.detection == "batch":
            self._detect_corrected = detection_by_batch(
                model.references["summary"], model.background.fitted, model.chip
            )
        detects = self._detect or self._detect_corrected
        names = [] if self._settings.fit == "mas5" else self._settings.matrices
        self.outputs = [name for name in names if name != "detection" or detects]

    def __call__(self, array: Floats, *summaries: Floats) -> tuple[list[Floats], dict[str, Any]]:
        """A value per probe set for each of `outputs`, and readings. Unreadable cells are NaN.

        `summaries` are the array's rows of those that MAS5 made.
        """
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
        noise = noise_map(corrected, damaged).take(noise_map.tile)[None] if noise_map else None
        values = dict(zip(self._settings.matrices, summaries, strict=False))
        values = values or self._summarize(corrected[None], noise, missing[None])
        if self._detect:
            values["detection"] = self._detect(array)
        elif self._detect_corrected:
            values["detection"] = self._detect_corrected(corrected)
        return [values[name] for name in self.outputs], readings | self._inspect_result(values)

    def _summarize(self, batch: Floats, noise: Floats | None, missing: Bools) -> dict[str, Floats]:
        model = self._model
        ceiling = model.signal.ceiling if model.signal else None
        values, _ = summarize_sets(
            model, batch, model.chip.starts, noise=noise, missing=missing, ceiling=ceiling
        )
        if self._settings.errors and self._settings.own_dispersion:
            own = set_dispersion(*(values[k][0] for k in ("squares", "freedom", "expression")))
            values |= errors_and_signal(model, own)(values, slice(None))
        elif self._settings.errors:
            values |= self._finish(values, slice(None))
        return {name: rows[0] for name, rows in values.items()}
