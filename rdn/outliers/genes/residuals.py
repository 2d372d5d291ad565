"""Deviations from each gene's median, made comparable between samples and about normal.

Whatever one gene's few values cannot show is learned from the genes of like level.
All matrices are (genes, samples) of one class, with NaN where a value is missing.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from rdn.arrays import MAD_TO_SIGMA, Floats, Ints
from rdn.outliers.genes.sorted_genes import SortedGenes
from rdn.outliers.level_noise import fit_noise_trend
from rdn.outliers.tails import WEIGHTS, drawn_in
from rdn.structure.transform import log_values

LIKE_COUNTS = "log2(x + 1)"  # a kind of logarithms that reach 0, such as those of TPM
_BETA_ERROR = 0.01  # No array measures a beta value better than this.
_GROUP_SIZE, _MOST_GROUPS = 500, 12
_NOISIER = 1.5  # times the SD of bright genes, from which dim ones show additive noise
_LN2 = np.float32(np.log(2))
_VALUES_FOR_TAIL, _FEWEST_FOR_TAIL = 50_000, 100  # The more samples, the fewer genes show a tail.
_NOISE_ROUNDS = 4
_NOISE_BOUND = 3.0  # in standard deviations: outlying values must not pass for a sample's noise
_NOISE_PRIOR = 10  # genes' worth of belief that a sample is as noisy as the others


def level_groups(level: Floats, size: int = _GROUP_SIZE) -> list[Ints]:
    """The genes in groups of like level, the lowest first."""
    count = np.clip(len(level) // size, 1, _MOST_GROUPS * _GROUP_SIZE // size)
    return np.array_split(np.argsort(level, kind="stable"), count)


def trend(level: Floats, values: Floats, at: Floats, size: int = _GROUP_SIZE) -> Floats:
    """The median of `values` among genes of like `level`, at other levels."""
    groups = level_groups(level, size)
    middles = [float(np.median(level[group])) for group in groups]
    return np.interp(at, middles, [float(np.median(values[group])) for group in groups])


class Deviations(NamedTuple):
    values: Floats
    level: Floats  # per gene: its median
    least_sd: Floats  # per gene: its spread is at least this; NaN if its values cannot show it


def noise_offset(logs: Floats) -> float:
    """The log of what must be added to the intensities for dim genes to vary like bright ones.

    It is minus infinity if they do so already, as they do unless there is additive noise.
    """
    level, variance = SortedGenes(logs).median, np.nanvar(logs, axis=1)
    level, variance = level[variance > 0], variance[variance > 0]
    trend = fit_noise_trend(level, variance, logs.shape[1])
    if not len(trend.levels):
        return -np.inf
    excess = trend.sd / np.sqrt(np.median(variance[level >= np.median(level)])) / _NOISIER - 1
    is_noisy = (excess > 0) & (trend.levels < np.median(level))
    return float(np.max(trend.levels[is_noisy] + np.log2(excess[is_noisy]), initial=-np.inf))


def deviations(values: Floats, kind: str, offset: float) -> Deviations:
    """`values` are logarithms, or beta values for the `kind` methylation."""
    if kind == "methylation":
        values = log_values(values, "logit")[0]
    values = np.ascontiguousarray(values, np.float32)
    genes = SortedGenes(values, np.float32)
    level = genes.median.astype(np.float32)
    centred, least_sd = values - level[:, None], _censored_sd(genes)
    if kind == "counts":
        poisson_sd = np.exp2(-level / 2) / np.log(2)
        return Deviations(_as_cube_roots(centred, -1), level, np.maximum(least_sd, poisson_sd))
    if kind in ("methylation", "logit"):
        beta = 1 / (1 + np.exp2(-level))
        error = _BETA_ERROR / (np.maximum(beta * (1 - beta), _BETA_ERROR) * np.log(2))
        nearer_bound = np.copysign(np.float32(1), level)[:, None]
        return Deviations(_as_cube_roots(centred, nearer_bound), level, np.maximum(least_sd, error))
    is_one_value = np.any([quartile == genes.median for quartile in genes.quartiles], axis=0)
    if offset > -np.inf:
        centred = _with_offset(centred, level[:, None] - offset)
    if kind == LIKE_COUNTS:
        centred = _as_cube_roots(centred, -1)
    return Deviations(centred, level, np.where(is_one_value, np.nan, least_sd))


def _censored_sd(genes: SortedGenes) -> Floats:
    """Where values pile up at a floor or a ceiling, the free side shows the gene's spread."""
    first, third = genes.quartiles
    is_at_bound = [first == genes.values[:, 0], third == genes.at(genes.counts - 1)]
    return MAD_TO_SIGMA * np.select(is_at_bound, [third - genes.median, genes.median - first])


