"""The structure of a study: how its samples, and the columns of its sheet, belong together."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats, Ints
from rdn.errors import listed
from rdn.io.matrices.classes import Classes
from rdn.io.tables.columns import as_adjusted, as_labels, has_labels, typed_sheet
from rdn.io.tables.sample_sheet import column_named
from rdn.normalization.quality.findings import Action, Cause, Finding, Verdict
from rdn.structure.cells import GROUP, cell_factors, find_strata, known_cells
from rdn.structure.columns import Relation, Role, combined, names_batch, relation, role_of
from rdn.structure.copies import find_originals
from rdn.structure.dataset import Dataset
from rdn.structure.distances import Components, distances, principal_components
from rdn.structure.groups import find_groups
from rdn.structure.participation import Purpose, takes_part

CLASS, SCAN_DAY, EXPRESSED_SEX = "class", "scan_day", "expressed_sex"
COMPONENTS = 5
_MOST_STEPS = 8  # A class of more distinct numbers than these can be a measurement.


@dataclass(frozen=True)
class Structure:
    """Arrays and lists have an entry for each sample."""

    sheet: pd.DataFrame  # all that is known of the samples, as a typed sheet
    measured: list[str]  # the columns of `sheet` that rdn itself made
    class_column: str | None
    distances: Floats  # Euclidean, over all genes
    originals: Ints  # the sample that each one is a copy of, or else itself
    groups: Ints  # as unlike as tissues, the largest being 0; -1 for a stray or an array to drop
    verdicts: list[Verdict]  # all that speaks against each

    def taking_part(self, purpose: Purpose = Purpose.COMPARISON) -> Bools:
        """Copies count once, and the verdicts leave out some more."""
        is_original = self.originals == np.arange(len(self.originals))
        return is_original & takes_part(self.verdicts, purpose)

    def doubting(self, findings: Mapping[int, Finding]) -> Self:
        """A copy of the structure, with a further reason to check some samples.

        The same samples take part as before, so what has been worked out stays.
        """
        doubted = copy(self)
        verdicts = vars(doubted)["verdicts"] = list(self.verdicts)
        for sample, finding in findings.items():
            if finding.cause not in verdicts[sample].causes:  # A run may have found it before.
                verdicts[sample] += finding
        return doubted

    @cached_property
    def roles(self) -> dict[str, Role]:
        """What each column is, among the samples that take part."""
        return {str(name): role_of(each) for name, each in self.sheet[self.taking_part()].items()}

    @cached_property
    def _batches(self) -> list[str]:
        """Only stated ones: scan days follow the true classes too often to speak for a label."""
        return [name for name in self.roles if names_batch(name) and name not in self.measured]

    @cached_property
    def _possible_factors(self) -> pd.DataFrame:
        names = [
            name
            for name, role in self.roles.items()
            if name == self.class_column
            or (role is Role.LABELS and name not in ("action", "cause", "verdict"))
            or (role is Role.NUMBER and name not in self.measured)
        ]
        return self.sheet[names]

    @cached_property
    def factors(self) -> pd.DataFrame:
        """The columns that make the cells. The class is first, if there is one."""
        return cell_factors(
            self.distances,
            self._possible_factors,
            self.class_column,
            self.groups,
            self.taking_part(),
            self._batches,
        )

    @cached_property
    def strata(self) -> Ints:
        """Donors or the like, which cross the classes and differ more; all 0 if there are none."""
        columns = pd.concat([self._possible_factors, self.factors.filter([GROUP])], axis=1)
        classes = known_cells(columns.filter([self.class_column]))
        return find_strata(self.distances, classes, columns, self._batches)

    @cached_property
    def cells(self) -> Ints:
        """Samples of one cell should be alike. A cell may have only one."""
        return combined(self.factors)

    @cached_property
    def group_column(self) -> str | None:
        """The column that divides the samples as the groups do, if there is one."""
        groups = pd.Series(self.groups, self.sheet.index).where(self.groups >= 0)
        columns = self.sheet[self.groups >= 0].dropna(axis="columns")
        names = [k for k, each in columns.items() if relation(each, groups) is Relation.SAME]
        stated = [str(name) for name in names if name not in self.measured and self.groups.max()]
        return min(stated, key=lambda name: name != self.class_column, default=None)

    def group_name(self, group: int) -> str:
        if self.group_column is None:
            return f"group {group + 1}"
        return str(self.sheet[self.group_column].iloc[int(np.argmax(self.groups == group))])

    @cached_property
    def components(self) -> Components:
        return principal_components(self.distances, COMPONENTS, self.taking_part())


def describe(data: Dataset) -> Structure:
    """Work out the structure, and tell of the copies that no verdict has named."""
    between, everyone = distances(data.values), np.arange(len(data.names))
    if "duplicate_of" in data.qc:  # The probes show copies that the matrix cannot.
        known = data.qc.index.get_indexer(pd.Index(data.qc["duplicate_of"].astype(str)))
        originals = np.where(known >= 0, known, everyone)
    else:
        originals = find_originals(data.values, between)
    verdicts = data.verdicts or _of_copies(data, originals)
    is_usable = (originals == everyone) & takes_part(verdicts, Purpose.COMPARISON)
    groups = find_groups(data.values, np.flatnonzero(is_usable) if is_usable.any() else everyone)
    sheet, measured, class_column = known_columns(data.sheet, data.qc, data.classes)
    return Structure(sheet, measured, class_column, between, originals, groups, verdicts)


def _of_copies(data: Dataset, originals: Ints) -> list[Verdict]:
    names, classes, verdicts = data.names, data.classes.labels, [Verdict()] * len(originals)
    sentences = []
    for each in np.flatnonzero(originals != np.arange(len(originals))):
        text = f"a copy of {names[originals[each]]}"
        if classes[each] != classes[originals[each]]:
            text += ", which has another class"
        verdicts[each] += Finding(Cause.DUPLICATE, Action.DROP, text)
        sentences.append(f"{names[each]} is {text}")
    if sentences:
        data.notes.warn(f"Copies count once, and so are left out: {listed(sentences, 10)}.")
    return verdicts


def known_columns(
    stated: pd.DataFrame, qc: pd.DataFrame, classes: Classes
) -> tuple[pd.DataFrame, list[str], str | None]:
    """A typed sheet, its columns that rdn made, and its class. A `stated` column hides rdn's."""
    measured = [name for name in qc.columns if name not in stated]
    given = pd.concat([stated, qc[measured]], axis=1).rename(columns=str)
    if "scan_date" in given and SCAN_DAY not in given:
        days = given["scan_date"].astype(str).str.extract(r"^(\d{4}-\d\d-\d\d)")[0]
        given, measured = given.assign(**{SCAN_DAY: days}), [*measured, SCAN_DAY]
    sheet = typed_sheet(given)
    for name in sheet.columns.difference(measured):
        sheet[name] = as_adjusted(sheet[name])
    if not any(classes.labels):
        return sheet, measured, None
    column = column_named(sheet, classes.column or CLASS)
    name = CLASS if column is None else str(column.name)
    labels = as_labels(pd.Series(classes.labels, sheet.index))
    is_number = column is not None and not has_labels(column)
    if not (is_number and labels.nunique() > max(_MOST_STEPS, labels.count() / 2)):
        sheet[name] = labels
    return sheet, measured, name
