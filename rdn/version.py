"""The release's number, and digests that tell apart code which has one number."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

__version__ = "0.2.0"

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from rdn([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def code_digest() -> str:
    """Tells apart installations that have one version number but differ, as from two commits."""
    return _digest(_PACKAGE.rglob("*.py"))


@cache
def module_digest(source: Path) -> str:
    """The digest of a source file and of all in the package that it imports, however indirectly."""
    reached, frontier = set[Path](), {source}
    while frontier:
        reached |= frontier
        frontier = {each for path in frontier for each in _imported_by(path)} - reached
    return _digest(reached)


@cache
def _imported_by(source: Path) -> list[Path]:
    candidates = []
    for module, names in _IMPORT.findall(source.read_bytes()):
        place = _PACKAGE.joinpath(*module.decode().split("."))
        candidates += [place.with_suffix(".py"), place / "__init__.py"]
        if place.is_dir():
            candidates += [place / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
    return list(filter(Path.is_file, candidates))


def _digest(sources: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(sources)))).hexdigest()
