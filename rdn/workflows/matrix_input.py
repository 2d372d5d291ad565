"""The one way in which commands load a matrix, with all that is known of its samples and genes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats, Ints
from rdn.chip.probeset_types import ProbesetType, probeset_types
from rdn.errors import InputError, blaming, counted, listed, option
from rdn.io.exclusions import excluded_arrays
from rdn.io.genes.annotation import annotate
from rdn.io.matrices import axes
from rdn.io.matrices.classes import Classes, decide_classes
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.kinds import Reading, interpret
from rdn.io.matrices.read import as_floats, matrix_path, read_matrix
from rdn.io.matrices.row_names import check_genes
from rdn.io.tables.sample_sheet import (
    blaming_sheet,
    check_unique,
    find_column,
    load_sheet,
    match_arrays,
)
from rdn.notes import Notes
from rdn.options.shared import MatrixOptions
from rdn.structure.dataset import Dataset
from rdn.structure.distances import some_genes
from rdn.structure.participation import verdicts_in, without_labels

MIN_SAMPLES, MAX_SAMPLES = 3, axes.MAX_SAMPLES
KIND_NAMES = {
    "log": "log-scale values",
    "counts": "counts",
    "linear": "linear intensities",
    "methylation": "methylation beta values",
    "logit": "beta values",
}
_IN_STEP = 0.9  # the median correlation of signal and expression, which is usually 0.99
_GENE_COLUMNS = dict.fromkeys(
    ("symbol", "gene symbol", "gene_symbol", "gene.symbol", "gene_name"), "symbol"
) | {"entrez": "entrez"}


@dataclass(frozen=True)
class LoadedMatrix:
    label: str  # for messages
    values: pd.DataFrame  # (genes, samples), without controls, in the usual unit of their kind
    rows: Ints  # the place in `as_read` of each row of `values`
    reading: Reading
    notes: Notes
    file: MatrixFile  # turned, and without the excluded samples
    sheet: pd.DataFrame | None  # the user's, with a row per sample
    options: MatrixOptions
    excluded: list[str]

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

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row per sample: the sheet's columns, then those of the matrix's own that it lacks."""
        own = self.file.sample_info
        if self.sheet is None:
            return own
        is_new = [name.lower() not in map(str.lower, self.sheet.columns) for name in own.columns]
        return pd.concat([self.sheet, own.loc[:, is_new]], axis=1)

    def dataset(
        self, classes: Classes, equalize: str | None = None, *, any_signal: bool = False
    ) -> Dataset:
        """What the analyses work on. Only with `any_signal` do edited values keep their signal."""
        own = self.file.sample_info
        qc = own.filter(self.file.qc_columns if self.is_result else ()).reindex(self.samples.index)
        in_sheet = () if self.sheet is None else self.sheet.columns
        stated = [name for name in self.samples if name in in_sheet or name not in qc]
        is_recognized = self.options.data == "auto" and not self.reading.doubt
        how = "Recognized" if is_recognized else "Taken"

        def layer(name: str) -> Floats | None:
            if (found := self.layer(name)) is None:
                return None
            if name == "signal" and not any_signal and not _is_in_step(found, self.values):
                self.notes.warn(
                    f"{self.label}: its signal belongs to other values, and is not used."
                )
                return None
            return found.to_numpy().T

        return Dataset(
            self.values,
            self.reading.kind,
            self._gene_names(),
            self.rows,
            self.samples[stated],
            classes,
            self.notes,
            f"{how} as {KIND_NAMES[self.reading.kind]}",
            equalize,
            self.reading.has_unmeasured_zeros,
            self.excluded,
            self.is_result,
            qc,
            list(map(without_labels, verdicts_in(qc))),
            layer,
            ceiling=self.file.ceiling,
        )

    def _gene_names(self) -> pd.DataFrame:
        """Symbols and Entrez ids: from the user's table, or else from the matrix's own columns."""
        rows = self.values.index
        if self.options.annotation is not None:
            names = annotate(rows.tolist(), self.options.annotation)
            return pd.DataFrame(names, rows, ["symbol", "entrez"])
        own = self.file.row_info.rename(columns=lambda k: _GENE_COLUMNS.get(str(k).lower(), ""))
        own = own.loc[:, (own.columns != "") & ~own.columns.duplicated()]
        if own.columns.empty:
            return pd.DataFrame(index=rows)
        return own.iloc[self.rows].astype(object).fillna("").astype(str).set_axis(rows)

    def layer(self, name: str) -> pd.DataFrame | None:
        """A further matrix of a result of rdn, such as ``"stderr"``, in the shape of `values`."""
        if name not in self.file.layers:
            return None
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
            with blaming_sheet(self.options.samples):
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


