"""rdn combine beside DerSimonian and Laird's method: error rates, power, real halves and speed.

Usage: python -m benchmarks.combine DATA [PART...]; data/README.md describes DATA. The parts are
accuracy, halves and speed, whose peer is R's metafor.
"""

import logging
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from subprocess import run

import numpy as np
import pandas as pd
from scipy.special import ndtr

import rdn
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import RPS4Y1, TABLE, data_folder
from benchmarks.support.timing import RDN, describe_machine, time_warm
from rdn.arrays import Floats
from rdn.differential.plan import Plan, Question, make_plan
from rdn.differential.pooling import freedom_of, pool
from rdn.differential.table import FDR, Values, tabulate
from rdn.false_discovery import benjamini_hochberg

DRAWS, PLANTED_DRAWS, GENES, PLANTED = 100, 5, 5000, 200
PYTHON = "import rdn, sys; rdn.combine(sys.argv[1:])"
METAFOR = """files <- file.path(commandArgs(TRUE), "compare.tsv")
tables <- lapply(files, read.delim, row.names = 1)
column <- function(name) sapply(tables, function(x) x[rownames(tables[[1]]), name])
y <- column("logFC"); se <- column("SE")
p <- sapply(1:nrow(y), function(g) metafor::rma(y[g, ], sei = se[g, ], method = "DL")$pval)"""

Source = Callable[[np.random.Generator, int], Values]  # gives so many distinct samples


def simulated(rng: np.random.Generator, count: int) -> Values:
    """The hardest case: genes are independent, and a noisy one is as noisy in every study."""
    spread = 0.2 * np.sqrt(4 / rng.chisquare(4, GENES))
    return Values(rng.uniform(5, 12, GENES) + spread * rng.normal(size=(count, GENES)))


def real(*layers: Floats) -> Source:
    def draw(rng: np.random.Generator, count: int) -> Values:
        chosen = rng.permutation(len(layers[0]))[:count]
        return Values(*(layer[chosen] for layer in layers))

    return draw


@cache
def _plan(size: int) -> Plan:
    sheet = pd.DataFrame({"class": pd.Categorical([*"ab"] * size)}, list(map(str, range(2 * size))))
    return make_plan(Question(None, (), 1, "none"), sheet, "class", set())


def _discoveries(values: Values, size: int) -> Floats:
    """(2, genes): ours, and DerSimonian and Laird's, from studies of `size` + `size` samples."""
    study = np.arange(len(values.expression)) // (2 * size)
    tables = [tabulate(values.of_samples(study == n), _plan(size)).table for n in np.unique(study)]
    tables = [each.sort_index() for each in tables]
    y, se, p = (
        np.array([each[name].where(each["adj.P.Val"].notna()) for each in tables])
        for name in ("logFC", "SE", "P.Value")
    )
    is_shared = (~np.isnan(y)).sum(axis=0) > 1
    y, se, p = (each[:, is_shared] for each in (y, se, p))
    ours = pool(y, se, np.array(list(map(freedom_of, y / se, p))))["adj.P.Val"]
    found = np.zeros((2, len(is_shared)), bool)
    found[:, is_shared] = np.array([ours, benjamini_hochberg(_dersimonian_laird(y, se))]) < FDR
    return found


def _dersimonian_laird(y: Floats, se: Floats) -> Floats:
    weights = se**-2
    total = np.nansum(weights, axis=0)
    q = np.nansum(weights * (y - np.nansum(weights * y, axis=0) / total) ** 2, axis=0)
    excess = np.maximum(q - (~np.isnan(y)).sum(axis=0) + 1, 0)
    weights = 1 / (se**2 + excess / (total - np.nansum(weights**2, axis=0) / total))
    return 2 * ndtr(-np.abs(np.nansum(weights * y, axis=0)) / np.nansum(weights, axis=0) ** 0.5)


def _planted(rng: np.random.Generator, values: Values, size: int) -> Floats:
    """How many shared changes are found, how many of one study alone, and how many other genes.

    A shared change is five times the typical gene's pooled error; the other kind is twice that.
    """
    count, genes = values.expression.shape
    is_bright = values.expression.mean(axis=0) > np.quantile(values.expression.mean(axis=0), 0.6)
    shared, alone = rng.choice(np.flatnonzero(is_bright), (2, PLANTED), replace=False)
    change = 10 * np.median(values.expression[:, is_bright].std(axis=0, ddof=1)) / count**0.5
    signs, added = rng.choice([-1, 1], PLANTED), np.zeros((count, genes), np.float32)
    added[1::2, shared] = change * signs
    added[1 : 2 * size : 2, alone] = 2 * change * signs
    signal = None if values.signal is None else values.signal + added
    found = _discoveries(
        Values(values.expression + added, values.stderr, values.detection, signal), size
    )
    counts = np.array([found[:, each].sum(axis=1) for each in (shared, alone)])
    return np.vstack([counts, found.sum(axis=1) - counts.sum(axis=0)])


