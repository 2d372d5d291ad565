"""Figures of the search for aberrant values, after those of OUTRIDER."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.special import betainc, betaincinv

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools, Floats, Ints
from rdn.errors import InputError
from rdn.plots import parts
from rdn.plots.colours import BLUE_TO_RED, GROUPS
from rdn.plots.description import (
    BLUE,
    GREY,
    MAX_LABELS,
    PALE,
    RED,
    Axis,
    Image,
    Plot,
    Series,
    evidence,
    line,
    sample_axis,
)

_EVIDENCE = "-log10 p"
_ALL = slice(None)
_Cells = tuple[int | slice, int | slice | Ints]  # samples and genes


def _layer(result: AnnotatedMatrix, name: str, cells: _Cells = (_ALL, _ALL)) -> Floats:
    parts.need(result.layers, "pValue", "search for aberrant values")
    return np.asarray(result.layers[name][cells])


def _of_sample(result: AnnotatedMatrix, sample: str, genes: Ints) -> _Cells:
    cells = parts.find_sample(result, sample), genes
    if np.isnan(_layer(result, "pValue", cells)).all():
        raise InputError(f"{sample} was left out of the search for aberrant values")
    return cells


def _of_gene(result: AnnotatedMatrix, gene: str) -> tuple[_Cells, str]:
    column = parts.find_gene(result, gene)
    if np.isnan(_layer(result, "pValue", (_ALL, column))).all():
        raise InputError(f"{gene} was left out of the search for aberrant values")
    return (_ALL, column), parts.gene_title(result, column)


def _tested_samples(result: AnnotatedMatrix) -> Bools:
    return np.isfinite(_layer(result, "pValue")).sum(axis=1) > 0


def _need_counts(result: AnnotatedMatrix) -> None:
    parts.need(result.layers, "pValue", "search for aberrant values")
    if not parts.holds_counts(result):
        raise InputError("this figure is for counts")


def _points(result: AnnotatedMatrix, cells: _Cells, x: Floats, y: Floats) -> list[Series]:
    """A point for each value of one gene or one sample, with the calls red and named."""
    is_called = _layer(result, "aberrant", cells).astype(bool)
    called = np.flatnonzero(is_called)[np.argsort(_layer(result, "pValue", cells)[is_called])]
    named, genes = called[:MAX_LABELS], cells[1]
    names: Sequence[str] = (
        parts.gene_labels(result, genes[named])
        if isinstance(genes, np.ndarray)
        else result.obs_names[named].tolist()
    )
    others: Literal["specks", "dots"] = "specks" if len(x) > 500 else "dots"
    return [
        Series(others, x[~is_called], y[~is_called], colour=GREY),
        Series("dots", x[called], y[called], colour=RED, label="aberrant", names=names),
    ]


def volcano(result: AnnotatedMatrix, sample: str) -> Plot:
    cells = _of_sample(result, sample, np.arange(result.n_vars))
    x, y = _layer(result, "zScore", cells), evidence(_layer(result, "pValue", cells))
    return Plot(Axis("z-score"), Axis(_EVIDENCE), _points(result, cells, x, y), sample)


def manhattan(result: AnnotatedMatrix, sample: str) -> Plot:
    parts.need(result.var, "chromosome", "places of genes on chromosomes; search with gtf")
    placed = np.flatnonzero(result.var.chromosome.notna())
    cells = _of_sample(result, sample, placed)
    chromosome, start = (
        parts.text(result.var.chromosome.iloc[placed]),
        result.var.start.iloc[placed],
    )
    names = sorted(set(chromosome), key=lambda name: (not name[-1].isdigit(), len(name), name))
    lengths = start.groupby(chromosome).max()[names]
    ends = lengths.cumsum()
    x, y = start + chromosome.map(ends - lengths), evidence(_layer(result, "pValue", cells))
    middles, top = (ends - lengths / 2).to_numpy(float), 1.08 * float(np.nanmax(y))
    stripes = [
        Series("bars", middles[[n]], np.array([top]), colour=PALE, width=lengths.iloc[n])
        for n in range(0, len(names), 2)
    ]
    ticks = [(at, name.removeprefix("chr")) for at, name in zip(middles, names, strict=True)]
    series = [*stripes, *_points(result, cells, x.to_numpy(float), y)]
    return Plot(Axis("Chromosome", ticks=ticks), Axis(_EVIDENCE, (0, top)), series, sample)


def _value_axis(result: AnnotatedMatrix, title: str, values: Floats) -> Axis:
    if parts.holds_counts(result):
        return Axis(f"{title} count", scale="symlog" if (values <= 0).any() else "log")
    return Axis(f"{title}: {parts.unit(result).lower()}")


def expression_rank(result: AnnotatedMatrix, gene: str) -> Plot:
    cells, title = _of_gene(result, gene)
    values = _layer(result, "normcounts", cells)
    series = _points(result, cells, values.argsort().argsort() + 1.0, values)
    return Plot(Axis("Samples, by rank"), _value_axis(result, "Corrected", values), series, title)


def observed_expected(result: AnnotatedMatrix, gene: str) -> Plot:
    cells, title = _of_gene(result, gene)
    expected = _layer(result, "expected", cells)
    equality = line(np.sort(expected), np.sort(expected), label="equality")
    observed = np.asarray(result.X[cells])
    x, y = _value_axis(result, "Expected", expected), _value_axis(result, "Observed", observed)
    return Plot(x, y, [equality, *_points(result, cells, expected, observed)], title)


def qq(result: AnnotatedMatrix, gene: str | None) -> Plot:
    cells, title = ((_ALL, _ALL), "All values") if gene is None else _of_gene(result, gene)
    p_values = _layer(result, "pValue", cells)
    observed = evidence(np.sort(p_values[~np.isnan(p_values)]))
    count = len(observed)
    ranks = np.unique(np.geomspace(1, count, 3000).round().astype(int))
    uniform = evidence((ranks - 0.5) / count)
    high, low = (evidence(betaincinv(ranks, count + 1 - ranks, end)) for end in (0.025, 0.975))
    series = [
        Series("band", uniform, high, colour=PALE, base=low, label="95% band"),
        Series("dots", uniform, observed[ranks - 1], colour=BLUE),
    ]
    return Plot(Axis(f"Expected {_EVIDENCE}"), Axis(f"Observed {_EVIDENCE}"), series, title)


def _sorted_bars(title: str, values: Floats) -> Plot:
    """A bar for each sample whose value is not NaN, the lowest first."""
    places, known = values.argsort().argsort(), np.flatnonzero(~np.isnan(values))
    bars = Series("bars", places[known], values[known], known)
    y = Axis(title, (0, 1.05 * values[known].max(initial=1)))
    return Plot(sample_axis(places, "Samples, by rank"), y, [bars])


def calls_per_sample(result: AnnotatedMatrix) -> Plot:
    calls = _layer(result, "aberrant").sum(axis=1)
    return _sorted_bars("Aberrant genes", np.where(_tested_samples(result), calls, np.nan))


def size_factors(result: AnnotatedMatrix) -> Plot:
    _need_counts(result)
    return _sorted_bars("Size factor", result.obs["sizeFactor"].to_numpy())


def expressed_genes(result: AnnotatedMatrix) -> Plot:
    _need_counts(result)
    has_read = np.asarray(result.X) > 0
    has_read = has_read[np.argsort(has_read.sum(axis=1))]
    counts = {
        "in this sample": has_read,
        "in any so far": np.logical_or.accumulate(has_read),
        "in all so far": np.logical_and.accumulate(has_read),
    }
    ranks = np.arange(result.n_obs) + 1
    series = [
        line(ranks, each.sum(axis=1), colour, label)
        for (label, each), colour in zip(counts.items(), GROUPS, strict=False)
    ]
    x, y = Axis("Samples, by rank"), Axis("Genes with a read")
    return Plot(x, y, series, "Among the genes tested")


def sample_correlations(result: AnnotatedMatrix) -> list[Plot]:
    samples = _tested_samples(result)
    if samples.sum() < 2:
        raise InputError("correlations need two samples that were searched")
    corrected = _layer(result, "normcounts")[:, parts.is_gene(result)]
    if parts.holds_counts(result):
        corrected = np.log2(corrected + 1)
    before, after = (
        np.nan_to_num(np.corrcoef((frame - frame.mean()).fillna(0)))
        for each in (parts.comparable_values(result), corrected)
        for frame in [pd.DataFrame(each[samples])]
    )
    order = leaves_list(linkage(1 - before[np.triu_indices(len(before), 1)], "average"))
    images = (
        Image(each[np.ix_(order, order)], (-1, 1), BLUE_TO_RED, "Correlation")
        for each in (before, after)
    )
    return [
        Plot(Axis("Samples"), Axis("Samples"), [], f"{when} correction", image=image)
        for when, image in zip(("Before", "After"), images, strict=True)
    ]


def dispersions(result: AnnotatedMatrix) -> Plot:
    _need_counts(result)
    x, y = (result.var[name].to_numpy(float) for name in ("meanRawcounts", "theta"))
    series = [Series("specks", x, y, colour=BLUE)]
    return Plot(Axis("Mean count", scale="log"), Axis("θ", scale="log"), series)


def power(result: AnnotatedMatrix) -> Plot:
    _need_counts(result)
    theta, mean = float(result.var["theta"].median()), np.geomspace(10, 10_000, 100)
    series = [
        line(mean, evidence(2 * tail), colour, f"{share:.0%} of it seen")
        for share, colour in zip((0, 0.1, 0.3, 0.5), GROUPS, strict=False)
        for tail in [betainc(theta, share * mean + 1, theta / (theta + mean))]
    ]
    x, y = Axis("Expected count", scale="log"), Axis(_EVIDENCE, scale="log")
    return Plot(x, y, series, f"θ = {theta:.3g}")


def q_search(result: AnnotatedMatrix) -> Plot:
    parts.need(result.uns, "q_search", 'search for q; use method="autoencoder" and q="search"')
    q, precision = (np.asarray(result.uns["q_search"][key]) for key in ("q", "average_precision"))
    chosen = q == result.uns["q"]
    series = [
        line(q, precision, BLUE),
        Series("dots", q, precision, colour=BLUE),
        Series("dots", q[chosen], precision[chosen], colour=RED, label="chosen"),
    ]
    return Plot(Axis("Latent size q"), Axis("Average precision on planted outliers"), series)
