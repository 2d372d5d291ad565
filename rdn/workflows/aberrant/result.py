"""A search's result: as notes, as files, and as an `AnnData`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rdn.errors import listed
from rdn.notes import Notes
from rdn.outliers.aberrant.autoencoder import AutoencoderFit
from rdn.outliers.aberrant.calls import Findings, Suspicion
from rdn.outliers.aberrant.fit import ScoredSamples, Standing
from rdn.outliers.aberrant.observations import gene_blocks
from rdn.report import content
from rdn.workflows.outcome import Outcome

if TYPE_CHECKING:
    from anndata import AnnData

_ADVISABLE = 30  # samples in a fit
_OF_STANDING = {
    Standing.STRAY: "Unlike all others, and so searched for aberrant values but left out of that "
    "fit: {}.",
    Standing.SPARED_REPLICATE: "{} look like replicates, which would hide the outliers that they "
    "share. They are scored, but left out of the fit.",
    Standing.FITTED_REPLICATE: "{} look like replicates, which hide the aberrant values that they "
    "share. To find those, name them in --hold-out of rdn outliers aberrant.",
}


@dataclass(frozen=True, kw_only=True)
class AberrantResult(Outcome):
    found: Findings
    results: dict[str, pd.DataFrame]  # the tables, by their keys in ``uns``
    gene_models: pd.DataFrame | None
    sheet: pd.DataFrame

    def to_anndata(self) -> "AnnData":
        from anndata import AnnData

        found, scored = self.found, self.found.scored
        by_sample = {
            "sizeFactor": scored.observed.size,
            "AberrantBySample": found.aberrant.sum(axis=0),
            "group": scored.group + 1,
            "suspect_sample": found.is_suspect,
            "suspect_reason": [each.value if each else "" for each in found.suspicions],
        }
        by_gene = {
            "theta": found.theta[0],
            "meanRawcounts": scored.fit.groups[0].summary.mean_raw,
            "AberrantByGene": found.aberrant.sum(axis=1),
        }
        genes = pd.DataFrame(by_gene, found.genes)
        if found.symbols is not None:
            genes["symbol"] = found.symbols
        settings = content.aberrant_settings(found, len(self.results["untested_genes"]))
        sheet = content.sheet_beside(self.sheet, scored.samples, by_sample)
        return AnnData(
            scored.observed.values.T,
            obs=pd.DataFrame(by_sample, scored.samples).join(sheet),
            var=genes if self.gene_models is None else genes.join(self.gene_models),
            layers=layers_of(found),
            uns={"data": scored.fit.preparation.kind, "aberrant": settings}
            | {"sheet_columns": sheet.columns.tolist()}
            | self.results
            | _of_autoencoder(scored),
        )


def details_of(found: Findings) -> dict[str, Any]:
    """The entries of ``aberrant.json``."""
    scored = found.scored
    return _of_autoencoder(scored) | {
        "genes": len(found.genes),
        "samples": len(scored.samples),
        "data": scored.fit.preparation.kind,
        "method": scored.fit.method,
        "fold_change_scale": found.fold_change_scale,
        "size_factors": dict(zip(scored.samples, scored.observed.size.tolist(), strict=True)),
        "groups": dict(zip(scored.samples, (scored.group + 1).tolist(), strict=True)),
    }


def layers_of(found: Findings) -> dict[str, NDArray[Any]]:
    """The layers of the result, each as (samples, genes)."""
    expected, p_values = found.scored.predictions
    layers = {"expected": expected, "pValue": p_values, "padjust": found.adjusted}
    genes, samples = map(np.arange, expected.shape)
    derived = {"normcounts": found.corrected, "zScore": found.z_scores, "l2fc": found.fold_changes}
    for name, derive in derived.items():
        layers[name] = np.empty(expected.shape, np.float32)
        for block in gene_blocks(expected):
            layers[name][block] = derive(genes[block, None], samples)
    return {name: values.T for name, values in (layers | {"aberrant": found.aberrant}).items()}


def _of_autoencoder(scored: ScoredSamples) -> dict[str, Any]:
    model, search = scored.fit.groups[0].model, scored.q_search
    if not isinstance(model, AutoencoderFit):
        return {}
    tried = {"q_search": {"q": list(search), "average_precision": list(search.values())}}
    fitted = {"q": model.q, "log_likelihood": model.log_likelihood, "converged": model.converged}
    return fitted | tried if search else fitted


def tell_of_fit(scored: ScoredSamples, notes: Notes) -> None:
    names, sizes = np.array(scored.samples), np.bincount(scored.group[scored.in_fit])
    if len(sizes) > 1:
        groups = (
            f"{size} such as {names[scored.in_fit & (scored.group == number)][0]}"
            for number, size in enumerate(sizes)
        )
        notes.tell(
            f"Aberrant values are sought within each of {len(sizes)} groups that are as distinct "
            f"as tissues: {listed(list(groups), 5)}."
        )
    for standing, sentence in _OF_STANDING.items():
        if meant := names[scored.standing == standing].tolist():
            say = notes.warn if standing is Standing.FITTED_REPLICATE else notes.tell
            say(sentence.format(listed(meant, 10)))
    if sizes[0] < _ADVISABLE:
        notes.explain(f"With only {sizes[0]} samples, only gross aberrant values will be found.")
    if isinstance(model := scored.fit.groups[0].model, AutoencoderFit):
        if model.converged:
            notes.tell(f"The autoencoder, with q = {model.q}, converged in {model.cycles} cycles.")
        else:
            notes.warn(f"The autoencoder, with q = {model.q}, did not converge.")


def tell_of_findings(found: Findings, notes: Notes, *, is_normalized: bool) -> None:
    names = np.array(found.scored.samples)
    if found.scored.fit.method == "autoencoder" and not found.scored.observed.is_counts:
        notes.warn(
            "this saved fit is an autoencoder of continuous values, which can make false calls in "
            "most samples. Fit the cohort again with the default method."
        )
    if found.scored.observed.noise is not None:
        notes.explain("The search for aberrant values allows for the standard error of each value.")
    if found.fold_change_scale == "signal":
        notes.explain("Aberrant values are tested on expression, and l2fc is on the signal scale.")
    elif is_normalized:
        notes.explain("There is no signal scale, so the l2fc of aberrant values is on expression.")
    for state in found.states:
        notes.tell(
            f"{listed(names[state.samples].tolist(), 10)} share a state in {len(state.genes):,} "
            "genes. It is one finding, in shared_states.tsv, and is not among the calls."
        )
    has_calls = found.aberrant.any(axis=0)
    for why in Suspicion:
        is_meant = np.array([each is why for each in found.suspicions])
        if why is Suspicion.VERDICT:  # It has been told already, and matters here only for calls.
            is_meant &= has_calls
        if suspects := names[is_meant].tolist():
            sequel = (
                "Such a library is left out of the fit, and marked in suspect_sample."
                if why is Suspicion.FAILED
                else "Calls there may come from the sample's quality or tissue and not from single "
                "genes, and are marked in suspect_sample."
            )
            notes.warn(f"{why.value} in {listed(suspects, 10)}. {sequel}")
