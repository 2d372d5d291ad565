"""Files inside tar and zip archives. No member's own path is ever used to write anything."""

import hashlib
import io
import math
import posixpath
import re
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from pathlib import Path, PurePosixPath
from typing import IO, TypeVar, cast

from rdn.errors import InputError
from rdn.io.files import (
    MAX_BYTES,
    MAX_EXPANSION,
    TOO_LARGE,
    decompressing,
    open_zip,
    room_to_unpack,
    unpack,
    unpacked,
)

MAX_MEMBERS = 500_000
_MAX_TAR_HEADER = 2**16  # One member's, with its long name and attributes.
_MAX_TAR_ATTRIBUTES = 100
_MAX_REWINDS = 32
_PAST_LIMITS = (
    f"is past the limits for an archive: {MAX_MEMBERS:,} files, which unpack to "
    f"at most {MAX_EXPANSION} times its size"
)
_Read = TypeVar("_Read")


@dataclass(frozen=True)
class Stored:
    """A file, or a stretch of one that an archive's member takes up."""

    label: Path  # what users know it by, such as GSE1_RAW.tar/GSM1.CEL.gz
    path: Path
    offset: int = 0
    size: int | None = None

    def __str__(self) -> str:
        return str(self.label)

    def packed(self, first: int | None = None) -> bytes:
        """The bytes as they lie there, or just the `first`."""
        size = self.path.stat().st_size if self.size is None else self.size
        if first is None and size > MAX_BYTES:
            raise InputError(TOO_LARGE)
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(min(first or size, size))

    def read(self) -> tuple[bytes, str]:
        """The unpacked content, and the SHA-256 of the packed."""
        packed = self.packed()
        return unpack(io.BytesIO(packed)), hashlib.sha256(packed).hexdigest()

    def sha256(self) -> str:
        """The checksum of the packed content."""
        return hashlib.sha256(self.packed()).hexdigest()

    def head(self, size: int) -> bytes:
        """The first `size` bytes of the unpacked content."""
        packed = self.packed(size + 2**12)
        # Only gzip can be unpacked from its start alone.
        whole = packed.startswith((b"PK", b"BZh", b"\xfd7z"))
        return unpack(io.BytesIO(self.packed() if whole else packed), first=size)


def is_archive(path: Path) -> bool:
    """A tar file, compressed or not, or a zip."""
    with path.open("rb") as file, decompressing():
        return file.read(4) == b"PK\x03\x04" or unpacked(file).read(262)[257:] == b"ustar"


def members(path: Path) -> Iterator[tuple[PurePosixPath, IO[bytes], int | None, int]]:
    """Each ordinary file's name, content, offset if it lies there uncompressed, and size."""
    room = room_to_unpack(path.stat().st_size)
    with path.open("rb") as file, decompressing():
        is_zip = file.read(4) == b"PK\x03\x04"
        listing = _zip_members(file) if is_zip else _tar_members(file, room)
        for count, (name, content, offset, size) in enumerate(listing):
            room -= size
            if room < 0 or count >= MAX_MEMBERS:
                raise InputError(_PAST_LIMITS)
            parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
            hidden = any(part.startswith(".") or part == "__MACOSX" for part in parts)
            if content and parts and not hidden:
                with content:
                    yield PurePosixPath(*parts), content, offset, size


_Listed = tuple[str, IO[bytes] | None, int | None, int]


def _zip_members(file: IO[bytes]) -> Iterator[_Listed]:
    with open_zip(file) as archive:
        for each in archive.infolist():
            yield each.filename, None if each.is_dir() else archive.open(each), None, each.file_size


class _TarStream:
    """tarfile reads as much as a header states, so reading is limited while it takes in one."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self.seekable = stream.seekable
        self._allowance = math.inf

    def read(self, size: int) -> bytes:
        self._allowance -= size
        if size < 0 or self._allowance < 0:
            raise tarfile.ReadError(f"a header is past the limit of {_MAX_TAR_HEADER:,} bytes")
        return self._stream.read(size)

    def header(self, read: Callable[[], _Read]) -> _Read:
        self._allowance = _MAX_TAR_HEADER
        try:
            return read()
        except (ValueError, OverflowError, IndexError) as error:
            raise tarfile.ReadError(error) from None
        finally:
            self._allowance = math.inf


def _tar_members(file: IO[bytes], room: int) -> Iterator[_Listed]:
    stream = unpacked(file)
    limited = _TarStream(stream)
    # Opening reads the first header.
    with limited.header(partial(tarfile.TarFile, fileobj=cast(IO[bytes], limited))) as archive:

        def listed(name: str, member: tarfile.TarInfo) -> _Listed:
            content = archive.extractfile(member) if member.isreg() else None
            return name, content, member.offset_data if stream is file else None, member.size

        while each := limited.header(archive.next):
            if each.issparse():
                raise tarfile.ReadError("it holds a sparse file; unpack it first")
            leads_back = each.size < 0 or archive.offset < each.offset_data
            if leads_back or len(archive.pax_headers) > _MAX_TAR_ATTRIBUTES:
                raise tarfile.ReadError("a negative size, or too many attributes")
            if archive.offset > room:
                raise InputError(_PAST_LIMITS)
            yield listed(each.name, each)
        # tarfile takes a cut between two members, or a ruined header, for the end.
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it breaks off after its last whole file")
        # The checksum of compressed data comes at its end.
        while stream.read(2**20):
            if stream.tell() > room:
                raise InputError(_PAST_LIMITS)
        links = _resolve_links(archive.getmembers())
        # Going back in compressed data means unpacking it from its start.
        if stream is not file and len(links) - len({to for _, to in links}) > _MAX_REWINDS:
            raise InputError(f"has more than the limit of {_MAX_REWINDS} repeated links")
        yield from starmap(listed, links)


def _resolve_links(everything: list[tarfile.TarInfo]) -> list[tuple[str, tarfile.TarInfo]]:
    """Each link's name and file, in the files' order: inside the archive, never on the disk."""
    files = {posixpath.normpath(each.name): each for each in everything if each.isreg()}
    links = []
    for each in everything:
        if each.issym() or each.islnk():
            folder = posixpath.dirname(each.name) if each.issym() else ""
            path = posixpath.normpath(posixpath.join(folder, each.linkname))
            # A link to nothing reads as an empty file.
            target = files.get(path) or tarfile.TarInfo()
            files.setdefault(posixpath.normpath(each.name), target)
            links.append((each.name, target))
    return sorted(links, key=lambda link: link[1].offset_data)
