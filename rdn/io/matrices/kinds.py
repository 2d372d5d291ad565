"""What kind of numbers a matrix holds: as stated, or as every sample shows, or else we ask."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rdn.arrays import Floats
from rdn.errors import InputError, listed
from rdn.io.matrices.row_names import Platform, platform_of
from rdn.notes import Notes

_FEWEST_ROWS = 50
_ENOUGH_ROWS = 4000  # to judge by
_HIGHEST_LOG = 50
_HIGHEST_LOG10 = 7  # Ten million is more than any array or library gives.
_TO_LOG2 = {"log": 1, "log10": np.log2(10), "ln": np.log2(np.e)}
# What a sample's range can look like, and the kinds that have such a range.
_RANGES = {
    "large linear values": ["linear", "counts"],
    "values from 0 to 1, many of them high": ["methylation", "linear"],
    "log2 values": ["log", "linear"],
    "small values": [*_TO_LOG2, "linear", "methylation"],
    "values past 50, such as percentages or a code for missing": ["linear", "methylation", "log"],
}
_LARGE, _BETAS, _LOG2, _SMALL, _ODD = _RANGES
_BASE = re.compile(
    rb"(?i)(?<![a-z-])(?:log(?:arithm)?[ _(]*(?:(?:to )?base[ _]?)?(2|10|e\b)|base[ -](2|10) log"
    rb"|natural log)(?!\d|[ _(]*(?:fold|fc|p\b|p.?val))"
)


@dataclass(frozen=True)
class Reading:
    kind: str
    # Why the kind is not certain, though any other would give the same outlier samples and genes.
    doubt: str = ""
    has_unmeasured_zeros: bool = False

    def certain_kind(self) -> str:
        if self.doubt:
            raise InputError(self.doubt)
        return self.kind


def stated_logarithm(text: bytes) -> str | None:
    """The kind of logarithm that a file's description names, if it names just one."""
    named = {{b"2": "log", b"10": "log10"}.get(b"".join(n), "ln") for n in _BASE.findall(text)}
    return named.pop() if len(named) == 1 else None


def interpret(
    genes: pd.DataFrame,
    notes: Notes,
    *,
    kind: str | None,
    logarithm: str | None,
    like: Reading | None,
    option: str,
) -> tuple[pd.DataFrame, Reading]:
    """The (genes, samples) values in their kind's usual unit, and that kind.

    A `kind` is certain. The `logarithm` that the file speaks of, and the cohort that the values
    should be `like`, count only if the values allow it. `option` is how a user states the kind.
    """
    kind, doubt = (kind, "") if kind else _decide(genes, logarithm, like, option)
    values = genes.to_numpy()
    lowest, highest = np.nanmin(values), np.nanmax(values)
    if kind == "counts" and lowest < 0:
        raise InputError("counts cannot be negative")
    if kind in ("log10", "ln"):
        notes.tell(f"The values are {kind}, and are turned into log2.")
        genes, kind = genes * _TO_LOG2[kind], "log"
    elif kind in ("methylation", "logit") and (lowest < 0 or highest > 1):
        if lowest < 0 or not _HIGHEST_LOG < highest <= 100:
            raise InputError("methylation beta values must lie between 0 and 1")
        notes.tell("The values are percentages, and are divided by 100.")
        genes = genes / 100
    elif kind == "linear" and lowest >= 0 and 0 < highest <= 100:
        # Shares would vanish beside the 1 that is added before the logarithm.
        whole = 10 ** np.ceil(np.log10(genes.sum().max() / 1.01))
        if whole <= 100 or highest <= 1:
            notes.tell(f"The values are shares of about {whole:g}, and are taken per million.")
            genes = genes * (1e6 / whole)
    are_unmeasured = lowest == 0 and (
        (like and like.has_unmeasured_zeros) or _zeros_stand_apart(_part(genes), kind)
    )
    if are_unmeasured:
        is_zero = genes == 0
        notes.warn(f"{is_zero.to_numpy().sum():,} zeros are taken as not measured.")
        genes = genes.mask(is_zero & ~is_zero.all())  # An empty sample is to stand out.
    return genes, Reading(kind, doubt, bool(are_unmeasured))


def _decide(
    genes: pd.DataFrame, logarithm: str | None, like: Reading | None, option: str
) -> tuple[str, str]:
    """The kind, and the `Reading.doubt` about it."""
    look = _common_range(genes, option)
    kinds = _possible_kinds(genes, look)
    if logarithm and look in (_LOG2, _SMALL):
        if logarithm == "log" or look == _SMALL:
            return logarithm, ""
        kinds, look = [logarithm, "log"], f"what look like log2 values, but speaks of {logarithm}"
    # A saved fit does not know from which base its cohort was turned into log2.
    elif like and like.kind in kinds and not (like.kind == "log" and "log10" in kinds):
        return like.kind, ""
    if is_short := len(genes) < _FEWEST_ROWS:
        look = f"under {_FEWEST_ROWS} rows, too few to show their kind"
    elif len(kinds) == 1:
        return kinds[0], ""
    choices = " or ".join(f"--data {kind}" for kind in kinds) if option == "--data" else option
    question = f"has {look}. Say what they are, with {choices}."
    if is_short or not (kinds == _RANGES[_LARGE] or set(kinds) <= set(_TO_LOG2)):
        raise InputError(question)
    return kinds[0], question


