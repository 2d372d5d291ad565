"""Accuracy, calibration and speed of ``rdn outliers aberrant``.

Usage: python -m benchmarks.aberrant DATA [--tuning | --speed]; data/README.md describes DATA.
Try ideas with --tuning only, which has its own seeds and leaves the peers' data set out.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import rdn
from benchmarks.planted.counts import EVENTS, halve_counts, plant_events
from benchmarks.planted.gene_nulls import NULLS
from benchmarks.planted.matrices import simulate_logs
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import TABLE, data_folder
from benchmarks.support.timing import describe_machine, time_warm
from rdn.arrays import Bools
from rdn.outliers.aberrant.latent_size import average_precision
from rdn.simulation.cohorts import simulate_counts

METHODS = ("conditional", "autoencoder")
RDN = Path(sys.executable).with_name("rdn")


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


def score(result: AnnData, planted: Bools) -> tuple[float, float, float]:
    """Average precision, and precision and recall of the calls."""
    called = result.layers["aberrant"].T
    found = np.sum(called & planted)
    return (
        average_precision(result.layers["pValue"].T, planted),
        found / max(called.sum(), 1),
        found / planted.sum(),
    )


def on_peers_data(folder: Path, method: str) -> tuple[float, float, float]:
    result = rdn.aberrant_expression(folder / "gtex_injected/counts.tsv.gz", method=method)
    truth = read(folder / "gtex_injected/truth.tsv")
    planted = np.zeros(result.shape[::-1], bool)
    planted[
        result.var_names.get_indexer(truth.index), result.obs_names.get_indexer(truth["sample"])
    ] = True
    return score(result, planted)


def on_kremer(folder: Path, method: str) -> tuple[AnnData, int]:
    """The result, and how many of OUTRIDER's 11 calls are among its 20 smallest p-values."""
    result = rdn.aberrant_expression(folder / "kremer_small/KremerNBaderSmall.tsv", method=method)
    top = result.to_df("pValue").T.stack().nsmallest(20).index
    calls = read(folder / "kremer_small/reference/calls.tsv")
    return result, sum(call in top for call in calls.sampleID.items())


