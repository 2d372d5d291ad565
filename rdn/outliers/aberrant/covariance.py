"""How the samples of a cohort covary, measured over its genes.

The covariance is the mean over genes of y y' / s², where y holds a gene's centred logs and s² is
its variance, plus a ridge.
"""

from dataclasses import dataclass

import numpy as np

from rdn.arrays import Floats, Ints
from rdn.outliers.aberrant.observations import Observations, true_cells

FLAT_PRIOR = 1e4  # The variance of each gene's mean and covariate effects, beside its own of 1.
LEAST_VARIANCE = 1e-9  # Below it, a gene is constant but for rounding.
_ROUNDS, _ROUNDS_WITH_MISSING = 2, 5
_MAX_STRATA = 4
_GENES_PER_SAMPLE = 10  # that a stratum needs
_POOLED_SHARE = 0.3  # of a stratum's covariance that comes from all genes


@dataclass(frozen=True)
class SampleCovariance:
    """Samples covary differently in dim and in bright genes, so each stratum has its own."""

    centred: Floats  # (genes, samples): the logs, less the mean and covariate effects
    effects: Floats  # (genes, basis columns)
    basis: Floats  # (samples, basis columns): orthonormal, and spans the design
    to_basis: Floats  # from the design's columns
    stratum: Ints  # of each gene
    gene_weights: Floats  # (strata, genes): a covariance is centred.T @ diag(weights) @ centred
    ridge: Floats  # (strata,), added to its diagonal
    precision: Floats  # (strata, samples, samples): the inverse of that sum
    # (genes, 1):
    own_weight: Floats  # in its stratum's covariance, from which it is taken out to be tested
    squares: Floats  # centred @ precision @ centred

    @property
    def level(self) -> Floats:
        """Each gene's mean log."""
        return self.effects @ self.basis.mean(axis=0)

    def strata(self) -> list[tuple[Ints, Floats]]:
        """The genes and the precision of each stratum."""
        return [(np.flatnonzero(self.stratum == k), each) for k, each in enumerate(self.precision)]

    def independent_squares(self) -> Floats:
        """The `squares` as they would be if each gene had no part in the covariance."""
        return self.squares / (1 - self.own_weight * self.squares)


def fit_covariance(cohort: Observations) -> tuple[SampleCovariance, Floats]:
    """The covariance, and ``centred @ precision`` for each gene with its stratum's precision.

    Each gene is weighted by its inverse residual variance, which needs the covariance, so the two
    are found in turn (Tyler 1987). Missing values are filled with their predictions meanwhile.
    """
    centred = cohort.logs(np.float32)
    (genes, samples), missing = centred.shape, true_cells(np.isnan(centred))
    to_basis = _to_basis(cohort.design)
    basis = cohort.design @ to_basis

    centred[missing] = 0
    level = centred.sum(axis=1) / np.maximum(samples - np.bincount(missing[0], minlength=genes), 1)
    centred[missing] = level[missing[0]]
    count = int(np.clip(genes // (_GENES_PER_SAMPLE * samples), 1, _MAX_STRATA))
    stratum = level.argsort().argsort() * count // genes
    strata = [np.flatnonzero(stratum == each) for each in range(count)]
    mixing = (1 - _POOLED_SHARE) * np.eye(count) + _POOLED_SHARE / count

    effects, pulls = np.zeros((genes, basis.shape[1])), np.empty_like(centred)
    effects += _take_out(centred, basis)
    variance = np.einsum("ij,ij->i", centred, centred, dtype=float) / samples
    for rounds_left in reversed(range(_ROUNDS_WITH_MISSING if len(missing[0]) else _ROUNDS)):
        weights = 1 / np.maximum(variance, LEAST_VARIANCE) / np.bincount(stratum)[stratum]
        own = np.array([_weighted_products(centred[rows], weights[rows]) for rows in strata])
        covariances = np.tensordot(mixing, own, 1)
        ridge = np.array([_ridge(each, genes // count) for each in covariances])
        covariances += ridge[:, None, None] * np.eye(samples) + FLAT_PRIOR * basis @ basis.T
        precision = np.linalg.inv(covariances)
        for rows, each in zip(strata, precision, strict=True):
            pulls[rows] = centred[rows] @ each.astype(np.float32)
        squares = np.einsum("ij,ij->i", pulls, centred, dtype=float)
        own_weight = weights * mixing[0, 0]
        variance = squares / (1 - own_weight * squares) / (samples - basis.shape[1])
        if rounds_left and len(missing[0]):
            diagonal = precision[stratum[missing[0]], missing[1], missing[1]]
            centred[missing] -= pulls[missing] / diagonal
            effects += _take_out(centred, basis)
    return SampleCovariance(
        centred,
        effects,
        basis,
        to_basis,
        stratum,
        mixing[:, stratum] * weights,
        ridge,
        precision,
        own_weight[:, None],
        squares[:, None],
    ), pulls


def _to_basis(design: Floats) -> Floats:
    """A covariate that is constant in these samples gets no effect, in new samples either."""
    centring = np.eye(design.shape[1])
    centring[0, 1:] = -design[:, 1:].mean(axis=0)
    _, singular, right = np.linalg.svd(design @ centring, full_matrices=False)
    spans = singular > 1e-9 * singular[0]
    return centring @ right[spans].T / singular[spans]


def _take_out(values: Floats, basis: Floats) -> Floats:
    """Subtract each row's projection on the basis, in place, and return its coefficients."""
    basis = basis.astype(values.dtype)
    effects = values @ basis
    values -= effects @ basis.T
    return effects


def _weighted_products(rows: Floats, weights: Floats) -> Floats:
    """The weighted sum of the rows' outer products. The rows are overwritten."""
    rows *= np.sqrt(weights, dtype=rows.dtype)[:, None]
    return (rows.T @ rows).astype(float)


def _ridge(covariance: Floats, genes: int) -> float:
    """The fewer genes there are to a sample, the more of the covariance is chance."""
    samples = len(covariance)
    typical = np.median(np.linalg.eigvalsh(covariance.astype(np.float32))[-min(genes, samples) :])
    return float(max(typical, 1e-4) * (0.1 + 2 * samples / genes))
