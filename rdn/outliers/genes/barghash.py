"""Outlying values within a gene, by the tests of Barghash et al. and their flow between them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from rdn.arrays import MAD_TO_SIGMA, Bools, Floats, blocks
from rdn.compute.workers import SERIAL, Workers
from rdn.options.genes import BarghashTests
from rdn.outliers.genes.gesd import gesd
from rdn.outliers.genes.medcouple import medcouple
from rdn.outliers.genes.shapiro import shapiro_wilk
from rdn.sorted_rows import MIN_VALUES, SortedRows


class Flags(NamedTuple):
    outlying: Bools  # (genes, samples)
    normal: Bools  # per gene: `normal_test` was used
    shapiro_p: Floats
    flat: Bools  # per gene: it varies, but most values are equal, so that no test can judge it


def flag_values(
    values: Floats, options: BarghashTests | None = None, *, workers: Workers = SERIAL
) -> Flags:
    """Test each gene of one class's (genes, samples) values."""
    chosen = options or BarghashTests()
    pieces = blocks(len(values), max(2**18 // values.shape[1], 1))
    parts = workers.map(lambda piece: _flag_block(values[piece], chosen), pieces)
    return Flags(*map(np.concatenate, zip(*parts, strict=True)))


def _flag_block(values: Floats, options: BarghashTests) -> Flags:
    genes = SortedRows(values)
    fences = cache(lambda test: _fences(test, genes, options))

    def widest(tests: str) -> Floats:
        lows, highs = zip(*map(fences, tests.split("+")), strict=True)
        return np.array([np.min(lows, axis=0), np.max(highs, axis=0)])

    start, stop = np.zeros_like(genes.counts), genes.counts
    if options.normality == "body":
        low, high = fences("gesd")[..., None]
        start, stop = (genes.values < low).sum(axis=1), (genes.values <= high).sum(axis=1)
    shapiro_p = shapiro_wilk(genes.values, start, stop)
    normal = (genes.counts >= options.min_normal) & (shapiro_p > options.normal_p)
    low, high = np.where(normal, widest(options.normal_test), widest(options.other_test))
    flat = np.isinf(high) & (genes.at(genes.counts - 1) > genes.values[:, 0])
    outside = (values < low[:, None]) | (values > high[:, None])
    return Flags(outside & (genes.counts >= MIN_VALUES)[:, None], normal, shapiro_p, flat)


def _fences(test: str, genes: SortedRows, options: BarghashTests) -> Floats:
    """(2, genes): values outside these are outliers. A gene with no spread has none."""
    (first, third), median = genes.quartiles, genes.median
    if test == "gesd":
        start, stop = gesd(genes, options.gesd_alpha, options.gesd_share)
        low, high = genes.at(start), genes.at(stop - 1)
    elif test in ("boxplot", "adjusted-boxplot"):
        skew = np.zeros_like(median) if test == "boxplot" else medcouple(genes)
        down, up = np.exp(np.where(skew >= 0, [[-3.5], [4.0]], [[-4.0], [3.5]]) * skew)
        whisker = options.boxplot_iqrs * (third - first)
        low, high = first - whisker * down, third + whisker * up
    else:
        mads = options.mad_limit if test == "mad" else options.modified_z * MAD_TO_SIGMA
        reach = options.median_iqrs * (third - first) if test == "median-rule" else mads * genes.mad
        low, high = median - reach, median + reach
    return np.where(high > low, (low, high), [[-np.inf], [np.inf]])
