import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist

import rdn
from benchmarks import latin_square
from rdn import InputError
from rdn.evaluation.latin_squares import U95A, U133A, recognize_design
from rdn.evaluation.ranking import roc_curve, sam
from rdn.evaluation.reproducibility import batch_overlap, pair_distances, replicate_auc
from rdn.io import write_cel, write_probe_table
from rdn.simulation import Scanner, simulate_chip, simulate_samples

ALL_59 = [f"{w}{g.lower()}99hpp_av06" for w in ("1521", "1532", "2353") for g in U95A.shifts]
ALL_59.remove("2353c99hpp_av06")
SIX = [name for name in ALL_59 if name[4] in "ab"]


def matrix_for(names, *, noise=0.05, slope=0.8, seed=0):
    """Log2 expression that follows the Latin Square, among 400 other sets."""
    rng = np.random.default_rng(seed)
    spikes = 8 + slope * np.log2(recognize_design(names).concentrations.clip(lower=0.125)).T
    others = pd.DataFrame(dict.fromkeys(names, rng.uniform(5, 14, 400))).rename(
        index="n{}_at".format
    )
    matrix = pd.concat([spikes, others])
    return (matrix + rng.normal(0, noise, matrix.shape)).round(4)


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(1, 200))
def test_roc50_is_mann_whitney_against_the_worst_fifty(seed, positives, negatives):
    rng = np.random.default_rng(seed)
    true, false = rng.normal(0, 3, positives).round(1), rng.normal(0, 1, negatives).round(1)
    worst = np.sort(np.abs(false))[-50:]
    expected = stats.mannwhitneyu(np.abs(true), worst).statistic / (positives * len(worst))
    assert roc_curve(true, false).mean() == pytest.approx(expected)


def test_sam_is_a_t_statistic_with_a_constant_that_evens_its_spread():
    rng = np.random.default_rng(1)
    first, second = rng.normal(size=(2, 3, 3000)) * rng.lognormal(-2, 0.5, 3000)
    change = second.mean(axis=0) - first.mean(axis=0)
    error = change / stats.ttest_ind(second, first).statistic
    constant = change / sam(first, second) - error
    assert np.ptp(constant) < 1e-9

    def unevenness(s0):
        windows = (change / (error + s0))[np.argsort(error)].reshape(100, -1)
        return stats.variation(stats.median_abs_deviation(windows, axis=1))

    assert constant[0] == pytest.approx(min(np.percentile(error, range(0, 101, 5)), key=unevenness))


def test_replicate_auc_is_mann_whitney_on_distances():

    labels = np.arange(12) % 4
    values = np.random.default_rng(2).normal(size=(12, 30)) + 0.3 * labels[:, None]
    distances, same = pdist(values), pdist(labels[:, None]) == 0
    expected = stats.mannwhitneyu(distances[~same], distances[same]).statistic
    found = replicate_auc(*pair_distances(values, labels))
    assert found == pytest.approx(expected / same.sum() / (~same).sum())


def test_batch_overlap_counts_shared_top_genes():
    classes, batches = np.arange(18) % 2, np.arange(18) // 6
    values = (
        np.random.default_rng(3).normal(size=(18, 200)) + np.outer(classes, np.arange(200) < 15) * 3
    )
    tops = [
        np.argsort(-abs(sam(*(values[(batches == b) & (classes == c)] for c in (0, 1)))))
        for b in range(3)
    ]
    pairs = [(0, 1), (0, 2), (1, 2)]
    expected = [
        np.mean([len({*tops[a][:m]} & {*tops[b][:m]}) / m for a, b in pairs]) for m in range(1, 31)
    ]
    np.testing.assert_allclose(batch_overlap(values, classes, batches, top=30), expected)


@pytest.mark.parametrize("name", ["u95a", "u133a"])
def test_designs_agree_with_affycomp(affy, name):
    expected = pd.read_csv(affy / f"latin_design/{name}_concentrations.tsv", sep="\t", index_col=0)
    found = recognize_design(expected.index).concentrations
    pd.testing.assert_frame_equal(
        found, expected.drop(columns="group").astype(float), check_names=False
    )


@pytest.mark.parametrize(("name", "square"), [("u95a", U95A), ("u133a", U133A)])
def test_tables_in_data_follow_the_rule(name, square):
    path = Path(__file__).parents[2] / f"data/latin_square_{name}.tsv"
    table = pd.read_csv(path, sep="\t", index_col=0).rename(index=str).astype(float)
    pd.testing.assert_frame_equal(table, square.table())


