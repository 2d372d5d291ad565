"""What kind of numbers a matrix holds: as stated, or as every sample shows, or else we ask."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rdn.arrays import Floats
from rdn.errors import InputError, listed
from rdn.io.matrices.row_names import platform_of
from rdn.notes import Notes

_FEWEST_ROWS = 50
_ENOUGH_ROWS = 4000  # to judge by
_HIGHEST_LOG = 50
_HIGHEST_LOG10 = 7  # Ten million is more than any array or library gives.
_HIGHEST_LN = np.log(2**16)  # of a scanner. In log2, the brightest genes of a genome pass it.
_TO_LOG2 = {"log": 1, "log10": np.log2(10), "ln": np.log2(np.e)}
_Kinds = tuple[str, ...]
_NAMES = {"log": "log2", "linear": "linear intensities", "counts": "read counts"}
# The ranges that a sample's values can have, each as the kinds that have such a range.
_LARGE = ("linear", "counts")
_BETAS = ("methylation", "linear")
_LOG2 = ("log", "linear")
_SMALL = (*_TO_LOG2, "linear", "methylation")
_ODD = ("linear", "methylation", "log")  # such as percentages, or logarithms with 999 for missing
_BASE = re.compile(
    rb"(?i)(?<![a-z-])(?:log(?:arithm)?[ _(]*(?:(?:to )?base[ _]?)?(2|10|e\b)|base[ -](2|10) log"
    rb"|natural[ -]log|ln(?=[ -]transform|\(| scale| of\b))(?!\d|[ _(]*(?:fold|fc|p\b|p.?val))"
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
    are_unmeasured = lowest == 0 and _zeros_stand_apart(_part(genes, 100), kind)
    if (are_unmeasured or (like and like.has_unmeasured_zeros)) and (values == 0).any():
        is_zero = genes == 0
        notes.warn(f"{is_zero.to_numpy().sum():,} zeros are taken as not measured.")
        genes = genes.mask(is_zero & ~is_zero.all())  # An empty sample is to stand out.
    return genes, Reading(kind, doubt, bool(are_unmeasured))


def _decide(
    genes: pd.DataFrame, logarithm: str | None, like: Reading | None, option: str
) -> tuple[str, str]:
    """The kind, and the `Reading.doubt` about it."""
    look, is_short = _common_range(genes, option), len(genes) < _FEWEST_ROWS
    kinds = look if is_short else _possible_kinds(genes, look)
    is_log2 = look == _LOG2 and "ln" not in kinds
    if logarithm and look in (_LOG2, _SMALL):
        kinds = (logarithm,) if logarithm in (*look, *kinds) else (logarithm, "log")
    # A saved fit does not know from which base its cohort was turned into log2.
    elif like and like.kind in kinds and (like.kind != "log" or is_log2):
        kinds = (like.kind,)
    if len(kinds) == 1:
        return kinds[0], ""
    start = f"has under {_FEWEST_ROWS} rows, whose values" if is_short else "has values that"
    span = f"from {np.nanmin(genes):g} to {np.nanmax(genes):g}"
    names = " or ".join(_NAMES.get(kind, kind) for kind in kinds)
    choices = " or ".join(f"--data {kind}" for kind in kinds) if option == "--data" else option
    question = f"{start} run {span}, and could be {names}. Set {choices}."
    if is_short or not (kinds == _LARGE or set(kinds) <= set(_TO_LOG2)):
        raise InputError(question)
    return kinds[0], question


def _part(genes: pd.DataFrame, samples: int) -> Floats:
    """Enough values to judge by, of at most that many `samples`."""
    return genes.to_numpy()[:: -(-len(genes) // _ENOUGH_ROWS), :: -(-genes.shape[1] // samples)]


def _common_range(genes: pd.DataFrame, option: str) -> _Kinds:
    """The range that all samples have."""
    values, part = genes.to_numpy(), _part(genes, genes.shape[1])
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    given, negative = ((part > 0) | (part < 0)).sum(axis=0), (part < 0).sum(axis=0)
    dim, middling, far = (
        ((part > start) & (part < end)).sum(axis=0)
        for start, end in ((1.5, 12), (_HIGHEST_LOG / 2, _HIGHEST_LOG), (_HIGHEST_LOG, high))
    )
    # Samples of about one height are not to fall on both sides of a limit.
    top = np.where(np.abs(high - np.median(high)) < np.median(high) / 4, np.median(high), high)
    # Linear values thin out by degrees, while strays among logarithms leave a gap.
    is_large = (top > 100) & (far > 0) & (dim <= 40 * middling + 10)
    is_large &= negative < 0.4 * given  # Old intensities go negative, but not half of them.
    is_beta = (low >= 0) & (high <= 1) & ((part > 0.5).sum(axis=0) > given / 10)
    # Centred logarithms pass the limit in some samples and not in others.
    is_log2 = (top.min() if (low < 0).all() else top) > _HIGHEST_LOG10
    is_log2 &= (negative < given / 5) | (np.median(low) < 0)
    is_odd = np.maximum(top, -low) > _HIGHEST_LOG
    ranges = np.select([is_large, is_beta, is_odd, is_log2], [0, 1, 2, 3], 4)
    if is_large.mean() > 0.5:  # A library that failed is for the searches to find.
        ranges[~(part > np.floor(part)).any(axis=0)] = 0
    usual = np.bincount(ranges).argmax()
    if (differs := (ranges != usual) & (low < high)).any() and len(genes) >= _FEWEST_ROWS:
        odd, others = (
            f"{listed(genes.columns[each].tolist(), most)} (up to {high[each].max():g})"
            for each, most in ((differs, 10), (ranges == usual, 2))
        )
        raise InputError(
            f"{odd} may be on another scale than {others}. Bring all to one scale, or --exclude "
            f"what is no sample. If all are log2, or all linear, say which with {option}."
        )
    return _ODD if differs.any() else (_LARGE, _BETAS, _ODD, _LOG2, _SMALL)[int(usual)]


def _possible_kinds(genes: pd.DataFrame, look: _Kinds) -> _Kinds:
    """The kinds of that range which the values and the rows' names leave open."""
    part, platform = _part(genes, 100), platform_of(genes.index.tolist())
    some, is_signed = part[np.abs(part) > 0], (part < 0).any()
    if look == _LARGE:
        # The estimates of salmon and RSEM are whole for many genes. One decimal makes a tenth so.
        if platform == "array" or (some % 1 == 0).mean() < 0.25:
            return ("linear",)
        are_counts = not is_signed and (platform == "sequencing" or _are_counted(part))
        return ("counts",) if are_counts else look
    if platform == "methylation" and not is_signed and np.nanmax(part) <= 100:
        return ("methylation",)
    if not (some % 1).any():
        return ("counts", *look)
    # The linear values of a whole genome never all lie between 1 and 50.
    is_log = is_signed or (len(genes) > _ENOUGH_ROWS and np.nanmin(part) > 1)
    if look == _BETAS or (look == _LOG2 and (is_log or not _could_be_linear(part))):
        is_genome = look == _LOG2 and len(genes) > _ENOUGH_ROWS and (part < 0).mean() < 0.2
        return ("log", "ln") if is_genome and np.nanmax(genes) < _HIGHEST_LN else look[:1]
    return tuple(_TO_LOG2) if look == _SMALL and is_signed else look


