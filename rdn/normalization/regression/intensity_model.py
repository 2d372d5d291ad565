"""The form that the background and hybridization models share: an offset plus scaled terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from rdn.arrays import Bools, Floats, Ints, blocks
from rdn.normalization.regression.designs import ProbeDesign
from rdn.normalization.regression.set_levels import RIDGE
from rdn.normalization.regression.simd import powers

_LN2 = np.float32(np.log(2))
_FLOOR = np.float32(0.01)
_PIECE = 1024  # probes, whose rows fit the processor's cache
_SAMPLE_PROBES = 10_000
_SAMPLE_PROBES_IN_SETS = 20_000  # Whole sets are a less even sample.


class Summand(NamedTuple):
    """``amplitude * 2 ** (designs @ coefficients)``."""

    amplitude: Floats
    designs: Sequence[ProbeDesign]


@dataclass(frozen=True)
class Prediction:
    offset: float
    factors: list[Floats]  # Per term, 2 ** (designs @ coefficients).
    parts: list[Floats]  # Per term, its intensity.

    @cached_property
    def rest(self) -> Floats:
        """The intensity without the last term."""
        return sum(self.parts[:-1], np.full(1, self.offset, np.float32))

    @cached_property
    def total(self) -> Floats:
        total = self.parts[-1] + self.rest
        # The logarithm must be defined even if a trial offset is far too low.
        return total.clip(_FLOOR, np.inf, out=total)

    def relative(self, values: Floats) -> Floats:
        """`values` times the slope of the total's logarithm, which has none at the floor."""
        ratios = values / self.total
        if self.total.min() <= _FLOOR:
            ratios[self.total <= _FLOOR] = 0
        return ratios

    def of(self, probes: Ints | slice) -> "Prediction":
        factors, parts = (
            [each[probes] for each in arrays] for arrays in (self.factors, self.parts)
        )
        return Prediction(self.offset, factors, parts)