def test_steps_of_the_whole_square():
    design = recognize_design(ALL_59)
    steps = list(design.steps())
    assert len(steps) == 14
    # The spike-ins that fall from 1024 to 0 are left out: one, or two that share a place.
    assert {np.count_nonzero(step.direction) for step in steps} == {14, 15}
    for step in steps:
        assert all(ALL_59[a][:4] == ALL_59[b][:4] for a, b in design.single_pairs(step))


def test_published_figures_of_other_tools(affy):
    table = rdn.evaluate(affy / "reference/latin_rdn_authors.tsv.gz").iloc[0]
    found = table[["roc50_means", "roc50_single", "mean_fold_change"]].tolist()
    assert found == pytest.approx([0.724, 0.650, 0.350], abs=6e-4)


def test_measures_of_a_known_matrix():
    table = rdn.evaluate({"good": matrix_for(ALL_59), "noise": matrix_for(ALL_59, slope=0)})
    good, noise = table.loc["good"], table.loc["noise"]
    assert good[["slope", "mean_fold_change"]].tolist() == pytest.approx([0.8, 0.8], abs=0.01)
    assert good.drop(["slope", "mean_fold_change"]).min() > 0.99
    assert noise.drop("replicate_auc").abs().max() < 0.12
    assert noise.replicate_auc == pytest.approx(0.5, abs=0.06)


def test_exclude_and_drop_dimmest(tmp_path):
    matrix = matrix_for(SIX)
    crossing = [f"n{n}_at" for n in range(25)]
    matrix.loc[crossing] = np.tile([1, 3], 3)
    (tmp_path / "list").write_text(
        "threshold\tprobeset\r" + "\r".join(f"bp\t{n}" for n in crossing)
    )
    assert rdn.evaluate(matrix).roc50_means.item() == 0.5
    for options in ({"exclude": crossing}, {"exclude": tmp_path / "list"}, {"drop_dimmest": 0.058}):
        assert rdn.evaluate(matrix, **options).roc50_means.item() == 1
    with pytest.raises(InputError, match="neither a file nor a probe set"):
        rdn.evaluate(matrix, exclude="typo.txt")


def test_own_design_and_sample_sheet(cli, tmp_path):
    matrix = matrix_for(SIX, noise=0.3)
    expected = rdn.evaluate(matrix).iloc[0]
    design = recognize_design(matrix.columns)
    names = [f"{n} day" for n in range(6)]
    matrix.set_axis([f"X{n}.day.CEL" for n in range(6)], axis=1).to_csv(tmp_path / "m.csv")
    table = design.concentrations.set_axis(names).assign(
        Block=design.blocks, replicate=range(6), remark="x"
    )
    table[::-1].to_csv(tmp_path / "design.csv", sep=";", decimal=",", index_label="Array")
    out = tmp_path / "out"
    assert (
        "roc50_sam"
        in cli("evaluate", tmp_path / "m.csv", "--design", tmp_path / "design.csv", "-o", out).out
    )
    found = pd.read_csv(out / "evaluation.tsv", sep="\t", index_col=0).loc["m"]
    pd.testing.assert_series_equal(found, expected, check_names=False, rtol=1e-5)
    assert {path.stem for path in out.glob("*.png")} == {"roc", "bias", "precision", "replicates"}

    table[1:].to_csv(tmp_path / "design.csv")
    error = cli("evaluate", tmp_path / "m.csv", "--design", tmp_path / "design.csv").error
    assert "no row for array X0.day.CEL; the nearest is" in error
    assert "--design" in cli("evaluate", tmp_path / "m.csv").error


def test_missing_spike_ins_and_empty_results_are_not_silent(caplog):
    rdn.evaluate(matrix_for(SIX).drop("684_at"))
    assert "not scored: 684_at." in caplog.text
    matrix = matrix_for(SIX).set_axis(list("abcdef"), axis=1)
    with pytest.raises(InputError, match="nothing can be measured"):
        rdn.evaluate(
            matrix, samples=pd.DataFrame({"array": list("abcdef"), "class": list("uvwxyz")})
        )


def test_study_without_spike_ins(tmp_path):
    sheet = pd.DataFrame(
        {"Tissue": ["gut", "Skin", "Gut ", "skin"] * 2, "Batch": [1] * 4 + [2] * 4}
    ).rename(index="s{}".format)
    sheet.to_csv(tmp_path / "sheet.csv", index_label="sample")
    values = np.random.default_rng(4).normal(8, 0.1, (300, 8))
    values[:20, ::2] += np.arange(1, 21)[:, None] / 2
    matrix = pd.DataFrame(values, columns=sheet.index)
    table = rdn.evaluate(
        matrix, samples=tmp_path / "sheet.csv", class_column="tissue", top=20, out=tmp_path
    )
    assert table.columns.tolist() == ["replicate_auc", "batch_overlap"]
    assert table.min(axis=None) > 0.75
    assert (tmp_path / "batch_overlap.png").exists()
    with pytest.raises(InputError, match="no column 'class', only: Tissue, Batch"):
        rdn.evaluate(matrix, samples=tmp_path / "sheet.csv")


