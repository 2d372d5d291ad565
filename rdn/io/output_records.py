"""The JSON record that a command leaves beside its results: what it wrote, and from what."""

import json
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rdn.io.files import checksum

NORMALIZATION, SIMULATION, REPORT, QC = "run.json", "simulation.json", "report.html", "qc.tsv"
# Of the commands that analyse a matrix.
ANALYSES = (
    *("samples.json", "genes.json", "aberrant.json", "evaluation.json"),
    *("compare.json", "combined.json"),
)
# What the analyses of a normalization are computed from: its values, sheet and verdicts.
BASIS = (
    *(f"{name}.tsv" for name in ("expression", "signal", "stderr", "signal_stderr", "detection")),
    "array_annotation.tsv",
    QC,
)
RECORDS = (*ANALYSES, NORMALIZATION, SIMULATION)
GENE_NAMES = "probe_set_annotation.tsv"
MATRIX = re.compile(r"(gene_)?(expression|signal)\.(tsv|gct|parquet)")
_NOT_ANALYSES = (*BASIS, GENE_NAMES, REPORT, "model.rdn", "expression.h5ad")
_FIRST_OUTPUTS = ("expression.tsv", "stderr.tsv", "detection.tsv", QC, "model.rdn")
_CLOCK_STEP = 2  # seconds, on the coarsest file systems

Checksums = dict[Path, str | None]  # None for a file that is absent


@dataclass(frozen=True, eq=False)
class OutputRecord:
    path: Path
    content: dict[str, Any]
    files: dict[Path, str]  # the checksums of what was written with it
    sources: Checksums  # what its analyses were computed from

    @property
    def is_normalization(self) -> bool:
        return self.path.name == NORMALIZATION

    @property
    def analyses(self) -> set[Path]:
        """The files that are true only as long as the `sources` stay as they were."""
        if not self.is_normalization:
            return {*self.files, self.path}
        return {
            path
            for path in self.files
            if path.name not in _NOT_ANALYSES and not MATRIX.fullmatch(path.name)
        }

    @property
    def arrays(self) -> list[dict[str, Any]]:
        return list(self.content.get("inputs", ()))

    @property
    def sample_names(self) -> list[str]:
        """The names of the samples. Of the analyses of 0.1, only some kept them."""
        table = self.path.with_name("samples.tsv")
        if "sample_names" not in self.content and table in self.files and table.is_file():
            return [line.partition("\t")[0] for line in table.read_text("utf-8").splitlines()[1:]]
        keys = ("sample_names", "size_factors", "weights")
        return list(next(filter(None, map(self.content.get, keys)), ()))


def records_in(folder: Path) -> list[OutputRecord]:
    """The folder's own, and those in the folders of a study's several chip types."""
    found = [read_record(folder / name) for name in (NORMALIZATION, *ANALYSES)]
    for path in sorted(folder.glob(f"*/{NORMALIZATION}")):
        if _is_of_chip_type(read_record(path), path.parent.name):
            found += [read_record(path.with_name(name)) for name in (NORMALIZATION, *ANALYSES)]
    return list(filter(None, found))


def read_record(path: Path) -> OutputRecord | None:
    """None unless the file is one of rdn's."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError):
        content = json.loads(path.read_bytes())
        is_ours = (
            isinstance(content["format_version"], int)
            and isinstance(content["version"], str)
            and ("files" if path.name == SIMULATION else "settings") in content
            and all({"array", "sha256"} <= each.keys() for each in content.get("inputs", ()))
        )
        if is_ours:
            files = _files(content.get("files"), path)
            return OutputRecord(path, content, files, _sources(content, files, path))
    return None


def write_record(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, default=str) + "\n")


def checksums(paths: Iterable[Path]) -> Checksums:
    paths = list(paths)
    with ThreadPoolExecutor() as pool:
        return dict(zip(paths, pool.map(_checksum, paths), strict=True))


def _checksum(path: Path) -> str | None:
    return checksum(path) if path.is_file() else None


def is_ours(path: Path, records: Iterable[OutputRecord]) -> bool:
    """Whether a file is one of the `records`, or is as one of them lists it."""
    return any(
        path == record.path or (path in record.files and _checksum(path) == record.files[path])
        for record in records
    )


def by_name(checksums: "Checksums | dict[Path, str]", folder: Path) -> dict[str, str | None]:
    """For a record. What is inside its folder has a relative name, so that the folder can move."""
    return {
        (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix(): value
        for path, value in sorted(checksums.items())
    }


def is_inside(path: Path, folder: Path) -> bool:
    """Whether a path stays in a folder, with neither ``..`` nor a linked folder on its way."""
    return folder in path.parents and path.parent.resolve() == path.parent and path.name != ".."


def _is_of_chip_type(record: OutputRecord | None, name: str) -> bool:
    chip = record.content.get("chip", {}) if record else {}
    spellings = (name, chip.get("chip_type", ""), *chip.get("array_types", ()))
    own, *stated = (re.sub(r"[\W_]", "", each).lower() for each in spellings)
    return own in stated


def _files(listed: Any, record: Path) -> dict[Path, str]:
    folder = record.parent
    names = listed or (_FIRST_OUTPUTS if record.name == NORMALIZATION else ())
    paths = {name: folder / name for name in names if is_inside(folder / name, folder)}
    if isinstance(listed, dict):
        return {path: listed[name] for name, path in paths.items() if name in listed}
    # The migration of records that kept no checksums: a file that is newer has been changed.
    present = list(filter(Path.is_file, paths.values()))
    # A simulation wrote its record first, and its arrays last.
    last = [record, *(path for path in present if path.parent.name == "cel")]
    ended = max(path.stat().st_mtime for path in last) + _CLOCK_STEP
    return {path: checksum(path) for path in present if path.stat().st_mtime <= ended}


def _sources(content: dict[str, Any], files: dict[Path, str], record: Path) -> Checksums:
    if record.name == NORMALIZATION:
        return {path: files.get(path) for path in map(record.with_name, BASIS)}
    if "computed_from" in content:
        return {record.parent / name: value for name, value in content["computed_from"].items()}
    # The migration of 0.1's analyses, which only say if they are not of the folder's own matrix.
    own = files and not content.get("of_another_matrix")
    normalization = read_record(record.with_name(NORMALIZATION)) if own else None
    return normalization.sources if normalization else {}
