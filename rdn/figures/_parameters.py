"""What the figures take: the forms in which a result can come, and the axes to draw in."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd
from matplotlib.axes import Axes

from rdn.annotated import AnnotatedMatrix
from rdn.errors import InputError
from rdn.plots.result_table import source_of

if TYPE_CHECKING:
    from anndata import AnnData

Result: TypeAlias = "AnnData | pd.DataFrame"
Panels: TypeAlias = Axes | Sequence[Axes] | None


def as_matrix(result: Result) -> AnnotatedMatrix:
    """A table of samples decides which are drawn, and its columns can colour them."""
    found = source_of(result) if isinstance(result, pd.DataFrame) else result
    if not getattr(found, "n_obs", 0):
        raise InputError("this result has no samples to draw")
    if isinstance(result, pd.DataFrame) and result.index.name == "sample":
        found = AnnotatedMatrix.of(found.to_anndata()[result.index])
        found.obs[result.columns] = result
    return AnnotatedMatrix.of(found)
