"""What a raw array shows by itself: its range, its signal, and the vendor's control probes."""

import re
from typing import Any

import numpy as np

from rdn.arrays import Floats, Ints, quantiles
from rdn.chip import Chip, dna
from rdn.chip.probeset_types import ProbesetType

_CONTROL = r"AFFX-(r2-(Ec|P1)-)?{}-[35M]_at"
# Labelled bacterial RNA in the hybridization cocktail, with its concentration in pM.
CONTROLS = {
    "bio_b": (_CONTROL.format("BioB"), 1.5),
    "bio_c": (_CONTROL.format("BioC"), 5.0),
    "bio_d": (_CONTROL.format("BioDn?"), 25.0),
    "cre": (_CONTROL.format("CreX?"), 100.0),
}
# Gene ST's files give these controls bare numbers, but their probes are the same on every chip.
_NAME_BY_PROBE = {
    "CGGCAGGATCGACGCGCTTCTGTAT": "AFFX-r2-Ec-bioB-5_at",
    "CGGGATCAAAGTCTGTTCTGGCGGC": "AFFX-r2-Ec-bioB-M_at",
    "TGCCAACCTCTTACGTGCGCCTTTC": "AFFX-r2-Ec-bioB-3_at",
    "AGGATGCCGCAGACCATTATCTGGC": "AFFX-r2-Ec-bioC-5_at",
    "GAACGGCGTGCATTATCAACATCAT": "AFFX-r2-Ec-bioC-3_at",
    "AGCCTGCAGCTGGATTACGCAACAG": "AFFX-r2-Ec-bioD-5_at",
    "AACTCGGCTGTATTAATCACGCGAT": "AFFX-r2-Ec-bioD-3_at",
    "GGGATTGCTTATAACACCCTGTTAC": "AFFX-r2-P1-cre-5_at",
    "ATGATCCGAATAACTACCTGTTTTG": "AFFX-r2-P1-cre-3_at",
}
_ENDS = {
    "actin_ratio": r"AFFX[-_](HSAC07|.*actin).*[-_]{}_at",
    "gapdh_ratio": r"AFFX[-_].*gapdh.*[-_]{}_at",
}
_PLATEAU = 0.9  # Saturated cells read within this share of the ceiling.
_CROWD = 3  # times as many as in the same span below
_LOWEST_CEILING = 40_000  # Scanners stop at about 46,000 or 65,535.
_SETS_SAMPLED, _PROBES_SAMPLED = 1024, 10
_CONTRASTS = 2048
_BRIGHT = 0.98  # Even pollen expresses 2% of its genes strongly.
_FEWEST_CONTROLS = 20  # probe sets


def sets_named(pattern: str, chip: Chip) -> list[int]:
    controls = np.flatnonzero(np.strings.startswith(chip.probesets, "AFFX")).tolist()
    names = {k: chip.probesets[k] for k in controls}
    is_spike = chip.probeset_type == ProbesetType.SPIKE.value
    for k in np.flatnonzero(is_spike & np.strings.isdecimal(chip.probesets)).tolist():
        probes = map(dna.decode, chip.sequences[chip.starts[k] : chip.starts[k + 1]])
        names[k] = next(filter(None, map(_NAME_BY_PROBE.get, probes)), "")
    return [k for k, name in names.items() if re.fullmatch(pattern, name, re.IGNORECASE)]


