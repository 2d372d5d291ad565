"""Our figures for outlier samples beside those of Barghash et al. 2016.

Usage: python -m benchmarks.outlier_accuracy [DATA] [--tuning]; data/README.md describes DATA.
Try ideas with --tuning only, which has its own seeds and leaves the real data out.
"""

import logging
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import rdn
from benchmarks.planted.matrices import tissue_study
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.samples import search
from rdn.simulation import matrices
from rdn.simulation.matrices import sds, with_bad_samples

Study = Callable[..., tuple[pd.DataFrame, pd.DataFrame]]
PLANTED = dict.fromkeys(matrices.SWAPPED, "mislabeled") | dict.fromkeys(
    matrices.OUTLIER_SAMPLES, "outlier"
)


def score_samples(
    study: Study, planted: dict[int, str], seeds: range, rule: str
) -> tuple[float, ...]:
    """Means over seeds: planted samples found, false flags, exact runs, silhouette."""
    scores = []
    for seed in seeds:
        matrix, sheet = study(seed=seed)
        table = search(matrix.to_numpy().T, sheet["class"].tolist(), rule=rule).table
        truth = np.array([planted.get(number + 1, "ok") for number in range(len(table))])
        found = np.sum((table.flag == truth) & (truth != "ok"))
        false = np.sum((table.flag != "ok") & (truth == "ok"))
        exact = found == len(planted) and not false
        scores.append((found, false, exact, table.cluster_silhouette.mean()))
    return tuple(np.mean(scores, axis=0))


def samples_table(seeds: range) -> None:
    studies: list[tuple[str, Study, dict[int, str], str]] = [
        ("SDS1", partial(sds, 1), PLANTED, "0.36"),
        ("SDS2", partial(sds, 2), PLANTED, "0.14"),
    ]
    for rows, paper in ((50, "0.23"), (25, "0.14"), (10, "0.07")):
        study = partial(with_bad_samples, (10, 1), (20, 1), differing=rows)
        studies.append((f"SDS1, {rows} differing rows", study, PLANTED, paper))
    for rows in (100, 50, 25):
        study = partial(with_bad_samples, (8, 1), (9, 1), differing=rows, background=(0, 1))
        studies.append((f"Overlapping, {rows} differing rows", study, PLANTED, ""))
    for sizes, effect, wrong in [
        ((3, 3), 1, 0), ((3, 3), 3, 1), ((8, 8), 0, 0), ((8, 8), 1, 2), ((40, 20), 0, 0),
        ((40, 20), 0.5, 0), ((40, 20), 0.5, 6), ((20, 20, 20), 1, 0), ((20, 20, 20), 1, 6),
    ]:  # fmt: skip
        label = f"Tissue-like, {' + '.join(map(str, sizes))} samples, effect {effect}"
        study = partial(tissue_study, sizes, effect=effect, mislabeled=wrong)
        studies.append((label, study, dict.fromkeys(range(1, wrong + 1), "mislabeled"), ""))
    print_header(
        "Data",
        "Planted",
        "Found",
        "False",
        "Runs exactly right",
        "Silhouette rule: found",
        "false",
        "Silhouette",
        "Paper's",
    )
    for label, study, planted, paper in studies:
        ours, plain = (
            score_samples(study, planted, seeds, rule) for rule in ("auto", "silhouette")
        )
        figures = (*ours[:3], *plain[:2], ours[3])
        print_row(
            label, len(planted), *(f"{each:.2f}".replace("nan", "") for each in figures), paper
        )


def alon_table(folder: Path) -> None:
    known = pd.read_csv(folder / "labels.tsv", sep="\t", index_col=0).known_outlier == 1
    print_header("Alon colon", "Of 9 known", "Missed", "Others flagged")
    for rule in ("auto", "silhouette"):
        table = rdn.outlier_samples(
            folder / "expression.tsv.gz", samples=folder / "labels.tsv", rule=rule
        )
        flagged = (table.flag != "ok")[known.index]
        missed, others = (
            " ".join(known.index[each]) for each in (known & ~flagged, flagged & ~known)
        )
        print_row(f"`--rule {rule}`", (flagged & known).sum(), missed, others)


if __name__ == "__main__":
    logging.getLogger("rdn").setLevel(logging.ERROR)
    tuning = "--tuning" in sys.argv
    samples_table(range(40) if tuning else range(1000, 1100))
    if not tuning and sys.argv[1:]:
        alon_table(Path(sys.argv[1], "outliers/alon_colon"))
