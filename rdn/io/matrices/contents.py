"""What every reader of matrices returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class MatrixFile:
    values: pd.DataFrame  # (genes, samples), with NaN where a value is missing
    sample_info: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row per sample, if any
    row_info: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row per gene, if any
    notes: tuple[str, ...] = ()
    is_plain_table: bool = False  # whose columns of numbers need not all be samples
    lacks_row_names: bool = False  # in its first column, which will do only if the rows are samples
    kind: str | None = None  # where the format states it
    logarithm: str | None = None  # "log", "log10" or "ln", where the file speaks of one
    is_result: bool = False  # of rdn
    class_column: str | None = None  # as it was named to the run that made the result
    ceiling: float | None = None  # the intensity at which that run found probes to be full
    qc_columns: tuple[str, ...] = ()  # those of `sample_info` that rdn itself measured or judged
    # Further matrices like `values`. Each is read when called.
    layers: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
