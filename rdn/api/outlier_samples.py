"""The search for outlier samples."""

from typing import TYPE_CHECKING, Literal

from rdn.api.parameters import DataKind, Matrix, Parameter, Paths, Table, documented
from rdn.outliers import THRESHOLD
from rdn.paths import StrPath

if TYPE_CHECKING:
    from pandas import DataFrame


@documented(
    clean=Parameter("Also write the matrix without the flagged samples."),
    threshold=Parameter("The outlier score above which a sample is an outlier.", "Z"),
    rule=Parameter(
        "The rule for wrong labels. The rule silhouette flags every sample whose silhouette is "
        "negative, and keeps no error rate."
    ),
    clusters=Parameter(
        "Cut the tree into this many clusters. Samples left in tiny clusters are outliers too.", "N"
    ),
    cut=Parameter("Cut the tree at this height, to the same effect.", "X"),
    figures=Parameter("Draw the tree, the silhouettes and the principal components as PNG files."),
)
def outlier_samples(
    matrix: Matrix,
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    samples: Table | None = None,
    class_column: str | None = None,
    exclude: Paths = (),
    data: DataKind = "auto",
    transpose: bool = False,
    id_column: str | None = None,
    clean: bool = False,
    threshold: float = THRESHOLD,
    rule: Literal["auto", "silhouette"] = "auto",
    clusters: int | None = None,
    cut: float | None = None,
    figures: bool = True,
    report: bool = True,
) -> "DataFrame":
    """Flag samples that fit no class, or another class than their own.

    Returns
    -------
    ``samples.tsv``: a row per sample, whose ``flag`` is ``ok``, ``outlier`` or ``mislabeled``.

    Examples
    --------
    >>> import rdn
    >>> from rdn.simulation.matrices import sds
    >>> matrix, sheet = sds(1)
    >>> table = rdn.outlier_samples(matrix, samples=sheet)
    >>> table.query("flag == 'outlier'").index.tolist()
    ['s50', 's100']
    """
    options = dict(locals())
    from rdn.workflows.matrix_input import MatrixInput
    from rdn.workflows.outlier_samples import search_samples

    return search_samples(MatrixInput.pop_from(options), **options)
