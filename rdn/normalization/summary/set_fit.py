"""The Huber fit of ``log y = log(background + 2^(level + affinity))``, one set at a time."""

from typing import NamedTuple

import numpy as np

from rdn.arrays import MAD_TO_SIGMA, Bools, Floats, Ints
from rdn.kernels import kernel
from rdn.normalization.regression.huber import HUBER_K
from rdn.normalization.regression.simd import count_within, log2, median_size

MAX_ITERATIONS = 1000
TOLERANCE = 2e-4  # log2
_CAP = 2.5  # In scales: the most that a residual adds to `squares`.


class Sets(NamedTuple):
    """A block of consecutive sets. Tables are float32, with a column for each array."""

    starts: Ints
    values: Floats  # (probes, arrays)
    trust: Floats  # (probes, arrays): what a residual is multiplied by, before it is judged
    lost: Floats  # (sets, arrays): how many values only stand in, with next to no trust
    background: Floats  # per probe
    min_scale: float  # of those products


class SetFits(NamedTuple):
    """Filled in place. `fit_sets` starts from `level` and `affinity`, and uses `kept` probes."""

    kept: Bools  # per probe
    level: Floats  # (sets, arrays)
    affinity: Floats  # per probe
    scale: Floats  # per set
    converged: Bools  # per set
    weights: Floats  # (probes, arrays): Huber's
    squares: Floats  # (sets, arrays): Σ (trust · residual)², capped
    information: Floats  # (sets, arrays): Σ (trust · share of signal)²
    influence: Floats  # (sets, arrays): Σ trust²


def start_fits(sets: Sets, affinity: Floats | None = None) -> SetFits:
    signal = np.log2(sets.values - sets.background[:, None])
    affinity = signal.mean(axis=1) if affinity is None else affinity.astype(np.float32)
    sizes = np.diff(sets.starts).astype(np.float32)
    # Along the first axis of a table, `reduceat` would keep Python's lock.
    levels = np.subtract(signal.T, affinity, order="C")
    first = sets.starts[:-1] + len(signal) * np.arange(len(levels))[:, None]
    totals = np.add.reduceat(levels.ravel(), first.ravel()).reshape(first.shape)
    level = np.divide(totals.T, sizes[:, None], order="C")
    return SetFits(
        np.ones(len(signal), np.bool_),
        level,
        affinity,
        np.zeros(len(sizes)),
        np.zeros(len(sizes), np.bool_),
        np.empty_like(signal),
        *np.empty((3, *level.shape), np.float32),
    )


def fit_sets(
    sets: Sets, fits: SetFits, chosen: Ints, *, frozen: bool = False, tolerance: float = TOLERANCE
) -> None:
    """If `frozen`, the affinities and scales stay as they are, and only the levels are fitted."""
    _fit_sets(sets, fits, chosen, MAX_ITERATIONS, tolerance, frozen)


@kernel
def _fit_sets(
    sets: Sets, fits: SetFits, chosen: Ints, max_iterations: int, tolerance: float, frozen: bool
) -> None:
    """Reweighted Gauss-Newton sweeps, over the arrays and then over the probes."""
    arrays = sets.values.shape[1]
    width = np.uint64(arrays)  # Unsigned indices need no wrap-around test, which would bar SIMD.
    for k in chosen:
        probes = np.empty(sets.starts[k + 1] - sets.starts[k], np.int64)
        count = 0
        for probe in range(sets.starts[k], sets.starts[k + 1]):
            probes[count] = probe
            count += fits.kept[probe]
        # Flat (probe, array) tables keep loops long even when there are few arrays. They share one
        # spaced-out buffer: whether a loop runs as SIMD, and so how it rounds, depends on the
        # distances between its arrays, and must not be left to the allocator.
        size = count * arrays
        work = np.empty((11, size + 256), np.float32)
        measured, floor, trust = work[0], work[1], work[2]
        share, residual, judged, leverage = work[3], work[4], work[5], work[6]
        gain, step, pull, firmness = work[7], work[8], work[9], work[10]
        for j in range(count):
            for i in range(arrays):
                measured[j * arrays + i] = sets.values[probes[j], i]
                trust[j * arrays + i] = sets.trust[probes[j], i]
                floor[j * arrays + i] = sets.background[probes[j]]

        level, affinity, limit = fits.level[k], fits.affinity, np.float32(0)
        fits.converged[k] = False
        for _ in range(max_iterations):
            for i in range(arrays):
                gain[i], pull[i], firmness[i] = np.exp2(level[i]), 0, 0
            for j in range(count):
                strength, row = np.exp2(affinity[probes[j]]), np.uint64(j) * width
                for i in range(width):
                    share[row + i] = strength * gain[i]
            for cell in range(size):
                inverse = np.float32(1) / (floor[cell] + share[cell])
                residual[cell] = log2(measured[cell] * inverse)
                judged[cell] = abs(residual[cell]) * trust[cell]
                share[cell] *= inverse
            if not frozen:
                guess, fits.scale[k] = fits.scale[k] / MAD_TO_SIGMA, sets.min_scale
                # The floor holds in most sets, and one count shows it.
                if (
                    2 * count_within(judged[:size], np.float32(sets.min_scale / MAD_TO_SIGMA))
                    <= size
                ):
                    spread = median_size(judged[:size], guess) * MAD_TO_SIGMA
                    fits.scale[k] = max(spread, sets.min_scale)
            limit = np.float32(HUBER_K * fits.scale[k])
            for cell in range(size):
                weight = trust[cell] * trust[cell] * limit / max(judged[cell], limit)
                leverage[cell] = weight * share[cell]

            for j in range(count):
                row = np.uint64(j) * width
                for i in range(width):
                    pull[i] += leverage[row + i] * residual[row + i]
                    firmness[i] += leverage[row + i] * share[row + i]
            moved = np.float32(0)
            for i in range(arrays):
                step[i] = _bounded(pull[i] / firmness[i])
                level[i] += step[i]
                moved = max(moved, abs(step[i]))
            for j in range(0 if frozen else count):
                row = np.uint64(j) * width
                probe_pull = probe_firmness = np.float32(0)
                for i in range(width):
                    probe_pull += leverage[row + i] * (residual[row + i] - share[row + i] * step[i])
                    probe_firmness += leverage[row + i] * share[row + i]
                probe_step = _bounded(probe_pull / probe_firmness)
                affinity[probes[j]] += probe_step
                moved = max(moved, abs(probe_step) / np.float32(count))  # Its effect on the set.
            if moved < tolerance:
                fits.converged[k] = True
                break

        for i in range(arrays):
            squares = information = influence = 0.0
            for j in range(count):
                cell = j * arrays + i
                fits.weights[probes[j], i] = limit / max(judged[cell], limit)
                squares += min(judged[cell], _CAP * fits.scale[k]) ** 2
                information += (trust[cell] * share[cell]) ** 2
                influence += trust[cell] ** 2
            fits.squares[k, i], fits.information[k, i] = squares, information
            fits.influence[k, i] = influence


@kernel
def _bounded(step: np.float32) -> np.float32:
    return min(max(step, np.float32(-1)), np.float32(1))
