"""Which samples the tests for outlier genes compare, and which genes they list."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np

from rdn.arrays import Bools, Ints
from rdn.compute.workers import Workers
from rdn.errors import InputError, in_words, listed
from rdn.false_discovery import benjamini_hochberg
from rdn.normalization.quality.findings import Severity, StudyFinding
from rdn.options.genes import BarghashTests
from rdn.outliers.genes.recurrence import NAMING_P, Recurrences, find_recurrences
from rdn.outliers.genes.table import Listed
from rdn.outliers.shared_states import STRONG, find_shared_states
from rdn.sorted_rows import MIN_VALUES
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure
from rdn.structure.participation import Purpose

MARKERS = "marker_genes.tsv"
_DETECTION_P = 0.05
# So many genes can be off in the same samples and still be listed, as those of a sex chromosome.
_MOST_LISTED = 60
_ENOUGH_ALONE, _FEWEST = 10, 5  # samples: of a tissue that is searched by itself, and of any search


def by_recurrence(
    data: Dataset, structure: Structure, fdr: float, workers: Workers
) -> tuple[Listed, Ints, list[StudyFinding]]:
    """The genes to tabulate; the rows among them that only mark some samples; and the findings."""
    cells = _cells(data, structure)
    found = _in_each_tissue(data, cells, structure.groups, workers)
    data.notes.explain(
        f"Tested {np.isfinite(found.p).sum():,} of {len(found.p):,} genes for outlying values, at "
        f"a false discovery rate of {fdr:g}. Undetected and nearly constant genes are not tested."
    )
    adjusted, is_marker, findings = benjamini_hochberg(found.p), np.zeros(len(found.p), bool), []
    doubtful = np.flatnonzero((adjusted <= fdr) | (found.p <= NAMING_P))
    outlying = found.outlying[doubtful]
    # Without sides, since two samples with each other's labels depart in opposite directions.
    for state in find_shared_states(outlying * np.int8(STRONG)):
        genes = doubtful[state.genes]
        if len(genes) > _MOST_LISTED:
            is_explained = np.delete(outlying, state.samples, axis=1).sum(axis=1) < 2
            genes = np.union1d(genes, doubtful[is_explained])
            is_marker[genes] = True
        if len(genes) > _MOST_LISTED or np.mean(adjusted[genes] <= fdr) > 0.5:
            findings.append(_finding(data, state.samples, genes[np.argsort(found.p[genes])]))
    # Among the discoveries, the markers would make room for false ones.
    adjusted[~is_marker] = benjamini_hochberg(found.p[~is_marker])
    rows = np.flatnonzero((adjusted <= fdr) | is_marker)
    columns = {"test": "recurrence", "pValue": found.p[rows], "padjust": adjusted[rows]}
    return Listed(cells, rows, found.outlying[rows], columns), np.flatnonzero(is_marker), findings


def _in_each_tissue(
    data: Dataset, cells: list[Ints], groups: Ints, workers: Workers
) -> Recurrences:
    """Another tissue has noise and far values of its own, which must not hide those of this one."""
    detection = data.layer("detection")
    detected = None if detection is None else detection.T < _DETECTION_P
    members = groups[np.concatenate(cells)]
    tissues = np.where((groups[:, None] == members).sum(axis=1) >= _ENOUGH_ALONE, groups, -1)
    if np.sum(tissues[np.concatenate(cells)] < 0) < _FEWEST:  # So few join the largest tissue.
        tissues = tissues.clip(0)
    parts = defaultdict(list)
    for cell in cells:
        parts[np.bincount(tissues[cell] + 1).argmax()].append(cell)  # by most of its samples
    searches = [
        find_recurrences(data.values.T, each, data.kind, detected=detected, workers=workers)
        for each in parts.values()
    ]
    p = np.array([each.p for each in searches])
    least = np.fmin.reduce(p)
    named = [each.outlying & (each.p <= np.fmax(least, NAMING_P))[:, None] for each in searches]
    return Recurrences(np.any(named, axis=0), np.minimum(least * np.isfinite(p).sum(axis=0), 1))


def _finding(data: Dataset, samples: Ints, genes: Ints) -> StudyFinding:
    names = data.symbols or [""] * len(data.rows)
    examples = dict.fromkeys(names[gene] or str(data.original.index[gene]) for gene in genes[:3])
    where = f"in {MARKERS}, and not " if len(genes) > _MOST_LISTED else ""
    return StudyFinding(
        Severity.NOTE,
        "Some samples are off in the same genes",
        f"{listed([data.names[each] for each in samples], 10)} depart from their peers in "
        f"the same {len(genes):,} genes, such as {in_words(examples)}. That is one finding about "
        f"those samples. The genes are {where}among the outlier genes.",
        "See what those samples share, such as a donor, a tissue, a batch or a wrong label.",
    )


def _cells(data: Dataset, structure: Structure) -> list[Ints]:
    """The cells that have replicates. Two values must be able to be minorities of theirs."""
    # With classes, the samples of a variable one would pass for strays.
    belongs, numbers = (structure.groups >= 0) | any(data.classes.labels), structure.cells
    members = np.flatnonzero(_taking_part(data, structure) & belongs)
    cells = [members[numbers[members] == number] for number in np.unique(numbers[members])]
    if sum((len(cell) - 1) // 2 for cell in cells) < 2:
        raise InputError(
            "it takes five good arrays that should be alike, or two such sets of three, to find "
            "outlier genes"
        )
    if len(members) - len(cells) < 7:
        data.notes.explain("With so few replicates, only extreme outlier genes can be found.")
    _tell_left_out(data, members)
    return [cell for cell in cells if len(cell) > 1]


def _taking_part(data: Dataset, structure: Structure) -> Bools:
    """Where there are classes, a sample without one has no peers."""
    labels = np.array(data.classes.labels)
    has_peers = (labels != "") | (labels == "").all()
    return np.asarray(structure.taking_part(Purpose.OUTLIER_GENES) & has_peers)


def _tell_left_out(data: Dataset, members: Ints) -> None:
    if names := list(compress(data.names, ~np.isin(np.arange(len(data.names)), members))):
        data.notes.tell(f"Left out of the tests for outlier genes: {listed(names, 10)}.")


def by_barghash(
    data: Dataset, structure: Structure, tests: BarghashTests, workers: Workers
) -> Iterator[Listed]:
    """Class by class, as in the paper."""
    from rdn.outliers.genes.barghash import flag_values

    labels, takes_part = np.array(data.classes.labels), _taking_part(data, structure)
    classes = [np.flatnonzero(takes_part & (labels == name)) for name in np.unique(labels)]
    if not (classes := [members for members in classes if len(members) >= MIN_VALUES]):
        raise InputError(f"Barghash's tests need a class of at least {MIN_VALUES} samples")
    data.notes.tell("Using the tests of Barghash et al., which keep no error rate over genes.")
    _tell_left_out(data, np.concatenate(classes))
    for members in classes:
        flags = flag_values(data.values[members].T, tests, workers=workers)
        if flat := flags.flat.sum():
            name = labels[members[0]] or "all"
            data.notes.tell(f"{name}: {flat} genes are mostly one value, and get no calls.")
        rows = np.flatnonzero(flags.outlying.sum(axis=1) >= tests.min_outliers)
        outlying = np.zeros((len(rows), len(labels)), bool)
        outlying[:, members] = flags.outlying[rows]
        used = np.where(flags.normal[rows], tests.normal_test, tests.other_test)
        yield Listed([members], rows, outlying, {"test": used, "shapiro_p": flags.shapiro_p[rows]})
