"""Outlier and mislabelled samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rdn.arrays import MAD_TO_SIGMA, Bools, Floats, Ints
from rdn.errors import InputError
from rdn.options.samples import SampleOptions
from rdn.outliers import MISLABELED
from rdn.outliers.samples import clustering
from rdn.outliers.samples.mislabels import mislabel_probabilities
from rdn.structure.distances import distances

# Standard deviations of the natural log of distances. The usual one counts as a few samples.
_MIN_SPREAD, _USUAL_SPREAD, _USUAL_WEIGHT = 0.02, 0.12, 3
# Distances have a long tail, so among many samples the furthest good one lies further out.
_MANY, _TAIL = 20, 0.12
_DOUBT = 0.35  # The least one is this over the root of the number of samples.


@dataclass(frozen=True)
class SampleOutliers:
    table: pd.DataFrame  # a row per sample, in the order given
    tree: Floats  # scipy's linkage matrix
    distances: Floats
    cut_height: float | None  # None if the samples form one cluster


def find_outlier_samples(
    values: Floats,
    classes: list[str] | None = None,
    distance: Floats | None = None,
    *,
    threshold: float = SampleOptions.threshold,
    rule: str = "auto",
    clusters: int | None = None,
    cut: float | None = None,
) -> SampleOutliers:
    """On (samples, genes) values. See `rdn.outlier_samples` for the options."""
    given = clusters is not None or cut is not None
    distance = distances(values) if distance is None else distance
    tree = clustering.average_linkage(distance)
    if given:
        cluster = clustering.cut_tree(tree, height=cut, clusters=clusters)
    else:
        cluster = clustering.best_cut(distance, tree)
    real_clusters = clustering.without_strays(cluster)
    if real_clusters.max() < 0:
        raise InputError("that cut leaves no cluster of more than a few samples; cut higher")

    classes = classes or [""] * len(values)
    label, names = pd.factorize(
        pd.Series([name or None for name in classes], dtype=object), sort=True
    )
    groups = label if clustering.has_group(label) else real_clusters
    if groups is label:
        unknown = label < 0  # Many of them are a class without a name.
        as_class = unknown & (unknown.sum() >= clustering.smallest_cluster(len(label)))
        score = remoteness(distance, np.where(as_class, len(names), label))
    else:  # Clusters are tight by construction, so the whole has a say too.
        score = np.minimum(remoteness(distance, groups), remoteness(distance, 0 * groups))
    outlier = (score > threshold) | (given & (real_clusters < 0))

    good = np.where(outlier, -1, groups)
    means = clustering.mean_distances(distance, good)
    silhouette, nearest = clustering.silhouettes(means, groups)
    chance: Floats = np.zeros(len(values))
    if groups is label and rule == "silhouette":
        chance = 1.0 * (silhouette < 0)
    elif groups is label:
        chance = mislabel_probabilities(values, distance, good)
    mislabeled = (chance > MISLABELED) & ~outlier
    by_cluster = clustering.silhouettes(
        clustering.mean_distances(distance, real_clusters), real_clusters
    )
    table = pd.DataFrame(
        {
            "flag": np.select([outlier, mislabeled], ["outlier", "mislabeled"], "ok"),
            "silhouette": silhouette,
            "class": classes,
            "fits_class": [
                names[fit] if wrong else "" for fit, wrong in zip(nearest, mislabeled, strict=True)
            ],
            "outlier_score": score,
            "mislabel_probability": chance,
            "cluster": cluster + 1,
            "cluster_silhouette": by_cluster[0],
        },
    )
    height = clustering.cut_height(tree, cluster.max() + 1) if cluster.max() else None
    return SampleOutliers(table, tree, distance, height if cut is None else cut)


def remoteness(distance: Floats, groups: Ints) -> Floats:
    """The modified z-score of a sample's log median distance to the group that it fits best.

    Each group is judged on its own scale: tumours lie further apart than normal samples do.
    """
    ratios = []
    for members in (groups == group for group in np.flatnonzero(np.bincount(groups + 1)[1:] >= 2)):
        typical = _median_distances(distance, members)
        ratios.append((members, np.log((typical + 1e-9) / (np.median(typical[members]) + 1e-9))))
    # A class of two, or the nearest pair of three, shows no spread: it is its own median.
    seen = np.abs(np.concatenate([ratio[members] for members, ratio in ratios]))
    seen = seen[seen > 0]
    pooled = np.median(np.append(seen, [_USUAL_SPREAD / MAD_TO_SIGMA] * _USUAL_WEIGHT))
    # A few samples can agree closely by chance, and thousands of genes make any gap significant.
    least = max(_MIN_SPREAD, _DOUBT / np.sqrt(len(seen) + _USUAL_WEIGHT))
    scores = [
        ratio / max(max(np.median(np.abs(ratio[members])), pooled) * MAD_TO_SIGMA, least)
        for members, ratio in ratios
    ]
    return np.min(scores, axis=0) / (1 + _TAIL * max(np.log(len(distance) / _MANY), 0))


def _median_distances(distance: Floats, members: Bools) -> Floats:
    """Each sample's median distance to the members other than itself.

    Of an even number, the lower middle one: among three samples, one outlier must not count.
    """
    ordered = distance.compress(members, axis=1)
    ordered.sort(axis=1)
    others = members.sum() - members
    return ordered[np.arange(len(ordered)), members + (others - 1) // 2].astype(np.float64)
