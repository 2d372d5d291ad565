"""What is written beside the calls: shared states, untested genes, and a laboratory's results."""

import numpy as np
import pandas as pd

from rdn.arrays import Ints
from rdn.outliers.aberrant.calls import Findings
from rdn.outliers.aberrant.fit import Standing
from rdn.workflows.aberrant.inputs import Candidates

STATE_COLUMNS = ("state", "samples", "genes", "up", "down")
UNTESTED_COLUMNS = ("geneID", "symbol", "reason", "highest_value", "highest_in")
NOT_TESTED, TOO_FEW_READS = "not tested", "the sample has too few reads"
_NUMBERS = ["pValue", "padjust", "padjust_candidates", "zScore", "l2fc", "rawcounts", "expected"]


def state_table(found: Findings) -> pd.DataFrame:
    """A row per state, with its genes by symbol where that is known."""
    symbols = found.symbols or found.genes
    names = np.array([symbol or gene for symbol, gene in zip(symbols, found.genes, strict=True)])
    rows = [
        (
            number,
            ",".join(found.scored.samples[each] for each in state.samples),
            len(state.genes),
            ",".join(names[state.genes[state.is_up]]),
            ",".join(names[state.genes[~state.is_up]]),
        )
        for number, state in enumerate(found.states, 1)
    ]
    kinds = dict(zip(STATE_COLUMNS, (int, str, int, str, str), strict=True))
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def untested_table(
    reasons: dict[str, str], values: pd.DataFrame, symbols: list[str] | None
) -> pd.DataFrame:
    """The untested genes. A highest value shows a silent gene that is active in one sample."""
    rows = values.loc[list(reasons)]
    highest = np.nan_to_num(rows.to_numpy(), nan=-np.inf).argmax(axis=1)
    columns = (
        np.array(list(reasons), str),
        np.array(symbols or [""] * len(reasons), str),
        np.array(list(reasons.values()), str),
        rows.max(axis=1).to_numpy(),
        np.where(rows.max(axis=1) > rows.min(axis=1), values.columns[highest].to_numpy(str), ""),
    )
    return pd.DataFrame(dict(zip(UNTESTED_COLUMNS, columns, strict=True)))


def ranked_table(found: Findings, untested: pd.DataFrame, patients: Ints) -> pd.DataFrame:
    """Every gene of each patient, the most surprising first."""
    genes = np.arange(len(found.genes) + len(untested))
    table = _results(found, untested, np.tile(genes, len(patients)), patients.repeat(len(genes)))
    table.insert(1, "rank", table.groupby("sampleID", sort=False).cumcount() + 1)
    table["rank"] = table["rank"].where(table["status"] != NOT_TESTED)
    return table.reset_index(drop=True)


def candidate_table(
    found: Findings, untested: pd.DataFrame, candidates: Candidates
) -> pd.DataFrame:
    genes, samples = (candidates.table[name].to_numpy() for name in ("gene", "sample"))
    table = _results(found, untested, genes, samples)
    table.insert(1, "candidate", candidates.table["candidate"])
    return table.reset_index(drop=True)


def _results(found: Findings, untested: pd.DataFrame, genes: Ints, samples: Ints) -> pd.DataFrame:
    """Results by sample and p-value. `genes` count through the tested, then the `untested`."""
    tested = np.flatnonzero((genes >= 0) & (genes < len(found.genes)))
    cells = genes[tested], samples[tested]
    numbers = found.describe(*cells).set_axis(tested).reindex(range(len(genes)))
    reasons = ["it has no value in this sample"] * len(found.genes)
    reasons += [*untested["reason"], "it is not in the matrix"]
    status = np.full(len(genes), NOT_TESTED, object)
    status[tested] = np.select(
        [np.isnan(found.adjusted[cells]), found.aberrant[cells], found.in_state[cells]],
        [NOT_TESTED, "aberrant", "shared state"],
        "normal",
    )
    reason = np.array(reasons, object)[genes]
    reason[tested[found.scored.standing[cells[1]] == Standing.FAILED]] = TOO_FEW_READS
    table = pd.DataFrame(
        {
            "sampleID": np.array(found.scored.samples)[samples],
            "geneID": np.array([*found.genes, *untested["geneID"], ""])[genes],
            "status": status.astype(str),
            "reason": np.where(status == NOT_TESTED, reason, ""),
        }
    )
    if found.symbols is not None:
        table.insert(2, "symbol", np.array([*found.symbols, *untested["symbol"], ""])[genes])
    table = table.join(numbers.filter(_NUMBERS)).assign(suspect_sample=found.is_suspect[samples])
    return table.iloc[np.lexsort((table["pValue"], samples))]
