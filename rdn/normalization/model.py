"""The `Model`: everything that the arrays of a batch share, and its file."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from rdn.arrays import Floats
from rdn.chip import Chip
from rdn.chip.genes import Genes
from rdn.errors import InputError, blaming
from rdn.io.affymetrix.contents import MAX_SIDE, PROBE_LENGTH
from rdn.io.bundle import flatten, group, read_bundle, write_bundle
from rdn.normalization.corrections.background import Background
from rdn.normalization.methods import Settings
from rdn.normalization.migration import migrate
from rdn.normalization.plan import BackgroundSettings, FitPlan, Stage, SummarySettings
from rdn.normalization.quality.peers import Peers
from rdn.normalization.summary.signal import SignalScale
from rdn.normalization.summary.summarize import ProbeFit
from rdn.paths import StrPath
from rdn.version import __version__

FORMAT_VERSION = 4
_KIND = "rdn model"


@dataclass(frozen=True)
class TypicalValues:
    """What each set is like in the batch. The last two are empty for a method without errors."""

    expression: Floats  # the median
    mean_expression: Floats
    stderr: Floats  # the median
    dispersion: Floats  # of the residuals

    @classmethod
    def unknown(cls, sets: int) -> "TypicalValues":
        return cls(*np.full((4, sets), np.nan, np.float32))


_PARTS = {"chip": Chip, "background": Background, "probes": ProbeFit, "typical": TypicalValues}
_OPTIONAL_PARTS = {"genes": Genes, "signal": SignalScale, "signal_probes": ProbeFit, "peers": Peers}


@dataclass(eq=False)
class Model:
    """Filled in stage by stage by `rdn.normalization.fit`.

    Attributes
    ----------
    brightness
        The batch's median intensity, to which arrays are scaled.
    references
        For each round of stages, the array that it moves every array toward: the per-probe median
        of its input or, in RMA, the mean of the sorted arrays. ``raw`` and ``summary`` are the
        medians before and after all corrections.
    """

    settings: Settings  # what was asked for
    plan: FitPlan  # what that meant
    chip: Chip
    background: Background
    typical: TypicalValues
    brightness: float | None = None
    references: dict[str, Floats] = field(default_factory=dict)
    probes: ProbeFit | None = None
    peers: Peers | None = None  # some of the batch's arrays, to judge new ones by
    genes: Genes | None = None
    signal: SignalScale | None = None
    signal_probes: ProbeFit | None = None

    @property
    def probe_weights(self) -> Floats:
        """Each probe's weight in the fits that reach across probe sets."""
        shares = self.chip.cell_shares
        return shares if self.plan.cells_once else np.ones_like(shares)

    def save(self, path: StrPath) -> None:
        content: dict[str, Any] = {"written_by": __version__, "brightness": self.brightness}
        content |= {f"references/{stage}": array for stage, array in self.references.items()}
        content |= {"plan": asdict(self.plan), "format": FORMAT_VERSION}
        for name in ("settings", *_PARTS, *_OPTIONAL_PARTS):
            if part := getattr(self, name):
                content |= flatten(name, part)
        write_bundle(path, content, kind=_KIND, version=FORMAT_VERSION)

    @classmethod
    def load(cls, path: StrPath) -> "Model":
        with blaming(path):
            content = read_bundle(path, kind=_KIND, version=FORMAT_VERSION)
            try:
                content = migrate(content)
                model = cls(
                    settings=Settings(**group(content, "settings")),
                    plan=_plan(**content["plan"]),
                    **{
                        name: part(**found)
                        for name, part in _OPTIONAL_PARTS.items()
                        if (found := group(content, name))
                    },
                    **{name: part(**group(content, name)) for name, part in _PARTS.items()},
                    brightness=content["brightness"],
                    references=group(content, "references"),
                )
                model._check()
                return model
            except (AttributeError, LookupError, TypeError) as error:
                raise InputError(f"is damaged ({error})") from None

    def _check(self) -> None:
        """The kernels trust these sizes."""
        chip, fits = self.chip, [each for each in (self.probes, self.signal_probes) if each]
        per_probe = [
            chip.x,
            chip.y,
            chip.has_sequence,
            chip.has_position,
            self.background.fitted,
            self.background.capped,
        ]
        per_probe += self.references.values()
        per_probe += [part for fit in fits for part in (fit.affinity, fit.background, fit.kept)]
        if chip.mismatches is not None:
            per_probe += [chip.mismatches[0], chip.mismatches[1]]
        is_whole = (
            all(each.shape == (chip.n_probes,) and np.isfinite(each).all() for each in per_probe)
            and chip.starts.shape == (len(chip.probesets) + 1,)
            and all(fit.scale.shape == chip.probesets.shape for fit in fits)
            and self.plan.summary.signal == bool(self.signal) == bool(self.signal_probes)
            and (chip.starts[0], chip.starts[-1]) == (0, chip.n_probes)
            and np.diff(chip.starts).min() > 0
            and self.typical.expression.shape == chip.probeset_type.shape == chip.probesets.shape
            and (self.plan.summary.fit != "mas5" or chip.mismatches is not None)
            and (self.peers is None or self.peers.are_of(chip))
            and chip.sequences.shape == (chip.n_probes, PROBE_LENGTH)
            and all(each.min() >= 0 and each.max() < MAX_SIDE for each in (chip.x, chip.y))
        )
        if not is_whole:
            raise InputError("is damaged: its parts do not fit together")


def _plan(
    steps: list[str], background: Any, stages: list[Any], summary: Any, **rest: Any
) -> FitPlan:
    return FitPlan(
        steps=tuple(steps),
        background=background and BackgroundSettings(**background),
        stages=tuple(Stage(**stage) for stage in stages),
        summary=SummarySettings(**summary),
        **rest,
    )
