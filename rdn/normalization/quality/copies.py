"""Scans that are one hybridization twice: copies, files saved again, and second scans."""

import numpy as np

from rdn.arrays import Floats, Ints, blocks

# Root mean square, in log2. Dim probes of two real hybridizations differ by 0.12 or more.
_SAME, _CLOSE = 0.03, 0.09
_OF_UNRELATED = 0.6  # which is a correlation of 0.64
_OF_USUAL, _FEW_ARRAYS = 0.4, 6


def find_originals(fingerprints: Floats) -> Ints:
    """For each array, the first that is the same hybridization, which may be the array itself.

    A fingerprint holds log ratios at dim probes, which are mostly that hybridization's noise.
    """
    count, probes = fingerprints.shape
    variances, squares = fingerprints.var(axis=1), np.square(fingerprints).mean(axis=1)
    originals = np.arange(count)
    for rows in blocks(count, 256):
        products = fingerprints[rows] @ fingerprints.T / probes
        gaps = np.sqrt(np.abs(squares[rows, None] + squares - 2 * products))
        # Two quiet arrays lie close too, but their noise is unrelated.
        unrelated = np.sqrt(variances[rows, None] + variances)
        # Among a few arrays, a pair is most of the reference, and has little noise left to share.
        usual = np.median(gaps.max(axis=1)) if count < _FEW_ARRAYS else 0
        limit = np.maximum(_OF_UNRELATED * unrelated, _OF_USUAL * usual).clip(_SAME, _CLOSE)
        for linked in gaps < limit:
            joined = np.isin(originals, originals[linked])
            originals[joined] = originals[joined].min()
    return originals
