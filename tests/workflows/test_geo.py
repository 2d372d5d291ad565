"""GEO and the GDC as they really are: flaky, mixed, and loosely formatted."""

import csv
import gzip
import io
import json
import logging
import socket
import time

import anndata
import numpy as np
import pandas as pd
import pytest

import rdn
from rdn import InputError
from rdn.download import http
from rdn.download.geo import fetch_archive, fetch_series_matrices
from rdn.io import read_probe_table
from rdn.io.matrices.read import read_matrix
from rdn.io.matrices.series_matrix import BEGIN, describe_samples
from tests.support import packages
from tests.support.services import series_matrix

SAMPLES = ["GSM1", "GSM2", "GSM3"]
SERIES = "/geo/series/GSE12nnn/GSE12654"


def test_an_accession_is_all_it_takes(cli, study, geo, tmp_path):
    assert not cli("normalize", "gse12654", "-o", tmp_path / "out", "--format", "h5ad").error
    found = anndata.read_h5ad(tmp_path / "out/expression.h5ad")
    np.testing.assert_array_equal(found.X, rdn.normalize(study.cel).X)
    assert found.obs.title.tolist() == [*(f"Liver {n}" for n in range(1, 6)), ""]
    assert found.obs.age.tolist()[:5] == [10, 20, 30, 40, 50]
    geo.requests.clear()
    assert rdn.normalize("GSE12654").obs.title.iloc[0] == "Liver 1"
    assert not geo.requests


def test_passing_faults_are_waited_out(geo, caplog):
    for name in ("filelist.txt", "GSE12654_RAW.tar", "", "GSE12654-GPL1_series_matrix.txt.gz"):
        geo.mishaps[name] = ["drop", 403, "cut", 404]
    with caplog.at_level(logging.INFO, "rdn"):
        assert (
            fetch_archive("GSE12654").read_bytes() == geo.files[f"{SERIES}/suppl/GSE12654_RAW.tar"]
        )
        assert len(fetch_series_matrices("GSE12654")) == 2
    assert not any(geo.mishaps.values())
    assert {record.levelname for record in caplog.records} == {"INFO"}


def test_lasting_faults_are_named(geo):
    with pytest.raises(InputError, match="GSE939: GEO has no raw files"):
        fetch_archive("GSE939")
    assert set(geo.requests) == {"/geo/series/GSEnnn/GSE939/suppl/filelist.txt"}
    name = f"{SERIES}/suppl/GSE12654_RAW.tar"
    whole = geo.files.pop(name)
    with pytest.raises(InputError, match=r"cannot download it \(HTTP 404.*Try again later"):
        fetch_archive("GSE12654")
    geo.files[name] = whole[:-10240]
    with pytest.raises(InputError, match=f"are listed.*get http.*{name}"):
        fetch_archive("GSE12654")
    geo.files[name], geo.mishaps[""] = whole, [403] * 3
    notes = rdn.normalize("GSE12654", method="rma").uns["rdn"]
    assert "descriptions of GSE12654's samples cannot be had" in notes


def test_what_is_not_there_costs_no_long_wait(services, monkeypatch):
    pauses = []
    monkeypatch.setattr(http, "PAUSES", (1.0, 3.0, 9.0))
    monkeypatch.setattr(time, "sleep", pauses.append)
    with pytest.raises(InputError, match="404"):
        http.read_page(f"{services.address}/bioc/VIEWS")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no connection"):
            http.read_page(f"http://127.0.0.1:{silent.getsockname()[1]}/", flaky=True)
    assert not pauses
    with pytest.raises(InputError, match="no raw files"):
        fetch_archive("GSE939")
    assert 0 < sum(pauses) < 4


def test_only_the_header_of_a_series_matrix_is_fetched_and_kept(services):
    table = np.random.default_rng(0).bytes(2**20).hex() + "\n"
    matrix = series_matrix(SAMPLES, table, title=[["a", "b", "c"]])
    services.publish_series("GSE1", {}, {"GPL1": matrix})
    services.mishaps["GSE1_series_matrix.txt.gz"] = ["cut"]  # The second half is never needed.
    (kept,) = fetch_series_matrices("GSE1")
    assert gzip.decompress(kept.read_bytes()) == matrix.partition(BEGIN)[0] + BEGIN
    assert fetch_series_matrices("GSE1") == [kept]
    assert services.downloads() == ["GSE1_series_matrix.txt.gz"]


