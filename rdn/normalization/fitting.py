"""Fitting a `Model` to a batch: the order of the steps."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rdn.arrays import Bools, Floats, Ints
from rdn.chip import Chip
from rdn.compute.passes import Columns, each_array, each_probe
from rdn.compute.scheduled_batch import ScheduledBatch, Statistic
from rdn.compute.workers import SERIAL, Workers
from rdn.compute.workspace import Matrix, PieceResult, Workspace
from rdn.errors import InputError
from rdn.normalization.batch import Batch
from rdn.normalization.corrections.background import Background, fit_background
from rdn.normalization.corrections.reference import LOW_SHARE, brightness, low_array, median_array
from rdn.normalization.corrections.stage import Corrector
from rdn.normalization.methods import METHODS, Settings
from rdn.normalization.model import Model, TypicalValues
from rdn.normalization.plan import Stage
from rdn.normalization.quality.copies import find_originals
from rdn.normalization.quality.inspection import inspect_raw
from rdn.normalization.quality.peers import SAVED_PEERS, Peers
from rdn.normalization.regression.sequence_design import SequenceDesign
from rdn.normalization.stages import make_scaling, make_stage, prepare
from rdn.normalization.summary.detection import Detection
from rdn.normalization.summary_passes import summarize_batch


@dataclass(frozen=True)
class BatchFit:
    """Matrices have a row per array."""

    model: Model
    corrected: Matrix | None  # probe intensities
    matrices: Mapping[str, Matrix]  # with a column per probe set: expression, then the layers
    readings: Columns
    lowest: Floats | None = None  # what the background was fitted to

    @property
    def expression(self) -> Matrix:
        return self.matrices["expression"]

    @property
    def stderr(self) -> Matrix | None:
        return self.matrices.get("stderr")

    @property
    def detection(self) -> Matrix | None:
        return self.matrices.get("detection")


def check_enough_arrays(settings: Settings, arrays: int) -> None:
    if arrays < METHODS[settings.method].fewest_arrays:
        raise InputError(
            "RDN corrects arrays by comparing them, so it needs at least two. Add the study's "
            "other arrays, or use --method rma."
        )


def fit(batch: Floats, chip: Chip, settings: Settings, *, workers: Workers = SERIAL) -> BatchFit:
    """Correct a float32 batch *in place*, and summarize it."""
    if batch.dtype != np.float32 or batch.shape[1:] != (chip.n_probes,):
        raise ValueError(f"expected a float32 batch of shape (arrays, {chip.n_probes})")
    check_enough_arrays(settings, len(batch))
    return fit_in(Batch(prepare(batch), Workspace(len(batch), workers), chip), settings)


def fit_in(read: Batch, settings: Settings, *, pictures: bool = False) -> BatchFit:
    """In the workspace that the batch was `read` into."""
    space, raw, chip, missing = read.space, read.intensities, read.chip, read.missing
    plan = settings.plan(chip)
    if plan.summary.fit == "mas5" and not read.summaries:
        raise ValueError("MAS5 needs whole scans, which `rdn.normalize` reads")
    model = Model(
        settings,
        plan,
        chip,
        Background.none(chip.n_probes),
        TypicalValues.unknown(len(chip.probesets)),
    )
    arrays = each_array(space, "survey", _survey_array, [raw])
    batch = ScheduledBatch(
        space, raw, *_fixed_order(arrays["digest"], merge_copies=plan.merge_copies)
    )

    stable = bool(plan.background and plan.background.stable)
    low = partial(low_array, stable=stable)
    model.brightness = float(np.median(arrays["brightness"][batch.rows]))
    scaled = _survey_probes(batch, model.brightness / arrays["brightness"], low, stable=stable)
    model.references["raw"] = scaled["median"]

    if plan.scaling:
        known: dict[Statistic, Floats] = {median_array: scaled["median"], low: scaled["low"]}
        batch.change("scaling", make_scaling(model), known)

    lowest = batch.order_statistic("low", low) if plan.background else None
    first, *later = plan.rounds or [[]]
    _add_reference(model, batch, first)

    def fit_background_and_first_round() -> list[Corrector]:
        if lowest is not None:
            model.background = _background(model, lowest, scaled["measured"])
        return [make_stage(model, stage) for stage in first]

    # That is work for one thread, so the others look at the raw arrays meanwhile.
    ready = space.workers.start(fit_background_and_first_round)
    measured_raw, readings = _inspect(model, space, raw, pictures=pictures)
    _correct(batch, first, ready.result())
    for stages in later:
        _add_reference(model, batch, stages)
        made = [space.workers.start(partial(make_stage, model, stage)) for stage in stages]
        _correct(batch, stages, [each.result() for each in made])

    model.references["summary"] = batch.order_statistic("median", median_array)
    matrices, found = summarize_batch(
        model, batch, missing, {**read.summaries, **measured_raw}, pictures=pictures
    )
    missing.blank_lost_sets(matrices.values(), chip)

    readings |= batch.readings | found
    readings["original"] = find_originals(readings.pop("fingerprint"))
    _, distinct = np.unique(readings["original"][batch.rows], return_index=True)
    model.peers = Peers.among(readings, batch.rows[np.sort(distinct)][:SAVED_PEERS])
    return BatchFit(model, batch.matrix(), matrices, readings, lowest)


def _survey_array(array: Floats) -> tuple[list[Floats], dict[str, Any]]:
    digest = hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
    return [], {"brightness": brightness(array), "digest": digest}


def _inspect(
    model: Model, space: Workspace, raw: Matrix, *, pictures: bool
) -> tuple[dict[str, Matrix], Columns]:
    """Any detection p-values, and the readings, of the arrays as they were scanned."""
    inspection = inspect_raw(model, pictures=pictures)
    if model.plan.summary.detection != "array":
        return {}, each_array(space, "inspection", lambda array: ([], inspection(array)), [raw])
    detect, matrix = Detection(model.chip), space.set_matrix("detection", len(model.chip.probesets))
    return {"detection": matrix}, each_array(
        space, "inspection", lambda array: ([detect(array)], inspection(array)), [raw], [matrix]
    )


def _background(model: Model, lowest: Floats, measured: Bools) -> Background:
    assert model.plan.background is not None
    fitted = (model.chip.has_sequence & (measured | (measured.mean() < 0.5))) * model.probe_weights
    design = SequenceDesign(model.chip)
    return fit_background(lowest, design, fitted=fitted, eta=model.plan.background.eta)


def _add_reference(model: Model, batch: ScheduledBatch, stages: list[Stage]) -> None:
    for stage in stages[:1]:
        if stage.reference == "median":
            model.references[stage.round] = batch.order_statistic("median", median_array)
        elif stage.reference:
            model.references[stage.round] = batch.mean_quantiles()


def _correct(batch: ScheduledBatch, stages: list[Stage], correctors: list[Corrector]) -> None:
    for stage, corrector in zip(stages, correctors, strict=True):
        batch.change(stage.round, corrector)


def _survey_probes(
    batch: ScheduledBatch, factors: Floats, low: Statistic, *, stable: bool
) -> PieceResult:
    """Each probe's median and low value once the arrays are equally bright.

    A cell that is not ``measured`` is dead, and says nothing of the background.
    """
    column = factors[batch.rows, None].astype(np.float32)

    def survey(block: Floats) -> PieceResult:
        alive = (block > 1).mean(axis=0)
        block *= column
        return {
            "median": median_array(block),
            "low": low(block),
            "measured": alive > 1 - LOW_SHARE if stable else alive == 1,
        }

    return each_probe(batch.space, "raw reference", survey, batch.matrix(), batch.rows)


def _fixed_order(digests: Any, *, merge_copies: bool) -> tuple[Ints, Ints]:
    """The rows to fit, in an order that only their content decides, and each array's place in it.

    Sums round differently in another order, and dropping a probe can hinge on the last digit.
    A copy agrees perfectly with its original, which would make both look free of noise.
    """
    _, first, group = np.unique(digests, return_index=True, return_inverse=True)
    if merge_copies and len(first) > 1:
        return first, group
    order = np.argsort(digests, kind="stable")
    return order, np.argsort(order)
