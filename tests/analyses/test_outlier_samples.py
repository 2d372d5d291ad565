from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform

import rdn
from benchmarks.outlier_accuracy import PLANTED
from benchmarks.planted.matrices import tissue_study
from benchmarks.support.samples import dataset, search
from rdn import InputError
from rdn.outliers.samples import clustering
from rdn.outliers.samples.axis import _fit_mixture, _leave_one_out_positions
from rdn.outliers.samples.relabelling import _step_squares, _without_sample_terms
from rdn.outliers.samples.remoteness import remoteness
from rdn.simulation.matrices import sds, with_bad_samples
from rdn.structure.describe import describe
from rdn.structure.distances import distances
from rdn.workflows.doubts import with_doubts


def flagged(table):
    return {int(name[1:]): flag for name, flag in table.flag.items() if flag != "ok"}


@given(st.integers(0, 1000), st.integers(3, 20), st.sampled_from([30, 2500]))
def test_distances_and_tree_agree_with_scipy(seed, samples, genes):
    values = np.random.default_rng(seed).normal(1000, 1, (samples, genes))
    found = distances(values)
    np.testing.assert_allclose(found, squareform(pdist(values)), rtol=1e-4)
    heights = linkage(values, "average")[:, 2]
    np.testing.assert_allclose(clustering.average_linkage(found)[:, 2], heights, rtol=1e-3)


def test_distances_with_missing_values():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((8, 3000)) < 0.05, np.nan, rng.normal(5, 1, (8, 3000)))
    values[:, 7] = np.nan
    expected = np.sqrt(3000 * np.nanmean((values[:, None] - values) ** 2, axis=2))
    np.testing.assert_allclose(distances(values), expected, rtol=1e-4)


def test_silhouettes_follow_their_definition():
    values, groups = np.random.default_rng(1).normal(size=(12, 5)), np.arange(12) % 3
    distance = squareform(pdist(values))
    found, _ = clustering.silhouettes(clustering.mean_distances(distance, groups), groups)
    for i, own in enumerate(groups):
        a = distance[i, groups == own].sum() / 3
        b = min(distance[i, groups == other].mean() for other in {0, 1, 2} - {own})
        assert found[i] == pytest.approx((b - a) / max(a, b))


def test_a_sample_has_no_part_in_the_axis_that_places_it():
    values, second = np.random.default_rng(2).normal(size=(9, 40)), np.arange(9) > 3
    found = _leave_one_out_positions(values, second)
    usual = np.median(4 * values[:4].var(axis=0) + 5 * values[4:].var(axis=0)) / 7
    for i in range(9):
        a, b = (values[(second == side) & (np.arange(9) != i)] for side in (False, True))
        difference = b.mean(axis=0) - a.mean(axis=0)
        variance = (len(a) * a.var(axis=0) + len(b) * b.var(axis=0) + 4 * usual) / (6 + 4)
        t_squared = difference**2 / (variance * (1 / len(a) + 1 / len(b)))
        axis = difference / variance * (t_squared / (t_squared + 9)) ** 2
        centre = (a.mean(axis=0) + b.mean(axis=0)) / 2
        assert found[i] == pytest.approx(axis @ (values[i] - centre) / (axis @ difference))


def weakly_different(size, effect, seed):
    """Right labels on samples of one tissue, with hidden factors."""
    rng, labels = np.random.default_rng(seed), np.repeat([0, 1], size)
    values = tissue_study((2 * size,), effect=0, genes=1000, seed=seed)[0].to_numpy().T
    return values + (rng.normal(0, effect, (2, 1000)) * (rng.random((2, 1000)) < 0.1))[labels]


@pytest.mark.parametrize("size", [6, 8])
def test_classes_that_barely_differ_keep_their_labels(size):
    labels = [*"a" * size, *"b" * size]
    tables = (search(weakly_different(size, 0.55, n), labels).table for n in range(100))
    assert sum((table.flag == "mislabeled").any() for table in tables) <= 5


def test_one_wrong_label_is_found_by_the_genes_that_differ():
    labels = [*"a" * 9, *"b" * 11]
    tables = (search(weakly_different(10, 1, n), labels).table for n in range(20))
    assert sum(table.index[table.flag == "mislabeled"].tolist() == [9] for table in tables) >= 16


