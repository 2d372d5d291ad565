"""All measures for each of several matrices."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from rdn.arrays import Floats
from rdn.errors import InputError
from rdn.evaluation.latin_squares import recognize_design
from rdn.evaluation.reproducibility import batch_overlap, pair_distances, replicate_auc
from rdn.evaluation.spike_design import LABEL_COLUMNS, SpikeDesign
from rdn.evaluation.spike_ins import SpikeScores, score_spike_ins
from rdn.io.tables import sample_sheet
from rdn.notes import log
from rdn.options.accuracy import EvaluateOptions
from rdn.options.shared import TableSource


@dataclass(frozen=True)
class Estimates:
    expression: pd.DataFrame  # (probe sets, arrays), in log2
    stderr: pd.DataFrame | None


@dataclass(frozen=True)
class Scores:
    measures: dict[str, float]
    spike_ins: SpikeScores | None
    distances: tuple[Floats, Floats]  # between replicates, and between other arrays
    overlap: Floats | None


def score_matrices(
    matrices: dict[str, Estimates], exclude: Collection[str], options: EvaluateOptions
) -> dict[str, Scores]:
    """The `matrices` all have the same probe sets and arrays."""
    if not (0 <= options.drop_dimmest < 1 and options.top >= 1):
        raise InputError("drop-dimmest is a share from 0 to below 1, and top is at least 1")
    first = next(iter(matrices.values())).expression
    design = load_design(first, options.design)
    classes, batches = _labels(list(first.columns), design, options)
    scores = {}
    for label, matrix in matrices.items():
        given, spike_ins, overlap = matrix.expression, None, None
        if design:
            spike_ins = score_spike_ins(given, matrix.stderr, design, exclude, options.drop_dimmest)
        measures = spike_ins.measures() if spike_ins else {}
        values = given.drop(index=list(exclude)).to_numpy().T
        distances = pair_distances(values, classes)
        measures["replicate_auc"] = replicate_auc(*distances)
        if batches:
            try:
                overlap = batch_overlap(values, classes, batches, top=options.top)
                measures["batch_overlap"] = float(overlap.mean())
            except InputError as reason:
                log.warning("Left out: %s.", reason)
        scores[label] = Scores(measures, spike_ins, distances, overlap)
    return scores


def load_design(matrix: pd.DataFrame, source: TableSource | None) -> SpikeDesign | None:
    """The spike-ins of a table, or else those of the Latin Square that the arrays are named for."""
    if source is None:
        design = recognize_design(matrix.columns)
        named = list(design.concentrations.columns) if design else []
    else:
        table = sample_sheet.load_sheet(source, numbers=matrix.index)
        with sample_sheet.blaming_sheet(source, "the design"):
            design = SpikeDesign.from_table(table, matrix)
        named = [str(name) for name in table.columns if str(name).lower() not in LABEL_COLUMNS]
    if absent := ", ".join(name for name in named if name not in matrix.index):
        log.warning("Warning: in the design but not the matrix, so not scored: %s.", absent)
    if design and not any(design.steps()):
        log.warning(
            "No two groups of these arrays lie one twofold step apart, so there is no ROC50."
        )
    return design


def _labels(
    arrays: list[str], design: SpikeDesign | None, options: EvaluateOptions
) -> tuple[list[str], list[str]]:
    """Each array's class, and its batch if there are any."""
    if options.samples is None:
        if design is None:
            raise InputError(
                f"{arrays[0]} is not named like a Latin Square array. Give the spike-ins' "
                "concentrations with --design, or the arrays' classes with --samples."
            )
        return list(map(str, design.groups)), []
    sheet, batch = sample_sheet.sheet_for(arrays, options.samples), options.batch_column
    with sample_sheet.blaming_sheet(options.samples):
        is_batched = batch is not None or sample_sheet.find_column(sheet, "batch") is not None
        batches = sample_sheet.require_labels(sheet, batch or "batch") if is_batched else []
        return sample_sheet.require_labels(sheet, options.class_column), batches


def tabulate(scores: dict[str, Scores]) -> pd.DataFrame:
    """A row per matrix, and a column per measure that could be taken."""
    table = pd.DataFrame([each.measures for each in scores.values()], list(scores))
    if table.isna().all(axis=None):
        raise InputError(
            "nothing can be measured: it takes spike-ins, or two classes and a replicate"
        )
    return table.dropna(axis=1, how="all").rename_axis("matrix")
