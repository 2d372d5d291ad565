"""Standard errors of expression values, from how well each set's probes agree."""

import numpy as np

from rdn.arrays import Floats
from rdn.chip import Chip
from rdn.normalization.summary.summarize import ErrorParts

# How many degrees of freedom the wider estimate is worth, at each level.
_CHIP_PRIOR = 100
_SET_PRIOR = 30
_BRIGHTNESS_CLASSES = 20
# Overlapping probes share noise. This fits their residuals' correlation on HG-U95A replicates.
_OVERLAP_CORRELATION = 0.15
_OVERLAP_REACH = 8  # bases
_NEIGHBOURS = 10


class ErrorModel:
    """How much each value would vary if the same sample were hybridized again, in log2.

    `signal_share` is the part of each probe's reference intensity that is not background. The
    `transcript_noise` of that part moves all of a set's probes together, so it leaves no residual,
    and in a study cannot be told from biology.
    """

    def __init__(
        self, dispersion: Floats, chip: Chip, *, signal_share: Floats, transcript_noise: float
    ) -> None:
        self._dispersion, self._transcript_noise = dispersion, transcript_noise
        self._inflation = _overlap_inflation(chip)
        self._floor = np.square(transcript_noise * chip.set_means(signal_share))

    def __call__(self, error_parts: ErrorParts, sets: slice = slice(None)) -> Floats:
        return np.sqrt(self._from_probes(error_parts, sets) + self._floor[sets])

    def without_background(self, error_parts: ErrorParts, sets: slice = slice(None)) -> Floats:
        """The standard errors of levels that are all signal."""
        return np.sqrt(self._from_probes(error_parts, sets) + np.float32(self._transcript_noise**2))

    def _from_probes(self, error_parts: ErrorParts, sets: slice) -> Floats:
        """Each value's own residual variance is drawn toward its set's."""
        own = (_SET_PRIOR * self._dispersion[sets] + error_parts.squares) / (
            _SET_PRIOR + error_parts.freedom
        )
        return own * error_parts.unit_variance * self._inflation[sets]


def set_dispersion(squares: Floats, freedom: Floats, level: Floats) -> Floats:
    """Each set's residual variance, drawn toward that of sets of like brightness `level`."""
    classes = np.array_split(np.argsort(level), min(_BRIGHTNESS_CLASSES, len(level) // 100 + 1))
    # With no freedom at all, as in sets of one probe, the stated noise stands.
    typical = [(squares[c].sum() + 1) / (freedom[c].sum() + 1) for c in classes]
    prior = np.interp(level, [level[c].mean() for c in classes], typical)
    return ((_CHIP_PRIOR * prior + squares) / (_CHIP_PRIOR + freedom)).astype(np.float32)


def _overlap_inflation(chip: Chip) -> Floats:
    """How much the variance of each set's mean grows because its probes overlap."""
    placed = np.flatnonzero(chip.has_position)
    place = np.sort(chip.along_transcripts[placed])
    shared = np.zeros(chip.n_probes, np.float32)
    for lag in range(1, min(_NEIGHBOURS + 1, len(placed))):
        gaps = np.minimum(place[lag:] - place[:-lag], 20 * _OVERLAP_REACH).astype(np.float32)
        shared[placed[lag:]] += np.exp(gaps / -_OVERLAP_REACH)
    return 1 + 2 * _OVERLAP_CORRELATION * chip.set_means(shared)
