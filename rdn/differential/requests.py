"""What a typed contrast asks for: a column, two of its levels, arithmetic, or an interaction."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from rdn.differential.formula import Columns, blaming_text, find_level
from rdn.differential.functions import evaluate
from rdn.differential.syntax import Node, names_in, read_levels
from rdn.errors import InputError, in_words
from rdn.io.tables.columns import Column, has_labels

_SIGNS = ("+", "-", ":", " vs ")


@dataclass(frozen=True)
class Request:
    """With a column alone, it asks for all that the column does."""

    column: str
    levels: tuple[str, ...] = ()  # test and reference
    weights: dict[str, float] = field(default_factory=dict)  # of levels, for arithmetic
    text: str = ""  # of that arithmetic
    partners: tuple[str, ...] = ()  # with which the column's interaction is tested


def is_expression(word: str) -> bool:
    return any(sign in word for sign in _SIGNS)


def read_requests(words: Sequence[str], sheet: pd.DataFrame, known: Columns) -> Iterator[Request]:
    """`words` are one contrast, or else several expressions."""
    if known.look_up(words[0]) or not all(map(is_expression, words)):
        if len(words) == 2:
            raise InputError(f"the contrast {' '.join(words)!r} lacks its reference level")
        yield Request(known.find(words[0]), tuple(words[1:]))
        return
    for typed in words:
        names = [known.look_up(part) for part in typed.split(":")]
        if ":" in typed and all(names):
            first, *others = dict.fromkeys(map(str, names))
            yield Request(first, partners=tuple(others))
        else:
            yield _arithmetic(typed, sheet, known)


def _arithmetic(typed: str, sheet: pd.DataFrame, known: Columns) -> Request:
    """On the levels of the class, or else of the one column that has them all."""
    found: dict[str, tuple[Node, str]] = {}
    typed = typed.replace(" vs ", " - ")  # as in the label that the contrast gets
    for name, column in sheet.items():
        with suppress(InputError):
            found |= {str(name): _read(typed, column)} if has_labels(column) else {}
    if not found and (known.class_column is None or not set(typed) & set("+-")):
        for part in typed.split(":"):
            known.find(part)  # It raises, with the nearest name.
    with blaming_text("contrast", typed):
        if len(found) > 1 and known.class_column not in found:
            raise InputError(f"fits {in_words(found)}; name its column with --class-column")
        name = next(iter(found)) if len(found) == 1 else str(known.class_column)
        if not has_labels(sheet[name]):
            raise InputError(f"{name} is a number, and has no levels")
        tree, text = _read(typed, sheet[name])
        weights = _weights(tree)
        if not weights or abs(sum(weights.values())) > 1e-9:
            raise InputError(
                "compares nothing unless its weights add up to 0, as those of (a + b) / 2 - c do"
            )
    if sorted(weights.values()) == [-1, 1]:
        return Request(name, tuple(sorted(weights, key=lambda level: -weights[level])))
    return Request(name, weights=weights, text=text)


def _read(typed: str, column: Column) -> tuple[Node, str]:
    return read_levels(typed, partial(find_level, column), column.cat.categories.tolist())


def _weights(tree: Node) -> dict[str, float]:
    """A level's weight is what the arithmetic gives if that level is 1 and the others are 0."""
    levels = list(dict.fromkeys(names_in(tree)))
    arbitrary = np.sqrt(np.arange(len(levels)) + np.pi)  # Only a weighted sum also fits these.
    points = dict(zip(levels, np.column_stack([np.eye(len(levels)), arbitrary]), strict=True))
    with np.errstate(all="ignore"):
        *weights, found = evaluate(tree, points, 0).tolist() if levels else [np.nan]
        if not abs(found - weights @ arbitrary) < 1e-9:
            raise InputError("has other arithmetic than sums and multiples of levels")
    return {level: weight for level, weight in zip(levels, weights, strict=True) if weight}
