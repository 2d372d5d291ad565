"""The options of the comparison of groups."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from rdn.errors import check_choice
from rdn.options.shared import ClassColumn, MatrixOptions, Options
from rdn.parameters import option

Equalize = Literal["auto", "yes", "no"]


@dataclass(frozen=True, kw_only=True)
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
        "its slope, all pairs of up to four levels, or else the F-test. By default, that is done "
        "for the class, or for every column of a design that lacks the class.",
        "COLUMN [TEST REFERENCE]",
        in_python='Give one as ("class", "treated", "control"), or a list of such tuples.',
        most_words=3,
    )
    min_fold: float = option(
        1.0,
        "Test whether a change is larger than this fold, such as 1.5, as limma's treat does.",
        "FOLD",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.contrast, str):  # A generator is read only once.
            vars(self)["contrast"] = list(self.contrast)


@dataclass(frozen=True, kw_only=True)
class CompareCommand(CompareOptions, ClassColumn, MatrixOptions):
    data: Literal["auto", "log", "log10", "ln", "linear", "methylation", "logit"] = option(
        "auto", "The kind of values that the matrix holds; log is log2."
    )
    equalize: Equalize = option(
        "auto",
        "Whether to bring a plain matrix's samples to one brightness. By default, linear values "
        "are scaled and logarithms are not, and rdn asks if the groups differ in brightness.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("answer to equalize", self.equalize, get_args(Equalize))
