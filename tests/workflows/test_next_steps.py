"""What the terminal says first, and the commands that it gives, run as they are printed."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rdn
from rdn.cli import app
from rdn.options.command_line import command_line
from rdn.options.compare import CompareCommand
from rdn.plots.result_table import source_of

ODD = "it's a $(touch x) `y`"


def commands(caplog):
    found = re.findall(r"^  (rdn .*)$", caplog.text, re.M)
    caplog.clear()
    return found


def paste(cli, command):
    """The words are those that a real shell would pass on."""
    echoed = subprocess.run(f"printf '%s\\0' {command}", shell=True, capture_output=True, text=True)
    assert not cli(*echoed.stdout.split("\0")[1:-1]).error


@pytest.fixture
def matrix(tmp_path, monkeypatch):
    """Six samples in each of two classes, which differ in a hundred genes, in an odd file."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    values = rng.normal(8, 2, (800, 1)) + rng.normal(0, 0.25, (800, 12))
    values[:100, 6:] += rng.choice([-1.5, 1.5], (100, 1))
    names = [f"s{number} ($x)" for number in range(12)]
    frame = pd.DataFrame(values, [f"g{number}" for number in range(800)], names)
    sheet = pd.DataFrame({"state": ["-/-"] * 6 + ["+/+"] * 6}, names).rename_axis("sample")

    def write():
        frame.rename_axis("gene").to_csv(f"{ODD}.csv")
        sheet.to_csv("sheet.csv")
        return "compare", f"{ODD}.csv", "--samples", "sheet.csv", "-o", ODD, "--no-report"

    return frame, sheet, write


def test_the_command_for_a_batch_finds_more(matrix, cli, caplog):
    frame, sheet, write = matrix
    sheet["batch `a`"] = list("xy" * 6)
    frame.iloc[:, ::2] += np.random.default_rng(1).normal(0, 1.5, (800, 1))
    cli(*write())
    before = (pd.read_csv(f"{ODD}/compare.tsv", sep="\t")["adj.P.Val"] < 0.05).sum()
    (command,) = commands(caplog)
    paste(cli, command)
    after = pd.read_csv(f"{ODD}/compare.tsv", sep="\t")
    assert after.contrast.nunique() == 1
    assert (after["adj.P.Val"] < 0.05).sum() > before + 10
    assert not commands(caplog)
    assert not Path("x").exists()


def test_the_command_for_a_wrong_label_leaves_the_first_results(matrix, cli, caplog):
    _, sheet, write = matrix
    sheet.iloc[[0, 11], 0] = sheet.iloc[[11, 0], 0].to_numpy()
    cli(*write(), "--contrast", "state", "-/-", "+/+", "--exclude", "s3 ($x)")
    (command,) = commands(caplog)
    paste(cli, command)
    first, second = (
        json.loads(Path(ODD + end, "compare.json").read_text()) for end in ("", "-without")
    )
    assert set(first["weights"]) - set(second["weights"]) == {"s0 ($x)", "s11 ($x)"}
    assert len(second["weights"]) == 9
    assert second["contrasts"][0]["contrast"] == "-/- vs +/+"


def test_the_discoveries_that_hold_are_those_of_the_command_without(matrix, cli, caplog):
    frame, _, write = matrix
    frame.iloc[:, 2] += np.random.default_rng(1).normal(0, 0.9, 800)
    cli(*write())
    said = re.search(r"(\d+) hold without the samples to check", caplog.text)
    (command,) = commands(caplog)
    paste(cli, command)
    tables = (pd.read_csv(f"{ODD}{end}/compare.tsv", sep="\t") for end in ("", "-without"))
    with_it, without = (set(each.gene[each["adj.P.Val"] < 0.05]) for each in tables)
    assert int(said[1]) == len(with_it & without) > 50


