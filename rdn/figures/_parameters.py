"""What the figures take: each parameter's text, and the forms in which a result can come."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd
from matplotlib.axes import Axes

from rdn.annotated import AnnotatedMatrix
from rdn.docstrings import Function, with_parameters
from rdn.errors import InputError
from rdn.plots.result_table import source_of

if TYPE_CHECKING:
    from anndata import AnnData

Result: TypeAlias = "AnnData | pd.DataFrame"
Panels: TypeAlias = Axes | Sequence[Axes] | None

PARAMETERS = {
    "result": "What a function of rdn returned, whole, reordered or in part.",
    "colour": 'Any column of ``obs``, ``"scan day"``, or a gene. Numbers get a continuous scale, '
    "unless they are at most ten codes that repeat.",
    "ax": "The matplotlib axes to draw in; for a figure of several panels, one for each. By "
    "default, a new figure is made.",
    "name": "The measure's column in ``qc.tsv``; or the gene's probe set, name or symbol.",
    "arrays": "The names of the arrays. By default, the six worst.",
    "components": "The principal components on the two axes, counted from 1.",
    "circular": "Bend the tree into a circle.",
    "sample": "A sample's name.",
    "gene": "A probe set, a gene's name in the matrix, or its symbol.",
    "gene_set": "The set's name in ``gene_sets.tsv``.",
    "genes": "How many genes to show, those with the least p-values.",
    "bars": "The columns of ``obs`` that get a bar above the samples, and order them. By default, "
    "the contrast's column.",
    "contrast": "A value of the column ``contrast``. By default, the first.",
}


def documented(function: Function) -> Function:
    return with_parameters(function, PARAMETERS)


def as_matrix(result: Result) -> AnnotatedMatrix:
    """A table of samples decides which are drawn, and its columns can colour them."""
    found = source_of(result) if isinstance(result, pd.DataFrame) else result
    if not getattr(found, "n_obs", 0):
        raise InputError("this result has no samples to draw")
    if isinstance(result, pd.DataFrame) and result.index.name == "sample":
        found = AnnotatedMatrix.of(found.to_anndata()[result.index])
        found.obs[result.columns] = result
    return AnnotatedMatrix.of(found)
