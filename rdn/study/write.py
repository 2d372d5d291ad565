"""Writing a normalization's files."""

import io
import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rdn.arrays import Floats, blocks
from rdn.compute.workers import thread_count
from rdn.compute.workspace import Matrix
from rdn.io.output_folder import Staged
from rdn.io.tables.write import write_gct, write_matrix, write_table
from rdn.normalization.plan import FitPlan
from rdn.options.arrays import StudyOptions
from rdn.study.chip_groups import ChipGroup
from rdn.study.result import Result

if TYPE_CHECKING:
    from rdn.annotated import AnnotatedMatrix

_VALUES_AT_ONCE = 2**23
_CALLS = "detection_calls.tsv"
_SCALES = ("expression", "signal")  # They also come by gene, and in the further formats.


def result_files(group: ChipGroup, options: StudyOptions, plan: FitPlan) -> list[str]:
    """What `write_result` will write, but for the model."""
    main = [name for name in plan.summary.matrices if name in _SCALES]
    if options.genes:
        main += [f"gene_{name}" for name in main]
    optional = {
        "array_annotation.tsv": options.samples is not None or group.study.descriptions,
        "probe_set_annotation.tsv": group.genes or group.chip.is_control.any(),
        _CALLS: plan.summary.detection == "mismatches",
        "expression.h5ad": "h5ad" in options.formats,
    }
    return [
        *(f"{name}.tsv" for name in (*plan.summary.matrices, *main, "qc")),
        *filter(optional.get, optional),
        *(f"{name}.{end}" for name in main for end in ("parquet", "gct") if end in options.formats),
    ]


def saved(result: Result, options: StudyOptions, *, keep_values: bool) -> Result:
    """Write the result if it has a folder, and free it of the workspace, which does not last."""
    if result.folder:
        with result.folder.staging(result.record) as staged:
            write_result(result, staged, options)
    matrices = result.matrices if keep_values else {}
    return replace(result, fit=replace(result.fit, corrected=None, matrices=matrices))


def write_result(
    result: Result,
    staged: Staged,
    options: StudyOptions,
    annotated: "AnnotatedMatrix | None" = None,
) -> None:
    """`annotated` goes into the .h5ad file, in place of the normalization alone."""
    jobs = [partial(_write_tables, result, staged), *_matrix_jobs(result, staged, options)]
    if "model" not in result.record:  # Otherwise it was applied, and has its file.
        jobs.insert(0, partial(result.fit.model.save, staged("model.rdn")))
    with ThreadPoolExecutor(thread_count(options.threads)) as pool:
        list(pool.map(operator.call, jobs))
    if "h5ad" in options.formats:
        with staged.dispensable("expression.h5ad") as path:
            _write_h5ad(path, annotated or result.annotated())


def _write_tables(result: Result, staged: Staged) -> None:
    write_table(staged("qc.tsv"), result.qc)
    if (calls := result.detection_calls) is not None:
        by_array = dict(zip(result.names, calls.tolist(), strict=True))
        write_table(staged(_CALLS), {"probe_set": result.probesets, **by_array})
    if result.sheet is not None:
        columns = {name: column.tolist() for name, column in result.sheet_columns.items()}
        write_table(staged("array_annotation.tsv"), {"array": result.names, **columns})
    if result.genes or result.fit.model.chip.is_control.any():
        write_table(
            staged("probe_set_annotation.tsv"),
            {"probe_set": result.probesets, **result.gene_columns},
        )


def _write_h5ad(path: Path, annotated: "AnnotatedMatrix") -> None:
    """Through memory, since HDF5 does not survive a full disk. Text columns become categories."""
    import h5py
    from anndata.io import write_elem

    data = annotated.to_anndata().copy()
    data.strings_to_categoricals()
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        write_elem(file, "/", data)
    path.write_bytes(content.getbuffer())


def _matrix_jobs(
    result: Result, staged: Staged, options: StudyOptions
) -> Iterator[Callable[[], None]]:
    def write(
        name: str, key: str, matrix: Matrix, rows: list[str], about: Sequence[str] | None
    ) -> None:
        """Only matrices with something to say `about` their rows go into the further formats."""
        header = [key, *result.names]
        write_matrix(
            staged(f"{name}.tsv"),
            _by_set(matrix),
            header=header,
            row_names=rows,
            notation="scientific" if name == "detection" else "fixed",
        )
        if about is not None and "gct" in options.formats:
            write_gct(
                staged(f"{name}.gct"),
                _by_set(matrix),
                columns=result.names,
                row_names=rows,
                descriptions=about,
            )
        if about is not None and "parquet" in options.formats:
            from rdn.io.matrices.parquet import write_parquet

            write_parquet(staged(f"{name}.parquet"), _by_set(matrix), header=header, row_names=rows)

    symbols = result.genes.symbol if result.genes else [""] * len(result.probesets)
    for name, matrix in result.fit.matrices.items():
        about = symbols if name in _SCALES else None
        yield partial(write, name, "probe_set", matrix, result.probesets, about)
        if options.genes and name in _SCALES:
            genes, chosen = result.representatives
            about = [result.probesets[index] for index in chosen]
            yield partial(
                write, f"gene_{name}", "gene", matrix[:][:, chosen], genes.tolist(), about
            )


def _by_set(matrix: Matrix) -> Iterator[Floats]:
    """(sets, arrays), a few sets at a time."""
    arrays, sets = matrix.shape
    return (matrix[:, piece].T for piece in blocks(sets, max(_VALUES_AT_ONCE // arrays, 256)))
