"""What concerns a study as a whole: what else drives it, and what its design cannot separate."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.differential import drivers
from rdn.differential.association import rank
from rdn.differential.findings import confounding_findings, driver_findings
from rdn.differential.plan import Plan
from rdn.errors import listed
from rdn.io.tables.columns import labels_of
from rdn.normalization.quality.findings import Severity, StudyFinding
from rdn.normalization.quality.measures import MEASURES
from rdn.notes import log
from rdn.outliers.samples.confounding import classes_and_days, scan_date_confounding
from rdn.structure.columns import Role
from rdn.structure.dataset import Dataset
from rdn.structure.describe import EXPRESSED_SEX, SCAN_DAY, Structure
from rdn.workflows.outcome import Outcome

DRIVERS = "drivers.tsv"
_GROUPINGS = {SCAN_DAY: "scan day", "chip_type": "chip type", EXPRESSED_SEX: "expressed sex"}
# A true difference between classes shows in this, so only its part within classes is suspect.
_SYMPTOM_OF_CLASS = "gc_trend"
_CONFIRM = "Confirm the genes that differ on samples that were processed together."


def review_study(data: Dataset, structure: Structure, plan: Plan | None) -> Outcome:
    """`plan` is the comparison that is made, if there is one."""
    findings = list(_lost_classes(structure, data.classes.labels))
    words = {name: each.as_suspect for name, each in MEASURES.items()} | _GROUPINGS
    technical = {name: words[name] for name in structure.measured if words.get(name)}
    used = plan.design.sheet if plan else structure.sheet.loc[structure.taking_part(), []]
    # As the design takes them: C(dose) has levels.
    columns = {
        name: used.get(name, structure.sheet.loc[used.index, name])
        for name, role in structure.roles.items()
        if role in (Role.LABELS, Role.NUMBER)
        and (name in technical or name not in structure.measured)
        and (name != "scan_date" or SCAN_DAY not in structure.sheet)
    }
    sheet = pd.DataFrame(columns, used.index)
    components = _components(structure, used.index)
    table = drivers.tabulate_drivers(components, sheet, technical, used.columns.tolist())

    causes = sheet.drop(
        columns=[k for k in technical if k in MEASURES and MEASURES[k].is_symptom], errors="ignore"
    )
    checked = [_SYMPTOM_OF_CLASS]
    if SCAN_DAY in structure.measured:
        findings += _scan_days(data.classes.labels, labels_of(structure.sheet[SCAN_DAY]))
        if plan and plan.tested == [structure.class_column]:
            checked.append(SCAN_DAY)
    if plan and not sheet.empty:
        others = causes.drop(columns=checked, errors="ignore")
        findings += confounding_findings(plan, others, components.clusters, technical)
    if not sheet.empty:
        findings += driver_findings(components, causes, plan.design if plan else None, technical)

    def add_to(whole: AnnotatedMatrix, rows: Ints) -> None:
        whole.uns["drivers"] = table

    return Outcome({DRIVERS: table}, add_to, findings=findings)


def tell_of(findings: list[StudyFinding]) -> None:
    for finding in findings:
        log.log(
            logging.INFO if finding.severity is Severity.NOTE else logging.WARNING, "%s", finding
        )


def _components(structure: Structure, samples: "pd.Index[str]") -> drivers.Components:
    scores, shares = structure.components
    count = min(int(np.count_nonzero(shares)), len(samples) - 2) if len(samples) > 3 else 0
    names = [f"PC{number + 1}" for number in range(count)]
    everyone = structure.sheet.index
    strays = structure.groups.max() + 1 + np.arange(len(everyone))
    clusters = pd.Series(np.where(structure.groups < 0, strays, structure.groups), everyone)
    return drivers.Components(
        pd.DataFrame(scores[:, :count], everyone, names).loc[samples],
        pd.Series(shares[:count], names),
        clusters[samples].astype("category"),
    )


def _scan_days(classes: list[str], dates: list[str]) -> Iterator[StudyFinding]:
    found = scan_date_confounding(classes, dates)
    if found and found.is_complete:
        yield StudyFinding(
            Severity.SERIOUS,
            "Each class was scanned on its own days",
            "No day has arrays of two classes, so no method can tell a difference between the "
            "classes from a difference between the days.",
            _CONFIRM,
        )
    elif found:
        yield StudyFinding(
            Severity.WARNING,
            "The classes were scanned at different times",
            f"Scan date goes with class more than chance allows (p = {found.p_value:.1g}), so a "
            "difference between days can pass for a difference between classes.",
            "Add scan_day to the design when you compare the classes."
            if _can_be_separated(classes, dates)
            else f"The classes share too few days for any design to allow for that. {_CONFIRM}",
        )


def _can_be_separated(classes: list[str], dates: list[str]) -> bool:
    """Whether a design with both the class and the day is free of aliases, and has replicates."""
    both = pd.get_dummies(pd.DataFrame(classes_and_days(classes, dates))).to_numpy(float)
    return rank(both) == both.shape[1] - 1 < len(both)


def _lost_classes(structure: Structure, classes: list[str]) -> Iterator[StudyFinding]:
    """Those that had replicates, and have none once the arrays to drop are gone."""
    left = np.array(classes)[structure.taking_part()].tolist()
    lost = [c for c in dict.fromkeys(classes) if c and classes.count(c) > 1 > left.count(c) - 1]
    if lost:
        yield StudyFinding(
            Severity.SERIOUS,
            "A class has lost its replicates",
            f"Without the arrays to drop, fewer than two are left of {listed(lost)}.",
            "Hybridize those samples again, or treat results for them as unconfirmed.",
        )
