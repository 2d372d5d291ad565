"""Several tools' matrices on one footing: log2, the same probe sets and arrays."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rdn.errors import InputError, blaming
from rdn.evaluation.scoring import Estimates
from rdn.io.files import decode, read_bytes
from rdn.io.genes.matching import match_genes
from rdn.io.matrices.read import Source
from rdn.io.tables.sample_names import find_names
from rdn.notes import Notes
from rdn.options.accuracy import EvaluateOptions
from rdn.options.shared import DataKind, MatrixOptions, Orientation
from rdn.parameters import values_of
from rdn.paths import StrPath
from rdn.workflows.matrix_input import load_matrix

_KINDS: dict[str, DataKind] = {"auto": "auto", "log2": "log", "linear": "linear"}


def load_matrices(
    sources: Mapping[str, Source], options: EvaluateOptions, notes: Notes
) -> dict[str, Estimates]:
    """By label, cut down to the probe sets and arrays that all have, as the first spells them."""
    layout = values_of(Orientation, options)
    loaded = {
        label: _in_log2(MatrixOptions(source, data=_KINDS[options.scale], **layout), label, notes)
        for label, source in sources.items()
    }
    if not loaded:
        raise InputError("no matrices were given")
    frames = {label: matrix.expression for label, matrix in loaded.items()}
    probesets, arrays = (axis.tolist() for axis in next(iter(frames.values())).axes)
    rows = np.array([match_genes(probesets, list(v.index), source=k) for k, v in frames.items()])
    found = (find_names(arrays, list(each.columns)) for each in frames.values())
    columns = np.array([[each[0] if len(each) == 1 else -1 for each in own] for own in found])
    rows, columns = (places[:, (places >= 0).all(axis=0)] for places in (rows, columns))
    shape = rows.shape[1], columns.shape[1]
    if shape[0] < 1 or shape[1] < 2:
        raise InputError("evaluation needs probe sets and two arrays that all matrices have")
    if any(frame.shape != shape for frame in frames.values()):
        notes.tell(f"Using the {shape[0]:,} probe sets and {shape[1]} arrays in all matrices.")
    names = [probesets[row] for row in rows[0]], [arrays[column] for column in columns[0]]

    def cut(frame: pd.DataFrame, number: int) -> pd.DataFrame:
        return pd.DataFrame(frame.to_numpy()[np.ix_(rows[number], columns[number])], *names)

    return {
        label: Estimates(cut(frames[label], n), None if m.stderr is None else cut(m.stderr, n))
        for n, (label, m) in enumerate(loaded.items())
    }


def labelled(sources: Any) -> dict[str, Any]:
    """One matrix, several, or a mapping of them, by label."""
    if isinstance(sources, Mapping):
        return dict(sources)
    single = isinstance(sources, str | os.PathLike) or hasattr(sources, "shape")
    listed = [sources] if single else list(sources)
    labels = [_label(source) for source in listed]
    counts = Counter(labels)
    return {
        label if counts[label] == 1 else f"{label} {number}": source
        for number, (label, source) in enumerate(zip(labels, listed, strict=True), start=1)
    }


def _label(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        return "matrix"
    path = Path(source).absolute()
    name = path.parent.name if path.name == "expression.tsv" else path.name
    return re.sub(r"(?i)(\.(tsv|csv|txt|gz|zip|xlsx|parquet|h5ad|gct))+$", "", name) or name


def _in_log2(given: MatrixOptions, label: str, notes: Notes) -> Estimates:
    matrix = load_matrix(
        given,
        min_samples=2,
        unique_genes=True,
        controls="keep",  # Some spike-ins are controls.
        data_option="--scale",
    )
    values, stderr = matrix.values, matrix.layer("stderr")
    notes += matrix.notes
    if values.shape[1] > values.shape[0]:
        raise InputError(f"{label}: has more columns than rows; probe sets must be the rows")
    measured = values.notna().any(axis=1)
    if matrix.reading.kind in ("linear", "counts"):
        lost = (values <= 0).to_numpy().sum()
        notes.tell(
            f"{label} is on the linear scale, and is turned into log2; "
            f"{lost:,} values of 0 or less become missing."
        )
        return Estimates(values[measured].where(values > 0).apply(np.log2), None)
    return Estimates(values[measured], None if stderr is None else stderr[measured])


def load_set_names(entries: StrPath | Iterable[StrPath], known: Iterable[str]) -> set[str]:
    """The `known` probe sets among `entries`, which are their names or files that list them."""
    names, chosen = set(known), set()
    for entry in [entries] if isinstance(entries, str | os.PathLike) else entries:
        with blaming(entry):
            is_file = Path(entry).is_file()
            text = decode(read_bytes(entry)) if is_file else str(entry)
            words = set(re.split(r"""[\s,;"']+""", text)) - {""}
            if is_file and names.isdisjoint(words):
                raise InputError("lists no probe set of the matrix")
            if not is_file and words - names:
                raise InputError(
                    f"{min(words - names)} is neither a file nor a probe set of the matrix"
                )
        chosen |= words & names
    return chosen
