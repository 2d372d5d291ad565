"""The search for outlier genes."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal, get_args

from rdn.api.parameters import DataKind, Matrix, Parameter, Paths, Table, documented
from rdn.errors import InputError
from rdn.outliers.genes.options import (
    BarghashTests,
    GeneSettings,
    KeepRules,
    Measure,
    Normality,
    RecurrenceTest,
    Test,
)
from rdn.paths import StrPath

if TYPE_CHECKING:
    from pandas import DataFrame


def _of_barghash(name: str, text: str, metavar: str | None = "X") -> dict[str, Parameter]:
    """Such an option is None unless it is given, since giving it selects the flow."""
    default = getattr(BarghashTests, name)
    shown = default if isinstance(default, str) else f"{default:.3g}"
    return {name: Parameter(f"{text} By default, {shown}. It implies --barghash.", metavar)}


@documented(
    clean=Parameter("Also write the matrix without the genes that are marked for removal."),
    fdr=Parameter("The false discovery rate over genes.", "X"),
    barghash=Parameter(
        "Use the tests of Barghash et al. 2016, which keep no error rate, in place of the default."
    ),
    test=Parameter(
        f"One of Barghash's tests for all genes: {', '.join(get_args(Test))}, or several joined "
        "by +. It implies --barghash.",
        "NAME",
    ),
    go=Parameter("Download the Gene Ontology for this species, such as human or mouse.", "SPECIES"),
    obo=Parameter("The Gene Ontology's terms.", "FILE"),
    gaf=Parameter("The Gene Ontology's annotations.", "FILE"),
    branch=Parameter("The branch of the Gene Ontology."),
    electronic=Parameter("Also use annotations with evidence code IEA."),
    pathways=Parameter("A file of pathways.", "GMT"),
    kegg=Parameter("Download KEGG's pathways for this organism, such as hsa or mmu.", "CODE"),
    **_of_barghash("normal_test", "The test for genes that pass for normal.", "NAME"),
    **_of_barghash("other_test", "The test for the other genes.", "NAME"),
    **_of_barghash(
        "normality",
        "The values that are tested for normality; body leaves out GESD's candidates.",
        None,
    ),
    **_of_barghash("min_normal", "The fewest values with which a gene can pass for normal.", "N"),
    **_of_barghash("normal_p", "The Shapiro-Wilk p-value above which a gene passes for normal."),
    **_of_barghash("min_outliers", "The outlying values that make an outlier gene.", "N"),
    **_of_barghash("gesd_alpha", "GESD's level."),
    **_of_barghash("gesd_share", "The largest share of values that GESD may flag."),
    **_of_barghash("boxplot_iqrs", "The length of both boxplots' whiskers, in IQRs."),
    **_of_barghash("mad_limit", "The MAD rule's limit, in MADs from the median."),
    **_of_barghash("modified_z", "The modified z-score's limit."),
    **_of_barghash("median_iqrs", "The median rule's limit, in IQRs from the median."),
    measure=Parameter("The measure of similarity in the Gene Ontology."),
    similarity=Parameter("The similarity to another outlier gene that keeps a gene.", "X"),
    shared_samples=Parameter("How many outlying samples two similar genes must also share.", "N"),
    correlation=Parameter("The correlation with another outlier gene that keeps a gene.", "X"),
    correlated_share=Parameter(
        "The share of outlier genes that must have a correlated partner.", "X"
    ),
    pathway_share=Parameter(
        "The share of a pathway that outlier genes must make up to be kept.", "X"
    ),
)
def outlier_genes(
    matrix: Matrix,
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    samples: Table | None = None,
    class_column: str | None = None,
    exclude: Paths = (),
    data: DataKind = "auto",
    transpose: bool = False,
    id_column: str | None = None,
    clean: bool = False,
    annotation: StrPath | None = None,
    fdr: float = RecurrenceTest.fdr,
    barghash: bool = False,
    test: str | None = None,
    go: str | None = None,
    obo: StrPath | None = None,
    gaf: StrPath | None = None,
    branch: Literal["bp", "mf", "cc"] = "bp",
    electronic: bool = False,
    pathways: Paths = (),
    kegg: str | None = None,
    normal_test: str | None = None,
    other_test: str | None = None,
    normality: Normality | None = None,
    min_normal: int | None = None,
    normal_p: float | None = None,
    min_outliers: int | None = None,
    gesd_alpha: float | None = None,
    gesd_share: float | None = None,
    boxplot_iqrs: float | None = None,
    mad_limit: float | None = None,
    modified_z: float | None = None,
    median_iqrs: float | None = None,
    measure: Measure = KeepRules.measure,
    similarity: float = KeepRules.similarity,
    shared_samples: int = KeepRules.shared_samples,
    correlation: float = KeepRules.correlation,
    correlated_share: float = KeepRules.correlated_share,
    pathway_share: float = KeepRules.pathway_share,
    threads: int | None = None,
    report: bool = True,
) -> "DataFrame":
    """Find genes with two or more outlying values in a class, and say which may be biology.

    Returns
    -------
    ``genes.tsv``: a row per outlier gene and class, the strongest first, whose ``decision`` is
    ``keep`` or ``remove``.
    """
    settings = _settings(locals())
    from rdn.io.files import as_paths
    from rdn.workflows.gene_functions import FunctionSources
    from rdn.workflows.matrix_input import MatrixInput
    from rdn.workflows.outlier_genes import search_genes

    return search_genes(
        MatrixInput(matrix, samples, data, transpose, id_column, exclude),
        out=out,
        overwrite=overwrite,
        class_column=class_column,
        clean=clean,
        annotation=annotation,
        settings=settings,
        sources=FunctionSources(go, obo, gaf, branch, electronic, as_paths(pathways), kegg),
        threads=threads,
        report=report,
    )


def _settings(arguments: dict[str, Any]) -> GeneSettings:
    def given(settings: type[BarghashTests | KeepRules]) -> dict[str, Any]:
        names = (each.name for each in fields(settings))
        return {name: arguments[name] for name in names if arguments[name] is not None}

    rules, tests = KeepRules(**given(KeepRules)), given(BarghashTests)
    if arguments["test"] is not None:
        tests = dict.fromkeys(("normal_test", "other_test"), arguments["test"].lower()) | tests
    if not (arguments["barghash"] or tests):
        return GeneSettings(RecurrenceTest(arguments["fdr"]), rules)
    if arguments["fdr"] != RecurrenceTest.fdr:
        raise InputError("Barghash's tests have no false discovery rate; leave out --fdr, or them")
    return GeneSettings(BarghashTests(**tests), rules)
