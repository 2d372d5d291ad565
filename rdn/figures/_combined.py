"""Figures of combined studies, from `rdn.combine`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rdn.figures._draw import draw
from rdn.figures._parameters import Result, as_matrix
from rdn.plots import combined
from rdn.plots.parts import find_gene


def forest(result: Result, gene: str, *, ax: Axes | None = None) -> Figure:
    """A gene's fold change in each of the combined studies and pooled, with 95% intervals."""
    found = as_matrix(result)
    return draw([combined.forest(found, find_gene(found, gene))], ax)


def study_agreement(result: Result, *, ax: Axes | None = None) -> Figure:
    """For each pair of studies, how many of the genes that change in both go the same way."""
    return draw([combined.agreement(as_matrix(result))], ax)
