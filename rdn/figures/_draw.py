"""Drawing a `Plot` with matplotlib."""

from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats
from rdn.errors import InputError
from rdn.figures._labels import TICK_SIZE, PointNames, SampleTicks, literal, spaced
from rdn.figures._parameters import Panels
from rdn.plots.colours import INK, PALE, RISING, UNKNOWN, colouring
from rdn.plots.description import MAX_LABELS, Image, Plot, Series, line
from rdn.plots.parts import flags

_FLAG_MARKERS = {"ok": "o", "outlier": "X", "mislabeled": "D"}
_FLAG_WORDS = {"outlier": "outlier", "mislabeled": "mislabelled"}
_KEYS: dict[str, dict[str, Any]] = {  # how each kind of series looks in a legend
    "lines": {"linestyle": "-"},
    "band": {"marker": "s"},
    "bars": {"marker": "s"},
    "rings": {"marker": "o", "markerfacecolor": "none", "markersize": 10},
    "frames": {"marker": "s", "markerfacecolor": "none", "markersize": 10},
    "dashes": {"marker": "_", "markersize": 10},
}
_NO_LINE: dict[str, Any] = {"linestyle": ""}
_MAX_VECTOR_POINTS = 5000  # More would make a PDF slow to open.


class NotebookFigure(Figure):
    """Shows in a notebook, which a plain `Figure` does only once pyplot has set that up."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := BytesIO(), format="png")
        return buffer.getvalue()


class SampleStyle:
    """How each sample appears. `colour` is as `colouring` takes it."""

    def __init__(self, result: AnnotatedMatrix, colour: str | tuple[str, ...] = ()) -> None:
        self.names, self.flags = result.obs_names.tolist(), flags(result)
        self.colouring = colouring(result, colour)
        self.colours = to_rgba_array(self.colouring.colours)[self.colouring.groups]
        self.scale = None
        if (numbers := self.colouring.numbers) is not None:
            self.scale = _scale(RISING, (float(np.nanmin(numbers)), float(np.nanmax(numbers))))
            self.colours = self.scale.to_rgba(numbers)


_NO_SAMPLES = SampleStyle(AnnotatedMatrix(np.empty((0, 0)), pd.DataFrame(), pd.DataFrame()))


def draw(
    plots: Sequence[Plot],
    ax: Panels,
    style: SampleStyle = _NO_SAMPLES,
    *,
    columns: int | None = None,
    panel_size: tuple[float, float] | None = None,
) -> Figure:
    """Side by side, or in rows of `columns`. `panel_size` is in inches."""
    columns = columns or len(plots)
    width, height = 5 - (len(plots) > 1), 4.6
    if plots[0].x.places is not None:  # The samples' names need room.
        width = np.clip(1.5 + len(style.names) / 7, 5, 16)
        height = 4 + min(max(map(len, style.names)), 80) / 16
    panels = _panels(ax, len(plots), columns, panel_size or (width, height))
    for axes, plot in zip(panels, plots, strict=True):
        if plot.image:
            _draw_image(axes, plot.image, is_table=bool(plot.y.ticks))
        for series in plot.series:
            _draw_series(axes, series, style)
        for level in filter(np.isfinite, plot.levels.values()):
            axes.axhline(level, color=INK, linestyle=":", linewidth=1)
        _label_axes(axes, plot, style)
        _name_points(axes, plot, style)
        _add_legend(axes, plot, style, is_outermost=axes is panels[columns - 1], of=plots)
    _add_colour_bar(panels, plots, style)
    return _figure_of(panels[0])


def draw_circular(plot: Plot, ax: Axes | None, style: SampleStyle) -> Figure:
    """A plot over an axis of samples, bent so that the top of it is the centre."""
    assert plot.x.places is not None
    assert plot.y.span is not None
    count, reach = len(style.names), plot.y.span[1]
    (axes,) = _panels(ax, 1, 1, (8.5, 8.5))
    levels = [line([0, count], [y, y], UNKNOWN) for y in plot.levels.values() if y < reach]
    for series in (*levels, *plot.series):
        x, y = np.broadcast_arrays(series.x, series.y)
        if series.kind == "lines":
            x, y = _subdivided(x), _subdivided(y)
        bent = (1 - y / reach) * np.exp(2j * np.pi * x / count)
        _draw_series(axes, replace(series, x=bent.real, y=bent.imag), style)
    extent = 1.1 + 0.025 * min(max(map(len, style.names)), 40)
    rim = np.pi * min(axes.bbox.size) * 72 / axes.figure.dpi / extent  # in points
    for sample in spaced(plot.x.places, style.flags != "ok", TICK_SIZE * count / rim):
        turn = np.exp(2j * np.pi * plot.x.places[sample] / count)
        is_left = turn.real < 0
        axes.text(
            1.04 * turn.real,
            1.04 * turn.imag,
            literal(style.names[sample]),
            {"rotation_mode": "anchor", "va": "center", "ha": "right" if is_left else "left"},
            rotation=np.angle(turn, deg=True) + 180 * is_left,
            fontsize=TICK_SIZE,
        )
    axes.set(xlim=(-extent, extent), ylim=(-extent, extent), aspect=1)
    axes.axis("off")
    _add_legend(axes, plot, style, is_outermost=True, of=[plot])
    _add_colour_bar([axes], [plot], style)
    return _figure_of(axes)


def _subdivided(lines: Floats) -> Floats:
    """With enough points in each segment for it to bend smoothly."""
    points = 40 if len(lines) > 1 else 200
    fine = np.linspace(lines[:, :-1], lines[:, 1:], points, axis=2)
    return fine.reshape(len(lines), points * (lines.shape[1] - 1))


def _panels(ax: Panels, count: int, columns: int, size: tuple[float, float]) -> list[Axes]:
    if ax is not None:
        if len(given := np.array(ax, object).ravel().tolist()) != count:
            raise InputError(f"this figure has {count} panels, and ax must hold as many axes")
        return given
    rows = -(-count // columns)
    figure = NotebookFigure(figsize=(2 + columns * size[0], rows * size[1]), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return [figure.add_subplot(grid[number]) for number in range(count)]


def _figure_of(axes: Axes) -> Figure:
    figure = axes.figure.figure  # The first may be a part of a figure.
    assert isinstance(figure, Figure)
    return figure


def _scale(colours: Sequence[str], span: tuple[float, float]) -> ScalarMappable:
    shades = LinearSegmentedColormap.from_list("", list(colours)).with_extremes(bad=UNKNOWN)
    return ScalarMappable(Normalize(*span), shades)


def _draw_image(axes: Axes, image: Image, *, is_table: bool) -> None:
    scale = _scale(image.colours, image.span)
    axes.imshow(image.values, scale.cmap, vmin=image.span[0], vmax=image.span[1])
    axes.set(xticks=[], yticks=[], aspect="auto" if is_table else "equal")
    for row, texts in enumerate(image.cell_texts):
        for column, text in enumerate(texts):
            axes.text(column, row, text, ha="center", va="center", fontsize=8)


def _draw_series(axes: Axes, series: Series, style: SampleStyle) -> None:
    x, y = np.broadcast_arrays(series.x, series.y)
    if not len(y):
        return
    if series.colour:
        colours, order = to_rgba_array(series.colour).repeat(len(y), axis=0), np.arange(len(y))
    else:  # Good arrays must not hide the others.
        colours = style.colours[series.samples]
        order = np.argsort(style.colouring.groups[series.samples], kind="stable")
    base = np.zeros(len(y)) if series.base is None else series.base
    if series.kind == "lines" and series.label:  # A legend keeps clear of these.
        axes.plot(x.T, y.T, color=series.colour, linewidth=1.4)
    elif series.kind == "lines":
        lines = list(np.stack([x, y], axis=2)[order])
        axes.add_collection(LineCollection(lines, colors=colours[order], linewidths=0.9))
    elif series.kind == "band":
        axes.fill_between(x, base, y, color=series.colour)
    elif series.kind == "bars":
        sides = x[:, None] + np.array([-0.5, -0.5, 0.5, 0.5]) * series.width
        corners = np.stack([sides, np.column_stack([base, y, y, base])], axis=2)
        axes.add_collection(PolyCollection(list(corners), facecolors=colours))
    elif series.kind == "flags":
        for flag, marker in _FLAG_MARKERS.items():
            edge, size = ("none", 22) if flag == "ok" else ("black", 55)
            if (at := style.flags[series.samples] == flag).any():
                axes.scatter(x[at], y[at], size, colours[at], marker=marker, ec=edge, zorder=3)
    elif series.kind in ("rings", "frames"):
        axes.scatter(x, y, 110, "none", marker=_KEYS[series.kind]["marker"], ec=series.colour)
    elif series.kind == "dashes":
        axes.scatter(x, y, 110, series.colour, marker="_")
    else:
        size, alpha = (5, 0.45) if series.kind == "specks" else (22, 1)
        points = axes.scatter(x, y, size, series.colour or colours, alpha=alpha, lw=0, zorder=2.5)
        points.set_rasterized(len(y) > _MAX_VECTOR_POINTS)


def _name_points(axes: Axes, plot: Plot, style: SampleStyle) -> None:
    named: list[tuple[float, float, str]] = []
    for series in plot.series:
        named += zip(series.x, series.y, series.names, strict=False)
        if series.samples is not None and (series.kind == "rings" or plot.names_flagged):
            named += [
                (x, y, style.names[sample])
                for x, y, sample in zip(series.x, series.y, series.samples, strict=True)
                if series.kind != "flags" or style.flags[sample] != "ok"
            ]
    if named:
        across, up, names = zip(*list(dict.fromkeys(named))[: 2 * MAX_LABELS], strict=True)
        others = [np.column_stack([s.x, s.y]) for s in plot.series if s.kind in ("dots", "flags")]
        PointNames(
            axes, np.column_stack([across, up]), names, np.vstack([np.empty((0, 2)), *others])
        )


def _label_axes(axes: Axes, plot: Plot, style: SampleStyle) -> None:
    axes.set_title(literal(plot.title), fontsize=9 if plot.image else 11)
    axes.set(xlabel=literal(plot.x.title), ylabel=literal(plot.y.title))
    for described, axis in ((plot.x, axes.xaxis), (plot.y, axes.yaxis)):
        if described.ticks:
            places, labels = zip(*described.ticks, strict=True)
            axis.set_ticks(
                places, list(map(literal, labels)), fontsize=7 if len(places) > 16 else 9
            )
    if plot.image and plot.x.places is None:
        return
    axes.spines[["top", "right"]].set_visible(False)
    if plot.x.scale != "linear" or plot.y.scale != "linear":
        axes.set(xscale=plot.x.scale, yscale=plot.y.scale)
    axes.autoscale_view()
    if plot.x.places is not None:
        name_at = dict(zip(plot.x.places.tolist(), map(literal, style.names), strict=True))
        axes.xaxis.set_major_locator(SampleTicks(axes, plot.x.places, style.flags != "ok"))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: name_at.get(round(x), "")))
        axes.tick_params("x", labelrotation=90, labelsize=TICK_SIZE)
    axes.set(xlim=plot.x.span, ylim=plot.y.span)


def _colours_samples(plots: Sequence[Plot]) -> bool:
    return any(series.colour is None for plot in plots for series in plot.series)


def _add_legend(
    axes: Axes, plot: Plot, style: SampleStyle, *, is_outermost: bool, of: Sequence[Plot]
) -> None:
    """Each panel explains its own series, and the outermost the colours of the samples."""
    keys: list[tuple[str, dict[str, Any]]] = []
    shades, title = style.colouring, None
    if is_outermost and _colours_samples(of) and style.scale is None and shades.name:
        title = literal(shades.name)
        keys += [
            (shades.labels[group], {"marker": "o", "color": shades.colours[group]})
            for group in np.unique(shades.groups)
        ]
    for series in plot.series:
        if series.label and np.isfinite(series.y).any():
            key = _KEYS.get(series.kind, {"marker": "o"})
            keys.append((series.label, key | {"color": series.colour}))
        if series.kind == "flags":
            keys += [
                (word, {"marker": _FLAG_MARKERS[flag], "color": "black", "mfc": "white"})
                for flag, word in _FLAG_WORDS.items()
                if flag in style.flags
            ]
    if not keys:
        return
    # Only a layout engine makes room beside the axes; without one, a neighbour would be covered.
    has_room = _figure_of(axes).get_layout_engine() and style.scale is None
    is_beside = has_room and (title or len(of) == 1)
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if is_beside else {}
    handles = [Line2D([], [], **(_NO_LINE | key)) for _, key in keys]
    legend = axes.legend(handles, ["-"] * len(keys), title=title, edgecolor=PALE, **place)
    for text, (label, _) in zip(legend.get_texts(), keys, strict=True):
        text.set(text=literal(label), fontsize=9)  # Given earlier, a leading _ would hide it.


def _add_colour_bar(panels: list[Axes], plots: Sequence[Plot], style: SampleStyle) -> None:
    if image := plots[0].image:
        scale, title = _scale(image.colours, image.span), image.title
    elif style.scale is not None and _colours_samples(plots):
        scale, title = style.scale, style.colouring.name
    else:
        return
    panels[0].figure.colorbar(scale, ax=panels, label=literal(title), shrink=0.7)
