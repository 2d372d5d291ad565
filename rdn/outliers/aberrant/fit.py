"""Fitting a cohort, group by group, and scoring samples against the fit."""

from dataclasses import dataclass, replace
from enum import IntEnum, auto

import numpy as np

from rdn.arrays import Bools, Floats, Ints, Strings, connected_parts
from rdn.errors import InputError, listed
from rdn.options.aberrant import AberrantOptions
from rdn.outliers.aberrant.autoencoder import AutoencoderFit, fit_autoencoder
from rdn.outliers.aberrant.conditional import ConditionalFit, fit_conditional
from rdn.outliers.aberrant.gene_summary import GeneSummary, summarize_genes
from rdn.outliers.aberrant.latent_size import choose_latent_size
from rdn.outliers.aberrant.observations import Observations, Predictions, row_means
from rdn.outliers.aberrant.preparation import Preparation, prepare
from rdn.structure.dataset import Dataset

MIN_SAMPLES = 10  # A group needs half as many, and can spare its replicates with half as many more.
_REPLICATE = 0.3  # of the squared distance between neighbours
# A library has failed if it has under this share of the cohort's reads, and of a typical gene under
# this many. Its logarithms are then mostly counting noise, from which nothing can be predicted.
_FAILED_SHARE, _FAILED_COUNT = 0.02, 10
_MOST_READS = 3e7  # Scaled values that imply more may only have been saved with many digits.
_BARE_SHARE, _BRIGHT = 0.25, 4  # of the genes that lie so far above the dimmest

_Part = tuple[Ints, Predictions]  # some samples, and what is predicted of them


class Standing(IntEnum):
    """How a sample stands to the fit. Only the first two are in it."""

    FITTED = auto()
    FITTED_REPLICATE = auto()
    SPARED_REPLICATE = auto()
    STRAY = auto()  # too unlike every group to be fitted with it
    NEW = auto()
    FAILED = auto()  # a library of too few reads, which is not tested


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
    """Samples as a fit predicts them. Matrices are (the fit's genes, samples)."""

    fit: CohortFit
    samples: list[str]
    observed: Observations
    predictions: Predictions
    group: Ints  # each sample's place in the fit's groups
    standing: Ints
    q_search: dict[int, float]

    @property
    def in_fit(self) -> Bools:
        return self.standing <= Standing.FITTED_REPLICATE


def fit_cohort(
    data: Dataset,
    held_out: Bools,
    tissues: Ints,
    distances: Floats,
    options: AberrantOptions,
    lengths: Floats | None,
) -> ScoredSamples:
    """Fit all but the `held_out` samples, and score all, given their structure."""
    reads, is_grainy = _implied_reads(data)
    usual_reads = min(float(np.quantile(reads, 0.75)), _MOST_READS)
    standing = _first_standing(data, held_out, is_grainy & (reads < _FAILED_SHARE * usual_reads))
    usable, is_default = standing == Standing.STRAY, options.method == "conditional"
    preparation, rows = prepare(data, usable, options, lengths)
    observed = preparation.observe(data, rows)
    _check_design(observed.design[usable], np.array(data.names)[usable])
    fewest = MIN_SAMPLES // 2 + observed.design.shape[1] - 1  # Each covariate costs a sample.
    fit, group = (
        CohortFit(replace(preparation, usual_reads=usual_reads), []),
        np.full(len(usable), -1),
    )
    parts: list[_Part] = []
    q_search: dict[int, float] = {}
    for samples in _members(np.where(is_default, tissues, 0), usable, fewest):
        replicates = samples[find_replicates(np.square(distances[np.ix_(samples, samples)]))]
        standing[samples], standing[replicates] = Standing.FITTED, Standing.FITTED_REPLICATE
        if is_default and len(samples) - len(replicates) >= 1.5 * MIN_SAMPLES:
            samples = np.setdiff1d(samples, replicates)
            standing[replicates] = Standing.SPARED_REPLICATE
        cohort, group[samples] = observed.samples(samples), len(fit.groups)
        model: ConditionalFit | AutoencoderFit
        if is_default:
            model, predictions = fit_conditional(cohort, options.alternative)
            centre = model.covariance.level
        else:
            size, q_search = choose_latent_size(cohort, options.q)
            model, predictions = fit_autoencoder(cohort, size, options.alternative)
            centre = row_means(cohort.logs())
        fit.groups.append(GroupFit(centre, model, summarize_genes(cohort, predictions)))
        parts.append((samples, predictions))
    predictions = _predict_the_rest(fit, observed, group, standing, parts, options.alternative)
    return ScoredSamples(fit, data.names, observed, predictions, group, standing, q_search)