class IntensityModel:
    """``offset + Σ terms``, with the derivatives of its logarithm.

    The parameters are the offset's change, then each design's coefficients, term by term; all
    zeros leaves the offset and the amplitudes as given.

    Parameters
    ----------
    weights
        Each probe's in the fit.
    set_starts
        If given, the last term has a free level in each of these probe sets. The levels are no
        parameters: they follow them, and are eliminated from the curvature.
    """

    def __init__(
        self,
        offset: float,
        terms: Sequence[Summand],
        *,
        weights: Floats | Bools,
        set_starts: Ints | None = None,
    ) -> None:
        self._offset, self._terms, self.set_starts = offset, terms, set_starts
        self.weights = weights.astype(np.float32)
        self.total_weight = float(self.weights.sum())
        designs = [(index, design) for index, term in enumerate(terms) for design in term.designs]
        edges = list(accumulate((design.rank for _, design in designs), initial=1))
        self._blocks = [
            (index, design, slice(*span))
            for (index, design), span in zip(designs, pairwise(edges), strict=True)
        ]
        self.size = edges[-1]
        self._uses: dict[ProbeDesign, list[tuple[int, slice]]] = {}  # Two cost no more than one.
        for index, design, span in self._blocks:
            self._uses.setdefault(design, []).append((index, span))

    @property
    def _group_starts(self) -> Ints:
        """The starts of the runs of probes that must stay together."""
        return np.arange(len(self.weights) + 1) if self.set_starts is None else self.set_starts

    @cached_property
    def sample(self) -> tuple[Ints, "IntensityModel"]:
        """Some probes, in whole sets if these have levels, and the model of them alone.

        It favours unusual probes, since some directions of a design rest on a handful of them.
        """
        starts = self._group_starts
        sizes = np.diff(starts)
        leverage = np.mean([design.leverage for _, design, _ in self._blocks], axis=0)
        leverage = np.add.reduceat(leverage * (self.weights > 0), starts[:-1]) / sizes.astype(
            np.float32
        )
        wanted = _SAMPLE_PROBES if self.set_starts is None else _SAMPLE_PROBES_IN_SETS
        chance = np.minimum(leverage * (wanted / (leverage * sizes.astype(np.float32)).sum()), 1)
        chosen = np.diff(np.cumsum(chance, dtype=float).round(), prepend=0) > 0
        probes = np.flatnonzero(chosen.repeat(sizes))
        subsets = {design: design.subset(probes) for design in self._uses}
        terms = [
            Summand(term.amplitude[probes], [subsets[design] for design in term.designs])
            for term in self._terms
        ]
        chance = chance[chosen].repeat(sizes[chosen])
        sample = IntensityModel(
            self._offset,
            terms,
            weights=self.weights[probes] / (chance * np.float32(self.total_weight)),
            set_starts=None if self.set_starts is None else np.append(0, sizes[chosen].cumsum()),
        )
        sample.total_weight = 1.0
        return probes, sample

    @cached_property
    def counted(self) -> Floats:
        """Each probe's weight in its set's level, where the heaviest has 1."""
        assert self.set_starts is not None
        return self.weights / np.maximum(self.set_weights, 1e-30).repeat(np.diff(self.set_starts))

    @cached_property
    def set_weights(self) -> Floats:
        """What the ridge on each set's level is multiplied by."""
        assert self.set_starts is not None
        return np.maximum.reduceat(self.weights, self.set_starts[:-1])

    def named_weights(self, parameters: Floats) -> list[Floats]:
        """Each design's coefficients, as weights of its named columns."""
        return [design.to_named @ parameters[span] for _, design, span in self._blocks]

    def predict(self, parameters: Floats) -> Prediction:
        """The intensities for these parameters, with all levels at zero."""
        exponents: dict[int, Floats] = {}
        for design, uses in self._uses.items():
            effects = design.times(*(parameters[span] for _, span in uses))
            for (index, _), effect in zip(uses, effects, strict=True):
                if index in exponents:
                    effect += exponents[index]
                exponents[index] = effect
        # The paper's probe removal can hinge on the last digit, so its fits keep numpy's rounding.
        exp2 = np.exp2 if self.set_starts is None else powers
        factors = [exp2(exponent) for exponent in exponents.values()]
        parts = [term.amplitude * factor for term, factor in zip(self._terms, factors, strict=True)]
        return Prediction(self._offset + float(parameters[0]), factors, parts)

    def pull_back(self, prediction: Prediction, values: Floats) -> Floats:
        """The transposed Jacobian times per-probe `values`."""
        relative = prediction.relative(values)
        shares = [relative * part for part in prediction.parts]
        pull = np.full(self.size, relative.sum() / _LN2, np.float64)
        for design, uses in self._uses.items():
            found = design.transposed_times(*(shares[index] for index, _ in uses))
            for (_, span), each in zip(uses, found, strict=True):
                pull[span] = each
        return pull

    def curvature(self, prediction: Prediction, weights: Floats) -> Floats:
        """The weighted mean of the Jacobian rows' outer products. Meant for a `sample`."""
        root = prediction.relative(np.sqrt(weights * self.weights))
        result = np.zeros((self.size, self.size))
        starts = self._group_starts
        for groups in blocks(len(starts) - 1, max(_PIECE * (len(starts) - 1) // len(root), 1)):
            probes = np.arange(starts[groups.start], starts[groups.stop])
            jacobian = np.empty((len(probes), self.size), np.float32)
            jacobian[:, 0] = root[probes] / _LN2
            for index, design, span in self._blocks:
                share = root[probes] * prediction.parts[index][probes]
                np.multiply(design.rows(probes), share[:, None], out=jacobian[:, span])
            if self.set_starts is not None:
                share = root[probes] * prediction.parts[-1][probes]
                edges = starts[groups.start : groups.stop + 1] - probes[0]
                _eliminate_levels(jacobian, share, edges, RIDGE * self.set_weights[groups])
            result += jacobian.T @ jacobian
        return result / self.total_weight


def _eliminate_levels(jacobian: Floats, share: Floats, starts: Ints, ridge: Floats) -> None:
    """Change the rows so that their products sum to the Schur complement of the levels."""
    firmness = np.add.reduceat(np.square(share), starts[:-1]) + ridge
    coupling = np.add.reduceat(jacobian * share[:, None], starts[:-1])
    coupling /= np.maximum(firmness + np.sqrt(firmness * ridge), 1e-30)[:, None]
    jacobian -= share[:, None] * coupling.repeat(np.diff(starts), axis=0)
