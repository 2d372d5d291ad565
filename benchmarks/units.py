"""rdn compare on studies with several arrays from one unit: error rates, power and speed.

Usage: python -m benchmarks.units DATA [PART...]; data/README.md describes DATA. The parts are
chimps, null, sheets and speed. With R, the first and the last run limma's duplicateCorrelation too.
"""

import logging
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import rdn
from benchmarks.compare import normalized
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import data_folder
from rdn.arrays import Floats
from rdn.differential.plan import Plan, Question, make_plan
from rdn.differential.table import FDR, Values, tabulate
from rdn.io.tables.columns import as_labels, typed_sheet

DRAWS = 100  # for each size of group
R_CORRELATION = """a <- commandArgs(TRUE)
library(limma)
x <- as.matrix(read.delim(a[1], row.names = 1))
sheet <- read.delim(a[2])
design <- model.matrix(~class + ., sheet[-(1:2)])
spent <- system.time({
  rho <- duplicateCorrelation(x, design, block = sheet$brain)$consensus.correlation
  fit <- eBayes(lmFit(x, design, block = sheet$brain, correlation = rho), trend = TRUE)
})
cat(sum(topTable(fit, 2, Inf)$adj.P.Val < 0.05), sum(spent[1:2]))"""


@cache
def chimp_human(affy: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    folder = affy.parent / "outliers/chimp_human"
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)
    return pd.read_csv(folder / "rma.tsv.gz", sep="\t", index_col=0)[sheet.index], sheet


def planned(values: Floats, sheet: pd.DataFrame, question: Question, column: str = "class") -> Plan:
    sheet = typed_sheet(sheet)
    sheet[column] = as_labels(sheet[column])
    return make_plan(question, sheet, column).with_unit_from(sheet, values)


def discoveries(values: Floats, plan: Plan) -> int:
    return int((tabulate(Values(values), plan).table["adj.P.Val"] < FDR).sum())


def in_r(matrix: pd.DataFrame, sheet: pd.DataFrame) -> tuple[float, float]:
    """The discoveries of duplicateCorrelation, and its CPU time. `brain` is the first column."""
    if not shutil.which("Rscript"):
        return np.nan, np.nan
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("limma.R", "matrix.tsv", "sheet.tsv")]
        paths[0].write_text(R_CORRELATION)
        matrix.to_csv(paths[1], sep="\t")
        sheet.to_csv(paths[2], sep="\t")
        done = subprocess.run(["Rscript", *paths], capture_output=True, text=True, check=True)
    found, seconds = done.stdout.split()
    return int(found), float(seconds)


def chimps(affy: Path) -> None:
    """A fake grouping sets one chimpanzee and one human against the other four."""
    matrix, sheet = chimp_human(affy)
    print_header("Probe sets at 5% FDR", "--block none", "duplicateCorrelation", "rdn compare")
    groupings = {"species": sheet.species} | {
        f"c{c} and h{h}": sheet.brain.isin([f"c{c}", f"h{h}"]) for c, h in product("123", "123")
    }
    for name, classes in groupings.items():
        others = ["region"] if name == "species" else ["region", "species"]
        own = sheet[["brain", *others]].assign(**{"class": classes.astype(str)})
        design = " + ".join(["~ class", *others])
        plain, ours = (
            rdn.compare(matrix, samples=own, design=design, block=block, equalize="no")
            for block in ("none", None)
        )
        counts = [(each["adj.P.Val"] < FDR).sum() for each in (plain, ours)]
        print_row(name, counts[0], in_r(matrix, own)[0], counts[1])


