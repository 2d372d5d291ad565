"""Reading CEL files into a batch, and refusing those that are damaged or belong to another chip."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from isal import isal_zlib

from rdn.arrays import Floats, Ints
from rdn.chip import Chip, names
from rdn.compute.workspace import Matrix, PieceResult, Workspace
from rdn.errors import InputError, blaming, by_cause
from rdn.io.affymetrix.cel import parse_cel, read_header
from rdn.io.archives import Stored
from rdn.normalization.input_checks import (
    Agreement,
    AgreementTest,
    check_shape,
    check_signal,
    check_type,
    check_vouched_for,
    coordinate_mistake,
)
from rdn.normalization.missing_cells import MissingCells
from rdn.normalization.plan import SummarySettings
from rdn.normalization.stages import prepare
from rdn.normalization.summary.mas5 import Mas5


@dataclass(frozen=True)
class ArrayInfo:
    name: str
    path: Path
    sha256: str  # of the file
    crc32: int  # of its content, however that is compressed
    chip_type: str
    shape: tuple[int, ...]
    scan_date: str | None
    masked_cells: int
    outlier_cells: int
    garbled_cells: int
    median_intensity: float  # of the perfect-match probes
    agreement: Agreement
    missing: Ints  # the probes in garbled cells
    table_mistake: str | None  # in the coordinates of a probe table; the first array alone tells


@dataclass(frozen=True)
class Batch:
    intensities: Any  # a `Matrix` of (arrays, probes), raised to at least 1; in memory, an array
    space: Workspace
    chip: Chip  # less the sets that not all arrays have
    arrays: Sequence[ArrayInfo] = ()
    skipped: Sequence[str] = ()  # each bad file, with its fault
    unshared_sets: list[str] | None = None  # None unless HG-U95A and HG-U95Av2 were merged
    # The result's matrices, if MAS5 made them from whole scans.
    summaries: Mapping[str, Matrix] = field(default_factory=dict)

    @property
    def missing(self) -> MissingCells:
        return MissingCells(
            {n: each.missing for n, each in enumerate(self.arrays) if len(each.missing)}
        )


def read_batch(
    cels: Mapping[str, Path | Stored],
    chip: Chip,
    *,
    chip_type: str | None = None,
    skip_bad: bool = False,
    open_workspace: Callable[[list[Stored], Chip], Workspace] = lambda files, _: Workspace(
        len(files)
    ),
    as_one_batch: bool = True,
    summary: SummarySettings | None = None,
) -> Batch:
    """Read and check every file, so that one message can list all that are bad.

    Parameters
    ----------
    cels
        Paths by array name.
    chip_type
        Says that `chip` is these arrays', whatever they state.
    as_one_batch
        If False, no array has a bearing on how another is read, and garbled cells stay NaN.
    summary
        The fit's settings. MAS5 needs cells that a batch does not keep, and so runs here.
    """
    files = {
        name: each if isinstance(each, Stored) else Stored(Path(each), Path(each))
        for name, each in cels.items()
    }
    faults: list[str] = []
    while True:
        unshared = _sets_to_leave_out(files.values(), chip, chip_type) if as_one_batch else None
        shared = chip if unshared is None else chip.without(unshared)[0]
        space = open_workspace(list(files.values()), shared)
        intensities = space.probe_matrix(shared.n_probes)
        mas5 = summary if summary and summary.fit == "mas5" else None
        sets = len(shared.probesets)
        summaries = {name: space.set_matrix(name, sets) for name in mas5.matrices} if mas5 else {}
        results = _read_all(space, files, shared, chip_type, intensities, mas5, summaries)
        if as_one_batch:
            results = _refuse_scrambled(_refuse_odd_shapes(results))
        arrays = [each for each in results if isinstance(each, ArrayInfo)]
        if len(arrays) == len(files):
            batch = Batch(intensities, space, shared, arrays, faults, unshared, summaries)
            if as_one_batch:
                medians = np.array([array.median_intensity for array in arrays], np.float32)
                batch.missing.fill(space, intensities, shared, medians)
            return batch
        faults += [each for each in results if isinstance(each, str)]
        if not (skip_bad and arrays):
            space.discard()
            refuse(faults, len(cels))
        # The sound files are read again, so that no later step has gaps to mind.
        files = {array.name: files[array.name] for array in arrays}
        del intensities
        space.release()


def _read_all(
    space: Workspace,
    files: dict[str, Stored],
    chip: Chip,
    chip_type: str | None,
    target: Matrix,
    mas5: SummarySettings | None,
    summaries: Mapping[str, Matrix],
) -> list[ArrayInfo | str]:
    """Each file's description or fault."""
    test = AgreementTest(chip)
    extent = (int(chip.y.max()) + 1, int(chip.x.max()) + 1)
    located = [replace(file, path=file.path.absolute()) for file in files.values()]

    cells: dict[int, Ints] = {}  # Each probe's, by the width of the scan.
    summarizers: dict[tuple[int, ...], Mas5] = {}  # by its shape

    def read(file: Stored, array: Floats, summarized: Floats) -> PieceResult | str:
        try:
            with blaming(file):
                data, sha256 = file.read()
                cel = parse_cel(data)
                stated_type = check_type(cel, chip, chip_type)
                check_shape(cel, chip, extent)
                if (width := cel.intensities.shape[1]) not in cells:
                    cells[width] = chip.y * width + chip.x
                # All are inside the scan by now, and numpy's own check would cost a copy.
                median = check_signal(cel.intensities.take(cells[width], out=array, mode="clip"))
                agreement = test(array)
                if chip_type:
                    check_vouched_for(agreement, stated_type)
                if mas5:
                    if (shape := cel.intensities.shape) not in summarizers:
                        summarizers[shape] = Mas5(chip, shape, mas5)
                    summarized[:] = summarizers[shape](cel.intensities)
        except InputError as error:
            return str(error)
        is_witness = chip.rows is None and file is located[0]
        return {
            "sha256": sha256,
            "crc32": isal_zlib.crc32(data),
            "chip_type": stated_type,
            "shape": list(cel.intensities.shape),
            "scan_date": cel.scan_date,
            "masked_cells": cel.masked,
            "outlier_cells": cel.outliers,
            "garbled_cells": cel.garbled,
            "median_intensity": median,
            "agreement": agreement,
            "missing": np.flatnonzero(np.isnan(array)).tolist() if cel.garbled else [],
            "table_mistake": coordinate_mistake(cel.intensities, chip) if is_witness else None,
        }

    def read_block(rows: slice) -> PieceResult:
        block = np.ones((rows.stop - rows.start, chip.n_probes), np.float32)
        summarized = np.zeros((len(block), len(summaries), len(chip.probesets)), np.float32)
        found = list(map(read, located[rows], block, summarized))
        for number, matrix in enumerate(summaries.values()):
            matrix[rows] = summarized[:, number]
        target[rows] = prepare(block)
        return {"found": found}

    records = space.step("reading", read_block, space.row_blocks, show=True)
    found = (each for record in records for each in record["found"])
    return [
        each if isinstance(each, str) else _array_info(name, file, **each)
        for (name, file), each in zip(files.items(), found, strict=True)
    ]