@pytest.mark.parametrize("rule", ["auto", "silhouette"])
@pytest.mark.parametrize(("number", "silhouette"), [(1, 0.35), (2, 0.13)])
def test_the_papers_simulations(number, silhouette, rule):
    matrix, sheet = sds(number, seed=7)
    table = rdn.outlier_samples(matrix, samples=sheet.iloc[::-1], rule=rule)
    assert flagged(table) == PLANTED
    assert table.fits_class[["s10", "s60", "s50", "s1"]].tolist() == ["class2", "class1", "", ""]
    assert table.cluster_silhouette.mean() == pytest.approx(silhouette, abs=0.01)


def test_without_labels():
    matrix, _ = sds(1)
    assert flagged(rdn.outlier_samples(matrix)) == {50: "outlier", 100: "outlier"}
    lopsided = rdn.outlier_samples(matrix.iloc[:, [*range(20, 49), 50, 51, 52, 53]])
    assert (flagged(lopsided), lopsided.cluster.tolist()) == ({}, [1] * 29 + [2] * 4)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("samples", [4, 6, 12, 100])
def test_clean_data_get_no_flags_even_with_meaningless_labels(samples, labelled):
    for seed in range(25):
        values = np.random.default_rng(seed).normal(size=(samples, 500))
        classes = ["a", "b"] * (samples // 2) if labelled else None
        assert set(search(values, classes).table.flag) == {"ok"}


def test_overlapping_classes():
    matrix, sheet = with_bad_samples((8, 1), (9, 1), background=(0, 1), seed=3)
    assert flagged(rdn.outlier_samples(matrix, samples=sheet)) == PLANTED


@pytest.mark.parametrize(("sizes", "wrong"), [((3, 3), 1), ((15, 15, 15), 3)])
def test_small_and_several_classes(sizes, wrong):
    matrix, sheet = tissue_study(sizes, effect=4, mislabeled=wrong)
    table = rdn.outlier_samples(matrix, samples=sheet)
    assert flagged(table) == dict.fromkeys(range(1, wrong + 1), "mislabeled")
    assert (
        table.fits_class[:wrong].tolist()
        == tissue_study(sizes, effect=4)[1]["class"][:wrong].tolist()
    )


@pytest.mark.parametrize(("classes", "size"), [(2, 3), (4, 3), (8, 2), (15, 3), (3, 5)])
@pytest.mark.parametrize("effect", [0, 1])
def test_right_labels_in_small_classes_keep_the_error_rate(classes, size, effect):
    flagged_studies = 0
    for seed in range(15):
        matrix, sheet = tissue_study((size,) * classes, effect=effect, genes=400, seed=seed)
        table = search(matrix.to_numpy().T, sheet["class"].tolist()).table
        flagged_studies += (table.flag != "ok").any()
    assert flagged_studies <= 1


def test_meaningless_labels_on_real_brains(affy):
    brains = pd.read_csv(affy / "reference/brain_rma.tsv.gz", sep="\t", index_col=0).T.to_numpy()
    rng = np.random.default_rng(0)
    studies = [rng.permutation(brains[:, ::4])[:12] for _ in range(40)]
    tables = [search(values, list("abcd" * 3)).table for values in studies]
    assert sum((table.flag == "mislabeled").any() for table in tables) <= 2


@pytest.mark.parametrize(("size", "suspects", "chance"), [(3, 2, 1.0), (2, 4, 0.5)])
def test_a_swap_between_classes_of_two_has_two_explanations(size, suspects, chance):
    matrix, sheet = tissue_study((size,) * 5, effect=5)
    labels = sheet["class"].to_numpy().copy()
    pair = [np.argmax(labels == name) for name in ("class1", "class2")]
    labels[pair] = labels[pair[::-1]]
    table = search(matrix.to_numpy().T, labels.tolist()).table
    found = table[table.flag == "mislabeled"]
    assert set(pair) <= set(found.index)
    assert found.mislabel_probability.tolist() == pytest.approx([chance] * suspects, abs=0.1)
    assert (found.swapped_with != "").tolist() == [suspects == 2] * suspects


@pytest.mark.parametrize("first", [1, 2, 4])
def test_the_step_between_classes_is_that_of_least_squares(first):
    distance = squareform(pdist(np.random.default_rng(0).normal(size=(8, 5))))
    sides, (i, j) = np.where(np.arange(8) < first, 1.0, -1.0), np.triu_indices(8, 1)
    terms = np.eye(8)[i] + np.eye(8)[j]

    def left(values):
        return values - terms @ np.linalg.lstsq(terms, values)[0]

    shares = distance[i, j] / distance[i, j].mean()
    np.testing.assert_allclose(_without_sample_terms(distance)[i, j], left(shares), atol=1e-9)
    squares = 2 * np.square(left(sides[i] * sides[j])).sum()
    assert _step_squares(8, sides.sum()) == pytest.approx(squares if first > 1 else np.inf)


def test_the_error_rate_holds_among_many_samples():
    matrices = (tissue_study((500,), effect=0, genes=200, seed=seed)[0] for seed in range(10))
    scores = [remoteness(distances(m.to_numpy().T), np.zeros(500, int)) for m in matrices]
    assert (np.max(scores, axis=1) > 5).sum() <= 1


def test_one_outlier_among_three_samples():
    values = np.random.default_rng(0).normal(size=(3, 500)) * [[1], [1], [5]]
    assert search(values).table.flag.tolist() == ["ok", "ok", "outlier"]


def test_a_class_that_is_wider_or_nameless_is_not_flagged_for_that():
    values = np.random.default_rng(4).normal(size=(41, 500))
    values[30:40] *= 3
    values[40] += 5
    for name in ("tumor", ""):
        table = search(values, ["normal"] * 30 + [name] * 10 + ["typo"]).table
        assert table.flag.tolist() == ["ok"] * 40 + ["outlier"]


def test_one_wrong_label_in_a_large_real_study(outlier_data):
    sheet = pd.read_csv(
        outlier_data / "tcga/coad_methylation_1000_labels.tsv", sep="\t", index_col=0
    )
    sheet.iloc[0] = "tumor"
    table = rdn.outlier_samples(outlier_data / "tcga/coad_methylation_1000.tsv.gz", samples=sheet)
    assert table.fits_class.iloc[0] == "normal"
    assert (table.flag != "ok").mean() < 0.03


def test_unlabelled_samples_among_labelled_ones():
    matrix, sheet = sds(1)
    sheet.loc[["s1", "s10", "s50"], "class"] = ["", "NA", None]
    assert flagged(rdn.outlier_samples(matrix, samples=sheet)) == {
        n: f for n, f in PLANTED.items() if n != 10
    }


def test_the_cut_can_be_set():
    matrix, _ = sds(1)
    assert rdn.outlier_samples(matrix, clusters=2).cluster.value_counts().tolist() == [98, 2]
    by_height = rdn.outlier_samples(matrix, cut=110, threshold=1e9)
    assert by_height.cluster.value_counts().tolist() == [49, 49, 1, 1]
    assert flagged(by_height) == {50: "outlier", 100: "outlier"}
    with pytest.raises(InputError, match="cut higher"):
        rdn.outlier_samples(matrix, cut=1)


def test_command_writes_its_files_and_never_over_its_input(cli, tmp_path):
    matrix, sheet = sds(1)
    matrix.rename(columns={"s50": "$a_{"}).to_csv(tmp_path / "m.csv")
    sheet.rename(index={"s50": "$a_{"}).to_csv(tmp_path / "samples.tsv", sep="\t")
    command = ["outliers", "samples", tmp_path / "m.csv", "--samples", tmp_path / "samples.tsv"]
    assert "overwrite this input" in cli(*command, "-o", tmp_path).error

    out = tmp_path / "out"
    assert "s10: mislabeled, looks like class class2" in cli(*command, "-o", out, "--clean").out
    table = pd.read_csv(out / "samples.tsv", sep="\t")
    assert table.columns[:3].tolist() == ["sample", "flag", "silhouette"]
    assert len(list(out.glob("*.png"))) == 4
    cleaned = pd.read_csv(out / "cleaned_samples.tsv", sep="\t", index_col=0)
    pd.testing.assert_frame_equal(
        cleaned, matrix.drop(columns=[f"s{n}" for n in PLANTED]), check_names=False
    )
    assert "overwrite" in cli("outliers", "samples", out / "cleaned_samples.tsv", "-o", out).error


def test_identical_samples(tmp_path):
    matrix = pd.DataFrame(dict.fromkeys("abcde", np.linspace(2, 9, 50)))
    assert set(rdn.outlier_samples(matrix, out=tmp_path).flag) == {"ok"}


def test_alon_colon(outlier_data):
    folder = outlier_data / "alon_colon"
    table = rdn.outlier_samples(folder / "expression.tsv.gz", samples=folder / "labels.tsv")
    known = pd.read_csv(folder / "labels.tsv", sep="\t", index_col=0).known_outlier == 1
    assert known[table.flag != "ok"].sum() >= 7
    assert (~known[table.flag != "ok"]).sum() <= 3


def test_an_outlier_has_no_part_in_the_silhouettes_of_the_others():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(12, 200)) + rng.normal(size=(2, 200)).repeat(6, axis=0)
    values[0] += rng.normal(0, 10, 200)
    classes = ["a"] * 6 + ["b"] * 6
    whole, rest = (search(values[n:], classes[n:]).table for n in (0, 1))
    assert whole.flag[0] == "outlier"
    np.testing.assert_allclose(whole.silhouette[1:], rest.silhouette, atol=1e-4)