@pytest.mark.parametrize(
    "page", [b"<html>Sorry</html>", gzip.compress(series_matrix(SAMPLES))[:90]]
)
def test_a_broken_series_matrix_is_not_kept(services, tmp_path, page):
    services.publish_series("GSE1", {}, {"GPL1": b""})
    services.files["/geo/series/GSEnnn/GSE1/matrix/GSE1_series_matrix.txt.gz"] = page
    with pytest.raises(http.DownloadError, match=r"not a series matrix|truncated"):
        fetch_series_matrices("GSE1")
    assert not list(tmp_path.glob("cache/geo/*"))


@pytest.mark.parametrize("mirror_has_samples", [True, False])
def test_a_superseries_gives_its_cel_files_alone(study, services, mirror_has_samples):
    cels = {f"GSM{n}_a (1).CEL.gz": path.read_bytes() for n, path in enumerate(study.cels, 1)}
    reads = np.random.default_rng(0).bytes(2 * sum(map(len, cels.values())))
    others = {"GSM7_reads.tar.gz": reads, "GSM8_peaks.zip": b"PK\3\4", "GSM9.cells.tsv.gz": b""}
    services.publish_series("GSE1", cels | others, {"GPL1": series_matrix(SAMPLES)})
    if not mirror_has_samples:
        services.files = {path: data for path, data in services.files.items() if "series" in path}
    found = rdn.normalize("GSE1", chip=study.chip, method="rma")
    assert found.obs_names.tolist() == [f"GSM{n}_a (1)" for n in range(1, 7)]
    assert ("GSE1_RAW.tar" in services.downloads()) != mirror_has_samples
    assert not others.keys() & set(services.downloads())
    services.requests.clear()
    assert fetch_archive("GSE1").exists()
    assert not services.requests


def test_a_series_without_cel_files_is_not_fetched(services):
    services.publish_series("GSE1", {"GSM1.tar.gz": b"1", "GSM2.cells.tsv.gz": b"2"}, {})
    with pytest.raises(InputError, match="has no CEL files"):
        fetch_archive("GSE1")
    assert not services.downloads()


def publish_chip(services, stem, table, side):
    """Bioconductor's two packages, made from the vendor's probe table."""
    sets = pd.Series(table.y * side + table.x).groupby(table.probesets[table.probeset])
    data = {
        "cdf": packages.cdf_rda(stem, {name: cells.to_numpy() for name, cells in sets}, side, side),
        "probe": packages.probe_rda(stem, table),
    }
    for kind, rda in data.items():
        services.publish(
            stem + kind, packages.package(stem + kind, {f"data/{stem}{kind}.rda": rda})
        )


def test_the_readmes_series_runs_to_the_end(cli, affy, u95_table, services, tmp_path):
    """On its real files, one of them with four garbled lines."""
    paths = [*sorted(affy.glob("brain_u95av2/*.CEL.gz")), affy / "damaged/GSM317662.CEL.gz"]
    samples = [path.name.partition(".")[0] for path in paths]
    states = [("control", "bipolar disorder")[n % 2] for n in range(len(paths))]  # made up
    matrix = series_matrix(
        samples, characteristics_ch1=[["prefrontal cortex (BA10)"] * len(paths), states]
    )
    services.publish_series(
        "GSE12654", {p.name: p.read_bytes() for p in paths}, {"GPL8300": matrix}
    )
    publish_chip(services, "hgu95av2", read_probe_table(u95_table), side=640)
    assert not cli("run", "GSE12654", "-o", tmp_path / "out").error

    def table(name):
        return pd.read_csv(tmp_path / "out" / name, sep="\t", index_col=0)

    expression = table("expression.tsv")
    assert expression.columns.tolist() == samples
    assert np.isfinite(expression).all(axis=None)
    assert expression.corr().GSM317662.drop("GSM317662").median() > 0.9
    assert table("qc.tsv").garbled_cells.tolist() == [0] * 16 + [4]
    assert table("array_annotation.tsv").characteristics_2.tolist() == states
    notes = json.loads((tmp_path / "out/run.json").read_bytes())["notes"]
    assert any("GSM317662.CEL.gz (4)" in note for note in notes)
    assert (tmp_path / "out/report.html").stat().st_size


def resaved(matrix, separator, ending):
    """By a spreadsheet, which quotes only where it must, and doubles the quotes inside."""
    lines = matrix.decode().replace("\r", "").split("\n")
    rows = ([cell[1:-1] if '"' in cell else cell for cell in line.split("\t")] for line in lines)
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue().encode()


