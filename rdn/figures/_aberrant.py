"""Figures of aberrant expression, after those of OUTRIDER."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.special import betainc, betaincinv

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints
from rdn.errors import InputError
from rdn.figures._draw import SampleStyle, draw
from rdn.figures._parameters import Panels, Result, as_matrix
from rdn.plots import parts
from rdn.plots.colours import BLUE, BLUE_TO_RED, BY_CLASS, GREY, GROUPS, PALE, RED
from rdn.plots.description import MAX_LABELS, Axis, Image, Plot, Series, evidence, line, sample_axis

_EVIDENCE = "-log10 p"
_BY_RANK = "Samples, by rank"
_LAYERS = ("observed", "expected", "normcounts", "zScore", "pValue", "aberrant")


def _searched(result: Result, *, of_counts: bool = False) -> AnnotatedMatrix:
    found = as_matrix(result)
    parts.need(found.layers, "pValue", "search for aberrant values")
    if of_counts and not parts.holds_counts(found):
        raise InputError("this figure is for counts")
    return found


def _values(found: AnnotatedMatrix, cells: tuple[Ints | int, Ints | int], who: str) -> pd.DataFrame:
    """A row for each value of one sample or one gene, with a column for each layer."""
    layers = found.layers | {"observed": found.X}
    values = pd.DataFrame({name: np.asarray(layers[name][cells]) for name in _LAYERS})
    if values.pValue.isna().all():
        raise InputError(f"{who} was left out of the search for aberrant values")
    return values


def _of_sample(found: AnnotatedMatrix, sample: str) -> pd.DataFrame:
    genes = np.arange(found.n_vars)
    values = _values(found, (parts.find_sample(found, sample), genes), sample)
    return values.assign(label=parts.gene_labels(found, genes))


def _of_gene(found: AnnotatedMatrix, gene: str) -> tuple[pd.DataFrame, str]:
    """With the figure's title."""
    column = parts.find_gene(found, gene)
    values = _values(found, (np.arange(found.n_obs), column), gene)
    return values.assign(label=found.obs_names), parts.gene_title(found, column)


def _points(values: pd.DataFrame, across: ArrayLike, up: ArrayLike) -> list[Series]:
    """A point for each of the `values`, with the calls red and named."""
    x, y, is_called = np.asarray(across), np.asarray(up), values.aberrant.to_numpy(bool)
    called = np.flatnonzero(is_called)[np.argsort(values.pValue[is_called])]
    names = values.label.iloc[called[:MAX_LABELS]].tolist()
    return [
        Series("specks" if len(x) > 500 else "dots", x[~is_called], y[~is_called], colour=GREY),
        Series("dots", x[called], y[called], colour=RED, label="aberrant", names=names),
    ]


def volcano(result: Result, sample: str, *, ax: Axes | None = None) -> Figure:
    """One sample's genes by their z-score and p-value, with the aberrant ones named."""
    values = _of_sample(_searched(result), sample)
    series = _points(values, values.zScore, evidence(values.pValue))
    return draw([Plot(Axis("z-score"), Axis(_EVIDENCE), series, sample)], ax)


def manhattan(result: Result, sample: str, *, ax: Axes | None = None) -> Figure:
    """One sample's p-values along the chromosomes. It needs a search with `gtf`."""
    found = _searched(result)
    parts.need(found.var, "chromosome", "places of genes on chromosomes; search with gtf")
    is_placed = found.var.chromosome.notna().to_numpy()
    values = _of_sample(found, sample)[is_placed]
    chromosome, start = parts.text(found.var.chromosome[is_placed]), found.var.start[is_placed]
    names = sorted(set(chromosome), key=lambda name: (not name[-1].isdigit(), len(name), name))
    lengths = start.groupby(chromosome).max()[names]
    ends = lengths.cumsum()
    x, y = start + chromosome.map(ends - lengths), evidence(values.pValue)
    middles, top = (ends - lengths / 2).to_numpy(float), 1.08 * float(np.nanmax(y))
    stripes = [
        Series("bars", middles[[n]], np.array([top]), colour=PALE, width=lengths.iloc[n])
        for n in range(0, len(names), 2)
    ]
    ticks = [(at, name.removeprefix("chr")) for at, name in zip(middles, names, strict=True)]
    across, up = Axis("Chromosome", ticks=ticks), Axis(_EVIDENCE, (0, top))
    return draw([Plot(across, up, [*stripes, *_points(values, x.to_numpy(float), y)], sample)], ax)


