"""Figures of what `rdn.evaluate` returned."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rdn.errors import InputError
from rdn.figures._draw import draw
from rdn.figures._parameters import Panels, Result, documented
from rdn.plots import accuracy
from rdn.plots.result_table import source_of

if TYPE_CHECKING:
    from rdn.evaluation.scoring import Scores


@documented
def roc(result: Result, *, ax: Panels = None) -> Figure:
    """Twofold spike-ins found against false positives, in a panel for each ranking."""
    return draw(accuracy.roc(_scores(result)), ax)


@documented
def spike_in_bias(result: Result, *, ax: Axes | None = None) -> Figure:
    """Each matrix's expression of the spike-ins against their concentration."""
    return draw(accuracy.bias(_scores(result)), ax)


@documented
def spike_in_ranks(result: Result, *, ax: Axes | None = None) -> Figure:
    """How each twofold spike-in ranks among probe sets of like expression."""
    return draw(accuracy.precision(_scores(result)), ax)


@documented
def replicate_distances(result: Result, *, ax: Axes | None = None) -> Figure:
    """The distances between replicates, and between other arrays, in each matrix."""
    return draw(accuracy.replicates(_scores(result)), ax)


@documented
def batch_overlap(result: Result, *, ax: Axes | None = None) -> Figure:
    """The share of their top genes that two batches agree on."""
    return draw(accuracy.batch_overlap(_scores(result)), ax)


def _scores(result: Result) -> dict[str, Scores]:
    """The scores of the matrices that are rows of the table."""
    scores = source_of(result) if isinstance(result, pd.DataFrame) else None
    if not isinstance(scores, dict):
        raise InputError("this result has no evaluation of matrices")
    return {label: scores[label] for label in result.index if label in scores} or scores
