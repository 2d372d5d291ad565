"""Fitting a cohort, group by group, and scoring samples against the fit."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats, Ints
from rdn.errors import InputError, listed
from rdn.outliers.aberrant.autoencoder import AutoencoderFit, fit_autoencoder
from rdn.outliers.aberrant.conditional import ConditionalFit, fit_conditional
from rdn.outliers.aberrant.gene_summary import GeneSummary, summarize_genes
from rdn.outliers.aberrant.latent_size import choose_latent_size
from rdn.outliers.aberrant.observations import Observations, Predictions, row_means
from rdn.outliers.aberrant.preparation import Measurements, Preparation, prepare
from rdn.outliers.groups import find_replicates, some_genes, split_into_groups, squared_distances

MIN_SAMPLES = 10
_ROOMY = 15  # A group can spare its replicates if this many samples remain.
# A library has failed if it has under this share of the cohort's reads, and of a typical gene under
# this many. Its logarithms are then mostly counting noise, from which nothing can be predicted.
_FAILED_SHARE, _FAILED_COUNT = 0.02, 10


@dataclass(frozen=True)
class GroupFit:
    centre: Floats  # each gene's mean log, by which a new sample finds its group
    model: ConditionalFit | AutoencoderFit
    summary: GeneSummary


@dataclass(frozen=True)
class CohortFit:
    preparation: Preparation
    groups: list[GroupFit]  # largest first

    @property
    def method(self) -> str:
        return "conditional" if isinstance(self.groups[0].model, ConditionalFit) else "autoencoder"


@dataclass(frozen=True)
class ScoredSamples:
    """Matrices are (the fit's genes, samples)."""

    fit: CohortFit
    samples: list[str]
    observed: Observations
    signal: Floats | None  # if the fit has that scale too
    predictions: Predictions
    # Per sample:
    group: Ints  # its place in the fit's groups
    in_fit: Bools
    is_replicate: Bools
    is_stray: Bools  # too unlike every group to be fitted with it
    has_failed: Bools  # a library of too few reads, which is not tested
    q_search: dict[int, float] = field(default_factory=dict)


def fit_cohort(
    data: Measurements,
    held_out: Bools,
    *,
    method: str,
    alternative: str,
    q: int | str = "threshold",
    lengths: Floats | None = None,
    min_fpkm: float = 0,
) -> ScoredSamples:
    """The `held_out` samples are scored against the fit of the others."""
    if method == "autoencoder" and data.kind != "counts":
        raise InputError(
            f"the autoencoder is for counts, and would make false calls on {data.kind} values. "
            "Use the default, --method conditional."
        )
    has_failed = _has_failed(data, np.quantile(data.values.sum()[~held_out], 0.75))
    held_out = held_out | has_failed
    names, usable = data.values.columns.tolist(), np.flatnonzero(~held_out)
    if has_failed.any() and len(usable) < MIN_SAMPLES:
        raise InputError(
            f"{listed(data.values.columns[has_failed].tolist())} had too few reads, which leaves "
            f"{len(usable)} samples; the fit needs {MIN_SAMPLES}"
        )
    preparation = prepare(data, ~held_out, lengths, min_fpkm)
    data = data.in_order(
        data.values.index.get_indexer(pd.Index(preparation.genes)), preparation.genes
    )
    observed, signal = preparation.observe(data), _signal(data)
    _check_design(observed.design[usable], [names[each] for each in usable])
    distances = squared_distances(observed.genes(some_genes(len(observed.values))).logs())
    members: list[Ints] = [usable]
    if method == "conditional":
        members = split_into_groups(distances, usable, observed.design.shape[1] - 1)
    is_stray, is_replicate = ~held_out, np.zeros(len(names), np.bool_)
    group = np.full(len(names), -1)
    fits: list[GroupFit] = []
    parts: list[tuple[Ints, Predictions]] = []
    q_search: dict[int, float] = {}
    for samples in members:
        replicates = find_replicates(distances, samples, names)
        is_stray[samples], is_replicate[replicates] = False, True
        if method == "conditional" and len(samples) - len(replicates) >= _ROOMY:
            samples = np.setdiff1d(samples, replicates)
        cohort = observed.samples(samples)
        centre = row_means(cohort.logs(np.float32))
        model: ConditionalFit | AutoencoderFit
        if method == "conditional":
            model, predictions = fit_conditional(cohort, alternative)
        else:
            size, q_search = choose_latent_size(cohort, q)
            model, predictions = fit_autoencoder(cohort, size, alternative)
        summary = summarize_genes(
            cohort, predictions, None if signal is None else signal[:, samples]
        )
        group[samples] = len(fits)
        fits.append(GroupFit(centre, model, summary))
        parts.append((samples, predictions))
    in_fit, fit = group >= 0, CohortFit(preparation, fits)
    if not in_fit.all():
        group[~in_fit] = _nearest_groups(fit, observed.samples(~in_fit))
    is_new = ~in_fit & ~has_failed
    for number in np.flatnonzero(np.bincount(group[is_stray]) > 1):
        # Strays may be of one kind, and then predict each other better than their group does.
        samples = np.flatnonzero((group == number) & (in_fit | is_stray))
        together, own = (
            fit_conditional(observed.samples(samples), alternative)[1],
            is_stray[samples],
        )
        parts.append((samples[own], Predictions(*(each[:, own] for each in together))))
        is_new[samples] = False
    parts += _score_new(fit, observed, group, is_new, alternative)
    parts += _untested(fit, observed, group, has_failed)
    return ScoredSamples(
        fit,
        names,
        observed,
        signal,
        _joined(parts),
        group,
        in_fit,
        is_replicate,
        is_stray,
        has_failed,
        q_search,
    )


def score_against(fit: CohortFit, data: Measurements, alternative: str) -> ScoredSamples:
    """`data` has the fit's genes as its rows."""
    observed, names = fit.preparation.observe(data), data.values.columns.tolist()
    group, none = _nearest_groups(fit, observed), np.zeros(len(names), np.bool_)
    has_failed = _has_failed(data, fit.groups[0].summary.mean_raw.sum())
    parts = _score_new(fit, observed, group, ~has_failed, alternative)
    predictions = _joined(parts + _untested(fit, observed, group, has_failed))
    signal = _signal(data) if len(fit.groups[0].summary.signal_slope) else None
    return ScoredSamples(
        fit, names, observed, signal, predictions, group, none, none, none, has_failed
    )


def _has_failed(data: Measurements, usual_reads: float) -> Bools:
    failed = (data.values.sum().to_numpy() < _FAILED_SHARE * usual_reads) & (data.kind == "counts")
    failed[failed] = data.values.loc[:, failed].median() < _FAILED_COUNT
    return failed


def _untested(
    fit: CohortFit, observed: Observations, group: Ints, has_failed: Bools
) -> list[tuple[Ints, Predictions]]:
    """A failed library is expected to spread its reads as its group does, and gets no p-value.

    Its size factor is corrected in place, since a median of ratios overlooks the many zeros.
    """
    parts = []
    for sample in np.flatnonzero(has_failed):
        counts, mean = observed.values[:, sample], fit.groups[group[sample]].summary.mean_raw
        observed.size[sample] = np.nansum(counts) / mean.sum(where=~np.isnan(counts))
        expected = mean[:, None] * observed.size[sample]
        parts.append((np.array([sample]), Predictions(expected, np.full(expected.shape, np.nan))))
    return parts


def _signal(data: Measurements) -> Floats | None:
    return None if data.signal is None or data.kind != "log" else data.signal.to_numpy(float)


def _check_design(design: Floats, names: list[str]) -> None:
    samples, columns = design.shape
    if samples - columns + 1 < MIN_SAMPLES:
        raise InputError(
            f"with these covariates, the fit needs {MIN_SAMPLES + columns - 1} samples"
        )
    if np.linalg.matrix_rank(design) < columns:
        raise InputError("one covariate follows from the others; leave it out")
    leverage = np.square(np.linalg.qr(design)[0]).sum(axis=1)
    if leverage.max() > 0.999:
        raise InputError(f"no other sample shares the covariates of {names[leverage.argmax()]}")


def _nearest_groups(fit: CohortFit, new: Observations) -> Ints:
    logs = new.logs()
    distances = [np.nanvar(logs - each.centre[:, None], axis=0) for each in fit.groups]
    return np.array(distances).argmin(axis=0)


def _score_new(
    fit: CohortFit, observed: Observations, group: Ints, is_new: Bools, alternative: str
) -> list[tuple[Ints, Predictions]]:
    """The new samples of each group, and their predictions from its fit."""
    members = [np.flatnonzero(is_new & (group == number)) for number in range(len(fit.groups))]
    return [
        (samples, each.model.score(observed.samples(samples), alternative))
        for each, samples in zip(fit.groups, members, strict=True)
        if len(samples)
    ]


def _joined(parts: list[tuple[Ints, Predictions]]) -> Predictions:
    if len(parts) == 1:
        return parts[0][1]
    shape = len(parts[0][1].expected), sum(len(samples) for samples, _ in parts)
    joined = Predictions(np.empty(shape, np.float32), np.empty(shape))
    for samples, part in parts:
        joined.expected[:, samples], joined.p_values[:, samples] = part
    return joined
