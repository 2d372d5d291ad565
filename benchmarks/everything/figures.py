"""For `benchmarks.everything`: the seconds that each of `rdn.figures` takes, written as JSON."""

import inspect
import io
import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import rdn
from rdn import figures


def seconds(draw: Callable[[], Figure]) -> float:
    start = time.perf_counter()
    draw().savefig(io.BytesIO(), format="png")
    return time.perf_counter() - start


def baseline() -> Figure:
    figure = Figure(layout="constrained")
    figure.subplots().scatter(*np.random.default_rng(0).normal(size=(2, 20_000)), s=4)
    return figure


def compared_halves(matrices: Path, work: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The comparison of half a matrix's samples, with a gene set; and both halves combined."""
    matrix = pd.read_csv(matrices / "matrix.tsv", sep="\t", index_col=0)
    sheet = pd.DataFrame({"class": np.where(np.arange(matrix.shape[1]) % 4 < 2, "a", "b")})
    (work / "sets.gmt").write_text("\t".join(["set", "", *matrix.index[:100]]))
    for half in (0, 1):
        compared = rdn.compare(
            matrix.iloc[:, half::2],
            samples=sheet.set_axis(matrix.columns)[half::2],
            gene_sets=work / "sets.gmt",
            out=work / str(half),
        )
    return compared, rdn.combine([work / "0", work / "1"])


def main(arrays: Path, matrices: Path, out: Path) -> None:
    run = anndata.read_h5ad(arrays / "run.h5ad")
    sheet = pd.read_csv(arrays / "study/samples.tsv", sep="\t")
    sheet["batch"] = np.arange(len(sheet)) // 2 % 2
    scores = rdn.evaluate(
        arrays / "run", design=arrays / "design.tsv", samples=sheet, batch_column="batch"
    )
    counts = matrices / "counts.tsv"
    cohort = rdn.aberrant_expression(counts, gtf=matrices / "genes.gtf", min_fpkm=0)
    # This figure has a few points at any size, and the search would take long.
    few = pd.read_csv(counts, sep="\t", index_col=0, nrows=500).iloc[:, :40]
    searched = rdn.aberrant_expression(few, method="autoencoder", q="search")
    with tempfile.TemporaryDirectory() as work:
        compared, combined = compared_halves(matrices, Path(work))
    by_module = {"_accuracy": scores, "_aberrant": cohort, "_combined": combined}
    by_name = {"q_search": searched, "set_heatmap": compared, "set_volcano": compared}
    seconds(baseline)  # Loads the fonts.
    found = {"Baseline: matplotlib's scatter of 20,000 points": seconds(baseline)}
    for name in figures.__all__:
        function = getattr(figures, name)
        result = by_name.get(name, by_module.get(function.__module__.rpartition(".")[2], run))
        choices = {
            "gene": combined.index[0] if name == "forest" else cohort.var_names[0],
            "gene_set": "set",
            "sample": cohort.obs_names[0],
            "name": "rle_iqr" if name == "measure" else run.var_names[0],
        }
        needed = {k: v for k, v in choices.items() if k in inspect.signature(function).parameters}
        if name != "spike_ins":  # The simulated chip has none of the vendor's controls.
            found[f"`{name}`"] = seconds(partial(function, result, **needed))
    out.write_text(json.dumps(found))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
