"""From files to a table and figures: what ``rdn evaluate`` and `rdn.evaluate` both do."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import pandas as pd

from rdn.evaluation.scoring import Scores, load_truth, score_matrix, tabulate
from rdn.io.matrices.read import Source
from rdn.io.tables.write import write_frame
from rdn.notes import Notes
from rdn.paths import StrPath
from rdn.plots.attachment import attach
from rdn.workflows.evaluation_input import labelled, load_matrices, load_set_names
from rdn.workflows.matrix_output import claim, make_record, open_folder, save_figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES = ("roc", "bias", "precision", "replicates", "batch_overlap")
_FILES = ("evaluation.tsv", *(f"{name}.png" for name in _FIGURES))


def evaluate_matrices(
    matrices: "Source | Iterable[Source] | Mapping[str, Source]",
    *,
    design: StrPath | pd.DataFrame | None,
    samples: StrPath | pd.DataFrame | None,
    exclude: StrPath | Iterable[StrPath],
    out: StrPath | None,
    overwrite: bool,
    drop_dimmest: float,
    scale: str,
    transpose: bool,
    id_column: str | None,
    class_column: str,
    batch_column: str | None,
    top: int,
) -> pd.DataFrame:
    matrices = labelled(matrices)
    inputs = [*matrices.values(), design, samples]
    with open_folder(out, "evaluation", _FILES, inputs, overwrite) as folder:
        notes = Notes()
        loaded = load_matrices(
            matrices, notes, scale=scale, transpose=transpose, id_column=id_column
        )
        first = next(iter(loaded.values())).expression
        claim(folder, inputs[0], first)
        truth = load_truth(
            first,
            design=design,
            samples=samples,
            class_column=class_column,
            batch_column=batch_column,
        )
        excluded = load_set_names(exclude, first.index)
        scores = {
            label: score_matrix(matrix, truth, exclude=excluded, drop_dimmest=drop_dimmest, top=top)
            for label, matrix in loaded.items()
        }
        table = attach(tabulate(scores), lambda: scores)
        if folder is not None:
            settings = {"drop_dimmest": drop_dimmest, "scale": scale, "top": top}
            with folder.staging(make_record(first.shape, settings, notes)) as staged:
                write_frame(staged("evaluation.tsv"), table.reset_index())
                save_figures(staged, _draw_figures(table, list(scores.values())))
        return table


def _draw_figures(table: pd.DataFrame, scores: list[Scores]) -> dict[str, "Figure"]:
    """Each for which there are results."""
    from rdn import figures

    spiked = [each.spike_ins for each in scores if each.spike_ins]
    drawn = {"replicates": figures.replicate_distances(table)}
    if spiked:
        drawn["bias"] = figures.spike_in_bias(table)
    if any(each.changes for each in spiked):
        drawn |= {"roc": figures.roc(table), "precision": figures.spike_in_ranks(table)}
    if any(each.overlap is not None for each in scores):
        drawn["batch_overlap"] = figures.batch_overlap(table)
    return drawn
