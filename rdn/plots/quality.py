"""Figures of each array's technical quality."""

from textwrap import fill

import numpy as np

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools, Floats, Ints
from rdn.normalization.quality.measures import LIMITS, MEASURES
from rdn.plots.colours import BLUE_TO_RED, INK, gravity
from rdn.plots.description import Axis, Image, Plot, Series, sample_axis
from rdn.plots.parts import has_verdicts

IMAGE_RANGE = 0.5  # The log2 residual at which a chip image's colours end.
BOXES = {"rle": ("Relative log expression", 0.0), "nuse": ("Normalized standard error", 1.0)}
_NAME_WIDTH = 24  # characters, above a chip image


def measures(result: AnnotatedMatrix) -> list[str]:
    """The columns of ``obs`` that were measured, first those that count toward a verdict."""
    if not has_verdicts(result):
        return []
    known = result.obs.dropna(axis=1, how="all")
    names = [name for name, measure in MEASURES.items() if measure.label and name in known]
    return sorted(names, key=lambda name: MEASURES[name].limit is None)


def qc_limits(result: AnnotatedMatrix) -> dict[str, Floats]:
    """The low and high limit of each measure that has one, with NaN where a side is open."""
    return {
        name: np.where([limit.side == "below", limit.side == "above"], limit.value, np.nan)
        for name, limit in LIMITS.items()
        if name in result.obs
    }


def measure(result: AnnotatedMatrix, name: str) -> Plot:
    arrays = np.arange(result.n_obs)
    series = [Series("dots", arrays, result.obs[name].to_numpy(float), arrays)]
    low, high = result.uns.get("qc_limits", qc_limits(result)).get(name, (np.nan, np.nan))
    levels = {f"{name} low": float(low), f"{name} high": float(high)}
    return Plot(sample_axis(arrays, "Arrays"), Axis(MEASURES[name].label), series, levels=levels)


def boxes(result: AnnotatedMatrix, kind: str) -> Plot:
    """`kind` is ``rle`` or ``nuse``."""
    lowest, low, median, high, highest = np.asarray(result.obsm[kind]).T
    arrays = np.arange(result.n_obs)
    title, ideal = BOXES[kind]
    whiskers = np.column_stack([arrays, arrays]), np.column_stack([lowest, highest])
    series = [
        Series("lines", *whiskers, arrays),
        Series("bars", arrays, high, arrays, base=low),
        Series("lines", arrays[:, None] + [-0.35, 0.35], np.column_stack([median] * 2), colour=INK),
    ]
    return Plot(sample_axis(arrays, "Arrays"), Axis(title), series, levels={"ideal": ideal})


def worst_first(result: AnnotatedMatrix) -> Ints:
    """The arrays by their verdicts, and then by how uneven their images are."""
    unevenness = np.nansum(np.square(result.obsm["image_before"]), axis=(1, 2))
    return np.lexsort((-unevenness, -gravity(result.obs)))


def chip_image(result: AnnotatedMatrix, array: int, when: str) -> Plot:
    """`when` is ``before`` or ``after`` correction."""
    values = np.asarray(result.obsm[f"image_{when}"][array])
    image = Image(values, (-IMAGE_RANGE, IMAGE_RANGE), BLUE_TO_RED, "Residual (log2)")
    x, y = outline(damage(result)[array])
    series = [Series("lines", x, y, colour="black")] if len(x) and when == "before" else []
    title = f"{fill(result.obs_names[array], _NAME_WIDTH)}\n{when} correction"
    return Plot(Axis(), Axis(), series, title, image=image)


def damage(result: AnnotatedMatrix) -> Bools:
    """For each pixel of each chip image."""
    none = np.zeros(result.obsm["image_before"].shape, bool)
    return np.asarray(result.obsm.get("image_damage", none), bool)


def outline(damaged: Bools) -> tuple[Floats, Floats]:
    """The x and y of the two ends of each straight piece. Pixels' centres are whole numbers."""
    (x, y), (upright_y, upright_x) = _level_edges(damaged), _level_edges(damaged.T)
    return np.vstack([x, upright_x]), np.vstack([y, upright_y])


def _level_edges(mask: Bools) -> tuple[Floats, Floats]:
    """The runs along which a row of `mask` differs from the row above it."""
    padded = np.zeros(np.add(mask.shape, 2), bool)
    padded[1:-1, 1:-1] = mask
    differs = np.diff(padded, axis=0)
    rows, columns = np.nonzero(np.diff(differs, axis=1))  # Each run has a start and an end.
    return columns.reshape(-1, 2) - 0.5, rows.reshape(-1, 2) - 0.5
