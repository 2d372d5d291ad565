"""What a fit does, with all its settings. A model stores this, so no later default changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Literal

from rdn.errors import check_choice

_CORRECTIONS = [each.name for each in iter_modules([str(Path(__file__).with_name("corrections"))])]


@dataclass(frozen=True)
class Stage:
    """The stages of one round follow each other, and share a reference array and a pass."""

    round: str
    correction: str  # a module in ``corrections/``, whose `make_stage` takes the settings
    settings: Mapping[str, Any] = field(default_factory=dict)
    reference: Literal["median", "mean quantiles", None] = "median"  # of its round's input

    def __post_init__(self) -> None:
        check_choice("correction", self.correction, _CORRECTIONS)


@dataclass(frozen=True)
class BackgroundSettings:
    eta: float  # the weight of a probe whose background is overestimated
    stable: bool  # rest on each probe's low quantile, not on its minimum


@dataclass(frozen=True)
class SummarySettings:
    fit: Literal["huber", "median polish", "mas5"]
    weighting: bool = False
    probe_removal: bool = False
    backscaling: bool = False
    stable_background: bool = False
    trusted_background: float = 1.0  # the share of it that counts
    tolerance: float = 2e-4  # log2, of the Huber fit
    errors: bool = False
    transcript_noise: float = 0.0  # log2; it moves all of a set's probes, and leaves no residual
    own_dispersion: bool = False  # A new array's errors rest on its residuals, not the batch's.
    # What shows how an absent gene looks.
    detection: Literal["array", "batch", "mismatches", None] = None
    signal: bool = False
    saturation: bool = False  # undone in the signal
    zone_background: bool = False  # MAS5's
    target: float | None = None  # the trimmed mean to which MAS5 scales each array

    @property
    def matrices(self) -> list[str]:
        """The names of the result's matrices."""
        made = {"stderr": self.errors, "signal": self.signal, "signal_stderr": self.signal}
        made |= {"detection": bool(self.detection)}
        return ["expression", *(name for name, is_made in made.items() if is_made)]


@dataclass(frozen=True)
class FitPlan:
    summary: SummarySettings
    merge_copies: bool = False  # Identical arrays count once.
    cells_once: bool = False  # So does a cell that several probe sets list.
    steps: tuple[str, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)  # the other steps, with the reason
    scaling: bool = False
    background: BackgroundSettings | None = None
    stages: tuple[Stage, ...] = ()

    @property
    def rounds(self) -> list[list[Stage]]:
        return [list(stages) for _, stages in groupby(self.stages, lambda stage: stage.round)]

    def followed_by(self, stage: Stage) -> "FitPlan":
        """Two steps may share one stage, which then runs once."""
        return self if stage in self.stages else replace(self, stages=(*self.stages, stage))

    def with_summary(self, **settings: Any) -> "FitPlan":
        return replace(self, summary=replace(self.summary, **settings))
