"""From CEL files to a report: what ``rdn run`` and `rdn.run` both do."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.errors import InputError
from rdn.io.matrices.classes import Classes
from rdn.io.output_records import REPORT, write_record
from rdn.normalization.quality.findings import Action
from rdn.options.aberrant import AberrantOptions
from rdn.options.arrays import RunOptions
from rdn.options.genes import GeneOptions
from rdn.options.samples import SampleOptions
from rdn.report import content
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure, describe
from rdn.study.chip_groups import ChipGroup, ChipGroups
from rdn.study.open import Study, open_study
from rdn.study.result import Result
from rdn.study.write import write_result
from rdn.workflows.aberrant.analysis import ABERRANT, search_aberrant
from rdn.workflows.compare.analysis import (
    ADJUSTED,
    COMPARE,
    GENE_SETS,
    check_early,
    compare_groups,
    question_of,
)
from rdn.workflows.matrix_input import MIN_SAMPLES
from rdn.workflows.next_steps import conclude, to_check, to_drop
from rdn.workflows.normalize import fit_arrays, read_for_fit
from rdn.workflows.outcome import Analysis, Outcome, make_record
from rdn.workflows.outlier_genes import GENES, search_genes
from rdn.workflows.outlier_samples import SAMPLES, search_samples
from rdn.workflows.review import DRIVERS, review_study
from rdn.workflows.run.array_evidence import add_array_evidence
from rdn.workflows.run.dataset import classes_of, dataset_of
from rdn.workflows.run.judgement import judge

_ANALYSES = (SAMPLES, COMPARE, GENES, ABERRANT)
_FILES = [name for each in _ANALYSES for name in (*each.tables, f"{each.part}.json")]


def run_study(options: RunOptions) -> dict[str, AnnotatedMatrix]:
    """All findings, for each chip type."""
    results = {}
    question_of(options)  # What is mistyped is refused before any file is read.
    with open_study(options) as study:
        groups = ChipGroups(study, options)
        for chip_type in groups.types:
            with groups.isolating(chip_type), groups.open(chip_type) as group:
                results[group.chip_type] = _run_group(study, group, options)
        groups.raise_failures()
    return results


def _run_group(study: Study, group: ChipGroup, options: RunOptions) -> AnnotatedMatrix:
    result, classes = _normalize(study, group, options)
    data = dataset_of(result, classes)
    structure = describe(data)

    searches = _Searches(data, result.record)
    samples = searches.attempt(SAMPLES, search_samples, structure, SampleOptions())
    structure = structure.doubting(samples.doubts)
    if not searches.attempt(COMPARE, compare_groups, structure, options).settings:
        review = review_study(data, structure, None)
        can_go = sum(each.action is Action.KEEP for each in structure.verdicts) >= MIN_SAMPLES
        review.findings.extend(to_check(data.names, structure.verdicts, can_go=can_go))
        searches.outcomes.append(review)
        if not question_of(options).is_default:
            data.notes.warn(
                "The comparison that was asked for is not made; rdn compare can make another."
            )
    searches.attempt(GENES, search_genes, structure, GeneOptions(threads=options.threads))
    searches.attempt(ABERRANT, search_aberrant, structure, AberrantOptions())

    findings = [finding for each in searches.outcomes for finding in each.findings]
    findings += [*to_drop(data.names, structure.verdicts), *result.judgement.findings]
    findings = conclude(findings, "run", options)
    result.record["findings"] = list(map(str, findings))
    result = replace(result, judgement=replace(result.judgement, verdicts=structure.verdicts))

    whole = result.annotated()
    whole.uns["notes"], whole.uns["left_out"] = list(data.notes), searches.left_out
    whole.uns["excluded"] = study.excluded
    content.add_findings(whole, findings)
    add_array_evidence(whole, result)
    for outcome in searches.outcomes:
        outcome.add_to(whole, data.rows)
    _write(result, searches, whole, options)
    return whole


def _normalize(study: Study, group: ChipGroup, options: RunOptions) -> tuple[Result, Classes]:
    if group.folder:
        adjusted = [ADJUSTED] if options.adjusted else []
        group.folder.reserve([*_FILES, DRIVERS, GENE_SETS, REPORT, *adjusted])
    with read_for_fit(study, group, options) as arrays:
        classes = classes_of(arrays, options)
        check_early(arrays, classes, options)
        if options.chip_paths and group.genes is None:
            group.notes.explain("The chip files have no gene names; --annotation adds them.")
        result = fit_arrays(arrays, options, pictures=True)
    result.record["class_column"] = options.class_column
    return judge(result, classes.labels), classes


class _Searches:
    """The analyses of one run. One that cannot be made is left out, with the reason."""

    def __init__(self, data: Dataset, record: dict[str, Any]) -> None:
        self._data, self._run = data, record
        self.outcomes: list[Outcome] = []
        self.records: dict[str, dict[str, Any]] = {}  # by the names of their files
        self.left_out: dict[str, str] = {}

    def attempt(
        self,
        analysis: Analysis,
        search: Callable[[Dataset, Structure, Any], Outcome],
        structure: Structure,
        options: object,
    ) -> Outcome:
        notes = self._data.notes
        told = len(notes)
        try:
            outcome = search(self._data, structure, options)
        except InputError as error:
            self._run["steps_left_out"][analysis.name] = self.left_out[analysis.name] = str(error)
            say = notes.tell if analysis is COMPARE else notes.explain
            say(f"The search for {analysis.name} is left out: {str(error).rstrip('.')}.")
            headers = {k: pd.DataFrame(columns=list(each)) for k, each in analysis.tables.items()}
            outcome = Outcome(headers, lambda whole, rows: None)
        else:
            self._run["steps_run"].append(analysis.name)
            shape = self._data.original.shape
            record = make_record(shape, outcome.settings, notes[told:], **outcome.details)
            self.records[f"{analysis.part}.json"] = record | {"files": {}}  # run.json lists them.
        self.outcomes.append(outcome)
        return outcome


def _write(
    result: Result, searches: _Searches, whole: AnnotatedMatrix, options: RunOptions
) -> None:
    if not result.folder:
        return
    from rdn.report.page import write_report

    with result.folder.staging(result.record) as staged:
        write_result(result, staged, options, whole)
        for outcome in searches.outcomes:
            outcome.write_tables(staged)
        for name, record in searches.records.items():
            write_record(staged(name), record)
        with staged.dispensable(REPORT) as path:
            write_report(path, whole, title=content.title_of(options.cel_paths))
