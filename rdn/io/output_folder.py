"""The rules for every output, by which no result is lost and no stale one stays.

- A folder belongs to one study. Another is refused, unless it may `overwrite`.
- A result goes when it is made again, or when what it was computed from changes.
- Only rdn's own files are replaced or removed: those that a record in the folder lists with their
  present checksum, and a saved object of the very kind that is to be written. An input never is.
"""

import glob
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, NoReturn

from rdn.errors import InputError, blaming, listed
from rdn.io.archives import Stored
from rdn.io.bundle import bundle_kind
from rdn.io.files import PARTIAL, checksum
from rdn.io.outdated import outdated_files, still_true
from rdn.io.output_records import (
    BASIS,
    MATRIX,
    NORMALIZATION,
    QC,
    RECORDS,
    REPORT,
    SIMULATION,
    Checksums,
    OutputRecord,
    by_name,
    checksums,
    is_inside,
    is_ours,
    read_record,
    records_in,
    write_record,
)
from rdn.io.output_study import has_arrays, has_samples
from rdn.io.work_folder import READY, put_in_place, ready_files, work_folder
from rdn.io.work_folder import Staged as Staged
from rdn.notes import log

_ANOTHER = "holds the results of another study"


class OutputFolder:
    """A folder that is locked for one command, whose `record` is the name of its JSON file.

    The command reserves its files, claims the folder for its arrays or samples, works, and stages.
    """

    def __init__(
        self, path: Path, work: Path, record: str, inputs: Iterable[Path], overwrite: bool
    ) -> None:
        self.path, self.work, self._overwrite = path, work, overwrite
        self._root = path.resolve()
        self.record = self._root / record
        self._inputs = [each for each in inputs if each.exists()]
        self._planned: set[Path] = set()
        self._superseded: set[Path] = set()  # records that go with all their files
        self._sources: Checksums = {}
        self._about: dict[str, Any] = {}  # what an analysis's record says of its matrix

    def reserve(self, names: Iterable[str]) -> None:
        """Find out, before the long work, whether these files may be written."""
        self._planned |= {self._root / name for name in names}
        self._check({*self._planned, self.record})
        if own := read_record(self.record):
            for path in own.files:  # These may go, whether they are written again or not.
                _check_not_input(path, self._inputs)

    def reserve_saved(self, path: Path, kind: str) -> None:
        """Find out whether a saved object, which no record lists, may go where the user says."""
        reserve_saved(path, kind, self._inputs)
        if path.resolve() in {*self._planned, self.record}:
            _refuse(path, "is the name of another result")

    def is_free(self, name: str) -> bool:
        """Whether a file is absent, or goes anyway when this command writes."""
        path, going = self._root / name, {self.record, *self._superseded}
        return not path.exists() or is_ours(path, filter(None, map(read_record, going)))

    def claim_for_arrays(self, cels: dict[str, Stored], excluded: Collection[str]) -> None:
        """Refuse CEL files of another study than the folder's."""
        if (records := self._results()) and not has_arrays(records, cels, excluded):
            self._supersede(records, _ANOTHER)

    def claim_for_parts(self, parts: Collection[str]) -> None:
        """Several chip types lie in these subfolders, and one in none. No other may be left."""
        places = {self._root / name for name in parts} or {self._root}
        records = self._results()
        others = {each.path.parent for each in records if each.is_normalization} - places
        if left_over := [each for each in records if each.path.parent in others]:
            self._supersede(left_over, "holds an earlier result for other chip types")

    def claim_for_matrix(self, matrix: Path | None, samples: Sequence[str], genes: int) -> None:
        """Refuse a matrix of another study than the folder's, and note what the analysis is of."""
        paths = {each.resolve() for each in self._inputs if each.is_file()}
        self._sources, records = checksums(paths), self._results()
        known = self._sources.get(matrix.resolve()) if matrix else None
        is_known = known and any(
            known in (each.content.get("matrix"), *each.files.values()) for each in records
        )
        origin = read_record(matrix.with_name(NORMALIZATION)) if matrix else None
        arrays = origin.arrays if origin and known in origin.files.values() else []
        if records and not is_known and not has_samples(records, samples, arrays, genes=genes):
            self._supersede(records, _ANOTHER)
        # A result's matrix brings the files beside it. One in memory may be the folder's own.
        results = {each.parent for each in paths if MATRIX.fullmatch(each.name)}
        if matrix is None and not self._superseded:
            results.add(self._root)
        for folder in results:
            if (folder / NORMALIZATION).exists():
                self._sources |= checksums({folder / name for name in BASIS} - paths)
        self._about = {
            "matrix": known,
            "sample_names": list(samples),
            "computed_from": by_name(self._sources, self._root),
        }

    @contextmanager
    def part(self, name: str) -> Iterator["OutputFolder"]:
        """The subfolder of one chip type among several."""
        path, known = self.path / name, {each.path for each in self._results()}
        with output_folder(path, NORMALIZATION, self._inputs, overwrite=self._overwrite) as part:
            part._superseded = set(self._superseded)
            part._supersede([each for each in part._results() if each.path not in known], _ANOTHER)
            yield part
        # The new records have the paths of the old.
        self._superseded = {each for each in self._superseded if each.parent != part._root}
        with blaming(self.path):
            self._replace(Staged(self.work), {}, set())

    @contextmanager
    def staging(self, record: dict[str, Any]) -> Iterator[Staged]:
        """Staged files, and the `record` as it is by then, go into place once all are whole."""
        with blaming(self.path):
            staged = Staged(self.work)
            yield staged
            written = checksums(staged.paths.values())
            new = {self._root / name: written[path] for name, path in staged.paths.items()}
            self._check({*new, self.record})
            earlier, kept = read_record(self.record), {}
            if earlier and earlier.is_normalization and earlier.path not in self._superseded:
                kept = still_true(earlier, new, is_run=self._root / REPORT in self._planned)
                if self._root / QC in kept:
                    log.info("%s keeps the verdicts of rdn run, whose analyses still hold.", QC)
                    staged.discard(QC)
                    record = earlier.content
            listing = {"files": by_name(new | kept, self._root)}
            write_record(staged(self.record.name), record | self._about | listing)
            self._replace(staged, new | kept | {self.record: None}, set(kept))
        if staged.failures:
            raise InputError(
                f"{self.path}: {listed(staged.failures)}. The other results are there."
            )

    def _replace(self, staged: Staged, new: Checksums, kept: set[Path]) -> None:
        """Remove what the `new` files outdate, and put them in place."""
        records, rewritten = self._results(), (self._planned | new.keys()) - kept
        # An analysis takes from a normalization only the files that it writes itself.
        replaced = [
            record
            for record in records
            if record.path in rewritten | self._superseded
            or (not record.is_normalization and record.files.keys() & rewritten)
        ]
        going = rewritten.union(*({*each.files, each.path} for each in replaced)) - kept
        current = [r for r in records if r not in replaced and r.path.parent == self._root]
        # A source outside the folder is looked at only if this command reads it too.
        inside = {path for each in current for path in each.sources if is_inside(path, self._root)}
        on_disk = checksums(inside - going - self._sources.keys()) | self._sources
        outdated = outdated_files(current, going, new, on_disk)
        for record in current:
            if record.is_normalization:
                self._amend(record, staged, new, outdated)
            elif record.path not in outdated:
                self._tell_of_other_sources(record)
        self._remove(outdated - new.keys())
        staged.make_ready()
        put_in_place(self.work)

    def _amend(self, run: OutputRecord, staged: Staged, new: Checksums, going: set[Path]) -> None:
        """Take what goes off a run's record. Its report stays for the rest, and says what went."""
        report = self._root / REPORT
        gone = {path for path in run.files.keys() & going if new.get(path) != run.files[path]}
        files = {path: each for path, each in run.files.items() if path not in gone}
        tables = self._names(path for path in gone if path.name not in RECORDS)
        if tables and report in files and is_ours(report, [run]):
            text = f"shows an earlier {tables}, which a later command replaced or removed"
            notice = (
                f'<main>\n<p class="finding serious">Out of date: this report {escape(text)}.</p>'
            )
            staged(REPORT).write_bytes(report.read_bytes().replace(b"<main>", notice.encode(), 1))
            files[report] = checksum(staged(REPORT))
            log.info("%s now says that it shows an earlier %s.", REPORT, tables)
        if gone:
            write_record(staged(run.path.name), run.content | {"files": by_name(files, self._root)})

    def _tell_of_other_sources(self, record: OutputRecord) -> None:
        """Another file of values or labels may be a correction, or only a second opinion."""
        theirs = sorted(record.sources.keys() - self._sources.keys())
        outside = [path for path in theirs if not path.is_relative_to(self._root)]
        if outside and (not self._about or self._sources.keys() - record.sources.keys()):
            log.info("Kept %s, made from %s.", self._names(record.files), listed(outside))

    def _remove(self, paths: set[Path]) -> None:
        present, records = set(filter(Path.exists, paths)), self._records()
        ours = {p for p in present if is_ours(p, records) and not _is_among(p, self._inputs)}
        for path in sorted(ours, key=lambda path: path.name in RECORDS):
            path.unlink()
            if not any(path.parent.iterdir()):
                path.parent.rmdir()
        if ours:
            log.warning("Removed from %s, as out of date: %s.", self.path, self._names(ours))
        if left := self._names(present - ours):
            log.warning("Warning: out of date, but left in %s as yours: %s.", self.path, left)

    def finish_interrupted(self) -> None:
        """Complete what a killed command was putting in place, so that no two results mix."""
        if waiting := [self._root / name for name in ready_files(self.work)]:
            simulation = filter(None, [read_record(self._root / SIMULATION)])
            try:
                self._check_ours(waiting, [*records_in(self._root), *simulation])
            except InputError:
                shutil.rmtree(self.work / READY)
                raise
        with blaming(self.path):
            put_in_place(self.work)
        _remove_partial_files(self.path, "*")

    def _records(self) -> list[OutputRecord]:
        """A simulation's sample sheet and an analysis's table share a name, but not a kind."""
        if self.record.name == SIMULATION:
            return list(filter(None, [read_record(self.record)]))
        return records_in(self._root)

    def _results(self) -> list[OutputRecord]:
        """The records that list files. Those of `run`'s searches are just files of that run."""
        return [record for record in self._records() if record.files]

    def _supersede(self, records: list[OutputRecord], why: str) -> None:
        if not self._overwrite and {each.path for each in records} - self._superseded:
            raise InputError(
                f"{self.path}: {why}. Choose another folder, or add --overwrite to replace them."
            )
        self._superseded |= {each.path for each in records}

    def _check(self, paths: Collection[Path]) -> None:
        for path in sorted(paths):
            _check_not_input(self.path / path.relative_to(self._root), self._inputs)
        self._check_ours(paths, self._records())

    def _check_ours(self, paths: Iterable[Path], records: list[OutputRecord]) -> None:
        for path in sorted(paths):
            shown = self.path / path.relative_to(self._root)
            if not is_inside(path, self._root):
                _refuse(shown.parent, "is a link, which rdn does not write through")
            if (path.exists() or path.is_symlink()) and not is_ours(path, records):
                is_listed = any(path in record.files for record in records)
                why = (
                    "was changed after rdn wrote it" if is_listed else "is not one of rdn's results"
                )
                _refuse(shown, f"{why}, so rdn does not overwrite it")

    def _names(self, paths: Iterable[Path]) -> str:
        return listed(sorted(path.relative_to(self._root).as_posix() for path in paths), 100)


