"""A formula and a sheet made into a design matrix, or refused with the reason."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rdn.arrays import Floats, Ints
from rdn.differential.formula import Formula, Term, blaming_text, find_level
from rdn.differential.functions import evaluate
from rdn.differential.syntax import Name, Node, names_in, quoted, spelled
from rdn.errors import InputError, in_words, listed
from rdn.io.tables.columns import as_labels, check_numbers, has_labels, shown
from rdn.structure.association import ALIASED

_MOST_COEFFICIENTS = 5000


class AliasError(InputError):
    """A design whose effects cannot be told apart."""


class Origin(StrEnum):
    """How a unit came to be used."""

    ASKED = "asked"
    DESIGN = "design"
    SHEET = "sheet"


@dataclass(frozen=True)
class Unit:
    """The unit of replication, such as a donor, whose arrays are not independent."""

    columns: list[str]  # one, or several whose combination it is
    codes: Ints  # per sample
    origin: Origin

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


@dataclass(frozen=True)
class Design:
    formula: Formula
    sheet: pd.DataFrame  # the formula's columns, for the samples that have all of them
    matrix: Floats  # (samples, coefficients), of full rank
    terms: dict[Term, list[int]]  # each term's columns of the matrix
    unit: Unit | None = None

    @property
    def has_replicates(self) -> bool:
        return self.matrix.shape[0] > self.matrix.shape[1]

    def partners(self, column: str) -> list[str]:
        """The other columns that it shares a term with."""
        groups = [term.columns for term in self.terms if column in term.columns]
        return list(dict.fromkeys(each for group in groups for each in group if each != column))

    def rows(self, changes: pd.DataFrame) -> Floats:
        """The matrix's rows for samples that are like the first, but for the `changes`."""
        count = len(self.sheet)
        samples = self.sheet.iloc[[*range(count), *[0] * len(changes)]].reset_index(drop=True)
        for column in changes:
            samples.loc[count:, column] = changes[column].to_numpy()
        with blaming_text("design", self.formula.text):
            return np.hstack([part[count:] for _, part in _parts(self.formula, samples, count)])

    def describe(self) -> str:
        """How each column is taken."""
        return in_words(
            f"{name} has {column.nunique()} levels" if has_labels(column) else f"{name} is a number"
            for name, column in self.sheet.items()
        )


def make_design(formula: Formula, sheet: pd.DataFrame) -> Design:
    """`sheet` is a `typed_sheet`."""
    with blaming_text("design", formula.text):
        used = sheet[formula.columns].dropna()
        used = pd.DataFrame({name: _as_used(used[name], formula) for name in formula.columns})
        _check_varies(used, sheet)
        parts = list(_parts(formula, used, len(used)))
        owners = [term for term, part in parts for _ in part.T]
        terms = {term: [k for k, each in enumerate(owners) if each == term] for term, _ in parts}
        design = Design(formula, used, np.hstack([part for _, part in parts]), terms)
        _check_rank(design)
        _check_intercept(design.matrix)
    return design


def _as_used(column: "pd.Series[Any]", formula: Formula) -> "pd.Series[Any]":
    """Labels within ``C()``, and numbers within any other function."""
    name = str(column.name)
    if name in formula.labels:
        column = as_labels(column)
        first = [find_level(column, typed) for typed in formula.labels[name]]
        return column.cat.reorder_categories(list(dict.fromkeys([*first, *column.cat.categories])))
    if not has_labels(column):
        return column
    if formula.factors_of(name) != {Name(name)}:
        return _as_numbers(column)
    check_numbers(column, f"write C({quoted(name)})")
    return as_labels(column)


def _as_numbers(column: "pd.Series[Any]") -> "pd.Series[float]":
    numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
    if words := column[numbers.isna()].unique().tolist():
        raise InputError(
            f"{column.name} is in a function of numbers, but has {listed(list(map(repr, words)))}"
        )
    return numbers


