"""What kind of numbers a matrix holds, and how each kind is prepared for the searches."""

import numpy as np
import pandas as pd
import pytest

import rdn
from benchmarks.planted.matrices import simulate_logs
from rdn import InputError
from rdn.io.matrices.kinds import Reading
from rdn.io.matrices.read import read_matrix
from rdn.simulation.cohorts import simulate_counts
from rdn.structure.transform import check_brightness, log_values, size_factors, transform
from tests.support.matrices import load_matrix

RNG = np.random.default_rng(0)
SHAPE = (600, 12)
LOGS = simulate_logs(genes=600, samples=12)
DEEP = simulate_counts(genes=600, samples=12)
COUNTS = pd.DataFrame(RNG.binomial(DEEP.astype(int), 0.05), DEEP.index, DEEP.columns)
TPM = COUNTS / RNG.lognormal(0, 0.5, (600, 1))
SHARES = TPM / TPM.sum()
STEADY = pd.DataFrame(np.exp2(RNG.normal(7, 2, (600, 1)) + RNG.normal(0, 0.15, SHAPE)))
# Levels that crowd above a background, and noise that hides any counting.
NOISY = pd.DataFrame((60 + RNG.lognormal(4, 1.5, (600, 1))) * RNG.lognormal(0, 0.5, SHAPE))
BETAS = pd.DataFrame(RNG.beta(0.4, 0.4, SHAPE))
PROTEINS = (np.exp2(LOGS + 11)).round().mask(RNG.random(SHAPE) < 0.02, 0)
GENOME = pd.DataFrame(np.linspace(3, 14, 5000)[:, None] + np.tile(LOGS[:500] % 0.5, (10, 1)))
SHARED_READS = RNG.random(SHAPE) * (COUNTS > 0) * (RNG.random((600, 1)) < 0.6)


def probesets(frame):
    return frame.set_axis([f"{1000 + row}_at" for row in range(len(frame))])


def ensembl(frame):
    return frame.set_axis([f"ENSG{row:011}" for row in range(len(frame))])


KINDS = {
    "logs": (LOGS, "log"),
    "a genome's logs, of which the bright vary most": (
        pd.DataFrame(np.linspace(4, 14, 5000)[:, None] * np.tile(NOISY[:500], (10, 1)) ** 0.05),
        "log",
    ),
    "a genome's log ratios": (GENOME * 1.5 - 13, "log"),
    "logs of counts": (np.log2(COUNTS + 1), "log"),
    "logs of proteins": (np.log2(PROTEINS + 1) + 5, "log"),
    "logs that go negative": (np.log2(TPM + 0.1) - 2, "log"),
    "counts": (COUNTS, "counts"),
    "deep counts": (DEEP, "counts"),
    "deep counts with an empty library": (DEEP.assign(s3=0), "counts"),
    "counts with a failed library": (COUNTS.assign(s3=RNG.binomial(1, 0.01, 600)), "counts"),
    "salmon's counts": (COUNTS + SHARED_READS, "counts"),
    "whole numbers with Ensembl ids": (ensembl(NOISY.round()), "counts"),
    "intensities": (NOISY, "linear"),
    "rounded, with probe sets": (probesets(NOISY.round()), "linear"),
    "negative intensities": ((NOISY - 60).mask(RNG.random(SHAPE) < 0.002, -3e4), "linear"),
    "per million": (SHARES * 1e6, "linear"),
    "FPKM": (COUNTS / RNG.lognormal(1, 0.5, (600, 1)), "linear"),
    "beta values": (BETAS, "methylation"),
    "percent methylated": ((BETAS * 100).round().rename(index="cg{:08}".format), "methylation"),
}
UNCERTAIN = {  # with the kind that the question must offer
    "49 rows": (LOGS[:49], "log"),
    "centred logs": (LOGS / 2 - 4, "log"),
    "rounded logs": ((LOGS + 2).round(), "log"),
    "natural logarithms": (GENOME * np.log(2), "ln"),
    "log10": (LOGS * np.log10(2), "log10"),
    "log10 ratios": ((LOGS - 8) * np.log10(2), "log10"),
    "logs with a code for missing": (LOGS.mask(RNG.random(SHAPE) < 0.02, 999), "log"),
    "logs with a negative code": (LOGS.mask(RNG.random(SHAPE) < 0.02, -999), "log"),
    "logs with a few linear rows": (pd.concat([LOGS[8:], np.exp2(LOGS[:8] + 2)]), "log"),
    "linear ratios": (pd.DataFrame(RNG.lognormal(0, 0.8, SHAPE)), "linear"),
    "fractions": (SHARES, "linear"),
    "rounded intensities": (NOISY.round(), "linear"),
    "rounded steady intensities": (STEADY.round(), "linear"),
    "rounded, bright and unequal": ((NOISY**1.5 / 9 * np.geomspace(1, 3, 12)).round(), "linear"),
    "rounded proteins": (PROTEINS, "linear"),
    "counts, one of them negative": (COUNTS.mask(COUNTS.eq(COUNTS.max(axis=None)), -1), "counts"),
    "percent methylated": ((BETAS * 100).round(), "methylation"),
}