def _value_axis(found: AnnotatedMatrix, title: str, values: pd.Series) -> Axis:
    if parts.holds_counts(found):
        return Axis(f"{title} count", scale="symlog" if (values <= 0).any() else "log")
    return Axis(f"{title}: {parts.unit(found).lower()}")


def expression_rank(result: Result, gene: str, *, ax: Axes | None = None) -> Figure:
    """One gene's corrected values in rising order, with the aberrant ones named."""
    values, title = _of_gene(found := _searched(result), gene)
    series = _points(values, values.normcounts.rank(method="first"), values.normcounts)
    y = _value_axis(found, "Corrected", values.normcounts)
    return draw([Plot(Axis(_BY_RANK), y, series, title)], ax)


def observed_expected(result: Result, gene: str, *, ax: Axes | None = None) -> Figure:
    """One gene's values against what the other samples predict."""
    values, title = _of_gene(found := _searched(result), gene)
    equality = line(np.sort(values.expected), np.sort(values.expected), label="equality")
    series = [equality, *_points(values, values.expected, values.observed)]
    x, y = (_value_axis(found, name.title(), values[name]) for name in ("expected", "observed"))
    return draw([Plot(x, y, series, title)], ax)


def qq(result: Result, gene: str | None = None, *, ax: Axes | None = None) -> Figure:
    """One gene's p-values, or all, against the uniform distribution and its 95% band."""
    found = _searched(result)
    values, title = (found.layers, "All values") if gene is None else _of_gene(found, gene)
    p_values = np.asarray(values["pValue"])
    observed = evidence(np.sort(p_values[~np.isnan(p_values)]))
    count = len(observed)
    ranks = np.unique(np.geomspace(1, count, 3000).round().astype(int))
    uniform = evidence((ranks - 0.5) / count)
    high, low = (evidence(betaincinv(ranks, count + 1 - ranks, end)) for end in (0.025, 0.975))
    series = [
        Series("band", uniform, high, colour=PALE, base=low, label="95% band"),
        Series("dots", uniform, observed[ranks - 1], colour=BLUE),
    ]
    x, y = Axis(f"Expected {_EVIDENCE}"), Axis(f"Observed {_EVIDENCE}")
    return draw([Plot(x, y, series, title)], ax)


def _sorted_bars(title: str, values: Floats) -> Plot:
    """A bar for each sample whose value is not NaN, the lowest first."""
    places, known = values.argsort().argsort(), np.flatnonzero(~np.isnan(values))
    bars = Series("bars", places[known], values[known], known)
    y = Axis(title, (0, 1.05 * values[known].max(initial=1)))
    return Plot(sample_axis(places, _BY_RANK), y, [bars])


def calls_per_sample(
    result: Result, *, colour: str | None = None, ax: Axes | None = None
) -> Figure:
    """The number of aberrant genes in each sample."""
    found = _searched(result)
    is_tested = np.isfinite(found.layers["pValue"]).any(axis=1)
    calls = np.where(is_tested, found.layers["aberrant"].sum(axis=1), np.nan)
    return draw([_sorted_bars("Aberrant genes", calls)], ax, SampleStyle(found, colour or BY_CLASS))


def size_factors(result: Result, *, colour: str | None = None, ax: Axes | None = None) -> Figure:
    """For counts: each sample's depth of sequencing, relative to the others."""
    found = _searched(result, of_counts=True)
    plot = _sorted_bars("Size factor", found.obs["sizeFactor"].to_numpy())
    return draw([plot], ax, SampleStyle(found, colour or BY_CLASS))


