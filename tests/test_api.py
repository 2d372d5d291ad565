"""The public functions, and the commands and reference that follow from them."""

import inspect
import logging
import re
import subprocess
import sys

import pytest

import rdn
from rdn.cli import app
from rdn.normalization import methods
from rdn.normalization.plan import Stage
from tests.support.api_reference import PAGE, reference

COMMANDS = {
    **{
        name: name
        for name in ("run", "normalize", "apply", "evaluate", "inspect", "simulate", "demo")
    },
    "outliers samples": "outlier_samples",
    "outliers genes": "outlier_genes",
    "outliers aberrant": "aberrant_expression",
    "chips list": "list_chips",
    "chips fetch": "fetch_chips",
    "chips add": "add_chip",
    "chips remove": "remove_chip",
}
FUNCTIONS = [name for name in rdn.__all__ if inspect.isfunction(getattr(rdn, name))]
COMMANDS |= {name: name for name in FUNCTIONS if name not in COMMANDS.values()}


def command_of(words):
    command = app
    for word in words.split():
        command = command.commands[word]
    return command


@pytest.mark.parametrize(("words", "name"), COMMANDS.items())
def test_a_command_has_its_functions_options_and_defaults(words, name):
    parameters = inspect.signature(getattr(rdn, name)).parameters
    options = {each.name: each for each in command_of(words).params}
    assert options.keys() ^ parameters.keys() <= {"as_json", "effects"}
    for key in options.keys() & parameters.keys():
        if not options[key].required:
            default = options[key].to_info_dict()["default"]
            assert (default or None) == (parameters[key].default or None), key
        else:
            assert key == "out" or parameters[key].default is inspect.Parameter.empty


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_explains_every_keyword_and_a_typo_names_the_function(name):
    function = getattr(rdn, name)
    for key, each in inspect.signature(function).parameters.items():
        assert each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        assert re.search(rf"^{key}\n    \S", function.__doc__, re.M)
    assert "getfixture" not in function.__doc__
    with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'tpyo'"):
        function(tpyo=1)


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run python -m tests.support.api_reference"


def test_subpackages_load_when_first_used():
    script = (
        "import sys, rdn; print('numpy' in sys.modules, rdn.normalization.Model.__name__, "
        "rdn.simulation.Effects.__name__, rdn.chip.load_chip.__name__, rdn.figures.pca.__name__)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "Model", "Effects", "load_chip", "pca"]


def test_information_is_no_warning(study, caplog):
    rdn.normalize(study.cel, chip=study.chip, method="rma", exclude="array1")
    assert [
        (each.levelno, each.message) for each in caplog.records if "array1" in each.message
    ] == [(logging.INFO, "Excluded as asked: array1.")]
    assert max(each.levelno for each in caplog.records) == logging.INFO


def test_a_new_method_is_reported_as_itself(study, tmp_path, monkeypatch):
    new = methods.METHODS["rma"]._replace(citation="NEW (Doe 2030)")
    monkeypatch.setitem(methods.METHODS, "new", new)
    rdn.run(study.cel, chip=study.chip, method="new", out=tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "computed by NEW (Doe 2030), with background correction" in page
    assert "Hulsman" not in page


def test_an_unknown_stage_is_refused():
    with pytest.raises(rdn.InputError, match="unknown correction 'quantiel'"):
        Stage("quantile", "quantiel")


def test_a_saved_model_ignores_a_changed_default(study, tmp_path, monkeypatch):
    rdn.normalize(study.cel, chip=study.chip, out=tmp_path / "out")
    before = rdn.apply(tmp_path / "out", study.cels[0])
    monkeypatch.setitem(methods.METHODS, "rdn", methods.METHODS["paper"])
    assert (rdn.apply(tmp_path / "out", study.cels[0]).X == before.X).all()
