"""The command that would repeat a run, for advice to build on."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

from rdn.errors import option
from rdn.options.shared import Output
from rdn.parameters import Parameter

_TYPED = (str, os.PathLike, int, float)


def command_line(name: str, options: Output, change: Mapping[str, Any]) -> str:
    """The command with the `change`, quoted for a shell; empty if an input is only in memory.

    An ``exclude`` adds to the run's own, and an ``out`` is added to the name of the run's folder.
    """
    given = {each.name: getattr(options, each.name) for each in fields(options)}
    if options.out is None or not all(map(_can_be_typed, given.values())):
        return ""
    out = os.path.normpath(options.out)
    out = os.path.abspath(out) if os.path.basename(out) in (".", "..") else out  # noqa: PTH100, PTH119
    given |= {**change, "out": out + change.get("out", ""), "overwrite": False}
    given["exclude"] = [*_each(options.exclude), *change.get("exclude", ())]  # type: ignore[attr-defined]
    words: list[str] = []
    for each in sorted(fields(options), key=lambda each: not each.metadata.get("is_positional")):
        if given[each.name] != each.default:
            words += _words(each.name, Parameter(**each.metadata), given[each.name])
    return " ".join(["rdn", name, *words])


def _can_be_typed(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_can_be_typed, value))
    return value is None or isinstance(value, _TYPED)


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _words(name: str, about: Parameter, value: Any) -> Iterator[str]:
    flag, values = (about.flags or [f"--{name.replace('_', '-')}"])[-1], _each(value)
    if isinstance(value, bool):
        yield flag if value else f"--no-{flag[2:]}"
    elif about.is_positional:
        yield from (
            shlex.quote(f"./{each}" if str(each)[0] == "-" else str(each)) for each in values
        )
    else:
        is_one_phrase = about.most_words > 1 and values and isinstance(values[0], _TYPED)
        for first, *rest in [values] if is_one_phrase else map(_each, values):
            yield " ".join([option(flag, str(first)), *map(shlex.quote, map(str, rest))])
