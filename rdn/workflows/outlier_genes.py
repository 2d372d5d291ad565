"""The search for outlier genes, and the command ``rdn outliers genes``."""

from collections import Counter
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools, Ints
from rdn.compute.workers import start_workers
from rdn.errors import listed
from rdn.options.genes import FunctionSources, GeneOptions, GenesCommand
from rdn.outliers.genes.keep_rules import agreement_from_errors
from rdn.outliers.genes.table import COLUMNS, FEW, Agreement, GeneData, tabulate_outlier_genes
from rdn.parameters import values_of
from rdn.plots.result_table import with_source
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure, describe
from rdn.structure.participation import Purpose
from rdn.workflows.gene_functions import check_covered, gene_names, load_functions
from rdn.workflows.matrix_input import load_matrix, search_dataset
from rdn.workflows.matrix_output import Gathered, claim, open_folder, write_cleaned, writing
from rdn.workflows.outcome import Analysis, Outcome, require
from rdn.workflows.outlier_samples import describe_with_doubts

GENES = Analysis("outlier genes", "genes", {"genes.tsv": COLUMNS})
_CLEANED = "cleaned_genes.tsv"


def search_genes(data: Dataset, structure: Structure, options: GeneOptions) -> Outcome:
    takes_part, classes = structure.taking_part(Purpose.OUTLIER_GENES), data.classes.labels
    if not isinstance(options, GenesCommand):
        sizes = Counter(compress(classes, takes_part))
        largest = max((n for name, n in sizes.items() if name or not any(classes)), default=0)
        require(largest, FEW, "good arrays of one class" if any(classes) else "good arrays")
    if left_out := list(compress(data.names, ~takes_part)):
        data.notes.tell(f"Left out of the tests for outlier genes: {listed(left_out, 10)}.")
    names, functions = gene_names(data.genes), load_functions(options)
    check_covered(names, functions, data.original.index[0])
    detection, signal = data.layer("detection"), data.layer("signal")
    genes = GeneData(data, data.kind, takes_part, names, detection, signal, _agreement(data))
    with start_workers(options.threads) as workers:
        found = tabulate_outlier_genes(genes, functions, options, workers=workers)

    def at(rows: Ints) -> pd.DataFrame:
        """The table, with its rows counted in a matrix that may have controls too."""
        return found.assign(row=rows[found.row - 1] + 1)

    def add_to(whole: AnnotatedMatrix, rows: Ints) -> None:
        whole.uns["genes"], whole.uns["gene_settings"] = at(rows), options.as_record()

    settings = options.as_record() | values_of(FunctionSources, options)
    return Outcome({"genes.tsv": at(data.rows)}, add_to, settings)


def _agreement(data: Dataset) -> Agreement | None:
    if count_probes := data.count_probes:

        def most_probes_agree(genes: Ints, samples: Ints, peers: Ints) -> Bools:
            agreeing, probes = count_probes(genes, samples, peers)
            return 2 * agreeing > probes

        return most_probes_agree
    stderr = data.layer("stderr")
    return None if stderr is None else partial(agreement_from_errors, data.values, stderr)


def genes_command(options: GenesCommand) -> pd.DataFrame:
    files = [*GENES.tables, _CLEANED] if options.clean else list(GENES.tables)
    with open_folder(options, GENES.part, files, options.sources) as folder:
        loaded = load_matrix(options)
        claim(folder, options.matrix, loaded.as_read)
        data = search_dataset(loaded, options.class_column, to_clean=options.clean)
        structure = describe_with_doubts(data) if data.is_result else describe(data)
        outcome = search_genes(data, structure, options)
        outcome.settings["annotation"] = options.annotation
        gathered, table = Gathered(data, structure, outcome), outcome.tables["genes.tsv"]
        if folder:
            with writing(folder, GENES, options, gathered) as staged:
                if options.clean:
                    write_cleaned(staged(_CLEANED), _cleaned(loaded.as_read, table))
        return with_source(table, gathered)


def _cleaned(matrix: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The matrix without the outlier genes that are kept in no class."""
    removed = np.setdiff1d(table.row, table.row[table.decision == "keep"]) - 1
    return matrix.iloc[np.setdiff1d(np.arange(len(matrix)), removed)]
