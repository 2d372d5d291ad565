"""Outlier and mislabelled samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats, Ints
from rdn.errors import InputError
from rdn.io.tables.columns import shown
from rdn.options.samples import SampleOptions
from rdn.outliers import MISLABELED
from rdn.outliers.samples import clustering
from rdn.outliers.samples.mislabels import class_of_cells, mislabel_probabilities
from rdn.outliers.samples.remoteness import median_distances, remoteness
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure
from rdn.structure.distances import centred, distances


@dataclass(frozen=True)
class SampleOutliers:
    table: pd.DataFrame  # a row per sample, in the order given
    tree: Floats  # scipy's linkage matrix
    distances: Floats
    cut_height: float | None  # None if the samples form one cluster


def find_outlier_samples(
    data: Dataset, structure: Structure, options: SampleOptions
) -> SampleOutliers:
    """The samples' flags and their tree, whose clusters stand in where there are no classes."""
    distance, originals = structure.distances, structure.originals
    tree = clustering.average_linkage(distance)
    is_given = options.clusters is not None or options.cut is not None
    if is_given:
        cluster = clustering.cut_tree(tree, height=options.cut, clusters=options.clusters)
    else:
        cluster = clustering.default_cut(distance, tree, structure.groups[originals])
    clusters = clustering.without_strays(cluster)
    if is_given and clusters.max() < 0:
        raise InputError("that cut leaves no cluster of more than a few samples; cut higher")
    widths = clustering.silhouettes(clustering.mean_distances(distance, clusters), clusters)[0]
    is_stray = is_given & (clusters < 0)
    if has_classes(structure):
        table = judge_by_class(data.values, structure, options, is_stray)
    else:
        score = remoteness_from_clusters(distance, clusters, structure.taking_part())
        is_outlier = (score > options.threshold) | is_stray
        table = _table(structure, is_outlier, score, widths, 0 * score, np.full(len(score), -1))
    table["class"] = data.classes.labels  # as they were typed, if they are numbers
    table = table.assign(cluster=cluster + 1, cluster_silhouette=widths)
    height = clustering.cut_height(tree, cluster.max() + 1) if cluster.max() else None
    return SampleOutliers(table, tree, distance, height if options.cut is None else options.cut)


def remoteness_from_clusters(distance: Floats, clusters: Ints, is_usable: Bools) -> Floats:
    """Clusters are tight by construction, so the whole has a say too."""
    return np.minimum(*(remoteness(distance, np.where(is_usable, k, -1)) for k in (clusters, 0)))


def has_classes(structure: Structure) -> bool:
    """Whether two samples that take part share a class."""
    classes = _classes(structure)[0][structure.taking_part()]
    return bool(np.bincount(classes[classes >= 0]).max(initial=0) > 1)


def judge_by_class(
    values: Floats, structure: Structure, options: SampleOptions, is_stray: Bools | bool = False
) -> pd.DataFrame:
    """Each sample is held against the cells of the samples that take part."""
    classes, is_usable = _classes(structure)[0], structure.taking_part()
    distance, cells, strata = structure.distances, structure.cells, structure.strata
    is_unknown = classes < 0
    if is_unknown.sum() >= clustering.smallest_cluster(len(cells)):  # a class without a name
        is_unknown = np.zeros_like(is_unknown)
    known = np.where(is_usable & ~is_unknown, cells, -1)
    score = remoteness(distance, known)
    if (is_alone := (known >= 0) & (np.bincount(known + 1)[known + 1] == 1)).any():
        in_class = remoteness(distance, np.where(is_usable, classes, -1))
        score[is_alone] = np.minimum(score, in_class)[is_alone]
    if strata.any():
        values = _within(values, strata, is_usable)
        if len({*zip(cells, strata, strict=True)}) > len({*cells}):  # as donors of a paired study
            distance = distances(values)
            score = np.minimum(score, remoteness(distance, known))
    is_outlier = (score > options.threshold) | is_stray

    good = np.where(is_outlier | (classes < 0), -1, known)
    class_of = class_of_cells(classes, good)
    is_rival = (class_of[:-1] >= 0) & (class_of[:-1] != classes[:, None]) & (classes >= 0)[:, None]
    is_own = cells[:, None] == np.arange(good.max() + 1)
    means = np.where(is_rival | is_own, clustering.mean_distances(distance, good), np.inf)
    widths = clustering.silhouettes(means, cells)[0]
    # A mean would be drawn away by the sample that this one was swapped with.
    medians = np.where(is_rival, median_distances(distance, good), np.inf)
    rivals = np.column_stack([np.full(len(cells), np.inf), medians]).argmin(axis=1) - 1
    if options.rule == "silhouette":
        chance = 1.0 * ((widths < 0) & is_usable)
    else:
        chance = mislabel_probabilities(values, distance, classes, good, widths, rivals)
    return _table(structure, is_outlier, score, widths, chance, class_of[rivals])


def _classes(structure: Structure) -> tuple[Ints, list[str]]:
    """Each sample's class, or -1; and the names of the classes."""
    column = structure.sheet.get(structure.class_column, pd.Series(np.nan, structure.sheet.index))
    numbers, names = pd.factorize(column)
    return numbers, list(map(shown, names))


def _within(values: Floats, strata: Ints, is_usable: Bools) -> Floats:
    """Each sample less the mean of its stratum."""
    values = centred(values)[0]
    for stratum in np.unique(strata[is_usable]):
        values[strata == stratum] -= values[(strata == stratum) & is_usable].mean(axis=0)
    return values


def _table(
    structure: Structure,
    is_outlier: Bools,
    score: Floats,
    widths: Floats,
    chance: Floats,
    fits: Ints,
) -> pd.DataFrame:
    classes, class_names = _classes(structure)
    labels, names = (
        np.array([*class_names, ""], object),
        np.array([*structure.sheet.index, ""], object),
    )
    is_wrong = (chance > MISLABELED) & ~is_outlier
    is_copy = structure.originals != np.arange(len(classes))
    partners = np.full(len(classes), -1)
    for sample in np.flatnonzero(is_wrong):
        alike = is_wrong & (classes == classes[sample]) & (fits == fits[sample])
        opposite = is_wrong & (classes == fits[sample]) & (fits == classes[sample])
        if alike.sum() == opposite.sum() == 1:
            partners[sample] = opposite.argmax()
    return pd.DataFrame(
        {
            "flag": np.select([is_outlier, is_wrong], ["outlier", "mislabeled"], "ok"),
            "silhouette": widths,
            "class": labels[classes],
            "fits_class": labels[np.where(is_wrong, fits, -1)],
            "outlier_score": score,
            "mislabel_probability": chance,
            "swapped_with": names[partners],
            "copy_of": names[np.where(is_copy, structure.originals, -1)],
        }
    )
