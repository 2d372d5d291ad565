"""Comparisons of rdn's own results, the drivers of a study, and their place in ``rdn run``."""

import json

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, read_h5ad
from scipy import stats

import rdn
from rdn.differential.plan import Question, make_plan
from rdn.differential.table import Values, tabulate
from rdn.workflows.run import workflow


def made_up_result(noise, genes=3000, seed=0):
    """Two classes in turn. The first hundred genes double, and each array has its own noise."""
    rng = np.random.default_rng(seed)
    second = np.arange(len(noise)) % 2
    stderr = 0.2 * np.outer(noise, np.exp(rng.normal(0, 0.1, genes)))
    signal = rng.uniform(6, 12, genes) + np.outer(second, np.arange(genes) < 100)
    signal += stderr * rng.normal(size=stderr.shape)
    obs = {"class": np.array(["control", "treated"])[second], "action": "keep", "cause": ""}
    layers = {"stderr": stderr / 2, "signal": signal, "signal_stderr": stderr}
    return AnnData(
        signal / 2 + 4,
        obs=pd.DataFrame(obs, [f"a{n}" for n in range(len(noise))]),
        var=pd.DataFrame({"control": np.arange(genes) == genes - 1}, [*map(str, range(genes))]),
        layers=layers | {"detection": np.zeros(signal.shape)},
        uns={"rdn": "{}", "sheet_columns": ["class"]},
    )


def by_gene(table):
    return table.set_axis(table.index.astype(int)).sort_index()


def test_weights_gain_power_and_keep_the_error_rate():
    result = made_up_result([1, 1, 1, 1, 1, 1, 4, 3])
    ours, plain = (
        by_gene(rdn.compare(each, samples=result.obs[["class"]]))
        for each in (result, result.to_df().T)
    )
    assert (len(ours), len(plain)) == (2999, 3000)
    assert (ours["adj.P.Val"][:100] < 0.05).sum() > 2 * (plain["adj.P.Val"][:100] < 0.05).sum()
    assert 0.035 < (ours["P.Value"][100:] < 0.05).mean() < 0.06
    assert [each.logFC[:100].mean() for each in (ours, plain)] == pytest.approx([1, 0.5], abs=0.06)
    assert ((ours["CI.L"][:100] < 1) & (ours["CI.R"][:100] > 1)).mean() > 0.9


def test_erratic_genes_are_not_discoveries():
    rng = np.random.default_rng(0)
    values = 8 + rng.normal(0, 0.1, (6, 20_000)) * np.where(np.arange(20_000) < 400, 4, 1)
    sheet = pd.DataFrame({"class": pd.Categorical([*"ababab"])})
    plan = make_plan(Question(), sheet, "class")
    plain, ours = (
        (tabulate(Values(values, stderr), plan).table["P.Value"] < 0.001).sum()
        for stderr in (None, np.full(values.shape, 0.1))
    )
    assert ours <= stats.poisson.ppf(0.995, 20) < plain


def test_absent_genes_get_bounds_and_damaged_values_do_not_count():
    result = made_up_result([1] * 8)
    result.layers["detection"][::2, 0] = result.layers["detection"][:, 200] = 0.5
    result.X[0, 300], result.layers["stderr"][0, 300] = 40, 500
    table = by_gene(rdn.compare(result))
    assert table.bound[table.bound != ""].to_dict() == {0: "at least"}
    assert 0 < table["CI.L"][0] < table["CI.R"][0] == np.inf
    assert table.index[~table.detected].tolist() == [200]
    assert table.AveExpr[300] == pytest.approx(result.X[1:, 300].mean())
    reverse = by_gene(rdn.compare(result, contrast=("class", "control", "treated")))
    assert (reverse.bound[0], reverse["CI.L"][0]) == ("at most", -np.inf)


def test_dropped_arrays_take_no_part():
    result = made_up_result([1] * 6)
    result.obs.loc["a0", "action"] = "drop"
    pd.testing.assert_frame_equal(rdn.compare(result), rdn.compare(result[1:].copy()))
    result.obs.loc[["a2", "a4"], "action"] = "drop"
    with pytest.raises(rdn.InputError, match="Arrays to drop take no part: a0, a2, a4"):
        rdn.compare(result)


def test_the_least_fold_is_on_the_signal_scale():
    result = made_up_result([0.3] * 12)
    found = [(rdn.compare(result, min_fold=f)["adj.P.Val"] < 0.05).sum() for f in (1.6, 2.2)]
    assert found == [100, 0]


def test_run_gives_what_compare_gives_on_its_folder(cli, study, tmp_path):
    asked = ["--design", "~ class + three_prime_slope", "--contrast", "class", "group1", "group2"]
    arrays = [study.cel, "--chip", study.chip, "--samples", study.cel.parent / "samples.tsv"]
    assert not cli("run", *arrays, *asked, "--format", "h5ad", "-o", tmp_path / "run").error
    assert not cli("compare", tmp_path / "run", *asked, "-o", tmp_path / "again").error
    first, again = (
        pd.read_csv(tmp_path / name / "compare.tsv", sep="\t", index_col=0).sort_index()
        for name in ("run", "again")
    )
    np.testing.assert_allclose(first[["logFC", "t"]], again[["logFC", "t"]], rtol=0.02, atol=0.02)
    found = first.index[first["adj.P.Val"] < 0.05]
    assert study.truth.var.loc[found].any(axis=1).mean() > 0.8
    saved = read_h5ad(next((tmp_path / "run").glob("*.h5ad")))
    assert saved.uns["contrasts"].contrast.tolist() == ["group1 vs group2"]
    assert "Smyth 2004" in (tmp_path / "run/report.html").read_text()


