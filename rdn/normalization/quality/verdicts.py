"""From an array's measures to its verdict: what is wrong, whether it was cured, what to do."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rdn.arrays import Ints
from rdn.errors import listed
from rdn.normalization.quality.findings import (
    ANOTHER_TISSUE,
    WITHOUT_IT,
    Action,
    Cause,
    Finding,
    Judgement,
    Verdict,
)
from rdn.normalization.quality.measures import LIMITS
from rdn.normalization.quality.peers import Peers, Readings, compare_with_peers

Row = Mapping[str, Any]  # One array's measures, NaN where they are unknown.

# Where a fault is past mending. Those against similar arrays need the second, absolute, limit
# too: a laboratory whose arrays are merely worse than another's must not lose them.
_DEAD = 1.5
_FAR_WEAKER, _FAINT = 0.2, 6.0
_FAR_NOISIER, _LOUD = 2.5, 0.5
_FAR_NOISIER_AFTER = 4.0
_MUCH_SATURATED = 0.05
_MUCH_BLEMISHED = 0.3
_MANY_SPECKLES = 0.01
_MUCH_SCATTER = 0.35

_REPLICATES = "that it agrees with its replicates"


def judge_arrays(
    readings: Readings,
    names: Sequence[str],
    *,
    peers: Peers | None = None,
    classes: Sequence[str] = (),
) -> Judgement:
    """The technical verdicts. Without `peers`, the arrays are compared with each other."""
    compared = compare_with_peers(readings, peers, classes)
    measures = {name: each for name, each in {**readings, **compared}.items() if each.ndim == 1}
    rows = (zip(measures, row, strict=True) for row in zip(*measures.values(), strict=True))
    verdicts = [judge_array(dict(row)) for row in rows]
    columns = {name: each.tolist() for name, each in compared.items() if not np.isnan(each).all()}
    if "original" in readings:
        columns["duplicate_of"] = _mark_copies(verdicts, readings["original"], names, classes)
    return Judgement(verdicts, columns)


def judge_array(measures: Row) -> Verdict:
    """Noise is judged last, since every other fault adds to it, and weakness most."""
    row = defaultdict(lambda: np.nan, measures)
    has_similar = row["similar_arrays"] != 0
    # Decay costs signal too, and is then the first cause to name.
    found = [
        *(_decay(row) if has_similar else ()),
        *_weakness(row),
        *_damage(row),
        *_saturation(row),
    ]
    if all(finding.cause is not Cause.WEAK for finding in found):
        found += _noise(row, has_fault=bool(found)) if has_similar else _without_similar(row)
    if has_similar:
        found += _scatter(row)
    if not row["converged"]:
        found.append(Finding(Cause.FIT, Action.CHECK, "its fit did not converge", _REPLICATES))
    return Verdict(tuple(found))


def _mark_copies(
    verdicts: list[Verdict], originals: Ints, names: Sequence[str], classes: Sequence[str]
) -> list[str]:
    """Adds to the `verdicts`, and returns the name of the array that each one repeats."""
    repeated = [""] * len(names)
    for original in np.flatnonzero(np.bincount(originals) > 1):
        group = np.flatnonzero(originals == original).tolist()
        # The one that least speaks against is kept.
        kept, *copies = sorted(
            group, key=lambda n: (verdicts[n].action.gravity, len(verdicts[n].findings))
        )
        if verdicts[kept].action is Action.DROP:  # None counts, and dead arrays look alike.
            continue
        text = f"the same hybridization as {listed([names[array] for array in copies])}"
        if classes and len({classes[array] for array in group} - {""}) > 1:
            text += ", but with another class"
            verdicts[kept] += Finding(Cause.DUPLICATE, Action.CHECK, text, "which class is right")
        else:
            verdicts[kept] += Finding(Cause.DUPLICATE, Action.KEEP, text)
        for array in copies:
            repeated[array] = names[kept]
            verdicts[array] += Finding(
                Cause.DUPLICATE, Action.DROP, f"a duplicate of {names[kept]}"
            )
    return repeated


def _beyond(row: Row, *names: str) -> bool:
    return any(LIMITS[name].is_passed(row[name]) for name in names)


def _weakness(row: Row) -> Iterator[Finding]:
    signal, relative = row["signal_to_background"], row["relative_signal"]
    has_similar = row["similar_arrays"] > 0
    # With no similar array, low signal may be the tissue's, unless it is low by any standard.
    if _beyond(row, "relative_signal") and (has_similar or signal < _FAINT):
        evidence = (
            f"{relative:.0%} of the signal of {'similar' if has_similar else 'the other'} arrays"
        )
    elif _beyond(row, "signal_to_background"):
        evidence = f"its brightest genes only {1 + signal:.1f} times the background"
    elif _beyond(row, "control_auc"):
        evidence = "positive controls hardly brighter than negative ones"
    else:
        return
    is_poor = signal < _FAINT or _beyond(row, "relative_noise_after")
    is_lost = signal < _DEAD or (has_similar and relative < _FAR_WEAKER and is_poor)
    action = Action.DROP if is_lost else Action.CHECK
    yield Finding(Cause.WEAK, action, f"weak hybridization, with {evidence}", WITHOUT_IT)


def _correctable(row: Row, measure: str, cause: Cause, text: str) -> Iterator[Finding]:
    if not _beyond(row, measure):
        return
    if LIMITS[measure].is_passed(row[f"{measure}_after"]):
        yield Finding(cause, Action.CHECK, f"{text}, not fully corrected", _REPLICATES)
    else:
        yield Finding(cause, Action.KEEP, f"{text}, corrected")


def _damage(row: Row) -> Iterator[Finding]:
    if _beyond(row, "speckled_share"):
        text = f"bright speckles on {row['speckled_share']:.1%} of the probes"
        if row["speckled_share"] > _MANY_SPECKLES:
            yield Finding(Cause.SPECKLES, Action.CHECK, text, _REPLICATES)
        else:
            yield Finding(Cause.SPECKLES, Action.KEEP, f"{text}, too few to matter")

    text = f"scratch across {min(row['scratch_length'], 1):.0%} of the chip's width"
    yield from _correctable(row, "scratch_length", Cause.SCRATCH, text)

    share, uneven = row["blemished_share"], np.nan_to_num(row["uneven_share"])
    shape = "rings or other uneven blemish" if uneven > share / 2 else "blemish"
    text = f"{shape} over {share:.0%} of the chip"
    if share - uneven > _MUCH_BLEMISHED:
        yield Finding(Cause.BLEMISH, Action.DROP, text)
    elif share - uneven > _MUCH_BLEMISHED / 2:  # The image comes out even, but the values do not.
        yield Finding(Cause.BLEMISH, Action.CHECK, f"{text}, not fully corrected", _REPLICATES)
    else:
        yield from _correctable(row, "blemished_share", Cause.BLEMISH, text)

    text = f"{2 ** row['gradient']:.1f}-fold gradient across the chip"
    yield from _correctable(row, "gradient", Cause.GRADIENT, text)


def _saturation(row: Row) -> Iterator[Finding]:
    if _beyond(row, "saturated_share"):
        share = row["saturated_share"]
        action = Action.DROP if share > _MUCH_SATURATED else Action.CHECK
        text = f"{share:.1%} of the probes are saturated"
        yield Finding(Cause.SATURATION, action, text, "any change in the brightest genes")


def _decay(row: Row) -> Iterator[Finding]:
    return _correctable(row, "relative_slope", Cause.DECAY, "degraded RNA (strong 3' bias)")


def _scatter(row: Row) -> Iterator[Finding]:
    scatter = row["bright_probe_scatter"]
    is_explained = (  # by a fault that scatters the bright probes too
        _beyond(row, "blemished_share", "saturated_share")
        or (_beyond(row, "relative_noise") and row["probe_noise"] > scatter)
        or row["speckled_share"] > _MANY_SPECKLES
    )
    if _beyond(row, "bright_probe_scatter") and not is_explained:
        text = "the probes of its bright genes disagree"
        if scatter > _MUCH_SCATTER:
            yield Finding(Cause.DECAY, Action.CHECK, f"{text}, as in degraded RNA", WITHOUT_IT)
        else:
            yield Finding(Cause.DECAY, Action.KEEP, f"{text} a little, as in slightly degraded RNA")


def _noise(row: Row, *, has_fault: bool) -> Iterator[Finding]:
    """Other faults raise the noise of the raw array too; then what is left of it counts."""
    ratio, after = row["relative_noise"], row["relative_noise_after"]
    is_lost = ratio > _FAR_NOISIER and row["probe_noise"] > _LOUD
    if has_fault:
        if not _beyond(row, "relative_noise_after"):
            return
        text = f"{after:.1f} times as noisy as similar arrays after correction"
        is_lost = after > _FAR_NOISIER_AFTER
    elif _beyond(row, "relative_noise", "relative_noise_after"):
        text = f"{np.fmax(ratio, after):.1f} times as noisy as similar arrays"
    elif _beyond(row, "probe_noise", "probe_agreement"):
        text = "noisy by any standard"
    else:
        return
    yield Finding(Cause.NOISY, Action.DROP if is_lost else Action.CHECK, text, WITHOUT_IT)


def _without_similar(row: Row) -> Iterator[Finding]:
    """Another tissue is beyond the same limits as a noisy or degraded array, and is no fault."""
    relative = ("relative_signal", "relative_noise", "relative_noise_after", "relative_slope")
    if _beyond(row, "probe_agreement"):
        text = "the probes of its probe sets do not agree"
        yield Finding(Cause.NOISY, Action.CHECK, text, WITHOUT_IT)
    elif _beyond(row, "probe_noise", "bright_probe_scatter", *relative):
        yield ANOTHER_TISSUE
