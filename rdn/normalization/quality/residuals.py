"""How an array's probes depart from the reference array's, in ways that biology does not explain.

A gene that differs moves its whole set, so all is measured within sets. Nothing here uses the
corrections' own fits, so the same gauge can say whether they worked.
"""

from typing import Any

import numpy as np

from rdn.arrays import Floats, Ints, coarsened
from rdn.chip import Chip, dna
from rdn.kernels import kernel
from rdn.normalization.quality.bright_probes import BrightProbeGauge, lacks_positions
from rdn.normalization.quality.spatial import SpatialGauge
from rdn.normalization.regression.huber import median, robust_scale
from rdn.normalization.regression.lookups import group_sums, take
from rdn.normalization.regression.simd import logarithms
from rdn.normalization.regression.tiles import tile_of

AXES = {
    "density": np.arange(0, 16.25, 0.125) + 0.0625,  # log2 intensity
    "gc": np.arange(dna.PROBE_LENGTH + 1.0),
    "position": np.arange(12) * 50.0 + 25,  # bases from the set's most 3' probe
}
_LEVELS, _STEPS = 32, 256  # of brightness; the steps are per log2
_ENOUGH = 50_000  # probes, for a curve
_BRIGHT_SHARE = 0.25  # Only probes well above background show decay.
_FEWEST = 20  # probes, for a point of a curve
_IMAGE_SIDE = 80
_FINGERPRINT = 1024


class _Groups:
    def __init__(self, index: Ints, groups: int) -> None:
        self.index = index.astype(np.uint32)
        self.sizes = np.bincount(self.index, minlength=groups)

    def means(self, values: Floats, fewest: int = 0) -> Floats:
        """An empty group has 0, or NaN if there is a `fewest`."""
        sums = group_sums(self.index, values, len(self.sizes))
        return np.where(self.sizes >= fewest, sums / np.maximum(self.sizes, 1), np.nan).astype("f4")


class ResidualGauge:
    """Takes the readings of one array, and with `pictures` also curves and a `spatial` image.

    A fingerprint of the noise and the bright probes are taken only from an array that `is_raw`.
    """

    def __init__(
        self, reference: Floats, chip: Chip, *, is_raw: bool, spatial: bool, pictures: bool
    ) -> None:
        self._chip, self._pictures = chip, pictures
        self._log_reference = logarithms(reference)
        edges = np.quantile(self._log_reference[::8], np.linspace(0, 1, _LEVELS + 1)[1:-1] ** 0.5)
        # A table over fine steps is quicker than a search for each probe.
        steps = (self._log_reference.clip(0) * _STEPS).astype(np.intp)
        table = np.searchsorted(edges * _STEPS, np.arange(steps.max() + 1))
        self._level = table.astype(np.uint8).take(steps)
        self._some = slice(None, None, chip.n_probes // _ENOUGH + 1)
        self._levels = _Groups(self._level[self._some], _LEVELS)
        in_a_group = np.diff(chip.starts)[chip.probeset_index] > 1
        some = np.flatnonzero(in_a_group)[::4] if in_a_group.any() else np.arange(chip.n_probes)
        self._in_a_group = some.astype(np.uint32)
        self._spatial = SpatialGauge(self._log_reference, chip, is_raw=is_raw) if spatial else None

        level = chip.set_means(self._log_reference)
        has_scatter = is_raw and lacks_positions(chip)
        self._bright_probes = BrightProbeGauge(level, chip) if has_scatter else None
        placed = chip.set_means(chip.has_position.astype(np.float32)) == 1
        bright = placed & (level >= np.quantile(level, 1 - _BRIGHT_SHARE))
        self._bright = np.flatnonzero(bright[chip.probeset_index]).astype(np.uint32)
        distance = chip.three_prime_distance
        self._distance = chip.within_sets(np.minimum(distance, 600))[self._bright]
        if pictures:
            self._positions = _Groups(np.minimum(distance[self._bright] // 50, 11), 12)
            gc = np.where(chip.has_sequence, chip.gc_counts, len(AXES["gc"]))
            self._gc = _Groups(gc[self._some], len(AXES["gc"]) + 1)
        self._pairs = _dim_pairs(self._log_reference, chip) if is_raw else None

    def __call__(self, array: Floats) -> dict[str, Any]:
        logs = logarithms(array)
        ratios = logs - self._log_reference
        ratios -= np.float32(median(ratios[::16]))
        # Arrays differ in contrast, which is no fault of a place or of a probe.
        some = ratios[self._some].copy()
        by_level = self._levels.means(some.clip(-2, 2))
        set_means, deviations = np.empty(len(self._chip.probesets), np.float32), ratios
        _remove_levels_and_sets(deviations, self._level, by_level, self._chip.starts, set_means)
        noise = robust_scale(take(deviations, self._in_a_group))
        readings: dict[str, Any] = {"noise": noise}
        if self._spatial:
            damage = self._spatial(logs, deviations, noise)
            readings |= damage.measures
        if self._bright_probes:
            readings |= self._bright_probes(logs, set_means, deviations)
        if self._distance.any():
            along = take(deviations, self._bright).clip(-3, 3)
            readings["three_prime_slope"] = float(
                100 * (self._distance @ along) / (self._distance @ self._distance)
            )
        if self._pictures:
            bins = (logs[::4] * 8).clip(0, len(AXES["density"]) - 1).astype(np.intp)
            readings["density"] = (
                np.bincount(bins, minlength=len(AXES["density"])) / len(bins)
            ).astype("f4")
            step = -(-max(damage.image.shape) // _IMAGE_SIDE)
            readings["image"] = coarsened(damage.image, step)
            readings["damage"] = coarsened(damage.tiles.astype(np.float32), step) > 0
            if self._chip.has_sequence.any():
                readings["gc"] = self._gc.means(some, _FEWEST)[:-1]
            if self._distance.any():
                readings["position"] = self._positions.means(
                    take(deviations, self._bright), _FEWEST
                )
        if self._pairs is not None:
            sets = self._chip.probeset_index[self._pairs]
            first, second = deviations[self._pairs] + set_means[sets]
            readings["fingerprint"] = ((first - second) / np.float32(2**0.5)).clip(-1, 1)
        return readings


@kernel
def _remove_levels_and_sets(
    values: Floats, level: Ints, by_level: Floats, starts: Ints, set_means: Floats
) -> None:
    """Subtract, in place, each level's value and then each set's mean, which `set_means` gets."""
    for probe in range(len(values)):
        values[probe] -= by_level[level[probe]]
    for k in range(len(set_means)):
        first, end, total = np.uint64(starts[k]), np.uint64(starts[k + 1]), np.float32(0)
        for probe in range(first, end):
            total += values[probe]
        set_means[k] = mean = total / np.float32(end - first)
        for probe in range(first, end):
            values[probe] -= mean


def _dim_pairs(log_reference: Floats, chip: Chip) -> Ints:
    """Dim probes that lie side by side, so that a gradient or blemish cancels in each pair."""
    dim = chip.cell_probes[log_reference[chip.cell_probes] <= np.quantile(log_reference[::8], 0.3)]
    dim = np.sort(tile_of(chip.x[dim], chip.y[dim])[0] * chip.n_probes + dim) % chip.n_probes
    first = np.linspace(0, len(dim) - 2, _FINGERPRINT).astype(int)
    return dim[[first, first + 1]]
