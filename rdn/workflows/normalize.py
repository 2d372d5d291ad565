"""From CEL files to expression: what ``rdn normalize`` and `rdn.normalize` both do."""

from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from rdn.normalization.fitting import check_enough_arrays, fit_in
from rdn.normalization.quality.verdicts import judge_arrays
from rdn.options.arrays import NormalizeOptions
from rdn.study import run_record
from rdn.study.chip_groups import ChipGroup, each_chip_type
from rdn.study.prepare import Arrays, read_arrays
from rdn.study.result import Result
from rdn.study.write import saved
from rdn.workflows.next_steps import conclude, to_drop


def normalize_study(options: NormalizeOptions, *, keep_values: bool) -> dict[str, Result]:
    """A result for each chip type. Without `keep_values`, its matrices are only written."""

    def normalize(group: ChipGroup) -> Result:
        with read_for_fit(group, options) as arrays:
            result = fit_arrays(arrays, options)
            judgement = judge_arrays(result.fit.readings, result.names)
        conclude(to_drop(result.names, judgement.verdicts), "normalize", options)
        return saved(replace(result, judgement=judgement), options, keep_values=keep_values)

    return each_chip_type(options, normalize)


def read_for_fit(group: ChipGroup, options: NormalizeOptions) -> AbstractContextManager[Arrays]:
    chip_files = [(role, file.sha256) for role, file in sorted(group.chip_files.items())]
    identity = (type(options).__name__, options.settings, chip_files)
    return read_arrays(group, options, options.settings.plan(group.chip), identity=identity)


def fit_arrays(arrays: Arrays, options: NormalizeOptions, *, pictures: bool = False) -> Result:
    group, batch, settings = arrays.group, arrays.batch, options.settings
    check_enough_arrays(settings, len(batch.arrays))
    run_record.tell_of_plan(settings, batch.chip, group.notes)
    fitted = fit_in(batch, settings, pictures=pictures)
    if group.genes:
        fitted.model.genes = group.genes.among(np.isin(group.chip.probesets, batch.chip.probesets))

    record = run_record.run_record(batch, group, fitted, options)
    group.notes.tell(*run_record.copy_notes(batch, fitted))
    group.notes.explain(*run_record.scale_notes(fitted))
    group.notes.warn(*run_record.convergence_notes(record["convergence"]))
    return Result(batch.arrays, fitted, record, arrays.sheet, group.folder)