def _array_info(
    name: str, file: Stored, shape: Any, agreement: Any, missing: Any, **rest: Any
) -> ArrayInfo:
    """From a record that may have been through JSON."""
    return ArrayInfo(
        name,
        file.label,
        shape=tuple(shape),
        agreement=Agreement(*agreement),
        missing=np.array(missing, np.intp),
        **rest,
    )


def _sets_to_leave_out(
    files: Iterable[Stored], chip: Chip, default: str | None
) -> list[str] | None:
    """None unless some array is of the other type of the HG-U95A pair."""

    def is_other(file: Stored) -> bool:
        with suppress(InputError):
            return is_other_of_pair(read_header(file).chip_type or default or "", chip.chip_type)
        return False

    is_merged = names.compatible(chip.chip_type, "HG_U95A") and any(map(is_other, files))
    return unshared_sets(chip) if is_merged else None


def is_other_of_pair(stated: str, chip_type: str) -> bool:
    """Whether one is HG-U95A and the other HG-U95Av2."""
    both = all(names.compatible(each, "HG_U95A") for each in (stated, chip_type))
    return both and not names.same_type(stated, chip_type)


def refuse(faults: list[str], files: int) -> NoReturn:
    advice = (
        "\nReplace them, or add --skip-bad to go on without them." if len(faults) < files else ""
    )
    # Where some files are sound, the user needs the name of every other.
    causes = by_cause(faults, len(faults) if advice else 3)
    listing = "".join(f"\n  {cause}" for cause in causes)
    raise InputError(f"{len(faults)} of {files} files cannot be used:{listing}{advice}")


def unshared_sets(chip: Chip) -> list[str]:
    unshared = names.unshared_sets(chip.chip_type, chip.grouping)
    if unshared is None:
        raise InputError(
            "HG-U95A and HG-U95Av2 differ in some probes, and this custom layout does not say "
            "which. Normalize each type with the layout made for it."
        )
    return sorted(unshared.intersection(chip.probesets.tolist()))


def _refuse_odd_shapes(results: list[ArrayInfo | str]) -> list[ArrayInfo | str]:
    """A probe table states no size, so the arrays have to agree with each other."""
    shapes = Counter(each.shape for each in results if isinstance(each, ArrayInfo))
    usual = min(shapes, key=lambda shape: (-shapes[shape], shape), default=None)
    return [
        f"{each.path}: has {each.shape[1]} x {each.shape[0]} cells, unlike the other arrays"
        if isinstance(each, ArrayInfo) and each.shape != usual
        else each
        for each in results
    ]


def _refuse_scrambled(results: list[ArrayInfo | str]) -> list[ArrayInfo | str]:
    """Noise would become every probe's lowest value, and so the whole batch's background.

    If most arrays are like that, the fault is the chip files'.
    """

    def is_noise(array: ArrayInfo) -> bool:
        return False in array.agreement and True not in array.agreement

    read = [each for each in results if isinstance(each, ArrayInfo)]
    if 2 * sum(map(is_noise, read)) >= len(read):
        return results
    return [
        f"{each.path}: its cells follow neither the probe sets nor their sequences, as after a "
        "misplaced grid"
        if isinstance(each, ArrayInfo) and is_noise(each)
        else each
        for each in results
    ]
