"""Opening R source packages, and the ``.rda`` files in them."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Ints
from rdn.errors import InputError
from rdn.io.affymetrix.formats import HEAD_BYTES
from rdn.io.archives import is_archive, members
from rdn.io.files import MAX_BYTES, TOO_LARGE, decompressing, read_bytes, unpack
from rdn.io.r import rda

SYMBOL_PACKAGE = r"org\..+\.eg\.db"  # the name of a species' package
# An R data file starts with a list of symbols and their values.
_FIRST_SYMBOL = re.compile(rb"\0\0\x04\x02\0\0\0\x01....\0\0\0.([\w.]+)", re.DOTALL)


def package_name(path: Path) -> str:
    """What a source package, or the first object in an ``.rda`` file, is called."""
    if is_archive(path):
        return next((name.parts[0] for name, *_ in members(path)), "")
    found = _FIRST_SYMBOL.search(read_bytes(path, first=HEAD_BYTES))
    return re.sub("dim$", "cdf", found[1].decode()) if found else ""


def read_member(package: Path, pattern: str) -> bytes | None:
    """The unpacked content of the file whose path below the package's folder fits the `pattern`."""
    with decompressing():
        for name, content, _, size in members(package):
            if re.fullmatch(pattern, "/".join(name.parts[1:])):
                if size > MAX_BYTES:
                    raise InputError(TOO_LARGE)
                # Seeking in a member would unpack the archive again.
                return unpack(io.BytesIO(content.read()))
    return None


def read_objects(path: Path, name: str) -> dict[str, rda.RValue]:
    """The objects of an ``.rda`` file, or of ``data/<name>.rda`` in a package."""
    pattern = rf"data/{re.escape(name)}\.\w+"
    if (data := read_member(path, pattern) if is_archive(path) else read_bytes(path)) is None:
        raise InputError(f"lacks data/{name}.rda; use the source package, not a built one")
    return rda.parse(data)


def counts(values: NDArray[Any]) -> Ints:
    """Whatever is no count becomes -1."""
    is_count = (values >= 0) & (values <= 2**30) & (values == np.floor(values))
    return np.where(is_count, values.astype(np.int32), -1)
