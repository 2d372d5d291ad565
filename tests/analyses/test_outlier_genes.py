from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rdn
from benchmarks.outlier_genes import correlation_after_shift, score_sds
from benchmarks.support import scipy_loop
from rdn import InputError
from rdn.options import genes as options
from rdn.options.genes import BarghashTests
from rdn.outliers.genes.barghash import flag_values
from rdn.outliers.genes.medcouple import medcouple
from rdn.outliers.genes.shapiro import shapiro_wilk
from rdn.simulation.matrices import sds
from rdn.sorted_rows import SortedRows

# Rosner 1983, as worked in the NIST/SEMATECH handbook, section 1.3.5.17.3.
ROSNER = """
    -0.25 0.68 0.94 1.15 1.20 1.26 1.26 1.34 1.38 1.43 1.49 1.49 1.55 1.56 1.58 1.65 1.69 1.70 1.76
    1.77 1.81 1.91 1.94 1.96 1.99 2.06 2.09 2.10 2.14 2.15 2.23 2.24 2.26 2.35 2.37 2.40 2.47 2.54
    2.62 2.64 2.90 2.92 2.92 2.93 3.21 3.26 3.30 3.59 3.68 4.30 4.64 5.34 5.42 6.01
"""
TESTS = get_args(options.Test)
seeds = st.integers(0, 10_000)


def only(test):
    return BarghashTests(test=test)


def test_gesd_on_rosners_example():
    values = np.array([ROSNER.split()], float)
    outlying = flag_values(values, BarghashTests(test="gesd", gesd_share=0.19)).outlying
    assert values[outlying].tolist() == [5.34, 5.42, 6.01]


@given(seeds, st.integers(3, 300))
def test_shapiro_wilk_agrees_with_scipy(seed, size):
    values = np.sort(np.random.default_rng(seed).standard_t(6, (5, size + 2)))
    found = shapiro_wilk(values, np.full(5, 2), np.full(5, size + 2))
    np.testing.assert_allclose(
        found, stats.shapiro(values[:, 2:], axis=1).pvalue, rtol=1e-3, atol=1e-7
    )


@given(seeds, st.integers(2, 80), st.sampled_from([0, 1, 9]))
def test_medcouple_agrees_with_statsmodels(seed, size, decimals):
    values = np.random.default_rng(seed).lognormal(size=(6, size)).round(decimals)
    values[::2] *= -1
    expected = [scipy_loop.medcouple(row) for row in values]
    np.testing.assert_allclose(medcouple(SortedRows(values)), expected, atol=1e-9)


@pytest.mark.parametrize("test", [*TESTS, "flow"])
@given(seeds, st.integers(6, 70))
def test_each_test_agrees_with_a_scipy_loop(test, seed, size):
    rng = np.random.default_rng(seed)
    values = rng.standard_t(3, (4, size)) + 8 * (rng.random((4, size)) < 0.05)
    values[0, rng.integers(size)] = np.nan
    values[1, 0] = 1e12
    found = flag_values(values, BarghashTests() if test == "flow" else only(test)).outlying
    for row, flags in zip(values, found, strict=True):
        known = ~np.isnan(row)
        assert not flags[~known].any()
        np.testing.assert_array_equal(flags[known], scipy_loop.all_tests(row[known])[test])


@pytest.mark.parametrize("test", TESTS)
def test_no_spread_or_too_few_values_give_no_calls(test):
    values = np.full((4, 30), 2.0)
    values[1, :3] = 9
    values[2] = np.nan
    values[3] = [1, 1.01, 50, *[np.nan] * 27]
    assert not flag_values(values, only(test)).outlying.any()


def test_sds3():
    found, false, _ = score_sds(3, range(5), barghash=True)
    assert found >= 45
    assert false <= 2
    assert score_sds(3, range(5), normality="all")[0] < found


@pytest.mark.parametrize(("samples", "shift"), [(143, 2), (143, 12), (594, 8)])
def test_what_two_outliers_do_to_a_correlation(samples, shift):
    expected = 1 / np.sqrt(1 + 2 * shift**2 / samples)
    assert correlation_after_shift(samples, shift) == pytest.approx(expected, abs=0.02)


