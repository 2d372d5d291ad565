"""What method rdn adds to the paper's, and the promises that it keeps while doing so."""

import numpy as np
import pytest
from scipy import stats

from benchmarks import mixtures
from benchmarks.planted.mixed_tissues import mix_tissues
from rdn.chip import dna
from rdn.normalization import (
    Background,
    LocalResponseCorrection,
    MotifCorrection,
    Settings,
    fit,
    summarize,
)
from rdn.normalization.corrections.trend import TrendCorrection
from rdn.normalization.summary.gc_trend import gc_content
from rdn.normalization.summary.noise_map import NoiseMap
from rdn.simulation import Scanner, simulate_samples


@pytest.fixture(scope="module")
def sample(chip):
    return simulate_samples(1, len(chip.probesets), groups=1, seed=7).concentration[0]


@pytest.fixture(scope="module")
def scan(simulated_chip, chip):
    scanner = Scanner(simulated_chip, seed=7)

    def scan(concentrations, faults=()):
        faults = dict(enumerate(faults))
        cels = (scanner.scan(c, n, fault=faults.get(n)) for n, c in enumerate(concentrations))
        return np.array([cel.intensities[chip.y, chip.x] for cel in cels])

    return scan


@pytest.fixture(scope="module")
def reference(chip):
    rng = np.random.default_rng(0)
    return (100 + np.exp2(rng.normal(6, 2, chip.n_probes))).astype("f4")


@pytest.fixture(scope="module")
def background(reference):
    floor = np.full_like(reference, 100)
    return Background(70, floor, floor, None, 1, True)


@pytest.fixture(scope="module")
def local_response(chip, reference, background):
    return LocalResponseCorrection(reference, background, chip)


def test_local_response_removes_a_fading_of_signal_alone(chip, reference, local_response):
    fading = 1 - 0.3 * np.exp(-((np.hypot(chip.x - 100, chip.y - 80) / 40) ** 2))
    noise = np.exp2(np.random.default_rng(1).normal(0, 0.1, chip.n_probes))
    array = ((100 + (reference - 100) * fading) * noise).astype("f4")
    left, share = np.log2(local_response(array)[0] / noise / reference), 1 - 100 / reference
    chip_wide = np.polyval(np.polyfit(share, left, 1), share)  # That is the trend's to remove.
    left = (left - chip_wide)[fading < 0.85]
    assert (
        np.sqrt(np.mean(left**2)) < 0.15 * np.abs(np.log2(array / reference))[fading < 0.85].mean()
    )


def test_motif_correction_removes_an_effect_of_g_runs(chip, reference):
    runs = np.array(["GGGG" in dna.decode(each) for each in chip.sequences])
    noise = np.random.default_rng(2).normal(0, 0.1, chip.n_probes)
    _, effect = MotifCorrection(reference, chip)(
        (reference * np.exp2(noise + 0.1 * runs)).astype("f4")
    )
    assert effect[runs].mean() - effect[~runs].mean() > 0.06
    assert effect[~runs].std() < 0.02


@pytest.mark.parametrize("change", [0.05, 0.2, 3])
def test_added_corrections_leave_small_and_large_changes_whole(
    chip, reference, local_response, change
):
    array = (reference * np.exp2(np.random.default_rng(3).normal(0, 0.1, chip.n_probes))).astype(
        "f4"
    )
    changed = chip.probeset_index % 200 == 0
    for correction in (local_response, MotifCorrection(reference, chip)):
        after, before = (
            correction(a)[0] for a in (array * np.exp2(change * changed, dtype="f4"), array)
        )
        assert np.log2(after / before)[changed].mean() == pytest.approx(change, rel=0.015)


def test_noise_alone_is_no_trend(chip, reference, background):
    noise = np.random.default_rng(8).normal(0, 0.6, chip.n_probes)
    _, effect = TrendCorrection(reference, background, chip)(reference * np.exp2(noise, dtype="f4"))
    assert effect.std() < noise.std() / 5


def test_bright_genes_that_change_do_not_move_those_that_do_not(chip, reference, background):
    rng = np.random.default_rng(9)
    bright = np.arange(len(chip.probesets))[chip.probeset_index] % 50 == 0
    changed = chip.probeset_index % 250 == 0
    reference = np.where(bright, rng.uniform(2**14, 2**15, chip.n_probes), reference).astype("f4")
    array = reference * np.exp2(changed + rng.normal(0, 0.1, chip.n_probes), dtype="f4")
    _, effect = TrendCorrection(reference, background, chip)(array)
    assert abs(effect[bright & ~changed].mean()) < 0.02


def test_noisy_parts_of_an_array_count_for_less(chip, reference):
    rng = np.random.default_rng(4)
    deviation = np.where((chip.x < 80) & (np.arange(4)[:, None] == 0), 0.5, 0.1)
    batch = (reference * np.exp2(rng.normal(0, deviation))).astype("f4")
    noise_map = NoiseMap(reference, chip)
    noise = np.array([noise_map(array) for array in batch])[:, noise_map.tile]
    assert np.median(noise[1]) == pytest.approx(0.1, rel=0.1)
    assert np.median(noise[0, chip.x < 60]) > 1.4 * np.median(noise[0, chip.x > 100])

    def error(noise):
        values = summarize(
            batch, chip.starts, 0 * reference, noise=noise, probe_removal=False
        ).expression
        return np.std(values[0] - values[1])

    assert error(noise) < error(None)


