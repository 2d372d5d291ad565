"""Which way round a matrix is, and which of its rows and columns are genes and samples."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rdn.arrays import Bools
from rdn.errors import InputError, listed
from rdn.io.matrices.column_names import TRAIT, describing_columns
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.row_names import platform_of, sum_rows
from rdn.io.tables.sample_names import array_key

MAX_SAMPLES = 20_000  # The distances between that many take 1.6 GB.
_SAMPLE = re.compile(r"TCGA|GSM|GTEX|[SED]RR\d|.*(?i:\.(cel(\.gz)?|bam))$")


def as_genes_by_samples(
    file: MatrixFile, sheet: pd.DataFrame | None, *, transpose: bool
) -> MatrixFile:
    """The matrix, whose two tables then have a row for each sample and each gene."""
    values, notes = file.values, list(file.notes)
    is_turned = transpose or samples_are_rows(values.index, values.columns, sheet)
    if file.lacks_row_names and not is_turned:
        raise InputError("seems to have no first column of names; --id-column picks one")
    samples, genes = _named(file.sample_info, values.columns), _named(file.row_info, values.index)
    if file.is_plain_table:
        names = values.columns.tolist()
        aside = np.array([bool(TRAIT.fullmatch(name)) for name in names])
        if not is_turned:
            # Beside other annotation, an empty column is more of it.
            is_empty = not genes.columns.empty and np.isnan(values.to_numpy()).all(axis=0)
            aside = (describing_columns(names) | is_empty) & ~_in_sheet(names, sheet)
        if aside.all():
            raise InputError(f"has no columns of samples, only {listed(names, 6)}")
        if aside.any():
            genes = pd.concat([genes, values.loc[:, aside]], axis=1)
            values, samples = values.loc[:, ~aside], samples[~aside]
        if described := listed(list(dict.fromkeys(genes.columns)), 12):
            notes.append(f"These columns describe the rows, and are not values: {described}.")
    if is_turned:
        values, samples, genes = values.T, genes, samples
        notes.append("The samples are the rows.")
    elif sheet is None and file.sample_info.empty and values.shape[1] > len(values):
        if values.shape[1] > 2 * max(len(values), 10):
            raise InputError(
                "has far more columns than rows. If the samples are the rows, add --transpose; if "
                "not, name the samples in a sheet."
            )
        notes.append("The columns are taken as samples. If they are genes, add --transpose.")
    if (is_sum := sum_rows(values.index.tolist())).any():
        sums = listed(values.index[is_sum].tolist(), 5)
        notes.append(f"These rows are sums, and are left out: {sums}.")
        values, genes = values[~is_sum], genes[~is_sum]
    # Headed by class: Tumor, Tumor, Normal. Many pairs are patients, whose names must differ.
    if values.columns.nunique() <= min(values.shape[1] / 2, max(values.shape[1] / 3, 3)):
        numbered = [f"{name} {number}" for number, name in enumerate(values.columns, 1)]
        samples = pd.DataFrame({"class": values.columns}, numbered)
        values = values.set_axis(numbered, axis=1)
    return replace(file, values=values, sample_info=samples, row_info=genes, notes=tuple(notes))


def _named(table: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    if table.columns.empty:
        return pd.DataFrame(index=names, columns=pd.Index([], dtype=object))
    return table.set_axis(names).rename(columns=str)


def _in_sheet(names: list[str], sheet: pd.DataFrame | None) -> Bools:
    """Which of `names` are in the sheet's column that has most of them."""
    keys = pd.Index(map(array_key, names))
    columns = [()] if sheet is None else [sheet.index, *(column for _, column in sheet.items())]
    return max((keys.isin([array_key(str(cell)) for cell in set(c)]) for c in columns), key=np.sum)


def samples_are_rows(
    rows: Sequence[str] | pd.Index, columns: Sequence[str] | pd.Index, sheet: pd.DataFrame | None
) -> bool:
    """Whether the first names show it: those in `sheet`, accessions, or the ids of genes."""

    def samples(names: list[str]) -> bool:
        found = _in_sheet(names, sheet) | [bool(_SAMPLE.match(name)) for name in names]
        return bool(found.mean() > 0.5)

    def genes(names: list[str]) -> bool:
        return bool(platform_of(names)) and not names[0].isdecimal()  # Patients are numbered too.

    down, across = list(rows[:20]), list(columns[:20])
    return not (samples(across) or genes(down)) and (samples(down) or genes(across))
