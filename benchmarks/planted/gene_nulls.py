"""(genes, samples) matrices without outliers, of the kinds that mislead a test for them."""

from collections.abc import Callable

import numpy as np

from benchmarks.planted.matrices import tissue_study
from rdn.arrays import Floats

Draw = Callable[[np.random.Generator, tuple[int, int]], Floats]


def _on_array(rng: np.random.Generator, noise: Floats) -> Floats:
    """Genes differ in level and spread, and samples in noise: two are three times as noisy."""
    genes, samples = noise.shape
    own = rng.lognormal(0, 0.2, samples) * np.where(np.arange(samples) < 2, 3, 1)
    return rng.normal(8, 2, (genes, 1)) + 0.2 * rng.lognormal(0, 0.5, (genes, 1)) * own * noise


def _intensities(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """Less their background, whose noise stays. It outweighs the dimmest sixth of the genes."""
    signal = np.exp2(_on_array(rng, rng.normal(size=shape)))
    return np.maximum(signal + rng.normal(0, 30, shape), 0.1)


def _counts(rng: np.random.Generator, shape: tuple[int, int], dispersion: float = 0.1) -> Floats:
    """Negative binomial, from mostly zero to many thousands, with unequal library sizes."""
    mean = rng.lognormal(3, 2.5, (shape[0], 1)) * rng.lognormal(0, 0.4, shape[1])
    spread = rng.lognormal(np.log(dispersion), 0.8, (shape[0], 1))
    return rng.poisson(mean * rng.gamma(1 / spread, spread, shape)).astype(float)


def _log_cpm(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """Each sample's zeros lie at a floor of its own."""
    counts = _counts(rng, shape)
    return np.log2((counts + 0.5) / counts.sum(axis=0) * 1e6)


def _beta_values(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    mean = rng.beta(0.4, 0.4, (shape[0], 1)).clip(0.02, 0.98)
    precision = rng.lognormal(3.5, 0.7, (shape[0], 1))
    return rng.beta(mean * precision, (1 - mean) * precision, shape)


def _tissue(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """Hidden factors plus heavy-tailed noise: nearly normal, except in the far tails."""
    seed = int(rng.integers(2**32))
    return tissue_study(shape[1:], effect=0, genes=shape[0], seed=seed)[0].to_numpy()


# Each with its kind, as `--data` names it.
NULLS: dict[str, tuple[str, Draw]] = {
    "Normal": ("log", lambda rng, shape: rng.normal(8, 1, shape)),
    "Normal, unequal noise": ("log", lambda rng, shape: _on_array(rng, rng.normal(size=shape))),
    "Heavy tails (t, 4 df)": ("log", lambda rng, shape: _on_array(rng, rng.standard_t(4, shape))),
    "Skewed (gamma, shape 2)": (
        "log",
        lambda rng, shape: _on_array(rng, rng.gamma(2, 1, shape) - 2),
    ),
    "Cut off at a floor": (
        "log",
        lambda rng, shape: _on_array(rng, rng.normal(size=shape)).clip(7),
    ),
    "Additive noise": ("linear", _intensities),
    "Additive noise, as log2": ("log", lambda rng, shape: np.log2(_intensities(rng, shape))),
    "Tissue-like": ("log", _tissue),
    "Counts": ("counts", _counts),
    "Counts, widely dispersed": ("counts", lambda rng, shape: _counts(rng, shape, 0.5)),
    "Counts as log2(x + 1)": ("log", lambda rng, shape: np.log2(_counts(rng, shape) + 1)),
    "Counts as log2 CPM": ("log", _log_cpm),
    "Beta values": ("methylation", _beta_values),
}


def in_classes(rng: np.random.Generator, genes: int, sizes: tuple[int, ...], how: str) -> Floats:
    """Classes of these `sizes`, each with markers. `how` is one of `UNEQUAL_CLASSES`."""
    classes, shape = np.repeat(np.arange(len(sizes)), sizes), (genes, len(sizes))
    sd = np.tile(0.2 * rng.lognormal(0, 0.5, (genes, 1)), len(sizes))
    sd[:, ::2] *= UNEQUAL_CLASSES[how](rng, (genes, 1))
    means = rng.normal(8, 2, (genes, 1)) + rng.normal(0, 2, shape) * (rng.random(shape) < 0.2)
    values = rng.normal(means[:, classes], sd[:, classes])
    return np.where(rng.random(values.shape) < 0.15 * ("missing" in how), np.nan, values)


# The factor on each gene's SD in every other class.
UNEQUAL_CLASSES: dict[str, Draw] = {
    "Classes with thrice the SD": lambda rng, shape: np.full(shape, 3.0),
    "An SD that differs by gene and class": lambda rng, shape: rng.lognormal(0.7, 0.6, shape),
    "Five times the SD in a tenth of the genes": lambda rng, shape: np.where(
        rng.random(shape) < 0.1, 5.0, 1.0
    ),
    "15% of the values missing": lambda rng, shape: np.ones(shape),
}
