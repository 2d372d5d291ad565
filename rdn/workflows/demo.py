"""The demo: simulate a study, analyse it by RDN and by RMA, and compare both with the truth."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import rdn
from rdn.differential.table import FDR
from rdn.notes import log
from rdn.options.accuracy import SimulateOptions
from rdn.paths import StrPath
from rdn.simulation import Effects
from rdn.workflows.simulate import write_study


def run_demo(out: StrPath, *, overwrite: bool) -> pd.DataFrame:
    """Write ``study/``, ``rdn/`` and ``rma/`` into `out`, and score each method, offline."""
    study = Path(out, "study")
    # At full strength, chance alone takes some of the good arrays past a limit of quality.
    effects = Effects(amplification=0.5, location=0.5)
    # Enough good arrays in each class for every search, on a chip small enough to be quick.
    options = SimulateOptions(
        study,
        arrays=22,
        rows=240,
        cols=240,
        effects=effects,
        bad=["saturated", "degraded", "bubble"],
    )
    truth = write_study(options, odd_genes=3)
    cels, chip, sheet = study / "cel", study / "chip", study / "samples.tsv"
    ours = rdn.run(cels, chip=chip, samples=sheet, out=Path(out, "rdn"), overwrite=overwrite)
    assert isinstance(ours, AnnData)
    for name, fault in truth.obs["fault"][truth.obs["fault"] != ""].items():
        log.info("%s (simulated fault: %s): %s", name, fault, ours.obs["verdict"].to_dict()[name])
    log.info("For comparison, the same arrays by RMA and limma's test:")
    rma = rdn.normalize(cels, chip=chip, method="rma", out=Path(out, "rma"), overwrite=overwrite)
    assert isinstance(rma, AnnData)
    tables = {
        "rdn": ours.uns["compare"].set_index("gene"),
        "rma": rdn.compare(rma.to_df().T, samples=sheet),  # As a plain matrix, this is limma.
    }
    return pd.DataFrame({method: _score(table, truth) for method, table in tables.items()})


def _score(table: pd.DataFrame, truth: AnnData) -> dict[str, float]:
    table = table.loc[truth.var_names]
    differs = (truth.var["changed"] | truth.var["spiked"]).to_numpy()
    is_called = (table["adj.P.Val"] < FDR).to_numpy()
    measurable = differs & (truth.X > 0).all(axis=0)
    second = (truth.obs["class"] == "group2").to_numpy()
    logs, found = np.log2(truth.X[:, measurable]), table[measurable]
    true = logs[second].mean(axis=0) - logs[~second].mean(axis=0)
    return {
        f"Share of the {differs.sum()} changed genes found at 5% FDR": is_called[differs].mean(),
        "Share of the genes found that did not change": 1 - differs[is_called].mean(),
        "Fold changes over the true fold changes (log2, median)": np.median(found.logFC / true),
        "Share of 95% intervals that hold the truth": np.mean(
            (found["CI.L"] <= true) & (true <= found["CI.R"])
        ),
    }
