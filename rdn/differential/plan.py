"""From what a user asks, or leaves to the defaults, to a design and its contrasts."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rdn.differential.contrasts import Contrast, Kind, Request, make_contrasts
from rdn.differential.design import Design, make_design
from rdn.differential.formula import Columns, Formula
from rdn.errors import InputError, option
from rdn.io.tables.columns import has_labels


@dataclass(frozen=True)
class Question:
    """As it was typed, and checked as far as that is possible without a sheet."""

    design: str | None = None
    contrasts: tuple[tuple[str, ...], ...] = ()
    min_fold: float = 1

    @classmethod
    def parse(
        cls, design: str | None, contrast: str | Iterable[str | Sequence[object]], min_fold: float
    ) -> "Question":
        given = [contrast] if isinstance(contrast, str) else list(contrast)
        is_one = not any(isinstance(each, list | tuple) for each in given)
        contrasts = tuple(
            tuple(map(str, each if isinstance(each, list | tuple) else [each]))
            for each in ([given] if given and is_one else given)
        )
        for words in contrasts:
            if len(words) not in (1, 3):
                raise InputError(
                    f"the contrast {' '.join(words)!r} needs a column, a test level and a "
                    "reference level, as in: class treated control. Or give the column alone."
                )
        if not 1 <= min_fold < np.inf:
            raise InputError(
                f"the least fold change is a ratio of 1 or more, such as 1.5, not {min_fold:g}"
            )
        if design is not None and not isinstance(design, str):
            raise InputError("the design is a formula, such as '~ class + batch'")
        return cls(design, contrasts, min_fold)

    @property
    def is_default(self) -> bool:
        return self == Question()


@dataclass(frozen=True)
class Plan:
    design: Design
    contrasts: list[Contrast]
    min_fold: float

    @property
    def tested(self) -> list[str]:
        """The columns that the contrasts are about."""
        return list(dict.fromkeys(each.column for each in self.contrasts))


def make_plan(
    question: Question,
    sheet: pd.DataFrame,
    class_column: str | None,
    technical: Collection[str] = (),
) -> Plan:
    """`sheet` is a `typed_sheet`. Unless asked for, `technical` columns are only adjusted for."""
    known = Columns(sheet.columns.tolist(), class_column)
    requests = [Request(known.find(words[0]), words[1:]) for words in question.contrasts]
    if question.design is not None:
        formula = Formula.parse(question.design, known)
    else:
        columns = [each.column for each in requests] or [class_column or ""]
        if not any(columns):
            raise InputError(
                "no classes are known. Give a sheet with a column called class (--samples), or "
                "name the column with --class-column or --design"
            )
        groups = {each.column for each in requests if _names_two_groups(each, sheet)}
        formula = Formula.of_columns(columns, groups)
    design = make_design(formula, sheet)
    if not requests:
        used = design.formula.columns
        of_interest = [name for name in used if name not in technical] or used
        requests = list(map(Request, [class_column] if class_column in used else of_interest))
    contrasts = make_contrasts(design, requests, class_column)
    for each in contrasts:
        if each.kind is Kind.F and question.min_fold > 1:
            raise InputError(
                f"{each.label!r} is an F-test, which has no one fold change for --min-fold. Name "
                f"two levels, with {option('--contrast', each.column)} TEST REFERENCE."
            )
    return Plan(design, contrasts, question.min_fold)


def _names_two_groups(request: Request, sheet: pd.DataFrame) -> bool:
    """Whether a contrast's numbers are values that several samples have, like 24 and 0 hours."""
    column = sheet[request.column]
    numbers = pd.to_numeric(pd.Series(request.levels), errors="coerce")
    sizes = [(column == each).sum() for each in numbers if not has_labels(column)]
    return min(sizes, default=0) > 1
