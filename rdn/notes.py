"""What users are told during a run, and find again in its record."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum

log = logging.getLogger("rdn")


class Part(IntEnum):
    """The parts of what a command prints, in their order. A plain message is printed at once."""

    ANSWER = 0
    FINDING = 1
    NOTE = 2
    EXPLANATION = 3  # It is printed only with --verbose.


Saying = tuple[Part, str, int]
_LATER: ContextVar[list[Saying] | None] = ContextVar("later", default=None)


def say(part: Part, text: str, level: int = logging.INFO) -> None:
    if (later := _LATER.get()) is None:
        log.log(level, "%s", text, extra={"part": part})
    else:
        later.append((part, text, level))


@contextmanager
def deferring() -> Iterator[list[Saying]]:
    """Collect what this thread would `say`, so that its order does not depend on other threads."""
    later: list[Saying] = []
    token = _LATER.set(later)
    try:
        yield later
    finally:
        _LATER.reset(token)


def printable(text: object) -> str:
    """Without control characters, by which a name from a file could steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(text))


class Notes(list[str]):
    def explain(self, *notes: str) -> None:
        """How something is done, where the user has nothing to decide."""
        self._add(Part.EXPLANATION, logging.INFO, notes)

    def tell(self, *notes: str) -> None:
        """What was guessed, left out or found."""
        self._add(Part.NOTE, logging.INFO, notes)

    def warn(self, *notes: str) -> None:
        """What may make a result wrong."""
        self._add(Part.NOTE, logging.WARNING, tuple(f"Warning: {note}" for note in notes))

    def _add(self, part: Part, level: int, notes: tuple[str, ...]) -> None:
        for note in notes:
            self.append(note)
            say(part, note, level)


class _StandardError(logging.Handler):
    """Like logging's last resort, which would drop information: silent once logging is set up."""

    is_verbose = False

    def emit(self, record: logging.LogRecord) -> None:
        is_wanted = self.is_verbose or getattr(record, "part", None) is not Part.EXPLANATION
        if is_wanted and log.handlers == [self] and not logging.getLogger().handlers:
            print(printable(self.format(record)), file=sys.stderr)


_HANDLER = _StandardError()
log.addHandler(_HANDLER)
log.setLevel(log.level or logging.INFO)


@contextmanager
def verbosity(is_verbose: bool) -> Iterator[None]:
    before = _HANDLER.is_verbose
    _HANDLER.is_verbose = before or is_verbose
    try:
        yield
    finally:
        _HANDLER.is_verbose = before


@contextmanager
def answer_first() -> Iterator[None]:
    """Hold back the answer, the findings and the notes, and then print them in that order."""
    try:
        with deferring() as held:
            yield
    finally:
        for saying in sorted(held, key=lambda each: each[0]):
            say(*saying)
