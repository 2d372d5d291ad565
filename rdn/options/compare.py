"""The options of the comparison of groups."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from rdn.errors import InputError
from rdn.options.shared import ClassColumn, DataKind, MatrixOptions, Options, Paths
from rdn.parameters import option
from rdn.paths import StrPath


class CompareOptions(Options):
    design: str | None = option(
        None,
        "A formula over the columns of the sheet and of qc.tsv, such as '~ class + age'. By "
        "default, the columns of the contrasts, or else '~ class'.",
        "FORMULA",
    )
    contrast: str | Iterable[str | Sequence[object]] = option(
        (),
        "What to compare: 'class treated control' is treated minus control. A column alone gives "
        "its slope or its levels' differences. One quoted word can be arithmetic on levels, as "
        "'(a + b) / 2 - c', or an interaction, as 'dose:time'. By default, the class is tested, or "
        "every column of a design that lacks it.",
        "COLUMN [TEST REFERENCE]",
        in_python='Give one as ("class", "treated", "control"), or a list of such tuples.',
        most_words=3,
    )
    min_fold: float = option(
        1.0,
        "Test whether a change is larger than this fold, such as 1.5, as limma's treat does.",
        "FOLD",
    )
    block: str | None = option(
        None,
        "The column of the unit of replication, such as the donor, or none. By default, a unit "
        "that the sheet shows.",
        "COLUMN",
    )
    genes: bool = option(False, "List each gene once, by its brightest probe set.")
    adjusted: bool = option(
        False, "Also write adjusted.tsv, the matrix without the design's untested terms, for plots."
    )
    gene_sets: Paths = option(
        (),
        "Also test gene sets: those of a GMT file, or go or kegg to download them. For another "
        "species than human, name it, as in go:mouse or kegg:mmu.",
        "GMT",
    )

    @property
    def set_sources(self) -> list[StrPath]:
        given = self.gene_sets or ()
        return [given] if isinstance(given, str | os.PathLike) else list(given)


class CompareCommand(CompareOptions, ClassColumn, MatrixOptions):
    data: DataKind = option(
        "auto", "The kind of values that the matrix holds; log is log2. Counts are refused."
    )
    equalize: Literal["auto", "yes", "no"] = option(
        "auto",
        "Whether to bring a plain matrix's samples to one brightness. By default, linear values "
        "are scaled and logarithms are not, and rdn asks if the groups differ in brightness.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.adjusted and self.out is None:
            raise InputError("the adjusted matrix needs an output folder")

    @property
    def sources(self) -> list[Any]:
        return [*super().sources, *self.set_sources]
