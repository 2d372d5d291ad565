import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rdn
from benchmarks import aberrant as benchmark
from benchmarks.planted.counts import EVENTS, halve_counts, plant_events
from benchmarks.planted.gene_nulls import NULLS
from benchmarks.planted.matrices import simulate_logs
from rdn import InputError, figures
from rdn.false_discovery import benjamini_yekutieli
from rdn.io.genes.gtf import read_gtf
from rdn.outliers.aberrant import autoencoder
from rdn.outliers.aberrant.conditional import fit_conditional
from rdn.outliers.aberrant.fit import find_replicates
from rdn.outliers.aberrant.likelihoods import NegativeBinomial, StudentT
from rdn.outliers.aberrant.observations import Observations, t_p_value
from rdn.outliers.aberrant.saved import load_fit
from rdn.outliers.level_noise import fit_tails
from rdn.simulation.cohorts import simulate_counts

COUNTS = simulate_counts(genes=600, samples=60)
LOGS = simulate_logs(genes=600, samples=60)
BRIGHT = COUNTS.index[(COUNTS.mean(axis=1) > 300) & (np.log1p(COUNTS).std(axis=1) < 0.6)][1:]
LEVEL_DEPENDENT = ["Additive noise", "Additive noise, as log2", "Cut off at a floor"]
methods = pytest.mark.parametrize("method", benchmark.METHODS)
methods_and_data = pytest.mark.parametrize(
    ("method", "data"),
    [("conditional", COUNTS), ("conditional", LOGS), ("autoencoder", COUNTS)],
    ids=["counts", "continuous", "autoencoder"],
)


def spoiled(data, gene=BRIGHT[0], sample="s7", log2=-5):
    data = data.copy()
    value = data.loc[gene, sample]
    data.loc[gene, sample] = value + log2 if (data % 1).any(axis=None) else round(value * 2.0**log2)
    return data


def top(result):
    return tuple(result.uns["calls"].iloc[0, :2])


def observations(values, is_counts):
    samples = values.shape[1]
    return Observations(np.asarray(values), is_counts, np.ones(samples), np.ones((samples, 1)))


@given(st.integers(0, 1000))
def test_adjustment_agrees_with_scipy(seed):
    p = np.random.default_rng(seed).random((40, 3)).round(2) ** 4
    p[:5, 0] = np.nan
    found = benjamini_yekutieli(p)
    np.testing.assert_allclose(found[5:, 0], stats.false_discovery_control(p[5:, 0], method="by"))
    np.testing.assert_allclose(found[:, 1:], stats.false_discovery_control(p[:, 1:], method="by"))


def test_likelihoods_agree_with_scipy():
    counts, mean, theta = (
        np.array([[0.0, 3, 50, 4000]]),
        np.array([[2.0, 3, 400, 90]]),
        np.array([[7.0]]),
    )
    ours, theirs = (
        NegativeBinomial(observations(counts, True)),
        stats.nbinom(theta, theta / (theta + mean)),
    )
    assert ours.log_likelihood(np.log(mean), theta) == pytest.approx(theirs.logpmf(counts).sum())
    np.testing.assert_allclose(ours.p_values(np.log(mean), theta, "less"), theirs.cdf(counts))
    np.testing.assert_allclose(ours.p_values(np.log(mean), theta, "greater"), theirs.sf(counts - 1))
    ours, theirs = StudentT(observations(counts, False), 5), stats.t(5, mean, np.sqrt(theta))
    np.testing.assert_allclose(ours.p_values(mean, theta, "greater"), theirs.sf(counts))


def test_autoencoder_without_factors_is_statsmodels_regression(monkeypatch):
    monkeypatch.setattr(autoencoder, "_TOLERANCE", 1e-10)
    fit, _ = autoencoder.fit_autoencoder(observations(COUNTS[:5], True), 0, "both")
    for gene, counts in enumerate(COUNTS[:5].to_numpy()):
        mean, alpha = sm.NegativeBinomial(counts, np.ones(60)).fit(disp=0, maxiter=200).params
        assert (fit.effects[gene, 0], fit.theta[gene]) == pytest.approx((mean, 1 / alpha), rel=5e-3)


@pytest.mark.parametrize("freedom", [3, 11.5, 100])
def test_interpolated_tails_agree_with_scipy(freedom):
    z = np.append(np.random.default_rng(0).standard_cauchy(999).clip(-300, 300), [0, np.nan])
    np.testing.assert_allclose(t_p_value(z, freedom, "less"), stats.t.cdf(z, freedom), rtol=1e-6)
    np.testing.assert_allclose(t_p_value(z, freedom, "both"), 2 * stats.t.sf(abs(z), freedom), 1e-6)


@pytest.mark.parametrize("gene", [0, 7, 599])
def test_expected_values_are_a_ridge_regression_on_the_other_samples_and_genes(gene):
    logs = LOGS.to_numpy()[:, :20]
    fit, predictions = fit_conditional(observations(logs, False), "both")
    stratum = fit.covariance.stratum[gene]
    gene_weights = fit.covariance.gene_weights[stratum] * (np.arange(600) != gene)
    weighted = (logs - logs.mean(axis=1, keepdims=True)) * np.sqrt(gene_weights)[:, None]
    others, target = weighted[:, 1:], weighted[:, 0]
    # Least squares with weights that sum to one, through a Lagrange multiplier.
    products = others.T @ others + fit.covariance.ridge[stratum] * np.eye(19)
    system = np.block([[products, np.ones((19, 1))], [np.ones(19), 0]])
    weights = np.linalg.solve(system, np.append(others.T @ target, 1))[:-1]
    assert predictions.expected[gene, 0] == pytest.approx(logs[gene, 1:] @ weights, abs=1e-3)