def expressed_genes(result: Result, *, ax: Axes | None = None) -> Figure:
    """For counts: how many genes have a read in each sample, in any, and in all."""
    has_read = _searched(result, of_counts=True).X > 0
    has_read = has_read[np.argsort(has_read.sum(axis=1))]
    counts = {
        "in this sample": has_read,
        "in any so far": np.logical_or.accumulate(has_read),
        "in all so far": np.logical_and.accumulate(has_read),
    }
    series = [
        line(np.arange(len(each)) + 1, each.sum(axis=1), colour, label)
        for (label, each), colour in zip(counts.items(), GROUPS, strict=False)
    ]
    x, y = Axis(_BY_RANK), Axis("Genes with a read")
    return draw([Plot(x, y, series, "Among the genes tested")], ax)


def sample_correlations(result: Result, *, ax: Panels = None) -> Figure:
    """Correlations between samples before and after correction, in two panels."""
    found = _searched(result)
    if (is_tested := np.isfinite(found.layers["pValue"]).any(axis=1)).sum() < 2:
        raise InputError("correlations need two samples that were searched")
    corrected = np.asarray(found.layers["normcounts"])[:, parts.is_gene(found)]
    if parts.holds_counts(found):
        corrected = np.log2(corrected + 1)
    before, after = (
        np.nan_to_num(np.corrcoef((frame - frame.mean()).fillna(0)))
        for each in (parts.comparable_values(found), corrected)
        for frame in [pd.DataFrame(each[is_tested])]
    )
    order = leaves_list(linkage(1 - before[np.triu_indices(len(before), 1)], "average"))
    plots = []
    for when, each in (("Before", before), ("After", after)):
        image = Image(each[np.ix_(order, order)], (-1, 1), BLUE_TO_RED, "Correlation")
        plots.append(Plot(Axis("Samples"), Axis("Samples"), [], f"{when} correction", image=image))
    return draw(plots, ax)


def dispersions(result: Result, *, ax: Axes | None = None) -> Figure:
    """For counts: each gene's negative binomial θ against its mean."""
    x, y = _searched(result, of_counts=True).var[["meanRawcounts", "theta"]].to_numpy(float).T
    series = [Series("specks", x, y, colour=BLUE)]
    return draw([Plot(Axis("Mean count", scale="log"), Axis("θ", scale="log"), series)], ax)


def power(result: Result, *, ax: Axes | None = None) -> Figure:
    """For counts: the p-value that a fall in expression would get, at the median θ."""
    theta = float(_searched(result, of_counts=True).var["theta"].median())
    mean = np.geomspace(10, 10_000, 100)
    series = [
        line(mean, evidence(2 * tail), colour, f"{share:.0%} of it seen")
        for share, colour in zip((0, 0.1, 0.3, 0.5), GROUPS, strict=False)
        for tail in [betainc(theta, share * mean + 1, theta / (theta + mean))]
    ]
    x, y = Axis("Expected count", scale="log"), Axis(_EVIDENCE, scale="log")
    return draw([Plot(x, y, series, f"θ = {theta:.3g}")], ax)


def q_search(result: Result, *, ax: Axes | None = None) -> Figure:
    """How well the autoencoder finds planted outliers at each latent size."""
    uns = as_matrix(result).uns
    parts.need(uns, "q_search", 'search for q; use method="autoencoder" and q="search"')
    q, precision = (np.asarray(uns["q_search"][key]) for key in ("q", "average_precision"))
    series = [
        line(q, precision, BLUE),
        Series("dots", q, precision, colour=BLUE),
        Series("dots", q[q == uns["q"]], precision[q == uns["q"]], colour=RED, label="chosen"),
    ]
    x, y = Axis("Latent size q"), Axis("Average precision on planted outliers")
    return draw([Plot(x, y, series)], ax)
