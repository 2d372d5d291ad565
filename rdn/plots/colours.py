"""Colouring samples by what is known of them, and images by their values."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints
from rdn.errors import check_choice
from rdn.io.tables.columns import (
    as_adjusted,
    has_labels,
    labels_of,
    typed_column,
    without_stray_words,
)
from rdn.plots import parts

INK, GREY, PALE = "#39424e", "#9aa8b8", "#e6e9ed"
RED, ORANGE, BLUE = "#c8322b", "#e08a00", "#0072b2"
UNKNOWN = "#c9ced4"
FLAGS = {"ok": GREY, "outlier": RED, "mislabeled": ORANGE}
GROUPS = (
    *(BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9"),
    *("#d55e00", "#6f4c9b", "#8c6d31", "#a6b727", "#882255"),
    *("#1b2a6b", "#ffb99a", "#0b5d3b", "#ff4fa3", "#7fe0d4"),
    *("#7a1f00", "#bfa8f0", "#f0e442", "#5c7080", "#111111"),
)
RISING = ("#d9c21e", "#5ec962", "#21918c", "#3b528b", "#440154")
BLUE_TO_RED = ("#2150a0", "#7dafd7", "#fafafa", "#f09673", "#aa1428")
WHITE_TO_BLUE = ("#ffffff", "#bcd9ee", "#5fa5d4")
_VERDICTS = {"keep": GREY, "keep, with a remark": BLUE, "check": ORANGE, "drop": RED}
_MAX_CODES = 10  # So few numbers or days, if they repeat, are groups and not a scale.
_OFFERED_MEASURES = (
    *("chip_type", "expressed_sex", "signal_to_background", "probe_noise"),
    *("three_prime_slope", "gc_trend"),
)

# What colours each kind of figure by default: the first that a result has.
BY_VERDICT = ("verdict",)
BY_CLASS = ("class", "cluster", "verdict")
BY_CLASS_OR_VERDICT = ("class", "verdict")


@dataclass(frozen=True)
class Colouring:
    name: str
    labels: list[str]
    colours: list[str]
    groups: Ints  # each sample's index into those
    numbers: Floats | None = None  # for a continuous scale; the groups are then ranges of them


def page_colourings(result: AnnotatedMatrix) -> list[Colouring]:
    """The colourings that the report offers: the sheet, the design and a few measures."""
    obs, derived = result.obs, _derived(result)
    design = result.uns.get("comparison", {}).get("columns", [])
    measures = [name for name in _OFFERED_MEASURES if name in obs and obs[name].nunique() > 1]
    given = ["class", *result.uns.get("sheet_columns", []), *design, *measures]
    offered = {
        (words := parts.column_words(result, name)): replace(_by_values(obs[name]), name=words)
        for name in given
        if name in obs and _makes_groups(obs[name])
    }
    return list((offered | derived).values()) or [_plain(result)]


def colouring(result: AnnotatedMatrix, wanted: str | tuple[str, ...] = ()) -> Colouring:
    """By a column of ``obs`` or a gene, or by the first of several columns that `result` has."""
    derived = _derived(result)
    known = dict.fromkeys([*derived, *result.obs.columns])
    name = wanted if isinstance(wanted, str) else next((k for k in wanted if k in known), None)
    if name is None:
        return _plain(result)
    if name not in known and (genes := parts.genes_named(result, name)):
        values = parts.as_plotted(result, result.X[:, genes[0]])
        return _by_values(pd.Series(values, name=parts.gene_title(result, genes[0])))
    check_choice("colour", name, known)
    return derived.get(name) or _by_values(result.obs[name])


def _derived(result: AnnotatedMatrix) -> dict[str, Colouring]:
    obs, found = result.obs, []
    if parts.has_verdicts(result):
        found.append(Colouring("verdict", [*_VERDICTS], [*_VERDICTS.values()], gravity(obs)))
    if "scan_date" in obs and (dates := parts.text(obs.scan_date)).ne("").any():
        found.append(_by_day(dates.str[:10]))
    if "samples" in result.uns:
        groups = pd.Index([*FLAGS]).get_indexer(pd.Index(parts.flags(result)))
        found.append(Colouring("flag", [*FLAGS], [*FLAGS.values()], groups))
        found.append(by_cluster(obs.cluster.to_numpy()))
    return {each.name: each for each in found}


def _plain(result: AnnotatedMatrix) -> Colouring:
    return Colouring("", [""], [BLUE], np.zeros(result.n_obs, np.intp))


def _typed(column: pd.Series) -> pd.Series:
    """A saved result has its texts as categories, but categories of numbers are the user's own."""
    if column.dtype.kind in "iuf":  # It has no words to look for.
        return as_adjusted(typed_column(column))
    is_text = has_labels(column) and column.cat.categories.dtype.kind not in "iuf"
    return as_adjusted(without_stray_words(column.astype(object) if is_text else column))


