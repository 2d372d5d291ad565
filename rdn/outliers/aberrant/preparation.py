"""From a matrix to `Observations`: the kind of data, which genes to test, and the covariates."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rdn.arrays import Bools, Floats, Ints
from rdn.errors import InputError
from rdn.io.tables.columns import check_numbers, has_labels, typed_column
from rdn.outliers.aberrant.observations import Observations
from rdn.structure import transform

MIN_GENES = 50
MAX_MISSING = 0.3

Coding = list[str] | list[float]  # a factor's levels, or a number's mean and SD


@dataclass(frozen=True)
class Measurements:
    """A matrix as it was read. The frames are (genes, samples), and alike in their names."""

    values: pd.DataFrame
    kind: str
    is_normalized: bool = False  # by rdn, so that its samples are equally bright
    stderr: pd.DataFrame | None = None
    signal: pd.DataFrame | None = None  # the scale for fold changes, if it is another
    covariates: Mapping[str, list[str]] = field(default_factory=dict)  # a label per sample
    has_unmeasured_zeros: bool = False  # They are missing values by now.

    def in_order(self, places: Ints, genes: list[str]) -> "Measurements":
        """The rows at `places`, named `genes`. A place of -1 gives missing values."""

        def pick(frame: pd.DataFrame) -> pd.DataFrame:
            if not np.array_equal(places, np.arange(len(frame))):
                frame = frame.reset_index(drop=True).reindex(places)
            return frame.set_axis(genes)

        stderr, signal = (None if f is None else pick(f) for f in (self.stderr, self.signal))
        return replace(self, values=pick(self.values), stderr=stderr, signal=signal)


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

    def observe(self, data: Measurements) -> Observations:
        """`data` has these `genes` as its rows."""
        values: Floats = data.values.to_numpy(float)
        size: Floats = np.ones(values.shape[1])
        if (empty := ~((values > 0) | (values < 0)).any(axis=0)).any():
            name = data.values.columns[int(empty.argmax())]
            raise InputError(f"sample {name} has only zeros; leave it out")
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
        noise = None
        if data.stderr is not None and self.kind == "log":
            noise = np.nan_to_num(np.square(data.stderr.to_numpy(float)))
        design = np.column_stack([np.ones(len(size)), *self._coded(data.covariates)])
        return Observations(values, self.kind == "counts", size, design, noise)

    def _coded(self, covariates: Mapping[str, list[str]]) -> list[Floats]:
        columns = []
        for name, coding in self.covariates.items():
            labels = covariates[name]
            if isinstance(coding[0], str):
                levels = np.array([_level(label, list(map(str, coding)), name) for label in labels])
                columns += [(levels == level) * 1.0 for level in range(1, len(coding))]
                continue
            numbers = typed_column(pd.Series(labels))
            if has_labels(numbers) or numbers.isna().any():
                raise InputError(f"{name} must be a number, as it is in the fit")
            columns.append((numbers.to_numpy() - float(coding[0])) / float(coding[1]))
        return columns


def prepare(
    data: Measurements, fitted: Bools, lengths: Floats | None, min_fpkm: float
) -> Preparation:
    """From the `fitted` samples alone."""
    values = data.values.to_numpy() if fitted.all() else data.values.to_numpy()[:, fitted]
    reasons = _reasons_not_to_test(values, data.kind, lengths, min_fpkm)
    tested, genes = reasons == "", data.values.index
    if tested.sum() < MIN_GENES:
        raise InputError(f"only {tested.sum()} genes can be tested, and {MIN_GENES} are needed")
    values = values if tested.all() else values[tested]
    reference: Floats = np.zeros(0)
    if data.kind in ("counts", "linear"):
        reference = transform.reference_sample(values.T)
    elif data.kind == "log" and not data.is_normalized:
        reference = transform.brightness_reference(values.T)
    return Preparation(
        data.kind,
        genes[tested].tolist(),
        dict(zip(genes[~tested], reasons[~tested], strict=True)),
        reference,
        transform.offset_in(values) if data.kind == "log" else float(np.nanmin(values) < 1),
        {
            name: _coding(name, np.array(labels)[fitted].tolist())
            for name, labels in data.covariates.items()
        },
        data.has_unmeasured_zeros,
    )


def _reasons_not_to_test(
    values: Floats, kind: str, lengths: Floats | None, min_fpkm: float
) -> NDArray[np.object_]:
    """For each gene, the first that holds or "": OUTRIDER's filters, and what a variance needs."""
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
    numbers = typed_column(column)
    return levels if has_labels(numbers) else [float(numbers.mean()), float(numbers.std(ddof=0))]


def _level(label: str, levels: list[str], covariate: str) -> int:
    alike = [number for number, level in enumerate(levels) if level.lower() == label.lower()]
    if label not in levels and len(alike) != 1:
        raise InputError(f"no sample in the fit has {covariate} {label!r}")
    return levels.index(label) if label in levels else alike[0]
