"""The command line: arguments, messages and exit codes. Commands import their work when run."""

import gc
import os
import sys
from collections import UserDict
from pkgutil import resolve_name
from typing import Any

import click

from rdn.errors import InputError
from rdn.notes import printable
from rdn.version import __version__


class _Commands(UserDict[str, Any]):
    """Holds each command's module, and builds only the command that is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        return resolve_name(f"rdn.cli.{self.data[name]}:{name}")


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrderOfUse,
    commands=_Commands(
        dict.fromkeys(("run", "normalize", "apply"), "arrays")
        | dict.fromkeys(("compare", "combine", "outliers", "evaluate"), "matrices")
        | dict.fromkeys(("inspect", "chips"), "chips")
        | dict.fromkeys(("simulate", "demo"), "simulate")
    ),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="rdn %(version)s")
def app() -> None:
    """From raw Affymetrix CEL files to an expression matrix you can trust."""


def main() -> None:
    # Importing numba makes a great many lasting objects, which the collector would keep rescanning.
    gc.set_threshold(2_000_000)
    # OpenBLAS's idle threads would spin for a tenth of a second, on cores that we need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        app(prog_name="rdn")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
    except MemoryError:
        sys.exit("Error: out of memory. Use a larger machine, or see --help for ways to need less.")
    finally:
        gc.freeze()  # Spares the interpreter a last, slow collection on its way out.
