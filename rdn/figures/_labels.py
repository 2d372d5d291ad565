"""Users' names inside figures, placed when the figure is drawn and its size is known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.ticker import Locator
from matplotlib.transforms import Bbox, IdentityTransform

from rdn.arrays import Bools, Floats, Ints
from rdn.plots.colours import GREY

TICK_SIZE = 7  # points
_GAPS = (6, 14, 24, 36, 50, 66, 84)  # points between a mark and its name
_DIRECTIONS = ((1, 0), (-1, 0), (0.7, 0.7), (-0.7, 0.7), (0.7, -0.7), (-0.7, -0.7), (0, 1), (0, -1))


def literal(name: str) -> str:
    """Dollar signs would start mathematics."""
    return name.replace("$", r"\$")


def spaced(places: Ints, is_wanted: Bools, least_gap: float) -> Ints:
    """The samples to name along an axis: all if they fit, or else the wanted ones that do."""
    order = np.argsort(places)
    if least_gap <= 1:
        return order
    kept: list[int] = []
    for sample in order[is_wanted[order]]:
        if not kept or places[sample] - places[kept[-1]] >= least_gap:
            kept.append(sample)
    return np.array(kept, np.intp)


class SampleTicks(Locator):
    def __init__(self, axes: Axes, places: Ints, is_wanted: Bools) -> None:
        self._axes, self._places, self._is_wanted = axes, places, is_wanted

    def __call__(self) -> Sequence[float]:
        points = self._axes.bbox.width * 72 / self._axes.figure.dpi
        least_gap = 1.15 * TICK_SIZE * np.ptp(self._axes.get_xlim()) / points
        return self._places[spaced(self._places, self._is_wanted, least_gap)].tolist()


class PointNames(Artist):
    """Puts each name in the nearest free place inside the axes, or hides it if there is none.

    A name never covers another or the legend, and covers `other_points` only where it must.
    """

    def __init__(
        self, axes: Axes, points: Floats, names: Sequence[str], other_points: Floats
    ) -> None:
        super().__init__()
        self._names = [
            axes.annotate(literal(name), (x, y), (0, 0), textcoords="offset points", fontsize=8)
            for name, (x, y) in zip(names, points, strict=True)
            if np.isfinite(x + y)
        ]
        for artist in (self, *self._names):
            artist.set_in_layout(False)
        self.set_zorder(2)  # It is drawn before the names that it moves.
        self._axes, self._other_points = axes, other_points
        axes.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        axes = self._axes
        point = axes.figure.dpi / 72
        marks = axes.transData.transform(np.reshape([name.xy for name in self._names], (-1, 2)))
        others = axes.transData.transform(self._other_points)
        taken = [Bbox([mark - 3 * point, mark + 3 * point]) for mark in marks]
        if legend := axes.get_legend():
            taken.append(legend.get_window_extent(renderer))
        leaders = []
        for name, mark in zip(self._names, marks, strict=True):
            name.set(visible=True, position=(0, 0))
            here = name.get_window_extent(renderer)
            free = [
                place
                for place in _places(mark, np.array(here.size), point)
                if axes.bbox.count_contains(place.box.corners()) == 4
                and not place.box.padded(point / 2).count_overlaps(taken)
            ]
            name.set_visible(bool(free))
            if free:
                best = min(free, key=lambda each: each.box.padded(2 * point).count_contains(others))
                name.set_position(tuple((best.box.p0 - here.p0) / point))
                taken.append(best.box)
                if best.gap > _GAPS[0]:
                    leaders.append([mark, best.tip])
        lines = LineCollection(leaders, colors=GREY, linewidths=0.5, transform=IdentityTransform())
        lines.set_figure(axes.figure)
        lines.draw(renderer)


class _Place(NamedTuple):
    box: Bbox
    tip: Floats  # the spot of the box that faces the mark
    gap: int


def _places(mark: Floats, size: Floats, point: float) -> Iterator[_Place]:
    """For a name of that `size`, the nearest first. `point` is a point's size in pixels."""
    for gap in _GAPS:
        for direction in np.array(_DIRECTIONS):
            tip = mark + gap * point * direction
            corner = tip + size * (np.sign(direction) - 1) / 2
            yield _Place(Bbox([corner, corner + size]), tip, gap)
