"""Commands that follow each other in one folder lose no result, and leave no stale one."""

import gzip
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rdn
from rdn import InputError
from rdn.io import read_cel, write_cel
from rdn.io.output_folder import output_folder
from rdn.workflows import normalize as workflow

NORMALIZATION = {"expression.tsv", "qc.tsv", "model.rdn", "run.json", "array_annotation.tsv"}
NOTICE = b"Out of date: this report shows an earlier compare.tsv"
ANOTHER = "holds the results of another study.*--overwrite"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two studies whose arrays have the same names, and a run of the first."""
    root = tmp_path_factory.mktemp("sequences")
    rdn.simulate(root, arrays=6, rows=100, cols=130, seed=2)
    cels, other = sorted((root / "cel").iterdir()), root / "other"
    other.mkdir()
    for path in cels:
        cel = read_cel(path)
        write_cel(other / path.name, replace(cel, intensities=cel.intensities + 1))
    options = {"chip": root / "chip", "method": "rma", "samples": root / "samples.tsv"}
    rdn.run(cels, out=root / "run", **options)
    return SimpleNamespace(run=root / "run", cels=cels, other=other, options=options)


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made.run, tmp_path / "out")


@pytest.fixture
def normalize(made, out):
    def command(cels=made.cels, function=rdn.normalize, **options):
        return function(cels, out=out, **made.options | options)

    return command


@pytest.fixture
def corrected(made):
    return pd.read_csv(made.options["samples"], sep="\t", index_col=0).assign(
        **{"class": [*"aaabbb"]}
    )


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def search(matrix, out, **options):
    rdn.outlier_samples(matrix, out=out, figures=False, report=False, **options)


def table(folder, names, *, genes=300, seed=0):
    """The paths of a plain matrix and of its sheet."""
    folder.mkdir(exist_ok=True)
    values = np.random.default_rng(seed).normal(
        [[4 + g % 9] for g in range(genes)], 0.3, (genes, len(names))
    )
    pd.DataFrame(values, [f"g{g}" for g in range(genes)], list(names)).to_csv(folder / "m.csv")
    classes = ["ab"[n % 2] for n in range(len(names))]
    pd.DataFrame({"sample": list(names), "class": classes}).to_csv(folder / "s.csv", index=False)
    return folder / "m.csv", folder / "s.csv"


def as_in_first_release(folder):
    """Its records said nothing of their samples and sources, nor had a CRC for each array."""
    for path in folder.glob("*.json"):
        record = json.loads(path.read_text())
        if "computed_from" in record or "inputs" in record:
            for key in ("matrix", "sample_names", "computed_from"):
                record.pop(key, None)
            for array in record.get("inputs", ()):
                del array["crc32"]
            path.write_text(json.dumps(record))


@pytest.mark.parametrize("sheet", [{}, {"samples": None}])
def test_another_format_adds_a_file_and_changes_none(normalize, out, sheet):
    search(out, out, clean=True)
    before = contents(out)
    normalize(format="parquet", **sheet)
    normalize(format="gct", **sheet)
    after = contents(out)
    assert after.keys() - before.keys() == {"expression.parquet", "expression.gct"}
    assert {name for name in before if after[name] != before[name]} <= {"run.json", "model.rdn"}
    assert "findings" in json.loads(after["run.json"])
    normalize(without="quantile")  # What was kept is still known as rdn's.
    assert set(contents(out)) == NORMALIZATION


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("change", ["values", "arrays", "labels"])
def test_analyses_go_with_their_basis_and_are_named(
    normalize, out, corrected, caplog, change, is_old
):
    rdn.compare(out, out=out)
    search(out, out, clean=True)
    rdn.evaluate(out, samples=corrected, out=out)
    if is_old:
        as_in_first_release(out)
    before = contents(out)
    options = {
        "values": {"without": "quantile"},
        "arrays": {"exclude": ["array1", "array2", "array3"]},
        "labels": {"samples": corrected},
    }
    normalize(**options[change])
    assert set(contents(out)) == NORMALIZATION
    told = caplog.text.partition("Removed from")[2]
    assert all(name in told for name in before.keys() - NORMALIZATION)


def test_new_verdicts_outdate_an_analysis(normalize, out):
    shutil.rmtree(out)
    normalize()
    rdn.outlier_genes(out, out=out, class_column="none", clean=True, report=False)
    rdn.evaluate(out, samples=out / "array_annotation.tsv", out=out / "scores")
    normalize(format="gct")
    assert (out / "cleaned_genes.tsv").exists()
    normalize(function=rdn.run)
    assert not (out / "cleaned_genes.tsv").exists()
    assert (out / "expression.gct").exists()
    assert (out / "scores/evaluation.tsv").exists()


def test_a_run_without_classes_leaves_no_comparison(normalize, out):
    rdn.compare(out, out=out)
    normalize(function=rdn.run, samples=None)
    assert not {"compare.json", "report_compare.html", "array_annotation.tsv"} & set(contents(out))
    assert len((out / "compare.tsv").read_text().splitlines()) == 1


def test_other_formats_go_with_their_gene_names(made, normalize, out, tmp_path):
    sets = pd.read_csv(out / "expression.tsv", sep="\t").probe_set
    for start in "AB":
        names = pd.DataFrame({"probe_set": sets, "symbol": [f"{start}{n}" for n in sets.index]})
        names.to_csv(tmp_path / f"{start}.csv", index=False)
    normalize(annotation=tmp_path / "A.csv", genes=True)
    normalize(annotation=tmp_path / "A.csv")
    assert (out / "gene_expression.tsv").exists()
    normalize(annotation=tmp_path / "B.csv")
    assert not (out / "gene_expression.tsv").exists()
    assert (out / "report.html").exists()


@pytest.mark.parametrize("is_old", [False, True])
def test_another_study_is_refused_before_the_work(
    made, normalize, out, tmp_path, monkeypatch, is_old
):
    if is_old:
        as_in_first_release(out)
    monkeypatch.setattr(workflow, "fit_in", None)
    matrix, sheet = table(tmp_path, "uvwxyz")
    before = contents(out)
    for command in (
        lambda: normalize(made.other),
        lambda: normalize(made.other, rdn.run),
        lambda: normalize(made.cels[:3]),
        lambda: rdn.compare(matrix, samples=sheet, out=out),
        lambda: rdn.compare(pd.read_csv(matrix, index_col=0), samples=sheet, out=out),
        lambda: rdn.outlier_samples(matrix, out=out),
        lambda: rdn.outlier_genes(matrix, out=out),
        lambda: rdn.aberrant_expression(matrix, out=out),
        lambda: rdn.evaluate(matrix, samples=sheet, out=out),
    ):
        with pytest.raises(InputError, match=ANOTHER):
            command()
    assert contents(out) == before


def test_arrays_are_known_by_content(made, normalize, tmp_path):
    for name in ("unpacked", "renamed"):
        (tmp_path / name).mkdir()
    for path in made.cels:
        (tmp_path / "unpacked" / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        shutil.copy(path, tmp_path / "renamed" / f"new_{path.name}")
    normalize(tmp_path / "unpacked")
    normalize(made.cels[:4])
    normalize(tmp_path / "renamed", samples=None)


def test_overwrite_takes_only_rdns_own_files(made, normalize, out, tmp_path, caplog):
    for name in ("notes.txt", "genes.tsv"):
        (out / name).write_text("mine")
    normalize(made.other, overwrite=True)
    assert set(contents(out)) == NORMALIZATION | {"notes.txt", "genes.tsv"}
    assert "as yours: genes.tsv" in caplog.text
    matrix, sheet = table(tmp_path, "uvwxyz")
    with pytest.raises(InputError, match=r"genes\.tsv: is not one of rdn's"):
        rdn.outlier_genes(matrix, out=out, overwrite=True)
    normalize(function=rdn.normalize, overwrite=True)
    search(out, out)
    rdn.compare(matrix, samples=sheet, out=out, overwrite=True)
    compared = {"compare.tsv", "compare.json", "drivers.tsv", "report.html"}
    assert set(contents(out)) == compared | {"notes.txt", "genes.tsv"}


def test_overwrite_frees_the_report_but_waits_for_a_result(out, tmp_path):
    matrix, sheet = table(tmp_path, "uvwxyz")
    before = contents(out)
    with pytest.raises(InputError, match="nowhere"):
        rdn.compare(matrix, samples=sheet, design="~ nowhere", out=out, overwrite=True)
    assert contents(out) == before
    rdn.compare(matrix, samples=sheet, out=out, overwrite=True)
    assert set(contents(out)) == {"compare.tsv", "compare.json", "drivers.tsv", "report.html"}


def test_overwrite_spares_an_input(out, tmp_path):
    matrix, _ = table(tmp_path, "uvwxyz")
    renamed = pd.read_csv(matrix, index_col=0).set_axis([*"uvwx", "array1", "array2"], axis=1)
    with pytest.raises(InputError, match=ANOTHER):
        search(renamed, out)
    sheet = out / "array_annotation.tsv"
    search(renamed.iloc[:, 3:].rename(columns={"x": "array3"}), out, samples=sheet, overwrite=True)
    assert set(contents(out)) == {"samples.tsv", "tree.tsv", "samples.json", sheet.name}


def test_apply_never_costs_its_model(made, out, tmp_path):
    with pytest.raises(InputError, match="holds a model"):
        rdn.apply(out, made.other, out=out, overwrite=True)
    rdn.apply(out, made.cels[:2], out=tmp_path / "new")
    with pytest.raises(InputError, match=ANOTHER):
        rdn.apply(out, made.cels[2:], out=tmp_path / "new")
    rdn.apply(made.run, made.other, out=out, overwrite=True)
    assert set(contents(out)) == {"expression.tsv", "qc.tsv", "run.json"}


def test_the_report_says_which_of_its_analyses_was_replaced(normalize, out):
    rdn.evaluate(out, samples=out / "array_annotation.tsv", out=out)
    assert b"Out of date" not in (out / "report.html").read_bytes()
    for fold in (1.5, 2):
        rdn.compare(out, out=out, min_fold=fold)
        assert (out / "report.html").read_bytes().count(NOTICE) == 1
        assert NOTICE not in (out / "report_compare.html").read_bytes()
    normalize(function=rdn.run)
    assert NOTICE not in (out / "report.html").read_bytes()
    assert not (out / "report_compare.html").exists()


def test_labels_that_were_corrected_in_place_outdate_the_other_analyses(out, corrected):
    corrected.to_csv(out / "array_annotation.tsv", sep="\t")
    search(out, out)
    left = {"samples.tsv", "tree.tsv", "samples.json", "report.html"}
    assert set(contents(out)) == NORMALIZATION | left
    assert b"shows an earlier calls.tsv, compare.tsv" in (out / "report.html").read_bytes()


def test_an_analysis_of_another_sheet_stays_and_is_named(tmp_path, caplog):
    (matrix, sheet), out = table(tmp_path, "uvwxyz"), tmp_path / "out"
    rdn.compare(matrix, samples=sheet, out=out, report=False)
    search(matrix, out, samples=sheet)
    assert "Kept" not in caplog.text
    search(matrix, out, samples=shutil.copy(sheet, tmp_path / "second.csv"))
    assert f"Kept compare.tsv, drivers.tsv, made from {sheet}" in caplog.text


def test_a_file_that_the_user_deleted_outdates_nothing(out):
    search(out, out)
    (out / "array_annotation.tsv").unlink()
    rdn.outlier_genes(out, out=out, report=False)
    assert {"samples.tsv", "compare.tsv", "report.html"} <= set(contents(out))


@pytest.mark.parametrize("edited", [0, 1])
def test_an_analysis_of_a_plain_matrix_goes_when_its_matrix_or_sheet_changes(tmp_path, edited):
    files, out = table(tmp_path, "uvwxyz"), tmp_path / "out"
    rdn.compare(files[0], samples=files[1], out=out)
    search(files[0], out, samples=files[1], exclude=[*"uvw"], class_column="none")
    assert (out / "compare.tsv").exists()
    files[edited].write_text(
        files[edited].read_text().replace(*[("g7,", "g7b,"), ("u,a", "u,b")][edited])
    )
    search(files[0], out, samples=files[1])
    assert set(contents(out)) == {"samples.tsv", "tree.tsv", "samples.json"}


def test_an_analysis_of_a_cleaned_matrix_goes_with_it(normalize, out):
    search(out, out, clean=True)
    rdn.compare(out / "cleaned_samples.tsv", samples=out / "array_annotation.tsv", out=out)
    search(out, out, clean=True, threshold=50)
    assert (out / "compare.tsv").exists()
    normalize(without="quantile")
    assert set(contents(out)) == NORMALIZATION


def test_an_analysis_in_memory_is_taken_for_one_of_the_folders_matrix(normalize, out):
    search(normalize(), out)
    normalize(without="quantile")
    assert set(contents(out)) == NORMALIZATION


@pytest.mark.parametrize("is_old", [False, True])
def test_a_file_that_a_current_record_lists_too_stays(made, normalize, out, tmp_path, is_old):
    """The run lists compare.tsv, but by now it is of a matrix that does not change."""
    run = json.loads((out / "run.json").read_text())
    matrix, sheet = table(tmp_path, [f"array{n}.CEL" for n in range(1, 7)])
    rdn.compare(matrix, samples=sheet, out=out, report=False)
    record = json.loads((out / "compare.json").read_text())
    run["files"] |= record["files"]
    (out / "run.json").write_text(json.dumps(run))
    if is_old:
        (out / "compare.json").write_text(json.dumps(record | {"of_another_matrix": True}))
        as_in_first_release(out)
    normalize(without="quantile")
    left = set(contents(out)) - NORMALIZATION - {"report.html"}
    assert left == {"compare.tsv", "drivers.tsv", "compare.json"}


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("first", [rdn.compare, rdn.outlier_samples])
def test_a_folder_of_analyses_belongs_to_their_study(made, tmp_path, first, is_old):
    """The arrays have the samples' names, but nothing shows that they gave the matrix."""
    out, (matrix, sheet) = tmp_path / "out", table(tmp_path, [f"array{n}" for n in range(1, 7)])
    first(
        matrix,
        samples=sheet,
        out=out,
        report=False,
        **{"figures": False} if first is not rdn.compare else {},
    )
    if is_old:
        as_in_first_release(out)
    with pytest.raises(InputError, match=ANOTHER):
        search(
            table(tmp_path / "other", "abcdef", genes=300 if first is not rdn.compare else 400)[0],
            out,
        )
    with pytest.raises(InputError, match=ANOTHER):
        rdn.normalize(made.cels, out=out, **made.options)
    rdn.compare(matrix, samples=sheet, out=out, report=False)


