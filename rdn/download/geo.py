"""Downloading from GEO: the raw files of a series or a sample, and a series' descriptions."""

import os
import re
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote

from rdn.cache import cache_folder
from rdn.download.http import DownloadError, download, read_page
from rdn.download.listed_files import COMPLETE, check_size, fetch_listed
from rdn.errors import InputError
from rdn.io.archives import members
from rdn.io.files import decode, write_bytes
from rdn.io.find_cels import CEL_SUFFIX
from rdn.notes import log

ADDRESS = "https://ftp.ncbi.nlm.nih.gov/geo"
_SAMPLE_FILE = re.compile(r"(?i)(GSM\d+)[^/\\]*")


def _address(accession: str) -> str:
    """The folder of a series or a sample."""
    base = os.environ.get("RDN_GEO", ADDRESS).rstrip("/")
    kind = "samples" if accession.startswith("GSM") else "series"
    return f"{base}/{kind}/{re.sub(r'[0-9]{1,3}$', 'nnn', accession)}/{accession}"


def fetch_archive(accession: str) -> Path:
    """The series' archive; or a folder of its CEL files alone, if most of the archive is not."""
    archive = cache_folder() / "geo" / f"{accession}_RAW.tar"
    folder, address = archive.with_name(accession), f"{_address(accession)}/suppl/{archive.name}"
    if archive.exists() or (folder / COMPLETE).exists():
        return archive if archive.exists() else folder
    try:
        size, cels = _read_listing(accession, archive.name)
        if not cels:
            raise InputError(
                f"{accession}: its archive has no CEL files, so it is no Affymetrix study. If tar "
                f"or zip files inside it hold some, get {address} and give that file instead."
            )
        # A SuperSeries' archive also holds its sequencing runs, which can be hundreds of GB.
        if 2 * sum(cels.values()) < size and _fetch_sample_files(cels, folder):
            return folder
        return download(address, archive, partial(_check_archive, size), resume=True, flaky=True)
    except DownloadError as error:
        raise InputError(
            f"{accession}: cannot download it ({error}). Try again later, or get {address} and "
            f"give that file instead, or put it into {archive.parent}."
        ) from None


def _read_listing(accession: str, archive_name: str) -> tuple[int, dict[str, int]]:
    """The size of the archive, and those of its CEL files by their names."""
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
    rows = re.findall(r"(?m)^.*?\t(.*?)\t.*?\t(\d+)\t?(\w*)", decode(page))
    sizes = {name: int(size) for name, size, _ in rows}
    if archive_name not in sizes:
        raise DownloadError("the answer is not GEO's list of files")
    cels = (name for name, _, kind in rows if kind == "CEL" or CEL_SUFFIX.search(name))
    return sizes[archive_name], {name: sizes[name] for name in cels}


def _fetch_sample_files(sizes: dict[str, int], folder: Path) -> bool:
    """False if none can be had, as from a mirror that has only series."""
    try:
        for name, size in sizes.items():
            if not (sample := _SAMPLE_FILE.fullmatch(name)):
                raise DownloadError(f"{name} does not start with its sample's accession")
            fetch_listed(f"{_address(sample[1].upper())}/suppl", name, size, folder)
    except DownloadError:
        if any(folder.glob("GSM*")):
            raise
        return False
    (folder / COMPLETE).touch()
    return True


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
    check_size(size, path)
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

    def holds_header(start: bytes) -> bool:
        with suppress(InputError):
            return read_header(BytesIO(start)).endswith(BEGIN)
        return False

    log.info("Downloading the header of %s", address)
    header = read_header(BytesIO(read_page(address, flaky=True, enough=holds_header)))
    if b"!Sample_geo_accession" not in header:
        raise InputError("the answer is not a series matrix")
    return header
