"""Numbers, plots and images in the compact forms that scripts/data.js reads."""

import json
import math
import struct
import zlib
from base64 import b64encode
from dataclasses import is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from rdn.arrays import Floats, Ints
from rdn.plots.colours import BLUE_TO_RED, UNKNOWN

_DIGITS = 6  # as in the result files, and as many as a float32 always keeps
_SHADES = 31


def to_json(data: object) -> bytes:
    """Safe inside a script element."""
    plain = json.dumps(_plain(data), separators=(",", ":"), allow_nan=False)
    return plain.replace("<", r"\u003c").encode()


def _plain(item: Any) -> Any:
    if type(item) is list and item and type(item[0]) is str:  # Lists of names are long.
        return item
    if isinstance(item, np.ndarray):
        return _packed(item if item.dtype.kind in "iu" else item.astype(np.float32))
    if is_dataclass(item):
        item = vars(item)
    if isinstance(item, dict):
        return {key: _plain(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [_plain(each) for each in item]
    if isinstance(item, np.generic):
        item = item.item()
    return None if isinstance(item, float) and not math.isfinite(item) else item


def _packed(values: Floats | Ints) -> dict[str, Any]:
    if values.dtype.kind in "iu":
        size = max(int(values.max(initial=0)), -int(values.min(initial=0)))
        values = values.astype(np.min_scalar_type(-size - 1) if size < 2**31 else float)
    encoded = b64encode(values.astype(values.dtype.newbyteorder("<")).tobytes()).decode()
    return {"dtype": values.dtype.name, "shape": values.shape, "bytes": encoded}


def packed_column(column: pd.Series) -> dict[str, Any]:
    """A table's column, with the six digits of the result files."""
    if column.dtype.kind in "iu":
        return _packed(column.to_numpy())
    if column.dtype.kind != "f":
        codes, levels = pd.factorize(column)  # What is missing gets -1.
        return {"levels": ["", *map(str, levels.tolist())], "codes": codes + 1}
    values = column.to_numpy(float, na_value=np.nan)
    sizes = np.abs(values, where=np.isfinite(values) & (values != 0), out=np.ones(len(values)))
    powers = np.floor(np.log10(sizes))
    if np.abs(powers).max(initial=0) < 37:  # Smaller p-values need all 64 bits.
        scale = 10 ** (_DIGITS - 1 - powers)
        values = (np.rint(values * scale) / scale).astype(np.float32)
    return _packed(values) | {"digits": _DIGITS}


def _palette() -> bytes:
    """From blue through white to red, and then the grey for where there are no probes."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in BLUE_TO_RED])
    shades = np.linspace(0, len(stops) - 1, _SHADES)
    channels = [np.interp(shades, np.arange(len(stops)), each) for each in stops.T]
    return np.column_stack(channels).round().astype(np.uint8).tobytes() + bytes.fromhex(UNKNOWN[1:])


_PALETTE = _palette()


def image_address(residuals: Floats, limit: float) -> str:
    """A ``data:`` address of a PNG, blue at -`limit` and red at `limit`.

    Importing an image library would take longer than all of a study's images do here.
    """
    height, width = residuals.shape
    shades = (residuals.clip(-limit, limit) / limit + 1) / 2 * (_SHADES - 1) + 0.5
    rows = np.zeros((height, 1 + width), np.uint8)  # Each begins with 0, for "no filter".
    rows[:, 1:] = np.fmin(shades, _SHADES)  # fmin turns NaN into the grey.
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),  # 8 bits, by palette
        b"PLTE" + _PALETTE,
        b"IDAT" + zlib.compress(rows.data, 1),
        b"IEND",
    )
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    return "data:image/png;base64," + b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(framed)).decode()
