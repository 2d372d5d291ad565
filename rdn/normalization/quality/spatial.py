"""Damage that has a place on the chip: patches, scratches, speckles and gradients."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, grey_opening, label, maximum_filter, uniform_filter

from rdn.arrays import Bools, Floats, Ints
from rdn.chip import Chip
from rdn.normalization.quality.measures import LIMITS
from rdn.normalization.regression.huber import median, robust_scale
from rdn.normalization.regression.tiles import group_sums, tile_of

_BLEMISH = 0.4  # log2
_CLIP = 3  # log2; no probe counts for more
_SURE = 4  # standard deviations
_WINDOW = 5  # tiles a side; a patch fills most of one, and a scratch does not
_MOST = 0.65
_SHORTEST_SCRATCH = 12  # tiles
_WIDEST_SCRATCH = 3.5  # tiles
_SPECKLE = 2.0  # log2
_SPECKLES_IN_A_TILE = 3
_BRIGHT_SHARE, _SAMPLED = 0.25, 2**16
_SURFACE_STEPS = 6
_SURFACE_TOLERANCE = 0.005  # log2
_SURFACE_TILES = 2000
_RIDGE = 1e-6 * np.eye(6)
_SURFACE_REACH = 3  # robust standard deviations


class Damage(NamedTuple):
    measures: dict[str, float]
    image: Floats  # each tile's mean residual; NaN if it has no probes
    tiles: Bools  # those in a patch, a scratch or a field of speckles


class SpatialGauge:
    """Finds the damage on one array, from its residuals.

    Where most arrays share a blemish, the reference array has it too, and hides it.

    The reference's own probes show that: over a whole window, they do not all depart from their
    probe sets in one direction. There, each array is judged by its own probes likewise.
    So is an array that departs from the reference by a gradient, if it is the flatter of the two.
    """

    def __init__(self, log_reference: Floats, chip: Chip) -> None:
        tile, self._shape = tile_of(chip.x, chip.y)
        self._tile, self._chip = tile.astype(np.uint32), chip
        self._log_reference = log_reference
        self._sizes = np.bincount(tile, minlength=np.prod(self._shape)).reshape(self._shape)
        self._used = self._sizes > 0
        edge = np.quantile(log_reference[::8], 1 - _BRIGHT_SHARE)
        self._bright = np.flatnonzero(log_reference >= edge)[:: len(tile) // _SAMPLED + 1]
        self._bright_tiles = (np.cumsum(self._used) - 1)[tile[self._bright]]
        y, x = (np.argwhere(self._used) / np.array(self._shape) - 0.5).T
        self._surface = np.array([x**0, x, y, x * x, x * y, y * y])

        own = self._own_image(log_reference)
        limit = max(_BLEMISH, _SURE * robust_scale(own[self._used]))
        self._doubtful = _near(_patches(np.abs(own) > limit), 2 * _WINDOW - 1)

    def __call__(self, logs: Floats, residuals: Floats, noise: float) -> Damage:
        """`logs` and `residuals` are per probe, and `noise` is the latter's standard deviation."""
        image = self._tile_means(residuals)
        if self._doubtful.any():
            image = np.where(self._doubtful, self._own_image(logs), image)
        trend = self._trend(image[self._used])
        off = self._off(image, trend, noise)

        evenly, specks = self._without_speckles(image, residuals, noise)
        shifted = self._off(evenly, trend, noise)

        beside_patches = _near(_patches(shifted > _BLEMISH / 2), _WINDOW)
        length, scratches = _scratches((off > _BLEMISH / 2) & ~beside_patches)
        is_speckled, beside_scratches = specks >= _SPECKLES_IN_A_TILE, _near(scratches, 3)
        on_them, elsewhere = (
            (is_speckled & scratches).sum(),
            (is_speckled & ~beside_scratches).sum(),
        )
        if elsewhere > on_them > scratches.sum() / 3:  # In a field of speckles, some lie in a row.
            length, scratches[:], beside_scratches[:] = 0.0, False, False

        large = _patches(marked := shifted > _BLEMISH)
        speckles = is_speckled & ~beside_scratches & ~_near(large, 3)
        patches = (large | (_squares(marked) & ~beside_scratches)) & ~speckles

        damaged = patches | scratches | speckles
        measures = {
            "blemished_share": float(self._sizes[patches].sum() / len(residuals)),
            "scratch_length": length,
            "speckled_share": float(specks[speckles].sum() / len(residuals)),
            "gradient": self._gradient(trend, residuals, damaged),
        }
        if LIMITS["gradient"].is_passed(measures["gradient"]):
            own = self._own_gradient(logs, damaged)
            if own < self._own_gradient(self._log_reference, damaged):
                measures["gradient"] = min(own, measures["gradient"])
        picture = np.where(self._used, image, np.nan).astype(np.float32)
        return Damage(measures, picture, damaged)

    def _gradient(self, trend: Floats, residuals: Floats, damaged: Bools) -> float:
        """The trend's span. Dim probes are mostly optical background, and show only part of it."""
        low, high = np.sort(trend)[[len(trend) // 50, -1 - len(trend) // 50]]
        is_whole = ~(damaged | self._doubtful)[self._used][self._bright_tiles]
        shape = (trend - trend.mean())[self._bright_tiles] * is_whole
        gain = shape @ residuals[self._bright].clip(-_CLIP, _CLIP) / max(shape @ shape, 1e-12)
        return float((high - low) * max(gain, 1))

    def _own_gradient(self, logs: Floats, damaged: Bools) -> float:
        """The gradient with no reference. Affinities alone make one of about 0.2 on real chips."""
        within = self._chip.within_sets(logs)
        return self._gradient(self._trend(self._tile_means(within)[self._used]), within, damaged)

    def _without_speckles(
        self, image: Floats, residuals: Floats, noise: float
    ) -> tuple[Floats, Floats]:
        """The image less its speckles, and each tile's number of very bright probes.

        A patch shifts all its cells, while speckles leave those between them as they were.
        """
        bright = np.flatnonzero(residuals > max(_SPECKLE, _SURE * noise))
        specks = self._tile_sums(bright, np.ones(len(bright), np.float32))
        rest = image * self._sizes - self._tile_sums(bright, residuals[bright].clip(max=_CLIP))
        is_mixed = (specks < _MOST * self._sizes) & ~self._doubtful
        return np.where(is_mixed, rest / np.maximum(self._sizes - specks, 1), image), specks

    def _off(self, image: Floats, trend: Floats, noise: float) -> Floats:
        """How far each tile stands off the trend; 0 where its noise could do that."""
        off = np.zeros(self._shape)
        off[self._used] = np.abs(image[self._used] - trend)
        return off * (off * np.sqrt(self._sizes) > _SURE * noise)

    def _tile_sums(self, probes: Ints | slice, values: Floats) -> Floats:
        return group_sums(self._tile[probes], values, self._sizes.size).reshape(self._shape)

    def _tile_means(self, values: Floats) -> Floats:
        return self._tile_sums(slice(None), values.clip(-_CLIP, _CLIP)) / np.maximum(self._sizes, 1)

    def _own_image(self, logs: Floats) -> Floats:
        """The image with no reference, smoothed until the probes' affinities cancel."""
        image = self._tile_means(self._chip.within_sets(logs))
        sums, sizes = (uniform_filter(self._sizes * each, _WINDOW) for each in (image, 1.0))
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
    return maximum_filter(marked, size) if marked.any() else np.zeros_like(marked)


def _patches(marked: Bools) -> Bools:
    """The marked tiles of every window that is mostly marked."""
    if np.count_nonzero(marked) < _WINDOW:
        return np.zeros_like(marked)
    full = uniform_filter(marked.astype(np.float32), _WINDOW) > _MOST
    return marked & _near(full, _WINDOW)


def _squares(marked: Bools) -> Bools:
    """The marked tiles that belong to a square of four."""
    return grey_opening(marked, 2) if np.count_nonzero(marked) >= 4 else np.zeros_like(marked)


def _scratches(marked: Bools) -> tuple[float, Bools]:
    """The longest thin run of marked tiles, over the chip's width; and all the long ones' tiles."""
    if np.count_nonzero(marked) < _SHORTEST_SCRATCH / 2:
        return 0.0, np.zeros_like(marked)
    runs, _ = label(marked, np.ones((3, 3)))
    areas = np.bincount(runs.ravel())
    lengths = np.zeros(len(areas))
    for run, box in enumerate(find_objects(runs), 1):
        if areas[run] >= _SHORTEST_SCRATCH / 2:
            lengths[run] = np.hypot(*(side.stop - side.start for side in box))
    lengths *= (lengths >= _SHORTEST_SCRATCH) & (areas <= _WIDEST_SCRATCH * lengths)
    return float(lengths.max() / marked.shape[1]), lengths[runs] > 0
