"""How many latent factors the autoencoder should have."""

from dataclasses import replace

import numpy as np

from rdn.arrays import Bools, Floats
from rdn.errors import InputError
from rdn.outliers.aberrant.autoencoder import fit_autoencoder
from rdn.outliers.aberrant.observations import Observations, fill_with_means

_SEARCH_CYCLES = 4  # Sizes are ranked long before their fits converge.


def choose_latent_size(cohort: Observations, q: int | str) -> tuple[int, dict[int, float]]:
    """The size that `q` asks for, and the result of the `injection_search` if there was one."""
    if q == "threshold":
        return hard_threshold(cohort), {}
    if q == "search":
        search = injection_search(cohort)
        return max(search, key=search.__getitem__), search
    if str(q).isdecimal() and 1 <= int(str(q)) <= largest_size(cohort):
        return int(str(q)), {}
    raise InputError(f"q must be threshold, search, or 1 to {largest_size(cohort)}")


def largest_size(cohort: Observations) -> int:
    return max((min(cohort.values.shape) - cohort.design.shape[1]) // 2, 1)


def hard_threshold(cohort: Observations) -> int:
    """The number of singular values above the optimal threshold (Gavish and Donoho 2014)."""
    logs = fill_with_means(cohort.logs())
    standard = (logs - logs.mean(axis=1, keepdims=True)) / (logs.std(axis=1, keepdims=True) + 1e-12)
    eigenvalues = np.linalg.eigvalsh(standard.T @ standard)[-min(logs.shape) :]
    singular, ratio = np.sqrt(np.maximum(eigenvalues, 0)), min(logs.shape) / max(logs.shape)
    threshold = np.polyval([0.56, -0.95, 1.82, 1.43], ratio) * np.median(singular)  # their eq. 5
    return min(max(int(np.sum(singular > threshold)), 2), largest_size(cohort))


def injection_search(cohort: Observations) -> dict[int, float]:
    """For each size tried, its average precision on outliers planted in 1% of cells."""
    rng, logs = np.random.default_rng(0), cohort.logs()
    planted = (rng.random(logs.shape) < 0.01) & ~np.isnan(logs)
    z = rng.lognormal(np.log(3), np.log(1.6), logs.shape) * rng.choice([-1, 1], logs.shape)
    shift = z * np.nanstd(logs, axis=1, keepdims=True)
    # A count that has no room to fall rises instead.
    moved = np.where(logs + shift < 0, logs - shift, logs + shift)
    moved = np.round(np.expm1(moved.clip(max=20)) * cohort.size)
    corrupted = replace(cohort, values=np.where(planted, moved, cohort.values))
    sizes = np.unique(np.geomspace(1, min(largest_size(cohort), 100), 12).round()).astype(int)
    return {
        int(q): average_precision(
            fit_autoencoder(corrupted, q, "both", max_cycles=_SEARCH_CYCLES)[1].p_values, planted
        )
        for q in sizes
    }


def average_precision(p_values: Floats, true: Bools) -> float:
    """The mean, over `true` cells, of the precision among all cells with a p-value as small."""
    found, everything = np.sort(p_values[true]), np.sort(p_values, axis=None)
    right, called = (each.searchsorted(found, "right") for each in (found, everything))
    return float(np.mean(right / called))