def _check_varies(used: pd.DataFrame, sheet: pd.DataFrame) -> None:
    if used.empty:
        empty = [name for name in used if sheet[name].isna().all()] or used.columns
        raise InputError(f"no sample has a value for {in_words(map(str, empty))}")
    for name, column in used.items():
        if column.nunique() < 2:
            raise InputError(f"{name} is {shown(column.iloc[0])} in every sample that takes part")


def _parts(formula: Formula, sheet: pd.DataFrame, seen: int) -> Iterator[tuple[Term, Floats]]:
    """Each term's columns. Curves and means are those of the first `seen` rows.

    A term of labels also stands for its margins, so it brings those that no term before it has. A
    first level then never needs a column, and a matrix is short of rank only by its samples' fault.
    """
    done: set[Term] = set()
    width = 0
    for term in formula.terms:
        coded = {factor: _coded(factor, sheet, seen) for factor in term.factors}
        labels = [k for k in term.factors if isinstance(k, Name) and has_labels(sheet[k.name])]
        for size in range(len(labels), -1, -1):
            for left_out in combinations(labels, size):
                margin = Term(tuple(each for each in term.factors if each not in left_out))
                if margin in done:
                    continue
                done.add(margin)
                width += int(np.prod([coded[each].shape[1] for each in margin.factors]))
                if width > _MOST_COEFFICIENTS:
                    raise InputError(f"has more than {_MOST_COEFFICIENTS:,} coefficients")
                factors = (coded[each] for each in margin.factors)
                yield term, reduce(_crossed, factors, np.ones((len(sheet), 1)))


def _coded(factor: Node, sheet: pd.DataFrame, seen: int) -> Floats:
    if isinstance(factor, Name) and has_labels(column := sheet[factor.name]):
        later_levels = np.arange(1, len(column.cat.categories))
        return (column.cat.codes.to_numpy()[:, None] == later_levels).astype(float)
    numbers = {name: _as_numbers(sheet[name]).to_numpy() for name in names_in(factor)}
    with np.errstate(all="ignore"):
        values = evaluate(factor, numbers, seen)
    if not np.isfinite(values).all():
        raise InputError(f"{spelled(factor)} is not a finite number throughout")
    return values.reshape(len(sheet), -1)


def _crossed(first: Floats, second: Floats) -> Floats:
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def _check_intercept(matrix: Floats) -> None:
    basis = np.linalg.qr(matrix)[0]
    if np.abs(basis @ basis.sum(axis=0) - 1).max() > np.sqrt(ALIASED):
        raise InputError(
            "has no intercept and nothing in its place, so every gene would seem to change. Leave "
            "out the 0 or the -1."
        )


def _check_rank(design: Design) -> None:
    lengths = np.linalg.norm(design.matrix, axis=0)
    units = design.matrix / np.where(lengths > 0, lengths, 1)
    left = np.abs(np.diag(np.linalg.qr(units, mode="r")))
    first = int(np.append(left < ALIASED, True).argmax())
    if first == units.shape[1]:
        return
    shares = np.abs(np.linalg.lstsq(units[:, :first], units[:, first])[0])
    involved = {first, *np.flatnonzero(shares > np.sqrt(ALIASED)).tolist()}
    *others, last = (term for term, own in design.terms.items() if involved & set(own))
    name, columns = str(last), last.columns
    if len(columns) > 1 and all(has_labels(design.sheet[each]) for each in columns):
        sizes = design.sheet.groupby(columns, observed=False).size()
        if (sizes == 0).any():
            cell = zip(columns, sizes.index[sizes == 0][0], strict=True)
            where = in_words(f"{column} {shown(level)}" for column, level in cell)
            raise AliasError(
                f"{name} is aliased, since no sample has {where}. Leave out the interaction."
            )
    names = [str(each) for each in others if each.factors]
    raise AliasError(
        f"{name} is aliased with {in_words(names or ['the intercept'])}: in these {len(units):,} "
        "samples, their effects cannot be told apart. Leave one of them out; if it names donors or "
        "animals, give it to --block."
    )
