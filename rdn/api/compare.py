"""The comparison of groups."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from rdn.api.parameters import Matrix, Parameter, Paths, Table, documented
from rdn.paths import StrPath

if TYPE_CHECKING:
    from pandas import DataFrame

Contrasts = str | Iterable[str | Sequence[object]]

COMPARISON = {
    "design": Parameter(
        "A formula over the columns of the sheet and of qc.tsv, such as '~ class + age'. By "
        "default, the columns of the contrasts, or else '~ class'.",
        "FORMULA",
    ),
    "contrast": Parameter(
        "What to compare: 'class treated control' is treated minus control. A column alone gives "
        "its slope, all pairs of up to four levels, or else the F-test. By default, that is done "
        "for the class, or for every column of a design that lacks the class.",
        "COLUMN [TEST REFERENCE]",
        'Give one as ("class", "treated", "control"), or a list of such tuples.',
        most_words=3,
    ),
    "min_fold": Parameter(
        "Test whether a change is larger than this fold, such as 1.5, as limma's treat does.",
        "FOLD",
    ),
}


@documented(
    **COMPARISON,
    equalize=Parameter(
        "Whether to bring a plain matrix's samples to one brightness. By default, linear values "
        "are scaled and logarithms are not, and rdn asks if the groups differ in brightness."
    ),
)
def compare(
    matrix: Matrix,
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    samples: Table | None = None,
    class_column: str | None = None,
    design: str | None = None,
    contrast: Contrasts = (),
    min_fold: float = 1.0,
    annotation: StrPath | None = None,
    exclude: Paths = (),
    data: Literal["auto", "log", "log10", "ln", "linear", "methylation", "logit"] = "auto",
    equalize: Literal["auto", "yes", "no"] = "auto",
    transpose: bool = False,
    id_column: str | None = None,
    report: bool = True,
) -> "DataFrame":
    """Find the genes that differ between groups, by linear models with moderated statistics.

    Returns
    -------
    ``compare.tsv``: a row for each gene and contrast, the best first, under limma's column names.
    `rdn.figures` draws from it.

    Examples
    --------
    >>> import numpy as np, pandas as pd, rdn
    >>> values = np.random.default_rng(0).normal(8, 0.2, (500, 6))
    >>> matrix = pd.DataFrame(values, columns=[*"abcdef"])
    >>> matrix.loc[7, ["d", "e", "f"]] += 2
    >>> sheet = pd.DataFrame({"class": ["control"] * 3 + ["treated"] * 3}, matrix.columns)
    >>> table = rdn.compare(matrix, samples=sheet, contrast=("class", "treated", "control"))
    >>> table[table["adj.P.Val"] < 0.01].logFC.round().to_dict()
    {'7': 2.0}
    """
    options = dict(locals())
    from rdn.workflows.compare.workflow import compare_matrix
    from rdn.workflows.matrix_input import MatrixInput

    return compare_matrix(MatrixInput.pop_from(options), **options)
