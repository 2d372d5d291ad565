"""The folder where a command's results wait until all are whole. Its lock keeps others out."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import filterfalse
from pathlib import Path

from rdn.errors import InputError, blaming
from rdn.io.output_records import RECORDS
from rdn.notes import log

NAME = ".rdn-work"
STORES = "stores"  # What is in here outlasts a run that fails, so that the next can go on from it.
READY = "ready"  # So do whole results that were being put in place.
_LOCK = "lock"


class Staged:
    """Called with a result's name, this gives the temporary path to write it at."""

    def __init__(self, work: Path) -> None:
        self._folder = work / "staged"
        self.paths: dict[str, Path] = {}
        self.failures: list[str] = []
        shutil.rmtree(self._folder, ignore_errors=True)

    def __call__(self, name: str) -> Path:
        path = self.paths[name] = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    @contextmanager
    def dispensable(self, name: str) -> Iterator[Path]:
        """A file whose failure is raised only once the other results are in place."""
        try:
            yield self(name)
        except Exception as error:
            self.discard(name)
            self.failures.append(f"{name} could not be written ({error})")

    def discard(self, name: str) -> None:
        self.paths.pop(name).unlink(missing_ok=True)

    def make_ready(self) -> None:
        if self.paths:
            self._folder.rename(self._folder.with_name(READY))


def ready_files(work: Path) -> list[Path]:
    """The names of the whole results that wait to go into place. Records come last."""
    names = (path.relative_to(work / READY) for path in (work / READY).rglob("*") if path.is_file())
    return sorted(names, key=lambda path: path.name in RECORDS)


def put_in_place(work: Path) -> None:
    for name in ready_files(work):
        (work.parent / name).parent.mkdir(exist_ok=True)
        (work / READY / name).replace(work.parent / name)
    shutil.rmtree(work / READY, ignore_errors=True)


@contextmanager
def work_folder(out: Path | None) -> Iterator[Path]:
    """Hidden inside `out`, which is made if need be; without `out`, in the system's folder."""
    if out is None:
        with tempfile.TemporaryDirectory(prefix="rdn-") as temporary:
            yield Path(temporary)
        return

    from filelock import FileLock, Timeout

    path = out.absolute() / NAME
    with ExitStack() as cleanup:
        with blaming(out):
            if out.exists() and not out.is_dir():
                raise InputError("is a file; the output must be a folder")
            if path.is_symlink() or (path / READY).is_symlink():
                raise InputError(f"has a link at {NAME}, where rdn keeps and deletes its own files")
            for made in (*filterfalse(Path.exists, reversed(path.parents)), path):
                cleanup.callback(_remove_if_empty, made)
            path.mkdir(parents=True, exist_ok=True)
            try:
                lock = FileLock(path / _LOCK, timeout=0, thread_local=False).acquire()
            except Timeout:
                raise InputError(
                    "another run of rdn is working in this folder; wait for it, or choose another"
                ) from None
        with lock:
            try:
                yield path
            except BaseException:
                is_resumable = any(path.glob(f"{STORES}/*/done/*/*"))
                if is_resumable:
                    log.info(
                        "The work so far is kept in %s. The same command goes on from there.", path
                    )
                _clear(path, keep=[READY, STORES] if is_resumable else [READY])
                raise
            _clear(path, keep=[])


def _clear(path: Path, *, keep: list[str]) -> None:
    for entry in sorted(path.iterdir(), key=lambda entry: entry.name == _LOCK):
        if not entry.is_dir():
            with suppress(OSError):  # Windows keeps an open lock; `_remove_if_empty` takes it.
                entry.unlink()
        elif entry.name not in keep:
            shutil.rmtree(entry, ignore_errors=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        # Only there: elsewhere the file could be deleted under the next run that holds it.
        if sys.platform == "win32" and folder.name == NAME:
            (folder / _LOCK).unlink(missing_ok=True)
        folder.rmdir()
