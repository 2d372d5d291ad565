"""Figures of what `rdn.evaluate` returned, in which each matrix keeps one colour."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rdn.errors import InputError
from rdn.evaluation.scoring import Scores
from rdn.evaluation.spike_ins import LIKE_SETS, SpikeScores
from rdn.figures._draw import draw
from rdn.figures._parameters import Panels, Result
from rdn.plots.colours import BLUE, GREY, GROUPS
from rdn.plots.description import Axis, Plot, Series, line
from rdn.plots.result_table import source_of

_FORMS = {"single": "Single arrays", "sam": "SAM", "means": "Replicate means"}
_SHARES = (0, 1.02)


def _scores(result: Result) -> dict[str, Scores]:
    """The scores of the matrices that are rows of the table."""
    scores = source_of(result) if isinstance(result, pd.DataFrame) else None
    if not isinstance(scores, dict):
        raise InputError("this result has no evaluation of matrices")
    return {label: scores[label] for label in result.index if label in scores} or scores


def _spiked(result: Result, *, twofold: bool) -> list[tuple[str, SpikeScores, str]]:
    """Each matrix's label, scores and colour."""
    found = [
        (label, each.spike_ins, colour)
        for (label, each), colour in zip(_scores(result).items(), cycle(GROUPS))
        if each.spike_ins and (each.spike_ins.changes or not twofold)
    ]
    if not found:
        raise InputError(f"this result has no {'twofold changes of ' * twofold}spike-ins")
    return found


def roc(result: Result, *, ax: Panels = None) -> Figure:
    """Twofold spike-ins found against false positives, in a panel for each ranking."""
    spiked, plots = _spiked(result, twofold=True), []
    for form, title in _FORMS.items():
        if all(form in each.roc for _, each, _ in spiked):
            series = []
            for label, each, colour in spiked:
                curve = np.mean(each.roc[form], axis=0)
                steps = np.arange(len(curve) + 1).repeat(2)[1:-1], curve.repeat(2)
                series.append(line(*steps, colour, f"{label} (ROC50 {curve.mean():.2f})"))
            y = Axis("Share of twofold spike-ins found", _SHARES)
            plots.append(Plot(Axis("False positives"), y, series, title))
    return draw(plots, ax)


def spike_in_bias(result: Result, *, ax: Axes | None = None) -> Figure:
    """Each matrix's expression of the spike-ins against their concentration."""
    series = []
    for label, each, colour in _spiked(result, twofold=False):
        amounts, index = np.unique(each.log_concentration, return_inverse=True)
        means = np.bincount(index, each.expression) / np.bincount(index)
        series.append(Series("specks", each.log_concentration, each.expression, colour=colour))
        series.append(line(amounts, means, colour, label))
    x, y = Axis("Concentration (log2)"), Axis("Expression (log2)")
    return draw([Plot(x, y, series, "Spike-ins")], ax)


def spike_in_ranks(result: Result, *, ax: Axes | None = None) -> Figure:
    """How each twofold spike-in ranks among probe sets of like expression."""
    series = []
    for label, each, colour in _spiked(result, twofold=True):
        level, _, matched = np.transpose(each.changes)
        series.append(Series("dots", level, 1 / matched, colour=colour, label=label))
    x = Axis("Mean expression (log2)")
    y = Axis(f"Rank among {LIKE_SETS} probe sets of like expression", scale="log")
    return draw([Plot(x, y, series, "Fold changes of twofold spike-ins")], ax)


def replicate_distances(result: Result, *, ax: Axes | None = None) -> Figure:
    """The distances between replicates, and between other arrays, in each matrix."""
    scores, series = _scores(result), []
    for kind, (label, colour) in enumerate({"replicates": BLUE, "other pairs": GREY}.items()):
        distances = [each.distances[kind] for each in scores.values()]
        rows = np.repeat(np.arange(len(scores)) + 0.24 * kind - 0.12, [*map(len, distances)])
        series.append(Series("dots", np.concatenate(distances), rows, colour=colour, label=label))
    y = Axis(span=(len(scores) - 0.5, -0.5), ticks=list(enumerate(scores)))
    return draw([Plot(Axis("Distance between two arrays (log2, RMS)"), y, series)], ax)


def batch_overlap(result: Result, *, ax: Axes | None = None) -> Figure:
    """The share of their top genes that two batches agree on."""
    series = [
        line(np.arange(len(curve)) + 1, curve, colour, f"{label} ({curve.mean():.2f})")
        for (label, each), colour in zip(_scores(result).items(), cycle(GROUPS))
        if (curve := each.overlap) is not None
    ]
    if not series:
        raise InputError("this result has no batches to compare")
    x, y = Axis("Top genes by SAM"), Axis("Share that two batches agree on", _SHARES)
    return draw([Plot(x, y, series)], ax)
