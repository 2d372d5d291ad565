"""The library files of Gene and Exon ST arrays: PGF (probes), CLF (their cells), MPS (clusters)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from rdn.arrays import Bools, Ints, Strings, blocks
from rdn.errors import InputError, blaming
from rdn.io.affymetrix.contents import (
    MAX_HEADER,
    MAX_PROBES,
    MAX_SIDE,
    PROBE_LENGTH,
    Sequences,
    check_shape,
    cut_sequences,
    index_names,
)
from rdn.io.affymetrix.formats import Format, detect_format
from rdn.io.files import read_bytes
from rdn.io.tables.numbers import arrow_copy

_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:(?:#[^\n]*|\r?)\n)*+")
_MAX_LINES = 2**25  # An Exon ST array's PGF has 12 million.
_MAX_LISTED = 100  # columns, or names of the chip
_SCAN = 2**22  # bytes that are looked through at once
_PIECE = 2**17  # lines that are parsed at once, which takes several times their size


@dataclass(frozen=True)
class ProbeGroups:
    """A PGF's perfect-match probes."""

    chip_types: list[str]
    probesets: Ints  # ids
    categories: list[str]  # of each probe set; empty where not stated
    probeset: Ints  # per probe, an index into `probesets`
    probe: Ints  # ids
    sequence: Sequences  # 5' to 3'
    antisense: Bools


@dataclass(frozen=True)
class CellList:
    """A CLF."""

    chip_types: list[str]
    shape: tuple[int, int] | None
    sequential: bool  # Ids that are not listed count along the rows, from 1.
    probe: Ints
    x: Ints
    y: Ints


@dataclass(frozen=True)
class ClusterList:
    """An MPS, with an entry for each probe set of each cluster."""

    chip_types: list[str]
    names: Strings
    cluster: Ints  # index into `names`
    probeset: Ints


@contextmanager
def _opened(path: Path, expected: Format) -> Iterator[tuple[dict[str, list[str]], memoryview]]:
    """The ``#%key=value`` headers, and what follows them. Arrow's complaints become ours."""
    with blaming(path):
        data = read_bytes(path)
        detect_format(data, expected=(expected,))
        if b"\n" not in data:
            data = data.replace(b"\r", b"\n")
        if sum(map(np.count_nonzero, _breaks(data))) > _MAX_LINES:
            raise InputError(f"has more than the limit of {_MAX_LINES:,} lines")
        preamble = next(_PREAMBLE.finditer(data, 0, MAX_HEADER))[0]
        headers = defaultdict(list)
        for key, value in re.findall(r"#%(\w+)=([^\r\n]*)", preamble.decode("latin-1")):
            headers[key].append(value.rstrip())
        if len(headers["chip_type"]) > _MAX_LISTED:
            raise InputError(f"names more than the limit of {_MAX_LISTED} chip types")
        body = memoryview(data)[len(preamble) :]
        if data.find(b"#", len(preamble)) >= 0:
            body = memoryview(re.sub(rb"\n#[^\n]*", b"", body))
        try:
            yield headers, body
        except (pa.ArrowInvalid, pa.ArrowKeyError, UnicodeError) as error:
            raise InputError(f"truncated or corrupt ({str(error)[:200]!a})") from None


def _breaks(data: bytes | memoryview) -> Iterator[Bools]:
    """Which bytes end a line, a stretch at a time."""
    text = np.frombuffer(data, np.uint8)
    return (text[block] == ord("\n") for block in blocks(len(text), _SCAN))


def _table(body: memoryview, header: list[str], types: dict[str, Any]) -> pa.Table:
    """The columns in `types`. Without a `header` line to name them, the first line does."""
    if not len(body):
        return pa.schema(types).empty_table()
    names = header[0] if header else bytes(body[:MAX_HEADER]).partition(b"\n")[0].decode()
    if names.count("\t") >= _MAX_LISTED:
        raise InputError(f"has more than the limit of {_MAX_LISTED} columns")
    return csv.read_csv(
        arrow_copy(body),
        csv.ReadOptions(column_names=names.split("\t") if header else None, block_size=_SCAN),
        csv.ParseOptions(delimiter="\t", quote_char=False),
        csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
    )


def _joined(texts: pa.Array) -> memoryview:
    """Texts that were filtered lie end to end in one buffer."""
    size = compute.sum(compute.binary_length(texts), min_count=0).as_py()
    return memoryview(texts.buffers()[2] or b"")[:size]


