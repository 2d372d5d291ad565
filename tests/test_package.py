"""Import direction, start-up, and first-run behaviour."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import rdn

# Each may import those before it.
LAYERS = [
    "io",
    "cache",
    "download",
    "chip",
    "compute",
    "normalization",
    "simulation",
    "options",
    "study",
    "evaluation",
    "structure",
    "differential",
    "advice",
    "outliers",
    "plots",
    "figures",
    "report",
    "workflows",
    "api",
    "cli",
]
PACKAGE = Path(rdn.__file__).parent


def run(*arguments, **environment):
    command = [sys.executable, "-X", "importtime", "-m", "rdn", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    return done, set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))


def test_imports_point_one_way():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        allowed = LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else []
        imports = [
            each
            for each in ast.walk(ast.parse(path.read_bytes()))
            if isinstance(each, ast.Import | ast.ImportFrom)
        ]
        names = (
            f"{getattr(each, 'module', '')}.{alias.name}"
            for each in imports
            for alias in each.names
        )
        imported = set(re.findall(r"(?:^|\s)\.?rdn\.(\w+)", " ".join(names))) & set(LAYERS)
        assert layer.startswith("__") or imported <= set(allowed), path


def test_help_loads_nothing_heavy():
    done, modules = run("normalize", "--help")
    assert "--chip" in done.stdout
    assert "click" in modules
    assert not modules & {"numpy", "numba", "pandas", "scipy"}


def test_only_the_first_run_compiles_and_it_says_so(study, tmp_path):
    arguments = ("normalize", study.cel, "--chip", study.table, "-o", tmp_path, "--method", "rma")
    (first, modules), (second, _) = (run(*arguments, NUMBA_CACHE_DIR=tmp_path) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0)
    assert (first.stderr.count("compiling"), second.stderr.count("compiling")) == (1, 0)
    assert not modules & {"pandas", "anndata"}


def test_compiled_kernels_load_without_the_compiler(study, tmp_path):
    arguments = ("normalize", study.cel, "--chip", study.table, "-o", tmp_path)
    _, (done, modules) = (run(*arguments) for _ in range(2))
    assert done.returncode == 0, done.stderr
    assert "numba" in modules
    assert "numba.np.linalg" not in modules


def test_a_kernel_is_compiled_again_when_what_it_imports_has_changed(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "rdn", ignore=shutil.ignore_patterns("*.nb?"))
    (package / "between.py").write_text("from rdn.constant import VALUE\n")
    (package / "user.py").write_text(
        "from rdn import between\nfrom rdn.kernels import kernel\n"
        "@kernel\ndef value():\n    return between.VALUE\n"
    )
    code = "from rdn.user import value; print(value(), value.stats.cache_hits.total())"
    printed = []
    for value in (1, 1, 22):
        (package / "constant.py").write_text(f"VALUE = {value}\n")
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
        printed.append(done.stdout.decode().strip())
    assert printed == ["1 0", "1 1", "22 0"]


def test_a_whole_run_needs_no_anndata(study, tmp_path):
    done, modules = run("run", study.cel, "--chip", study.table, "-o", tmp_path, "--method", "rma")
    assert (tmp_path / "report.html").exists(), done.stderr
    assert not modules & {"anndata", "matplotlib"}


def test_bad_input_exits_without_a_traceback():
    done, _ = run("inspect", "missing.CEL")
    assert done.returncode == 1
    assert "Error: missing.CEL: No such file" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_comparison_does_not_load_the_compiler():
    script = "import sys, rdn.workflows.compare.workflow; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
