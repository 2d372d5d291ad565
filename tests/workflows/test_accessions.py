"""Studies from ArrayExpress, and cohorts of GEO's samples."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rdn
from rdn import InputError
from rdn.download.accessions import fetch_studies
from rdn.io.tables.sdrf import read_sdrf

DIETS = ["lean"] * 3 + ["rich"] * 3


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def sdrf(names, diets=DIETS):
    header = "Source Name\tCharacteristics[sex]\tProtocol REF\tProtocol REF\tArray Data File"
    rows = [
        f"mouse {n}\t{'fm'[n % 2]}\tP-1\tP-{n % 2}\t{name}\t{diet}"
        for n, (name, diet) in enumerate(zip(names, diets, strict=True))
    ]
    return "\n".join([f"{header}\tFactor Value[diet]", *rows[::-1]]).encode()


@pytest.fixture
def cels(study):
    return {f"a #{n}.CEL": path.read_bytes() for n, path in enumerate(study.cels)}


@pytest.mark.parametrize("singles", [0, 2, 6])
def test_a_study_of_arrayexpress_comes_with_its_sheet(study, services, cels, singles):
    files = {f"processed/{n}.txt": b"" for n in range(1500)}  # The CEL files are on page two.
    files |= dict(list(cels.items())[:singles]) | {"E-MTAB-1.sdrf.txt": sdrf(cels)}
    files["E-MTAB-1.raw.1.zip"] = zipped(dict(list(cels.items())[singles % 6 :]))
    services.publish_study("E-MTAB-1", files)
    services.mishaps["a #1.CEL"] = ["cut"]
    found = rdn.normalize("e-mtab-1", chip=study.chip, method="rma")
    np.testing.assert_array_equal(
        found.X, rdn.normalize(study.cel, chip=study.chip, method="rma").X
    )
    assert found.obs["Factor Value[diet]"].tolist() == DIETS
    assert any(path.endswith(".zip") for path in services.requests) == (singles < 6)
    services.requests.clear()
    assert rdn.normalize("E-MTAB-1", chip=study.chip, method="rma").obs.equals(found.obs)
    assert not services.requests


def test_a_run_compares_by_the_study_s_factor(cli, study, services, cels, tmp_path):
    services.publish_study("E-MTAB-1", cels | {"E-MTAB-1.sdrf.txt": sdrf(cels)})
    out = tmp_path / "out"
    assert not cli("run", "E-MTAB-1", "--chip", study.chip, "--method", "rma", "-o", out).error
    assert set(pd.read_csv(out / "compare.tsv", sep="\t").contrast) == {"rich vs lean"}


def test_two_studies_whose_files_are_called_the_same(study, services, cels):
    names, contents = list(cels)[:3], list(cels.values())
    for n in (0, 1):
        files = dict(zip(names, contents[3 * n :], strict=False))
        sheet = sdrf(names, DIETS[3 * n :][:3])
        services.publish_study(f"E-MTAB-{n + 1}", files | {"E.sdrf.txt": sheet})
    found = rdn.normalize(["E-MTAB-1", "E-MTAB-2"], chip=study.chip, method="rma")
    assert found.obs["Factor Value[diet]"].tolist() == DIETS


def test_an_sdrf_s_units_pools_and_repeated_traits(tmp_path):
    (tmp_path / "s").write_text(
        "Source Name\tCharacteristics[time]\tUnit[]\tArray Data File\tFactorValue [time]\tUnit[]\n"
        "m1\t1\tday\ta.CEL\t1\tday\nm2\t1\tday\ta.CEL\t1\tday\n"
        "m3\t1\thour\tb.cel.gz\t1\thour\nm4\t2\thour\tc.txt\t2\thour\n"
    )
    assert read_sdrf(tmp_path / "s").to_dict() == {
        "FactorValue [time]": {"a": "1 day", "b": "1 hour"},
        "Source Name": {"a": "m1 + m2", "b": "m3"},
    }


def test_a_study_goes_on_without_a_broken_sheet(study, services, cels):
    services.publish_study("E-MTAB-1", cels | {"E-MTAB-1.sdrf.txt": b""})
    record = rdn.normalize("E-MTAB-1", chip=study.chip, method="rma").uns["rdn"]
    assert "descriptions of E-MTAB-1's samples cannot be had" in record


def fetch(accession):
    return fetch_studies([Path(accession)])


@pytest.mark.parametrize("name", ["../../../x.CEL", "a\\..\\..\\x.CEL", "{}/x.CEL", "C:x.CEL"])
def test_no_listed_name_leads_out_of_the_cache(services, cels, tmp_path, name):
    name, content = name.format(tmp_path), cels["a #0.CEL"]
    services.publish_study("E-MTAB-1", {name: content})
    services.files["/geo/samples/GSMnnn/GSM1/suppl/"] = f'<a href="{name}">'.encode()
    for accession in ("E-MTAB-1", "GSM1"):
        with pytest.raises(InputError, match="no name of a file in the study"):
            fetch(accession)
    assert not list(tmp_path.rglob("*x.CEL*"))


def test_what_cannot_be_had_is_named(services):
    services.publish_study("E-MTAB-2", {"E.sdrf.txt": sdrf("abcdef"), "E.raw.1.zip": b"large"})
    services.publish_series("GSE1", {"GSM1.txt.gz": b"", "GSM2.CEL.gz": b"<html>"}, {})
    services.files["/biostudies/api/v1/studies/E-MTAB-3/files?limit=1000&offset=0"] = b"<html>"
    causes = {
        "E-MTAB-1": "private or mistyped",
        "E-MTAB-2": "no CEL files",
        "E-MTAB-3": "not a list of files",
        "GSM1": "no CEL file",
        "GSM2": "no known format",
        "GSM3": "private or mistyped",
    }
    for accession, cause in causes.items():
        with pytest.raises(InputError, match=f"{accession}: .*{cause}"):
            fetch(accession)
    assert not any(path.endswith(".zip") for path in services.requests)


def test_a_copy_that_arrayexpress_lacks_comes_from_geo(geo):
    assert fetch("E-GEOD-12654").paths == fetch("GSE12654").paths


def test_a_cohort_from_two_series(cli, study, services, cels, tmp_path):
    files = [(f"GSM{1000 * n + 7}_{name}", data) for n, (name, data) in enumerate(cels.items())]
    services.publish_series("GSE1", dict(files[:3]), {})
    services.publish_series("GSE2", dict(files[3:]), {})
    chosen = ["GSM5007", "gsm7", "GSM1007", "GSM4007"]
    sheet = pd.DataFrame({"geo": chosen, "sample": list("wxyz"), "class": list("baab")})
    sheet.to_csv(tmp_path / "s.csv", index=False)
    options = ("--chip", study.chip, "--method", "rma", "-o", tmp_path / "out")
    assert not cli("run", "--samples", tmp_path / "s.csv", *options).error
    written = pd.read_csv(tmp_path / "out/array_annotation.tsv", sep="\t", index_col=0)
    assert written["class"].tolist() == list("baab")
    services.requests.clear()
    found = rdn.normalize(chosen, chip=study.chip, method="rma")
    assert found.obs_names.tolist() == written.index.tolist()
    same = rdn.normalize([study.cels[n] for n in (5, 0, 1, 4)], chip=study.chip, method="rma")
    np.testing.assert_array_equal(found.X, same.X)
    assert not services.requests
    with pytest.raises(InputError, match="must be GSM accessions, not 'GMS7'"):
        rdn.normalize(samples=sheet.replace("gsm7", "GMS7"))