MATRIX = matrix_for(SIX, noise=0.3)
TEXT = MATRIX.to_csv(sep="\t", index_label="probe set")


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\t", ";").replace(".", ","),
        TEXT.replace("\t", ","),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\t\t\r\n\t\t\t\r\n"),
        "My study\t\t\t\t\t\t\nmade on\tMonday\n\n" + TEXT,
        TEXT.removeprefix("probe set"),
        TEXT.removeprefix("probe set\t"),
        TEXT.removeprefix("probe set\t").replace("\t", " "),
        TEXT + "lost_at\tNA\t\tNaN\tnull\t#N/A\t-Inf\n",
        TEXT.encode("utf-16"),
        gzip.compress(TEXT.encode("utf-8-sig")),
        MATRIX.rename(columns="X{}.CEL.gz".format).to_csv(quoting=2),
        MATRIX.iloc[::-1, ::-1].rename(columns=str.upper).to_csv(),
        np.exp2(MATRIX).to_csv(),
        np.exp2(MATRIX).map("{:,.6f}".format).to_csv(),
    ],
    ids=range(15),
)
def test_matrices_as_people_save_them(tmp_path, content):
    (tmp_path / "matrix").write_bytes(content if isinstance(content, bytes) else content.encode())
    pd.testing.assert_frame_equal(rdn.evaluate(tmp_path / "matrix"), rdn.evaluate(MATRIX))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT + "x_at\t1\t2\tthree\t4\t5\t6\n", "line 418, column 1532a99hpp_av06: 'three'"),
        (TEXT + "x_at\t1\t2,5\t3\t4\t5\t6\n", "'2,5' is not a number"),
        (TEXT + "x_at\t1\t2\n", "line 418 has 3 of 7"),
        (TEXT + "x_at\t1\t2\t3\t4\t5\t6\t7\n", "more than the header's 7"),
        (TEXT + TEXT.splitlines()[5], "gene '39058_at' 2 times"),
        (TEXT + "x_at" + "\t4000.5" * 6, "to 4000.5, and could be"),
        (MATRIX.assign(**{SIX[0]: np.nan}).to_csv(), "no values for sample"),
        (MATRIX.map("{:.3f}".format).to_csv(sep=";").replace(".", ","), "thousands or decimals"),
        (TEXT + "x_at\t999\t1\t1\t1\t1\t1\ny_at\t1\t999\t1\t1\t1\t1\n", "up to 999"),
        (MATRIX[16:].to_csv(), "needs spiked probe sets"),
        (MATRIX.assign(other=MATRIX.iloc[:, 0]).to_csv(), "other is not part of"),
        ("", "is empty"),
    ],
    ids=range(12),
)
def test_bad_matrices(tmp_path, content, cause):
    (tmp_path / "matrix").write_text(content)
    with pytest.raises(InputError, match=cause):
        rdn.evaluate(tmp_path / "matrix")


def test_benchmark_on_simulated_arrays(tmp_path, monkeypatch):
    compared = ("rdn", "paper", "paper, accuracy", "rma")
    monkeypatch.setattr(latin_square, "METHODS", {n: latin_square.METHODS[n] for n in compared})
    chip = simulate_chip(110, 110, chip_type="Square", seed=8)
    chip = replace(chip, probesets=np.array([*U95A.offsets, *chip.probesets[16:]]))
    write_probe_table(tmp_path / "Square_probe_tab", chip.probe_table())
    scanner = Scanner(chip, seed=8)
    sample = simulate_samples(1, len(chip.probesets), groups=1).concentration[0]
    for number, (name, amounts) in enumerate(recognize_design(SIX).concentrations.iterrows()):
        write_cel(tmp_path / f"{name}.CEL", scanner.scan(np.append(amounts, sample[16:]), number))
    rdn.normalize(tmp_path, chip=tmp_path, out=tmp_path / "ours")

    table = latin_square.score([tmp_path], [tmp_path], [tmp_path / "ours"], [])
    assert table.index.tolist() == [*latin_square.METHODS, "ours"]
    np.testing.assert_allclose(table.loc["ours"], table.loc["rdn"], atol=2e-3)
    single = table.roc50_single
    assert single["rdn"] > single["rma"]
    assert table.slope["paper, accuracy"] > table.slope["paper"] + 0.1
