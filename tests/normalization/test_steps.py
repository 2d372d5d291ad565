"""Each step against an independent calculation."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from rdn.chip import dna
from rdn.normalization import (
    Background,
    HybridizationCorrection,
    SequenceDesign,
    fit_background,
    median_array,
    median_polish,
    quantile_normalize,
    rma_background,
    summarize,
)
from rdn.normalization.corrections.amplification_test import SequenceTest
from rdn.normalization.corrections.location import BoxMedian
from rdn.normalization.corrections.reference import low_array
from rdn.normalization.regression import simd
from rdn.normalization.regression.designs import DenseDesign
from rdn.normalization.regression.huber import HuberFit, fit_huber
from rdn.normalization.regression.intensity_model import IntensityModel, Summand
from rdn.normalization.regression.sequence_design import COLUMNS
from rdn.simulation import simulate_chip
from tests.support import plain

seeds = st.integers(0, 10_000)


@pytest.fixture(scope="module")
def small_chip():
    return simulate_chip(60, 100, seed=4).chip()


@pytest.fixture(scope="module")
def dense(small_chip):
    return plain.sequence_design([dna.decode(each) for each in small_chip.sequences])


def test_sequence_design_is_an_orthonormal_basis_of_the_230_columns(small_chip, dense):
    design = SequenceDesign(small_chip)
    assert dense.shape[1] == len(COLUMNS) == 230
    assert design.rank == np.linalg.matrix_rank(dense, rtol=1e-8)
    basis = dense @ design.to_named
    np.testing.assert_allclose(basis.T @ basis / len(basis), np.eye(design.rank), atol=1e-6)
    np.testing.assert_allclose(design.rows(np.arange(len(basis))), basis, atol=1e-3)
    rng = np.random.default_rng(0)
    weights, values = rng.normal(size=design.rank), rng.normal(size=len(basis)).astype("f4")
    np.testing.assert_allclose(design.times(weights)[0], basis @ weights, atol=3e-3)
    np.testing.assert_allclose(design.transposed_times(values)[0], values @ basis, atol=0.02)


def test_eliminated_levels_give_what_fitting_them_all_would():
    rng = np.random.default_rng(2)
    sets, size = 40, 10
    column, levels = rng.normal(size=sets * size), rng.normal(0, 0.5, sets)
    column += 2 * levels.repeat(size)  # Between sets, the column looks far stronger than it is.
    logs = 0.2 * column + levels.repeat(size) + 0.1 * rng.standard_t(4, sets * size)
    term = Summand(np.full(sets * size, 2**30, "f4"), [DenseDesign(column[None])])
    background = Summand(np.zeros(sets * size, "f4"), term.designs)
    model = IntensityModel(
        0, [background, term], weights=np.ones(sets * size), set_starts=size * np.arange(sets + 1)
    )
    fit = fit_huber(model, np.exp2(30 + logs).astype("f4"))
    dummies = np.eye(sets).repeat(size, axis=0)
    expected = sm.RLM(
        logs, np.column_stack([column, dummies]), M=sm.robust.norms.HuberT(1.345)
    ).fit()
    assert model.named_weights(fit.parameters)[1] == pytest.approx(expected.params[0], abs=3e-3)
    np.testing.assert_allclose(fit.levels, expected.params[1:], atol=0.02)


def test_a_probe_at_the_floor_has_no_pull_since_no_small_step_moves_it():
    design = DenseDesign(np.array([[1.0, 2.0, 3.0]]))
    model = IntensityModel(
        -20, [Summand(np.array([5, 50, 500], "f4"), [design])], weights=np.ones(3)
    )

    def total(parameters):
        return np.log2(model.predict(parameters).total, dtype=float).sum()

    slopes = [(total(step) - total(-step)) / 0.02 for step in 0.01 * np.eye(2)]
    pull = model.pull_back(model.predict(np.zeros(2)), np.ones(3, "f4"))
    np.testing.assert_allclose(pull, slopes, rtol=0.01)


def test_huber_fit_agrees_with_statsmodels():
    rng = np.random.default_rng(1)
    columns = np.vstack([np.ones(4000), rng.normal(size=(3, 4000))])
    logs = [0.3, 0.5, -0.2, 0.1] @ columns + 0.2 * rng.standard_t(2, 4000).clip(-30, 30)
    # So bright that the model's offset cannot matter, which leaves a linear regression.
    term = Summand(np.full(4000, 2**30, "f4"), [DenseDesign(columns)])
    model = IntensityModel(0, [term], weights=np.ones(4000, bool))
    fit = fit_huber(model, np.exp2(30 + logs).astype("f4"))
    expected = sm.RLM(logs, columns.T, M=sm.robust.norms.HuberT(1.345)).fit()
    assert fit.converged
    np.testing.assert_allclose(model.named_weights(fit.parameters)[0], expected.params, atol=5e-4)
    assert fit.scale == pytest.approx(expected.scale, rel=3e-3)


@pytest.mark.parametrize("eta", [1, 10])
def test_background_agrees_with_reweighted_least_squares(eta):
    rng = np.random.default_rng(2)
    columns = np.vstack([np.ones(3000), rng.normal(size=(2, 3000))])
    lowest = (60 + np.exp2([5, 1, 0.5] @ columns)) * np.exp2(rng.normal(0, 0.1, 3000))
    lowest = (lowest + rng.exponential(200, 3000) * (rng.random(3000) < 0.4)).astype("f4")
    found = fit_background(lowest, DenseDesign(columns), fitted=np.ones(3000, bool), eta=eta)
    expected = plain.huber_fit(
        lambda p: np.log2(lowest / (p[0] + np.exp2(p[1:] @ columns))), [50, 5, 0, 0], eta=eta
    )
    assert found.converged
    np.testing.assert_allclose([found.optical, *found.weights], expected, rtol=5e-3)
    np.testing.assert_array_equal(found.capped, np.minimum(found.fitted, lowest - 1))


def test_hybridization_inverts_its_own_model(small_chip, dense):
    rng = np.random.default_rng(3)
    nonspecific, signal = np.exp2(rng.normal([[5], [7]], [[0.7], [2]], (2, len(dense))))
    floor = (60 + nonspecific).astype("f4")
    beta, gamma = rng.normal(0, 0.04, (2, 230))
    a = rng.normal(-0.001, 0.001, 16)
    gain = np.exp2(dense @ gamma + a @ small_chip.to_three_prime)
    changed = signal * np.where(small_chip.probeset_index % 20 == 0, 4, 1)
    array = 60 + 15 + nonspecific * np.exp2(dense @ beta) + changed * gain

    background = Background(60.0, floor, floor, np.zeros(230), 1, True)
    correction = HybridizationCorrection((floor + signal).astype("f4"), background, small_chip)
    corrected, fit = correction(array.astype("f4"))
    assert fit.converged
    assert np.quantile(np.abs(np.log2(corrected / (floor + changed))), 0.95) < 0.01
    assert fit.optical_shift == pytest.approx(15, abs=0.5)
    assert np.std((fit.amplification_weights - a) @ small_chip.to_three_prime) < 0.01
    assert np.std(dense @ (fit.signal_weights - gamma)) < 0.01


def test_f_test_agrees_with_statsmodels(small_chip):
    rng = np.random.default_rng(4)
    columns, sets = small_chip.to_three_prime, small_chip.probeset_index
    share = rng.uniform(0.1, 1, len(sets)).astype("f4")
    weights = rng.normal(-0.001, 0.001, 16)
    effect = (weights @ columns).astype("f4")
    residuals = rng.normal(0, 0.1, len(sets)) + share * rng.normal(size=sets.max() + 1)[sets]
    own = rng.normal(size=(3, len(sets)))
    fit = HuberFit(
        None, None, None, residuals.astype("f4"), scale=100, iterations=1, converged=True
    )
    slope, test = SequenceTest(small_chip, DenseDesign(own), share)(fit, weights)

    def regress(design):
        exog = share[:, None] * np.column_stack([design, own.T, np.eye(sets.max() + 1)[sets]])
        return sm.OLS(residuals + share * effect, exog).fit()

    full, distance = regress(columns.T), regress(columns.sum(axis=0))
    statistic, _, df = full.compare_f_test(distance)
    assert test.df_model == df
    assert slope == pytest.approx(distance.params[0], rel=0.05)
    assert test.statistic == pytest.approx(
        statistic, rel=0.08
    )  # The noise is measured differently.
    assert test.p_value == pytest.approx(stats.f.sf(test.statistic, df, test.df_residual))


@given(seeds, st.integers(1, 9))
def test_median_array(seed, arrays):
    batch = np.random.default_rng(seed).integers(0, 9, (arrays, 50)).astype("f4")
    np.testing.assert_array_equal(median_array(batch), np.median(batch, axis=0))


@given(seeds, st.integers(1, 200), st.integers(1, 500))
def test_quantile_normalization_with_ties(seed, size, distinct):
    rng = np.random.default_rng(seed)
    array, quantiles = rng.integers(0, distinct, size) / 3, np.sort(rng.exponential(size=size))
    expected = np.interp(stats.rankdata(array) - 1, np.arange(size), quantiles)
    np.testing.assert_allclose(quantile_normalize(array, quantiles), expected, rtol=1e-6)


@given(seeds, st.integers(1, 14), st.integers(1, 70), st.floats(0.02, 1), st.sampled_from([0, 4]))
def test_box_median(seed, rows, cols, filled, decimals):
    rng = np.random.default_rng(seed)
    y, x = np.nonzero((rng.random((rows, cols)) < filled) | (np.arange(cols) == 0))
    values = rng.normal(0, 3, len(x)).round(decimals).astype("f4")
    np.testing.assert_allclose(BoxMedian(x, y)(values), plain.box_median(values, x, y), atol=2.5e-4)
    coarse = plain.box_median(values.clip(-127 / 32, 126 / 32), x, y)
    np.testing.assert_allclose(BoxMedian(x, y, coarse=True)(values), coarse, atol=0.016)


@given(st.floats(2.0**-100, 2.0**100, width=32))
def test_simd_log2(value):
    assert simd.log2(np.float32(value)) == pytest.approx(np.log2(value), rel=2e-7, abs=2e-7)


def test_simd_powers_and_logarithms():
    exponents = np.linspace(-40, 40, 100_001, dtype="f4")
    exact = np.exp2(exponents.astype(float))
    np.testing.assert_allclose(simd.powers(exponents), exact, rtol=3e-7)
    np.testing.assert_allclose(simd.logarithms(exact.astype("f4")), exponents, 3e-7, 3e-7)
    assert simd.powers(np.float32([-1e9, 1e9])).tolist() == [2.0**-126, 2.0**126]


@given(seeds, st.integers(1, 100), st.floats(0, 50), st.integers(0, 5))
def test_simd_median(seed, size, guess, decimals):
    values = np.random.default_rng(seed).normal(size=size).round(decimals).astype("f4")
    assert simd.median_size(values, guess) == pytest.approx(np.median(np.abs(values)), abs=1e-5)


@pytest.mark.parametrize("remove", [False, True])
def test_summarization_agrees_with_reweighted_least_squares(remove):
    rng = np.random.default_rng(5)
    sizes = [7, 11, 8, 16, 3, 9]
    starts = np.cumsum([0, *sizes])
    background = rng.uniform(60, 120, starts[-1])
    level = np.repeat(rng.normal(8, 1, (9, len(sizes))), sizes, axis=1)
    noise = rng.normal(0, 0.1, level.shape) * np.where(np.arange(starts[-1]) % 4, 1, 8)
    batch = (background + np.exp2(level + rng.normal(0, 1, starts[-1]))) * np.exp2(noise)
    found = summarize(batch.astype("f4"), starts, background, probe_removal=remove)
    assert found.probes.converged.all()
    assert found.probes.kept.all() != remove
    for k, probes in enumerate(map(slice, starts, starts[1:])):
        expected, kept = plain.summarize_set(batch[:, probes], background[probes], remove=remove)
        assert np.flatnonzero(found.probes.kept[probes]).tolist() == kept
        np.testing.assert_allclose(found.expression[:, k], expected, atol=3e-3)


def test_summary_without_backscaling_is_the_signal_itself():
    level, affinity = np.array([[3.0], [4], [9]]), np.array([-1, 0.25, 0.75])
    batch = (100 + np.exp2(level + affinity)).astype("f4")
    found = summarize(batch, np.array([0, 3]), np.full(3, 100.0), backscaling=False)
    np.testing.assert_allclose(found.expression, level, atol=1e-3)
    np.testing.assert_allclose(found.probes.affinity, affinity, atol=1e-3)


@given(seeds, st.integers(1, 8), st.lists(st.integers(1, 12), min_size=1, max_size=5))
def test_median_polish(seed, arrays, sizes):
    starts = np.cumsum([0, *sizes])
    batch = np.random.default_rng(seed).lognormal(5, 1, (arrays, starts[-1])).astype("f4")
    expected = [plain.median_polish(np.log2(part.T)) for part in np.split(batch, starts[1:-1], 1)]
    np.testing.assert_allclose(median_polish(batch, starts).expression.T, expected, atol=1e-4)


def test_rma_background_is_a_posterior_mean_of_the_signal():
    rng = np.random.default_rng(6)
    array = np.sort(rng.normal(100, 10, 50_000) + rng.exponential(200, 50_000)).astype("f4")
    corrected = rma_background(array)
    assert (corrected > 0).all()
    assert (np.diff(corrected) >= 0).all()
    # Bright values reveal the shift, and the value at the shift reveals the deviation.
    shift = array[-1000] - corrected[-1000]
    deviation = np.interp(shift, array, corrected) / np.sqrt(2 / np.pi)
    for index in (10, 1000, 5000):
        posterior = stats.norm(array[index] - shift, deviation)
        mean = integrate.quad(lambda s, pdf=posterior.pdf: s * pdf(s), 0, 500)[0] / posterior.sf(0)
        assert corrected[index] == pytest.approx(mean, rel=1e-3)


@pytest.mark.parametrize("arrays", [*range(1, 35), 48, 127, 128, 129, 300])
def test_each_probes_median_and_low_value_are_numpys(arrays):
    batch = np.random.default_rng(arrays).lognormal(3, 1, (arrays, 301)).round().astype("f4")
    np.testing.assert_array_equal(median_array(batch), np.median(batch, axis=0))
    low = np.quantile(batch, 1 / 7, axis=0, method="weibull")
    np.testing.assert_allclose(low_array(batch), low, rtol=1e-6)
