"""R data files as plain values, after ``ReadItem`` in R's ``serialize.c``.

The `rdata` package has no raw vectors, allocates what a file states, and is much slower.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rdn.errors import InputError

MAX_OBJECTS = 2**24  # A probe set takes about six.
_SIGNATURE = len(b"RDX3\nX\n")
_INTEGER, _TWO_INTEGERS = struct.Struct(">i").unpack_from, struct.Struct(">ii").unpack_from
_HAS_ATTRIBUTES, _HAS_TAG = 0x200, 0x400
_MISSING = -(2**31)

# R's type codes.
_SYMBOL, _ENVIRONMENT, _CHARACTERS, _STRINGS, _BYTECODE, _POINTER, _S4 = 1, 4, 9, 16, 21, 22, 25
_COMPACT, _CALL_REFERENCE, _SHARED_CALL, _NIL, _REFERENCE = 238, 243, 244, 254, 255
_PAIRS = {2, 3, 5, 6, 17}  # also closures, promises and calls
_CALLS_WITH_ATTRIBUTES = {239, 240}
_BUILT_IN, _LISTS, _PACKAGES = {7, 8}, {19, 20}, {247, 248, 249}
_CONSTANTS = {241, 242, 250, 251, 252, 253, _NIL}
_NUMBERS = {10: ">i4", 13: ">i4", 14: ">f8", 15: ">c16", 24: "u1"}


class RValue(NamedTuple):
    """`value` is an array, a list, a dict for an environment or pairlist, a symbol, or None."""

    value: Any
    attributes: dict[str, "RValue"]


_NULL = RValue(None, {})


@contextmanager
def holding(what: str) -> Iterator[None]:
    """R's objects can have any shape, so whatever goes wrong with one is the file's fault."""
    try:
        with np.errstate(invalid="ignore"):  # R's NA is a signalling NaN.
            yield
    except (InputError, OSError):
        raise
    except Exception as error:
        raise InputError(f"is truncated or corrupt, or does not hold {what} ({error!r})") from None


def parse(data: bytes) -> dict[str, RValue]:
    """The objects in an unpacked ``.rda`` file, by name."""
    with holding("R data"):
        return _Parser(data).file()


def numbers(vector: RValue) -> NDArray[Any]:
    """Missing ones are NaN."""
    values = vector.value
    if not isinstance(values, np.ndarray) or values.dtype.kind == "c" or _is_factor(vector):
        raise InputError("corrupt: it has something else in the place of numbers")
    return values


def texts(vector: RValue) -> list[str]:
    """The texts of a character vector or a factor."""
    values = vector.attributes["levels"].value if _is_factor(vector) else vector.value
    if not isinstance(values, list) or not all(isinstance(each, str) for each in values[:1]):
        raise InputError("corrupt: it has something else in the place of text")
    if not _is_factor(vector):
        return values
    codes = numbers(RValue(vector.value, {}))
    if not ((codes >= 1) & (codes <= len(values))).all():
        raise InputError("corrupt: a factor has a missing or unknown level")
    return np.array(values, object)[codes - 1].tolist()


def columns(frame: RValue) -> dict[str, RValue]:
    """A data frame's or named list's members."""
    return dict(zip(texts(frame.attributes["names"]), frame.value, strict=True))


def _is_factor(vector: RValue) -> bool:
    return "levels" in vector.attributes


class _Parser:
    """Every step takes up bytes, so a false count only leads to the end of the data."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = _SIGNATURE
        self._references: list[RValue] = []
        self._objects = 0
        self._room = len(data) + 2**16  # for the members of sequences such as 1:n

    def file(self) -> dict[str, RValue]:
        version, _writer, _oldest_reader = self._integer(), self._integer(), self._integer()
        if version == 3:
            _encoding = self._characters()
        return self._pairlist()

    def _integer(self) -> int:
        self._at += 4
        return _INTEGER(self._data, self._at - 4)[0]

    def _count(self) -> int:
        count = self._integer()
        if not 0 <= count <= len(self._data) - self._at:
            raise ValueError(f"it states {count:,} values near byte {self._at:,}")
        return count

    def _characters(self) -> str:
        size = self._count()
        self._at += size
        return self._data[self._at - size : self._at].decode(errors="replace")

    def _pairlist(self) -> dict[str, RValue]:
        flags = self._integer()
        return self._pairs(flags) if flags != _NIL else {}

    def _pairs(self, flags: int) -> dict[str, RValue]:
        """Members without a name go by their place."""
        found: dict[str, RValue] = {}
        while flags & 0xFF in _PAIRS:
            if flags & _HAS_ATTRIBUTES:
                self._pairlist()
            tag = self._item().value if flags & _HAS_TAG else None
            found[tag if isinstance(tag, str) else str(len(found))] = self._item()
            flags = self._integer()
        if flags != _NIL:
            self._item(flags)
        return found

    def _item(self, flags: int | None = None) -> RValue:
        flags = self._integer() if flags is None else flags
        kind = flags & 0xFF
        self._objects += 1
        if self._objects > MAX_OBJECTS:
            raise ValueError(f"it has more than the limit of {MAX_OBJECTS:,} objects")
        if kind == _REFERENCE:
            number = flags >> 8 or self._integer()
            return self._references[number - 1 if number > 0 else len(self._references)]
        if kind in _CONSTANTS:
            return _NULL
        if kind in _PAIRS:
            return RValue(self._pairs(flags), {})
        if kind == _SYMBOL:
            self._integer()
            self._references.append(RValue(self._characters(), {}))
            return self._references[-1]
        if kind == _ENVIRONMENT:
            return self._environment()
        if kind == _COMPACT:
            return self._compact()
        value = self._content(kind)
        return RValue(value, self._pairlist() if flags & _HAS_ATTRIBUTES else {})

    def _content(self, kind: int) -> Any:
        if kind in _NUMBERS:
            return self._numbers(_NUMBERS[kind])
        if kind == _STRINGS:
            return self._strings()
        if kind in _LISTS:
            return [self._item() for _ in range(self._count())]
        if kind == _POINTER:
            # Its data is given only once, or a few bytes could stand for any amount.
            self._references.append(_NULL)
            _protected, tag = self._item(), self._item()
            return tag.value  # where Biostrings keeps its letters
        if kind in _BUILT_IN:
            self._characters()
        elif kind in _PACKAGES:
            _zero, _name = self._integer(), self._strings()
            self._references.append(_NULL)
        elif kind == _BYTECODE:
            self._integer()
            self._skip_code(_BYTECODE)
        elif kind != _S4:
            raise ValueError(f"unknown type {kind} near byte {self._at:,}")
        return None

    def _numbers(self, dtype: str) -> NDArray[Any]:
        count, start = self._count(), self._at
        values = np.frombuffer(self._data, dtype, count, start)
        self._at += values.nbytes
        # Searching the bytes first spares most small vectors a slower test.
        suspect = dtype == ">i4" and self._data.find(b"\x80\0\0\0", start, self._at) >= 0
        if suspect and (missing := values == _MISSING).any():
            return np.where(missing, np.nan, values)
        return values

    def _strings(self) -> list[str]:
        """Missing ones are empty."""
        count, data, at = self._count(), self._data, self._at
        strings = []
        for _ in range(count):
            flags, size = _TWO_INTEGERS(data, at)
            start = at + 8
            at = start + size if size > 0 else start
            if flags & 0xFF != _CHARACTERS or at > len(data):
                raise ValueError(f"broken text near byte {start:,}")
            strings.append(data[start:at].decode("utf-8", "replace"))
        self._at = at
        return strings

    def _environment(self) -> RValue:
        members: dict[str, RValue] = {}
        self._references.append(environment := RValue(members, {}))
        _locked, _enclosure = self._integer(), self._item()
        members |= self._pairlist()
        if self._integer() != _NIL:  # a hash table
            for _ in range(self._count()):
                members |= self._pairlist()
        self._pairlist()
        return environment

    def _compact(self) -> RValue:
        """A vector that R would work out only when needed."""
        kind, state = self._pairlist()["0"].value, self._item()
        value: Any
        if kind in ("compact_intseq", "compact_realseq"):
            count, first, step = map(int, numbers(state))
            self._reserve(count)
            value = first + step * np.arange(count)
        elif kind == "deferred_string":
            source = numbers(state.value["0"])
            self._reserve(len(source))
            value = [f"{number:.15g}" for number in source.tolist()]
        elif kind.startswith("wrap_"):
            value = state.value[0 if isinstance(state.value, list) else "0"].value
        else:
            raise ValueError("a vector of unknown class")
        return RValue(value, self._pairlist())

    def _reserve(self, count: int) -> None:
        if not 0 <= count <= self._room:
            raise ValueError(f"a sequence of {count:,} values is past the limit")
        self._room -= count

    def _skip_code(self, kind: int) -> None:
        """Compiled functions come along if an environment was made inside one."""
        if kind == _SHARED_CALL:
            _place, kind = self._integer(), self._integer()
        if kind == _BYTECODE:
            self._item()
            for _ in range(self._count()):
                self._skip_code(self._integer())
        elif kind == _CALL_REFERENCE:
            self._integer()
        elif kind in (2, 6, *_CALLS_WITH_ATTRIBUTES):
            if kind in _CALLS_WITH_ATTRIBUTES:
                self._item()
            self._item()
            self._skip_code(self._integer())
            self._skip_code(self._integer())
        else:
            self._item()
