from dataclasses import fields, replace

import numpy as np
import pytest

from rdn import InputError
from rdn.chip import Chip, dna, load_chip, names
from rdn.chip.assemble import assemble_chip
from rdn.io import read_cdf, read_probe_table, read_targets, write_probe_table
from rdn.simulation import simulate_chip
from tests.support import packages, plain

SMALL = simulate_chip(20, 24, probes_per_set=20, seed=3)


def assert_same_chip(first, second, *, but=()):
    for name in {field.name for field in fields(Chip)} - set(but):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), name)


def stretches(chip, transcripts):
    """Each probe's stretch of transcript, from its middle to that of its set's last probe."""
    for k, transcript in enumerate(transcripts):
        probes = range(chip.starts[k], chip.starts[k + 1])
        middles = [transcript.index(dna.decode(chip.sequences[j])) + 12 for j in probes]
        yield from (transcript[middle : max(middles) + 1] for middle in middles)


def test_amplification_design_from_targets():
    chip = SMALL.chip()
    between = stretches(chip, SMALL.targets().sequences.values())
    expected = [plain.dinucleotide_counts(each) for each in between]
    np.testing.assert_array_equal(chip.to_three_prime.T, expected)


def test_amplification_design_from_the_table_fills_gaps_with_the_mean():
    chip = SMALL.chip(with_targets=False)
    mean = sum(plain.dinucleotide_counts(dna.decode(each)) for each in chip.sequences)
    shown = np.full_like(SMALL.transcripts, dna.UNKNOWN_BASE)
    for k, start in np.ndenumerate(SMALL.starts):
        shown[k[0], start : start + 25] = SMALL.sequences[k]
    for row, between in zip(
        chip.to_three_prime.T, stretches(chip, map(dna.decode, shown)), strict=True
    ):
        known = plain.dinucleotide_counts(between)
        unknown = len(between) - 1 - known.sum()
        np.testing.assert_allclose(row, known + unknown * mean / mean.sum(), atol=1e-4)


def test_real_probes_missing_from_their_target_get_no_position(affy):
    folder = affy / "formats/sequences"
    chip = load_chip([folder / "MG-U74A_probe", folder / "MG-U74A_target"])
    assert (chip.chip_type, chip.has_position.sum(), chip.not_in_target.sum()) == (
        "MG-U74A",
        381,
        147,
    )
    assert not chip.to_three_prime[:, chip.not_in_target].any()


def test_sets_without_a_target_use_the_table():
    targets = SMALL.targets()
    del targets.sequences[SMALL.probesets[0]]
    chip = assemble_chip("Sim", table=SMALL.probe_table(), targets=targets)
    from_table = SMALL.chip(with_targets=False)
    np.testing.assert_array_equal(chip.to_three_prime[:, :20], from_table.to_three_prime[:, :20])
    np.testing.assert_array_equal(chip.to_three_prime[:, 20:], SMALL.chip().to_three_prime[:, 20:])


def test_a_set_that_merges_transcripts_gets_no_positions():
    layout = SMALL.layout()
    merged = replace(layout, probeset=np.maximum(layout.probeset, 1))
    chip = assemble_chip("Sim", layout=merged, table=SMALL.probe_table())
    assert chip.has_sequence.all()
    np.testing.assert_array_equal(chip.has_position, chip.probeset_index > 0)


def test_order_and_repeats_in_the_table_do_not_matter(study):
    expected = load_chip(study.table)
    header, *rows = study.table.read_text().splitlines()
    study.table.write_text("\n".join([header, *rows[::-1], *rows[:5]]))
    assert_same_chip(load_chip(study.table), expected)
    assert_same_chip(load_chip([study.table, study.cdf]), expected, but=("rows", "cols"))


def test_cache_gives_the_same_chip_and_survives_damage(study, tmp_path, monkeypatch):
    monkeypatch.setenv("RDN_CACHE", str(tmp_path / "cache"))
    expected = assemble_chip(
        "Sim",
        layout=read_cdf(study.cdf),
        table=read_probe_table(study.table),
        targets=read_targets(study.fasta),
    )
    for _ in range(2):
        assert_same_chip(load_chip(study.chip), expected)
    (entry,) = (tmp_path / "cache").iterdir()
    data = entry.read_bytes()
    entry.write_bytes(data[: len(data) // 2] + b"junk" + data[len(data) // 2 + 4 :])
    assert_same_chip(load_chip(study.chip), expected)
    monkeypatch.setenv("RDN_CACHE", str(study.cdf / "cannot exist"))
    assert_same_chip(load_chip(study.chip), expected)


def test_chip_type_comes_from_the_cdf_then_the_file_name(study):
    assert load_chip(study.cdf.rename(study.chip / "Other.cdf")).chip_type == "Sim"
    (study.chip / "HG-X (1).CDF").write_bytes(packages.xda_cdf(SMALL.layout()))
    assert load_chip(study.chip / "HG-X (1).CDF").chip_type == "HG-X"
    assert load_chip(study.table, chip_type="Mine").chip_type == "Mine"


def test_chip_type_outweighs_the_name_in_a_cdf(study):
    assert load_chip(study.chip, chip_type="Mine").chip_type == "Mine"


def test_u95_version_follows_the_sets_not_the_name():
    assert names.u95_version("HG-U95A", ["1000_at", "160020_at"]) == "HG_U95Av2"
    assert names.u95_version("HG-U95Av2", ["119_at"]) == "HG_U95A"
    assert names.u95_version("Other", ["119_at"]) == "Other"


def test_chip_folder_ignores_strays_but_not_damage(study):
    (study.chip / "Sim.annot.csv").write_text('"Probe Set ID","Gene Symbol"\n"1_at","A"\n')
    assert load_chip(study.chip).has_sequence.all()
    study.cdf.write_bytes(b"\x1f\x8b\x08")
    with pytest.raises(InputError, match=r"Sim\.CDF: truncated"):
        load_chip(study.chip)


def test_real_cdf_with_an_internal_name(affy):
    assert load_chip(affy / "formats/hu6800").chip_type == "Hu6800"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("MG_U74A", "mg-u74a", True),
        ("HG_U95A", "HG-U95Av2", True),
        ("MG_U74A", "MG_U74Av2", False),
        ("HG-U133A", "HG-U133A_2", False),
        ("HG-U133A_tag", "hgu133a", True),
        ("U133_X3Pa520049", "U133_X3P", True),
        ("HG_U95A", "HG_U95B", False),
    ],
)
def test_compatible_types(first, second, expected):
    assert names.compatible(first, second) is expected


@pytest.mark.parametrize("name", ["Other_probe_tab", "Sim_probe_tab"])
def test_table_of_another_chip_of_the_same_size_is_refused(study, name):
    write_probe_table(study.chip / name, simulate_chip(100, 130, seed=9).probe_table())
    with pytest.raises(InputError, match=f"{name}: is not for Sim"):
        load_chip([study.cdf, study.chip / name])


def test_targets_of_another_chip_are_refused(study):
    study.fasta.write_text(study.fasta.read_text().replace("_at;", "_s_at;"))
    with pytest.raises(InputError, match="Sim_target: is not for Sim"):
        load_chip(study.chip)


def test_ambiguous_or_missing_chip_files(study):
    write_probe_table(study.chip / "second", SMALL.probe_table())
    with pytest.raises(InputError, match="both a probe table"):
        load_chip(study.chip)
    with pytest.raises(InputError, match="no CDF, PGF, probe table"):
        load_chip(study.fasta)
    with pytest.raises(InputError, match="is a CEL version 4 file"):
        load_chip(study.cels[0])
