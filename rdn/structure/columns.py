"""What each column of a sheet is, and how two columns relate."""

import re
from enum import Enum, auto

import numpy as np
import pandas as pd

from rdn.arrays import Ints
from rdn.io.tables.columns import Column, has_labels

_FEWEST_VALUES, _MOST_LEVELS = 4, 200
_COUNTER_GAPS = 1.25  # A counter's range, over its rows. Samples that were left out leave gaps.
# These match the words of a name or a label. A bare "day" or a "tumour site" is biology.
_BATCH = re.compile(
    r"batch|\b(cent(er|re)|chip|data ?set|date|hospital|lab(oratory)?|lot|operator|plate|"
    r"platform|run|scan\w*|series|slide|technician|(hyb\w*|extraction|processing) day)\b|"
    r"(^|study |clinical |collection |source |trial )(site|study)( id| name| code| no)?$"
)
_SEX = re.compile(r"\b(sex|gender)\b")
_SEXES = re.compile(r"\b([fm]|(fe)?males?|(wo)?m[ae]n|boys?|girls?|x[xy])\b")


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
    is_sorted = given.is_monotonic_increasing or given.is_monotonic_decreasing
    counts = is_sorted or np.ptp(given) < _COUNTER_GAPS * levels
    return Role.NAME if counts and levels == len(given) and not (given % 1).any() else Role.NUMBER


def names_batch(name: str) -> bool:
    """Whether a column of this name says when, where or by whom the samples were processed."""
    return bool(_BATCH.search(_words(name)))


def acts_by_itself(name: str, tested: Column) -> bool:
    """Whether the name is that of a batch or of the sex, and `tested` is not about the same.

    A class such as ``male_KO`` is about the sex.
    """
    own = _words(str(tested.name))
    if names_batch(name):
        return not names_batch(own)
    is_about_sex = all(_SEXES.search(_words(str(label))) for label in tested.dropna().unique())
    return bool(_SEX.search(_words(name))) and not (is_about_sex or _SEX.search(own))


def _words(text: str) -> str:
    """In lower case with spaces between them; of MAGE-TAB's ``Comment[ScanDate]``, the last two."""
    return " ".join(re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text.rpartition("[")[2])).lower()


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


def follows_cells(column: Column, factors: pd.DataFrame) -> bool:
    """Whether the column has one value in each combination of `factors`, which have replicates."""
    cells = pd.Series(combined(factors), factors.index, "category")
    is_coarser = relation(column, cells) in (Relation.SAME, Relation.COARSER)
    return is_coarser and role_of(cells) is Role.LABELS
