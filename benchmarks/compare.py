"""rdn compare beside RMA and limma: ranking, fold changes, intervals, error rates and speed.

Usage: python -m benchmarks.compare DATA [PART...]; data/README.md describes DATA. The parts are
speed, spikes, intervals, demo and null. On RMA's matrix rdn compare is limma, so only the
first needs R.
"""

import logging
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

import rdn
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import TABLE, data_folder
from benchmarks.support.timing import RDN, describe_machine, time_warm
from rdn.differential.plan import Question, make_plan
from rdn.differential.table import Values, tabulate
from rdn.evaluation.latin_squares import U95A
from rdn.evaluation.ranking import roc_curve
from rdn.io.tables.write import write_matrix
from rdn.options.accuracy import SimulateOptions
from rdn.simulation import Effects, simulate_samples
from rdn.workflows.simulate import write_study

CLARIOM = ("clariom_12", "clariom_24")
DRAWS = 200  # for each size of group
R_LIMMA = """a <- commandArgs(TRUE)
library(limma)
x <- as.matrix(read.delim(a[1], row.names = 1))
fit <- eBayes(lmFit(x, model.matrix(~class, read.delim(a[2]))), trend = TRUE)
write.table(topTable(fit, 2, Inf, confint = TRUE), a[3], sep = "\\t")"""


@cache
def normalized(affy: Path, study: str, method: str) -> AnnData:
    is_clariom = study in CLARIOM
    result = rdn.normalize(
        affy / study,
        chip=affy / ("chip_clariom_s" if is_clariom else TABLE),
        samples=affy / study / "targets.csv" if is_clariom else None,
        method=method,
        progress=False,
    )
    return result[:, ~result.var.control].copy()


def three_ways(affy: Path, study: str) -> dict[str, pd.DataFrame | AnnData]:
    """A data frame is a plain matrix."""
    return {
        "RMA and limma": normalized(affy, study, "rma").to_df().T,
        "rdn's expression and limma": normalized(affy, study, "rdn").to_df().T,
        "rdn compare": normalized(affy, study, "rdn"),
    }


def _as_given(matrix: pd.DataFrame | AnnData) -> dict[str, Any]:
    return {"equalize": "no"} if isinstance(matrix, pd.DataFrame) else {}


def spikes(affy: Path) -> None:
    amounts = pd.read_csv(affy / "latin_u95a/sampleinfo.txt", sep="\t", index_col=0)
    amounts = amounts.filter(list(U95A.offsets))
    groups = np.where((amounts == amounts.iloc[0]).all(axis=1), "a", "b")
    first, second = (amounts[groups == each].iloc[0] for each in "ab")
    twofold, rising = amounts.columns[second == 2 * first], amounts.columns[second > first]
    sheet = pd.DataFrame({"class": groups}, amounts.index)
    print_header(
        "Latin Square",
        "ROC50 by p-value",
        f"Median logFC of {len(twofold)} spike-ins",
        "Intervals that hold the truth",
        "Rows where t and logFC differ in sign",
    )
    for name, matrix in three_ways(affy, "latin_u95a").items():
        table = rdn.compare(matrix, samples=sheet, **_as_given(matrix))
        scores = -np.log(table["P.Value"])
        area = roc_curve(scores[rising].to_numpy(), scores.drop(amounts.columns).to_numpy()).mean()
        held = ((table["CI.L"] <= 1) & (table["CI.R"] >= 1))[twofold].sum()
        opposed = (table.t * table.logFC < 0).sum()
        print_row(name, area, table.logFC[twofold].median(), held, opposed)


def intervals(affy: Path, seeds: range = range(100, 104)) -> None:
    """The truth is the change between the populations that the samples are drawn from."""
    print_header("Arrays", "Method", "Changes", "Held by the interval", "Unchanged genes: held")
    for arrays in (6, 12, 24):
        held: dict[str, list[pd.DataFrame]] = {"rma": [], "rdn": []}
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                truth = rdn.simulate(folder, arrays=arrays, seed=seed)
                means = simulate_samples(arrays, truth.n_vars, variation=0, seed=seed)
                means = means.concentration[:2]
                genes = (means > 0).all(axis=0) & ~truth.var.spiked
                change = np.diff(np.log2(means[:, genes]), axis=0)[0]
                for method, found in held.items():
                    result = rdn.normalize(f"{folder}/cel", chip=f"{folder}/chip", method=method)
                    table = rdn.compare(result, samples=truth.obs).loc[truth.var_names[genes]]
                    is_held = (table["CI.L"] <= change) & (change <= table["CI.R"])
                    found.append(pd.DataFrame({"held": is_held, "changed": change != 0}))
        for method, found in held.items():
            both = pd.concat(found)
            changed, unchanged = both.held[both.changed], both.held[~both.changed]
            print_row(arrays, method, len(changed), changed.mean(), unchanged.mean())