@methods_and_data
def test_a_planted_value_is_the_top_call(data, method):
    result = rdn.aberrant_expression(spoiled(data), method=method)
    assert top(result) == (BRIGHT[0], "s7")
    assert len(result.uns["calls"]) <= 6
    assert result.uns["calls"].l2fc[0] < -2
    upward = rdn.aberrant_expression(spoiled(data), method=method, alternative="greater")
    assert upward["s7", BRIGHT[0]].layers["pValue"].item() > 0.99


@pytest.mark.parametrize("samples", [30, 200])
@pytest.mark.parametrize("simulate", [simulate_counts, simulate_logs])
def test_p_values_are_uniform_without_outliers(simulate, samples):
    result = rdn.aberrant_expression(simulate(genes=2000, samples=samples, seed=50))
    assert stats.kstest(result.layers["pValue"].ravel(), "uniform").statistic < 0.03
    assert np.mean(result.layers["pValue"] < 0.001) < 0.002
    assert np.mean(result.obs.AberrantBySample > 0) <= 0.05


@pytest.mark.parametrize("kind", LEVEL_DEPENDENT)
def test_noise_that_depends_on_the_level_keeps_the_error_rate(kind):
    values = benchmark.without_outliers(kind, genes=2000, samples=60, seed=50)
    result = rdn.aberrant_expression(values, data=NULLS[kind][0], hold_out=values.columns[:20])
    assert np.mean(result.obs.AberrantBySample > 0) <= 0.05
    assert result.uns["shared_states"].empty


def test_a_bright_gene_that_falls_into_additive_noise_is_called(tmp_path):
    values = benchmark.without_outliers("Additive noise", genes=2000, samples=40, seed=50)
    gene = (values.std(axis=1) / values.mean(axis=1))[values.mean(axis=1) > 1000].idxmin()
    values.loc[gene, "s0"] = 20
    assert top(rdn.aberrant_expression(values, data="linear")) == (gene, "s0")
    rdn.aberrant_expression(values.drop(columns="s0"), data="linear", save_fit=tmp_path / "fit")
    calls = rdn.aberrant_expression(values[["s0"]], data="linear", fit=tmp_path / "fit").uns[
        "calls"
    ]
    assert calls.geneID.tolist() == [gene]


@pytest.mark.parametrize("samples", [20, 40])
def test_many_outliers_do_not_pass_for_a_heavy_tail(samples):
    values = benchmark.without_outliers("Normal", genes=2000, samples=samples, seed=51)
    rng = np.random.default_rng(51)
    planted = rng.random(values.shape) < 0.01
    planted &= planted.cumsum(axis=1) == 1
    values += planted * rng.choice([-10, 10], values.shape)
    result = rdn.aberrant_expression(values, data="log")
    _, precision, recall = benchmark.score(result, planted)
    assert min(precision, recall) > 0.95


def test_a_gross_rise_of_a_dim_probe_set_is_called_in_rma_values(affy):
    values = benchmark.read(affy / "reference/brain_rma.tsv.gz")
    dim = values.index[values.mean(axis=1) < values.mean(axis=1).median()][:4800:300]
    for gene, sample in zip(dim, values.columns, strict=True):
        values.loc[gene, sample] += 5
    assert rdn.aberrant_expression(values).uns["calls"].geneID.isin(dim).sum() >= 14


def test_default_beats_the_peers(outlier_data):
    best_peer = benchmark.read(outlier_data / "gtex_injected/peers.tsv").average_precision.max()
    assert benchmark.on_peers_data(outlier_data, "conditional")[0] > best_peer + 0.02


def test_half_a_dose_is_called(outlier_data):
    counts, planted = halve_counts(
        benchmark.read(outlier_data / "gtex/gtex_counts.tsv.gz"), seed=50
    )
    found, others = benchmark.count_calls(counts, planted, "conditional")
    assert found >= 0.45 * 360
    assert others <= 90


@pytest.mark.parametrize("kind", EVENTS)
def test_planted_events_are_found(kind):
    counts, planted = plant_events(COUNTS, kind, events=60)
    np.testing.assert_array_equal(counts != COUNTS, planted)
    result = rdn.aberrant_expression(counts)
    assert benchmark.score(result, planted)[0] > 0.6
    assert (result.layers["aberrant"].T & ~planted).sum() <= 0.05 * 60


