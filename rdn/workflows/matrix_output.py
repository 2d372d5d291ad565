"""The frame of every command on a matrix: its folder, its dataset, and what it leaves there."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.io.files import as_paths
from rdn.io.matrices.read import matrix_path
from rdn.io.output_folder import OutputFolder, Staged, output_folder
from rdn.io.output_records import REPORT
from rdn.io.tables.write import write_matrix
from rdn.options.shared import MatrixOptions, Output
from rdn.report import content
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure
from rdn.workflows.outcome import Analysis, Outcome, make_record

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
            folder.reserve([report_name(folder, part)])
        yield folder


def claim(folder: OutputFolder | None, source: Any, values: pd.DataFrame) -> None:
    """Refuse the matrix, whose `values` are (genes, samples), if the folder is another study's."""
    if folder:
        folder.claim_for_matrix(matrix_path(source), values.columns.tolist(), len(values))


def report_name(folder: OutputFolder, part: str) -> str:
    return REPORT if folder.is_free(REPORT) else f"report_{part}.html"


@dataclass
class Gathered:
    """One analysis of a matrix, from which its report and its figures are drawn."""

    data: Dataset
    structure: Structure
    outcome: Outcome

    @cached_property
    def _annotated(self) -> AnnotatedMatrix:
        annotated = content.from_dataset(self.data, self.structure)
        annotated.uns["notes"] = list(self.data.notes)
        content.add_findings(annotated, self.outcome.findings)
        self.outcome.add_to(annotated, np.arange(annotated.n_vars))
        return annotated

    def __call__(self) -> AnnotatedMatrix:
        return self._annotated


@contextmanager
def writing(
    folder: OutputFolder, analysis: Analysis, options: MatrixOptions, gathered: Gathered
) -> Iterator[Staged]:
    """Write the tables, the record and the report, together with what is staged meanwhile."""
    data, outcome = gathered.data, gathered.outcome
    record = make_record(data.original.shape, outcome.settings, data.notes, **outcome.details)
    with folder.staging(record) as staged:
        outcome.write_tables(staged)
        if options.report:
            from rdn.report.page import write_report

            path = matrix_path(options.matrix)
            title = content.title_of(as_paths(options.matrix)) if path else "Expression matrix"  # type: ignore[arg-type]
            with staged.dispensable(report_name(folder, analysis.part)) as page:
                write_report(page, gathered(), title=title)
        yield staged


def save_figures(staged: Staged, figures: Mapping[str, "Figure"]) -> None:
    for name, figure in figures.items():
        figure.savefig(staged(f"{name}.png"), format="png", dpi=130)


def write_cleaned(path: Path, frame: pd.DataFrame) -> None:
    """The values as they were read, not as they were tested."""
    header = ["gene", *frame.columns]
    write_matrix(
        path, frame.to_numpy(), header=header, row_names=list(frame.index), notation="exact"
    )
