"""From what a user types, be it a path or an accession of GEO or ArrayExpress, to files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from rdn.download import array_express, geo
from rdn.download.http import DownloadError
from rdn.errors import InputError
from rdn.io.files import list_folder

_ACCESSION = re.compile(r"(?ai)(GS[EM]|E-[A-Z]{4}-)[1-9]\d{0,8}")


@dataclass
class Fetched:
    paths: list[Path] = field(default_factory=list)  # CEL files, or what holds them
    descriptions: list[Path] = field(default_factory=list)  # series matrices and SDRF sheets
    notes: list[str] = field(default_factory=list)


def accession_of(path: Path) -> str | None:
    """``GSE12654``, if that is what was typed and nothing on disk has the name."""
    if not _ACCESSION.fullmatch(str(path)) or path.is_file():
        return None
    # A folder of that name is the study, unless it is empty or holds only an earlier run's results.
    files = [each.name.lower() for each in list_folder(path)] if path.is_dir() else []
    has_arrays = any(re.search(r"\.(cel|tar|zip)", name) for name in files)
    return None if has_arrays or (files and "run.json" not in files) else str(path).upper()


def fetch_studies(named: Iterable[Path]) -> Fetched:
    """Accessions are downloaded into the cache, once. Other paths stay as they are."""
    fetched = Fetched()
    for path in named:
        if not (accession := accession_of(path)):
            fetched.paths.append(path)
            continue
        try:
            _fetch(accession, fetched)
        except DownloadError as error:
            advice = "It may be private or mistyped" if error.status == 404 else "Try again later"
            raise InputError(
                f"{accession}: cannot download it ({error}). {advice}; or get its CEL files by "
                "hand, and give those instead."
            ) from None
    return fetched


def _fetch(accession: str, fetched: Fetched) -> None:
    if accession.startswith("GSM"):
        fetched.paths.append(geo.fetch_sample(accession))
        return
    if accession.startswith("GSE"):
        fetched.paths.append(geo.fetch_archive(accession))
        describe = geo.fetch_series_matrices
    else:
        try:
            fetched.paths += array_express.fetch_study(accession)
        except DownloadError as error:
            if (series := accession.replace("E-GEOD-", "GSE")) == accession:
                raise
            fetched.notes.append(f"{accession} cannot be had ({error}); {series} is its original.")
            _fetch(series, fetched)
            return
        describe = array_express.sheets_of
    try:
        fetched.descriptions += describe(accession)
    except InputError as error:
        fetched.notes.append(f"The descriptions of {accession}'s samples cannot be had ({error}).")