@methods_and_data
def test_held_out_samples_and_saved_fits(data, method, tmp_path):
    data, new = spoiled(data), [f"s{n}" for n in range(1, 11)]
    together = rdn.aberrant_expression(data, method=method, hold_out=new)
    assert top(together) == (BRIGHT[0], "s7")
    assert np.mean(together[new].layers["pValue"] < 0.05) == pytest.approx(
        0.05, abs=0.015 if method == "conditional" else 0.045
    )

    rdn.aberrant_expression(data.drop(columns=new), method=method, save_fit=tmp_path / "fit")
    alone = rdn.aberrant_expression(data[["s7"]][::-1], fit=tmp_path / "fit")
    for layer in ("pValue", "zScore", "normcounts"):
        np.testing.assert_allclose(
            alone.layers[layer], together["s7"].layers[layer], rtol=2e-3, atol=1e-4
        )
    assert top(rdn.aberrant_expression(data[["s7"]][:500], fit=tmp_path / "fit")) == (
        BRIGHT[0],
        "s7",
    )
    with pytest.raises(InputError, match="lacks 50% of the fit's genes"):
        rdn.aberrant_expression(data[["s7"]][:300], fit=tmp_path / "fit")
    with pytest.raises(InputError, match="but these look like"):
        rdn.aberrant_expression(np.exp2(LOGS[["s7"]]), fit=tmp_path / "fit")


@methods
@pytest.mark.parametrize("version", ["1", "2", "2-log", "3"])
def test_saved_fits_give_the_values_that_they_gave_when_saved(method, version, caplog):
    stem = Path(__file__).parents[1] / f"saved/aberrant-{method}-{version}"
    new = (LOGS if "log" in version else COUNTS)[["s60"]][:56].copy()
    new.iloc[5] = new.iloc[5] - 4 if "log" in version else new.iloc[5] * 20
    assert load_fit(f"{stem}.rdn").method == method
    result = rdn.aberrant_expression(new, fit=f"{stem}.rdn")
    values = np.vstack([result.layers[name] for name in ("pValue", "expected", "zScore")])
    np.testing.assert_allclose(values, np.load(f"{stem}-values.npy"), rtol=1e-5)
    assert ("false calls" in caplog.text) == (method == "autoencoder" and "log" in version)


@methods_and_data
def test_covariates_explain_what_factors_cannot(method, data):
    sheet = pd.DataFrame({"Sex": ["M"] * 2 + ["f"] * 58, "age": np.arange(60)}, LOGS.columns)
    data = spoiled(spoiled(data, BRIGHT[0], "s1", 6), BRIGHT[0], "s2", 6)

    def p_value(**options):
        return (
            rdn.aberrant_expression(data, method=method, **options)["s1", BRIGHT[0]]
            .layers["pValue"]
            .item()
        )

    assert p_value() < 1e-3 < p_value(samples=sheet, covariates="sex,age")
    with pytest.raises(InputError, match="no other sample shares the covariates of s1"):
        p_value(samples=sheet.assign(Sex=["M"] + ["f"] * 59), covariates=["sex"])


def test_missing_values_and_known_noise():
    data = spoiled(LOGS, "g1").mask(np.random.default_rng(0).random(LOGS.shape) < 0.1)
    data.loc["g1", "s7"] = LOGS.loc["g1", "s7"] - 5
    data.iloc[5, :30] = np.nan
    result = rdn.aberrant_expression(data)
    assert (top(result), result.n_vars, len(result.uns["calls"]) < 8) == (("g1", "s7"), 599, True)
    np.testing.assert_array_equal(np.isnan(result.layers["pValue"]), np.isnan(result.X))

    measured = anndata.AnnData(data.T, layers={"stderr": np.full((60, 600), 0.05)})
    measured.layers["stderr"][6, 0] = 4
    assert not rdn.aberrant_expression(measured)["s7", "g1"].layers["aberrant"].item()


def test_the_end_of_a_chain_of_close_samples_is_no_replicate():
    places = np.r_[0, 2, 4, 5, 6, 50, 52, np.arange(100, 300, 10)]
    distances = np.abs(places[:, None] - places)
    assert find_replicates(distances) == [5, 6]


def test_a_twin_in_the_fit_does_not_hide_an_outlier(tmp_path, caplog):
    counts = spoiled(COUNTS)
    first = rdn.aberrant_expression(counts, save_fit=tmp_path / "fit")["s7", BRIGHT[0]]
    twin = pd.DataFrame({"again": counts.s7, "twin": np.random.default_rng(2).poisson(counts.s7)})
    scored = rdn.aberrant_expression(twin, fit=tmp_path / "fit")[:, BRIGHT[0]]
    assert scored.layers["aberrant"].all()
    assert scored.layers["expected"][0, 0] == pytest.approx(
        first.layers["expected"].item(), rel=0.05
    )
    together = rdn.aberrant_expression(counts.assign(twin=twin.twin))
    assert together[["s7", "twin"], BRIGHT[0]].layers["aberrant"].all()
    assert "s7, twin look like replicates" in caplog.text


@methods
def test_new_sound_samples_get_few_calls(method):
    counts = simulate_counts(genes=2000, samples=90, seed=3)
    result = rdn.aberrant_expression(counts, method=method, hold_out=counts.columns[50:].tolist())
    assert np.mean(result.obs.AberrantBySample[50:] > 0) <= 0.1


