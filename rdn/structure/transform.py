"""Bringing values of any kind to a scale fit for tests. All arrays are (samples, genes)."""

from collections.abc import Mapping

import numpy as np

from rdn.arrays import Bools, Floats
from rdn.errors import InputError
from rdn.structure.distances import some_genes

_FEWEST_GENES = 20  # from which a sample's brightness can be told
_BEYOND_CHANCE = 5  # standard errors
_BRIGHTER = 0.15  # log2; the groups of normalized studies differ by less
_FELT = 1.5  # standard errors of a gene
# Logarithms are not scaled, so any difference that tests of genes could find would be in them all.
_BY_CHANCE = {"log": 0.05, "linear": 0.005}
_SHIFTED = "shifted per sample to one brightness"
_FLOOR_SHARE = 0.002  # of the genes; fewer can share a lowest value by rounding


def log_values(values: Floats, kind: str, equalize: str = "auto") -> tuple[Floats, str]:
    """On the log2 scale, or as beta values; and what was done.

    Unless `equalize` says "yes" or "no", linear values are brought to one brightness, and
    logarithms stay as they are.
    """
    if kind == "log" and equalize == "yes":
        offset = offset_in(values)
        reference = _mean_logs(_without_offset(values, offset))
        return even_brightness(values, reference, offset), _SHIFTED
    if kind in ("log", "methylation"):
        return values, "used as given"
    if kind == "logit":
        inside = values.clip(0.001, 0.999)
        return np.log2(inside / (1 - inside)), "turned into log2 odds"
    offset = int(kind == "counts" or np.nanmin(values) < 1)
    logarithm = f"log2({'x + 1' if offset else 'x'})"
    if equalize == "no":
        return np.log2(np.maximum(values, 0) + offset), f"turned into {logarithm}, without scaling"
    scaled = np.maximum(values, 0) / size_factors(values)[:, None] + offset
    done = f"scaled per sample by the median of ratios, then {logarithm}"
    return np.log2(scaled, out=scaled), done


def transform(values: Floats, kind: str) -> tuple[Floats, str]:
    """As `log_values`, but logarithms too are brought to one brightness, as linear values are."""
    if kind == "log" and len(reference := brightness_reference(values)):
        return even_brightness(values, reference, offset_in(values)), _SHIFTED
    return log_values(values, kind)


def check_brightness(
    values: Floats, kind: str, design: Floats, contrasts: Mapping[str, Floats]
) -> None:
    """Stop if a contrast, given as combinations of the coefficients, is one of brightness too.

    The values cannot tell a change in most genes from samples that were never normalized.
    """
    from scipy.special import fdtrc

    logs, _ = log_values(values[:, some_genes(values.shape[1])].copy(), kind, "no")
    ratios = _without_offset(logs, offset_in(logs))
    ratios = ratios - _mean_logs(ratios)
    known = [each if len(each := _known(row)) else np.zeros(1) for row in ratios]
    # Unlike tissues differ in the median even after normalization, but then not in the mean.
    brightness = np.array([(_median(each), each.mean()) for each in known])
    inverse, freedom = np.linalg.pinv(design), len(design) - design.shape[1]
    squares = np.square(brightness - design @ (inverse @ brightness)).sum(axis=0)[0]
    ratios = np.nan_to_num(ratios[:, ~np.isnan(ratios).all(axis=0)])
    noise = np.median(np.square(ratios - design @ (inverse @ ratios)).sum(axis=0))
    for label, combinations in contrasts.items():
        directions = np.linalg.qr((combinations @ inverse).T)[0]
        explained = directions @ (directions.T @ brightness)
        size = len(combinations)
        ratio = np.square(explained[:, 0]).sum() / size * freedom / max(squares, 1e-12)
        is_chance = freedom > 0 and fdtrc(size, freedom, ratio) > _BY_CHANCE[kind]
        # A small shift decides too, if it alone brings the typical gene near to significance.
        effects = directions.T @ ratios
        shift = min(np.square(centre(effects, axis=1)).mean() for centre in (np.median, np.mean))
        is_felt = kind == "log" and freedom > 0 and shift > _FELT**2 * noise / freedom
        gaps = np.ptp(explained, axis=0)
        if not is_chance and (is_felt or gaps.min() > _BRIGHTER):
            raise InputError(
                f"in {label}, the samples differ {2 ** gaps[0]:.2f}-fold in overall brightness, so "
                "scaling decides the answer. Set --equalize yes if that is technical, as in a "
                "matrix that was not normalized, or --equalize no if most genes really change."
            )


