"""The section on samples: each cut of the tree and pair of components that a reader can choose."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints
from rdn.outliers.samples import clustering
from rdn.outliers.samples.find import remoteness_from_clusters
from rdn.plots import samples
from rdn.plots.colours import by_cluster
from rdn.plots.parts import is_dropped, judged_by_class
from rdn.report.page.encoding import packed_column

_MAX_CLUSTERS = 30
_MAX_CLUSTERS_OF_THOUSANDS = 8
_MAX_COMPONENT = 5


def add_section(data: dict[str, Any], result: AnnotatedMatrix) -> None:
    known = samples.distances(result)
    data["plots"]["dendrogram"] = [samples.dendrogram(result, known)]
    if judged_by_class(result):
        data["plots"]["class_silhouettes"] = [samples.silhouettes_as_judged(result)]
    data["cuts"] = _cuts(result, known)
    last = min(samples.most_components(result), _MAX_COMPONENT)
    pairs = list(combinations(range(1, last + 1), 2))
    drawn = zip(pairs, samples.pca(result, *pairs, known=known), strict=True)
    data["components"] = [{"pair": pair, "plot": plot} for pair, plot in drawn]


def _cuts(result: AnnotatedMatrix, known: samples.Distances) -> dict[str, Any]:
    """One for each number of clusters, as ``--clusters`` gives it; the run's own is among them."""
    obs, settings = result.obs, result.uns["samples"]
    scores, threshold = obs.outlier_score.to_numpy(), settings["threshold"]
    own = _cut(
        obs.cluster.to_numpy() - 1, obs.cluster_silhouette.to_numpy(), settings["cut_height"]
    )
    own |= _scores(scores, obs.silhouette.to_numpy(), threshold)
    by_count = {cut["count"]: cut for cut in [*_other_cuts(result, known.between), own]}
    return {
        "all": [by_count[count] for count in sorted(by_count)],
        "own": sorted(by_count).index(own["count"]),
        # Only a cut that the user set makes outliers of strays, and only the flags tell of that.
        "flags_strays": ((obs.flag == "outlier") & ~(scores > threshold)).any(),
    }


def _other_cuts(result: AnnotatedMatrix, distances: Floats) -> list[dict[str, Any]]:
    tree, count = clustering.average_linkage(distances), result.n_obs
    found, by_class = [], judged_by_class(result)
    for wanted in range(1, 1 + (_MAX_CLUSTERS if count < 2000 else _MAX_CLUSTERS_OF_THOUSANDS)):
        clusters = clustering.cut_tree(tree, clusters=wanted)
        groups = clustering.without_strays(clusters)
        if groups.max() < 0 or clusters.max() + 1 != wanted:  # Tied merges cannot be parted.
            continue
        widths = clustering.silhouettes(clustering.mean_distances(distances, groups), groups)[0]
        cut = _cut(clusters, widths, clustering.cut_height(tree, wanted) if wanted > 1 else np.nan)
        if not by_class:  # Samples are then scored against the clusters.
            scores = remoteness_from_clusters(distances, groups, ~is_dropped(result))
            cut |= _scores(scores, widths, result.uns["samples"]["threshold"])
        found.append(cut)
    return found


def _cut(clusters: Ints, widths: Floats, height: float) -> dict[str, Any]:
    """`clusters` count from 0."""
    return {
        "count": int(clusters.max()) + 1,
        "height": height,
        "strays": np.flatnonzero(clustering.without_strays(clusters) < 0),
        "colouring": by_cluster(clusters + 1),
        "columns": _columns(cluster=clusters + 1, cluster_silhouette=widths),
        "silhouettes": samples.silhouettes(widths, clusters, "cluster"),
    }


def _scores(scores: Floats, widths: Floats, threshold: float) -> dict[str, Any]:
    columns = _columns(outlier_score=scores, silhouette=widths)
    return {"scores": {"columns": columns, "plot": samples.outlier_scores(scores, threshold)}}


def _columns(**columns: Floats | Ints) -> dict[str, Any]:
    return {name: packed_column(pd.Series(values)) for name, values in columns.items()}
