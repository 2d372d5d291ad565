"""From CEL files to expression: what ``rdn normalize`` and `rdn.normalize` both do."""

from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from rdn.normalization.fitting import check_enough_arrays, fit_in
from rdn.normalization.quality.verdicts import judge_arrays
from rdn.options.arrays import NormalizeOptions
from rdn.study import run_record
from rdn.study.chip_groups import ChipGroup, ChipGroups
from rdn.study.open import Study, open_study
from rdn.study.prepare import Arrays, read_arrays
from rdn.study.result import Result
from rdn.study.write import save
from rdn.workflows.next_steps import conclude, to_drop


def normalize_study(options: NormalizeOptions, *, keep_values: bool) -> dict[str, Result]:
    """A result for each chip type. Without `keep_values`, its matrices are only written."""
    results = {}
    with open_study(options) as study:
        groups = ChipGroups(study, options)
        for chip_type in groups.types:
            with groups.isolating(chip_type), groups.open(chip_type) as group:
                with read_for_fit(study, group, options) as arrays:
                    result = fit_arrays(arrays, options)
                    judgement = judge_arrays(result.fit.readings, result.names)
                result = replace(result, judgement=judgement)
                conclude(to_drop(result.names, judgement.verdicts), "normalize", options)
                save(result, options)
                results[group.chip_type] = result.detached(keep_values=keep_values)
        groups.raise_failures()
    return results


def read_for_fit(
    study: Study, group: ChipGroup, options: NormalizeOptions
) -> AbstractContextManager[Arrays]:
    chip_files = [(role, file.sha256) for role, file in sorted(group.chip_files.items())]
    identity = (type(options).__name__, options.settings, chip_files)
    return read_arrays(study, group, options, options.settings.plan(group.chip), identity=identity)


def fit_arrays(arrays: Arrays, options: NormalizeOptions, *, pictures: bool = False) -> Result:
    group, batch, settings = arrays.group, arrays.batch, options.settings
    check_enough_arrays(settings, len(batch.arrays))
    run_record.tell_of_plan(settings, batch.chip, group.notes)
    fitted = fit_in(
        batch.space,
        batch.intensities,
        batch.chip,
        settings,
        batch.missing,
        batch.summaries,
        pictures=pictures,
    )
    shared = np.isin(group.chip.probesets, batch.chip.probesets)
    fitted.model.genes = group.genes and group.genes.among(shared)

    record = run_record.run_record(batch, group, fitted, options)
    group.notes.tell(*run_record.copy_notes(batch, fitted))
    group.notes.explain(*run_record.scale_notes(fitted))
    group.notes.warn(*run_record.convergence_notes(record["convergence"]))
    return Result(batch.arrays, fitted, record, arrays.sheet, group.folder)
