"""From p-values to calls, under OUTRIDER's column names."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats, Ints
from rdn.false_discovery import benjamini_yekutieli
from rdn.options.aberrant import AberrantOptions
from rdn.outliers.aberrant import CANDIDATES_SHARE
from rdn.outliers.aberrant.deviations import deviations_in
from rdn.outliers.aberrant.fit import ScoredSamples, Standing
from rdn.outliers.aberrant.gene_summary import corrected, fold_changes
from rdn.outliers.aberrant.observations import true_cells
from rdn.outliers.shared_states import SharedState, find_shared_states

CALL_COLUMNS = (
    *("geneID", "sampleID", "pValue", "padjust", "zScore", "l2fc", "rawcounts", "meanRawcounts"),
    *("normcounts", "meanCorrected", "theta", "aberrant", "AberrantBySample", "AberrantByGene"),
    *("padj_rank", "expected", "suspect_sample"),
)
_FLOOD_SHARE, _FLOOD_CALLS = 0.005, 10


class Suspicion(Enum):
    """Why a sample's calls may say more of the sample than of its genes."""

    FAILED = "there are too few reads to test any gene"
    VERDICT = "quality control found something unusual"
    NOISY = "the genes stray over twice as far as usual from their expected values"
    FLOODED = "over 0.5% of the genes are called"


