"""Simulated studies."""

from typing import TYPE_CHECKING

from rdn.api.public import DECLARED, documented, taking
from rdn.options.accuracy import SimulateOptions
from rdn.parameters import Parameter
from rdn.paths import StrPath

if TYPE_CHECKING:
    from anndata import AnnData
    from pandas import DataFrame


@taking(SimulateOptions)
def simulate(options: SimulateOptions) -> "AnnData":
    """Write a simulated study whose true expression is known.

    The folder gets cel/, chip/, samples.tsv and concentration.tsv.

    Returns
    -------
    The true concentrations in pM, with ``class`` and ``fault`` in ``obs``, and ``spiked`` and
    ``changed`` in ``var``.
    """
    from rdn.workflows.simulate import write_study

    return write_study(options)


@documented(
    out=DECLARED[simulate]["out"],
    overwrite=Parameter("Replace the results of another simulated study."),
)
def demo(out: StrPath = "rdn-demo", *, overwrite: bool = False) -> "DataFrame":
    """Simulate a study, analyse it, and compare with the truth. It needs no network.

    Returns
    -------
    How near RDN and RMA come to the truth.
    """
    from rdn.workflows.demo import run_demo

    return run_demo(out, overwrite=overwrite)
