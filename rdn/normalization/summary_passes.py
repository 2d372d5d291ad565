"""From a corrected batch to the result's matrices, and the `Model`'s part of them."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Bools, Floats, Ints, blocks
from rdn.compute.passes import Columns, each_array, joined
from rdn.compute.scheduled_batch import ScheduledBatch
from rdn.compute.workspace import Matrix, PieceResult
from rdn.normalization.array_measures import (
    corrected_measures,
    error_model,
    noise_map,
    result_inspection,
)
from rdn.normalization.corrections import damage
from rdn.normalization.corrections.reference import median_array
from rdn.normalization.missing_cells import MissingCells
from rdn.normalization.model import Model, TypicalValues
from rdn.normalization.quality.inspection import inspect_corrected
from rdn.normalization.rma import median_polish
from rdn.normalization.summary.saturation import CeilingSearch
from rdn.normalization.summary.signal import SignalScale, find_floor, left_over, linear_probes
from rdn.normalization.summary.stderr import set_dispersion
from rdn.normalization.summary.summarize import ErrorParts, ProbeFit, summarize

_ERROR_PARTS = [each.name for each in fields(ErrorParts)]
_LEVEL = ["level", "level_variance"]  # of the summary from which the signal is made
_CEILING_LOSSES, _NOISE = "ceiling_losses", "noise_map"


def summarize_batch(
    model: Model,
    batch: ScheduledBatch,
    missing: MissingCells,
    measured: dict[str, Matrix],
    *,
    pictures: bool,
) -> tuple[dict[str, Matrix], Columns]:
    """The result's matrices by name, with those `measured` before, and readings of each array."""
    passes = _Passes(model, batch, missing)
    readings = passes.measure(pictures=pictures)
    passes.fit_errors_and_signal(passes.summarize())
    made = passes.matrices | measured
    matrices = {name: made[name] for name in model.plan.summary.matrices if name in made}
    inspection = result_inspection(model)

    def inspect(*values: Floats) -> tuple[list[Floats], dict[str, Any]]:
        return [], inspection(dict(zip(matrices, values, strict=True)))

    return matrices, readings | each_array(batch.space, "boxes", inspect, list(matrices.values()))