def test_right_labels_rarely_pass_for_a_share_of_wrong_ones():
    """In 500 studies of 40 samples, whose classes lie two standard deviations apart."""
    places = np.random.default_rng(2).normal(size=(500, 40))
    second = np.arange(40) >= 20
    fits = ([_fit_mixture(each, second, k)[0] for k in (0, 0.1)] for each in places + 2 * second)
    assert np.mean([some_wrong - all_right > 4 for all_right, some_wrong in fits]) < 0.01


def lines_and_response(seed=0):
    """Three cell lines that lie far apart. Each has its own response, and the last the reverse."""
    rng, cells = np.random.default_rng(seed), np.repeat(range(6), [4, 6, 4, 4, 4, 4])
    responses = rng.normal(0, 1.5, (6, 400))
    responses[4:] = responses[[1, 0]]
    values = rng.normal(0, 6, (3, 400))[cells // 2] + responses[cells]
    return values + rng.normal(size=values.shape), cells % 2, [f"line {k}" for k in cells // 2]


@pytest.mark.parametrize("has_sheet", [True, False])
def test_samples_are_judged_within_their_cells(has_sheet):
    values, classes, lines = lines_and_response()
    sheet = {"line": lines} if has_sheet else None
    assert set(search(values, classes, sheet).table.flag) == {"ok"}
    classes[11] = 1
    values[20] += np.random.default_rng(1).normal(0, 3, 400)
    table = search(values, classes, sheet).table
    assert table.flag[table.flag != "ok"].to_dict() == {11: "mislabeled", 20: "outlier"}
    assert (table.fits_class[11], table.swapped_with[11]) == ("0", "")


def test_the_default_cut_parts_the_groups():
    values, _, lines = lines_and_response()
    assert (pd.factorize(search(values).table.cluster)[0] == pd.factorize(np.array(lines))[0]).all()


def test_a_few_alike_samples_of_a_class_are_no_outliers():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 400))
    values[:3] += rng.normal(0, 2, 400)
    assert set(search(values, "a" * 20).table.flag) == {"ok"}