def _are_counted(values: Floats) -> bool:
    """Whether whole numbers show a sign of counting that rounded intensities lack."""
    values = values[:, np.fmax.reduce(values, axis=0) > 100]  # but for failed libraries
    if not values.size or min((values == 0).mean(), (values == 1).mean()) >= 0.001:
        return True
    logs = pd.DataFrame(np.log(np.where(values > 0, values, np.nan)))
    depths = logs.sub(logs.mean(axis=1), axis=0).median()
    # Intensities that pass a scanner's 16 bits have a background, or were made equally bright.
    if np.isin((0, 1), values).all() and np.nanmax(values) > 1e5 and depths.std() > 0.1:
        return True
    mean, variance = _moments(values / np.exp(depths.to_numpy()))
    if len(mean) < 20 or values.size < 500:
        return False
    # Counting adds a gene's mean to its variance. That shows only where it is much of the whole.
    dispersion = np.median((variance / mean**2)[len(mean) // 2 :])
    whole = (variance / mean)[dim := slice(max(len(mean) // 10, 20))]
    return bool(np.median(whole) < 4 and 0.4 < np.median(whole - dispersion * mean[dim]) < 2)


def _could_be_linear(values: Floats) -> bool:
    """Whether most are small, as ratios and shares are, or bright genes vary far more than dim."""
    if np.quantile(values[values > 0], 0.75) < 2:
        return True
    if len((moments := _moments(values)).T) < 15:
        return False
    # Logarithms at an array's floor hardly vary, so the growth must go on in the brightest genes.
    brightest = moments[:, -max(len(moments.T) // 3, 300) :]
    thirds = (np.array_split(each, 3, axis=1) for each in (moments, brightest))
    level, variance = np.array([np.median(top, 1) / np.median(dim, 1) for dim, _, top in thirds]).T
    return bool(level[0] > 1.5 and (variance > level ** np.array([1.1, 0.6])).all())


def _moments(values: Floats) -> Floats:
    """The means and variances of genes that vary, dimmest first. Under 1, log(x + 1) is like x."""
    genes = pd.DataFrame(values)
    both = np.array([genes.mean(axis=1), genes.var(axis=1)])
    both = both[:, (both[0] > 1) & (both[1] > 0)]
    return both[:, np.argsort(both[0])]


def _zeros_stand_apart(values: Floats, kind: str) -> bool:
    """Whether no values lead down to the zeros, or bright genes have them as dim ones do."""
    shares = (values == 0).mean(axis=0)
    values = values[:, shares < np.median(shares) + 0.25]  # but for failed libraries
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
