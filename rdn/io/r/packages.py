"""Opening R source packages, and the ``.rda`` files and databases in them."""

import io
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Ints
from rdn.errors import InputError
from rdn.io.affymetrix.formats import HEAD_BYTES
from rdn.io.archives import is_archive, members
from rdn.io.files import MAX_BYTES, TOO_LARGE, check_space, decompressing, read_bytes, unpack
from rdn.io.r import rda
from rdn.io.r.rda import RValue
from rdn.io.r.sqlite import connect

SYMBOL_PACKAGE = r"org\..+\.eg\.db"  # the name of a species' package
# An R data file starts with a list of symbols and their values.
_FIRST_SYMBOL = re.compile(rb"\0\0\x04\x02\0\0\0\x01....\0\0\0.([\w.]+)", re.DOTALL)


def package_name(path: Path) -> str:
    """What a source package, or the first object in an ``.rda`` file, is called."""
    if is_archive(path):
        with closing(members(path)) as inside:
            return next((name.parts[0] for name, *_ in inside), "")
    found = _FIRST_SYMBOL.search(read_bytes(path, first=HEAD_BYTES))
    return re.sub("dim$", "cdf", found[1].decode()) if found else ""


def read_objects(path: Path, name: str) -> dict[str, RValue]:
    """The objects of an ``.rda`` file, or of ``data/<name>.rda`` in a package."""
    if not is_archive(path):
        return rda.parse(read_bytes(path))
    if (objects := find_objects(path, f"data/{name}")) is None:
        raise InputError(
            f"lacks data/{name}.rda; use the source package, not one installed or built"
        )
    return objects


def find_objects(package: Path, stem: str) -> dict[str, RValue] | None:
    """The objects of a package's R data file, if one has this path before its suffix."""
    with closing(members(package)) as inside, decompressing():
        for member, content, _, size in inside:
            if "/".join([*member.parts[1:-1], member.stem]) == stem:
                if size > MAX_BYTES:
                    raise InputError(TOO_LARGE)
                # Seeking in a member would unpack the archive again.
                return rda.parse(unpack(io.BytesIO(content.read())))
    return None


@contextmanager
def holding(what: str) -> Iterator[None]:
    try:
        with np.errstate(invalid="ignore"):  # R's NA is a signalling NaN.
            yield
    except InputError:
        raise
    except (
        ArithmeticError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        StopIteration,
        sqlite3.Error,
    ) as error:
        raise InputError(f"is damaged, or does not hold {what} ({error!r})") from None


def counts(values: NDArray[Any]) -> Ints:
    """Whatever is no count becomes -1."""
    is_count = (values >= 0) & (values <= 2**30) & (values == np.floor(values))
    return np.where(is_count, values.astype(np.int32), -1)


@contextmanager
def open_database(path: Path) -> Iterator[sqlite3.Connection]:
    """The SQLite database in a package."""
    with tempfile.TemporaryDirectory() as folder, holding("the expected database"):
        copy = Path(folder, "database")
        with closing(members(path)) as inside, decompressing():
            _, content, _, size = next(each for each in inside if each[0].suffix == ".sqlite")
            check_space(copy.parent, size)
            with copy.open("wb") as file:
                shutil.copyfileobj(content, file, 2**20)
        with connect(copy) as database:
            yield database