def _part(genes: pd.DataFrame) -> Floats:
    return genes.to_numpy()[:: -(-len(genes) // _ENOUGH_ROWS)]


def _common_range(genes: pd.DataFrame, option: str) -> str:
    """Which of the `_RANGES` all samples have."""
    values, part = genes.to_numpy(), _part(genes)
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    given, beyond = (np.abs(part) > 0).sum(axis=0), (part > _HIGHEST_LOG) & (part < high)
    far, near = beyond.sum(axis=0), ((part > _HIGHEST_LOG / 2) & (part <= _HIGHEST_LOG)).sum(axis=0)
    # Linear values thin out by degrees, while strays among logarithms leave a gap.
    is_large = (high > 100) & (far > 0) & ((2 * far > given) | (20 * near >= far))
    is_large &= (part < 0).sum(axis=0) < 0.4 * given  # Old intensities go negative, but not half.
    is_beta = (low >= 0) & (high <= 1) & ((part > 0.5).sum(axis=0) > given / 10)
    is_odd = np.maximum(high, -low) > _HIGHEST_LOG
    # Centred logarithms pass the limit in some samples and not in others.
    top = high.min() if (low < 0).all() else high
    conditions = [is_large, is_beta, is_odd, top > _HIGHEST_LOG10]
    looks = pd.Series(np.select(conditions, [_LARGE, _BETAS, _ODD, _LOG2], _SMALL), genes.columns)
    if is_large.mean() > 0.5:  # A library that failed is for the searches to find.
        looks[~(part % 1 > 0).any(axis=0)] = _LARGE
    usual = str(looks.mode()[0])
    if len(others := looks[(looks != usual) & (low < high)]):
        raise InputError(
            f"has {others.iloc[0]} in {listed(others.index[others == others.iloc[0]].tolist(), 10)}"
            f", but {usual} in {listed(looks.index[looks == usual].tolist(), 2)}. Bring the samples "
            f"to one scale, or --exclude those that are none. If they are on one, set {option}."
        )
    return usual


def _possible_kinds(genes: pd.DataFrame, look: str) -> list[str]:
    """Those of the range that the values and the rows' names leave open."""
    part, platform = _part(genes), platform_of(genes.index.tolist())
    some = part[np.abs(part) > 0]
    if len(genes) < _FEWEST_ROWS or not len(some):
        return _RANGES[look]
    if platform is Platform.METHYLATION and some.min() > 0 and some.max() <= 100 and look == _ODD:
        return ["methylation"]
    # The estimates of salmon and RSEM are whole for many genes. One decimal makes a tenth whole.
    is_whole = (some % 1 == 0).mean() >= (0.25 if look == _LARGE else 1)
    if look == _LARGE and (not is_whole or platform is Platform.ARRAY):
        return ["linear"]
    if look == _LARGE:
        are_counts = some.min() > 0 and (platform is Platform.SEQUENCING or _are_counted(part))
        return ["counts"] if are_counts else _RANGES[look]
    if is_whole:
        return ["counts", *_RANGES[look]]
    if look == _BETAS or (look == _LOG2 and not _could_be_linear(part)):
        return _RANGES[look][:1]
    return list(_TO_LOG2) if look == _SMALL and some.min() < 0 else _RANGES[look]


def _are_counted(values: Floats) -> bool:
    """Whether whole numbers show a sign of counting that rounded intensities lack."""
    values = values[:, np.nanquantile(values, 0.9, axis=0) > 0]
    if not values.size or min((values == 0).mean(), (values == 1).mean()) >= 0.001:
        return True
    depths, lowest = np.nanquantile(values, 0.9, axis=0), values[values > 0].min()
    # An array's values span this much only after a method that also makes them equally bright.
    if lowest < 100 and np.nanmax(values) > 1e4 * lowest and np.log(depths).std() > 0.1:
        return True
    mean, variance = _moments(values / depths * depths.mean())
    return len(mean) > 0 and 0.6 < np.mean((variance / mean)[: max(len(mean) // 10, 10)]) < 2


def _could_be_linear(values: Floats) -> bool:
    """Whether they crowd around 1, as ratios do, or bright genes vary far more than dim ones."""
    low, high = np.nanquantile(values, [0.25, 0.75])
    mean, variance = _moments(values)
    if (low > 0.5 and high < 2) or (third := len(mean) // 3) < 5:
        return bool(low > 0.5 and high < 2)
    level, spread = (np.median(n[-third:]) / np.median(n[:third]) for n in (mean, variance**0.5))
    return bool(level > 1.5 and spread > level**0.55)


def _moments(values: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of genes that vary, dimmest first. Under 1, log(x + 1) is nearly x."""
    genes = pd.DataFrame(values)
    both = pd.DataFrame({"mean": genes.mean(axis=1), "variance": genes.var(axis=1)})
    mean, variance = both[(both > [1, 0]).all(axis=1)].sort_values("mean").to_numpy().T
    return mean, variance


def _zeros_stand_apart(values: Floats, kind: str) -> bool:
    """Whether no values lead down to the zeros, or bright genes have them as dim ones do."""
    if kind not in ("linear", "log") or not len(values := values[(values > 0).any(axis=1)]):
        return False
    logs = np.where(values > 0, values, np.nan)
    logs = np.log2(logs) if kind == "linear" else logs
    is_zero, levels = values == 0, np.nanmin(logs, axis=1)
    bright = is_zero[levels > max(np.quantile(levels, 0.75), np.log2(10))]
    # A few may be genes that are on or off, or the very losses that a patient is searched for.
    are_common = is_zero.mean() >= 0.005 and bright.any(axis=1).sum() >= 10
    is_far = np.nanquantile(logs, 0.01) >= np.log2(1000)
    return bool(is_far or (are_common and bright.mean() > is_zero.mean() / 2))