@pytest.mark.parametrize(
    "save",
    [
        bytes,
        lambda matrix: matrix.replace(b"\n", b"\r\n"),
        lambda matrix: resaved(matrix, "\t", "\r"),
        lambda matrix: resaved(matrix, ",", "\r\n"),
    ],
)
def test_quotes_and_carriage_returns_stay_in_their_cells(save):
    titles = ['2" biopsy', '"left", lobe', "first \rsecond"]
    states = ["state: tumor\r", 'state: "normal"', "state: tumor"]
    found = describe_samples(
        save(series_matrix(SAMPLES, title=[titles], characteristics_ch1=[states]))
    )
    assert found.index.tolist() == SAMPLES
    assert found.title.tolist() == ['2" biopsy', '"left", lobe', "first second"]
    assert found.state.tolist() == ["tumor", '"normal"', "tumor"]


def test_characteristics_without_keys_or_with_repeated_ones():
    cells = ["cortex (BA10)", "control", "at 10:30", "Drug: A", "drug:24h", "source: blood"]
    matrix = series_matrix(
        ["GSM1"], source_name_ch1=[["brain"]], characteristics_ch1=[[cell] for cell in cells]
    )
    assert describe_samples(matrix).loc["GSM1"].to_dict() == {
        "characteristics": "cortex (BA10)",
        "characteristics_2": "control",
        "characteristics_3": "at 10:30",
        "drug": "A",
        "drug_2": "24h",
        "source": "brain",
        "source_2": "blood",
    }


def test_the_second_channel_describes_samples_too():
    matrix = series_matrix(
        SAMPLES,
        characteristics_ch1=[["tissue: reference"] * 3],
        characteristics_ch2=[
            ["tissue: ovary", "tissue: tube", "tissue: ovary"],
            ["substage: B", "grade: 3", "grade: 4"],
            ["grade: 2", "", ""],
        ],
    )
    assert describe_samples(matrix).to_dict("list") == {
        "tissue": ["ovary", "tube", "ovary"],
        "tissue_ch1": ["reference"] * 3,
        "substage": ["B", "", ""],
        "grade": ["2", "3", "4"],
    }


def test_descriptions_follow_their_samples_when_a_column_was_removed(tmp_path):
    table = "".join(f'"g{n}"\t{n}.5\t{n}.7\n' for n in range(30))
    matrix = series_matrix(SAMPLES, table, title=[["a", "b", "c"]])
    (tmp_path / "m").write_bytes(matrix.replace(b'"ID_REF"\t"GSM1"', b'"ID_REF"'))
    assert read_matrix(tmp_path / "m").sample_info.title.to_dict() == {"GSM2": "b", "GSM3": "c"}


def gdc_folder(folder, files):
    """Of (file name, Sample ID), with counts that tell the files apart."""
    for number, (name, _) in enumerate(files):
        (folder / name).write_text("".join(f"g{n}\t{100 * number + n}\n" for n in range(30)))
    sheet = pd.DataFrame(files, columns=["File Name", "Sample ID"])
    sheet.to_csv(folder / "gdc_sample_sheet.tsv", sep="\t", index=False)
    return folder


def test_aliquots_of_one_sample_are_all_kept(tmp_path):
    samples = ["TCGA-A7-A0DB-01A", "TCGA-A7-A0DB-11A", "TCGA-A7-A0DB-01A", "TCGA-A7-A13D-01A"]
    files = [(f"{n}e4f.rna_seq.star_gene_counts.tsv", name) for n, name in enumerate(samples)]
    matrix = read_matrix(gdc_folder(tmp_path, files))
    samples[2] += "_2"
    assert matrix.values.loc["g0"].to_dict() == dict(zip(samples, range(0, 400, 100), strict=True))
    assert "several aliquots" in json.dumps(matrix.notes)


def test_two_kinds_of_file_are_not_taken_for_aliquots(tmp_path):
    names = {"a.htseq.counts": "01A", "b.FPKM.txt": "01A", "c.htseq.counts": "11A"}
    files = [(name, f"TCGA-A7-A0DB-{vial}") for name, vial in names.items()]
    with pytest.raises(InputError, match=r"b\.FPKM\.txt is a second file"):
        read_matrix(gdc_folder(tmp_path, files))
