"""Where the commands on matrices write, and the record and report that each leaves there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.errors import InputError
from rdn.io.files import as_paths
from rdn.io.matrices.read import matrix_path
from rdn.io.output_folder import OutputFolder, Staged, output_folder
from rdn.io.output_records import REPORT as REPORT
from rdn.io.tables.write import write_matrix
from rdn.outliers.dataset import Dataset
from rdn.paths import StrPath
from rdn.report import content
from rdn.version import __version__

FORMAT_VERSION = 1


def input_paths(sources: Sequence[Any]) -> list[Path]:
    """Of those that are on disk."""
    return list(filter(None, map(matrix_path, sources)))


@contextmanager
def open_folder(
    out: StrPath | None, part: str, files: Sequence[str], sources: Sequence[Any], overwrite: bool
) -> Iterator[OutputFolder | None]:
    """Locked, with `files` free to be written. Once the matrix is read, `claim` the folder."""
    if out is None:
        yield None
        return
    path, inputs = as_paths(out)[0], input_paths(sources)
    with output_folder(path, f"{part}.json", inputs, overwrite=overwrite) as folder:
        folder.reserve(_report_name(folder, part) if name == REPORT else name for name in files)
        yield folder


def claim(folder: OutputFolder | None, source: Any, values: pd.DataFrame) -> None:
    """Refuse the matrix, whose `values` are (genes, samples), if the folder is another study's."""
    if folder:
        folder.claim_for_matrix(matrix_path(source), values.columns.tolist(), len(values))


def _report_name(folder: OutputFolder, part: str) -> str:
    return REPORT if folder.is_free(REPORT) else f"report_{part}.html"


def make_record(
    shape: tuple[int, ...], settings: dict[str, Any], notes: list[str], **more: object
) -> dict[str, Any]:
    """`shape` is (genes, samples)."""
    versions = {"format_version": FORMAT_VERSION, "version": __version__}
    return {
        **versions,
        "genes": shape[0],
        "samples": shape[1],
        "settings": settings,
        "notes": notes,
        **more,
    }


def write_part_report(
    staged: Staged, folder: OutputFolder, part: str, source: Any, findings: AnnotatedMatrix
) -> None:
    """As ``report.html``, unless that holds something else."""
    from rdn.report.page import write_report

    title = content.title_of(as_paths(source)) if matrix_path(source) else "Expression matrix"
    write_report(staged(_report_name(folder, part)), findings, title=title)


def save_figures(staged: Staged, figures: dict[str, Any]) -> None:
    for name, figure in figures.items():
        figure.savefig(staged(f"{name}.png"), format="png", dpi=130)


def as_findings(dataset: Dataset) -> AnnotatedMatrix:
    genes, samples = (axis.tolist() for axis in dataset.original.axes)
    result = content.from_matrix(dataset.values, samples, genes, dataset.sheet, dataset.notes)
    content.add_scale(result, dataset.kind, dataset.preparation)
    return result


def check_clean(clean: bool, out: StrPath | None) -> None:
    if clean and out is None:
        raise InputError("the cleaned matrix needs an output folder")


def write_cleaned(path: Path, frame: pd.DataFrame) -> None:
    """The values as they were read, not as they were tested."""
    header = ["gene", *frame.columns]
    write_matrix(
        path, frame.to_numpy(), header=header, row_names=list(frame.index), notation="exact"
    )
