"""Local response: location effects that treat background and signal differently.

The location correction moves all probes in a box by one factor. But where the sample flowed badly,
true signal fades while the background stays, and stray light adds the same amount to every cell.
"""

import numpy as np

from rdn.arrays import Floats, Ints
from rdn.chip import Chip
from rdn.kernels import exact_kernel, kernel
from rdn.normalization.corrections.background import Background
from rdn.normalization.corrections.stage import (
    Corrector,
    StageInput,
    reporting_size,
    without_effect,
)
from rdn.normalization.regression.designs import DenseDesign
from rdn.normalization.regression.huber import robust_scale
from rdn.normalization.regression.lookups import take
from rdn.normalization.regression.simd import log_ratios
from rdn.normalization.regression.tiles import TileSums

_REACH = 8  # cells
_RIDGE = 10  # in probes
_STEPS = 3
_BOUND = 2  # standard deviations


class LocalResponseCorrection:
    """Regresses log ratios, around each probe, on the share of signal and on 1 / intensity.

    A cell's own value is left out of its correction, so a true change is not drawn back.

    With `local_only`, the slopes that the whole chip shares are left in. Another tissue has such
    slopes too, since the genes that are bright in the reference are on average dimmer in it.
    """

    def __init__(
        self,
        reference: Floats,
        background: Background,
        chip: Chip,
        weights: Floats | float = 1,
        *,
        local_only: bool = True,
    ) -> None:
        self._reference, self._weights = reference, np.ones_like(reference) * weights
        self._sums = TileSums(chip.x, chip.y, reach=_REACH)
        # Clipped, or the few dimmest cells would have all the leverage.
        dimness = 1 / np.maximum(reference, np.quantile(reference[::16], 0.01))
        features = [background.signal_share(reference), dimness]
        standardized = [(each - each.mean()) / (each.std() or 1) for each in features]
        self._features = np.array([np.ones_like(reference), *standardized], np.float32)
        gram = np.array([self._pulls(feature) for feature in self._features]).transpose(1, 0, 2)
        self._inverses = np.linalg.inv(gram + _RIDGE * np.eye(3)).astype(np.float32)
        self._own_weight = np.zeros_like(reference, np.float32)
        for number, feature in enumerate(self._features):
            response = np.zeros_like(feature)
            _add_prediction(
                self._inverses[:, number].copy(), self._sums.tile, self._features, response
            )
            self._own_weight += feature * response
        self._beside = _row_neighbours(chip)
        self._chip_wide = DenseDesign(self._features) if local_only else None

    def _pulls(self, values: Floats) -> Floats:
        """(tiles, features): the sum of each feature times `values` near each tile."""
        sums = np.zeros((self._sums.tiles, len(self._features)))
        _add_products(self._sums.tile, self._features, values, self._weights, sums)
        return self._sums.spread(sums)

    def __call__(self, array: Floats) -> tuple[Floats, Floats]:
        """The corrected array, and the effect that was removed, in log2."""
        ratios = log_ratios(array, self._reference)
        limit = np.float32(_BOUND * robust_scale(ratios[::4]))
        padded = np.zeros(len(ratios) + 1, np.float32)  # The last is for a missing neighbour.
        effect, left = np.zeros_like(ratios), ratios.clip(-limit, limit, out=padded[:-1])
        for _ in range(_STEPS):
            slopes = np.einsum("tab,tb->ta", self._inverses, self._pulls(left).astype(np.float32))
            _add_prediction(slopes, self._sums.tile, self._features, effect)
            _leave_own_out(ratios, self._own_weight, limit, effect, left)
        if self._chip_wide:
            [shared] = self._chip_wide.transposed_times(effect)
            effect -= self._chip_wide.times(shared / len(effect))[0]
        # Cells that touch share some of their noise, on a scale too fine for the tiles.
        touching = take(padded, self._beside[0]) + take(padded, self._beside[1])
        weighted = touching * self._weights
        effect += touching * (np.dot(weighted, left) / (np.dot(weighted, touching) or 1))
        return without_effect(array, effect), effect


@exact_kernel
def _leave_own_out(
    ratios: Floats, own_weight: Floats, limit: np.float32, effect: Floats, left: Floats
) -> None:
    """Take each cell's own part out of its `effect`, and update what that has `left`."""
    for probe in range(len(ratios)):
        effect[probe] -= own_weight[probe] * left[probe]
        left[probe] = min(max(ratios[probe] - effect[probe], -limit), limit)


@exact_kernel
def _add_products(
    tile: Ints, features: Floats, values: Floats, weights: Floats, sums: Floats
) -> None:
    for probe in range(len(tile)):
        own, value = tile[probe], values[probe] * weights[probe]
        sums[own, 0] += value
        sums[own, 1] += value * features[1, probe]
        sums[own, 2] += value * features[2, probe]


@kernel
def _add_prediction(slopes: Floats, tile: Ints, features: Floats, effect: Floats) -> None:
    for probe in range(len(tile)):
        own = tile[probe]
        effect[probe] += (
            slopes[own, 0]
            + slopes[own, 1] * features[1, probe]
            + slopes[own, 2] * features[2, probe]
        )


def _row_neighbours(chip: Chip) -> Ints:
    """The probes of other sets to the left and to the right; `n_probes` where there is none."""
    cells = chip.y * np.intp(chip.x.max() + 2) + chip.x + 1  # with a gap between rows
    probe_at = np.full(cells.max() + 2, chip.n_probes, np.uint32)
    probe_at[cells] = np.arange(chip.n_probes)
    beside = probe_at.take([cells - 1, cells + 1])
    beside[np.append(chip.probeset_index, -1).take(beside) == chip.probeset_index] = chip.n_probes
    return beside


def make_stage(given: StageInput, *, local_only: bool) -> Corrector:
    correction = LocalResponseCorrection(*given, local_only=local_only)
    return reporting_size(correction, "local_response_rms")
