"""``rdn inspect`` and ``rdn chips``."""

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


def _show(available: bool = False) -> None:
    from rdn.cache import cache_folder
    from rdn.workflows.chips import chip_rows

    rows = chip_rows(available)
    for chip_type, source, has_genes, files in rows:
        line = f"{chip_type:<24}{source:<14}{'gene names' if has_genes else '':<12}{files}"
        print(printable(line))
    if not available:
        print(f"Chips ready without a network, in {cache_folder()}: {len(rows)}")


@command(rdn.list_chips)
def list_(available: bool) -> None:
    _show(available)


@command(rdn.fetch_chips)
def fetch(chips: tuple[str, ...]) -> None:
    from rdn.workflows.chips import fetch

    fetch(chips)
    _show()


@command(rdn.add_chip)
def add(files: tuple[str, ...], chip_type: str | None) -> None:
    from rdn.workflows.chips import add

    add(files, chip_type)
    _show()


@command(rdn.remove_chip)
def remove(chip_type: str) -> None:
    from rdn.chip.added import remove_files

    remove_files(chip_type)
    _show()


@click.group(commands=[list_, fetch, add, remove], invoke_without_command=True)
def chips() -> None:
    """List, fetch ahead and add the files that describe chips."""
    if click.get_current_context().invoked_subcommand is None:
        _show()
