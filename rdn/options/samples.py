"""The options of the search for outlier samples."""

from typing import Literal

from rdn.errors import InputError
from rdn.options.shared import ClassColumn, Cleaning, MatrixOptions, Options
from rdn.parameters import option


class SampleOptions(Options):
    threshold: float = option(5.0, "The outlier score above which a sample is an outlier.", "Z")
    rule: Literal["auto", "silhouette"] = option(
        "auto",
        "The rule for wrong labels. The rule silhouette flags every sample whose silhouette is "
        "negative, and keeps no error rate.",
    )
    clusters: int | None = option(
        None,
        "Cut the tree into this many clusters. Samples left in tiny clusters are outliers too.",
        "N",
    )
    cut: float | None = option(None, "Cut the tree at this height, to the same effect.", "X")

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [each for each in (self.clusters, self.cut) if each is not None]
        if len(given) > 1 or not min([self.threshold, *given]) > 0:
            raise InputError(
                "set at most one of clusters and cut; they and threshold must be above 0"
            )


class SamplesCommand(SampleOptions, Cleaning, ClassColumn, MatrixOptions):
    figures: bool = option(
        True, "Draw the tree, the silhouettes and the principal components as PNG files."
    )