def test_an_analysis_goes_whole_when_another_command_takes_one_of_its_files(tmp_path):
    out = tmp_path / "out"
    search(table(tmp_path, "uvwxyz")[0], out)
    record = {"format_version": 1, "version": "0.2", "settings": {}}
    with output_folder(out, "genes.json") as folder, folder.staging(record) as staged:
        staged("tree.tsv").write_text("another")
    assert set(contents(out)) == {"genes.json", "tree.tsv"}


def test_a_record_leads_nowhere_through_a_link(normalize, out, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    shutil.copy(out / "tree.tsv", tmp_path / "elsewhere")
    (out / "link").symlink_to(tmp_path / "elsewhere")
    record = json.loads((out / "run.json").read_text())
    record["files"]["link/tree.tsv"] = record["files"]["tree.tsv"]
    (out / "run.json").write_text(json.dumps(record))
    normalize(without="quantile")
    assert (tmp_path / "elsewhere/tree.tsv").exists()
    (out / ".rdn-work").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="link"):
        normalize()
    assert (tmp_path / "elsewhere/tree.tsv").exists()


def test_several_chip_types_are_one_study(made, tmp_path, monkeypatch):
    monkeypatch.setenv("RDN_CACHE", str(tmp_path / "cache"))
    out = tmp_path / "out"
    for shift, name in enumerate("ABC"):
        rdn.add_chip(made.options["chip"], chip_type=name)
        for number, path in enumerate(made.cels[: 4 - shift]):
            cel = read_cel(path)
            copy = replace(cel, chip_type=name, intensities=cel.intensities + shift)
            write_cel(tmp_path / f"{name}{number}.CEL", copy)

    def normalize(types, **options):
        rdn.normalize(list(tmp_path.glob(f"[{types}]?.CEL")), method="rma", out=out, **options)
        return {name.removesuffix("run.json") for name in contents(out) if "run.json" in name}

    search(table(tmp_path, "uvwxyz")[0], out / "B", data="log")
    with pytest.raises(InputError, match=f"B: {ANOTHER}"):
        normalize("AB")
    assert normalize("AB", overwrite=True) == {"A/", "B/"}
    assert not (out / "B/samples.tsv").exists()
    search(out / "A", out)
    assert normalize("ABC") == {"A/", "B/", "C/"}
    assert (out / "samples.tsv").exists()
    normalize("ABC", without="quantile")
    assert not (out / "samples.tsv").exists()
    with pytest.raises(InputError, match=ANOTHER):
        search(table(tmp_path, "uvwxyz")[0], out)
    with pytest.raises(InputError, match=r"other chip types.*--overwrite"):
        normalize("AB")
    shutil.copytree(out / "C", out / "first try")
    assert normalize("AB", overwrite=True) == {"A/", "B/", "first try/"}
    assert normalize("C", overwrite=True) == {"", "first try/"}
    assert normalize("AB", overwrite=True) == {"A/", "B/", "first try/"}
    assert sorted(path.name for path in out.iterdir()) == ["A", "B", "first try"]


def test_a_result_of_other_cel_files_is_another_study_under_any_names(made, out, tmp_path):
    before = contents(out)
    for name, cels in (("other", made.other), ("same", made.cels)):
        rdn.normalize(cels, out=tmp_path / name, **made.options)
    with pytest.raises(InputError, match=ANOTHER):
        rdn.compare(tmp_path / "other", out=out, report=False)
    assert contents(out) == before
    rdn.compare(tmp_path / "same", out=out, report=False)
