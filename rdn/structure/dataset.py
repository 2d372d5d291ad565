"""The one type that carries a matrix to the analyses, from a file or from a normalization."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from rdn.arrays import Floats, Ints
from rdn.io.matrices.classes import Classes
from rdn.normalization.quality.findings import Verdict
from rdn.notes import Notes
from rdn.structure.transform import log_values, transform

# For values given by their genes and samples, and the samples that they are held against: the
# number of probes that agree on each, and the number of all its probes.
ProbeCounter = Callable[[Ints, Ints, Ints], tuple[Ints, Ints]]


@dataclass(frozen=True)
class Dataset:
    original: pd.DataFrame  # (genes, samples), in the usual unit of their kind; NaN if missing
    kind: str
    genes: pd.DataFrame  # a row per gene, with ``symbol`` and ``entrez`` where they are known
    rows: Ints  # each gene's place in the whole matrix, which may have control probe sets too
    sheet: pd.DataFrame  # what the user or the file states of each sample, as it was given
    classes: Classes
    notes: Notes
    recognition: str = ""  # how the kind is known, as the start of a sentence
    equalize: str | None = None  # as ``--equalize``; None evens out any brightness beyond chance
    has_unmeasured_zeros: bool = False
    excluded: list[str] = field(default_factory=list)  # the samples that the user left out
    # Only a result of rdn has the rest.
    is_result: bool = False
    qc: pd.DataFrame = field(default_factory=pd.DataFrame)  # what rdn measured of each array
    verdicts: list[Verdict] = field(default_factory=list)
    layer: Callable[[str], Floats | None] = lambda _: None  # such as "stderr", shaped as `values`
    count_probes: ProbeCounter | None = None  # while the probes are still at hand
    ceiling: float | None = None  # the intensity at which a probe is full

    @property
    def values(self) -> Floats:
        """(samples, genes), on the scale of the tests."""
        return self._prepared[0]

    @property
    def preparation(self) -> str:
        """How the `values` came from the `original` ones, for the Methods paragraph."""
        return self._prepared[1]

    @cached_property
    def _prepared(self) -> tuple[Floats, str]:
        given = self.original.to_numpy().T
        if self.is_result:
            return log_values(given, self.kind)
        if self.equalize is None:
            return transform(given, self.kind)
        return log_values(given, self.kind, self.equalize)

    @cached_property
    def names(self) -> list[str]:
        return self.original.columns.tolist()

    @property
    def symbols(self) -> list[str] | None:
        return self.genes["symbol"].tolist() if "symbol" in self.genes else None
