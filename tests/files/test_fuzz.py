"""Whatever the bytes, a reader gives a sound result or an `InputError`, soon and in little memory.

For a longer search, set ``RDN_FUZZ`` to a number of rounds and ``RDN_FUZZ_SEED`` to any text.
"""

import bz2
import gzip
import io
import lzma
import os
import random
import re
import struct
import tarfile
import time
import tracemalloc
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from rdn import InputError
from rdn import io as formats
from rdn.chip.assemble import assemble_chip
from rdn.chip.whole_transcript import read_library
from rdn.errors import blaming
from rdn.io.affymetrix import cdf_text, cel_calvin, cel_text, cel_xda, pgf
from rdn.io.affymetrix.cel import read_header
from rdn.io.archives import Stored, is_archive, members
from rdn.io.bundle import read_bundle, write_bundle
from rdn.io.files import decode, decompressing, read_bytes
from rdn.io.r import cdf_and_probe, gene_names, platform_design
from rdn.io.r import rda as r_data
from rdn.simulation import simulate_chip
from rdn.workflows.inspect import describe
from tests.support import packages

ROUNDS = int(os.environ.get("RDN_FUZZ", 80))
SAVED = Path(__file__).parents[1] / "saved"
CHIP = simulate_chip(4, 6, probes_per_set=3)
CEL = formats.Cel(np.arange(10, 45, dtype="f4").reshape(5, 7), "Chip", "2003-04-05T06:07:08")
TEXT, XDA, CALVIN = (module.serialize(CEL) for module in (cel_text, cel_xda, cel_calvin))
CDF = cdf_text.serialize(CHIP.layout())
COUNTS = [0, 1, 2, 3, 254, 255, 8192, 2**16, 2**24, 2**28, 2**31 - 1, 2**31, 2**32 - 8, 2**32 - 1]
WORDS = [b"", b"0", b"-1", b"8192", b"1e9", b"nan", b"4294967296", b"9" * 30, b"9" * 5000]
MARKS = [b"\n", b"\r", b"\t", b" ", b"\0", b"#", b"[", b"=", b">", b"\xff", b"\xb2", b"\n\t\t"]


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, other = (rng.randrange(len(data) + 1) for _ in range(2))
        size = rng.choice([1, 4, 8, 50, 512])
        match rng.randrange(9):
            case 0:
                data[at : at + 1] = rng.randbytes(1)
            case 1 | 2:
                data[at : at + 4] = rng.choice(COUNTS).to_bytes(4, rng.choice(["big", "little"]))
            case 3 if number := re.compile(rb"\d+").search(data, at):
                data[number.start() : number.end()] = rng.choice(WORDS)
            case 4:
                data[at : at + rng.randrange(2)] = rng.choice(MARKS)
            case 5:
                del data[at : at + size]
            case 6:
                data[at : at + rng.choice([0, size])] = data[other : other + size]
            case 7:
                del data[at:]
            case _:
                data[at : at + 1] = bytes(b ^ 1 << rng.randrange(8) for b in data[at : at + 1])
    return bytes(data)


@contextmanager
def bounded(megabytes):
    tracemalloc.start()
    start = time.process_time()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
        assert time.process_time() - start < 5
    finally:
        tracemalloc.stop()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tar_header(name, kind=tarfile.REGTYPE, size=0, link=""):
    member = tarfile.TarInfo(name)
    member.type, member.size, member.linkname = kind, size, link
    return member.tobuf(tarfile.GNU_FORMAT)


def with_tar_checksums(data):
    """Or no change to a header would get past them."""
    data = bytearray(data)
    for at in range(0, len(data) - 511, 512):
        if data[at + 257 : at + 262] == b"ustar":
            data[at + 148 : at + 156] = b" " * 8
            data[at + 148 : at + 155] = b"%06o\0" % sum(data[at : at + 512])
    return bytes(data)


def read_cel(path):
    with suppress(InputError):
        read_header(Stored(path, path))
    cel = formats.read_cel(path)
    assert cel.intensities.shape == read_header(Stored(path, path)).shape == (5, 7)
    assert (cel.intensities >= 0).all()
    return cel


def read_packed_cel(path):
    np.testing.assert_array_equal(read_cel(path).intensities, CEL.intensities)


