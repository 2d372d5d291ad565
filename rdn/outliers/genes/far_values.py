"""The values of one cell that lie far from the rest of their gene there, and how far.

A gene's furthest values are set against the rest, for every number of them that is a minority.
The unit is the rest's spread, moderated toward what the gene's level and its spread in the other
cells predict. How well those predict it is learned from all genes, so that a class may vary more
than another, as a whole or in single genes. All matrices are (genes, samples).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rdn.arrays import Bools, Floats, Ints, blocks
from rdn.compute.workers import Workers
from rdn.moderation import moderate
from rdn.outliers.genes.residuals import Deviations
from rdn.outliers.level_noise import as_t_scores, fit_tails

_STRAY_VALUES = 0.1  # expected beyond the fence, in a gene without outliers
_MOST_PRIOR_DF = 20
_VALUES_AT_ONCE = 2**18


def fence(counts: Ints | Floats) -> Floats:
    """The distance from which one of so many values is far."""
    return np.asarray(-ndtri(_STRAY_VALUES / 2 / counts))


class FarValues(NamedTuple):
    # A row for each: its gene and sample, its signed distance t, and the df of that.
    table: pd.DataFrame
    genes: Ints  # all that were tested
    level: Floats  # of each
    scores: Floats  # some values of each, in units of the spread of all their others
    freedom: float  # of those scores

    def with_tails_drawn_in(self, ignored: Bools) -> pd.DataFrame:
        """The table with a smaller, unsigned t. The `ignored` genes have no say in the tails."""
        scores = np.where(ignored[self.genes, None], 0, self.scores)
        tails = fit_tails(scores, self.level, self.freedom)
        tails = tails[np.searchsorted(self.genes, self.table["gene"])]
        t = np.abs(as_t_scores(self.table[["t"]].to_numpy(), tails, self.freedom)[:, 0])
        return self.table.assign(t=t)


def far_values(
    cell: Deviations, elsewhere: Floats, detected: Bools | None, workers: Workers
) -> FarValues:
    """`elsewhere` is each gene's spread in the other cells."""
    rows = np.flatnonzero(cell.is_tested)
    values, least = cell.values[rows], np.square(cell.least_sd[rows, None])
    n, level = cell.counts[rows, None].astype(np.float32), cell.level[rows]
    centred = values - np.nansum(values, axis=1, keepdims=True) / n
    squares = np.nansum(np.square(centred), axis=1, keepdims=True)
    variance = np.maximum(squares / (n - 1), least, dtype=float)[:, 0]
    # A few genes at one end must not bend the trend to themselves.
    covariates = [each.clip(*np.quantile(each, [0.02, 0.98])) for each in (level, elsewhere[rows])]
    prior = moderate(variance, cell.counts[rows] - 1.0, covariates)
    usual = prior.prior_variance[:, None].astype(np.float32)
    # Few genes, or few samples, cannot show that all variances are alike.
    worth = min(prior.prior_freedom or 1e-6, _MOST_PRIOR_DF, len(rows) / 5)

    def spread(genes: slice, squares: Floats, m: Floats) -> Floats:
        """The SD of m values. A gene that simply varies much keeps its own."""
        own = np.maximum(squares / m, least[genes])
        moderated = (squares + worth * usual[genes]) / (m - 1 + worth)
        return np.sqrt(np.maximum(moderated, own))

    width = np.clip(_VALUES_AT_ONCE // len(rows), 3, len(cell.samples))
    some = np.arange(len(rows) * width).reshape(-1, width) % len(cell.samples)
    alone = np.take_along_axis(centred, some, axis=1) * np.sqrt(n / (n - 1))
    scores = alone / spread(slice(None), squares - alone**2, n - 1)

    def search(genes: slice) -> pd.DataFrame:
        order = np.argsort(np.abs(values[genes]), axis=1)  # Missing values go last.
        ordered, size = np.take_along_axis(values[genes], order, axis=1), n[genes]
        m = np.arange(1, len(cell.samples), dtype=np.float32)  # Column m - 1 has the nearest m.
        mean = np.cumsum(ordered[:, :-1], axis=1) / m
        rest = np.cumsum(ordered[:, :-1] ** 2, axis=1) - m * mean**2
        distance = np.abs(ordered[:, 1:] - mean) / spread(genes, rest, m)
        is_far = (2 * m > size) & (distance > fence(size))
        t = np.where(is_far, distance * np.sqrt(m / size), 0)  # The mean of the rest errs too.
        # Far values hide each other, so each lies at least as far out as a nearer one.
        t = np.maximum.accumulate(t, axis=1)
        gene, cut = np.nonzero((t > 0) & (m < size))
        columns = {
            "gene": rows[genes][gene],
            "sample": cell.samples[order[gene, cut + 1]],
            "t": np.copysign(t[gene, cut], ordered[gene, cut + 1], dtype=float),
            "df": cut + worth,
        }
        return pd.DataFrame(columns)

    pieces = blocks(len(rows), max(_VALUES_AT_ONCE // len(cell.samples), 1))
    table = pd.concat(workers.map(search, pieces))
    if detected is not None:  # Where a gene is mostly undetected, only a detected value counts.
        is_expressed = detected[:, cell.samples].mean(axis=1) >= 0.5
        table = table[is_expressed[table["gene"]] | detected[table["gene"], table["sample"]]]
    return FarValues(table, rows, level, scores, float(np.median(n)) - 2 + worth)
