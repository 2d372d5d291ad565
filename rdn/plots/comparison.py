"""Figures of a comparison between groups, and of what else drives the study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools, Floats, Ints
from rdn.errors import InputError, check_choice
from rdn.plots.colours import BLUE, GREY, RED, WHITE_TO_BLUE
from rdn.plots.description import Axis, Image, Plot, Series, evidence, named_axis
from rdn.plots.parts import column_words, gene_labels, need, unit
from rdn.structure.distances import distances, principal_components

_NAMED_GENES = 5  # on each side
_BINS = 20
_MAX_DRIVERS = 12


@dataclass(frozen=True)
class ContrastRows:
    """The rows of ``compare.tsv`` for one contrast, strongest first."""

    name: str
    rows: pd.DataFrame
    columns: Ints  # of ``X``, for each row

    def __getitem__(self, column: str) -> Floats:
        return self.rows[column].to_numpy(float)

    @property
    def is_counted(self) -> Bools:
        """Whether each gene is detected, where that is known."""
        return np.broadcast_to(self.rows.get("detected", True), len(self.rows))

    def of_genes(self, names: pd.Index) -> "ContrastRows":
        chosen = self.rows.gene.isin(names).to_numpy()
        return ContrastRows(self.name, self.rows[chosen], self.columns[chosen])


def contrasts(result: AnnotatedMatrix) -> list[ContrastRows]:
    """Each contrast's rows, for the genes that `result` has."""
    need(result.uns, "compare", "comparison of groups")
    table = result.uns["compare"]
    columns = result.var_names.get_indexer(pd.Index(table.var_name))
    numbers, names = pd.factorize(table.contrast)
    chosen = ((numbers == number) & (columns >= 0) for number in range(len(names)))
    return [
        ContrastRows(str(name), table[rows], columns[rows])
        for name, rows in zip(names, chosen, strict=True)
    ]


def find_contrast(result: AnnotatedMatrix, name: str | None) -> ContrastRows:
    found = {each.name: each for each in contrasts(result)}
    check_choice("contrast", name := name or next(iter(found)), found)
    return found[name]


def change_title(result: AnnotatedMatrix) -> str:
    is_beta = result.uns.get("scale", {}).get("kind") == "methylation"
    return "Change in beta value" if is_beta else "log2 fold change"


def _need(contrast: ContrastRows, *columns: str) -> None:
    if contrast.rows.empty:
        raise InputError(f"this result has no genes of {contrast.name}")
    if "logFC" in columns and np.isnan(contrast["logFC"]).all():  # as in an F-test
        raise InputError(f"{contrast.name} has no fold changes; compare two of its groups")
    if "P.Value" in columns and np.isnan(contrast["P.Value"]).all():
        raise InputError(f"{contrast.name} has no p-values, which need replicates")


def _genes(result: AnnotatedMatrix, contrast: ContrastRows, x: Floats, y: Floats) -> list[Series]:
    """A point for each, with the changed ones coloured and the strongest of them named."""
    alpha = result.uns["comparison"]["alpha"]
    is_changed, is_up = contrast["adj.P.Val"] < alpha, contrast["t"] > 0
    genes = contrast.columns
    others = ~is_changed & contrast.is_counted
    series = [Series("specks", x[others], y[others], colour=GREY, genes=genes[others])]
    for word, colour, side in (("up", RED, is_up), ("down", BLUE, ~is_up)):
        own = is_changed & side
        series.append(
            Series(
                "dots" if is_changed.sum() < 200 else "specks",
                x[own],
                y[own],
                colour=colour,
                label=f"{own.sum():,} {word} at {alpha:.0%} FDR",
                names=gene_labels(result, genes[own][:_NAMED_GENES]),
                genes=genes[own],
            )
        )
    return series


def volcano(result: AnnotatedMatrix, contrast: ContrastRows) -> Plot:
    _need(contrast, "logFC", "P.Value")
    series = _genes(result, contrast, contrast["logFC"], evidence(contrast["P.Value"]))
    return Plot(Axis(change_title(result)), Axis("-log10 p"), series, contrast.name)


def ma(result: AnnotatedMatrix, contrast: ContrastRows) -> Plot:
    _need(contrast, "logFC")
    series = _genes(result, contrast, contrast["AveExpr"], contrast["logFC"])
    x, y = Axis(f"{unit(result)}, average"), Axis(change_title(result))
    return Plot(x, y, series, contrast.name, levels={"zero": 0})


def p_values(result: AnnotatedMatrix, contrast: ContrastRows) -> Plot:
    _need(contrast, "P.Value")
    counts, edges = np.histogram(
        contrast.rows["P.Value"][contrast.is_counted].dropna(), _BINS, (0, 1)
    )
    middles = (edges[:-1] + edges[1:]) / 2
    bars = Series("bars", middles, counts.astype(float), colour=BLUE, width=0.92 / _BINS)
    x, y = Axis("p-value", (0, 1)), Axis("Genes", (0, 1.05 * max(counts.max(), 1)))
    return Plot(x, y, [bars], contrast.name, levels={"uniform": counts.mean()})


def adjustment(result: AnnotatedMatrix) -> list[Plot]:
    """The samples' first two principal components, before and after adjustment."""
    adjusted = result.layers["adjusted"]
    samples, genes = (np.flatnonzero(~np.isnan(adjusted).all(axis=axis)) for axis in (1, 0))
    plots = []
    for title, values in (("As given", result.X), ("Adjusted", adjusted)):
        between = distances(values[np.ix_(samples, genes)])
        scores, shares = principal_components(between, 2, np.ones(len(samples), bool))
        x, y = (Axis(f"PC{number + 1} ({share:.0%})") for number, share in enumerate(shares))
        plots.append(Plot(x, y, [Series("dots", scores[:, 0], scores[:, 1], samples)], title))
    return plots


def drivers(result: AnnotatedMatrix) -> Plot:
    """The columns that explain the most variance come first."""
    if (table := result.uns.get("drivers", pd.DataFrame())).empty:
        raise InputError("this result has no table of what drives the study")
    # Adjusted, since a column with many levels explains much by chance alone.
    table = table.assign(share=table["adj.R2"].clip(lower=0))
    table = table.astype({"column": str, "component": str})
    variance = table.groupby("component", sort=False).variance_share.first()
    # The text is the plain R², which the findings quote.
    table["text"] = table.R2.map("{:.0%}".format).where(table["adj.P.Val"] < 0.05, "")
    shares, texts = (
        table.pivot(index="column", columns="component", values=name)[variance.index]
        for name in ("share", "text")
    )
    explained = (shares * variance).sum(axis=1)
    in_design = explained.index.isin(table.column[table.in_design])
    first = np.lexsort((-explained, ~in_design))[:_MAX_DRIVERS]
    shares, cells = shares.iloc[first], texts.iloc[first].fillna("").to_numpy().tolist()
    image = Image(shares.to_numpy(float), (0, 1), WHITE_TO_BLUE, "Adjusted R²", cells)
    x = [f"{name} ({share:.0%})" for name, share in variance.items()]
    y = [
        column_words(result, name) + (" (in design)" if in_design[n] else "")
        for n, name in zip(first, shares.index, strict=True)
    ]
    return Plot(named_axis(x, "Principal component"), named_axis(y), [], image=image)
