"""The measures that rest on known concentrations."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rdn.arrays import Floats
from rdn.errors import InputError
from rdn.evaluation.ranking import roc_curve, sam
from rdn.evaluation.spike_design import ConcentrationStep, SpikeDesign

LIKE_SETS = 500


@dataclass
class SpikeScores:
    """Everything behind the table's numbers, which the figures show too."""

    log_concentration: Floats  # of each spike-in that is present on each array
    expression: Floats  # of the same
    roc: dict[str, list[Floats]] = field(default_factory=dict)  # by form, a curve per comparison
    # For each twofold change between replicate means: its level, log2 size and matched precision.
    changes: list[tuple[float, float, float]] = field(default_factory=list)

    def measures(self) -> dict[str, float]:
        measures = {f"roc50_{form}": float(np.mean(each)) for form, each in self.roc.items()}
        if self.changes:
            _, measures["mean_fold_change"], measures["matched_precision"] = np.nanmean(
                self.changes, axis=0
            ).tolist()
        if np.ptp(self.log_concentration) and np.ptp(self.expression):
            measures["slope"] = float(np.polyfit(self.log_concentration, self.expression, 1)[0])
            measures["r2"] = float(np.corrcoef(self.log_concentration, self.expression)[0, 1] ** 2)
        return measures


def score_spike_ins(
    expression: pd.DataFrame,
    design: SpikeDesign,
    *,
    stderr: pd.DataFrame | None = None,
    exclude: Collection[str] = (),
    drop_dimmest: float = 0,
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

    def compare(step: ConcentrationStep) -> None:
        direction = step.direction[usable & (step.direction != 0)]
        positives = spikes[usable & (step.direction != 0)]

        def rank(form: str, statistic: Floats) -> None:
            statistic = np.where(dropped, np.nan, statistic)
            curve = roc_curve(statistic[positives], statistic[negatives])
            scores.roc.setdefault(form, []).append(curve)

        pairs = design.single_pairs(step)
        first, second = values[step.first], values[step.second]
        change = second.mean(axis=0) - first.mean(axis=0)
        for a, b in pairs:
            rank("single", values[b] - values[a])
        if min(len(first), len(second)) >= 2:
            rank("sam", sam(first, second))
        rank("means", change)
        if variances is not None:
            for a, b in pairs:
                rank("single_z", (values[b] - values[a]) / np.sqrt(variances[a] + variances[b]))
            of_means = [variances[g].mean(axis=0) / len(g) for g in (step.first, step.second)]
            rank("means_z", change / np.sqrt(np.sum(of_means, axis=0)))

        middle = (first.mean(axis=0) + second.mean(axis=0)) / 2
        for spike, sign in zip(positives, direction, strict=True):
            alike = negatives[np.argsort(np.abs(middle[negatives] - middle[spike]))[:LIKE_SETS]]
            place = 1 + np.count_nonzero(~(np.abs(change[alike]) < abs(change[spike])))
            scores.changes.append((middle[spike], sign * change[spike], 1 / place))

    for step in design.steps():
        if step.direction[usable].any():
            compare(step)
    return scores