def test_command_and_cleaned_matrix(cli, tmp_path):
    matrix, sheet = sds(3)
    matrix.iloc[999, 7] = np.nan
    matrix.to_csv(tmp_path / "m.csv")
    sheet.to_csv(tmp_path / "sheet.csv")
    command = [
        "outliers",
        "genes",
        tmp_path / "m.csv",
        "--data=log",
        "--samples",
        tmp_path / "sheet.csv",
        "-o",
        tmp_path,
    ]
    assert not cli(*command, "--barghash", "--clean", "--correlation", 1).error
    table = pd.read_csv(tmp_path / "genes.tsv", sep="\t")
    assert table.columns[:5].tolist() == ["gene", "class", "test", "samples", "decision"]
    assert set(table.decision) == {"remove"}
    assert table.samples.mode().item() == "s1,s2,s3,s4,s5"
    cleaned = pd.read_csv(tmp_path / "cleaned_genes.tsv", sep="\t", index_col=0)
    pd.testing.assert_frame_equal(cleaned, matrix.drop(index=table.gene), check_names=False)

    assert not cli(*command, "--test", "median-rule", "--median-iqrs", 99).error
    assert (tmp_path / "genes.tsv").read_text().count("\n") == 1
    assert not (tmp_path / "cleaned_genes.tsv").exists()
    assert "unknown test 'grubbs'" in cli(*command, "--test", "grubbs").error
    assert "gesd_alpha must be" in cli(*command, "--gesd-alpha", 5).error


@pytest.mark.parametrize(
    "option", [{"barghash": True}, {"test": "GESD"}, {"min_outliers": 2}, {"normality": "body"}]
)
def test_each_option_of_barghashs_tests_selects_them(option):
    matrix, sheet = sds(3)
    table = rdn.outlier_genes(matrix, samples=sheet, data="log", **option)
    assert "gesd" in set(table.test) <= {"gesd", "boxplot+mad"}
    assert table.padjust.isna().all()
    with pytest.raises(InputError, match="no false discovery rate"):
        rdn.outlier_genes(matrix, fdr=0.1, **option)


def test_classes_too_small_to_test():
    matrix, sheet = sds(3)
    with pytest.raises(InputError, match="at least 4 samples"):
        rdn.outlier_genes(matrix.iloc[:, 47:53], samples=sheet, barghash=True)


def test_another_tissue_s_lone_values_hide_no_outlier_gene():
    rng = np.random.default_rng(0)
    own, other = (rng.normal(8, 1.5, (3000, 1)) + rng.normal(0, 0.1, (3000, n)) for n in (16, 6))
    own[:10, :2] += 1.2
    other[np.arange(100, 700), rng.integers(6, size=600)] += 3
    for values in (own, np.hstack([own, other])):
        found = rdn.outlier_genes(pd.DataFrame(values).add_prefix("s").rename("g{}".format))
        assert sorted(found.row) == list(range(1, 11))


@pytest.mark.parametrize("first", ["of no tissue", "of the other tissue"])
def test_the_first_sample_of_a_class_does_not_decide_its_tissue(first):
    rng = np.random.default_rng(0)
    own, other = (rng.normal(8, 1.5, (3000, 1)) + rng.normal(0, 0.1, (3000, n)) for n in (16, 21))
    own[:10, 1:3] += 1.2
    other[np.arange(100, 2100), rng.integers(1, 21, size=2000)] += 3
    own[:, 0] = rng.normal(8, 1.5, 3000) if first == "of no tissue" else other[:, 0]
    matrix = pd.DataFrame(np.hstack([own, other[:, 1:]])).add_prefix("s").rename("g{}".format)
    sheet = pd.DataFrame({"class": ["a"] * 16 + ["b"] * 20}, matrix.columns)
    assert sorted(rdn.outlier_genes(matrix, samples=sheet).row) == list(range(1, 11))
