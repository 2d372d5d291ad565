"""The search for outlier samples, and the command ``rdn outliers samples``."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.normalization.quality.findings import (
    ANOTHER_TISSUE,
    WITHOUT_IT,
    Action,
    Cause,
    Finding,
    Severity,
    StudyFinding,
)
from rdn.options.samples import SampleOptions, SamplesCommand
from rdn.outliers.samples.find import find_outlier_samples, has_classes, judge_by_class
from rdn.outliers.samples.wording import flag_texts
from rdn.parameters import values_of
from rdn.plots.result_table import with_source
from rdn.report import content
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure, describe
from rdn.workflows.matrix_input import MIN_SAMPLES, load_matrix, search_dataset
from rdn.workflows.matrix_output import (
    Gathered,
    claim,
    open_folder,
    save_figures,
    write_cleaned,
    writing,
)
from rdn.workflows.next_steps import conclude
from rdn.workflows.outcome import Analysis, Outcome, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = (
    *("sample", "flag", "silhouette", "class", "fits_class", "outlier_score"),
    *("mislabel_probability", "cluster", "cluster_silhouette", "swapped_with", "copy_of"),
)
_TREE_COLUMNS = ["left", "right", "height", "size"]
SAMPLES = Analysis(
    "outlier samples", "samples", {"samples.tsv": _COLUMNS, "tree.tsv": _TREE_COLUMNS}
)
_FIGURES = ("dendrogram", "dendrogram_circular", "silhouettes", "pca")
_CLEANED = "cleaned_samples.tsv"
_FEW_GENES = 1.3  # times the median spread of RLE. An outlier within this is usual in most genes.


def search_samples(data: Dataset, structure: Structure, options: SampleOptions) -> Outcome:
    require(len(data.names), MIN_SAMPLES, "arrays")
    settings = values_of(SampleOptions, options)
    found = find_outlier_samples(data, structure, options)
    tables = {
        "samples.tsv": found.table.assign(sample=data.names)[list(_COLUMNS)],
        "tree.tsv": pd.DataFrame(found.tree, columns=_TREE_COLUMNS),
    }

    def add_to(annotated: AnnotatedMatrix, rows: Ints) -> None:
        content.add_samples(annotated, found, options.threshold, options.rule)

    doubts = _doubts(found.table, data.qc, structure)
    return Outcome(tables, add_to, settings, {"cut_height": found.cut_height}, doubts=doubts)


def describe_with_doubts(data: Dataset) -> Structure:
    """The structure as ``rdn run`` has it, with the outliers and the labels that seem wrong."""
    structure = describe(data)
    return with_doubts(data, structure, filter(None, [structure.class_column]))


def with_doubts(data: Dataset, structure: Structure, columns: Iterable[str]) -> Structure:
    """Each of the `columns` is taken as the class in turn. That needs no tree, and so is quick."""
    doubts: dict[int, Finding] = {}
    for name in columns:
        is_class = name == structure.class_column
        study = structure if is_class else replace(structure, class_column=name)
        if len(data.names) >= MIN_SAMPLES and has_classes(study):
            flags = judge_by_class(data.values, study, SampleOptions())
            doubts = _doubts(flags, data.qc, study, "class" if is_class else name) | doubts
    return structure.doubting(doubts) if doubts else structure


def _doubts(
    flags: pd.DataFrame, qc: pd.DataFrame, structure: Structure, column: str = "class"
) -> dict[int, Finding]:
    """Being unlike the others is no fault, so it never gets an array dropped."""
    doubts, texts, flags = {}, flag_texts(flags, column), flags[flags.copy_of == ""]
    for sample in flags.index[flags.flag == "mislabeled"]:
        doubts[sample] = Finding(Cause.LABEL, Action.CHECK, texts[sample], "the label")
    outliers = flags.index[flags.flag == "outlier"]
    measures = qc.reindex(columns=["similar_arrays", "rle_iqr"]).to_numpy(float)
    for sample in outliers:
        causes, (similar, spread) = structure.verdicts[sample].causes, measures[sample]
        if Cause.TISSUE in causes:
            continue
        is_good = not {Cause.WEAK, Cause.NOISY} & {*causes}
        if is_good and similar < len(outliers):
            finding = ANOTHER_TISSUE  # Only other outliers can be like it.
        elif is_good and spread < _FEW_GENES * np.median(measures[:, 1]):
            finding = Finding(
                Cause.GENES, Action.CHECK, "stands out in some genes", "which they are"
            )
        else:
            finding = Finding(Cause.OUTLIER, Action.CHECK, texts[sample], WITHOUT_IT)
        doubts[sample] = finding
    return doubts


def samples_command(options: SamplesCommand) -> pd.DataFrame:
    files = list(SAMPLES.tables)
    if options.clean:
        files.append(_CLEANED)
    if options.figures:
        files += [f"{name}.png" for name in _FIGURES]
    with open_folder(options, SAMPLES.part, files, options.sources) as folder:
        loaded = load_matrix(options)
        claim(folder, options.matrix, loaded.as_read)
        data = search_dataset(loaded, options.class_column, to_clean=options.clean)
        structure = describe(data)
        outcome = search_samples(data, structure, options)
        table = outcome.tables["samples.tsv"].set_index("sample")
        if (table.flag != "ok").any() and not options.clean:
            outcome.findings.extend(conclude([_flagged(data)], "outliers samples", options))
        gathered = Gathered(data, structure.doubting(outcome.doubts), outcome)
        if folder:
            with writing(folder, SAMPLES, options, gathered) as staged:
                if options.clean:
                    is_kept = (table.flag == "ok") & (table.copy_of == "")
                    write_cleaned(staged(_CLEANED), loaded.as_read.loc[:, is_kept])
                if options.figures:
                    save_figures(staged, _draw_figures(gathered()))
        return with_source(table, gathered)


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


def _draw_figures(annotated: AnnotatedMatrix) -> dict[str, "Figure"]:
    from rdn import figures

    return {
        "dendrogram": figures.dendrogram(annotated),
        "dendrogram_circular": figures.dendrogram(annotated, circular=True),
        "silhouettes": figures.silhouettes(annotated),
        "pca": figures.pca(annotated),
    }
