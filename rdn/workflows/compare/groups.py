"""Which samples stand behind each contrast, and which would have but were left out."""

import numpy as np
import pandas as pd

from rdn.differential.plan import Plan
from rdn.io.tables.columns import has_labels, labels_of


def contrast_groups(plan: Plan, sheet: pd.DataFrame) -> pd.DataFrame:
    """A row for each contrast and sample in it, with the test group first.

    `sheet` has every sample. Where a sample took no part its ``unit`` is -1, and ``lacks`` names
    the design's columns in which it has no value. One that lacks its ``group`` is listed last.
    """
    design, used, unit = plan.design, plan.design.sheet, plan.design.unit
    labels = sheet[used.columns.union(unit.columns if unit else [])].apply(labels_of)
    units = pd.Series(unit.codes if unit else np.arange(len(used)), used.index)
    samples = pd.DataFrame({"sample": sheet.index}, sheet.index).assign(
        unit=units.reindex(sheet.index, fill_value=-1),
        lacks=[", ".join(labels.columns[row]) for row in labels.to_numpy() == ""],
    )
    parts = []
    for contrast in plan.contrasts:
        dividing = [
            name
            for name in (contrast.column, *design.partners(contrast.column))
            if has_labels(used[name])
            and all(used[name][group].nunique() == 1 for group in contrast.groups)
        ]
        cells = [", ".join(row) or "all" if all(row) else "" for row in labels[dividing].to_numpy()]
        groups = pd.Series(cells, sheet.index)
        names = [groups[used.index[group][0]] for group in contrast.groups]
        places = pd.Index([*names, ""]).get_indexer(pd.Index(groups))
        order = np.argsort(places, kind="stable")[(places < 0).sum() :]
        parts.append(samples.assign(contrast=contrast.label, group=groups).iloc[order])
    return pd.concat(parts, ignore_index=True)
