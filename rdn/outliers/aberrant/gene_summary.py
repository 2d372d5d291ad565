"""Each gene over the samples of a fit, so that a new sample's columns mean the same."""

from dataclasses import dataclass

import numpy as np

from rdn.arrays import Floats
from rdn.outliers.aberrant.observations import Observations, Predictions, gene_blocks, row_means


@dataclass(frozen=True)
class GeneSummary:
    mean_raw: Floats
    typical_expected: Floats
    mean_corrected: Floats
    change_mean: Floats
    change_sd: Floats
    # The line that takes an expected value to the scale of the signal; empty without one.
    signal_intercept: Floats
    signal_slope: Floats


def fold_changes(values: Floats, expected: Floats, is_counts: bool) -> Floats:
    return np.log2((values + 1) / (expected + 1)) if is_counts else values - expected


def corrected(values: Floats, expected: Floats, typical: Floats, is_counts: bool) -> Floats:
    """The values as they would be if every sample had its gene's `typical` expected value."""
    if is_counts:
        return values / np.maximum(expected, 0.5) * typical
    return values - expected + typical


def summarize_genes(cohort: Observations, predictions: Predictions) -> GeneSummary:
    parts = [
        _moments(cohort.values[block], predictions.expected[block], cohort.is_counts)
        for block in gene_blocks(cohort.values)
    ]
    line = np.zeros((2, 0))
    if (signal := cohort.signal) is not None:
        ordinary = (predictions.p_values > 1e-3) & ~np.isnan(signal)
        level, signal_level = row_means(cohort.values, ordinary), row_means(signal, ordinary)
        centred = cohort.values - level[:, None]
        slope = row_means(centred * signal, ordinary) / (row_means(centred**2, ordinary) + 1e-9)
        line = np.array([signal_level - slope * level, slope])
    return GeneSummary(*np.hstack(parts), *line)


def _moments(values: Floats, expected: Floats, is_counts: bool) -> Floats:
    if is_counts:
        typical = np.exp(np.log(np.maximum(expected, 0.5)).mean(axis=1, dtype=float))
    else:
        typical = expected.mean(axis=1, dtype=float)
    change = fold_changes(values, expected, is_counts)
    change_mean, known = row_means(change), np.count_nonzero(~np.isnan(values), axis=1)
    variance = row_means(np.square(change - change_mean[:, None])) * known / (known - 1).clip(1)
    mean_corrected = row_means(corrected(values, expected, typical[:, None], is_counts))
    spread = np.maximum(np.sqrt(variance), 1e-12)
    return np.array([row_means(values), typical, mean_corrected, change_mean, spread])
