"""Folders with the files of more than one chip, and what is said of many files at once."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import rdn
from rdn import InputError
from rdn.io import read_cel, write_cel, write_probe_table
from rdn.simulation import simulate_chip
from tests.support import packages


def test_each_type_of_array_gets_its_own_chip_s_files(study, tmp_path):
    rdn.simulate(tmp_path / "b", arrays=3, rows=100, cols=130, seed=9)
    others, table = sorted((tmp_path / "b/cel").iterdir()), tmp_path / "Other_probe_tab"
    write_probe_table(table, simulate_chip(100, 130, seed=9).probe_table())
    for path in others:
        write_cel(path, replace(read_cel(path), chip_type="Other"))
    alone = {
        "Sim": rdn.normalize(study.cels, chip=study.chip, method="rma"),
        "Other": rdn.normalize(others, chip=table, method="rma"),
    }
    shutil.copy(table, study.chip)
    for chip in (study.chip, [study.cdf, table]):
        both = rdn.normalize([*study.cels, *others], chip=chip, method="rma")
        for name, result in alone.items():
            np.testing.assert_array_equal(both[name].X, result.X)
    one = rdn.normalize(study.cels, chip=study.chip, method="rma")
    np.testing.assert_array_equal(one.X, alone["Sim"].X)


def test_one_cause_is_given_once(study):
    for path in study.cels[1:]:
        path.write_bytes(b"nothing")
    with pytest.raises(InputError) as error:
        rdn.normalize(study.cel, chip=study.chip, method="rma")
    assert str(error.value).count("no known format") == 1
    assert all(path.name in str(error.value) for path in study.cels[1:])


def test_a_folder_is_inspected_by_what_it_holds(study, tmp_path):
    (study.cel / "sheet.tsv").write_text("sample\tclass\na\tx\n")
    found = rdn.inspect([study.cel, study.chip])
    assert found.index.tolist() == list(map(str, [*study.cels, *sorted(study.chip.iterdir())]))
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no CEL files or chip files"):
        rdn.inspect(tmp_path / "empty")


def test_genes_without_symbols_are_explained(study, services, caplog):
    pairs = [(name, str(n + 1)) for n, name in enumerate(study.simulated.probesets.tolist())]
    (study.chip / "sim.db_1.0.tar.gz").write_bytes(packages.gene_package("sim", pairs))
    found = rdn.normalize(study.cel, chip=study.chip, method="rma")
    assert set(found.var.symbol) == {""}
    assert "no symbols, which are in another package. Add org.Hs.eg.db to --chip" in caplog.text
