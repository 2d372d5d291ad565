"""How much a column explains of another, of a component, or of all expression."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from rdn.arrays import Bools, Floats, Ints
from rdn.io.tables.columns import Column, has_labels

ALIASED = 1e-7  # the share of a column's length that the others leave unexplained
# The chance of a false alarm in a study, in each of three families of tests: for confounding, for
# drivers among the sheet's columns, and for drivers among rdn's measures.
_LEVEL = 0.025
WORTH_IT = 0.05  # the least adjusted share for which a column is advised
MOSTLY = 0.5
_ROUNDS = 8  # A far-off sample pulls the mean, and so its length comes back in part.


class Association(NamedTuple):
    share: float = 0  # R²; between several columns, the mean squared canonical correlation
    adjusted_share: float = 0  # less what chance gives
    p_value: float = np.nan  # NaN if nothing is left to judge by

    @property
    def p_text(self) -> str:
        return "p < 1e-06" if self.p_value < 1e-6 else f"p = {self.p_value:.1g}"

    def holds(self, tests: int) -> bool:
        """Whether it is beyond chance among so many tests, and large enough to matter."""
        return self.p_value < _LEVEL / tests and self.adjusted_share >= WORTH_IT


def associate(
    first: Floats, column: Column, given: Floats | None = None, units: Ints | None = None
) -> Association:
    """Pillai's trace beyond the `given` columns, over the samples that have a value.

    Each of the `units` counts once. One far-off sample can make any two columns of numbers go
    together, so the p-value is the larger of those from the column's values and from its ranks.
    """
    known = column.notna().to_numpy()
    given = np.ones((len(column), 1)) if given is None else given
    base = basis(unit_means(given, known, units))
    response = basis(unit_means(first, known, units), base)
    found = []
    for ranked in (False, True):
        own = basis(unit_means(coded(column, ranked=ranked), known, units), base)
        fewer, more = sorted((response.shape[1], own.shape[1]))
        share = np.square(response.T @ own).sum() / max(fewer, 1)
        found.append(_tested(share, fewer, more, len(base) - base.shape[1]))
    return found[0]._replace(p_value=np.maximum(found[0].p_value, found[1].p_value))


def effect(products: Floats, column: Column, given: Floats, units: Ints | None) -> Association:
    """The association of all genes together, from the inner `products` of the samples.

    For the second p-value every sample's residuals get one length, so that noisy ones count alike.
    """
    known = column.notna().to_numpy()
    base = basis(unit_means(given, known, units))
    products = unit_means(unit_means(products, known, units).T, known, units)
    found, room = list[Association](), len(base) - base.shape[1]
    for ranked in (False, True):
        own = basis(unit_means(coded(column, ranked=ranked), known, units), base)
        total = max(products.trace() - np.sum(base * (products @ base)), ALIASED)
        share = np.sum(own * (products @ own)) / total
        if not found and (plain := _tested(share, 1, own.shape[1], room)).adjusted_share < WORTH_IT:
            return plain._replace(p_value=np.nan)  # Most columns end here, which saves time.
        products = _residual(products, base)
        # Genes vary together, and so count as fewer: this many give the share its true variance.
        unevenness = max(room * np.square(products).sum() / total**2 - 1, ALIASED)
        genes = ((room + 2) * (room - 1) / unevenness - 2) / room
        found.append(_tested(share, genes, own.shape[1], room))
        for _ in () if ranked else range(_ROUNDS):
            # Distances over unlike genes, where values are missing, can leave a square below 0.
            squares = products.diagonal()
            lengths = np.sqrt(np.where(squares > ALIASED * np.abs(squares).sum(), squares, np.inf))
            products = _residual(products / np.outer(lengths, lengths), base)
    return found[0]._replace(p_value=np.maximum(found[0].p_value, found[1].p_value))


def _residual(products: Floats, base: Floats) -> Floats:
    products = products - base @ (base.T @ products)
    return np.asarray(products - products @ base @ base.T)


def _tested(share: float, responses: float, width: int, room: int) -> Association:
    """The F-test of a `share` that `width` of `room` degrees of freedom explain."""
    if not (responses and 0 < width < room):
        return Association(share)
    share, chance = float(np.clip(share, 0, 1)), width / room
    f = share / chance / (max(1 - share, ALIASED**2) / (1 - chance))
    p_value = float(fdtrc(responses * width, responses * (room - width), f))
    return Association(share, max((share - chance) / (1 - chance), 0), p_value)


def coded(column: Column, *, ranked: bool = False) -> Floats:
    """The columns that it would add to a design matrix, with one for every level."""
    if not has_labels(column):
        return (column.rank() if ranked else column).to_numpy(float)[:, None]
    codes = column.cat.codes.to_numpy()
    return (codes[:, None] == np.unique(codes[codes >= 0])).astype(float)


def unit_means(rows: Floats, known: Bools, units: Ints | None) -> Floats:
    """A row for each unit of the `known` samples; without `units`, each sample is one."""
    if units is None:
        return rows if known.all() else rows[known]
    members = units[known] == np.unique(units[known])[:, None]
    return np.asarray(members / members.sum(axis=1, keepdims=True) @ rows[known])


def basis(columns: Floats, beyond: Floats | None = None) -> Floats:
    """Orthonormal, for what the columns span outside another basis."""
    lengths = np.linalg.norm(columns, axis=0)
    scaled = columns[:, lengths > ALIASED] / lengths[lengths > ALIASED]
    if beyond is not None:
        scaled = scaled - beyond @ (beyond.T @ scaled)
    directions, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
    return directions[:, sizes > ALIASED]
