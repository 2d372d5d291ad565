"""The folder for a command's temporary files, whose lock keeps other commands out."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rdn.errors import InputError, blaming
from rdn.notes import log

NAME = ".rdn-work"
STORES = "stores"  # What is in here outlasts a run that fails, so that the next can go on from it.
READY = "ready"  # So do whole results that were being put in place.
_LOCK = "lock"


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
            for made in (
                each
                for each in (*reversed(path.parents), path)
                if each is path or not each.exists()
            ):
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
                _clear(path, keep=[READY, *[STORES] * is_resumable])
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
