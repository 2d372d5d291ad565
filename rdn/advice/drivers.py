"""What else drives a study's expression, beyond its design."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rdn.advice.scope import Scope
from rdn.false_discovery import benjamini_hochberg
from rdn.io.tables.columns import Column, has_labels
from rdn.structure.association import MOSTLY, WORTH_IT, Association, associate, coded
from rdn.structure.cells import GROUP

_OF_PAIR = ("component", "variance_share", "column", "source", "in_design")
_OF_ASSOCIATION = ("R2", "adj.R2", "P.Value")


def tabulate_drivers(scope: Scope) -> pd.DataFrame:
    """A row for each principal component and column."""
    (scores, shares), rows = scope.structure.components, []
    for name, column in scope.sheet.items():
        source = "technical" if name in scope.structure.measured else "sheet"
        units = scope.units_for(column)
        for k in np.flatnonzero(shares)[: max(len(column) - 2, 0)]:
            found = associate(scores[scope.samples, k, None], column, units=units)
            rows.append((f"PC{k + 1}", shares[k], name, source, name in scope.used, *found))
    table = pd.DataFrame(rows, columns=[*_OF_PAIR, *_OF_ASSOCIATION]).dropna()
    table["adj.P.Val"] = benjamini_hochberg(table["P.Value"].to_numpy(float))
    return table.sort_values(["component", "P.Value"], ignore_index=True)


def find_drivers(scope: Scope, spared: Collection[str]) -> dict[str, Association]:
    """The columns to add to the design, each with its effect beyond those before it."""
    suspects = scope.suspects()
    suspects = {k: v for k, v in suspects.items() if not (k in spared or _follows_tissue(scope, v))}
    found = {}
    # A batch shows in rdn's measures too, so they come last. They also follow biology in part, and
    # to adjust for one costs some of the effect that is sought.
    for of_measures, least in ((False, WORTH_IT), (True, 3 * WORTH_IT)):
        columns = {k: each for k, each in suspects.items() if scope.is_measure(k) == of_measures}
        while True:
            effects = {k: scope.effect_of(v) for k, v in columns.items() if scope.can_join(v)}
            # Samples that lack a value would leave the comparison, which the gain must pay for.
            gains = {
                name: round(each.adjusted_share - columns[name].isna().mean(), 6)
                for name, each in effects.items()
                if each.holds(len(effects)) and each.adjusted_share > _cost(scope, columns[name])
            }
            if max(gains.values(), default=0) < least:
                break
            best = max(gains, key=gains.__getitem__)
            found[best], scope = effects[best], scope.plus(columns.pop(best))
        scope = scope.plus(_groups(scope))  # Beside the difference of tissues, all else is small.
    return found


def _cost(scope: Scope, column: Column) -> float:
    """The share of what is known of the tested effect that the column's coefficients would take.

    Many small batches take much of it by chance. What they take beyond chance is a bias removed.
    """
    chance = max(coded(column).shape[1] - 1, 1) / (len(column) - 1)
    return min(chance, max((associate(coded(k), column).share for k in scope.tested), default=0))


def _groups(scope: Scope) -> Column:
    groups = pd.Series(scope.structure.groups[scope.samples], scope.sheet.index)
    return groups.where(groups >= 0).astype("category")


def _follows_tissue(scope: Scope, column: Column) -> bool:
    """To adjust for such a number would remove the very differences that are sought."""
    sorts = coded(_groups(scope))
    if scope.is_measure(str(column.name)):
        sorts = np.hstack([sorts, scope.matrix])
    return not has_labels(column) and associate(sorts, column).adjusted_share >= MOSTLY


def unexplained_clusters(scope: Scope) -> list["pd.Index[str]"]:
    """The samples of each group, unless the design and any one column account for the groups."""
    if scope.structure.groups.max() < 1 or GROUP not in scope.structure.factors:
        return []
    groups, units = _groups(scope), pd.Series(scope.units, scope.sheet.index, "category")
    known = [units, *(each for k, each in scope.sheet.items() if not scope.is_measure(str(k)))]
    if any(scope.plus(each).effect_of(groups).adjusted_share < MOSTLY / 2 for each in known):
        return []
    return [part.index for _, part in groups.groupby(groups, observed=True)]
