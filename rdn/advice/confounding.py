"""The columns that follow what is tested.

A batch or the sex acts on genes by itself, so either is a finding. Any other column is mostly
another name for the groups, or a part of what they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rdn.advice.association import Association, associate, basis, coded
from rdn.advice.scope import Scope
from rdn.arrays import Ints
from rdn.differential.contrasts import Contrast
from rdn.differential.design import ALIASED
from rdn.differential.plan import Plan
from rdn.errors import listed
from rdn.io.tables.columns import Column
from rdn.normalization.quality.findings import Severity, StudyFinding
from rdn.structure.columns import Role, acts_by_itself, follows_cells, names_batch
from rdn.structure.describe import EXPRESSED_SEX, SCAN_DAY

_NEARLY = 0.75  # This share doubles the width of an interval.


@dataclass
class Confounding:
    findings: list[StudyFinding] = field(default_factory=list)  # which no design can mend
    partial: dict[str, str] = field(default_factory=dict)  # a sentence on each such column
    to_add: list[str] = field(default_factory=list)  # those of them that act by themselves
    restating: list[str] = field(default_factory=list)  # They rename, merge or split the groups.


def find_confounding(scope: Scope, plan: Plan) -> Confounding:
    found, sheet = Confounding(), plan.design.sheet.loc[scope.sheet.index]
    columns = {k: each for k, each in scope.suspects().items() if not scope.is_measure(k)}
    if scope.structure.roles.get(SCAN_DAY) is Role.NAME:  # Too many for a design, but in order.
        columns[SCAN_DAY] = scope.structure.sheet[SCAN_DAY].iloc[scope.samples]
    for tested in plan.tested if plan.design.has_replicates else ():
        contrasts = [each for each in plan.contrasts if each.column == tested]
        hazards = [k for k in columns if k != EXPRESSED_SEX and acts_by_itself(k, sheet[tested])]
        for name, column in columns.items():
            units, can_join = scope.units_for(sheet[tested], column), scope.can_join(column)
            forms = [column, _in_days(column)] if name == SCAN_DAY else [column]
            links = [_link(scope, contrasts, each, units) for each in forms]
            lost = [] if can_join else [k.label for k in contrasts if _is_lost(scope, k, column)]
            # With a day for every array or two, only a long gap between the groups is a batch.
            are_many = name == SCAN_DAY and 2 * column.nunique() > column.count()
            words = scope.words(name)
            if name not in hazards and (lost or follows_cells(column, sheet)):
                found.restating.append(name)
            elif lost and (not are_many or links[-1].adjusted_share >= _NEARLY):
                where = f" in {listed(lost)}" if len(lost) < len(contrasts) else ""
                text = f"{tested} is wholly confounded with {words}{where}."
                severity = Severity.SERIOUS if names_batch(name) else Severity.WARNING
                found.findings.append(_beyond_design(severity, tested, words, text))
            elif held := [k for k in links if k.holds(len(plan.tested) * max(len(hazards), 1))]:
                text = (
                    f"{tested} is partly confounded with {words} (R² = {held[0].share:.2f}, p = "
                    f"{held[0].p_value:.1g}), whose effect can pass for that of {tested}."
                )
                if name in hazards and not (can_join and name in scope.sheet):
                    found.findings.append(_beyond_design(Severity.WARNING, tested, words, text))
                    continue
                found.partial[name] = text
                if name in hazards:
                    found.to_add.append(name)
        found.findings += _collinear(sheet, tested)
    return found


def _in_days(days: Column) -> Column:
    dates = pd.to_datetime(days.astype(str), format="ISO8601", errors="coerce", utc=True)
    return (dates - dates.min()) / pd.Timedelta(days=1)


def _link(
    scope: Scope, contrasts: list[Contrast], column: Column, units: Ints | None
) -> Association:
    """Each contrast is a weighted sum of samples, and the column is held against the weights."""
    combinations = np.vstack([each.combinations for each in contrasts])
    own = basis(np.linalg.lstsq(scope.matrix.T, combinations.T)[0])
    return associate(own, column, basis(scope.matrix, own), units)


def _is_lost(scope: Scope, contrast: Contrast, column: Column) -> bool:
    """Whether the contrast could not be estimated if the design had the column too."""
    return _link(scope, [contrast], column, None).share > 1 - ALIASED


def _beyond_design(severity: Severity, tested: str, other: str, text: str) -> StudyFinding:
    advice = (
        "No design can separate their effects, so confirm the genes that differ on samples that "
        f"are matched for {other}."
    )
    return StudyFinding(severity, f"{tested} cannot be told from {other}", text, advice)


def _collinear(sheet: pd.DataFrame, tested: str) -> Iterator[StudyFinding]:
    for name, column in sheet.drop(columns=tested).items():
        if (link := associate(coded(sheet[tested]), column)).adjusted_share >= _NEARLY:
            yield StudyFinding(
                Severity.WARNING,
                f"{tested} is hard to tell from {name}",
                f"{tested} is nearly confounded with {name} (R² = {link.share:.2f}). The design "
                "allows for both, so the intervals are wide and few genes can be found.",
                f"Keep {name} in the design unless you know that it has no effect of its own.",
            )
