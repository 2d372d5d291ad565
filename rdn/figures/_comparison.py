"""Figures of changed genes, from `rdn.compare` or `rdn.run`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rdn.annotated import AnnotatedMatrix
from rdn.errors import InputError
from rdn.figures._draw import SampleStyle, draw
from rdn.figures._parameters import Result, as_matrix
from rdn.plots import comparison, gene_sets
from rdn.plots.colours import BY_CLASS, colouring
from rdn.plots.comparison import ContrastRows


def comparison_volcano(
    result: Result, contrast: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """Each gene's fold change and p-value in a comparison, with the strongest named."""
    return draw([comparison.volcano(*_chosen(result, contrast))], ax)


def ma(result: Result, contrast: str | None = None, *, ax: Axes | None = None) -> Figure:
    """Each gene's fold change in a comparison against its average expression."""
    return draw([comparison.ma(*_chosen(result, contrast))], ax)


def p_values(result: Result, contrast: str | None = None, *, ax: Axes | None = None) -> Figure:
    """The histogram of a comparison's p-values, and its height if no gene had changed."""
    return draw([comparison.p_values(*_chosen(result, contrast))], ax)


def drivers(result: Result, *, ax: Axes | None = None) -> Figure:
    """How much of each principal component the sheet's columns and technical measures explain.

    The shade is the adjusted R². The plain R² is written where its adjusted p-value is under 0.05.
    """
    return draw([comparison.drivers(as_matrix(result))], ax)


def heatmap(
    result: Result,
    contrast: str | None = None,
    *,
    genes: int = gene_sets.HEATMAP_ROWS,
    bars: str | Sequence[str] = (),
    ax: Axes | None = None,
) -> Figure:
    """A contrast's top genes in every sample, each scaled to its own mean and spread."""
    return _heatmap(*_chosen(result, contrast), None, genes, bars, ax)


def set_heatmap(
    result: Result,
    gene_set: str,
    contrast: str | None = None,
    *,
    genes: int = gene_sets.HEATMAP_ROWS,
    bars: str | Sequence[str] = (),
    ax: Axes | None = None,
) -> Figure:
    """A gene set's genes in every sample, each scaled to its own mean and spread."""
    return _heatmap(*_chosen(result, contrast), gene_set, genes, bars, ax)


def set_volcano(
    result: Result, gene_set: str, contrast: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """A gene set's genes on the volcano plot of a comparison."""
    return draw([gene_sets.set_volcano(*_chosen(result, contrast), gene_set)], ax)


def _heatmap(
    found: AnnotatedMatrix,
    contrast: ContrastRows,
    gene_set: str | None,
    count: int,
    bars: str | Sequence[str],
    ax: Axes | None,
) -> Figure:
    own = contrast if gene_set is None else gene_sets.genes_of_set(found, contrast, gene_set)
    if not (count := min(count, len(own.rows))) > 0:
        raise InputError("a heatmap needs at least one gene")
    defaults = (found.uns["contrasts"].set_index("contrast").column[contrast.name], *BY_CLASS)
    names: list[Any] = [bars] if isinstance(bars, str) else [*bars] or [defaults]
    plot = gene_sets.heatmap(found, own, count, [colouring(found, each) for each in names])
    size = min(4 + found.n_obs / 7, 16), 2.5 + 0.13 * (count + len(names))
    return draw([plot], ax, SampleStyle(found), panel_size=size)


def _chosen(result: Result, contrast: str | None) -> tuple[AnnotatedMatrix, ContrastRows]:
    found = as_matrix(result)
    if isinstance(result, pd.DataFrame) and "contrast" in result:  # Its rows are those to draw.
        chosen = comparison.find_contrast(found, contrast or next(iter(result.contrast), None))
        return found, chosen.of_genes(result.index[result.contrast == chosen.name])
    return found, comparison.find_contrast(found, contrast)
