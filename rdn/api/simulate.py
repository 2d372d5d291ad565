"""Simulated studies."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from rdn.api.parameters import SHARED, Parameter, documented
from rdn.paths import StrPath

if TYPE_CHECKING:
    from anndata import AnnData
    from pandas import DataFrame

    from rdn.simulation import Effects


Fault = Literal["bubble", "scratch", "degraded", "saturated", "noisy"]
_OUT = SHARED["out"]._replace(in_python="")


@documented(
    out=_OUT,
    arrays=Parameter("How many arrays.", "N"),
    rows=Parameter("The chip's height, in cells.", "N"),
    cols=Parameter("The chip's width, in cells.", "N"),
    probes_per_set=Parameter("The probe pairs in a probe set.", "N"),
    groups=Parameter(
        "Arrays fall into this many groups in turn, which differ in 5% of the genes and in the "
        "spike-ins.",
        "N",
    ),
    bad=Parameter("A fault for one of the last arrays."),
    effects=Parameter("The strength of each technical effect, as an rdn.simulation.Effects."),
    cel_version=Parameter("The format of the CEL files: version 3, 4 or Command Console."),
    seed=Parameter("The same seed gives the same files.", "N"),
)
def simulate(
    out: StrPath,
    *,
    arrays: int = 6,
    rows: int = 320,
    cols: int = 320,
    probes_per_set: int = 11,
    groups: int = 2,
    bad: Fault | Iterable[Fault] = (),
    effects: "Effects | None" = None,
    cel_version: Literal["text", "xda", "calvin"] = "xda",
    seed: int = 0,
) -> "AnnData":
    """Write a simulated study whose true expression is known.

    The folder gets cel/, chip/, samples.tsv and concentration.tsv.

    Returns
    -------
    The true concentrations in pM, with ``class`` and ``fault`` in ``obs``, and ``spiked`` and
    ``changed`` in ``var``.
    """
    options = dict(locals())
    from rdn.workflows.simulate import write_study

    return write_study(**options)


@documented(out=_OUT)
def demo(out: StrPath = "rdn-demo", *, overwrite: bool = False) -> "DataFrame":
    """Simulate a study, analyse it, and compare with the truth. It needs no network.

    Returns
    -------
    How near RDN and RMA come to the truth.
    """
    from rdn.workflows.demo import run_demo

    return run_demo(out, overwrite=overwrite)