def _is_in_step(signal: pd.DataFrame, values: pd.DataFrame) -> bool:
    """Above its floor, a gene's signal rises with its expression, unless that was edited."""
    some = some_genes(len(values))
    x, y = (each.to_numpy(float)[some] for each in (values, signal))
    is_clear = (y > np.nanmin(y)).all(axis=1)
    x, y = (each[is_clear] - each[is_clear].mean(axis=1, keepdims=True) for each in (x, y))
    products, squares = (x * y).sum(axis=1), (x * x).sum(axis=1) * (y * y).sum(axis=1)
    return 2 * int(np.count_nonzero(products < _IN_STEP * np.sqrt(squares))) <= len(products)


def load_matrix(
    given: MatrixOptions,
    *,
    min_samples: int = MIN_SAMPLES,
    unique_genes: bool = False,
    controls: Literal["drop", "keep", "if plain"] = "drop",
    like: Reading | None = None,
    data_option: str = "--data",
) -> LoadedMatrix:
    """Read, turn, check and recognize a matrix.

    Parameters
    ----------
    unique_genes
        Refuse repeated row names, for a command that looks rows up.
    controls
        What becomes of control probe sets. "if plain" keeps them unless rdn made the matrix.
    like
        How to read the values if they allow it, such as the way of a saved fit's cohort.
    data_option
        What the command calls `data`.
    """
    label, notes = str(matrix_path(given.matrix) or "the matrix"), Notes()
    sheet = None if given.samples is None else load_sheet(given.samples)
    file = read_matrix(given.matrix, given.id_column, transpose=given.transpose, sheet=sheet)
    notes.tell(*file.notes)
    with blaming(label):
        check_unique(file.values.columns, "sample")
    if excluded := excluded_arrays(given.exclude, file.values.columns.tolist()):
        notes.tell(f"Excluded, as asked: {listed(excluded, 10)}.")
        kept = ~file.values.columns.isin(excluded)
        file = replace(file, values=file.values.loc[:, kept], sample_info=file.sample_info[kept])
    with blaming(label):
        _check_samples(file.values, min_samples)
    if sheet is not None:
        with blaming_sheet(given.samples):
            sheet = match_arrays(file.values.columns, sheet)
    with blaming(label):
        notes.warn(*check_genes(file.values.index, unique=unique_genes))
        is_whole = controls == "keep" or (controls == "if plain" and not file.is_result)
        rows = np.arange(len(file.values)) if is_whole else gene_rows(file, notes)
        values, reading = interpret(
            _take(file.values, rows),
            notes,
            kind=file.kind if given.data == "auto" else given.data,
            logarithm="log" if file.is_result else file.logarithm,
            like=like,
            option=data_option,
        )
    return LoadedMatrix(label, values, rows, reading, notes, file, sheet, given, excluded)


def search_dataset(
    matrix: LoadedMatrix, class_column: str | None = None, *, to_clean: bool = False
) -> Dataset:
    """What the searches for outlier samples and genes work on."""
    classes = matrix.classes(class_column)
    if to_clean and classes.is_guess:
        raise InputError(
            "--clean removes by class, and the class is only a guess. Confirm it with "
            f"{option('--class-column', classes.column or '')}, or name another column or none."
        )
    data = matrix.dataset(classes)
    data.notes.tell(f"{data.recognition}; {data.preparation}.", classes.describe())
    return data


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
