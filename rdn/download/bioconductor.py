"""Bioconductor's annotation packages: its index of them, and our copies."""

import os
import re
from contextlib import suppress
from email.parser import HeaderParser
from functools import partial
from pathlib import Path

from rdn.cache import cache_folder
from rdn.download.http import DownloadError, download, read_page
from rdn.errors import InputError
from rdn.io.archives import members
from rdn.io.files import checksum, decode, write_bytes

ADDRESS = "https://bioconductor.org/packages/release/data/annotation"
_LISTING = "listed.txt"
_TARBALL = re.compile(r"([A-Za-z][A-Za-z0-9.]*)_([0-9][0-9.-]*)\.tar(?:\.gz)?")


def package_folder() -> Path:
    return cache_folder() / "packages"


def kept_packages() -> dict[str, Path]:
    """The newest copy of each package, by name."""
    found = filter(None, (_TARBALL.fullmatch(path.name) for path in package_folder().glob("*")))
    by_age = sorted(found, key=lambda each: [int(n) for n in re.findall(r"\d+", each[2])])
    return {each[1]: package_folder() / each[0] for each in by_age}


class Repository:
    """The index is read once, and only for a package that the cache lacks and that may exist."""

    def __init__(self, *, trust_last_listing: bool = True) -> None:
        self.address = os.environ.get("RDN_BIOCONDUCTOR", ADDRESS).rstrip("/")
        self._trusts_last_listing = trust_last_listing
        self._index: dict[str, tuple[str, str]] | DownloadError | None = None

    def index(self) -> dict[str, tuple[str, str]]:
        """Each package's file name and MD5 sum, which some lack."""
        if self._index is None:
            try:
                self._index = _parse_index(decode(read_page(f"{self.address}/VIEWS")))
            except DownloadError as error:
                self._index = error
            else:
                with suppress(OSError):  # A read-only cache only costs time.
                    package_folder().mkdir(parents=True, exist_ok=True)
                    write_bytes(package_folder() / _LISTING, "\n".join(self._index).encode())
        if isinstance(self._index, DownloadError):
            raise self._index
        return self._index

    def last_listed(self) -> set[str]:
        """The packages that the index had when it was last read; none if it never was."""
        if self._trusts_last_listing:
            with suppress(OSError):
                return set(decode((package_folder() / _LISTING).read_bytes()).split())
        return set()

    def fetch(self, package: str) -> Path:
        if kept := kept_packages().get(package):
            return kept
        listed = self.last_listed()
        if (listed and package not in listed) or package not in self.index():
            raise DownloadError(f"Bioconductor has no package {package}", 404)
        name, md5 = self.index()[package]
        address, check = f"{self.address}/src/contrib/{name}", partial(_verify, package, md5)
        return download(address, package_folder() / name, check, resume=True)

    def advice(self, packages: list[str]) -> str:
        """How to supply `packages` without a network."""
        pages = (f"  {name}_*.tar.gz from {self.address}/html/{name}.html" for name in packages)
        return "\n".join([f"Put these source packages into {package_folder()}:", *pages])


def _parse_index(text: str) -> dict[str, tuple[str, str]]:
    index = {}
    for record in map(HeaderParser().parsestr, re.split(r"\r?\n\s*\n", text.strip())):
        name = "".join(record.get("source.ver", "").split()).rpartition("/")[2]
        if found := _TARBALL.fullmatch(name):
            index[found[1]] = (name, record.get("MD5sum", "").strip().lower())
    if not index:
        raise DownloadError("the answer is not Bioconductor's list of packages")
    return index


def _verify(package: str, md5: str, path: Path) -> None:
    if md5 and checksum(path, "md5") != md5:
        raise InputError(f"{package} does not have the checksum that Bioconductor states")
    # Reaching the end makes gzip check its own sum.
    if not md5 and {name.parts[0] for name, *_ in members(path)} != {package}:
        raise InputError(f"what was sent is not the package {package}")
