"""How often good samples are flagged, how often swapped labels are found, and the calibration.

Usage: python -m benchmarks.labels DATA; data/README.md describes DATA.
The constants were chosen with other seeds.
"""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd

import rdn
from benchmarks.planted.matrices import tissue_study
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import TABLE, data_folder
from benchmarks.support.samples import dataset
from rdn.options.samples import SampleOptions
from rdn.options.shared import MatrixOptions
from rdn.outliers.samples.find import judge_by_class
from rdn.structure.describe import describe
from rdn.workflows.matrix_input import load_matrix, search_dataset

DESIGNS = [(2, 2), (2, 3), (2, 5), (4, 3), (15, 3), (2, 6), (2, 8), (2, 25), (8, 7)]
SWAP_DESIGNS = {
    4: [(2, 3), (2, 5), (4, 3), (15, 3)],
    2: [(2, 3), (2, 5), (4, 3), (2, 8)],
    1: [(2, 5), (2, 8), (2, 15)],
}
LINES, PAIRS = [(2, 2), (2, 3), (3, 3)], [3, 4, 8]
NOISY = [(1, 6), (2, 6), (1, 12), (3, 12)]
SIZES = [3, 4, 6, 12, 40]
SIMULATED_SIZES = [*SIZES, 200, 1000]
STUDIES = 100
SMALL, SMALL_STUDIES = 6, 300  # Designs of so few samples come nearest to the stated rates.
GENES = 2000
Study = tuple[np.ndarray, np.ndarray]  # (samples, genes), and the right classes


def search(values: np.ndarray, classes: np.ndarray, sheet: dict | None = None) -> pd.DataFrame:
    data = dataset(values, classes, sheet)
    return judge_by_class(data.values, describe(data), SampleOptions())


def shifts(count: int, genes: int, effect: float, rng: np.random.Generator) -> np.ndarray:
    """Each moves a tenth of the genes by about `effect`."""
    return rng.normal(0, effect, (count, genes)) * (rng.random((count, genes)) < 0.1)


def drawn(pool: np.ndarray, classes: int, size: int, effects: tuple, rng) -> Iterator[Study]:
    """Real samples of one tissue, whose classes differ by each of the `effects` in turn."""
    labels = np.repeat(np.arange(classes), size)
    studies = SMALL_STUDIES if len(labels) <= SMALL else STUDIES
    for effect in islice(cycle(effects), studies if len(labels) <= len(pool) else 0):
        moved = shifts(classes, pool.shape[1], effect, rng)
        yield rng.choice(pool, len(labels), replace=False) + moved[labels], labels


