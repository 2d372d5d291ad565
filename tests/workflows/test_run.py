"""rdn run: its searches and its files."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest

import rdn
from rdn import InputError
from rdn.normalization.methods import METHODS
from rdn.normalization.quality.probe_agreement import agreeing_probes
from tests.support.cohort import run_with
from tests.support.matrices import load_matrix


def read(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def test_probes_agree_on_a_real_change(cohort, tmp_path):
    _, truth, cels, chip = cohort
    sets = np.argsort(-np.where(truth.var.spiked, 0, truth.X.min(axis=0)))[20:23]
    probes = np.isin(chip.probeset_index, sets)
    changed = {name: cels[name].intensities.copy() for name in ("array01", "array03")}
    for intensities in changed.values():
        intensities[chip.y[probes], chip.x[probes]] *= 4
    found = run_with(cohort, tmp_path, changed)
    genes = found.uns["genes"].query("`class` == 'group1'")
    assert (
        genes.set_index("gene").probes_agree[chip.probesets[sets]].str.startswith("yes,yes").all()
    )


def test_a_sheet_without_a_class_is_told_what_to_give(cohort):
    source, truth, *_ = cohort
    sheet = truth.obs[["class"]].rename(columns={"class": "Target"}).assign(sex=["f", "m"] * 10)
    found = rdn.run(source / "cel", chip=source / "chip", samples=sheet, method="rma")
    assert found.uns["left_out"]["changed genes"].endswith("--class-column, from Target, sex")
    assert "use --contrast Target." in found.uns["findings"][0]
    assert any("--annotation" in note for note in found.uns["notes"])


def test_probes_that_make_an_outlier_alone_are_counted():
    corrected = np.exp2(np.random.default_rng(0).normal(8, 0.05, (9, 33))).astype("f4")
    corrected[2, :11] /= 2
    corrected[5, 22:25] *= 16
    expression = np.log2(corrected).reshape(9, 3, 11).mean(axis=2)
    places = {"peers": np.arange(9), "arrays": np.array([5, 2]), "sets": np.array([2, 0])}
    assert agreeing_probes(corrected, expression, np.arange(4) * 11, **places).tolist() == [3, 11]


def test_the_command_writes_everything(cli, cohort, tmp_path):
    source, out = cohort[0], tmp_path / "out"
    assert not cli(
        "run",
        source / "cel",
        "--chip",
        source / "chip",
        "--samples",
        source / "samples.tsv",
        "-o",
        out,
        "--format",
        "h5ad",
    ).error
    whole = anndata.read_h5ad(out / "expression.h5ad")
    assert read(out / "qc.tsv").verdict.tolist() == whole.obs.verdict.tolist()
    assert "probes_agree" in read(out / "calls.tsv")
    assert (out / "report.html").stat().st_size > 10_000
    # The same as the separate commands give.
    alone = rdn.outlier_samples(out, samples=source / "samples.tsv")
    np.testing.assert_allclose(read(out / "samples.tsv").silhouette, alone.silhouette, atol=1e-4)
    calls = rdn.aberrant_expression(out).uns["calls"]
    assert read(out / "calls.tsv").geneID.tolist() == calls.geneID.tolist()
    rdn.outlier_genes(out, out=out)
    assert (out / "report_genes.html").exists()


@pytest.mark.parametrize(("arrays", "left_out"), [(2, 4), (3, 3), (6, 2)])
def test_steps_that_need_more_arrays_are_left_out_with_the_reason(
    study, tmp_path, arrays, left_out
):
    rdn.run(study.cels[:arrays], chip=study.chip, out=tmp_path / "out")
    reasons = json.loads((tmp_path / "out/run.json").read_text())["steps_left_out"]
    assert len(reasons) == left_out
    assert "at least 10 good arrays" in reasons["aberrant values"]
    assert read(tmp_path / "out/calls.tsv").empty


def test_later_commands_take_the_class_that_the_run_was_given(study, tmp_path):
    sheet = pd.DataFrame({"day": list("aaabbb"), "drug": list("xyxyxy")}, [*map(str, study.cels)])
    sheet.to_csv(tmp_path / "sheet.csv")
    options = {"samples": tmp_path / "sheet.csv", "class_column": "drug", "method": "rma"}
    result = rdn.run(study.cels, chip=study.cdf, out=tmp_path / "out", **options)
    for source in (result, tmp_path / "out"):
        classes = load_matrix(source).classes()
        assert (classes.labels, classes.is_guess) == (list("xyxyxy"), False)


def test_a_users_sheet_is_never_overwritten(study):
    folder = study.cel.parent
    before = (folder / "samples.tsv").read_bytes()
    for options in ({"samples": folder / "samples.tsv"}, {}):
        with pytest.raises(InputError, match=r"samples\.tsv: .*overwrite"):
            rdn.run(study.cel, chip=study.chip, out=folder, **options)
    assert (folder / "samples.tsv").read_bytes() == before


@pytest.mark.parametrize("step", METHODS["rdn"].steps)
def test_any_step_can_be_switched_off(study, tmp_path, step):
    found = rdn.run(study.cels[:3], chip=study.chip, without=step, out=tmp_path / "out")
    assert step in json.loads(found.uns["rdn"])["steps_left_out"]
    assert (tmp_path / "out/report.html").exists()


def test_only_unchanged_files_of_an_earlier_run_are_cleared_away(study, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    for name in ("detection.tsv", "pca.png"):
        (out / name).write_text("mine")
    rdn.run(study.cel, chip=study.chip, out=out, method="rma")
    rdn.outlier_samples(out, out=out, figures=False, report=False)
    assert (out / "genes.json").exists()
    (out / "genes.tsv").write_text("mine")
    rdn.normalize(study.cel, chip=study.chip, out=out, method="rma", without="quantile")
    assert {(out / name).read_text() for name in ("detection.tsv", "pca.png", "genes.tsv")} == {
        "mine"
    }
    assert not (out / "report.html").exists()
