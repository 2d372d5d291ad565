"""rdn replaces or deletes only its own unchanged results."""

import json
import os
from pathlib import Path

import pytest

import rdn
from rdn import InputError
from rdn.io.output_folder import output_folder
from rdn.simulation.cohorts import simulate_counts
from rdn.workflows import normalize as workflow


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def rma(study, out):
    def normalize(cels=study.cels, **options):
        return rdn.normalize(cels, chip=study.chip, method="rma", out=out, **options)

    return normalize


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def search(out, **options):
    rdn.outlier_samples(options.pop("matrix", out), out=out, figures=False, report=False, **options)


@pytest.mark.parametrize(
    "name",
    ["expression.tsv", "qc.tsv", "report.html", "run.json", "model.rdn", "calls.tsv", "tree.tsv"],
)
def test_a_users_file_stops_the_run_before_the_work(study, out, monkeypatch, name):
    monkeypatch.setattr(workflow, "fit_in", None)
    (out / name).write_text('{"mine": 1}')
    with pytest.raises(InputError, match=f"{name}: is not one of rdn's results.*Move it"):
        rdn.run(study.cel, chip=study.chip, out=out)
    assert contents(out) == {name: b'{"mine": 1}'}


def test_files_that_are_not_to_be_written_are_left_alone(rma, out):
    for name in ("stderr.tsv", "expression.h5ad", "report.html"):
        (out / name).write_text("mine")
    before = contents(out)
    rma()
    rma(without="quantile")
    assert contents(out).items() >= before.items()


def test_a_result_that_was_edited_is_the_users(rma, out):
    rma()
    (out / "qc.tsv").write_text((out / "qc.tsv").read_text() + "my remark")
    before = contents(out)
    with pytest.raises(InputError, match=r"qc\.tsv: was changed after rdn wrote it"):
        rma()
    assert contents(out) == before


def test_a_file_that_appears_during_the_work_is_kept(rma, out, monkeypatch):
    fit = workflow.fit_in

    def meanwhile(*arguments, **options):
        (out / "qc.tsv").write_text("mine")
        return fit(*arguments, **options)

    monkeypatch.setattr(workflow, "fit_in", meanwhile)
    with pytest.raises(InputError, match=r"qc\.tsv"):
        rma()
    assert contents(out) == {"qc.tsv": b"mine"}


def test_records_without_checksums_own_what_is_no_newer(rma, out):
    for is_edited in (False, True):
        rma()
        record = json.loads((out / "run.json").read_text())
        del record["files"]
        (out / "run.json").write_text(json.dumps(record))
        if is_edited:
            os.utime(out / "qc.tsv", (0, (out / "run.json").stat().st_mtime + 60))
    with pytest.raises(InputError, match=r"qc\.tsv"):
        rma()


def test_a_record_cannot_reach_outside_its_folder(rma, out):
    rma()
    outside = out.with_name("qc.tsv")
    outside.write_bytes((out / "qc.tsv").read_bytes())
    record = json.loads((out / "run.json").read_text())
    record["files"] |= dict.fromkeys(("../qc.tsv", str(outside)), record["files"]["qc.tsv"])
    (out / "run.json").write_text(json.dumps(record))
    rma()
    assert outside.exists()


def test_a_fit_replaces_only_a_fit(rma, out):
    rma()
    counts, before = simulate_counts(genes=200, samples=20), contents(out)
    for name in ("model.rdn", "qc.tsv", "calls.tsv"):
        with pytest.raises(InputError, match=name):
            rdn.aberrant_expression(
                counts, data="counts", out=out, save_fit=out / name, report=False
            )
    assert contents(out) == before
    for _ in range(2):
        rdn.aberrant_expression(counts, data="counts", save_fit=out / "fit.rdn")


def test_a_second_command_is_refused(rma, out):
    rma()
    with output_folder(out, "run.json"):
        for command in (rma, lambda: search(out)):
            with pytest.raises(InputError, match="another run of rdn"):
                command()
    rma()


def test_what_a_kill_left_is_cleared_or_completed(rma, study, out, monkeypatch):
    rma(study.cels[:4])
    replace = Path.replace

    def killed(path, target):
        if Path(target) == out / "qc.tsv":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Path, "replace", killed)
        rma()
    (out / ".stderr.tsv.0123456789ab.partial").write_text("half")
    (out / ".mine.partial").write_text("mine")
    search(out)
    assert len((out / "qc.tsv").read_text().splitlines()) == 7
    assert [name for name in contents(out) if name.startswith(".")] == [".mine.partial"]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_h5ad_on_a_full_disk_is_a_message(cli, study, out, monkeypatch):
    import resource

    from rdn.study import write

    limits, original = resource.getrlimit(resource.RLIMIT_FSIZE), write._write_h5ad

    def limited(*arguments):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
        try:
            original(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    monkeypatch.setattr(write, "_write_h5ad", limited)
    options = ("--chip", study.chip, "--method", "rma", "--format", "h5ad")
    assert "File too large" in cli("normalize", study.cel, *options, "-o", out).error
    assert set(contents(out)) == {"expression.tsv", "qc.tsv", "model.rdn", "run.json"}


def test_a_format_that_fails_costs_no_other_result(study, out, monkeypatch):
    monkeypatch.setattr("anndata.io.write_elem", None)
    with pytest.raises(InputError, match=r"h5ad could not be written.*other results are there"):
        rdn.run(study.cel, chip=study.chip, method="rma", format="h5ad", out=out)
    listed = json.loads((out / "run.json").read_text())["files"]
    assert set(contents(out)) == {*listed, "run.json"} > {"report.html", "model.rdn"}


def test_a_simulation_keeps_an_edited_sheet(out):
    rdn.simulate(out, arrays=2, rows=20, cols=30)
    (out / "samples.tsv").write_text("edited")
    with pytest.raises(InputError, match=r"samples\.tsv"):
        rdn.simulate(out, arrays=2, rows=20, cols=30)
