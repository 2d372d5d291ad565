"""The search for outlier genes, and the command ``rdn outliers genes``."""

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools, Ints
from rdn.compute.workers import start_workers
from rdn.normalization.quality.findings import StudyFinding
from rdn.options.genes import FunctionSources, GeneOptions, GenesCommand
from rdn.outliers.genes.search import MARKERS, by_barghash, by_recurrence
from rdn.outliers.genes.table import COLUMNS, tabulate
from rdn.parameters import values_of
from rdn.plots.result_table import with_source
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure, describe
from rdn.workflows.doubts import with_doubts
from rdn.workflows.gene_functions import load_functions
from rdn.workflows.matrix_input import load_matrix, search_dataset
from rdn.workflows.matrix_output import claim, gathering, open_folder, write_outcome
from rdn.workflows.next_steps import conclude
from rdn.workflows.outcome import Analysis, Outcome, matrix_file

GENES = Analysis("outlier genes", "genes", {"genes.tsv": COLUMNS, MARKERS: COLUMNS})
_CLEANED = "cleaned_genes.tsv"


def search_genes(data: Dataset, structure: Structure, options: GeneOptions) -> Outcome:
    functions = load_functions(data.genes, options)
    classes = [label or "all" for label in data.classes.labels]
    with start_workers(options.threads) as workers:
        markers: Ints = np.zeros(0, int)
        findings: list[StudyFinding] = []
        if options.barghash:
            searches = list(by_barghash(data, structure, options, workers))
        else:
            pooled, markers, findings = by_recurrence(data, structure, options.fdr, workers)
            searches = [pooled]
            if structure.groups.max() > 0 and not any(data.classes.labels):
                classes = list(map(structure.group_name, structure.groups))
        parts = [tabulate(data, each, classes, functions, options, workers) for each in searches]
    found = pd.concat(parts)
    found = found if options.barghash else found.sort_values(["pValue", "row"])
    is_marker = found.row.isin(markers + 1).to_numpy()

    def at(rows: Ints, chosen: Bools) -> pd.DataFrame:
        """Some of the table, with its rows counted in a matrix that may have controls too."""
        return found.assign(row=rows[found.row - 1] + 1)[chosen].reset_index(drop=True)

    def add_to(annotated: AnnotatedMatrix, rows: Ints) -> None:
        annotated.uns["genes"] = at(rows, ~is_marker)
        annotated.uns["marker_genes"] = at(rows, is_marker)
        annotated.uns["gene_settings"] = options.as_record()

    tables = {"genes.tsv": at(data.rows, ~is_marker), MARKERS: at(data.rows, is_marker)}
    settings = options.as_record() | values_of(FunctionSources, options)
    return Outcome(tables, add_to, settings, {"findings": list(map(str, findings))}, findings)


def genes_command(options: GenesCommand) -> pd.DataFrame:
    files = [*GENES.tables, _CLEANED] if options.clean else list(GENES.tables)
    with open_folder(options, GENES.part, files, options.sources) as folder:
        loaded = load_matrix(options)
        claim(folder, options.matrix, loaded.as_read)
        data = search_dataset(loaded, options.class_column, to_clean=options.clean)
        structure = with_doubts(data, describe(data)) if data.is_result else describe(data)
        outcome = search_genes(data, structure, options)
        conclude(outcome.findings, "outliers genes", options)
        outcome.settings["annotation"] = options.annotation
        page, table = gathering(data, structure, outcome), outcome.tables["genes.tsv"]
        if options.clean:
            outcome.files[_CLEANED] = matrix_file(_cleaned(loaded.as_read, table), "exact")
        write_outcome(folder, options, data, outcome, page)
        table = with_source(table, page)
        table.attrs["markers"] = outcome.tables[MARKERS].gene.unique().tolist()
        return table


def _cleaned(matrix: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The matrix without the outlier genes that are marked for removal wherever they are listed."""
    removed = np.setdiff1d(table.row, table.row[table.decision == "keep"]) - 1
    return matrix.iloc[np.setdiff1d(np.arange(len(matrix)), removed)]
