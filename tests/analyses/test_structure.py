"""The one picture of a study: its copies, its components, its verdicts, and who reads it."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import rdn
from rdn.io.matrices.classes import Classes
from rdn.normalization.quality.findings import Action, Cause, Finding, Verdict, verdict_columns
from rdn.notes import Notes
from rdn.plots.result_table import source_of
from rdn.structure.copies import find_originals
from rdn.structure.dataset import Dataset
from rdn.structure.describe import describe
from rdn.structure.distances import distances, principal_components
from rdn.structure.participation import Purpose, takes_part, verdicts_in, without_labels


def logs(samples, noise=0.3, genes=600, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(8, 2, genes) + rng.normal(0, noise, (samples, genes))


def originals(values):
    return find_originals(values, distances(values)).tolist()


@pytest.mark.parametrize(
    "copy",
    [
        lambda row: row,
        lambda row: row.round(2),
        lambda row: row + 0.7,
        lambda row: row + np.random.default_rng(1).normal(0, 0.03, len(row)),
        lambda row: np.where(np.arange(len(row)) % 50, row, np.nan),
    ],
    ids=["exact", "rounded", "brighter", "normalized again", "with gaps"],
)
def test_a_copy_is_found(copy):
    values = logs(8)
    values[5] = copy(values[2])
    assert originals(values) == [0, 1, 2, 3, 4, 2, 6, 7]


def test_copies_are_found_when_every_sample_has_one():
    assert (
        originals(np.tile(logs(4), (3, 1)).round(2) + logs(12, 0.003) - logs(1, 0))
        == [0, 1, 2, 3] * 3
    )


@pytest.mark.parametrize("sizes", [(2, 2, 2), (2, 1, 1, 1, 1), (3, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_quiet_replicates_of_unlike_tissues_are_no_copies(sizes, seed):
    tissues = np.repeat(logs(len(sizes), 1.5, seed=seed), sizes, axis=0)
    values = tissues + np.random.default_rng(seed + 9).normal(0, 0.08, tissues.shape)
    assert originals(values) == list(range(sum(sizes)))


def test_a_few_genes_can_agree_by_chance():
    values = logs(6, genes=5).round()
    values[1] = values[0]
    assert originals(values) == list(range(6))


def test_components_are_those_of_the_fitted_samples_with_the_others_projected():
    values, is_fitted = logs(9) * np.linspace(1, 1.2, 9)[:, None], np.arange(9) != 4
    values[4] += np.random.default_rng(1).normal(0, 3, values.shape[1])
    centred = values - values[is_fitted].mean(axis=0)
    _, sizes, directions = np.linalg.svd(centred[is_fitted], full_matrices=False)
    scores, shares = principal_components(distances(values), 3, is_fitted)
    np.testing.assert_allclose(np.abs(scores), np.abs(centred @ directions[:3].T), atol=0.01)
    np.testing.assert_allclose(shares, sizes[:3] ** 2 / np.sum(sizes**2), rtol=1e-3)


def test_two_samples_without_a_gene_in_common_lie_at_the_usual_distance():
    values = logs(6)
    values[0, :300] = values[1, 300:] = np.nan
    between = distances(values)
    assert between[0, 1] == between[1, 0] == pytest.approx(between[2, 3], rel=0.1)


def test_verdicts_come_back_from_their_table():
    blemish = Finding(Cause.BLEMISH, Action.KEEP, "blemish over 1%, corrected")
    label = Finding(Cause.LABEL, Action.CHECK, "looks like class a: b", "the label")
    weak = Finding(Cause.WEAK, Action.DROP, "weak")
    given = [Verdict(), Verdict((blemish, label)), Verdict((label,)), Verdict((weak, label))]
    text = pd.DataFrame(verdict_columns(given)).to_csv(sep="\t")
    found = verdicts_in(pd.read_csv(io.StringIO(text), sep="\t"))
    for ours, theirs in zip(found, given, strict=True):
        assert (ours.action, ours.causes) == (theirs.action, theirs.causes)
        assert [each.text for each in ours.findings] == [each.text for each in theirs.findings]
    assert takes_part(found, Purpose.OUTLIER_GENES).tolist() == [True, False, False, False]
    corrected = takes_part(list(map(without_labels, found)), Purpose.OUTLIER_GENES)
    assert corrected.tolist() == [True, True, True, False]


def test_an_action_typed_into_the_table_holds():
    qc = pd.DataFrame({"action": ["keep", "drop"], "cause": np.nan, "verdict": "no fault found"})
    assert takes_part(verdicts_in(qc), Purpose.COMPARISON).tolist() == [True, False]


@pytest.fixture
def copied():
    """Six samples in two classes that do not differ, and then each of them again."""
    names = [f"s{number}{end}" for end in ("", "b") for number in range(6)]
    matrix = pd.DataFrame(np.tile(logs(6), (2, 1)).T, columns=names)
    return matrix, pd.DataFrame({"class": list("aaabbb") * 2}, names)


def test_copies_count_once_in_a_comparison(copied, caplog):
    matrix, sheet = copied
    found, once = (rdn.compare(each, samples=sheet) for each in (matrix, matrix.iloc[:, :6]))
    pd.testing.assert_frame_equal(found, once)
    assert "s0b is a copy of s0, s1b" in caplog.text
    assert (found["adj.P.Val"] > 0.05).all()


def test_a_copy_in_another_class_is_pointed_out(copied, caplog):
    matrix, sheet = copied
    sheet.loc["s1b", "class"] = "b"
    rdn.compare(matrix, samples=sheet)
    assert "s1b is a copy of s1, which has another class" in caplog.text


def test_a_figure_has_the_components_of_the_drivers(copied):
    matrix, sheet = copied
    table = rdn.compare(matrix.iloc[:, :8], samples=sheet)
    share = source_of(table).uns["drivers"].variance_share.iloc[0]
    assert rdn.figures.pca(table).axes[0].get_xlabel() == f"PC1 ({share:.0%})"


def test_a_table_keeps_its_source_but_no_file_of_it_does(copied, tmp_path):
    table = rdn.compare(copied[0], samples=copied[1])
    assert source_of(table.query("logFC > 0").sort_values("t").copy()).n_obs == 12
    table.to_parquet(tmp_path / "table")
    for saved in (pd.read_parquet(tmp_path / "table"), pickle.loads(pickle.dumps(table))):
        pd.testing.assert_frame_equal(table, saved)
        with pytest.raises(rdn.InputError, match="lacks the values"):
            source_of(saved)


def test_an_option_of_barghash_selects_his_tests_even_at_its_default(copied, cli, tmp_path):
    matrix = pd.DataFrame(logs(12).T, columns=copied[0].columns)
    matrix.rename_axis("gene").add_prefix("g", axis=0).to_csv(tmp_path / "m.csv")
    for given, is_his in ({}, False), ({"min_outliers": None}, False), ({"min_outliers": 2}, True):
        settings = source_of(rdn.outlier_genes(matrix, **given)).uns["gene_settings"]
        assert settings["barghash"] is is_his
    for typed, is_his in ((), "false"), (("--min-outliers", "2"), "true"):
        cli("outliers", "genes", tmp_path / "m.csv", "-o", tmp_path / "o", "--no-report", *typed)
        assert f'"barghash": {is_his}' in (tmp_path / "o/genes.json").read_text()


def test_each_command_finds_what_a_run_finds(tmp_path):
    rdn.simulate(tmp_path / "in", arrays=14, rows=128, cols=128, bad="noisy")
    sheet = pd.read_csv(tmp_path / "in/samples.tsv", sep="\t", index_col=0)[["class"]]
    rdn.run(tmp_path / "in/cel", chip=tmp_path / "in/chip", samples=sheet, out=tmp_path / "run")
    rdn.compare(tmp_path / "run", out=tmp_path / "own", report=False)
    rdn.outlier_samples(tmp_path / "run", out=tmp_path / "own", report=False, figures=False)
    for name, keys in (
        ("compare", ["gene"]),
        ("samples", ["sample"]),
        ("drivers", ["component", "column"]),
    ):
        ours, theirs = (
            pd.read_csv(tmp_path / folder / f"{name}.tsv", sep="\t", index_col=keys).sort_index()
            for folder in ("run", "own")
        )
        pd.testing.assert_frame_equal(ours, theirs, rtol=0.01, atol=0.01)


def test_a_copy_that_the_probes_showed_counts_once_whatever_its_verdict():
    names = [f"s{number}" for number in range(6)]
    qc = pd.DataFrame({"duplicate_of": ["", "", "", "s0", "", ""]}, names)
    original, blank = pd.DataFrame(logs(6).T, columns=names), pd.DataFrame(index=names)
    unknown = Classes([""] * 6)
    data = Dataset(
        original, "log", blank, None, blank, unknown, Notes(), qc=qc, verdicts=[Verdict()] * 6
    )
    assert describe(data).taking_part().tolist() == [True, True, True, False, True, True]


def test_a_user_who_drops_a_suspected_label_is_obeyed():
    qc = pd.DataFrame(
        {"action": ["drop"], "cause": "label", "verdict": "looks like class a: check"}
    )
    assert without_labels(verdicts_in(qc)[0]).action is Action.DROP