@pytest.mark.parametrize("name", KINDS)
def test_kinds(name):
    frame, kind = KINDS[name]
    assert load_matrix(frame).kind == kind


@pytest.mark.parametrize("name", UNCERTAIN)
def test_uncertain_kinds_are_asked_for(name):
    frame, kind = UNCERTAIN[name]
    with pytest.raises(InputError, match=rf"could be .* or .*--data {kind}\b"):
        _ = load_matrix(frame).kind


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("genes", "samples"), [(300, 8), (2000, 20)])
def test_simulated_counts_are_counts(genes, samples, seed):
    means = np.random.default_rng(seed).lognormal(6, 1, (genes, 1))
    poisson = np.random.default_rng(seed).poisson(means, (genes, samples))
    for counts in (simulate_counts(genes=genes, samples=samples, seed=seed), pd.DataFrame(poisson)):
        assert load_matrix(counts).kind == "counts"


@pytest.mark.parametrize("genes", [50, 200, 3000])
def test_small_linear_values_never_pass_for_logarithms(genes):
    rng = np.random.default_rng(genes)
    for levels in (rng.uniform(2, 12, (genes, 1)), rng.lognormal(1.5, 0.5, (genes, 1))):
        with pytest.raises(InputError, match="--data"):
            load_matrix(pd.DataFrame(levels * rng.lognormal(0, 0.15, (genes, 8))))


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (LOGS, np.exp2(LOGS)),
        (np.exp2(LOGS), LOGS),
        (LOGS, np.exp2(LOGS).round()),
        (LOGS, LOGS * np.log10(2)),
        (LOGS, LOGS - 8),
        (COUNTS, np.log2(COUNTS + 1)),
    ],
)
@pytest.mark.parametrize("names", [["s5"], ["s2", "s3", "s9"]])
def test_samples_on_another_scale_are_named(usual, odd, names):
    mixed = usual.assign(**{name: odd[name].to_numpy() for name in names})
    with pytest.raises(InputError, match=rf": {', '.join(names)} \(up to .* another scale"):
        load_matrix(mixed)


def series_matrix(frame, processing):
    body = frame.to_csv(sep="\t", index_label="ID_REF")
    return (
        f'!Series_title\t"x"\n!Sample_data_processing\t"{processing}"\n'
        f"!series_matrix_table_begin\n{body}!series_matrix_table_end\n"
    )


@pytest.mark.parametrize(
    ("words", "base"),
    [
        ("MAS5, log10 transformed", 10),
        ("Log (base 10) ratio", 10),
        ("the natural logarithm", np.e),
        ("ln-transformed ratios of LN metastases", np.e),
        ("ln(ratio)", np.e),
        ("log2 ratios, ranked by -log10 p-value", 2),
    ],
)
def test_the_base_that_a_file_states(tmp_path, words, base):
    (tmp_path / "m").write_text(series_matrix((LOGS - 8) / np.log2(base), words))
    matrix = load_matrix(tmp_path / "m")
    assert matrix.kind == "log"
    np.testing.assert_allclose(matrix.values, LOGS - 8)


@pytest.mark.parametrize(("words", "factor"), [("ln-transformed", 1), ("log2 signal", np.log(2))])
def test_a_stated_base_settles_a_genome_s_low_values(tmp_path, words, factor):
    (tmp_path / "m").write_text(series_matrix(GENOME.add_prefix("s") * np.log(2), words))
    matrix = load_matrix(tmp_path / "m")
    assert matrix.kind == "log"
    np.testing.assert_allclose(matrix.values, GENOME * factor)


def test_a_stated_base_counts_only_if_the_values_allow_it(tmp_path):
    (tmp_path / "m").write_text(series_matrix(np.exp2(LOGS), "log10 was taken for the tests"))
    assert load_matrix(tmp_path / "m").kind == "linear"
    (tmp_path / "m").write_text(series_matrix(LOGS, "log10 intensities"))
    with pytest.raises(InputError, match="--data log10 or --data log"):
        _ = load_matrix(tmp_path / "m").kind
    np.testing.assert_allclose(load_matrix(tmp_path / "m", data="log10").values, LOGS * np.log2(10))