def _drawn(residuals: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Real residuals with random signs. If they are too few, each tenth of the genes is dealt."""
    drawn = np.empty((count, residuals.shape[1]))
    tenths = np.array_split(np.arange(residuals.shape[1]), 10 if count > len(residuals) else 1)
    for genes in tenths:
        rounds = [rng.permutation(len(residuals)) for _ in range(-(-count // len(residuals)))]
        rows = np.concatenate(rounds)[:count]
        drawn[:, genes] = residuals[np.ix_(rows, genes)] * rng.choice([-1, 1], (count, 1))
    return drawn


def null(affy: Path) -> None:
    """Units vary as 16 real brains do, and their arrays as the regions of one brain do."""
    regions, sheet = chimp_human(affy)
    brains = normalized(affy, "brain_u95av2", "rma").to_df()
    brains = brains[brains.columns.intersection(regions.index)]
    between = (brains - brains.mean()).to_numpy()
    within = regions.loc[brains.columns].T
    for factor in (sheet.brain, sheet.species + sheet.region):
        within -= within.groupby(factor).transform("mean")
    print_header(
        "Null studies with a discovery", "--block none", "By default", "Unit found", "--block unit"
    )
    for size in (3, 5, 8, 20):
        rng, rates = np.random.default_rng([100, size]), []
        for _ in range(DRAWS):
            units = np.repeat(np.arange(2 * size), rng.integers(1, 5, 2 * size))
            values = brains.mean().to_numpy() + _drawn(between, 2 * size, rng)[units]
            values += _drawn(within.to_numpy(), len(units), rng)
            own = pd.DataFrame({"class": units % 2, "unit": [f"u{each}" for each in units]})
            plans = [planned(values, own, Question(block=k)) for k in ("none", None, "unit")]
            plain, default, asked = (discoveries(values, plan) > 0 for plan in plans)
            rates.append([plain, default, plans[1].design.unit is not None, asked])
        print_row(f"{size} + {size} units of 1 to 4 arrays", *np.mean(rates, axis=0))


def sheets(affy: Path) -> None:
    print_header("Study", "Class", "Unit found")
    matrix, sheet = chimp_human(affy)
    studies = {"chimp_human": (matrix.to_numpy().T, sheet)}
    for study in ("clariom_12", "clariom_24"):
        result = normalized(affy, study, "rdn")
        studies[study] = result.X, result.obs[result.uns["sheet_columns"]].astype(str)
    for study, (values, sheet) in studies.items():
        for name in sheet.columns[sheet.nunique() < len(sheet)]:
            unit = planned(values, sheet, Question(), name).design.unit
            print_row(study, name, unit.name if unit else "none")


def _cpu(matrix: pd.DataFrame, sheet: pd.DataFrame, design: str, *, whole: bool) -> float:
    """The least of three times, for the `whole` of `rdn.compare` or for the tests alone."""
    times, values = [], matrix.to_numpy().T
    for _ in range(3):
        start = time.process_time()
        if whole:
            rdn.compare(matrix, samples=sheet, design=design, data="log", equalize="no")
        else:
            discoveries(values, planned(values, sheet, Question(design)))
        times.append(time.process_time() - start)
    return min(times)


def speed(affy: Path) -> None:
    print_header("CPU (s)", "The tests", "All of rdn.compare")
    matrix, sheet = chimp_human(affy)
    sheet = sheet.rename(columns={"species": "class"})[["brain", "region", "class"]]
    times = [_cpu(matrix, sheet, "~ class + region", whole=whole) for whole in (False, True)]
    print_row("chimp_human", *times)
    print_row("chimp_human by duplicateCorrelation", in_r(matrix, sheet)[1], "")
    rng = np.random.default_rng(0)
    for design, count in product(("~ pair + class", "~ class + (1 | pair)"), (60, 600)):
        sheet = pd.DataFrame({"pair": np.arange(count) // 2 + 1, "class": [*"ab"] * (count // 2)})
        values = rng.normal(8, 1, (2000, count)) + rng.normal(size=(2000, count))[:, sheet.pair]
        values[rng.random(values.shape) < 0.02] = np.nan
        matrix, sheet = pd.DataFrame(values).add_prefix("s"), sheet.add_prefix("s", axis=0)
        times = [_cpu(matrix, sheet, design, whole=whole) for whole in (False, True)]
        print_row(f"2,000 x {count}, 2% missing, {design.replace('|', '&#124;')}", *times)


PARTS = {part.__name__: part for part in (chimps, null, sheets, speed)}

if __name__ == "__main__":
    logging.getLogger("rdn").setLevel(logging.ERROR)
    data = data_folder(__doc__)
    for part in sys.argv[2:] or PARTS:
        PARTS[part](data)
