"""Figures of the arrays' quality, and of what normalization corrected."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rdn.errors import InputError, check_choice
from rdn.figures._draw import SampleStyle, draw
from rdn.figures._parameters import Panels, Result, as_matrix
from rdn.plots import corrections, quality
from rdn.plots.colours import BY_VERDICT
from rdn.plots.parts import find_sample, need


def measure(
    result: Result, name: str, *, colour: str | None = None, ax: Axes | None = None
) -> Figure:
    """One quality measure, such as ``"rle_iqr"``, with the limits that count toward a verdict."""
    found = as_matrix(result)
    if not (measured := quality.measures(found)):
        raise InputError("this result has no quality measures")
    check_choice("measure", name, measured)
    return draw([quality.measure(found, name)], ax, SampleStyle(found, colour or BY_VERDICT))


def rle(result: Result, *, colour: str | None = None, ax: Axes | None = None) -> Figure:
    """Relative log expression: each array's 5th, 25th, 50th, 75th and 95th percentile."""
    return _boxes(result, "rle", "relative log expression", colour, ax)


def nuse(result: Result, *, colour: str | None = None, ax: Axes | None = None) -> Figure:
    """Normalized standard errors, drawn as in `rle`."""
    return _boxes(result, "nuse", "standard errors", colour, ax)


def chip_images(result: Result, arrays: str | Iterable[str] = (), *, ax: Panels = None) -> Figure:
    """Residuals across the chip, with the damage outlined.

    Each array has two panels: before correction, and after it.
    """
    found = as_matrix(result)
    need(found.obsm, "image_before", "chip images")
    names = [arrays] if isinstance(arrays, str) else list(arrays)
    chosen = [find_sample(found, name) for name in names] or quality.worst_first(found)[:6].tolist()
    plots = [
        quality.chip_image(found, each, when) for each in chosen for when in ("before", "after")
    ]
    return draw(plots, ax, columns=min(len(plots), 6), panel_size=(2.2, 2.7))


def densities(result: Result, *, colour: str | None = None, ax: Panels = None) -> Figure:
    """Each array's distribution of intensities, in two panels: before and after correction."""
    return _curves(result, "density", "probe intensities", colour, ax)


def gc_bias(result: Result, *, colour: str | None = None, ax: Panels = None) -> Figure:
    """Signal by the probe's GC count, in two panels: before and after correction."""
    return _curves(result, "gc", "probe sequences", colour, ax)


def three_prime_bias(result: Result, *, colour: str | None = None, ax: Panels = None) -> Figure:
    """Signal by distance from the 3' end, in two panels: before and after correction."""
    return _curves(result, "position", "probe positions", colour, ax)


def dinucleotides(result: Result, *, colour: str | None = None, ax: Panels = None) -> Figure:
    """The weight of each dinucleotide along the probe, in three panels.

    The first is the background's, and the others hold each array's signal and non-specific
    binding. The fitted weights are collinear, so they are centred at each position, and the effect
    of a base is split evenly between the two dinucleotides that hold it.
    """
    found = as_matrix(result)
    if not (plots := corrections.dinucleotides(found)):
        raise InputError("this result has no sequence weights")
    return draw(plots, ax, SampleStyle(found, colour or BY_VERDICT), columns=1, panel_size=(9, 2.8))


def background(result: Result, *, ax: Axes | None = None) -> Figure:
    """Measured intensity against the background estimated from the probe's sequence."""
    found = as_matrix(result)
    need(found.uns, "background", "background model")
    return draw([corrections.background(found)], ax)


def spike_ins(result: Result, *, colour: str | None = None, ax: Axes | None = None) -> Figure:
    """Expression against known concentration, with a line of slope 1."""
    found = as_matrix(result)
    need(found.uns, "spike_ins", "spike-ins")
    return draw([corrections.spike_ins(found)], ax, SampleStyle(found, colour or BY_VERDICT))


def _boxes(result: Result, kind: str, what: str, colour: str | None, ax: Panels) -> Figure:
    found = as_matrix(result)
    need(found.obsm, kind, what)
    return draw([quality.boxes(found, kind)], ax, SampleStyle(found, colour or BY_VERDICT))


def _curves(result: Result, kind: str, what: str, colour: str | None, ax: Panels) -> Figure:
    found = as_matrix(result)
    need(found.obsm, f"{kind}_before", what)
    return draw(corrections.curves(found, kind), ax, SampleStyle(found, colour or BY_VERDICT))
