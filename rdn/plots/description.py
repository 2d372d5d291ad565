"""What a figure shows, in terms of no plotting library."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints
from rdn.plots.colours import INK
from rdn.plots.parts import is_dropped

MAX_LABELS = 15


@dataclass(frozen=True)
class Series:
    """Marks of one kind. `x` and `y` have an entry for each; that of a line is a row of points.

    Lines may share one row of `x`, and NaN breaks them. ``specks`` are small dots, ``flags`` are
    dots in the shape of their sample's flag, ``rings`` carry their sample's name, and ``frames``
    go around the arrays to drop.
    """

    kind: Literal["lines", "band", "bars", "dots", "specks", "dashes", "flags", "rings", "frames"]
    x: Floats | Ints
    y: Floats
    samples: Ints | None = None  # whose each mark is
    colour: str | None = None  # None for the colour of its sample
    base: Floats | None = None  # where each bar starts, or the band's lower edge
    width: float = 0.7  # of a bar
    label: str = ""  # in the legend
    names: Sequence[str] = ()  # written beside the first marks
    notes: Sequence[str] = ()  # what the page says when the pointer is on a mark
    genes: Ints | None = None  # the column of ``X`` that each mark stands for


@dataclass(frozen=True)
class Axis:
    title: str = ""
    span: tuple[float, float] | None = None
    ticks: Sequence[tuple[float, str]] = ()
    places: Ints | None = None  # where each sample stands, on an axis of samples
    scale: Literal["linear", "log", "symlog"] = "linear"


@dataclass(frozen=True)
class Image:
    """A value for each cell of a grid, with the first row at the top."""

    values: Floats
    span: tuple[float, float]
    colours: Sequence[str]  # evenly spaced over the span
    title: str
    cell_texts: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    series: Sequence[Series]
    title: str = ""
    # The heights of dotted lines, NaN for none. The page's controls move them by name.
    levels: dict[str, float] = field(default_factory=dict)
    names_flagged: bool = False
    image: Image | None = None


def sample_axis(places: Ints, title: str = "Samples") -> Axis:
    return Axis(title, span=(-0.7, len(places) - 0.3), places=places)


def named_axis(names: Sequence[str], title: str = "") -> Axis:
    return Axis(title, ticks=list(enumerate(names)))


def line(x: ArrayLike, y: ArrayLike, colour: str = INK, label: str = "") -> Series:
    return Series("lines", np.asarray(x, float), np.array([y], float), colour=colour, label=label)


def frames(result: AnnotatedMatrix, x: Floats | Ints, y: Floats) -> Series:
    """Around the samples that a figure shows although the tests have not used them."""
    is_unweighted = np.isnan(np.asarray(result.obs.get("compare_weight", 1), float))
    framed = np.flatnonzero(is_dropped(result) | is_unweighted)
    label = "to drop" if is_dropped(result)[framed].all() else "not in the comparison"
    return Series("frames", x[framed], y[framed], framed, INK, label=label)


def evidence(p_values: ArrayLike) -> Floats:
    """-log10 p, which is finite even where p has been rounded to 0."""
    return -np.log10(np.maximum(np.asarray(p_values, float), 1e-300))
