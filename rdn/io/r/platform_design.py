"""oligo's ``pd.*`` (platform design) packages: probe sets, their types and sequences."""

import sqlite3
from itertools import chain
from pathlib import Path

import numpy as np

from rdn.arrays import Ints, look_up
from rdn.errors import InputError, blaming
from rdn.io.affymetrix.contents import (
    MAX_NAME,
    ProbeTable,
    Sequences,
    cluster_categories,
    cut_sequences,
    index_names,
    probes_in_sets,
)
from rdn.io.r.packages import counts, read_objects
from rdn.io.r.rda import RValue, columns, holding, numbers
from rdn.io.r.sqlite import column_names, open_database, select

_LETTERS = np.full(256, ord("N"), np.uint8)
_LETTERS[[1, 2, 4, 8]] = list(b"ACGT")

_CLUSTERS = f"""
    SELECT fsetid, substr(CASE WHEN transcript_cluster_id GLOB '*[A-Za-z]*'
                          THEN transcript_cluster_id ELSE meta_fsetid END, 1, {MAX_NAME + 1}) name
    FROM core_mps WHERE fsetid NOTNULL AND name NOTNULL"""
_SETS = f"""
    SELECT fsetid, substr(man_fsetid, 1, {MAX_NAME + 1})
    FROM featureSet WHERE fsetid NOTNULL AND man_fsetid NOTNULL"""
_PROBES = "SELECT fsetid, fid, x, y FROM pmfeature WHERE fsetid NOTNULL"


def read_design_package(path: Path) -> ProbeTable:
    """A ``pd.*`` package's probes, by core transcript cluster if it has such."""
    with blaming(path):
        with open_database(path) as database:
            if column_names(database, "featureSet1"):
                raise InputError(
                    "is a generic pd package, which rdn does not read. Give the chip's cdf and "
                    "probe packages, or the vendor's files, with --chip."
                )
            by_cluster = bool(column_names(database, "core_mps"))
            # Only packages made from a PGF have clusters or types. A PGF's probes detect the sense
            # strand, and are written from 3' to 5'.
            from_pgf = by_cluster or bool(column_names(database, "type_dict"))
            ids, names = zip(*select(database, _CLUSTERS if by_cluster else _SETS), strict=True)
            probesets, owner = index_names(names)
            stated = _categories(database)
            categories = (stated.get(each, "") for each in ids)
            sizes, (cells, x, y) = _probes(database, np.array(ids, np.int64))
        with holding("probe sequences"):
            frame = read_objects(path, "pmSequence")["pmSequence"]
            sequences = _sequences(frame, cells, reverse=from_pgf)
        return ProbeTable(
            probesets=probesets,
            probeset=owner.repeat(sizes),
            x=x,
            y=y,
            position=np.zeros(len(x), np.int32),
            sequence=sequences,
            antisense=np.full(len(x), not from_pgf),
            categories=cluster_categories(owner, categories, len(probesets)),
        )


def _categories(database: sqlite3.Connection) -> dict[int, str]:
    """By fsetid. The packages of 3' chips state none."""
    tables = ("featureSet", "type_dict")
    if not all("type" in column_names(database, table) for table in tables):
        return {}
    names = dict(select(database, "SELECT type, type_id FROM type_dict"))
    types = select(database, "SELECT fsetid, type FROM featureSet")
    return {fsetid: str(names.get(number, "")) for fsetid, number in types}


def _probes(database: sqlite3.Connection, ids: Ints) -> tuple[Ints, list[Ints]]:
    """How many probes each of `ids` has, and their cell, x and y. numpy joins faster than SQL."""
    probes = np.fromiter(chain.from_iterable(select(database, _PROBES)), np.int64).reshape(-1, 4)
    order = np.argsort(probes[:, 0], kind="stable")
    chosen, sizes = probes_in_sets(probes[order, 0], ids)
    return sizes, [counts(column)[order[chosen]] for column in probes.T[1:]]


def _sequences(frame: RValue, cells: Ints, *, reverse: bool) -> Sequences:
    """The sequences of the `cells`, from a table of cells and Biostrings' ``DNAStringSet``."""
    parts = columns(frame.attributes["listData"])
    strings = parts["sequence"].attributes
    pools = [numbers(each) for each in strings["pool"].attributes["xp_list"].value]
    group, start, width = (
        counts(numbers(strings["ranges"].attributes[k])) for k in ("group", "start", "width")
    )
    bounds = np.cumsum([0, *map(len, pools)])
    first = bounds[group - 1] + start - 1
    if ((group < 1) | (start < 1) | (first + width > bounds[group])).any():
        raise InputError("corrupt: a probe's sequence lies outside the data")
    row = look_up(cells, counts(numbers(parts["fid"])))
    first, width = first[row], np.where(row >= 0, width[row], 0)
    return cut_sequences(_LETTERS[np.concatenate(pools)], first, width, reverse=reverse)
