"""Telling genes from controls."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import rdn
from rdn.chip import load_chip
from rdn.chip.probeset_types import probeset_types
from rdn.normalization.quality.raw_scan import CONTROLS, sets_named
from tests.support import packages

CATEGORIES = {
    "control->bgp->antigenomic": "background_control",
    "normgene->intron": "negative_control",
    "normgene->exon": "positive_control",
    "control->affx->polya_spike": "spike_control",
    "rescue->FLmRNA->unmapped": "other_control",
    "reporter": "other_control",
    "main->junctions": "gene",
}


@pytest.mark.parametrize("kind", ["gene", "hta", "clariom", "PGF", "probe table"])
def test_probe_set_types_on_every_kind_of_chip(study, tmp_path, kind):
    path, stated = tmp_path / "chip", list(CATEGORIES)
    if kind == "PGF":
        packages.write_library(path, study.simulated, categories=stated)
    elif kind == "probe table":
        cells = ["category", *np.repeat(stated + ["main"] * 583, 11)]
        lines = zip(study.table.read_text().splitlines(), cells, strict=True)
        path.write_text("".join(f"{line}\t{cell}\n" for line, cell in lines))
    else:
        path.write_bytes(
            packages.design_package("pd.a", study.simulated, kind=kind, categories=stated)
        )
    chip = load_chip(path)
    assert chip.probeset_type.tolist() == [*CATEGORIES.values()] + ["gene"] * 583
    assert np.flatnonzero(chip.is_control).tolist() == [0, 1, 2, 3, 4, 5]
    np.testing.assert_array_equal(chip.sequences, study.simulated.chip().sequences)
    if kind in ("hta", "clariom"):
        np.testing.assert_array_equal(chip.probesets, study.simulated.probesets)


def test_categories_that_are_phrases():
    expected = {
        "Intronic normalization control (Negative Control)": "negative_control",
        "Exonic normalization control (Positive Control)": "positive_control",
        "Antigenomic background control": "background_control",
        "ERCC (External RNA Controls Consortium) step control": "spike_control",
        "Some other control": "other_control",
        "main///normgene->exon": "gene",
    }
    numbers = np.arange(len(expected)).astype(str)
    assert probeset_types(numbers, list(expected)).tolist() == list(expected.values())


def test_hybridization_controls_with_numbers_for_names_are_known_by_their_probes(affy):
    chip = load_chip(affy / "chip_clariom_s")
    numbered = replace(chip, probesets=np.arange(len(chip.probesets)).astype(str))
    for pattern, _ in CONTROLS.values():
        named = set(sets_named(pattern, chip))
        second_design = {k for k in named if "-r2-" in chip.probesets[k]}
        assert set() < second_design <= set(sets_named(pattern, numbered)) <= named


def test_a_generic_pd_package_is_named_as_such(tmp_path):
    script = "CREATE TABLE featureSet1 (fsetid, man_fsetid); CREATE TABLE mps1pm (fsetid, fid);"
    files = {"inst/extdata/pd.a.sqlite": packages.database(script)}
    (tmp_path / "chip").write_bytes(packages.package("pd.a", files))
    with pytest.raises(rdn.InputError, match=r"generic pd package.*cdf and probe packages"):
        load_chip(tmp_path / "chip")


def test_probe_set_types_by_name():
    expected = {
        "1007_s_at": "gene",
        "ERCC1": "gene",
        "TC0100006437.hg.1": "gene",
        "AFFX-r2-Ec-bioB-3_at": "spike_control",
        "AFFX-CreX-5_at": "spike_control",
        "AFFX-HUMGAPDH/M33197_M_at": "positive_control",
        "AFFX-Nonspecific-GC03_at": "background_control",
        "AFFX-YEL018w/_at": "other_control",
        "RPTR-Sc-A00196-1_s_at": "other_control",
    }
    assert probeset_types(np.array(list(expected))).tolist() == list(expected.values())


def test_real_clariom_s_types_also_follow_from_the_names(affy):
    chip = load_chip(affy / "chip_clariom_s")
    assert Counter(chip.probeset_type.tolist()) == {  # As SQL counts them.
        "gene": 24_003,
        "positive_control": 2197,
        "negative_control": 612,
        "other_control": 246,
        "spike_control": 108,
        "background_control": 23,
    }
    np.testing.assert_array_equal(probeset_types(chip.probesets), chip.probeset_type)


def test_a_control_represents_no_gene(study, tmp_path):
    text = study.table.read_text().replace("\n001_at", "\nAFFX-GAPDH_3_at")
    study.table.write_text(text.replace("\n003_at", "\nAFFX-ACTB_3_at"))
    rows = ["ID\tsymbol", "AFFX-GAPDH_3_at\tGAPDH", "002_at\tGAPDH", "AFFX-ACTB_3_at\tACTB"]
    (table := tmp_path / "genes.tsv").write_text("\n".join(rows))
    found = rdn.normalize(study.cel, chip=study.table, method="rma", annotation=table).var
    assert found.index[found.represents_gene].tolist() == ["002_at"]
