"""The functions that start from a matrix."""

from typing import TYPE_CHECKING

from rdn.api.public import taking
from rdn.options.aberrant import AberrantCommand
from rdn.options.accuracy import EvaluateOptions
from rdn.options.combine import CombineOptions
from rdn.options.compare import CompareCommand
from rdn.options.genes import GenesCommand
from rdn.options.samples import SamplesCommand

if TYPE_CHECKING:
    from anndata import AnnData
    from pandas import DataFrame


@taking(CompareCommand)
def compare(options: CompareCommand) -> "DataFrame":
    """Find the genes that differ between groups, by linear models with moderated statistics.

    Returns
    -------
    ``compare.tsv``: a row for each gene and contrast, the best first, under limma's column names.
    `rdn.figures` draws from it, and its attribute ``gene_sets`` is ``gene_sets.tsv``.

    Examples
    --------
    >>> import numpy as np, pandas as pd, rdn
    >>> values = np.random.default_rng(0).normal(8, 0.2, (500, 6))
    >>> matrix = pd.DataFrame(values, columns=[*"abcdef"])
    >>> matrix.loc[7, ["d", "e", "f"]] += 2
    >>> sheet = pd.DataFrame({"class": ["control"] * 3 + ["treated"] * 3}, matrix.columns)
    >>> table = rdn.compare(matrix, samples=sheet, contrast=("class", "treated", "control"))
    >>> table[table["adj.P.Val"] < 0.01].logFC.round().to_dict()
    {'7': 2.0}
    """
    from rdn.workflows.compare.workflow import compare_command

    return compare_command(options)


@taking(CombineOptions)
def combine(options: CombineOptions) -> "DataFrame":
    """Pool the comparisons of several studies, on any chips, into one table of genes.

    Returns
    -------
    ``combined.tsv``: a row per gene, the best first. `rdn.figures` draws from it.
    """
    from rdn.workflows.combine.workflow import combine_studies

    return combine_studies(options)


@taking(SamplesCommand)
def outlier_samples(options: SamplesCommand) -> "DataFrame":
    """Flag samples that fit no class, or another class than their own.

    Returns
    -------
    ``samples.tsv``: a row per sample, whose ``flag`` is ``ok``, ``outlier`` or ``mislabeled``.

    Examples
    --------
    >>> import rdn
    >>> from rdn.simulation.matrices import sds
    >>> matrix, sheet = sds(1)
    >>> table = rdn.outlier_samples(matrix, samples=sheet)
    >>> table.query("flag == 'outlier'").index.tolist()
    ['s50', 's100']
    """
    from rdn.workflows.outlier_samples import samples_command

    return samples_command(options)


@taking(GenesCommand)
def outlier_genes(options: GenesCommand) -> "DataFrame":
    """Find genes with two or more values far from their peers', and say which may be biology.

    Returns
    -------
    ``genes.tsv``: a row per outlier gene and class, the strongest first, whose ``decision`` is
    ``keep`` or ``remove``. Its ``attrs["markers"]`` names the genes of ``marker_genes.tsv``.
    """
    from rdn.workflows.outlier_genes import genes_command

    return genes_command(options)


@taking(AberrantCommand)
def aberrant_expression(options: AberrantCommand) -> "AnnData":
    """Find single genes that are aberrant in single samples, in counts or continuous data.

    Returns
    -------
    Samples are rows, and the genes that were tested are columns. ``uns["calls"]`` is ``calls.tsv``,
    and the layers hold its columns for every value. The other tables are in ``uns`` too, under the
    names of their files. `rdn.figures` draws from this.

    Examples
    --------
    >>> import rdn
    >>> from rdn.simulation.cohorts import simulate_counts
    >>> counts = simulate_counts(genes=500, samples=60)
    >>> counts.loc["g1", "s7"] = 50 * counts.loc["g1"].max()
    >>> rdn.aberrant_expression(counts).uns["calls"].loc[0, ["geneID", "sampleID"]].tolist()
    ['g1', 's7']
    """
    from rdn.workflows.aberrant.workflow import aberrant_command

    return aberrant_command(options).to_anndata()


@taking(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> "DataFrame":
    """Measure the accuracy of expression matrices from any tool.

    Returns
    -------
    ``evaluation.tsv``: a row per matrix.

    Examples
    --------
    >>> import tempfile, rdn
    >>> study = tempfile.mkdtemp()
    >>> truth = rdn.simulate(study, rows=128, cols=128)
    >>> result = rdn.normalize(f"{study}/cel", chip=f"{study}/chip")
    >>> spike_ins = truth[:, truth.var.spiked].to_df()
    >>> bool(rdn.evaluate(result, design=spike_ins).roc50_means.item() > 0.5)
    True
    """
    from rdn.workflows.evaluate import evaluate_matrices

    return evaluate_matrices(options)
