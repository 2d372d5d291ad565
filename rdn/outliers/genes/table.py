"""The table of outlier genes: class by class, which values stand out, and what to do about it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats, Ints
from rdn.compute.workers import SERIAL, Workers
from rdn.errors import InputError, listed
from rdn.options.genes import BarghashTests, GeneOptions
from rdn.outliers.genes.keep_rules import GeneFunctions, OutlierGenes, reasons_to_keep
from rdn.outliers.genes.recurrence import adjust_over_genes, find_recurrences
from rdn.outliers.genes.sorted_genes import MIN_VALUES, SortedGenes
from rdn.outliers.groups import MIN_GROUP, some_genes, split_into_groups, squared_distances
from rdn.structure.dataset import Dataset

FEW = 8  # Below this, two outliers move the quartiles themselves.
# Another tissue differs in many more genes than this share or, on a panel, than this number.
_FEW_SHARE, _FEW_GENES, _PANEL_SHARE = 0.05, 20, 0.2
RECURRENCE = "recurrence"
DETECTION_P = 0.05
COLUMNS = [
    *("gene", "class", "test", "samples", "decision", "reason", "symbol", "outliers", "values"),
    *("median", "shapiro_p", "row", "probes_agree", "l2fc", "pValue", "padjust"),
]

_TEXT = ("gene", "test", "samples", "decision", "reason", "symbol", "values", "probes_agree")

# Whether the probes agree on each change, given its gene, its sample, and the samples of the class.
Agreement = Callable[[Ints, Ints, Ints], Bools]


@dataclass(frozen=True)
class GeneData:
    """What the search works on. The matrices are (samples, genes), like the dataset's values."""

    dataset: Dataset
    kind: str  # of the values before the transform
    takes_part: Bools  # per sample
    names: list[list[str]]  # each row's gene by its known names, best first
    detection: Floats | None = None
    signal: Floats | None = None
    agreement: Agreement | None = None

    def groups(self) -> dict[str, Ints]:
        """The samples that take part, for each class. Without classes, there is one."""
        labels = np.array(self.dataset.classes.labels)
        if not any(labels):
            return {"all": np.flatnonzero(self.takes_part)}
        names = sorted(set(self.dataset.classes.labels) - {""})
        return {name: np.flatnonzero(self.takes_part & (labels == name)) for name in names}


class _Listed(NamedTuple):
    """The outlier genes of one class."""

    rows: Ints
    outlying: Bools  # (rows, the samples of the class)
    columns: dict[str, Any]  # those of the table that the test fills


def tabulate_outlier_genes(
    data: GeneData, functions: GeneFunctions, settings: GeneOptions, *, workers: Workers = SERIAL
) -> pd.DataFrame:
    """A row for each outlier gene in each class: the strongest first, if the test ranks them."""
    groups = _testable_groups(data, find_tissues=not settings.barghash)
    if settings.barghash:
        found = _by_barghash(data, groups, settings, workers)
    else:
        found = _by_recurrence(data, groups, settings, workers)
    parts = [
        _class_table(data, members, genes, functions, settings, workers).assign(**{"class": name})
        for (name, members), genes in zip(groups.items(), found, strict=True)
    ]
    table = pd.concat([part for part in parts if len(part)] or parts[:1])
    return table.reindex(columns=COLUMNS).sort_values("pValue", kind="stable", ignore_index=True)


def _tissues(dataset: Dataset, members: Ints) -> dict[str, Ints]:
    """Tested as one class, two tissues would make an outlier gene of each one's markers."""
    logs, names = dataset.values[:, some_genes(dataset.values.shape[1])].T, dataset.original.columns
    # A few genes that lie far out are what is sought, and must not make a tissue of their samples.
    deviations = logs - SortedGenes(logs[:, members]).median[:, None]
    few = min(max(_FEW_GENES / len(logs), _FEW_SHARE), _PANEL_SHARE)
    bounds = SortedGenes(np.abs(deviations).T).quantile(1 - few)
    distances = squared_distances(deviations.clip(-bounds, bounds))
    tissues = split_into_groups(distances, members, covariates=0)
    if strays := names[np.setdiff1d(members, np.concatenate(tissues))].tolist():
        dataset.notes.tell(
            f"Unlike all others, and so not tested for outlier genes: {listed(strays, 10)}."
        )
    if len(tissues) == 1:
        return {"all": tissues[0]}
    sizes = [f"{len(each)} such as {names[each[0]]}" for each in tissues]
    dataset.notes.tell(
        "Outlier genes are sought within each group of samples as distinct as a tissue: "
        f"{listed(sizes, 10)}."
    )
    return {f"group {number}": each for number, each in enumerate(tissues, 1)}


