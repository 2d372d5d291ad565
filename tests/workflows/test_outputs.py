"""The command line, and the files that it writes."""

import hashlib
import json

import anndata
import numpy as np
import pandas as pd
import pytest

import rdn
from rdn.io import read_cel
from rdn.normalization import Model

FILES = ["expression.tsv", "model.rdn", "qc.tsv", "run.json"]


def table(path):
    return pd.read_csv(path, sep="\t", index_col=0)


@pytest.mark.parametrize("method", ["rdn", "paper", "rma"])
def test_command_writes_what_the_function_returns(cli, study, tmp_path, method):
    out = tmp_path / "new/out"
    assert not cli(
        "normalize", study.cel, "--chip", study.chip, "-o", out, "--method", method
    ).error
    expected = rdn.normalize(study.cel, chip=study.chip, method=method)
    assert set(FILES) <= {path.name for path in out.iterdir()}
    pd.testing.assert_frame_equal(
        table(out / "expression.tsv"),
        expected.to_df().T.astype(float),
        atol=1e-5,
        check_names=False,
    )
    blank = {"cause": "", "duplicate_of": ""}
    pd.testing.assert_frame_equal(
        table(out / "qc.tsv").astype(dict.fromkeys(blank, object)).fillna(blank),
        expected.obs,
        rtol=1e-5,
        check_dtype=False,
    )
    layers = {"stderr", "detection", "signal", "signal_stderr"}
    assert set(expected.layers) - {None} == (layers if method == "rdn" else set())
    for name in set(expected.layers) - {None}:
        written = table(out / f"{name}.tsv").T
        np.testing.assert_allclose(written, expected.layers[name], rtol=1e-3, atol=1e-5)
    record = json.loads((out / "run.json").read_text())
    assert set(record.pop("files")) == {path.name for path in out.iterdir()} - {"run.json"}
    assert record == json.loads(expected.uns["rdn"])
    assert (record["version"], record["settings"]["method"]) == (rdn.__version__, method)
    assert record["inputs"][0]["sha256"] == hashlib.sha256(study.cels[0].read_bytes()).hexdigest()

    expected.write_h5ad(tmp_path / "a.h5ad")
    np.testing.assert_array_equal(anndata.read_h5ad(tmp_path / "a.h5ad").X, expected.X)


def test_no_file_of_an_earlier_run_passes_for_this_one(study, tmp_path):
    for method in ("rdn", "rma"):
        rdn.normalize(study.cel, chip=study.chip, method=method, out=tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == FILES


def test_options_reach_the_method(cli, study, tmp_path):
    options = ["--without", "Location,scaling", "--without", "quantile", "--accuracy"]
    cli("normalize", study.cel, "--chip", study.table, "-o", tmp_path, *options)
    record = json.loads((tmp_path / "run.json").read_text())
    assert set(record["steps_left_out"]) == {"location", "scaling", "quantile", "backscaling"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{cel} -o {out}", "the files for Sim cannot be downloaded"),
        ("missing.CEL --chip {chip} -o {out}", "missing.CEL: No such file"),
        ("{cel} --chip missing -o {out}", "missing: No such file"),
        ("{chip} --chip {chip} -o {out}", "no CEL files in this folder"),
        ("{cel} --chip {chip} -o {cdf}", "must be a folder"),
        ("{cel} --chip {chip} -o {out} --method gcrma", "unknown method"),
        ("{cel} --chip {chip} -o {out} --without colour", "no step 'colour'"),
        ("{cel} --chip {chip} -o {out} --method rma --accuracy", "rma has none"),
        ("{cel} --chip {chip} -o {out} --threads 0", "at least 1"),
    ],
)
def test_bad_input_ends_with_a_message(cli, study, tmp_path, arguments, message):
    words = [word.format(out=tmp_path / "out", **vars(study)) for word in arguments.split()]
    assert message in cli("normalize", *words).error
    assert not (tmp_path / "out").exists()


def test_a_failed_write_leaves_earlier_results_whole(cli, study, tmp_path, monkeypatch):
    out = tmp_path / "out"
    cli("normalize", study.cel, "--chip", study.chip, "-o", out)
    before = {path.name: path.read_bytes() for path in out.iterdir()}

    def full_disk(self, path):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Model, "save", full_disk)
    assert "No space" in cli("normalize", *study.cels[:4], "--chip", study.chip, "-o", out).error
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def test_odd_names_stay_text(study, tmp_path):
    names = ["=1+1", "+cmd|x!A0", 'tab\t"quote', "+dox", "Größe", "007"]
    paths = [p.rename(p.with_name(f"{n}.CEL")) for p, n in zip(study.cels, names, strict=True)]
    rdn.normalize(paths, chip=study.chip, method="rma", out=tmp_path)
    expected = ["'=1+1", "'+cmd|x!A0", *names[2:]]
    assert table(tmp_path / "expression.tsv").columns.tolist() == expected
    assert table(tmp_path / "qc.tsv").index.tolist() == expected


def test_inspect(cli, study):
    lines = cli("inspect", study.cels[0], study.cdf, study.table, study.fasta, "--json").out
    cel, *chip_files = map(json.loads, lines.splitlines())
    assert (cel["chip"], cel["rows"], cel["cols"]) == ("Sim", 100, 130)
    assert cel["intensity_sum"] == pytest.approx(read_cel(study.cels[0]).intensities.sum())
    assert [each["probe_sets"] for each in chip_files] == [590] * 3
    mixed = cli("inspect", "missing", study.cdf)
    assert "missing: No such file" in mixed.error
    assert "pm_probes         6490" in mixed.out


def test_demo(cli, tmp_path):
    lines = cli("demo", "-o", tmp_path).out.splitlines()
    found, wrong, slope, held = (
        float(line.split()[-2]) for line in lines if line.startswith(("Share", "Fold"))
    )
    assert min(found, held) > 0.85
    assert wrong < 0.2
    assert 0.85 < slope < 1.15
    assert not json.loads((tmp_path / "rdn/run.json").read_text())["steps_left_out"]
    causes = table(tmp_path / "rdn/qc.tsv").cause.fillna("").str.partition(",")[0]
    assert causes.tolist() == [""] * 19 + ["saturation", "decay", "blemish"]
    assert set(table(tmp_path / "rdn/calls.tsv").sampleID) >= {"array01"}
    assert len(table(tmp_path / "rdn/genes.tsv")) >= 3


def test_simulate_replaces_only_its_own_files(cli, tmp_path):
    small = ["simulate", "-o", tmp_path, "--rows", 20, "--cols", 30]
    assert not cli(*small, "--arrays", 3, "--bad", "bubble").error
    assert table(tmp_path / "samples.tsv").fault.tolist()[-1] == "bubble"
    assert not cli(*small, "--arrays", 2, "--cel-version", "text").error
    assert rdn.inspect(sorted(tmp_path.glob("cel/*")))["format"].tolist() == ["CEL version 3"] * 2
    (tmp_path / "cel/mine.CEL").write_text("precious")
    assert "holds other files" in cli(*small).error
    assert len(list(tmp_path.glob("cel/*"))) == 3
