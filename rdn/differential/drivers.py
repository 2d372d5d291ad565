"""What else drives a study: its principal components against all that is known of its samples."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from rdn.arrays import Floats, Ints, blocks, connected_parts
from rdn.differential.association import associate
from rdn.false_discovery import benjamini_hochberg
from rdn.io.tables.columns import has_labels

COLUMNS = [
    *("component", "variance_share", "column", "source", "in_design"),
    *("R2", "adj.R2", "P.Value", "adj.P.Val"),
]
COMPONENTS = 5
FEWEST_SAMPLES = 4
_GENES_AT_ONCE = 2048
_MOST_LEVELS = 200
_WIDE_GAP = 4  # times the usual squared distance between neighbours
_NEIGHBOURS = 1 / 8  # of the samples, so that in a large study replicates are no cluster


@dataclass(frozen=True)
class Components:
    scores: pd.DataFrame  # a row per sample, and a column per component
    shares: "pd.Series[float]"  # of the variance
    clusters: "pd.Series[Any]"  # Each sample's, by number. A wide gap lies around each cluster.


def principal_components(values: Floats, samples: "pd.Index[Any]") -> Components:
    """Of centred genes. A missing value is taken to be its gene's mean."""
    products = np.zeros((len(values), len(values)))
    for block in blocks(values.shape[1], _GENES_AT_ONCE):
        part = values[:, block].astype(np.float32)
        is_missing = np.isnan(part)
        part[is_missing] = 0
        part -= part.sum(axis=0) / np.maximum(len(part) - is_missing.sum(axis=0), 1)
        part[is_missing] = 0
        products += part @ part.T
    count = min(COMPONENTS, len(values) - 2) if len(values) >= FEWEST_SAMPLES else 0
    sizes, directions = eigh(products, subset_by_index=(len(values) - count - 1, len(values) - 1))
    leading = np.flatnonzero(sizes > 1e-6 * sizes[-1])[::-1][:count]
    names = [f"PC{number + 1}" for number in range(len(leading))]
    return Components(
        pd.DataFrame(directions[:, leading] * np.sqrt(sizes[leading]), samples, names),
        pd.Series(sizes[leading] / np.trace(products), names),
        pd.Series(_clusters(products), samples, "category"),
    )


def _clusters(products: Floats) -> Ints:
    distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
    rank = max(int(_NEIGHBOURS * len(products)), 1)
    usual = np.median(np.partition(distances, rank, axis=1)[:, rank])
    clusters = np.empty(len(products), np.intp)
    parts = connected_parts(distances <= _WIDE_GAP * usual)
    for number, part in enumerate(sorted(parts, key=len, reverse=True)):
        clusters[part] = number
    return clusters


def informative(sheet: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that are constant, mostly empty, or a name for each sample."""

    def tells_something(column: "pd.Series[Any]") -> bool:
        known = column.count()
        most = min(2 * known / 3, _MOST_LEVELS) if has_labels(column) else known
        return 2 <= column.nunique() <= most and known >= max(FEWEST_SAMPLES, len(column) / 2)

    return sheet[[name for name, column in sheet.items() if tells_something(column)]]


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
