"""The kernels that several steps share, against numpy and scipy."""

import numpy as np
import pytest
from scipy import ndimage

from rdn.arrays import quantiles
from rdn.normalization.corrections.reference import low_array, median_array
from rdn.normalization.regression.lookups import LOOKUPS, gather, put, scatter, take
from rdn.normalization.regression.simd import capped_squares, log_ratios
from rdn.normalization.regression.tiles import TileSums, window_sums


@pytest.mark.parametrize("arrays", [*range(1, 36), 63, 64, 65, 127, 128, 129, 200])
def test_order_statistics_of_any_number_of_arrays(arrays):
    batch = np.random.default_rng(arrays).integers(1, 40, (arrays, 300)).astype("f4")
    np.testing.assert_array_equal(median_array(batch), np.median(batch, axis=0))
    lowest_of_six = np.quantile(batch, 1 / 7, axis=0, method="weibull")
    np.testing.assert_allclose(low_array(batch), lowest_of_six, rtol=1e-6)


@pytest.mark.parametrize("tables", [1, 2])
def test_tables_that_are_looked_up_together_stay_apart(tables):
    rng = np.random.default_rng(0)
    lookups = rng.integers(0, 50, (400, LOOKUPS)).astype(np.uint16)
    counts = np.array([np.bincount(row, minlength=50) for row in lookups])
    entries, values = (rng.normal(size=(tables, size)).astype("f4") for size in (50, 400))
    np.testing.assert_allclose(gather(lookups, list(entries)), entries @ counts.T, atol=1e-5)
    np.testing.assert_allclose(scatter(lookups, list(values), 50), values @ counts, atol=1e-4)


def test_take_undoes_put():
    rng = np.random.default_rng(1)
    places, values = rng.permutation(60)[:25].astype(np.uint32), rng.random(25, "f4") + 1
    image = np.zeros((6, 10), "f4")
    put(values, places, image.ravel())
    assert np.count_nonzero(image) == 25
    np.testing.assert_array_equal(image.ravel()[places], values)
    np.testing.assert_array_equal(take(image, places), values)


@pytest.mark.parametrize("shape", [(1, 1), (2, 30), (17, 3), (20, 21)])
def test_window_sums_are_a_correlation_with_zeros_around(shape):
    image, weights = np.random.default_rng(2).normal(size=(*shape, 3)), np.arange(1.0, 8)
    expected = ndimage.correlate(image, np.outer(weights, weights)[..., None], mode="constant")
    found = window_sums(image.reshape(shape[0], -1), weights, 3)
    np.testing.assert_allclose(found.reshape(image.shape), expected, atol=1e-10)


def test_tile_sums_lose_nothing_by_cutting_the_gaussian_off():
    rng = np.random.default_rng(3)
    x, y = rng.integers(0, 200, (2, 500))
    values, sums = rng.random(500, "f4"), TileSums(x, y, reach=8)
    distances = np.hypot(*(np.subtract.outer(each // 8, each // 8) for each in (x, y)))
    expected = np.exp(-np.square(distances) / 2) @ values
    np.testing.assert_allclose(sums(values)[sums.tile], expected, rtol=1e-12)


def test_fused_arithmetic_is_numpys():
    first, second = np.random.default_rng(4).lognormal(5, 2, (2, 1001)).astype("f4")
    np.testing.assert_allclose(log_ratios(first, second), np.log2(first / second), atol=2e-6)
    expected = np.square(first / np.float32(90.1)).clip(0, 16)
    np.testing.assert_array_equal(capped_squares(first, 90.1, 4), expected)
    with pytest.raises(ValueError, match="differ in length"):
        log_ratios(first, second[1:])


@pytest.mark.parametrize("count", [1, 2, 7, 1000])
def test_quantiles_are_numpys(count):
    values, shares = np.random.default_rng(count).normal(size=count), [0, 0.16, 0.5, 0.98, 1]
    np.testing.assert_allclose(quantiles(values, shares), np.quantile(values, shares))
    assert quantiles(values, 0.3) == pytest.approx(np.quantile(values, 0.3))
