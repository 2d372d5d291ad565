"""Figures of combined studies, which stand in the place of a result's samples."""

import numpy as np

from rdn.annotated import AnnotatedMatrix
from rdn.plots.colours import BLUE_TO_RED, GREY, INK, RED
from rdn.plots.description import Axis, Image, Plot, Series, line, named_axis
from rdn.plots.parts import need

_REACH = 1.96  # standard errors, of a study's interval
_MOST_FOR_COUNTS = 6  # studies; with more, a cell has no room for them


def agreement(result: AnnotatedMatrix) -> Plot:
    need(result.uns, "combined", "combined studies")
    both, same = result.obsp["both"], result.obsp["same"]
    shares = same / np.where((both > 0) & ~np.eye(len(both), dtype=bool), both, np.nan)
    texts = np.char.add(np.char.mod("%d of ", same), both.astype(str))
    texts[np.isnan(shares) | (len(both) > _MOST_FOR_COUNTS)] = ""
    # Only the paler shades, on which the text can be read.
    image = Image(shares, (0, 1), BLUE_TO_RED[3:0:-1], "Share", texts.tolist())
    names = named_axis(result.obs_names.tolist())
    return Plot(names, names, [], image=image)


def forest(result: AnnotatedMatrix, column: int) -> Plot:
    """The page draws every gene by putting other values into these series."""
    need(result.uns, "combined", "combined studies")
    row, names = result.uns["combined"].iloc[column], result.obs_names.tolist()
    changes, errors = (
        row[[f"{kind}.{name}" for name in names]].to_numpy(float) for kind in ("logFC", "SE")
    )
    heights = np.arange(len(names), 0, -1.0)
    span = (-0.6, len(names) + 0.6)
    ends = changes[:, None] + errors[:, None] * [-_REACH, _REACH]
    series = [
        line([0, 0], span, GREY),
        Series("lines", ends, np.column_stack([heights, heights]), colour=INK),
        Series("dots", changes, heights, colour=INK),
        Series("lines", np.array([row[["CI.L", "CI.R"]]], float), np.zeros((1, 2)), colour=RED),
        Series("dots", np.array([row.logFC]), np.zeros(1), colour=RED),
    ]
    studies = Axis(span=span, ticks=[*zip(heights.tolist(), names, strict=True), (0, "Pooled")])
    return Plot(Axis("log2 fold change"), studies, series, row.gene)
