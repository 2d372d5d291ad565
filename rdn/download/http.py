"""Downloading into the cache: one process at a time, with retries, and never a broken file."""

import time
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

from rdn.errors import InputError
from rdn.io.files import check_space
from rdn.notes import log
from rdn.version import __version__

PAUSES = (1.0, 3.0, 9.0)  # seconds, before each further try
_TIMEOUT = (10, 120)  # to connect, and between two pieces; a large file may take any time in all
_BUSY = (408, 429, 500, 502, 503, 504)
_PASSING = (403, 404)  # from a flaky server, for files that it has
_LONGEST_PAUSE = 120
_MAX_PAGE = 2**26
_HEADERS = {"User-Agent": f"rdn/{__version__}", "Accept-Encoding": "identity"}


class DownloadError(InputError):
    """The message is the cause alone; callers add what to do about it."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


def read_page(
    address: str, *, flaky: bool = False, enough: Callable[[bytes], bool] = lambda _: False
) -> bytes:
    """A listing or index, which is not kept; or a file's start, as soon as that is `enough`."""
    page, asked_at = BytesIO(), 0
    for _ in _transfer(address, page, flaky):
        if page.tell() > _MAX_PAGE:
            raise DownloadError("the answer is far too large for a listing")
        if page.tell() >= 2 * asked_at:  # Each question may read it all again.
            asked_at = page.tell()
            if enough(page.getvalue()):
                break
    return page.getvalue()


def download(
    address: str,
    path: Path,
    check: Callable[[Path], None],
    *,
    resume: bool = False,
    flaky: bool = False,
) -> Path:
    """Fetch `address` unless `path` exists. It gets there only if `check` raises nothing.

    A `flaky` server is asked again even after it has forbidden or denied the file.
    """
    if path.exists():
        return path
    from filelock import FileLock
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    part, console = path.with_name(f".{path.name}.part"), Console(stderr=True)
    columns = (BarColumn(), DownloadColumn(), TimeRemainingColumn())
    bars = Progress(*columns, console=console, disable=not console.is_terminal)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            if path.exists():  # Another run was faster.
                return path
            log.info("Downloading %s", address)
            # What an interrupted run left is continued; `check` tells if it was of another file.
            with part.open("ab" if resume else "wb") as file, bars:
                for total in _transfer(address, file, flaky):
                    if not bars.task_ids:
                        check_space(path.parent, (total or 0) - file.tell())
                        task = bars.add_task("", total=total)
                    bars.update(task, completed=file.tell())
            try:
                check(part)
                return part.replace(path)
            finally:
                part.unlink(missing_ok=True)
    except (InputError, OSError) as error:
        raise DownloadError(str(error), getattr(error, "status", None)) from None


def _transfer(address: str, file: IO[bytes], flaky: bool) -> Iterator[int | None]:
    """Write into `file`, and after each piece yield the whole size, if the server states it.

    A transfer that breaks goes on from where it was, if the server allows that.
    """
    import requests
    from requests.exceptions import ReadTimeout, SSLError
    from urllib3.exceptions import HTTPError, ProtocolError

    pauses, was_reached = list(PAUSES), False
    while True:
        start, wait, status = file.tell(), 0, None
        headers = _HEADERS | ({"Range": f"bytes={start}-"} if start else {})
        try:
            with requests.get(address, headers=headers, stream=True, timeout=_TIMEOUT) as answer:
                status, cause = answer.status_code, f"HTTP {answer.status_code} {answer.reason}"
                was_reached = True
                if status == 416 and start:  # There is no more.
                    return
                if answer.ok:
                    file.truncate(file.seek(start if status == 206 else 0))
                    stated = answer.headers.get("Content-Length", "")
                    total = file.tell() + int(stated) if stated.isdecimal() else None
                    # Some servers label a .gz file as an encoding, and checksums are of the file.
                    for piece in answer.raw.stream(2**16, decode_content=False):
                        file.write(piece)
                        yield total
                    return
                if status not in _BUSY and not (flaky and status in _PASSING):
                    raise DownloadError(cause, status)
                asked = answer.headers.get("Retry-After", "")
                wait = min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else 0
        except (requests.RequestException, HTTPError) as error:
            dropped = ProtocolError | ReadTimeout | SSLError
            was_reached |= any(isinstance(each, dropped) for each in (error, *error.args))
            if not was_reached:  # Without a network, waiting would only delay the advice.
                raise DownloadError(f"no connection: {type(error).__name__}") from None
            cause = f"the connection broke off: {type(error).__name__}"
        if file.tell() > start:
            pauses = list(PAUSES)
        if not pauses:
            raise DownloadError(cause, status)
        # Most 404s are true, as of a mistyped accession, and should not keep the user waiting.
        time.sleep(max(pauses.pop(0) / (4 if status == 404 else 1), wait))
