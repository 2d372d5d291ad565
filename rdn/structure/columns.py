"""What each column of a sheet is, and how two columns relate."""

from enum import Enum, auto

import numpy as np
import pandas as pd

from rdn.arrays import Ints
from rdn.io.tables.columns import Column, has_labels

_FEWEST_VALUES, _MOST_LEVELS = 4, 200
_COUNTER_GAPS = 1.25  # A counter's range, over its rows. Samples that were left out leave gaps.


class Role(Enum):
    LABELS = auto()
    NUMBER = auto()
    NAME = auto()  # It names or counts the samples, and says nothing of them.
    BLANK = auto()  # It is constant, or mostly empty.


def role_of(column: Column) -> Role:
    """`column` is of a typed sheet."""
    given, levels = column.dropna(), column.nunique()
    if levels < 2 or len(given) < max(_FEWEST_VALUES, len(column) / 2):
        return Role.BLANK
    if has_labels(column):
        return Role.LABELS if levels <= min(2 * len(given) / 3, _MOST_LEVELS) else Role.NAME
    counts = given.is_monotonic_increasing or np.ptp(given) < _COUNTER_GAPS * levels
    return Role.NAME if counts and levels == len(given) and not (given % 1).any() else Role.NUMBER


class Relation(Enum):
    """How one way to divide the samples stands to another."""

    SAME = auto()  # It only renames the other's levels.
    COARSER = auto()  # It merges them.
    NESTED = auto()  # It splits them.
    CROSSED = auto()


def relation(first: Column, second: Column) -> Relation:
    """How the `first` stands to the `second`, among the samples that have both."""
    pairs = pd.DataFrame({"first": first, "second": second}).dropna().drop_duplicates()
    if pairs["first"].is_unique:
        return Relation.SAME if pairs["second"].is_unique else Relation.NESTED
    return Relation.COARSER if pairs["second"].is_unique else Relation.CROSSED


def combined(columns: pd.DataFrame) -> Ints:
    """A number for each combination of the columns' values. A missing value is one more level."""
    numbers: Ints = np.zeros(len(columns), np.intp)
    for _, column in columns.items():
        numbers = pd.factorize(numbers * (len(column) + 1) + pd.factorize(column)[0] + 1)[0]
    return numbers
