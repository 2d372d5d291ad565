"""Simulated chips as Bioconductor packages and as the vendor's library files for ST arrays."""

import gzip
import io
import lzma
import sqlite3
import struct
import tarfile
from contextlib import closing

import numpy as np

_LIST, _SYMBOL, _ENV, _INT, _REAL, _STR, _VEC, _POINTER, _RAW, _S4 = (
    2,
    1,
    4,
    13,
    14,
    16,
    19,
    22,
    24,
    25,
)
_NIL, _EMPTY_ENV = (struct.pack(">i", code) for code in (254, 242))


def _ints(*values):
    return struct.pack(f">{len(values)}i", *values)


def _chars(text):
    return _ints(0x40009, len(text)) + text.encode()


def _pairlist(items):
    named = (_ints(_LIST | 0x400, _SYMBOL) + _chars(name) + value for name, value in items.items())
    return b"".join(named) + _NIL


def _object(kind, body, attributes):
    flags = kind | 0x200 * bool(attributes) | 0x100 * ("class" in attributes)
    return _ints(flags) + body + (_pairlist(attributes) if attributes else b"")


def r_vector(values, **attributes):
    values = np.asarray(values)
    if values.dtype.kind in "US":
        kind, body = _STR, b"".join(map(_chars, values.astype(str).tolist()))
    else:
        kind, dtype = {"f": (_REAL, ">f8"), "i": (_INT, ">i4"), "u": (_RAW, "u1")}[
            values.dtype.kind
        ]
        body = values.astype(dtype).tobytes()
    return _object(kind, _ints(len(values)) + body, attributes)


def r_list(items, **attributes):
    return _object(_VEC, _ints(len(items)) + b"".join(items), attributes)


def r_named(items, **attributes):
    return r_list(list(items.values()), names=r_vector(list(items)), **attributes)


def r_environment(items):
    chains = [_pairlist({name: value}) for name, value in items.items()]
    return _ints(_ENV, 0) + _EMPTY_ENV + _NIL + r_list(chains) + _NIL


def r_s4(**slots):
    return _object(_S4, b"", slots)


def rda(objects, compress=gzip.compress):
    return compress(b"RDX2\nX\n" + _ints(2, 0x30000, 0x20300) + _pairlist(objects))


def tar(files, mode="w"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items() if isinstance(files, dict) else files:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def package(name, files, depends="R"):
    files = {"DESCRIPTION": f"Package: {name}\nDepends: {depends}\n".encode(), **files}
    return tar({f"{name}/{path}": data for path, data in files.items()}, "w:gz")


def database(script, **tables):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script)
        for table, rows in tables.items():
            connection.executemany(
                f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows
            )
        connection.commit()
        return connection.serialize()


def cdf_rda(stem, sets, rows=None, cols=None):
    """`sets` has the 0-based cells of each one's perfect matches."""
    matrices = {
        name: r_vector(
            np.append(cells + 1.0, np.full(len(cells), np.nan)), dim=r_vector([len(cells), 2])
        )
        for name, cells in sets.items()
    }
    objects = {f"{stem}cdf": r_environment(matrices)}
    if rows:
        size = {"NROW": r_vector([float(rows)]), "NCOL": r_vector([float(cols)])}
        objects[f"{stem}dim"] = r_environment(size)
    return rda(objects)


def cdf_package(stem, chip, swapped=False):
    sets = dict(zip(chip.probesets.tolist(), chip.y * chip.cols + chip.x, strict=True))
    sides = (chip.rows, chip.cols)[:: -1 if swapped else 1]
    return package(f"{stem}cdf", {f"data/{stem}cdf.rda": cdf_rda(stem, sets, *sides)})


def probe_rda(stem, table):
    columns = {
        "sequence": table.sequence,
        "x": table.x,
        "y": table.y,
        "Probe.Set.Name": table.probesets[table.probeset],
        "Probe.Interrogation.Position": table.position,
    }
    frame = {name: r_vector(values[::-1]) for name, values in columns.items()}
    factor = {"levels": r_vector(["Antisense"]), "class": r_vector(["factor"])}
    frame["Target.Strandedness"] = r_vector(np.ones(len(table.x), int), **factor)
    return rda(
        {f"{stem}probe": r_named(frame, **{"class": r_vector(["probetable", "data.frame"])})}
    )


def probe_package(stem, chip):
    return package(f"{stem}probe", {f"data/{stem}probe.rda": probe_rda(stem, chip.probe_table())})


