"""Figures with a mark for each sample, from the result of any function that has their values."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rdn.errors import InputError
from rdn.figures._draw import SampleStyle, draw, draw_circular
from rdn.figures._parameters import Result, as_matrix
from rdn.plots import genes, samples
from rdn.plots.colours import BY_CLASS, BY_CLASS_OR_VERDICT
from rdn.plots.parts import find_gene, need


def pca(
    result: Result,
    *,
    components: tuple[int, int] = (1, 2),
    colour: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The samples on two of their principal components, with the flagged ones named."""
    found = as_matrix(result)
    most = samples.most_components(found)
    if np.shape(components) != (2,) or not all(each in range(1, most + 1) for each in components):
        raise InputError(f"components must be two numbers from 1 to {most}")
    return draw(samples.pca(found, components), ax, SampleStyle(found, colour or BY_CLASS))


def dendrogram(
    result: Result, *, circular: bool = False, colour: str | None = None, ax: Axes | None = None
) -> Figure:
    """The samples' tree by average linkage, and the height at which the search cut it."""
    found = as_matrix(result)
    plot, style = samples.dendrogram(found), SampleStyle(found, colour or BY_CLASS)
    return draw_circular(plot, ax, style) if circular else draw([plot], ax, style)


def silhouettes(result: Result, *, colour: str | None = None, ax: Axes | None = None) -> Figure:
    """How well each sample fitted its class in the search, or without classes its cluster."""
    found = as_matrix(result)
    need(found.uns, "samples", "search for outlier samples")
    return draw([samples.silhouettes_as_judged(found)], ax, SampleStyle(found, colour or BY_CLASS))


def outlier_scores(result: Result, *, colour: str | None = None, ax: Axes | None = None) -> Figure:
    """How far each sample lay from the others in the search, and the threshold."""
    found = as_matrix(result)
    need(found.uns, "samples", "search for outlier samples")
    scores, threshold = found.obs.outlier_score.to_numpy(), found.uns["samples"]["threshold"]
    plot = samples.outlier_scores(scores, threshold)
    return draw([plot], ax, SampleStyle(found, colour or BY_CLASS))


def gene(result: Result, name: str, *, colour: str | None = None, ax: Axes | None = None) -> Figure:
    """A gene's values, by its probe set or symbol, with the outlying and aberrant ones ringed.

    The samples stand in the order of their colours.
    """
    found = as_matrix(result)
    style = SampleStyle(found, colour or BY_CLASS_OR_VERDICT)
    return draw([genes.gene(found, find_gene(found, name), style.colouring)], ax, style)
