"""The questions that are asked of a design, each as combinations of its coefficients.

A contrast is a weighted sum of fitted values, such as that of a treated sample less that of a
control which is otherwise the same. So it does not depend on how the design codes its levels.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats
from rdn.differential.design import Design
from rdn.differential.formula import find_level
from rdn.differential.requests import Request
from rdn.differential.syntax import Name
from rdn.errors import InputError, option
from rdn.io.tables.columns import has_labels, shown
from rdn.structure.association import ALIASED

MOST_FOR_PAIRS = 4  # levels
_MOST_SUBGROUPS = 8  # in which an effect is given one by one
_MOST_AGAINST_FIRST = 24  # levels, each of which is set against the first
_POINTS_ON_A_CURVE = 25


class Kind(StrEnum):
    DIFFERENCE = "difference"
    COMBINATION = "combination"
    SLOPE = "slope"
    INTERACTION = "interaction"
    F = "F"


@dataclass(frozen=True)
class Contrast:
    label: str
    kind: Kind
    column: str
    levels: tuple[str, ...]  # test and reference, where there are two
    combinations: Floats  # independent rows, with a column per coefficient
    groups: list[Bools]  # the samples that are set against each other; the test group is first
    signs: list[int]  # with which each group counts; 0 in an F-test and for a slope


@dataclass(frozen=True)
class _Sum:
    """Weighted sums over some values of one column."""

    column: str
    values: list[Any]
    weights: Floats  # (sums, values)
    kind: Kind | None = None  # None where the column is only held fixed, or averaged over
    text: str = ""


def make_contrasts(
    design: Design, requests: Sequence[Request], *, with_f_tests: bool = True
) -> list[Contrast]:
    found: dict[frozenset[tuple[str, str]], list[_Sum]] = {}
    for request in requests:
        for name in (request.column, *request.partners):
            if name not in design.sheet:
                is_unit = design.unit and name in design.unit.columns
                where = "the unit of replication" if is_unit else f"not in {design.formula.text!r}"
                raise InputError(f"the contrast's column {name} is {where}")
        readings = list(_readings(design, request))
        kept = [sums for sums in readings if with_f_tests or _kind(sums) is not Kind.F]
        if not kept:
            raise InputError(
                f"{_label(readings[0], True)!r} is an F-test, which has no one fold change for "
                f"--min-fold. Name two levels, with {option('--contrast', request.column)} TEST "
                "REFERENCE."
            )
        for sums in kept:
            found.setdefault(frozenset((each.column, each.text) for each in sums), sums)
    # A column's name is left out of a label unless two would then be the same.
    short = Counter(_label(sums, False) for sums in found.values())
    return [
        _contrast(design, sums, _label(sums, short[_label(sums, False)] > 1))
        for sums in found.values()
    ]


def _readings(design: Design, request: Request) -> Iterator[list[_Sum]]:
    """An effect that depends on other columns is given in each subgroup, then its interactions,
    and then averaged over the subgroups.
    """
    column = request.column
    if request.partners:
        yield [_whole(design, name) for name in (column, *request.partners)]
        return
    if request.levels:
        effects = [_difference(design, column, request.levels)]
    elif request.weights:
        levels = [find_level(design.sheet[column], level) for level in request.weights]
        weights = np.array([list(request.weights.values())], float)
        effects = [_Sum(column, levels, weights, Kind.COMBINATION, request.text)]
    else:
        effects = _effects(design, column)
    partners = design.partners(column)
    choices = [
        [_fixed(name, level) for level in design.sheet[name].cat.categories]
        for name in partners
        if has_labels(design.sheet[name])
    ]
    subgroups = list(product(*choices)) if prod(map(len, choices)) <= _MOST_SUBGROUPS else [()]
    yield from ([effect, *subgroup] for effect in effects for subgroup in subgroups)
    for name in partners:
        is_few = design.sheet[name].nunique() <= MOST_FOR_PAIRS
        others = _effects(design, name) if is_few else [_whole(design, name)]
        if len(effects) > 1:  # One test of it all says more than every pair of pairs.
            yield [_whole(design, column), _whole(design, name)]
        else:
            yield from ([effects[0], other] for other in others)
    yield from ([effect] for effect in effects)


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
    """All pairs of a few levels, or else the F-test and each level against the first."""
    column = design.sheet[name]
    if not has_labels(column):
        return [_whole(design, name)]
    first, *later = levels = column.cat.categories.tolist()
    if len(levels) <= MOST_FOR_PAIRS:
        return [_pair(name, test, reference) for reference, test in combinations(levels, 2)]
    tests = [_whole(design, name)] if design.has_replicates else []
    if len(levels) <= _MOST_AGAINST_FIRST:
        return tests + [_pair(name, test, first) for test in later]
    if not tests:
        raise InputError(
            f"{name} has {len(levels):,} levels and no replicates; name two with --contrast"
        )
    return tests


def _whole(design: Design, name: str) -> _Sum:
    """All that a column does: one difference, a slope, or else the F-test."""
    column = design.sheet[name]
    if has_labels(column):
        values = column.cat.categories.tolist()
        if len(values) == 2:
            return _pair(name, values[1], values[0])
    else:
        values = np.unique(np.quantile(column, np.linspace(0, 1, _POINTS_ON_A_CURVE))).tolist()
        if slope := _slope(design, name, [values[-1], values[0]]):
            return slope
    from_first = np.eye(len(values))[1:] - np.eye(len(values))[0]
    return _Sum(name, values, from_first, Kind.F, "any difference")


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


def _fixed(column: str, value: Any) -> _Sum:
    return _Sum(column, [value], np.ones((1, 1)), text=shown(value))


def _average(column: "pd.Series[Any]") -> _Sum:
    values = column.cat.categories.tolist() if has_labels(column) else [column.mean()]
    return _Sum(str(column.name), values, np.full((1, len(values)), 1 / len(values)))


def _contrast(design: Design, sums: list[_Sum], label: str) -> Contrast:
    effect = sums[0]
    effects = [each for each in sums if each.kind]
    others = {name for each in effects for name in design.partners(each.column)}
    averages = [_average(design.sheet[name]) for name in others - {each.column for each in sums}]
    every = [*sums, *averages]
    grid = pd.DataFrame(product(*(s.values for s in every)), columns=[s.column for s in every])
    weights, at_grid = reduce(np.kron, (each.weights for each in every)), design.rows(grid)
    rows = weights @ at_grid

    kind = _kind(sums)
    lengths = np.linalg.norm(design.matrix, axis=0)
    _, sizes, directions = np.linalg.svd(rows / lengths, full_matrices=False)
    if not sizes[0] > ALIASED * np.abs(at_grid / lengths).max() * np.abs(weights).max():
        raise InputError(f"the design {design.formula.text!r} leaves no room for {label}")
    if kind is Kind.F:
        rows = directions[sizes > ALIASED * sizes[0]] * lengths
    levels = tuple(map(shown, effect.values)) if effect.kind is Kind.DIFFERENCE else ()
    return Contrast(label, kind, effect.column, levels, rows, *_groups(design.sheet, sums))


def _kind(sums: list[_Sum]) -> Kind:
    kinds = [each.kind for each in sums if each.kind]
    return Kind.F if Kind.F in kinds else Kind.INTERACTION if len(kinds) > 1 else kinds[0]


def _label(sums: list[_Sum], with_column: bool) -> str:
    first, *others = (each for each in sums if each.kind)
    if others and all(each.kind is Kind.F for each in (first, *others)):
        return f"{' x '.join(each.column for each in sums)}: any interaction"
    is_of_levels = first.kind is not Kind.F and isinstance(first.values[0], str)
    effects = [first.text if is_of_levels and not with_column else f"{first.column}: {first.text}"]
    effects += [f"{each.column}: {each.text}" for each in others]
    text = " x ".join(f"({each})" for each in effects) if others else effects[0]
    within = ", ".join(f"{each.column} {each.text}" for each in sums if not each.kind)
    return f"{text} in {within}" if within else text


def _groups(sheet: pd.DataFrame, sums: list[_Sum]) -> tuple[list[Bools], list[int]]:
    of_labels = [each for each in sums if has_labels(sheet[each.column])]
    choices = [[(sheet[s.column] == value).to_numpy() for value in s.values] for s in of_labels]
    everyone = np.ones(len(sheet), bool)
    groups = [reduce(np.logical_and, cell, everyone) for cell in product(*choices)]
    signs = np.zeros(len(groups))
    if len(of_labels) == len(sums) and _kind(sums) is not Kind.F:
        signs = np.sign(reduce(np.kron, (each.weights[0] for each in sums)))
    filled = [place for place, group in enumerate(groups) if group.any()]
    return [groups[place] for place in filled], [int(signs[place]) for place in filled]
