"""The table of outlier genes: which values stand out, and what to do about it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats, Ints
from rdn.compute.workers import Workers
from rdn.options.genes import GeneOptions
from rdn.outliers.genes.keep_rules import GeneFunctions, OutlierGenes, reasons_to_keep
from rdn.sorted_rows import SortedRows
from rdn.structure.dataset import Dataset
from rdn.structure.distances import some_genes

COLUMNS = [
    *("gene", "class", "test", "samples", "decision", "reason", "symbol", "outliers", "values"),
    *("median", "shapiro_p", "row", "probes_agree", "l2fc", "pValue", "padjust"),
]
_AGREEING_ERRORS = 3  # On real arrays, the probes agree on over 95% of the changes this large.


class Listed(NamedTuple):
    """The outlier genes of one search."""

    cells: list[Ints]  # the samples that it took to be alike
    rows: Ints
    outlying: Bools  # (rows, all samples)
    columns: dict[str, Any]  # those of the table that the test fills


def tabulate(
    data: Dataset,
    found: Listed,
    classes: Sequence[str],
    functions: GeneFunctions,
    options: GeneOptions,
    workers: Workers,
) -> pd.DataFrame:
    """A row for each gene and each of the samples' `classes` in which it has an outlying value."""
    cells, rows, outlying, _ = found
    members, names = np.sort(np.concatenate(cells)), [functions.names[row] for row in rows]
    values, signal = data.values[:, rows].T, data.layer("signal")
    usual, agrees = _cell_medians(values, cells), _agreement(data, found)
    level = np.mean(usual, axis=1, where=outlying, keepdims=True)
    peers = [outlying[:, each].any(axis=1) * np.isfinite(values[:, each]).sum(1) for each in cells]
    genes = OutlierGenes(
        data.original.index[rows].tolist(),
        [[name.upper() for name in each] for each in names],
        (values - (usual - level))[:, members],
        outlying[:, members],
        np.sum(peers, axis=0),
        None if agrees is None else agrees.sum(axis=1),
        SortedRows(data.values[members, some_genes(len(data.rows))].T).median,
    )
    reasons, otherwise = reasons_to_keep(genes, functions, options, workers)
    of_genes = {
        "gene": genes.rows,
        "decision": ["keep" if each else "remove" for each in reasons],
        "reason": ["; ".join(each) or otherwise for each in reasons],
        "symbol": [each[0] if each else "" for each in names],
        "row": rows + 1,
    }
    logs = values if signal is None else signal[:, rows].T
    changes = np.where(outlying, logs - _cell_medians(np.where(outlying, np.nan, logs), cells), 0)
    if data.kind in ("methylation", "logit"):
        changes[:] = np.nan
    labels, parts = np.array(classes), []
    for name in np.unique(labels[members]).tolist():
        own = members[labels[members] == name]
        gene, place = np.nonzero(outlying[:, own])
        at, counts = (gene, own[place]), outlying[:, own].sum(axis=1)
        words = {
            "samples": data.original.columns[own[place]].tolist(),
            "values": list(map("{:.4g}".format, values[at].tolist())),
        }
        if agrees is not None:
            words["probes_agree"] = np.where(agrees[at], "yes", "no").tolist()
        of_class = {
            "class": name,
            "outliers": counts,
            "median": SortedRows(values[:, own]).median,
            "l2fc": changes[np.arange(len(rows)), own[np.abs(changes[:, own]).argmax(axis=1)]],
            "probes_agree": "",
        } | {column: _joined(each, counts) for column, each in words.items()}
        parts.append(pd.DataFrame(of_genes | found.columns | of_class)[counts > 0])
    texts = ("gene", "test", "decision", "reason", "symbol", "samples", "values", "probes_agree")
    return pd.concat(parts).reindex(columns=COLUMNS).astype(dict.fromkeys(texts, object))


def _joined(words: list[str], counts: Ints) -> list[str]:
    ends = counts.cumsum().tolist()
    return [",".join(words[end - n : end]) for end, n in zip(ends, counts, strict=True)]


def _cell_medians(values: Floats, cells: list[Ints]) -> Floats:
    """In the place of each of the (genes, samples) `values`, its gene's median in its cell."""
    medians = np.full(values.shape, np.nan)
    for cell in cells:
        medians[:, cell] = SortedRows(values[:, cell]).median[:, None]
    return medians


def _agreement(data: Dataset, found: Listed) -> Bools | None:
    """The outlying values on which the probes agree, if that can be known."""
    if data.count_probes:
        agrees = np.zeros_like(found.outlying)
        for cell in found.cells:
            gene, place = np.nonzero(found.outlying[:, cell])
            agreeing, probes = data.count_probes(found.rows[gene], cell[place], cell)
            agrees[gene, cell[place]] = 2 * agreeing > probes
        return agrees
    if (stderr := data.layer("stderr")) is None:
        return None
    # Probes that disagree widen the error, so a change must lie well beyond it.
    values = data.values[:, found.rows].T
    change = np.abs(values - _cell_medians(values, found.cells))
    return np.asarray(found.outlying & (change > _AGREEING_ERRORS * stderr[:, found.rows].T))