def score_against(fit: CohortFit, data: Dataset, rows: Ints, alternative: str) -> ScoredSamples:
    """Score samples against a saved fit, whose genes are these `rows` of the data."""
    observed, group = fit.preparation.observe(data, rows), np.full(len(data.names), -1)
    values, means = observed.values, fit.groups[0].summary.mean_raw
    failed = _has_failed(values, means.sum()) if observed.is_counts else _is_bare(values, means)
    reads, is_grainy = _implied_reads(data)
    failed |= is_grainy & (reads < _FAILED_SHARE * fit.preparation.usual_reads)
    standing = np.where(failed, Standing.FAILED, Standing.NEW)
    predictions = _predict_the_rest(fit, observed, group, standing, [], alternative)
    return ScoredSamples(fit, data.names, observed, predictions, group, standing, {})


def _first_standing(data: Dataset, held_out: Bools, is_shallow: Bools) -> Ints:
    """A sample that could be fitted is a stray until a group takes it."""
    standing, values = np.where(held_out, Standing.NEW, Standing.STRAY), data.original.to_numpy()
    if data.kind != "counts":
        means = data.original.mean(axis=1).to_numpy()
        levels = np.log2(means.clip(0) + 1) if data.kind == "linear" else means
        standing[is_shallow | _is_bare(values, levels)] = Standing.FAILED
    elif not held_out.all():
        usual_reads = np.quantile(values.sum(axis=0, where=values > 0)[~held_out], 0.75)
        standing[_has_failed(values, usual_reads)] = Standing.FAILED
    if (usable := np.sum(standing == Standing.STRAY)) < MIN_SAMPLES:
        failed = np.array(data.names)[standing == Standing.FAILED].tolist()
        raise InputError(
            (f"{listed(failed)} had too few reads, so " if failed else "")
            + f"the fit has {usable} samples, and needs {MIN_SAMPLES}; 30 or more are advisable. "
            "To score samples against a saved cohort, use --fit."
        )
    return standing


def _has_failed(counts: Floats, usual_reads: float) -> Bools:
    failed = counts.sum(axis=0, where=counts > 0) < _FAILED_SHARE * usual_reads
    failed[failed] = np.nanmedian(counts[:, failed], axis=0) < _FAILED_COUNT
    return failed


def _implied_reads(data: Dataset) -> tuple[Floats, Bools]:
    """Each scaled library's depth, if its least step is one read; and whether many genes show so.

    That holds for counts per million, but not for TPM, in which a read's worth varies by gene.
    """
    if data.is_result or data.kind not in ("log", "linear"):
        return np.zeros(len(data.names)), np.zeros(len(data.names), bool)
    values = data.original.to_numpy()
    values = np.exp2(np.minimum(values, 64)) if data.kind == "log" else values
    above = values - np.fmin.reduce(values, axis=0)
    one_read = above.min(axis=0, where=above > 0, initial=np.inf)
    shares = [(above == level).mean(axis=0) for level in (0, one_read)]  # of no read, and of one
    return np.nansum(above, axis=0) / one_read, np.minimum(*shares) > _FAILED_SHARE


