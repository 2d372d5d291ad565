"""The files that lie beside a result's expression matrix, as far as they belong to it."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from rdn.errors import InputError
from rdn.io.matrices.contents import MatrixFile
from rdn.io.tables.columns import with_numbers
from rdn.io.tables.sample_sheet import load_sheet, sheet_for

EXPRESSION = "expression.tsv"
_BY_GENE = "gene_"
EXPRESSION_FILES = [
    f"{rows}expression.{end}" for rows in ("", _BY_GENE) for end in ("tsv", "gct", "parquet")
]
_CLEANED = ("cleaned_samples.tsv", "cleaned_genes.tsv")
_LAYERS = ("stderr", "detection", "signal", "signal_stderr")


def with_companions(
    matrix: MatrixFile, path: Path, read_values: Callable[[Path], pd.DataFrame]
) -> MatrixFile:
    """`matrix` was read from `path`. A user may have edited it, or put another in its place.

    What ``--clean`` wrote counts as the matrix that it was cut from, if it still has those values.
    """
    if path.name in _CLEANED:
        origins = (each for name in EXPRESSION_FILES if (each := path.with_name(name)).is_file())
        path = next((each for each in origins if _is_part(matrix.values, read_values(each))), path)
    if path.name not in EXPRESSION_FILES:
        return matrix
    notes, is_by_gene = list(matrix.notes), path.name.startswith(_BY_GENE)

    def table(name: str, rows_of: Callable[[Path], pd.DataFrame], what: str) -> pd.DataFrame:
        if path.with_name(name).is_file():
            with suppress(InputError, KeyError):
                return rows_of(path.with_name(name))
            notes.append(f"{name} does not describe these {what}, and is not used.")
        return pd.DataFrame(index=matrix.values.columns)

    def probesets(file: Path) -> pd.DataFrame:
        sheet = load_sheet(file)
        if is_by_gene:
            chosen = sheet[sheet["represents_gene"].str.lower() == "true"]
            names = chosen["symbol"].where(chosen["symbol"] != "", chosen["entrez"])
            sheet = chosen.assign(probe_set=chosen.index).set_axis(pd.Index(names))
        return sheet[~sheet.index.duplicated()].loc[matrix.values.index]

    def layer(name: str) -> pd.DataFrame:
        values = read_values(path.with_name(f"{name}.tsv"))
        if is_by_gene and "probe_set" in genes and genes["probe_set"].isin(values.index).all():
            return values.loc[genes["probe_set"]].set_axis(genes.index)
        return values

    arrays = partial(sheet_for, matrix.values.columns)
    sheet = table("array_annotation.tsv", arrays, "arrays")
    qc = table("qc.tsv", arrays, "arrays").drop(columns=sheet.columns, errors="ignore")
    genes = table("probe_set_annotation.tsv", probesets, "probe sets")
    names = [name for name in _LAYERS if path.with_name(f"{name}.tsv").is_file()]
    record = run.read_bytes() if (run := path.with_name("run.json")).is_file() else b""
    return replace(
        with_record(matrix, record),
        sample_info=pd.concat([matrix.sample_info, sheet, qc.apply(with_numbers)], axis=1),
        row_info=matrix.row_info if genes.columns.empty else genes,
        notes=tuple(notes),
        is_result=not qc.columns.empty,
        qc_columns=tuple(qc.columns),
        layers={name: partial(layer, name) for name in names},
    )


def _is_part(part: pd.DataFrame, whole: pd.DataFrame) -> bool:
    same = whole[~whole.index.duplicated()].reindex_like(part)
    return np.allclose(part, same, rtol=0, atol=0.001, equal_nan=True)


def with_record(matrix: MatrixFile, record: str | bytes) -> MatrixFile:
    """With the class column and the ceiling, if the text of a run's record states them."""
    with suppress(ValueError, AttributeError, TypeError):
        stated = json.loads(record)
        column, ceiling = stated.get("class_column"), (stated.get("signal") or {}).get("ceiling")
        ceiling = None if ceiling is None else float(ceiling)
        return replace(matrix, class_column=column and str(column), ceiling=ceiling)
    return matrix