def test_shallow_and_foreign_samples(caplog):
    counts = simulate_counts(genes=3000, samples=40)
    shallow = counts.assign(s1=np.random.default_rng(3).binomial(counts.s1.astype(int), 0.002))
    assert rdn.aberrant_expression(shallow).obs.AberrantBySample.max() <= 3
    counts.iloc[:300, 0] = counts.iloc[300:600, 0].to_numpy()
    calls = rdn.aberrant_expression(counts).uns["calls"]
    assert "of the genes are called in s1." in caplog.text
    assert calls.suspect_sample.tolist() == (calls.sampleID == "s1").tolist()


@methods
@pytest.mark.parametrize("share", [1e-5, 1e-3, 0.01])
@pytest.mark.parametrize("route", ["in the cohort", "held out", "saved fit"])
def test_a_failed_library_is_not_tested_and_changes_nobody(route, share, method, tmp_path, caplog):
    thinned = np.random.default_rng(3).binomial(COUNTS.s4.astype(int), share)
    counts, options = spoiled(COUNTS).assign(s4=thinned), {"method": method, "data": "counts"}
    others = rdn.aberrant_expression(counts.drop(columns="s4"), save_fit=tmp_path / "f", **options)
    if route == "held out":
        options["hold_out"] = "s4"
    elif route == "saved fit":
        counts, options = counts[["s4"]], {"fit": tmp_path / "f"}
    result = rdn.aberrant_expression(counts, patient="s4", **options)
    assert result.obs.suspect_sample.tolist() == (result.obs_names == "s4").tolist()
    assert "too few reads to test any gene in s4" in caplog.text
    ranked = result.uns["ranked_genes"]
    assert set(ranked.status + ranked.reason) == {"not tested" + "the sample has too few reads"}
    assert ranked.expected.sum() == pytest.approx(thinned.sum(), rel=1e-3)
    if route != "saved fit":
        p_values = result[others.obs_names].layers["pValue"]
        np.testing.assert_allclose(p_values, others.layers["pValue"], rtol=1e-3)


@pytest.mark.parametrize("data", ["linear", "log"])
@pytest.mark.parametrize("reads", [6, 100, 3000])
def test_a_failed_library_is_known_after_scaling(data, reads, tmp_path):
    counts = COUNTS.assign(s4=np.random.default_rng(3).poisson(COUNTS.s4 * reads / COUNTS.s4.sum()))
    values = counts / counts.sum() * 1e6 + 2
    values = np.log2(values) if data == "log" else values
    rdn.aberrant_expression(values.drop(columns="s4"), data=data, save_fit=tmp_path / "f")
    for matrix, options in ((values, {}), (values[["s4"]], {"fit": tmp_path / "f"})):
        result = rdn.aberrant_expression(matrix, patient="s4", data=data, **options)
        assert result.obs.suspect_sample.tolist() == (result.obs_names == "s4").tolist()
        assert set(result.uns["ranked_genes"].reason) == {"the sample has too few reads"}
    if data == "linear":  # Its zeros are no sign that the cohort's were not measured.
        ranked = rdn.aberrant_expression(values - 2, patient="s4", data=data).uns["ranked_genes"]
        assert set(ranked.reason) == {"the sample has too few reads"}


def test_tpm_with_fewer_digits_is_no_failed_library():
    values = COUNTS / np.random.default_rng(3).lognormal(0, 3, (len(COUNTS), 1))
    values = values / values.sum() * 1e6
    result = rdn.aberrant_expression(values.assign(s4=values.s4.round(1)), data="linear")
    assert np.isfinite(result["s4"].layers["pValue"]).all()


@pytest.mark.parametrize("data", ["linear", "log"])
def test_a_floor_above_one_low_value_is_not_taken_for_one_read(data):
    logs = LOGS.clip(lower=np.quantile(LOGS, 0.15))
    logs.iloc[7, 4] = logs.min(axis=None) - 2
    result = rdn.aberrant_expression(logs if data == "log" else 2**logs, data=data)
    assert np.isfinite(result.layers["pValue"]).any(axis=1).all()


def test_a_library_with_a_small_share_of_a_deep_panel_is_tested():
    deep = spoiled(COUNTS[COUNTS.min(axis=1) > 20], log2=5) * 10
    deep["s7"] = np.random.default_rng(3).binomial(deep.s7.astype(int), 0.01)
    assert top(rdn.aberrant_expression(deep, data="counts")) == (BRIGHT[0], "s7")


def test_another_tissue_changes_no_call(tmp_path):
    own = spoiled(LOGS.iloc[:, :20])
    other = simulate_logs(genes=600, samples=8, seed=1).add_prefix("other ")
    other = spoiled(other, "g9", "other s2", 8)
    stray = simulate_logs(genes=600, samples=1, seed=2).add_prefix("stray ")
    mixed = rdn.aberrant_expression(pd.concat([other, own, stray], axis=1), save_fit=tmp_path / "f")
    assert mixed.obs.group.tolist()[:-1] == [2] * 8 + [1] * 20
    assert mixed.obs.suspect_sample.tolist() == [False] * 28 + [True]
    assert mixed["other s2", "g9"].layers["aberrant"].item()
    alone = rdn.aberrant_expression(own)
    np.testing.assert_array_equal(mixed[own.columns].layers["aberrant"], alone.layers["aberrant"])
    again = rdn.aberrant_expression(other[["other s2"]], fit=tmp_path / "f")
    assert (again.obs.group.item(), top(again)) == (2, ("g9", "other s2"))


