"""``rdn simulate`` and ``rdn demo``."""

from pathlib import Path
from typing import Any

import rdn
from rdn.cli.commands import command
from rdn.notes import log


@command(rdn.simulate, python_only=["effects"])
def simulate(**options: Any) -> None:
    truth = rdn.simulate(**options)
    size = f"{truth.n_obs:,} arrays of {truth.n_vars:,} probe sets"
    log.info("Wrote %s to %s", size, options["out"])


@command(rdn.demo, needs_out=False)
def demo(out: str, overwrite: bool) -> None:
    scores = rdn.demo(out, overwrite=overwrite)
    print(f"\n{scores.to_string(float_format='{:.3f}'.format)}\n")
    study, report = Path(out, "study"), Path(out, "rdn", "report.html")
    print(f"The simulated study is in {study}, and its report is {report}.")
    print("On your own arrays: rdn run CEL_FOLDER -o out")
