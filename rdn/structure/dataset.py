"""The one type that carries a matrix to the analyses, from a file or from a normalization."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from rdn.arrays import Floats, Ints
from rdn.io.matrices.classes import Classes
from rdn.normalization.quality.findings import Verdict
from rdn.notes import Notes

# For values given by their genes and samples, and the samples that they are held against: the
# number of probes that agree on each, and the number of all its probes.
ProbeCounter = Callable[[Ints, Ints, Ints], tuple[Ints, Ints]]


@dataclass(frozen=True)
class Dataset:
    original: pd.DataFrame  # (genes, samples), in the usual unit of their kind
    kind: str  # of the `original` values
    values: Floats  # (samples, genes) on the scale of the tests, with NaN where missing
    preparation: str  # how `values` came from the `original`, for the Methods paragraph
    genes: pd.DataFrame  # a row per gene, with ``symbol`` and ``entrez`` where they are known
    rows: Ints  # each gene's place in the whole matrix, which may have control probe sets too
    sheet: pd.DataFrame  # what the user or the file states of each sample, as it was given
    classes: Classes
    notes: Notes
    has_unmeasured_zeros: bool = False
    # Only a result of rdn has the rest.
    is_result: bool = False
    qc: pd.DataFrame = field(default_factory=pd.DataFrame)  # what rdn measured of each array
    verdicts: list[Verdict] = field(default_factory=list)
    layer: Callable[[str], Floats | None] = lambda _: None  # such as "stderr", shaped as `values`
    count_probes: ProbeCounter | None = None  # while the probes are still at hand

    @property
    def names(self) -> list[str]:
        return self.original.columns.tolist()

    @property
    def symbols(self) -> list[str] | None:
        return self.genes["symbol"].tolist() if "symbol" in self.genes else None
