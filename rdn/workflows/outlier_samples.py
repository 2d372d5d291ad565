"""From a matrix to flags on its samples: ``rdn outliers samples``."""

from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.io.output_folder import Staged
from rdn.io.tables.write import write_frame
from rdn.paths import StrPath
from rdn.plots.attachment import attach
from rdn.report import content
from rdn.workflows.matrix_input import MatrixInput, load_matrix, search_dataset
from rdn.workflows.matrix_output import (
    REPORT,
    as_findings,
    check_clean,
    claim,
    make_record,
    open_folder,
    save_figures,
    write_cleaned,
    write_part_report,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rdn.outliers.samples.find import SampleOutliers

TREE_COLUMNS = ["left", "right", "height", "size"]
_FIGURES = ("dendrogram", "dendrogram_circular", "silhouettes", "pca")


def search_samples(
    given: MatrixInput,
    *,
    class_column: str | None,
    out: StrPath | None,
    overwrite: bool,
    clean: bool,
    threshold: float,
    rule: str,
    clusters: int | None,
    cut: float | None,
    figures: bool,
    report: bool,
) -> pd.DataFrame:
    from rdn.outliers.samples.find import find_outlier_samples

    check_clean(clean, out)
    files = ["samples.tsv", "tree.tsv", *["cleaned_samples.tsv"] * clean, *[REPORT] * report]
    files += [f"{name}.png" for name in _FIGURES] * figures
    with open_folder(out, "samples", files, given.sources, overwrite) as folder:
        loaded = load_matrix(given)
        claim(folder, given.matrix, loaded.as_read)
        dataset = search_dataset(loaded, class_column, to_clean=clean)
        names = dataset.original.columns.tolist()
        settings: dict[str, Any] = {
            "threshold": threshold,
            "rule": rule,
            "clusters": clusters,
            "cut": cut,
        }
        found = find_outlier_samples(dataset.values, dataset.classes, **settings)
        table = found.table.set_axis(pd.Index(names, name="sample"))

        @cache
        def gather() -> AnnotatedMatrix:
            findings = as_findings(dataset)
            if "symbol" in loaded.genes:
                findings.var["symbol"] = loaded.genes["symbol"].to_numpy()
            content.add_samples(findings, found, threshold, rule)
            return findings

        if folder is not None:
            record = make_record(
                dataset.original.shape, settings, dataset.notes, cut_height=found.cut_height
            )
            with folder.staging(record) as staged:
                write_samples(staged, found, names)
                if report:
                    write_part_report(staged, folder, "samples", given.matrix, gather())
                if clean:
                    write_cleaned(
                        staged("cleaned_samples.tsv"), loaded.as_read.loc[:, table.flag == "ok"]
                    )
                if figures:
                    save_figures(staged, _draw_figures(gather()))
        return attach(table, gather)


def _draw_figures(findings: AnnotatedMatrix) -> dict[str, "Figure"]:
    from rdn import figures

    return {
        "dendrogram": figures.dendrogram(findings),
        "dendrogram_circular": figures.dendrogram(findings, circular=True),
        "silhouettes": figures.silhouettes(findings),
        "pca": figures.pca(findings),
    }


def write_samples(staged: Staged, found: "SampleOutliers", names: list[str]) -> None:
    table = found.table.set_axis(pd.Index(names, name="sample"))
    write_frame(staged("samples.tsv"), table.reset_index())
    write_frame(staged("tree.tsv"), pd.DataFrame(found.tree, columns=TREE_COLUMNS))