def sound(**parts):
    chip = assemble_chip("Chip", **parts)
    assert (np.diff(chip.starts) > 0).all()
    assert chip.starts[-1] == len(chip.x) == len(chip.sequences)
    assert 0 <= chip.x.min() <= chip.x.max() < (chip.cols or 8192)
    assert 0 <= chip.y.min() <= chip.y.max() < (chip.rows or 8192)


def read_archive(path):
    with blaming(path), decompressing():
        is_archive(path)
        return {str(name): content.read(2**20) for name, content, *_ in members(path)}


def read_saved(path):
    return read_bundle(path, kind="test", version=1)


def read_intact_saved(path):
    assert read_saved(path).get("a", np.arange(3)).tolist() == [0, 1, 2]


def parts_of(package):
    with tarfile.open(fileobj=io.BytesIO(package)) as archive:
        return {each.name: archive.extractfile(each).read() for each in archive}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """By name: a whole file or part of one, what makes a file of that, and its reader."""
    folder = tmp_path_factory.mktemp("samples")
    packages.write_library(folder, CHIP)
    library = {kind: next(folder.glob(f"*.{kind}")) for kind in ("pgf", "clf", "mps")}
    formats.write_targets(folder / "targets", CHIP.targets())
    write_bundle(folder / "saved", {"a": np.arange(3), "b": [1]}, kind="test", version=1)
    with zipfile.ZipFile(folder / "saved") as archive:
        saved = {name: archive.read(name) for name in archive.namelist()}
    design = parts_of(packages.design_package("pd.a", CHIP))
    genes = parts_of(packages.gene_package("a", [("a_at", "1"), ("b_at", "2")]))
    archive = packages.tar({"a/" * 60 + "é": b"1", "b": b"2"})[:3072]
    archive += tar_header("c", tarfile.SYMTYPE, link="b") + tar_header("d" * 200) + bytes(1024)

    def layout(read):
        return lambda path: sound(layout=read(path))

    def table(read):
        return lambda path: sound(table=read(path))

    def library_file(kind):
        read = table(lambda path: read_library(**library | {kind: path})[0])
        return library[kind].read_bytes(), bytes, read

    def part(parts, name, pack, read):
        return parts[name], lambda data: pack(parts | {name: data}), read

    sequences, read_design = "pd.a/data/pmSequence.rda", table(platform_design.read_design_package)
    design[sequences] = lzma.decompress(design[sequences])
    return {
        "text CEL": (TEXT, bytes, read_cel),
        "XDA CEL": (XDA, bytes, read_cel),
        "Calvin CEL": (CALVIN, bytes, read_cel),
        "gzip": (gzip.compress(XDA, mtime=0), bytes, read_packed_cel),
        "bzip2": (bz2.compress(XDA), bytes, read_packed_cel),
        "xz": (lzma.compress(XDA, preset=0), bytes, read_packed_cel),
        "zipped CEL": (zipped({"é": XDA}), bytes, read_packed_cel),
        "text CDF": (CDF, bytes, layout(formats.read_cdf)),
        "XDA CDF": (packages.xda_cdf(CHIP.layout()), bytes, layout(formats.read_cdf)),
        "PGF": library_file("pgf"),
        "CLF": library_file("clf"),
        "MPS": library_file("mps"),
        "FASTA": (
            (folder / "targets").read_bytes(),
            bytes,
            lambda path: sound(table=CHIP.probe_table(), targets=formats.read_targets(path)),
        ),
        "cdf rda": (
            read_bytes(SAVED / "tinycdf.rda"),
            bytes,
            layout(cdf_and_probe.read_cdf_package),
        ),
        "probe rda": (
            gzip.decompress(packages.probe_rda("a", CHIP.probe_table())),
            bytes,
            table(cdf_and_probe.read_probe_package),
        ),
        "R's own rda": (
            read_bytes(SAVED / "pmSequence.rda"),
            bytes,
            lambda path: r_data.parse(path.read_bytes()),
        ),
        "package": (packages.cdf_package("a", CHIP), bytes, describe),
        "pd sequences": part(design, sequences, packages.tar, read_design),
        "pd database": part(design, "pd.a/inst/extdata/pd.a.sqlite", packages.tar, read_design),
        "genes": part(
            genes, "a.db/inst/extdata/a.sqlite", packages.tar, gene_names.read_gene_package
        ),
        "tar": (archive, with_tar_checksums, read_archive),
        "zip": (zipped({"a/é": XDA, "b": b"1"}), bytes, read_archive),
        "bundle": ((folder / "saved").read_bytes(), bytes, read_intact_saved),
        "bundle array": part(saved, "a.npy", zipped, read_saved),
        "bundle header": part(saved, "header.json", zipped, read_saved),
    }


