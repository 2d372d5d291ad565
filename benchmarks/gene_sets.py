"""Gene sets beside limma's camera and fry: error rates, planted sets and speed.

Usage: python -m benchmarks.gene_sets DATA [PART...]; data/README.md describes DATA. The parts are
null, power and speed, and the last two need R with limma. The brains get Reactome's sets. The GTEx
genes have no names, so they get sets of which up to 70% are neighbours of one gene by correlation.
"""

import logging
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import rdn
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import TABLE, data_folder, reference
from benchmarks.support.timing import RDN, describe_machine, time_in_turn
from rdn.arrays import Floats, Ints
from rdn.differential.plan import Question, make_plan
from rdn.differential.table import FDR, Values, tabulate
from rdn.io.genes.annotation import read_gene_table
from rdn.workflows.compare.gene_sets import find_sets, tabulate_sets

LABELLINGS, PLANTINGS, PLANTED = 200, 20, 10
REACTOME, SYMBOLS = "outliers/pathways/ReactomePathways.gmt", "outliers/probe_maps/HG-U95Av2.tsv.gz"
R_POWER = """suppressMessages(library(limma))
sets <- lapply(strsplit(readLines("sets.txt"), " "), as.integer)
for (file in sort(Sys.glob("draw*.txt"))) {
  x <- as.matrix(read.table(file))
  design <- cbind(1, rep(0:1, each = ncol(x) / 2))
  cat(camera(x, sets, design, inter.gene.cor = NA, trend.var = TRUE, sort = FALSE)$FDR,
      fry(x, sets, design, trend = TRUE, sort = "none")$FDR, "\\n")
}"""
R_SPEED = """a <- commandArgs(TRUE)
library(limma)
x <- as.matrix(read.delim(a[1], row.names = 1))
design <- model.matrix(~class, read.delim(a[2]))
write.table(topTable(eBayes(lmFit(x, design), trend = TRUE), 2, Inf), tempfile())
if (length(a) > 2) {
  sets <- ids2indices(lapply(strsplit(readLines(a[3]), "\\t"), `[`, -(1:2)), rownames(x))
  sets <- sets[lengths(sets) >= 5 & lengths(sets) <= 1000]
  write.table(camera(x, sets, design, inter.gene.cor = NA, trend.var = TRUE), tempfile())
}"""


@dataclass(frozen=True)
class Study:
    layers: list[Floats]  # as `Values` takes them, with one column for each gene
    sets: dict[str, Ints]
    genes: pd.Index


def brains(data: Path, expression: pd.DataFrame, *more: pd.DataFrame) -> Study:
    """The frames are (probe sets, arrays)."""
    symbols = pd.Series({k: each[0] for k, each in read_gene_table(data / SYMBOLS).items()})
    brightest_first = expression.mean(axis=1).sort_values(ascending=False).index
    symbols = symbols.reindex(brightest_first).dropna().drop_duplicates()
    layers = [each.loc[symbols.index].to_numpy(float).T for each in (expression, *more)]
    return Study(layers, find_sets([data / REACTOME], symbols.to_frame()), pd.Index(symbols))


def gtex(data: Path) -> Study:
    counts = pd.read_csv(data / "outliers/gtex/gtex_counts.tsv.gz", sep="\t", index_col=0)
    counts = counts[counts.median(axis=1) >= 10]
    logs = np.log2(counts.to_numpy().T + 1.0)
    logs -= np.median(logs - logs.mean(axis=0), axis=1, keepdims=True)
    scores, rng, sets = (logs - logs.mean(axis=0)) / logs.std(axis=0), np.random.default_rng(0), {}
    for number in range(1000):
        size = min(int(15 * np.exp(rng.exponential())), 500)
        nearest = np.argsort(-scores[:, rng.integers(len(counts))] @ scores)[: 4 * size]
        alike = rng.choice(nearest, int(0.7 * rng.random() * size), replace=False)
        sets[str(number)] = np.union1d(alike, rng.choice(len(counts), size - len(alike)))
    return Study([logs], sets, counts.index)


@cache
def studies(data: Path) -> dict[str, Study]:
    affy = data / "affy"
    result: AnnData = rdn.normalize(affy / "brain_u95av2", chip=affy / TABLE, progress=False)
    layers = (result.to_df(each).T for each in (None, "stderr", "detection", "signal"))
    return {
        "Brains": brains(data, *layers),
        "Brains by RMA": brains(data, reference(affy, "brain_rma")),
        "GTEx": gtex(data),
    }


