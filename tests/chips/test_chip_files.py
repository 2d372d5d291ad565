"""The CDF, probe table and FASTA readers."""

import gzip
import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rdn
from rdn import InputError
from rdn.io import (
    read_cdf,
    read_probe_table,
    read_targets,
    write_probe_table,
    write_targets,
)
from rdn.io.affymetrix import cdf_text, cdf_xda
from rdn.simulation import simulate_chip
from tests.support import packages

CHIP = simulate_chip(4, 6, probes_per_set=3)
VERSIONS = {"text": cdf_text, "xda": cdf_xda}
FILES = {"text": cdf_text.serialize(CHIP.layout()), "xda": packages.xda_cdf(CHIP.layout())}
LAYOUT_FIELDS = ("rows", "cols", "probesets", "probeset", "x", "y", "is_pm")


def assert_same(first, second, names):
    for name in names:
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), name)


def test_real_cdfs_agree_with_affyio(affy):
    expected = pd.read_csv(affy / "formats/expected_cdf.tsv", sep="\t", index_col=0)
    found = rdn.inspect([affy / "formats" / path for path in expected.index])
    renamed = {"probe_sets": "n_probesets", "pm_probes": "n_pm", "mm_probes": "n_mm"}
    assert (
        found.rename(columns=renamed)[expected.columns].values.tolist() == expected.values.tolist()
    )


def test_real_text_and_xda_cdf_are_the_same(affy):
    text, xda = (
        read_cdf(affy / f"formats/test3/Test3.{end}") for end in ("text.CDF.gz", "xda.CDF")
    )
    assert_same(text, xda, LAYOUT_FIELDS)


@pytest.mark.parametrize("name", ["Axiom_v4_test_xda.r1.cdf", "Axiom_v6_test_ascii.r1.cdf"])
def test_genotyping_layouts_are_refused(affy, name):
    with pytest.raises(InputError, match="genotyping"):
        read_cdf(affy / "formats/genotyping" / name)


def test_real_zipped_probe_table(affy):
    table = read_probe_table(affy / "formats/sequences/RN-U34_probe_tab.zip")
    first = (
        table.probesets[table.probeset[0]],
        table.x[0],
        table.y[0],
        table.position[0],
        table.sequence[0].decode(),
    )
    assert first == ("A03913cds_s_at", 102, 40, 1014, "CGTCTCTCACATCTTGCAGAAAGCA")


@pytest.mark.parametrize("version", VERSIONS)
def test_cdf_round_trip(tmp_path, version):
    (tmp_path / "a.gz").write_bytes(gzip.compress(FILES[version]))
    assert_same(read_cdf(tmp_path / "a.gz"), CHIP.layout(), LAYOUT_FIELDS)


@pytest.mark.parametrize(("version", "padding"), [(2, 4), (3, 6), (4, 6)])
def test_later_xda_versions(version, padding):
    head = struct.pack("<ii", 67, version)
    if version == 4:
        head += struct.pack("<i2s32xBi7si4s", 2, b"id", 2, 7, b"Chip.r1", 4, b"Chip")
    head += struct.pack("<HHiii64s", 9, 8, 1, 0, 0, b"set_at")
    unit = struct.pack(f"<HBiiiiBiiBBii64s{padding}x", 1, 2, 1, 1, 2, 1, 2, 1, 2, 2, 2, 0, 0, b"")
    unit += struct.pack("<iHHicc4xiHHicc4x", 0, 8, 7, 0, b"g", b"G", 0, 8, 6, 0, b"c", b"G")
    layout = cdf_xda.parse(head + struct.pack("<i", len(head) + 4) + unit)
    assert (layout.rows, layout.cols, layout.probesets.tolist()) == (8, 9, ["set_at"])
    assert (layout.y.tolist(), layout.is_pm.tolist()) == ([6, 7], [True, False])
    assert layout.chip_type == ("Chip" if version == 4 else None)


