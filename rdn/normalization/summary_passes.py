"""From a corrected batch to the result's matrices, and the `Model`'s part of them."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Bools, Floats, Ints, blocks
from rdn.compute.passes import Columns, each_array, joined
from rdn.compute.scheduled_batch import ScheduledBatch
from rdn.compute.workspace import Matrix, PieceResult
from rdn.normalization.array_results import (
    ERROR_PARTS,
    LEVEL,
    errors_and_signal,
    noise_map,
    summarize_sets,
)
from rdn.normalization.corrections import damage
from rdn.normalization.corrections.reference import median_array
from rdn.normalization.missing_cells import MissingCells
from rdn.normalization.model import Model, TypicalValues
from rdn.normalization.quality.inspection import inspect_corrected, inspect_summary
from rdn.normalization.summary.saturation import CeilingSearch
from rdn.normalization.summary.signal import SignalScale, find_floor, left_over
from rdn.normalization.summary.stderr import set_dispersion
from rdn.normalization.summary.summarize import ProbeFit

_CEILING_LOSSES, _NOISE = "ceiling_losses", "noise_map"
_VALUES_AT_ONCE = 2**18  # to fit the processor's cache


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
    if "expression" in measured:
        passes.describe(measured["expression"])
    else:
        passes.fit_errors_and_signal(passes.summarize())
    made = passes.matrices | measured
    matrices = {name: made[name] for name in model.plan.summary.matrices}
    inspection = inspect_summary(model)

    def inspect(*values: Floats) -> tuple[list[Floats], dict[str, Any]]:
        return [], inspection(dict(zip(matrices, values, strict=True)))

    return matrices, readings | each_array(batch.space, "boxes", inspect, list(matrices.values()))


class _Passes:
    """The passes, whose work may go to other processes and so must not refer to this object."""

    def __init__(self, model: Model, batch: ScheduledBatch, missing: MissingCells) -> None:
        self._model, self._settings, self._missing = model, model.plan.summary, missing
        self._space, self._values = batch.space, batch.matrix()
        self._rows, self._places = batch.rows, batch.places
        self._damage: NDArray[np.uint8] | None = batch.readings.pop(damage.MASK, None)
        self._noise: tuple[Floats, Ints] | None = None  # (tiles, arrays), and each probe's tile
        self._ceiling: float | None = None
        self.matrices: dict[str, Matrix] = {}  # with a column per probe set
        if self._settings.signal:  # It is needed last, and so can go beside the other passes.
            given = (model.references["summary"], model.background.fitted, model.chip)
            self._left_over = self._space.workers.start(partial(left_over, *given))

    def _new_matrices(self, names: Iterable[str]) -> dict[str, Matrix]:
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
        preparing = self._space.workers.start(partial(inspect_corrected, model, pictures=pictures))
        noise = noise_map(model)
        if self._settings.saturation:
            search = CeilingSearch(model.references["summary"], model.background.capped, model.chip)
        inspection = preparing.result()

        def work(array: Floats, mask: Any = None) -> tuple[list[Floats], dict[str, Any]]:
            readings = inspection(array)
            if noise:
                damaged = None if mask is None else damage.unpack(mask, slice(0, len(array)))
                readings[_NOISE] = noise(array, damaged)
            if search:
                readings[_CEILING_LOSSES] = search.losses(array)
            return [], readings

        sources = [self._values] if self._damage is None else [self._values, self._damage]
        readings = each_array(self._space, "measuring", work, sources)
        if noise:
            self._noise = readings.pop(_NOISE).T.take(self._rows, axis=1), noise.tile
        if search:
            self._ceiling = search.best(readings.pop(_CEILING_LOSSES)[self._rows])
        return readings

    def describe(self, expression: Matrix) -> None:
        """Give the model the typical values of an expression that was made without it."""
        rows = self._rows

        def work(sets: slice) -> PieceResult:
            values = expression[:, sets][rows]
            return {"median": median_array(values), "mean": _totals(values) / len(rows)}

        found = self._each_block("describing", work, show=False)
        self._model.typical = TypicalValues(found["median"], found["mean"], *np.zeros((2, 0)))
        self._model.probes = ProbeFit.none(self._model.chip.starts)

    def summarize(self) -> PieceResult:
        """Returns statistics of each probe set, and gives the model its probes."""
        model, settings, ceiling = self._model, self._settings, self._ceiling
        batch, noise_maps, rows, places = self._values, self._noise, self._rows, self._places
        missing, packed, names = self._missing, self._damage, ["expression"]
        if settings.errors:
            names += ERROR_PARTS
        if settings.signal:
            names += LEVEL
        matrices = self._new_matrices(names)

        def unusable(probes: slice) -> Bools | None:
            unread = missing.mask(rows, probes)
            if packed is None:
                return unread
            damaged = damage.unpack(packed, probes)[rows]
            return damaged if unread is None else damaged | unread

        def summarize_part(values: Floats, starts: Ints) -> PieceResult:
            """Its matrices are (sets, arrays)."""
            probes = slice(int(starts[0]), int(starts[-1]))
            noise = None if noise_maps is None else noise_maps[0][noise_maps[1][probes]].T
            found, fits = summarize_sets(
                model, values[rows], starts, noise=noise, missing=unusable(probes), ceiling=ceiling
            )
            part = {name: found[name].T for name in names}
            for prefix, fit in zip(("", "signal_"), fits, strict=False):
                part |= {prefix + name: each for name, each in vars(fit).items()}
            return part

        def work(sets: slice) -> PieceResult:
            starts = model.chip.starts[sets.start : sets.stop + 1]
            block, count, parts = batch[:, starts[0] : starts[-1]], len(starts) - 1, []
            for piece in blocks(count, max(_VALUES_AT_ONCE * count // block.size, 1)):
                own = starts[piece.start : piece.stop + 1]
                parts.append(
                    summarize_part(block[:, own[0] - starts[0] : own[-1] - starts[0]], own)
                )
            record = joined(parts)
            record["median"] = median_array(record["expression"].T)
            for name, matrix in matrices.items():
                values = record[name].T
                matrix[:, sets] = values[places]
                record[name] = median_array(values) if name in LEVEL else _totals(values)
            return record

        found = self._each_block("summarizing", work, show=True)
        model.probes = _probe_fit(found)
        if settings.signal:
            model.signal_probes = _probe_fit(found, "signal_")
        return found

    def fit_errors_and_signal(self, found: PieceResult) -> None:
        """Errors and signal need what `summarize` has `found` of all probe sets."""
        model, rows, made = self._model, self._rows, self.matrices
        mean = found["expression"] / len(rows)
        if not self._settings.errors:
            model.typical = TypicalValues(found["median"], mean, np.zeros(0), np.zeros(0))
            return
        dispersion = set_dispersion(found["squares"], found["freedom"], mean)
        if model.signal_probes:
            background = model.chip.set_means(model.signal_probes.background)
            typical_error = np.sqrt(dispersion * found["level_variance"])
            model.signal = SignalScale(
                self._ceiling,
                self._left_over.result(),
                find_floor(found["level"], typical_error, background),
            )
        finish, sources = errors_and_signal(model, dispersion), dict(made)
        del sources["expression"]
        self._new_matrices(
            k for k in self._settings.matrices if k not in ("expression", "detection")
        )

        def work(sets: slice) -> PieceResult:
            results = finish({name: matrix[:, sets] for name, matrix in sources.items()}, sets)
            for name, values in results.items():
                made[name][:, sets] = values
            return {"median": median_array(results["stderr"][rows])}

        typical_error = self._each_block("errors", work, show=False)["median"]
        model.typical = TypicalValues(found["median"], mean, typical_error, dispersion)


def _probe_fit(found: PieceResult, prefix: str = "") -> ProbeFit:
    return ProbeFit(**{each.name: found[prefix + each.name] for each in fields(ProbeFit)})


def _totals(values: Floats) -> Floats:
    """Sums over the arrays, rounded alike whatever the block's shape."""
    return np.ascontiguousarray(values.T, float).sum(axis=1).astype(np.float32)
