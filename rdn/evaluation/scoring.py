"""All measures for each of several matrices."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from rdn.arrays import Floats
from rdn.errors import InputError
from rdn.evaluation.latin_squares import recognize_design
from rdn.evaluation.reproducibility import batch_overlap, distance_auc, pair_distances
from rdn.evaluation.spike_design import LABEL_COLUMNS, SpikeDesign
from rdn.evaluation.spike_ins import SpikeScores, score_spike_ins
from rdn.io.tables.sample_sheet import (
    blaming_sheet,
    find_column,
    load_sheet,
    require_labels,
    sheet_for,
)
from rdn.notes import log
from rdn.paths import StrPath

MEASURES = [
    "roc50_single",
    "roc50_sam",
    "roc50_means",
    "roc50_single_z",
    "roc50_means_z",
    "mean_fold_change",
    "slope",
    "r2",
    "matched_precision",
    "replicate_auc",
    "batch_overlap",
]


@dataclass(frozen=True)
class Estimates:
    expression: pd.DataFrame  # (probe sets, arrays), in log2
    stderr: pd.DataFrame | None


@dataclass(frozen=True)
class Truth:
    """What is known of the arrays. The lists have a label for each."""

    design: SpikeDesign | None
    classes: list[str]
    batches: list[str] | None


@dataclass(frozen=True)
class Scores:
    measures: dict[str, float]
    spike_ins: SpikeScores | None
    distances: tuple[Floats, Floats]  # between replicates, and between other arrays
    overlap: Floats | None


def load_truth(
    matrix: pd.DataFrame,
    *,
    design: StrPath | pd.DataFrame | None = None,
    samples: StrPath | pd.DataFrame | None = None,
    class_column: str = "class",
    batch_column: str | None = None,
) -> Truth:
    arrays = list(matrix.columns)
    if design is None:
        spikes = recognize_design(arrays)
        named = list(spikes.concentrations.columns) if spikes else []
    else:
        table = load_sheet(design, numbers=matrix.index)
        with blaming_sheet(design, "the design"):
            spikes = SpikeDesign.from_table(table, matrix)
        named = [str(name) for name in table.columns if str(name).lower() not in LABEL_COLUMNS]
    if absent := [name for name in named if name not in matrix.index]:
        log.warning(
            "Warning: in the design but not the matrix, so not scored: %s.", ", ".join(absent)
        )
    if spikes and not any(spikes.steps()):
        log.warning(
            "No two groups of these arrays lie one twofold step apart, so there is no ROC50."
        )
    if samples is None:
        if spikes is None:
            raise InputError(
                f"{arrays[0]} is not named like a Latin Square array. Give the spike-ins' "
                "concentrations with --design, or the arrays' classes with --samples."
            )
        return Truth(spikes, list(map(str, spikes.groups)), None)

    sheet = sheet_for(arrays, samples)
    with blaming_sheet(samples):
        batched = batch_column is not None or find_column(sheet, "batch") is not None
        batches = require_labels(sheet, batch_column or "batch") if batched else None
        return Truth(spikes, require_labels(sheet, class_column), batches)


def score_matrix(
    matrix: Estimates,
    truth: Truth,
    *,
    exclude: Collection[str] = (),
    drop_dimmest: float = 0,
    top: int = 100,
) -> Scores:
    if not (0 <= drop_dimmest < 1 and top >= 1):
        raise InputError("drop-dimmest is a share from 0 to below 1, and top is at least 1")
    spike_ins = None
    if truth.design:
        spike_ins = score_spike_ins(
            matrix.expression,
            truth.design,
            stderr=matrix.stderr,
            exclude=exclude,
            drop_dimmest=drop_dimmest,
        )
    measures = spike_ins.measures() if spike_ins else {}
    values = matrix.expression.drop(index=list(exclude)).to_numpy().T
    distances = pair_distances(values, truth.classes)
    measures["replicate_auc"] = distance_auc(*distances)
    overlap = None
    if truth.batches:
        try:
            overlap = batch_overlap(values, truth.classes, truth.batches, top=top)
            measures["batch_overlap"] = float(overlap.mean())
        except InputError as reason:
            log.warning("Left out: %s.", reason)
    return Scores(measures, spike_ins, distances, overlap)


def tabulate(scores: dict[str, Scores]) -> pd.DataFrame:
    """A row per matrix, and a column per measure that could be taken."""
    table = pd.DataFrame([each.measures for each in scores.values()], list(scores), MEASURES)
    if table.isna().all(axis=None):
        raise InputError(
            "nothing can be measured: it takes spike-ins, or two classes and a replicate"
        )
    return table.dropna(axis=1, how="all").rename_axis("matrix")
