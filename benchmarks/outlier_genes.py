"""The default test for outlier genes beside Barghash's: false genes, power, and real studies.

Usage: python -m benchmarks.outlier_genes [DATA]; data/README.md describes DATA.
Try ideas on seeds below 1000, which are not used here.
"""

import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import rdn
from benchmarks.planted.gene_nulls import NULLS, UNEQUAL_CLASSES, in_classes
from benchmarks.support.markdown import print_header, print_row
from rdn.arrays import Floats, Ints
from rdn.false_discovery import benjamini_hochberg
from rdn.outliers.genes.barghash import flag_values
from rdn.outliers.genes.recurrence import find_recurrences
from rdn.simulation import matrices
from rdn.structure.transform import transform

FIRST_SEED = 2000
# The classes' sizes, the genes, and the studies.
NULL_SIZES = (
    *(((12,), 10_000, 20), ((40,), 10_000, 10), ((160,), 5_000, 8), ((1280,), 5_000, 2)),
    *(((4, 4, 4, 4), 5_000, 10), ((3, 2) * 4, 5_000, 10)),
)


def cells_of(sizes: tuple[int, ...]) -> list[Ints]:
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])


def listed_genes(values: Floats, kind: str = "log", sizes: tuple[int, ...] = ()) -> np.ndarray:
    """By the default test, from (genes, samples) values after the transform, class after class."""
    found = find_recurrences(values, cells_of(sizes or values.shape[1:]), kind)
    return benjamini_hochberg(found.p) <= 0.05


def listed_by_barghash(values: Floats) -> np.ndarray:
    return flag_values(values).outlying.sum(axis=1) >= 2


def _name(sizes: tuple[int, ...]) -> str:
    return "+".join(f"{size:,}" for size in sizes)


def null_table() -> None:
    names = (_name(sizes) for sizes, _, _ in NULL_SIZES)
    print_header("Genes listed, %: default (Barghash)", *names, "Studies with any listed")
    for name, (kind, draw) in NULLS.items():
        cells, any_listed = [], []
        for sizes, genes, studies in NULL_SIZES:
            shares = []
            for seed in range(FIRST_SEED, FIRST_SEED + studies):
                drawn = draw(np.random.default_rng([seed, sum(sizes)]), (genes, sum(sizes)))
                values = transform(drawn.T, kind)[0].T
                shares.append(listed_genes(values, kind, sizes).mean())
            cells.append(f"{100 * np.mean(shares):.3f}")
            if len(sizes) == 1:
                cells[-1] += f" ({100 * listed_by_barghash(values).mean():.1f})"
            any_listed += [share > 0 for share in shares]
        print_row(name, *cells, f"{sum(any_listed)} of {len(any_listed)}")


def unequal_table() -> None:
    designs = ((4, 4, 4, 4), (3, 2) * 4, (3,) * 12, (20, 20), (8, 40))
    print_header("Studies with any gene listed, of 10", *map(_name, designs))
    for how in UNEQUAL_CLASSES:
        any_listed = np.zeros((len(designs), 10), bool)
        for design, study in np.ndindex(any_listed.shape):
            rng, sizes = np.random.default_rng([FIRST_SEED + study, design]), designs[design]
            any_listed[design, study] = listed_genes(
                in_classes(rng, 5000, sizes, how), sizes=sizes
            ).any()
        print_row(how, *map(str, any_listed.sum(axis=1)))


def power_table() -> None:
    """Of 5,000 normal genes with unequal spreads, 50 have some values moved, in any classes."""
    plans = ((2, 6), (2, 10), (3, 6), (3, 10))
    print_header(
        "Samples", *(f"{k} values at {shift} SD" for k, shift in plans), "False, of listed"
    )
    for sizes in ((8,), (12,), (16,), (40,), (160,), (3, 3, 3, 3), (4, 4, 4, 4), (20, 20)):
        found, false = np.zeros((2, len(plans), 10))
        for plan, study in np.ndindex(found.shape):
            rng, (count, shift) = np.random.default_rng([FIRST_SEED + study, plan]), plans[plan]
            scores = rng.normal(size=(5000, sum(sizes)))
            for row in scores[:50]:
                row[rng.choice(len(row), count, replace=False)] = rng.normal(shift, 0.5, count)
            values = rng.normal(8, 2, (5000, 1)) + rng.lognormal(-1, 0.4, (5000, 1)) * scores
            listed = listed_genes(values, sizes=sizes)
            found[plan, study] = listed[:50].mean()
            false[plan, study] = listed[50:].sum() / max(listed.sum(), 1)
        shares = (f"{share:.0%}" for share in found.mean(axis=1))
        print_row(_name(sizes), *shares, f"{false.mean():.1%}")


