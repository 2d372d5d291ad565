"""A package's SQLite file, which can hold programs, and tables whose join explodes."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any

from rdn.errors import InputError
from rdn.io.affymetrix.contents import MAX_PROBES
from rdn.io.archives import members
from rdn.io.files import check_space, decompressing
from rdn.io.r.rda import holding

_COMPUTED_COLUMNS = """
    SELECT 1 FROM sqlite_master t, pragma_table_xinfo(t.name)
    WHERE t.type = 'table' AND t.rootpage AND hidden"""
_MAX_VALUE = 2**16  # bytes
_STEPS_PER_BYTE = 8  # of SQLite's virtual machine


@contextmanager
def open_database(package: Path) -> Iterator[sqlite3.Connection]:
    """Views and computed columns are refused, and work is bounded by the database's size."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "database")
        with copy.open("wb") as file, decompressing():
            for name, content, _, size in members(package):
                if name.suffix == ".sqlite":
                    check_space(copy.parent, size)
                    shutil.copyfileobj(content, file, 2**20)
                    break
        calls, steps, allowed = count(), 10**5, _STEPS_PER_BYTE * copy.stat().st_size
        with holding("the expected database"), closing(sqlite3.connect(copy)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE)
            database.set_progress_handler(lambda: next(calls) * steps > allowed, steps)
            if database.execute(_COMPUTED_COLUMNS).fetchone():
                raise InputError("is not a package's database: it has computed columns")
            database.set_authorizer(_outside_views)
            yield database


def _outside_views(*request: object) -> int:
    *_, view = request
    return sqlite3.SQLITE_DENY if view else sqlite3.SQLITE_OK


def column_names(database: sqlite3.Connection, table: str) -> set[str]:
    """Empty if there is no such table."""
    return {row[1] for row in database.execute(f"PRAGMA table_info({table})")}


def select(database: sqlite3.Connection, query: str) -> Iterator[Any]:
    rows = database.execute(query)
    yield from islice(rows, MAX_PROBES)
    if rows.fetchone():
        raise InputError(f"has a table with more than the limit of {MAX_PROBES:,} rows")
