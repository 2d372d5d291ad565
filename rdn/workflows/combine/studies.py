"""Reading one contrast from the folder of each study."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rdn.arrays import Strings
from rdn.errors import InputError, blaming, listed, option
from rdn.io.files import read_bytes
from rdn.io.output_records import NORMALIZATION, QC, OutputRecord, read_record
from rdn.io.tables.read import parse_table
from rdn.io.tables.sample_sheet import load_sheet
from rdn.structure.fingerprints import read_fingerprints

RECORD, TABLE = "compare.json", "compare.tsv"
_NUMBERS = ["logFC", "SE", "AveExpr", "P.Value", "adj.P.Val"]


@dataclass(frozen=True)
class ComparedStudy:
    name: str
    record: OutputRecord
    contrast: dict[str, Any]  # as the record lists it, or turned round
    rows: pd.DataFrame  # those of compare.tsv for that contrast, the brightest first
    fingerprints: pd.DataFrame

    @cached_property
    def _runs(self) -> list[OutputRecord]:
        """The normalizations that the comparison was made from."""
        sources = self.record.sources
        paths = {each.with_name(NORMALIZATION) for each in (self.record.path, *sources)}
        runs = filter(None, map(read_record, paths))
        return [run for run in runs if not sources or sources.items() & run.files.items()]

    @cached_property
    def checksums(self) -> dict[str, str]:
        """The arrays that took part, by the checksums of their CEL files, where those are known."""
        found = {each["sha256"]: each["array"] for run in self._runs for each in run.arrays}
        return {key: name for key, name in found.items() if name in self.fingerprints}

    @cached_property
    def scan_times(self) -> Strings:
        """When each array that took part was scanned, or ""."""
        found: dict[str, str] = {}
        for run in self._runs:
            with suppress(InputError, KeyError):
                found |= dict(load_sheet(run.path.with_name(QC))["scan_date"])
        return np.array([found.get(name, "") for name in self.fingerprints.columns])


def read_studies(
    folders: list[Path], typed: str | Iterable[str | Sequence[object]]
) -> list[ComparedStudy]:
    if len(folders) < 2:
        raise InputError("it takes the folders of at least two studies")
    phrases: list[str | Sequence[object]] = [typed] if isinstance(typed, str) else list(typed)
    words = [each for each in phrases if isinstance(each, str) and " vs " not in each]
    if len(phrases) == len(set(words)) == 3:  # A column and its two levels.
        phrases = [words]
    wanted = [each if isinstance(each, str) else " ".join(map(str, each)) for each in phrases]
    if len(wanted) not in (0, 1, len(folders)):
        raise InputError("give --contrast once for all folders, or once for each in their order")
    studies: list[ComparedStudy] = []
    for place, (folder, name) in enumerate(zip(folders, _names(folders), strict=True)):
        with blaming(folder):
            record = _comparison_in(folder)
            contrast = _chosen(record, wanted[place % len(wanted)] if wanted else "", studies)
        rows = _read_rows(folder / TABLE, contrast)
        prints = read_fingerprints(record.content["fingerprints"])
        studies.append(ComparedStudy(name, record, contrast, rows, prints))
    return studies


def _names(folders: list[Path]) -> list[str]:
    """As few of the last parts of their paths as tell the folders apart."""
    paths = [Path(os.path.abspath(folder)).parts for folder in folders]  # noqa: PTH100
    for count in range(1, max(map(len, paths)) + 1):
        if len(set(names := ["/".join(parts[-count:]) for parts in paths])) == len(paths):
            return names
    twice = folders[paths.index(max(paths, key=paths.count))]
    raise InputError(f"{twice}: is given twice, so its arrays would count twice")


def _comparison_in(folder: Path) -> OutputRecord:
    if not (record := read_record(folder.resolve() / RECORD)):
        if inner := sorted(path.parent for path in folder.glob(f"*/{RECORD}")):
            raise InputError(f"has its comparisons in subfolders. Give those: {listed(inner, 10)}")
        why = "holds no comparison" if folder.is_dir() else "is not a folder"
        raise InputError(f"{why}. Give a folder that rdn compare has written.")
    settings = record.content["settings"]
    if "fingerprints" not in record.content:
        raise InputError("is from rdn 0.1, which gave no SE. Run rdn compare on it again.")
    if not settings["has_replicates"]:
        raise InputError("has no replicates, and so no SE by which to weight it")
    if settings["min_fold"] > 1:
        raise InputError("was tested against a fold. Run rdn compare again, without --min-fold.")
    return record


def _chosen(record: OutputRecord, wanted: str, earlier: list[ComparedStudy]) -> dict[str, Any]:
    """Unless the user says otherwise, two levels stand in the order that an earlier study has."""
    own = [each | {"stored": each["contrast"]} for each in record.content["contrasts"]]
    if not (own := [each for each in own if each["kind"] != "F"]):
        raise InputError(
            "has only an F-test, which has no fold change. Run rdn compare again, with "
            "--contrast COLUMN TEST REFERENCE."
        )
    if wanted:
        either_way = [*own, *map(_turned, own)]
        found = [each for each in either_way if wanted.casefold() in _spellings(each)]
        found.sort(key=lambda each: each["contrast"] != wanted)
    else:
        orders = {_levels(study.contrast) for study in earlier}
        found = [_turned(each) if _levels(each)[::-1] in orders else each for each in own]
    if not found or (len(found) > 1 and not wanted):
        choices = [option("--contrast", each["contrast"]) for each in own]
        raise InputError(
            f"has {f'no contrast {wanted!r}' if wanted else 'several contrasts'}. Name one for all "
            f"folders, or one for each in their order. This one has {listed(choices, 30)}"
        )
    return found[0]


def _levels(contrast: dict[str, Any]) -> tuple[str, str]:
    return contrast["test"].casefold(), contrast["reference"].casefold()


def _turned(contrast: dict[str, Any]) -> dict[str, Any]:
    """A contrast that has no two levels stays as it is."""
    test, reference = contrast["test"], contrast["reference"]
    label = contrast["contrast"].replace(f"{test} vs {reference}", f"{reference} vs {test}", 1)
    turned = {"contrast": label, "test": reference, "reference": test}
    return contrast | turned if test else contrast


def _spellings(contrast: dict[str, Any]) -> set[str]:
    label, column = contrast["contrast"].casefold(), contrast["column"].casefold()
    bare = label.removeprefix(f"{column}: ")
    as_for_compare = column if bare == "slope" else f"{column} {bare.replace(' vs ', ' ', 1)}"
    return {label, bare, as_for_compare}


def _read_rows(path: Path, contrast: dict[str, Any]) -> pd.DataFrame:
    with blaming(path):
        table = parse_table(read_bytes(path))
        place = {name: number for number, name in enumerate(table.header)}
        if lacking := [name for name in ("gene", "contrast", *_NUMBERS) if name not in place]:
            raise InputError(
                f"has no column {listed(lacking)}. Move it, and run rdn compare again."
            )
        rows = pd.DataFrame(table.numbers([place[name] for name in _NUMBERS]), columns=_NUMBERS)
        rows["row"] = table.column(place.get("probe_set", place["gene"]))
        for name in ("symbol", "entrez"):
            rows[name] = table.column(place[name]) if name in place else ""
        labels, codes = table.distinct(place["contrast"])
        rows = rows[(np.array(labels) == contrast["stored"])[codes]]
        if rows["adj.P.Val"].count() != contrast["tested"]:  # Chosen genes would all replicate.
            raise InputError("has not the rows that rdn wrote. Move it, and run rdn compare again.")
    sign = 1 if contrast["contrast"] == contrast["stored"] else -1
    # A tie must not go to the row with the better test, which the file has first.
    return rows.assign(logFC=sign * rows.logFC).take(np.lexsort((rows.SE, -rows.AveExpr)))
