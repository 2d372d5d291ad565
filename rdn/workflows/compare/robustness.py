"""The check that a verdict of ``check`` asks for: which discoveries hold without those arrays."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rdn.arrays import Bools
from rdn.differential.table import FDR
from rdn.errors import InputError
from rdn.normalization.quality.findings import Action
from rdn.structure.describe import Structure


def count_holding(
    table: pd.DataFrame,
    structure: Structure,
    chosen: Bools,
    compare: Callable[[Bools], pd.DataFrame],
) -> dict[str, int] | None:
    """For each contrast that can be tested without the doubtful arrays, its discoveries that stay.

    `compare` gives the table for some samples. The answer is None if no `chosen` one is doubtful.
    """
    is_sure = np.array([each.action is not Action.CHECK for each in structure.verdicts])
    if is_sure[chosen].all():
        return None
    try:
        without = compare(chosen & is_sure)
    except InputError:
        return {}
    before, after = (each[each["adj.P.Val"] < FDR] for each in (table, without))
    return {
        label: int(
            before.index[before.contrast == label].isin(after.index[after.contrast == label]).sum()
        )
        for label in without.contrast[without["P.Value"].notna()].unique()
    }
