"""What is known of the samples, with each column as numbers or as labels."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rdn.differential.formula import CLASS, Columns
from rdn.errors import InputError, listed
from rdn.io.matrices.classes import Classes
from rdn.io.tables.sample_sheet import require_column, with_numbers

# Whole numbers in a column of such a name say which one it is, and not how much.
_NAMES_A_UNIT = re.compile(
    r"(?i)(.*[\W_])?(animal|batch|block|cage|chip|class|cluster|cohort|donor|experiment|family|"
    r"group|id|individual|lab|lane|litter|mouse|pair|participant|patient|person|plate|rat|rep|"
    r"replicate|run|site|slide|subject|wafer)([\W_]?(id|no|nr|num|number))?\]?"
)
_WITH_UNIT = r"^(-?\d+(?:\.\d+)?) ?([^\W\d]+\.?)$"
_MOST_STEPS = 8  # More distinct amounts with one unit, as in "45 years", are a measurement.
_CONTROL = re.compile(
    r"(?i)(.*[\W_])?(baseline|before|control|ctl|ctrl|dmso|healthy|mock|none|normal|placebo|pre|"
    r"reference|sham|unstimulated|untreated|vehicle|wild[\W_]?type|wt)s?([\W_].*)?"
)


def typed_sheet(sheet: pd.DataFrame) -> pd.DataFrame:
    """Each column as floats or as a categorical, with NaN where a sample has no value."""
    return pd.DataFrame({name: _typed(sheet, name) for name in sheet.columns}, sheet.index)


def with_classes(sheet: pd.DataFrame, classes: Classes) -> tuple[pd.DataFrame, str | None]:
    """The sheet with the classes as labels, and their column. Many numbers stay a measurement."""
    if not any(classes.labels):
        return sheet, None
    name = Columns(sheet.columns.tolist(), None).look_up(classes.column or CLASS) or CLASS
    if name not in sheet:  # They are from barcodes.
        labels = pd.Series(classes.labels, sheet.index)
        return _with_column(sheet, name, as_labels(labels.mask(labels == ""))), name
    column = sheet[name]
    is_measurement = column.nunique() > max(_MOST_STEPS, column.count() / 2)
    return sheet if is_measurement else _with_column(sheet, name, as_labels(column)), name


def _with_column(sheet: pd.DataFrame, name: str, column: "pd.Series[Any]") -> pd.DataFrame:
    return pd.DataFrame(dict(sheet.items()) | {name: column})


def _typed(sheet: pd.DataFrame, name: str) -> "pd.Series[Any]":
    column, is_stated = sheet[name], has_labels(sheet[name])
    if column.dtype.kind not in "iuf":
        labels = pd.Series(require_column(sheet, name), sheet.index)
        column = _as_numbers(labels)
        if column.dtype.kind not in "iuf":
            return as_labels(labels.mask(labels == ""))
    column = column.astype(float).replace([np.inf, -np.inf], np.nan)
    names_units = _NAMES_A_UNIT.fullmatch(name) and (column.dropna() % 1 == 0).all()
    return as_labels(column) if is_stated or names_units else column


def _as_numbers(labels: "pd.Series[str]") -> "pd.Series[Any]":
    given = labels[labels != ""]
    if given.nunique() > _MOST_STEPS:
        parts = given.str.extract(_WITH_UNIT)
        if parts[1].notna().all() and parts[1].nunique() == 1:
            return parts[0].astype(float).reindex(labels.index)
    numbers = pd.to_numeric(given, errors="coerce")
    # with_numbers takes decimal commas and keeps ids such as 007, but knows no exponents.
    if numbers.notna().all() and (numbers % 1 != 0).any():
        return numbers.reindex(labels.index)
    return with_numbers(labels)


def has_labels(column: "pd.Series[Any]") -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_labels(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """The first level is the reference: one that is named like a control, or else the lowest."""
    levels = sorted(column.dropna().astype(object).unique(), key=_order)
    return column.astype(object).astype(pd.CategoricalDtype(levels))


def _order(level: str | float) -> tuple[object, ...]:
    if not isinstance(level, str):
        return (level,)
    parts = re.split(r"(\d+(?:\.\d+)?)", level.lower())
    natural = [float(part) if place % 2 else part for place, part in enumerate(parts)]
    return not _CONTROL.fullmatch(level), natural, level


def find_level(column: "pd.Series[Any]", typed: str) -> Any:
    number = float(pd.to_numeric(typed, errors="coerce"))
    levels = column.cat.categories.tolist()
    found = [level for level in levels if level in (typed, number)]
    found += [level for level in levels if shown(level).lower() == typed.strip().lower()]
    if not found:
        raise InputError(
            f"no sample that takes part has {column.name} {typed!r}; there are "
            f"{listed([repr(shown(level)) for level in levels], 12)}"
        )
    return found[0]


def shown(level: object) -> str:
    return f"{level:.15g}" if isinstance(level, float) else str(level)
