"""The one way in which commands load a matrix, with all that is known of its samples and genes."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Ints
from rdn.chip.probeset_types import ProbesetType, probeset_types
from rdn.errors import InputError, blaming, check_choice, counted, listed, option
from rdn.io.exclusions import excluded_arrays
from rdn.io.matrices import axes
from rdn.io.matrices.classes import Classes, decide_classes
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.kinds import Reading, interpret
from rdn.io.matrices.read import Source, as_floats, matrix_path, read_matrix
from rdn.io.matrices.row_names import check_genes
from rdn.io.tables.sample_sheet import (
    blaming_sheet,
    check_unique,
    find_column,
    load_sheet,
    match_arrays,
)
from rdn.notes import Notes
from rdn.outliers.dataset import Dataset
from rdn.outliers.transform import log_values, transform
from rdn.paths import StrPath

MIN_SAMPLES, MAX_SAMPLES = 3, axes.MAX_SAMPLES
KIND_NAMES = {
    "log": "log-scale values",
    "counts": "counts",
    "linear": "linear intensities",
    "methylation": "methylation beta values",
    "logit": "beta values",
}


@dataclass(frozen=True)
class MatrixInput:
    """A matrix, and how the user wants it read. `rdn.api.parameters` explains each option."""

    matrix: Source
    samples: StrPath | pd.DataFrame | None = None
    data: str = "auto"
    transpose: bool = False
    id_column: str | None = None
    exclude: StrPath | Iterable[StrPath] = ()

    @classmethod
    def pop_from(cls, arguments: dict[str, Any]) -> Self:
        """Take these options out of a public function's `arguments`."""
        return cls(**{each.name: arguments.pop(each.name) for each in fields(cls)})

    @property
    def sources(self) -> list[Any]:
        """What may be a file, the matrix first."""
        return [self.matrix, self.samples, self.exclude]


@dataclass(frozen=True)
class LoadedMatrix:
    label: str  # for messages
    values: pd.DataFrame  # (genes, samples), without controls, in the usual unit of their kind
    rows: Ints  # the place in `as_read` of each row of `values`
    reading: Reading
    is_kind_stated: bool
    notes: Notes
    file: MatrixFile  # turned, and without the excluded samples
    sheet: pd.DataFrame | None  # the user's, with a row per sample
    sheet_source: StrPath | pd.DataFrame | None

    @property
    def as_read(self) -> pd.DataFrame:
        """The file's own values, with the controls."""
        return self.file.values

    @property
    def is_result(self) -> bool:
        """Whether rdn made the values."""
        return self.file.is_result

    @property
    def kind(self) -> str:
        with blaming(self.label):
            return self.reading.certain_kind()

    def describe_kind(self) -> str:
        """The start of a sentence."""
        how = "Taken" if self.is_kind_stated or self.reading.doubt else "Recognized"
        return f"{how} as {KIND_NAMES[self.reading.kind]}"

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row per sample: the sheet's columns, then those of the matrix's own that it lacks."""
        own = self.file.sample_info
        if self.sheet is None:
            return own
        is_new = [name.lower() not in map(str.lower, self.sheet.columns) for name in own.columns]
        return pd.concat([self.sheet, own.loc[:, is_new]], axis=1)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row per row of `values`; for a result of rdn, with ``symbol`` and ``entrez``."""
        return self.file.row_info.iloc[self.rows]

    def layer(self, name: str) -> pd.DataFrame | None:
        """A further matrix of a result of rdn, such as ``"stderr"``, in the shape of `values`."""
        if name not in self.file.layers:
            return None
        # The signal stands in for the expression, and would undo what a user did to that.
        if not (name.startswith("signal") and self.file.was_edited()):
            found = as_floats(self.file.layers[name]())
            if found.index.equals(self.as_read.index) and found.columns.equals(self.values.columns):
                return _take(found, self.rows)
            if all(
                has.is_unique and wanted.isin(has).all()
                for has, wanted in zip(found.axes, self.values.axes, strict=True)
            ):
                return found.loc[self.values.index, self.values.columns]
        self.notes.warn(f"{self.label}: its {name} belongs to other values, and is not used.")
        return None

    def classes(self, column: str | None = None) -> Classes:
        """A sheet that the user gives must have the class, in `column` or in one that is plain."""
        if self.sheet is not None:
            with blaming_sheet(self.sheet_source):
                sheet = self.samples if column else self.sheet
                classes = decide_classes(
                    sheet, column, guess_among=sheet.columns, is_own_sheet=True
                )
                if not (column or any(classes.labels)):
                    raise InputError(f"has no column 'class'. {classes.describe()}")
                return classes
        named = self.file.class_column
        if named and (named.lower() == "none" or find_column(self.samples, named)):
            column = column or named
        stated = [name for name in self.samples.columns if name not in self.file.qc_columns]
        with blaming(self.label):
            classes = decide_classes(self.samples, column, guess_among=stated)
        # `rdn.run` records the classes that it used, and it may have guessed them.
        was_recorded = column is None and classes.column in self.file.qc_columns
        return replace(classes, is_guess=True) if was_recorded else classes


