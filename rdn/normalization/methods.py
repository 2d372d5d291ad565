"""The tables of steps and methods, from which a fit's plan, help texts and records follow.

A *step* is what a user can switch off, and what a record names. Its row says what it adds to a
`FitPlan`, so a step that is named has run. Nothing heavy is imported here.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from rdn.errors import InputError, check_choice, in_words, words
from rdn.normalization.plan import BackgroundSettings, FitPlan, Stage, SummarySettings
from rdn.parameters import option

if TYPE_CHECKING:
    from rdn.chip import Chip

# From the plan so far, whose `steps` are all that will run, to the plan with one more step.
Addition = Callable[[FitPlan, "Settings"], FitPlan]
Obstacle = Callable[["Chip"], str | None]  # why a step or method cannot run on a chip

# Each array's fit has close to 300 parameters, and would absorb the biology of far fewer probes.
MIN_SEQUENCES = 1500


class Step(NamedTuple):
    name: str
    methods: str  # those that have it, with spaces between them
    phrase: str  # in the Methods paragraph
    add: Addition
    obstacle: Obstacle = lambda chip: None


class Method(NamedTuple):
    about: str  # in --help
    citation: str
    reference: str  # the citation in full
    steps: Mapping[str, Step]
    bare_plan: FitPlan  # before any step
    summary_phrase: str
    fewest_arrays: int = 2
    counts_repeats: bool = False  # A cell that the layout lists twice for a set counts twice.
    obstacle: Obstacle = lambda chip: None
    extends: str | None = None  # the published method to which this one adds steps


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


def _lacks_mismatches(chip: "Chip") -> str | None:
    return None if chip.mismatches is not None else f"{chip.chip_type} has no mismatch probes"


def _stage(round: str, correction: str, **more: Any) -> Addition:
    return lambda plan, asked: plan.followed_by(Stage(round, correction, **more))


def _summary(**settings: Any) -> Addition:
    return lambda plan, asked: plan.with_summary(**settings)


def _to_target(plan: FitPlan, asked: "Settings") -> FitPlan:
    return plan.with_summary(target=asked.target)


def _background(plan: FitPlan, asked: "Settings") -> FitPlan:
    settings = BackgroundSettings(1.0 if asked.accuracy else 10.0, plan.summary.stable_background)
    plan = replace(plan, background=settings)
    return plan.with_summary(detection="array", signal=True) if asked.method == "rdn" else plan


def _hybridization(plan: FitPlan, asked: "Settings") -> FitPlan:
    terms = {term: term in plan.steps for term in ("hybridization", "amplification")}
    settings = terms | {"free_levels": asked.method == "rdn"}
    return plan.followed_by(Stage("hybridization", "hybridization", settings))


def _location(plan: FitPlan, asked: "Settings") -> FitPlan:
    settings = dict.fromkeys(("blemishes_only", "coarse"), "local-response" in plan.steps)
    if asked.method == "rdn":
        return plan.followed_by(Stage(_LOCAL, "location", settings))
    plan = plan.followed_by(Stage("location", "location", settings))
    return (
        plan.followed_by(Stage("final quantile", "quantile")) if "quantile" in plan.steps else plan
    )


_LOCAL, _CHIP_WIDE = "local corrections", "chip-wide corrections"
_QUANTILE = "quantile normalization"
# In the order in which they run.
STEPS = (
    Step(
        "scaling",
        "rdn paper",
        "scaling to a common median",
        lambda plan, asked: replace(plan, scaling=True),
    ),
    Step("background", "rdn paper", "background estimation", _background, _lacks_sequences),
    Step(
        "background",
        "rma",
        "background correction",
        _stage("rma background", "rma_background", reference=None),
    ),
    Step(
        "hybridization",
        "rdn paper",
        "correction of hybridization effects",
        _hybridization,
        _lacks_sequences,
    ),
    Step(
        "amplification",
        "rdn paper",
        "correction of amplification effects",
        _hybridization,
        _lacks_positions,
    ),
    Step("quantile", "rma", _QUANTILE, _stage("quantile", "quantile", reference="mean quantiles")),
    Step("quantile", "paper", _QUANTILE, _stage("quantile", "quantile")),
    Step("location", "rdn paper", "correction of location effects", _location),
    Step("damage", "rdn", "masking of damaged cells", _stage(_LOCAL, "damage")),
    Step("quantile", "rdn", _QUANTILE, _stage(_LOCAL, "quantile")),
    Step(
        "local-response",
        "rdn",
        "correction of the local response",
        _stage(_LOCAL, "local_response", settings={"local_only": True}),
    ),
    Step(
        "motifs",
        "rdn",
        "correction of sequence motifs",
        _stage(_CHIP_WIDE, "motifs"),
        _lacks_sequences,
    ),
    Step("trend", "rdn", "correction of intensity trends", _stage(_CHIP_WIDE, "trend")),
    Step("weighting", "rdn", "weighting of probes by local noise", _summary(weighting=True)),
    Step(
        "saturation", "rdn", "correction of saturation", _summary(saturation=True), _lacks_sequences
    ),
    Step("probe-removal", "paper", "removal of inconsistent probes", _summary(probe_removal=True)),
    Step("backscaling", "paper", "backscaling", _summary(backscaling=True)),
    # This leaves a part of each probe's background in, and adds no more afterwards. That damps
    # changes near the noise floor, and lets large ones through.
    Step("backscaling", "rdn", "backscaling", _summary(trusted_background=0.45)),
    Step("background", "mas5", "background correction by zones", _summary(zone_background=True)),
    Step("scaling", "mas5", "scaling to a trimmed mean of {target:g}", _to_target),
)


def _steps_of(method: str) -> dict[str, Step]:
    return {step.name: step for step in STEPS if method in step.methods.split()}


_HULSMAN = (
    "Hulsman M, et al. (2010). Delineation of amplification, hybridization and location effects in "
    "microarray data yields better-quality normalization. BMC Bioinformatics 11:156."
)
_RDN_SUMMARY = SummarySettings(
    "huber",
    stable_background=True,
    tolerance=2e-3,  # a twentieth of a typical standard error
    errors=True,
    transcript_noise=0.055,  # as in the replicates of the HG-U95A Latin Square
)
METHODS: dict[str, Method] = {
    "rdn": Method(
        "our RDN",
        "RDN (Hulsman et al. 2010)",
        _HULSMAN,
        _steps_of("rdn"),
        FitPlan(_RDN_SUMMARY, merge_copies=True, cells_once=True),
        "robust summarization",
        extends="paper",
    ),
    "paper": Method(
        "RDN as published",
        "RDN (Hulsman et al. 2010)",
        _HULSMAN,
        _steps_of("paper"),
        FitPlan(SummarySettings("huber")),
        "robust summarization",
    ),
    "rma": Method(
        "standard RMA",
        "RMA (Irizarry et al. 2003)",
        "Irizarry RA, et al. (2003). Exploration, normalization, and summaries of high density "
        "oligonucleotide array probe level data. Biostatistics 4:249-264.",
        _steps_of("rma"),
        FitPlan(SummarySettings("median polish")),
        "median polish",
        fewest_arrays=1,
        counts_repeats=True,
    ),
    "mas5": Method(
        "Affymetrix's MAS5",
        "MAS5 (Hubbell et al. 2002)",
        "Hubbell E, et al. (2002). Robust estimators for expression analysis. Bioinformatics "
        "18:1585-1592.",
        _steps_of("mas5"),
        FitPlan(SummarySettings("mas5", detection="mismatches")),
        "Tukey's biweight of perfect matches less ideal mismatches",
        fewest_arrays=1,
        counts_repeats=True,
        obstacle=_lacks_mismatches,
    ),
}


_ABOUT_METHODS = in_words(f"{name} is {each.about}" for name, each in METHODS.items())
_ABOUT_STEPS = " ".join(f"Method {k} has {in_words(each.steps)}." for k, each in METHODS.items())


@dataclass(frozen=True)
class Settings:
    """The options of a normalization, as users type them. Each field's metadata explains it."""

    method: str = option("rdn", f"The method: {_ABOUT_METHODS}.", "|".join(METHODS))
    accuracy: bool = option(
        False,
        "Take the whole background out of expression, which makes dim genes much noisier. For "
        "fold changes, the default method's signal is the better choice.",
    )
    without: str | Iterable[str] = option((), f"A step to switch off. {_ABOUT_STEPS}", "STEP")
    target: float = option(500.0, "The trimmed mean to which method mas5 scales each array.", "N")

    def __post_init__(self) -> None:
        vars(self).update(method=self.method.lower(), without=words(self.without))
        check_choice("method", self.method, METHODS)
        steps = METHODS[self.method].steps
        for step in self.without:
            if step not in steps:
                known = ", ".join(steps)
                raise InputError(f"method {self.method} has no step {step!r}; it has {known}")
        if self.accuracy and "backscaling" not in steps:
            raise InputError(f"the accuracy setting is part of RDN; method {self.method} has none")
        if not 0 < self.target < float("inf"):
            raise InputError(f"the target must be a positive number, not {self.target}")
        if self.target != Settings.target and self.method != "mas5":
            raise InputError(f"a target is part of method mas5; method {self.method} has none")

    @property
    def switched_off(self) -> set[str]:
        steps = set(self.without)
        if self.accuracy:
            steps.add("backscaling")
        if "background" in steps:  # Saturation is undone in the signal, which needs a background.
            steps.add("saturation")
        return steps

    def plan(self, chip: "Chip") -> FitPlan:
        method = METHODS[self.method]
        if reason := method.obstacle(chip):
            raise InputError(f"method {self.method} cannot run, since {reason}; choose another")
        reasons = {
            name: "switched off" if name in self.switched_off else step.obstacle(chip)
            for name, step in method.steps.items()
        }
        steps = tuple(name for name, reason in reasons.items() if reason is None)
        left_out = {name: reason for name, reason in reasons.items() if reason}
        plan = replace(method.bare_plan, steps=steps, left_out=left_out)
        for name in steps:
            plan = method.steps[name].add(plan, self)
        return plan


def describe_run(record: Mapping[str, Any]) -> str:
    """The end of a sentence that begins "Expression was computed by", from ``run.json``."""
    asked = record["settings"]
    method = METHODS[asked["method"]]
    published = METHODS[method.extends].steps if method.extends else method.steps
    ran = {name: step.phrase for name, step in method.steps.items() if name in record["steps_run"]}
    phrases = [phrase.format(**asked) for name, phrase in ran.items() if name in published]
    last = "scaling" if asked["method"] == "mas5" else "backscaling"  # It follows the summary.
    phrases.insert(len(phrases) - (last in ran), method.summary_phrase)
    setting = " in its accuracy setting" if asked["accuracy"] else ""
    text = f"{method.citation}{setting}, with {in_words(phrases)}."
    if added := [phrase for name, phrase in ran.items() if name not in published]:
        text += f" The published method was extended by {in_words(added)}."
    if record.get("signal"):
        text += (
            " These expression values served for ranking, clustering and the search for outliers."
            " Any fold change is that of the signal of the same fit, which has no background."
        )
    return text
