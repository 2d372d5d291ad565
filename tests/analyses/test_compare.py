"""Linear models on plain matrices: limma's values, and the questions that users ask."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import rdn
from rdn.differential.linear_model import Weights, fit_genes
from rdn.moderation import moderate

LIMMA = Path(__file__).parents[1] / "saved/limma"
TREATED = "treated vs control"


@pytest.fixture(scope="module")
def sheet():
    return pd.read_csv(LIMMA / "sheet.tsv", sep="\t", index_col=0)


@pytest.fixture(scope="module")
def matrices():
    both = pd.read_csv(LIMMA / "matrix.tsv.gz", sep="\t", index_col=0)
    return {has_gaps: part.drop(columns="gaps") for has_gaps, part in both.groupby("gaps")}


@pytest.fixture(scope="module")
def matrix(matrices):
    return matrices[False]


def labels(table):
    return table.contrast.unique().tolist()


def changes(table, label=None):
    return table[table.contrast == (label or table.contrast.iloc[0])].logFC.sort_index()


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize(
    ("case", "options", "label"),
    [
        ("groups", {}, TREATED),
        ("covariate", {"design": "~ class + age"}, TREATED),
        ("slope", {"design": "~ class + age", "contrast": "age"}, "age: slope"),
        ("pairs", {"design": "~ pair + class"}, TREATED),
        ("within", {"design": "~ class * genotype"}, f"{TREATED} in genotype a"),
        ("interaction", {"design": "~ class * genotype"}, f"({TREATED}) x (genotype: b vs a)"),
        ("treat", {"min_fold": 1.5}, TREATED),
        ("f", {"contrast": "tissue"}, "tissue: any difference"),
    ],
)
def test_equals_limma(matrices, sheet, has_gaps, case, options, label):
    stored = pd.read_csv(LIMMA / "results.tsv.gz", sep="\t", index_col="gene")
    has_gaps = has_gaps and case not in ("f", "treat")
    limma = stored[(stored.case == case) & (stored.gaps == has_gaps)].drop(columns=["case", "gaps"])
    if has_gaps and case == "covariate":  # Its two values cannot allow for age; limma ignores age.
        limma = limma.drop(index="g002", columns="adj.P.Val")
    table = rdn.compare(matrices[has_gaps], samples=sheet, **options)
    ours = table[table.contrast == label].reindex(limma.index, columns=limma.columns)
    assert limma["P.Value"].count() > 110
    np.testing.assert_allclose(ours, limma, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("case", "design", "contrast", "label"),
    [
        ("between", "~ genotype * class + (1 | pair)", "genotype", "b vs a"),
        ("between", "~ genotype + pair", "genotype", "b vs a"),
        ("between f", "~ site + (1 | pair)", "site", None),
        ("within", "~ pair + genotype * class", "class", f"{TREATED} in genotype a"),
        ("pooled", None, "(liver + lung) / 2 - gut", "(liver + lung) / 2 - gut"),
        ("synergy", None, "Skin-liver-lung+gut", "skin-liver-lung+gut"),
        ("interaction", None, "class:site", f"({TREATED}) x (site: any difference)"),
        ("average", "~ class * genotype", "class", TREATED),
    ],
)
def test_units_and_contrasts_equal_limma(matrix, sheet, case, design, contrast, label):
    stored = pd.read_csv(LIMMA / "designs.tsv.gz", sep="\t", index_col="gene")
    limma = stored[stored.case == case].drop(columns="case")
    sheet = sheet.assign(site=[*"xxyyzz"] * 2)
    if label is None:  # A curve through three levels is their F-test.
        sheet["site"] = sheet.site.map(ord)
        design, label = "~ poly(site, 2) + (1 | pair)", "site: any difference"
    table = rdn.compare(matrix, samples=sheet, design=design, contrast=contrast)
    ours = table[table.contrast == label].reindex(limma.index, columns=limma.columns)
    np.testing.assert_allclose(ours, limma, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("levels", "typed", "weights"),
    [
        (["A", "B", "A-B"], "A-B - B", [0, -1, 1]),
        (["-/-", "+/-", "+/+"], "(-/- + +/-) / 2 - +/+", [0.5, 0.5, -1]),
        ([0, 2, 24], "(2 + 24) / 2 - 0", [-1, 0.5, 0.5]),
        ([1, 2, 3], "-1 + 2*2 - 3", [-1, 2, -1]),
        (["D7.0.1", "5 mg (iv)", "x"], "1/3 * D7.0.1 + 2/3*5 mg (iv) - x", [1 / 3, 2 / 3, -1]),
    ],
)
def test_a_level_can_have_any_name_in_arithmetic(matrix, levels, typed, weights):
    sheet = pd.DataFrame({"class": levels * 4}, matrix.columns)
    expected = matrix.T.groupby(sheet["class"], sort=False).mean().T @ weights
    table = rdn.compare(matrix, samples=sheet, contrast=typed)
    np.testing.assert_allclose(changes(table), expected, atol=1e-8)


def test_a_label_does_not_depend_on_the_class_and_is_never_shared(matrix, sheet):
    for name in ("class", "genotype"):
        table = rdn.compare(matrix, samples=sheet, class_column=name, contrast="genotype")
        assert labels(table) == ["b vs a"]
    both = sheet.assign(diet=[*"ab"] * 6)
    table = rdn.compare(matrix, samples=both, contrast=[("genotype",), ("diet",)])
    assert labels(table) == ["genotype: b vs a", "diet: b vs a"]


def test_numbered_pairs_are_labels_under_any_name(matrix, sheet):
    expected = rdn.compare(matrix, samples=sheet, design="~ C(pair) + class")
    renamed = sheet.rename(columns={"pair": "SibShip"})
    table = rdn.compare(matrix, samples=renamed, design="~ SibShip + class")
    pd.testing.assert_frame_equal(table, expected)


def test_the_adjusted_matrix_equals_that_of_remove_batch_effect(matrix, sheet, tmp_path):
    rdn.compare(matrix, samples=sheet, design="~ class + tissue + age", adjusted=True, out=tmp_path)
    limma = pd.read_csv(LIMMA / "adjusted.tsv.gz", sep="\t", index_col=0)
    ours = pd.read_csv(tmp_path / "adjusted.tsv", sep="\t", index_col=0)
    np.testing.assert_allclose(ours.loc[limma.index, limma.columns], limma, atol=2e-4)
    assert 'id="adjustment"' in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("column", ["class", "genotype"])
def test_units_are_taken_out_only_if_no_contrast_lies_between_them(matrix, sheet, column, tmp_path):
    options = {"contrast": column, "block": "pair", "adjusted": True, "report": False}
    rdn.compare(matrix, samples=sheet, out=tmp_path, **options)
    ours = pd.read_csv(tmp_path / "adjusted.tsv", sep="\t", index_col=0)
    pairs = matrix.T.groupby(sheet.pair).transform("mean").T.sub(matrix.mean(axis=1), axis=0)
    np.testing.assert_allclose(ours, matrix - pairs if column == "class" else matrix, atol=2e-4)


def test_the_unit_in_a_sheet_is_used_and_told_of(matrix, sheet, caplog):
    pairs = matrix.T.groupby(sheet.pair).transform("mean").T
    repeated = pairs + 0.2 * (matrix - pairs)
    options = {"samples": sheet, "class_column": "genotype"}
    table = rdn.compare(repeated, **options)
    assert "The unit of replication is pair (6 units: 2 in a, 4 in b)" in caplog.text
    pd.testing.assert_frame_equal(table, rdn.compare(repeated, block="PAIR", **options))
    alone = rdn.compare(repeated, samples=sheet[["genotype"]], class_column="genotype")
    pd.testing.assert_frame_equal(alone, rdn.compare(repeated, block="none", **options))


def test_weighted_fits_with_gaps_equal_statsmodels():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(14), rng.normal(size=(14, 3)) * [1, 100, 0.01]])
    values = np.where(rng.random((14, 20)) < 0.07, np.nan, rng.normal(size=(14, 20)))
    weights = Weights(rng.uniform(0.1, 3, (3, 14)), rng.integers(3, size=20))
    both = rng.normal(size=(2, 4))
    fit = fit_genes(values, design, [both], weights)
    for gene, row in enumerate(weights.choices[weights.of_gene]):
        plain = sm.WLS(values[:, gene], design, row, missing="drop").fit()
        assert fit.freedom[gene] == plain.df_resid
        assert fit.estimates[0].effects[:, gene] == pytest.approx(both @ plain.params)
        f = fit.estimates[0].squares[:, gene].mean() / fit.variance[gene]
        assert f == pytest.approx(plain.f_test(both).fvalue)


@pytest.mark.parametrize("prior_freedom", [3, 20, np.inf])
def test_the_prior_is_recovered(prior_freedom):
    rng = np.random.default_rng(1)
    level, freedom = rng.uniform(4, 12, 20_000), rng.integers(2, 9, 20_000).astype(float)
    prior = true = np.exp(-level / 4)
    if np.isfinite(prior_freedom):
        true = prior * prior_freedom / rng.chisquare(prior_freedom, len(level))
    found = moderate(true * rng.chisquare(freedom) / freedom, freedom, [level])
    assert 1 / found.prior_freedom == pytest.approx(1 / prior_freedom, abs=0.012)
    assert found.prior_variance == pytest.approx(prior, rel=0.08)


@pytest.mark.parametrize(("size", "groups"), [(2, 2), (3, 5), (40, 2)])
def test_p_values_are_uniform_without_an_effect(size, groups):
    rng = np.random.default_rng(size)
    values = 8 + rng.normal(size=(3000, size * groups)) / np.sqrt(rng.chisquare(6, (3000, 1)))
    values[rng.random(values.shape) < 0.03] = np.nan
    frame = pd.DataFrame(values).add_prefix("s")
    table = rdn.compare(
        frame, samples=pd.DataFrame({"class": [*range(groups)] * size}, frame.columns)
    )
    assert stats.kstest(table["P.Value"].dropna(), "uniform").pvalue > 0.01


def test_the_command_writes_its_table_and_record(cli, matrix, tmp_path):
    matrix.to_csv(tmp_path / "m.csv")
    (tmp_path / "genes.tsv").write_text(
        "id\tsymbol\n" + "".join(f"{g}\tS{g}\n" for g in matrix.index)
    )
    done = cli(
        *("compare", "--contrast", "class", "control", "treated", tmp_path / "m.csv"),
        *("--contrast", "age", "--contrast=age", "10", "-10", "--design", "~class+age"),
        *("--samples", LIMMA / "sheet.tsv", "--annotation", tmp_path / "genes.tsv"),
        *("-o", tmp_path / "out"),
    )
    assert not done.error
    table = pd.read_csv(tmp_path / "out/compare.tsv", sep="\t", index_col=0)
    assert [*table] == [
        "contrast",
        "logFC",
        "CI.L",
        "CI.R",
        "AveExpr",
        "t",
        "P.Value",
        "adj.P.Val",
        "symbol",
        "SE",
    ]
    assert labels(table) == ["control vs treated", "age: slope", "age: 10 vs -10"]
    assert (table.symbol == "S" + table.index).all()
    np.testing.assert_allclose(
        changes(table, "age: 10 vs -10"), 20 * changes(table, "age: slope"), 1e-4, 1e-6
    )
    record = json.loads((tmp_path / "out/compare.json").read_text())
    found = table[table["adj.P.Val"] < 0.05]
    assert record["contrasts"][0]["changed"] == (found.contrast == "control vs treated").sum() > 0
    assert {*record["files"]} == {"compare.tsv", "drivers.tsv", "report.html"}


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["Ko", "WT"], ["Ko vs WT"]),
        (["day 10", "day 2", "day 1"], ["day 2 vs day 1", "day 10 vs day 1", "day 10 vs day 2"]),
        ([2, 1], ["2 vs 1"]),
        ([1, 2, 3, 4, 5, 6], ["class: any difference", *(f"{n} vs 1" for n in "23456")]),
        (np.linspace(0.5, 3, 12), ["class: slope"]),
    ],
)
def test_the_default_contrasts(matrix, classes, expected):
    sheet = pd.DataFrame({"class": np.resize(classes, 12)}, matrix.columns)
    assert labels(rdn.compare(matrix, samples=sheet)) == expected


@pytest.mark.parametrize(
    "design", ["~ class * genotype", "0 + class:genotype", "C(class, contr.sum) * factor(GENOTYPE)"]
)
def test_contrasts_do_not_depend_on_the_coding(matrix, sheet, design):
    means = matrix.T.groupby([sheet["genotype"], sheet["class"]]).mean()
    a, b = (means.loc[each, "treated"] - means.loc[each, "control"] for each in "ab")
    table = rdn.compare(matrix, samples=sheet, design=design)
    expected = [a, b, b - a, (a + b) / 2]
    np.testing.assert_allclose([changes(table, k) for k in labels(table)], expected, atol=1e-8)


def test_slopes_in_subgroups_and_of_functions(matrix, sheet):
    table = rdn.compare(matrix, samples=sheet, design="~ class * age", contrast="age")
    treated = (sheet["class"] == "treated").to_numpy()
    slopes = np.polyfit(sheet.age[treated], matrix.T[treated], 1)[0]
    np.testing.assert_allclose(changes(table, "age: slope in class treated"), slopes, atol=1e-8)
    table = rdn.compare(matrix, samples=sheet, design="~ log2(age)")
    slopes = np.polyfit(np.log2(sheet.age), matrix.T, 1)[0]
    np.testing.assert_allclose(changes(table, "age: slope in log2(age)"), slopes, atol=1e-8)
    assert labels(rdn.compare(matrix, samples=sheet, design="~ bs(age, df=3)")) == [
        "age: any difference"
    ]


def test_numbers_that_name_two_groups_are_compared_as_groups(matrix):
    sheet = pd.DataFrame({"hours": [0, 6, 24] * 4}, matrix.columns)
    means = matrix.T.groupby(sheet.hours).mean()
    table = rdn.compare(matrix, samples=sheet, contrast=("hours", 24, 0))
    np.testing.assert_allclose(changes(table), means.loc[24] - means.loc[0], atol=1e-8)


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("age at death", "age at death"),
        ("age (years)", "Age (years)"),
        ("age:ch1", "age:ch1"),
        ("3' bias", "3' bias"),
        ("a~b|c", "`a~b|c`"),
        ("2", "`2`"),
        ("C", "C"),
        ("5`end.1", "5`end.1"),
        ("lambda", "scale(lambda)"),
        ("Größe", "Größe"),
        ("Characteristics[age]", "age"),
    ],
)
def test_any_name_can_be_in_a_formula(matrix, sheet, name, typed):
    expected = rdn.compare(matrix, samples=sheet, design="~ class + age")
    renamed = sheet.rename(columns={"age": name})
    table = rdn.compare(matrix, samples=renamed, design=f"~ C(class) + {typed}")
    np.testing.assert_allclose(changes(table), changes(expected), atol=1e-8)


def test_a_sample_without_a_covariate_is_left_out_and_units_are_read(matrix, sheet, caplog):
    ages = sheet.assign(age=[*(f"{age} years" for age in sheet.age[:-1]), "NA"])
    table = rdn.compare(matrix, samples=ages, design="~ class + age")
    assert "for lack of a value in a column of the design: s12" in caplog.text
    expected = rdn.compare(matrix, samples=sheet, design="~ class + age", exclude="s12")
    pd.testing.assert_frame_equal(table, expected)


def test_without_replicates_there_are_only_fold_changes(matrix, sheet, tmp_path):
    table = rdn.compare(matrix.iloc[:, :2], samples=sheet, out=tmp_path)
    np.testing.assert_allclose(changes(table), matrix.s02 - matrix.s01, atol=1e-8)
    assert table[["CI.L", "t", "P.Value", "adj.P.Val"]].isna().all(axis=None)
    assert table.logFC.abs().is_monotonic_decreasing
    table = rdn.compare(matrix.iloc[:, :5], samples=sheet, class_column="tissue")
    np.testing.assert_allclose(changes(table, "spleen vs gut"), matrix.s05 - matrix.s01, atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "~ class + agee"}, "no column 'agee'. Is it 'age'"),
        ({"design": "~ class +"}, "cannot be read"),
        ({"design": "~ (class"}, "cannot be read"),
        ({"design": "~ class + nothing(age)"}, "has the function nothing"),
        ({"design": "~ class + log(tissue)"}, "tissue is in a function of numbers, but has 'gut'"),
        ({"design": "~ class + log(age - 50)"}, "not a finite number"),
        ({"design": "y ~ class"}, "before the ~"),
        ({"design": "~ class + (age | pair)"}, "one random effect"),
        ({"design": "~ 0 + age"}, "no intercept and nothing in its place"),
        ({"design": "~ ."}, "name each one"),
        ({"design": "~ 1"}, "has no column"),
        ({"design": "~ class + age + scale(age)"}, r"scale\(age\) is aliased with age:"),
        ({"design": "~ tissue * genotype"}, "no sample has tissue spleen and genotype a"),
        ({"design": "~ class + site"}, "site is x in every sample"),
        ({"design": "~ class + weight"}, "weight has numbers, but also 'heavy'"),
        ({"contrast": ("class", "treated")}, "a test level and a reference level"),
        ({"contrast": ("class", "treatd", "control")}, "there are 'control', 'treated'"),
        ({"contrast": ("class", "control", "Control")}, "with itself"),
        ({"contrast": ("age", "old", "young")}, "age is a number"),
        ({"contrast": "age", "design": "~ class"}, "age is not in '~ class'"),
        ({"design": "~ bs(age)", "min_fold": 2}, "is an F-test"),
        ({"contrast": "treated + control"}, "weights add up to 0"),
        ({"contrast": "treatd - control"}, "there are 'control', 'treated'"),
        ({"contrast": "treated * control - control"}, "sums and multiples of levels"),
        ({"contrast": "treated^2 - control"}, "no sample that takes part has class '2'"),
        ({"contrast": "treated / control - control / treated"}, "sums and multiples of levels"),
        ({"contrast": "treated * treated - control"}, "sums and multiples of levels"),
        ({"contrast": "class:genotyp"}, "Is it 'genotype'"),
        ({"contrast": "class:genotype", "design": "~ class + genotype"}, "leaves no room"),
        ({"block": "class"}, "its 2 units have no replicates"),
        ({"block": "pair", "contrast": "pair", "design": "~ class + pair"}, "is the unit"),
        ({"design": "~ genotype + class + pair", "block": "none"}, "pair is aliased with genotype"),
        ({"design": "~ class + (1 | pair)", "block": "tissue"}, "another unit"),
        ({"genes": True}, "needs gene names"),
        ({"min_fold": 0.585}, "ratio of 1 or more"),
        ({"class_column": "none"}, "no classes are known"),
    ],
)
def test_a_bad_question_names_its_fault(matrix, sheet, options, message):
    sheet = sheet.assign(site="x", weight=["heavy", *range(11)])
    with pytest.raises(rdn.InputError, match=message):
        rdn.compare(matrix, samples=sheet, **options)


@pytest.mark.parametrize("question", [{"design": "~ age"}, {"contrast": "age"}])
def test_a_question_without_any_sheet_asks_for_one(matrix, question):
    with pytest.raises(rdn.InputError, match="needs a sheet that describes the samples"):
        rdn.compare(matrix, **question)


def test_counts_are_refused_and_intensities_are_logged(matrix, sheet):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(rng.normal(2, 2.5, (500, 1))), (500, 12))
    with pytest.raises(rdn.InputError, match="PyDESeq2"):
        rdn.compare(pd.DataFrame(counts, columns=matrix.columns), samples=sheet)
    linear, logs = (changes(rdn.compare(each, samples=sheet)) for each in (2**matrix, matrix))
    np.testing.assert_allclose(linear, logs + (linear - logs).mean(), atol=1e-8)
    assert abs((linear - logs).mean()) < 0.1
