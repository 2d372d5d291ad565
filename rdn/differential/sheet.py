"""The class among the sheet's columns, and a level by the name that a user types."""

import pandas as pd

from rdn.differential.formula import CLASS, Columns
from rdn.errors import InputError, listed
from rdn.io.matrices.classes import Classes
from rdn.io.tables.columns import Column, as_labels, has_labels

_MOST_STEPS = 8  # More distinct numbers than these can be a measurement.


def with_classes(sheet: pd.DataFrame, classes: Classes) -> tuple[pd.DataFrame, str | None]:
    """The sheet with the classes as labels, and their column. Many numbers stay a measurement."""
    if not any(classes.labels):
        return sheet, None
    name = Columns(sheet.columns.tolist(), None).look_up(classes.column or CLASS) or CLASS
    labels = as_labels(pd.Series(classes.labels, sheet.index))
    is_number = name in sheet and not has_labels(sheet[name])
    if is_number and labels.nunique() > max(_MOST_STEPS, labels.count() / 2):
        return sheet, name
    return pd.DataFrame(dict(sheet.items()) | {name: labels}), name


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