def test_text_cdf_columns_are_found_by_name():
    data = cdf_text.serialize(CHIP.layout()).replace(b"\tFEAT", b"\tPLEN\tFEAT")
    assert_same(cdf_text.parse(data.replace(b"\tN\t", b"\tN\t\t")), CHIP.layout(), LAYOUT_FIELDS)


@pytest.mark.parametrize("version", VERSIONS)
def test_truncated_cdf(version):
    data = FILES[version]
    for size in range(0, len(data) - 20, 7):
        with pytest.raises(InputError):
            VERSIONS[version].parse(data[:size])


@pytest.mark.parametrize("version", VERSIONS)
@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=4))
def test_changed_bytes_give_cells_on_the_chip_or_a_refusal(version, changes):
    data = bytearray(FILES[version])
    for place, byte in changes:
        data[int(place * len(data))] = byte
    try:
        layout = VERSIONS[version].parse(bytes(data))
    except InputError:
        return
    assert layout.x.max() < layout.cols
    assert layout.y.max() < layout.rows


@pytest.fixture
def resave(tmp_path):
    """Read the probe table after `change` has rewritten its text."""

    def resave(change):
        path = tmp_path / "table"
        write_probe_table(path, CHIP.probe_table())
        changed = change(path.read_text())
        path.write_bytes(changed if isinstance(changed, bytes) else changed.encode())
        return read_probe_table(path)

    return resave


def by_line(change):
    return lambda text: "".join(change(n, row) + "\n" for n, row in enumerate(text.splitlines()))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.lower(),
        lambda text: text.replace("\t", ";"),
        lambda text: text.replace("\t", ", "),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\n\t\t\r\n\r\n"),
        lambda text: text.replace("Set Name", "Set ID"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
        lambda text: "Probe set name list, Müller lab\n\n".encode("cp1252") + text.encode(),
        by_line(lambda n, row: ",".join(f'"{cell}"' for cell in row.split("\t"))),
        by_line(lambda n, row: "\t".join(row.split("\t")[::-1])),
        by_line(lambda n, row: f"{n or 'Serial Order'}\t{row}"),
        by_line(lambda n, row: f"{n}\t{row}" if n else row.replace(" ", ".")),
    ],
)
def test_probe_table_as_people_save_it(resave, change):
    fields = ("probesets", "probeset", "x", "y", "position", "sequence", "antisense")
    assert_same(resave(change), CHIP.probe_table(), fields)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("Probe Y", "Why"), "columns: Probe Y"),
        (lambda text: text.replace("Target Strandedness", "X"), "two columns"),
        (lambda text: text[:-25], "line 13 has 5 of 6"),
        (lambda text: text.splitlines()[0], "no rows"),
        (lambda text: text + "a_at\t-1\t2\t3\tACGT\tAntisense", "line 14: Probe X is '-1'"),
        (lambda text: text + "a_at\t1\t2\t1.000\tACGT\tAntisense", "Position is '1.000'"),
        (lambda text: text + "a_at\t1\t2\t3\tAC7T\tAntisense", "not a DNA sequence"),
        (lambda text: text + "\t1\t2\t3\tACGT\tAntisense", "Name is ''"),
    ],
)
def test_bad_probe_table(resave, change, cause):
    with pytest.raises(InputError, match=cause):
        resave(change)


@pytest.mark.parametrize("name", ["targets", "targets.gz"])
def test_fasta_round_trip_leaves_no_index(tmp_path, name):
    write_targets(tmp_path / name, CHIP.targets())
    assert read_targets(tmp_path / name) == CHIP.targets()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_untidy_fasta(tmp_path):
    text = "\r\n>a_at note\r\nac\r\ngtac\r\n\r\nn\r\n>empty\r\n>exemplar:X-1:AFFX-b/3_at; c:d\r\nTT"
    (tmp_path / "f").write_bytes(text.encode())
    assert read_targets(tmp_path / "f").sequences == {"a_at": "ACGTACN", "AFFX-b/3_at": "TT"}
