"""``rdn compare``."""

from pathlib import Path
from typing import Any

import rdn
from rdn.cli.commands import command
from rdn.notes import answer_first, log


@command(rdn.compare)
def compare(**options: Any) -> None:
    with answer_first():
        rdn.compare(**options)
    log.info("See %s", Path(options["out"], "compare.tsv"))
