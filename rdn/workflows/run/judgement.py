"""The verdicts that need the sheet as well as the scans, and what was not there to check."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from rdn.errors import listed
from rdn.normalization.quality.findings import Action, Cause, Finding, Severity, StudyFinding
from rdn.normalization.quality.verdicts import judge_arrays
from rdn.outliers.samples.sex import expressed_sex, stated_sex
from rdn.structure.describe import EXPRESSED_SEX
from rdn.study.result import Result

_LEAST_RISE = 1.0  # log2, for a 67-fold rise in concentration
_WRONG_SEX = {
    ("female", "male"): "labelled female and expresses Y genes",
    ("male", "female"): "labelled male and expresses no Y genes",
}


def judge(result: Result, classes: list[str]) -> Result:
    judgement = judge_arrays(result.fit.readings, result.names, classes=classes)
    sets = pd.DataFrame(result.gene_columns, result.probesets)
    expressed = expressed_sex(result.matrices["expression"], sets)
    stated = None if result.sheet is None else stated_sex(result.sheet)
    if expressed:
        judgement.measures[EXPRESSED_SEX] = expressed
        for array, pair in enumerate(zip(stated or [], expressed, strict=False)):
            if text := _WRONG_SEX.get(pair, ""):
                judgement.verdicts[array] += Finding(Cause.SEX, Action.CHECK, text, "the label")
    findings = [*_unchecked_sex(stated, expressed), *_missing_controls(result)]
    return replace(result, judgement=replace(judgement, findings=findings))


def _unchecked_sex(stated: list[str] | None, expressed: list[str] | None) -> Iterator[StudyFinding]:
    title = "Sex was not checked"
    if stated and expressed is None:
        text = "The sheet's sexes were not checked, because no Y gene is known on this chip."
        yield StudyFinding(Severity.NOTE, title, text, "Give gene symbols with --annotation.")
    elif stated and not any(stated):
        text = "The sheet's sexes were not checked, because their codes are not known."
        yield StudyFinding(Severity.NOTE, title, text, "Write them as male and female.")


def _missing_controls(result: Result) -> Iterator[StudyFinding]:
    """Whether an array hybridized is judged by its genes, so this changes no verdict."""
    rises = zip(result.names, result.fit.readings.get("control_rise", ()), strict=False)
    if flat := [name for name, rise in rises if rise < _LEAST_RISE]:
        where = "any array" if len(flat) == len(result.names) else listed(flat)
        yield StudyFinding(
            Severity.NOTE,
            "Hybridization controls are missing",
            f"The spiked hybridization controls (BioB to Cre) are not seen at their usual amounts "
            f"in {where}; most likely the laboratory did not add them.",
            "No result depends on them, so nothing needs to be done.",
        )
