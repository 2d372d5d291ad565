"""The tables of steps and methods, from which a fit's plan, help texts and records follow.

A *step* is what a user can switch off, and what a record names. A *stage* is one correction in a
model's plan, with the settings that it was fitted with. Nothing heavy is imported here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rdn.errors import InputError, check_choice, in_words, words

if TYPE_CHECKING:
    from rdn.chip import Chip

MethodName = Literal["rdn", "paper", "rma"]
Steps = tuple[str, ...]

# Each array's fit has close to 300 parameters, and would absorb the biology of far fewer probes.
MIN_SEQUENCES = 1500


class Step(NamedTuple):
    phrase: str  # in the Methods paragraph
    obstacle: Callable[["Chip"], str | None] = lambda chip: None  # why it cannot run on a chip


class Correction(NamedTuple):
    """`maker` names a function of a `StageInput` and the stage's settings."""

    maker: str
    reference: Literal["median", "mean quantiles", None] = "median"  # of its round's input


@dataclass(frozen=True)
class Stage:
    """The stages of one round follow each other, and share a reference array and a pass."""

    round: str
    correction: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("correction", self.correction, CORRECTIONS)


@dataclass(frozen=True)
class BackgroundSettings:
    eta: float  # the weight of a probe whose background is overestimated
    stable: bool  # rest on each probe's low quantile, not on its minimum


@dataclass(frozen=True)
class SummarySettings:
    fit: Literal["huber", "median polish"]
    weighting: bool = False
    probe_removal: bool = False
    backscaling: bool = False
    stable_background: bool = False
    trusted_background: float = 1.0  # the share of it that counts
    tolerance: float = 2e-4  # log2, of the Huber fit
    errors: bool = False
    transcript_noise: float = 0.0  # log2; it moves all of a set's probes, and leaves no residual
    own_dispersion: bool = False  # A new array's errors rest on its residuals, not the batch's.
    detection: Literal["array", "batch", None] = None  # which shows what an absent gene looks like
    signal: bool = False
    saturation: bool = False  # undone in the signal

    @property
    def matrices(self) -> list[str]:
        """The names of the result's matrices."""
        return [
            "expression",
            *["stderr"] * self.errors,
            *["signal", "signal_stderr"] * self.signal,
            *["detection"] * bool(self.detection),
        ]


@dataclass(frozen=True)
class FitPlan:
    """All that a fit does, in order. A model stores it, so no later default can change it."""

    steps: Steps
    left_out: Mapping[str, str]  # the method's other steps, with the reason
    merge_copies: bool  # Identical arrays count once.
    scaling: bool
    background: BackgroundSettings | None
    stages: tuple[Stage, ...]
    summary: SummarySettings

    @property
    def rounds(self) -> list[list[Stage]]:
        return [list(stages) for _, stages in groupby(self.stages, lambda stage: stage.round)]


class Method(NamedTuple):
    about: str  # in --help
    citation: str
    reference: str  # the citation in full
    steps: Mapping[str, Step]
    plan: Callable[[Steps, bool], dict[str, Any]]  # from the steps that run, and --accuracy
    summary_phrase: str
    fewest_arrays: int = 2
    counts_repeats: bool = False  # A cell that the layout lists twice for a set counts twice.
    extends: MethodName | None = None  # the published method to which this one adds steps


def _lacks_sequences(chip: "Chip") -> str | None:
    count = int(chip.has_sequence.sum())
    if count >= MIN_SEQUENCES:
        return None
    return f"the chip files give {f'only {count:,}' if count else 'no'} probe sequences"


def _lacks_positions(chip: "Chip") -> str | None:
    from rdn.chip.names import is_whole_transcript

    if chip.to_three_prime.any():
        return None
    if is_whole_transcript(chip.chip_type):
        return "these arrays are randomly primed, and have no 3' bias"
    return "the chip files give no positions of probes on transcripts"