@pytest.mark.parametrize("genes", [12, 80])
def test_a_shared_state_is_one_finding(genes):
    counts, men = spoiled(COUNTS), ["s7", "s8", "s9"]
    male = BRIGHT[1 : genes + 1]
    counts.loc[male, ~counts.columns.isin(men)] = np.random.default_rng(0).poisson(0.3, (genes, 57))
    result = rdn.aberrant_expression(counts, patient="s7")
    (state,) = result.uns["shared_states"].itertuples()
    assert (state.samples, set(state.up.split(","))) == ("s7,s8,s9", set(male))
    assert top(result) == (BRIGHT[0], "s7")
    assert not result.uns["calls"].geneID.isin(male).any()
    assert set(result.uns["ranked_genes"].set_index("geneID").status[male]) == {"shared state"}
    panel = pd.DataFrame({"sample": "s7", "gene": male})
    statuses = rdn.aberrant_expression(counts, candidates=panel).uns["candidate_results"].status
    assert set(statuses) <= {"aberrant", "shared state"}


def test_replicates_share_their_outliers_and_no_state():
    counts = COUNTS.copy()
    counts.loc[BRIGHT[:10], "s7"] *= 40
    result = rdn.aberrant_expression(counts.assign(s8=np.random.default_rng(2).poisson(counts.s7)))
    assert result.uns["shared_states"].empty
    assert result[["s7", "s8"], BRIGHT[:10]].layers["aberrant"].all()


def test_tissues_too_small_for_a_fit_are_pooled():
    small = [simulate_logs(genes=600, samples=3, seed=n).add_prefix(f"t{n}") for n in (1, 2)]
    result = rdn.aberrant_expression(pd.concat([LOGS.iloc[:, :12], *small], axis=1))
    assert result.obs.group.tolist() == [1] * 12 + [2] * 6


def test_libraries_fail_even_if_most_of_the_cohort_does():
    counts, rng = COUNTS.iloc[:, :25].astype(int), np.random.default_rng(0)
    counts.iloc[:, 12:] = rng.binomial(counts.iloc[:, 12:], 1e-3)
    result = rdn.aberrant_expression(counts, data="counts")
    assert np.isnan(result.layers["pValue"]).all(axis=1).tolist() == [False] * 12 + [True] * 13


def test_genes_that_switch_on_do_not_pass_for_a_heavy_tail():
    rng = np.random.default_rng(6)
    z = rng.standard_t(24, (3000, 40))
    z += (rng.random(z.shape) < 0.02) * rng.exponential(5, z.shape)
    level = np.arange(3000.0)
    assert fit_tails(z, level, 24)[:, 1].max() < 0.16
    assert np.median(fit_tails(-z, level, 24)[:, 0]) > 0.25


def test_a_value_counts_for_less_on_the_side_to_which_its_gene_leans():
    logs = np.random.default_rng(7).normal(8, 1, (2000, 100))
    leaning = stats.expon.ppf((np.arange(99) + 0.5) / 99) - 1
    logs[0, 1:], logs[1, 1:], logs[:2, 0] = 8 + leaning, 8 - leaning, 12
    p_values = fit_conditional(observations(logs, False), "both")[1].p_values
    assert p_values[0, 0] > 20 * p_values[1, 0]


def test_shallow_samples_share_no_state():
    rng = np.random.default_rng(8)
    mean = rng.lognormal(4, 2, (2000, 1)) * np.where(np.arange(30) < 2, 0.03, 1)
    counts = pd.DataFrame(rng.negative_binomial(10, 10 / (10 + mean))).rename(index="g{}".format)
    assert rdn.aberrant_expression(counts.add_prefix("s")).uns["shared_states"].empty


@methods
def test_gross_events_on_a_panel(method):
    rng = np.random.default_rng(4)
    mean = rng.lognormal(7, 1, (100, 1)) * rng.lognormal(0, 0.2, 130)
    panel = pd.DataFrame(rng.negative_binomial(30, 30 / (30 + mean))).rename(index="g{}".format)
    panel = spoiled(spoiled(panel.add_prefix("s"), "g5", "s9", 4.9), "g8", "s19", -4.3)
    calls = rdn.aberrant_expression(panel, method=method, data="counts").uns["calls"]
    assert set(calls.geneID[:2] + calls.sampleID[:2]) == {"g5s9", "g8s19"}


def test_fold_changes_are_on_the_signal_scale(tmp_path):
    signal = spoiled(LOGS, "g1", log2=6)
    result = anndata.AnnData(signal.T / 2 + 4, layers={"signal": signal.T.to_numpy()})
    found = rdn.aberrant_expression(result)
    assert (top(found), found.uns["aberrant"]["fold_change_scale"]) == (("g1", "s7"), "signal")
    assert found.uns["calls"].l2fc[0] == pytest.approx(6, abs=0.7)
    rdn.aberrant_expression(result[10:].copy(), save_fit=tmp_path / "fit")
    new = rdn.aberrant_expression(result["s7"].copy(), fit=tmp_path / "fit")
    assert new.uns["calls"].l2fc[0] == pytest.approx(6, abs=0.7)