def test_a_gene_that_differs_in_one_array_of_fifty_comes_through_whole(chip, scan, sample):
    rng = np.random.default_rng(5)
    expressed, absent = np.flatnonzero((sample > 2) & (sample < 30)), np.flatnonzero(sample == 0)
    kinds = [expressed[:15], expressed[15:30], expressed[30:45], absent[:15], expressed[45:60]]
    odd = sample.copy()
    for sets, amount in zip(kinds, (4, 1 / 4, 1.5, 0, 0), strict=True):
        odd[sets] *= amount
    odd[kinds[3]] = rng.uniform(10, 100, 15)

    def difference(odd_arrays):
        batch = scan([odd] * odd_arrays + [sample] * (50 - odd_arrays))
        expression = fit(batch, chip, Settings()).expression
        return expression[0] - expression[25:].mean(axis=0)

    alone, in_half = difference(1), difference(25)
    for sets in kinds:
        assert abs(alone[sets].mean()) > 0.15
        assert alone[sets].mean() == pytest.approx(in_half[sets].mean(), rel=0.1)


def test_another_tissue_is_not_drawn_toward_the_rest(chip, scan, sample):
    rng, tissue = np.random.default_rng(6), sample.copy()
    differs = rng.random(len(sample)) < 0.6
    tissue[differs] = rng.permutation(sample[differs])
    fitted = fit(scan([tissue, sample, sample, sample]), chip, Settings())
    signal = fitted.matrices["signal"][:]
    assert np.median(signal[0, (tissue == 0) & (sample > 8)]) < fitted.model.signal.floor + 0.5
    both = np.minimum(tissue, sample) > 2
    read = signal[0, both] - signal[1:, both].mean(axis=0)
    slope = np.polyfit(np.log2(tissue[both] / sample[both]), read, 1)[0]
    assert slope == pytest.approx(1, abs=0.1)


def test_a_change_that_follows_gc_content_stays_and_is_reported(chip, scan, sample):
    second, gc = np.arange(4) % 2 == 1, gc_content(chip)
    tilt = 5 * (gc - gc.mean())

    def read(change, method):
        fitted = fit(scan(sample * np.exp2(np.outer(second, change))), chip, Settings(method))
        difference = fitted.expression[second].mean(0) - fitted.expression[~second].mean(0)
        return np.polyfit(change[sample > 2], difference[sample > 2], 1)[0], fitted.readings[
            "gc_trend"
        ]

    at_random = np.random.default_rng(0).permutation(tilt)
    (slope, trend), (fair, no_trend) = read(tilt, "rdn"), read(at_random, "rdn")
    assert slope / fair == pytest.approx(1, abs=0.12)
    assert read(tilt, "paper")[0] < 0.75 * read(at_random, "paper")[0]
    assert trend[second].mean() - trend[~second].mean() == pytest.approx(0.5 * slope, rel=0.2)
    assert np.abs(no_trend).max() < 0.04


def test_absent_genes_do_not_move_together(chip, scan, sample):
    expression = fit(scan([sample] * 6), chip, Settings()).expression
    assert expression[:, sample == 0].mean(axis=1).std() < 0.015


def test_detection_does_not_depend_on_the_other_arrays(chip, scan, sample):
    batch = scan([sample, sample, sample[::-1], sample[::-1], sample[::-1]])
    alone, in_company = (
        fit(each.copy(), chip, Settings()).detection for each in (batch[:2], batch)
    )
    np.testing.assert_array_equal(alone, in_company[:2])


def test_default_beats_the_paper_on_simulated_arrays():
    (trial,) = mixtures.simulations(range(50, 51))
    ours, paper = (mixtures.score(trial, Settings(method)) for method in ("rdn", "paper"))
    assert np.greater(ours, paper).all()


@pytest.mark.parametrize("arrays", [2, 3, 10])
def test_standard_errors_are_calibrated_on_replicates(chip, scan, sample, arrays):
    fitted = fit(scan([sample] * arrays), chip, Settings())
    z = (fitted.expression[0] - fitted.expression[1]) / np.hypot(*fitted.stderr[:2])
    assert z[sample == 0].std() == pytest.approx(1, abs=0.13)
    # These simulated arrays lack the noise of whole transcripts that real ones have.
    assert 0.7 < z[sample > 0].std() < 1.1


def test_a_noisy_array_gets_larger_errors(chip, scan, sample):
    fitted = fit(scan([sample] * 6, ["noisy"]), chip, Settings())
    assert fitted.readings["nuse_median"][0] > 2 * fitted.readings["nuse_median"][1]
    z = (fitted.expression[0] - fitted.expression[1]) / np.hypot(*fitted.stderr[:2])
    assert z.std() == pytest.approx(1, abs=0.15)


def test_detection_is_uniform_for_absent_genes_and_small_for_present_ones(chip, scan, sample):
    p = fit(scan([sample] * 4), chip, Settings()).detection
    assert stats.kstest(p[0, sample == 0], "uniform").statistic < 0.1
    assert 0.015 < np.mean(p[:, sample == 0] < 0.05) < 0.065
    assert np.mean(p[:, sample > 4] < 0.01) > 0.98


def test_mixtures_change_only_what_they_say(chip, scan, sample):
    hosts, donors = scan([sample] * 4), scan([sample[::-1]] * 3)
    mixed, eligible = np.array([0, 1, 0, 1], bool), np.arange(len(sample)) > 500
    batch, planted = mix_tissues(hosts, donors, chip, mixed=mixed, eligible=eligible, sets=100)
    assert (planted.sum(), (planted & eligible).sum()) == (100, 100)
    assert not (batch != hosts)[~np.outer(mixed, planted[chip.probeset_index])].any()
    change = np.log2(batch[mixed].mean(axis=0) / hosts[mixed].mean(axis=0)).reshape(-1, 11)
    assert np.quantile(np.median(change[planted], axis=1), [0, 1]) == pytest.approx(
        [0.05, 0.4], abs=0.03
    )
    assert set(mixtures.TUNING_SEEDS).isdisjoint(mixtures.REPORTING_SEEDS)