def load_matrix(
    given: MatrixInput,
    *,
    min_samples: int = MIN_SAMPLES,
    unique_genes: bool = False,
    keep_controls: bool = False,
    like: Reading | None = None,
    data_option: str = "--data",
) -> LoadedMatrix:
    """Read, turn, check and recognize a matrix.

    Parameters
    ----------
    unique_genes
        Refuse repeated row names, for a command that looks rows up.
    like
        How to read the values if they allow it, such as the way of a saved fit's cohort.
    data_option
        What the command calls `data`.
    """
    check_choice("kind of data", data := given.data.lower(), ("auto", *KIND_NAMES, "log10", "ln"))
    label, notes = str(matrix_path(given.matrix) or "the matrix"), Notes()
    sheet = None if given.samples is None else load_sheet(given.samples)
    file = read_matrix(given.matrix, given.id_column, transpose=given.transpose, sheet=sheet)
    notes.tell(*file.notes)
    with blaming(label):
        check_unique(file.values.columns, "sample")
    file = _without_excluded(file, given.exclude, notes)
    with blaming(label):
        _check_samples(file.values, min_samples)
    if sheet is not None:
        with blaming_sheet(given.samples):
            sheet = match_arrays(file.values.columns, sheet)
    with blaming(label):
        notes.warn(*check_genes(file.values.index, unique=unique_genes))
        rows = np.arange(len(file.values)) if keep_controls else gene_rows(file, notes)
        values, reading = interpret(
            _take(file.values, rows),
            notes,
            kind=file.kind if data == "auto" else data,
            logarithm="log" if file.is_result else file.logarithm,
            like=like,
            option=data_option,
        )
    return LoadedMatrix(
        label, values, rows, reading, data != "auto", notes, file, sheet, given.samples
    )


def search_dataset(
    matrix: LoadedMatrix, class_column: str | None = None, *, to_clean: bool = False
) -> Dataset:
    """What the searches for outlier samples and genes work on."""
    # A result of rdn is normalized already, and is searched as `rdn.run` searches it.
    prepare = log_values if matrix.is_result else transform
    values, done = prepare(matrix.values.to_numpy().T, matrix.reading.kind)
    classes = matrix.classes(class_column)
    if to_clean and classes.is_guess:
        raise InputError(
            "--clean removes by class, and the class is only a guess. Confirm it with "
            f"{option('--class-column', classes.column or '')}, or name another column or none."
        )
    matrix.notes.tell(f"{matrix.describe_kind()}; {done}.", classes.describe())
    sheet = matrix.samples.drop(columns=list(matrix.file.qc_columns), errors="ignore")
    if any(classes.labels):
        sheet = sheet.assign(**{"class": classes.labels})
    kind = matrix.reading.kind
    return Dataset(matrix.values, values, classes.labels, matrix.notes, sheet, kind, done)


def _without_excluded(
    file: MatrixFile, exclude: StrPath | Iterable[StrPath], notes: Notes
) -> MatrixFile:
    if not (excluded := excluded_arrays(exclude, file.values.columns.tolist())):
        return file
    notes.tell(f"Excluded, as asked: {listed(excluded, 10)}.")
    kept = ~file.values.columns.isin(excluded)
    return replace(file, values=file.values.loc[:, kept], sample_info=file.sample_info[kept])


def _check_samples(frame: pd.DataFrame, min_samples: int) -> None:
    if not min_samples <= frame.shape[1] <= MAX_SAMPLES:
        raise InputError(
            f"has {counted(frame.shape[1], 'sample')}; {min_samples} to {MAX_SAMPLES:,} are needed"
        )
    empty = np.isnan(frame.to_numpy()).all(axis=0)
    if empty.any():
        raise InputError(f"has no values for sample {frame.columns[empty.argmax()]}; leave it out")


def gene_rows(file: MatrixFile, notes: Notes) -> Ints:
    """The rows that are no control probe sets."""
    names = file.values.index
    is_control: Bools
    if "control" in file.row_info.columns and file.is_result:
        is_control = file.row_info["control"].astype(str).str.lower().eq("true").to_numpy()
    else:
        is_control = probeset_types(names.to_numpy(str)) != ProbesetType.GENE.value
    if is_control.all() or not is_control.any():
        return np.arange(len(names))
    example = min(names[is_control], key=str.isdecimal)  # A bare number says little.
    notes.tell(f"{is_control.sum():,} control probe sets, such as {example}, are left out.")
    return np.flatnonzero(~is_control)


def _take(frame: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """Without a copy if the rows lie together, as they mostly do."""
    lie_together = rows[-1] - rows[0] + 1 == len(rows)
    return frame.iloc[rows[0] : rows[-1] + 1] if lie_together else frame.iloc[rows]
