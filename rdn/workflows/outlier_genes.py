"""From a matrix to its outlier genes: ``rdn outliers genes``."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools, Floats
from rdn.compute.workers import start_workers
from rdn.errors import listed
from rdn.io.tables.write import write_frame
from rdn.normalization.quality.participation import Analysis, has_verdicts, takes_part
from rdn.outliers.dataset import Dataset
from rdn.outliers.genes.keep_rules import agreement_from_errors
from rdn.outliers.genes.options import GeneSettings
from rdn.outliers.genes.table import GeneData, tabulate_outlier_genes
from rdn.paths import StrPath
from rdn.plots.attachment import attach
from rdn.report import content
from rdn.workflows.gene_functions import FunctionSources, check_covered, gene_names
from rdn.workflows.matrix_input import LoadedMatrix, MatrixInput, load_matrix, search_dataset
from rdn.workflows.matrix_output import (
    REPORT,
    as_findings,
    check_clean,
    claim,
    make_record,
    open_folder,
    write_cleaned,
    write_part_report,
)


def search_genes(
    given: MatrixInput,
    *,
    out: StrPath | None,
    overwrite: bool,
    class_column: str | None,
    clean: bool,
    annotation: StrPath | None,
    settings: GeneSettings,
    sources: FunctionSources,
    threads: int | None,
    report: bool,
) -> pd.DataFrame:
    check_clean(clean, out)
    files = ["genes.tsv", *["cleaned_genes.tsv"] * clean, *[REPORT] * report]
    inputs = [*given.sources, annotation, sources.obo, sources.gaf, *sources.pathways]
    with open_folder(out, "genes", files, inputs, overwrite) as folder:
        loaded = load_matrix(given)
        claim(folder, given.matrix, loaded.as_read)
        dataset = search_dataset(loaded, class_column, to_clean=clean)
        own_names = loaded.genes.filter(["symbol", "entrez"] * loaded.is_result)
        names, functions = gene_names(own_names, annotation), sources.load()
        check_covered(names, functions, dataset.original.index[0])
        genes = _gene_data(loaded, dataset, names)
        with start_workers(threads) as workers:
            found = tabulate_outlier_genes(genes, functions, settings, workers=workers)
        table = found.assign(row=loaded.rows[found.row - 1] + 1)  # The file has controls too.

        def gather() -> AnnotatedMatrix:
            findings = as_findings(dataset)
            if annotation or len(own_names.columns):
                findings.var["symbol"] = [each[0] if each else "" for each in names]
            content.add_genes(findings, found, settings.as_record())
            return findings

        if folder is not None:
            used = settings.as_record() | asdict(sources) | {"annotation": annotation}
            with folder.staging(make_record(dataset.original.shape, used, dataset.notes)) as staged:
                write_frame(staged("genes.tsv"), table)
                if report:
                    write_part_report(staged, folder, "genes", given.matrix, gather())
                if clean:
                    write_cleaned(staged("cleaned_genes.tsv"), _cleaned(loaded.as_read, table))
        return attach(table, gather)


def _cleaned(matrix: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Without the outlier genes that are kept in no class."""
    removed = np.setdiff1d(table.row, table.row[table.decision == "keep"]) - 1
    return matrix.iloc[np.setdiff1d(np.arange(len(matrix)), removed)]


def _gene_data(loaded: LoadedMatrix, dataset: Dataset, names: list[list[str]]) -> GeneData:
    """A result of rdn brings more than its values: verdicts, errors, detection and signal."""
    if not loaded.is_result:
        return GeneData(dataset, loaded.reading.kind, np.ones(len(dataset.classes), bool), names)
    from rdn.outliers.samples.find import find_outlier_samples

    def layer(name: str) -> Floats | None:
        return None if (frame := loaded.layer(name)) is None else frame.to_numpy().T

    flags = find_outlier_samples(dataset.values, dataset.classes).table.flag
    stderr = layer("stderr")
    return GeneData(
        dataset,
        loaded.reading.kind,
        arrays_to_test(dataset, loaded.file.sample_info, flags),
        names,
        layer("detection"),
        layer("signal"),
        None if stderr is None else partial(agreement_from_errors, dataset.values, stderr),
    )


def arrays_to_test(
    dataset: Dataset, qc: pd.DataFrame | Mapping[str, Sequence[Any]], flags: pd.Series | None = None
) -> Bools:
    """By their verdicts, and by the `flags` of outlier samples, which only `run` puts in them."""
    arrays = np.ones(len(dataset.classes), bool) if flags is None else flags.to_numpy() == "ok"
    if has_verdicts(qc):
        arrays &= takes_part(qc, Analysis.OUTLIER_GENES)
    if left_out := dataset.original.columns[~arrays].tolist():
        dataset.notes.tell(f"Left out of the tests for outlier genes: {listed(left_out, 10)}.")
    return arrays
