"""Rules of the readers and searches that their larger tests would pass without."""

import numpy as np
import pandas as pd

import rdn
from benchmarks.planted.matrices import simulate_logs
from rdn.io.tables.numbers import from_texts, to_numbers
from rdn.outliers.samples.find import find_outlier_samples
from rdn.outliers.samples.mislabels import _fit_mixture
from rdn.simulation.cohorts import simulate_counts


def test_infinite_numbers_in_a_table_are_missing():
    cells = from_texts(["1.5", "Inf", "-Inf", "1e999"])
    np.testing.assert_array_equal(to_numbers([cells], 4)[:, 0], [1.5, np.nan, np.nan, np.nan])


def test_an_outlier_has_no_part_in_the_silhouettes_of_the_others():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(12, 200)) + rng.normal(size=(2, 200)).repeat(6, axis=0)
    values[0] += rng.normal(0, 10, 200)
    classes = ["a"] * 6 + ["b"] * 6
    whole, rest = (find_outlier_samples(values[n:], classes[n:]).table for n in (0, 1))
    assert whole.flag[0] == "outlier"
    np.testing.assert_allclose(whole.silhouette[1:], rest.silhouette, atol=1e-4)


def test_right_labels_rarely_pass_for_a_share_of_wrong_ones():
    """In 500 studies of 40 samples, whose classes lie two standard deviations apart."""
    places = np.random.default_rng(2).normal(size=(500, 40))
    second = np.arange(40) >= 20
    fits = (
        [_fit_mixture(each, second, np.ones(40), 0, share).log_likelihood for share in (0, 0.1)]
        for each in places + 2 * second
    )
    assert np.mean([some_wrong - all_right > 4 for all_right, some_wrong in fits]) < 0.01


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
