"""The measures of one array, under the names that ``qc.tsv`` and the report use."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rdn.arrays import Floats
from rdn.normalization.model import Model
from rdn.normalization.quality.raw_scan import ScanGauge
from rdn.normalization.quality.residuals import ResidualGauge
from rdn.normalization.summary.gc_trend import GcTrend

Readings = dict[str, Any]  # Single values go into qc.tsv, and arrays into the report.
Inspection = Callable[[Floats], Readings]

_PICTURES = ("density", "gc", "position", "image")
_CORRECTABLE = ("three_prime_slope", "blemished_share", "scratch_length", "gradient")
_RAW_ONLY = ("speckled_share", "fingerprint", "bright_residuals", "bright_probe_agreement")
_BEFORE = {name: name for name in (*_CORRECTABLE, *_RAW_ONLY)}
_BEFORE |= {name: f"{name}_before" for name in _PICTURES} | {"damage": "image_damage"}
_AFTER = {name: f"{name}_after" for name in (*_CORRECTABLE, *_PICTURES)}
_AFTER |= {"noise": "residual_noise"}
_BOX = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def inspect_raw(model: Model, *, pictures: bool = False) -> Inspection:
    scan = ScanGauge(model.chip, model.brightness)
    residuals = _residuals(model, "raw", _BEFORE, pictures)
    return lambda array: scan(array) | residuals(array)


def inspect_corrected(model: Model, *, pictures: bool = False) -> Inspection:
    return _residuals(model, "summary", _AFTER, pictures)


def _residuals(model: Model, reference: str, names: dict[str, str], pictures: bool) -> Inspection:
    if reference not in model.references:
        return lambda array: {}
    gauge = ResidualGauge(
        model.references[reference], model.chip, is_raw=reference == "raw", pictures=pictures
    )
    return lambda array: {
        names[key]: reading for key, reading in gauge(array).items() if key in names
    }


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
    return np.interp(_BOX * (len(values) - 1), np.arange(len(values)), np.sort(values)).astype("f4")
