"""The measures that rest on known concentrations."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rdn.arrays import Floats
from rdn.errors import InputError
from rdn.evaluation.ranking import roc_curve, sam
from rdn.evaluation.spike_design import ConcentrationStep, SpikeDesign

LIKE_SETS = 500
_FORMS = ("single", "sam", "means", "single_z", "means_z")


@dataclass
class SpikeScores:
    """Everything behind the table's numbers, which the figures show too."""

    log_concentration: Floats  # of each spike-in that is present on each array
    expression: Floats  # of the same
    roc: dict[str, list[Floats]] = field(default_factory=dict)  # by form, a curve per comparison
    # For each twofold change between replicate means: its level, log2 size and matched precision.
    changes: list[tuple[float, float, float]] = field(default_factory=list)

    def measures(self) -> dict[str, float]:
        """Each is NaN if it cannot be taken."""
        areas = {f"roc50_{form}": float(np.mean(self.roc.get(form, np.nan))) for form in _FORMS}
        _, change, precision = np.nanmean(self.changes, axis=0) if self.changes else [np.nan] * 3
        x, y, slope, r2 = self.log_concentration, self.expression, np.nan, np.nan
        if np.ptp(x) and np.ptp(y):
            slope, r2 = np.polyfit(x, y, 1)[0], np.corrcoef(x, y)[0, 1] ** 2
        fitted = {"mean_fold_change": change, "slope": slope, "r2": r2}
        return areas | fitted | {"matched_precision": precision}


def score_spike_ins(
    expression: pd.DataFrame,
    stderr: pd.DataFrame | None,
    design: SpikeDesign,
    exclude: Collection[str],
    drop_dimmest: float,
) -> SpikeScores:
    """Score (sets, arrays) log2 `expression`, whose arrays are the design's, in its order."""
    values = expression.to_numpy(float).T
    variances = None if stderr is None else np.square(stderr.to_numpy(float).T)
    spikes = expression.index.get_indexer(design.concentrations.columns)
    allowed = ~expression.index.isin(exclude)
    usable = (spikes >= 0) & allowed[spikes]
    negatives = np.flatnonzero(allowed & ~expression.index.isin(design.concentrations.columns))
    amounts = design.concentrations.to_numpy()
    present = usable & (amounts > 0) & np.isfinite(values[:, spikes])
    if not (present.any() and len(negatives)):
        first = design.concentrations.columns[0]
        raise InputError(f"the matrix needs spiked probe sets, such as {first}, and others")
    scores = SpikeScores(np.log2(amounts[present]), values[:, spikes][present])
    level = expression.mean(axis=1).to_numpy()
    dropped = level < np.nanquantile(level, drop_dimmest)
    for step in design.steps():
        if not (is_twofold := usable & (step.direction != 0)).any():
            continue
        for form, statistic in _statistics(design, step, values, variances):
            ranked = np.where(dropped, np.nan, statistic)
            curve = roc_curve(ranked[spikes[is_twofold]], ranked[negatives])
            scores.roc.setdefault(form, []).append(curve)
        before, after = values[step.first].mean(axis=0), values[step.second].mean(axis=0)
        change, middle = after - before, (before + after) / 2
        for spike, sign in zip(spikes[is_twofold], step.direction[is_twofold], strict=True):
            alike = negatives[np.argsort(np.abs(middle[negatives] - middle[spike]))[:LIKE_SETS]]
            place = 1 + np.count_nonzero(~(np.abs(change[alike]) < abs(change[spike])))
            scores.changes.append((middle[spike], sign * change[spike], 1 / place))
    return scores


def _statistics(
    design: SpikeDesign, step: ConcentrationStep, values: Floats, variances: Floats | None
) -> Iterator[tuple[str, Floats]]:
    """Each comparison that the step allows, by its form, with a statistic for each probe set."""
    singles = [("single", [a], [b]) for a, b in design.single_pairs(step)]
    for form, first, second in [*singles, ("means", list(step.first), list(step.second))]:
        change = values[second].mean(axis=0) - values[first].mean(axis=0)
        yield form, change
        if variances is not None:
            variance = sum(variances[each].mean(axis=0) / len(each) for each in (first, second))
            yield f"{form}_z", change / np.sqrt(variance)
        if min(len(first), len(second)) >= 2:
            yield "sam", sam(values[first], values[second])
