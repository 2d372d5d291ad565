"""Finding the CEL files among what a user names: files, folders and archives."""

import hashlib
import io
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from rdn.errors import InputError, blaming, listed
from rdn.io.affymetrix.formats import CEL_FORMATS, HEAD_BYTES, detect_format
from rdn.io.archives import Stored, is_archive, members
from rdn.io.files import decompressing, list_folder, room_to_unpack, unpack

CEL_SUFFIX = re.compile(r"\.cel(\.(gz|zip|bz2|xz))?$", re.IGNORECASE)
ARCHIVE_SUFFIX = re.compile(r"\.(tar|tgz|tar\.(gz|bz2|xz)|zip)$", re.IGNORECASE)


class Found(NamedTuple):
    cels: dict[str, Stored]  # by array name
    ignored: list[Path]  # other files in the folders and archives
    notes: list[str]


def array_name(path: Path) -> str:
    """The file's name without ``.CEL`` or ``.CEL.gz``, in any letter case."""
    return CEL_SUFFIX.sub("", path.name) or path.name


def find_cels(paths: Iterable[Path], work_folder: Callable[[], Path] | None = None) -> Found:
    """Named files in the order given, each folder's by path, and each archive's as it holds them.

    Members of a plain tar are read where they lie. Others are unpacked into `work_folder()`.
    """
    search = _CelFinder(work_folder)
    files: list[Stored] = []
    for named in dict.fromkeys(paths):
        if named.is_dir():
            found = search.look_through(named)
        elif _is_named_archive(named):
            found = list(search.look_into(named, named))
        else:
            found = [Stored(named, named)]
        if not found:
            kind = "folder" if named.is_dir() else "archive"
            raise InputError(f"{named}: no CEL files in this {kind}")
        files += found
    if not files:
        raise InputError("no CEL files were given")
    cels, notes = _name_arrays(files)
    return Found(cels, search.ignored, notes)


def _is_named_archive(path: Path) -> bool:
    with suppress(InputError, OSError):  # Reading it as a CEL file will tell the fault.
        return not CEL_SUFFIX.search(path.name) and is_archive(path)
    return False


class _CelFinder:
    def __init__(self, work_folder: Callable[[], Path] | None) -> None:
        self._work_folder = work_folder
        self._copies = self._room = 0
        self.ignored: list[Path] = []

    def look_through(self, folder: Path) -> list[Stored]:
        """Beside loose CEL files, an archive is a backup or a set of rejects, and is not opened."""
        files = list_folder(folder)
        cels = {path: Stored(path, path) for path in files if is_cel_file(path)}
        archives = [] if cels else [path for path in files if ARCHIVE_SUFFIX.search(path.name)]
        self.ignored += sorted(set(files).difference(cels, archives))
        return [*cels.values(), *(each for path in archives for each in self.look_into(path, path))]

    def look_into(self, label: Path, path: Path) -> Iterator[Stored]:
        """An archive inside another is a copy, known by its `label`, and is the last level."""
        has_cels, nested = False, []
        if label == path:  # Archives inside it share its allowance.
            self._room = room_to_unpack(path.stat().st_size)
        with blaming(label), decompressing():
            for name, content, offset, size in members(path):
                start, inner = content.read(HEAD_BYTES), label / name
                if _is_cel(inner, partial(unpack, io.BytesIO(start), first=512)):
                    has_cels = True
                    if offset is None:
                        yield Stored(inner, self._copy(start, content))
                    else:
                        yield Stored(inner, path, offset, size)
                elif ARCHIVE_SUFFIX.search(name.name) and label == path:
                    nested.append((inner, self._copy(start, content)))
                else:
                    self.ignored.append(inner)
        for inner, copy in nested:
            found: list[Stored] = []
            try:
                found.extend(self.look_into(inner, copy))
            except InputError:
                if self._room < 0:
                    raise
                if has_cels and not found:  # Another platform's data, as in a SuperSeries.
                    self.ignored.append(inner)
                else:  # Reported with the bad files, which --skip-bad can pass.
                    found = [Stored(inner, copy)]
            yield from found

    def _copy(self, start: bytes, rest: IO[bytes]) -> Path:
        if self._work_folder is None:
            raise InputError("is compressed, and there is no working folder to unpack it into")
        self._copies += 1
        path = self._work_folder() / f"unpacked-{self._copies}"
        with path.open("wb") as copy:
            copy.write(start)
            shutil.copyfileobj(rest, copy)
            self._room -= copy.tell()
        if self._room < 0:
            raise InputError("is past the limits for an archive, with those inside it")
        return path


def is_cel_file(path: Path) -> bool:
    # A pipe would never end.
    return _is_cel(path, lambda: Stored(path, path).head(HEAD_BYTES) if path.is_file() else b"")


def _is_cel(label: Path, head: Callable[[], bytes]) -> bool:
    # The name counts too, or a CEL file with a ruined header would go missing unnoticed.
    if CEL_SUFFIX.search(label.name):
        return True
    try:
        return detect_format(head()) in CEL_FORMATS
    except (InputError, OSError):
        return False


def _name_arrays(files: list[Stored]) -> tuple[dict[str, Stored], list[str]]:
    """Files of one name are one array if they hold the same; else their folders tell them apart."""
    by_name = defaultdict(list)
    for file in {(file.path.resolve(), file.offset): file for file in files}.values():
        by_name[array_name(file.label)].append(file)
    names, taken, repeated, renamed = {}, set(by_name), [], []
    for name, alike in by_name.items():
        distinct: dict[object, Stored] = {}
        for file in alike:
            distinct.setdefault(_content(file) if len(alike) > 1 else None, file)
        if len(distinct) < len(alike):
            repeated.append(name)
        if len(distinct) == 1:
            names[alike[0]] = name
            continue
        shared = os.path.commonpath([file.label.absolute().parent for file in distinct.values()])
        for file in distinct.values():
            folders = file.label.absolute().parent.relative_to(shared).parts
            base = "_".join([*(ARCHIVE_SUFFIX.sub("", part) for part in folders), name])
            choices = (base if number == 0 else f"{base}_{number}" for number in count())
            names[file] = next(choice for choice in choices if choice not in taken)
            taken.add(names[file])
            renamed.append(f"{names[file]} is {file}")
    remarks = {
        "Given twice with the same content, and read once": repeated,
        "Some file names repeat": renamed,
    }
    notes = [f"{remark}: {listed(which)}." for remark, which in remarks.items() if which]
    return {names[file]: file for file in files if file in names}, notes


def _content(file: Stored) -> object:
    try:
        return hashlib.sha256(file.read()[0]).digest()
    except (InputError, OSError):
        return file
