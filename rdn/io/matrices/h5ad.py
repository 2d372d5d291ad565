"""`AnnData` objects and their files, in which genes are the columns."""

import io
import warnings
from functools import partial
from typing import Any

from rdn.errors import InputError, listed
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.result_folder import with_record

# Results that do not list their sheet's columns have these columns of text beside them.
_QC_TEXT = (
    *("chip_type", "scan_date", "action", "cause", "verdict"),
    *("expressed_sex", "duplicate_of", "flag", "fits_class"),
)


def parse(data: bytes) -> MatrixFile:
    from anndata import read_h5ad

    try:
        with warnings.catch_warnings(action="ignore"):  # of old layouts and repeated names
            content = read_h5ad(io.BytesIO(data))
    except Exception as error:  # anndata and h5py have no common class for a bad file.
        raise InputError(f"is damaged, or not an .h5ad file ({error})") from None
    return from_anndata(content)


def from_anndata(data: Any) -> MatrixFile:
    names = [name for name in data.layers if name is not None]
    if data.X is None and not names and data.raw is not None:
        return from_anndata(data.raw.to_adata())
    main = [None] if data.X is not None else ["counts"] if "counts" in names else names
    if len(main) != 1:
        raise InputError(f"has no matrix X{f', only the layers {listed(names)}' if names else ''}")
    qc_columns = [name for name in data.obs if name in _QC_TEXT]
    if "sheet_columns" in data.uns:
        qc_columns = [name for name in data.obs if name not in list(data.uns["sheet_columns"])]
    matrix = MatrixFile(
        data.to_df(main[0]).T,
        sample_info=data.obs,
        row_info=data.var,
        is_result="rdn" in data.uns,
        qc_columns=tuple(qc_columns),
        layers={name: partial(lambda name: data.to_df(name).T, name) for name in names},
    )
    return with_record(matrix, data.uns.get("rdn", ""))
