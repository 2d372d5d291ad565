"""The search for outlier samples on values that are ready for it, without files or messages."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rdn.io.matrices.classes import Classes
from rdn.notes import Notes
from rdn.options.samples import SampleOptions
from rdn.outliers.samples.find import SampleOutliers, find_outlier_samples
from rdn.structure.dataset import Dataset
from rdn.structure.describe import describe


def dataset(values: np.ndarray, classes: Iterable | None = None, sheet: dict | None = None):
    """`values` is (samples, genes), on the log scale. `sheet` has further columns."""
    names = [f"s{number}" for number in range(len(values))]
    labels = [""] * len(names) if classes is None else list(map(str, classes))
    matrix = pd.DataFrame(np.asarray(values).T, columns=names)
    return Dataset(
        matrix,
        "log",
        matrix[[]],
        np.arange(len(matrix)),
        pd.DataFrame(sheet, names),
        Classes(labels),
        Notes(),
        is_result=True,  # so that the values are taken as they are
    )


def search(
    values: np.ndarray, classes: Iterable | None = None, sheet: dict | None = None, **options
) -> SampleOutliers:
    data = dataset(values, classes, sheet)
    return find_outlier_samples(data, describe(data), SampleOptions(**options))