class _Passes:
    """Their work may be sent to other processes, so it must not refer to this object."""

    def __init__(self, model: Model, batch: ScheduledBatch, missing: MissingCells) -> None:
        self._model, self._settings, self._missing = model, model.plan.summary, missing
        self._space, self._values = batch.space, batch.matrix()
        self._rows, self._places = batch.rows, batch.places
        self._damage: NDArray[np.uint8] | None = batch.readings.pop(damage.MASK, None)
        self._noise: tuple[Floats, Ints] | None = None  # (tiles, arrays), and each probe's tile
        self._ceiling: float | None = None
        self.matrices: dict[str, Matrix] = {}  # with a column per probe set

    def _new_matrices(self, *names: str) -> dict[str, Matrix]:
        sets = len(self._model.chip.probesets)
        made = {name: self._space.set_matrix(name, sets) for name in names}
        self.matrices |= made
        return made

    def _each_block(
        self, name: str, work: Callable[[slice], PieceResult], *, show: bool
    ) -> PieceResult:
        pieces = blocks(len(self._model.chip.probesets), self._space.sets)
        return joined(self._space.step(name, work, pieces, show=show))

    def measure(self, *, pictures: bool) -> Columns:
        """Each array's noise map and quality, and its evidence on the ceiling."""
        model, search = self._model, None
        measures, noise = corrected_measures(model), noise_map(model)
        inspection = inspect_corrected(model, pictures=pictures)
        if self._settings.saturation:
            search = CeilingSearch(model.references["summary"], model.background.capped, model.chip)
        targets = list(self._new_matrices(*measures).values())

        def work(array: Floats, mask: Any = None) -> tuple[list[Floats], dict[str, Any]]:
            rows, readings = [each(array) for each in measures.values()], inspection(array)
            if noise:
                damaged = None if mask is None else damage.unpack(mask, slice(0, len(array)))
                readings[_NOISE] = noise(array, damaged)
            if search:
                readings[_CEILING_LOSSES] = search.losses(array)
            return rows, readings

        sources = [self._values] if self._damage is None else [self._values, self._damage]
        readings = each_array(self._space, "measuring", work, sources, targets)
        if noise:
            self._noise = readings.pop(_NOISE).T.take(self._rows, axis=1), noise.tile
        if search:
            self._ceiling = search.best(readings.pop(_CEILING_LOSSES)[self._rows])
        return readings

    def summarize(self) -> PieceResult:
        """Returns statistics of each probe set, and gives the model its probes."""
        model, settings, ceiling = self._model, self._settings, self._ceiling
        batch, noise_maps, rows, places = self._values, self._noise, self._rows, self._places
        starts, background = model.chip.starts, model.background.capped
        missing, packed = self._missing, self._damage
        matrices = self._new_matrices(
            "expression", *_ERROR_PARTS * settings.errors, *_LEVEL * settings.signal
        )

        def unusable(probes: slice) -> Bools | None:
            unread = missing.mask(rows, probes)
            if packed is None:
                return unread
            damaged = damage.unpack(packed, probes)[rows]
            return damaged if unread is None else damaged | unread

        def work(sets: slice) -> PieceResult:
            probes = slice(int(starts[sets.start]), int(starts[sets.stop]))
            edges = starts[sets.start : sets.stop + 1] - probes.start
            values, lost = batch[:, probes][rows], unusable(probes)
            noise = None if noise_maps is None else noise_maps[0][noise_maps[1][probes]].T
            if settings.fit == "median polish":
                summary = median_polish(values, edges, missing=lost)
            else:
                summary = summarize(
                    values,
                    edges,
                    background[probes] * np.float32(settings.trusted_background),
                    noise=noise,
                    missing=lost,
                    probe_removal=settings.probe_removal,
                    backscaling=settings.backscaling,
                    stable_background=settings.stable_background,
                    tolerance=settings.tolerance,
                )
            found = {"expression": summary.expression}
            record = vars(summary.probes) | {"median": median_array(summary.expression)}
            if settings.errors:
                found |= vars(summary.error_parts)
            record |= {name: _totals(each) for name, each in found.items()}
            if settings.signal:
                values, noise = linear_probes(values, noise, ceiling)
                level = summarize(
                    values,
                    edges,
                    background[probes],
                    noise=noise,
                    missing=lost,
                    probe_removal=False,
                    backscaling=False,
                    stable_background=settings.stable_background,
                    tolerance=settings.tolerance,
                )
                assert level.error_parts is not None
                found |= {
                    "level": level.expression,
                    "level_variance": level.error_parts.unit_variance,
                }
                record |= {name: median_array(found[name]) for name in _LEVEL}
                record |= {f"signal_{name}": each for name, each in vars(level.probes).items()}
            for name, matrix in matrices.items():
                matrix[:, sets] = found[name][places]
            return record

        found = self._each_block("summarizing", work, show=True)
        model.probes = _probe_fit(found)
        if settings.signal:
            model.signal_probes = _probe_fit(found, "signal_")
        return found

    def fit_errors_and_signal(self, found: PieceResult) -> None:
        """These need what `summarize` has `found` of all probe sets."""
        model, rows, made = self._model, self._rows, self.matrices
        mean = found["expression"] / len(rows)
        if not self._settings.errors:
            model.typical = TypicalValues(found["median"], mean, np.zeros(0), np.zeros(0))
            return
        dispersion = set_dispersion(found["squares"], found["freedom"], mean)
        errors = error_model(model, dispersion)
        background: Floats = np.zeros(0)
        if model.signal_probes:
            background = model.chip.set_means(model.signal_probes.background)
            typical_error = np.sqrt(dispersion * found["level_variance"])
            model.signal = SignalScale(
                self._ceiling,
                left_over(model.references["summary"], model.background.fitted, model.chip),
                find_floor(found["level"], typical_error, background),
            )
        scale = model.signal
        self._new_matrices("stderr", *["signal", "signal_stderr"] * bool(scale))

        def work(sets: slice) -> PieceResult:
            error_parts = ErrorParts(**{name: made[name][:, sets] for name in _ERROR_PARTS})
            results = {"stderr": errors(error_parts, sets)}
            if scale:
                error_parts = replace(error_parts, unit_variance=made["level_variance"][:, sets])
                stderr = errors.without_background(error_parts, sets)
                results |= scale(made["level"][:, sets], stderr, background[sets])
            for name, values in results.items():
                made[name][:, sets] = values
            return {"median": median_array(results["stderr"][rows])}

        typical_error = self._each_block("errors", work, show=False)["median"]
        model.typical = TypicalValues(found["median"], mean, typical_error, dispersion)


def _probe_fit(found: PieceResult, prefix: str = "") -> ProbeFit:
    return ProbeFit(**{each.name: found[prefix + each.name] for each in fields(ProbeFit)})


def _totals(values: Floats) -> Floats:
    """Over the arrays, rounded alike whatever the block's shape."""
    return np.ascontiguousarray(values.T, float).sum(axis=1).astype(np.float32)