def test_the_command_for_a_flagged_sample_cleans_the_matrix(matrix, cli, caplog):
    frame, _, write = matrix
    frame.iloc[:, 2] += np.random.default_rng(1).normal(0, 0.9, 800)
    cli("outliers", "samples", *write()[1:], "--no-figures")
    (command,) = commands(caplog)
    paste(cli, command)
    cleaned = pd.read_csv(f"{ODD}/cleaned_samples.tsv", sep="\t", index_col=0)
    assert set(frame) - set(cleaned) == {"s2 ($x)"}


def test_a_sound_study_gets_no_command_and_no_second_fit(matrix, caplog):
    frame, sheet, _ = matrix
    assert "holding" not in source_of(rdn.compare(frame, samples=sheet)).uns["contrasts"]
    assert not commands(caplog)


@pytest.mark.parametrize("name", ["run", "normalize"])
def test_the_command_for_an_array_to_drop_takes_it_out_of_the_matrix(
    name, study, cli, caplog, tmp_path
):
    cel = rdn.io.read_cel(study.cels[0])
    rdn.io.write_cel(tmp_path / "-again.CEL", cel)
    cli(
        name,
        study.cel,
        tmp_path / "-again.CEL",
        "--chip",
        study.chip,
        "--method",
        "rma",
        "-o",
        tmp_path / ODD,
    )
    assert "still a column of the matrix" in caplog.text
    paste(cli, commands(caplog)[0])
    assert pd.read_csv(tmp_path / ODD / "expression.tsv", sep="\t", index_col=0).shape[1] == 6
    assert "to drop" not in caplog.text


@pytest.mark.parametrize(
    "given",
    [
        {"contrast": ("a", "-b", "c d"), "report": False, "min_fold": 1.5},
        {"contrast": [("a", "b", "c"), ("-x",)], "exclude": ["-s", "t,u"], "genes": True},
        {"contrast": "(a + b) / 2 - c", "design": "~ `a b` * C(c)", "id_column": "-"},
    ],
)
def test_a_command_line_is_read_back_as_it_was_given(given):
    options = CompareCommand("-m.tsv", out="a b", overwrite=True, **given)
    line = command_line("compare", options, {})
    parsed = app.commands["compare"].make_context("compare", shlex.split(line)[2:]).params
    assert (parsed["matrix"], parsed["overwrite"]) == ("./-m.tsv", False)
    assert command_line("compare", CompareCommand(**parsed), {}) == line
    for name, value in given.items():
        assert (
            np.hstack([*np.atleast_1d(np.array(parsed[name], object))]).tolist()
            == np.hstack([*np.atleast_1d(np.array(value, object))]).tolist()
        )


def test_values_that_come_from_a_generator_are_in_the_command():
    options = CompareCommand("m.tsv", out="out", exclude=iter(["a", "b"]), contrast=iter(["dose"]))
    line = "rdn compare m.tsv -o out --exclude a --exclude b --contrast dose"
    assert command_line("compare", options, {}) == line


def test_no_command_is_made_up_for_a_matrix_in_memory():
    assert not command_line("compare", CompareCommand(pd.DataFrame(), out="out"), {})


def test_a_clean_study_gives_its_answer_first_and_briefly(tmp_path):
    rdn.simulate(
        tmp_path,
        arrays=12,
        groups=4,
        rows=200,
        cols=200,
        effects=rdn.simulation.Effects(amplification=0.3, location=0.3),
    )
    command = [
        sys.executable,
        "-m",
        "rdn",
        "run",
        "cel",
        "--chip",
        "chip",
        "--samples",
        "samples.tsv",
        "-o",
        "out",
    ]
    brief, verbose = (
        subprocess.run(
            [*command, *more],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout
        for more in ([], ["--verbose"])
    )
    lines = [line for line in brief.splitlines() if not line.startswith("First run")]
    assert lines[0] == "Of 12 arrays, keep 12."
    assert " vs " in next(line for line in lines[1:] if not line.endswith(": keep"))
    assert lines[-1] == f"See {Path('out/report.html')}"
    assert "Classes are from" in brief
    assert len(brief.split()) < 200
    explained = "Use expression to rank"
    assert explained in verbose
    assert explained in (tmp_path / "out/run.json").read_text()
    assert explained not in brief
