"""The section on gene sets: their table, and what it takes to draw any of them."""

from typing import Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.plots import comparison
from rdn.plots.description import evidence
from rdn.plots.gene_sets import HEATMAP_ROWS, heatmap
from rdn.report.page.tables import headed, plain_table

_MAX_ROWS = 6000
_SHOWN = "set finding NGenes Direction logFC P.Value adj.P.Val genes"


def section(result: AnnotatedMatrix) -> dict[str, Any]:
    table, members = result.uns["gene_sets"], result.uns["gene_set_members"]
    # Rank by rank, so that a table that must be cut keeps the top of every contrast.
    ranks = table.groupby("contrast", observed=True).cumcount()
    held = table.iloc[np.argsort(ranks, kind="stable")[:_MAX_ROWS]]
    numbers, names = pd.factorize(held["set"])
    columns = result.var_names.get_indexer(pd.Index(members["var_name"]))
    rows_of, contrasts = members.groupby("set", observed=True).indices, comparison.contrasts(result)
    return plain_table(held, headed(_SHOWN, logFC="Mean change", genes="Driven by")) | {
        "genes": numbers,  # To the page's table, a set is what a gene is elsewhere.
        "total": len(table),
        "members": [columns[rows_of[name]] for name in names],
        "tested": [_tested(each, columns) for each in contrasts],
        "heatmap": heatmap(result, contrasts[0], 0, []),
        "heatmap_rows": HEATMAP_ROWS,
    }


def _tested(contrast: comparison.ContrastRows, wanted: Ints) -> dict[str, Any]:
    """The genes of all sets, the strongest first, with their places on the volcano."""
    kept = np.isin(contrast.columns, wanted) & ~np.isnan(contrast["adj.P.Val"])
    x, y = contrast["logFC"], evidence(contrast["P.Value"])
    return {"genes": contrast.columns[kept], "x": x[kept], "y": y[kept]}
