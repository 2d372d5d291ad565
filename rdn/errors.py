"""The one exception that means "fix your input"."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """A file or setting that cannot be used. The message names the cause and is meant for users."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put a file's name in front of whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}") from None


def listed(names: Sequence[object], limit: int = 3) -> str:
    """For messages: the first few names, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + more


def option(flag: str, value: str) -> str:
    """For advice: an option that can be pasted into a shell, whatever its value holds.

    >>> print(option("--class-column", "dose ($)"), option("--block", "-x"))
    --class-column 'dose ($)' --block=-x
    """
    return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def by_cause(faults: Iterable[str], limit: int) -> list[str]:
    """Faults as `blaming` words them, with each cause once, after the files that have it."""
    files: dict[str, list[str]] = {}
    for file, colon, cause in (fault.partition(": ") for fault in faults):
        files.setdefault(colon + cause, []).append(file)
    return [listed(names, limit) + cause for cause, names in files.items()]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {plural(number, noun)}"


def plural(number: int, noun: str) -> str:
    return noun if number == 1 else "studies" if noun == "study" else f"{noun}s"


def check_choice(what: str, value: object, choices: Iterable[str]) -> None:
    if value not in (known := list(choices)):
        raise InputError(f"unknown {what} {value!r}; choose from {', '.join(known)}")


def in_words(parts: Iterable[str], last: str = "and") -> str:
    """For sentences: ``a, b and c``."""
    *first, final = parts
    return f"{', '.join(first)} {last} {final}" if first else final


def words(typed: str | Iterable[str]) -> tuple[str, ...]:
    """An option's values, in any letter case, repeated or listed with commas."""
    joined = typed if isinstance(typed, str) else ",".join(typed)
    return tuple(sorted(set(joined.lower().replace("_", "-").replace(",", " ").split())))
