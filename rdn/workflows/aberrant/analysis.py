"""The search for aberrant expression, as ``rdn run`` and ``rdn outliers aberrant`` both make it."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools, Ints
from rdn.errors import blaming, listed
from rdn.io.tables.sample_sheet import match_names
from rdn.normalization.quality.findings import Action
from rdn.notes import Notes
from rdn.options.aberrant import AberrantOptions
from rdn.outliers.aberrant.calls import CALL_COLUMNS, Findings
from rdn.outliers.aberrant.fit import (
    MIN_SAMPLES,
    CohortFit,
    ScoredSamples,
    fit_cohort,
    score_against,
)
from rdn.parameters import values_of
from rdn.report import content
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure
from rdn.structure.participation import Purpose
from rdn.workflows.aberrant import inputs, tables
from rdn.workflows.aberrant.result import (
    AberrantResult,
    details_of,
    layers_of,
    tell_of_findings,
    tell_of_fit,
)
from rdn.workflows.outcome import Analysis, require

ABERRANT = Analysis(
    "aberrant values",
    "aberrant",
    {
        "calls.tsv": [*CALL_COLUMNS, "probes_agree", "agreeing_probes"],
        "shared_states.tsv": tables.STATE_COLUMNS,
        "untested_genes.tsv": tables.UNTESTED_COLUMNS,
    },
)
_MAX_UNASKED_PATIENTS = 10
_HOW_TESTED = {
    "linear": "; scaled per sample, then log2. If they are estimated counts, set --data counts",
    "methylation": "; turned into log2 odds",
}


def search_aberrant(
    data: Dataset, structure: Structure, options: AberrantOptions, fit: CohortFit | None = None
) -> AberrantResult:
    """Fit the cohort and call its aberrant values. With a saved `fit`, samples are only scored."""
    notes = data.notes
    is_new = _named(options.hold_out, data.names, "--hold-out") | bool(fit)
    is_original = structure.originals == np.arange(len(is_new))
    is_scored = is_new | is_original
    if not options.scores_faulty:
        is_scored = structure.taking_part(Purpose.ABERRANT)
        require(int(is_scored.sum()), MIN_SAMPLES)
    covariates = fit.preparation.covariates if fit else options.covariates
    own = inputs.samples_of(data, is_scored, covariates)
    patients: Ints = np.flatnonzero(_named(options.patient, own.names, "--patient"))
    models = inputs.gene_models_for(data.original.index.tolist(), options.gtf, options.lengths)
    if fit is None:
        held_out = is_new | _faulty(data, structure, is_original & ~is_new, options)
        scored = fit_cohort(
            own,
            held_out[is_scored],
            structure.groups[is_scored],
            structure.distances[np.ix_(is_scored, is_scored)],
            options,
            None if models is None else models["length"].to_numpy(float),
        )
        reasons = scored.fit.preparation.untested
        _tell_of_preparation(data, scored)
        tell_of_fit(scored, notes)
    else:
        rows, reasons = inputs.rows_for_fit(own, fit.preparation)
        scored = score_against(fit, own, rows, options.alternative)

    tested = len(scored.fit.preparation.genes)
    genes = [*scored.fit.preparation.genes, *reasons]
    symbols = inputs.symbols_for(genes, data)
    candidates = None
    if options.candidates is not None:
        candidates = inputs.match_candidates(options.candidates, own.names, genes, symbols, notes)
    found = Findings(
        scored,
        options,
        np.array([each.action is not Action.KEEP for each in structure.verdicts])[is_scored],
        symbols and symbols[:tested],
        None if candidates is None else candidates.among(tested, len(own.names)),
    )
    tell_of_findings(found, notes, is_normalized=data.is_result)

    untested = tables.untested_table(reasons, own.original, symbols and symbols[tested:])
    results = {"calls": _with_probes(found.calls, data, is_scored)}
    results |= {"shared_states": tables.state_table(found), "untested_genes": untested}
    if candidates is not None:
        results["candidate_results"] = tables.candidate_table(found, untested, candidates)
        _tell_of_untested_candidates(results["candidate_results"], notes)
    if not len(patients):
        patients = _implied_patients(np.flatnonzero(is_new[is_scored]), candidates)
    if len(patients):
        results["ranked_genes"] = tables.ranked_table(found, untested, patients)

    def add_to(annotated: AnnotatedMatrix, rows: Ints) -> None:
        content.add_aberrant(annotated, found, results)
        annotated.uns["near_calls"] = _with_probes(annotated.uns["near_calls"], data, is_scored)
        annotated.obs["AberrantBySample"] = 0
        annotated.obs.loc[is_scored, "AberrantBySample"] = found.aberrant.sum(axis=0)
        columns = rows[data.original.index.get_indexer(pd.Index(found.genes))]
        annotated.more_layers = partial(_whole_layers, found, annotated.shape, is_scored, columns)

    settings = {
        name: "a data frame" if isinstance(value, pd.DataFrame) else value
        for name, value in values_of(AberrantOptions, options).items()
    }
    files = {f"{name}.tsv": table for name, table in results.items()}
    sheet = content.known_of_samples(data)[is_scored]
    outcome = files, add_to, settings, details_of(found)
    return AberrantResult(*outcome, found=found, results=results, gene_models=models, sheet=sheet)


def _whole_layers(
    found: Findings, shape: tuple[int, int], is_scored: Bools, columns: Ints
) -> dict[str, Any]:
    """With the samples and genes that were not tested."""
    layers = layers_of(found)
    for name, values in layers.items():
        layers[name] = np.full(shape, False if name == "aberrant" else np.nan, values.dtype)
        layers[name][np.ix_(is_scored, columns)] = values
    return layers


def _faulty(data: Dataset, structure: Structure, cohort: Bools, options: AberrantOptions) -> Bools:
    """The arrays of the `cohort` that their verdicts keep out of a fit that can spare them."""
    is_faulty = cohort & ~structure.taking_part(Purpose.ABERRANT)
    is_faulty &= options.method == "conditional" and (cohort & ~is_faulty).sum() >= MIN_SAMPLES
    if options.scores_faulty and (arrays := np.array(data.names)[is_faulty].tolist()):
        data.notes.tell(
            f"Scored, but left out of the fit because of their verdicts: {listed(arrays, 10)}."
        )
    return is_faulty


def _tell_of_preparation(data: Dataset, scored: ScoredSamples) -> None:
    preparation = scored.fit.preparation
    how = _HOW_TESTED.get(data.kind, "")
    if data.kind == "log" and len(preparation.reference):
        how = "; shifted per sample to one brightness"
    if not data.is_result:
        data.notes.tell(f"{data.recognition}{how}.")
    if not data.is_result or preparation.untested:
        data.notes.tell(
            f"Testing {len(preparation.genes):,} of {len(data.original):,} genes"
            + ("; untested_genes.tsv has the others." if preparation.untested else ".")
        )


def _with_probes(calls: pd.DataFrame, data: Dataset, is_scored: Bools) -> pd.DataFrame:
    """The calls, with whether each one's probes agree, where the probes are at hand."""
    if data.count_probes is None:
        return calls
    genes = data.original.index.get_indexer(pd.Index(calls.geneID))
    samples = data.original.columns.get_indexer(pd.Index(calls.sampleID))
    agreeing, probes = data.count_probes(genes, samples, np.flatnonzero(is_scored))
    calls = calls.assign(
        probes_agree=np.where(2 * agreeing > probes, "yes", "no"),
        agreeing_probes=np.array(list(map("{} of {}".format, agreeing, probes)), object),
    )
    return calls.filter([*ABERRANT.tables["calls.tsv"], "symbol"])


def _named(given: Iterable[str], names: list[str], option: str) -> Bools:
    with blaming(option):
        return np.isin(np.arange(len(names)), match_names(list(given), names))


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