def test_logarithms_and_linear_values_agree_whatever_the_brightness():
    logs = spoiled(LOGS) + 4 + np.random.default_rng(0).normal(0, 1, 60)
    of_logs, of_linear = (rdn.aberrant_expression(each) for each in (logs, np.exp2(logs)))
    np.testing.assert_allclose(of_logs.layers["l2fc"], of_linear.layers["l2fc"], atol=1e-3)


@pytest.mark.parametrize("header", ["", "Our panel of 2024\nGene symbol\n"])
def test_a_laboratory_gets_every_candidate_and_every_gene(header, tmp_path):
    counts = spoiled(COUNTS).astype(int)
    counts.loc["g2"] = [0] * 6 + [900_000] + [0] * 53
    symbols = pd.DataFrame({"symbol": "N" + counts.index}, counts.index)
    symbols.to_csv(tmp_path / "symbols.csv", index_label="id")
    (tmp_path / "panel.txt").write_text(f"{header}N{BRIGHT[0]}\nng1\ng2\nabsent\n")
    rdn.aberrant_expression(
        counts,
        hold_out="s7",
        candidates=tmp_path / "panel.txt",
        annotation=tmp_path / "symbols.csv",
        out=tmp_path / "out",
        report=False,
    )
    calls, candidates, ranked, untested = (
        benchmark.read(tmp_path / f"out/{name}.tsv")
        for name in ("calls", "candidate_results", "ranked_genes", "untested_genes")
    )
    assert len(candidates) == 4 * 60
    assert candidates.loc["s7", ["candidate", "status"]].values.tolist() == [
        [f"N{BRIGHT[0]}", "aberrant"],
        ["ng1", "normal"],
        ["g2", "not tested"],
        ["absent", "not tested"],
    ]
    reasons = ["the cohort has under one read per 100 samples", "it is not in the matrix"]
    assert candidates.reason["s7"][2:].tolist() == reasons
    assert untested.loc["g2"].tolist() == ["Ng2", reasons[0], 900_000, "s7"]
    assert (set(ranked.index), set(ranked.geneID)) == ({"s7"}, set(counts.index))
    assert ranked.pValue.dropna().is_monotonic_increasing
    assert ranked.symbol.iloc[0] == calls.symbol.iloc[0] == f"N{BRIGHT[0]}"
    assert calls.aberrant.all()


@pytest.mark.parametrize("scale", [np.asarray, np.log1p], ids=["linear", "log"])
@pytest.mark.parametrize("zeros", ["a loss", "unmeasured", "only in the cohort"])
def test_a_saved_fit_reads_zeros_as_its_cohort_did(zeros, scale, tmp_path):
    rng = np.random.default_rng(1)
    levels = np.r_[5, rng.normal(10, 1.5, 119)][:, None]
    values = np.exp2(levels + rng.normal(0, 0.25, (120, 40)) + rng.normal(0, 0.5, 40))
    if zeros == "unmeasured":
        values[rng.random(values.shape) < 0.02] = 0
    values[5, int(zeros == "only in the cohort")] = 0
    data = pd.DataFrame(scale(values)).rename(index="g{}".format, columns="s{}".format)
    kind = "log" if scale is np.log1p else "linear"
    together = rdn.aberrant_expression(data, hold_out="s0", data=kind)["s0"]
    rdn.aberrant_expression(data.drop(columns="s0"), data=kind, save_fit=tmp_path / "fit")
    alone = rdn.aberrant_expression(data[["s0"]], fit=tmp_path / "fit")
    assert alone.uns["calls"].geneID.tolist() == (["g5"] if zeros == "a loss" else [])
    np.testing.assert_allclose(alone.layers["pValue"], together.layers["pValue"], rtol=1e-4)


def test_a_word_among_a_covariate_s_numbers_is_named():
    sheet = pd.DataFrame({"age": [*range(40, 49), "90+"] * 6}, LOGS.columns)
    with pytest.raises(InputError, match=r"age has numbers, but also '90\+'"):
        rdn.aberrant_expression(LOGS, samples=sheet, covariates="age")


def test_a_saved_fit_ignores_versions_of_genes_and_knows_its_untested(tmp_path):
    counts = spoiled(COUNTS).rename(index=lambda gene: f"ENSG{int(gene[1:]):011}.4")
    counts.iloc[0] = 0
    rdn.aberrant_expression(counts.drop(columns="s7"), save_fit=tmp_path / "fit")
    patient = counts[["s7"]].rename(index=lambda gene: gene[:-1] + "9")
    patient.loc["new"] = 5
    result = rdn.aberrant_expression(patient, fit=tmp_path / "fit")
    assert top(result) == (counts.index[COUNTS.index.get_loc(BRIGHT[0])], "s7")
    assert result.uns["ranked_genes"].reason[-2:].tolist() == [
        "the cohort has under one read per 100 samples",
        "it is not in the saved fit",
    ]
    result.write_h5ad(tmp_path / "result.h5ad")


