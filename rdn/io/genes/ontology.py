"""The Gene Ontology: its terms (OBO) and their genes (GAF)."""

import io
from typing import Any

import pandas as pd

from rdn.errors import InputError, blaming
from rdn.io.files import decode, read_bytes
from rdn.paths import StrPath


def read_obo(path: StrPath) -> Any:
    """obonet's graph of the terms that are not obsolete, with an edge to each parent."""
    import obonet

    with blaming(path):
        text = io.StringIO(decode(read_bytes(path)), newline=None)
        try:
            graph = obonet.read_obo(text)
        except (ValueError, KeyError) as error:
            raise InputError(f"is not a readable OBO file ({str(error)[:200]})") from None
        if not graph:
            raise InputError("is not an OBO file: it has no terms")
    return graph


def read_gaf(path: StrPath) -> pd.DataFrame:
    """The columns ``id``, ``symbol``, ``term`` and ``evidence``, without the NOT annotations."""
    rows = []
    with blaming(path):
        for number, line in enumerate(decode(read_bytes(path)).splitlines(), start=1):
            if line.startswith("!") or not line.strip():
                continue
            cells = line.split("\t")
            if len(cells) < 9:
                raise InputError(f"line {number:,} is not a GAF annotation; is the file truncated?")
            if "NOT" not in cells[3].upper().split("|"):
                rows.append((cells[1], cells[2], cells[4], cells[6]))
    return pd.DataFrame(rows, columns=["id", "symbol", "term", "evidence"])
