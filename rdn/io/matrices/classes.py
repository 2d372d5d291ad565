"""Deciding each sample's class: from a column that is named, from barcodes, or by a guess."""

import re
import shlex
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import pandas as pd

from rdn.errors import InputError, listed
from rdn.io.tables.columns import check_punctuation, column_notes
from rdn.io.tables.sample_sheet import column_named, find_column, require_column

BARCODE = re.compile(r"(?i)TCGA[-._]\w{2}[-._]\w{4}[-._](\d\d)[A-Z]?(-\d\d[A-Z](-\w{4}-\d\d)?)?")
_TCGA_CLASSES = ("tumor", "normal", "control")


@dataclass(frozen=True)
class Classes:
    labels: list[str]  # per sample; empty where unknown
    column: str | None = None  # None if there are no classes, or they come from TCGA barcodes
    is_guess: bool = False  # The column was picked by its content, and not by its name.
    alternatives: tuple[str, ...] = ()  # other columns that could have been meant
    spelling: tuple[str, ...] = ()  # sentences on labels that are not taken as they stand

    def describe(self) -> str:
        if not any(self.labels):
            choices = listed(list(map(shlex.quote, self.alternatives)), 10)
            hint = f"; --class-column picks a column, such as {choices}" if choices else ""
            return f"No classes are known{hint}."
        sizes = Counter(self.labels).most_common(8)
        counts = ", ".join(f"{size} {label or 'unknown'}" for label, size in sizes)
        origin = "the TCGA barcodes" if self.column is None else repr(self.column)
        others = " or ".join(map(shlex.quote, self.alternatives))
        choice = f" (--class-column could pick {others})" if others else ""
        verb = "guessed from" if self.is_guess else "from"
        return " ".join([f"Classes are {verb} {origin}{choice}: {counts}.", *self.spelling])


def decide_classes(
    sheet: pd.DataFrame,
    column: str | None = None,
    *,
    guess_among: "Collection[str] | pd.Index[str]" = (),
    is_own_sheet: bool = False,
) -> Classes:
    """`sheet` is indexed by the samples' names, and may have no columns.

    The class is in `column`, which may be ``"none"``; or else in a column called class, in TCGA
    barcodes, or in the first of `guess_among` that splits the samples into a few groups. Users
    know their own sheet, so there it must be the only such column.
    """
    unknown = Classes([""] * len(sheet))
    if column is not None and column.lower() == "none":
        return unknown
    if column is not None and sheet.columns.empty:
        raise InputError(f"the class column {column!r} needs a sheet; add --samples")
    if column is not None or find_column(sheet, "class"):
        classes = _from_column(sheet, column or "class")
    elif any(by_barcode := [barcode_class(name) or "" for name in sheet.index]):
        return Classes(by_barcode)
    else:
        possible = [name for name in guess_among if _can_be_class(sheet, name)]
        first, *others = [name for name in possible if _makes_groups(sheet, name)] or [""]
        if not first or (is_own_sheet and others):
            return replace(unknown, alternatives=tuple(possible))
        classes = replace(_from_column(sheet, first), is_guess=True, alternatives=tuple(others))
    if is_own_sheet or not classes.is_guess:
        check_punctuation(pd.Series(classes.labels, sheet.index, name=classes.column))
    return classes


def _can_be_class(sheet: pd.DataFrame, name: str) -> bool:
    """Whether some samples share a value and others differ, in a column that is not technical."""
    groups = set(require_column(sheet, name)) - {""}
    return 2 <= len(groups) < len(sheet) and not re.search(r"(?i)batch|(?<![a-z])date", name)


def _makes_groups(sheet: pd.DataFrame, name: str) -> bool:
    are_few = len(set(require_column(sheet, name)) - {""}) <= max(len(sheet) / 3, 2)
    return are_few and sheet[name].dtype.kind not in "iufb"


def _from_column(sheet: pd.DataFrame, name: str) -> Classes:
    labels, cells = require_column(sheet, name), column_named(sheet, name)
    assert cells is not None
    return Classes(labels, name, spelling=tuple(column_notes(cells, is_class=True)))


def barcode_class(name: str) -> str | None:
    """Tumor, normal or control, by the fourth field of a TCGA barcode."""
    found = BARCODE.search(name)
    return _TCGA_CLASSES[int(found[1]) // 10] if found and int(found[1]) < 30 else None
