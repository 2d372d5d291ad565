"""The options of the commands that start from CEL files."""

import os
import re
from collections.abc import Iterable
from dataclasses import KW_ONLY
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

from rdn.errors import InputError, check_choice, words
from rdn.io.files import as_paths
from rdn.normalization.methods import Settings
from rdn.options.compare import CompareOptions
from rdn.options.shared import Annotation, ClassColumn, Options, Output, Paths, Sheet, Threads
from rdn.parameters import argument, option, values_of
from rdn.paths import StrPath

Format = Literal["tsv", "h5ad", "parquet", "gct"]
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


class StudyOptions(Threads, Annotation, Sheet, Output, kw_only=False):
    cels: Paths = argument(
        "CEL files, folders, tar or zip archives, or accessions such as GSE12654, GSM317662 and "
        "E-MTAB-3610. By default, the GSM accessions in the sample sheet's first column.",
        "CEL...",
        default=(),
    )
    _: KW_ONLY
    genes: bool = option(False, "Also write expression and signal with a row per gene.")
    format: Format | Iterable[Format] = option(
        (), "A format to write expression and signal in, besides TSV."
    )
    chip_type: str | None = option(
        None,
        "The arrays' chip type, for chip files that go by another name. The sizes must still "
        "agree, and the intensities must follow the probes' sequences.",
        "NAME",
    )
    skip_bad: bool = option(False, "Go on without the files and chip types that cannot be used.")
    memory: str | int = option(
        "1GB",
        "A batch that needs more memory than this is worked on disk, in the output folder, and "
        "can be resumed.",
        "SIZE",
    )
    scheduler: Any = option(
        None,
        "Run on the Dask cluster at this address. The output folder must be on shared storage.",
        "ADDRESS",
        in_python="It may be a distributed.Client.",
    )
    progress: bool = option(True, "Show progress bars, in a terminal or notebook.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.memory_bytes
        for name in self.formats:
            check_choice("format", name, get_args(Format))
        if self.scheduler is not None and self.out is None:
            raise InputError("a cluster needs an output folder, on storage that its workers share")

    @cached_property
    def formats(self) -> tuple[str, ...]:
        return words(self.format)

    @cached_property
    def memory_bytes(self) -> int:
        found = re.fullmatch(
            r"(\d+\.?\d*|\.\d+) *([kmgt]?)(i?b)?", str(self.memory).strip().lower()
        )
        # A small bare number could be meant in any unit.
        if not found or not (found[2] or found[3] or float(found[1]) >= 10**5):
            raise InputError(f"memory needs a size with its unit, such as 4GB, not {self.memory!r}")
        return int(float(found[1]) * _UNITS[found[2]])

    @cached_property
    def cel_paths(self) -> list[Path]:
        return as_paths(self.cels)

    @cached_property
    def excluded(self) -> list[StrPath]:
        return [self.exclude] if isinstance(self.exclude, str | os.PathLike) else list(self.exclude)

    @property
    def folder(self) -> Path | None:
        return None if self.out is None else as_paths(self.out)[0]

    @property
    def tables(self) -> list[Path]:
        """The user's own tables, which no result may replace."""
        given = (self.samples, self.annotation, *self.excluded)
        paths = as_paths(each for each in given if isinstance(each, str | os.PathLike))
        return list(filter(os.path.isfile, paths))


class _SavedModel(Options, kw_only=False):
    model: StrPath = argument("A model.rdn file, or the folder that holds it.", "MODEL")


class ApplyOptions(StudyOptions, _SavedModel):
    pass


class NormalizeOptions(Settings, StudyOptions):
    chip: Paths = option(
        (),
        "The chip's own files, or a folder of them: probe table, CDF, PGF, CLF, MPS, target "
        "FASTA, R package or .rda. By default they come from Bioconductor.",
        "PATH",
    )

    def __post_init__(self) -> None:
        Settings.__post_init__(self)
        StudyOptions.__post_init__(self)

    @cached_property
    def settings(self) -> Settings:
        """Only the options that decide the values."""
        return Settings(**values_of(Settings, self))

    @cached_property
    def chip_paths(self) -> list[Path]:
        return as_paths(self.chip)


class RunOptions(CompareOptions, ClassColumn, NormalizeOptions):
    genes: bool = option(
        False, "Also write expression and signal by gene, and list each once in compare.tsv."
    )
