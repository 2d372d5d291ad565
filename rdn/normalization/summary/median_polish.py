"""RMA's summary (Irizarry et al. 2003), made to agree with Bioconductor's ``affy::rma``."""

from collections.abc import Iterator

import numpy as np

from rdn.arrays import Bools, Floats, Ints
from rdn.normalization.corrections.reference import row_medians
from rdn.normalization.missing_cells import median_of_known
from rdn.normalization.summary.summarize import ProbeFit, Summary

_MAX_SWEEPS = 10
_SETTLED = 0.01


def median_polish(
    batch: Floats, starts: Ints, *, missing: Bools | None = None, known: ProbeFit | None = None
) -> Summary:
    """Summarize each set by Tukey's median polish of its log intensities, less the `missing`."""
    if known:  # With the probes' effects known, a median polish is one median.
        levels = np.log2(batch) - known.affinity
        if missing is not None:
            levels[missing] = np.nan
        expression = np.empty((len(batch), len(starts) - 1), np.float32)
        for sets, members in sets_by_size(starts):
            expression[:, sets] = medians(levels[:, members])
        return Summary(expression, known)

    values, sizes = np.log2(batch.T, order="C"), np.diff(starts)
    expression = np.empty((len(sizes), len(batch)), np.float32)
    affinity, scale = np.empty(len(values), np.float32), np.empty(len(sizes))
    if missing is not None:
        values[missing.T] = np.nan
    for sets, members in sets_by_size(starts):
        expression[sets], affinity[members], scale[sets] = _polish(values[members])
    kept, converged = np.ones(len(values), np.bool_), np.ones(len(sizes), np.bool_)
    fit = ProbeFit(affinity, np.zeros_like(affinity), kept, scale, converged)
    return Summary(expression.T, fit)


def sets_by_size(starts: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The probe sets of each size, and their (sets, probes) members."""
    sizes = np.diff(starts)
    for size in np.unique(sizes):
        sets = np.flatnonzero(sizes == size)
        yield sets, starts[sets, None] + np.arange(size)


def medians(values: Floats) -> Floats:
    """Medians along the last axis, of the values that are not NaN; 0 where there are none."""
    found = row_medians(values)
    if np.isnan(values.min()):
        gaps = np.isnan(values).any(axis=-1)
        found[gaps] = median_of_known(values[gaps], default=0)
    return found


def _polish(residuals: Floats) -> tuple[Floats, Floats, Floats]:
    """Array effects, probe effects and mean absolute residuals of (sets, probes, arrays) tables."""
    sets, probes, arrays = residuals.shape
    by_probe, by_array = np.zeros((sets, probes), np.float32), np.zeros((sets, arrays), np.float32)
    spread, active = np.zeros(sets), np.arange(sets)
    for _ in range(_MAX_SWEEPS):
        shift = medians(residuals)
        residuals -= shift[:, :, None]
        by_probe[active] += shift
        shift = medians(residuals.transpose(0, 2, 1))
        residuals -= shift[:, None, :]
        by_array[active] += shift
        previous, current = spread[active], np.fmax(np.abs(residuals), 0).mean(axis=(1, 2))
        spread[active] = current
        moving = (current > 0) & (np.abs(current - previous) >= _SETTLED * current)
        active, residuals = active[moving], residuals[moving]
        if not active.size:
            break
    centre = row_medians(by_probe)[:, None]
    return by_array + centre, by_probe - centre, spread