@contextmanager
def output_folder(
    path: Path, record: str, inputs: Iterable[Path] = (), *, overwrite: bool = False
) -> Iterator[OutputFolder]:
    """Lock a folder for one command."""
    with work_folder(path) as work:
        folder = OutputFolder(path, work, record, inputs, overwrite)
        folder.finish_interrupted()
        yield folder


def reserve_saved(path: Path, kind: str, inputs: Iterable[Path]) -> None:
    """A saved object replaces only another of its `kind`, as `write_bundle` names it."""
    _check_not_input(path, list(inputs))
    if path.exists() and bundle_kind(path) != kind:
        _refuse(path, f"is not a saved {kind}, so rdn does not overwrite it")
    with blaming(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    _remove_partial_files(path.parent, glob.escape(path.name))


def _check_not_input(path: Path, inputs: list[Path]) -> None:
    if _is_among(path, inputs):
        _refuse(path, "the results would overwrite this input")
    for folder in filter(Path.is_dir, inputs):
        if path.resolve().is_relative_to(folder.resolve()):
            _refuse(folder, "is an input, which would take the results for more of itself")


def _is_among(path: Path, inputs: list[Path]) -> bool:
    return path.exists() and any(map(path.samefile, filter(Path.exists, inputs)))


def _remove_partial_files(folder: Path, name_pattern: str) -> None:
    """What `files.replacing` leaves when it is killed."""
    for path in folder.glob(f".{name_pattern}.{'[0-9a-f]' * 12}{PARTIAL}"):
        path.unlink(missing_ok=True)


def _refuse(path: Path, why: str) -> NoReturn:
    raise InputError(f"{path}: {why}. Move it, or choose another place for the output.")
