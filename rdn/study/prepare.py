"""Reading and checking one chip type's arrays, which every workflow on CEL files starts with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rdn.errors import InputError, by_cause, listed
from rdn.normalization.batch import Batch, read_batch
from rdn.normalization.plan import FitPlan
from rdn.notes import Notes
from rdn.options.arrays import StudyOptions
from rdn.study.chip_groups import ChipGroup
from rdn.study.scheduling import scheduling
from rdn.study.write import result_files

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Arrays:
    """One chip type's arrays, read and ready to be fitted or applied."""

    group: ChipGroup
    batch: Batch
    sheet: "DataFrame | None"


@contextmanager
def read_arrays(
    group: ChipGroup,
    options: StudyOptions,
    plan: FitPlan,
    *,
    identity: object,
    as_one_batch: bool = True,
) -> Iterator[Arrays]:
    """The batch's workers last as long as this context.

    Work saved by an earlier run is used only if it had the same arrays and `identity`.
    """
    study = group.study
    if group.folder:
        files = result_files(group, options, plan)
        group.folder.reserve([*files, "model.rdn"] if as_one_batch else files)

    with scheduling(options, study.work, identity) as open_workspace:
        batch = read_batch(
            group.cels,
            group.chip,
            chip_type=options.chip_type or group.added_as,
            skip_bad=options.skip_bad,
            open_workspace=open_workspace,
            as_one_batch=as_one_batch,
            summary=plan.summary,
        )
        batch = replace(batch, skipped=[*group.skipped, *batch.skipped])
        _tell_of_files(batch, group.notes)
        if as_one_batch and batch.chip.rows is None:
            _check_coordinates(batch, group)
        sheet = study.sheet([array.name for array in batch.arrays], options.samples)
        yield Arrays(group, batch, sheet)


def _tell_of_files(batch: Batch, notes: Notes) -> None:
    notes.warn(*(f"Skipped {fault}" for fault in by_cause(batch.skipped, len(batch.skipped))))
    if garbled := [f"{a.path.name} ({a.garbled_cells})" for a in batch.arrays if a.garbled_cells]:
        notes.tell(f"Garbled cells are treated as missing in {listed(garbled, 20)}.")
    if batch.unshared_sets is not None:
        notes.tell(
            "HG-U95A and HG-U95Av2 are merged on the probe sets they share; "
            f"{len(batch.unshared_sets)} others are left out."
        )
    if np.mean([array.agreement.with_sequences is False for array in batch.arrays]) > 0.5:
        notes.warn(
            "Intensities do not follow the probes' GC content and other bases, as on real arrays "
            "they do. Check that the probe table is this chip's."
        )


def _check_coordinates(batch: Batch, group: ChipGroup) -> None:
    chip, first = batch.chip, batch.arrays[0]
    if first.table_mistake:
        raise InputError(f"going by {first.name}, the probe table {first.table_mistake}")
    if chip.has_position.any() and chip.n_probes < np.prod(first.shape) / 3:
        group.notes.warn("The probe table covers under a third of the chip. Is it complete?")