@pytest.mark.parametrize("pairs", [2, 3, 6])
def test_donors_that_differ_more_than_the_classes(pairs):
    rng, (donors, classes) = np.random.default_rng(0), np.divmod(np.arange(2 * pairs), 2)
    values = rng.normal(0, 6, (pairs, 400))[donors] + rng.normal(0, 1.5, (2, 400))[classes]
    values += rng.normal(size=values.shape)
    sheet = {"donor": [f"donor {each}" for each in donors]}
    assert set(search(values, classes, sheet).table.flag) == {"ok"}
    if pairs > 2:
        table = search(values, [1, 0, *classes[2:]], sheet).table
        assert table.swapped_with[table.flag != "ok"].tolist() == ["s1", "s0"]


@pytest.mark.parametrize("column", ["species", "brain", "region"])
def test_brains_of_two_species_are_sound_by_every_column(outlier_data, column):
    matrix, sheet = (outlier_data / "chimp_human" / k for k in ("rma.tsv.gz", "samples.tsv"))
    assert set(rdn.outlier_samples(matrix, samples=sheet, class_column=column).flag) == {"ok"}


@pytest.mark.parametrize(("noisy", "size", "classes"), [(2, 6, 0), (3, 12, 0), (3, 12, 2)])
def test_noisy_samples_do_not_hide_each_other(affy, noisy, size, classes):
    brains = pd.read_csv(affy / "reference/brain_rma.tsv.gz", sep="\t", index_col=0).T.to_numpy()
    sound, labels = brains[:size, ::6], np.arange(size) % classes if classes else None
    noise = np.random.default_rng(0).normal(0, 0.7, sound.shape)

    def scores(chosen):
        values = sound + noise * np.isin(np.arange(size), chosen)[:, None]
        return search(values, labels).table.outlier_score

    together = scores(range(noisy))
    assert all(together[each] > 0.8 * scores([each])[each] for each in range(noisy))
    assert together[noisy:].max() < 5
    assert size == 6 or together[:noisy].min() > 5


