"""Generalized least squares for every gene, with weights, units and missing values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rdn.arrays import Floats, Ints, blocks

# Added to each gene's normal equations. Where missing values leave a direction undetermined, the
# inverse is then 1 / _RIDGE along it, which gives both the rank and what can be estimated.
_RIDGE = 1e-10
_UNDETERMINED = 1e-6
_ALIASED = 1e-9
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Weights:
    choices: Floats  # a few rows, each with a weight per sample
    of_gene: Ints | int = 0  # the row that each gene takes


@dataclass(frozen=True)
class Units:
    """Samples that share an effect. An infinite `ratio` is the same as a term for each unit."""

    codes: Ints  # per sample; each number from 0 up is used
    ratio: float = np.inf  # the variance between units, over that of a sample of weight 1

    @cached_property
    def _order(self) -> tuple[Ints, Ints]:
        sizes = np.bincount(self.codes)
        return np.argsort(self.codes, kind="stable"), sizes.cumsum() - sizes

    def sums(self, rows: Floats) -> Floats:
        """Over each unit's samples, which lie along the second axis."""
        order, starts = self._order
        return np.add.reduceat(rows[:, order], starts, axis=1)

    def kept(self, totals: Floats) -> Floats:
        """The share of its `totals` of weight that each unit keeps, as its samples are alike."""
        return np.zeros_like(totals) if np.isinf(self.ratio) else 1 / (1 + self.ratio * totals)


class Estimate:
    """The estimates for one hypothesis, whose `rows` are linear combinations of the coefficients.

    Its arrays are (rows, genes). `effects` are NaN where the values that are there do not fix
    them. `squares` are those of as many independent combinations, each with an unscaled variance
    of 1, and `loads` say how much of a variance between units each of those takes up.
    """

    def __init__(self, rows: Floats, genes: int) -> None:
        self.rows = rows
        self.effects, self.squares, self.loads = np.zeros((3, len(rows), genes))
        self.unscaled_variance = np.empty(genes)  # of the first effect, at a variance of 1

    def enter(self, genes: Ints, fitted: Floats, inverse: Floats, of_units: Floats | None) -> None:
        """From some genes' coefficients, their covariance, and its part that the units cause."""
        rows = self.rows
        effects, covariance = fitted @ rows.T, rows @ inverse @ rows.T
        total = np.trace(covariance, axis1=1, axis2=2)
        is_fixed = _RIDGE * total < _UNDETERMINED * np.square(rows).sum()
        covariance[~is_fixed] = np.eye(len(rows))
        effects *= np.where(is_fixed, 1, np.nan)[:, None]
        self.effects[:, genes], self.unscaled_variance[genes] = effects.T, covariance[:, 0, 0]
        turn = np.linalg.inv(np.linalg.cholesky(covariance)).mT
        if of_units is not None:
            loads, axes = np.linalg.eigh(turn.mT @ rows @ of_units @ rows.T @ turn)
            self.loads[:, genes] = (loads * is_fixed[:, None]).T
            turn = turn @ axes
        self.squares[:, genes] = np.square(_times(effects, turn)).T


@dataclass(frozen=True)
class LinearFit:
    estimates: list[Estimate]
    # The rest are per gene.
    squares: Floats  # of the residuals, summed
    freedom: Floats
    load: Floats  # how much of a variance between units the `squares` take up
    average: Floats
    residuals: Floats  # (samples, genes), scaled to be independent; empty unless asked for

    @property
    def variance(self) -> Floats:
        return self.squares / np.where(self.freedom > 0, self.freedom, np.nan)


