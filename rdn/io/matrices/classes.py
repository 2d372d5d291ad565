"""Deciding each sample's class: from a column that is named, from barcodes, or by a guess."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from rdn.errors import InputError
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
            hint = "; --class-column picks a column" if self.alternatives else ""
            return f"No classes are known{hint}."
        sizes = Counter(self.labels).most_common(8)
        counts = ", ".join(f"{size} {label or 'unknown'}" for label, size in sizes)
        origin = "the TCGA barcodes" if self.column is None else repr(self.column)
        others = " or ".join(map(repr, self.alternatives))
        choice = f" (--class-column could pick {others})" if others else ""
        verb = "guessed from" if self.is_guess else "from"
        return " ".join([f"Classes are {verb} {origin}{choice}: {counts}.", *self.spelling])


def decide_classes(
    sheet: pd.DataFrame, column: str | None = None, *, guess_among: Iterable[str] = ()
) -> Classes:
    """`sheet` is indexed by the samples' names, and may have no columns.

    The class is in `column`, which may be ``"none"``; or else in a column called class, in TCGA
    barcodes, or in the first of `guess_among` that splits the samples into a few groups.
    """
    unknown = Classes([""] * len(sheet))
    if column is not None and column.lower() == "none":
        return unknown
    if column is not None and sheet.columns.empty:
        raise InputError(f"the class column {column!r} needs a sheet; add --samples")
    if column == "class" and not find_column(sheet, column):
        columns = ", ".join(map(str, sheet.columns))
        raise InputError(f"has no column 'class', only: {columns}. Pick one with --class-column.")
    if column is not None or find_column(sheet, "class"):
        classes = _from_column(sheet, column or "class")
        check_punctuation(pd.Series(classes.labels, sheet.index, name=classes.column))
        return classes
    if any(by_barcode := [barcode_class(name) or "" for name in sheet.index]):
        return Classes(by_barcode)
    words = sheet.select_dtypes(exclude=["number", "bool"]).columns
    splitting = [
        name
        for name in dict.fromkeys(guess_among)
        if name in words and 2 <= len(set(require_column(sheet, name)) - {""}) <= len(sheet) / 3
    ]
    if not splitting:
        return Classes(unknown.labels, alternatives=tuple(sheet.columns))
    first, *others = splitting
    return replace(_from_column(sheet, first), is_guess=True, alternatives=tuple(others))


def _from_column(sheet: pd.DataFrame, name: str) -> Classes:
    labels, cells = require_column(sheet, name), column_named(sheet, name)
    assert cells is not None
    return Classes(labels, name, spelling=tuple(column_notes(cells, is_class=True)))


def barcode_class(name: str) -> str | None:
    """Tumor, normal or control, by the fourth field of a TCGA barcode."""
    found = BARCODE.search(name)
    return _TCGA_CLASSES[int(found[1]) // 10] if found and int(found[1]) < 30 else None
