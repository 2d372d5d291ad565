"""From files to a table and figures: what ``rdn evaluate`` and `rdn.evaluate` both do."""

from contextlib import suppress

import pandas as pd

from rdn import figures
from rdn.errors import InputError
from rdn.evaluation.scoring import score_matrices, tabulate
from rdn.notes import Notes
from rdn.options.accuracy import EvaluateOptions
from rdn.plots.result_table import with_source
from rdn.workflows.evaluation_input import labelled, load_matrices, load_set_names
from rdn.workflows.matrix_output import claim, figure_file, open_folder
from rdn.workflows.outcome import Outcome

_FIGURES = {  # the function of `rdn.figures` that draws each file
    "roc.png": "roc",
    "bias.png": "spike_in_bias",
    "precision.png": "spike_in_ranks",
    "replicates.png": "replicate_distances",
    "batch_overlap.png": "batch_overlap",
}
_TABLE = "evaluation.tsv"


def evaluate_matrices(options: EvaluateOptions) -> pd.DataFrame:
    matrices = labelled(options.matrices)
    inputs = [*matrices.values(), options.design, options.samples]
    with open_folder(options, "evaluation", [_TABLE, *_FIGURES], inputs) as folder:
        notes = Notes()
        loaded = load_matrices(matrices, options, notes)
        first = next(iter(loaded.values())).expression
        claim(folder, inputs[0], first)
        scores = score_matrices(loaded, load_set_names(options.exclude, first.index), options)
        table = with_source(tabulate(scores), lambda: scores)
        if folder is not None:
            settings = {name: getattr(options, name) for name in ("drop_dimmest", "top", "scale")}
            outcome = Outcome({_TABLE: table.reset_index()}, settings=settings)
            for name, draw in _FIGURES.items():
                with suppress(InputError):  # There are no results for this figure.
                    outcome.files[name] = figure_file(getattr(figures, draw)(table))
            with folder.staging(outcome.record(first.shape, notes)) as staged:
                outcome.write_files(staged)
        return table
