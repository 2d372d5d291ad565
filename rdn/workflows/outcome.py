"""What every analysis is, and what it returns to ``rdn run`` and to its own command alike.

An analysis is a function of a `Dataset`, its `Structure` and the analysis's options.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.errors import InputError
from rdn.io.output_folder import Staged
from rdn.io.tables.write import write_frame, write_matrix
from rdn.normalization.quality.findings import Finding, StudyFinding
from rdn.version import __version__

FORMAT_VERSION = 1


class Analysis(NamedTuple):
    name: str  # It completes "The search for ...".
    part: str  # of the names of its record and its report
    tables: Mapping[str, Sequence[str]]  # the files that it always writes, with their columns


@dataclass(frozen=True)
class Outcome:
    tables: dict[str, pd.DataFrame]  # by the names of their files
    # Enters what was found into a result, given the places of the dataset's genes there.
    add_to: Callable[[AnnotatedMatrix, Ints], None]
    settings: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # the other entries of its record
    findings: list[StudyFinding] = field(default_factory=list)
    doubts: dict[int, Finding] = field(default_factory=dict)  # about single samples
    matrices: dict[str, pd.DataFrame] = field(default_factory=dict)  # (genes, samples), by file

    def write_tables(self, staged: Staged) -> None:
        for name, table in self.tables.items():
            write_frame(staged(name), table)
        for name, frame in self.matrices.items():
            header, genes = ["gene", *frame.columns], frame.index.tolist()
            write_matrix(staged(name), frame.to_numpy(), header=header, row_names=genes)


def make_record(
    shape: tuple[int, ...], settings: dict[str, Any], notes: list[str], **details: object
) -> dict[str, Any]:
    """The content of an analysis's JSON file. `shape` is (genes, samples)."""
    return {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "genes": shape[0],
        "samples": shape[1],
        "settings": settings,
        "notes": notes,
        **details,
    }


def require(count: int, fewest: int, what: str = "good arrays") -> None:
    """Refuse an analysis of too few samples."""
    if count < fewest:
        there = f"there {'is' if count == 1 else 'are'} {count:,}"
        raise InputError(f"it takes at least {fewest} {what}, and {there}")