def planted_table(folder: Path, seeds: range) -> None:
    counts = read(folder / "gtex/gtex_counts.tsv.gz")
    counts = counts[counts.median(axis=1) >= 5]
    print_header(
        "Events",
        "Samples",
        "Average precision",
        "Precision",
        "Recall",
        "Autoencoder: AP",
        "precision",
        "recall",
    )
    for kind, size in [
        *((kind, 128) for kind in EVENTS),
        *(("shift", size) for size in (60, 30, 15)),
    ]:
        scores = []
        for seed in seeds:
            some = counts.sample(5000, random_state=seed).sample(size, axis=1, random_state=seed)
            values, planted = plant_events(some, kind, events=600 * size // 128, seed=seed)
            scores.append(
                [score(rdn.aberrant_expression(values, method=each), planted) for each in METHODS]
            )
        print_row(kind, size, *np.mean(scores, axis=0).ravel())
    values, planted = plant_events(simulate_counts(genes=5000, samples=128, seed=seeds[0]), "fold")
    scores = [[score(rdn.aberrant_expression(values, method=each), planted) for each in METHODS]]
    print_row("fold, in the autoencoder's own model", 128, *np.ravel(scores))


def count_calls(counts: pd.DataFrame, planted: Bools, method: str) -> tuple[int, int]:
    """Of planted events, and of other values."""
    result = rdn.aberrant_expression(counts, method=method)
    called, tested = result.layers["aberrant"].T, counts.index.get_indexer(result.var_names)
    return int((called & planted[tested]).sum()), int((called & ~planted[tested]).sum())


def half_dose_table(folder: Path, seeds: range) -> None:
    print_header("Study", "Method", "Half-dose losses called", "Calls in the untouched counts")
    for study, path, events in (
        ("GTEx", "gtex/gtex_counts.tsv.gz", 360),
        ("Kremer", "kremer_small/KremerNBaderSmall.tsv", 60),
    ):
        counts = read(folder / path)
        for method in METHODS:
            found = [
                count_calls(*halve_counts(counts, events=events, seed=seed), method)[0]
                for seed in seeds
            ]
            untouched = count_calls(counts, np.zeros(counts.shape, bool), method)[1]
            print_row(study, method, np.mean(found) / events, untouched)


def mixed_table(affy: Path, seed: int) -> None:
    """The 16 brains, normalized and searched with another study; 32-fold rises are then added."""
    print_header("With the brains", "Their calls", "Of those alone", "Other calls", "Rises found")
    brains: list[str] = []
    alone: set[tuple[str, str]] = set()
    for other in ([], ["latin_u95a"], ["celllines_u95a"]):
        arrays = rdn.normalize(
            [affy / each for each in ["brain_u95av2", *other]], chip=affy / TABLE
        )
        brains = brains or arrays.obs_names.tolist()
        calls = rdn.aberrant_expression(arrays).uns["calls"]
        own = set(calls[calls.sampleID.isin(brains)].set_index(["sampleID", "geneID"]).index)
        alone = alone or own
        rng = np.random.default_rng(seed)
        genes = rng.choice(np.flatnonzero(~arrays.var["control"]), 32, replace=False)
        samples = np.tile(arrays.obs_names.get_indexer(brains), 2)
        arrays.X[samples, genes] += 5
        called = rdn.aberrant_expression(arrays).to_df("aberrant")
        rises = called.reindex(columns=arrays.var_names).to_numpy()[samples, genes]
        kept = len(own & alone) / len(alone)
        print_row("".join(other) or "nothing", len(own), kept, len(calls) - len(own), rises.mean())


def state_table(folder: Path, seed: int) -> None:
    """Three of 103 GTEx samples express some genes that are silent in the rest."""
    counts = read(folder / "gtex/gtex_counts.tsv.gz").sample(103, axis=1, random_state=seed)
    print_header("Genes in the state", "Calls in them", "Findings of the three", "Genes listed")
    for size in (10, 30, 100, 300):
        genes = counts[counts.median(axis=1) > 50].sample(size, random_state=seed).index
        values = counts.copy()
        values.loc[genes, counts.columns[3:]] = np.random.default_rng(seed).poisson(
            0.3, (size, 100)
        )
        found = rdn.aberrant_expression(values).uns
        states = found["shared_states"]
        own = states[states.samples == ",".join(counts.columns[:3])]
        print_row(size, found["calls"].geneID.isin(genes).sum(), len(own), own.genes.sum())


def calibration_table(seed: int) -> None:
    print_header(
        "No outliers",
        "Samples",
        "p < 0.05",
        "p < 0.001",
        "Samples with a call",
        "Shared states",
        "Autoencoder: with a call",
    )
    for label, simulate in (("Counts", simulate_counts), ("Continuous", simulate_logs)):
        for size in (10, 16, 30, 100, 500):
            cohorts = [
                simulate(genes=3000, samples=size, seed=seed + n) for n in range(500 // size)
            ]
            methods = METHODS if simulate is simulate_counts else METHODS[:1]
            runs = [[rdn.aberrant_expression(each, method=m) for each in cohorts] for m in methods]
            ours = runs[0]
            p_values = np.concatenate([each.layers["pValue"].ravel() for each in ours])
            called = [np.mean([each.obs.AberrantBySample > 0 for each in run]) for run in runs]
            small = np.mean(p_values < 0.05), f"{np.mean(p_values < 0.001):.4f}"
            states = sum(len(each.uns["shared_states"]) for each in ours)
            print_row(label, size, *small, called[0], states, *called[1:] or [""])


def without_outliers(kind: str, *, genes: int, samples: int, seed: int) -> pd.DataFrame:
    values = NULLS[kind][1](np.random.default_rng([seed, samples]), (genes, samples))
    return pd.DataFrame(values).add_prefix("s").rename("g{}".format)


def awkward_table(seed: int) -> None:
    """About 360 samples to a cell. A panel of one gene gives chance its best odds."""
    sizes, panel = (12, 30, 120), pd.DataFrame({"gene": ["g0"]})
    print_header("Samples with a call", *(f"of {size}" for size in sizes), "With one candidate")
    for kind, (data, _) in NULLS.items():
        shares = []
        for size, candidates in [*((size, None) for size in sizes), (30, panel)]:
            runs = (
                rdn.aberrant_expression(
                    without_outliers(kind, genes=3000, samples=size, seed=seed + n),
                    data=data,
                    candidates=candidates,
                )
                for n in range(360 // size)
            )
            shares.append(np.mean([each.obs.AberrantBySample > 0 for each in runs]))
        print_row(kind, *shares)


def speed_table(folder: Path) -> None:
    print(describe_machine())
    with tempfile.TemporaryDirectory() as name:
        work, injected = Path(name), folder / "gtex_injected/counts.tsv.gz"
        script = "from rdn.simulation.cohorts import *; import sys; "
        script += "c = simulate_counts(genes=15000, samples=1001).astype(int); "
        script += "c.iloc[:, 1:].to_csv(sys.argv[1]); c.iloc[:, :1].to_csv(sys.argv[2])"
        time_warm([sys.executable, "-c", script, work / "large.csv", work / "one.csv"], 1)
        print_header("Whole command", "Wall s", "CPU s", "Peak MB")
        for label, arguments in {
            "5,000 x 128": [injected],
            "5,000 x 128, autoencoder": [injected, "--method", "autoencoder"],
            "15,000 x 1,000": [work / "large.csv", "--save-fit", work / "fit"],
            "One new sample against that fit": [work / "one.csv", "--fit", work / "fit"],
        }.items():
            timing = time_warm([RDN, "outliers", "aberrant", *arguments, "-o", work / label], 3)
            print_row(label, f"{timing.wall:.1f}", f"{timing.cpu:.1f}", f"{timing.megabytes:.0f}")


def main(folder: Path) -> None:
    if "--speed" in sys.argv:
        return speed_table(folder)
    tuning = "--tuning" in sys.argv
    seeds = range(2, 3) if tuning else range(100, 103)
    planted_table(folder, seeds)
    half_dose_table(folder, seeds)
    mixed_table(folder.parent / "affy", seeds[0])
    state_table(folder, seeds[0])
    calibration_table(seeds[0])
    awkward_table(seeds[0])
    if not tuning:
        print_header("Method", "Average precision", "Precision", "Recall", "Of 11 Kremer calls")
        for method in METHODS:
            print_row(method, *on_peers_data(folder, method), on_kremer(folder, method)[1])
        result = on_kremer(folder, "autoencoder")[0]
        print(f"Kremer: q = {result.uns['q']}, log-likelihood {result.uns['log_likelihood']:.1f}")
    return None


if __name__ == "__main__":
    logging.getLogger("rdn").setLevel(logging.ERROR)
    main(data_folder(__doc__).parent / "outliers")