@dataclass(frozen=True)
class Findings:
    """What the p-values of the scored samples amount to.

    Matrices are (genes, samples). Methods that take `genes` and `samples` broadcast them.
    """

    scored: ScoredSamples
    options: AberrantOptions
    has_bad_verdict: Bools  # per sample
    symbols: list[str] | None = None  # per gene
    candidates: Bools | None = None

    @property
    def genes(self) -> list[str]:
        return self.scored.fit.preparation.genes

    @property
    def fold_change_scale(self) -> str:
        has_line = len(self.scored.fit.groups[0].summary.signal_slope)
        return "signal" if has_line and self.scored.observed.signal is not None else "expression"

    @cached_property
    def adjusted(self) -> Floats:
        return benjamini_yekutieli(self.scored.predictions.p_values)

    @cached_property
    def adjusted_among_candidates(self) -> Floats:
        p_values = self.scored.predictions.p_values
        return benjamini_yekutieli(np.where(np.asarray(self.candidates), p_values, np.nan))

    @cached_property
    def states(self) -> list[SharedState]:
        replicates = Standing.FITTED_REPLICATE, Standing.SPARED_REPLICATE
        is_replicate = np.isin(self.scored.standing, replicates)
        return find_shared_states(deviations_in(self.scored), is_replicate)

    @cached_property
    def in_state(self) -> Bools:
        """The values that a shared state accounts for."""
        inside = np.zeros_like(self.adjusted, np.bool_)
        for state in self.states:
            inside[np.ix_(state.genes, state.samples)] = True
        return inside

    @cached_property
    def aberrant(self) -> Bools:
        return self._called(self.options.alpha, self.options.min_z)

    def _called(self, alpha: float, min_z: float) -> Bools:
        called = (self.adjusted <= alpha) & ~self.in_state
        if self.candidates is not None:  # A candidate can be called even inside a state.
            called |= self.candidates & (self.adjusted <= alpha)
            called |= self.adjusted_among_candidates <= alpha * CANDIDATES_SHARE
        cells = true_cells(called)
        called[cells] = np.abs(self.z_scores(*cells)) >= min_z
        return called

    @cached_property
    def suspicions(self) -> list[Suspicion | None]:
        """The first suspicion that holds of each sample."""
        genes, samples = map(np.arange, self.scored.observed.values.shape)
        cells = genes[:: max(len(genes) // 1000, 1), None], samples
        z = np.nan_to_num(self.z_scores(*cells)).clip(-4, 4)  # A few outliers are not noise.
        if self.scored.observed.is_counts:  # A silent gene's z-score only follows the depth.
            z[self._summary("mean_raw", *cells) == 0] = 0
        calls = ((self.adjusted <= AberrantOptions.alpha) & ~self.in_state).sum(axis=0)
        holds = {
            Suspicion.FAILED: self.scored.standing == Standing.FAILED,
            Suspicion.VERDICT: self.has_bad_verdict,
            Suspicion.NOISY: np.sqrt(np.mean(np.square(z), axis=0)) > 2,
            Suspicion.FLOODED: calls > max(_FLOOD_SHARE * len(genes), _FLOOD_CALLS),
        }
        return [next((why for why in holds if holds[why][each]), None) for each in samples]

    @property
    def is_suspect(self) -> Bools:
        return np.array([each is not None for each in self.suspicions])

    def _summary(self, name: str, genes: Ints, samples: Ints) -> Floats:
        by_group = np.array([getattr(each.summary, name) for each in self.scored.fit.groups])
        return by_group[self.scored.group[samples], genes]

    def _tested_changes(self, genes: Ints, samples: Ints) -> Floats:
        observed, expected = self.scored.observed, self.scored.predictions.expected
        cells = genes, samples
        changes = fold_changes(observed.values[cells], expected[cells], observed.is_counts)
        return np.where(self.scored.standing[samples] == Standing.FAILED, np.nan, changes)

    def z_scores(self, genes: Ints, samples: Ints) -> Floats:
        mean, sd = (self._summary(name, genes, samples) for name in ("change_mean", "change_sd"))
        return (self._tested_changes(genes, samples) - mean) / sd

    def fold_changes(self, genes: Ints, samples: Ints) -> Floats:
        """The log2 fold changes, on the `fold_change_scale`."""
        if (signal := self.scored.observed.signal) is None or self.fold_change_scale != "signal":
            return self._tested_changes(genes, samples)
        expected = self.scored.predictions.expected[genes, samples]
        expected = expected * self._summary("signal_slope", genes, samples)
        expected += self._summary("signal_intercept", genes, samples)
        return signal[genes, samples] - expected

    def corrected(self, genes: Ints, samples: Ints) -> Floats:
        observed, expected = self.scored.observed, self.scored.predictions.expected
        cells, typical = (genes, samples), self._summary("typical_expected", genes, samples)
        return corrected(observed.values[cells], expected[cells], typical, observed.is_counts)

    @cached_property
    def theta(self) -> Floats:
        """The dispersions as (groups, genes), which are NaN for continuous data."""
        theta = np.array([each.model.theta for each in self.scored.fit.groups])
        return theta if self.scored.observed.is_counts else np.full(theta.shape, np.nan)

    @cached_property
    def calls(self) -> pd.DataFrame:
        return self.calls_at(self.options.alpha, self.options.min_z)

    def calls_at(self, alpha: float, min_z: float) -> pd.DataFrame:
        table = self.describe(*true_cells(self._called(alpha, min_z)))
        return table.sort_values(["padjust", "pValue"], ignore_index=True)

    def describe(self, genes: Ints, samples: Ints) -> pd.DataFrame:
        """The `CALL_COLUMNS` of any values, with ``padjust_candidates`` and ``symbol`` if known."""
        scored, cells = self.scored, (genes, samples)
        values = scored.observed.values[cells]
        is_whole = scored.observed.is_counts and not (values % 1).any()
        columns = (
            np.array(self.genes, object)[genes],
            np.array(scored.samples, object)[samples],
            scored.predictions.p_values[cells],
            self.adjusted[cells],
            self.z_scores(*cells),
            self.fold_changes(*cells),
            values.astype(int) if is_whole else values,
            self._summary("mean_raw", *cells),
            self.corrected(*cells),
            self._summary("mean_corrected", *cells),
            self.theta[scored.group[samples], genes],
            self.aberrant[cells],
            self.aberrant.sum(axis=0)[samples],
            self.aberrant.sum(axis=1)[genes],
            self._ranks(*cells),
            scored.predictions.expected[cells],
            self.is_suspect[samples],
        )
        table = pd.DataFrame(dict(zip(CALL_COLUMNS, columns, strict=True)))
        if self.candidates is not None:
            table["padjust_candidates"] = self.adjusted_among_candidates[cells]
        if self.symbols is not None:
            table["symbol"] = np.array(self.symbols, object)[genes]
        return table

    def _ranks(self, genes: Ints, samples: Ints) -> Floats:
        """The rank of each adjusted p-value within its sample. Ties share their mean rank."""
        ranks = np.empty(len(genes))
        for sample in np.unique(samples):
            own, column = samples == sample, self.adjusted[:, sample]
            wanted = column[genes[own]]
            ordered = np.sort(column[column <= np.fmax.reduce(wanted)])
            ranks[own] = (
                ordered.searchsorted(wanted) + ordered.searchsorted(wanted, "right") + 1
            ) / 2
        return ranks
