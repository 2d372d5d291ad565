"""Location correction: removing what a probe shares with its neighbours on the chip."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Floats, Ints, at_least
from rdn.kernels import kernel
from rdn.normalization.corrections.stage import Corrector, StageInput, reporting_size
from rdn.normalization.regression.huber import robust_scale
from rdn.normalization.regression.lookups import put, take
from rdn.normalization.regression.simd import logarithms, powers

BOX = 9
_BLEMISH = 1.5  # in standard deviations of one probe
_MARGIN = BOX // 2
# Residuals are ranked as short integers, many to a SIMD register. These are their steps, in log2.
_RESOLUTIONS = {np.int16: np.float32(2**-11), np.int8: np.float32(2**-5)}
_LANES = 64  # Rows are padded to a multiple of this, so that no scalar loop has to finish them.

Shorts = NDArray[np.int16 | np.int8]


class BoxMedian:
    """The median of the probes in the 9×9 box around each probe.

    Empty cells and the border only shrink the count. The result is exact to 0.00025 within ±16
    or, if `coarse`, to 0.016 within ±4.
    """

    def __init__(self, x: Ints, y: Ints, *, coarse: bool = False) -> None:
        self._type = np.int8 if coarse else np.int16
        self._empty = np.iinfo(self._type).max
        width = -(-(int(x.max()) + 1) // _LANES) * _LANES
        self._shape = (int(y.max()) + 1 + 2 * _MARGIN, width + 2 * _MARGIN)
        self._cells = (y * np.intp(width) + x).astype(np.uint32)
        padded = np.ravel_multi_index((y + _MARGIN, x + _MARGIN), self._shape)
        self._padded_cells = padded.astype(np.uint32)
        occupied = np.zeros(self._shape, self._type)
        occupied.ravel()[self._padded_cells] = 1
        self._row_used = np.count_nonzero(occupied, axis=1) > 0
        self._counts: Shorts = occupied
        for axis in (0, 1):
            boxes = np.lib.stride_tricks.sliding_window_view(self._counts, BOX, axis)
            self._counts = np.einsum("yxb->yx", boxes, order="C")

    def __call__(self, values: Floats) -> Floats:
        empty, resolution = self._empty, _RESOLUTIONS[self._type]
        image = np.full(self._shape, empty, self._type)
        steps = np.rint(values / resolution).clip(-empty, empty - 1)
        put(steps.astype(self._type), self._padded_cells, image.ravel())
        medians = np.empty(self._counts.shape, np.float32)
        _box_medians(image, self._row_used, self._counts, medians)
        return take(medians, self._cells) * resolution


class LocationCorrection:
    """Divides out each array's local deviation from the `reference` array.

    Parameters
    ----------
    blemishes_only
        Act only where a box's median is large. Elsewhere it is mostly its own sampling noise, which
        would be added to every probe. For when a smoother correction follows.
    coarse
        Work only as exactly as a blemish needs, which is several times quicker.
    """

    def __init__(
        self,
        reference: Floats,
        *,
        x: Ints,
        y: Ints,
        optical: float = 0.0,
        blemishes_only: bool = False,
        coarse: bool = False,
    ) -> None:
        self._optical = np.float32(optical)
        self._reference = np.maximum(reference - self._optical, 1)
        self._box_median = BoxMedian(x, y, coarse=coarse)
        self._blemishes_only = blemishes_only
        self._log2: Callable[[Floats], Floats] = logarithms if coarse else np.log2
        self._exp2: Callable[[Floats], Floats] = powers if coarse else np.exp2

    def __call__(self, array: Floats) -> tuple[Floats, Floats]:
        """The corrected array, and the effect ``λ`` that was removed, in log2."""
        signal = at_least(array - self._optical, 1)
        log_ratios = self._log2(signal / self._reference)
        effect = self._box_median(log_ratios)
        if self._blemishes_only:
            threshold = np.float32(_BLEMISH * robust_scale(log_ratios[::4] - effect[::4])) ** 2
            effect *= 1 - threshold / at_least(np.square(effect), threshold)
        return at_least(self._optical + signal * self._exp2(-effect), 1), effect


@kernel
def _box_medians(
    image: Shorts, row_used: NDArray[np.bool_], counts: Shorts, medians: Floats
) -> None:
    """Find each median one bit at a time, by counting smaller values, a whole row at once."""
    height, width = counts.shape
    # With `numpy.iinfo` here, loading this kernel would import scipy.linalg.
    short, top_bit = image.dtype.type, 8 * image.itemsize - 1
    lower = np.empty(width, image.dtype)
    upper = np.empty(width, image.dtype)
    trial = np.empty(width, image.dtype)
    below = np.empty(width, image.dtype)
    for y in range(height):
        if not row_used[y + _MARGIN]:
            continue
        count = counts[y]
        for x in range(width):
            lower[x], upper[x] = -(1 << top_bit), (1 << top_bit) - 1
        for bit in range(top_bit, -2, -1):  # The last counts those up to the lower median.
            for x in range(width):
                trial[x], below[x] = lower[x] + (1 << max(bit, 0)), 0
            for dy in range(BOX):
                if row_used[y + dy]:
                    row = image[y + dy]
                    for x in range(width):
                        smaller = below[x]
                        for dx in range(BOX):
                            smaller = short(smaller + short(row[x + dx] < trial[x]))
                        below[x] = smaller
            if bit >= 0:
                for x in range(width):
                    lower[x] += (2 * below[x] < count[x]) << bit
        for dy in range(BOX):
            if row_used[y + dy]:
                row = image[y + dy]
                for x in range(width):
                    above = upper[x]
                    for dx in range(BOX):
                        above = min(above, row[x + dx] if row[x + dx] > lower[x] else above)
                    upper[x] = above
        for x in range(width):
            medians[y, x] = lower[x] + (2 * below[x] == count[x]) * (upper[x] - lower[x]) / 2


def make_stage(given: StageInput, *, blemishes_only: bool, coarse: bool) -> Corrector:
    correction = LocationCorrection(
        given.reference,
        x=given.chip.x,
        y=given.chip.y,
        optical=given.background.optical,
        blemishes_only=blemishes_only,
        coarse=coarse,
    )
    return reporting_size(correction, "location_rms")