def accuracy(affy: Path) -> None:
    brains = rdn.normalize(affy / "brain_u95av2", chip=affy / TABLE, progress=False)
    brains = brains[:, ~brains.var.control]
    layers = (brains.layers[name] for name in ("stderr", "detection", "signal"))
    counts = pd.read_csv(affy.parent / "outliers/gtex/gtex_counts.tsv.gz", sep="\t", index_col=0)
    cpm = counts / counts.sum() * 1e6
    # Counts near 0 tie, and the test of one study alone then loses its error rate.
    gtex = np.log2(cpm[cpm.median(axis=1) > 1] + 1).to_numpy().T
    cases = [
        ("Brains", real(*map(np.asarray, (brains.X, *layers))), [(2, 4)]),
        ("GTEx, log2 CPM", real(gtex), [(2, 8), (3, 5), (5, 3), (10, 3)]),
        ("Simulated", simulated, [(2, 3), (3, 5), (10, 3)]),
    ]
    print("Each cell has rdn combine / DerSimonian and Laird.")
    found = (f"{kind} found, of {PLANTED}" for kind in ("Shared changes", "Changes of one study"))
    print_header("Samples", "Studies", f"Null sets with a gene, of {DRAWS}", *found, "Other genes")
    for name, source, shapes in cases:
        for studies, size in shapes:
            rng, count = np.random.default_rng([1, studies, size]), 2 * size * studies
            nulls = sum(_discoveries(source(rng, count), size).any(axis=1) for _ in range(DRAWS))
            planted = [_planted(rng, source(rng, count), size) for _ in range(PLANTED_DRAWS)]
            cells = ("{:.0f} / {:.0f}".format(*each) for each in (nulls, *np.mean(planted, axis=0)))
            print_row(name, f"{studies} of {size} + {size}", *cells)


def halves(affy: Path) -> None:
    """Male against female, in eight brains on the vendor's layout and eight on Brainarray's."""
    cels = sorted((affy / "brain_u95av2").glob("*.CEL.gz"))
    marker = rdn.normalize(cels, chip=affy / TABLE, method="rma", progress=False).to_df()[RPS4Y1]
    sheet = pd.DataFrame(
        {"class": np.where(marker > marker.mean(), "male", "female")}, marker.index
    )
    names = affy.parent / "outliers/probe_maps/HG-U95Av2.tsv.gz"
    packages = list((affy / TABLE).parent.glob("*.rda"))
    with tempfile.TemporaryDirectory() as folder:
        vendor, brainarray = Path(folder, "vendor"), Path(folder, "Brainarray")
        rdn.normalize(cels[:8], chip=affy / TABLE, annotation=names, out=vendor, progress=False)
        rdn.normalize(cels[8:], chip=packages, out=brainarray, progress=False)
        for half in (vendor, brainarray):
            rdn.compare(half, samples=sheet, out=half, report=False)
        table = rdn.combine([vendor, brainarray])
    columns = ["logFC.vendor", "logFC.Brainarray", "logFC", "adj.P.Val", "holds"]
    print_header(f"Of {table['P.Value'].count():,} genes", *columns)
    for row in table.loc[table["adj.P.Val"] < FDR, columns].itertuples():
        print_row(*row)


def speed(affy: Path, repeats: int = 3) -> None:
    print(f"\n{describe_machine()}")
    print_header("Studies x genes", "", "Wall (s)", "CPU (s)", "Memory (MB)")
    rng, names = np.random.default_rng(0), [f"s{number}" for number in range(10)]
    sheet = pd.DataFrame({"class": [*"ab"] * 5}, names)
    probe = ["Rscript", "-e", "library(metafor)"]
    has_metafor = shutil.which(probe[0]) and not run(probe, capture_output=True).returncode
    for studies, genes in ((2, 1000), (20, 20_000)):
        with tempfile.TemporaryDirectory() as root:
            folders = [Path(root, f"study{number}") for number in range(studies)]
            levels, rows = rng.normal(8, 2, (genes, 1)), [f"G{number}" for number in range(genes)]
            for folder in folders:
                matrix = pd.DataFrame(levels + rng.normal(0, 0.3, (genes, 10)), rows, names)
                rdn.compare(matrix, samples=sheet, out=folder, report=False)
            ours = [RDN, "combine", *folders, "-o", Path(root, "out")]
            commands = {
                "rdn combine": ours,
                "rdn combine --no-report": [*ours, "--no-report"],
                "rdn.combine()": [sys.executable, "-c", PYTHON, *folders],
            }
            if has_metafor and studies == 2:  # It fits gene by gene, and would take minutes.
                (script := Path(root, "metafor.R")).write_text(METAFOR)
                commands["metafor"] = ["Rscript", script, *folders]
            for name, command in commands.items():
                timing = time_warm(command, 1 if name == "metafor" else repeats)
                times = f"{timing.wall:.2f}", f"{timing.cpu:.2f}", f"{timing.megabytes:.0f}"
                print_row(f"{studies} x {genes:,}", name, *times)


PARTS = {"accuracy": accuracy, "halves": halves, "speed": speed}

if __name__ == "__main__":
    logging.getLogger("rdn").setLevel(logging.ERROR)
    data = data_folder(__doc__)
    for part in sys.argv[2:] or PARTS:
        PARTS[part](data)
