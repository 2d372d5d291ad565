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

    def times(self, coefficients: Floats) -> Floats: ...
    def transposed_times(self, values: Floats) -> Floats: ...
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

    def times(self, coefficients: Floats) -> Floats:
        return coefficients.astype(np.float32) @ self.columns

    def transposed_times(self, values: Floats) -> Floats:
        return np.dot(self.columns, values)  # For so short a result, `@` would keep the GIL.

    def rows(self, probes: Ints) -> Floats:
        return self.columns[:, probes].T

    def subset(self, probes: Ints) -> Self:
        part = copy(self)
        part.columns, part.leverage = self.columns.take(probes, axis=1), self.leverage[probes]
        return part
