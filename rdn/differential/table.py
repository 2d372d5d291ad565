"""The table of genes: moderated t and F statistics, fold changes and their intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats, Ints
from rdn.differential.bounds import Marks, present_values
from rdn.differential.contrasts import Contrast, Kind
from rdn.differential.fit import Fit
from rdn.differential.plan import Plan
from rdn.differential.scale import slope_of_signal, widened
from rdn.false_discovery import benjamini_hochberg

FDR = 0.05  # at which changed genes are counted
STATISTICS = ["logFC", "CI.L", "CI.R", "AveExpr", "t", "P.Value", "adj.P.Val"]
_NO_INFORMATION = 3  # A standard error this large, in log2, is that of a wholly damaged probe set.


class Scale(StrEnum):
    """What the fold changes are on."""

    SIGNAL = "signal"
    EXPRESSION = "expression"  # of a result that has no signal
    GIVEN = "given"  # any other matrix


@dataclass(frozen=True)
class Values:
    """Each is (samples, genes). Only the first is needed; the others come with rdn's results."""

    expression: Floats
    stderr: Floats | None = None
    detection: Floats | None = None
    signal: Floats | None = None

    def of_samples(self, chosen: Bools) -> "Values":
        return self if chosen.all() else self._map(lambda layer: layer[chosen])

    def without_damage(self) -> "Values":
        if self.stderr is None or not (is_lost := self.stderr > _NO_INFORMATION).any():
            return self
        return self._map(lambda layer: np.where(is_lost, np.nan, layer))

    def _map(self, change: Callable[[Floats], Floats]) -> "Values":
        return Values(**{k: change(each) for k, each in vars(self).items() if each is not None})


@dataclass(frozen=True)
class GeneTable:
    table: pd.DataFrame  # indexed by each gene's place; by contrast, and the best first
    fit: Fit


def tabulate(
    values: Values, plan: Plan, ceiling: float | None = None, rows: Ints | None = None
) -> GeneTable:
    """`values` has the samples of the plan's design. Probes are full at the `ceiling`.

    All genes are fitted, but only the chosen `rows` are listed and count as tests.
    """
    values = values.without_damage()
    all_marks, is_detected = [], None
    if values.detection is not None:
        is_present = present_values(values.detection, values.signal)
        all_marks = [Marks(each, is_present, values.signal, ceiling) for each in plan.contrasts]
        is_detected = np.any([each.is_detected for each in all_marks], axis=0)
    fit = Fit(values.expression, values.stderr, plan, is_detected)
    parts = []
    for number, contrast in enumerate(plan.contrasts):
        marks = all_marks[number] if all_marks else None
        if contrast.kind is Kind.F:
            columns = dict(zip(("F", "P.Value"), fit.f_test(number), strict=True))
        else:
            columns = _t_test(fit, number, _stretch(values, contrast, marks))
        if marks:
            columns |= marks.columns(columns)
        part = pd.DataFrame({"contrast": contrast.label, "AveExpr": fit.linear.average, **columns})
        parts.append(_ranked(part if rows is None else part.take(rows)))
    table = pd.concat(parts)
    first = ["contrast", *STATISTICS]
    others = sorted(set(table.columns) - {*first, "SE"})
    return GeneTable(table.reindex(columns=[*first, *others, "SE"]), fit)


def _ranked(part: pd.DataFrame) -> pd.DataFrame:
    """With adjusted p-values, which the genes that are not detected go without."""
    p_values = part["P.Value"].to_numpy()
    part["adj.P.Val"] = benjamini_hochberg(np.where(part.get("detected", True), p_values, np.nan))
    # P-values can all be missing, or tie at 0.
    size = part["F"] if "F" in part else part["logFC"].abs()
    return part.take(np.lexsort((-size, p_values)))


def _stretch(values: Values, contrast: Contrast, marks: Marks | None) -> Floats | None:
    """The change of a gene that is not there stays as it was tested."""
    if values.signal is None:
        return None
    own = np.any(contrast.groups, axis=0)
    factor = slope_of_signal(values.expression[own], values.signal[own])
    return np.where(marks.is_anywhere, factor, 1) if marks else factor


def _t_test(fit: Fit, number: int, stretch: Floats | None) -> dict[str, Any]:
    """The test is on the scale of expression, from which all sizes are carried over together."""
    (effect, unscaled), error = fit.effect(number), fit.error(number)
    factor = 1 if stretch is None else stretch
    change, unit = effect * factor, unscaled * factor
    # Against a threshold of 0, McCarthy and Smyth's test (2009) is the ordinary one.
    threshold = np.log2(fit.plan.min_fold)
    near, far = ((np.abs(change) + side * threshold) / unit for side in (-1, 1))
    p_value = error.tail(near) + error.tail(far) if threshold else 2 * error.tail(near)
    reach, spread = unit * error.reach, np.sqrt(error.variance)
    ends = (change - reach, change + reach) if stretch is None else widened(change, reach, stretch)
    return {
        "logFC": change,
        "SE": unit * spread,
        "CI.L": ends[0],
        "CI.R": ends[1],
        "t": np.sign(change) * np.maximum(near, 0) / spread + 0.0,
        "P.Value": np.minimum(p_value, 1),
    }
