"""Comparing each array with the better of the arrays that are similar to it.

Tissues differ in signal, in noise and in the decay of their RNA, so an array is measured against
those that express much the same genes. A fault only ever makes a measure worse, so the better
quartile of those arrays is still a good array when most of them are not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rdn.arrays import Bools, Floats, Ints
from rdn.chip import Chip
from rdn.normalization.quality.bright_probes import BRIGHT_PROBES, excess_variance, lacks_positions
from rdn.normalization.quality.measures import LIMITS
from rdn.normalization.quality.raw_scan import ScanGauge
from rdn.normalization.regression.huber import robust_scale

Readings = Mapping[str, NDArray[Any]]  # each with an entry per array

SAVED_PEERS, _MOST_PEERS = 48, 1000
_PREDICTORS, _BEST = 8, 3  # arrays
_SAME_CONTRASTS = 0.07  # log2. Two hybridizations differ by more.
_SAME_TISSUE = 0.09  # One less the correlation; about 0.02 within a tissue, and 0.3 between two.
_FURTHER = 2  # times, that similar arrays may lie apart among varied samples, and again in a class
_NOISES = ("probe_noise", "residual_noise")  # Of the other measures, more is better.
# In log2, raw and after correction. It does no harm to be noisier than arrays quieter than this.
_QUIET, _QUIET_AFTER = 0.2, 0.12


@dataclass(frozen=True)
class Peers:
    """The arrays that others are compared with. The fields are their readings, or NaN."""

    profile: Floats  # (arrays, 2, probe sets): the levels of two halves of each one's probes
    contrasts: Floats  # (arrays, pairs): differences between two probes of one probe set
    bright_residuals: Floats  # (arrays, probes), on a chip without probe positions
    signal_to_background: Floats
    saturated_share: Floats
    bright_probe_agreement: Floats
    probe_noise: Floats
    residual_noise: Floats
    three_prime_slope: Floats
    three_prime_slope_after: Floats

    @classmethod
    def among(cls, readings: Readings, rows: Ints) -> "Peers":
        """The arrays in `rows`, of which none may be a copy of another."""
        names, unknown = [each.name for each in fields(cls)], np.full(len(rows), np.nan)
        known = {name: readings[name][rows] for name in names if name in readings}
        if "probe_noise" not in known:
            contrasts = known["contrasts"]
            known["probe_noise"] = probe_noise(contrasts, contrasts, np.eye(len(rows), dtype=bool))
        return cls(**{name: known.get(name, unknown) for name in names})

    @classmethod
    def of_reference(cls, reference: Floats, chip: Chip, noise_limit: float) -> "Peers":
        """A batch's median array in place of the batch, with the limit on its residual noise."""
        readings = _readings_of_reference(reference, chip)
        readings["residual_noise"] = noise_limit / LIMITS["relative_noise_after"].value
        return cls.among(
            {name: np.array([reading]) for name, reading in readings.items()}, np.arange(1)
        )

    def recognize(self, contrasts: Floats) -> Bools:
        """(arrays, peers): where an array that is applied to a model is one of the model's own."""
        saved = self.contrasts.astype(np.float32)
        gaps = [np.square(saved - each).mean(axis=1) for each in contrasts]
        return np.array(gaps) < _SAME_CONTRASTS**2

    def are_of(self, chip: Chip) -> bool:
        """Whether each part has the shape that this chip's arrays give."""
        readings = _readings_of_reference(np.ones(chip.n_probes, np.float32), chip)
        return all(
            part.shape == (len(self.profile), *np.shape(readings.get(name, 0)))
            for name, part in vars(self).items()
        )


def _readings_of_reference(reference: Floats, chip: Chip) -> dict[str, Any]:
    readings = ScanGauge(chip, None)(reference)
    if lacks_positions(chip):
        readings["bright_residuals"] = np.zeros(BRIGHT_PROBES, np.float16)
    return readings | {"three_prime_slope": 0.0, "three_prime_slope_after": 0.0}


