"""Studies as they come, and results for the next tool."""

import gzip
import io
import json
import re
import shutil
import subprocess
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import rdn
from rdn import InputError
from rdn.io import Cel, read_cel, write_cel
from rdn.io.affymetrix.cel import read_header
from rdn.io.archives import Stored
from rdn.io.find_cels import find_cels
from rdn.io.matrices.read import read_matrix
from tests.support import packages


def rma(cels, study, **options):
    return rdn.normalize(cels, chip=study.chip, method="rma", **options)


def contents(study, prefix=""):
    return {prefix + path.name: path.read_bytes() for path in study.cels}


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def retype(paths, chip_type):
    for path in paths:
        write_cel(path, replace(read_cel(path), chip_type=chip_type))


PACKERS = {
    "a.tar": packages.tar,
    "a.tgz": lambda files: packages.tar(files, "w:gz"),
    "a.tar.bz2": lambda files: packages.tar(files, "w:bz2"),
    "no suffix": zipped,
    "nested.tar": lambda files: packages.tar({"inner.zip": zipped(files)}),
}


@pytest.mark.parametrize("name", PACKERS)
def test_archives_give_the_result_of_their_files(study, tmp_path, name):
    strays = {
        "x/a.CHP.gz": gzip.compress(b"A"),
        "a.EXP": b"Affy",
        "__MACOSX/._array1.CEL.gz": b"\0",
    }
    files = contents(study, "deep/er/")
    files["deep/er/array6"] = files.pop("deep/er/array6.CEL.gz")
    (tmp_path / name).write_bytes(PACKERS[name](files | strays))
    found = rma(tmp_path / name, study, out=tmp_path / "out")
    pd.testing.assert_frame_equal(found.to_df(), rma(study.cel, study).to_df())
    assert json.loads(found.uns["rdn"])["notes"] == ["Not CEL files, so ignored: a.CHP.gz, a.EXP."]
    assert not list((tmp_path / "out").glob(".*"))


@pytest.mark.parametrize("pack", [zipped, PACKERS["a.tgz"], packages.tar])
def test_member_paths_and_links_reach_nothing_outside(study, tmp_path, pack):
    data = [path.read_bytes() for path in study.cels]
    names = ["../../up.CEL", f"{tmp_path}/absolute.CEL", "..\\back.CEL"]
    archive = tmp_path / "a"
    archive.write_bytes(pack(dict(zip(names, data, strict=False))))
    if pack is packages.tar:
        with tarfile.open(archive, "a") as more:
            link = tarfile.TarInfo("link.CEL")
            link.type, link.linkname = tarfile.SYMTYPE, str(study.cels[5])
            more.addfile(link)
    before = set(tmp_path.rglob("*"))
    found = rma(archive, study, out=tmp_path / "x/y/out", skip_bad=True)
    assert found.obs_names.tolist() == ["up", "absolute", "back"]
    assert not [path for path in set(tmp_path.rglob("*")) - before if "CEL" in path.name]


@pytest.mark.parametrize("pack", [zipped, PACKERS["a.tgz"], packages.tar])
def test_an_archive_cut_anywhere_is_refused(study, tmp_path, pack):
    whole = pack(contents(study))
    between = 512 + -(-study.cels[0].stat().st_size // 512) * 512
    for size in (between, between + 100, len(whole) // 2):
        (tmp_path / "a.tar").write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"a\.tar: (truncated|corrupt)"):
            rma(tmp_path / "a.tar", study, skip_bad=True, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_archive_bomb_is_refused(study, tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"a.CEL": bytes(2**27), "b.CEL": b""}))
    with pytest.raises(InputError, match="past the limits"):
        rma(tmp_path / "a.zip", study)
    small_bomb = zipped({"a.CEL": bytes(2**25), "b.CEL": b""})
    (tmp_path / "b.tar").write_bytes(packages.tar({f"{n}.zip": small_bomb for n in range(9)}))
    with pytest.raises(InputError, match="with those inside it"):
        rma(tmp_path / "b.tar", study, skip_bad=True)


def test_repeated_names(study, tmp_path):
    data = [path.read_bytes() for path in study.cels]
    names = ["day1/a.CEL", "day2/a.CEL", "b.CEL.gz", "c.CEL", "c.CEL", "day1_a.CEL"]
    members = [*zip(names, data, strict=True), ("copy/b.CEL", gzip.decompress(data[2]))]
    (tmp_path / "a.tar").write_bytes(packages.tar(members))
    found = rma(tmp_path / "a.tar", study)
    assert found.obs_names.tolist() == ["day1_a_1", "day2_a", "b", "c_1", "c_2", "day1_a"]
    np.testing.assert_array_equal(found.X, rma(study.cel, study).X)


