"""Outlying values within a gene, by the tests of Barghash et al. and their flow between them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rdn.arrays import MAD_TO_SIGMA, Bools, Floats, blocks
from rdn.compute.workers import SERIAL, Workers
from rdn.options.genes import BarghashTests
from rdn.outliers.genes.gesd import gesd
from rdn.outliers.genes.medcouple import medcouple
from rdn.outliers.genes.shapiro import shapiro_wilk
from rdn.outliers.genes.sorted_genes import MIN_VALUES, SortedGenes


class Fences(NamedTuple):
    """Per gene: values outside these are outliers."""

    low: Floats
    high: Floats


def _around(low: Floats, high: Floats, below: Floats, above: Floats) -> Fences:
    """A gene with no spread has no outliers."""
    return Fences(
        np.where(below > 0, low - below, -np.inf), np.where(above > 0, high + above, np.inf)
    )


def _gesd(genes: SortedGenes, options: BarghashTests) -> Fences:
    start, stop = gesd(genes, options.gesd_alpha, options.gesd_share)
    low, high = genes.at(start), genes.at(stop - 1)
    return Fences(np.where(high > low, low, -np.inf), np.where(high > low, high, np.inf))


def _boxplot(
    genes: SortedGenes, options: BarghashTests, below: Floats | int = 1, above: Floats | int = 1
) -> Fences:
    first, third = genes.quartiles
    reach = options.boxplot_iqrs * (third - first)
    return _around(first, third, reach * below, reach * above)


def _adjusted_boxplot(genes: SortedGenes, options: BarghashTests) -> Fences:
    skew = medcouple(genes)
    down, up = np.where(skew >= 0, [[3.5], [4.0]], [[4.0], [3.5]])
    return _boxplot(genes, options, np.exp(-down * skew), np.exp(up * skew))


def _around_median(genes: SortedGenes, reach: Floats) -> Fences:
    return _around(genes.median, genes.median, reach, reach)


TESTS: dict[str, Callable[[SortedGenes, BarghashTests], Fences]] = {
    "gesd": _gesd,
    "boxplot": _boxplot,
    "mad": lambda genes, options: _around_median(genes, options.mad_limit * genes.mad),
    "modified-z": lambda genes, options: _around_median(
        genes, options.modified_z * MAD_TO_SIGMA * genes.mad
    ),
    "adjusted-boxplot": _adjusted_boxplot,
    "median-rule": lambda genes, options: _around_median(
        genes, options.median_iqrs * (genes.quartiles[1] - genes.quartiles[0])
    ),
}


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
    genes = SortedGenes(values)
    names = {*options.normal_test.split("+"), *options.other_test.split("+"), "gesd"}
    fences = {name: TESTS[name](genes, options) for name in names}
    start, stop = np.zeros_like(genes.counts), genes.counts
    if options.normality == "body":
        start = np.count_nonzero(genes.values < fences["gesd"].low[:, None], axis=1)
        stop = np.count_nonzero(genes.values <= fences["gesd"].high[:, None], axis=1)
    shapiro_p = shapiro_wilk(genes.values, start, stop)
    normal = (genes.counts >= options.min_normal) & (shapiro_p > options.normal_p)

    def widest(tests: str) -> Floats:
        low, high = np.transpose([fences[name] for name in tests.split("+")], (1, 0, 2))
        return np.array([low.min(axis=0), high.max(axis=0)])

    low, high = np.where(normal, widest(options.normal_test), widest(options.other_test))
    flat = np.isinf(high) & (genes.at(genes.counts - 1) > genes.values[:, 0])
    outside = (values < low[:, None]) | (values > high[:, None])
    return Flags(outside & (genes.counts >= MIN_VALUES)[:, None], normal, shapiro_p, flat)