def reference_sample(values: Floats) -> Floats:
    """Each gene's geometric mean; NaN for genes that size factors should not use."""
    logs = np.log2(values, where=values > 0, out=np.full(values.shape, np.nan))
    return np.exp2(_mean_logs(logs))


def size_factors(values: Floats, reference: Floats | None = None) -> Floats:
    """Each sample's median ratio to the `reference_sample`, over its positive values."""
    reference = reference_sample(values) if reference is None else reference
    ratios = (row / reference for row in values)
    ordered = (np.sort(row[row > 0]) for row in ratios)  # np.median takes several times as long.
    middles = [row[[(len(row) - 1) // 2, len(row) // 2]] if len(row) else (1, 1) for row in ordered]
    return np.exp2(np.log2(np.array(middles)).mean(axis=1))


def brightness_reference(logs: Floats) -> Floats:
    """As `reference_sample`, for logarithms; empty if there is no brightness to even out.

    That is so if the samples differ by chance alone, or if the genes have no levels of their own,
    as in centred data: a sample that is higher throughout is then different, and not just brighter.
    """
    logs = _without_offset(logs, offset_in(logs))
    reference = _mean_logs(logs)
    ratios = [each for row in logs if len(each := _known(row - reference)) >= _FEWEST_GENES]
    if len(ratios) < 2:
        return np.zeros(0)
    noise = np.median([_spread(each) for each in ratios[:: -(-len(ratios) // 20)]])
    has_levels = _spread(_known(reference)) ** 2 > noise**2 * (0.25 + 1 / (len(ratios) - 1))
    # The sign test: without a shift, half of a sample's genes lie above the reference.
    excess = (abs(np.sign(each.round(9)).sum()) / np.sqrt(len(each)) for each in ratios)
    return reference if has_levels and any(z > _BEYOND_CHANCE for z in excess) else np.zeros(0)


def offset_in(logs: Floats) -> float:
    """Where the lowest value is 0, the values are log2(x + 1)."""
    return float(np.nanmin(logs) == 0)


def even_brightness(logs: Floats, reference: Floats, offset: float) -> Floats:
    """As division by `size_factors`, for log2(x + offset). The zeros of log2(x + 1) stay zeros."""
    ratios = (_known(row - reference) for row in _without_offset(logs, offset))
    shifts = np.array([_median(each) if len(each) else 0 for each in ratios])[:, None]
    if offset:
        return np.log2(np.maximum(np.exp2(logs) - 1, 0) * np.exp2(-shifts) + 1)
    return logs - shifts


def at_floor(values: Floats) -> Bools:
    """Which values are their sample's lowest, if many are. Scaling moves a floor, but keeps it."""
    is_lowest = values == np.fmin.reduce(values, axis=1, keepdims=True)
    is_lowest &= is_lowest.sum(axis=1, keepdims=True) > max(_FLOOR_SHARE * values.shape[1], 1)
    return is_lowest


def with_one_floor(values: Floats) -> Floats:
    """The samples' floors, and whatever lies under their median, at that median."""
    is_floor = at_floor(values)
    floors = np.fmin.reduce(values, axis=1)[is_floor.any(axis=1)]
    if len(floors) <= len(values) / 2 or not np.ptp(floors):
        return values
    return np.where(is_floor, np.median(floors), np.maximum(values, np.median(floors)))


def _without_offset(logs: Floats, offset: float) -> Floats:
    """From log2(x + 1) to log2(x), or NaN."""
    if not offset:
        return logs
    return np.log2(np.exp2(logs) - 1, where=logs > 1e-9, out=np.full(logs.shape, np.nan))


def _mean_logs(logs: Floats) -> Floats:
    seen = (~np.isnan(logs)).sum(axis=0)
    # Genes seen in every sample, unless that leaves too few, as when one sample failed.
    usable = seen >= max(np.sort(seen)[-min(100, len(seen))], 1)
    return np.where(usable, np.nansum(logs, axis=0) / np.maximum(seen, 1), np.nan)


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _median(values: Floats) -> float:
    """By sorting, which takes a fraction of the time that numpy's own does."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _spread(values: Floats) -> float:
    return float(np.median(np.abs(values - np.median(values))))
