"""Genes that are not there, and changes that are only bounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import bdtrc

from rdn.arrays import Bools, Floats
from rdn.differential.contrasts import Contrast
from rdn.differential.scale import ERROR_OF_RESPONSE

DETECTED = 0.05  # the detection p-value under which one value counts as present
_BY_CHANCE = 0.01  # how often an absent gene may count as present in a large group


class Marks:
    """Where a contrast's genes are too dim or too bright for their change to be measured."""

    def __init__(
        self, contrast: Contrast, is_present: Bools, signal: Floats | None, ceiling: float | None
    ) -> None:
        groups, self.signs = contrast.groups, np.array(contrast.signs)
        sizes = [int(group.sum()) for group in groups]
        self.is_detected = _detected_genes(is_present[np.any(groups, axis=0)], sizes)
        self.is_absent = np.array([_absent_genes(is_present[group]) for group in groups])
        self.is_anywhere = self.is_detected | ~self.is_absent.all(axis=0)
        self.is_filling = np.zeros_like(self.is_detected)
        if signal is not None and ceiling:
            self.is_filling = np.any([_filling_genes(signal[g], ceiling) for g in groups], axis=0)

    def columns(self, tested: dict[str, Any]) -> dict[str, Any]:
        """An absent gene's value is only an upper limit, and a filling one's change a lower one."""
        marks = {"bound": np.full(len(self.is_detected), "", object), "detected": self.is_detected}
        if "logFC" not in tested:
            return marks
        for word, end, sign in (("at least", "CI.R", 1), ("at most", "CI.L", -1)):
            is_toward = sign * tested["logFC"] > 0
            may_be_more = self.is_absent[sign * self.signs <= 0].any(axis=0)
            may_be_less = self.is_absent[sign * self.signs >= 0].any(axis=0)
            is_open = may_be_more | (self.is_filling & is_toward)
            marks["bound"][is_open & is_toward & ~may_be_less] = word
            marks[end] = np.where(is_open & (sign * tested[end] > 0), sign * np.inf, tested[end])
        return marks


def present_values(detection: Floats, signal: Floats | None) -> Bools:
    """The values that are detected, and above the signal's floor."""
    is_detected = detection < DETECTED
    return is_detected if signal is None else is_detected & (signal > np.nanmin(signal))


def _detected_genes(is_present: Bools, sizes: Sequence[int]) -> Bools:
    """The genes that are present in more arrays than chance allows, or in as many as a group has.

    Which array is in which group plays no part, so the filter leaves the error rate as it is.
    """
    return is_present.sum(axis=0) >= min(*sizes, _beyond_chance(len(is_present)))


def _absent_genes(is_present: Bools) -> Bools:
    """The genes that are present in under half of a group, and no more than chance allows."""
    return is_present.sum(axis=0) < min(len(is_present) / 2, _beyond_chance(len(is_present)))


def _filling_genes(signal: Floats, ceiling: float) -> Bools:
    """The genes of a group whose typical probe loses more response than the interval allows for.

    Probes fill up at ceilings of their own, so undoing the chip's one leaves these changes small.
    """
    means = np.nansum(signal, axis=0) / np.maximum((~np.isnan(signal)).sum(axis=0), 1)
    return means > np.log2(ERROR_OF_RESPONSE * ceiling)


def _beyond_chance(size: int) -> int:
    return 1 + int(np.count_nonzero(bdtrc(np.arange(size), size, DETECTED) > _BY_CHANCE))