STEPS = {
    "scaling": Step("scaling to a common median"),
    "background": Step("background estimation", _lacks_sequences),
    "hybridization": Step("correction of hybridization effects", _lacks_sequences),
    "amplification": Step("correction of amplification effects", _lacks_positions),
    "quantile": Step("quantile normalization"),
    "location": Step("correction of location effects"),
    "damage": Step("masking of damaged cells"),
    "local-response": Step("correction of the local response"),
    "motifs": Step("correction of sequence motifs", _lacks_sequences),
    "trend": Step("correction of intensity trends"),
    "weighting": Step("weighting of probes by local noise"),
    "saturation": Step("correction of saturation", _lacks_sequences),
    "probe-removal": Step("removal of inconsistent probes"),
    "backscaling": Step("backscaling"),
}

CORRECTIONS = {
    "hybridization": Correction("corrections.hybridization:make_stage"),
    "quantile": Correction("corrections.quantile:make_stage"),
    "location": Correction("corrections.location:make_stage"),
    "damage": Correction("corrections.damage:make_stage"),
    "local response": Correction("corrections.local_response:make_stage"),
    "motifs": Correction("corrections.motifs:make_stage"),
    "trend": Correction("corrections.trend:make_stage"),
    "rma background": Correction("rma:make_background_stage", reference=None),
    "rma quantile": Correction("corrections.quantile:make_stage", reference="mean quantiles"),
}


def _hybridization(steps: Steps, *, free_levels: bool) -> Iterator[Stage]:
    terms = {term: term in steps for term in ("hybridization", "amplification")}
    if any(terms.values()):
        yield Stage("hybridization", "hybridization", terms | {"free_levels": free_levels})


def _rdn_stages(steps: Steps) -> Iterator[Stage]:
    yield from _hybridization(steps, free_levels=True)
    location = {"blemishes_only": "local-response" in steps, "coarse": "local-response" in steps}
    local, chip_wide = "local corrections", "chip-wide corrections"
    stages = {
        "location": Stage(local, "location", location),
        "damage": Stage(local, "damage"),
        "quantile": Stage(local, "quantile"),
        "local-response": Stage(local, "local response", {"local_only": True}),
        "motifs": Stage(chip_wide, "motifs"),
        "trend": Stage(chip_wide, "trend"),
    }
    yield from (stage for step, stage in stages.items() if step in steps)


def _paper_stages(steps: Steps) -> Iterator[Stage]:
    yield from _hybridization(steps, free_levels=False)
    if "quantile" in steps:
        yield Stage("quantile", "quantile")
    if "location" in steps:
        yield Stage("location", "location", {"blemishes_only": False, "coarse": False})
    if "location" in steps and "quantile" in steps:
        yield Stage("final quantile", "quantile")


def _background(steps: Steps, accuracy: bool, *, stable: bool) -> BackgroundSettings | None:
    return BackgroundSettings(1.0 if accuracy else 10.0, stable) if "background" in steps else None


def _plan_rdn(steps: Steps, accuracy: bool) -> dict[str, Any]:
    return {
        "merge_copies": True,
        "background": _background(steps, accuracy, stable=True),
        "stages": tuple(_rdn_stages(steps)),
        "summary": SummarySettings(
            "huber",
            weighting="weighting" in steps,
            stable_background=True,
            # Backscaling leaves a part of each probe's background in, and adds no more afterwards.
            # That damps changes near the noise floor, and lets large ones through.
            trusted_background=0.45 if "backscaling" in steps else 1.0,
            tolerance=2e-3,  # a twentieth of a typical standard error
            errors=True,
            transcript_noise=0.055,  # as in the replicates of the HG-U95A Latin Square
            detection="array" if "background" in steps else None,
            signal="background" in steps,
            saturation="saturation" in steps,
        ),
    }


def _plan_paper(steps: Steps, accuracy: bool) -> dict[str, Any]:
    return {
        "merge_copies": False,
        "background": _background(steps, accuracy, stable=False),
        "stages": tuple(_paper_stages(steps)),
        "summary": SummarySettings(
            "huber", probe_removal="probe-removal" in steps, backscaling="backscaling" in steps
        ),
    }


def _plan_rma(steps: Steps, accuracy: bool) -> dict[str, Any]:
    stages = {
        "background": Stage("rma background", "rma background"),
        "quantile": Stage("quantile", "rma quantile"),
    }
    return {
        "merge_copies": False,
        "background": None,
        "stages": tuple(stages[step] for step in steps),
        "summary": SummarySettings("median polish"),
    }


