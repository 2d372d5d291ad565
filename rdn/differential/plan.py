"""From what a user asks, or leaves to the defaults, to a design and its contrasts."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rdn.arrays import Floats
from rdn.differential.blocks import design_with_block, design_with_written_unit, with_unit
from rdn.differential.contrasts import Contrast, make_contrasts
from rdn.differential.design import Design, Origin, make_design
from rdn.differential.formula import Columns, Formula
from rdn.differential.requests import Request, is_expression, read_requests
from rdn.differential.syntax import Name, quoted
from rdn.errors import InputError
from rdn.io.tables.columns import Column, as_adjusted, as_labels, has_labels
from rdn.structure.columns import Relation, relation
from rdn.structure.units import find_unit, is_counter


class Question:
    """As it was typed, and checked as far as that is possible without a sheet."""

    def __init__(
        self,
        design: str | None = None,
        contrast: str | Iterable[str | Sequence[object]] = (),
        min_fold: float = 1,
        block: str | None = None,
    ) -> None:
        given = [contrast] if isinstance(contrast, str) else list(contrast)
        is_one = not any(isinstance(each, list | tuple) for each in given)
        contrasts = tuple(
            tuple(map(str, each if isinstance(each, list | tuple) else [each]))
            for each in ([given] if given and is_one else given)
        )
        for words in contrasts:
            if len(words) not in (1, 3) and not (words and all(map(is_expression, words))):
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
        self.design, self.contrasts, self.min_fold = design, contrasts, min_fold
        self.block = None if block is None else str(block)
        self.is_default = (design, contrasts, min_fold, block) == (None, (), 1, None)


@dataclass(frozen=True)
class Plan:
    design: Design
    contrasts: list[Contrast]
    min_fold: float
    may_find_unit: bool = False  # The user has said nothing of a unit of replication.

    @property
    def tested(self) -> list[str]:
        """The columns that the contrasts are about."""
        return list(dict.fromkeys(each.column for each in self.contrasts))

    def with_unit_from(
        self, sheet: pd.DataFrame, values: Floats, measured: Collection[str] = ()
    ) -> "Plan":
        """With the unit that the `sheet` shows in the `values` of the design's samples."""
        if not self.may_find_unit:
            return self
        own, sheet = self.design.sheet, sheet.loc[self.design.sheet.index]
        compared = [each for name, each in own.items() if has_labels(each) or name in self.tested]
        compared += [_sides(each, own.index) for each in self.contrasts if any(each.signs)]
        if not (names := find_unit(values, self.design.matrix, sheet, compared, measured)):
            return self
        return replace(self, design=with_unit(self.design, sheet[list(names)], Origin.SHEET))


def _sides(contrast: Contrast, samples: pd.Index) -> Column:
    signs = np.array(contrast.signs) @ np.array(contrast.groups)
    return pd.Series(signs, samples).map({-1: "-", 1: "+"}).astype("category")


def make_plan(
    question: Question,
    sheet: pd.DataFrame,
    class_column: str | None,
    technical: Collection[str] = (),
) -> Plan:
    """`sheet` is a `typed_sheet`. Unless asked for, `technical` columns are only adjusted for."""
    known = Columns(sheet.columns.tolist(), class_column)
    requests = [each for words in question.contrasts for each in read_requests(words, sheet, known)]
    typed = question.design
    formula = Formula.parse(_implied(requests, sheet, known) if typed is None else typed, known)
    if not requests and class_column in formula.columns:
        requests = [Request(class_column)]
    asked = {name for each in requests for name in (each.column, *each.partners)}
    block = _block(question.block, formula, known)
    sheet = _with_numbered_labels(sheet, formula, asked, block or ())

    if block is None:
        design = design_with_written_unit(formula, sheet, asked)
    else:
        design = design_with_block(formula, sheet, block) if block else make_design(formula, sheet)
    used = design.formula.columns
    requests = requests or list(map(Request, [k for k in used if k not in technical] or used))
    contrasts = make_contrasts(design, requests, with_f_tests=question.min_fold == 1)
    return Plan(design, contrasts, question.min_fold, block is None and design.unit is None)