def test_doubt_stops_only_what_it_would_change():
    whole, question = NOISY.round(), r"counts\. Set --data linear or --data counts"
    with pytest.raises(InputError, match=question):
        rdn.compare(whole.set_axis(SHEET.index, axis=1), samples=SHEET)
    with pytest.raises(InputError, match=question):  # A count of 0 is a loss, and no gap.
        rdn.aberrant_expression(whole.mask(whole == whole.max(axis=None), 0))
    assert rdn.aberrant_expression(whole).uns["data"] == "linear"
    assert rdn.aberrant_expression(whole[:60], method="autoencoder").uns["data"] == "counts"
    flags = rdn.outlier_samples(NOISY.round()).flag
    assert flags.equals(rdn.outlier_samples(NOISY).flag)
    with pytest.raises(InputError, match="--data linear or --data methylation"):
        rdn.outlier_samples(STEADY / STEADY.max(axis=None))


@pytest.mark.parametrize("rows", [20, 600])
def test_a_sample_is_read_like_a_saved_cohort_if_it_can_be(rows):
    def kind(frame, like):
        return load_matrix(frame.iloc[:rows, :1], min_samples=1, like=Reading(like)).kind

    for frame, like in ((NOISY.round(), "counts"), (NOISY.round(), "linear"), (LOGS, "log")):
        assert kind(frame, like) == like
    with pytest.raises(InputError, match="--data log10"):
        kind(LOGS * np.log10(2), "log")


def test_natural_logarithms_do_not_pass_for_a_saved_cohort_s_log2():
    with pytest.raises(InputError, match="--data ln"):
        _ = load_matrix(GENOME[[0]] * np.log(2), min_samples=1, like=Reading("log")).kind


def test_shares_come_to_their_usual_units():
    for shares in (SHARES, SHARES * 100):
        np.testing.assert_allclose(load_matrix(shares, data="linear").values, SHARES * 1e6)
    np.testing.assert_allclose(load_matrix(BETAS * 100, data="methylation").values, BETAS)


@pytest.mark.parametrize("data", ["auto", "linear", "log"])
def test_unmeasured_zeros_are_missing(data):
    matrix = load_matrix(np.log2(PROTEINS.clip(lower=1)) if data == "log" else PROTEINS, data=data)
    assert matrix.values.isna().equals(PROTEINS == 0)
    assert matrix.as_read.notna().all(axis=None)
    assert load_matrix(SHARES * 1e6).values.notna().all(axis=None)


@pytest.mark.parametrize(
    ("frame", "data", "cause"),
    [
        (LOGS - 8, "counts", "cannot be negative"),
        (LOGS - 8, "logit", "between 0 and 1"),
    ],
)
def test_values_that_are_not_of_their_kind(frame, data, cause):
    with pytest.raises(InputError, match=cause):
        load_matrix(frame, data=data)


def test_scaling_removes_brightness():
    linear = NOISY.to_numpy().T[[0, 0, 0]] * [[1], [3], [9]]
    np.testing.assert_allclose(transform(linear, "linear")[0], np.log2(linear[[1, 1, 1]]))
    np.testing.assert_allclose(transform(np.array([[0.2, 0.5]]), "logit")[0], [[-2, 0]])


@pytest.mark.parametrize(("frame", "offset"), [(NOISY, 0), (COUNTS, 1)])
def test_logs_of_unequal_brightness_give_what_their_linear_values_give(frame, offset):
    linear = frame.to_numpy().T * np.geomspace(1, 4, 12)[:, None]
    logs = np.log2(linear + offset)
    np.testing.assert_allclose(transform(logs, "log")[0], transform(linear, "linear")[0], atol=1e-9)
    assert log_values(logs, "log")[0] is logs


def test_logs_without_a_brightness_are_left_alone():
    rng = np.random.default_rng(1)
    noise = rng.normal(0, 1, (200, 500))
    for logs in (noise + rng.normal(8, 2, 500), noise + rng.normal(0, 2, (200, 1))):
        assert transform(logs, "log")[0] is logs