KINDS = """text CEL,XDA CEL,Calvin CEL,gzip,bzip2,xz,zipped CEL,text CDF,XDA CDF,PGF,CLF,MPS,FASTA
cdf rda,probe rda,R's own rda,package,pd sequences,pd database,genes,tar,zip,bundle,bundle array
bundle header"""


@pytest.mark.parametrize("kind", re.split("[,\n]", KINDS))
def test_changed_files(samples, tmp_path, kind):
    data, pack, read = samples[kind]
    (path := tmp_path / "file").write_bytes(pack(data))
    read(path)
    decode(b"contr\xf4le")  # chardet loads its tables once, which is no file's fault.
    rng = random.Random(kind + os.environ.get("RDN_FUZZ_SEED", ""))
    for _ in range(ROUNDS):
        path.write_bytes(pack(mutated(data, rng)))  # After a failure, this file is the cause.
        with bounded(20), suppress(InputError):
            read(path)


def ints(*values):
    return struct.pack(f">{len(values)}i", *values)


def r_file(value):
    return packages.rda({"acdf": value}, bytes)


def r_sequence(count):
    kind = ints(2, 1, 9, 14) + b"compact_intseq" + ints(254)
    return ints(238) + kind + packages.r_vector([count, 1.0, 1.0]) + ints(254)


def with_database(script):
    return packages.package("a.db", {"a.sqlite": packages.database(script)})


