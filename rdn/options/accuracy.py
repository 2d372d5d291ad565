"""The options of the measures of accuracy, and of the simulator that gives them a known truth."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Literal, get_args

from rdn.errors import InputError
from rdn.options.shared import MatrixSource, Options, Orientation, Output, Paths, Sheet, TableSource
from rdn.parameters import argument, option
from rdn.paths import StrPath

if TYPE_CHECKING:
    from rdn.simulation import Effects

Fault = Literal["bubble", "scratch", "degraded", "saturated", "noisy"]


class EvaluateOptions(Orientation, Sheet, Output, kw_only=False):
    matrices: MatrixSource | Iterable[MatrixSource] | Mapping[str, MatrixSource] = argument(
        "Any tool's matrices, or folders of results. All are scored on the probe sets and arrays "
        "that they share.",
        "MATRIX...",
        in_python="Each may be an AnnData or a data frame, and a mapping gives them labels.",
    )
    _: KW_ONLY
    design: TableSource | None = option(
        None,
        "Concentrations, with a row per array and a column per spike-in. The two Latin Squares "
        "need none: they are known by their file names.",
        "TABLE",
    )
    exclude: Paths = option(
        (), "Probe sets to leave out, such as cross-hybridizers, or a file that lists them.", "SETS"
    )
    drop_dimmest: float = option(
        0, "Rank the dimmest probe sets last in ROC50; 0.25 does that to a quarter.", "SHARE"
    )
    scale: Literal["auto", "log2", "linear"] = option("auto", "The scale that the matrices are on.")
    class_column: str = option(
        "class", "The sheet's column with the class, for the replicate AUC.", "NAME"
    )
    batch_column: str | None = option(
        None, "The sheet's column with the batch, for the batch overlap. By default, batch.", "NAME"
    )
    top: int = option(100, "The longest list of genes in the batch overlap.", "N")


class SimulateOptions(Options, kw_only=False):
    out: StrPath = argument("The folder for the results.", "DIR", flags=("--out", "-o"))
    _: KW_ONLY
    arrays: int = option(6, "How many arrays.", "N")
    rows: int = option(320, "The chip's height, in cells.", "N")
    cols: int = option(320, "The chip's width, in cells.", "N")
    probes_per_set: int = option(11, "The probe pairs in a probe set.", "N")
    groups: int = option(
        2,
        "Arrays fall into this many groups in turn, which differ in 5% of the genes and in the "
        "spike-ins.",
        "N",
    )
    bad: Fault | Iterable[Fault] = option((), "A fault for one of the last arrays.")
    effects: "Effects | None" = option(
        None, "The strength of each technical effect, as an rdn.simulation.Effects."
    )
    cel_version: Literal["text", "xda", "calvin"] = option(
        "xda", "The format of the CEL files: version 3, 4 or Command Console."
    )
    seed: int = option(0, "The same seed gives the same files.", "N")

    def __post_init__(self) -> None:
        super().__post_init__()
        faults = vars(self)["bad"] = [self.bad] if isinstance(self.bad, str) else list(self.bad)
        if not set(faults) <= set(get_args(Fault)) or len(faults) > max(self.arrays, 0):
            known = ", ".join(get_args(Fault))
            raise InputError(f"bad takes at most one fault per array, from: {known}")
        if self.seed < 0:
            raise InputError("the seed must not be negative")
