"""The measures of one array, under the names that ``qc.tsv`` and the report use."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rdn.arrays import Floats, quantiles
from rdn.normalization.model import Model
from rdn.normalization.quality.raw_scan import ScanGauge
from rdn.normalization.quality.residuals import ResidualGauge
from rdn.normalization.summary.gc_trend import GcTrend

Readings = dict[str, Any]  # Single values go into qc.tsv, and arrays into the report.
Inspection = Callable[[Floats], Readings]

_PICTURES = ("density", "gc", "position", "image")
_SPATIAL = ("blemished_share", "scratch_length", "gradient")
_SPATIAL_STEPS = {"location", "damage", "local-response"}
_BOX = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def inspect_raw(model: Model, *, pictures: bool = False) -> Inspection:
    scan = ScanGauge(model.chip, model.brightness)
    if "raw" not in model.references:
        return scan
    reference, is_lasting = model.references["raw"], _SPATIAL_STEPS.isdisjoint(model.plan.steps)
    gauge = ResidualGauge(reference, model.chip, is_raw=True, spatial=True, pictures=pictures)
    names = {name: f"{name}_before" for name in _PICTURES} | {"damage": "image_damage"}

    def inspect(array: Floats) -> Readings:
        found = {names.get(key, key): each for key, each in gauge(array).items() if key != "noise"}
        if is_lasting:  # With no step to correct it, the damage stays as it is.
            found |= {f"{name}_after": found[name] for name in _SPATIAL}
        return scan(array) | found

    return inspect


def inspect_corrected(model: Model, *, pictures: bool = False) -> Inspection:
    if "summary" not in model.references:
        return lambda array: {}
    names = {name: f"{name}_after" for name in ("three_prime_slope", *_PICTURES)}
    names["noise"] = "residual_noise"
    if is_corrected := not _SPATIAL_STEPS.isdisjoint(model.plan.steps):
        names |= {name: f"{name}_after" for name in _SPATIAL}
    reference, spatial = model.references["summary"], is_corrected or pictures
    gauge = ResidualGauge(reference, model.chip, is_raw=False, spatial=spatial, pictures=pictures)
    return lambda array: {names[key]: each for key, each in gauge(array).items() if key in names}


def inspect_summary(model: Model) -> Callable[[dict[str, Floats]], Readings]:
    """RLE is expression less each set's median in the batch; NUSE is the error over its median."""
    typical, gc_trend = model.typical, GcTrend(model.typical.expression, model.chip)

    def inspect(values: dict[str, Floats]) -> Readings:
        readings: Readings = {}
        boxes = {"rle": _box(values["expression"] - typical.expression)}
        if "stderr" in values:
            readings["median_stderr"] = float(_box(values["stderr"])[2])
            boxes["nuse"] = _box(values["stderr"] / typical.stderr)
        if "detection" in values:
            readings["detected_share"] = float(np.mean(values["detection"] < 0.05))
        for name, box in boxes.items():
            readings |= {f"{name}_median": float(box[2]), f"{name}_iqr": float(box[3] - box[1])}
        return readings | boxes | {"gc_trend": gc_trend(values["expression"])}

    return inspect


def _box(values: Floats) -> Floats:
    return quantiles(values, _BOX).astype("f4")
