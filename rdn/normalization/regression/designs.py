"""ProbeDesign matrices, in the orthonormal form that the fits use."""

from copy import copy
from typing import Protocol, Self

import numpy as np

from rdn.arrays import Floats, Ints, blocks

_PIECE = 4096  # probes, whose columns fit the processor's cache


class ProbeDesign(Protocol):
    """A (probes, rank) matrix whose columns are orthogonal, each with a mean square of 1."""

    rank: int
    leverage: Floats  # Each row's mean square: how far that probe is from the ordinary.
    to_named: Floats  # (named columns, rank): turns coefficients into the method's own weights.

    # Each takes one vector or two, which may cost no more.
    def times(self, *coefficients: Floats) -> list[Floats]: ...
    def transposed_times(self, *values: Floats) -> list[Floats]: ...
    def rows(self, probes: Ints) -> Floats: ...
    def subset(self, probes: Ints) -> Self: ...


def orthonormalizer(gram: Floats) -> Floats:
    """The (columns, rank) matrix that makes columns with these mean products orthonormal."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    independent = eigenvalues > 1e-11 * eigenvalues[-1]
    return eigenvectors[:, independent] / np.sqrt(eigenvalues[independent])


class DenseDesign:
    """A `ProbeDesign` of a few columns, given as (columns, probes)."""

    def __init__(self, columns: Floats) -> None:
        precise = columns.astype(np.float64)
        self.to_named = orthonormalizer(precise @ precise.T / columns.shape[1])
        self.rank = self.to_named.shape[1]
        self.columns = np.empty((self.rank, columns.shape[1]), np.float32)
        for piece in blocks(columns.shape[1], _PIECE):
            self.columns[:, piece] = self.to_named.T @ precise[:, piece]
        self.leverage = np.einsum("ij,ij->j", self.columns, self.columns) / max(self.rank, 1)

    # For a short result, `@` would keep Python's lock, where `dot` does not.
    def times(self, *coefficients: Floats) -> list[Floats]:
        return [np.dot(each.astype(np.float32), self.columns) for each in coefficients]

    def transposed_times(self, *values: Floats) -> list[Floats]:
        return [np.dot(self.columns, each) for each in values]

    def rows(self, probes: Ints) -> Floats:
        return self.columns[:, probes].T

    def subset(self, probes: Ints) -> Self:
        part = copy(self)
        part.columns, part.leverage = self.columns.take(probes, axis=1), self.leverage[probes]
        return part
