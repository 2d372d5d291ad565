"""What comparing the arrays with each other, and with the sheet, says of each."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from rdn.normalization.quality.findings import (
    Action,
    Cause,
    Finding,
    Judgement,
    Severity,
    Verdict,
    gravest_first,
)
from rdn.normalization.quality.verdicts import ANOTHER_TISSUE, WITHOUT_IT, judge_arrays
from rdn.notes import log
from rdn.outliers.samples.sex import expressed_sex, stated_sex
from rdn.study.result import Result
from rdn.workflows.run import study_findings
from rdn.workflows.run.sample_search import SampleSearch
from rdn.workflows.run.searches import LeftOut

_FEW_GENES = 1.3  # times the median spread of RLE. An outlier within this is usual in most genes.
_WRONG_SEX = {
    ("female", "male"): "labelled female and expresses Y genes",
    ("male", "female"): "labelled male and expresses no Y genes",
}


def judge(result: Result, classes: list[str], samples: SampleSearch | LeftOut) -> Result:
    """The result with its verdicts, and the findings about the whole study."""
    judgement = judge_arrays(result.fit.readings, result.names, classes=classes)
    verdicts, columns = judgement.verdicts, judgement.measures
    if isinstance(samples, SampleSearch):
        _mark_outliers(result, judgement, samples.found.table)
        _mark_mislabels(verdicts, samples.found.table)

    sets = pd.DataFrame(result.gene_columns, result.probesets)
    expressed = expressed_sex(result.matrices["expression"], sets)
    stated = None if result.sheet is None else stated_sex(result.sheet)
    if expressed:
        columns["expressed_sex"] = expressed
        for array, pair in enumerate(zip(stated or [], expressed, strict=False)):
            if text := _WRONG_SEX.get(pair, ""):
                verdicts[array] += Finding(Cause.SEX, Action.CHECK, text, "the label")

    findings = gravest_first(
        [
            *study_findings.lost_classes(verdicts, classes),
            *study_findings.confounding(result, classes),
            *study_findings.unchecked_sex(stated, expressed),
            *study_findings.missing_controls(result),
        ]
    )
    result.record["findings"] = list(map(str, findings))
    for finding in findings:
        log.log(logging.INFO if finding.severity is Severity.NOTE else logging.WARNING, finding)
    return replace(result, judgement=replace(judgement, findings=findings))


def _mark_outliers(result: Result, judgement: Judgement, flags: pd.DataFrame) -> None:
    """Being unlike the others is no fault, so it never gets an array dropped."""
    outliers, spread = flags.index[flags.flag == "outlier"], result.fit.readings["rle_iqr"]
    for array in outliers:
        verdict = judgement.verdicts[array]
        if Cause.TISSUE in verdict.causes:
            continue
        is_good = not {Cause.WEAK, Cause.NOISY} & {*verdict.causes}
        if is_good and judgement.measures["similar_arrays"][array] < len(outliers):
            finding = ANOTHER_TISSUE  # Only other outliers can be of its kind.
        elif is_good and spread[array] < _FEW_GENES * np.median(spread):
            finding = Finding(
                Cause.GENES, Action.CHECK, "stands out in some genes", "which they are"
            )
        else:
            finding = Finding(Cause.OUTLIER, Action.CHECK, "an outlier sample", WITHOUT_IT)
        judgement.verdicts[array] += finding


def _mark_mislabels(verdicts: list[Verdict], flags: pd.DataFrame) -> None:
    for array in flags.index[flags.flag == "mislabeled"]:
        text = f"looks like class {flags.fits_class[array]}"
        verdicts[array] += Finding(Cause.LABEL, Action.CHECK, text, "the label")
