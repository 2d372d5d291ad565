"""Fetching the files that a service lists, whose names are not to be trusted."""

from functools import partial
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

from rdn.download.http import DownloadError, download
from rdn.errors import InputError
from rdn.io.affymetrix.formats import CEL_FORMATS, HEAD_BYTES, detect_format
from rdn.io.files import read_bytes

COMPLETE = ".complete"  # in a study's folder, once all of its files are there


def fetch_listed(address: str, name: str, size: int | None, folder: Path) -> Path:
    """The file `name` below `address`, into `folder`. Without a `size`, it must be a CEL file."""
    path = PureWindowsPath(name)  # It knows both sorts of slashes, and drives.
    if path.anchor or ".." in path.parts or not path.parts or not name.isprintable():
        raise DownloadError(f"it lists {name!r}, which is no name of a file in the study")
    check = _check_cel if size is None else partial(check_size, size)
    # Only a size can show that what an earlier run left was the start of the same file.
    local, resume = folder.joinpath(*path.parts), size is not None
    return download(f"{address}/{quote(name)}", local, check, resume=resume, flaky=True)


def check_size(size: int, path: Path) -> None:
    """The services publish no checksums. Each file's own gzip or zip checksum is tested later."""
    if path.stat().st_size != size:
        raise InputError(f"it has {path.stat().st_size:,} bytes, where {size:,} are listed")


def _check_cel(path: Path) -> None:
    detect_format(read_bytes(path, first=HEAD_BYTES), expected=CEL_FORMATS)
