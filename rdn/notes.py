"""What users are told during a run, and find again in its record."""

import logging
import re
import sys

log = logging.getLogger("rdn")


def printable(text: object) -> str:
    """Without control characters, by which a name from a file could steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(text))


class Notes(list[str]):
    def tell(self, *notes: str) -> None:
        """What was done."""
        self._add(logging.INFO, notes)

    def warn(self, *notes: str) -> None:
        """What may make a result wrong."""
        self._add(logging.WARNING, tuple(f"Warning: {note}" for note in notes))

    def _add(self, level: int, notes: tuple[str, ...]) -> None:
        for note in notes:
            self.append(note)
            log.log(level, "%s", note)


class _StandardError(logging.Handler):
    """Like logging's last resort, which would drop information: silent once logging is set up."""

    def emit(self, record: logging.LogRecord) -> None:
        if log.handlers == [self] and not logging.getLogger().handlers:
            print(printable(self.format(record)), file=sys.stderr)


log.addHandler(_StandardError())
log.setLevel(log.level or logging.INFO)
