"""What the flags of outlier samples mean for the verdicts that the other analyses go by."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rdn.normalization.quality.findings import ANOTHER_TISSUE, WITHOUT_IT, Action, Cause, Finding
from rdn.options.samples import SampleOptions
from rdn.outliers.samples.find import has_classes, judge_by_class
from rdn.outliers.samples.wording import flag_texts
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure
from rdn.workflows.matrix_input import MIN_SAMPLES

_FEW_GENES = 1.3  # times the median spread of RLE. An outlier within this is usual in most genes.


def with_doubts(data: Dataset, structure: Structure, columns: Sequence[str] = ()) -> Structure:
    """The structure as ``rdn run`` has it, with the outliers and the labels that seem wrong.

    Any `columns` are taken as the class in turn. That needs no tree, and so is quick.
    """
    doubts: dict[int, Finding] = {}
    for name in columns or filter(None, [structure.class_column]):
        is_class = name == structure.class_column
        study = structure if is_class else replace(structure, class_column=name)
        if len(data.names) >= MIN_SAMPLES and has_classes(study):
            flags = judge_by_class(data.values, study, SampleOptions())
            doubts = doubts_of(flags, data.qc, study, "class" if is_class else name) | doubts
    return structure.doubting(doubts)


def doubts_of(
    flags: pd.DataFrame, qc: pd.DataFrame, structure: Structure, column: str = "class"
) -> dict[int, Finding]:
    """Being unlike the others is no fault, so it never gets an array dropped."""
    doubts, texts, flags = {}, flag_texts(flags, column), flags[flags.copy_of == ""]
    for sample in flags.index[flags.flag == "mislabeled"]:
        doubts[sample] = Finding(Cause.LABEL, Action.CHECK, texts[sample], "the label")
    outliers = flags.index[flags.flag == "outlier"]
    measures = qc.reindex(columns=["similar_arrays", "rle_iqr"]).to_numpy(float)
    for sample in outliers:
        causes, (similar, spread) = structure.verdicts[sample].causes, measures[sample]
        if Cause.TISSUE in causes:
            continue
        is_good = not {Cause.WEAK, Cause.NOISY} & {*causes}
        if is_good and similar < len(outliers):
            finding = ANOTHER_TISSUE  # Only other outliers can be like it.
        elif is_good and spread < _FEW_GENES * np.median(measures[:, 1]):
            finding = Finding(
                Cause.GENES, Action.CHECK, "stands out in some genes", "which they are"
            )
        else:
            finding = Finding(Cause.OUTLIER, Action.CHECK, texts[sample], WITHOUT_IT)
        doubts[sample] = finding
    return doubts
