"""The search for outlier samples, and the command ``rdn outliers samples``."""

from typing import Any

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.normalization.quality.findings import Severity, StudyFinding
from rdn.options.samples import SampleOptions, SamplesCommand
from rdn.outliers.samples.find import find_outlier_samples
from rdn.parameters import values_of
from rdn.plots.result_table import with_source
from rdn.report import content
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure, describe
from rdn.workflows.doubts import doubts_of
from rdn.workflows.matrix_input import MIN_SAMPLES, load_matrix, search_dataset
from rdn.workflows.matrix_output import claim, figure_file, gathering, open_folder, write_outcome
from rdn.workflows.next_steps import conclude
from rdn.workflows.outcome import Analysis, Outcome, Writer, matrix_file, require

_COLUMNS = ["sample", *content.SAMPLE_COLUMNS]
_TREE_COLUMNS = ["left", "right", "height", "size"]
SAMPLES = Analysis(
    "outlier samples", "samples", {"samples.tsv": _COLUMNS, "tree.tsv": _TREE_COLUMNS}
)
_FIGURES = ("dendrogram.png", "dendrogram_circular.png", "silhouettes.png", "pca.png")
_CLEANED = "cleaned_samples.tsv"


def search_samples(data: Dataset, structure: Structure, options: SampleOptions) -> Outcome:
    require(len(data.names), MIN_SAMPLES, "arrays")
    settings = values_of(SampleOptions, options)
    found = find_outlier_samples(data, structure, options)
    tables = {
        "samples.tsv": found.table.assign(sample=data.names)[_COLUMNS],
        "tree.tsv": pd.DataFrame(found.tree, columns=_TREE_COLUMNS),
    }

    def add_to(annotated: AnnotatedMatrix, rows: Ints) -> None:
        content.add_samples(annotated, found, options.threshold, options.rule)

    doubts = doubts_of(found.table, data.qc, structure)
    return Outcome(tables, add_to, settings, {"cut_height": found.cut_height}, doubts=doubts)


def samples_command(options: SamplesCommand) -> pd.DataFrame:
    files = [*SAMPLES.tables, _CLEANED] if options.clean else list(SAMPLES.tables)
    files += _FIGURES if options.figures else ()
    with open_folder(options, SAMPLES.part, files, options.sources) as folder:
        loaded = load_matrix(options)
        claim(folder, options.matrix, loaded.as_read)
        data = search_dataset(loaded, options.class_column, to_clean=options.clean)
        structure = describe(data)
        outcome = search_samples(data, structure, options)
        table = outcome.tables["samples.tsv"].set_index("sample")
        if (table.flag != "ok").any() and not options.clean:
            outcome.findings.extend(conclude([_flagged(data)], "outliers samples", options))
        page = gathering(data, structure.doubting(outcome.doubts), outcome)
        if options.clean:  # The values as they were read, not as they were tested.
            is_kept = (table.flag == "ok") & (table.copy_of == "")
            outcome.files[_CLEANED] = matrix_file(loaded.as_read.loc[:, is_kept], "exact")
        if folder and options.figures:
            outcome.files.update(zip(_FIGURES, _draw_figures(page()), strict=True))
        write_outcome(folder, options, data, outcome, page)
        return with_source(table, page)


def _flagged(data: Dataset) -> StudyFinding:
    change: dict[str, Any] = {"clean": True}
    if data.classes.is_guess:
        change["class_column"] = data.classes.column
    return StudyFinding(
        Severity.WARNING,
        "Some samples are flagged",
        "Flagged samples are still in the matrix.",
        "Check them in your records, and correct any wrong label in the sheet. For a matrix "
        "without them, use --clean.",
        change=change,
    )


def _draw_figures(result: AnnotatedMatrix) -> list[Writer]:
    from rdn import figures

    trees = [figures.dendrogram(result, circular=each) for each in (False, True)]
    return list(map(figure_file, [*trees, figures.silhouettes(result), figures.pca(result)]))
