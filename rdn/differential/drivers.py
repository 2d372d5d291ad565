"""What else drives a study: its principal components against all that is known of its samples."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rdn.differential.association import associate
from rdn.false_discovery import benjamini_hochberg

COLUMNS = [
    *("component", "variance_share", "column", "source", "in_design"),
    *("R2", "adj.R2", "P.Value", "adj.P.Val"),
]


@dataclass(frozen=True)
class Components:
    scores: pd.DataFrame  # a row per sample, and a column per component
    shares: "pd.Series[float]"  # of the variance
    clusters: "pd.Series[Any]"  # Each sample's, by number. A wide gap lies around each cluster.


def tabulate_drivers(
    components: Components, sheet: pd.DataFrame, technical: Collection[str], used: Collection[str]
) -> pd.DataFrame:
    """A row for each component and column. `used` are the columns of the design."""
    rows = [
        (
            *(component, share, name, "technical" if name in technical else "sheet", name in used),
            *(found.share, found.adjusted_share, found.p_value),
        )
        for component, share in components.shares.items()
        for name, column in sheet.items()
        if (found := associate(components.scores[component], column))
    ]
    table = pd.DataFrame(rows, columns=COLUMNS[:-1])
    table["adj.P.Val"] = benjamini_hochberg(table["P.Value"].to_numpy(float))
    return table.sort_values(["component", "P.Value"], ignore_index=True)