def factorial(pool: np.ndarray, lines: int, size: int, effect: float, rng) -> tuple:
    """Cell lines that lie far apart, each with two classes and a response of its own."""
    cells, genes = np.repeat(np.arange(2 * lines), size), pool.shape[1]
    moved = shifts(lines, genes, 5, rng)[cells // 2] + shifts(2 * lines, genes, effect, rng)[cells]
    values = rng.choice(pool, len(cells), replace=False) + moved
    return values, cells % 2, {"line": [f"line {each}" for each in cells // 2]}


def paired(pool: np.ndarray, pairs: int, effect: float, rng) -> tuple:
    """Donors with a sample in each class, which differ 0.4 times as much as the donors do."""
    donors, classes = np.divmod(np.arange(2 * pairs), 2)
    own, noise = np.split(rng.choice(pool, 3 * pairs, replace=False), [pairs])
    values = own[donors] + 0.4 * (noise - pool.mean(axis=0))
    values += shifts(2, pool.shape[1], effect, rng)[classes]
    return values, classes, {"donor": [f"donor {each}" for each in donors]}


def second_factors(pool: np.ndarray, rng: np.random.Generator) -> None:
    """The swap is within the first line or donor."""
    designs = [(f"{k} lines x 2 x {n}", partial(factorial, pool, k, n), 3) for k, n in LINES]
    designs += [(f"{n} pairs", partial(paired, pool, n), 1) for n in PAIRS]
    print_header("Design", "Studies with a flag", "without the sheet", "Swapped samples found")
    for name, make, effect in designs:
        sound = [make(each, rng) for each in (0, 0.5) * (STUDIES // 2)]
        rates = [np.mean([any(search(*k[:n]).flag != "ok") for k in sound]) for n in (3, 2)]
        found = []
        for values, labels, sheet in (make(effect, rng) for _ in range(STUDIES // 2)):
            pair = [0, labels.argmax()]
            labels[pair] = labels[pair[::-1]]
            found.append(search(values, labels, sheet).flag[pair] == "mislabeled")
        print_row(name, *(f"{each:.0%}" for each in (*rates, np.mean(found))))


def noisy_samples(pool: np.ndarray, rng: np.random.Generator) -> None:
    print_header("Noisy samples found", *(f"{k} of {n}" for k, n in NOISY))
    shares = []
    for count, size in NOISY:
        found = []
        for values, labels in islice(drawn(pool, 1, size, (0,), rng), STUDIES):
            values[:count] += rng.normal(0, 0.55, values[:count].shape)
            found.append(search(values, labels).flag[:count] == "outlier")
        shares.append(f"{np.mean(found):.0%}")
    print_row("", *shares)


def share_flagged(studies: Iterator[Study], flag: str) -> str:
    flagged = [(search(*study).flag == flag).any() for study in studies]
    return f"{np.mean(flagged):.0%}" if flagged else ""


def false_mislabels(pools: dict[str, np.ndarray], rng: np.random.Generator) -> None:
    print_header("Studies with a mislabel", *(f"{k} x {n}" for k, n in DESIGNS))
    for name, pool in pools.items():
        shares = (share_flagged(drawn(pool, *d, (0, 0.5), rng), "mislabeled") for d in DESIGNS)
        print_row(name, *shares)


def false_outliers(pools: dict[str, np.ndarray], rng: np.random.Generator) -> None:
    designs = [(1, size) for size in SIZES] + [(2, 3), (4, 3), (15, 3)]
    print_header("Studies with an outlier", *(f"{k} x {n}" for k, n in designs))
    for name, pool in pools.items():
        print_row(name, *(share_flagged(drawn(pool, *d, (0,), rng), "outlier") for d in designs))
    print_header("Simulated studies with an outlier", *map(str, SIMULATED_SIZES))
    print_row("", *(share_flagged(simulated(size), "outlier") for size in SIMULATED_SIZES))


def simulated(size: int) -> Iterator[Study]:
    for seed in range(4000, 4000 + STUDIES // (1 + size // 500)):
        matrix, _ = tissue_study((size,), effect=0, genes=1000, seed=seed)
        yield matrix.to_numpy().T, np.zeros(size, int)


def swapped(study: Study, rng: np.random.Generator) -> pd.DataFrame:
    values, right = study
    first = rng.integers(len(right))
    pair = [first, rng.choice(np.flatnonzero(right != right[first]))]
    labels = right.copy()
    labels[pair] = right[pair[::-1]]
    return search(values, labels).assign(wrong=labels != right)


def swaps(studies: dict[str, list[Study]], rng: np.random.Generator) -> None:
    print_header("One swap in", "Swapped samples found", "Other samples flagged, per study")
    for name, cases in studies.items():
        table = pd.concat([swapped(study, rng) for study in cases])
        flagged = table.flag == "mislabeled"
        print_row(
            name, f"{flagged[table.wrong].mean():.0%}", flagged[~table.wrong].sum() / len(cases)
        )


def calibration(pool: np.ndarray, rng: np.random.Generator) -> None:
    """Over several designs and effects, with a swap in one study of ten."""
    tables = [
        swapped(study, rng) if rng.random() < 0.1 else search(*study).assign(wrong=False)
        for design in [(2, 3), (2, 5), (4, 3), (6, 2), (2, 15)]
        for effect in (0, 1, 2, 4)
        for study in islice(drawn(pool, *design, (effect,), rng), STUDIES)
    ]
    table = pd.concat(tables, ignore_index=True)
    bins = pd.cut(
        table.mislabel_probability, [0, 0.01, 0.1, 0.4, 0.7, 0.95, 1], include_lowest=True
    )
    print_header("Stated probability", "Samples", "Mean", "Share really wrong")
    for edges, part in table.groupby(bins, observed=True):
        mean = float(part.mislabel_probability.mean())
        print_row(f"up to {edges.right:g}", len(part), mean, float(part.wrong.mean()))


def main(affy: Path) -> None:
    logging.getLogger("rdn").setLevel(logging.ERROR)
    rng = np.random.default_rng(4000)

    def arrays(*studies: str, chip: str = TABLE) -> np.ndarray:
        result = rdn.normalize([affy / study for study in studies], chip=affy / chip, threads=1)
        return result.X[:, ~result.var.control]

    def counts(path: str) -> np.ndarray:
        return search_dataset(load_matrix(MatrixOptions(affy.parent / "outliers" / path))).values

    pools = {
        "Brains": arrays("brain_u95av2"),
        "GTEx": counts("gtex/gtex_counts.tsv.gz"),
        "Kremer": counts("kremer_small/KremerNBaderSmall.tsv"),
        "Simulated": tissue_study((200,), effect=0, seed=4000)[0].to_numpy().T,
    }
    pools = {name: pool[:, :: max(pool.shape[1] // GENES, 1)] for name, pool in pools.items()}
    false_mislabels(pools, rng)
    del pools["Simulated"]  # Its studies would all share its few furthest samples.
    # The last brain, GSM317667, is a true outlier: many genes of neurons are down tenfold or more.
    pools["Brains without GSM317667"] = pools["Brains"][:-1]
    false_outliers(pools, np.random.default_rng(4001))

    real = {
        "3 + 3 cell lines": (arrays("celllines_u95a"), np.repeat([0, 1], 3)),
        "6 Latin Square + 16 brains": (
            arrays("latin_u95a", "brain_u95av2"),
            np.repeat([0, 1], [6, 16]),
        ),
        "clariom_12, 4 x 3": (arrays("clariom_12", chip="chip_clariom_s"), np.repeat(range(4), 3)),
    }
    studies = {name: [study] * 40 for name, study in real.items()}
    for effect, designs in SWAP_DESIGNS.items():
        for classes, size in designs:
            cases = islice(drawn(pools["GTEx"], classes, size, (effect,), rng), STUDIES)
            studies[f"GTEx, {classes} x {size}, effect {effect}"] = list(cases)
    swaps(studies, rng)
    second_factors(pools["GTEx"], rng)
    noisy_samples(pools["Brains without GSM317667"], rng)
    calibration(pools["GTEx"], rng)


if __name__ == "__main__":
    main(data_folder(__doc__))
