"""``rdn inspect``."""

import json

import click

import rdn
from rdn.cli.commands import command
from rdn.errors import InputError, by_cause
from rdn.notes import printable

_AS_JSON = click.Option(
    ["as_json", "--json"], is_flag=True, help="Print one line of JSON per file."
)


@command(rdn.inspect, more=[_AS_JSON])
def inspect(files: tuple[str, ...], as_json: bool) -> None:
    from rdn.io.files import as_paths
    from rdn.kernels import announce_compilation
    from rdn.workflows.inspect import describe, files_to_inspect

    faults = []
    for path in files_to_inspect(as_paths(files)):
        try:
            with announce_compilation():
                fields = describe(path)
        except InputError as error:
            faults.append(str(error))
            continue
        if as_json:
            print(json.dumps(fields))
        else:
            for name, value in fields.items():
                print(printable(f"{name:<18}{'not stated' if value is None else value}"))
            print()
    if faults:
        raise InputError("\n".join(by_cause(faults, 20)))
