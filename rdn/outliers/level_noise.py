"""How the noise of continuous values depends on their level, in its size and in its tails.

Additive noise is large in the logarithms of dim values, so a gene's own spread says too little of
the low levels that it seldom reaches, and its few values say nothing of its tails. Both are learned
from the genes of like level. A tail's weight is 0 if it is normal, and about 1/df for Student's t.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from rdn.arrays import Floats

_FEWEST = 25  # genes in a group, or values in a tail, from which anything can be learned
_MOST_GROUPS = 12
_TAIL = 0.005  # the share of values beyond the point at which a tail is measured
_OUTLIER = 4.5  # normal standard deviations; chance puts one value in 300,000 beyond it
# Rises with a heavier tail than this, and than falls have, are no noise but genes that switch on.
_SKEWED_NOISE = 0.15


@dataclass(frozen=True)
class NoiseTrend:
    """The size of noise by level. Without levels, it is the same everywhere."""

    levels: Floats
    sd: Floats  # of a typical gene at each

    def residuals(self, values: Floats, predicted: Floats) -> Floats:
        """Each step of a fall counts for less if noise is greater there than at its start.

        With a background noise of 30, an intensity of 90 reads as 0.1 now and then. That is a fall
        of ten in log2, but nearly all of it lies where any gene scatters widely.
        """
        plain = values - predicted
        if not len(self.levels):
            return plain
        steps = self._stabilized(values) - self._stabilized(predicted)
        steps *= np.interp(predicted, self.levels, self.sd)
        return np.where(plain < 0, np.maximum(steps, plain), plain)

    def _stabilized(self, values: Floats) -> Floats:
        """The integral of 1 / SD, on which noise is the same at every level."""
        levels, sd = self.levels, self.sd
        integral = np.append(0, np.cumsum(np.diff(levels) * 2 / (sd[1:] + sd[:-1])))
        below, above = np.minimum(values - levels[0], 0), np.maximum(values - levels[-1], 0)
        return np.interp(values, levels, integral) + below / sd[0] + above / sd[-1]


NO_TREND = NoiseTrend(np.zeros(0), np.zeros(0))
NO_TAILS = np.zeros((0, 2))


def fit_noise_trend(level: Floats, variance: Floats, samples: int) -> NoiseTrend:
    """The trend of genes with these means and variances. Centred genes have none."""
    # The groups double in size from the dimmest on, where noise changes fastest.
    order, largest = level.argsort(), max(len(level) // 8, _FEWEST)
    ends = np.cumsum(np.minimum(_FEWEST * 2 ** np.arange(32), largest))
    groups = np.split(order, ends[ends <= len(level) - _FEWEST])
    if len(groups) < 2 or level.std() < 2 * np.sqrt(variance.mean() / (samples - 1)):
        return NO_TREND
    sd = np.sqrt(variance)
    return NoiseTrend(*(np.array([np.median(x[group]) for group in groups]) for x in (level, sd)))


def body_scale(z: Floats, freedom: float, share: float = 0.6) -> float:
    """The divisor that makes the central `share` of `z` as wide as that of Student's t."""
    return float(np.nanquantile(np.abs(z), share) / stdtrit(freedom, (1 + share) / 2)) or 1.0


def fit_tails(z: Floats, level: Floats, freedom: float) -> Floats:
    """The weights of each gene's low and high tail, as (genes, 2), among genes of like `level`.

    `z` is (genes, samples), with NaN where missing. Each value must be in units of a spread that
    it had no part in, and divided by the `body_scale`. With normal noise it would then follow t
    with these degrees of `freedom`, and no tail is taken to be lighter than that.
    """
    share = np.clip(_FEWEST / z.size, _TAIL, 0.05)
    count = np.clip(round(z.size * share) // _FEWEST, 1, _MOST_GROUPS)
    groups = np.array_split(level.argsort(), count)
    middles = [np.median(level[each]) for each in groups]
    falls, rises = (
        np.interp(level, middles, [_tail_weight(side * z[each], share, freedom) for each in groups])
        for side in (-1, 1)
    )
    return np.column_stack([falls, np.minimum(rises, max(_SKEWED_NOISE, np.median(falls)))])


def _tail_weight(z: Floats, share: float, freedom: float) -> float:
    """The lightest tail that fits the high values, apart from those that are outliers under it.

    Noise thins out gradually, so each estimate lets in more of it. Outliers lie beyond a gap, and
    stay out even if they are many.
    """
    place, highest = share * np.isfinite(z).sum(), np.sort(z[z > 0])[::-1]
    weight, outliers, tried = 1 / freedom, len(highest), np.linspace(1e-6, 2, 401)
    expected = drawn_in(-stdtrit(freedom, share), weight)
    while (beyond := int((drawn_in(highest[:outliers], weight) > _OUTLIER).sum())) < outliers:
        outliers = beyond
        point = np.interp(outliers + place, np.arange(len(highest)), highest)
        weight = max(weight, float(np.interp(-expected, -drawn_in(point, tried), tried)))
    return weight


def drawn_in(values: Floats, weight: Floats | float) -> Floats:
    """From Student's t with about 1 / `weight` degrees of freedom to normal (Wallace 1959)."""
    return np.copysign(np.sqrt(np.log1p(weight * np.square(values, dtype=float)) / weight), values)


def as_t_scores(z: Floats, tails: Floats, freedom: float) -> Floats:
    """What is as rare under t with these degrees of `freedom` as `z` is under its own tail."""
    if not len(tails):
        return z
    normal = drawn_in(z, np.where(z < 0, tails[:, :1], tails[:, 1:]))
    return np.copysign(np.sqrt(freedom * np.expm1(np.square(normal) / freedom)), z)