def _is_bare(values: Floats, levels: Floats) -> Bools:
    """Scaling hides a library's depth, but not that it lacks genes whose log2 `levels` are high."""
    count = max(np.sum(levels > np.nanmin(levels) + _BRIGHT), 20)
    is_lacking = values == np.fmin.reduce(values, axis=0)
    return is_lacking[np.argsort(-levels)[:count]].mean(axis=0) > _BARE_SHARE


def _check_design(design: Floats, names: Strings) -> None:
    samples, columns = design.shape
    if samples < (needed := MIN_SAMPLES + columns - 1):
        raise InputError(f"with these covariates, the fit needs {needed} samples")
    if np.linalg.matrix_rank(design) < columns:
        raise InputError("one covariate follows from the others; leave it out")
    leverage = np.square(np.linalg.qr(design)[0]).sum(axis=1)
    if leverage.max() > 0.999:
        raise InputError(f"no other sample shares the covariates of {names[leverage.argmax()]}")


def _members(tissues: Ints, usable: Bools, fewest: int) -> list[Ints]:
    """The samples of each fit, largest first. Strays and small tissues are pooled if enough."""
    sizes = np.bincount(tissues[usable] + 1, minlength=tissues.max() + 2)
    pools = np.where(sizes[tissues + 1] >= fewest, tissues, -1)
    members = [np.flatnonzero(usable & (pools == each)) for each in np.unique(pools)]
    return sorted((each for each in members if len(each) >= fewest), key=len, reverse=True)


def find_replicates(squares: Floats) -> list[int]:
    """The pairs and triples that lie much closer than a group's samples do, by squared distance.

    More than three that lie close together are a sort of their own, which the fit must learn.
    """
    usual = np.median(np.partition(squares, 1)[:, 1])
    parts = connected_parts(squares < _REPLICATE * usual)
    return [place for part in parts if len(part) in (2, 3) for place in part]


def _predict_the_rest(
    fit: CohortFit,
    observed: Observations,
    group: Ints,
    standing: Ints,
    parts: list[_Part],
    alternative: str,
) -> Predictions:
    """Give each sample outside the fit its nearest `group`, in place, and complete the `parts`."""
    if (outside := group < 0).any():
        logs = observed.samples(outside).logs()
        spreads = [np.nanvar(logs - each.centre[:, None], axis=0) for each in fit.groups]
        group[outside] = np.argmin(spreads, axis=0)
    for number, each in enumerate(fit.groups):
        is_stray = (group == number) & (standing == Standing.STRAY)
        is_new = (group == number) & outside & (standing != Standing.FAILED)
        if is_stray.sum() > 1:  # They may be of one sort, and then predict each other best.
            both = (group == number) & ~outside | is_stray
            together = fit_conditional(observed.samples(both), alternative)[1]
            own = Predictions(*(matrix[:, is_stray[both]] for matrix in together))
            parts.append((np.flatnonzero(is_stray), own))
            is_new &= ~is_stray
        if len(new := np.flatnonzero(is_new)):
            parts.append((new, each.model.score(observed.samples(new), alternative)))
    shape = observed.values.shape
    if parts and parts[0][1].expected.shape == shape:
        return parts[0][1]
    joined = Predictions(np.empty(shape, np.float32), np.full(shape, np.nan))
    for samples, part in parts:
        joined.expected[:, samples], joined.p_values[:, samples] = part
    # A failed library should spread its reads as its group does. Its size factor is corrected,
    # since a median of ratios overlooks the many zeros.
    for sample in np.flatnonzero(standing == Standing.FAILED):
        counts, mean = observed.values[:, sample], fit.groups[group[sample]].summary.mean_raw
        if observed.is_counts:
            observed.size[sample] = np.nansum(counts) / mean.sum(where=~np.isnan(counts))
        joined.expected[:, sample] = mean * observed.size[sample]
    return joined
