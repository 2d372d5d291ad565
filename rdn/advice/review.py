"""The findings on a study as a whole, in the order in which to act on them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rdn.advice.confounding import Confounding, find_confounding
from rdn.advice.drivers import find_drivers, tabulate_drivers, unexplained_clusters
from rdn.advice.scope import Scope, scope_of
from rdn.arrays import Bools
from rdn.differential.plan import Plan
from rdn.differential.syntax import quoted
from rdn.errors import counted, in_words, listed, option
from rdn.normalization.quality.findings import Cause, Severity, StudyFinding, gravest_first
from rdn.structure.describe import CLASS, Structure


class Review(NamedTuple):
    findings: list[StudyFinding]
    drivers: pd.DataFrame
    companions: list[str]  # the columns that follow the tested groups, and are no finding


def review(structure: Structure, plan: Plan | None) -> Review:
    """`plan` is the comparison that is made, if there is one."""
    scope = scope_of(structure, plan)
    table = tabulate_drivers(scope)
    confounding = find_confounding(scope, plan) if plan else Confounding()
    added: dict[str, str] = {}  # the columns that the design lacks, each with the reason
    for name, reason in confounding.to_add.items():
        if scope.can_join(scope.sheet[name]):  # The scan day may only repeat the batch.
            added[name], scope = reason, scope.plus(scope.sheet[name])
    for name, found in find_drivers(scope, confounding.restating).items():
        scope = scope.plus(scope.sheet[name])
        added[name] = (
            f"Many genes vary with {scope.words(name)}, which explains {found.adjusted_share:.0%} "
            f"of the remaining variance ({found.p_text}). "
            f"{confounding.leaning.get(name, '')}"
        ).strip()
    findings = [*_suspected_labels(structure), *confounding.findings, *_lost_classes(structure)]
    if added:
        title = f"The design should allow for {in_words(map(scope.words, added))}"
        advice, change = _design_advice(scope, plan, list(added))
        text = " ".join(added.values())
        findings.append(StudyFinding(Severity.WARNING, title, text, advice, change=change))
    findings += _clusters(scope)
    following = dict.fromkeys([*confounding.restating, *confounding.leaning])
    companions = [scope.words(name) for name in following if name not in added]
    return Review(gravest_first(findings), table, companions)


def _design_advice(scope: Scope, plan: Plan | None, added: list[str]) -> tuple[str, dict[str, Any]]:
    """The advice, and the options that follow it."""
    if plan:
        change = {"design": " + ".join([plan.design.formula.text, *map(quoted, added)])}
        if scope.structure.class_column not in (None, CLASS):  # Beside a design, none is guessed.
            change["class_column"] = str(scope.structure.class_column)
        return f"To allow for that, use {option('--design', change['design'])}.", change
    advice = f"When you compare samples, put {in_words(map(quoted, added))} in the design."
    if added[0] in scope.structure.measured:
        return advice, {}
    find = f"To find those genes, use {option('--contrast', added[0])}."
    return f"{find} {advice}", {"contrast": added[0]}


def _suspected_labels(structure: Structure) -> Iterator[StudyFinding]:
    doubts, names, is_kept = {}, structure.sheet.index, structure.taking_part()
    for sample in np.flatnonzero(is_kept).tolist():
        found = structure.verdicts[sample].findings
        if texts := [each.text for each in found if each.cause in (Cause.LABEL, Cause.SEX)]:
            doubts[names[sample]] = f"{names[sample]} ({in_words(texts)})"
    if doubts:
        title = f"{counted(len(doubts), 'label')} may be wrong"
        advice = (
            "rdn follows the sheet, since to change labels by the values alone would bias the "
            "tests. Check your records, and correct the sheet."
        )
        change: dict[str, Any] = {}
        if not _unreplicated(structure, is_kept & ~names.isin(doubts)):
            change = {"exclude": list(doubts), "out": "-without"}
            without = option("--exclude", ",".join(doubts))
            advice += f" If they do not settle it, see whether your results hold with {without}."
        text = f"{title}: {listed(list(doubts.values()), 10)}."
        yield StudyFinding(Severity.SERIOUS, title, text, advice, change=change)


def _unreplicated(structure: Structure, is_kept: Bools) -> list[str]:
    """The classes that have replicates, but not among the samples that are kept."""
    classes = structure.sheet.get(structure.class_column, pd.Series(np.nan, structure.sheet.index))
    sizes, left = Counter(classes.dropna()), Counter(classes[is_kept])
    return [
        name for name, size in sizes.items() if isinstance(name, str) and size > 1 >= left[name]
    ]


def _lost_classes(structure: Structure) -> Iterator[StudyFinding]:
    if lost := _unreplicated(structure, structure.taking_part()):
        yield StudyFinding(
            Severity.SERIOUS,
            "A class has lost its replicates",
            f"Without the arrays to drop, fewer than two are left of {listed(lost)}.",
            "Hybridize those samples again, or treat results for them as unconfirmed.",
        )


def _clusters(scope: Scope) -> Iterator[StudyFinding]:
    if sizes := [f"{len(each)} such as {each[0]}" for each in unexplained_clusters(scope)]:
        yield StudyFinding(
            Severity.WARNING,
            "The samples fall into distinct clusters",
            f"No column of the sheet explains the distinct clusters ({listed(sizes, 5)}).",
            "They may be tissues, donors or batches. Find out which from your records, and give "
            "the sheet a column for it.",
        )
