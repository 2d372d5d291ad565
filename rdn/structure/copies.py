"""Columns of a matrix that are one measurement twice, as they stand, rounded or scaled anew."""

import numpy as np

from rdn.arrays import Floats, Ints, connected_parts
from rdn.structure.distances import centred, some_genes

_FEWEST_GENES = 10  # Among fewer, two samples can agree by chance.
# Differences between two samples, as a share of the spread of the genes' levels. Rounding stays
# under the first. Two hybridizations of one RNA are above the second.
_ROUNDING, _CLOSE = 0.005, 0.04
_OF_USUAL = 0.02  # of the squared distance between neighbours


def find_originals(values: Floats, between: Floats) -> Ints:
    """For each sample, the first one that it is a copy of, or else itself."""
    originals, genes = np.arange(len(values)), values.shape[1]
    if genes < _FEWEST_GENES:
        return originals
    brightness = centred(values[:, some_genes(genes)])[0].mean(axis=1)
    squares = np.square(between) / genes - np.square(brightness - brightness[:, None])
    variance = np.nanvar(values[:, some_genes(genes)])
    is_same = squares <= _ROUNDING**2 * variance
    if is_same.all():  # Nothing shows how far apart distinct samples lie.
        is_same = between == 0
    else:
        nearest = squares.min(axis=1, where=~is_same, initial=np.inf)
        usual = np.quantile(nearest, 0.5, method="lower")
        is_same = squares <= min(_OF_USUAL * usual, _CLOSE**2 * variance)
    for part in connected_parts(is_same) if is_same.sum() > len(values) else ():
        originals[part] = part[0]
    return originals
