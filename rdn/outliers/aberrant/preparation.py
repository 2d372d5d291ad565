"""From a matrix to `Observations`: the kind of data, which genes to test, and the covariates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rdn.arrays import Bools, Floats, Ints
from rdn.errors import InputError
from rdn.io.tables.columns import as_adjusted, check_numbers, has_labels, typed_column
from rdn.io.tables.sample_sheet import require_column
from rdn.options.aberrant import AberrantOptions
from rdn.outliers.aberrant.observations import Observations
from rdn.structure import transform
from rdn.structure.dataset import Dataset

MIN_GENES = 50
MAX_MISSING = 0.3

Coding = list[str] | list[float]  # a factor's levels, or a number's mean and SD


@dataclass(frozen=True)
class Preparation:
    """How the cohort was prepared, so that a new sample can be prepared alike."""

    kind: str
    genes: list[str]
    untested: dict[str, str]  # the cohort's other genes, each with the reason
    reference: Floats  # for size factors, or for the brightness of logarithms
    offset: float  # added to linear values before their logarithm, here or by the user
    covariates: dict[str, Coding]
    has_unmeasured_zeros: bool = False
    usual_reads: float = 0  # behind a sample of scaled values; 0 if unknown, as before format 3

    def observe(self, data: Dataset, rows: Ints) -> Observations:
        """The values of these `genes`, which are in the `rows` of the data."""
        values = in_rows(data.original.to_numpy(), rows)
        size: Floats = np.ones(len(data.names))
        if (empty := ~((values > 0) | (values < 0)).any(axis=0)).any():
            raise InputError(f"sample {data.names[empty.argmax()]} has only zeros; leave it out")
        if self.kind == "counts":
            size = transform.size_factors(values.T, self.reference)
        elif self.kind == "linear":
            scaled = np.maximum(values, 1 - self.offset)
            values = np.log2(
                scaled / transform.size_factors(values.T, self.reference) + self.offset
            )
        elif self.kind == "methylation":
            values, _ = transform.log_values(values, "logit")
        elif len(self.reference):
            values = transform.even_brightness(values.T, self.reference, self.offset).T
        values = np.ascontiguousarray(values)  # A file holds them by sample, and we go by gene.
        stderr, signal = (
            in_rows(layer.T, rows) if layer is not None and self.kind == "log" else None
            for layer in map(data.layer, ("stderr", "signal"))
        )
        noise = None if stderr is None else np.nan_to_num(np.square(stderr))
        design = np.column_stack([np.ones(len(size)), *self._coded(data.sheet)])
        return Observations(values, self.kind == "counts", size, design, noise, signal)

    def _coded(self, sheet: pd.DataFrame) -> list[Floats]:
        columns = []
        for name, coding in self.covariates.items():
            labels = require_column(sheet, name)
            if isinstance(coding[0], str):
                levels = np.array([_level(label, list(map(str, coding)), name) for label in labels])
                columns += [(levels == level) * 1.0 for level in range(1, len(coding))]
                continue
            numbers = typed_column(pd.Series(labels))
            if has_labels(numbers) or numbers.isna().any():
                raise InputError(f"{name} must be a number, as it is in the fit")
            columns.append((numbers.to_numpy() - float(coding[0])) / float(coding[1]))
        return columns


def in_rows(matrix: Floats, rows: Ints) -> Floats:
    """The given rows of a matrix, with missing values for a row of -1."""
    if np.array_equal(rows, np.arange(len(matrix))):
        return np.asarray(matrix, float)
    chosen = np.asarray(matrix[rows], float)
    chosen[rows < 0] = np.nan
    return chosen


def prepare(
    data: Dataset, fitted: Bools, options: AberrantOptions, lengths: Floats | None
) -> tuple[Preparation, Ints]:
    """The preparation, from the `fitted` samples alone, and the rows of the genes to test."""
    if options.method == "autoencoder" and data.kind != "counts":
        raise InputError(
            f"the autoencoder is for counts, and would make false calls on {data.kind} values. "
            "Use the default, --method conditional."
        )
    values = np.asarray(data.original if fitted.all() else data.original.loc[:, fitted], float)
    reasons = _reasons_not_to_test(values, data.kind, lengths, options.min_fpkm)
    rows, genes = np.flatnonzero(reasons == ""), data.original.index
    if len(rows) < MIN_GENES:
        raise InputError(f"only {len(rows)} genes can be tested, and {MIN_GENES} are needed")
    values = in_rows(values, rows)
    reference: Floats = np.zeros(0)
    if data.kind in ("counts", "linear"):
        reference = transform.reference_sample(values.T)
    elif data.kind == "log" and not data.is_result:
        reference = transform.brightness_reference(values.T)
    return Preparation(
        data.kind,
        genes[rows].tolist(),
        {gene: reason for gene, reason in zip(genes, reasons, strict=True) if reason},
        reference,
        transform.offset_in(values) if data.kind == "log" else float(np.nanmin(values) < 1),
        {k: _coding(k, require_column(data.sheet[fitted], k)) for k in options.covariates},
        data.has_unmeasured_zeros,
    ), rows


def _reasons_not_to_test(
    values: Floats, kind: str, lengths: Floats | None, min_fpkm: float
) -> NDArray[np.object_]:
    """Each gene's first reason, or "". They are OUTRIDER's filters, and what a variance needs."""
    filters = {
        f"over {MAX_MISSING:.0%} of its values are missing": np.isnan(values).mean(axis=1)
        > MAX_MISSING
    }
    if kind == "counts":
        reads = values.sum(axis=1, where=values > 0)
        filters["the cohort has under one read per 100 samples"] = reads < values.shape[1] / 100
    constant = np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)
    filters["it has the same value throughout the cohort"] = constant
    if lengths is not None:
        if kind != "counts":
            raise InputError("filtering by FPKM needs counts")
        counts = np.nan_to_num(values)
        depth = np.exp(np.log(np.maximum(counts.sum(axis=0), 1)).mean())
        counts /= transform.size_factors(counts.T) * depth
        # A gene of unknown length is kept.
        is_dim = np.quantile(counts, 0.95, axis=1) * 1e9 <= min_fpkm * lengths
        filters[f"its FPKM is at most {min_fpkm:g} in 95% of the cohort"] = is_dim
    return np.select(list(filters.values()), list(filters), "").astype(object)


def _coding(name: str, labels: list[str]) -> Coding:
    """Numbers are fitted as slopes, and labels as levels. Batches are labels, however written."""
    column, levels = pd.Series(labels, name=name), sorted(set(labels))
    if len(levels) <= 2 or "batch" in name.lower():
        return levels
    check_numbers(column, "add 'batch' to the column's name")
    numbers = as_adjusted(typed_column(column))
    return levels if has_labels(numbers) else [float(numbers.mean()), float(numbers.std(ddof=0))]


def _level(label: str, levels: list[str], covariate: str) -> int:
    alike = [number for number, level in enumerate(levels) if level.lower() == label.lower()]
    if label not in levels and len(alike) != 1:
        raise InputError(f"no sample in the fit has {covariate} {label!r}")
    return levels.index(label) if label in levels else alike[0]
