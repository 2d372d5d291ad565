"""The columns that follow what is tested.

A batch or the sex acts on genes by itself, so either is a finding. Any other column is mostly
another name for the groups, or a part of what they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rdn.advice.scope import Scope
from rdn.arrays import Ints
from rdn.differential.contrasts import Contrast
from rdn.differential.plan import Plan
from rdn.errors import in_words, listed
from rdn.io.tables.columns import Column
from rdn.normalization.quality.findings import Severity, StudyFinding
from rdn.structure.association import ALIASED, Association, associate, basis, coded
from rdn.structure.columns import Role, acts_by_itself, follows_cells, names_batch, role_of
from rdn.structure.describe import EXPRESSED_SEX, SCAN_DAY

_NEARLY = 0.75  # This share doubles the width of an interval.


@dataclass
class Confounding:
    findings: list[StudyFinding] = field(default_factory=list)  # which no design can mend
    to_add: dict[str, str] = field(default_factory=dict)  # batches and the sex, with the reason
    leaning: dict[str, str] = field(default_factory=dict)  # the same of any other column
    restating: list[str] = field(default_factory=list)  # They rename, merge or split the groups.


def find_confounding(scope: Scope, plan: Plan) -> Confounding:
    found, sheet = Confounding(), plan.design.sheet.loc[scope.sheet.index]
    columns = {k: each for k, each in scope.suspects().items() if not scope.is_measure(k)}
    if scope.structure.roles.get(SCAN_DAY) is Role.NAME:  # Too many for a design, but in order.
        columns[SCAN_DAY] = scope.structure.sheet[SCAN_DAY].iloc[scope.samples]
    for tested in plan.tested if plan.design.has_replicates else ():
        contrasts = [each for each in plan.contrasts if each.column == tested]
        hazards = [k for k in columns if k != EXPRESSED_SEX and acts_by_itself(k, sheet[tested])]
        inseparable: dict[str, list[str]] = {}  # by the words on the contrasts that they spoil
        for name, column in columns.items():
            forms = [column, _in_days(column)] if name == SCAN_DAY else [column]
            units = scope.units_for(sheet[tested], column)
            links = [_link(scope, contrasts, each, units) for each in forms]
            lost = _lost(scope, contrasts, column)
            # With a day for every array or two, only a long gap between the groups is a batch.
            are_many = name == SCAN_DAY and 2 * column.nunique() > column.count()
            if name not in hazards and (lost or follows_cells(column, sheet)):
                found.restating.append(name)
            elif lost and (not are_many or links[-1].adjusted_share >= _NEARLY):
                where = f" in {listed(lost)}" if len(lost) < len(contrasts) else ""
                inseparable.setdefault(where, []).append(name)
            elif held := [k for k in links if k.holds(len(plan.tested) * max(len(hazards), 1))]:
                text = (
                    f"{tested} is partly confounded with {scope.words(name)} (R² = "
                    f"{held[0].share:.2f}, {held[0].p_text})."
                )
                if name not in hazards:
                    found.leaning[name] = f"{text} Leave it out if it is a result of {tested}."
                elif name in scope.sheet and scope.can_join(column):
                    found.to_add[name] = f"{text} Its effect can pass for that of {tested}."
                else:
                    found.findings.append(_beyond_design(tested, scope.words(name), text))
        for where, names in inseparable.items():
            others = in_words(map(scope.words, names))
            text = f"{tested} is wholly confounded with {others}{where}."
            severity = Severity.SERIOUS if any(map(names_batch, names)) else Severity.WARNING
            found.findings.append(_beyond_design(tested, others, text, severity))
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


def _lost(scope: Scope, contrasts: list[Contrast], column: Column) -> list[str]:
    """The contrasts that a design with the column could not estimate. Doses count as levels."""
    if role_of(levels := column.astype("category")) is Role.LABELS:
        column = levels
    if scope.can_join(column):
        return []
    return [k.label for k in contrasts if _link(scope, [k], column, None).share > 1 - ALIASED]


def _beyond_design(
    tested: str, other: str, text: str, severity: Severity = Severity.WARNING
) -> StudyFinding:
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
