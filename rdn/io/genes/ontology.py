"""The Gene Ontology: its terms (OBO) and their genes (GAF)."""

import io
from typing import NamedTuple

import pandas as pd

from rdn.errors import InputError, blaming
from rdn.io.files import decode, read_bytes
from rdn.paths import StrPath

RELATIONS = ("is_a", "part_of")


class OntologyTerm(NamedTuple):
    name: str
    namespace: str
    other_ids: list[str]
    parents: list[tuple[str, str]]  # (term, one of `RELATIONS`)


def read_obo(path: StrPath) -> dict[str, OntologyTerm]:
    """The terms that are not obsolete, by id."""
    import obonet

    with blaming(path):
        text = decode(read_bytes(path))
        try:
            graph = obonet.read_obo(io.StringIO(text, newline=None))
        except (ValueError, KeyError) as error:
            raise InputError(f"is not a readable OBO file ({str(error)[:200]})") from None
        if not graph:
            raise InputError("is not an OBO file: it has no terms")
    return {
        term: OntologyTerm(
            fields.get("name", ""),
            fields.get("namespace", ""),
            fields.get("alt_id", []),
            [
                (parent, kind)
                for _, parent, kind in graph.out_edges(term, keys=True)
                if kind in RELATIONS
            ],
        )
        for term, fields in graph.nodes(data=True)
    }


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
