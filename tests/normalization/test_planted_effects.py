"""Each step removes its planted effect, and leaves true fold changes alone."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.stats import spearmanr

from rdn.normalization import Settings, fit
from rdn.normalization.corrections.amplification_test import FTest
from rdn.normalization.methods import METHODS
from rdn.simulation import FAULTS, Effects, Scanner, simulate_samples

CLEAN = Effects(optical=0, hybridization=0, amplification=0, location=0)
CORRECTIONS = ("scaling", "hybridization", "amplification", "quantile", "location")


@pytest.fixture(scope="module")
def samples(chip):
    return simulate_samples(6, len(chip.probesets), seed=1)


@pytest.fixture(scope="module")
def scan(simulated_chip, chip, samples):
    def scan(effects, fault=None, concentration=samples.concentration):
        scanner = Scanner(simulated_chip, effects, seed=1)
        cels = (
            scanner.scan(row, number, fault=None if number else fault)
            for number, row in enumerate(concentration)
        )
        return np.array([cel.intensities[chip.y, chip.x] for cel in cels])

    return scan


def only(*steps):
    return Settings("paper", without=tuple(set(CORRECTIONS) - set(steps)))


def between_arrays(logs):
    return logs - logs.mean(axis=0)


def fold_changes(expression, samples):
    return expression[samples.group == 1].mean(axis=0) - expression[samples.group == 0].mean(axis=0)


def unevenness(batch):
    return between_arrays(np.log2(batch)).std()


PLANTED = [
    ({"optical": 1}, ["scaling", "hybridization"]),
    ({"optical": 1}, ["quantile"]),
    ({"hybridization": 2}, ["hybridization"]),
    ({"amplification": 3}, ["amplification"]),
    ({"location": 2}, ["location"]),
]


@pytest.fixture(scope="module")
def replicates(scan, samples):
    """Noiseless scans of one sample, which differ by the planted effects and nothing else."""
    same = samples.concentration[[0] * 6]
    return lambda **effects: scan(replace(CLEAN, noise=0, **effects), concentration=same)


@pytest.mark.parametrize(("effect", "steps"), PLANTED)
def test_step_removes_its_effect(chip, replicates, effect, steps):
    batch = replicates(**effect)
    before = unevenness(batch)
    fit(batch, chip, only(*steps))
    assert before > 0.05
    assert unevenness(batch) < 0.33 * before


@pytest.mark.parametrize(("effect", "steps"), PLANTED)
def test_step_keeps_true_fold_changes(chip, scan, samples, effect, steps):
    untouched = fold_changes(fit(scan(CLEAN), chip, only()).expression, samples)
    corrected = fit(scan(replace(CLEAN, **effect)), chip, only(*steps)).expression
    found, changed = fold_changes(corrected, samples), samples.changed | samples.spiked
    assert np.polyfit(untouched[changed], found[changed], 1)[0] == pytest.approx(1, abs=0.07)
    assert np.corrcoef(untouched[changed], found[changed])[0, 1] > 0.98


@pytest.mark.parametrize("step", ["hybridization", "amplification", "location"])
def test_no_other_step_can_stand_in(chip, replicates, step):
    complete, partial = (replicates(hybridization=1, amplification=3, location=1) for _ in range(2))
    fit(complete, chip, Settings("paper"))
    fit(partial, chip, Settings("paper", without=(step,)))
    assert unevenness(complete) < 0.85 * unevenness(partial)


def test_amplification_works_without_targets(simulated_chip, replicates):
    batch = replicates(amplification=3)
    before = unevenness(batch)
    fit(batch, simulated_chip.chip(with_targets=False), only("amplification"))
    assert unevenness(batch) < 0.35 * before


def test_f_test_fires_only_when_sequence_matters(chip, scan):
    def pooled(effects):
        fits = fit(scan(effects), chip, Settings("paper")).readings["amplification_test"]
        return FTest.pool([FTest(*each) for each in fits])

    assert pooled(Effects(amplification=0)).p_value > 0.01
    assert pooled(Effects(amplification=3)).p_value < 1e-6


def test_background_follows_the_signal_of_an_empty_sample(chip, scan, samples):
    background = fit(scan(CLEAN), chip, only()).model.background
    empty = scan(CLEAN, concentration=0 * samples.concentration).mean(axis=0)
    assert np.corrcoef(np.log(background.fitted), np.log(empty))[0, 1] > 0.85
    assert np.median(background.fitted / empty) == pytest.approx(0.9, abs=0.1)


def test_accuracy_setting_brings_the_slope_nearer_one(chip, scan, samples):
    def slope(settings):
        expression = fit(scan(Effects()), chip, settings).expression
        usable = samples.changed & (samples.concentration.mean(axis=0) > 2)
        true = fold_changes(np.log2(samples.concentration[:, usable]), samples)
        return np.polyfit(true, fold_changes(expression[:, usable], samples), 1)[0]

    assert abs(slope(Settings("paper", accuracy=True)) - 1) < 0.6 * abs(
        slope(Settings("paper")) - 1
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_array_converges_and_spares_the_others(chip, scan, fault):
    sound = fit(scan(Effects()), chip, Settings("paper"))
    spoiled = fit(scan(Effects(), fault), chip, Settings("paper"))
    assert spoiled.readings["converged"].all()
    assert between_arrays((spoiled.expression - sound.expression)[1:]).std() < 0.04


@pytest.fixture(scope="module")
def matrices_of(chip, scan):
    @cache
    def matrices(method, fault, without):
        return fit(scan(Effects(), fault), chip, Settings(method, without=without)).matrices

    return matrices


@pytest.mark.parametrize(
    ("method", "step"), [(m, s) for m in ("rdn", "paper", "rma") for s in METHODS[m].steps]
)
def test_every_step_can_be_switched_off(matrices_of, method, step):
    scale = "signal" if step == "saturation" else "expression"
    fault = "scratch" if step == "damage" else None
    complete, partial = (matrices_of(method, fault, without)[scale] for without in ((), (step,)))
    assert np.isfinite(partial).all()
    assert np.abs(partial - complete).mean() > 5e-4
    assert spearmanr(partial[0], complete[0]).statistic > 0.9
