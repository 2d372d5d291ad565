"""How far a sample lies from every cell of samples."""

import numpy as np

from rdn.arrays import MAD_TO_SIGMA, Floats, Ints

# Standard deviations of the natural log of distances. The usual one counts as a few samples.
_USUAL_SPREAD, _USUAL_WEIGHT = 0.12, 3
_DOUBT = 0.35  # The least one is this over the root of the number of samples.
# Distances have a long tail, so among many samples the furthest good one lies further out.
_MANY, _TAIL = 20, 0.12
_SUSPECT = 2.5  # A sample with such a score can hide an outlier.


def remoteness(distance: Floats, cells: Ints) -> Floats:
    """The modified z-score of a sample's log median distance to the cell that it fits best.

    Three or more suspects of a cell that lie nearest to each other are a cell of their own. Noisy
    samples lie nearest to sound ones. They would hide each other, so only the mildest of them
    helps to set the scale.
    """
    scores = _scores(distance, cells)
    suspects = np.flatnonzero((scores > _SUSPECT) & (cells >= 0))
    if len(suspects) < 2:
        return scores
    neighbours = np.argsort(distance[suspects], axis=1)[:, 1:3]
    is_alike = np.isin(neighbours, suspects) & (cells[neighbours] == cells[suspects, None])
    noisy = suspects[~is_alike[:, 0]]
    cells = cells.copy()
    cells[suspects[is_alike.all(axis=1)]] += cells.max() + 1
    cells[noisy[np.argsort(scores[noisy])[1:]]] = -1
    return _scores(distance, cells)


def _scores(distance: Floats, cells: Ints) -> Floats:
    """Each cell is judged on its own scale: tumours lie further apart than normal samples do."""
    typical = median_distances(distance, cells)
    ratios = []
    for cell in np.flatnonzero(np.bincount(cells + 1)[1:] >= 2):
        logs = np.log(typical[:, cell] + 1e-9)
        ratios.append((cells == cell, logs - np.median(logs[cells == cell])))
    if not ratios:
        return np.zeros(len(cells))
    # A cell of two, or the nearest pair of three, shows no spread: it is its own median.
    seen = np.abs(np.concatenate([ratio[members] for members, ratio in ratios]))
    seen = seen[seen > 0]
    pooled = np.median(np.append(seen, [_USUAL_SPREAD / MAD_TO_SIGMA] * _USUAL_WEIGHT))
    # A few samples can agree closely by chance, and thousands of genes make any gap significant.
    least = _DOUBT / np.sqrt(len(seen) + _USUAL_WEIGHT)
    scores = [
        ratio / max(max(np.median(np.abs(ratio[members])), pooled) * MAD_TO_SIGMA, least)
        for members, ratio in ratios
    ]
    return np.min(scores, axis=0) / (1 + _TAIL * max(np.log(len(distance) / _MANY), 0))


def median_distances(distance: Floats, cells: Ints) -> Floats:
    """(samples, cells): the median distance to a cell's *other* members; infinite if it has none.

    Of an even number, the lower middle one: among three samples, one outlier must not count.
    """
    medians = np.full((len(cells), cells.max() + 1), np.inf)
    for cell in np.unique(cells[cells >= 0]):
        members = cells == cell
        ordered, others = np.sort(distance.compress(members, axis=1)), members.sum() - members
        middle = ordered[np.arange(len(cells)), members + (others - 1) // 2]
        medians[:, cell] = np.where(others > 0, middle, np.inf)
    return medians
