"""From files to calls: what ``rdn outliers aberrant`` and `rdn.aberrant_expression` both do."""

from dataclasses import replace
from functools import partial

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.io.files import as_paths
from rdn.io.matrices.classes import Classes
from rdn.io.matrices.kinds import Reading
from rdn.io.output_folder import reserve_saved
from rdn.options.aberrant import AberrantCommand
from rdn.outliers.aberrant import saved
from rdn.report import content
from rdn.structure.dataset import Dataset
from rdn.structure.describe import describe
from rdn.workflows.aberrant.analysis import ABERRANT, search_aberrant
from rdn.workflows.aberrant.result import AberrantResult
from rdn.workflows.matrix_input import load_matrix
from rdn.workflows.matrix_output import claim, input_paths, open_folder, write_outcome
from rdn.workflows.outcome import matrix_file

_P_VALUES = "pvalues.tsv.gz"


def aberrant_command(options: AberrantCommand) -> AberrantResult:
    """`rdn.aberrant_expression`, short of its `AnnData`, which the command line does not need."""
    with open_folder(options, ABERRANT.part, _files(options), options.sources) as folder:
        target = None if options.save_fit is None else as_paths(options.save_fit)[0]
        if target and folder:
            folder.reserve_saved(target, saved.KIND)
        elif target:
            reserve_saved(target, saved.KIND, input_paths(options.sources))
        fit = None if options.fit is None else saved.load_fit(options.fit)
        is_for_counts = options.method == "autoencoder" or options.gtf or options.lengths
        like = Reading("counts") if is_for_counts else None
        if fit:  # One new sample shows too little of what its values are, so the cohort decides.
            cohort = fit.preparation
            like = Reading(cohort.kind, has_unmeasured_zeros=cohort.has_unmeasured_zeros)
        loaded = load_matrix(
            options,
            min_samples=1,
            unique_genes=True,
            controls="keep" if fit else "drop",
            like=like,
        )
        claim(folder, options.matrix, loaded.as_read)
        # Counts that show no noise of counting can be tested as intensities, but for their zeros.
        if loaded.reading.kind != "linear" or (loaded.as_read == 0).any(axis=None):
            loaded.kind  # noqa: B018 (it stops where the kind is in doubt)
        data = loaded.dataset(Classes([""] * loaded.values.shape[1]))
        structure = describe(replace(data))  # Its values, which the search does not use, then go.
        outcome = search_aberrant(data, structure, options, fit)
        found = outcome.found
        if target:
            saved.save_fit(found.scored.fit, target)
            data.notes.tell(
                f"{target} holds the cohort's expression values, and only you can read it."
            )
        if options.all_pvalues:
            p_values = found.scored.predictions.p_values
            frame = pd.DataFrame(p_values, found.genes, found.scored.samples, copy=False)
            outcome.files[_P_VALUES] = matrix_file(frame, "scientific", "geneID")
        write_outcome(folder, options, data, outcome, partial(_page, data, outcome))
        return outcome


def _files(options: AberrantCommand) -> list[str]:
    files = list(ABERRANT.tables)
    if options.candidates is not None:
        files.append("candidate_results.tsv")
    if options.patient or options.hold_out or options.fit or options.candidates is not None:
        files.append("ranked_genes.tsv")
    return [*files, _P_VALUES] if options.all_pvalues else files


def _page(data: Dataset, result: AberrantResult) -> AnnotatedMatrix:
    """This search shows the values on its own scale."""
    page = content.of_aberrant(data.original, result.sheet, result.found, result.results)
    page.uns["notes"] = data.notes
    return page
