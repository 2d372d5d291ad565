"""The section on changed genes: one table for all contrasts, and each one's figures."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.errors import InputError
from rdn.plots import comparison
from rdn.plots.colours import by_groups
from rdn.plots.description import Plot, Series
from rdn.plots.parts import has_verdicts, text
from rdn.report.page.tables import NUMBER_SIZE, gene_table, headed

_CHARACTERS = (5_000_000, 15_000_000)  # The table gets more than the first only for changed genes.
_SPARE_ROWS = 20_000
_GRID = (200, 120)  # A cell is about as large as a point.
_SHOWN = "gene symbol logFC bound CI.L CI.R AveExpr F P.Value adj.P.Val detected"


def section(result: AnnotatedMatrix) -> dict[str, Any]:
    contrasts = comparison.contrasts(result)
    frame = pd.concat([each.rows for each in contrasts]).drop(columns="var_name")
    # A table that must be cut keeps the changed genes, and then the top of every contrast.
    alpha = result.uns["comparison"]["alpha"]
    best_to_come = [np.fmin.accumulate(each["adj.P.Val"][::-1])[::-1] for each in contrasts]
    is_changed = np.concatenate(best_to_come) < alpha
    ranks = np.concatenate([np.arange(len(each.rows)) for each in contrasts])
    order = np.lexsort((ranks, ~is_changed))
    frame, columns = frame.iloc[order], np.concatenate([each.columns for each in contrasts])[order]
    room = np.clip((is_changed.sum() + _SPARE_ROWS) * frame.shape[1] * NUMBER_SIZE, *_CHARACTERS)
    headings = headed(_SHOWN, logFC=comparison.change_title(result))
    table = gene_table(result, frame, headings, columns, room)
    omitted = frame.iloc[len(table["genes"]) :].groupby("contrast", observed=True)
    about = result.uns["contrasts"].set_index("contrast")
    about = about.assign(
        omitted=omitted.size(),
        omitted_p=omitted["adj.P.Val"].min(),
        omitted_change=np.fmax(omitted.logFC.max(), -omitted.logFC.min()),
    )
    return table | {
        "contrasts": [
            {"name": each.name, **about.loc[each.name], "plots": _plots(result, each)}
            | {"colouring": by_groups(result, _members(result, each.name))}
            for each in contrasts
        ]
    }


def groups(result: AnnotatedMatrix, contrast: str) -> list[dict[str, Any]]:
    """Each group's numbers of samples and units, and what speaks against any of its samples."""
    rows = _members(result, contrast)
    found = result.obs.loc[rows["sample"]].reindex(columns=["action", "verdict"])
    is_judged = found.action.isin(["check", "drop"]).to_numpy() & has_verdicts(result)
    lacking = np.where(rows.lacks == "", "", "it has no value for " + text(rows.lacks))
    verdicts = text(found.verdict).str.replace(r": \w+$", "", regex=True)  # The badge says that.
    rows = rows.assign(
        action=np.where(rows.unit < 0, "left out", "check"),
        reason=np.where(is_judged & (lacking == ""), verdicts, lacking),
    )
    return [
        {
            "name": name,
            "samples": int((own.unit >= 0).sum()),
            "units": own.unit[own.unit >= 0].nunique(),
            "doubts": own[own.reason != ""].to_dict("records"),
        }
        for name, own in rows.groupby("group", sort=False, observed=True)
    ]


def _members(result: AnnotatedMatrix, contrast: str) -> pd.DataFrame:
    """A result that an earlier release saved has no groups."""
    none = pd.DataFrame(columns=["sample", "unit", "lacks", "contrast", "group"])
    table = result.uns.get("contrast_groups", none)
    return table[(table.contrast == contrast) & table["sample"].isin(result.obs_names)]


def _plots(result: AnnotatedMatrix, contrast: comparison.ContrastRows) -> dict[str, Plot]:
    plots = {}
    for describe in (comparison.volcano, comparison.ma, comparison.p_values):
        with suppress(InputError):  # The contrast has no fold changes, or no p-values.
            plots[describe.__name__] = _thinned(describe(result, contrast))
    return plots


def _thinned(plot: Plot) -> Plot:
    """Without the points that others cover, since a browser cannot draw 50,000 quickly."""
    if not (clouds := [each for each in plot.series if each.genes is not None]):
        return plot
    x, y = (np.concatenate([getattr(each, axis) for each in clouds]) for axis in "xy")
    if not (is_known := np.isfinite(x + y)).any():
        return plot
    width, height = (np.ptp(each[is_known]) or 1 for each in (x, y))

    def thin(series: Series) -> Series:
        assert series.genes is not None
        cells = np.floor(series.x / width * _GRID[0]) * 1e6 + np.floor(series.y / height * _GRID[1])
        is_kept = ~pd.Index(cells).duplicated() & np.isfinite(cells)
        is_kept[: len(series.names)] = True
        return replace(
            series, x=series.x[is_kept], y=series.y[is_kept], genes=series.genes[is_kept]
        )

    return replace(plot, series=list(map(thin, clouds)))
