"""ROC50 on 300 changes mixed into real arrays, and on simulated arrays.

Usage: python -m benchmarks.mixtures DATA [--tuning]; data/README.md describes DATA.
Try ideas with --tuning only. It has its own seeds, and splits the arrays in other ways.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.planted.mixed_tissues import mix_tissues
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import ABLATIONS, data_folder, fitted, raw_batch
from rdn.arrays import Bools, Floats
from rdn.chip import Chip
from rdn.evaluation.latin_squares import U95A
from rdn.evaluation.ranking import roc_curve
from rdn.normalization import Settings
from rdn.simulation import Scanner, simulate_chip, simulate_samples

TUNING_SEEDS = range(6)
REPORTING_SEEDS = range(100, 110)
# The arrays come as three wafers' A and B. These say which of each pair gets the other tissue.
TUNING_SPLITS = ["010110", "011001", "011010", "101001", "100110", "100101"]
REPORTING_SPLITS = ["010101", "101010"]


class Trial(NamedTuple):
    batch: Floats
    chip: Chip
    second_group: Bools
    changed: Bools
    unchanged: Bools


def mixtures(affy: Path, seeds: range, splits: list[str]) -> Iterator[Trial]:
    latin, brain = raw_batch(affy, "latin_u95a"), raw_batch(affy, "brain_u95av2")
    eligible = ~np.isin(latin.chip.probesets, list(U95A.offsets))
    for seed in seeds:
        mixed = np.array(list(splits[seed % len(splits)])) == "1"
        batch, changed = mix_tissues(
            latin.intensities,
            brain.intensities,
            latin.chip,
            mixed=mixed,
            eligible=eligible,
            seed=seed,
        )
        yield Trial(batch, latin.chip, mixed, changed, eligible & ~changed)


def simulations(seeds: range) -> Iterator[Trial]:
    """Three arrays of each of two samples, in which 3% of the genes differ 1.15 to 1.75 times."""
    for seed in seeds:
        simulated = simulate_chip(500, 500, seed=seed)
        chip, scanner = simulated.chip(), Scanner(simulated, seed=seed)
        samples = simulate_samples(2, len(chip.probesets), variation=0, seed=seed)
        first, second = samples.concentration
        pair = (first, first**0.6 * second**0.4)
        batch = np.array(
            [scanner.scan(pair[n % 2], n).intensities[chip.y, chip.x] for n in range(6)]
        )
        unchanged = ~samples.changed & ~samples.spiked
        yield Trial(batch, chip, np.arange(6) % 2 == 1, samples.changed, unchanged)


def score(trial: Trial, settings: Settings) -> tuple[float, float]:
    """ROC50 of replicate means, and of single arrays."""
    expression = fitted(trial.batch, trial.chip, settings).expression
    changes = expression[trial.second_group] - expression[~trial.second_group]
    means, *singles = (
        roc_curve(change[trial.changed], change[trial.unchanged]).mean()
        for change in (changes.mean(axis=0), *changes)
    )
    return means, float(np.mean(singles))


def main(affy: Path, tuning: bool) -> None:
    seeds, splits = (TUNING_SEEDS, TUNING_SPLITS) if tuning else (REPORTING_SEEDS, REPORTING_SPLITS)
    tests = {"Mixtures": mixtures(affy, seeds, splits), "Simulated": simulations(seeds)}
    print_header("Test", "Method", "Means", "Single", "Missed area beside paper's: means", "single")
    for name, trials in tests.items():
        scores = [[score(trial, settings) for settings in ABLATIONS.values()] for trial in trials]
        by_method = dict(zip(ABLATIONS, np.mean(scores, axis=0), strict=True))
        for method, areas in by_method.items():
            print_row(name, method, *areas, *((1 - areas) / (1 - by_method["paper"])))


if __name__ == "__main__":
    main(data_folder(__doc__), "--tuning" in sys.argv)