def _steps(*names: str) -> dict[str, Step]:
    return {name: STEPS[name] for name in names}


_HULSMAN = (
    "Hulsman M, et al. (2010). Delineation of amplification, hybridization and location effects in "
    "microarray data yields better-quality normalization. BMC Bioinformatics 11:156."
)
_PUBLISHED = ("scaling", "background", "hybridization", "amplification", "quantile", "location")
METHODS: dict[str, Method] = {
    "rdn": Method(
        "our RDN",
        "RDN (Hulsman et al. 2010)",
        _HULSMAN,
        _steps(
            *_PUBLISHED,
            "damage",
            "local-response",
            "motifs",
            "trend",
            "weighting",
            "saturation",
            "backscaling",
        ),
        _plan_rdn,
        "robust summarization",
        extends="paper",
    ),
    "paper": Method(
        "RDN as published",
        "RDN (Hulsman et al. 2010)",
        _HULSMAN,
        _steps(*_PUBLISHED, "probe-removal", "backscaling"),
        _plan_paper,
        "robust summarization",
    ),
    "rma": Method(
        "standard RMA",
        "RMA (Irizarry et al. 2003)",
        "Irizarry RA, et al. (2003). Exploration, normalization, and summaries of high density "
        "oligonucleotide array probe level data. Biostatistics 4:249-264.",
        {"background": Step("background correction")} | _steps("quantile"),
        _plan_rma,
        "median polish",
        fewest_arrays=1,
        counts_repeats=True,
    ),
}


@dataclass(frozen=True)
class Settings:
    """A method, less the steps in `without`. See `rdn.normalize`."""

    method: str = "rdn"
    accuracy: bool = False
    without: Steps = ()

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        steps = METHODS[self.method].steps
        for step in self.without:
            if step not in steps:
                known = ", ".join(steps)
                raise InputError(f"method {self.method} has no step {step!r}; it has {known}")
        if self.accuracy and "backscaling" not in steps:
            raise InputError(f"the accuracy setting is part of RDN; method {self.method} has none")

    @classmethod
    def parse(cls, method: str, accuracy: bool, without: str | Iterable[str]) -> "Settings":
        """From what users type."""
        return cls(method.lower(), accuracy, words(without))

    @property
    def switched_off(self) -> Steps:
        # Saturation is undone in the signal, which needs a background.
        implied = ["backscaling"] * self.accuracy + ["saturation"] * ("background" in self.without)
        return (*self.without, *implied)

    def plan(self, chip: "Chip") -> FitPlan:
        method = METHODS[self.method]
        reasons = {
            name: "switched off" if name in self.switched_off else step.obstacle(chip)
            for name, step in method.steps.items()
        }
        steps = tuple(name for name, reason in reasons.items() if reason is None)
        left_out = {name: reason for name, reason in reasons.items() if reason}
        return FitPlan(
            steps, left_out, scaling="scaling" in steps, **method.plan(steps, self.accuracy)
        )


def describe_methods() -> str:
    return f"The method: {in_words([f'{name} is {each.about}' for name, each in METHODS.items()])}."


def describe_steps() -> str:
    return " ".join(f"Method {name} has {in_words(each.steps)}." for name, each in METHODS.items())


def describe_run(method_name: str, accuracy: bool, steps_run: Iterable[str]) -> str:
    """The end of a sentence that begins "Expression was computed by"."""
    method, steps = METHODS[method_name], set(steps_run)
    published = METHODS[method.extends].steps if method.extends else method.steps
    ran = {name: step.phrase for name, step in method.steps.items() if name in steps}
    phrases = [phrase for name, phrase in ran.items() if name in published]
    phrases.insert(len(phrases) - ("backscaling" in ran), method.summary_phrase)
    text = f"{method.citation}{' in its accuracy setting' * accuracy}, with {in_words(phrases)}."
    if added := [phrase for name, phrase in ran.items() if name not in published]:
        text += f" The published method was extended by {in_words(added)}."
    if method.plan(tuple(ran), accuracy)["summary"].signal:
        text += (
            " These expression values served for ranking, clustering and the search for outliers."
            " Any fold change is that of the signal of the same fit, which has no background."
        )
    return text
