"""How far each gene's values lie from their predictions, in the default method."""

from dataclasses import dataclass, replace

import numpy as np

from rdn.arrays import Bools, Floats, Ints
from rdn.moderation import moderate
from rdn.outliers.aberrant.covariance import LEAST_VARIANCE, SampleCovariance
from rdn.outliers.aberrant.observations import Observations, gene_blocks, row_means
from rdn.structure import transform

MAX_FREEDOM = 24.0  # No variance is trusted further than this, nor any tail taken to be lighter.
# These two were chosen on events planted in real counts, with the tuning seeds.
_TOWARD_TOTAL = 0.15
_SKEW_WEIGHT = 0.25


@dataclass(frozen=True)
class GeneSpread:
    """Each gene's variances and skew, as arrays of (genes, 1).

    A residual variance is drawn toward the trend of genes of like level, as in limma, and then a
    little toward what the gene's total variance suggests.
    """

    total: Floats  # the variance before any prediction
    freedom: Floats  # of the residuals
    prior: Floats  # the residual variance of genes like it
    prior_freedom: float
    sampling: Floats  # the mean variance of counting, which is taken out and put back per value
    usual_noise: Floats  # the measurement variance that the residuals already hold
    skew: Floats
    residual_share: float  # of a typical gene's total variance
    toward_total: float  # how far a residual variance is drawn toward what the total suggests
    skew_weight: float  # how much less a value counts on the side to which its gene leans

    def beyond_sampling(
        self, squares: Floats, lost: Floats | int, gain: float, rows: Ints
    ) -> Floats:
        """The moderated residual variance, from `squares` that lack `lost` of the samples."""
        freedom = np.maximum(self.freedom[rows] - lost, 1) + self.prior_freedom
        prior_squares = self.prior[rows] * self.prior_freedom
        variance = (np.maximum(squares, 0) + prior_squares) / freedom
        return np.maximum(variance - self.sampling[rows] * gain, 0.1 * variance)

    def drawn_to(self, total: Floats, variance: Floats) -> Floats:
        ratio = total * self.residual_share / np.maximum(variance, 1e-30)
        return variance * ratio**self.toward_total

    def allow_for_skew(self, z: Floats, skew: Floats, samples: int) -> Floats:
        return z * np.exp(-self.skew_weight * samples / (samples + 30) * np.sign(z) * skew)

    def unusual_noise(self, observed: Observations) -> Floats | None:
        """Measurement variance beyond what is usual for the gene and the sample."""
        if observed.noise is None:
            return None
        measured = self.usual_noise[:, 0] > 0
        if not measured.any():
            return observed.noise
        by_sample = np.median(observed.noise[measured] / self.usual_noise[measured], axis=0)
        return np.maximum(observed.noise - self.usual_noise * by_sample, 0)


def fit_gene_spread(
    cohort: Observations, covariance: SampleCovariance, is_floored: Bools
) -> GeneSpread:
    """Each gene's spread. Its skew is left at 0, since only the z-scores can show that."""
    centred, basis, values = covariance.centred, covariance.basis, cohort.values
    total = np.einsum("ij,ij->i", centred, centred, dtype=float)[:, None] / len(basis)
    missing = np.isnan(values).sum(axis=1, keepdims=True)
    freedom = np.maximum(len(basis) - basis.shape[1] - missing, 1.0)
    sampling, usual_noise = np.zeros((2, *total.shape))
    if cohort.is_counts:
        for block in gene_blocks(values):
            sampling[block, 0] = row_means(1 / (values[block] + cohort.size + 1))
    elif cohort.noise is not None:
        usual_noise = np.median(cohort.noise, axis=1, keepdims=True)
    squares = covariance.independent_squares()
    level = covariance.level
    variance, rank = (squares / freedom)[:, 0], np.sort(level).searchsorted(level) / len(level)
    moderated = moderate(variance, freedom[:, 0] * (variance > LEAST_VARIANCE), [rank])
    prior_freedom = min(moderated.prior_freedom, MAX_FREEDOM)
    # A gene that is mostly at the floor shows nothing of the size of a step up from there.
    least = is_floored * np.median(total if is_floored.all() else total[~is_floored])
    prior = np.maximum(moderated.prior_variance[:, None], least * (1 + freedom / prior_freedom))
    total = np.maximum(total, least + LEAST_VARIANCE)
    spread = GeneSpread(
        total,
        freedom,
        prior,
        prior_freedom,
        sampling,
        usual_noise,
        skew=np.zeros_like(total),
        residual_share=1.0,
        toward_total=_TOWARD_TOTAL,
        skew_weight=_SKEW_WEIGHT,
    )
    shares = [
        spread.beyond_sampling(squares[rows], 0, sampling_gain(precision), rows) / total[rows]
        for rows, precision in covariance.strata()
    ]
    return replace(spread, residual_share=float(np.median(np.concatenate(shares))))


def mostly_at_floor(cohort: Observations) -> Bools:
    """The continuous genes, as (genes, 1), that have most of their values at the samples' floor."""
    if cohort.is_counts:
        return np.zeros((len(cohort.values), 1), np.bool_)
    known = np.count_nonzero(~np.isnan(cohort.values), axis=1)
    return (2 * transform.at_floor(cohort.values.T).sum(axis=0) >= known)[:, None]


def sampling_gain(precision: Floats) -> float:
    """How much of a gene's counting variance reaches its residual variance."""
    return float(np.mean(np.einsum("ij,ij->j", precision, precision) / precision.diagonal()))
