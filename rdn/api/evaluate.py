"""The measures of accuracy."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from rdn.api.parameters import Matrix, Parameter, Paths, Table, documented
from rdn.paths import StrPath

if TYPE_CHECKING:
    from pandas import DataFrame


@documented(
    matrices=Parameter(
        "Any tool's matrices, or folders of results. All are scored on the probe sets and arrays "
        "that they share.",
        "MATRIX...",
        "Each may be an AnnData or a data frame, and a mapping gives them labels.",
    ),
    design=Parameter(
        "Concentrations, with a row per array and a column per spike-in. The two Latin Squares "
        "need none: they are known by their file names.",
        "TABLE",
    ),
    exclude=Parameter(
        "Probe sets to leave out, such as cross-hybridizers, or a file that lists them.", "SETS"
    ),
    drop_dimmest=Parameter(
        "Rank the dimmest probe sets last in ROC50; 0.25 does that to a quarter.", "SHARE"
    ),
    scale=Parameter("The scale that the matrices are on."),
    class_column=Parameter("The sheet's column with the class, for the replicate AUC.", "NAME"),
    batch_column=Parameter(
        "The sheet's column with the batch, for the batch overlap. By default, batch.", "NAME"
    ),
    top=Parameter("The longest list of genes in the batch overlap.", "N"),
)
def evaluate(
    matrices: Matrix | Iterable[Matrix] | Mapping[str, Matrix],
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    design: Table | None = None,
    samples: Table | None = None,
    exclude: Paths = (),
    drop_dimmest: float = 0,
    scale: Literal["auto", "log2", "linear"] = "auto",
    transpose: bool = False,
    id_column: str | None = None,
    class_column: str = "class",
    batch_column: str | None = None,
    top: int = 100,
) -> "DataFrame":
    """Measure the accuracy of expression matrices from any tool.

    Returns
    -------
    ``evaluation.tsv``: a row per matrix.

    Examples
    --------
    >>> import tempfile, rdn
    >>> study = tempfile.mkdtemp()
    >>> truth = rdn.simulate(study, rows=128, cols=128)
    >>> result = rdn.normalize(f"{study}/cel", chip=f"{study}/chip")
    >>> spike_ins = truth[:, truth.var.spiked].to_df()
    >>> bool(rdn.evaluate(result, design=spike_ins).roc50_means.item() > 0.5)
    True
    """
    options = dict(locals())
    from rdn.workflows.evaluate import evaluate_matrices

    return evaluate_matrices(**options)
