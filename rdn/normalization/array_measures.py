"""What a `Model` measures on each array around its summary, in a fit and for new arrays alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rdn.arrays import Floats
from rdn.normalization.model import Model
from rdn.normalization.quality.inspection import inspect_summary
from rdn.normalization.summary.detection import Detection
from rdn.normalization.summary.gc_trend import GcTrend
from rdn.normalization.summary.noise_map import NoiseMap
from rdn.normalization.summary.stderr import ErrorModel

Measure = Callable[[Floats], Floats]  # from an array to its row of one of the result's matrices


def raw_measures(model: Model) -> dict[str, Measure]:
    """Of the array as it was scanned. They need only the model's plan and chip."""
    return {"detection": Detection(model.chip)} if model.plan.summary.detection == "array" else {}


def corrected_measures(model: Model) -> dict[str, Measure]:
    if model.plan.summary.detection != "batch":
        return {}
    detection, sizes = Detection(model.chip), np.diff(model.chip.starts)
    log_background = np.log2(np.maximum(model.background.fitted, 1))
    null = detection.fit_null(np.log2(model.references["summary"]), log_background)
    if null is None:
        return {}
    return {"detection": lambda array: detection.p_values(np.log2(array), null, sizes)}


def noise_map(model: Model) -> NoiseMap | None:
    if not model.plan.summary.weighting:
        return None
    return NoiseMap(model.references["summary"], model.chip)


def error_model(model: Model, dispersion: Floats) -> ErrorModel:
    share = model.background.signal_share(model.references["summary"])
    return ErrorModel(
        dispersion,
        model.chip,
        signal_share=share,
        transcript_noise=model.plan.summary.transcript_noise,
    )


def result_inspection(model: Model) -> Callable[[dict[str, Floats]], dict[str, Any]]:
    """From an array's row of each matrix to readings of it."""
    gc_trend = GcTrend(model.typical.expression, model.chip)
    return lambda values: (
        inspect_summary(model, values) | {"gc_trend": gc_trend(values["expression"])}
    )