def test_each_chip_type_gets_a_result(cli, study, bioconductor, tmp_path):
    bioconductor.publish("simbcdf", packages.cdf_package("simb", study.simulated))
    bioconductor.publish("simbprobe", packages.probe_package("simb", study.simulated))
    retype(study.cels[:2], "Sim-B")
    retype(study.cels[2:3], "GenomeWideSNP_6")
    found = rdn.normalize(study.cel, out=tmp_path / "out")
    assert {name: each.n_obs for name, each in found.items()} == {"Sim-B": 2, "Sim": 3}
    assert sorted(path.parent.name for path in tmp_path.glob("out/*/expression.tsv")) == [
        "Sim",
        "Sim-B",
    ]
    assert "GenomeWideSNP_6 is a SNP array" in found["Sim"].uns["rdn"]
    np.testing.assert_array_equal(found["Sim"].X, rdn.normalize(study.cels[3:]).X)
    assert "is a SNP array" in cli("normalize", study.cels[2], "-o", tmp_path / "snp").error


def test_one_failing_type_does_not_hold_up_the_others(cli, study, bioconductor, tmp_path):
    retype(study.cels[:2], "../Rare")
    assert re.search(
        "(?s)no package for ../Rare.*Done: Sim",
        cli("normalize", study.cel, "-o", tmp_path / "out").error,
    )
    assert (tmp_path / "out/Sim/expression.tsv").exists()
    assert rdn.normalize(study.cel, skip_bad=True).n_obs == 4


def test_damaged_headers_are_named_before_any_download(study, bioconductor):
    study.cels[0].write_bytes(b"junk")
    with pytest.raises(InputError, match=r"(?s)1 of 6.*array1.*--skip-bad"):
        rdn.normalize(study.cel)
    assert not bioconductor.requests
    assert "array1" in json.loads(rdn.normalize(study.cel, skip_bad=True).uns["rdn"])["skipped"][0]


def test_every_format_holds_the_same_values(study, bioconductor, tmp_path):
    sheet = pd.DataFrame(
        {"id": [f"00{n}" for n in range(6)], "dose/kg": "1,5", "scan_date": "May"},
        [p.name for p in study.cels],
    )
    sheet[::-1].to_csv(tmp_path / "sheet.csv", sep=";")
    out = tmp_path / "out"
    found = rdn.normalize(
        study.cel, out=out, genes=True, format="h5ad, Parquet,gct", samples=tmp_path / "sheet.csv"
    )
    assert found.obs.iloc[1][["id", "dose_kg", "scan_date_sheet", "scan_date"]].tolist() == [
        "001",
        1.5,
        "May",
        "2010-03-01T10:00:00",
    ]
    pd.testing.assert_frame_equal(
        anndata.read_h5ad(out / "expression.h5ad").obs,
        found.obs,
        check_dtype=False,
        check_categorical=False,
    )
    frame = found.to_df().T
    by_gene = frame[found.var.entrez.str.isdecimal()].assign(
        level=frame.mean(axis=1), gene=found.var.symbol
    )
    by_gene = by_gene.sort_values("level").groupby("gene").last().drop(columns="level")
    chosen = found.var[found.var.represents_gene].sort_values("symbol").index
    for name, expected in (("expression", frame), ("gene_expression", by_gene)):
        for path in out.glob(f"{name}.*"):
            pd.testing.assert_frame_equal(
                read_matrix(path).values, expected.astype(float), atol=1e-5, check_names=False
            )
            # Each brings the signal, so that no fold change is read off the wrong scale.
            signal = found.to_df("signal").T.loc[frame.index if expected is frame else chosen]
            np.testing.assert_allclose(read_matrix(path).layers["signal"](), signal, atol=1e-5)
    assert len(list(out.glob("*expression.*"))) == 7
    assert pd.read_csv(out / "expression.gct", sep="\t", skiprows=2).Description.iloc[
        [0, -1]
    ].tolist() == ["G1", "na"]


def test_only_a_runs_own_files_are_cleared_away(study, tmp_path):
    out = tmp_path / "out"
    rma(study.cel, study, out=out, format="gct", samples=study.cel.with_name("samples.tsv"))
    (out / "expression.h5ad").write_text("mine")
    with pytest.raises(InputError, match="would overwrite this input"):
        rma(study.cel, study, out=out, samples=out / "array_annotation.tsv")
    rma(study.cels[:4], study, out=out)
    assert sorted(path.name for path in out.glob("expression*")) == [
        "expression.h5ad",
        "expression.tsv",
    ]


