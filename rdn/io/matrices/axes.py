"""Which way round a matrix is, and which of its rows and columns are genes and samples."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats
from rdn.errors import InputError, listed
from rdn.io.matrices.columns.describing import describing_columns
from rdn.io.matrices.columns.names import is_named_as_trait
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.row_names import platform_of, sum_rows
from rdn.io.tables.sample_names import array_key

MAX_SAMPLES = 20_000  # The distances between that many take 1.6 GB.
_SAMPLE = re.compile(r"TCGA|GSM|GTEX|[SED]RR\d|.*(?i:\.(cel(\.gz)?|bam))$")


def as_genes_by_samples(
    file: MatrixFile, sheet: pd.DataFrame | None, *, transpose: bool
) -> MatrixFile:
    """Its two tables then have a row for each sample and each gene, under their names."""
    is_turned = transpose or _samples_are_rows(file.values, sheet)
    is_unexplained = not is_turned and sheet is None and file.sample_info.empty
    file = _with_tables(file)
    if file.is_plain_table:
        file = _without_descriptions(file, sheet, is_turned)
    values, samples, genes, notes = file.values, file.sample_info, file.row_info, file.notes
    if is_turned:
        values, samples, genes = values.T, genes, samples
        notes += ("The samples are the rows.",)
    elif is_unexplained and _columns_look_like_genes(values.to_numpy()):
        raise InputError(
            "has more columns than rows, and they look like genes. If samples are the rows, add "
            "--transpose; if not, name the samples in a sheet."
        )
    elif is_unexplained and values.shape[1] > len(values):
        notes += ("The columns are taken as samples. If they are genes, add --transpose.",)
    if (is_sum := sum_rows(values.index.tolist(), values.to_numpy())).any():
        sums = listed(values.index[is_sum].tolist(), 5)
        notes += (f"These rows are sums, and are left out: {sums}.",)
        values, genes = values[~is_sum], genes[~is_sum]
    # Headed by class: Tumor, Tumor, Normal. Many pairs are patients, whose names must differ.
    if values.columns.nunique() <= min(values.shape[1] / 2, max(values.shape[1] / 3, 3)):
        numbered = [f"{name} {number}" for number, name in enumerate(values.columns, 1)]
        samples = pd.DataFrame({"class": values.columns}, numbered)
        values = values.set_axis(numbered, axis=1)
    return replace(file, values=values, sample_info=samples, row_info=genes, notes=notes)


def _columns_look_like_genes(values: Floats) -> bool:
    """Genes are many, and differ in their levels far more than samples do."""
    rows, columns = values.shape
    if columns > max(2 * rows, 500):
        return True
    if columns <= max(rows, 20) or rows < 3:
        return False
    logs = pd.DataFrame(np.arcsinh(values))
    means = logs.mean(axis=0), logs.mean(axis=1)
    of_columns, of_rows = ((each - each.median()).abs().median() for each in means)
    within_columns = logs.std().median()
    return bool(of_columns > max(3 * of_rows, within_columns))


def _with_tables(file: MatrixFile) -> MatrixFile:
    pairs = (file.sample_info, file.values.columns), (file.row_info, file.values.index)
    samples, genes = (
        table.set_axis(names).rename(columns=str) if len(table.columns) else _bare(names)
        for table, names in pairs
    )
    return replace(file, sample_info=samples, row_info=genes)


def _without_descriptions(
    file: MatrixFile, sheet: pd.DataFrame | None, is_turned: bool
) -> MatrixFile:
    values, names = file.values, file.values.columns.tolist()
    if is_turned:
        aside = np.array(list(map(is_named_as_trait, names)))
    else:
        in_sheet, has_text = _in_sheet(names, sheet), not file.row_info.columns.empty
        aside = describing_columns(names, values.to_numpy(), in_sheet, has_text=has_text)
    if aside.all():
        raise InputError(f"has no columns of samples, only {listed(names, 6)}")
    if aside.any():
        file = replace(
            file,
            values=values.loc[:, ~aside],
            sample_info=file.sample_info[~aside],
            row_info=pd.concat([file.row_info, values.loc[:, aside]], axis=1),
        )
    if described := list(dict.fromkeys(file.row_info.columns)):
        note = f"These columns describe the rows, and are not values: {listed(described, 12)}."
        return replace(file, notes=(*file.notes, note))
    return file


def _bare(names: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(index=names, columns=pd.Index([], dtype=object))


def _in_sheet(names: list[str], sheet: pd.DataFrame | None) -> Bools:
    """Which of `names` are in the sheet's column that has most of them."""
    keys = pd.Index(map(array_key, names))
    columns = [()] if sheet is None else [sheet.index, *(column for _, column in sheet.items())]
    return max((keys.isin([array_key(str(cell)) for cell in set(c)]) for c in columns), key=np.sum)


def _samples_are_rows(frame: pd.DataFrame, sheet: pd.DataFrame | None) -> bool:
    """Whether the names show it: those in `sheet`, accessions, or the ids of genes."""

    def samples(names: pd.Index) -> bool:
        first = names[:20].tolist()
        found = _in_sheet(first, sheet) | [bool(_SAMPLE.match(name)) for name in first]
        return bool(found.mean() > 0.5)

    def genes(names: pd.Index) -> bool:
        # Patients are numbered too.
        return bool(platform_of(names[:20].tolist())) and not names[0].isdecimal()

    if samples(frame.columns) or genes(frame.index):
        return False
    return samples(frame.index) or genes(frame.columns)
