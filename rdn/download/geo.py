"""Downloading from GEO: the raw files of a series or a sample, and a series' descriptions."""

import os
import re
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

from rdn.cache import cache_folder
from rdn.download.http import DownloadError, download, read_page
from rdn.download.listed_files import COMPLETE, fetch_listed, size_check
from rdn.errors import InputError
from rdn.io.archives import members
from rdn.io.files import decode, write_bytes
from rdn.io.find_cels import ARCHIVE_SUFFIX, CEL_SUFFIX
from rdn.notes import log

ADDRESS = "https://ftp.ncbi.nlm.nih.gov/geo"
_SAMPLE_FILE = re.compile(r"(?i)(GSM\d+)[^/\\]*")


class _Listing(NamedTuple):
    """What ``filelist.txt`` says of a series' archive."""

    archive_size: int
    cel_sizes: dict[str, int]  # by file name
    inner_archives: int


def _address(accession: str) -> str:
    """The folder of a series or a sample."""
    base = os.environ.get("RDN_GEO", ADDRESS).rstrip("/")
    kind = "samples" if accession.startswith("GSM") else "series"
    return f"{base}/{kind}/{re.sub(r'[0-9]{1,3}$', 'nnn', accession)}/{accession}"


def fetch_archive(accession: str) -> Path:
    """The series' archive; or a folder of its CEL files alone, if most of the archive is not."""
    archive = cache_folder() / "geo" / f"{accession}_RAW.tar"
    folder = archive.with_name(accession)
    complete = folder / COMPLETE
    if archive.exists() or complete.exists():
        return archive if archive.exists() else folder
    address = f"{_address(accession)}/suppl/{archive.name}"
    try:
        listing = _read_listing(accession, archive.name)
        if not listing.cel_sizes:
            unless = (
                f" If its tar or zip members hold some, get {address} and give that file instead."
            )
            raise InputError(
                f"{accession}: its archive has no CEL files, so it is no Affymetrix study."
                + (unless if listing.inner_archives else "")
            )
        # A SuperSeries' archive also holds its sequencing runs, which can be hundreds of GB.
        if 2 * sum(listing.cel_sizes.values()) < listing.archive_size:
            try:
                _fetch_sample_files(listing.cel_sizes, folder)
                complete.touch()
                return folder
            except DownloadError:
                if any(folder.glob("GSM*")):  # If none came, this may be a mirror of series only.
                    raise
        check = partial(_check_archive, listing.archive_size)
        return download(address, archive, check, resume=True, flaky=True)
    except DownloadError as error:
        raise InputError(
            f"{accession}: cannot download it ({error}). Try again later, or get {address} and "
            f"give that file instead, or put it into {archive.parent}."
        ) from None


def _read_listing(accession: str, archive_name: str) -> _Listing:
    try:
        page = read_page(f"{_address(accession)}/suppl/filelist.txt", flaky=True)
    except DownloadError as error:
        if error.status != 404:
            raise
        raise InputError(
            f"{accession}: GEO has no raw files for this series, or denies them for the moment. It "
            "may be private, or have only processed values, which rdn outliers reads. If its page "
            f"shows {archive_name}, try again later."
        ) from None
    lines = (line.split("\t") for line in decode(page).splitlines())
    rows = {row[1]: row for row in lines if len(row) > 3 and row[3].isdecimal()}
    if archive_name not in rows:
        raise DownloadError("the answer is not GEO's list of files")
    archive_size = int(rows.pop(archive_name)[3])
    cel_sizes = {
        name: int(row[3])
        for name, row in rows.items()
        if CEL_SUFFIX.search(name) or row[4:] == ["CEL"]
    }
    return _Listing(archive_size, cel_sizes, sum(bool(ARCHIVE_SUFFIX.search(n)) for n in rows))


def _fetch_sample_files(sizes: dict[str, int], folder: Path) -> None:
    for name, size in sizes.items():
        sample = _SAMPLE_FILE.fullmatch(name)
        if not sample:
            raise DownloadError(f"{name} does not start with its sample's accession")
        fetch_listed(f"{_address(sample[1].upper())}/suppl", name, size, folder)


def fetch_sample(accession: str) -> Path:
    """A folder of the sample's CEL files. GEO's page of them gives no exact sizes."""
    folder, address = cache_folder() / "geo" / accession, f"{_address(accession)}/suppl"
    if not (folder / COMPLETE).exists():
        links = re.findall(r'href="([^"]+)"', decode(read_page(f"{address}/", flaky=True)))
        if not (names := sorted(set(filter(CEL_SUFFIX.search, map(unquote, links))))):
            raise InputError(f"{accession}: it has no CEL file, so it is no Affymetrix array.")
        for name in names:
            fetch_listed(address, name, None, folder)
        (folder / COMPLETE).touch()
    return folder


def _check_archive(size: int, path: Path) -> None:
    size_check(size)(path)
    for _ in members(path):
        pass


def fetch_series_matrices(accession: str) -> list[Path]:
    """One file for each of the series' platforms. Only its header is fetched and kept."""
    folder, address = cache_folder() / "geo", f"{_address(accession)}/matrix"
    listing = folder / f"{accession}_matrices.html"
    page = listing.read_bytes() if listing.exists() else read_page(f"{address}/", flaky=True)
    pattern = rf'href="({accession}(?:-GPL\d+)?_series_matrix\.txt\.gz)"'
    names = sorted(set(re.findall(pattern, decode(page))))
    if not names:
        raise DownloadError("GEO lists no series matrix")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            if not (folder / name).exists():
                write_bytes(folder / name, _fetch_header(f"{address}/{name}"))
        if not listing.exists():
            write_bytes(listing, page)
    except (InputError, OSError) as error:
        raise DownloadError(str(error)) from None
    return [folder / name for name in names]


def _fetch_header(address: str) -> bytes:
    from rdn.io.matrices.series_matrix import BEGIN, read_header

    def holds_header(start: IO[bytes]) -> bool:
        with suppress(InputError):
            return read_header(start).endswith(BEGIN)
        return False

    log.info("Downloading the header of %s", address)
    header = read_header(BytesIO(read_page(address, flaky=True, enough=holds_header)))
    if b"!Sample_geo_accession" not in header:
        raise InputError("the answer is not a series matrix")
    return header
