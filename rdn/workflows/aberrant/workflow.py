"""From files to calls: what ``rdn outliers aberrant`` and `rdn.aberrant_expression` both do."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Ints
from rdn.errors import InputError, blaming, check_choice, listed
from rdn.io.files import as_paths
from rdn.io.matrices.read import Source
from rdn.io.output_folder import OutputFolder, reserve_saved
from rdn.io.tables.sample_sheet import match_names
from rdn.io.tables.write import write_matrix
from rdn.normalization.quality.findings import Action
from rdn.normalization.quality.participation import Analysis, has_verdicts, takes_part
from rdn.notes import Notes
from rdn.outliers.aberrant import saved
from rdn.outliers.aberrant.calls import Findings
from rdn.outliers.aberrant.fit import MIN_SAMPLES, ScoredSamples, fit_cohort, score_against
from rdn.report import content
from rdn.workflows.aberrant import inputs, tables
from rdn.workflows.aberrant.options import AberrantOptions, split_names
from rdn.workflows.aberrant.result import AberrantResult, tell_of_findings, tell_of_fit
from rdn.workflows.matrix_input import LoadedMatrix, MatrixInput, load_matrix
from rdn.workflows.matrix_output import REPORT, claim, input_paths, open_folder, write_part_report

_MAX_UNASKED_PATIENTS = 10
_HOW_TESTED = {
    "linear": "; scaled per sample, then log2. If they are estimated counts, set --data counts",
    "methylation": "; turned into log2 odds",
}


def search_aberrant(given: MatrixInput, options: AberrantOptions) -> AberrantResult:
    """`rdn.aberrant_expression`, short of its `AnnData`, which the command line does not need."""
    check_choice("data", given.data, ("auto", "counts", "log", "linear", "methylation"))
    sources = [*given.sources, options.candidates, options.annotation]
    sources += [options.gtf, options.lengths, options.fit]
    files = ["calls.tsv", "shared_states.tsv", "untested_genes.tsv"]
    files += ["candidate_results.tsv"] * (options.candidates is not None)
    files += ["ranked_genes.tsv"] * bool(
        options.patient or options.hold_out or options.fit or options.candidates is not None
    )
    files += ["pvalues.tsv.gz"] * options.all_pvalues + [REPORT] * options.report
    with open_folder(options.out, "aberrant", files, sources, options.overwrite) as folder:
        target = None if options.save_fit is None else as_paths(options.save_fit)[0]
        if target and folder:
            folder.reserve_saved(target, saved.KIND)
        elif target:
            reserve_saved(target, saved.KIND, input_paths(sources))
        matrix, result = _search(given, options, folder)
        if target:
            saved.save_fit(result.findings.scored.fit, target)
            result.notes.tell(
                f"{target} holds the cohort's expression values, and only you can read it."
            )
        if folder is not None:
            _write(result, folder, given.matrix, matrix, options)
        return result


def _search(
    given: MatrixInput, options: AberrantOptions, folder: OutputFolder | None
) -> tuple[LoadedMatrix, AberrantResult]:
    fit = None if options.fit is None else saved.load_fit(options.fit)
    matrix = load_matrix(
        given,
        min_samples=1,
        unique_genes=True,
        keep_controls=fit is not None,
        like=inputs.reading_of(fit.preparation) if fit else None,
    )
    claim(folder, given.matrix, matrix.as_read)
    notes, names = matrix.notes, matrix.values.columns.tolist()
    patients = _named(options.patient, names, "--patient")
    held_out = _named(options.hold_out, names, "--hold-out")
    models = inputs.gene_models_for(matrix.values.index.tolist(), options.gtf, options.lengths)
    if fit is None:
        scored = _fit(matrix, held_out, models, options)
        reasons = scored.fit.preparation.untested
    else:
        data = inputs.measurements_of(matrix, fit.preparation.covariates)
        data, reasons = inputs.as_in_fit(data, fit.preparation)
        scored = score_against(fit, data, options.alternative)

    tested = len(scored.fit.preparation.genes)
    genes = [*scored.fit.preparation.genes, *reasons]
    symbols = inputs.symbols_for(genes, matrix, options.annotation)
    candidates = None
    if options.candidates is not None:
        candidates = inputs.match_candidates(options.candidates, names, genes, symbols, notes)
    found = Findings(
        scored,
        options.alpha,
        options.min_z,
        _has_bad_verdict(matrix),
        symbols and symbols[:tested],
        None if candidates is None else candidates.among(tested, len(names)),
    )
    tell_of_findings(found, notes, is_normalized=matrix.is_result)

    untested = tables.untested_table(reasons, matrix.values, symbols and symbols[tested:])
    results = {"calls": found.calls, "shared_states": tables.state_table(found)}
    results["untested_genes"] = untested
    if candidates is not None:
        results["candidate_results"] = tables.candidate_table(found, untested, candidates)
        _tell_of_untested_candidates(results["candidate_results"], notes)
    if not len(patients):
        patients = _implied_patients(held_out if fit is None else np.arange(len(names)), candidates)
    if len(patients):
        results["ranked_genes"] = tables.ranked_table(found, untested, patients)
    return matrix, AberrantResult(found, results, notes, models, matrix.samples)


def _fit(
    matrix: LoadedMatrix, named: Ints, models: pd.DataFrame | None, options: AberrantOptions
) -> ScoredSamples:
    held_out, notes = np.isin(np.arange(matrix.values.shape[1]), named), matrix.notes
    if (~held_out).sum() < MIN_SAMPLES:
        raise InputError(
            f"the fit has {(~held_out).sum()} samples, and needs {MIN_SAMPLES}; 30 or more are "
            "advisable. To score samples against a saved cohort, use --fit."
        )
    if options.method == "conditional" and has_verdicts(matrix.samples):
        faulty = ~takes_part(matrix.samples, Analysis.ABERRANT)
        if faulty.any() and (~held_out & ~faulty).sum() >= MIN_SAMPLES:
            held_out |= faulty
            arrays = listed(matrix.values.columns[faulty].tolist(), 10)
            notes.tell(f"Scored, but left out of the fit because of their verdicts: {arrays}.")
    scored = fit_cohort(
        inputs.measurements_of(matrix, split_names(options.covariates)),
        held_out,
        method=options.method,
        alternative=options.alternative,
        q=options.q,
        lengths=None if models is None else models["length"].to_numpy(float),
        min_fpkm=options.min_fpkm,
    )
    preparation = scored.fit.preparation
    how = _HOW_TESTED.get(matrix.kind, "")
    if matrix.kind == "log" and len(preparation.reference):
        how = "; shifted per sample to one brightness"
    notes.tell(
        f"{matrix.describe_kind()}{how}. Testing {len(preparation.genes):,} of "
        f"{len(matrix.values):,} genes"
        + ("; untested_genes.tsv has the others." if preparation.untested else ".")
    )
    tell_of_fit(scored, notes, replicates_advice=" Name them in --hold-out.")
    return scored


def _named(given: str | Iterable[str], names: list[str], option: str) -> Ints:
    with blaming(option):
        return np.unique(np.array(match_names(split_names(given), names), np.intp))


def _has_bad_verdict(matrix: LoadedMatrix) -> Bools:
    if not has_verdicts(matrix.samples):
        return np.zeros(matrix.values.shape[1], np.bool_)
    return (matrix.samples["action"] != Action.KEEP).to_numpy()


def _implied_patients(new: Ints, candidates: inputs.Candidates | None) -> Ints:
    """The `new` samples and those with candidates of their own, unless they are a whole cohort."""
    if candidates is not None and not candidates.is_panel:
        new = np.union1d(new, candidates.table["sample"])
    return new if len(new) <= _MAX_UNASKED_PATIENTS else new[:0]


def _tell_of_untested_candidates(results: pd.DataFrame, notes: Notes) -> None:
    results = results[results["reason"] != tables.TOO_FEW_READS]  # That is told of the sample.
    if untested := results["candidate"][results["status"] == tables.NOT_TESTED].unique().tolist():
        notes.warn(
            f"these candidates are not among the genes tested: {listed(untested, 10)}. "
            "candidate_results.tsv says why."
        )


def _write(
    result: AberrantResult,
    folder: OutputFolder,
    source: Source,
    matrix: LoadedMatrix,
    options: AberrantOptions,
) -> None:
    found, scored = result.findings, result.findings.scored
    settings = {
        name: "a data frame" if isinstance(value, pd.DataFrame) else value
        for name, value in vars(options).items()
    }
    with folder.staging(result.record(settings)) as staged:
        result.write_tables(staged)
        if options.report:
            page = content.of_aberrant(matrix.values, matrix.samples, found, result.tables)
            page.uns["notes"] = result.notes
            write_part_report(staged, folder, "aberrant", source, page)
        if options.all_pvalues:
            write_matrix(
                staged("pvalues.tsv.gz"),
                scored.predictions.p_values,
                header=["geneID", *scored.samples],
                row_names=found.genes,
                notation="scientific",
            )
