"""Rules of the readers and searches that their larger tests would pass without."""

from threading import Thread

import numpy as np
import pandas as pd

import rdn
from benchmarks.planted.matrices import simulate_logs
from rdn.io.tables.numbers import from_texts, to_numbers
from rdn.notes import Notes, deferring
from rdn.simulation.cohorts import simulate_counts


def test_infinite_numbers_in_a_table_are_missing():
    cells = from_texts(["1.5", "Inf", "-Inf", "1e999"])
    np.testing.assert_array_equal(to_numbers([cells], 4)[:, 0], [1.5, np.nan, np.nan, np.nan])


def test_a_candidate_is_called_although_others_share_its_state():
    counts, carriers = simulate_counts(genes=600, samples=60), ["s7", "s8", "s9"]
    genes = counts.index[(counts.mean(axis=1) > 300) & (np.log1p(counts).std(axis=1) < 0.6)][:10]
    others = ~counts.columns.isin(carriers)
    counts.loc[genes, others] = np.random.default_rng(0).poisson(0.3, (10, 57))
    candidates = pd.DataFrame({"sample": ["s7"], "gene": [genes[1]]})
    calls = rdn.aberrant_expression(counts, candidates=candidates).uns["calls"]
    calls = calls[calls.geneID.isin(genes)]
    assert (calls.sampleID.tolist(), calls.geneID.tolist()) == (["s7"], [genes[1]])


def test_numbered_batches_are_levels_like_named_ones():
    logs, batch = simulate_logs(genes=300, samples=45), np.arange(45) % 3
    logs += np.random.default_rng(1).normal(size=(300, 3))[:, batch]

    def p_values(labels):
        sheet = pd.DataFrame({"sample": logs.columns, "batch": np.array(labels)[batch]})
        return rdn.aberrant_expression(logs, samples=sheet, covariates="batch").layers["pValue"]

    np.testing.assert_allclose(p_values(["1", "2", "3"]), p_values(["a", "b", "c"]))


def test_deferring_holds_back_only_its_own_thread(caplog):
    with caplog.at_level("INFO", "rdn"), deferring() as sayings:
        Notes().tell("held")
        other = Thread(target=Notes().tell, args=["at once"])
        other.start()
        other.join()
    assert [text for _, text, _ in sayings] == ["held"]
    assert caplog.messages == ["at once"]
