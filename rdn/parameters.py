"""Declaring an option once: its default and its text stand in a field of a dataclass.

The public function's signature and docstring, the command line and the reference all follow.
"""

from dataclasses import MISSING, field, fields
from typing import Any, NamedTuple, TypeVar

Value = TypeVar("Value")


class Parameter(NamedTuple):
    text: str
    metavar: str | None = None  # What --help calls the value; by default, its choices.
    in_python: str = ""  # What holds for the function alone.
    flags: tuple[str, ...] = ()  # Where the command does not go by the parameter's name.
    most_words: int = 1  # for an option whose value can have several
    is_positional: bool = False
    implies: str = ""  # a switch that is turned on when this option is given


def option(default: Value, text: str, metavar: str | None = None, **more: Any) -> Value:
    """A field with a default. The other arguments are those of `Parameter`."""
    return field(default=default, metadata={"text": text, "metavar": metavar, **more})


def argument(text: str, metavar: str, default: Any = MISSING, **more: Any) -> Any:
    """A field that is given by its position."""
    return option(default, text, metavar, is_positional=True, **more)


def values_of(part: type[Any], options: object) -> dict[str, Any]:
    """The values of the options that `part` declares, which is one of their base classes."""
    return {each.name: getattr(options, each.name) for each in fields(part)}
