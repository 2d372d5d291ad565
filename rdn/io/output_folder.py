"""The rules for every output, by which no result is lost and no stale one stays.

- A folder belongs to one study. Another is refused, unless it may `overwrite`.
- A result goes when it is made again, or when what it was computed from changes.
- Only rdn's own files are replaced or removed: those that a record in the folder lists with their
  present checksum, and a saved object of the very kind that is to be written. An input never is.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from rdn.errors import InputError, blaming, listed
from rdn.io.archives import Stored
from rdn.io.bundle import bundle_kind
from rdn.io.files import PARTIAL, checksum
from rdn.io.output_records import (
    ANALYSES,
    BASIS,
    GENE_NAMES,
    MATRIX,
    NORMALIZATION,
    QC,
    REPORT,
    SIMULATION,
    Checksums,
    OutputRecord,
    by_name,
    is_inside,
    read_record,
    records_in,
    write_record,
)
from rdn.io.output_study import has_arrays, has_samples
from rdn.io.work_folder import READY, work_folder
from rdn.notes import log

Staged = Callable[[str], Path]  # from a file's name to the temporary path to write it at

_RECORDS = (*ANALYSES, NORMALIZATION, SIMULATION)


class OutputFolder:
    """A folder that is locked for one command, whose `record` is the name of its JSON file.

    The command reserves its files, claims the folder for its arrays or samples, works, and stages.
    """

    def __init__(
        self, path: Path, work: Path, record: str, inputs: Iterable[Path], overwrite: bool
    ) -> None:
        self.path, self.work, self._overwrite = path, work, overwrite
        self._root = path.resolve()
        self._record = self._root / record
        self._inputs = [each for each in inputs if each.exists()]
        self._planned: set[Path] = set()
        self._superseded: set[Path] = set()  # records that go with all their files
        self._sources: Checksums = {}
        self._about: dict[str, Any] = {}  # what an analysis's record says of its matrix

    def reserve(self, names: Iterable[str]) -> None:
        """Find out, before the long work, whether these files may be written."""
        self._planned |= {self._root / name for name in names}
        self._check({*self._planned, self._record}, self._records())
        if own := read_record(self._record):
            for path in own.files:  # These may go, whether they are written again or not.
                _check_not_input(path, self._inputs)

    def reserve_saved(self, path: Path, kind: str) -> None:
        """The same rule for a saved object that goes where the user says, with no record."""
        reserve_saved(path, kind, self._inputs)
        if path.resolve() in {*self._planned, self._record}:
            _refuse(path, "is the name of another result")

    def is_free(self, name: str) -> bool:
        """Whether a file is absent, or goes anyway when this command writes."""
        path, going = self._root / name, {self._record, *self._superseded}
        return not path.exists() or _is_ours(path, filter(None, map(read_record, going)))

    def claim_for_arrays(self, cels: dict[str, Stored], excluded: Collection[str]) -> None:
        """Refuse CEL files of another study than the folder's."""
        if (records := self._results()) and not has_arrays(records, cels, excluded):
            self._supersede(records, "holds the results of another study")

    def claim_for_parts(self, parts: Collection[str]) -> None:
        """Several chip types lie in these subfolders, and one in none. No other may be left."""
        places = {self._root / name for name in parts} or {self._root}
        records = self._results()
        others = {each.path.parent for each in records if each.is_normalization} - places
        if left_over := [each for each in records if each.path.parent in others]:
            self._supersede(left_over, "holds an earlier result for other chip types")

    def claim_for_matrix(self, matrix: Path | None, samples: Sequence[str], genes: int) -> None:
        """Refuse a matrix of another study than the folder's, and note what the analysis is of."""
        records, known = self._results(), None
        if matrix and matrix.is_file():
            known = _checksum(matrix)
        is_known = known and any(
            known in (each.content.get("matrix"), *each.files.values()) for each in records
        )
        if records and not is_known and not has_samples(records, samples, genes=genes):
            self._supersede(records, "holds the results of another study")
        paths = {each.parent.resolve() / each.name for each in self._inputs if each.is_file()}
        # A result's matrix brings the files beside it. One in memory may be the folder's own.
        results = {each.parent for each in paths if MATRIX.fullmatch(each.name)}
        if matrix is None and not self._superseded:
            results.add(self._root)
        for folder in results:
            if (folder / NORMALIZATION).exists():
                paths |= {folder / name for name in BASIS}
        self._sources = _checksums(paths)
        self._about = {
            "matrix": known,
            "sample_names": list(samples),
            "computed_from": by_name(self._sources, self._root),
        }

    @contextmanager
    def part(self, name: str) -> Iterator["OutputFolder"]:
        """The subfolder of one chip type among several."""
        with output_folder(self.path / name, NORMALIZATION, self._inputs) as part:
            part._superseded = self._superseded
            yield part
        # The new records have the paths of the old.
        self._superseded = {each for each in self._superseded if each.parent != part._root}
        with blaming(self.path):
            self._clear_for({}, set())

    @contextmanager
    def staging(self, record: dict[str, Any]) -> Iterator[Staged]:
        """Staged files, and the `record` as it is by then, go into place once all are whole."""
        staged: dict[Path, Path] = {}

        def stage(name: str) -> Path:
            staged[self._root / name] = self._stage(self._root / name)
            return staged[self._root / name]

        with blaming(self.path):
            shutil.rmtree(self.work / "staged", ignore_errors=True)
            yield stage
            self._check({*staged, self._record}, self._records())
            written = _checksums(staged.values())
            new = {path: written[temporary] for path, temporary in staged.items()}
            kept = self._still_true(new)
            if (qc := self._root / QC) in kept:
                staged[qc].unlink()
                log.info("%s keeps the verdicts of rdn run, whose analyses still hold.", QC)
                record = next(each for each in self._records() if qc in each.files).content
            listing = {"files": by_name(new | kept, self._root)}
            write_record(self._stage(self._record), record | self._about | listing)
            new = {path: each for path, each in new.items() if path not in kept}
            self._clear_for(new | {self._record: None}, set(kept))

    def _still_true(self, new: Checksums) -> Checksums:
        """If a normalization gives what the last one gave, the last one's files that it lacks."""
        earlier = read_record(self._record)
        if not earlier or not earlier.is_normalization or self._record in self._superseded:
            return {}
        qc, report, gene_names = (self._root / name for name in (QC, REPORT, GENE_NAMES))
        # The verdicts of `run` know more than those of `normalize`, which are then no news.
        if report in earlier.files and report not in new and _is_ours(qc, [earlier]):
            new = {path: each for path, each in new.items() if path != qc}
        changed = {path for path in new if new[path] != earlier.files.get(path)}
        if changed & earlier.sources.keys():
            return {}
        # `run` makes its analyses again, and other formats of the matrix have the gene names.
        return {
            path: each
            for path, each in earlier.files.items()
            if path not in new
            and (gene_names not in changed if MATRIX.fullmatch(path.name) else report not in new)
        }

    def _clear_for(self, new: Checksums, kept: set[Path]) -> None:
        """Remove what the `new` files outdate, and put all that is staged in place."""
        records = self._results()
        outdated = self._outdated(records, new, kept)
        run = next((each for each in records if each.path == self._root / NORMALIZATION), None)
        if run and run.path not in outdated:
            self._amend(run, new, outdated)
        present = [path for path in sorted(outdated - new.keys()) if path.exists()]
        everyones = self._records()
        removed = [
            path
            for path in present
            if _is_ours(path, everyones) and not _is_among(path, self._inputs)
        ]
        for path in sorted(removed, key=lambda path: path.name in _RECORDS):
            path.unlink()
        if (self.work / "staged").exists():
            (self.work / "staged").rename(self.work / READY)
            self._put_in_place()
        self._superseded = set()
        if removed:
            log.warning("Removed from %s, as out of date: %s.", self.path, self._names(removed))
        if left := set(present) - set(removed):
            log.warning(
                "Warning: out of date, but left in %s as yours: %s.", self.path, self._names(left)
            )

    def _outdated(self, records: list[OutputRecord], new: Checksums, kept: set[Path]) -> set[Path]:
        """The results that are made again, and all that rests on one that changes or goes."""
        rewritten = (self._planned | new.keys()) - kept
        # An analysis takes from a normalization only the files that it writes itself.
        replaced = {
            record
            for record in records
            if record.path in rewritten | self._superseded
            or (not record.is_normalization and record.files.keys() & rewritten)
        }
        # What lies outside the folder is looked at only if this command reads it.
        inside = {path for each in records for path in each.sources if is_inside(path, self._root)}
        on_disk = _checksums(inside - new.keys() - self._sources.keys()) | self._sources
        # A user who deletes a file does not make the analyses of it untrue.
        now = {path: each for path, each in on_disk.items() if each} | new
        outdated = rewritten.union(*({*each.files, each.path} for each in replaced)) - kept
        current = set(records) - replaced
        while stale := {
            record
            for record in current
            for source, then in record.sources.items()
            if (new.get(source) if source in outdated else now.get(source, then)) != then
        }:
            current -= stale
            outdated = outdated.union(*(record.analyses for record in stale))
        analyses = [record for record in current if not record.is_normalization]
        return {path for path in outdated if not _is_ours(path, analyses)}

    def _amend(self, run: OutputRecord, new: Checksums, outdated: set[Path]) -> None:
        """Take what goes off a run's record. Its report stays for the rest, and says what went."""
        report, files = self._root / REPORT, run.files
        gone = {path for path in files.keys() & outdated if new.get(path) != files[path]}
        files = {path: each for path, each in files.items() if path not in gone}
        tables = [path for path in gone if path.name not in _RECORDS]
        if tables and report in files and _is_ours(report, [run]):
            text = f"shows an earlier {self._names(tables)}, which a later command has replaced"
            notice = f'<main>\n<p class="finding serious">Out of date: this report {text}.</p>'
            page = report.read_bytes().replace(b"<main>", notice.encode(), 1)
            self._stage(report).write_bytes(page)
            files[report] = checksum(self._stage(report))
            log.info("%s %s, and now says so.", REPORT, text)
        if gone:
            write_record(self._stage(run.path), run.content | {"files": by_name(files, self._root)})

    def finish_interrupted(self) -> None:
        """Complete what a killed command was putting in place, so that no two results mix."""
        if (self.work / READY).exists():
            simulation = filter(None, [read_record(self._root / SIMULATION)])
            try:
                self._check(self._waiting(), [*records_in(self._root), *simulation], inputs=False)
            except InputError:
                shutil.rmtree(self.work / READY)
                raise
            self._put_in_place()
        _remove_partial_files(self.path, ".+")

    def _waiting(self) -> dict[Path, Path]:
        """Whole results, by the place that they go to. Records come last."""
        ready = self.work / READY
        files = sorted(filter(Path.is_file, ready.rglob("*")), key=lambda f: f.name in _RECORDS)
        return {self._root / file.relative_to(ready): file for file in files}

    def _put_in_place(self) -> None:
        with blaming(self.path):
            for path, file in self._waiting().items():
                path.parent.mkdir(exist_ok=True)
                file.replace(path)
            shutil.rmtree(self.work / READY)

    def _stage(self, path: Path) -> Path:
        temporary = self.work / "staged" / path.relative_to(self._root)
        temporary.parent.mkdir(parents=True, exist_ok=True)
        return temporary

    def _records(self) -> list[OutputRecord]:
        """A simulation's sample sheet and an analysis's table share a name, but not a kind."""
        if self._record.name == SIMULATION:
            return list(filter(None, [read_record(self._record)]))
        return records_in(self._root)

    def _results(self) -> list[OutputRecord]:
        """Less the records of `run`'s searches, which are just files of that run."""
        return [record for record in self._records() if record.files]

    def _supersede(self, records: list[OutputRecord], why: str) -> None:
        if not self._overwrite and {each.path for each in records} - self._superseded:
            raise InputError(
                f"{self.path}: {why}. Choose another folder, or add --overwrite to replace them."
            )
        self._superseded |= {each.path for each in records}

    def _check(
        self, paths: Iterable[Path], records: list[OutputRecord], *, inputs: bool = True
    ) -> None:
        for path in sorted(paths):
            shown = self.path / path.relative_to(self._root)
            _check_not_input(shown, self._inputs if inputs else [])
            if not is_inside(path, self._root):
                _refuse(shown.parent, "is a link, which rdn does not write through")
            if (path.exists() or path.is_symlink()) and not _is_ours(path, records):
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
    _remove_partial_files(path.parent, re.escape(path.name))


def _checksum(path: Path) -> str | None:
    return checksum(path) if path.is_file() else None


def _checksums(paths: Iterable[Path]) -> Checksums:
    paths = list(paths)
    with ThreadPoolExecutor() as pool:
        return dict(zip(paths, pool.map(_checksum, paths), strict=True))


def _is_ours(path: Path, records: Iterable[OutputRecord]) -> bool:
    return any(
        path == record.path or (path in record.files and _checksum(path) == record.files[path])
        for record in records
    )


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
    for path in folder.glob(f".*{PARTIAL}"):
        if re.fullmatch(rf"\.{name_pattern}\.[0-9a-f]{{12}}\{PARTIAL}", path.name):
            path.unlink(missing_ok=True)


def _refuse(path: Path, why: str) -> NoReturn:
    raise InputError(f"{path}: {why}. Move it, or choose another place for the output.")
