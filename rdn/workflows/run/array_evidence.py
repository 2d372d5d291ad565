"""What the report shows of the arrays themselves, beyond each one's own measures."""

from contextlib import suppress

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.errors import InputError
from rdn.evaluation.latin_squares import recognize_design
from rdn.normalization.quality.raw_scan import CONTROLS, sets_named
from rdn.normalization.quality.residuals import AXES
from rdn.plots.quality import qc_limits
from rdn.study.result import Result

_PROBES_SHOWN = 3000


def add_array_evidence(annotated: AnnotatedMatrix, result: Result) -> None:
    model = result.fit.model
    annotated.uns["axes"] = dict(AXES)
    annotated.uns["qc_limits"] = qc_limits(annotated)
    if result.fit.lowest is not None:
        shown = np.flatnonzero(model.chip.has_sequence)
        shown = shown[:: max(len(shown) // _PROBES_SHOWN, 1)]
        annotated.uns["background"] = {
            "estimated": np.log2(model.background.fitted[shown]),
            "measured": np.log2(result.fit.lowest[shown]),
            "weights": model.background.weights,
        }
    if not (amounts := _spiked_amounts(result)).empty:
        table = (
            amounts.rename_axis("array")
            .reset_index()
            .melt("array", var_name="probe_set", value_name="picomolar")
        )
        values = annotated.X[:, annotated.var_names.get_indexer(amounts.columns)]
        annotated.uns["spike_ins"] = table.assign(expression=values.T.ravel())


def _spiked_amounts(result: Result) -> pd.DataFrame:
    """(arrays, sets), in pM: a Latin Square's spike-ins, or else the hybridization controls."""
    with suppress(InputError):  # Only some of the arrays are of a Latin Square.
        if design := recognize_design(result.names):
            return design.concentrations.loc[
                :, design.concentrations.columns.isin(result.probesets)
            ]
    chip = result.fit.model.chip
    amounts = {
        result.probesets[k]: amount
        for pattern, amount in CONTROLS.values()
        for k in sets_named(pattern, chip)
    }
    return pd.DataFrame(amounts, result.names)
