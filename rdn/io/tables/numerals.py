"""Writing matrices of numbers as text by table look-up, many times faster than one at a time.

Each cell is built at a fixed width, with zero bytes as padding, which are then deleted.
"""

from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Floats

Notation = Literal["fixed", "scientific", "exact"]

_DECIMALS = 5
_LARGEST = 1000  # in fixed notation
_LEAST_EXPONENT = -307


@cache
def _table(template: str, start: int, stop: int) -> NDArray[Any]:
    """Each number's text as one 8-byte word."""
    return np.array([template % number for number in range(start, stop)], "S8").view(np.uint64)


def _fixed(values: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
    digits = np.rint(np.abs(values) * 10**_DECIMALS).astype(np.intp)
    whole = digits // 10**_DECIMALS
    fraction = digits - whole * 10**_DECIMALS
    whole[values < 0] += _LARGEST + 1
    leading = np.append(_table("\t%d.", 0, _LARGEST + 1), _table("\t-%d.", 0, _LARGEST + 1))
    return leading.take(whole), _five_digits().take(fraction)


def _scientific(values: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
    """Five significant digits, of values from 0 to 1."""
    exponent = (
        np.floor(np.log10(np.where(values > 0, values, 1))).astype(np.int32).clip(_LEAST_EXPONENT)
    )
    digits = np.rint(
        values * (10.0 ** -np.arange(_LEAST_EXPONENT, 1.0))[exponent - _LEAST_EXPONENT] * 10**4
    ).astype(np.int32)
    carried = digits >= 10**5
    digits[carried], exponent = 10**4, exponent + carried
    endings = _table("e%+03d", _LEAST_EXPONENT, 1)
    return _mantissas().take(digits), endings.take(exponent - _LEAST_EXPONENT)


@cache
def _five_digits() -> NDArray[Any]:
    letters = np.zeros((10**5, 8), np.uint8)
    letters[:, :5] = ord("0") + np.indices((10,) * 5, np.uint8).reshape(5, -1).T
    return letters.view(np.uint64).ravel()


@cache
def _mantissas() -> NDArray[Any]:
    letters = _five_digits().view(np.uint8).reshape(-1, 8)[:, [5, 0, 5, 1, 2, 3, 4, 5]].copy()
    letters[:, [0, 2]] = list(b"\t.")
    return letters.view(np.uint64).ravel()


def numeral_lines(starts: list[bytes], values: Floats, notation: Notation) -> bytes:
    """A line for each row: its start, then its numbers, a tab before each. Missing ones are NA."""
    missing = np.isnan(values)
    known = np.array(values, float, order="C")
    known[missing] = 0
    low, high = (known.min(), known.max()) if known.size else (-np.inf, 0)
    if notation == "fixed" and max(-low, high) < _LARGEST:
        first, second = _fixed(known)
    elif notation == "scientific" and low >= 0 and high <= 1:
        first, second = _scientific(known)
    else:
        template = b"\t%.15g" * values.shape[1] + b"\n"
        rows = ((template % tuple(row)).replace(b"nan", b"NA") for row in values.tolist())
        return b"".join(map(bytes.__add__, starts, rows))
    first[missing], second[missing] = np.array([b"\tNA"], "S8").view(np.uint64), 0
    names = np.array(starts)
    cells = ("cells", np.uint64, (values.shape[1], 2))
    lines = np.empty(len(values), [("start", names.dtype), cells, ("end", "S1")])
    lines["start"], lines["end"] = names, b"\n"
    lines["cells"][..., 0], lines["cells"][..., 1] = first, second
    letters = lines.view(np.uint8)
    return letters[letters != 0].tobytes()  # `bytes.translate` would keep Python's lock.
