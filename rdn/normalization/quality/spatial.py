"""Damage that has a place on the chip: patches, rings, scratches, speckles and gradients."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from rdn.arrays import Bools, Floats, quantiles
from rdn.chip import Chip
from rdn.normalization.corrections.location import BOX, BoxMedian
from rdn.normalization.quality.measures import LIMITS
from rdn.normalization.quality.surface import Surface
from rdn.normalization.regression.huber import median, robust_scale
from rdn.normalization.regression.lookups import take

_BLEMISH = 0.4  # log2
_CLIP = 3  # log2; no probe counts for more
_SURE = 4  # standard deviations
_WINDOW = 5  # tiles a side; a patch fills most of one, and a scratch does not
_MOST = 0.65
_SHORTEST_SCRATCH = 12  # tiles
_WIDEST_SCRATCH = 3.5  # tiles
_SPECKLE = 2.0  # log2
_SPECKLES_IN_A_TILE = 3
_UNEVEN = 0.11  # log2; the standard deviation of what neighbouring cells share
_UNEVEN_AFTER = 0.6  # of the noise. A quiet array must lose more of it to count as corrected.
_FRINGE = 1 / 3  # of that variance, out to which an uneven area reaches
_SPECKLED_TILES = 0.05  # An uneven area with a larger share of these is a field of speckles.
_BRIGHT_SHARE, _SAMPLED = 0.25, 2**16
_SURFACE_STEPS = 6
_SURFACE_TOLERANCE = 0.005  # log2
_SURFACE_TILES = 2000
_RIDGE = 1e-6 * np.eye(6)
_SURFACE_REACH = 3  # robust standard deviations


class Damage(NamedTuple):
    measures: dict[str, float]
    image: Floats  # each tile's mean residual; NaN if it has no probes
    tiles: Bools  # those in a patch, an uneven area, a scratch or a field of speckles


class SpatialGauge:
    """Finds the damage on one array, from its residuals.

    Where most arrays share a blemish, the reference array has it too, and hides it.

    The reference's own probes show that: over a whole window, they do not all depart from their
    probe sets in one direction. There, each array is judged by its own probes likewise.
    So is an array that departs from the reference by a gradient, if it is the flatter of the two.
    """

    def __init__(self, log_reference: Floats, chip: Chip, *, is_raw: bool) -> None:
        self._cells = cells = Surface(chip)
        self._chip, self._log_reference, self._is_raw = chip, log_reference, is_raw
        self._sizes, self._used = cells.sizes, cells.sizes > 0
        edge = np.quantile(log_reference[::8], 1 - _BRIGHT_SHARE)
        bright = np.flatnonzero(log_reference[cells.probes] >= edge)
        self._bright = bright[:: len(cells.probes) // _SAMPLED + 1]
        self._bright_tiles = (np.cumsum(self._used) - 1)[cells.tile[self._bright]]
        pairs = scipy.ndimage.uniform_filter(cells.pairs, BOX, mode="constant") * BOX**2
        self._root_pairs = np.sqrt(np.maximum(pairs, 1))  # in the box around each tile
        self._box_median = BoxMedian(*np.nonzero(self._used)[::-1], coarse=True)
        y, x = (np.argwhere(self._used) / np.array(cells.shape) - 0.5).T
        self._surface = np.array([x**0, x, y, x * x, x * y, y * y])

        self._doubtful = self._shifted_tiles(chip.within_sets(log_reference)[cells.probes])
        if self._doubtful.any():
            self._doubtful = self._shifted_tiles(self._own_residuals(log_reference))

    def __call__(self, logs: Floats, residuals: Floats, noise: float) -> Damage:
        """`logs` and `residuals` are per probe, and `noise` is the latter's standard deviation."""
        residuals = take(residuals, self._cells.probes).clip(-_CLIP, _CLIP)
        damage = self._examine(logs, residuals, noise)
        if any(name in LIMITS and LIMITS[name].is_passed(v) for name, v in damage.measures.items()):
            # Most arrays show nothing, and are spared the work of ruling out their sequences.
            residuals = self._cells.without_sequence(residuals, _SURE * noise)
            damage = self._examine(logs, residuals, noise)
        return damage

    def _examine(self, logs: Floats, residuals: Floats, noise: float) -> Damage:
        image = self._cells.means(residuals)
        unevenness = self._unevenness(image, residuals, noise) * ~self._doubtful
        if self._doubtful.any():
            image = np.where(self._doubtful, self._smoothed(self._own_residuals(logs)), image)
        trend = self._trend(image[self._used])
        off = self._off(image, trend, noise)

        evenly, specks = self._without_speckles(image, residuals, noise)
        shifted, is_speckled = self._off(evenly, trend, noise), specks >= _SPECKLES_IN_A_TILE
        uneven = _uneven_areas(unevenness, is_speckled)

        beside_patches = _near(_patches(shifted > _BLEMISH / 2), _WINDOW)
        uneven |= _closed_rings((shifted > _BLEMISH / 2) & ~beside_patches & ~is_speckled)
        length, scratches = _scratches((off > _BLEMISH / 2) & ~beside_patches & ~uneven)
        beside_scratches = _near(scratches, 3)
        on_them = (is_speckled & scratches).sum()
        elsewhere = (is_speckled & ~beside_scratches).sum()
        if elsewhere > on_them > scratches.sum() / 3:  # In a field of speckles, some lie in a row.
            length, scratches[:], beside_scratches[:] = 0.0, False, False

        large = _patches(marked := shifted > _BLEMISH)
        speckles = is_speckled & ~beside_scratches & ~_near(large, 3)
        patches = (large | (_squares(marked) & ~beside_scratches)) & ~speckles
        uneven &= ~_near(large, _WINDOW)  # The edge of a patch is uneven too.

        damaged = patches | uneven | scratches | speckles
        measures = {
            "blemished_share": float(self._sizes[patches | uneven].sum() / len(residuals)),
            "uneven_share": float(self._sizes[uneven].sum() / len(residuals)),
            "scratch_length": length,
            "speckled_share": float(specks[speckles].sum() / len(residuals)),
            "gradient": self._gradient(trend, residuals, damaged),
        }
        if LIMITS["gradient"].is_passed(measures["gradient"]):
            own = self._gradient(*self._own_trend(logs), damaged)
            if own < self._gradient(*self._reference_trend, damaged):
                measures["gradient"] = min(own, measures["gradient"])
        picture = np.where(self._used, image, np.nan).astype(np.float32)
        return Damage(measures, picture, damaged)

    def _unevenness(self, image: Floats, residuals: Floats, noise: float) -> Floats:
        """Around each tile, the covariance of neighbouring cells, over the limit on it.

        The bright and dark rings of a bubble cancel in a mean. Unlike noise, they move neighbours
        alike; and unlike a scratch, they do so in most tiles of a box.
        """
        cells, level = self._cells, self._medians(image)
        least = _UNEVEN if self._is_raw else min(_UNEVEN, _UNEVEN_AFTER * noise)
        limit = np.maximum(least**2, 2 * _SURE * noise**2 / self._root_pairs)
        covariance = cells.neighbour_products(residuals) - 2 * level * image + level**2
        excess = self._medians(covariance / limit)
        excess -= quantiles(excess[self._used], 0.25)
        # Where a whole box is shifted, neighbours that are alike follow that shift alike.
        return excess / np.maximum(level**2 / limit, 1)

    def _medians(self, image: Floats) -> Floats:
        """The median of the box of tiles around each."""
        medians = np.zeros(image.shape)
        medians[self._used] = self._box_median(image[self._used])
        return medians

    def _gradient(self, trend: Floats, residuals: Floats, damaged: Bools) -> float:
        """The trend's span. Dim probes are mostly optical background, and show only part of it."""
        low, high = np.sort(trend)[[len(trend) // 50, -1 - len(trend) // 50]]
        is_whole = ~(damaged | self._doubtful)[self._used][self._bright_tiles]
        shape = (trend - trend.mean())[self._bright_tiles] * is_whole
        gain = shape @ residuals[self._bright] / max(shape @ shape, 1e-12)
        return float((high - low) * max(gain, 1))

    def _own_trend(self, logs: Floats) -> tuple[Floats, Floats]:
        """The trend and the residuals with no reference. Affinities alone make a span of 0.2."""
        within = self._own_residuals(logs)
        return self._trend(self._cells.means(within)[self._used]), within

    @cached_property
    def _reference_trend(self) -> tuple[Floats, Floats]:
        return self._own_trend(self._log_reference)

    def _without_speckles(
        self, image: Floats, residuals: Floats, noise: float
    ) -> tuple[Floats, Floats]:
        """The image less its speckles, and each tile's number of very bright probes.

        A patch shifts all its cells, while speckles leave those between them as they were.
        """
        bright = np.flatnonzero(residuals > max(_SPECKLE, _SURE * noise))
        specks = self._cells.sums(np.ones(len(bright), np.float32), bright)
        rest = image * self._sizes - self._cells.sums(residuals[bright], bright)
        is_mixed = (specks < _MOST * self._sizes) & ~self._doubtful
        return np.where(is_mixed, rest / np.maximum(self._sizes - specks, 1), image), specks

    def _off(self, image: Floats, trend: Floats, noise: float) -> Floats:
        """How far each tile stands off the trend; 0 where its noise could do that."""
        off = np.zeros(image.shape)
        off[self._used] = np.abs(image[self._used] - trend)
        return off * (off * np.sqrt(self._sizes) > _SURE * noise)

    def _own_residuals(self, logs: Floats) -> Floats:
        """Each cell against its probe set, with no reference array."""
        within = take(self._chip.within_sets(logs), self._cells.probes)
        return self._cells.without_sequence(within.clip(-_CLIP, _CLIP), _CLIP)

    def _shifted_tiles(self, own_residuals: Floats) -> Bools:
        """The tiles in and around patches that an array shows by itself."""
        image = self._smoothed(own_residuals)
        limit = max(_BLEMISH, _SURE * robust_scale(image[self._used]))
        return _near(_patches(np.abs(image) > limit), 2 * _WINDOW - 1)

    def _smoothed(self, own_residuals: Floats) -> Floats:
        """Means over whole windows, in which the probes' affinities cancel."""
        image = self._cells.means(own_residuals)
        sums, sizes = (
            scipy.ndimage.uniform_filter(self._sizes * each, _WINDOW) for each in (image, 1.0)
        )
        return sums / np.maximum(sizes, 1)

    def _trend(self, values: Floats) -> Floats:
        """A quadratic surface. It starts flat and ignores far tiles, or a patch would tilt it."""
        some = slice(None, None, len(values) // _SURFACE_TILES + 1)
        surface, values = self._surface[:, some].copy(), values[some]
        weights, sizes = np.eye(len(surface))[0] * median(values), self._sizes[self._used][some]
        for _ in range(_SURFACE_STEPS):
            left = values - weights @ surface
            reach = max(_SURFACE_REACH * robust_scale(left), _BLEMISH / 2)
            weighted = surface * (sizes * np.maximum(1 - np.square(left / reach), 0) ** 2)
            step = np.linalg.solve(weighted @ surface.T + _RIDGE, weighted @ left)
            weights += step
            if np.abs(step @ surface).max() < _SURFACE_TOLERANCE:
                break
        return weights @ self._surface


def _near(marked: Bools, size: int) -> Bools:
    """The tiles that share a window with a marked one. Most arrays have none."""
    return scipy.ndimage.maximum_filter(marked, size) if marked.any() else np.zeros_like(marked)


def _patches(marked: Bools) -> Bools:
    """The marked tiles of every window that is mostly marked."""
    if np.count_nonzero(marked) < _WINDOW:
        return np.zeros_like(marked)
    full = scipy.ndimage.uniform_filter(marked.astype(np.float32), _WINDOW) > _MOST
    return marked & _near(full, _WINDOW)


def _squares(marked: Bools) -> Bools:
    """The marked tiles that belong to a square of four."""
    return (
        scipy.ndimage.grey_opening(marked, 2)
        if np.count_nonzero(marked) >= 4
        else np.zeros_like(marked)
    )


def _uneven_areas(unevenness: Floats, is_speckled: Bools) -> Bools:
    """The connected areas with most of a box beyond the limit, unless speckles make them so."""
    if unevenness.max() <= 1:
        return np.zeros_like(is_speckled)
    areas, _ = scipy.ndimage.label(unevenness > _FRINGE)
    sizes, beyond, speckled = (
        np.bincount(areas.ravel(), each.ravel())
        for each in (areas > 0, unevenness > 1, is_speckled)
    )
    return ((beyond > _MOST * BOX**2) & (speckled < _SPECKLED_TILES * sizes))[areas]


def _closed_rings(marked: Bools) -> Bools:
    """The runs of marked tiles that enclose a window of others, as a bubble's outline does."""
    if np.count_nonzero(marked) < 4 * _WINDOW:
        return np.zeros_like(marked)
    gaps, _ = scipy.ndimage.label(
        np.pad(~marked, 1, constant_values=True)
    )  # The first is the outside.
    holes = gaps[1:-1, 1:-1] > 1
    if np.count_nonzero(holes) < _WINDOW**2:
        return np.zeros_like(marked)
    shapes, _ = scipy.ndimage.label(marked | holes, np.ones((3, 3)))
    return marked & np.isin(shapes, shapes[scipy.ndimage.grey_opening(holes, _WINDOW)])


def _scratches(marked: Bools) -> tuple[float, Bools]:
    """The longest thin run of marked tiles, over the chip's width; and all the long ones' tiles."""
    if np.count_nonzero(marked) < _SHORTEST_SCRATCH / 2:
        return 0.0, np.zeros_like(marked)
    runs, _ = scipy.ndimage.label(marked, np.ones((3, 3)))
    areas = np.bincount(runs.ravel())
    lengths = np.zeros(len(areas))
    for run, box in enumerate(scipy.ndimage.find_objects(runs), 1):
        if areas[run] >= _SHORTEST_SCRATCH / 2:
            lengths[run] = np.hypot(*(side.stop - side.start for side in box))
    lengths *= (lengths >= _SHORTEST_SCRATCH) & (areas <= _WIDEST_SCRATCH * lengths)
    return float(lengths.max() / marked.shape[1]), lengths[runs] > 0
