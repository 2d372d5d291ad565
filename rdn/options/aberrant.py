"""The options of the search for aberrant expression."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal

from rdn.errors import InputError
from rdn.options.shared import MatrixOptions, Options, TableSource
from rdn.parameters import option
from rdn.paths import StrPath

Method = Literal["conditional", "autoencoder"]
Kind = Literal["auto", "log", "log10", "ln", "counts", "linear", "methylation"]


class AberrantOptions(Options):
    # Whether arrays whose verdicts keep them out of the fit are scored against it.
    scores_faulty: ClassVar[bool] = False

    covariates: str | Iterable[str] = option(
        (), "A column of the sample sheet to allow for.", "NAME"
    )
    hold_out: str | Iterable[str] = option(
        (), "A sample to score, but to leave out of the fit.", "SAMPLE"
    )
    patient: str | Iterable[str] = option(
        (),
        "A sample whose genes are all to be ranked, in ranked_genes.tsv. By default, those that "
        "are new to the fit or have candidates of their own, if they are ten at most.",
        "SAMPLE",
    )
    candidates: TableSource | None = option(
        None,
        "Rows of a sample and a candidate gene, or one column of genes for all samples. P-values "
        "are also adjusted among these alone, and half of alpha then makes a call.",
        "TABLE",
    )
    method: Method = option("conditional", "Our model or, for counts, OUTRIDER's autoencoder.")
    q: int | Literal["threshold", "search"] = option(
        "threshold", "The autoencoder's latent size, or how to choose it.", "N|threshold|search"
    )
    gtf: StrPath | None = option(None, "Gene models, to filter genes by FPKM.", "FILE")
    lengths: StrPath | None = option(None, "Gene lengths, to filter genes by FPKM.", "TABLE")
    min_fpkm: float = option(1.0, "The FPKM that a gene must pass at its 95th percentile.", "X")
    alpha: float = option(0.05, "The adjusted p-value that makes a call.", "X")
    min_z: float = option(0.0, "The size of z-score that a call needs.", "X")
    alternative: Literal["both", "less", "greater"] = option("both", "The tail to test.")
    save_fit: StrPath | None = option(
        None, "Save the fit in this file, to score new samples later.", "FILE"
    )
    fit: StrPath | None = option(
        None, "Score the samples against this saved fit, in place of fitting.", "FILE"
    )
    all_pvalues: bool = option(False, "Also write every p-value.", flags=("--all",))

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("covariates", "hold_out", "patient"):
            given = [each] if isinstance(each := getattr(self, name), str) else each
            vars(self)[name] = [part for each in given for part in each.split(",")]
        if not 0 < self.alpha <= 1:
            raise InputError("alpha must lie between 0 and 1")
        if self.q != "threshold" and self.method != "autoencoder":
            raise InputError("only --method autoencoder has a latent size q")
        for name in ("covariates", "hold_out", "gtf", "lengths", "save_fit", "method"):
            if self.fit and getattr(self, name) not in (getattr(AberrantOptions, name), []):
                raise InputError(f"{name} belongs to fitting, and has no effect with a saved fit")


class AberrantCommand(AberrantOptions, MatrixOptions):
    scores_faulty: ClassVar[bool] = True

    data: Kind = option("auto", "The kind of values that the matrix holds; log is log2.")

    @property
    def sources(self) -> list[Any]:
        return [*super().sources, self.candidates, self.gtf, self.lengths, self.fit]
