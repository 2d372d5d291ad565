"""The ``cdf`` and ``probe`` packages of 3' chips and of custom layouts."""

import math
from pathlib import Path

import numpy as np

from rdn.arrays import Floats
from rdn.errors import InputError, blaming
from rdn.io.affymetrix.contents import (
    Layout,
    ProbeTable,
    check_shape,
    index_names,
    pack_sequences,
    probeset_names,
)
from rdn.io.r.packages import counts, package_name, read_objects
from rdn.io.r.rda import columns, holding, numbers, texts


def read_cdf_package(path: Path, shape: tuple[int, int] | None = None) -> Layout:
    """The arrays' (rows, cols) `shape` is preferred: a package may have its own two swapped."""
    with blaming(path), holding("a chip layout"):
        name = package_name(path)
        objects = read_objects(path, name)
        sets = sorted(objects[name].value)
        tables = [numbers(objects[name].value[each]).reshape(2, -1) for each in sets]
        pairs = np.concatenate(tables, axis=1, dtype=float)
        if (stated := objects.get(name.removesuffix("cdf") + "dim")) is not None:
            sides = [int(numbers(stated.value[side])[0]) for side in ("NROW", "NCOL")]
            shape = shape if shape and sorted(shape) == sorted(sides) else (sides[0], sides[1])
        else:
            shape = _unstated_shape(pairs, shape)
        check_shape(*shape)
        cells = pairs.T.ravel()  # PM, MM, PM, MM...
        sizes = np.array([table.size for table in tables])
        place = np.arange(len(cells)) - (np.cumsum(sizes) - sizes).repeat(sizes)
        real = ~np.isnan(cells)
        y, x = np.divmod(counts(cells[real]) - 1, shape[1])
        return Layout(
            name.removesuffix("cdf"),
            *shape,
            probeset_names(sets),
            np.repeat(np.arange(len(sets)), sizes)[real],
            place[real] // 2,
            x,
            y,
            place[real] % 2 == 0,
        )


def _unstated_shape(pairs: Floats, of_arrays: tuple[int, int] | None) -> tuple[int, int]:
    """A mismatch probe lies one row from its perfect match, which gives away the row's length."""
    steps, times = np.unique(counts(np.abs(pairs[1] - pairs[0])), return_counts=True)
    cols = int(steps[times.argmax()]) if 2 * times.max() > times.sum() else 0
    if of_arrays and (cols <= 1 or cols == of_arrays[1]):
        return of_arrays
    if cols <= 1:
        raise InputError("does not state the chip's size, so it can only be read with its arrays")
    return max(cols, math.ceil(np.nanmax(pairs) / cols)), cols


def read_probe_package(path: Path) -> ProbeTable:
    with blaming(path), holding("a probe table"):
        name = package_name(path)
        frame = columns(read_objects(path, name)[name])
        x, y = counts(numbers(frame["x"])), counts(numbers(frame["y"]))
        position, antisense = np.zeros_like(x), np.ones(len(x), np.bool_)
        if column := frame.get("Probe.Interrogation.Position"):
            position = np.nan_to_num(numbers(column)).clip(0, 2**30).astype(np.int32)
        if column := frame.get("Target.Strandedness"):
            strands = texts(column)
            is_antisense = {strand: strand.lower() != "sense" for strand in set(strands)}
            antisense = np.fromiter(map(is_antisense.get, strands), np.bool_)
        probesets, probeset = index_names(texts(frame["Probe.Set.Name"]))
        sequences = pack_sequences(texts(frame["sequence"]))
        return ProbeTable(probesets, probeset, x, y, position, sequences, antisense)
