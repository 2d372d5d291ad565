"""Heatmaps of changed genes, and a gene set's genes on the volcano."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import cycle

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.errors import InputError
from rdn.plots.colours import BLUE_TO_RED, GREY, GROUPS, ORANGE, Colouring
from rdn.plots.comparison import ContrastRows, volcano
from rdn.plots.description import Axis, Image, Plot, Series, evidence, frames, sample_axis
from rdn.plots.parts import gene_labels, is_dropped, need

HEATMAP_ROWS = 40
_NAMED_GENES = 10


def genes_of_set(result: AnnotatedMatrix, contrast: ContrastRows, name: str) -> ContrastRows:
    """The genes that took part in a set's test, the strongest first."""
    need(result.uns, "gene_sets", "gene sets; give some with gene_sets")
    members = result.uns["gene_set_members"]
    is_member = contrast.rows["var_name"].isin(members["var_name"][members["set"] == name])
    if not (chosen := (is_member & contrast.rows["adj.P.Val"].notna()).to_numpy()).any():
        near = get_close_matches(name, result.uns["gene_sets"]["set"].unique().tolist(), 1)
        hint = f"; the nearest name is {near[0]!r}" if near and near != [name] else ""
        raise InputError(f"this result has no tested genes of a set {name!r}{hint}")
    return ContrastRows(name, contrast.rows[chosen], contrast.columns[chosen])


def set_volcano(result: AnnotatedMatrix, contrast: ContrastRows, name: str) -> Plot:
    plot, own = volcano(result, contrast), genes_of_set(result, contrast, name)
    others = [replace(each, kind="specks", colour=GREY, label="", names=()) for each in plot.series]
    names = gene_labels(result, own.columns[:_NAMED_GENES])
    x, y = own["logFC"], evidence(own["P.Value"])
    marked = Series("dots", x, y, colour=ORANGE, label="in the set", names=names, genes=own.columns)
    return replace(plot, series=[*others, marked], title=f"{own.name}: {contrast.name}")


def heatmap(
    result: AnnotatedMatrix, genes: ContrastRows, count: int, bars: Sequence[Colouring]
) -> Plot:
    """The first `count` genes, from the most raised down, with the samples in the `bars`' order."""
    columns = genes.columns[:count][np.argsort(-genes["t"][:count], kind="stable")]
    values = pd.DataFrame(np.asarray(result.X[:, columns]))
    usual = values[~is_dropped(result)]
    order = np.lexsort([np.arange(result.n_obs), *(each.groups for each in reversed(bars))])
    scores = ((values - usual.mean()) / usual.std()).to_numpy()[order].T
    places, heights = np.argsort(order), np.arange(len(bars)) - len(bars) - 0.3
    ticks = list(zip(heights.tolist(), (each.name for each in bars), strict=True))
    ticks += enumerate(gene_labels(result, columns))
    return Plot(
        sample_axis(places, ""),
        Axis(span=(len(columns) - 0.5, -len(bars) - 1), ticks=ticks),
        [*_bars(bars, places), frames(result, places, np.full(result.n_obs, -1.3))],
        genes.name,
        image=Image(scores, (-2.5, 2.5), BLUE_TO_RED, "z-score"),
    )


def _bars(bars: Sequence[Colouring], places: Ints) -> list[Series]:
    """The labels of different bars get different colours."""
    series, palette = [], cycle(GROUPS)
    for row, bar in enumerate(bars, -len(bars)):
        for group in np.unique(bar.groups):
            x, label = places[bar.groups == group], bar.name and f"{bar.name}: {bar.labels[group]}"
            colour = next(palette) if bar.colours[group] in GROUPS else bar.colours[group]
            top, base = np.full(len(x), row - 0.75), np.full(len(x), row + 0.15)
            series.append(Series("bars", x, top, colour=colour, base=base, width=1, label=label))
    return series
