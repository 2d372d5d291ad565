"""The frame of every command on a matrix: its folder, its dataset, and what it leaves there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.io.files import as_paths
from rdn.io.matrices.read import matrix_path
from rdn.io.output_folder import OutputFolder, Staged, output_folder
from rdn.io.output_records import REPORT
from rdn.options.shared import MatrixOptions, Output
from rdn.report import content
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure
from rdn.workflows.outcome import Outcome, Writer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Page = Callable[[], AnnotatedMatrix]  # It gathers what a report and figures are drawn from.


def input_paths(sources: Sequence[Any]) -> list[Path]:
    """The files and folders among a command's `sources`."""
    return list(filter(None, map(matrix_path, sources)))


@contextmanager
def open_folder(
    options: Output, part: str, files: Sequence[str], sources: Sequence[Any]
) -> Iterator[OutputFolder | None]:
    """Lock the folder, with `files` free to be written. Once the matrix is read, `claim` it."""
    if options.out is None:
        yield None
        return
    path, inputs = as_paths(options.out)[0], input_paths(sources)
    with output_folder(path, f"{part}.json", inputs, overwrite=options.overwrite) as folder:
        folder.reserve(files)
        if getattr(options, "report", False):
            folder.reserve([report_name(folder)])
        yield folder


def claim(folder: OutputFolder | None, source: Any, values: pd.DataFrame) -> None:
    """Refuse the matrix, whose `values` are (genes, samples), if the folder is another study's."""
    if folder:
        folder.claim_for_matrix(matrix_path(source), values.columns.tolist(), len(values))


def report_name(folder: OutputFolder) -> str:
    return REPORT if folder.is_free(REPORT) else f"report_{folder.record.stem}.html"


def gathering(data: Dataset, structure: Structure, outcome: Outcome) -> Page:
    @cache
    def gather() -> AnnotatedMatrix:
        annotated = content.from_dataset(data, structure)
        annotated.uns["notes"] = list(data.notes)
        content.add_findings(annotated, outcome.findings)
        outcome.add_to(annotated, np.arange(annotated.n_vars))
        return annotated

    return gather


def write_outcome(
    folder: OutputFolder | None, options: MatrixOptions, data: Dataset, outcome: Outcome, page: Page
) -> None:
    """Write the files, the record and the report of one analysis of a matrix."""
    if folder:
        with folder.staging(outcome.record(data.original.shape, data.notes)) as staged:
            outcome.write_files(staged)
            if options.report:
                path = matrix_path(options.matrix)
                title = content.title_of(as_paths(options.matrix)) if path else "Expression matrix"  # type: ignore[arg-type]
                write_page(staged, report_name(folder), page, title)


def write_page(staged: Staged, name: str, page: Page, title: str) -> None:
    """A report that fails costs no other result."""
    from rdn.report.page import write_report

    with staged.dispensable(name) as path:
        write_report(path, page(), title=title)


def figure_file(figure: "Figure") -> Writer:
    return partial(figure.savefig, format="png", dpi=130)