def _implied(requests: list[Request], sheet: pd.DataFrame, known: Columns) -> str:
    """The design of the columns that the contrasts name, or else of the class."""
    if not requests and known.class_column is None:
        raise InputError(
            "no classes are known. Give a sheet with a column called class (--samples), or "
            "name the column with --class-column or --design"
        )
    products = [(each.column, *each.partners) for each in requests] or [(str(known.class_column),)]
    groups = {k.column: f"C({quoted(k.column)})" for k in requests if _names_two_groups(k, sheet)}
    terms = (" * ".join(groups.get(name, quoted(name)) for name in each) for each in products)
    return " + ".join(dict.fromkeys(terms))


def _with_numbered_labels(
    sheet: pd.DataFrame, formula: Formula, asked: Collection[str], block: Sequence[str]
) -> pd.DataFrame:
    """Numbers that are only adjusted for may be those of pairs or batches.

    Where every column is tested, that holds only for those that count from 1 beside another column.
    """
    sheet, used = sheet.copy(), {*formula.columns, *block}
    for name in set(block) - set(formula.columns):
        sheet[name] = as_labels(sheet[name])
    for name in formula.columns:
        may_be = (
            name not in asked if asked else len(formula.columns) > 1 and is_counter(sheet[name])
        )
        if may_be and formula.factors_of(name) == {Name(name)}:
            labels = as_adjusted(sheet[name])
            if _numbers_units(sheet[name], sheet, asked):
                sheet[name] = as_labels(sheet[name])
            elif has_labels(labels) and not _measures_units(sheet[name], sheet, asked, used):
                sheet[name] = labels
    return sheet


def _numbers_units(column: Column, sheet: pd.DataFrame, asked: Collection[str]) -> bool:
    """Whether numbers run without a gap through the groups, as those of mice 101 to 108 do."""
    if has_labels(column) or not is_counter(counted := column - column.min() + 1):
        return False
    is_nested = any(relation(column, sheet[name]) is Relation.NESTED for name in asked)
    return is_nested and has_labels(as_adjusted(counted))


def _measures_units(
    column: Column, sheet: pd.DataFrame, asked: Collection[str], used: Collection[str]
) -> bool:
    """Whether numbers repeat only as a donor's age does, with each of the donor's arrays."""
    if has_labels(column) or is_counter(column):
        return False
    # Batches and pairs are shared by the groups that are compared.
    is_shared = all(sheet[name].groupby(column).nunique().median() >= 2 for name in asked)
    for name, owner in sheet.drop(columns=[column.name, *asked]).items():
        if owner.dropna().duplicated().mean() <= 0.2 or not (
            has_labels(owner) or is_counter(owner)
        ):
            continue
        found = relation(owner, column)
        # So is the age of a donor who is in each group. But few donors have the same one.
        is_own = 3 * column.nunique() > 2 * owner.nunique()
        if found is Relation.NESTED and (is_own or not is_shared):
            return True
        if found is Relation.SAME and (name in used or not is_shared):
            return True
    return False


def _block(typed: str | None, formula: Formula, known: Columns) -> tuple[str, ...] | None:
    """The columns of the unit: none if there is to be no unit, and None if nothing is said."""
    if typed is None:
        return formula.block or None
    parts = [typed] if known.look_up(typed) else typed.split(":")
    block = () if typed.strip().lower() == "none" else tuple(map(known.find, parts))
    if formula.block and set(block) != set(formula.block):
        raise InputError(f"the design {formula.text!r} names another unit than --block does")
    return block


def _names_two_groups(request: Request, sheet: pd.DataFrame) -> bool:
    """Whether a contrast's numbers are values that several samples have, like 24 and 0 hours."""
    column = sheet[request.column]
    numbers = pd.to_numeric(pd.Series(request.levels), errors="coerce")
    sizes = [(column == each).sum() for each in numbers if not has_labels(column)]
    return min(sizes, default=0) > 1