def demo(affy: Path, seeds: range = range(20)) -> None:
    """The study of ``rdn demo``, with other seeds."""
    effects, faults = Effects(amplification=0.5, location=0.5), ["saturated", "degraded", "bubble"]
    rates = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            options = SimulateOptions(
                folder, arrays=22, rows=240, cols=240, effects=effects, bad=faults, seed=seed
            )
            truth = write_study(options, odd_genes=3)
            result = rdn.normalize(f"{folder}/cel", chip=f"{folder}/chip", progress=False)
        table = rdn.compare(result, samples=truth.obs[["class"]]).loc[truth.var_names]
        differs, is_found = truth.var.changed | truth.var.spiked, table["adj.P.Val"] < 0.05
        rates.append([1 - differs[is_found].mean(), is_found[differs].mean()])
    print_header("The demo at 5% FDR", "False discoveries", "Changed genes found")
    print_row(f"Mean of {len(seeds)} seeds", *np.mean(rates, axis=0))
    print_row("Its standard error", *np.std(rates, axis=0, ddof=1) / len(seeds) ** 0.5)


def null(affy: Path) -> None:
    """Where a study has classes, random labels can happen to follow them; a gene that is then found
    truly differs. So the labels are also drawn with the study's own classes in the design.
    """
    print_header(
        "Random labels", "Design", "Arrays", "Detected, with p < 0.05", "Draws with a discovery"
    )
    for study in ("brain_u95av2", *CLARIOM):
        result = normalized(affy, study, "rdn")
        result = result[result.obs.action != "drop"].copy()
        sizes = range(3, min(8, result.n_obs // 2) + 1)
        rates = [_null_rates(result, size, "~ class") for size in sizes]
        print_row(study, "~ class", "3 + 3", *rates[0])
        print_row(study, "~ class", f"3 + 3 to {sizes[-1]} + {sizes[-1]}", *np.mean(rates, axis=0))
        if "Group" in result.obs:
            design, size = "~ class + Group", sizes[-1]
            print_row(study, design, f"{size} + {size}", *_null_rates(result, size, design))


def _null_rates(result: AnnData, size: int, design: str) -> np.ndarray:
    rng, rates = np.random.default_rng([100, size]), []
    while len(rates) < DRAWS:
        chosen = rng.permutation(result.n_obs)[: 2 * size]
        sheet = result.obs.filter(["Group"]).iloc[chosen].assign(**{"class": [*"ab"] * size})
        try:
            plan = make_plan(Question(design), sheet.astype("category"), "class")
        except rdn.InputError:  # The labels are aliased with the groups.
            continue
        layers = (result.layers[name][chosen] for name in ("stderr", "detection", "signal"))
        table = tabulate(Values(result.X[chosen], *layers), plan).table.query("detected")
        rates.append([(table["P.Value"] < 0.05).mean(), (table["adj.P.Val"] < 0.05).any()])
    return np.mean(rates, axis=0)


def speed(affy: Path, repeats: int = 3) -> None:
    print(f"\n{describe_machine()}")
    print_header("54,675 x 200", "Wall (s)", "CPU (s)", "Memory (MB)")
    rng, names = np.random.default_rng(0), [f"s{number}" for number in range(200)]
    with tempfile.TemporaryDirectory() as folder:
        matrix, sheet, out = (Path(folder, name) for name in ("matrix.tsv", "sheet.tsv", "out"))
        values = (rng.normal(7, 2, (1000, 1)) + rng.normal(0, 0.3, (1000, 200)) for _ in range(55))
        rows = [f"{number}_at" for number in range(54_675)]
        sizes = [1000] * 54 + [675]
        blocks = (block[:size] for block, size in zip(values, sizes, strict=True))
        write_matrix(matrix, blocks, header=["probe_set", *names], row_names=rows)
        pd.DataFrame({"sample": names, "class": [*"ab"] * 100}).to_csv(sheet, sep="\t", index=False)
        ours = [RDN, "compare", matrix, "--samples", sheet, "-o", out]
        commands = {"rdn compare": ours, "rdn compare --no-report": [*ours, "--no-report"]}
        if shutil.which("Rscript"):
            script = Path(folder, "limma.R")
            script.write_text(R_LIMMA)
            commands["read.delim and limma"] = ["Rscript", script, matrix, sheet, f"{out}.tsv"]
        for name, command in commands.items():
            timing = time_warm(command, repeats)
            print_row(name, f"{timing.wall:.2f}", f"{timing.cpu:.2f}", f"{timing.megabytes:.0f}")


# Speed is first: a child process's memory counts what its parent held.
PARTS = {part.__name__: part for part in (speed, spikes, intervals, demo, null)}

if __name__ == "__main__":
    logging.getLogger("rdn").setLevel(logging.ERROR)
    data = data_folder(__doc__)
    for part in sys.argv[2:] or PARTS:
        PARTS[part](data)
