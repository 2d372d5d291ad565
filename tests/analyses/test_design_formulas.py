"""Typed designs mean what they do in R, and no name from a file is ever more than a name."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rdn
from rdn.differential.design import make_design
from rdn.differential.formula import Columns, Formula
from rdn.differential.syntax import Name, quoted
from rdn.errors import option

LIMMA = Path(__file__).parents[1] / "saved/limma"
IN_R = pd.read_csv(LIMMA / "functions.tsv.gz", sep="\t", index_col="gene")
ODD_NAMES = [
    *("a`+open('marker','w')+`b", "$(touch marker)", "`touch marker`", "it's; touch marker"),
    *("+ class", "class + x", "log(x)", "--out", "self", "0", "a\\", '{0}"%s', "(1|x)", "~", "."),
]


@pytest.fixture(scope="module")
def sheet():
    return pd.read_csv(LIMMA / "sheet.tsv", sep="\t", index_col=0)


@pytest.fixture(scope="module")
def matrix():
    both = pd.read_csv(LIMMA / "matrix.tsv.gz", sep="\t", index_col=0)
    return both[~both.gaps].drop(columns="gaps")


@pytest.mark.parametrize("term", [*IN_R.term.unique(), "cr(age, df = 3)"])
def test_functions_equal_those_of_r(matrix, sheet, term):
    limma = IN_R[IN_R.term == term.replace("cr(", "ns(")].drop(columns="term")
    table = rdn.compare(matrix, samples=sheet, design=f"~ class + {term}", contrast="age")
    np.testing.assert_allclose(table.loc[limma.index, limma.columns], limma, 1e-4, 1e-7)


@pytest.mark.parametrize(
    ("typed", "terms"),
    [
        ("a * b - a:b", "1 a b"),
        ("(a + b + c)^2", "1 a b c a:b a:c b:c"),
        ("a / b / c", "1 a a:b a:b:c"),
        ("-1 + a + b %in% a", "a b:a"),
        ("a:b + b:a + 0 + factor(a)", "a a:b"),
        ("a:(b + c) - 1", "a:b a:c"),
    ],
)
def test_terms_are_expanded_as_in_r(typed, terms):
    assert " ".join(map(str, Formula.parse(typed, Columns([*"abc"], None)).terms)) == terms


@pytest.mark.parametrize(
    "term", ["relevel(factor(genotype), ref = 'b')", 'factor(genotype, levels = c("b", "a"))']
)
def test_the_reference_can_be_chosen(matrix, sheet, term):
    table = rdn.compare(matrix, samples=sheet, design=f"~ {term}")
    assert table.contrast.unique().tolist() == ["a vs b"]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("open('marker', 'w')", "has the function open; those that it can have are C, factor"),
        ("I(__import__('os'))", "has the function __import__"),
        ("np.log(age)", "has the function np.log"),
        ("I(age.real)", "no column 'age.real'"),
        ("I(age[0])", r"'\[' has no meaning"),
        ("{age}", "'{' has no meaning"),
        ("I(age if age else 1)", "'if' has no meaning"),
        ("scale(age, open('marker'))", r"'open\(' has no meaning"),
        ("ns(age, seen = 2)", "its settings are: df, knots"),
        ("ns(age, df = 1e9)", "needs from 1 to"),
        ("poly(age, 'x')", "needs from 1 to"),
        ("I(age^9^9^9)", "not a finite number"),
        ("log(bs(age))", "cannot be inside"),
        ("C(age + 1)", "takes a column"),
        ("2 * age", "goes inside I"),
        ("(" * 300 + "age" + ")" * 300, "has more than"),
    ],
    ids=lambda each: each[:20],
)
def test_all_else_is_refused_by_name(matrix, sheet, term, message):
    with pytest.raises(rdn.InputError, match=message):
        rdn.compare(matrix, samples=sheet, design=f"~ class + {term}")


def test_any_text_is_a_formula_or_a_clear_error(matrix, sheet):
    parts = [*"+-*/:^(),`'|~.012[ ", "age", "age", "ns(", "log(", "C(", "poly(", "df=", "c(", "T"]
    rng, made = np.random.default_rng(0), 0
    for _ in range(3000):
        typed = "".join(rng.choice(parts, rng.integers(1, 7)))
        try:
            made += bool(make_design(Formula.parse(typed, Columns(["age"], None)), sheet))
        except rdn.InputError:
            continue
    assert made > 20


@pytest.mark.parametrize("name", ODD_NAMES)
def test_a_class_can_have_any_name(matrix, sheet, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    renamed = sheet[["class"]].set_axis([name], axis=1)
    table = rdn.compare(matrix, samples=renamed, class_column=name)
    np.testing.assert_array_equal(table.t, rdn.compare(matrix, samples=sheet).t)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_advised_design_passes_a_shell_and_means_that_column(name, tmp_path):
    known = Columns(["class", "x", *ODD_NAMES], "class")
    line = f"printf '%s\\n' {option('--design', f'~ class + {quoted(name)}')}"
    done = subprocess.run(["sh", "-c", line], capture_output=True, text=True, cwd=tmp_path)
    terms = Formula.parse(done.stdout.splitlines()[1], known).terms
    assert [term.factors for term in terms] == [(), (Name("class"),), (Name(name),)]
    assert not list(tmp_path.iterdir())


def test_printed_advice_runs_as_printed(cli, tmp_path, caplog):
    rng, name = np.random.default_rng(0), "it's `age` $(x)"
    sheet = pd.DataFrame({"class": [*"ab"] * 12, name: rng.normal(size=24)}).add_prefix("s", axis=0)
    values = rng.normal(8, 1, (200, 24)) + np.outer(rng.normal(size=200), sheet[name])
    pd.DataFrame(values, columns=sheet.index).add_prefix("g", axis=0).to_csv(tmp_path / "m.csv")
    sheet.to_csv(tmp_path / "s.csv")
    command = ["compare", tmp_path / "m.csv", "--samples", tmp_path / "s.csv", "--no-report"]
    assert not cli(*command, "-o", tmp_path / "first").error
    advice = shlex.split(re.findall("--design '.*'", caplog.text)[0])
    assert not cli(*command, *advice, "-o", tmp_path / "second").error
    assert f"{name} is a number" in caplog.text


def test_a_name_cannot_steer_the_terminal(cli, tmp_path):
    assert "\x1b" not in cli("compare", tmp_path / "\x1b[2Jm.tsv", "-o", tmp_path / "out").error
