"""What can be found of an array or of a study. These stay objects until a table is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from rdn.errors import in_words


class Action(StrEnum):
    """From the mildest to the gravest."""

    KEEP = "keep"
    CHECK = "check"
    DROP = "drop"

    @property
    def gravity(self) -> int:
        return list(Action).index(self)


class Cause(StrEnum):
    """The words of the column ``cause``."""

    WEAK = "weak"
    SPECKLES = "speckles"
    BLEMISH = "blemish"
    SCRATCH = "scratch"
    GRADIENT = "gradient"
    DECAY = "decay"
    SATURATION = "saturation"
    FIT = "fit"
    NOISY = "noisy"
    TISSUE = "tissue"
    OUTLIER = "outlier"
    GENES = "genes"
    LABEL = "label"
    SEX = "sex"
    DUPLICATE = "duplicate"


@dataclass(frozen=True)
class Finding:
    """One thing that was found of one array."""

    cause: Cause
    action: Action
    text: str
    to_check: str = ""  # It completes "check ...".


@dataclass(frozen=True)
class Verdict:
    findings: tuple[Finding, ...] = ()

    def __add__(self, finding: Finding) -> "Verdict":
        return Verdict((*self.findings, finding))

    @property
    def action(self) -> Action:
        actions = (finding.action for finding in self.findings)
        return max(actions, key=lambda action: action.gravity, default=Action.KEEP)

    @property
    def causes(self) -> list[Cause]:
        return list(dict.fromkeys(finding.cause for finding in self.findings))

    @property
    def text(self) -> str:
        found = "; ".join(each.text for each in self.findings if each.text) or "no fault found"
        checks = dict.fromkeys(each.to_check for each in self.findings if each.to_check)
        if self.action is Action.CHECK and checks:
            return f"{found}: check {in_words(checks)}"
        return f"{found}: {self.action}"


def verdict_columns(verdicts: Sequence[Verdict]) -> Mapping[str, list[str]]:
    return {
        "action": [verdict.action.value for verdict in verdicts],
        "cause": [",".join(verdict.causes) for verdict in verdicts],
        "verdict": [verdict.text for verdict in verdicts],
    }


class Severity(StrEnum):
    """From the gravest to the mildest."""

    SERIOUS = "serious"  # The study's conclusions are in doubt.
    WARNING = "warning"  # The reader should act on it.
    NOTE = "note"  # It changes no result.


@dataclass(frozen=True)
class StudyFinding:
    """Something that concerns the study as a whole. `text` and `advice` are whole sentences."""

    severity: Severity
    title: str
    text: str
    advice: str
    command: str = ""  # that follows the advice, once the command that was run is known
    change: Mapping[str, Any] = field(default_factory=dict)  # the options in which the two differ

    def __str__(self) -> str:
        return f"{self.text} {self.advice}"


@dataclass(frozen=True)
class Judgement:
    """All that was found of a study's arrays. Further checks add to it."""

    verdicts: list[Verdict]
    measures: dict[str, list[Any]] = field(default_factory=dict)  # further columns of qc.tsv
    findings: list[StudyFinding] = field(default_factory=list)


def gravest_first(findings: Sequence[StudyFinding]) -> list[StudyFinding]:
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))


WITHOUT_IT = "whether your results hold without it"
ANOTHER_TISSUE = Finding(
    Cause.TISSUE,
    Action.CHECK,
    "expresses other genes than the rest, as another tissue or cell type would",
    "that it belongs to the study",
)
