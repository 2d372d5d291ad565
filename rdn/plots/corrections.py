"""The pictures of Hulsman et al.: technical effects, and what is left of them after correction."""

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints
from rdn.chip import dna
from rdn.plots.colours import BLUE, INK
from rdn.plots.description import Axis, Plot, Series, line

_RATIO = "log2 ratio to the reference"
_TRIVIAL_RATIO = 0.1  # The axis spans at least this, lest noise look like an effect.
CURVES = {
    "density": ("log2 intensity", "Share of probes"),
    "gc": ("G and C bases in the probe", _RATIO),
    "position": ("Bases from the 3' end", _RATIO),
}
_WEIGHTS = {"signal_weights": "Signal", "nonspecific_weights": "Non-specific binding"}
_STARTS = dna.PROBE_LENGTH - 1  # the places where a dinucleotide can start
_PANEL = _STARTS + 6


def curves(result: AnnotatedMatrix, kind: str) -> list[Plot]:
    """Before and after correction, on one scale."""
    x = np.asarray(result.uns["axes"][kind], float)
    both = {when: np.asarray(result.obsm[f"{kind}_{when}"]) for when in ("before", "after")}
    values = np.concatenate(list(both.values()))
    known = values[np.isfinite(values)]
    filled = np.flatnonzero(np.nan_to_num(values).any(axis=0))
    shown = slice(max(filled[0] - 1, 0), filled[-1] + 2) if len(filled) else slice(None)
    x, both = x[shown], {when: y[:, shown] for when, y in both.items()}
    least = 0 if kind == "density" else _TRIVIAL_RATIO
    low, high = float(known.min(initial=-least)), float(known.max(initial=least))
    margin = 0.05 * (high - low) or 0.1
    x_title, y_title = CURVES[kind]
    y_axis, arrays = Axis(y_title, (low - margin, high + margin)), np.arange(result.n_obs)
    return [
        Plot(Axis(x_title), y_axis, [Series("lines", x, y, arrays)], f"{when.title()} correction")
        for when, y in both.items()
    ]


def dinucleotides(result: AnnotatedMatrix) -> list[Plot]:
    """The shared background's weights, and how each array's differ from the reference's."""
    plots = []
    if "background" in result.uns:
        weights = np.asarray(result.uns["background"]["weights"])[None]
        plots.append(_along_the_probe(weights, None, "Background, shared by all arrays"))
    for key, title in _WEIGHTS.items():
        if key in result.obsm:
            weights, arrays = np.asarray(result.obsm[key]), np.arange(result.n_obs)
            plots.append(_along_the_probe(weights, arrays, f"{title}, beside the reference"))
    return plots


def dinucleotide_effects(weights: Floats) -> Floats:
    """(arrays, 16, 24): what each dinucleotide adds at each start, beside the average one.

    A base ends one dinucleotide and begins the next, and the fit may split its effect between them
    in any way, which would show as large waves that cancel. Here each gets half.
    """
    # Imported late, as a report on a matrix needs nothing of the normalization.
    from rdn.normalization.regression.sequence_design import spline_basis

    basis = spline_basis(np.arange(1, _STARTS + 1), 1, _STARTS)
    splines = weights[:, : len(dna.DINUCLEOTIDES) * basis.shape[1]]
    effects = splines.reshape(len(weights), 4, 4, -1) @ basis.T
    effects -= effects.mean(axis=(1, 2), keepdims=True)
    first, second = effects.mean(axis=2), effects.mean(axis=1)
    excess = (first[..., 1:] - second[..., :-1]) / 2
    effects[..., 1:] -= excess[:, :, None]
    effects[..., :-1] += excess[:, None]
    return effects.reshape(len(weights), -1, _STARTS)


def _along_the_probe(weights: Floats, arrays: Ints | None, title: str) -> Plot:
    pairs = len(dna.DINUCLEOTIDES)
    # The outermost bases belong to one dinucleotide alone, so those two are on another scale.
    starts = np.linspace(1, _STARTS - 2, 22 if len(weights) <= 100 else 5).round().astype(int)
    effects = dinucleotide_effects(weights)[..., starts]
    y = np.pad(effects, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan).reshape(len(weights), -1)
    x = (_PANEL * np.arange(pairs)[:, None] + np.append(starts, _STARTS + 1)).ravel()
    ticks = [(_PANEL * n + _STARTS / 2, pair) for n, pair in enumerate(dna.DINUCLEOTIDES)]
    series = [Series("lines", x, y, arrays, INK if arrays is None else None)]
    x_axis = Axis(
        "Dinucleotide, from the probe's start to its end", span=(-3, _PANEL * pairs), ticks=ticks
    )
    return Plot(x_axis, Axis("Weight (log2)"), series, title, levels={"zero": 0})


def background(result: AnnotatedMatrix) -> Plot:
    x, y = (np.asarray(result.uns["background"][key]) for key in ("estimated", "measured"))
    ends = [float(np.nanmin(x)), float(np.nanmax(x))]
    series = [Series("specks", x, y, colour=BLUE), line(ends, ends, label="equality")]
    return Plot(Axis("Estimated background (log2)"), Axis("Measured intensity (log2)"), series)


def spike_ins(result: AnnotatedMatrix) -> Plot:
    table = result.uns["spike_ins"]
    table = table[table["array"].isin(result.obs_names)]
    amounts, y = table.picomolar.to_numpy(float), table.expression.to_numpy(float)
    spiked = amounts > 0
    nothing = amounts[spiked].min() / 4  # where 0 stands on the log scale
    x = np.log2(np.where(spiked, amounts, nothing))
    ticks = [(float(power), f"{2.0**power:g}") for power in range(-4, 14, 2)]
    ticks = [tick for tick in ticks if tick[0] > np.log2(nothing) + 0.9]
    if not spiked.all():
        ticks.append((float(np.log2(nothing)), "0"))
    ends, lift = np.array([x[spiked].min(), x.max()]), np.nanmedian((y - x)[spiked])
    arrays = result.obs_names.get_indexer(pd.Index(table["array"]))
    series = [
        line(ends, ends + lift, label="slope 1"),
        Series("dots", x, y, arrays, notes=table.probe_set.tolist()),
    ]
    return Plot(Axis("Concentration (pM)", ticks=ticks), Axis("Expression (log2)"), series)