def _testable_groups(data: GeneData, *, find_tissues: bool) -> dict[str, Ints]:
    groups, notes = data.groups(), data.dataset.notes
    if (
        find_tissues
        and not any(data.dataset.classes.labels)
        and len(groups["all"]) >= 2 * MIN_GROUP
    ):
        groups = _tissues(data.dataset, groups["all"])
    testable = {name: members for name, members in groups.items() if len(members) >= MIN_VALUES}
    if not testable:
        raise InputError(f"the gene tests need a class of at least {MIN_VALUES} samples")
    if small := [name for name in groups if name not in testable]:
        notes.tell(
            f"Classes of fewer than {MIN_VALUES} samples are not tested for outlier genes: "
            f"{listed(small, 10)}."
        )
    if few := [name for name, members in testable.items() if len(members) < FEW]:
        notes.tell(
            f"Few outlier genes can be found in classes of fewer than {FEW} samples: "
            f"{listed(few, 10)}."
        )
    return testable


def _by_recurrence(
    data: GeneData, groups: dict[str, Ints], test: GeneOptions, workers: Workers
) -> Iterator[_Listed]:
    found = [
        find_recurrences(
            data.dataset.values[members].T,
            data.kind,
            detected=None if data.detection is None else data.detection[members].T < DETECTION_P,
            workers=workers,
        )
        for members in groups.values()
    ]
    p = np.column_stack([each.p for each in found])
    is_tested = ~np.isnan(p).all(axis=1)
    others = " The others are undetected, or have too few different values." * (not is_tested.all())
    data.dataset.notes.tell(
        f"Tested {is_tested.sum():,} of {len(p):,} genes for outlying values, "
        f"at a false discovery rate of {test.fdr:g}.{others}"
    )
    for each, adjusted in zip(found, adjust_over_genes(p).T, strict=True):
        rows = np.flatnonzero(adjusted <= test.fdr)
        columns = {"test": RECURRENCE, "pValue": each.p[rows], "padjust": adjusted[rows]}
        yield _Listed(rows, each.outlying[rows], columns)


def _by_barghash(
    data: GeneData, groups: dict[str, Ints], tests: BarghashTests, workers: Workers
) -> Iterator[_Listed]:
    from rdn.outliers.genes.barghash import flag_values

    notes = data.dataset.notes
    notes.tell("Using the tests of Barghash et al., which keep no error rate over genes.")
    for name, members in groups.items():
        flags = flag_values(data.dataset.values[members].T, tests, workers=workers)
        if flags.flat.any():
            notes.tell(f"{name}: {flags.flat.sum()} genes are mostly one value, and get no calls.")
        rows = np.flatnonzero(flags.outlying.sum(axis=1) >= tests.min_outliers)
        used = np.where(flags.normal[rows], tests.normal_test, tests.other_test)
        yield _Listed(
            rows, flags.outlying[rows], {"test": used, "shapiro_p": flags.shapiro_p[rows]}
        )


def _class_table(
    data: GeneData,
    members: Ints,
    found: _Listed,
    functions: GeneFunctions,
    settings: GeneOptions,
    workers: Workers,
) -> pd.DataFrame:
    rows, outlying, frame = found.rows, found.outlying, data.dataset.original
    values, names = data.dataset.values[np.ix_(members, rows)].T, [data.names[row] for row in rows]
    gene, sample = np.nonzero(outlying)
    counts = outlying.sum(axis=1)
    agrees = data.agreement(rows[gene], members[sample], members) if data.agreement else None
    genes = OutlierGenes(
        frame.index[rows].tolist(),
        [[name.upper() for name in each] for each in names],
        values,
        outlying,
        None if agrees is None else np.bincount(gene[agrees], minlength=len(rows)),
        SortedGenes(data.dataset.values[members, some_genes(len(frame))].T).median,
    )
    reasons, otherwise = reasons_to_keep(genes, functions, settings, workers=workers)

    def joined(words: list[str]) -> list[str]:
        ends = counts.cumsum().tolist()
        return [",".join(words[end - n : end]) for end, n in zip(ends, counts, strict=True)]

    logs = values if data.signal is None else data.signal[np.ix_(members, rows)].T
    columns = {
        "gene": genes.rows,
        "samples": joined(frame.columns[members[sample]].tolist()),
        "decision": ["keep" if each else "remove" for each in reasons],
        "reason": ["; ".join(each) or otherwise for each in reasons],
        "symbol": [each[0] if each else "" for each in names],
        "outliers": counts,
        "values": joined(list(map("{:.4g}".format, values[outlying].tolist()))),
        "median": SortedGenes(values).median,
        "row": rows + 1,
        "probes_agree": "" if agrees is None else joined(np.where(agrees, "yes", "no").tolist()),
        "l2fc": np.nan
        if data.kind in ("methylation", "logit")
        else _largest_change(logs, outlying),
    }
    table = pd.DataFrame(columns | found.columns)
    return table.astype({"outliers": int, "row": int} | dict.fromkeys(_TEXT, object))


def _largest_change(logs: Floats, outlying: Bools) -> Floats:
    """Of any outlying value, from the median of the gene's other values."""
    others = SortedGenes(np.where(outlying, np.nan, logs)).median
    changes = np.where(outlying, logs - others[:, None], 0)
    return np.asarray(changes[np.arange(len(logs)), np.abs(changes).argmax(axis=1)])
