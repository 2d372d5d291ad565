"""Every gene's values, so that the reader can look any up; in a large study, as many as fit."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints, blocks
from rdn.plots import genes, parts
from rdn.plots.colours import colouring

_STEPS = 254  # of a gene's own range, each under a pixel; the byte after them means "missing"
_BYTES_PER_GENE = 12  # its number, lowest value and step


class GeneValues(NamedTuple):
    about: dict[str, Any]
    codes: bytes  # in base 64, a byte for each value, sample by sample


def gene_list(result: AnnotatedMatrix) -> dict[str, Any]:
    return {
        "names": parts.gene_names(result).tolist(),
        "symbols": parts.text(result.var.get("symbol", pd.Series())).tolist(),
        "entrez": parts.text(result.var.get("entrez", pd.Series())).tolist(),
        "preferred": np.flatnonzero(result.var.get("represents_gene", [])),
        "plot": genes.gene(result, 0, colouring(result)) if result.n_vars else None,
    }


def gene_values(result: AnnotatedMatrix, listed: Sequence[Ints], room: int) -> GeneValues:
    """In at most `room` characters. `listed` has the genes of each table, the strongest first."""
    values = np.asarray(result.X)
    count = max(room * 3 // 4 // (result.n_obs + _BYTES_PER_GENE), 0)
    held = np.arange(result.n_vars)
    if count < result.n_vars:
        held = np.sort(np.argsort(_priority(values, listed), kind="stable")[:count])
        values = values[:, held]
    values = parts.as_plotted(result, values)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    step = np.where(high > low, (high - low) / _STEPS, 1)
    codes = np.empty(values.shape, np.uint8)
    for row, coded in zip(values, codes, strict=True):
        coded[:] = np.fmin((row - low) / step + 0.5, _STEPS + 1)  # fmin turns NaN into the limit.
    return GeneValues({"genes": held, "low": low, "step": step}, b64encode(codes.data))


def _priority(values: Floats, listed: Sequence[Ints]) -> Ints:
    """Each gene's best rank in any table, or by variance, which brings in genes such as XIST."""
    count = values.shape[1]
    variances = np.concatenate([_variances(values[:, part]) for part in blocks(count, 1024)])
    best = np.argsort(np.argsort(-variances))
    for columns in listed:
        np.minimum.at(best, columns, np.arange(len(columns)))
    return best


def _variances(values: Floats) -> Floats:
    if not (is_missing := np.isnan(values)).any():
        return values.var(axis=0)
    return np.ma.masked_array(values, is_missing).var(axis=0).filled(0)
