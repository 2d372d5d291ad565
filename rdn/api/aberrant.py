"""The search for aberrant expression."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from rdn.api.parameters import Matrix, Parameter, Paths, Table, documented
from rdn.outliers.aberrant import DEFAULT_ALPHA
from rdn.paths import StrPath

if TYPE_CHECKING:
    from anndata import AnnData


@documented(
    covariates=Parameter("A column of the sample sheet to allow for.", "NAME"),
    hold_out=Parameter("A sample to score, but to leave out of the fit.", "SAMPLE"),
    patient=Parameter(
        "A sample whose genes are all to be ranked, in ranked_genes.tsv. By default, those that "
        "are new to the fit or have candidates of their own, if they are ten at most.",
        "SAMPLE",
    ),
    candidates=Parameter(
        "Rows of a sample and a candidate gene, or one column of genes for all samples. P-values "
        "are also adjusted among these alone, and half of alpha then makes a call.",
        "TABLE",
    ),
    method=Parameter("Our model, or OUTRIDER's autoencoder."),
    q=Parameter("The autoencoder's latent size, or how to choose it.", "N|threshold|search"),
    gtf=Parameter("Gene models, to filter genes by FPKM.", "FILE"),
    lengths=Parameter("Gene lengths, to filter genes by FPKM.", "TABLE"),
    min_fpkm=Parameter("The FPKM that a gene must pass at its 95th percentile.", "X"),
    alpha=Parameter("The adjusted p-value that makes a call.", "X"),
    min_z=Parameter("The size of z-score that a call needs.", "X"),
    alternative=Parameter("The tail to test."),
    save_fit=Parameter("Save the fit in this file, to score new samples later.", "FILE"),
    fit=Parameter("Score the samples against this saved fit, in place of fitting.", "FILE"),
    all_pvalues=Parameter("Also write every p-value.", flags=("--all",)),
)
def aberrant_expression(
    matrix: Matrix,
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    samples: Table | None = None,
    exclude: Paths = (),
    data: Literal["auto", "log", "log10", "ln", "counts", "linear", "methylation"] = "auto",
    transpose: bool = False,
    id_column: str | None = None,
    covariates: str | Iterable[str] = (),
    hold_out: str | Iterable[str] = (),
    patient: str | Iterable[str] = (),
    candidates: Table | None = None,
    annotation: StrPath | None = None,
    method: Literal["conditional", "autoencoder"] = "conditional",
    q: int | Literal["threshold", "search"] = "threshold",
    gtf: StrPath | None = None,
    lengths: StrPath | None = None,
    min_fpkm: float = 1.0,
    alpha: float = DEFAULT_ALPHA,
    min_z: float = 0.0,
    alternative: Literal["both", "less", "greater"] = "both",
    save_fit: StrPath | None = None,
    fit: StrPath | None = None,
    all_pvalues: bool = False,
    report: bool = True,
) -> "AnnData":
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
    options = dict(locals())
    from rdn.workflows.aberrant.options import AberrantOptions
    from rdn.workflows.aberrant.workflow import search_aberrant
    from rdn.workflows.matrix_input import MatrixInput

    given = MatrixInput.pop_from(options)
    return search_aberrant(given, AberrantOptions(**options)).to_anndata()
