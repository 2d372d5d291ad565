"""``rdn run``, ``normalize`` and ``apply``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import rdn
from rdn.cli.commands import command
from rdn.errors import counted
from rdn.notes import answer_first, log, printable
from rdn.options.arrays import ApplyOptions, NormalizeOptions, RunOptions

if TYPE_CHECKING:
    from rdn.annotated import AnnotatedMatrix
    from rdn.study.result import Result


# These go to the workflows themselves: an AnnData would cost time, and hold all in memory.
@command(rdn.run)
def run(**options: Any) -> None:
    from rdn.workflows.run.workflow import run_study

    with answer_first():
        found = run_study(RunOptions(**options))
        for result in found.values():
            _say_of_arrays(result)
    folder = Path(options["out"], "<chip type>" if len(found) > 1 else "")
    log.info("See %s", folder / "report.html")


@command(rdn.normalize)
def normalize(**options: Any) -> None:
    from rdn.workflows.normalize import normalize_study

    for result in normalize_study(NormalizeOptions(**options), keep_values=False).values():
        _say_written(result)


@command(rdn.apply)
def apply(**options: Any) -> None:
    from rdn.workflows.apply import apply_model

    _say_written(apply_model(ApplyOptions(**options), keep_values=False))


def _say_of_arrays(result: "AnnotatedMatrix") -> None:
    counts = (f"{action} {n}" for action, n in result.obs.action.value_counts().items())
    log.info("Of %s, %s.", counted(result.n_obs, "array"), ", ".join(counts))
    for name, verdict in result.obs.verdict[result.obs.cause != ""].items():
        print(printable(f"{name}: {verdict}"), flush=True)


def _say_written(result: "Result") -> None:
    assert result.folder is not None
    for name, verdict in zip(result.names, result.judgement.verdicts, strict=True):
        if verdict.action != "keep":
            log.warning("%s: %s", name, verdict.text)
    size = f"{len(result.probesets):,} probe sets x {counted(len(result.arrays), 'array')}"
    log.info("Wrote %s to %s", size, result.folder.path / "expression.tsv")
