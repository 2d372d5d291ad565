"""A design as a structure of terms."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

from rdn.differential.functions import OF_LABELS, OF_NUMBERS, apply
from rdn.differential.syntax import Call, Name, Node, Operation, names_in, read, spelled
from rdn.errors import InputError, listed
from rdn.io.tables.columns import Column, shown

CLASS = "class"
_MOST_TERMS = 256


@dataclass(frozen=True)
class Columns:
    names: Sequence[str]
    class_column: str | None

    def find(self, typed: str) -> str:
        """By its name in any case, or by what MAGE-TAB puts in brackets. ``class`` is the class."""
        if found := self.look_up(typed):
            return found
        if typed == CLASS and self.names:
            raise InputError("no column is called class; name its column with --class-column")
        if not self.names:
            raise InputError(f"{typed!r} needs a sheet that describes the samples; add --samples")
        near = difflib.get_close_matches(typed, self.names, 1)
        hint = f"Is it {near[0]!r}?" if near else f"The columns are {listed(self.names, 12)}."
        raise InputError(f"there is no column {typed!r}. {hint}")

    def look_up(self, typed: str) -> str | None:
        wanted = typed.strip().lower()
        found = [name for name in self.names if name == typed]
        found += [name for name in self.names if name.lower() == wanted]
        found += [name for name in self.names if name.lower().endswith(f"[{wanted}]")]
        return found[0] if found else self.class_column if wanted == CLASS else None


def find_level(column: Column, typed: str) -> str:
    """As it is spelled, or else in any case, or else as the same number."""
    levels: list[str] = column.cat.categories.tolist()
    number = pd.to_numeric(typed, errors="coerce")
    found = [level for level in levels if level == typed]
    found += [level for level in levels if level.lower() == typed.strip().lower()]
    found = found or [each for each in levels if pd.to_numeric(each, errors="coerce") == number]
    if not found:
        raise InputError(
            f"no sample that takes part has {column.name} {typed!r}; there are "
            f"{listed(list(map(repr, levels)), 12)}"
        )
    return found[0]


@dataclass(frozen=True, eq=False)
class Term:
    """The product of columns, or of functions of them. The empty product is the intercept."""

    factors: tuple[Node, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.factors for name in names_in(each)))

    @property
    def is_plain(self) -> bool:
        """Whether it has only columns, and no function of one."""
        return all(isinstance(each, Name) for each in self.factors)

    def __mul__(self, other: "Term") -> "Term":
        return Term(tuple(dict.fromkeys(self.factors + other.factors)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and set(self.factors) == set(other.factors)

    def __hash__(self) -> int:
        return hash(frozenset(self.factors))

    def __str__(self) -> str:
        return ":".join(map(spelled, self.factors)) or "1"


@dataclass(frozen=True)
class Formula:
    text: str  # as it can be typed again
    terms: tuple[Term, ...]
    # The columns that were asked for as labels, each with the levels that come first.
    labels: dict[str, tuple[str, ...]]
    block: tuple[str, ...]  # the columns of ``(1 | mouse)``

    @classmethod
    def parse(cls, typed: str, known: Columns) -> "Formula":
        with blaming_text("design", typed):
            tree, text = read(typed, known.find, known.names, [*OF_LABELS, *OF_NUMBERS])
            labels: dict[str, tuple[str, ...]] = {}
            terms = sorted(_added([Term()], tree, labels), key=lambda term: len(term.factors))
            random = [term for term in terms if any(map(_is_random, term.factors))]
            fixed = tuple(term for term in terms if term not in random)
            formula = cls(f"~ {text}", fixed, labels, _block(random))
            if not formula.columns:
                raise InputError("has no column. Write it as in '~ class + batch'.")
        return formula

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term.columns))

    def without(self, term: Term) -> "Formula":
        """The text stays, as that of a design whose term is taken for the block."""
        terms = tuple(each for each in self.terms if each != term)
        return replace(self, terms=terms) if any(each.factors for each in terms) else self

    def has_alone(self, column: str) -> bool:
        """Whether the column is a term by itself, and in no other."""
        return [term for term in self.terms if column in term.columns] == [Term((Name(column),))]

    def factors_of(self, column: str) -> set[Node]:
        """Each form in which the column occurs, such as by itself or in a logarithm."""
        return {each for term in self.terms for each in term.factors if column in names_in(each)}


@contextmanager
def blaming_text(what: str, text: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        joint = " " if str(error).startswith(("has ", "can", "fits ", "compares ")) else ": "
        raise type(error)(f"the {what} {text!r}{joint}{error}") from None


def _is_random(factor: Node) -> bool:
    return isinstance(factor, Operation) and factor.sign == "|"


def _block(random: list[Term]) -> tuple[str, ...]:
    match [term.factors for term in random]:
        case []:
            return ()
        case [(Operation("|", 1.0, unit),)] if len(terms := _added([], unit, {})) == 1:
            if terms[0].columns:
                return tuple(terms[0].columns)
    raise InputError("can have one random effect, for the unit of replication, as in (1 | mouse)")


def _added(terms: list[Term], node: Node, labels: dict[str, tuple[str, ...]]) -> list[Term]:
    """The terms after a sum has been added to them, from left to right."""
    match node:
        case Operation("+", left, right):
            return _added(_added(terms, left, labels), right, labels)
        case Operation("-", left, right):
            gone = _added([], right, labels)
            return [term for term in _added(terms, left, labels) if term not in gone]
        case 0.0:
            return [term for term in terms if term.factors]
    return list(dict.fromkeys([*terms, *_expanded(node, labels)]))


def _expanded(node: Node, labels: dict[str, tuple[str, ...]]) -> list[Term]:
    """By Wilkinson and Rogers's rules (1973), as R has them."""
    match node:
        case 1.0:
            return [Term()]
        case Name() | Call() if any(names_in(node)):
            return [Term((_without_labelling(node, labels),))]
        case Operation("^", left, float(power)) if power >= 1 and power % 1 == 0:
            terms = first = _added([], left, labels)
            for _ in range(min(int(power), len(first)) - 1):
                terms = _products(terms, first)
            return terms
        case Operation(":" | "%in%" | "*" | "/" as sign, left, right):
            first, second = _added([], left, labels), _added([], right, labels)
            if sign == "/":
                whole = Term(tuple(each for term in first for each in term.factors))
                return first + _products([whole], second)
            return (first + second if sign == "*" else []) + _products(first, second)
        case Operation("|"):
            return [Term((node,))]
    raise InputError(f"has {spelled(node)} as a term. Arithmetic on columns goes inside I().")


def _products(first: list[Term], second: list[Term]) -> list[Term]:
    terms = list(dict.fromkeys(a * b for a, b in product(first, second)))
    if len(terms) > _MOST_TERMS:
        raise InputError(f"has more than {_MOST_TERMS} terms")
    return terms


def _without_labelling(node: Node, labels: dict[str, tuple[str, ...]]) -> Node:
    """``C(x)`` and its like are the column itself, which is then entered in `labels`."""
    if not isinstance(node, Call) or node.function not in OF_LABELS:
        return node
    column = _without_labelling(node.argument, labels)
    if not isinstance(column, Name):
        raise InputError(f"{node.function}() takes a column, and not {spelled(column)}")
    given = apply(OF_LABELS[node.function], node)
    first = given if isinstance(given, tuple) else (given,)
    labels[column.name] = (*map(shown, first), *labels.get(column.name, ()))
    return column