def test_a_run_and_its_folder_agree_and_a_skipped_search_has_the_same_columns(tmp_path):
    rdn.simulate(tmp_path / "study", arrays=12, rows=80, cols=80, groups=1)
    cels, chip = sorted((tmp_path / "study/cel").iterdir()), tmp_path / "study/chip"
    whole = rdn.run(cels, chip=chip, out=tmp_path / "ran")
    rdn.run(cels[:4], chip=chip, out=tmp_path / "skipped")
    for name in ("calls", "shared_states", "untested_genes"):
        ran, skipped = (
            benchmark.read(tmp_path / f"{run}/{name}.tsv") for run in ("ran", "skipped")
        )
        assert ran.columns.tolist() == skipped.columns.tolist()

    result = rdn.aberrant_expression(tmp_path / "ran", out=tmp_path / "out")
    record = json.loads((tmp_path / "out/aberrant.json").read_text())
    assert "allows for the standard error of each value" in " ".join(record["notes"])
    assert record["fold_change_scale"] == "signal"
    assert result.layers["aberrant"].sum() <= 2
    of_run = whole[:, result.var_names].layers["l2fc"]
    np.testing.assert_allclose(result.layers["l2fc"], of_run, atol=0.02)


def test_candidates_are_adjusted_among_themselves():
    p = rdn.aberrant_expression(COUNTS).to_df("pValue").loc["s3"].sort_values()
    candidates = pd.DataFrame(
        {"Sample": ["s3"] * 3 + ["2"], "Gene": [p.index[0], p.index[-1], "unknown", "g1"]}
    )
    calls = (
        rdn.aberrant_expression(COUNTS, candidates=candidates).uns["calls"].set_index("sampleID")
    )
    assert calls.padjust_candidates["s3"] == pytest.approx(p.iloc[0] * 2 * 1.5)


def test_candidates_keep_the_error_rate_and_cost_no_other_call():
    counts, panel = simulate_counts(genes=600, samples=400), pd.DataFrame({"gene": ["g1"]})
    without, given = (rdn.aberrant_expression(counts, candidates=each) for each in (None, panel))
    expected = without.to_df("aberrant")
    expected["g1"] |= without.to_df("pValue")["g1"] <= 0.025
    pd.testing.assert_frame_equal(given.to_df("aberrant"), expected)
    assert 0 < np.mean(given.obs.AberrantBySample > 0) <= 0.05


def write_gtf(path):
    exons = [
        ("g1", 101, 200),
        ("g1", 151, 300),
        ("g1", 160, 170),
        ("g1", 1001, 1100),
        ("g2", 1, 10**9),
    ]
    exons += [(f"g{n}", n * 1000, n * 1000 + 500) for n in range(3, 500)]
    lines = (
        f'chr{len(g)}\tx\texon\t{a}\t{b}\t.\t+\t.\tgene_id "{g}"; gene_name "N{g}";\n'
        for g, a, b in exons
    )
    path.write_text('#comment\nchr1\tx\tgene\t1\t9999\t.\t+\t.\tgene_id "g1";\n' + "".join(lines))
    return path


def test_filters(tmp_path):
    gtf = write_gtf(tmp_path / "a.gtf")
    assert read_gtf(gtf).length[["g1", "Ng1"]].tolist() == [300, 300]
    counts = COUNTS.copy()
    counts.loc["g2"], counts.loc["g3"] = np.arange(60) % 3, 0
    assert set(counts.index) - set(rdn.aberrant_expression(counts).var_names) == {"g3"}
    (tmp_path / "lengths").write_text("gene\tlength\ng1\t300\ng2\t1000000000\n")
    for options in ({"gtf": gtf}, {"lengths": tmp_path / "lengths"}):
        assert set(counts.index) - set(rdn.aberrant_expression(counts, **options).var_names) == {
            "g2",
            "g3",
        }


def test_a_step_up_from_the_floor_is_called_only_if_it_is_large():
    rng = np.random.default_rng(5)
    logs = np.log2(
        rng.poisson(rng.lognormal(-1, 4, (2000, 1)) * rng.lognormal(0, 0.2, (2000, 60))) + 1
    )
    logs[0] = [8] + [0] * 59
    result = rdn.aberrant_expression(pd.DataFrame(logs).add_prefix("s").rename("g{}".format))
    assert top(result) == ("g0", "s0")
    mostly_silent = [f"g{row}" for row in np.flatnonzero(np.median(logs, axis=1) == 0)]
    assert result.uns["calls"].geneID.isin(mostly_silent).sum() == 1


@methods
def test_sparse_counts_give_no_flood(method):
    sparse = pd.DataFrame(
        np.random.default_rng(1).binomial(COUNTS.astype(int), 0.01), COUNTS.index, COUNTS.columns
    )
    result = rdn.aberrant_expression(sparse, method=method)
    assert np.isfinite(result.layers["pValue"]).all()
    assert len(result.uns["calls"]) <= 3


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (COUNTS.iloc[:, :9], {}, "has 9 samples, and needs 10"),
        (COUNTS[:40], {"data": "counts"}, "only 40 genes"),
        (COUNTS - 5, {"data": "counts"}, "cannot be negative"),
        (COUNTS.assign(s3=-COUNTS.s3), {"data": "counts"}, "cannot be negative"),
        (LOGS, {"method": "autoencoder"}, "is for counts.*--method conditional"),
        (COUNTS, {"fit": "saved", "covariates": "sex"}, "no effect with a saved fit"),
        (COUNTS.iloc[:, :30], {"method": "autoencoder", "hold_out": "s1"}, "a fit of 50 samples"),
        (COUNTS.assign(s3=0), {}, "s3 has only zeros"),
        (COUNTS.iloc[:, :10].assign(s3=COUNTS.s3 // 999), {}, "s3 had too few reads"),
        (COUNTS.rename(index={"g2": "g1"}), {}, "gene 'g1' 2 times"),
        (COUNTS, {"hold_out": "s99"}, "the nearest is s9"),
        (COUNTS, {"hold_out": "3"}, "no row for array 3"),
        (COUNTS, {"covariates": "sex"}, "needs a sample sheet"),
        (COUNTS, {"q": 5}, "only --method autoencoder"),
        (COUNTS, {"q": 59, "method": "autoencoder"}, "1 to 29"),
    ],
)
def test_unusable_input(data, options, cause):
    with pytest.raises(InputError, match=cause):
        rdn.aberrant_expression(data, **options)