class ScanGauge:
    """Controls are the mean log2 of their raw probes, at the batch's `brightness`."""

    def __init__(self, chip: Chip, brightness: float | None) -> None:
        def probes(pattern: str) -> list[int]:
            return [j for k in sets_named(pattern, chip) for j in range(*chip.starts[k : k + 2])]

        self._brightness = brightness
        self._sample = _sample(chip, np.flatnonzero(~chip.is_control | chip.is_control.all()))
        self._rank_scores = -np.log(1.01 - np.linspace(0, 1, self._sample.size, dtype=np.float32))
        self._gc = dna.gc_counts(chip.sequences[self._sample.ravel()]).astype(np.intp)
        kinds = (ProbesetType.POSITIVE, ProbesetType.NEGATIVE)
        sets = [np.flatnonzero(chip.probeset_type == kind.value) for kind in kinds]
        has_both = min(map(len, sets)) >= _FEWEST_CONTROLS
        self._signed_controls = [_sample(chip, each) for each in sets if has_both]
        self._controls = {name: probes(pattern) for name, (pattern, _) in CONTROLS.items()}
        self._ends = {
            name: [probes(each.format(end)) for end in "35"] for name, each in _ENDS.items()
        }

    def __call__(self, array: Floats) -> dict[str, Any]:
        count = len(array)
        # The top is not the very highest value: a ceiling is a little ragged.
        low, middle, top = _of_ranks(array, [count // 50, count // 2, count - 1 - count // 2000])
        at_top = count - int(np.count_nonzero(array < _PLATEAU * top))
        # A rescaled file has its ceiling anywhere, but shows it by a crowd.
        just_below = count - at_top - int(np.count_nonzero(array < _PLATEAU**2 * top))
        is_ceiling = at_top > _CROWD * just_below + 5 or top > _LOWEST_CEILING
        readings: dict[str, Any] = {
            "background": float(low),
            "saturated_share": at_top / count if is_ceiling else 0.0,
        }
        readings |= self._genes(np.log2(array[self._sample]), readings["background"])
        if self._signed_controls:
            readings["control_auc"] = _auc(
                *(np.log2(array[probes]).mean(axis=1) for probes in self._signed_controls)
            )
        shift = np.log2(self._brightness / middle) if self._brightness else 0
        for name, probes in self._controls.items():
            if probes:
                readings[name] = float(np.log2(array[probes]).mean() + shift)
        if "bio_b" in readings and "cre" in readings:
            readings["control_rise"] = readings["cre"] - readings["bio_b"]
        for name, (three, five) in self._ends.items():
            if three and five:
                readings[name] = float(
                    2 ** (np.log2(array[three]).mean() - np.log2(array[five]).mean())
                )
        return readings

    def _genes(self, logs: Floats, background: float) -> dict[str, Any]:
        """From (probe sets, probes). `rdn.normalization.quality.peers` uses the two arrays."""
        levels = np.einsum("ij->i", logs) / logs.shape[1]  # `mean` is slow on short rows.
        bright = 2 ** quantiles(levels, _BRIGHT)
        total = logs.var()
        within = (total - levels.var()) * logs.shape[1] / (logs.shape[1] - 1)
        # By rank, so that a weak array has the same profile as a strong one.
        scores = np.empty(logs.size, np.float32)
        scores[logs.argsort(axis=None)] = self._rank_scores
        # Dim probes follow their GC content more than their gene, and more so on a weak array.
        scores -= (np.bincount(self._gc, scores) / np.maximum(np.bincount(self._gc), 1))[self._gc]
        halves = np.einsum("ijk->ki", scores.reshape(len(logs), -1, 2)) / (logs.shape[1] // 2)
        first, second = np.split(logs.T, 2)
        return {
            "signal_to_background": float(max(bright / background - 1, 1e-3)),
            "probe_agreement": float(1 - within / max(total, 1e-9)),
            "profile": (halves - halves.mean(axis=1, keepdims=True)).astype(np.float16),
            "contrasts": ((first - second).ravel()[:_CONTRASTS] / 2**0.5).astype(np.float16),
        }


def _of_ranks(array: Floats, ranks: list[int]) -> Floats:
    """The values of these rising ranks. numpy's `partition` is quick for only one at a time."""
    parted, done = array.copy(), 0
    for rank in ranks:
        if rank >= done:
            parted[done:].partition(rank - done)
        done = rank + 1
    return parted[ranks]


def _sample(chip: Chip, sets: Ints) -> Ints:
    """(probe sets, an even number of probes), spread evenly over the `sets` and within each."""
    sizes = np.diff(chip.starts)
    usual = min(int(np.sort(sizes[sets])[len(sets) // 2]), _PROBES_SAMPLED)
    sets = sets[sizes[sets] >= usual]
    sets = sets[np.linspace(0, len(sets) - 1, min(len(sets), _SETS_SAMPLED)).astype(int), None]
    probes = max(usual // 2 * 2, 2)
    return chip.starts[sets] + np.arange(probes) * sizes[sets] // probes


def _auc(positive: Floats, negative: Floats) -> float:
    """The chance that a positive control is brighter than a negative one."""
    return float(np.searchsorted(np.sort(negative), positive).mean() / len(negative))