def gene_package(stem, pairs):
    script = "CREATE TABLE probes (probe_id TEXT, gene_id TEXT, is_multiple SMALLINT);"
    data = database(script, probes=[(*pair, 0) for pair in pairs])
    return package(
        f"{stem}.db", {f"inst/extdata/{stem}.sqlite": data}, "AnnotationDbi,\n org.Hs.eg.db (>= 3)"
    )


def symbol_package(symbols):
    script = "CREATE TABLE genes (_id, gene_id); CREATE TABLE gene_info (_id, gene_name, symbol);"
    info = [(number, "", symbol) for number, symbol in enumerate(symbols.values())]
    data = database(script, genes=list(enumerate(symbols)), gene_info=info)
    return package("org.Hs.eg.db", {"inst/extdata/org.Hs.eg.sqlite": data})


def _exons(chip):
    """Each set as cluster 7000000 + its number, split into exon probe sets of up to four probes."""
    cluster, probe = np.indices(chip.x.shape).reshape(2, -1)
    return 7_000_000 + cluster, 1_000_000 + cluster * -(-chip.x.shape[1] // 4) + probe // 4


# pdInfoBuilder's list. A category that is not in it is stored as NULL.
CATEGORIES = """
    main main->junctions main->psrs main->rescue control->affx control->chip
    control->bgp->antigenomic control->bgp->genomic normgene->exon normgene->intron
    rescue->FLmRNA->unmapped control->affx->bac_spike oligo_spike_in r1_bac_spike_at
    control->affx->polya_spike control->affx->ercc control->affx->ercc->step
""".split()  # noqa: SIM905


def sequence_rda(cells, sequences):
    """``pmSequence.rda``, with the letters as they are given, in two pools."""
    order = np.argsort(cells, kind="stable")
    letters = np.asarray(sequences, "S25")[order].view(np.uint8).reshape(-1, 25)
    codes = np.zeros(256, np.uint8)
    codes[list(b"ACGT")] = 1, 2, 4, 8
    pools = np.array_split(codes[letters], 2)
    widths = [np.count_nonzero(pool, axis=1) for pool in pools]
    pointers = [_ints(_POINTER) + _NIL + r_vector(pool[pool > 0]) for pool in pools]
    ranges = r_s4(
        group=r_vector(np.repeat([1, 2], list(map(len, pools)))),
        start=r_vector(np.concatenate([1 + np.cumsum(each) - each for each in widths])),
        width=r_vector(np.concatenate(widths)),
    )
    strings = r_s4(pool=r_s4(xp_list=r_list(pointers)), ranges=ranges)
    frame = r_s4(listData=r_named({"fid": r_vector(cells[order]), "sequence": strings}))
    return rda({"pmSequence": frame}, lambda raw: lzma.compress(raw, preset=0))


def design_package(name, chip, *, kind="gene", categories=(), lengths=25, shared=(), files=None):
    """A ``pd.*`` package as pdInfoBuilder makes it from a PGF.

    `kind` is "gene" (clusters with numbers), "hta" (clusters with the chip's names, as Clariom D)
    or "clariom" (no clusters, as Clariom S and miRNA). `categories` are those of the first probe
    sets. In each cluster of `shared`, the last exon also has the first probe of the first.
    """
    cluster, exon = _exons(chip)
    number = cluster - cluster[0]
    x, y = chip.x.ravel(), chip.y.ravel()
    cell = y * chip.cols + x + 1
    fsetid = cluster if kind == "clariom" else exon
    probes = np.column_stack([cell, fsetid, np.arange(len(x)), x, y])
    size = chip.x.shape[1]
    again = probes[size * np.array(shared, int)]
    again[:, 1] = fsetid[size * np.array(shared, int) + size - 1]
    ids, first = np.unique(fsetid, return_index=True)
    codes = {category: code for code, category in enumerate(CATEGORIES, 1)}
    types = [codes.get(each) for each in categories] + [1] * len(chip.probesets)
    owners = list(zip(ids.tolist(), number[first].tolist(), strict=True))
    names = chip.probesets.tolist()
    script = (
        "CREATE TABLE pmfeature (fid INTEGER, fsetid INTEGER, atom INTEGER, x INTEGER, y INTEGER);"
        "CREATE TABLE type_dict (type INTEGER PRIMARY KEY, type_id TEXT);"
        "CREATE TABLE featureSet (fsetid INTEGER PRIMARY KEY, man_fsetid TEXT, type INTEGER);"
    )
    tables = {
        "pmfeature": np.vstack([probes, again]).tolist(),
        "type_dict": list(enumerate(CATEGORIES, 1)),
        "featureSet": [(k, names[n] if kind == "clariom" else k, types[n]) for k, n in owners],
    }
    if kind != "clariom":
        stored = "TEXT" if kind == "hta" else "INTEGER"
        script += (
            f"CREATE TABLE core_mps (meta_fsetid {stored}, transcript_cluster_id {stored}, "
            "fsetid INTEGER);"
        )
        tables["core_mps"] = [
            (7_000_000 + n, names[n] if kind == "hta" else 7_000_000 + n, k) for k, n in owners
        ]
    backwards = chip.probe_table().sequence.view(np.uint8).reshape(-1, 25)[:, ::-1]
    backwards = backwards * (np.arange(25) < np.reshape(lengths, (-1, 1)))
    content = {
        "data/pmSequence.rda": sequence_rda(cell, backwards.view("S25").ravel()),
        f"inst/extdata/{name}.sqlite": database(script, **tables),
    }
    return package(name, content | (files or {}))


def write_library(folder, chip, listed_share=1.0, categories=()):
    """A PGF, a CLF, and an MPS with the first `listed_share` of the clusters."""
    folder.mkdir(exist_ok=True)
    head = f"#%chip_type={chip.chip_type}\r\n#%chip_type=Alias-1_0-st\r\n# a comment\r\n"
    cluster, exon = (each.tolist() for each in _exons(chip))
    cells = (chip.y * chip.cols + chip.x + 1).ravel().tolist()
    sequences = chip.probe_table().sequence.astype(str).tolist()
    with (folder / "chip.pgf").open("w", newline="") as file:
        file.write(head + "#%header0=probeset_id\ttype\r\n#%header1=\tatom_id\r\n")
        file.write(
            "#%header2=\t\tprobe_id\ttype\tgc_count\tprobe_length\tinterrogation_position\tprobe_sequence\r\n"
        )
        for n, (cell, sequence) in enumerate(zip(cells, sequences, strict=True)):
            if not n or exon[n] != exon[n - 1]:
                number = cluster[n] - cluster[0]
                category = categories[number] if number < len(categories) else "main"
                file.write(f"{exon[n]}\t{category}\r\n")
            file.write(f"\t{n}\r\n\t\t{cell}\tpm:st\t12\t25\t13\t{sequence[::-1]}\r\n")
    with (folder / "chip.clf").open("w", newline="") as file:
        file.write(f"{head}#%rows={chip.rows}\n#%cols={chip.cols}\n#%header0=probe_id\tx\ty\n")
        file.writelines(
            f"{n + 1}\t{n % chip.cols}\t{n // chip.cols}\n" for n in range(chip.rows * chip.cols)
        )
    members = {}
    for owner, member in dict.fromkeys(zip(cluster, exon, strict=True)):
        members.setdefault(owner, []).append(str(member))
    kept = list(members.items())[: round(listed_share * len(members))]
    rows = "".join(f"{owner}\t{owner}\t{' '.join(sets)} \t4\n" for owner, sets in kept)
    columns = "probeset_id\ttranscript_cluster_id\tprobeset_list\tprobe_count\n"
    (folder / "chip.core.mps").write_text(head + columns + rows, newline="")


def xda_cdf(layout):
    """A binary CDF of version 1. Every target base is A, so a perfect match has a T."""
    cells = np.zeros(len(layout.x), "<i4, <u2, <u2, <i4, S1, S1")
    cells["f0"], cells["f1"], cells["f2"] = layout.atom, layout.x, layout.y
    cells["f4"], cells["f5"] = np.where(layout.is_pm, b"T", b"A"), b"A"
    names = layout.probesets.astype("S64")
    sets = np.split(cells, np.searchsorted(layout.probeset, np.arange(1, len(names))))
    units = []
    for number, (name, own) in enumerate(zip(names, sets, strict=True), start=1):
        atoms, size = len(np.unique(own["f0"])), len(own)
        units.append(
            struct.pack("<HBiiiiB", 1, 2, atoms, 1, size, number, size // atoms)
            + struct.pack("<iiBBii64s", atoms, size, size // atoms, 2, 0, 0, name)
            + own.tobytes()
        )
    head = struct.pack("<iiHHiii", 67, 1, layout.cols, layout.rows, len(units), 0, 0)
    head += names.tobytes()
    offsets = len(head) + 4 * len(units) + np.cumsum([0, *map(len, units[:-1])])
    return b"".join([head, offsets.astype("<i4").tobytes(), *units])
