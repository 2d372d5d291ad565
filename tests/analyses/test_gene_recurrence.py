"""The default test for outlier genes, and what is kept of its list."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import rdn
from benchmarks.outlier_genes import cells_of, listed_genes, score_sds
from benchmarks.planted.gene_nulls import NULLS, UNEQUAL_CLASSES, in_classes
from rdn.compute.workers import SERIAL
from rdn.errors import InputError
from rdn.false_discovery import benjamini_hochberg
from rdn.outliers.genes import recurrence, residuals
from rdn.outliers.genes.far_values import far_values
from rdn.outliers.genes.recurrence import find_recurrences
from rdn.outliers.genes.table import COLUMNS
from rdn.structure.transform import transform
from tests.support.planted_genes import plant_outlier_genes


def quiet(samples, genes=2000, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(8, 1.5, (genes, 1)) + rng.normal(0, 0.1, (genes, samples))
    return pd.DataFrame(values).rename(index="g{}".format, columns="s{}".format)


@pytest.mark.parametrize("null", NULLS)
@pytest.mark.parametrize(
    ("sizes", "genes"), [((12,), 5000), ((80,), 3000), ((640,), 1000), ((4, 3, 2, 4, 3), 3000)]
)
def test_genes_without_outliers_are_not_listed(null, sizes, genes):
    kind, draw = NULLS[null]
    values = transform(draw(np.random.default_rng(7), (genes, sum(sizes))).T, kind)[0].T
    p = find_recurrences(values, cells_of(sizes), kind).p
    assert np.sum(benjamini_hochberg(p) <= 0.05) <= 0.001 * genes
    assert np.sum(p < 0.01) <= stats.binom.isf(0.001, genes, 0.01)


def test_common_lone_spikes_do_not_pair_up_into_outlier_genes():
    values = quiet(100, genes=5000).to_numpy(copy=True)
    values += 0.7 * (np.random.default_rng(1).random(values.shape) < 0.001)
    values[:20, :4] += 2
    listed = listed_genes(values)
    assert listed[:20].all()
    assert listed[20:].sum() <= 3  # About 23 genes have two spikes.


def test_sds3():
    found, false, _ = score_sds(3, range(5))
    assert found >= 44
    assert false <= 1


@pytest.mark.parametrize(("distance", "k", "df"), [(6, 2, 12), (40, 3, 5), (4, 5, 90)])
def test_the_chance_of_a_set_of_values_is_its_integral(distance, k, df):
    def integrand(s):
        beyond = 2 * stats.norm.sf(distance * s)
        return beyond**k * stats.chi.pdf(s, df, scale=df**-0.5)

    one_set = integrate.quad(integrand, 0, 3, points=[0.03, 0.3, 0.7], epsabs=0)[0]
    found = recurrence._log_chance(*(np.array([each]) for each in (distance, k, df)))
    assert np.exp(found[0]) == pytest.approx(one_set, rel=0.02)


@pytest.mark.parametrize("how", UNEQUAL_CLASSES)
@pytest.mark.parametrize("sizes", [(4, 4, 4, 4), (3, 2, 3, 2, 3), (8, 40)])
def test_unequal_classes_keep_the_error_rate(how, sizes):
    p = find_recurrences(in_classes(np.random.default_rng(7), 3000, sizes, how), cells_of(sizes)).p
    assert np.sum(benjamini_hochberg(p) <= 0.05) <= 1
    assert np.sum(p < 0.002) <= stats.binom.isf(0.01, 3000, 0.002)


def with_classes(sizes):
    """Each class has markers."""
    matrix, classes = quiet(sum(sizes)), np.repeat(list("abcdef")[: len(sizes)], sizes)
    for number, cell in enumerate(cells_of(sizes)):
        matrix.iloc[100 * (number + 1) : 100 * (number + 2), cell] += 2
    return matrix, pd.DataFrame({"class": classes}, matrix.columns)


def test_outlying_values_may_lie_in_different_classes():
    matrix, sheet = with_classes((4, 4, 4, 4, 2))
    matrix.loc["g100", ["s1", "s9"]] += [1.5, -2]  # a marker of the first class
    matrix.loc["g1", "s2"] += 3  # alone
    matrix.loc["g2", ["s2", "s16"]] += 3  # Of a pair, neither is the odd one.
    matrix.loc["g3", ["s4", "s5"]] += 3  # Half of a class is no minority.
    table = rdn.outlier_genes(matrix, samples=sheet)
    found = table[["gene", "class", "samples", "outliers"]].to_numpy().tolist()
    assert found == [["g100", "a", "s1", 1], ["g100", "c", "s9", 1]]
    np.testing.assert_allclose(table.l2fc, [1.5, -2], atol=0.4)
    medians = matrix.loc["g100"].groupby(sheet["class"]).median()
    np.testing.assert_allclose(table["median"], medians[["a", "c"]], atol=0.05)


def test_a_genes_spread_in_other_classes_helps_to_judge_it():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 24))
    values[:30, [0, 3]] += 15
    values *= rng.lognormal(0, 1, (3000, 1))
    assert listed_genes(values, sizes=(3,) * 8)[:30].mean() > 0.8


def test_the_markers_of_a_class_are_neither_a_state_nor_co_expressed():
    matrix, sheet = with_classes((8, 8, 30))
    matrix.iloc[100:103, :8] += 9
    matrix.loc["g100", ["s0", "s1"]] += 1.5
    matrix.loc["g101", ["s2", "s3"]] += 1.5
    matrix.loc["g102", ["s8", "s9", "s10"]] += 2
    reasons = rdn.outlier_genes(matrix, samples=sheet).set_index("gene").reason
    assert not reasons.str.contains("co-expressed").any()
    assert reasons["g102"] == "two states: high in 3 of 8 samples"


@pytest.mark.parametrize(
    ("sizes", "runs"), [((4,), False), ((4, 2, 2, 2), False), ((5,), True), ((3, 3), True)]
)
def test_two_values_must_be_able_to_be_a_minority(sizes, runs):
    matrix, sheet = with_classes(sizes)
    if runs:
        assert rdn.outlier_genes(matrix, samples=sheet).empty
    else:
        with pytest.raises(InputError, match="five good arrays"):
            rdn.outlier_genes(matrix, samples=sheet)


@pytest.mark.parametrize("sides", [[1, 1, 1], [1, -1, 1]])
def test_many_genes_that_are_off_in_the_same_samples_are_one_finding(sides, tmp_path, caplog):
    caplog.set_level("INFO", "rdn")
    matrix = quiet(30, genes=4000)
    matrix.iloc[:80, [3, 7, 11]] += np.array(sides) * 1.0
    matrix.iloc[500, [20, 21]] += 1.2
    table = rdn.outlier_genes(matrix, out=tmp_path, clean=True)
    assert table.gene.tolist() == ["g500"]
    markers = pd.read_csv(tmp_path / "marker_genes.tsv", sep="\t")
    assert set(range(1, 81)) <= set(markers.row)
    assert len(markers) < 85
    assert table.attrs["markers"] == markers.gene.tolist()
    sentence = f"s3, s7, s11 depart from their peers in the same {len(markers)} genes"
    for text in (caplog.text, *((tmp_path / k).read_text() for k in ("genes.json", "report.html"))):
        assert sentence in text
    assert set(markers.gene) <= set(pd.read_table(tmp_path / "cleaned_genes.tsv").gene)


def test_markers_make_no_room_for_false_genes():
    matrix = quiet(30, genes=4000)
    matrix.iloc[:100, [3, 7, 11]] += 1
    matrix.iloc[500, [20, 21]] += 1.2
    table = rdn.outlier_genes(matrix)
    others = len(matrix) - len(table.attrs["markers"])
    assert table.padjust[0] == pytest.approx(table.pValue[0] * others)


def test_a_variable_class_is_tested_and_a_sample_without_a_class_is_not():
    matrix, sheet = with_classes((40, 3, 1))
    matrix.iloc[:, 40:43] += np.random.default_rng(1).normal(0, 0.4, (2000, 3))
    sheet.iloc[-1] = ""
    matrix.iloc[0, [0, 40, 43]] += [2, 7, 2]
    assert rdn.outlier_genes(matrix, samples=sheet).samples.tolist() == ["s0", "s40"]


def test_a_distance_is_students_t_of_the_furthest_value_against_the_others():
    values = quiet(6, genes=1).to_numpy(copy=True)  # One gene has no others to learn from.
    values[0, 0] += 2
    cell = residuals.Deviations(
        np.arange(6), values - np.median(values), *map(np.array, ([6], [8.0], [0.0], [True]))
    )
    far = far_values(cell, np.zeros(1), None, SERIAL).table.set_index("sample")
    rest = values[0, 1:]
    assert far.df[0] == pytest.approx(4)
    assert far.t[0] == pytest.approx(
        (values[0, 0] - rest.mean()) / (rest.var(ddof=1) * 1.2) ** 0.5, 1e-3
    )


def test_each_samples_noise_is_recovered():
    rng = np.random.default_rng(0)
    truth = np.r_[3, 2, np.ones(38)]
    centred = rng.normal(size=(4000, 40)) * truth * rng.lognormal(0, 0.5, (4000, 1))
    centred[:200, 5] *= 100  # Outliers are not noise.
    np.testing.assert_allclose(residuals.sample_noise(centred), truth, rtol=0.12)


def test_a_noisy_sample_needs_a_larger_change():
    values = quiet(30).to_numpy(copy=True)
    values[:, :2] += np.random.default_rng(1).normal(0, 0.5, (2000, 2))
    values[0, :2] = values[0, 2:].mean() + 1
    values[1, 2:4] += 1
    assert np.flatnonzero(listed_genes(values)).tolist() == [1]


def test_the_strongest_come_first_and_one_value_is_not_enough():
    matrix = quiet(30)
    for gene, shift in {"g0": 1, "g1": -4, "g2": 2}.items():
        matrix.loc[gene, ["s3", "s9"]] += shift
    matrix.loc["g3", "s5"] += 9
    matrix.loc["g1", ["s0", "s20"]] = matrix.loc["g4"] = np.nan
    table = rdn.outlier_genes(matrix)
    assert table.columns.tolist() == COLUMNS
    assert table.gene.tolist() == ["g1", "g2", "g0"]
    assert table.samples.tolist() == ["s3,s9"] * 3
    assert table.padjust.is_monotonic_increasing
    np.testing.assert_allclose(table.l2fc, [-4, 2, 1], atol=0.3)
    assert rdn.outlier_genes(matrix, fdr=table.padjust[1]).gene.tolist() == ["g1", "g2"]


def test_a_gene_that_is_off_in_most_counts_is_found():
    counts = NULLS["Counts"][1](np.random.default_rng(0), (2000, 40))
    counts[0], counts[1] = np.r_[900, 2000, np.zeros(38)], np.r_[2, 3, np.zeros(38)]
    table = rdn.outlier_genes(pd.DataFrame(counts).rename(columns="s{}".format), data="counts")
    assert table.row.tolist() == [1]


def test_widely_dispersed_counts_keep_the_error_rate():
    draw = NULLS["Counts, widely dispersed"][1]
    counts = draw(np.random.default_rng(0), (2000, 12))
    counts[0] = np.r_[224, 336, np.zeros(10)]  # One such gene in 10,000 is this dispersed.
    assert not listed_genes(transform(counts.T, "counts")[0].T, "counts").any()


def test_beta_values_that_trail_off_from_a_bound_are_not_outliers():
    rng = np.random.default_rng(0)
    values = NULLS["Beta values"][1](rng, (3000, 160))
    values[:6] = rng.beta(0.08, 4, (6, 160))
    values[6], values[6, :5] = 0, 0.8
    assert np.flatnonzero(listed_genes(values, "methylation")).tolist() == [6]


def test_undetected_values_do_not_stand_out():
    values, detected = quiet(20).to_numpy(copy=True), np.ones((2000, 20), bool)
    values[:4, :2] += 2
    detected[0] = detected[1, 2:] = detected[2, :17] = False  # never; only there; only elsewhere
    p = find_recurrences(values, cells_of((20,)), detected=detected).p
    assert np.isnan(p[0])
    assert (p[1:4] < 1e-6).tolist() == [True, False, True]


@pytest.mark.parametrize("fill", [np.nan, 3.0])
def test_nothing_to_test(fill):
    assert np.isnan(find_recurrences(np.full((5, 12), fill), cells_of((6, 6))).p).all()


def test_nothing_found_has_the_same_columns():
    table = rdn.outlier_genes(quiet(12))
    assert table.empty
    assert table.columns.tolist() == COLUMNS


def test_two_states_are_kept_by_clean(tmp_path):
    matrix = quiet(16)
    matrix.iloc[0, ::3] += 2
    matrix.iloc[1] += 10 - matrix.iloc[1].mean()
    matrix.iloc[1, [1, 2]] += 2
    table = rdn.outlier_genes(matrix, out=tmp_path, clean=True, report=False).set_index("gene")
    assert table.decision.to_dict() == {"g0": "keep", "g1": "remove"}
    assert table.reason["g0"] == f"two states: high in {table.outliers['g0']} of 16 samples"
    assert set(table.samples["g0"].split(",")) >= set(matrix.columns[::3])
    cleaned = pd.read_csv(tmp_path / "cleaned_genes.tsv", sep="\t", index_col=0)
    assert cleaned.index.tolist() == matrix.index.drop("g1").tolist()


@pytest.mark.parametrize("kind", ["log", "counts"])
def test_a_gene_that_is_on_or_off_in_a_few_samples_is_kept(kind):
    matrix = quiet(40)
    for gene, (usual, odd) in enumerate([(2, 9), (9, 2), (11, 14), (11, 8.5)]):
        matrix.iloc[gene] += usual - matrix.iloc[gene].mean()
        matrix.iloc[gene, 2 * gene : 2 * gene + 2] += odd - usual
    if kind == "counts":
        matrix[:] = np.random.default_rng(0).poisson(2**matrix)
    table = rdn.outlier_genes(matrix, data=kind).set_index("gene").sort_index()
    assert table.decision.tolist() == ["keep", "keep", "remove", "remove"]
    assert table.reason[:2].tolist() == ["switched on in 2 samples", "switched off in 2 samples"]


def test_centred_genes_have_no_background_to_be_switched_on_from():
    matrix = quiet(40)
    matrix.iloc[0, :2] += 3
    table = rdn.outlier_genes(matrix.sub(matrix.median(axis=1), axis=0), data="log")
    assert table.decision.tolist() == ["remove"]


@pytest.fixture
def result():
    """As `rdn.normalize` returns it. The probes agree on g0 and not on g1; g2 is undetected."""
    matrix = quiet(20)
    for gene in range(3):
        matrix.iloc[gene, [2 * gene, 2 * gene + 1]] += 1.5
    matrix.iloc[3, [10, 11]] += 2  # s11 is dropped.
    matrix.iloc[100:1100, 12] += np.random.default_rng(1).normal(0, 2, 1000)
    values = matrix.to_numpy().T
    stderr, detection = np.full(values.shape, 0.05), np.zeros(values.shape)
    stderr[2:4, 1], detection[:, 2] = 0.8, 0.5
    obs = pd.DataFrame({"action": "keep", "cause": ""}, matrix.columns)
    obs.loc["s11"] = "drop", "noisy"
    layers = {"stderr": stderr, "detection": detection, "signal": 2 * values}
    return anndata.AnnData(values, obs=obs, var=matrix[[]], layers=layers, uns={"rdn": {}})


def test_a_result_is_searched_with_its_verdicts_and_layers(result, caplog):
    table = rdn.outlier_genes(result).set_index("gene")
    assert "Left out of the tests for outlier genes: s11, s12." in caplog.text
    assert table.decision.to_dict() == {"g0": "keep", "g1": "remove"}
    assert table.probes_agree.to_dict() == {"g0": "yes,yes", "g1": "no,no"}
    np.testing.assert_allclose(table.l2fc, 3, atol=0.5)


def test_a_folder_gives_what_its_run_gave(tmp_path):
    plant_outlier_genes(tmp_path, rdn.simulate(tmp_path, arrays=20, rows=160, cols=160))
    inputs = {"chip": tmp_path / "chip", "samples": tmp_path / "samples.tsv"}
    ran = rdn.run(tmp_path / "cel", out=tmp_path / "out", **inputs).uns["genes"]
    again = rdn.outlier_genes(tmp_path / "out", samples=inputs["samples"])
    assert len(ran) >= 10
    assert set(ran.decision) == {"keep"}
    shared = ["gene", "class", "samples", "decision", "row", "probes_agree", "l2fc"]
    ran, again = (each.sort_values("row", ignore_index=True)[shared] for each in (ran, again))
    pd.testing.assert_frame_equal(ran, pd.DataFrame(again), atol=1e-3, check_frame_type=False)


@pytest.mark.parametrize("strays", [1, 3])
def test_a_few_samples_of_another_tissue_add_no_genes(strays, caplog):
    matrix = quiet(20)
    matrix.iloc[:40, :5] += 3  # These five are distant as well, but by a few genes.
    shifts = np.random.default_rng(2).standard_t(2, (2000, 1))
    found = rdn.outlier_genes(matrix.join((quiet(strays) + shifts).add_prefix("x")), data="log")
    assert sorted(found.row) == list(range(1, 41))
    assert strays > 1 or "Left out of the tests for outlier genes: xs0." in caplog.text
    assert "s0, s1, s2, s3, s4 depart from their peers in the same 40 genes" in caplog.text


def test_a_few_genes_of_a_panel_make_no_tissue():
    panel = quiet(40, genes=100)
    panel.iloc[:10, :2] += 5
    found = rdn.outlier_genes(panel, fdr=0.001)
    assert sorted(found.row) == list(range(1, 11))
    assert found.samples.str.startswith("s0,s1").all()


def test_another_tissue_adds_no_outlier_genes():
    matrix = quiet(20)
    matrix.iloc[7, :2] += 3
    other = (quiet(6) + quiet(1, seed=1).to_numpy() - 8).add_prefix("other ")
    assert rdn.outlier_genes(matrix).gene.tolist() == ["g7"]
    found = rdn.outlier_genes(matrix.join(other))
    assert found[["gene", "class"]].to_numpy().tolist() == [["g7", "group 1"]]


def test_two_large_sorts_that_lie_close_keep_their_own_variances():
    rng, sort = np.random.default_rng(0), np.repeat([0, 1], [40, 20])
    spreads, shifts = 0.2 * rng.lognormal(0, 0.3, (3000, 2)), rng.normal(0, 0.42, (3000, 1))
    values = rng.normal(rng.normal(8, 2, (3000, 1)) + shifts * sort, spreads[:, sort])
    values[:30, [1, 5]] += 7 * spreads[:30, :1]
    found = rdn.outlier_genes(pd.DataFrame(values).rename(columns="s{}".format), data="log")
    assert set(found["class"]) <= {"group 1", "group 2"}
    assert found.row[found.row <= 30].nunique() >= 27
    assert found.row[found.row > 30].nunique() <= 3
