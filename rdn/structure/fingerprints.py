"""Knowing a sample again in another study, under any name, from a few hundred of its values.

Two distinct samples have nothing in common that their neighbours do not explain. One array that
was normalized twice still has its own noise in both, which shows best in the quiet genes.
"""

import re
from base64 import b64decode, b64encode
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats
from rdn.structure.dataset import Dataset
from rdn.structure.distances import centred

_ROWS = 600  # for each kind of name
_NEIGHBOURS = 12  # in each study
_FEWEST_GENES = 10
_FORMAT = "<f2"


def take_fingerprints(data: Dataset, chosen: Bools) -> dict[str, Any]:
    """For a record. The names decide which rows are taken, so that other studies take the same."""
    is_taken = np.zeros(len(data.original), bool)
    for names in (data.original.index, *(column for _, column in data.genes.items())):
        joined = "\0".join(names.tolist()).upper().encode(errors="replace")
        stems = re.sub(rb"\.[^\0]*", b"", joined).split(b"\0")  # without their versions
        hashes = np.fromiter(map(crc32, stems), np.int64)  # 0 for no name
        is_taken |= (hashes > 0) & (hashes <= np.unique(hashes)[:_ROWS].max())
    values = data.values[:, is_taken][chosen]
    return {
        "rows": data.original.index[is_taken].tolist(),
        "samples": data.original.columns[chosen].tolist(),
        "values": b64encode(values.clip(-6e4, 6e4).astype(_FORMAT).tobytes()).decode(),
    }


def read_fingerprints(stored: dict[str, Any]) -> pd.DataFrame:
    """(rows, samples), with a row's mean where a value is missing."""
    values = np.frombuffer(b64decode(stored["values"]), _FORMAT).reshape(len(stored["samples"]), -1)
    frame = pd.DataFrame(values.T.astype(float), stored["rows"], stored["samples"])
    if np.isnan(values).any():
        frame = frame.mask(frame.isna(), frame.mean(axis=1), axis=0).dropna()
    return frame[~frame.index.duplicated()]


def likeness(first: Floats, second: Floats) -> Floats:
    """The partial correlation of each sample of one study with each of another, or 0 if far apart.

    Both are (samples, genes). What chance can give among so many genes is taken off.
    """
    count, values = len(first), np.vstack([first, second])
    found = np.zeros((count, len(values)))
    spread = centred(centred(values)[0].T)[0].std(axis=1) if values.size else np.zeros(0)
    varying = np.flatnonzero(np.ptp(values, axis=0) > 0)
    quiet = varying[np.argsort(spread[varying])[: max(len(varying) // 2, _ROWS // 4)]]
    if len(quiet) < _FEWEST_GENES:
        return found[:, count:]
    weights = 1 / (spread[quiet] + 1e-6)
    values = values[:, quiet]
    values = (values - np.average(values, 1, weights**2, keepdims=True)) * weights

    own = np.vstack([centred(part)[0] for part in np.split(values, [count])])
    own /= np.linalg.norm(own, axis=1, keepdims=True) + 1e-9
    closeness = own[:count] @ own.T
    np.fill_diagonal(closeness, np.inf)
    size = np.clip(len(quiet) // 10, 2, _NEIGHBOURS)
    within, across = (np.argsort(-part)[:, :size] for part in np.hsplit(closeness, [count]))
    near = np.hstack([within, count + across])  # Each sample is the first of its own row.

    products = values @ values.T
    products += 1e-12 * products.max() * np.eye(len(products))  # An exact copy leaves no inverse.
    inverse = np.linalg.inv(products[near[:, :, None], near[:, None]])
    scales = np.sqrt(np.diagonal(inverse, axis1=1, axis2=2))
    np.put_along_axis(found, near, -inverse[:, 0] / scales / scales[:, :1], axis=1)
    return found[:, count:] - 2 / len(quiet)
