"""Downloading a study of ArrayExpress, which BioStudies serves: its CEL files and its SDRF."""

import json
import os
import re
from pathlib import Path

from rdn.cache import cache_folder
from rdn.download.http import DownloadError, read_page
from rdn.download.listed_files import COMPLETE, fetch_listed
from rdn.errors import InputError
from rdn.io.files import decode
from rdn.io.find_cels import CEL_SUFFIX, array_name

ADDRESS = "https://www.ebi.ac.uk/biostudies"
SDRF = ".sdrf.txt"
_PAGE = 1000  # The service answers a higher limit with no items.


def fetch_study(accession: str) -> list[Path]:
    """The folders that hold the study's CEL files."""
    folder = cache_folder() / "arrayexpress" / accession
    if not (folder / COMPLETE).exists():
        _fetch(accession, folder)
        (folder / COMPLETE).touch()
    return [path for path in (folder / "cel", folder / "zip") if path.is_dir()]


def sheets_of(accession: str) -> list[Path]:
    """A fetched study's SDRF sheets, which lie beside its folders and can be read."""
    from rdn.io.tables.sdrf import read_sdrf

    sheets = sorted(cache_folder().glob(f"arrayexpress/{accession}/*{SDRF}"))
    if not (sheets := [path for path in sheets if len(read_sdrf(path))]):
        raise InputError("it has no SDRF that names its CEL files")
    return sheets


def _fetch(accession: str, folder: Path) -> None:
    base = os.environ.get("RDN_ARRAYEXPRESS", ADDRESS).rstrip("/")
    sizes = _read_listing(f"{base}/api/v1/studies/{accession}/files")

    def fetch(names: list[str], into: Path) -> list[Path]:
        return [fetch_listed(f"{base}/files/{accession}", n, sizes[n], into) for n in names]

    sheets = fetch([name for name in sizes if name.endswith(SDRF)], folder)
    cells = (each for path in sheets for each in re.split('[\t\r\n"]', decode(path.read_bytes())))
    wanted = {array_name(Path(cell)) for cell in map(str.strip, cells) if CEL_SUFFIX.search(cell)}
    singles = [name for name in sizes if CEL_SUFFIX.search(name)]
    # The zips of other platforms are large and of no use, as are those that repeat single files.
    lacking = wanted - {array_name(Path(name)) for name in singles}
    needs_zips = lacking or not (sheets or singles)
    zips = [name for name in sizes if needs_zips and ".raw." in name and name.endswith(".zip")]
    if not singles + zips:
        raise InputError(f"{accession}: it has no CEL files, so it is no Affymetrix study.")
    fetch(singles, folder / "cel")
    fetch(zips, folder / "zip")


def _read_listing(address: str) -> dict[str, int]:
    """Each file's size, by its path."""
    sizes: dict[str, int] = {}
    offset, total = 0, 1
    while offset < total:
        page = read_page(f"{address}?limit={_PAGE}&offset={offset}")
        try:
            answer = json.loads(page)
            items = {str(item["path"]): int(item["Size"]) for item in answer["items"]}
            offset, total = offset + len(answer["items"]), int(answer["pagination"]["total"])
        except (ValueError, KeyError, TypeError):
            raise DownloadError("the answer is not a list of files") from None
        if offset < total and items.keys() <= sizes.keys():
            raise DownloadError(f"its list of {total:,} files ends after {len(sizes):,}")
        sizes |= items
    return sizes