def score_sds(number: int, seeds: range, **options: Any) -> Floats:
    """Means per class: genes with 4 of 5 values found, false genes, share of values found."""
    scores = []
    for seed in seeds:
        matrix, sheet = matrices.sds(number, seed=seed)
        table = rdn.outlier_genes(matrix, samples=sheet, data="log", threads=1, **options)
        planted = {
            f"s{first + n}"
            for first in (1, 1 + matrices.PER_CLASS)
            for n in range(matrices.OUTLIER_VALUES)
        }
        is_planted = table.row <= matrices.OUTLIER_GENES
        found = np.array(
            [len(planted & set(each.split(","))) for each in table.samples[is_planted]]
        )
        values = matrices.OUTLIER_GENES * matrices.OUTLIER_VALUES
        scores.append((np.sum(found >= 4), np.sum(~is_planted), found.sum() / values))
    return np.mean(scores, axis=0) / 2


def sds_table(seeds: range) -> None:
    variants: dict[str, tuple[dict[str, Any], str]] = {
        "Default": ({}, ""),
        "`--barghash`": ({"barghash": True}, ""),
        "`--normality all`": ({"normality": "all"}, ""),
    }
    paper = {"gesd": "46", "boxplot": "34", "mad": "33", "adjusted-boxplot": "", "median-rule": ""}
    variants |= {f"`--test {name}`": ({"test": name}, figure) for name, figure in paper.items()}
    print_header(
        "Test", "SDS3: of 50 genes", "Paper's", "False genes", "SDS4: share of values found"
    )
    for label, (options, figure) in variants.items():
        found, false, _ = score_sds(3, seeds, **options)
        print_row(
            label, f"{found:.1f}", figure, f"{false:.1f}", score_sds(4, seeds[:20], **options)[2]
        )


def correlation_after_shift(samples: int, shift: float, *, seed: int = 0) -> float:
    """A gene's mean correlation with itself, after two values move by `shift` SDs."""
    genes = np.random.default_rng([seed, 6]).normal(size=(200, samples))
    shifted = genes + shift * (np.arange(samples) < 2)
    return float(np.corrcoef(genes, shifted).diagonal(len(genes)).mean())


def correlation_table() -> None:
    shifts = (2, 4, 8, 12)
    print_header("Samples", *(f"r after {shift} SD" for shift in shifts))
    for samples in (143, 594):
        print_row(samples, *(correlation_after_shift(samples, shift) for shift in shifts))


def real_table(data: Path) -> None:
    sheets = {
        "alon_colon/expression.tsv.gz": "alon_colon/labels.tsv",
        "geo/GSE14520-GPL571_series_matrix.txt.gz": None,
        "gtex/gtex_counts.tsv.gz": None,
        "tcga/chol_counts.tsv.gz": None,
        "tcga/coad_methylation_1000.tsv.gz": "tcga/coad_methylation_1000_labels.tsv",
        "tcga/coad_methylation_chr21.tsv.gz": None,
    }
    print_header("Study", "Listed", "To remove", "Barghash: listed", "to remove")
    for name, sheet in sheets.items():
        samples = data / sheet if sheet else None
        tables = (
            rdn.outlier_genes(data / name, samples=samples, barghash=b) for b in (False, True)
        )
        print_row(f"`{name}`", *(count for table in tables for count in _count_genes(table)))


def _count_genes(table: pd.DataFrame) -> tuple[int, int]:
    listed = table.row.nunique()
    return listed, listed - table.row[table.decision == "keep"].nunique()


if __name__ == "__main__":
    logging.getLogger("rdn").setLevel(logging.ERROR)
    null_table()
    unequal_table()
    power_table()
    sds_table(range(1000, 1100))
    correlation_table()
    if sys.argv[1:]:
        real_table(Path(sys.argv[1], "outliers"))
