"""Figures of the samples: their tree, silhouettes, outlier scores and principal components."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints, blocks
from rdn.errors import InputError
from rdn.outliers.samples import clustering
from rdn.plots.colours import INK
from rdn.plots.description import Axis, Plot, Series, frames, sample_axis
from rdn.plots.parts import (
    as_plotted,
    class_numbers,
    comparable_values,
    is_dropped,
    is_gene,
    judged_by_class,
)
from rdn.structure.distances import distances as between_samples
from rdn.structure.distances import principal_components

_AT_ONCE = 32  # samples
_ROUNDING = 1e-4  # of squared distances in single precision, with a margin


def _has_own_distances(result: AnnotatedMatrix) -> bool:
    """Whether those of the search still hold, going by each sample's distances to a few others.

    They do for any of its samples, but not once genes are left out or ``X`` has been corrected.
    """
    if "samples" not in result.uns or "distances" not in result.obsp or not result.n_vars:
        return False
    stored, genes = result.obsp["distances"], np.flatnonzero(is_gene(result))
    rounding = _ROUNDING * stored.max() ** 2
    for block in blocks(result.n_obs, _AT_ONCE):
        # The first sample ties the blocks together, or a whole block could shift unseen.
        few = np.union1d(0, np.arange(result.n_obs)[block])
        values = as_plotted(result, result.X[few].take(genes, axis=1), few)
        gaps = between_samples(values) ** 2 - stored[np.ix_(few, few)] ** 2
        if not np.abs(gaps).max() <= rounding:
            return False
    return True


class Distances(NamedTuple):
    between: Floats
    cut_height: float  # the search's; NaN unless the distances are its own


def distances(result: AnnotatedMatrix) -> Distances:
    """This reads all of ``X``, so one result can be handed to several figures."""
    if _has_own_distances(result):
        return Distances(np.asarray(result.obsp["distances"]), result.uns["samples"]["cut_height"])
    if not (values := comparable_values(result)).size:
        raise InputError("this result has no values of genes")
    return Distances(between_samples(values), np.nan)


def dendrogram(result: AnnotatedMatrix, known: Distances | None = None) -> Plot:
    count, (between, cut) = result.n_obs, known or distances(result)
    tree = clustering.average_linkage(between) if count > 1 else np.empty((0, 4))
    places = np.argsort(leaves_list(tree)) if count > 1 else np.arange(count)
    x = np.append(places, np.zeros(count - 1)).astype(float)
    height = np.append(np.zeros(count), tree[:, 2])
    left, right = tree[:, :2].astype(int).T
    for node in range(count - 1):
        x[count + node] = (x[left[node]] + x[right[node]]) / 2
    branches = Series(
        "lines",
        np.column_stack([x[left], x[left], x[right], x[right]]),
        np.column_stack([height[left], tree[:, 2], tree[:, 2], height[right]]),
        colour=INK,
    )
    leaves = Series("flags", places, np.zeros(count), np.arange(count))
    reach = 1.05 * height[-1] or 1
    y = Axis("Distance (average linkage)", (-0.04 * reach, reach))
    return Plot(
        sample_axis(places),
        y,
        [branches, leaves, frames(result, places, leaves.y)],
        levels={"cut": cut},
    )


def silhouettes(widths: Floats, groups: Ints, kind: str) -> Plot:
    """`kind` says what the `groups` are: classes or clusters."""
    known, samples = ~np.isnan(widths), np.arange(len(widths))
    title = f"Mean {widths[known].mean():.2f}" if known.any() else "The samples form one group"
    shown = np.nan_to_num(widths)
    places = np.argsort(np.lexsort((-shown, groups)))
    stems = np.column_stack([places, places]), np.column_stack([0 * shown, shown])
    series = [Series("lines", *stems, samples), Series("flags", places, shown, samples)]
    return Plot(sample_axis(places), Axis(f"Silhouette by {kind}"), series, title)


def silhouettes_as_judged(result: AnnotatedMatrix) -> Plot:
    obs = result.obs
    if judged_by_class(result):
        return silhouettes(obs.silhouette.to_numpy(), class_numbers(obs), "class")
    return silhouettes(obs.silhouette.to_numpy(), obs.cluster.to_numpy(), "cluster")


def outlier_scores(scores: Floats, threshold: float) -> Plot:
    ranks = np.argsort(np.argsort(scores)) + 1
    series = [Series("flags", ranks, scores, np.arange(len(scores)))]
    x, levels = Axis("Samples, by rank"), {"threshold": threshold}
    return Plot(x, Axis("Outlier score"), series, levels=levels, names_flagged=True)


def most_components(result: AnnotatedMatrix) -> int:
    return max(result.n_obs - 1, 2)


def pca(
    result: AnnotatedMatrix, *pairs: tuple[int, int], known: Distances | None = None
) -> list[Plot]:
    """A plot for each pair of components, which count from 1."""
    between = (known or distances(result)).between
    scores, shares = principal_components(between, max(map(max, pairs)), ~is_dropped(result))
    plots = []
    for pair in pairs:
        x, y = (Axis(f"PC{each} ({shares[each - 1]:.0%})") for each in pair)
        across, up = (scores[:, each - 1] for each in pair)
        series = [Series("flags", across, up, np.arange(result.n_obs)), frames(result, across, up)]
        plots.append(Plot(x, y, series, names_flagged=True))
    return plots
