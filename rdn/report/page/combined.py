"""The section on combined studies."""

from typing import Any

import numpy as np

from rdn.annotated import AnnotatedMatrix
from rdn.plots.combined import forest
from rdn.report.page.tables import gene_table

_MAX_CHARACTERS = 20_000_000  # The forest plots are drawn from the table, so it gets most room.
_HEADINGS = {
    "gene": "Gene",
    "entrez": "Entrez id",
    "logFC": "log2 fold change",
    "CI.L": "95% from",
    "CI.R": "to",
    "P.Value": "p",
    "adj.P.Val": "Adjusted p",
    "studies": "Studies",
    "I2": "I²",
    "holds": "Holds without any one",
}


def section(result: AnnotatedMatrix) -> dict[str, Any]:
    columns = np.arange(result.n_vars)
    table = gene_table(result, result.uns["combined"], _HEADINGS, columns, _MAX_CHARACTERS)
    return table | {"forest": forest(result, 0)}
