"""The default test: does a gene have two or more values that its other values cannot explain?

The far values of all cells are pooled. If the kth furthest of a gene's n values lies at t,

    p(k) = C(n, k) E[(2 Φ(-t S))^k], where S² is χ² over its degrees of freedom,

is the chance that any k values lie that far out. The gene's p-value is the least k (k - 1) p(k).
It errs on the large side, and is 1 for a gene without two far values. Matrices are
(genes, samples).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln, log_ndtr, logsumexp

from rdn.arrays import Bools, Floats, Ints
from rdn.compute.workers import SERIAL, Workers
from rdn.false_discovery import benjamini_hochberg
from rdn.outliers.genes.far_values import FarValues, far_values, fence
from rdn.outliers.genes.residuals import LIKE_COUNTS, deviations, spread_elsewhere
from rdn.structure.transform import with_one_floor

NAMING_P = 0.01  # Of a gene's sets of far values that reach this, the largest is named.
_NODES, _NODE_WEIGHTS = np.polynomial.hermite.hermgauss(9)


class Recurrences(NamedTuple):
    outlying: Bools
    p: Floats  # per gene; NaN if it was not tested


def find_recurrences(
    values: Floats,
    cells: Sequence[Ints],
    kind: str = "log",
    *,
    detected: Bools | None = None,
    workers: Workers = SERIAL,
) -> Recurrences:
    """Test each gene. `cells` have the columns that should be alike, two or more in each.

    `detected` says which values lie above the background.
    """
    if kind in ("log", "linear"):
        values = with_one_floor(values.T).T
        kind = LIKE_COUNTS if np.fmin.reduce(values, axis=None) == 0 else kind
    parts = list(workers.map(lambda cell: deviations(values, cell, kind), cells))
    counts, searched = np.zeros(len(values), int), []
    for part, elsewhere in zip(parts, spread_elsewhere(parts), strict=True):
        if part.is_tested.any():
            counts += part.counts * part.is_tested
            searched.append(far_values(part, elsewhere, detected, workers))
    outlying, p = np.zeros(values.shape, bool), np.where(counts > 4, 1, np.nan)  # at most
    if detected is not None:  # Undetected genes still show what background is like.
        p[detected[:, np.concatenate(cells)].sum(axis=1) < 2] = np.nan
    if not searched:
        return Recurrences(outlying, p)
    far, least = _pooled(searched, counts, p, np.zeros(len(p), bool))
    # Outlier genes make the tails seem heavier, so those are learned again without them.
    if (is_certain := benjamini_hochberg(least) <= NAMING_P).any():
        far, least = _pooled(searched, counts, p, is_certain)
    reaches = (far["p"] < 1) & (far["p"] <= np.maximum(least[far["gene"]], NAMING_P))
    named = far[reaches[::-1].groupby(far["gene"]).cummax()[::-1]]
    outlying[named["gene"], named["sample"]] = True
    return Recurrences(outlying, least)


def _pooled(
    cells: list[FarValues], counts: Ints, p: Floats, ignored: Bools
) -> tuple[pd.DataFrame, Floats]:
    """All far values, each with the p-value of it and its gene's further ones; and the genes'."""
    far = pd.concat(cell.with_tails_drawn_in(ignored) for cell in cells)
    far = far.sort_values(["gene", "t", "df"], ascending=False, ignore_index=True)
    far["k"] = far.groupby("gene").cumcount() + 1
    far["df"] = far["k"] / (1 / far["df"]).groupby(far["gene"]).cumsum()  # their harmonic mean
    found = np.bincount(far["gene"][far["t"] > fence(counts[far["gene"]])], minlength=len(p))
    lone = np.sort(far["t"][(found[far["gene"]] == 1) & (far["k"] == 1)])
    genes, t, k, df = (far[name][far["k"] > 1].to_numpy() for name in ("gene", "t", "k", "df"))
    sets = gammaln(counts[genes] + 1) - gammaln(k + 1) - gammaln(counts[genes] - k + 1)
    chance = np.exp(np.minimum(_log_chance(t, k, df) + sets, 0))
    # Where lone far values are common, some genes have several by chance, and some are prone to it.
    further = len(lone) - np.searchsorted(lone, t)
    rate = (further - np.sqrt(further)) / max(np.sum((found == 0) & (counts > 0)), 1)
    # The shares 1 / (k (k - 1)) of the error rate add up to 1 over all k.
    chance = np.maximum(chance, np.minimum(rate, 1) ** k) * k * (k - 1)
    far["p"] = pd.Series(chance, far.index[far["k"] > 1])
    least = far.groupby("gene")["p"].min().reindex(range(len(p))).fillna(1)
    return far, np.minimum(p, least.to_numpy())


def _log_chance(t: Floats, k: Ints, df: Floats) -> Floats:
    """The log chance that k given normal values all lie beyond `t` estimated SDs."""
    t, half = t[:, None], df[:, None] / 2
    # The mean over the estimate's error s, by quadrature in ln s around the integrand's peak.
    width = np.sqrt(0.5 / half)
    log_s = -np.log1p(k[:, None] * t**2 / (2 * half)) / 2 + width * _NODES
    density = np.log(2) + half * (np.log(half) + 2 * log_s - np.exp(2 * log_s)) - gammaln(half)
    beyond = k[:, None] * (np.log(2) + log_ndtr(-t * np.exp(log_s)))
    terms = density + beyond + _NODES**2 + np.log(_NODE_WEIGHTS * width)
    return np.asarray(logsumexp(terms, axis=1))
