"""The one row that stands for each gene."""

import numpy as np

from rdn.arrays import Ints, Strings
from rdn.errors import InputError
from rdn.structure.dataset import Dataset


def representatives(data: Dataset) -> tuple[Strings, Ints]:
    """Each gene's name, and its brightest row, in whose choice no test has a part.

    The rows of a plain matrix without symbols are named by their genes.
    """
    from rdn.chip.genes import Genes  # It brings the downloads, which are slow to import.

    blank = [""] * len(data.original)
    symbols, ids = (list(data.genes.get(name, blank)) for name in ("symbol", "entrez"))
    if not any(symbols + ids):
        if data.is_result:
            raise InputError("the probe sets have no gene names; give a table with --annotation")
        symbols = data.original.index.tolist()
    is_known = ~np.isnan(data.values)
    brightness = data.values.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    names, rows = Genes(symbols, ids, "").representatives(brightness, np.zeros(len(blank), bool))
    if not len(rows):
        raise InputError("no row measures one gene alone")
    return names, rows
