"""A study as it comes: its arrays, and what is known of their samples."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rdn.download.accessions import fetch_studies
from rdn.download.array_express import SDRF
from rdn.errors import InputError, blaming, listed
from rdn.io.affymetrix.cel import read_header
from rdn.io.affymetrix.contents import CelHeader
from rdn.io.archives import Stored
from rdn.io.exclusions import excluded_arrays
from rdn.io.find_cels import array_name, find_cels
from rdn.io.output_folder import OutputFolder, output_folder
from rdn.io.output_records import NORMALIZATION
from rdn.io.work_folder import work_folder
from rdn.notes import Notes
from rdn.options.arrays import StudyOptions

if TYPE_CHECKING:
    from pandas import DataFrame

    from rdn.paths import StrPath


@dataclass
class Study:
    folder: OutputFolder | None
    work: Path  # for temporary files
    excluded: list[str]  # arrays that the user left out
    cels: dict[str, Stored]  # by array name
    ignored: list[Path]
    notes: list[str]
    descriptions: list[Path]  # series matrices and SDRF sheets

    @cached_property
    def headers(self) -> dict[str, CelHeader | str]:
        """Each array's header, or what is wrong with it."""
        found: dict[str, CelHeader | str] = {}
        for name, file in self.cels.items():
            try:
                found[name] = read_header(file)
            except InputError as error:
                found[name] = str(error)
        return found

    def tell_of_input(self, notes: Notes, *, used: list[Path]) -> None:
        """`used` are the other files that the command reads."""
        notes.tell(*self.notes)
        if self.excluded:
            notes.tell(f"Excluded as asked: {listed(self.excluded, 20)}.")
        resolved = {path.resolve() for path in used}
        if ignored := [path.name for path in self.ignored if path.resolve() not in resolved]:
            notes.tell(f"Not CEL files, so ignored: {listed(ignored)}.")

    def sheet(self, arrays: list[str], samples: "StrPath | DataFrame | None") -> "DataFrame | None":
        """A row for each array: the user's columns, then the archives' that they lack."""
        if samples is None and not self.descriptions:
            return None
        import pandas as pd

        from rdn.io.tables.sample_sheet import sheet_for

        parts = [] if samples is None else [sheet_for(arrays, samples)]
        if self.descriptions:
            described = pd.concat([self._described_in(path) for path in self.descriptions])
            known = described[~described.index.duplicated()].reindex(arrays)
            parts.append(known.dropna(axis=1, how="all").fillna(""))
        joined = pd.concat(parts, axis=1).rename(columns=str)
        return joined.loc[:, ~joined.columns.map(str.lower).duplicated()]

    def _described_in(self, path: Path) -> "DataFrame":
        """A row for each array that a series matrix or an SDRF knows."""
        from rdn.io.matrices import series_matrix
        from rdn.io.tables.sdrf import read_sdrf

        if path.name.endswith(SDRF):  # Two studies may call their files the same.
            own = {k: f.label for k, f in self.cels.items() if f.label.is_relative_to(path.parent)}
            rows, keys = read_sdrf(path), {name: array_name(label) for name, label in own.items()}
        else:
            with blaming(path), path.open("rb") as file:
                rows = series_matrix.describe_samples(series_matrix.read_header(file))
            keys = {name: _sample_accession(name) for name in self.cels}
        keys = {name: key for name, key in keys.items() if key in rows.index}
        return rows[~rows.index.duplicated()].loc[list(keys.values())].set_axis(list(keys))


def _sample_accession(name: str) -> str:
    return "".join(re.findall(r"^GSM\d+", name.upper()))


def _accessions_in(samples: "StrPath | DataFrame | None") -> list[Path]:
    """The GEO samples that a sheet lists, for a command that was given no arrays."""
    from rdn.io.tables.sample_sheet import blaming_sheet, load_sheet

    if samples is None:
        raise InputError("no CEL files were given, nor a sheet of GSM accessions with --samples")
    sheet = load_sheet(samples)
    columns = [list(sheet.index), *(list(cells) for _, cells in sheet.items())]
    cells = next((each for each in columns if any(map(_sample_accession, each))), columns[0])
    with blaming_sheet(samples):
        if others := [repr(cell) for cell in cells if not _sample_accession(cell)]:
            raise InputError(
                f"without CEL files, its first column must be GSM accessions, not {listed(others)}"
            )
    return [Path(_sample_accession(cell)) for cell in cells]


@contextmanager
def open_study(options: StudyOptions) -> Iterator[Study]:
    """From files, folders, archives and accessions. The output folder is locked meanwhile."""
    with ExitStack() as stack:
        folder = None
        if options.folder:
            folder = stack.enter_context(
                output_folder(
                    options.folder, NORMALIZATION, options.tables, overwrite=options.overwrite
                )
            )
        work = folder.work if folder else stack.enter_context(work_folder(None))
        fetched = fetch_studies(options.cel_paths or _accessions_in(options.samples))
        found = find_cels(fetched.paths, lambda: work)
        excluded = excluded_arrays(options.excluded, list(found.cels))
        cels = {name: file for name, file in found.cels.items() if name not in excluded}
        if folder:
            folder.claim_for_arrays(cels, excluded)
        notes = fetched.notes + found.notes
        yield Study(folder, work, excluded, cels, found.ignored, notes, fetched.descriptions)