def _as_cube_roots(centred: Floats, side: Floats | int) -> Floats:
    """Logarithms stretch the side toward zero, where cube roots of gamma variables are normal."""
    rate = _LN2 / 3 * side
    toward = np.maximum(centred * rate, 0)
    return centred - (toward + np.expm1(-toward)) / rate


def _with_offset(centred: Floats, above_offset: Floats) -> Floats:
    """Falls as in log2(x + offset), scaled so that small ones stay as they are."""
    own_share = expit(above_offset.clip(-20, 20) * _LN2)
    falls = np.log1p(own_share * np.expm1(np.minimum(centred, 0) * _LN2)) / (own_share * _LN2)
    return np.where(centred < 0, falls, centred)


def sample_noise(centred: Floats) -> Floats:
    """Each sample's noise in these genes, as a multiple of the median sample's."""
    sizes = np.abs(centred)
    usual = SortedGenes(sizes, np.float32).median.astype(np.float32)
    sizes = sizes[usual > 0] / (MAD_TO_SIGMA * usual[usual > 0, None])
    known = ~np.isnan(sizes)
    sizes[~known] = 0
    noise = np.ones(sizes.shape[1], np.float32)
    for round_ in range(_NOISE_ROUNDS):
        bound = _NOISE_BOUND * noise
        # Large deviations are first clipped, to find the noise roughly, and then left out.
        used = known & (sizes < bound) if round_ >= _NOISE_ROUNDS - 2 else known
        sums, counts = (np.minimum(sizes, bound) * used).sum(axis=0), used.sum(axis=0)
        means = (sums / np.maximum(counts, 1))[sums > 0]
        relative = sums / np.median(means) if len(means) else counts
        noise = ((relative + _NOISE_PRIOR) / (counts + _NOISE_PRIOR)).astype(np.float32)
    return noise


def tail_weights(extremes: Floats, counts: Ints, level: Floats) -> Floats:
    """How heavy one tail is at each gene's level: 0 for normal, about 1/df for Student's t.

    `extremes` is each gene's furthest value on that side, in MADs scaled to standard deviations.
    Their median hardly moves with a minority of outlier genes.
    """
    excess = np.log(np.maximum(extremes, 1e-3) / _median_extreme(counts))
    furthest, quartile = _median_extreme(float(np.median(counts))), 1 / MAD_TO_SIGMA
    expected = np.log(_stretch(furthest, WEIGHTS) / _stretch(quartile, WEIGHTS))
    size = np.clip(_VALUES_FOR_TAIL // counts.max(), _FEWEST_FOR_TAIL, _GROUP_SIZE)
    return np.interp(trend(level, excess, level, size), expected, WEIGHTS)


def _median_extreme(counts: Ints | float) -> Floats:
    """Of so many normal values. The MAD of few values is too small (Croux and Rousseeuw 1992)."""
    return np.asarray(ndtri(0.5 ** (1 / counts)) * counts / (counts - 0.8))


def _stretch(z: Floats | float, weight: Floats) -> Floats:
    """The factor by which a tail of this weight lies beyond the normal deviate `z`."""
    return np.sqrt(np.expm1(weight * z**2) / (weight * z**2))


def normal_scores(centred: Floats, sd: Floats, low: Floats, high: Floats) -> Floats:
    """With tails of the weights `low` and `high` drawn in. The unit stays."""
    weight = np.where(centred < 0, low[:, None], high[:, None])
    weight = weight * (_stretch(1 / MAD_TO_SIGMA, (low + high) / 2) / sd)[:, None] ** 2
    return drawn_in(centred, weight)