def adjusted_p(layers: list[Floats], sets: dict[str, Ints]) -> pd.Series:
    """For the second half of the samples against the first."""
    samples, genes = layers[0].shape
    sheet = pd.DataFrame({"class": pd.Categorical(np.repeat(["a", "b"], samples // 2))})
    found = tabulate(Values(*layers), make_plan(Question(), sheet, "class"))
    table = tabulate_sets(found, 0, sets, np.full(genes, ""), np.arange(genes))
    return table.set_index("set")["adj.P.Val"]


def null(data: Path) -> None:
    print_header(
        f"Share of {LABELLINGS} labellings with a set at 5% FDR", "3 + 3", "5 + 5", "8 + 8"
    )
    for name, study in studies(data).items():
        rng, shares = np.random.default_rng(1), []
        for size in (3, 5, 8):
            draws = (rng.permutation(len(study.layers[0]))[: 2 * size] for _ in range(LABELLINGS))
            found = (adjusted_p([each[k] for each in study.layers], study.sets) for k in draws)
            shares.append(np.mean([each.min() < FDR for each in found]))
        print_row(name, *shares)


def power(data: Path) -> None:
    """All three get one plain matrix, and the sets of 15 to 500 genes."""
    known = studies(data)
    print_header(f"Share of {PLANTED} planted sets found at 5% FDR", "rdn", "camera", "fry")
    for name, size, change in (("Brains", 3, 0.3), ("Brains", 8, 0.15), ("GTEx", 5, 1)):
        values, rng = known[name].layers[0], np.random.default_rng(2)
        sets = {k: each for k, each in known[name].sets.items() if 15 <= len(each) <= 500}
        members, ours, planted = list(sets.values()), [], []
        with tempfile.TemporaryDirectory() as folder:
            lines = (" ".join(map(str, each + 1)) + "\n" for each in members)
            Path(folder, "sets.txt").write_text("".join(lines))
            for draw in range(PLANTINGS):
                chosen = values[rng.permutation(len(values))[: 2 * size]]
                planted.append(rng.choice(len(sets), PLANTED, replace=False))
                chosen[size:, np.concatenate([members[k] for k in planted[-1]])] += change
                np.savetxt(Path(folder, f"draw{draw:03}.txt"), chosen.T, "%.5f")
                ours.append(adjusted_p([chosen], sets)[list(sets)])
            command = ["Rscript", "-e", R_POWER]
            text = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        theirs = np.hsplit(np.loadtxt(text.splitlines()), 2)
        found = (np.take_along_axis(np.array(p), np.array(planted), 1) for p in (ours, *theirs))
        print_row(f"{name}, {size} + {size}, {change} log2", *(np.mean(p < FDR) for p in found))


def speed(data: Path) -> None:
    study = brains(data, reference(data / "affy", "brain_rma"))
    print(describe_machine())
    print_header("Seconds, with the CPU's", "rdn", "with Reactome", "limma", "with camera")
    for samples in (16, 400):
        rng = np.random.default_rng(0)
        values = study.layers[0][np.arange(samples) % 16]
        names = [f"s{each}" for each in range(samples)]
        frame = pd.DataFrame(rng.normal(values, 0.1).T, study.genes, names).round(4)
        with tempfile.TemporaryDirectory() as folder:
            matrix, sheet, script, out = (Path(folder, k) for k in ("x.tsv", "s.tsv", "s.R", "out"))
            frame.to_csv(matrix, sep="\t")
            pd.DataFrame({"class": ["a", "b"] * (samples // 2)}, names).to_csv(sheet, sep="\t")
            script.write_text(R_SPEED)
            ours: list[object] = [RDN, "compare", matrix, "--samples", sheet, "-o", out]
            theirs: list[object] = ["Rscript", script, matrix, sheet]
            commands = {
                "rdn": ours,
                "sets": [*ours, "--gene-sets", data / REACTOME],
                "limma": theirs,
                "camera": [*theirs, data / REACTOME],
            }
            timings = time_in_turn(commands, 3, out=out).values()
        print_row(f"{samples} samples", *(f"{each.wall:.2f} ({each.cpu:.2f})" for each in timings))


def main() -> None:
    data = data_folder(__doc__).parent.resolve()
    logging.getLogger("rdn").setLevel(logging.ERROR)
    for part in (null, power, speed):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(data)


if __name__ == "__main__":
    main()
