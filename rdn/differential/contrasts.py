"""The questions that are asked of a design, each as combinations of its coefficients.

A contrast is a weighted sum of fitted values, such as that of a treated sample less that of a
control which is otherwise the same. So it does not depend on how the design codes its levels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce
from itertools import combinations, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats
from rdn.differential.design import ALIASED, Design
from rdn.differential.sheet import find_level
from rdn.differential.syntax import Name
from rdn.errors import InputError
from rdn.io.tables.columns import has_labels, shown

MOST_FOR_PAIRS = 4  # levels
_MOST_SUBGROUPS = 8  # in which an effect is given one by one
_MOST_WITHOUT_REPLICATES = 24  # levels, each of which is set against the first
_POINTS_ON_A_CURVE = 25


class Kind(StrEnum):
    DIFFERENCE = "difference"
    SLOPE = "slope"
    INTERACTION = "interaction"
    F = "F"


class Request(NamedTuple):
    column: str
    levels: tuple[str, ...] = ()  # test and reference; without them, all that the column does


@dataclass(frozen=True)
class Contrast:
    label: str
    kind: Kind
    column: str
    levels: tuple[str, ...]  # test and reference, where there are two
    combinations: Floats  # independent rows, with a column per coefficient
    groups: list[Bools]  # the samples that are set against each other; the test group is first


@dataclass(frozen=True)
class _Sum:
    """Weighted sums over some values of one column."""

    column: str
    values: list[Any]
    weights: Floats  # (sums, values)
    kind: Kind | None = None  # None where the column is only held fixed, or averaged over
    text: str = ""


def make_contrasts(
    design: Design, requests: Sequence[Request], class_column: str | None
) -> list[Contrast]:
    found: dict[frozenset[tuple[str, str]], Contrast] = {}
    for column, levels in requests:
        if column not in design.sheet:
            raise InputError(f"the contrast's column {column} is not in {design.formula.text!r}")
        effects = [_difference(design, column, levels)] if levels else _effects(design, column)
        for effect in effects:
            for sums in _readings(design, effect):
                key = frozenset((each.column, each.text) for each in sums)
                found.setdefault(key, _contrast(design, sums, class_column))
    return list(found.values())


def _difference(design: Design, column: str, typed: Sequence[str]) -> _Sum:
    test, reference = (_find_value(design.sheet[column], each) for each in typed)
    if test == reference:
        raise InputError(f"the contrast compares {column} {shown(test)} with itself")
    return _pair(column, test, reference)


def _pair(column: str, test: Any, reference: Any) -> _Sum:
    text = f"{shown(test)} vs {shown(reference)}"
    return _Sum(column, [test, reference], np.array([[1.0, -1.0]]), Kind.DIFFERENCE, text)


def _find_value(column: "pd.Series[Any]", typed: str) -> Any:
    number = float(pd.to_numeric(typed, errors="coerce"))
    if not has_labels(column):
        if not np.isfinite(number):
            raise InputError(f"{column.name} is a number, so its contrast cannot have {typed!r}")
        return number
    return find_level(column, typed)


def _effects(design: Design, name: str) -> list[_Sum]:
    """All pairs of a few levels, or a slope; or else the F-test."""
    column = design.sheet[name]
    if has_labels(column):
        values = column.cat.categories.tolist()
        if len(values) <= MOST_FOR_PAIRS:
            return [_pair(name, test, reference) for reference, test in combinations(values, 2)]
        if not design.has_replicates:  # An F-test would then give nothing at all.
            if len(values) > _MOST_WITHOUT_REPLICATES:
                raise InputError(
                    f"{name} has {len(values):,} levels and no replicates; name two with --contrast"
                )
            return [_pair(name, test, values[0]) for test in values[1:]]
    else:
        values = np.unique(np.quantile(column, np.linspace(0, 1, _POINTS_ON_A_CURVE))).tolist()
        if slope := _slope(design, name, [values[-1], values[0]]):
            return [slope]
    from_first = np.eye(len(values))[1:] - np.eye(len(values))[0]
    return [_Sum(name, values, from_first, Kind.F, "any difference")]


def _slope(design: Design, column: str, ends: list[float]) -> _Sum | None:
    """Per unit of the column, or of the one function of it that the design has."""
    own = {t: at for t, at in design.terms.items() if t.columns == [column]}
    places = [place for each in own.values() for place in each]
    if design.formula.factors_of(column) == {Name(column)}:
        span, text = ends[0] - ends[1], "slope"
    elif len(places) == 1:
        high, low = design.rows(pd.DataFrame({column: ends}))[:, places[0]]
        span, text = high - low, f"slope in {next(iter(own))}"
    else:
        return None
    return _Sum(column, ends, np.array([[1, -1]]) / span, Kind.SLOPE, text) if span else None


def _readings(design: Design, effect: _Sum) -> Iterator[list[_Sum]]:
    """An effect that depends on other columns is given in each subgroup, then its interactions."""
    partners = design.partners(effect.column)
    choices = [
        [_fixed(name, level) for level in design.sheet[name].cat.categories]
        for name in partners
        if has_labels(design.sheet[name])
    ]
    for subgroup in product(*choices) if prod(map(len, choices)) <= _MOST_SUBGROUPS else [()]:
        yield [effect, *subgroup]
    for name in partners:
        for other in _effects(design, name):
            yield [effect, other]


def _fixed(column: str, value: Any) -> _Sum:
    return _Sum(column, [value], np.ones((1, 1)), text=shown(value))


def _average(column: "pd.Series[Any]") -> _Sum:
    values = column.cat.categories.tolist() if has_labels(column) else [column.mean()]
    return _Sum(str(column.name), values, np.full((1, len(values)), 1 / len(values)))


def _contrast(design: Design, sums: list[_Sum], class_column: str | None) -> Contrast:
    effect = sums[0]
    effects = [each for each in sums if each.kind]
    others = {name for each in effects for name in design.partners(each.column)}
    averages = [_average(design.sheet[name]) for name in others - {each.column for each in sums}]
    every = [*sums, *averages]
    grid = pd.DataFrame(product(*(s.values for s in every)), columns=[s.column for s in every])
    rows = reduce(np.kron, (each.weights for each in every)) @ design.rows(grid)

    kind = Kind.INTERACTION if len(effects) > 1 else effect.kind
    kind = Kind.F if len(rows) > 1 or kind is None else kind
    label = _label(sums, class_column)
    lengths = np.linalg.norm(design.matrix, axis=0)
    _, sizes, directions = np.linalg.svd(rows / lengths, full_matrices=False)
    if not sizes[0] > 0:
        raise InputError(f"the design {design.formula.text!r} leaves no room for {label}")
    if kind is Kind.F:
        rows = directions[sizes > ALIASED * sizes[0]] * lengths
    levels = tuple(map(shown, effect.values)) if effect.kind is Kind.DIFFERENCE else ()
    return Contrast(label, kind, effect.column, levels, rows, _groups(design.sheet, sums))


def _label(sums: list[_Sum], class_column: str | None) -> str:
    def named(each: _Sum) -> _Sum:
        is_plain = each.column == class_column and each.kind is Kind.DIFFERENCE
        joint = ": " if each.kind else " "
        return each if is_plain else replace(each, text=f"{each.column}{joint}{each.text}")

    effects = [named(each).text for each in sums if each.kind]
    within = ", ".join(named(each).text for each in sums if not each.kind)
    text = effects[0] if len(effects) == 1 else " x ".join(f"({each})" for each in effects)
    return f"{text} in {within}" if within else text


def _groups(sheet: pd.DataFrame, sums: list[_Sum]) -> list[Bools]:
    choices = [
        [(sheet[each.column] == value).to_numpy() for value in each.values]
        for each in sums
        if has_labels(sheet[each.column])
    ]
    everyone = np.ones(len(sheet), bool)
    return [reduce(np.logical_and, cell, everyone) for cell in product(*choices)]