def test_command(cli, tmp_path):
    spoiled(COUNTS).to_csv(tmp_path / "counts.csv")
    command = ["outliers", "aberrant", tmp_path / "counts.csv", "-o", tmp_path]
    assert not cli(*command, "--all").error
    expected = rdn.aberrant_expression(spoiled(COUNTS))
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "calls.tsv", sep="\t"),
        expected.uns["calls"],
        check_dtype=False,
        rtol=1e-4,
    )
    np.testing.assert_allclose(
        benchmark.read(tmp_path / "pvalues.tsv.gz").T, expected.layers["pValue"], rtol=1e-4
    )
    expected.write_h5ad(tmp_path / "result.h5ad")
    assert not cli(*command, "--min-z", 99).error
    assert (tmp_path / "calls.tsv").read_text().count("\n") == 1
    assert "overwrite" in cli(*command, "--save-fit", tmp_path / "counts.csv").error


def test_search_and_figures(tmp_path):
    result = rdn.aberrant_expression(
        spoiled(COUNTS), method="autoencoder", q="search", gtf=write_gtf(tmp_path / "a.gtf")
    )
    assert 4 <= result.uns["q"] <= 16  # Eight factors were simulated.
    of_one = {
        "volcano": "s7",
        "manhattan": "s7",
        "expression_rank": BRIGHT[0],
        "observed_expected": BRIGHT[0],
    }
    for name, which in of_one.items():
        figure = getattr(figures, name)(result, which)
        assert {text.get_text().strip() for text in figure.axes[0].texts} & {"s7", BRIGHT[0]}
        figure.savefig(tmp_path / f"{name}.png", dpi=70)
    for name in [
        "qq",
        "calls_per_sample",
        "size_factors",
        "expressed_genes",
        "sample_correlations",
        "dispersions",
        "power",
        "q_search",
    ]:
        figure = getattr(figures, name)(result)
        assert figure.axes[0].has_data()
        figure.savefig(tmp_path / f"{name}.png", dpi=70)


def test_outriders_p_values_from_its_own_fit(outlier_data):
    folder = outlier_data / "kremer_small"
    mean, calls = (
        benchmark.read(folder / f"reference/{name}")
        for name in ("expected_counts.tsv.gz", "calls.tsv")
    )
    counts = benchmark.read(folder / "KremerNBaderSmall.tsv").loc[mean.index]
    theta = benchmark.read(folder / "reference/theta.tsv").to_numpy()[:, :1]
    p = NegativeBinomial(observations(counts, True)).p_values(
        np.log(mean.to_numpy()), theta, "both"
    )
    cells = mean.index.get_indexer(calls.index), mean.columns.get_indexer(calls.sampleID)
    np.testing.assert_allclose(p[cells], calls.pValue, rtol=1e-3)
    np.testing.assert_allclose(benjamini_yekutieli(p)[cells], calls.padjust, rtol=1e-3)


def test_autoencoder_agrees_with_outrider(outlier_data):
    result, shared = benchmark.on_kremer(outlier_data, "autoencoder")
    assert (result.n_vars, result.uns["q"], result.uns["converged"]) == (770, 16, True)
    assert shared >= 10  # At full convergence, the factors absorb most of the eleventh, RPS27.
    assert result.uns["log_likelihood"] > -390_492.7 * 1.001
    expected = benchmark.read(outlier_data / "kremer_small/reference/calls.tsv")
    ours = result.uns["calls"].set_index("geneID")
    assert ours.columns.tolist()[: len(expected.columns)] == expected.columns.tolist()
    numbers = ["zScore", "l2fc", "rawcounts", "meanRawcounts", "normcounts", "meanCorrected"]
    np.testing.assert_allclose(
        ours.loc["ATAD3C", numbers].astype(float),
        expected.loc["ATAD3C", numbers].astype(float),
        rtol=0.07,
    )


@pytest.mark.parametrize("matrix", [COUNTS.assign(s9=COUNTS.s4), LOGS.assign(s9=LOGS.s4 + 0.001)])
def test_a_copy_counts_once(matrix, caplog):
    found, without = map(rdn.aberrant_expression, (matrix, matrix.drop(columns="s9")))
    assert "s9 is a copy of s4" in caplog.text
    np.testing.assert_allclose(found.layers["pValue"], without.layers["pValue"])
