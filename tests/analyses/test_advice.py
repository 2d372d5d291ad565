"""The findings on a study as a whole: each is true, and its advice runs and helps."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rdn
from rdn.plots.result_table import source_of
from rdn.structure.association import associate, coded, effect
from rdn.structure.columns import Role, names_batch, role_of
from tests.analyses.test_compare_results import made_up_result

TWO = np.repeat(["a", "b"], 12)
SMALL = "aabbccghijklddeeffghijkl"  # Half of these twelve batches hold only one class.


def matrix_of(*causes, genes=300, seed=0, size=24):
    """Each cause is a number for every sample, and moves each gene by some multiple of it."""
    rng = np.random.default_rng(seed)
    values = rng.normal(8, 1, (genes, 1)) + rng.normal(0, 0.3, (genes, size))
    for cause in causes:
        values += np.outer(rng.normal(0, 0.3, genes), cause)
    return pd.DataFrame(values).add_prefix("s").rename("g{}".format)


@pytest.fixture
def findings(tmp_path):
    def compare(matrix, columns, **options):
        sheet = pd.DataFrame({"class": TWO} | columns, matrix.columns)
        options = {"report": False, "equalize": "no", "overwrite": True} | options
        rdn.compare(matrix, samples=sheet, out=tmp_path, **options)
        return json.loads((tmp_path / "compare.json").read_text())["findings"]

    return compare


def advised(finding, flag="--design"):
    return shlex.split(re.search(rf"{flag} ('.*?'|\S+(?=\.$))", finding)[1])[0]


def test_associations_equal_scipy():
    rng = np.random.default_rng(0)
    x, labels = pd.Series(np.arange(20.0)), pd.Series([*"abcd"] * 5, dtype="category")
    y = pd.Series(rng.permutation(20).astype(float))  # Both are their own ranks.
    assert associate(coded(x), y).share == pytest.approx(stats.pearsonr(x, y).statistic ** 2)
    assert associate(coded(x), y).p_value == pytest.approx(stats.pearsonr(x, y).pvalue)
    anova = stats.f_oneway(*(part for _, part in y.groupby(labels, observed=True)))
    assert associate(coded(y), labels).p_value == pytest.approx(anova.pvalue)
    units = np.arange(20) // 2
    of_means = stats.pearsonr(x.groupby(units).mean(), y.groupby(units).mean())
    assert associate(coded(x), y, units=units).p_value == pytest.approx(of_means.pvalue)
    x[0] = y[0] = 1000
    assert associate(coded(x), y).p_value > 0.05


@pytest.mark.parametrize("shared", [0, 1, 5])
def test_the_effect_on_all_genes_keeps_its_level_beside_a_noisy_sample(shared):
    rng, found = np.random.default_rng(shared), []
    for _ in range(150):
        values = matrix_of(*rng.normal(0, 2, (shared, 12)), size=12, seed=rng).to_numpy().T.copy()
        values[0] += rng.normal(0, 3, 300)
        column = pd.Series(np.append(30, rng.normal(size=11)))
        found.append(effect(values @ values.T, column, np.ones((12, 1)), None))
    assert np.mean([each.p_value < 0.05 for each in found]) <= 0.1
    values -= values.mean(axis=0)
    explained = np.square(stats.zscore(column) @ values).sum() / 12
    assert found[-1].share == pytest.approx(explained / np.square(values).sum())


def test_a_level_of_one_noisy_sample_is_no_effect():
    values = matrix_of(10 * (np.arange(24) == 0)).to_numpy().T
    day = pd.Series([0] + [1, 2] * 11 + [1], dtype="category")
    found = effect(values @ values.T, day, np.ones((24, 1)), None)
    assert found.share > 0.75
    assert not found.holds(1)


def test_following_the_advice_finds_more_genes_and_ends_it(findings, tmp_path):
    age, pair = np.random.default_rng(1).normal(size=24), np.tile(np.arange(12), 2)
    matrix = matrix_of(0.8 * (TWO == "a"), age, *np.eye(12)[pair].T)
    columns = {"age at death": age, "SibShip": pair + 1, "rep": pair % 3 + 1}

    def changed():
        return (pd.read_csv(tmp_path / "compare.tsv", sep="\t")["adj.P.Val"] < 0.05).sum()

    (finding,), before = findings(matrix, columns, block="none"), changed()
    assert sorted(advised(finding)[2:].split(" + ")) == ["SibShip", "`age at death`", "class"]
    first = pd.read_csv(tmp_path / "drivers.tsv", sep="\t").iloc[0]
    assert (first.component, first.column, first.source) == ("PC1", "age at death", "sheet")
    assert not findings(matrix, columns, design=advised(finding))
    assert changed() > 2 * before + 10


@pytest.mark.parametrize(("places", "is_worth_it"), [("abcdefghijkl" * 2, True), (SMALL, False)])
def test_small_batches_are_advised_only_if_more_genes_are_then_found(
    findings, tmp_path, places, is_worth_it
):
    day = pd.Series(list(places))
    matrix = matrix_of(TWO == "a", *(pd.get_dummies(day).to_numpy().T * 0.55), genes=2000)

    def changed(**options):
        found = findings(matrix, {"day": day.tolist()}, block="none", **options)
        return found, (pd.read_csv(tmp_path / "compare.tsv", sep="\t")["adj.P.Val"] < 0.05).sum()

    (advice, before), (_, after) = changed(), changed(design="~ class + day")
    assert (bool(advice), after > before) == (is_worth_it, is_worth_it)


def test_a_column_that_most_samples_would_be_lost_for_is_not_advised(findings):
    age = np.random.default_rng(1).normal(size=24)
    assert findings(matrix_of(age / 2), {"age": age})
    assert not findings(matrix_of(age / 2), {"age": np.where(np.arange(24) % 5 < 2, np.nan, age)})


def test_columns_that_restate_the_groups_get_one_neutral_line(findings, tmp_path):
    drug = np.tile(["no", "yes"], 12)
    group = np.char.add(TWO, drug)
    columns = {
        "drug": drug,
        "Group": pd.factorize(group)[0] * 10 + 5,
        "colour": np.where(TWO == "a", "red", "blue"),
        "tumor site": np.where(TWO == "a", "lung", "skin"),
        "either": np.where((TWO == "a") == (drug == "no"), "x", "y"),
        "number": np.arange(24, 0, -1) * 3,
    }
    matrix = matrix_of(*pd.get_dummies(group).to_numpy(float).T)
    assert not findings(matrix, columns, design="~ class * drug", contrast="drug")
    assert not findings(matrix, columns, design="~ class + drug", block="none", report=True)
    page = (tmp_path / "report.html").read_text()
    assert "The groups also differ in Group, colour, tumor site and either." in page


def test_a_dose_that_splits_the_treated_is_not_advised(findings):
    dose = np.repeat([0, 0.5, 2.5, 10], [12, 4, 4, 4])
    assert not findings(matrix_of(dose / 5), {"dose": dose}, block="none")


@pytest.mark.parametrize(
    ("name", "is_batch"),
    [(name, True) for name in ("Batch2", "site", "Comment[ScanDate]", "hyb_day", "study.centre")]
    + [(name, False) for name in ("day", "biopsy site", "label", "Characteristics[plotting]")],
)
def test_names_of_batches(name, is_batch):
    assert names_batch(name) == is_batch


def test_row_counters_say_nothing():
    for numbers in ([1, 2, 3, 4, 5], [4, 1, 3, 5, 2], [3, 10, 20, 21, 40], [40, 21, 20, 10, 3]):
        assert role_of(pd.Series(numbers, dtype=float)) is Role.NAME
    assert role_of(pd.Series([61.0, 35, 48, 70, 52])) is Role.NUMBER


def test_a_batch_is_confounded_wholly_partly_or_in_some_contrasts(findings):
    matrix = matrix_of()
    (whole,) = findings(matrix, {"batch": np.arange(24) // 6}, block="none")
    assert "class is wholly confounded with batch. No design" in whole
    nearly = {"batch": [1] * 11 + [2] * 13}
    assert advised(*findings(matrix, nearly)) == "~ class + batch"
    assert "nearly confounded" in findings(matrix, nearly, design="~ class + batch")[0]
    assert not findings(matrix, {"stage": nearly["batch"]})  # It shows no effect of its own.
    three = {"class": np.repeat([*"abc"], 8), "site": np.repeat([*"xxy"], 8)}
    assert "with site in c vs a, c vs b." in findings(matrix, three)[0]
    assert not findings(matrix, three, contrast=("class", "b", "a"))
    assert not findings(matrix, three | {"site": [*"xy"] * 8 + [""] * 8})


def test_the_sex_is_a_confounder_unless_it_is_what_is_tested(findings):
    sex = {"Gender": np.where(TWO == "a", "F", "M")}
    assert "wholly confounded with Gender" in findings(matrix_of(), sex)[0]
    assert not findings(matrix_of(), sex | {"class": np.where(TWO == "a", "female_KO", "male_KO")})
    result = made_up_result([1] * 12, genes=300)
    result.obs["expressed_sex"] = ["male", "female"] * 6
    assert not rdn_findings(result)


def rdn_findings(result):
    return source_of(rdn.compare(result)).uns["findings"]


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([1] * 4 + [2] * 5 + [3] * 6, "use --design '~ class [+] scan_day'"),
        ([1] * 4 + [2] * 6 + [3] * 5, "wholly confounded with scan day in c vs a, c vs b"),
        ([1, 2, 3, 4, 5, 5, 6, 7, 8, 9, 9, 10, 11, 12, 13], "partly confounded.*No design"),
        ([*range(5), *range(300, 305), *range(600, 605)], "wholly confounded with scan day[.]"),
        ([*range(0, 15, 3), *range(1, 15, 3), *range(2, 15, 3)], "^$"),
        ([1, 2, 3] * 5, "^$"),
    ],
)
def test_whether_the_scan_day_follows_the_class(findings, days, expected):
    dates = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).astype(str)
    columns = {"class": sorted("abc" * 5), "scan_date": dates}
    found = findings(matrix_of(size=15), columns, block="none")
    assert len(found) <= 1
    assert re.search(expected, "".join(found))


def test_units_count_once_and_are_no_finding(findings):
    mouse = np.arange(24) // 4
    matrix = matrix_of(*(3 * np.eye(6)[mouse].T))
    weight = np.array([20.1, 25.3, 22.4, 21.5, 27.2, 24.8])[mouse]
    columns = {
        "mouse": mouse,
        "plate": mouse,
        "weight": weight,
        "batch": [1] * 8 + [2] * 4 + [1] * 4 + [2] * 8,
    }
    assert not findings(matrix, columns)
    assert not findings(matrix, columns, block="mouse")


def test_a_column_within_units_is_advised_only_for_a_test_within_them(findings):
    donor, region, side = np.arange(24) // 4, np.arange(24) % 2, np.arange(24) // 2 % 2
    matrix = matrix_of(2 * region, *np.eye(6)[donor].T)
    columns = {"donor": donor, "region": region, "side": side}
    assert not findings(matrix, columns, block="donor")
    assert advised(*findings(matrix, columns, block="donor", design="~ side")) == "~ side + region"


def test_a_swap_comes_first_and_is_neither_a_cluster_nor_a_column(findings):
    matrix, swapped = matrix_of(4 * (TWO == "a")), TWO.copy()
    swapped[[0, 23]] = "b", "a"
    columns = {"class": swapped, "colour": TWO, "batch": swapped}
    labels, batch = findings(matrix, columns)
    assert labels.startswith("2 labels may be wrong: s0 (")
    assert "confounded with batch" in batch
    assert findings(matrix, columns, exclude=advised(labels, "--exclude")) == [batch]


def test_clusters_are_unexplained_only_if_no_column_has_them(findings):
    tissue = np.arange(24) % 3 == 0
    matrix = matrix_of(5 * tissue)
    assert "clusters (16 such as s1, 8 such as s0)" in findings(matrix, {})[0]
    assert not findings(matrix, {"class": tissue})
    assert not findings(
        matrix, {"class": tissue | (np.arange(24) % 3 == 1), "kind": np.arange(24) % 3}
    )
    assert advised(*findings(matrix, {"tissue": tissue})) == "~ class + tissue"


@pytest.mark.parametrize("measure", ["trend_rms", "scratch_length", "three_prime_slope"])
def test_symptoms_and_damage_are_never_advised(measure):
    result, cause = made_up_result([1] * 12, genes=300), np.arange(12) * 5 % 12 / 12
    result.X += np.outer(cause, np.linspace(-2, 2, 300))
    result.obs[measure] = cause
    assert (f"+ {measure}" in "".join(rdn_findings(result))) == (measure == "three_prime_slope")


@pytest.mark.parametrize("is_the_class", [False, True])
def test_a_measure_that_mostly_follows_the_tissue_is_not_advised(is_the_class):
    result, rng = made_up_result([1] * 16, genes=300), np.random.default_rng(0)
    is_other = np.arange(16) % 8 < 3
    result.X += np.outer(is_other, rng.normal(0, 4, 300))
    result.obs["class"] = np.where(is_other if is_the_class else np.arange(16) % 2, "a", "b")
    result.obs["background"] = 40 + 8 * is_other + (drift := rng.normal(size=16))
    result.obs["three_prime_slope"] = decay = rng.normal(size=16)
    # Both are real, if small beside the tissue.
    result.X += np.outer(decay, rng.normal(0, 0.3, 300)) + np.outer(drift, rng.normal(0, 0.2, 300))
    text = " ".join(rdn_findings(result))
    assert advised(text) == "~ class + three_prime_slope"
    assert ("distinct clusters (10 such as" in text) != is_the_class


def test_a_batch_is_named_before_the_measure_that_shows_it():
    result, rng = made_up_result([1] * 16, genes=300), np.random.default_rng(0)
    batch = np.arange(16) // 8
    result.obs["background"] = drift = batch + rng.normal(0, 0.05, 16)
    result.obs["scan_date"] = np.array(["2020-01-01", "2020-02-02"])[batch]
    result.X += np.outer(drift, rng.normal(0, 0.2, 300))
    assert advised(*rdn_findings(result)) == "~ class + scan_day"


def test_columns_drawn_by_lot_are_seldom_a_finding(findings):
    rng, alarms = np.random.default_rng(0), 0
    for seed in range(12):
        columns = {"age": rng.normal(size=24), "batch": rng.integers(3, size=24)}
        alarms += bool(findings(matrix_of(*rng.normal(size=(3, 24)), seed=seed), columns))
    assert alarms <= 1


def test_a_measure_must_explain_more_than_a_column_of_the_sheet():
    result, rng = made_up_result([1] * 24, genes=300), np.random.default_rng(0)
    result.obs["background"] = drift = stats.zscore(rng.normal(size=24))
    result.X += np.outer(drift, rng.normal(0, 0.035, 300))  # a tenth of the variance
    assert not rdn_findings(result)
    result.uns["sheet_columns"] = ["class", "background"]
    assert advised(*rdn_findings(result)) == "~ class + background"


def test_suspects_are_not_to_be_excluded_if_a_class_needs_them():
    result = made_up_result([1] * 6, genes=300)
    result.obs["verdict"] = ""
    doubt = ["check", "sex", "labelled male and expresses no Y genes: check the label"]
    result.obs.loc["a0", ["action", "cause", "verdict"]] = doubt
    (finding,) = rdn_findings(result)
    assert "a0 (labelled male and expresses no Y genes)" in finding
    assert advised(finding, "--exclude") == "a0"
    result.obs.loc["a2", ["action", "cause", "verdict"]] = doubt
    assert "--exclude" not in rdn_findings(result)[0]


def test_distances_that_fit_no_space_still_give_an_effect():
    rng, column = np.random.default_rng(0), pd.Series([*"xy"] * 6, dtype="category")
    values = rng.normal(size=(12, 500)) + 2 * coded(column) @ rng.normal(size=(2, 500))
    values[0] = values[1:].mean(axis=0)
    products = values @ values.T
    products[0, 0] -= 50
    with np.errstate(all="raise"):
        assert effect(products, column, np.ones((12, 1)), None).holds(1)
