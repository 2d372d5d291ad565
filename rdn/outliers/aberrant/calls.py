"""From p-values to calls, under OUTRIDER's column names."""

from enum import Enum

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
from rdn.outliers.shared_states import find_shared_states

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


class Findings:
    """What the p-values of the scored samples amount to.

    Matrices are (genes, samples). Methods that take `genes` and `samples` broadcast them.
    """

    def __init__(
        self,
        scored: ScoredSamples,
        options: AberrantOptions,
        has_bad_verdict: Bools,  # per sample
        symbols: list[str] | None,  # per gene
        candidates: Bools | None,
    ) -> None:
        self.scored, self.options, self.candidates = scored, options, candidates
        self.genes, self.symbols = scored.fit.preparation.genes, symbols
        groups, observed, p_values = scored.fit.groups, scored.observed, scored.predictions.p_values
        has_signal = len(groups[0].summary.signal_slope) and observed.signal is not None
        self.fold_change_scale = "signal" if has_signal else "expression"
        theta = np.array([each.model.theta for each in groups])  # (groups, genes)
        self.theta = theta if observed.is_counts else np.full(theta.shape, np.nan)

        self.adjusted = benjamini_yekutieli(p_values)
        if candidates is not None:
            self._among_candidates = benjamini_yekutieli(np.where(candidates, p_values, np.nan))
        replicates = Standing.FITTED_REPLICATE, Standing.SPARED_REPLICATE
        is_replicate = np.isin(scored.standing, replicates)
        self.states = find_shared_states(deviations_in(scored), is_replicate)
        self.in_state = np.zeros_like(self.adjusted, np.bool_)  # A shared state accounts for these.
        for state in self.states:
            self.in_state[np.ix_(state.genes, state.samples)] = True
        self.aberrant = self._called(options.alpha, options.min_z)
        self.suspicions = self._suspicions(has_bad_verdict)
        self.is_suspect = np.array([each is not None for each in self.suspicions])
        self.calls = self.calls_at(options.alpha, options.min_z)

    def _called(self, alpha: float, min_z: float) -> Bools:
        called = (self.adjusted <= alpha) & ~self.in_state
        if self.candidates is not None:  # A candidate can be called even inside a state.
            called |= self.candidates & (self.adjusted <= alpha)
            called |= self._among_candidates <= alpha * CANDIDATES_SHARE
        cells = true_cells(called)
        called[cells] = np.abs(self.z_scores(*cells)) >= min_z
        return called

    def _suspicions(self, has_bad_verdict: Bools) -> list[Suspicion | None]:
        """The first suspicion that holds of each sample."""
        genes, samples = map(np.arange, self.scored.observed.values.shape)
        cells = genes[:: max(len(genes) // 1000, 1), None], samples
        z = np.nan_to_num(self.z_scores(*cells)).clip(-4, 4)  # A few outliers are not noise.
        if self.scored.observed.is_counts:  # A silent gene's z-score only follows the depth.
            z[self._summary("mean_raw", *cells) == 0] = 0
        calls = ((self.adjusted <= AberrantOptions.alpha) & ~self.in_state).sum(axis=0)
        holds = {
            Suspicion.FAILED: self.scored.standing == Standing.FAILED,
            Suspicion.VERDICT: has_bad_verdict,
            Suspicion.NOISY: np.sqrt(np.mean(np.square(z), axis=0)) > 2,
            Suspicion.FLOODED: calls > max(_FLOOD_SHARE * len(genes), _FLOOD_CALLS),
        }
        return [next((why for why in holds if holds[why][each]), None) for each in samples]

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
            table["padjust_candidates"] = self._among_candidates[cells]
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
            ranks[own] = sum(ordered.searchsorted(wanted, side) for side in ("left", "right"))
        return (ranks + 1) / 2
