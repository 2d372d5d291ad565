"""What a user asks of a study, checked before any work. `rdn.api.arrays` explains each option."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from rdn.errors import InputError, check_choice, words
from rdn.io.files import as_paths
from rdn.normalization.methods import Settings
from rdn.paths import StrPath
from rdn.study import Format

if TYPE_CHECKING:
    from pandas import DataFrame

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    cels: StrPath | Iterable[StrPath]
    out: StrPath | None
    overwrite: bool
    samples: "StrPath | DataFrame | None"
    annotation: StrPath | None
    exclude: StrPath | Iterable[StrPath]
    genes: bool
    format: str | Iterable[str]
    chip_type: str | None
    skip_bad: bool
    threads: int | None
    memory: str | int
    scheduler: Any
    progress: bool

    def __post_init__(self) -> None:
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


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(StudyOptions):
    model: StrPath


@dataclass(frozen=True, kw_only=True)
class NormalizeOptions(StudyOptions):
    chip: StrPath | Iterable[StrPath]
    method: str
    accuracy: bool
    without: str | Iterable[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.settings

    @cached_property
    def settings(self) -> Settings:
        return Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})

    @cached_property
    def chip_paths(self) -> list[Path]:
        return as_paths(self.chip)


@dataclass(frozen=True, kw_only=True)
class RunOptions(NormalizeOptions):
    class_column: str | None
    design: str | None
    contrast: str | Iterable[str | Sequence[object]]
    min_fold: float
