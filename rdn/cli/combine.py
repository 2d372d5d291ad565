"""``rdn combine``."""

from pathlib import Path
from typing import Any

import rdn
from rdn.cli.commands import command
from rdn.notes import log


@command(rdn.combine)
def combine(**options: Any) -> None:
    rdn.combine(**options)
    log.info("See %s", Path(options["out"], "combined.tsv"))
