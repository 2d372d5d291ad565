"""What a design leaves out or cannot separate, with the design that would allow for it.

Drivers and partial confounding are each found in at most 5% of studies that have neither.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rdn.arrays import Floats
from rdn.differential.association import Association, associate, coded, rank
from rdn.differential.design import Design
from rdn.differential.drivers import Components
from rdn.differential.plan import Plan
from rdn.differential.syntax import quoted
from rdn.errors import in_words, listed, option
from rdn.io.tables.columns import has_labels, shown
from rdn.normalization.quality.findings import Severity, StudyFinding

_LEVEL = 0.05
_STRONG = 0.25  # the share of a component, or of a tested column, that another explains
_LEADING = 0.05  # a component's share of the variance
_APART = 0.75  # A component sets clusters apart if they explain this share of it.
_NEARLY = 0.75  # of what the best column explains
_COLLINEAR = 0.75  # This share doubles the width of an interval.


def driver_findings(
    components: Components,
    sheet: pd.DataFrame,
    design: Design | None,
    technical: Mapping[str, str],
) -> Iterator[StudyFinding]:
    """For each leading component, the column that best explains what the design does not.

    `technical` has the columns that rdn measured, with their names for a sentence. Tissues differ
    in most of them, so they are not taken to drive a component that sets clusters apart.
    """
    others = sheet[[k for k, column in sheet.items() if not design or _can_join(design, column)]]
    measures = _measures(sheet, technical)
    apart = [
        str(name)
        for name, scores in components.scores.items()
        if _accounts_for(components.clusters, scores)
    ]
    shares = components.shares
    # Beside a difference between tissues, all else looks small.
    left = 1 - shares[apart].sum() * ~shares.index.isin(apart)
    shares = shares[shares >= _LEADING * left]
    stated = sheet.drop(columns=list(technical), errors="ignore")
    reported: set[str] = set()
    unexplained = 0.0
    for component, share in shares.items():
        scores = components.scores[component]
        suspects = others.drop(columns=list(technical) * (component in apart), errors="ignore")
        found = _drivers(scores, suspects, design, _LEVEL * share / shares.sum())
        if found and not reported & set(found):
            reported.add(best := _likeliest_cause(found, measures))
            yield _driver(str(component), share, best, found[best], design, technical)
        elif not found and component in apart and not _is_explained(scores, stated, design):
            unexplained += share
    has_clusters = np.count_nonzero(components.clusters.value_counts() > 1) > 1
    if has_clusters and unexplained >= _STRONG:
        batches = others[[name for name in others if name in technical.keys() - measures]]
        yield _clustered(components.clusters, unexplained, batches, design, technical)


def _measures(sheet: pd.DataFrame, technical: Mapping[str, str]) -> set[str]:
    """The technical columns that are numbers, unlike the scan day."""
    return {name for name in technical if name in sheet and not has_labels(sheet[name])}


def _can_join(design: Design, column: "pd.Series[Any]") -> bool:
    """Whether the design lacks the column, and would not be aliased with it."""
    known = column.notna().to_numpy()
    ones, added = np.ones((known.sum(), 1)), coded(column[known])
    ranks = [rank(np.hstack([base, added])) - rank(base) for base in (design.matrix[known], ones)]
    return column.name not in design.formula.columns and ranks[0] == ranks[1]


def _likeliest_cause(found: dict[str, Association], measures: set[str]) -> str:
    """A batch shows in the measures too, and is the cause to name if it explains nearly as much."""
    most = max(each.adjusted_share for each in found.values())
    recorded = [k for k in found if k not in measures and found[k].adjusted_share >= _NEARLY * most]
    return min(recorded or found, key=lambda name: found[name].p_value)


def _drivers(
    scores: "pd.Series[float]", suspects: pd.DataFrame, design: Design | None, level: float
) -> dict[str, Association]:
    """With the share that each explains alone, and its p-value given the design (Bonferroni)."""
    return {
        str(name): replace(alone, p_value=beyond.p_value)
        for name, column in suspects.items()
        if (alone := associate(scores, column))
        and alone.adjusted_share >= _STRONG
        and (beyond := associate(scores, column, design.matrix) if design else alone)
        and beyond.p_value < level / suspects.shape[1]
    }


def _accounts_for(column: "pd.Series[Any]", scores: "pd.Series[float]") -> bool:
    found = associate(scores, column)
    return found is not None and found.adjusted_share >= _APART


def _is_explained(scores: "pd.Series[float]", sheet: pd.DataFrame, design: Design | None) -> bool:
    """Among few samples, a column can account for a component and still not be significant."""
    if any(_accounts_for(column, scores) for _, column in sheet.items()):
        return True
    if design is None:
        return False
    left = scores - design.matrix @ np.linalg.lstsq(design.matrix, scores)[0]
    return bool(left.var() < (1 - _APART) * scores.var())


def _driver(
    component: str,
    share: float,
    column: str,
    found: Association,
    design: Design | None,
    technical: Mapping[str, str],
) -> StudyFinding:
    name = technical.get(column, column)
    if design:
        advice = f"To allow for it, use {_design_with(design, column)}."
    elif column in technical:
        advice = (
            f"When you compare samples, add {quoted(column)} to the design, unless it only "
            "follows the groups that you compare."
        )
    else:
        advice = (
            f"To find those genes, use {option('--contrast', column)}. When you compare by "
            f"another column, add {quoted(column)} to the design."
        )
    return StudyFinding(
        Severity.WARNING,
        f"Expression varies with {name}",
        f"Many genes vary with {name}. It explains {found.share:.0%} of principal component "
        f"{component.removeprefix('PC')}, which holds {share:.0%} of the variance "
        f"(p = {found.p_value:.1g}{', given the design' if design else ''}).",
        advice,
    )


def _clustered(
    clusters: "pd.Series[Any]",
    share: float,
    batches: pd.DataFrame,
    design: Design | None,
    technical: Mapping[str, str],
) -> StudyFinding:
    members = [part.index for _, part in clusters.groupby(clusters, observed=True)]
    sizes = [f"{len(each)} such as {each[0]}" for each in members if len(each) > 1]
    sizes += [f"{len(members) - len(sizes)} alone"] * (len(sizes) < len(members))
    along = [
        str(name)
        for name, column in batches.items()
        if (found := associate(clusters, column, design.matrix if design else None))
        and found.p_value < _LEVEL
        and found.adjusted_share >= _STRONG
    ]
    also = f" They also differ in {in_words([technical[k] for k in along])}." if along else ""
    remedy = f"; allow for it with {_design_with(design, along[0])}" if design and along else ""
    return StudyFinding(
        Severity.WARNING,
        "The samples fall into distinct clusters",
        f"The samples fall into distinct clusters ({listed(sizes, 5)}), which hold {share:.0%} of "
        f"the variance and which no column of the sheet explains.{also}",
        "If they are different tissues or conditions, give the sheet a column for that, and put it "
        f"in the design. If they should be alike, this is a batch effect{remedy}.",
    )


def confounding_findings(
    plan: Plan, sheet: pd.DataFrame, clusters: "pd.Series[Any]", technical: Mapping[str, str]
) -> Iterator[StudyFinding]:
    """The columns that go with one that is tested, beyond the rest of the design.

    A technical measure must do so within the `clusters`, between which it is bound to differ.
    """
    design = plan.design
    others = sheet.drop(columns=design.formula.columns, errors="ignore")
    measures = _measures(others, technical)
    level = _LEVEL / max(others.shape[1] * len(plan.tested), 1)
    for tested in plan.tested if design.has_replicates else ():
        rest = _without(design, tested)
        within = np.hstack([rest, coded(clusters)])
        found = {
            str(name): each
            for name, column in others.items()
            if not _is_rewording(design.sheet[tested], column)
            and (
                each := associate(
                    design.sheet[tested], column, within if name in measures else rest
                )
            )
        }
        whole = [name for name, each in found.items() if each.is_complete]
        partly = {
            name: each
            for name, each in found.items()
            if name not in whole and each.p_value < level and each.adjusted_share >= _STRONG
        }
        if whole:
            yield _inseparable(tested, [technical.get(name, name) for name in whole])
        if partly:
            yield _partly_confounded(design, tested, partly, technical)
        yield from _collinear(design, tested)


def _is_rewording(first: "pd.Series[Any]", second: "pd.Series[Any]") -> bool:
    """Whether one column's labels are part of the other's, as KO is of KO.treated."""
    pairs = {(shown(a).lower(), shown(b).lower()) for a, b in zip(first, second, strict=True)}
    parts = [min(pair, key=len) for pair in pairs]
    has_words = any(len(part) > 1 and re.search(r"[^\W\d]", part) for part in parts)
    return has_words and all(a in b or b in a for a, b in pairs)


def _inseparable(tested: str, others: list[str]) -> StudyFinding:
    return StudyFinding(
        Severity.WARNING,
        f"{tested} cannot be told from {listed(others)}",
        f"{tested} is wholly confounded with {in_words(others)}, so no design can separate their "
        "effects.",
        f"If that is more than another way to describe {tested}, the genes that differ may be due "
        "to it; confirm them on other samples.",
    )


def _partly_confounded(
    design: Design, tested: str, found: dict[str, Association], names: Mapping[str, str]
) -> StudyFinding:
    best, *more = sorted(found, key=lambda name: found[name].p_value)
    also = f" It also goes with {listed([names.get(name, name) for name in more])}." * bool(more)
    return StudyFinding(
        Severity.WARNING,
        f"{tested} goes with {names.get(best, best)}",
        f"{tested} is partly confounded with {names.get(best, best)} (R² = {found[best].share:.2f}"
        f", p = {found[best].p_value:.1g}), whose effect can pass for that of {tested}.{also}",
        f"Unless it is itself a result of {tested}, allow for it with "
        f"{_design_with(design, best)}.",
    )


def _collinear(design: Design, tested: str) -> Iterator[StudyFinding]:
    for name, column in design.sheet.items():
        if name == tested or (has_labels(column) and column.nunique() > len(column) / 3):
            continue
        found = associate(design.sheet[tested], column)
        if found and found.adjusted_share >= _COLLINEAR:
            yield StudyFinding(
                Severity.WARNING,
                f"{tested} is hard to tell from {name}",
                f"{tested} is nearly confounded with {name} (R² = {found.share:.2f}). The design "
                "allows for both, so the intervals are wide and few genes can be found.",
                f"Keep {name} in the design unless you know that it has no effect of its own.",
            )


def _without(design: Design, column: str) -> Floats:
    """The design's matrix, less the terms that have the column."""
    own = [at for term, at in design.terms.items() if column in term.columns]
    return np.delete(design.matrix, np.concatenate(own), axis=1)


def _design_with(design: Design, column: str) -> str:
    return option("--design", design.formula.plus(column).text)
