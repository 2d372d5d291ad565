"""The figure of one gene, and finding the values that the outlier tables name."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints
from rdn.plots.colours import INK, ORANGE, RED, Colouring
from rdn.plots.description import Axis, Plot, Series, frames, sample_axis
from rdn.plots.parts import as_plotted, columns_of, gene_names, gene_title, unit


def outlier_columns(result: AnnotatedMatrix, genes: pd.DataFrame) -> Ints:
    """For each row of the table of outlier genes, its column of ``X``, or -1."""
    if "name" in result.var:  # Names may repeat, and the index then holds the rows' numbers.
        return result.var_names.get_indexer(pd.Index(genes.row.astype(str)))
    return columns_of(result, genes.gene)


def outlying_samples(result: AnnotatedMatrix, genes: pd.DataFrame) -> list[list[int]]:
    """For each row of the table of outlier genes, those of the result's samples that it names."""
    numbers = {name: number for number, name in enumerate(result.obs_names)}
    longest = 1 + max(name.count(",") for name in numbers)

    def readings(words: list[str], count: int) -> Iterator[list[int]]:
        """The list is joined by commas, which a name may hold too. A subset lacks some names."""
        if len(words) == count:
            yield [numbers[word] for word in words if word in numbers]
        elif 0 < count < len(words):
            for size in range(1, len(words) - count + 2):
                name = ",".join(words[:size]) if size <= longest else ""
                first = [numbers[name]] if name in numbers else []
                if first or len(words) <= 12:  # Unknown names multiply the readings.
                    yield from ([*first, *rest] for rest in readings(words[size:], count - 1))

    rows = zip(genes.samples, genes.outliers, strict=True)
    return [max(readings(names.split(","), count), key=len, default=[]) for names, count in rows]


def gene(result: AnnotatedMatrix, column: int, colouring: Colouring) -> Plot:
    """A gene's values, colour by colour, with the outlying and aberrant ones ringed.

    The page draws every gene by putting other values into these series.
    """
    order = colouring.groups if colouring.numbers is None else colouring.numbers
    places = np.argsort(np.argsort(order, kind="stable"))
    values = as_plotted(result, np.asarray(result.X[:, column]))
    marked, expected = _marked(result, column)
    expected = as_plotted(result, expected, marked)
    outlying, aberrant = marked[np.isnan(expected)], marked[~np.isnan(expected)]
    series = [
        Series("dots", places, values, np.arange(result.n_obs)),
        Series("rings", places[outlying], values[outlying], outlying, ORANGE, label="outlying"),
        Series("rings", places[aberrant], values[aberrant], aberrant, RED, label="aberrant"),
        Series("dashes", places[marked], expected, colour=INK, label="expected"),
        frames(result, places, values),
    ]
    return Plot(sample_axis(places), Axis(unit(result)), series, gene_title(result, column))


def _marked(result: AnnotatedMatrix, column: int) -> tuple[Ints, Floats]:
    """The samples in which the gene stands out, and what was expected there, or NaN."""
    expected: dict[int, float] = {}
    name = gene_names(result)[column]
    if (table := result.uns.get("genes")) is not None:
        table = table[table.gene == name]
        for samples in outlying_samples(result, table[outlier_columns(result, table) == column]):
            expected |= dict.fromkeys(samples, np.nan)
    if (calls := result.uns.get("calls")) is not None:
        own = calls[(calls.geneID == name) & calls.sampleID.isin(result.obs_names)]
        expected |= zip(result.obs_names.get_indexer(own.sampleID), own.expected, strict=True)
    return np.array(list(expected), np.intp), np.array(list(expected.values()), float)
