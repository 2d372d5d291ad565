"""From files to a table and figures: what ``rdn evaluate`` and `rdn.evaluate` both do."""

from contextlib import suppress

import pandas as pd

from rdn import figures
from rdn.errors import InputError
from rdn.evaluation.scoring import score_matrices, tabulate
from rdn.io.tables.write import write_frame
from rdn.notes import Notes
from rdn.options.accuracy import EvaluateOptions
from rdn.plots.result_table import with_source
from rdn.workflows.evaluation_input import labelled, load_matrices, load_set_names
from rdn.workflows.matrix_output import claim, open_folder, save_figures
from rdn.workflows.outcome import make_record

_FIGURES = {  # the function of `rdn.figures` that draws each file
    "roc": "roc",
    "bias": "spike_in_bias",
    "precision": "spike_in_ranks",
    "replicates": "replicate_distances",
    "batch_overlap": "batch_overlap",
}
_FILES = ("evaluation.tsv", *(f"{name}.png" for name in _FIGURES))


def evaluate_matrices(options: EvaluateOptions) -> pd.DataFrame:
    matrices = labelled(options.matrices)
    inputs = [*matrices.values(), options.design, options.samples]
    with open_folder(options, "evaluation", _FILES, inputs) as folder:
        notes = Notes()
        loaded = load_matrices(matrices, options, notes)
        first = next(iter(loaded.values())).expression
        claim(folder, inputs[0], first)
        scores = score_matrices(loaded, load_set_names(options.exclude, first.index), options)
        table = with_source(tabulate(scores), lambda: scores)
        if folder is not None:
            settings = {name: getattr(options, name) for name in ("drop_dimmest", "top", "scale")}
            record = make_record(first.shape, settings, notes)
            with folder.staging(record) as staged:
                write_frame(staged("evaluation.tsv"), table.reset_index())
                drawn = {}
                for name, function in _FIGURES.items():
                    with suppress(InputError):  # There are no results for this figure.
                        drawn[name] = getattr(figures, function)(table)
                save_figures(staged, drawn)
        return table
