"""From a matrix to the table of changed genes: ``rdn compare``."""

from dataclasses import replace

import pandas as pd

from rdn.differential.plan import make_plan
from rdn.errors import InputError
from rdn.io.matrices.classes import Classes, decide_classes
from rdn.io.tables.columns import has_labels
from rdn.options.compare import CompareCommand
from rdn.plots.result_table import with_source
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure, describe
from rdn.workflows.compare.analysis import COMPARE, compare_groups, files_of, question_of
from rdn.workflows.doubts import with_doubts
from rdn.workflows.matrix_input import LoadedMatrix, load_matrix
from rdn.workflows.matrix_output import claim, gathering, open_folder, write_outcome
from rdn.workflows.next_steps import conclude


def compare_command(options: CompareCommand) -> pd.DataFrame:
    question_of(options)  # What is mistyped is refused before any file is read.
    with open_folder(options, COMPARE.part, files_of(options), options.sources) as folder:
        # Any other matrix than a result of rdn is taken whole, as limma takes it.
        loaded = load_matrix(options, min_samples=2, controls="if plain")
        claim(folder, options.matrix, loaded.as_read)
        data = _dataset(loaded, options)
        if options.genes and data.genes.columns.empty and data.original.index.is_unique:
            raise InputError("--genes needs gene names; give a table of them with --annotation")
        structure = describe(data)
        structure = with_doubts(data, structure, _labels_to_check(structure, options))
        outcome = compare_groups(data, structure, options, is_recorded=bool(folder))
        outcome = replace(outcome, findings=conclude(outcome.findings, "compare", options))
        page = gathering(data, structure, outcome)
        write_outcome(folder, options, data, outcome, page)
        return with_source(outcome.tables["compare.tsv"].set_index("gene"), page)


def _labels_to_check(structure: Structure, options: CompareCommand) -> list[str]:
    """The class, or else the columns of labels that are tested."""
    if structure.class_column:
        return [structure.class_column]
    try:
        plan = make_plan(question_of(options), structure.sheet, None, structure.measured)
    except InputError:  # The comparison will say what is wrong.
        return []
    return [k for k, each in plan.design.sheet.items() if k in plan.tested and has_labels(each)]


def _dataset(loaded: LoadedMatrix, options: CompareCommand) -> Dataset:
    notes = loaded.notes
    if loaded.kind == "counts":
        raise InputError(
            f"{loaded.label}: holds read counts. Counts need a model of their own, such as that of "
            "PyDESeq2 (https://pydeseq2.readthedocs.io). For intensities, set --data linear."
        )
    if options.equalize != "auto" and (loaded.is_result or loaded.kind not in ("log", "linear")):
        notes.warn("--equalize does nothing to methylation, or to a result of rdn.")
    # Only a slope is read from the signal, so a batch correction of the values does no harm.
    data = loaded.dataset(_classes(loaded, options), options.equalize, any_signal=True)
    if not data.is_result:
        notes.tell(f"{data.recognition}; {data.preparation}.")
    if data.kind == "methylation":
        notes.tell("So logFC is a difference of beta values; --data logit gives log2 odds.")
    return data


def _classes(loaded: LoadedMatrix, options: CompareCommand) -> Classes:
    """Where a design or a contrast names the columns, no class is needed, and none is guessed."""
    if options.class_column is None and (options.design or options.contrast):
        is_recorded = loaded.file.class_column and loaded.sheet is None
        return loaded.classes() if is_recorded else decide_classes(loaded.samples)
    classes = loaded.classes(options.class_column)
    if any(classes.labels):
        loaded.notes.tell(classes.describe())
    return classes