def read_pgf(path: Path) -> ProbeGroups:
    """A line is a probe set's, or after one tab an atom's, or after two a probe's."""
    with _opened(path, Format.PGF) as (headers, body):
        text = np.frombuffer(body, np.uint8)
        ends = (_SCAN * n + 1 + np.flatnonzero(at) for n, at in enumerate(_breaks(body[:-1])))
        offsets = np.concatenate([[0], *ends, [len(text)]])
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(body)]
        lines = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
        is_probe = compute.starts_with(lines, "\t\t").to_numpy(zero_copy_only=False)
        if not is_probe.any():
            raise InputError("truncated or corrupt: it has no probes")
        first = text[offsets[:-1]]
        is_set, is_filled = first > ord("\r"), (first != ord("\n")) & (first != ord("\r"))
        owner = (np.cumsum(is_set, dtype=np.int32) - 1)[is_probe]
        if owner[0] < 0 or not is_probe[is_filled][-1]:
            raise InputError("truncated or corrupt: it starts or ends inside a probe set")
        pieces = (lines[block].filter(is_probe[block]) for block in blocks(len(lines), _PIECE))
        parsed = (_read_probes(piece, headers["header2"]) for piece in pieces)
        is_pm, probe, sequence, antisense = map(np.concatenate, zip(*parsed, strict=True))
        if not is_pm.any() or len(is_pm) != len(owner):
            raise InputError("corrupt: it has no perfect-match probes, or mixed line ends")
        ids, categories = _read_sets(lines.filter(is_set), headers["header0"])
    return ProbeGroups(
        headers["chip_type"], ids, categories, owner[is_pm], probe, sequence, antisense
    )


def _read_sets(lines: pa.Array, header: list[str]) -> tuple[Ints, list[str]]:
    """The ids and the types. The columns that follow an id are not always filled in."""
    names = header[0].split("\t")[:_MAX_LISTED] if header else []
    skipped = names.index("type") - 1 if "type" in names[1:] else _MAX_LISTED
    pattern = rf"^(?P<id>[^\t\r\n]*)(?:(?:\t[^\t]*){{{skipped}}}\t(?P<type>[^\t\r\n]*))?"
    ids, types = compute.extract_regex(lines, pattern).flatten()
    coded = types.dictionary_encode()
    distinct = [each.decode("latin-1") for each in coded.dictionary.to_pylist()]
    return _integers(ids), [distinct[index] for index in coded.indices.to_numpy().tolist()]


def _read_probes(lines: pa.Array, header: list[str]) -> tuple[Bools, Ints, Sequences, Bools]:
    """Which are perfect matches; and the id, the sequence and whether it is antisense of those."""
    types = {"probe_id": pa.int64(), "type": pa.binary()}
    types |= {"probe_sequence": pa.binary()} if "probe_sequence" in "".join(header) else {}
    probes = _table(_joined(lines), header, types)
    is_pm = compute.starts_with(probes["type"], "pm").to_numpy()
    probes = probes.filter(is_pm)
    sequences = np.zeros(len(probes), f"S{PROBE_LENGTH}")
    if "probe_sequence" in types:  # They run from 3' to 5'.
        column = probes["probe_sequence"].combine_chunks()
        lengths = compute.binary_length(column).to_numpy()
        letters = np.frombuffer(_joined(column), np.uint8) & np.uint8(0xDF)  # Upper case.
        sequences = cut_sequences(letters, np.cumsum(lengths) - lengths, lengths, reverse=True)
    antisense = ~compute.ends_with(probes["type"], "st").to_numpy()
    return is_pm, probes["probe_id"].to_numpy(), sequences, antisense


def _integers(texts: pa.Array) -> Ints:
    return compute.ascii_trim_whitespace(texts.cast(pa.string())).cast(pa.int64()).to_numpy()


def read_clf(path: Path) -> CellList:
    with _opened(path, Format.CLF) as (headers, body):
        table = _table(body, headers["header0"], dict.fromkeys(("probe_id", "x", "y"), pa.int64()))
        probe, x, y = (column.to_numpy() for column in table.columns)
        stated = re.fullmatch(r"(\d{1,9}) (\d{1,9})", " ".join(headers["rows"] + headers["cols"]))
        shape = (int(stated[1]), int(stated[2])) if stated else None
        rows, cols = shape or (MAX_SIDE, MAX_SIDE)
        check_shape(rows, cols)
        if ((x < 0) | (x >= cols) | (y < 0) | (y >= rows)).any():
            raise InputError("corrupt: it has a cell outside the chip")
        # A file that is cut inside its last number names an earlier cell again.
        if ((x[:-1] == x[-1:]) & (y[:-1] == y[-1:])).any():
            raise InputError("truncated or corrupt: its last cell is listed twice")
        return CellList(headers["chip_type"], shape, headers["sequential"] == ["1"], probe, x, y)


def read_mps(path: Path) -> ClusterList:
    with _opened(path, Format.MPS) as (headers, body):
        table = _table(body, [], dict.fromkeys(("probeset_id", "probeset_list"), pa.string()))
        lists = compute.ascii_split_whitespace(table["probeset_list"].combine_chunks())
        members = lists.flatten()
        listed = compute.not_equal(members, "")
        if not 0 < listed.true_count <= MAX_PROBES:
            raise InputError(f"lists no probe sets, or more than the limit of {MAX_PROBES:,}")
        names, cluster = index_names(table["probeset_id"].to_pylist())
        owner = cluster[lists.value_parent_indices().filter(listed).to_numpy()]
        return ClusterList(headers["chip_type"], names, owner, _integers(members.filter(listed)))