@pytest.mark.parametrize(
    "table",
    [
        '#%comment\n"Probe Set ID","Gene Symbol","Entrez Gene"\n'
        '"001_at","A /// B","1 /// 2"\n"002_at","---","---"\n',
        "probe_id;entrez;symbol\n001_at;1;A\n001_at;2;B\n",
        "ID\tgene_assignment\n001_at\tNM_1 // A // a // 1p // 1 /// NM_2 // A // a // 1p // 1 "
        "/// NM_3 // B // b // 2q // 2\n",
    ],
)
def test_annotation_tables(study, tmp_path, table):
    (tmp_path / "genes").write_text(table)
    found = rma(study.cel, study, annotation=tmp_path / "genes").var
    assert found[["symbol", "entrez"]].values.tolist()[:2] == [["A /// B", "1 /// 2"], ["", ""]]


def test_the_limma_example(study, bioconductor, tmp_path):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(limma)"]).returncode
    ):
        pytest.skip("R's limma is not installed")
    rdn.normalize(study.cel, out=tmp_path / "out", samples=study.cel.with_name("samples.tsv"))
    page = (Path(__file__).parents[2] / "docs/from-r.md").read_text("utf-8")
    script = re.search(r"```r\n(.*?)```", page, re.S)[1] + 'write.csv(top, "top.csv")'
    (tmp_path / "example.R").write_text(script)
    subprocess.run(["Rscript", "example.R"], cwd=tmp_path, check=True)
    top = pd.read_csv(tmp_path / "top.csv", index_col=0)
    assert (study.truth.var.changed | study.truth.var.spiked)[top.index].all()
    assert top.symbol.str.startswith("G").any()


def test_a_folders_archives_count_only_without_loose_files(study, tmp_path):
    (study.cel / "rejects.tar").write_bytes(packages.tar({"old.CEL": study.cels[0].read_bytes()}))
    (study.cel / "figures.zip").write_bytes(b"PK\3\4 cut")
    assert rma(study.cel, study).n_obs == 6
    (tmp_path / "packed").mkdir()
    (tmp_path / "packed/a.zip").write_bytes(zipped(contents(study) | {"docs.zip": b"junk"}))
    assert rma(tmp_path / "packed", study, skip_bad=True).n_obs == 6
    (tmp_path / "packed/more.tar.gz").write_bytes(PACKERS["a.tgz"](contents(study))[:100])
    with pytest.raises(InputError, match=r"more\.tar\.gz: truncated"):
        rma(tmp_path / "packed", study)


@pytest.mark.parametrize("version", ["text", "xda", "calvin"])
def test_the_start_of_a_gzipped_file_is_enough_for_its_header(tmp_path, version):
    noise = np.random.default_rng(0).uniform(20, 40_000, (200, 200)).astype("f4")
    write_cel(path := tmp_path / "a.gz", Cel(noise, "Noise"), version=version)
    content = gzip.decompress(path.read_bytes())
    in_members = gzip.compress(content[:100], 1) + gzip.compress(content[100:], 1)
    for packed in (path.read_bytes(), in_members):
        path.write_bytes(packed)
        assert Stored(path, path).head(2**16) == content[: 2**16]
        assert read_header(Stored(path, path)).chip_type == "Noise"
        (tmp_path / "a.tar").write_bytes(packages.tar({"unnamed": packed}))
        assert list(find_cels([tmp_path / "a.tar"]).cels) == ["unnamed"]


def test_sheets_with_folders_and_odd_columns(study, tmp_path):
    files = {f"day{n}/a.CEL.gz": path.read_bytes() for n, path in enumerate(study.cels[:2])}
    (tmp_path / "a.tar").write_bytes(packages.tar(files))
    columns = {
        "a/b": [1, 2],
        "a_b": pd.Categorical(["x", None]),
        "_index": pd.date_range("2020", periods=2),
    }
    rma(
        tmp_path / "a.tar",
        study,
        samples=pd.DataFrame(columns, list(files)[::-1]),
        out=tmp_path / "out",
        format="h5ad",
    )
    assert anndata.read_h5ad(tmp_path / "out/expression.h5ad").obs.iloc[0].tolist()[-3:] == [
        2,
        "",
        "2020-01-02",
    ]