def compare_with_peers(
    readings: Readings, peers: Peers | None = None, classes: Sequence[str] = ()
) -> dict[str, NDArray[Any]]:
    """Further measures of each array. Without `peers`, the arrays are each other's.

    An array that resembles no other is compared with its class, or else with all.
    """
    count = len(readings["contrasts"])
    rows, contrasts = np.zeros(0, np.intp), readings["contrasts"]
    if peers:
        is_itself = peers.recognize(contrasts)
        noise = probe_noise(contrasts, peers.contrasts, is_itself)
    else:
        originals = readings.get("original", np.arange(count))  # Only a fit looks for copies.
        rows = np.unique(originals)
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_PEERS)).astype(np.intp)]
        is_itself = originals[:, None] == rows
        noise = probe_noise(contrasts, contrasts[rows], is_itself)
        peers = Peers.among({**readings, "probe_noise": noise}, rows)
    labels, reach = np.array(classes or [""] * count), _reach(peers)
    distances = _dissimilarity(readings["profile"], peers.profile)

    names = [each.name for each in fields(Peers) if getattr(peers, each.name).ndim == 1]
    values = np.column_stack([getattr(peers, name) for name in names])
    similar, usual = np.zeros(count, np.intp), np.empty((count, len(names)))
    # Probes that all read the scanner's ceiling agree, but do not make a good array.
    is_saturated = LIMITS["saturated_share"].is_passed(peers.saturated_share)
    agreement = np.where(is_saturated, 0, peers.bright_probe_agreement)
    excess, best_first = np.full(count, np.nan), np.argsort(-agreement, kind="stable")
    for array, (distance, is_copy) in enumerate(zip(distances, is_itself, strict=True)):
        mates = labels[rows] == labels[array] if labels[array] else is_copy
        alike = is_copy | (distance <= reach * np.where(mates, _FURTHER, 1))
        similar[array] = np.count_nonzero(alike & ~is_copy)
        if not similar[array]:
            alike = mates if (mates & ~is_copy).any() else np.ones_like(alike)
        usual[array] = _better_quartiles(values[alike], names)
        # Any change of tissue scatters bright probes, and two others must show what is usual.
        best = best_first[((distance <= _SAME_TISSUE) & ~is_copy)[best_first]][:_BEST]
        if "bright_residuals" in readings and len(best) > 1:
            excess[array] = excess_variance(
                readings["bright_residuals"][array],
                peers.bright_residuals[best],
                agreement[best] > readings["bright_probe_agreement"][array],
            )

    good = dict(zip(names, usual.T, strict=True))
    own = {name: readings.get(name, np.nan) for name in names}
    excess -= np.fmax(noise**2 - good["probe_noise"] ** 2, 0)  # Noise scatters dim probes too.
    return {
        "bright_probe_scatter": np.sqrt(np.maximum(excess, 0)),
        "similar_arrays": similar,
        "probe_noise": noise,
        "relative_signal": own["signal_to_background"] / good["signal_to_background"],
        "relative_noise": noise / np.maximum(good["probe_noise"], _QUIET),
        "relative_noise_after": own["residual_noise"]
        / np.maximum(good["residual_noise"], _QUIET_AFTER),
        "relative_slope": own["three_prime_slope"] - good["three_prime_slope"],
        "relative_slope_after": own["three_prime_slope_after"] - good["three_prime_slope_after"],
    }


def probe_noise(contrasts: Floats, peers: Floats, is_itself: Bools) -> Floats:
    """The spread of what the most similar `peers` cannot predict of each array's contrasts."""
    noise = np.full(len(contrasts), np.nan)
    contrasts, peers = contrasts.astype(np.float32), peers.astype(np.float32)
    likeness = contrasts @ peers.T / np.maximum(np.linalg.norm(peers, axis=1), 1e-9)
    for array, own in enumerate(contrasts):
        order = np.argsort(-likeness[array], kind="stable")
        best = peers[order[~is_itself[array, order]][:_PREDICTORS]].astype(np.float64)
        if len(best):
            weights = np.linalg.lstsq(best @ best.T, best @ own)[0]
            noise[array] = robust_scale(own - weights @ best)
    return noise


def _reach(peers: Peers) -> float:
    """How far apart similar arrays may lie."""
    between = _dissimilarity(peers.profile, peers.profile)
    np.fill_diagonal(between, np.inf)
    nearest = np.median(between.min(axis=1)) if len(between) > 1 else 0
    return float(np.clip(_FURTHER * nearest, _SAME_TISSUE, _FURTHER * _SAME_TISSUE))


def _dissimilarity(first: Floats, second: Floats) -> Floats:
    """One less the correlation of profiles, free of their noise, which two halves do not share."""

    def scaled(profiles: Floats) -> Floats:
        halves = profiles.astype(np.float32)
        shared = np.einsum("ij,ij->i", halves[:, 0], halves[:, 1])
        # Where the halves hardly agree, the correlation is unknown, and is taken as low.
        shared = np.maximum(shared, np.einsum("ijk,ijk->i", halves, halves) / 4 + 1e-9)
        return halves / np.sqrt(2 * shared)[:, None, None]

    return 1 - np.tensordot(scaled(first), scaled(second)[:, ::-1], ((1, 2), (1, 2)))


def _better_quartiles(values: Floats, names: list[str]) -> Floats:
    """Each column's better quartile. Weak arrays show little noise or slope, so none counts."""
    signal = values[:, names.index("signal_to_background")]
    is_weak = LIMITS["relative_signal"].is_passed(signal / np.quantile(signal, 0.75))
    low, high = np.quantile(values[~is_weak], [0.25, 0.75], axis=0)
    return np.array([(low if name in _NOISES else high)[n] for n, name in enumerate(names)])
