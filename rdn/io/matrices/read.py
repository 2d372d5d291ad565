"""The one reader of matrices, from any tool and in any format, each known by its content."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from rdn.errors import InputError, blaming
from rdn.io.files import as_paths, read_bytes
from rdn.io.matrices import gct, h5ad, sample_files, series_matrix, soft, text
from rdn.io.matrices.axes import MAX_SAMPLES, as_genes_by_samples, samples_are_rows
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.kinds import stated_logarithm
from rdn.io.matrices.result_folder import EXPRESSION, with_companions
from rdn.io.tables.read import parse_table
from rdn.io.tables.rows import SEPARATORS
from rdn.paths import StrPath

if TYPE_CHECKING:
    from anndata import AnnData

Source: TypeAlias = "StrPath | pd.DataFrame | AnnData"
_Sheet: TypeAlias = pd.DataFrame | None


def matrix_path(source: Source) -> Path | None:
    """Where a source lies on disk; for a folder of our own results, its expression table."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = as_paths(source)[0]
    return path / EXPRESSION if (path / EXPRESSION).is_file() else path


def read_matrix(
    source: Source, id_column: str | None = None, *, transpose: bool = False, sheet: _Sheet = None
) -> MatrixFile:
    """With genes as rows; the names in a `sheet` can show that the file has them as columns.

    `id_column` names the rows, in place of a table's first column or a format's own ids.
    """
    path = matrix_path(source)
    with blaming(path or "the matrix"):
        matrix = _read(path or source, id_column, sheet, transpose)
        pa.default_memory_pool().release_unused()  # Arrow would keep the room that the text took.
        if matrix.values.empty:
            raise InputError("has no values")
        matrix = replace(matrix, values=as_floats(matrix.values))
        matrix = as_genes_by_samples(matrix, sheet, transpose=transpose)
    return matrix if path is None else with_companions(matrix, path, _read_layer)


def _read(source: Source, id_column: str | None, sheet: _Sheet, transpose: bool) -> MatrixFile:
    if isinstance(source, pd.DataFrame | pd.Series):
        return text.from_frame(pd.DataFrame(source), id_column)
    if not isinstance(source, Path):
        if not hasattr(source, "layers"):
            raise InputError("must be a path, a data frame or an AnnData, which name their rows")
        return _renamed(h5ad.from_anndata(source), id_column)
    if source.is_dir():
        return _renamed(sample_files.read_folder(source), id_column)
    data = read_bytes(source)
    if data.startswith(b"\x89HDF"):
        return _renamed(h5ad.parse(data), id_column)
    if data.startswith(b"PAR1"):
        try:
            frame = pd.read_parquet(pa.BufferReader(data))
        except (OSError, ValueError) as error:
            raise InputError(f"is not a readable Parquet file ({error})") from None
        return text.from_frame(frame, id_column)
    _check_width(data, sheet, transpose)
    if gct.SIGN.match(data):
        return _renamed(gct.parse(data), id_column)
    if soft.SIGN.match(data):
        return soft.parse(data, id_column)
    if data[:16].lstrip(b'\xef\xbb\xbf"').startswith(b"!S") or series_matrix.BEGIN in data[: 2**20]:
        return series_matrix.parse(data, id_column)
    if sample_files.is_one_sample(data):
        return _renamed(sample_files.read_files([source], source.parent, {}), id_column)
    matrix = text.from_table(parse_table(data), id_column)
    return replace(matrix, logarithm=stated_logarithm(data[:500]))


def _read_layer(path: Path) -> pd.DataFrame:
    with blaming(path):
        return _read(path, None, None, False).values


def _check_width(data: bytes, sheet: _Sheet, transpose: bool) -> None:
    """From the start of a text, since columns take far longer to parse than rows."""
    lines = [n.decode("latin-1") for n in data[: 2**22].splitlines()[:200] if len(n) > MAX_SAMPLES]
    separator = next((each for each in SEPARATORS if lines and each in lines[0]), "")
    # A few columns may describe the genes.
    if transpose or not separator or lines[0].count(separator) <= MAX_SAMPLES + 100:
        return
    header, *rows = (line.replace('"', "").split(separator, 20) for line in lines)
    if not samples_are_rows([row[0] for row in rows] or [""], header[1:20], sheet):
        raise InputError(f"has over {MAX_SAMPLES:,} columns. If they are genes, add --transpose.")


def _renamed(matrix: MatrixFile, id_column: str | None) -> MatrixFile:
    """With its rows named by one of the columns that describe them."""
    if id_column is None:
        return matrix
    described = matrix.row_info
    ids = described.iloc[:, text.find_id_column(list(map(str, described.columns)), id_column)]
    return replace(matrix, values=matrix.values.set_axis(ids.astype(object).fillna("")), layers={})


def as_floats(frame: pd.DataFrame) -> pd.DataFrame:
    """With names that are text, and NaN for infinities."""
    values = frame.to_numpy(float)
    if (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
    rows, columns = (pd.Index(list(map(str, axis.tolist())), name=axis.name) for axis in frame.axes)
    return pd.DataFrame(values, rows, columns, copy=False)
