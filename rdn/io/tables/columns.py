"""What a sheet's cells mean: each column as numbers or as labels, with its missing values."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rdn.errors import InputError, counted, in_words, listed
from rdn.io.tables.numbers import MISSING
from rdn.io.tables.sample_names import plain

Column: TypeAlias = "pd.Series[Any]"

# Among labels, these are labels too: no treatment, and infected.
_NO_NUMBER = {"none", "inf", "+inf", "-inf"}
_NO_LABEL = MISSING - _NO_NUMBER
# Leading zeros, or more digits than a float holds, make an id.
_AMOUNT = re.compile(r"[-+]?((0|[1-9]\d{0,14})([.,]\d*)?|\.\d+)([eE][-+]?\d\d?)?")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_WITH_UNIT = re.compile(r"(-?[\d.,]+) ?([^\W\d]+\.?)")
_MOST_STEPS = 8  # More distinct amounts than these are a measurement.
_CONTROL = re.compile(
    r"(?i)(.*[\W_])?(baseline|before|control|ctl|ctrl|dmso|healthy|mock|none|normal|placebo|pre|"
    r"not[\W_]?treated|reference|sham|unstimulated|untreated|vehicle|wild[\W_]?type|wt)s?([\W_].*)?"
)
# Signs count, and so does what belongs to a number, which is the group: CD8+, -1 and 1.5.
_PUNCTUATION = re.compile(r"((?<![^\d ])[-.,_/:](?=\d))|[^\w+<>]|_")
_SHORT_WORDS = ("no", "wt", "ko")  # These look like codes, but people type them in any case.


def typed_sheet(sheet: pd.DataFrame) -> pd.DataFrame:
    """Each column as floats or as a categorical of text, with NaN where a sample has no value."""
    return pd.DataFrame({name: typed_column(cells) for name, cells in sheet.items()}, sheet.index)


def typed_column(column: Column) -> Column:
    """Numbers if every cell is one, and no two spell the same."""
    if column.dtype.kind in "iuf":
        return column.astype(float).replace([np.inf, -np.inf], np.nan)
    amounts, strays = _amounts(labels := labels_of(column))
    if strays or not amounts or has_labels(column):
        return as_labels(column)
    return pd.Series(labels, column.index, name=column.name).map(amounts).astype(float)


def as_adjusted(column: Column) -> Column:
    """A typed column that is only adjusted for, as labels if it numbers pairs or batches.

    Nearly all such numbers repeat, and they count up from 1 or are about equally common.
    """
    sizes = column.value_counts()
    if has_labels(column) or sizes.empty or (column.dropna() % 1 != 0).any():
        return column
    counts_up = column.min() in (0, 1) and column.max() <= 1.5 * len(sizes)
    repeats = sizes[sizes > 1].sum() >= 0.8 * sizes.sum()
    is_even = sizes.max() <= 2 * sizes.min()
    return as_labels(column) if repeats and (counts_up or is_even) else column


def has_labels(column: Column) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_labels(column: Column) -> Column:
    """The first level is the reference: one that is named like a control, or else the lowest."""
    labels = labels_of(column)
    levels = sorted(set(labels) - {""}, key=_order)
    given = [label or None for label in labels]
    return pd.Series(given, column.index, pd.CategoricalDtype(levels), column.name)


def labels_of(cells: Iterable[Any]) -> list[str]:
    """The cells as typed, and empty where missing. ``Tumor`` and ``tumor`` are made the same."""
    texts = [plain(shown(cell)) for cell in cells]
    first = dict.fromkeys(_NO_LABEL, "")
    labels = {text: first.setdefault(_folded(text), text) for text in dict.fromkeys(texts)}
    return [labels[text] for text in texts]


def shown(cell: Any) -> str:
    """A cell as a file would hold it."""
    if isinstance(cell, str):
        return cell
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def with_numbers(column: Column) -> Column:
    """A column for a result to keep: as numbers where no label changes by that, else as text."""
    if column.dtype.kind in "iufb":
        return column
    text = column.astype(object).map(shown).astype(str)
    numbers = typed_column(text)
    if has_labels(numbers) or (column.name == "class" and labels_of(numbers) != labels_of(text)):
        return text
    is_whole = (numbers % 1 == 0).all() and numbers.abs().max() < 2**53
    return numbers.astype(int) if is_whole else numbers


def check_numbers(column: Column, remedy: str) -> None:
    """Refuse a measurement that a few cells would turn into a label for each of its values."""
    fault, is_measurement = _strays(column)
    if is_measurement:
        raise InputError(f"{fault}. Correct or empty those cells; if all are labels, {remedy}.")


def without_stray_words(column: Column) -> Column:
    """A typed column, in which a measurement stays numbers although a few cells are words."""
    if not _strays(column)[1]:
        return typed_column(column)
    labels = labels_of(column)
    return pd.Series(labels, column.index, name=column.name).map(_amounts(labels)[0]).astype(float)


def _strays(column: Column) -> tuple[str, bool]:
    """A sentence on the few cells that spoil a column of numbers, and if it is a measurement."""
    amounts, strays = _amounts(labels := labels_of(column))
    numbers = sum(label in amounts for label in labels)
    if not strays or len(amounts) < 2 or 2 * numbers <= sum(map(bool, labels)):
        return "", False
    words = [each for each in strays if each not in amounts]
    fault = "has numbers, but also" if words else "spells a number in several ways:"
    sentence = f"{column.name} {fault} {listed(list(map(repr, words or strays)), 10)}"
    return sentence, len(amounts) > min(_MOST_STEPS, max(numbers / 2, 2))


def check_punctuation(column: Column) -> None:
    """Refuse a class of one that is another but for its punctuation, as a slip of the hand is."""
    sizes = Counter(filter(None, labels_of(column)))
    alike = defaultdict(list)
    for label in sorted(sizes, key=sizes.__getitem__):
        bare = _PUNCTUATION.sub(lambda found: found[1] or "", unicodedata.normalize("NFKC", label))
        alike[_folded(bare)].append(label)
    for rare, *others in alike.values():
        if others and sizes[rare] == 1:
            sample = column.index[labels_of(column).index(rare)]
            raise InputError(
                f"only {sample} has the {column.name} {rare!r}. Is that {others[-1]!r}? Spell "
                "them alike if so, and else make them differ in more than punctuation."
            )


def column_notes(column: Column, *, is_class: bool = False) -> list[str]:
    """Sentences on the cells that are not taken as they stand. A class is labels in any case."""
    typed = as_labels(column) if is_class else typed_column(column)
    texts = column.astype(object).map(shown).astype(str).map(plain)
    lost = texts[typed.isna() & (texts != "")]
    notes = [
        f"In {column.name!r}, {word!r} means missing, which leaves {counted(len(own), 'sample')} "
        f"without a {'label' if has_labels(typed) else 'value'}: {listed(own.index.tolist())}."
        for word, own in lost.groupby(lost, sort=False)
    ]
    spellings = defaultdict(list)
    for text in texts[typed.notna()].unique() if has_labels(typed) else ():
        spellings[text.lower()].append(text)
    for alike in (each for each in spellings.values() if len(each) > 1):
        outcome = "short codes, and are kept apart; spell them alike if they mean the same"
        if len(set(map(_folded, alike))) == 1:
            outcome = "taken as one label"
        notes.append(f"In {column.name!r}, {in_words(alike)} are {outcome}.")
    if fault := _strays(column)[0]:
        notes.append(f"{fault}, so each spelling is a label of its own.")
    return notes


def _amounts(labels: list[str]) -> tuple[dict[str, float], list[str]]:
    """The number that each label spells; and the labels that spell none, or the same as another."""
    given = [each for each in dict.fromkeys(labels) if each and each.lower() not in _NO_NUMBER]
    bare = {label: label.replace("\u2212", "-") for label in given}
    with_unit = [found for label in given if (found := _WITH_UNIT.fullmatch(label))]
    if len(with_unit) > _MOST_STEPS and len({found[2] for found in with_unit}) == 1:
        bare |= {found[0]: found[1] for found in with_unit}
    bare = {label: text for label, text in bare.items() if _AMOUNT.fullmatch(text)}
    if all(_MAYBE_THOUSANDS.fullmatch(text) for text in bare.values() if "," in text):
        bare = {label: text for label, text in bare.items() if "," not in text}
    amounts = {label: float(text.replace(",", ".")) for label, text in bare.items()}
    spellings, nones = Counter(amounts.values()), [k for k in labels if k.lower() == "none"]
    # Beside a few doses that repeat, as in none, 0.1 and 10, these are the untreated samples.
    if len(nones) > 1 and len(amounts) <= min(_MOST_STEPS, sum(k in amounts for k in labels) / 2):
        given.append(nones[0])
    return amounts, [each for each in given if each not in amounts or spellings[amounts[each]] > 1]


def _folded(label: str) -> str:
    """In lower case, unless case carries meaning, as in the genotypes Aa and AaBb."""
    lower = label.lower()
    is_code = all(re.fullmatch(r"((\w)\2)+", word) for word in re.findall(r"[^\W\d_]{3,}", lower))
    return label if is_code and lower not in _SHORT_WORDS and lower not in _NO_LABEL else lower


def _order(label: str) -> tuple[object, ...]:
    natural: list[str | float] = [
        float(part) if place % 2 else part
        for place, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", label.lower()))
    ]
    if _AMOUNT.fullmatch(label):
        natural = ["", float(label.replace(",", ".")), ""]
    return not _CONTROL.fullmatch(label), natural, label
