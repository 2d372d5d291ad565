"""RDN's steps, each callable alone, and RMA's. `rdn.normalize` runs them on files."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rdn.normalization.batch import read_batch as read_batch
    from rdn.normalization.corrections.background import Background as Background
    from rdn.normalization.corrections.background import fit_background as fit_background
    from rdn.normalization.corrections.hybridization import (
        HybridizationCorrection as HybridizationCorrection,
    )
    from rdn.normalization.corrections.local_response import (
        LocalResponseCorrection as LocalResponseCorrection,
    )
    from rdn.normalization.corrections.location import LocationCorrection as LocationCorrection
    from rdn.normalization.corrections.motifs import MotifCorrection as MotifCorrection
    from rdn.normalization.corrections.quantile import quantile_normalize as quantile_normalize
    from rdn.normalization.corrections.reference import median_array as median_array
    from rdn.normalization.corrections.reference import scale_array as scale_array
    from rdn.normalization.corrections.rma_background import rma_background as rma_background
    from rdn.normalization.fitting import fit as fit
    from rdn.normalization.methods import Settings as Settings
    from rdn.normalization.model import Model as Model
    from rdn.normalization.regression.sequence_design import SequenceDesign as SequenceDesign
    from rdn.normalization.stages import correct as correct
    from rdn.normalization.summary.median_polish import median_polish as median_polish
    from rdn.normalization.summary.summarize import summarize as summarize

# Loaded on first use, so that help texts can read `methods` without waiting for numba.
_HOMES = {
    "Background": "corrections.background",
    "fit_background": "corrections.background",
    "HybridizationCorrection": "corrections.hybridization",
    "LocalResponseCorrection": "corrections.local_response",
    "LocationCorrection": "corrections.location",
    "MotifCorrection": "corrections.motifs",
    "quantile_normalize": "corrections.quantile",
    "median_array": "corrections.reference",
    "scale_array": "corrections.reference",
    "fit": "fitting",
    "Settings": "methods",
    "Model": "model",
    "read_batch": "batch",
    "SequenceDesign": "regression.sequence_design",
    "median_polish": "summary.median_polish",
    "rma_background": "corrections.rma_background",
    "correct": "stages",
    "summarize": "summary.summarize",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