def test_copies_count_once(tmp_path):
    matrix, sheet = tissue_study((4, 4), effect=4, mislabeled=1, genes=400)
    alone = rdn.outlier_samples(matrix, samples=sheet)
    copied = ["s1", "s1", "s2", "s2", "s3"]
    names = [*matrix.columns, *"vwxyz"]
    matrix = matrix[[*matrix.columns, *copied]].set_axis(names, axis=1)
    sheet = sheet.loc[[*sheet.index, *copied]].set_axis(names)
    options = {"out": tmp_path, "clean": True, "report": False, "figures": False}
    table = rdn.outlier_samples(matrix, samples=sheet, **options)
    assert table.copy_of.tolist() == [""] * 8 + copied
    assert flagged(table) == {1: "mislabeled"}
    measures = ["outlier_score", "silhouette", "mislabel_probability"]
    np.testing.assert_allclose(table[measures][:8], alone[measures], atol=0.01)
    cleaned = pd.read_csv(tmp_path / "cleaned_samples.tsv", sep="\t", index_col=0)
    assert cleaned.columns.tolist() == names[1:8]


def test_a_swap_is_named_with_the_right_classes_and_no_tree():
    """Each of the two lies nearer, on average, to the class beside its own."""
    rng, truth = np.random.default_rng(0), np.repeat(list("abcd"), 3)
    values = rng.normal(0, 2, (2, 400)).repeat(6, axis=0) + rng.normal(size=(12, 400))
    values += rng.normal(0, 0.8, (4, 400)).repeat(3, axis=0)
    data = dataset(values, sheet={"Group": truth[[9, *range(1, 9), 0, 10, 11]]})
    with mock.patch.object(clustering, "average_linkage", side_effect=AssertionError):
        verdicts = with_doubts(data, describe(data), ["Group"]).verdicts
    assert {n: each.text for n, each in enumerate(verdicts) if each.findings} == {
        0: "looks like Group a, and seems swapped with s9: check the label",
        9: "looks like Group d, and seems swapped with s0: check the label",
    }


@pytest.mark.parametrize("asked", [{"design": "~ Group"}, {"contrast": ["Group", "a", "b"]}])
def test_a_comparison_checks_the_labels_that_it_tests(asked, caplog):
    matrix, sheet = tissue_study((4, 4), effect=4, mislabeled=1, genes=400)
    sheet = pd.DataFrame({"Group": sheet["class"].map({"class1": "a", "class2": "b"})})
    rdn.compare(matrix, samples=sheet, **asked)
    assert "looks like Group" in caplog.text


def test_a_hidden_factor_among_many_small_classes_moves_few_labels():
    rng, flagged_studies = np.random.default_rng(0), 0
    for _ in range(20):
        hidden = np.outer(rng.integers(2, size=24), rng.normal(0, 1.1, 300))
        table = search(hidden + rng.normal(size=(24, 300)), np.arange(24) // 3).table
        flagged_studies += (table.flag != "ok").any()
    assert flagged_studies <= 1


def test_a_sample_alone_in_its_cell_is_no_outlier():
    values, classes, lines = lines_and_response()
    values[22] += np.random.default_rng(1).normal(0, 1.5, 400)  # a response of its own
    assert set(search(values[:23], classes[:23], {"line": lines[:23]}).table.flag) == {"ok"}


def test_labels_of_which_half_would_be_wrong_mean_nothing():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 1.6, (2, 400)).repeat(4, axis=0) + rng.normal(size=(8, 400))
    assert set(search(values, "aabbaabb").table.flag) == {"ok"}