def test_alon_gives_one_answer_on_either_scale(outlier_data):
    linear = read_matrix(outlier_data / "alon_colon/expression.tsv.gz").values
    sheet = outlier_data / "alon_colon/labels.tsv"
    flags = rdn.outlier_samples(linear, samples=sheet).flag
    assert (flags != "ok").any()
    assert flags.equals(rdn.outlier_samples(np.log2(linear), samples=sheet).flag)


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("alon_colon/expression.tsv.gz", "linear"),
        ("gtex_injected/counts.tsv.gz", "counts"),
        ("kremer_small/KremerNBaderSmall.tsv", "counts"),
        ("tcga/coad_methylation_chr21.tsv.gz", "methylation"),
    ],
)
def test_real_kinds(outlier_data, path, kind):
    assert load_matrix(outlier_data / path).kind == kind


def test_size_factors_equal_outriders(outlier_data):
    counts = read_matrix(outlier_data / "kremer_small/KremerNBaderSmall.tsv").values
    expected = pd.read_csv(
        outlier_data / "kremer_small/reference/size_factors.tsv", sep="\t", index_col=0
    )
    np.testing.assert_allclose(size_factors(counts.to_numpy().T), expected.iloc[:, 0], rtol=1e-6)


def test_zeros_in_bright_genes_are_unmeasured_if_many_genes_have_them():
    intensities = NOISY.mask(PROTEINS.to_numpy() == 0, 0).rename(index=str, columns=str)
    intensities.iloc[:30] /= 100
    assert load_matrix(intensities, data="linear").values.isna().equals(intensities == 0)
    on_or_off = intensities.where(intensities > 0, 1)
    on_or_off.iloc[100:108, :6] = 0
    assert load_matrix(on_or_off, data="linear").values.notna().all(axis=None)


SHEET = pd.DataFrame({"class": ["a"] * 6 + ["b"] * 6, "dose": [0, 1, 2] * 4}, LOGS.columns)
IS_B = (SHEET["class"] == "b").to_numpy()
PLAIN = pd.DataFrame(
    RNG.normal(8, 2, (600, 1)) + RNG.normal(0, 0.2, SHAPE), LOGS.index, LOGS.columns
)


def changed(matrix, **options):
    table = rdn.compare(matrix, samples=SHEET, **options)
    return table.logFC[table["adj.P.Val"] < 0.01]


@pytest.mark.parametrize("scale", [np.positive, np.exp2])
def test_groups_of_unequal_brightness_are_asked_about(scale):
    logs = PLAIN + 0.6 * IS_B
    logs.iloc[:20] += 2 * IS_B
    with pytest.raises(InputError, match=r"1\.5\d-fold .* --equalize yes .* --equalize no"):
        changed(scale(logs))
    assert changed(scale(logs), equalize="yes").index.isin(logs.index[:20]).sum() == 20
    assert len(changed(scale(logs), equalize="yes")) <= 21
    assert changed(scale(logs), equalize="no").median() == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(
    ("design", "shift"),
    [
        ("~ dose", 0.3 * SHEET.dose),
        ("~ C(dose)", 0.6 * (SHEET.dose == 1)),
        ("~ class * dose", 0.4 * SHEET.dose * np.where(IS_B, 1, -1)),
    ],
)
def test_brightness_is_checked_for_any_contrast(design, shift):
    with pytest.raises(InputError, match="--equalize"):
        changed(PLAIN + shift, design=design)


def test_a_small_shift_is_asked_about_where_the_noise_is_smaller():
    quiet = (PLAIN / 4).add(PLAIN.mean(axis=1) * 0.75, axis=0)
    with pytest.raises(InputError, match=r"1\.07-fold .* --equalize"):
        changed(quiet + 0.1 * IS_B)
    assert changed(PLAIN + 0.1 * IS_B).empty
    quiet.iloc[:120] += 0.5 * IS_B
    assert changed(quiet).index.isin(quiet.index[:120]).sum() == 120


def test_brightness_that_the_design_adjusts_for_is_not_asked_about():
    assert changed(PLAIN + 0.5 * SHEET.dose, design="~ class + dose").empty


def test_chance_and_changed_genes_are_seldom_taken_for_brightness():
    rng, design = np.random.default_rng(0), np.column_stack([np.ones(12), IS_B])
    logs, asked = PLAIN.to_numpy().T + np.outer(IS_B, 2 * (np.arange(600) < 90)), 0
    check_brightness(logs, "log", design, {"b": np.array([[0, 1]])})
    for _ in range(100):
        linear = np.exp2(logs + rng.normal(0, 0.5, (12, 1)))
        try:
            check_brightness(linear, "linear", design, {"b": np.array([[0, 1]])})
        except InputError:
            asked += 1
    assert asked <= 2
