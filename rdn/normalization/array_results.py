"""From corrected probes to the result's values, in a fit and for new arrays alike."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial

import numpy as np

from rdn.arrays import Bools, Floats, Ints
from rdn.normalization.model import Model
from rdn.normalization.summary.median_polish import median_polish
from rdn.normalization.summary.noise_map import NoiseMap
from rdn.normalization.summary.signal import linear_probes
from rdn.normalization.summary.stderr import ErrorModel
from rdn.normalization.summary.summarize import ErrorParts, ProbeFit, summarize

Values = dict[str, Floats]  # each (arrays, probe sets)
ERROR_PARTS = [each.name for each in fields(ErrorParts)]
LEVEL = ["level", "level_variance"]  # of the summary from which the signal is made


def noise_map(model: Model) -> NoiseMap | None:
    if not model.plan.summary.weighting:
        return None
    return NoiseMap(model.references["summary"], model.chip, model.probe_weights)


def summarize_sets(
    model: Model,
    batch: Floats,
    starts: Ints,
    *,
    noise: Floats | None,
    missing: Bools | None,
    ceiling: float | None,
) -> tuple[Values, list[ProbeFit]]:
    """The expression of some probe sets, and what their errors and signal are made from.

    `starts` count among all of the chip's probes. Unless the model has its probes' fits already,
    they are made here: that of the expression, then any of the signal.
    """
    settings, edges = model.plan.summary, starts - starts[0]
    if settings.fit == "median polish":
        summary = median_polish(batch, edges, missing=missing, known=model.probes)
        return {"expression": summary.expression}, [summary.probes]
    background = model.background.capped[starts[0] : starts[-1]]
    huber = partial(
        summarize,
        missing=missing,
        stable_background=settings.stable_background,
        tolerance=settings.tolerance,
    )
    summary = huber(
        batch,
        edges,
        background * np.float32(settings.trusted_background),
        noise=noise,
        probe_removal=settings.probe_removal,
        backscaling=settings.backscaling,
        known=model.probes,
    )
    values = {"expression": summary.expression, **vars(summary.error_parts)}
    if not settings.signal:
        return values, [summary.probes]
    batch, noise = linear_probes(batch, noise, ceiling)
    level = huber(
        batch,
        edges,
        background,
        noise=noise,
        probe_removal=False,
        backscaling=False,
        known=model.signal_probes,
    )
    assert level.error_parts is not None
    values |= {"level": level.expression, "level_variance": level.error_parts.unit_variance}
    return values, [summary.probes, level.probes]


def errors_and_signal(model: Model, dispersion: Floats) -> Callable[[Values, slice], Values]:
    """From what `summarize_sets` gave for some probe sets to their further matrices."""
    errors = ErrorModel(
        dispersion,
        model.chip,
        signal_share=model.background.signal_share(model.references["summary"]),
        transcript_noise=model.plan.summary.transcript_noise,
    )
    scale, probes = model.signal, model.signal_probes
    background = model.chip.set_means(probes.background) if probes else np.zeros(0)

    def finish(values: Values, sets: slice) -> Values:
        parts = ErrorParts(**{name: values[name] for name in ERROR_PARTS})
        results = {"stderr": errors(parts, sets)}
        if scale:
            parts = replace(parts, unit_variance=values["level_variance"])
            stderr = errors.without_background(parts, sets)
            results |= scale(values["level"], stderr, background[sets])
        return results

    return finish
