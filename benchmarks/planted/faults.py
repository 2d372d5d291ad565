"""Faults to plant in any array, real or simulated, each at a random place and strength."""

import numpy as np
from scipy.ndimage import maximum_filter

from rdn.arrays import Floats
from rdn.chip import Chip
from rdn.errors import check_choice

PLANTED_FAULTS = (
    *("weak", "noise", "bubble", "decay", "shared decay", "ordered decay"),
    *("rings", "scratch", "speckles", "gradient", "saturation", "rescan"),
)
_CEILING = 46_000


def plant_fault(intensities: Floats, chip: Chip, fault: str, rng: np.random.Generator) -> Floats:
    """A spoiled copy of (rows, cols) `intensities`. The optical floor stays as it is.

    - weak: 2% to 20% of the signal is left, and the scanner adds its usual noise
    - noise: each cell varies by 0.35 to 0.9 log2
    - speckles: spots of 2 to 6 cells, 8 to 30 times brighter, on 0.5% to 3% of the chip
    - bubble: 2% to 12% of the chip, 2.5 to 8 times dimmer or brighter
    - rings: on 10% to 40% of the chip, 12 to 60 cells apart, 0.3 to 1 log2 up and down
    - scratch: 3 to 10 cells wide, over half the chip or more, 3 to 8 times brighter
    - gradient: 2 to 4 times from one side to the other
    - decay: signal halves every 150 to 350 bases toward 5'. On a chip without positions, as
      with random priming, each probe lies a random 0 to 500 bases from where copying starts.
    - shared decay: the same, with the same random places on every array
    - ordered decay: the same, with the places in the order of each probe set's probes
    - saturation: 1% to 8% of the probes reach the ceiling
    - rescan: another gain, and 1% to 4% of noise
    """
    check_choice("fault", fault, PLANTED_FAULTS)
    probes = intensities[chip.y, chip.x]
    if fault == "saturation":
        return np.minimum(
            intensities * (_CEILING / np.quantile(probes, 1 - rng.uniform(0.01, 0.08))), _CEILING
        )
    if fault == "rescan":
        noise = rng.normal(0, rng.uniform(0.01, 0.04), intensities.shape)
        return (intensities * rng.uniform(0.7, 1) * np.exp(noise)).astype(np.float32)
    if fault == "noise":
        noise = rng.normal(0, rng.uniform(0.35, 0.9), intensities.shape)
        return (intensities * np.exp2(noise)).astype(np.float32)
    if fault == "weak":
        floor, left = np.quantile(probes, 0.02), np.exp(rng.uniform(np.log(0.02), np.log(0.2)))
        weak = intensities - (1 - left) * np.maximum(intensities - floor, 0)
        return (weak * np.exp2(rng.normal(0, 0.1, weak.shape))).astype(np.float32)
    side = max(intensities.shape)
    y, x = np.indices(intensities.shape) / side - rng.uniform(0.3, 0.7, (2, 1, 1))
    angle = rng.uniform(0, 2 * np.pi)
    along, across = x * np.cos(angle) + y * np.sin(angle), x * np.sin(angle) - y * np.cos(angle)
    floor = np.quantile(probes, 0.3 if "decay" in fault else 0.001)  # Background does not decay.
    if fault == "bubble":
        inside = np.pi * (x**2 + y**2) < rng.uniform(0.02, 0.12)
        change = inside * rng.choice([-1, 1]) * np.log2(rng.uniform(2.5, 8))
    elif fault == "rings":
        radius = np.hypot(along, across * rng.uniform(0.8, 1.25))
        waves = np.sin(2 * np.pi * radius * side / rng.uniform(12, 60))
        change = (np.pi * radius**2 < rng.uniform(0.1, 0.4)) * waves * rng.uniform(0.3, 1)
    elif fault == "scratch":
        inside = (np.abs(across) * side < rng.uniform(1.5, 5)) & (
            np.abs(along) < rng.uniform(0.25, 0.7)
        )
        change = inside * np.log2(rng.uniform(3, 8))
    elif fault == "speckles":
        spots = (np.hypot(x, y) < 0.3) & (rng.random(x.shape) < rng.uniform(0.02, 0.11) / 14)
        sizes = rng.integers(2, 7, x.shape)
        inside = np.any([maximum_filter(spots & (sizes == n), n) for n in range(2, 7)], axis=0)
        floor, change = 0, inside * np.log2(rng.uniform(8, 30))
    elif fault == "gradient":
        change = along * rng.uniform(1, 2)
    else:
        change = np.zeros(intensities.shape)
        change[chip.y, chip.x] = -_distances(chip, fault, rng) / rng.uniform(150, 350)
    spoiled = intensities + np.maximum(intensities - floor, 0) * (np.exp2(change) - 1)
    return np.minimum(spoiled, max(intensities.max(), _CEILING)).astype(np.float32)


def _distances(chip: Chip, fault: str, rng: np.random.Generator) -> Floats:
    if chip.has_position.any():
        return chip.three_prime_distance
    if fault == "ordered decay":
        place = np.arange(chip.n_probes) - chip.starts[chip.probeset_index]
        return 500 * place / np.diff(chip.starts)[chip.probeset_index]
    return (np.random.default_rng(0) if fault == "shared decay" else rng).uniform(
        0, 500, chip.n_probes
    )
