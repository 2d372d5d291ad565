"""The options of the search for outlier genes."""

from math import inf
from typing import Any, Literal, get_args

from rdn.errors import InputError, check_choice
from rdn.io.files import as_paths
from rdn.options.shared import ClassColumn, Cleaning, MatrixOptions, Options, Paths, Threads
from rdn.parameters import Value, option, values_of
from rdn.paths import StrPath

Measure = Literal["wang", "resnik", "lin", "rel"]
Test = Literal["gesd", "boxplot", "mad", "modified-z", "adjusted-boxplot", "median-rule"]


def _of_barghash(default: Value, text: str, metavar: str | None = "X") -> Value:
    return option(default, f"{text} It implies --barghash.", metavar, implies="barghash")


class BarghashTests(Options):
    """The flow of Barghash et al. Tests that are joined by ``+`` must all agree on a value."""

    test: str | None = _of_barghash(
        None,
        f"One of Barghash's tests for all genes: {', '.join(get_args(Test))}, or several joined "
        "by +.",
        "NAME",
    )
    normal_test: str = _of_barghash(
        "", "The test for genes that pass for normal. By default, gesd.", "NAME"
    )
    other_test: str = _of_barghash(
        "", "The test for the other genes. By default, boxplot+mad.", "NAME"
    )
    normality: Literal["body", "all"] = _of_barghash(
        "body", "The values that are tested for normality; body leaves out GESD's candidates.", None
    )
    min_normal: int = _of_barghash(
        25, "The fewest values with which a gene can pass for normal.", "N"
    )
    normal_p: float = _of_barghash(
        0.1, "The Shapiro-Wilk p-value above which a gene passes for normal."
    )
    min_outliers: int = _of_barghash(2, "The outlying values that make an outlier gene.", "N")
    gesd_alpha: float = _of_barghash(0.05, "GESD's level.")
    gesd_share: float = _of_barghash(0.5, "The largest share of values that GESD may flag.")
    boxplot_iqrs: float = _of_barghash(1.5, "The length of both boxplots' whiskers, in IQRs.")
    # By default, it lies where the modified z-score is 3.5.
    mad_limit: float = _of_barghash(3.5 / 0.6745, "The MAD rule's limit, in MADs from the median.")
    modified_z: float = _of_barghash(3.5, "The modified z-score's limit.")
    median_iqrs: float = _of_barghash(2.3, "The median rule's limit, in IQRs from the median.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, usual in (("normal_test", "gesd"), ("other_test", "boxplot+mad")):
            vars(self)[name] = getattr(self, name) or (self.test or usual).lower()
        for name in f"{self.normal_test}+{self.other_test}".split("+"):
            check_choice("test", name, get_args(Test))
        for name, value in values_of(BarghashTests, self).items():
            top = {"normal_p": 1, "gesd_alpha": 1, "gesd_share": 0.5}.get(name, inf)
            if isinstance(value, int | float) and not 0 < value <= top:
                limit = f" and at most {top}" if top < inf else ""
                raise InputError(f"{name} must be above 0{limit}")


class KeepRules(Options):
    """When other outlier genes are a reason to keep one."""

    measure: Measure = option("wang", "The measure of similarity in the Gene Ontology.")
    similarity: float = option(
        0.85, "The similarity to another outlier gene that keeps a gene.", "X"
    )
    shared_samples: int = option(
        2, "How many outlying samples two similar genes must also share.", "N"
    )
    correlation: float = option(
        0.8, "The correlation with another outlier gene that keeps a gene.", "X"
    )
    correlated_share: float = option(
        0.02, "The share of outlier genes that must have a correlated partner.", "X"
    )
    pathway_share: float = option(
        0.2, "The share of a pathway that outlier genes must make up to be kept.", "X"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        shares = (self.similarity, self.correlation, self.correlated_share, self.pathway_share)
        if not all(0 <= share <= 1 for share in shares):
            raise InputError("similarity, correlation and the shares must lie between 0 and 1")


class FunctionSources(Options):
    """Where the genes' functions come from."""

    go: str | None = option(
        None, "Download the Gene Ontology for this species, such as human or mouse.", "SPECIES"
    )
    obo: StrPath | None = option(None, "The Gene Ontology's terms.", "FILE")
    gaf: StrPath | None = option(None, "The Gene Ontology's annotations.", "FILE")
    branch: Literal["bp", "mf", "cc"] = option("bp", "The branch of the Gene Ontology.")
    electronic: bool = option(False, "Also use annotations with evidence code IEA.")
    pathways: Paths = option((), "A file of pathways.", "GMT")
    kegg: str | None = option(
        None, "Download KEGG's pathways for this organism, such as hsa or mmu.", "CODE"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["pathways"] = as_paths(self.pathways)
        if (self.obo is None) != (self.gaf is None) or (self.go and self.obo):
            raise InputError(
                "give either --go, to download the Gene Ontology, or both --obo and --gaf"
            )


class GeneOptions(Threads, KeepRules, BarghashTests, FunctionSources):
    fdr: float = option(0.05, "The false discovery rate over genes.", "X")
    barghash: bool = option(
        False,
        "Use the tests of Barghash et al. 2016, which keep no error rate, in place of the default.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.fdr < 1:
            raise InputError("fdr must lie between 0 and 1")
        if self.barghash and self.fdr != GeneOptions.fdr:
            raise InputError(
                "Barghash's tests have no false discovery rate; leave out --fdr, or them"
            )

    def as_record(self) -> dict[str, Any]:
        """The settings of the test that is used, and of the rules."""
        test = values_of(BarghashTests, self) if self.barghash else {"fdr": self.fdr}
        test.pop("test", None)
        return {"barghash": self.barghash} | test | values_of(KeepRules, self)


class GenesCommand(GeneOptions, Cleaning, ClassColumn, MatrixOptions):
    @property
    def sources(self) -> list[Any]:
        return [*super().sources, self.obo, self.gaf, *as_paths(self.pathways)]