def test_run_refuses_before_the_fit_what_was_asked_and_skips_a_default(study, monkeypatch):
    options = {"chip": study.chip, "samples": study.truth.obs.assign(**{"class": "liver"})}
    result = rdn.run(study.cel, **options)
    assert "class is liver in every sample" in result.uns["left_out"]["changed genes"]
    monkeypatch.setattr(workflow, "fit_arrays", None)
    with pytest.raises(rdn.InputError, match="no column 'batch'"):
        rdn.run(study.cel, design="~ three_prime_slope + batch", **options)


def test_fold_changes_follow_an_edited_matrix_but_a_subset_keeps_its_signal(study):
    result = rdn.normalize(study.cel, chip=study.chip)
    result.obs["class"] = np.resize(["a", "b"], result.n_obs)
    whole, part = rdn.compare(result), rdn.compare(result[::-1, ::-2].copy())
    assert np.corrcoef(part.logFC.abs(), whole.logFC[part.index].abs())[0, 1] > 0.99

    is_b = (result.obs["class"] == "b").to_numpy()
    result.X[is_b] += 1 + result.X[~is_b].mean(axis=0) - result.X[is_b].mean(axis=0)
    table = rdn.compare(result)
    assert table.logFC.median() == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(table.logFC / table.SE, table.t)


def test_a_batch_correction_keeps_the_signal_scale():
    result = made_up_result([1] * 8)
    batch = np.outer(np.arange(8) < 4, np.random.default_rng(0).normal(size=result.n_vars))
    result.layers["signal"] += batch
    assert by_gene(rdn.compare(result)).logFC[:100].mean() == pytest.approx(1, abs=0.06)


def test_a_bright_gene_has_a_bound_and_every_interval_agrees_with_its_test():
    result = made_up_result([1, 1, 2, 1, 1, 1])
    result.uns["rdn"] = json.dumps({"signal": {"ceiling": 2**11 / 0.08}})
    table = by_gene(rdn.compare(result))
    is_bright = result.layers["signal"][1::2, :100].mean(axis=0) > 11
    np.testing.assert_array_equal(table.bound[:100] == "at least", is_bright)
    np.testing.assert_array_equal(np.isinf(table["CI.R"][:100]), is_bright)
    np.testing.assert_array_equal(table["CI.L"] * table["CI.R"] > 0, table["P.Value"] < 0.05)


def test_the_filter_is_blind_to_the_labels_and_adjusts_what_is_left():
    result = made_up_result([1] * 8, genes=300)
    result.layers["detection"] = np.random.default_rng(0).uniform(0, 0.15, result.shape)
    table = by_gene(rdn.compare(result))
    shuffled = by_gene(
        rdn.compare(result, samples=result.obs[[]].assign(**{"class": [*"aabbbbaa"]}))
    )
    assert table.detected.equals(shuffled.detected)
    assert table["adj.P.Val"].notna().equals(table.detected)
    kept, absent = table[table.detected], table.index[~table.detected & (table.bound == "")]
    np.testing.assert_allclose(kept["adj.P.Val"], stats.false_discovery_control(kept["P.Value"]))
    assert table.logFC[absent[absent < 100]].median() == pytest.approx(0.5, abs=0.06)


def test_each_gene_is_listed_once_by_its_brightest_probe_set():
    result = made_up_result([1] * 6, genes=41)
    result.var["symbol"] = ["", "A /// B", *(f"G{n // 2}" for n in range(2, 41))]
    every, table = rdn.compare(result), rdn.compare(result, genes=True)
    brightest = every[every.symbol.str.startswith("G")].groupby("symbol").AveExpr.idxmax()
    assert table.probe_set.to_dict() == brightest.to_dict()
    np.testing.assert_array_equal(table.t, every.t[table.probe_set])
    np.testing.assert_allclose(table["adj.P.Val"], stats.false_discovery_control(table["P.Value"]))


def test_absent_genes_do_not_shrink_the_variances_of_the_detected():
    rng, is_there = np.random.default_rng(0), np.arange(20_000) < 8000
    spread = np.where(is_there, 0.15 * np.sqrt(4 / rng.chisquare(4, 20_000)), 0.1)
    values = rng.uniform(6, 9, 20_000) + spread * rng.normal(size=(6, 20_000))
    plan = make_plan(Question(), pd.DataFrame({"class": pd.Categorical([*"ababab"])}), "class")
    layers = np.full(values.shape, 0.1), np.tile(np.where(is_there, 0, 0.5), (6, 1))
    table = tabulate(Values(values, *layers), plan).table.query("detected")
    assert (table["P.Value"] < 0.05).mean() == pytest.approx(0.05, abs=0.007)


def test_a_contrast_without_a_detected_gene_still_gets_its_report(tmp_path):
    result = made_up_result([1] * 6, genes=400)
    result.layers["detection"][:] = 0.5
    assert rdn.compare(result, out=tmp_path)["adj.P.Val"].isna().all()
    assert "treated vs control" in (tmp_path / "report.html").read_text(encoding="utf-8")
