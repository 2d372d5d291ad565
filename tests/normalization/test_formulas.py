"""The fast corrections and standard errors against their formulas, written out probe by probe."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import norm

from rdn.chip import dna
from rdn.normalization import (
    Background,
    HybridizationCorrection,
    LocalResponseCorrection,
    MotifCorrection,
    summarize,
)
from rdn.normalization.summary.noise_map import NoiseMap
from rdn.normalization.summary.stderr import ErrorModel, set_dispersion
from rdn.simulation import simulate_chip
from tests.support import plain

OPTICAL = 60.0


@pytest.fixture(scope="module")
def chip():
    return simulate_chip(56, 80, seed=5).chip()


@pytest.fixture(scope="module")
def probes_of(chip):
    return [np.arange(*ends) for ends in zip(chip.starts, chip.starts[1:], strict=False)]


@pytest.fixture(scope="module")
def background(chip):
    floor = (OPTICAL + np.random.default_rng(1).lognormal(3, 0.5, chip.n_probes)).astype("f4")
    return Background(OPTICAL, floor, floor, np.zeros(230), 1, True)


@pytest.fixture(scope="module")
def reference(chip, background):
    signal = np.random.default_rng(2).lognormal(4.5, 1.5, chip.n_probes)
    return (background.capped + signal).astype("f4")


@pytest.fixture(scope="module")
def array(chip, background, reference):
    """Its signal fades toward one side, and its noise is heavy-tailed and shared along rows."""
    rng = np.random.default_rng(3)
    faded = reference - (reference - background.capped) * chip.x / 200
    cells = 0.05 * rng.standard_t(3, (chip.rows, chip.cols + 1))
    return (faded * np.exp2(cells[chip.y, chip.x] + cells[chip.y, chip.x + 1])).astype("f4")


def robust_sd(values):
    return np.sort(np.abs(values))[len(values) // 2] / norm.ppf(0.75)


def within_sets(values, probes_of):
    return np.concatenate([values[probes] - values[probes].mean() for probes in probes_of])


def nearness(chip, reach):
    """(probes, probes): a Gaussian of the distance between the 8×8 tiles that they lie in."""
    across, down = (8 * np.subtract.outer(each // 8, each // 8) for each in (1.0 * chip.x, chip.y))
    return np.exp(-(across**2 + down**2) / (2 * reach**2))


@pytest.mark.parametrize("free_levels", [False, True])
def test_inversion_of_the_hybridization_model(chip, background, reference, array, free_levels):
    s = 1.5 * array
    s[::20] = np.linspace(1, 130, len(s[::20]))
    correction = HybridizationCorrection(reference, background, chip, free_levels=free_levels)
    corrected, fit = correction(s)

    design = plain.sequence_design([dna.decode(each) for each in chip.sequences])
    nonspecific = background.capped - OPTICAL
    binding = nonspecific * 2 ** (design @ fit.nonspecific_weights)
    gain = 2 ** (design @ fit.signal_weights + fit.amplification_weights @ chip.to_three_prime)
    u = s - OPTICAL - fit.optical_shift
    expected = OPTICAL + nonspecific + np.maximum(u - binding, 0) / gain + np.minimum(u, 0)
    for case in (expected < 1, (expected > 1) & (u < 0), (u > 0) & (u < binding), u > binding):
        assert case.any()
    np.testing.assert_allclose(corrected, np.maximum(expected, 1), rtol=2e-3, atol=0.01)


def test_local_response(chip, background, reference, array):
    log_ratios = np.log2(array / reference).astype(float)
    limit = 2 * robust_sd(log_ratios[::4])
    share = 1 - background.capped / reference
    dimness = 1 / np.maximum(reference, np.quantile(reference[::16], 0.01))
    terms = [(each - each.mean()) / each.std() for each in (share, dimness)]
    terms = np.column_stack([np.ones(chip.n_probes), *terms])

    smoother = nearness(chip, reach=8)
    for j, weights in enumerate(smoother):
        weighted = terms.T * weights
        smoother[j] = terms[j] @ np.linalg.inv(weighted @ terms + 10 * np.eye(3)) @ weighted
    np.fill_diagonal(smoother, 0)
    effect = np.zeros(chip.n_probes)
    for _ in range(3):
        effect += smoother @ (log_ratios - effect).clip(-limit, limit)

    left = (log_ratios - effect).clip(-limit, limit)
    effect -= terms @ np.linalg.lstsq(terms, effect)[0]
    x, y, sets = chip.x.astype(int), chip.y, chip.probeset_index
    touch = (abs(x - x[:, None]) == 1) & (y == y[:, None]) & (sets != sets[:, None])
    touching = touch @ left
    effect += touching * np.linalg.lstsq(touching[:, None], left)[0]

    corrected, found = LocalResponseCorrection(reference, background, chip)(array)
    np.testing.assert_allclose(found, effect, atol=1e-4)
    np.testing.assert_allclose(corrected, array / 2**effect, rtol=1e-4)


def test_motifs(chip, probes_of, reference, array):
    chip = replace(chip, has_sequence=np.arange(chip.n_probes) % 50 > 0)
    column = {"".join(word): n for n, word in enumerate(product("ACGT", repeat=4))}
    counts = np.zeros((chip.n_probes, len(column)))
    for j in np.flatnonzero(chip.has_sequence):
        text = dna.decode(chip.sequences[j])
        for start in range(len(text) - 3):
            counts[j, column[text[start : start + 4]]] += 1
    deviations = within_sets(np.log2(array / reference), probes_of)
    limit = 2 * robust_sd(deviations[::4])
    gram = counts.T @ counts + 200 * np.eye(len(column))
    effect = counts @ np.linalg.solve(gram, counts.T @ deviations.clip(-limit, limit))

    corrected, found = MotifCorrection(reference, chip)(array)
    np.testing.assert_allclose(found, effect, atol=1e-5)
    np.testing.assert_allclose(corrected, array / 2**effect, rtol=1e-4)


def test_noise_map(chip, probes_of, reference, array):
    damaged = (chip.x < 10) & (chip.y < 20)
    deviations = within_sets(np.log2(array / reference), probes_of)
    typical = robust_sd(deviations)
    weights = nearness(chip, reach=6) * ~damaged
    squares = deviations.clip(-4 * typical, 4 * typical) ** 2
    variance = (weights @ squares + 50 * typical**2) / (weights.sum(axis=1) + 50)
    noise_map = NoiseMap(reference, chip)
    np.testing.assert_allclose(noise_map(array, damaged)[noise_map.tile], variance**0.5, rtol=1e-3)


@pytest.mark.parametrize("backscaling", [False, True])
def test_what_a_summary_shows_of_its_errors(backscaling):
    rng = np.random.default_rng(4)
    arrays, probes = 5, 11
    background = rng.uniform(40, 80, probes)
    noise = rng.uniform(0.05, 0.2, (arrays, 1)) * rng.uniform(0.8, 1.2, (arrays, probes))
    values = background + 2 ** (rng.normal(7, 0.5, (arrays, 1)) + rng.normal(0, 0.5, probes))
    values *= 2 ** (noise * rng.normal(size=noise.shape))
    values[1, 3] *= 4
    missing = np.zeros((arrays, probes), bool)
    missing[2, :4] = True
    summary = summarize(
        values.astype("f4"),
        np.array([0, probes]),
        background,
        noise=noise,
        missing=missing,
        probe_removal=False,
        backscaling=backscaling,
        tolerance=1e-5,
    )

    level = 2**summary.expression - backscaling * background.mean()
    signal = level * 2**summary.probes.affinity
    precision = ~missing / noise**2
    squares = precision * np.log2(values / (background + signal)) ** 2
    squares = np.minimum(squares, (2.5 * summary.probes.scale) ** 2).sum(axis=1)
    freedom = ((~missing).sum(axis=1) - 1) * (1 - precision.sum(axis=1) / precision.sum())
    of_level = 1 / (precision * (signal / (background + signal)) ** 2).sum(axis=1)
    slope = (level / 2**summary.expression).ravel()

    found = summary.error_parts
    np.testing.assert_allclose(found.squares.ravel(), squares, rtol=1e-3)
    np.testing.assert_allclose(found.freedom.ravel(), freedom, rtol=1e-3)
    np.testing.assert_allclose(found.unit_variance.ravel(), of_level * slope**2, rtol=1e-3)


def test_dispersion_is_drawn_toward_that_of_like_brightness():
    rng = np.random.default_rng(5)
    level, freedom = rng.uniform(4, 14, 250), rng.uniform(20, 60, 250)
    squares = rng.chisquare(freedom) * level / 8
    thirds = np.array_split(np.argsort(level), 3)
    pooled = [squares[each].sum() / freedom[each].sum() for each in thirds]
    prior = np.interp(level, [level[each].mean() for each in thirds], pooled)
    expected = (100 * prior + squares) / (100 + freedom)
    np.testing.assert_allclose(set_dispersion(squares, freedom, level), expected, rtol=1e-3)


def test_standard_errors(chip, probes_of, background, reference, array):
    batch = np.array([array, reference, np.sqrt(array * reference)])
    noise = np.full(batch.shape, 0.1)
    error_parts = summarize(batch, chip.starts, background.capped, noise=noise).error_parts
    dispersion = np.random.default_rng(6).uniform(0.5, 2, len(probes_of))
    share, distance = 1 - background.capped / reference, chip.to_three_prime.sum(axis=0)

    inflation, mean_share = np.empty((2, len(probes_of)))
    for k, probes in enumerate(probes_of):
        correlation = np.eye(len(probes))
        for a, b in combinations(range(len(probes)), 2):
            apart = abs(distance[probes[a]] - distance[probes[b]])
            correlation[a, b] = correlation[b, a] = 0.15 * np.exp(-apart / 8)
        inflation[k], mean_share[k] = correlation.sum() / len(probes), share[probes].mean()
    own = (30 * dispersion + error_parts.squares) / (30 + error_parts.freedom)
    variance = own * error_parts.unit_variance * inflation

    errors = ErrorModel(dispersion, chip, signal_share=share, transcript_noise=0.05)
    np.testing.assert_allclose(errors(error_parts) ** 2, variance + (0.05 * mean_share) ** 2, 1e-4)
    np.testing.assert_allclose(
        errors.without_background(error_parts) ** 2, variance + 0.05**2, 1e-4
    )
