"""CDF, XDA: little-endian, versions 1 to 4."""

from typing import Any

import numpy as np

from rdn.errors import InputError
from rdn.io.affymetrix import cdf_blocks
from rdn.io.affymetrix.binary import Cursor
from rdn.io.affymetrix.contents import Layout, check_shape

_EXPRESSION = 1
_UNIT = "HBiiiiB"  # type, direction, atoms, blocks, cells, number, cells per atom
_BLOCK = "iiBBii64s"  # atoms, cells, cells per atom, direction, first atom, unused, name
_BLOCK_PADDING = {1: 0, 2: 4, 3: 6, 4: 6}


def _cell_type(version: int) -> np.dtype[Any]:
    place = [("atom", "<i4"), ("x", "<u2"), ("y", "<u2"), ("position", "<i4")]
    bases = [("probe_base", "S1"), ("target_base", "S1")]
    return np.dtype(place + bases + [("padding", "<i4")] * (version > 1))


def _text(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode("latin-1")


def parse(data: bytes) -> Layout:
    cursor = Cursor(data, "<")
    (version,) = cursor.unpack("4xi")
    if version not in _BLOCK_PADDING:
        raise InputError(f"is an XDA CDF of version {version}; only 1 to 4 are supported")
    chip_types = []
    if version == 4:
        _identifier, _md5 = cursor.string(), cursor.take(32)
        chip_types = [_text(cursor.string()) for _ in range(cursor.unpack("B")[0])]
    cols, rows, units, qc_units = cursor.unpack("HHII")
    check_shape(rows, cols)
    _reference = cursor.take(cursor.count())
    unit_names = cursor.records(np.dtype("S64"), units).tolist()
    offsets = cursor.records(np.dtype("<i4"), qc_units + units)[qc_units:].tolist()

    cell_type = _cell_type(version)
    blocks, cells = [], []
    expression_units, unread = 0, len(data)
    for unit_name, offset in zip(unit_names, offsets, strict=True):
        cursor.position = offset
        kind, _, _, block_count, *_ = cursor.unpack(_UNIT)
        if kind != _EXPRESSION:
            continue
        expression_units += 1
        for _ in range(block_count):
            _, size, *_, name = cursor.unpack(f"{_BLOCK}{_BLOCK_PADDING[version]}x")
            blocks.append((_text(name) or _text(unit_name), size))
            cells.append(cursor.take(size * cell_type.itemsize))
        unread -= cursor.position - offset
        if unread < 0:
            raise InputError("corrupt: its units overlap")
    cdf_blocks.check_expression_design(expression_units, units)
    chip_type = min(chip_types, key=len, default=None)  # Longer ones add a revision.
    return cdf_blocks.to_layout(
        chip_type, (rows, cols), blocks, np.frombuffer(b"".join(cells), cell_type)
    )
