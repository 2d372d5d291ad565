"""Getting a file's bytes in and out: compression, the size limit and atomic writes."""

import bz2
import hashlib
import io
import lzma
import os
import shutil
import struct
import tarfile
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from isal import igzip, isal_zlib

from rdn.errors import InputError
from rdn.paths import StrPath

MAX_BYTES = 2**30  # Unpacked. A text CEL of the largest arrays is a fifth of this.
MAX_EXPANSION = 100  # Real files shrink less than thirtyfold.
_SMALL = 2**26  # Up to here, any expansion is harmless.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
PARTIAL = ".partial"
TOO_LARGE = "is larger than the limit of 1 GiB, unpacked"


def read_bytes(path: StrPath, *, first: int | None = None) -> bytes:
    """A file's content, or just its `first` bytes, unpacked if it is compressed."""
    with Path(path).open("rb") as file:
        return unpack(file, first=first)


def unpack(file: IO[bytes], *, first: int | None = None) -> bytes:
    with decompressing():
        if first:
            return _start_of(unpacked(file), first)
        packed = file.seek(0, os.SEEK_END)
        _check_size(packed, packed)
        stream = unpacked(file)
        if stream is file:
            return file.read(packed)
        content = io.BytesIO()
        while piece := stream.read(2**20):
            content.write(piece)
            _check_size(content.tell(), packed)
        return content.getvalue()


def _start_of(stream: IO[bytes], size: int) -> bytes:
    """The file may hold just the start of the data, and `read` would fill a buffer past its end."""
    start = b""
    while len(start) < size and (piece := cast(io.BufferedIOBase, stream).read1(size - len(start))):
        start += piece
    return start


def room_to_unpack(packed: int) -> int:
    """The most bytes that so many may turn into."""
    return max(MAX_EXPANSION * packed, _SMALL)


def _check_size(size: int, packed: int) -> None:
    if size > MAX_BYTES:
        raise InputError(TOO_LARGE)
    if size > room_to_unpack(packed):
        raise InputError(f"unpacks to more than the limit of {MAX_EXPANSION} times its size")


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """A zip whose members yield no more than they state."""
    try:
        archive = zipfile.ZipFile(file)
    except (ValueError, OverflowError, struct.error) as error:
        raise zipfile.BadZipFile(error) from None
    size = file.seek(0, os.SEEK_END)
    for member in archive.infolist():
        # zipfile unpacks the other methods without any bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("cannot be unzipped: its method is not Deflate; unpack it first")
        if not member.filename or not 0 <= member.header_offset <= size - member.compress_size:
            raise zipfile.BadZipFile("a member has no name, or lies outside the file")
    return archive


@contextmanager
def decompressing() -> Iterator[None]:
    """Turn the libraries' complaints about compressed data into ours."""
    try:
        yield
    except EOFError:
        raise InputError("truncated: the compressed data ends early") from None
    except (
        igzip.BadGzipFile,
        isal_zlib.error,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        UnicodeDecodeError,  # of a member's name
    ) as error:
        raise InputError(f"corrupt compressed data ({error})") from None
    except tarfile.TarError as error:
        raise InputError(f"truncated or corrupt archive ({error})") from None
    except (NotImplementedError, RuntimeError) as error:  # A zip's method or password.
        raise InputError(f"cannot be unzipped ({error})") from None
    except MemoryError:  # An xz file states how much to set aside.
        raise InputError("needs more memory to unpack than there is") from None


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """From its start: the content of a gzip, xz, bzip2 or one-file zip, or else the file itself."""
    file.seek(0)
    magic = file.read(10)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], igzip.IGzipFile(fileobj=file))
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(file)
    if magic.startswith(b"BZh") and magic.endswith(b"1AY&SY"):
        return bz2.BZ2File(file)
    if magic.startswith(b"PK\x03\x04"):
        archive = open_zip(file)
        _check_size(sum(each.file_size for each in archive.infolist()), file.seek(0, os.SEEK_END))
        if "xl/workbook.xml" in archive.namelist():  # A spreadsheet, which is read as it is.
            file.seek(0)
            return file
        members = [member for member in archive.infolist() if not member.is_dir()]
        if len(members) != 1:
            raise InputError(f"is a zip archive of {len(members)} files; unpack it first")
        return archive.open(members[0])
    return file


def decode(data: bytes) -> str:
    """Text saved as UTF-8, UTF-16 or Windows-1252. A freer guess would garble short files."""
    import chardet

    found = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)
    return data.decode(found["encoding"] or "utf-8", errors="replace")


def as_utf8(data: bytes) -> bytes:
    """Plain ASCII, as most large files are, is not copied."""
    return data if data.isascii() and b"\0" not in data[:2] else decode(data).encode()


def checksum(path: StrPath, algorithm: str = "sha256") -> str:
    """The SHA-256 of the file as it lies on disk."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(
            file, lambda: hashlib.new(algorithm, usedforsecurity=False)
        ).hexdigest()


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """One path or several, as a list."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [Path(path).expanduser() for path in listed]


def list_folder(folder: Path, _above: frozenset[Path] = frozenset()) -> list[Path]:
    """Every file below a folder, also through links, but for hidden ones like macOS's ``._``."""
    if folder.resolve() in _above:
        return []
    files = []
    for path in sorted(folder.iterdir()):
        if not path.name.startswith("."):
            files += list_folder(path, _above | {folder.resolve()}) if path.is_dir() else [path]
    return files


def check_space(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise InputError(
            f"{size / 1e6:,.0f} MB of disk space are needed, but {folder} has {free / 1e6:,.0f} MB "
            "free"
        )


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` only if the block succeeds."""
    final = Path(path)
    temporary = final.with_name(f".{final.name}.{uuid.uuid4().hex[:12]}{PARTIAL}")
    try:
        yield temporary
        temporary.replace(final)
    finally:
        temporary.unlink(missing_ok=True)


def is_gzip_name(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def write_bytes(path: StrPath, data: bytes) -> None:
    """Write atomically, gzipped if the name ends in ``.gz``."""
    if is_gzip_name(Path(path)):
        data = igzip.compress(data, mtime=0)
    with replacing(path) as temporary:
        temporary.write_bytes(data)
