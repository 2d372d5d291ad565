"""Huber regression of log intensities on an `IntensityModel`.

Forming the curvature costs as much as several gradients, and changes little from step to step or
from array to array. So it only preconditions a BFGS iteration, and is formed anew when that stalls.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rdn.arrays import MAD_TO_SIGMA, Floats, Ints
from rdn.kernels import kernel
from rdn.normalization.regression.intensity_model import IntensityModel, Prediction
from rdn.normalization.regression.set_levels import RIDGE, refine_levels
from rdn.normalization.regression.simd import log_ratios

HUBER_K = 1.345
# An exact fit to half of the values would otherwise give all the others no weight.
MIN_SCALE = 0.005

MAX_ITERATIONS = 200
TOLERANCE = 3e-4  # Root mean square of what a further step would change, in log2.
# The same for a quick fit, on all probes and on the sample, as a share of the residuals' scale.
# A fit's own standard error is about 0.03 and 0.12 of it.
_QUICK_TOLERANCE, _ROUGH_TOLERANCE = 0.03, 0.06
# A step leaves about a third of its length, so after one this short a quick fit looks no further.
_LAST_STEP = 0.2
_TYPICAL_WEIGHT = 0.8  # The share of probes within Huber's limit, which alone add curvature.
_FIRST_LEVEL_STEPS, _LEVEL_STEPS = 3, 2
_REFRESH_EVERY, _QUICK_REFRESH_EVERY = 8, 20
_HALVINGS = 12
# A prior worth far less than one probe. It holds directions on which the data are silent.
_RIDGE = 1e-6


@dataclass(frozen=True)
class HuberFit:
    parameters: Floats
    levels: Floats  # per probe set; empty if the model has none
    prediction: Prediction
    residuals: Floats
    scale: float
    iterations: int
    converged: bool


def huber_weights(residuals: Floats, scale: float) -> Floats:
    limit = np.float32(HUBER_K * scale)
    return limit / np.maximum(np.abs(residuals), limit)


def median(values: Floats) -> float:
    """numpy's `partition` for one rank beats its `median` several times over."""
    parted = np.partition(values, len(values) // 2)
    return float((parted[: (len(values) + 1) // 2].max() + parted[len(values) // 2]) / 2)


def robust_scale(residuals: Floats) -> float:
    sizes = np.abs(residuals)
    sizes.partition(len(sizes) // 2)
    return max(float(sizes[len(sizes) // 2]) * MAD_TO_SIGMA, MIN_SCALE)


def _ridge(model: IntensityModel) -> Floats:
    return np.append(1e-6, np.ones(model.size - 1)) * _RIDGE  # The offset is not in log units.


def inverse_curvature(model: IntensityModel) -> Floats:
    """The inverse curvature at zero, for intensities that scatter normally around the model."""
    probes, sample = model.sample
    weights = np.full_like(sample.weights, _TYPICAL_WEIGHT)
    return _inverse_curvature(sample, model.predict(np.zeros(model.size)).of(probes), weights)


def _inverse_curvature(model: IntensityModel, prediction: Prediction, weights: Floats) -> Floats:
    return np.linalg.inv(model.curvature(prediction, weights) + np.diag(_ridge(model)))


def fit_huber(
    model: IntensityModel,
    intensities: Floats,
    *,
    negative_weight: float = 1.0,
    preconditioner: Floats | None = None,
    quick: bool = False,
) -> HuberFit:
    """Fit ``log intensities - log model``, from zero, re-estimating the scale at every step.

    Parameters
    ----------
    negative_weight
        The extra weight of a probe that the model overestimates.
    preconditioner
        The model's `inverse_curvature`, if the fit is likely to end near zero.
    quick
        Go most of the way on the model's sample, and stop where further steps are lost in noise.
    """
    probes, sample = model.sample
    search = _Search(sample, preconditioner, _QUICK_REFRESH_EVERY if quick else _REFRESH_EVERY)
    objective = _Objective(model, intensities, negative_weight)
    if not quick:
        return search.minimize(objective, probes, np.zeros(model.size), lambda scale: TOLERANCE)
    on_sample = _Objective(sample, intensities[probes], negative_weight)
    rough = search.minimize(
        on_sample, slice(None), np.zeros(model.size), lambda scale: _ROUGH_TOLERANCE * scale
    )
    objective.scale = rough.scale
    return search.minimize(
        objective, probes, rough.parameters, lambda scale: _QUICK_TOLERANCE * scale, _LAST_STEP
    )


@dataclass(frozen=True)
class _Point:
    parameters: Floats
    levels: Floats
    prediction: Prediction
    residuals: Floats


class _Objective:
    """The weighted mean of the probes' Huber losses, at the scale last estimated."""

    def __init__(self, model: IntensityModel, intensities: Floats, negative_weight: float) -> None:
        self._model = model
        self._intensities = intensities
        self._negative_weight = np.float32(negative_weight)
        self._fitted = slice(None) if model.weights.all() else model.weights > 0
        self._ridge = _ridge(model)
        self._influence = np.empty_like(intensities)
        self.scale = 0.2  # A guess, for the first levels.

    def at(self, parameters: Floats, near: _Point | None = None) -> _Point:
        starts, levels = self._model.set_starts, np.zeros(0, np.float32)
        with np.errstate(all="ignore"):  # A wild trial step overflows, and is then turned down.
            prediction = self._model.predict(parameters)
            if starts is not None and all(np.isfinite(part.max()) for part in prediction.parts):
                levels = (
                    np.zeros(len(starts) - 1, np.float32) if near is None else near.levels.copy()
                )
                prediction.parts[-1] = refine_levels(
                    starts,
                    self._intensities,
                    prediction.rest,
                    prediction.parts[-1],
                    self._model.counted,
                    np.float32(HUBER_K * self.scale),
                    _FIRST_LEVEL_STEPS if near is None else _LEVEL_STEPS,
                    levels,
                )
            if len(levels):
                residuals = log_ratios(self._intensities, prediction.total)
            else:  # See `IntensityModel.predict`.
                residuals = np.log2(self._intensities / prediction.total)
            return _Point(parameters, levels, prediction, residuals)

    def loss(self, point: _Point) -> float:
        if not np.isfinite(point.residuals.min()):
            return np.inf
        model, limit = self._model, np.float32(HUBER_K * self.scale)
        total = _huber_loss(
            point.residuals, model.weights, limit, self._negative_weight, self._influence
        )
        if model.set_starts is not None:
            total += RIDGE * float(model.set_weights @ np.square(point.levels)) / 2
        return total / model.total_weight + float(self._ridge @ point.parameters**2) / 2

    def rescale(self, point: _Point) -> tuple[float, Floats]:
        """Re-estimate the scale at `point`; return the loss and its negative gradient there."""
        self.scale = robust_scale(point.residuals[self._fitted])
        loss = self.loss(point)
        pull = self._model.pull_back(point.prediction, self._influence)
        return loss, pull / self._model.total_weight - self._ridge * point.parameters

    def weights(self, residuals: Floats) -> Floats:
        weights = huber_weights(residuals, self.scale)
        weights[residuals < 0] *= self._negative_weight
        return weights


class _Search:
    """What is known of the curvature, which carries over from the sample to all probes."""

    def __init__(self, sample: IntensityModel, inverse: Floats | None, refresh_every: int) -> None:
        self._sample, self._inverse, self._refresh_every = sample, inverse, refresh_every
        self._history: list[tuple[Floats, Floats]] = []
        self._iterations = 0

    def minimize(
        self,
        objective: _Objective,
        sampled: Ints | slice,
        start: Floats,
        tolerance: Callable[[float], float],
        last_step: float = 0.0,
    ) -> HuberFit:
        """`sampled` says which of the objective's probes are the sample's."""
        point = objective.at(start)
        loss, descent = objective.rescale(point)
        converged, fresh, age = False, False, 0
        for _ in range(MAX_ITERATIONS):
            self._iterations += 1
            if self._inverse is None or age >= self._refresh_every:
                weights = objective.weights(point.residuals[sampled])
                prediction = point.prediction.of(sampled)
                self._inverse = _inverse_curvature(self._sample, prediction, weights)
                self._history, fresh, age = [], True, 0
            step = _bfgs_step(descent, self._inverse, self._history)
            if step @ descent < tolerance(objective.scale) ** 2:
                converged = True
                break
            trial = _line_search(objective, point, step, loss)
            if trial is None:
                if fresh:
                    break
                self._inverse = None
                continue
            if step @ descent < (last_step * objective.scale) ** 2:
                point, converged = trial, True
                break
            loss, new_descent = objective.rescale(trial)
            moved, change = trial.parameters - point.parameters, descent - new_descent
            if moved @ change > 0:
                self._history.append((moved, change))
            point, descent, fresh, age = trial, new_descent, False, age + 1
        return HuberFit(
            point.parameters,
            point.levels,
            point.prediction,
            point.residuals,
            objective.scale,
            self._iterations,
            converged,
        )


def _line_search(objective: _Objective, point: _Point, step: Floats, loss: float) -> _Point | None:
    for halvings in range(_HALVINGS):
        trial = objective.at(point.parameters + step / 2**halvings, near=point)
        if objective.loss(trial) < loss:
            return trial
    return None


def _bfgs_step(descent: Floats, inverse: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion, over (parameter change, gradient change) pairs."""
    step, amounts = descent.copy(), []
    for moved, change in reversed(history):
        amounts.append(moved @ step / (moved @ change))
        step -= amounts[-1] * change
    step = np.dot(inverse, step)
    for moved, change in history:
        step += (amounts.pop() - change @ step / (moved @ change)) * moved
    return step


@kernel
def _huber_loss(
    residuals: Floats,
    weights: Floats,
    limit: np.float32,
    negative_weight: np.float32,
    influence: Floats,
) -> float:
    """The summed loss; `influence` receives each residual's derivative."""
    total = 0.0
    for probe in range(len(residuals)):
        residual = residuals[probe]
        clipped = min(max(residual, -limit), limit)
        weight = (negative_weight if residual < 0 else np.float32(1)) * weights[probe]
        influence[probe] = weight * clipped
        total += weight * clipped * (residual - np.float32(0.5) * clipped)
    return total
