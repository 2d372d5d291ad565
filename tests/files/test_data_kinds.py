"""What kind of numbers a matrix holds, and how each kind is prepared for the searches."""

import numpy as np
import pandas as pd
import pytest

import rdn
from benchmarks.planted.matrices import simulate_logs
from rdn import InputError
from rdn.io.matrices.kinds import Reading
from rdn.io.matrices.read import read_matrix
from rdn.outliers.transform import log_values, size_factors, transform
from rdn.simulation.cohorts import simulate_counts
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
SHARED_READS = RNG.random(SHAPE) * (COUNTS > 0) * (RNG.random((600, 1)) < 0.6)


def probesets(frame):
    return frame.set_axis([f"{1000 + row}_at" for row in range(len(frame))])


KINDS = {
    "logs": (LOGS, "log"),
    "centred logs": (LOGS - 8, "log"),
    "rounded logs": ((LOGS + 2).round(), "log"),
    "logs of counts": (np.log2(COUNTS + 1), "log"),
    "logs of sparse shares": (np.log1p(SHARES * 1000), "log"),
    "counts": (COUNTS, "counts"),
    "deep counts": (DEEP, "counts"),
    "deep counts with a failed library": (DEEP.assign(s3=0), "counts"),
    "salmon's counts": (COUNTS + SHARED_READS, "counts"),
    "counts that are all fractional": (COUNTS * RNG.uniform(0.9, 1.1, SHAPE), "counts"),
    "intensities": (NOISY, "linear"),
    "rounded, with probe sets": (probesets(NOISY.round()), "linear"),
    "rounded, steadier than counts": (STEADY.round(), "linear"),
    "negative intensities": ((NOISY - 100).mask(RNG.random(SHAPE) < 0.002, -3e4), "linear"),
    "fractions": (SHARES, "linear"),
    "some of the fractions": (SHARES[::2], "linear"),
    "percentages": (SHARES * 100, "linear"),
    "per million": (SHARES * 1e6, "linear"),
    "FPKM": (COUNTS / RNG.lognormal(3, 0.5, (600, 1)), "linear"),
    "a panel's TPM, with Ensembl ids": (
        (TPM[:60] / 8).round(2).set_axis([f"ENSG{n:011}" for n in range(60)]),
        "linear",
    ),
    "percentages of a few cell types": (NOISY[:8] / NOISY[:8].sum() * 100, "linear"),
    "proteins": (PROTEINS, "linear"),
    "beta values": (BETAS, "methylation"),
    "percent methylated": ((BETAS * 100).round(), "methylation"),
}


@pytest.mark.parametrize("name", KINDS)
def test_kinds(name):
    frame, kind = KINDS[name]
    assert load_matrix(frame).kind == kind


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("genes", "samples"), [(60, 3), (300, 8), (2000, 20)])
def test_simulated_counts_are_counts(genes, samples, seed):
    means = np.random.default_rng(seed).lognormal(6, 1, (genes, 1))
    poisson = np.random.default_rng(seed).poisson(means, (genes, samples))
    for counts in (simulate_counts(genes=genes, samples=samples, seed=seed), pd.DataFrame(poisson)):
        assert load_matrix(counts).kind == "counts"


@pytest.mark.parametrize("seed", range(5))
def test_skew_tells_rounded_intensities_from_libraries_of_one_depth(seed):
    rounded = np.exp2(simulate_logs(genes=600, samples=20, seed=seed) + 3).round()
    with pytest.raises(InputError, match="Set --data linear or --data counts"):
        rdn.aberrant_expression(rounded)
    rng = np.random.default_rng(seed)
    counts = rng.negative_binomial(10, 10 / (10 + rng.lognormal(6.5, 1, (600, 1))), (600, 20))
    assert load_matrix(pd.DataFrame(counts)).kind == "counts"


def test_doubt_stops_only_what_it_would_change():
    with pytest.raises(InputError, match=r"intensities\. Set --data linear or --data counts"):
        rdn.aberrant_expression(NOISY.round())
    flags = rdn.outlier_samples(NOISY.round()).flag
    assert flags.equals(rdn.outlier_samples(NOISY).flag)
    assert load_matrix(NOISY.round(), like=Reading("counts")).kind == "counts"
    with pytest.raises(InputError, match="--data linear or --data methylation"):
        rdn.outlier_samples(STEADY / STEADY.max(axis=None))


@pytest.mark.parametrize("whole", [1, 100])
def test_shares_of_counts_are_turned_back(whole):
    shares = COUNTS / COUNTS.sum() * whole
    matrix = load_matrix(shares.map("{:.7g}".format).astype(float))
    assert matrix.kind == "counts"
    np.testing.assert_array_equal(matrix.values, COUNTS)
    assert load_matrix(shares, data="linear").kind == "linear"
    assert load_matrix(shares.round(2 if whole == 100 else 4)).kind == "linear"


def test_shares_come_to_their_usual_units():
    for shares in (SHARES, SHARES * 100):
        np.testing.assert_allclose(load_matrix(shares).values, SHARES * 1e6)
    np.testing.assert_allclose(load_matrix(BETAS * 100).values, BETAS)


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
        (LOGS.mask(RNG.random(SHAPE) < 0.01, -999), "auto", "reach -999"),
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


def test_linear_ratios_do_not_pass_for_logarithms():
    logs = np.random.default_rng(0).normal(0, 0.4, (500, 6))
    logs[:20, :3] += 2
    frame = pd.DataFrame(logs, [f"g{n}" for n in range(500)], list("abcdef"))
    assert load_matrix(frame).kind == load_matrix(2**frame, data="log").kind == "log"
    with pytest.raises(InputError, match="like ratios"):
        load_matrix(2**frame)


def test_small_values_are_not_methylation_for_want_of_other_evidence():
    with pytest.raises(InputError, match="--data linear or --data methylation"):
        load_matrix(SHARES.iloc[:, :1] * 5, min_samples=1)


def test_zeros_in_bright_genes_are_unmeasured_if_many_genes_have_them():
    intensities = NOISY.mask(PROTEINS.to_numpy() == 0, 0).rename(index=str, columns=str)
    intensities.iloc[:30] /= 100
    assert load_matrix(intensities, data="linear").values.isna().equals(intensities == 0)
    on_or_off = intensities.where(intensities > 0, 1)
    on_or_off.iloc[100:108, :6] = 0
    assert load_matrix(on_or_off, data="linear").values.notna().all(axis=None)


def test_a_linear_panel_under_50_is_not_taken_for_logarithms():
    panel = TPM[TPM.max(axis=1).between(3, 50)][:80]
    with pytest.raises(InputError, match="--data linear or --data log"):
        load_matrix(panel)
    assert load_matrix(panel[["s1"]], min_samples=1, like=Reading("linear")).kind == "linear"
    assert load_matrix(np.log2(PROTEINS + 1) + 5).kind == "log"
