"""Every finding and verdict on the real studies, and how often studies with nothing get advice.

Usage: python -m benchmarks.findings DATA [RESULTS]; data/README.md describes DATA.
Each study is compared once by each column that could be its class. RESULTS is a folder that keeps
the normalized studies from one call to the next.
"""

import logging
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import rdn
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import TABLE, data_folder, reference
from rdn.advice.review import Review, review
from rdn.differential.plan import Question, make_plan
from rdn.io.matrices.classes import decide_classes
from rdn.io.tables.columns import as_labels
from rdn.normalization.quality.findings import Action
from rdn.options.shared import MatrixOptions
from rdn.structure.columns import Role, role_of
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure, describe
from rdn.workflows.doubts import with_doubts
from rdn.workflows.matrix_input import load_matrix

# Each study's chip and sheet
ARRAYS = {
    "clariom_12": ("chip_clariom_s", "targets.csv"),
    "clariom_24": ("chip_clariom_s", "targets.csv"),
    "mouse_clariom": ("chip_clariom_s_mouse", "targets.csv"),
    "hela_u133a": ("chip_hgu133a", "targets.csv"),
    "celllines_u95a": (TABLE, "targets.txt"),
    "brain_u95av2": (TABLE, "samples.tsv"),
    "bovine": ("chip_bovine", "samples.tsv"),
    "latin_u95a": (TABLE, None),
}
MATRICES = {
    "chimp_human/rma.tsv.gz": "chimp_human/samples.tsv",
    "alon_colon/expression.tsv.gz": "alon_colon/labels.tsv",
    "geo/GSE14520-GPL571_series_matrix.txt.gz": None,
    "geo/GSE42872_series_matrix.txt.gz": None,
}
NULL_SIZES = {"brains": (6, 12), "colon": (8, 24, 60)}
NULL_STUDIES = 100


def real_studies(affy: Path, results: Path) -> Iterator[tuple[str, MatrixOptions]]:
    for study, (chip, sheet) in ARRAYS.items():
        if not (results / study).exists():
            samples = sheet and affy / study / sheet
            rdn.run(
                affy / study,
                chip=affy / chip,
                samples=samples,
                class_column="none",
                out=results / study,
            )
        yield study, MatrixOptions(matrix=results / study)
    folder = affy.parent / "outliers"
    for matrix, sheet in MATRICES.items():
        yield matrix, MatrixOptions(matrix=folder / matrix, samples=sheet and folder / sheet)


def reviewed(data: Dataset, structure: Structure) -> Review:
    """As ``rdn compare`` reviews it with no options, or ``rdn run`` without classes."""
    if structure.class_column is None:
        return review(structure, None)
    sheet = structure.sheet[structure.taking_part()]
    plan = make_plan(Question(), sheet, structure.class_column)
    values = data.values[structure.sheet.index.isin(plan.design.sheet.index)]
    plan = plan.with_unit_from(sheet.drop(columns=structure.measured), values)
    return review(structure, plan)


def list_findings(study: str, options: MatrixOptions) -> None:
    """A verdict is listed under the first class that gives it."""
    loaded, told = load_matrix(options), set()
    bare = describe(loaded.dataset(decide_classes(loaded.samples, "none")))
    stated = bare.sheet.drop(columns=bare.measured)
    columns = [k for k, each in stated.items() if role_of(as_labels(each)) is Role.LABELS]
    for column in ["none", *columns]:
        data = loaded.dataset(decide_classes(loaded.samples, column))
        structure = with_doubts(data, describe(data))
        found = reviewed(data, structure)
        print(f"\n{study}, by {column}")
        for finding in found.findings:
            print(f"- {finding.severity}: {finding}")
        if found.companions:
            print(f"- beside the contrast: {', '.join(found.companions)}")
        for name, verdict in zip(data.names, structure.verdicts, strict=True):
            if (
                verdict.action is not Action.KEEP
                and (line := f"- {name}: {verdict.text}") not in told
            ):
                told.add(line)
                print(line)


def null_findings(pool: pd.DataFrame, size: int, rng: np.random.Generator) -> list[str]:
    """The findings on real samples, whose classes and other columns are drawn by lot."""
    matrix = pool.iloc[:, rng.choice(pool.shape[1], size, replace=False)]
    columns = {
        "class": np.arange(size) % rng.choice([2, 3]),
        "batch": rng.permutation(size) % 2,
        "sex": rng.choice(["male", "female"], size),
        "pair": rng.permutation(size) // 2,
        "age": rng.normal(50, 10, size),
        "dose": rng.lognormal(0, 1.5, size),
        "scan_date": [f"2020-03-{day:02}" for day in rng.integers(1, 2 + size // 4, size)],
    }
    sheet = pd.DataFrame(columns, matrix.columns)
    loaded = load_matrix(MatrixOptions(matrix=matrix, samples=sheet, data="log"))
    data = loaded.dataset(loaded.classes())
    return [each.text for each in reviewed(data, describe(data)).findings]


def false_alarms(affy: Path) -> None:
    colon = pd.read_csv(
        affy.parent / "outliers/alon_colon/expression.tsv.gz", sep="\t", index_col=0
    )
    pools = {
        "brains": reference(affy, "brain_rma")[::6],
        "colon": np.log2(colon).reset_index(drop=True).rename("g{}".format),
    }
    rng, kinds = np.random.default_rng(7), ("Many genes vary", "partly confounded")
    print_header("Studies drawn by lot", "Samples", "with a driver", "with partial confounding")
    for name, sizes in NULL_SIZES.items():
        for size in sizes:
            texts = [" ".join(null_findings(pools[name], size, rng)) for _ in range(NULL_STUDIES)]
            print_row(
                name, str(size), *(f"{np.mean([k in each for each in texts]):.1%}" for k in kinds)
            )


def main(affy: Path, results: Path) -> None:
    logging.disable(logging.WARNING)
    for study, options in real_studies(affy, results):
        list_findings(study, options)
    false_alarms(affy)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(data_folder(__doc__), Path(sys.argv[2] if len(sys.argv) > 2 else scratch))
