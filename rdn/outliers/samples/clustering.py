"""The tree of the samples, where to cut it, and silhouettes.

scipy's clustering is slow to import, and ``rdn compare`` needs only the silhouettes.
"""

import numpy as np

from rdn.arrays import Floats, Ints

_MAX_CLUSTERS = 40
_MIN_SILHOUETTE = 0.05  # Noise alone stays well below this.


def average_linkage(distance: Floats) -> Floats:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    return linkage(squareform(distance, checks=False), "average")


def mean_distances(distance: Floats, groups: Ints) -> Floats:
    """(samples, groups): the mean distance to a group's *other* members; infinite if it has none.

    Samples of a negative group belong to none.
    """
    members = (groups[:, None] == np.arange(groups.max() + 1)).astype(np.float32)
    others = members.sum(axis=0) - members
    return np.divide(
        distance @ members, others, out=np.full(others.shape, np.inf), where=others > 0
    )


def silhouettes(means: Floats, groups: Ints) -> tuple[Floats, Ints]:
    """From `mean_distances`: each silhouette, NaN where undefined, and the nearest other group."""
    own = groups[:, None] == np.arange(means.shape[1])
    inside = np.where(own, means, np.inf).min(axis=1, initial=np.inf)
    elsewhere = np.where(own, np.inf, means)
    nearest = elsewhere.min(axis=1, initial=np.inf)
    with np.errstate(invalid="ignore"):
        values = (nearest - inside) / np.maximum(inside, nearest)
    return values, np.where(np.isfinite(nearest), elsewhere.argmin(axis=1) if means.size else 0, -1)


def smallest_cluster(samples: int) -> int:
    """Fewer samples than this are strays, not a group."""
    return 2 if samples < 10 else max(3, min(samples // 10, 10))


def cut_tree(tree: Floats, *, height: float | None = None, clusters: int | None = None) -> Ints:
    """Each sample's cluster, largest first from 0."""
    from scipy.cluster.hierarchy import fcluster

    rule = (clusters, "maxclust") if height is None else (height, "distance")
    found = fcluster(tree, *rule) - 1
    return np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]


def cut_height(tree: Floats, clusters: int) -> float:
    """Halfway between the merges that bound a cut into two or more `clusters`."""
    return float(np.append(0, tree[:, 2])[-clusters:][:2].mean())


def without_strays(clusters: Ints) -> Ints:
    """The clusters, with -1 in place of those too small to be a group."""
    return np.where(
        np.bincount(clusters)[clusters] >= smallest_cluster(len(clusters)), clusters, -1
    )


def default_cut(distance: Floats, tree: Floats, groups: Ints) -> Ints:
    """The coarsest cut that parts the study's `groups`, if it has several.

    Otherwise the one with the best mean silhouette, strays counting 0, or none if none is any good.
    """
    best: Ints = np.zeros(len(distance), np.intp)
    best_score, is_grouped = _MIN_SILHOUETTE, groups >= 0
    for count in range(2, min(_MAX_CLUSTERS, len(distance))):
        clusters = cut_tree(tree, clusters=count)
        pairs = {*zip(clusters[is_grouped], groups[is_grouped], strict=True)}
        if groups.max() > 0 and len(pairs) == len(dict(pairs)):
            return clusters
        if (kept := without_strays(clusters)).max() >= 1:
            score = np.nansum(silhouettes(mean_distances(distance, kept), kept)[0]) / len(kept)
            if score > best_score:
                best, best_score = clusters, float(score)
    return best
