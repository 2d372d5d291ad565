"""New arrays against a saved model: what ``rdn apply`` and `rdn.apply` both do."""

from pathlib import Path

import numpy as np

from rdn.chip.genes import genes_from_table
from rdn.errors import InputError
from rdn.io.files import as_paths, checksum
from rdn.normalization.batch import Batch, is_other_of_pair, unshared_sets
from rdn.normalization.fitting import BatchFit
from rdn.normalization.frozen import apply_to_batch
from rdn.normalization.model import Model
from rdn.normalization.quality.findings import Cause, Verdict
from rdn.normalization.quality.verdicts import judge_arrays
from rdn.notes import Notes
from rdn.options.arrays import ApplyOptions
from rdn.study import run_record
from rdn.study.chip_groups import ChipGroup
from rdn.study.open import open_study
from rdn.study.prepare import read_arrays
from rdn.study.result import Result
from rdn.study.write import saved


def apply_model(options: ApplyOptions, *, keep_values: bool) -> Result:
    """Without `keep_values`, the result's matrices are only written."""
    path = as_paths(options.model)[0]
    path = path / "model.rdn" if path.is_dir() else path
    model, origin = _load(path, options), {"file": str(path), "sha256": checksum(path)}

    with open_study(options) as study:
        if study.folder:
            study.folder.claim_for_parts([])
        group = ChipGroup(study, study.cels, model.chip, {}, study.folder, model.genes)
        study.tell_of_input(group.notes, used=[path, *options.tables])
        with read_arrays(
            group, options, model.plan, identity=origin["sha256"], as_one_batch=False
        ) as arrays:
            fitted = apply_to_batch(model, arrays.batch)
            names = [array.name for array in arrays.batch.arrays]
            judgement = judge_arrays(fitted.readings, names, peers=model.peers)
        _blank_unshared_sets(fitted, arrays.batch, group.notes)

        record = run_record.run_record(arrays.batch, group, fitted, options)
        record["model"] = origin
        failed = record["convergence"]["arrays_not_converged"]
        group.notes.warn(*run_record.failure_notes("hybridization fit", failed))
        group.notes.explain(*run_record.scale_notes(fitted))
        _warn_of_another_tissue(judgement.verdicts, group.notes)
        result = Result(arrays.batch.arrays, fitted, record, arrays.sheet, group.folder, judgement)
        return saved(result, options, keep_values=keep_values)


def _load(path: Path, options: ApplyOptions) -> Model:
    model = Model.load(path)
    there = options.folder and options.folder / "model.rdn"
    if there and there.exists() and (there.samefile(path) or not options.overwrite):
        raise InputError(
            f"{options.folder}: holds a model and its own results; choose another folder"
        )
    if options.annotation is not None:
        model.genes = genes_from_table(as_paths(options.annotation)[0], model.chip)
    if options.genes and not model.genes:
        raise InputError(
            f"{path}: has no gene names to make a gene-level matrix from; add --annotation"
        )
    return model


def _warn_of_another_tissue(verdicts: list[Verdict], notes: Notes) -> None:
    if 2 * sum(Cause.TISSUE in verdict.causes for verdict in verdicts) > max(len(verdicts), 2):
        notes.warn("Most of these arrays are unlike the model's. Are they of another tissue?")


def _blank_unshared_sets(fitted: BatchFit, batch: Batch, notes: Notes) -> None:
    chip = batch.chip
    foreign = np.array(
        [is_other_of_pair(array.chip_type, chip.chip_type) for array in batch.arrays]
    )
    if foreign.any() and (wrong := np.isin(chip.probesets, unshared_sets(chip))).any():
        notes.tell(
            f"HG-U95A and HG-U95Av2 differ in {wrong.sum()} probe sets, which are NA for "
            f"arrays that are not {chip.chip_type}."
        )
        for rows in batch.space.row_blocks:
            for matrix in fitted.matrices.values():
                matrix[rows] = np.where(
                    np.outer(foreign[rows], wrong), np.float32(np.nan), matrix[rows]
                )
