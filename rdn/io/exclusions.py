"""The arrays that a user asks to leave out."""

import os
import re
from collections.abc import Callable, Iterable
from itertools import zip_longest
from pathlib import Path

from rdn.errors import InputError, blaming, listed
from rdn.io.files import decode, read_bytes
from rdn.io.tables.rows import is_workbook, workbook_rows
from rdn.io.tables.sample_names import name_finder
from rdn.paths import StrPath

Finder = Callable[[str], list[int]]


def excluded_arrays(entries: StrPath | Iterable[StrPath], arrays: list[str]) -> list[str]:
    """The `arrays` that `entries` name: singly, with commas, or in files, one on a line."""
    typed = list(map(str, [entries] if isinstance(entries, str | os.PathLike) else entries))
    if not typed:
        return []
    find, names = name_finder(arrays), list[str]()
    for entry in typed:
        if find(entry) or not os.path.isfile(path := Path(entry).expanduser()):  # noqa: PTH113
            names += filter(None, _cells(entry, find))
        else:
            with blaming(path):
                names += _names_in_file(read_bytes(path), find, arrays)
    for name in names:
        if len(places := find(name)) != 1:
            fault = (
                f"could be any of {listed([arrays[n] for n in places])}"
                if places
                else f"is neither a file nor one of the arrays ({listed(arrays)})"
            )
            raise InputError(f"{name!r} is to be excluded, but {fault}")
    chosen = {find(name)[0] for name in names}
    if len(chosen) == len(arrays):
        raise InputError("all arrays are excluded; list only those to leave out")
    return [name for number, name in enumerate(arrays) if number in chosen]


def _cells(line: str, find: Finder) -> list[str]:
    """A name that holds a comma or a # stays whole."""
    cells = [line] if find(line) else re.split("[\t,;]", re.sub(r"(^|\s)#.*", "", line))
    return [cell.strip(' "') for cell in cells]


def _names_in_file(data: bytes, find: Finder, arrays: list[str]) -> list[str]:
    """A table gives one column, since another may name the array that this one duplicates."""
    from rdn.io.tables.header import is_corner, surety_of_names  # Arrow is slow to import.

    if is_workbook(data):
        rows = [list(row) for _, row in workbook_rows(data)]
    else:
        rows = [row for line in decode(data).splitlines() if any(row := _cells(line, find))]
    if not rows:
        return []
    header, *body = rows
    # A lone word is a header only if it cannot be a mistyped name.
    are_numbered = all(re.search(r"\d", name) for name in arrays)
    is_word = is_corner(header[0]) or (are_numbered and body and not re.search(r"\d", header[0]))
    if any(map(find, filter(None, header))) or not is_word:
        return [name for first, *rest in rows for name in (first, *filter(find, rest)) if name]
    cells = zip_longest(header, *body, fillvalue="")
    columns = [(name, list(filter(None, below))) for name, *below in cells]
    # A column that says what it holds comes before others, and row numbers have no name.
    _, names = max(columns, key=lambda each: (any(map(find, each[1])), surety_of_names(each[0])))
    return names
