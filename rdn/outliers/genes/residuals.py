"""Deviations from each gene's median in one cell, made comparable between levels and samples.

All matrices are (genes, samples), with NaN where a value is missing.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from rdn.arrays import MAD_TO_SIGMA, Bools, Floats, Ints
from rdn.outliers.level_noise import fit_noise_trend
from rdn.sorted_rows import SortedRows
from rdn.structure.transform import log_values

LIKE_COUNTS = "log2(x + 1)"  # a kind of logarithms that reach 0, such as those of TPM
_BETA_ERROR = 0.01  # No array measures a beta value better than this.
_LIKE_GENES = 1000  # so many, of like level, show a sample's noise
_NOISIER = 1.5  # times the SD of bright genes, from which dim ones show additive noise
_LN2 = np.float32(np.log(2))


class Deviations(NamedTuple):
    samples: Ints  # the cell's columns in the whole matrix
    values: Floats  # in units of each sample's noise
    # The rest are per gene.
    counts: Ints  # of its known values
    level: Floats  # its median
    least_sd: Floats  # Its spread is at least this.
    is_tested: Bools  # It has a spread, and three values or more: of two, neither is the odd one.


def deviations(matrix: Floats, samples: Ints, kind: str) -> Deviations:
    """The `matrix` has logarithms, or beta values for the `kind` methylation."""
    values = matrix[:, samples]
    if kind == "methylation":
        values = log_values(values, "logit")[0]
    values = np.ascontiguousarray(values, np.float32)
    genes = SortedRows(values, np.float32)
    level, (first, third) = genes.median.astype(np.float32), genes.quartiles
    # Where values pile up at a floor or a ceiling, the free side shows the gene's spread.
    is_at_bound = [first == genes.values[:, 0], third == genes.at(genes.counts - 1)]
    least_sd = MAD_TO_SIGMA * np.select(is_at_bound, [third - level, level - first])
    centred = values - level[:, None]
    if kind in ("methylation", "logit"):
        beta = 1 / (1 + np.exp2(-level))
        error = _BETA_ERROR / (np.maximum(beta * (1 - beta), _BETA_ERROR) * _LN2)
        centred = _as_cube_roots(centred, np.copysign(np.float32(1), level)[:, None])
        # At a bound, only the far end shows how widely a site varies.
        is_near = beta * (1 - beta) < _BETA_ERROR
        far_end = SortedRows(np.abs(centred[is_near])).quantile(0.9)
        error[is_near] = np.maximum(error[is_near], far_end / ndtri(0.9))
    elif kind == "counts":
        centred, error = _as_cube_roots(centred, -1), np.exp2(-level / 2) / _LN2  # Poisson's
    else:
        varies = (first < level) & (level < third)
        centred = _with_offset(centred, level, varies)
        centred = _as_cube_roots(centred, -1) if kind == LIKE_COUNTS else centred
        error = np.where(varies, 0, np.nan)
    least_sd = np.maximum(least_sd, error).astype(np.float32)
    by_level = np.flatnonzero(least_sd >= 0)[level[least_sd >= 0].argsort(kind="stable")]
    if len(by_level):
        for group in np.array_split(by_level, max(len(by_level) // _LIKE_GENES, 1)):
            centred[group] /= sample_noise(centred[group])
    is_tested = (least_sd >= 0) & (genes.counts > 2)
    return Deviations(samples, centred, genes.counts, level, least_sd, is_tested)


def spread_elsewhere(cells: list[Deviations]) -> Floats:
    """For each cell and gene, the logarithm of a robust spread of the gene in the other cells."""
    if len(cells) == 1:
        return np.zeros((1, len(cells[0].level)))
    sizes = [np.abs(each.values) for each in cells]
    bound = SortedRows(np.hstack(sizes), np.float32).quantile(0.75)[:, None].astype(np.float32)
    sums = np.array([np.nansum(np.minimum(each, bound), axis=1) for each in sizes])
    counts = np.array([np.count_nonzero(each > 0, axis=1) for each in sizes])
    spread = (sums.sum(axis=0) - sums) / np.maximum(counts.sum(axis=0) - counts, 1)
    usual = np.median(spread[spread > 0]) if spread.any() else 1
    return np.log(np.where(spread > 0, spread, usual))


def _with_offset(centred: Floats, level: Floats, varies: Bools) -> Floats:
    """Falls as in log2(x + offset), if dim genes need one to vary about as little as bright ones.

    Additive noise stretches the falls of dim genes. Small ones stay as they are.
    """
    seen, variance = level[varies], np.nanvar(centred[varies], axis=1)
    trend = fit_noise_trend(seen, variance, centred.shape[1])
    if not len(trend.levels):
        return centred
    excess = trend.sd / np.sqrt(np.median(variance[seen >= np.median(seen)])) / _NOISIER - 1
    if not (is_noisy := (excess > 0) & (trend.levels < np.median(seen))).any():
        return centred
    offset = float(np.max(trend.levels[is_noisy] + np.log2(excess[is_noisy])))
    own_share = expit((level[:, None] - offset).clip(-20, 20) * _LN2)
    falls = np.log1p(own_share * np.expm1(np.minimum(centred, 0) * _LN2)) / (own_share * _LN2)
    return np.where(centred < 0, falls, centred)


def _as_cube_roots(centred: Floats, side: Floats | int) -> Floats:
    """Logarithms stretch the side toward zero, where cube roots of gamma variables are normal."""
    rate = _LN2 / 3 * side
    toward = np.maximum(centred * rate, 0)
    return centred - (toward + np.expm1(-toward)) / rate


def sample_noise(centred: Floats) -> Floats:
    """Each sample's noise as a multiple of the median sample's, and at least 1.

    Outlying values must not pass for noise, so a sample's largest deviations are left out.
    """
    sizes = SortedRows(np.abs(centred).T, np.float32)
    is_used = sizes.values <= 2.5 * sizes.quantile(0.75)[:, None]
    means = np.sum(sizes.values, axis=1, where=is_used) / np.maximum(is_used.sum(axis=1), 1)
    return np.maximum(means / (np.median(means) or np.inf), 1)
