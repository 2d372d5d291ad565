"""Chips that are found by themselves, and rdn chips."""

import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import rdn
from rdn import InputError
from rdn.chip import library, names
from rdn.download.bioconductor import Repository, kept_packages
from tests.support import packages

CDF, PROBE = "simcdf_2.18.0.tar.gz", "simprobe_2.18.0.tar.gz"


def start(*arguments):
    command = [sys.executable, "-m", "rdn", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def test_packages_give_the_result_of_the_vendors_files_and_are_fetched_once(study, bioconductor):
    found = rdn.normalize(study.cel)
    np.testing.assert_array_equal(found.X, rdn.normalize(study.cel, chip=study.table).X)
    assert found.var.symbol.tolist()[:4] == ["G1", "G1", "G2 /// G10", "G3"]
    assert found.var.entrez.tolist()[2::587] == ["2 /// 10", ""]
    assert len(bioconductor.downloads()) == 4
    bioconductor.requests.clear()
    np.testing.assert_array_equal(rdn.normalize(study.cel).X, found.X)
    assert not bioconductor.requests


def test_own_chip_files_mean_no_downloads(study, bioconductor):
    assert "symbol" not in rdn.normalize(study.cel, chip=study.chip, method="rma").var
    assert not bioconductor.requests
    assert "symbol" in rdn.normalize(study.cel, chip=study.chip, method="rma", genes=True).var


def test_offline_advice_works_when_followed(study, monkeypatch, tmp_path):
    monkeypatch.setenv("RDN_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "cache/packages"
    with pytest.raises(InputError, match=f"(?s)into {folder}:.*simcdf_.*simprobe_.*simprobe.html"):
        rdn.normalize(study.cel)
    folder.mkdir(parents=True)
    (folder / CDF).write_bytes(packages.cdf_package("sim", study.simulated))
    assert rdn.normalize(study.cel, method="rma").n_vars == 590
    with pytest.raises(InputError, match=r":\n  simprobe_\S+ from \S+\nOr run"):
        rdn.normalize(study.cel)
    (folder / PROBE).write_bytes(packages.probe_package("sim", study.simulated))
    found = rdn.normalize(study.cel)
    assert "sim.db_*.tar.gz" in found.uns["rdn"]
    with pytest.raises(InputError, match="needs gene names"):
        rdn.normalize(study.cel, genes=True)


def test_a_wrong_checksum_keeps_nothing(study, services):
    services.publish("simcdf", packages.cdf_package("sim", study.simulated), md5="0" * 32)
    with pytest.raises(InputError, match="does not have the checksum"):
        rdn.normalize(study.cel)
    assert not kept_packages()


def test_a_package_without_a_stated_checksum_is_checked_by_its_content(study, services):
    whole = packages.cdf_package("sim", study.simulated)
    for wrong in (
        whole[:-5],
        b"<html>Sorry</html>",
        packages.cdf_package("other", study.simulated),
    ):
        services.publish("simcdf", wrong, md5=False)
        with pytest.raises(InputError, match="cannot be downloaded"):
            rdn.fetch_chips("Sim")
        assert not kept_packages()
    services.publish("simcdf", whole, md5=False)
    assert rdn.fetch_chips("Sim").files.tolist() == ["simcdf"]


def test_what_bioconductor_lacks_is_asked_for_once(study, services):
    services.publish("simcdf", packages.cdf_package("sim", study.simulated))
    assert list(library.files_for("Sim", Repository())) == ["layout"]
    services.requests.clear()
    assert list(library.files_for("Sim", Repository())) == ["layout"]
    record = rdn.normalize(study.cel).uns["rdn"]
    assert "no package sim.db" in record
    assert "hybridization" in json.loads(record)["steps_left_out"]
    assert not services.requests
    services.publish("simprobe", packages.probe_package("sim", study.simulated))
    assert rdn.fetch_chips("Sim").files.tolist() == ["simcdf simprobe"]


@pytest.mark.parametrize("mishaps", [[503, 429], ["cut"] * 4, ["cut", 502, "cut"]])
def test_downloads_outlast_busy_servers_and_broken_connections(bioconductor, mishaps):
    bioconductor.mishaps[PROBE] = list(mishaps)
    assert rdn.fetch_chips("Sim").values.tolist() == [
        ["sim", "Bioconductor", True, "simcdf simprobe"]
    ]
    assert bioconductor.downloads().count(PROBE) == len(mishaps) + 1


@pytest.mark.parametrize(("mishaps", "cause"), [([503] * 3, "503"), ([403], "403")])
def test_half_a_chip_is_not_taken_for_the_whole(study, bioconductor, mishaps, cause):
    bioconductor.mishaps[PROBE] = list(mishaps)
    with pytest.raises(InputError, match=f"HTTP {cause}"):
        rdn.normalize(study.cel)
    assert rdn.normalize(study.cel).var.probes_with_sequence.min() == 11


def test_an_error_page_is_no_index(study, services):
    services.files["/archive/VIEWS"] = b"<html>Please log in to this network</html>"
    with pytest.raises(InputError, match="not Bioconductor's list"):
        rdn.normalize(study.cel)


def test_a_chip_that_bioconductor_lacks(study, services):
    services.publish("othercdf", b"")
    with pytest.raises(InputError, match=r"no package for Sim.*--chip"):
        rdn.normalize(study.cel)


def test_a_killed_download_and_two_runs_at_once_leave_a_sound_cache(bioconductor):
    halfway, killed = threading.Event(), threading.Event()
    bioconductor.mishaps[PROBE] = [lambda: (halfway.set(), killed.wait(60))]
    run = start("chips", "fetch", "Sim")
    assert halfway.wait(60)
    run.kill(), run.wait(), killed.set()
    assert list(kept_packages()) == ["simcdf"]
    bioconductor.requests.clear()
    runs = [start("chips", "fetch", "Sim") for _ in range(2)]
    assert [each.wait() for each in runs] == [0, 0]
    assert bioconductor.downloads().count(PROBE) == 1
    assert not list(Path(os.environ["RDN_CACHE"]).rglob("*.part"))


def test_fetching_ahead_by_cel_files(cli, study, bioconductor):
    assert cli("chips").out.endswith(": 0\n")
    assert "simcdf simprobe" in cli("chips", "list", "--available").out
    assert cli("chips", "fetch", study.cel).out.endswith(": 1\n")
    bioconductor.files.clear()
    assert rdn.normalize(study.cel).var.symbol.iloc[0] == "G1"


def test_added_files_come_first_and_can_be_removed(cli, study, bioconductor):
    expected = rdn.normalize(study.cel, chip=study.table)
    renamed = study.table.rename(study.table.with_name("probes.txt"))
    assert "added" in cli("chips", "add", renamed, "--chip-type", "Sim").out
    renamed.unlink()
    np.testing.assert_array_equal(rdn.normalize(study.cel).X, expected.X)
    assert not bioconductor.requests
    assert cli("chips", "remove", "sim").out.endswith(": 0\n")
    assert "no files were added" in cli("chips", "remove", "sim").error


def test_an_entry_cannot_remove_a_file_outside_its_folder(cli, study, bioconductor, tmp_path):
    cli("chips", "add", study.table, "--chip-type", "Sim")
    (entry,) = (tmp_path / "cache/added").glob("*.json")
    entry.write_text(json.dumps(json.loads(entry.read_text()) | {"files": [str(study.table)]}))
    assert "outside its folder" in cli("chips", "remove", "sim").error
    assert study.table.exists()


REAL_PACKAGES = """
    hgu95acdf hgu95aprobe hgu95av2cdf hgu95av2probe pd.hg.u95av2 hgu133plus2cdf hgu133plus2probe
    hgu133plus2.db hgu133plus2hsentrezgcdf hugene10stv1cdf hugene10stv1probe pd.hugene.1.0.st.v1
    pd.huex.1.0.st.v2 pd.hugene.2.0.st pd.hta.2.0 pd.clariom.s.human test3cdf pd.x.laevis.2
    pd.ragene.1.1.st.v1 pd.aragene.1.0.st pd.clariom.s.mouse.ht pd.mta.1.0 mirna20cdf pd.mirna.2.0
    pd.mirna.4.0 mirna102xgaincdf u133aaofav2cdf mu19ksubacdf u133x3pcdf u133x3pprobe pd.u133.x3p
    xenopuslaeviscdf xenopuslaevisprobe hgu133acdf hgu133aprobe primeviewcdf primeviewprobe
"""


@pytest.mark.parametrize(
    ("chip_type", "expected", "genes"),
    [
        ("HG_U95A", "hgu95acdf hgu95aprobe", "hgu95a.db"),
        ("HG_U95Av2", "hgu95av2cdf hgu95av2probe", "hgu95av2.db"),
        ("HG-U133_Plus_2", "hgu133plus2cdf hgu133plus2probe", "hgu133plus2.db"),
        ("HuGene-1_0-st-v1", "pd.hugene.1.0.st.v1", "hugene10sttranscriptcluster.db"),
        ("HuGene-2_0-st", "pd.hugene.2.0.st", "hugene20sttranscriptcluster.db"),
        ("HuEx-1_0-st-ta1", "pd.huex.1.0.st.v2", "huex10sttranscriptcluster.db"),
        ("HTA-2_0", "pd.hta.2.0", "hta20transcriptcluster.db"),
        ("Clariom_S_Human", "pd.clariom.s.human", "clariomshumantranscriptcluster.db"),
        ("Test3", "test3cdf", "test3.db"),
        ("X_laevis_2", "pd.x.laevis.2", "xlaevis2.db"),
        ("RaGene-1_1-st", "pd.ragene.1.1.st.v1", "ragene11sttranscriptcluster.db"),
        ("AraGene-1_0-st", "pd.aragene.1.0.st", "aragene10sttranscriptcluster.db"),
        ("Clariom_S_Mouse_HT", "pd.clariom.s.mouse.ht", "clariomsmousehttranscriptcluster.db"),
        ("Clariom_D_Mouse", "pd.mta.1.0", "mta10transcriptcluster.db"),
        ("miRNA-2_0", "pd.mirna.2.0", "mirna20.db"),
        ("miRNA-4_0", "pd.mirna.4.0", "mirna40.db"),
        ("miRNA-1_0_2Xgain", "mirna102xgaincdf", "mirna102xgain.db"),
        ("U133AAofAv2", "u133aaofav2cdf", "hthgu133a.db"),
        ("Mu19KsubA", "mu19ksubacdf", "mu19ksuba.db"),
        ("U133_X3Pa520049", "u133x3pcdf u133x3pprobe", "u133x3p.db"),
        ("Xenopus_laevis", "xenopuslaeviscdf xenopuslaevisprobe", "xlaevis.db"),
        ("HG-U133A_tag", "hgu133acdf hgu133aprobe", "hgu133a.db"),
        ("PrimeView", "primeviewcdf primeviewprobe", "hgu219.db"),
    ],
)
def test_package_names(chip_type, expected, genes, services):
    assert library.packages_for(chip_type, REAL_PACKAGES.split()) == expected.split()
    assert names.gene_package(chip_type) == genes
    assert not names.refusal(chip_type)
    if chip_type not in ("Test3", "X_laevis_2"):  # Their names do not show what they lack.
        with pytest.raises(InputError, match="cannot be downloaded") as refusal:
            rdn.fetch_chips(chip_type)
        assert re.findall(r"(\S+)_\*\.tar", str(refusal.value)) == expected.split()


def test_a_variants_own_packages_come_first():
    own = ["hgu133atagcdf", "hgu133atagprobe"]
    assert library.packages_for("HG-U133A_tag", [*REAL_PACKAGES.split(), *own]) == own


@pytest.mark.parametrize(
    ("kind", "types"),
    [
        (
            "SNP",
            "Mapping250K_Nsp Mapping10K_Xba142 GenomeWideSNP_6 CytoScanHD_Array Axiom_GW_Hu_SNP",
        ),
        ("tiling", "Hs_PromPR_v02 Hs35b_P01R_v01 Sc03b_MR_v04 Dm_tiling2_MR_v01 Sp20b_M_v04"),
    ],
)
def test_other_kinds_of_chip_are_known_by_name(kind, types):
    for chip_type in types.split():
        assert f"{chip_type} is a {kind} array" in names.refusal(chip_type)


@pytest.mark.parametrize(
    ("columns", "row", "symbol"),
    [
        ("probe_id, systematic_name, gene_name", ("001_at", "YAL001C", "TFC3"), "TFC3"),
        ("probe_id, gene_id", ("001_at", "AT1G01010"), "AT1G01010"),
        ("something_else", ("001_at",), None),
    ],
)
def test_gene_packages_without_entrez_ids(study, bioconductor, columns, row, symbol):
    data = packages.database(f"CREATE TABLE probes ({columns})", probes=[row])
    bioconductor.publish(
        "sim.db", packages.package("sim.db", {"inst/extdata/sim.sqlite": data}), "3"
    )
    found = rdn.normalize(study.cel, method="rma")
    if symbol:
        assert found.var.iloc[0].tolist()[:2] == [symbol, ""]
    else:
        assert "No gene names" in found.uns["rdn"]
