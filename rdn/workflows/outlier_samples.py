"""The search for outlier samples, and the command ``rdn outliers samples``."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.normalization.quality.findings import Action, Cause, Finding
from rdn.normalization.quality.verdicts import ANOTHER_TISSUE, WITHOUT_IT
from rdn.options.samples import SampleOptions, SamplesCommand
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
from rdn.workflows.outcome import Analysis, Outcome, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = (
    *("sample", "flag", "silhouette", "class", "fits_class", "outlier_score"),
    *("mislabel_probability", "cluster", "cluster_silhouette"),
)
_TREE_COLUMNS = ["left", "right", "height", "size"]
SAMPLES = Analysis(
    "outlier samples", "samples", {"samples.tsv": _COLUMNS, "tree.tsv": _TREE_COLUMNS}
)
_FIGURES = ("dendrogram", "dendrogram_circular", "silhouettes", "pca")
_CLEANED = "cleaned_samples.tsv"
_FEW_GENES = 1.3  # times the median spread of RLE. An outlier within this is usual in most genes.


def search_samples(data: Dataset, structure: Structure, options: SampleOptions) -> Outcome:
    from rdn.outliers.samples.find import find_outlier_samples  # Clustering is slow to import.

    require(len(data.names), MIN_SAMPLES, "arrays")
    settings = values_of(SampleOptions, options)
    found = find_outlier_samples(data.values, data.classes.labels, structure.distances, **settings)
    tables = {
        "samples.tsv": found.table.assign(sample=data.names)[list(_COLUMNS)],
        "tree.tsv": pd.DataFrame(found.tree, columns=_TREE_COLUMNS),
    }

    def add_to(whole: AnnotatedMatrix, rows: Ints) -> None:
        content.add_samples(whole, found, options.threshold, options.rule)

    doubts = _doubts(found.table, data.qc, structure)
    return Outcome(tables, add_to, settings, {"cut_height": found.cut_height}, doubts=doubts)


def describe_with_doubts(data: Dataset) -> Structure:
    """The structure as ``rdn run`` has it, with the outliers and the labels that seem wrong."""
    structure = describe(data)
    if len(data.names) < MIN_SAMPLES:
        return structure
    return structure.doubting(search_samples(data, structure, SampleOptions()).doubts)


def _doubts(flags: pd.DataFrame, qc: pd.DataFrame, structure: Structure) -> dict[int, Finding]:
    """Being unlike the others is no fault, so it never gets an array dropped."""
    doubts = {}
    for sample in flags.index[flags.flag == "mislabeled"]:
        text = f"looks like class {flags.fits_class[sample]}"
        doubts[sample] = Finding(Cause.LABEL, Action.CHECK, text, "the label")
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
            finding = Finding(Cause.OUTLIER, Action.CHECK, "an outlier sample", WITHOUT_IT)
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
        gathered = Gathered(data, structure.doubting(outcome.doubts), outcome)
        table = outcome.tables["samples.tsv"].set_index("sample")
        if folder:
            with writing(folder, SAMPLES, options, gathered) as staged:
                if options.clean:
                    write_cleaned(staged(_CLEANED), loaded.as_read.loc[:, table.flag == "ok"])
                if options.figures:
                    save_figures(staged, _draw_figures(gathered()))
        return with_source(table, gathered)


def _draw_figures(whole: AnnotatedMatrix) -> dict[str, "Figure"]:
    from rdn import figures

    return {
        "dendrogram": figures.dendrogram(whole),
        "dendrogram_circular": figures.dendrogram(whole, circular=True),
        "silhouettes": figures.silhouettes(whole),
        "pca": figures.pca(whole),
    }
