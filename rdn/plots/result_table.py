"""The tables that functions return, which know what their figures are drawn from."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from rdn.errors import InputError


class ResultTable(pd.DataFrame):
    """A data frame whose rows, columns and copies keep their source, though no file of it does."""

    _metadata = ["_source"]  # noqa: RUF012 (pandas passes these attributes on)
    _source: Callable[[], Any] | None = None

    @property
    def _constructor(self) -> type["ResultTable"]:
        return ResultTable

    @property
    def gene_sets(self) -> pd.DataFrame | None:
        """``gene_sets.tsv``, if the comparison that made this table has tested any."""
        found: pd.DataFrame | None = self._source().uns.get("gene_sets") if self._source else None
        return found

    def __reduce__(self) -> tuple[Any, ...]:
        return pd.DataFrame, (pd.DataFrame(self),)


def with_source(table: pd.DataFrame, source: Callable[[], Any]) -> ResultTable:
    """`source` is called only for a figure."""
    result = ResultTable(table)
    result._source = source
    return result


def source_of(table: pd.DataFrame) -> Any:
    if not isinstance(table, ResultTable) or table._source is None:
        raise InputError(
            "figures need what a function of rdn returned; a table from a file lacks the values"
        )
    return table._source()