def npy(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return zipped(
        {"header.json": '{"kind": "test", "version": 1, "values": {}}', "a": file.getvalue()}
    )


MANY = 2**21
ZEROS = bytes(2**23)
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n {}) "
PGF_HEAD = b"#\n#%header2=\t\tprobe_id\ttype\n"
HOSTILE = {
    "gzip bomb": (lambda: gzip.compress(XDA) + gzip.compress(ZEROS) * 100, "100 times"),
    "bzip2 bomb": (lambda: bz2.compress(XDA) + bz2.compress(ZEROS) * 100, "100 times"),
    "xz bomb": (lambda: lzma.compress(XDA) + lzma.compress(ZEROS, preset=0) * 100, "100 times"),
    "zip bomb": (lambda: zipped({"a": ZEROS * 9}), "100 times"),
    "zip of bzip2": (lambda: zipped({"a": XDA}, zipfile.ZIP_BZIP2), "Deflate"),
    "huge chip": (lambda: re.sub(rb"(Cols|Rows)=\d", rb"\1=8192", TEXT), "states 35 cells"),
    "endless sections": (lambda: TEXT + b"[A] NumberCells=0 CellHeader=\n" * 10**5, "section"),
    "long header": (lambda: XDA[:20] + struct.pack("<i", MANY) + b"\n" * MANY, "limit"),
    "many parameters": (lambda: CALVIN[:41] + bytes(12) + ints(MANY) + ZEROS, "limit"),
    "many headers": (lambda: CALVIN[:41] + bytes(16) + (ints(1) + bytes(20)) * 10**5, "limit"),
    "many brackets": (lambda: b"[CDF]" + b"\n[" * MANY, "Rows"),
    "many cells": (lambda: CDF + b"\nCell1=" * MANY, "lacks cells"),
    "many columns": (lambda: b"probeset_id\tprobeset_list" + b"\t" * MANY + b"\n", "limit"),
    "many chip types": (lambda: PGF_HEAD + b"#%chip_type=a\n" * 1000, "limit"),
    "wide names": (
        lambda: b"probeset_id\tprobeset_list\n" + b"a" * 201 + b"\t" + b"1 " * 1_400_000 + b"\n",
        "longer than 200",
    ),
    "R sequence": (lambda: r_file(r_sequence(2e9)), "limit"),
    "R nesting": (lambda: r_file(ints(19, 1) * 10**5), "corrupt"),
    "R list": (lambda: r_file(ints(19, 2**31 - 1)), "corrupt"),
    "R bytecode": (lambda: r_file(ints(21, 2**31 - 1, 254, 2**31 - 1)), "corrupt"),
    "tar name": (lambda: tar_header("a", tarfile.GNUTYPE_LONGNAME, 2**40), "limit"),
    "tar loop": (lambda: tar_header("a") + tar_header("b", size=-512), "corrupt"),
    "tar sparse": (lambda: tar_header("a", tarfile.GNUTYPE_SPARSE), "sparse"),
    "tar links": (
        lambda: (
            packages.tar({"a": ZEROS})[: 512 + len(ZEROS)]
            + tar_header("b", tarfile.LNKTYPE, link="a") * 200
            + bytes(1024)
        ),
        "limits",
    ),
    "bundle shape": (lambda: npy((2**40,)), "size"),
    "bundle nesting": (lambda: zipped({"header.json": "[" * 10**5}), "damaged"),
    "database view": (
        lambda: with_database(
            f"CREATE VIEW probes AS {ENDLESS.format('')} SELECT i probe_id, i gene_id FROM n"
        ),
        "not authorized",
    ),
    "database formula": (
        lambda: with_database("CREATE TABLE probes (probe_id, gene_id AS (zeroblob(1e9)))"),
        "computed",
    ),
    "join": (
        lambda: with_database(
            "CREATE TABLE genes (_id, gene_id); CREATE TABLE gene_info (_id, symbol);"
            f"{ENDLESS.format('LIMIT 5000')} INSERT INTO genes SELECT 1, i FROM n;"
            "INSERT INTO gene_info SELECT * FROM genes"
        ),
        "interrupted",
    ),
}
READERS = {
    "tar": read_archive,
    "bundle": read_saved,
    "database": gene_names.read_gene_package,
    "join": gene_names.read_symbol_package,
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_files_are_refused_at_once(tmp_path, name):
    make, cause = HOSTILE[name]
    (path := tmp_path / "file").write_bytes(make())
    with bounded(100), pytest.raises(InputError) as refusal:
        READERS.get(name.split()[0], describe)(path)
    assert cause in str(refusal.value).replace(str(path), "")


def test_r_vectors_in_compact_form_or_with_gaps():
    assert r_data.parse(r_file(r_sequence(3)))["acdf"].value.tolist() == [1, 2, 3]
    gaps = r_data.parse(r_file(packages.r_vector([1, -(2**31)])))["acdf"]
    np.testing.assert_array_equal(gaps.value, [1, np.nan])
    factor = packages.r_vector([1, 0], levels=packages.r_vector(["a", "b"]))
    with pytest.raises(InputError, match="level"):
        r_data.texts(r_data.parse(r_file(factor))["acdf"])


def test_links_are_followed_inside_an_archive(tmp_path):
    links = tar_header("d/early", tarfile.SYMTYPE, link="../a")
    links += tar_header("outside", tarfile.SYMTYPE, link=__file__)
    (tmp_path / "a").write_bytes(gzip.compress(links + packages.tar({"a": b"1"})))
    assert read_archive(tmp_path / "a") == {"a": b"1", "d/early": b"1", "outside": b""}


def test_a_pgf_is_the_same_in_pieces(tmp_path, monkeypatch):
    packages.write_library(tmp_path, simulate_chip(40, 40, probes_per_set=6))
    whole = vars(pgf.read_pgf(tmp_path / "chip.pgf"))
    monkeypatch.setattr(pgf, "_PIECE", 7)
    monkeypatch.setattr(pgf, "_SCAN", 500)
    np.testing.assert_equal(vars(pgf.read_pgf(tmp_path / "chip.pgf")), whole)


def test_a_clf_cut_inside_its_last_number(tmp_path):
    (tmp_path / "a").write_text("#\n#%header0=probe_id\tx\ty\n1\t0\t1\n2\t0\t1")
    with pytest.raises(InputError, match="truncated"):
        pgf.read_clf(tmp_path / "a")