def _makes_groups(column: pd.Series) -> bool:
    """Many ids or dates of birth colour nothing, and must not end up in a page that is shared."""
    typed = _typed(column)
    is_few = typed.nunique() <= max(_MAX_CODES, 0.8 * len(column))
    return typed.count() > 0 and (is_few or not has_labels(typed))


def gravity(obs: pd.DataFrame) -> Ints:
    """From 0 for a good array to 3 for one to drop."""
    return np.select(
        [obs.action == "drop", obs.action == "check", parts.text(obs.cause) != ""], [3, 2, 1]
    )


def by_cluster(clusters: Ints) -> Colouring:
    """A colouring by clusters, which count from 1, the largest first."""
    labels = [f"cluster {number}" for number in range(1, min(clusters.max(), len(GROUPS)) + 1)]
    colours, groups = [*GROUPS[: len(labels)], UNKNOWN], np.minimum(clusters - 1, len(labels))
    return Colouring("cluster", [*labels, "other"], colours, groups)


def by_groups(result: AnnotatedMatrix, members: pd.DataFrame) -> Colouring:
    """By the groups of a contrast, from the reference to the test group."""
    labels = parts.text(members.set_index("sample").group)
    found = _by_label("group", labels.reindex(result.obs_names, fill_value=""), [*labels[::-1]])
    return replace(found, labels=[*found.labels[:-1], "other"])


def _by_values(column: pd.Series) -> Colouring:
    name, typed = str(column.name), _typed(column)
    if name == "class" or has_labels(typed) or typed.isna().all():
        order = column.cat.categories if has_labels(column) else ()
        return _by_label(name, pd.Series(labels_of(column)), labels_of(order))
    numbers = typed.to_numpy(float)
    is_known = np.isfinite(numbers)
    distinct = np.unique(numbers[is_known])
    words = dict(zip(distinct, _distinct_words(distinct), strict=True))
    if len(distinct) <= min(_MAX_CODES, max(is_known.sum() / 2, 1)):
        return _by_label(name, pd.Series(numbers).map(words).fillna(""), [*words.values()])
    return replace(_by_range(pd.Series(numbers, name=name), words), numbers=numbers)


def _distinct_words(numbers: Floats) -> list[str]:
    """With as few digits as tell the ends of ranges apart, and at least three."""
    ranges = np.array_split(numbers, min(len(RISING), len(numbers)))
    telling = np.unique([each[[0, -1]] for each in ranges])  # all of them, if they are few
    digits = max(3, len(f"{np.abs(numbers).max():.0f}"))
    while len({f"{each:.{digits}g}" for each in telling}) < len(telling):
        digits += 1
    return [f"{each:.{digits}g}" for each in numbers]


def _by_day(days: pd.Series) -> Colouring:
    known = sorted(set(days) - {""})
    if len(known) > _MAX_CODES:
        return _by_range(days.rename("scan day"), dict(zip(known, known, strict=True)))
    return _by_label("scan day", days, known)


def _naturally(label: str) -> list[str | int]:
    """Sorts "day 2" before "day 10"."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", label))]


def _by_label(name: str, labels: pd.Series, order: list[str]) -> Colouring:
    """The commonest labels get a colour each, in `order` or else in their natural order.

    So a label keeps its colour however the samples are ordered, and whichever class is largest.
    """
    sizes = Counter(label for label in labels if label)
    known = [
        label for label in dict.fromkeys(order) or sorted(sizes, key=_naturally) if label in sizes
    ]
    common = sorted(known, key=lambda label: -sizes[label])[: len(GROUPS)]
    own = [label for label in known if label in common]
    rest = "other" if len(known) > len(own) else "unknown"
    groups = pd.Index(own, dtype=object).get_indexer(pd.Index(labels)) % (len(own) + 1)
    return Colouring(name, [*own, rest], [*GROUPS[: len(own)], UNKNOWN], groups)


def _by_range(values: pd.Series, words: dict[float, str] | dict[str, str]) -> Colouring:
    """`words` has a label for each value that occurs, in rising order."""
    ranges = np.array_split(list(words.values()), min(len(RISING), len(words)))
    labels = [" to ".join(dict.fromkeys(each[[0, -1]])) for each in ranges]
    range_of = np.repeat(np.arange(len(ranges) + 1), [*map(len, ranges), 1])
    groups = range_of[pd.Index(list(words)).get_indexer(pd.Index(values))]
    colours = [*RISING[: len(ranges)], UNKNOWN]
    return Colouring(str(values.name), [*labels, "unknown"], colours, groups)
