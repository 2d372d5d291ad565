"""What every analysis is, and what it returns to ``rdn run`` and to its own command alike.

An analysis is a function of a `Dataset`, its `Structure` and the analysis's options.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.errors import InputError
from rdn.io.output_folder import Staged
from rdn.io.tables.numerals import Notation
from rdn.io.tables.write import write_frame, write_matrix
from rdn.normalization.quality.findings import Finding, StudyFinding
from rdn.version import __version__

FORMAT_VERSION = 1
Writer = Callable[[Path], None]


class Analysis(NamedTuple):
    name: str  # It completes "The search for ...".
    part: str  # of the names of its record and its report
    tables: Mapping[str, Sequence[str]]  # the files that it always writes, with their columns


@dataclass(frozen=True)
class Outcome:
    tables: dict[str, pd.DataFrame]  # by the names of their files
    # Enters what was found into a result, given the places of the dataset's genes there.
    add_to: Callable[[AnnotatedMatrix, Ints], None] = lambda annotated, rows: None
    settings: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # the other entries of its record
    findings: list[StudyFinding] = field(default_factory=list)
    doubts: dict[int, Finding] = field(default_factory=dict)  # about single samples
    files: dict[str, Writer] = field(default_factory=dict)  # those that are not tables

    def write_files(self, staged: Staged) -> None:
        for name, table in self.tables.items():
            write_frame(staged(name), table)
        for name, write in self.files.items():
            write(staged(name))

    def record(self, shape: tuple[int, ...], notes: list[str]) -> dict[str, Any]:
        """The content of the analysis's JSON file. `shape` is (genes, samples)."""
        return {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "genes": shape[0],
            "samples": shape[1],
            "settings": self.settings,
            "notes": notes,
            **self.details,
        }


def matrix_file(frame: pd.DataFrame, notation: Notation = "fixed", key: str = "gene") -> Writer:
    """`frame` is (genes, samples), and `key` heads the genes' names."""
    header, genes = [key, *frame.columns], frame.index.tolist()
    return partial(
        write_matrix, values=frame.to_numpy(), header=header, row_names=genes, notation=notation
    )


def require(count: int, fewest: int, what: str = "good arrays") -> None:
    """Refuse an analysis of too few samples."""
    if count < fewest:
        there = f"there {'is' if count == 1 else 'are'} {count:,}"
        raise InputError(f"it takes at least {fewest} {what}, and {there}")