def fit_genes(
    values: Floats,
    design: Floats,
    hypotheses: Sequence[Floats] = (),
    weights: Weights | None = None,
    units: Units | None = None,
    *,
    with_residuals: bool = False,
) -> LinearFit:
    """`design` is (samples, coefficients), and each hypothesis has a row for each of its
    independent combinations. Time is linear in the number of units.
    """
    samples, genes = values.shape
    weights = weights or Weights(np.ones((1, samples)))
    has_terms = units is not None and np.isinf(units.ratio)
    basis, rotation = orthonormal(design, units)
    if units is not None and not has_terms:
        basis = design @ rotation  # It is orthonormal once it is whitened.
    size, estimates = basis.shape[1], [Estimate(rows @ rotation, genes) for rows in hypotheses]
    squares, freedom, load, average = np.zeros((4, genes))
    residuals = np.empty((samples, genes if with_residuals else 0), np.float32)
    for chosen, part, own in _pieces(values, weights, max(size, 1)):
        counts = (own > 0).sum(axis=1)
        average[chosen] = part.sum(axis=1) / np.where(counts > 0, counts, np.nan)
        columns, left = whiten(basis[None], own, units), whiten(part[..., None], own, units)[..., 0]
        inverse = np.linalg.inv(columns.mT @ columns + _RIDGE * np.eye(size))
        coefficients = _times(_times(left, columns), inverse)
        left -= _times(coefficients, columns.mT)
        squares[chosen] = np.einsum("ij,ij->i", left, left)
        freedom[chosen] = counts - size + np.rint(_RIDGE * np.trace(inverse, axis1=1, axis2=2))
        if with_residuals:
            residuals[:, chosen] = left.T
        of_units = None  # the covariance of the coefficients that is owed to the units
        if units is not None and has_terms:
            freedom[chosen] -= (units.sums(own) > 0).sum(axis=1)
        elif units is not None:
            kept = units.kept(totals := units.sums(own))
            pulls = kept[..., None] * units.sums(own[..., None] * basis)
            moves = pulls @ inverse
            load[chosen] = (kept * totals).sum(axis=1) - (moves * pulls).sum(axis=(1, 2))
            of_units = moves.mT @ moves
        for estimate in estimates:
            estimate.enter(chosen, coefficients, inverse, of_units)
    return LinearFit(estimates, squares, freedom, load, average, residuals)


def orthonormal(design: Floats, units: Units | None = None) -> tuple[Floats, Floats]:
    """A basis of what the whitened design spans, and the matrix that turns it into that."""
    lengths = np.linalg.norm(design, axis=0)
    columns = design / np.where(lengths > 0, lengths, 1)
    if units is not None:
        columns = whiten(columns[None], np.ones((1, len(design))), units)[0]
    is_left = np.linalg.norm(columns, axis=0) > _ALIASED
    basis, sizes, directions = np.linalg.svd(columns[:, is_left], full_matrices=False)
    rank = np.count_nonzero(sizes > _ALIASED)
    rotation = np.zeros((len(lengths), rank))
    rotation[is_left] = directions[:rank].T / sizes[:rank] / lengths[is_left, None]
    return basis[:, :rank], rotation


def whiten(columns: Floats, weights: Floats, units: Units | None) -> Floats:
    """(genes, samples, columns), changed so that their errors are independent and equally large."""
    weights = weights[..., None]
    if units is not None:
        totals = units.sums(weights)
        means = units.sums(weights * columns) / np.where(totals > 0, totals, 1)
        columns = columns - ((1 - np.sqrt(units.kept(totals))) * means)[:, units.codes]
    return np.sqrt(weights) * columns


def _pieces(values: Floats, weights: Weights, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Some genes, their (genes, samples) values, and a row of weights for each or one for all."""
    samples, has_gaps = len(values), np.isnan(values).any(axis=0)
    for number, row in enumerate(weights.choices):
        takes_row = np.equal(weights.of_gene, number)
        whole, others = np.flatnonzero(takes_row & ~has_gaps), np.flatnonzero(takes_row & has_gaps)
        for block in blocks(len(whole), max(_CELLS_AT_ONCE // samples, 1)):
            yield whole[block], values.T[whole[block]].astype(float, copy=False), row[None]
        for block in blocks(len(others), max(_CELLS_AT_ONCE // (samples * size), 8)):
            part = values.T[others[block]].astype(float, copy=False)
            yield others[block], np.nan_to_num(part), np.where(np.isnan(part), 0.0, row)


def _times(vectors: Floats, matrices: Floats) -> Floats:
    """Each gene's vector times its matrix, or times the one that all share."""
    return vectors @ matrices[0] if len(matrices) == 1 else (vectors[:, None] @ matrices)[:, 0]
