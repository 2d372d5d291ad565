"""From CEL files to a report: what ``rdn run`` and `rdn.run` both do."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.compute.workers import start_workers
from rdn.errors import InputError
from rdn.io.matrices.classes import Classes
from rdn.io.output_records import REPORT, write_record
from rdn.normalization.quality.findings import Action
from rdn.notes import Notes, Saying, deferring, say
from rdn.options.aberrant import AberrantOptions
from rdn.options.arrays import RunOptions
from rdn.options.genes import GeneOptions
from rdn.options.samples import SampleOptions
from rdn.report import content
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure, describe
from rdn.study.chip_groups import ChipGroup, each_chip_type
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
from rdn.workflows.matrix_output import write_page
from rdn.workflows.next_steps import conclude, to_check, to_drop
from rdn.workflows.normalize import fit_arrays, read_for_fit
from rdn.workflows.outcome import Analysis, Outcome
from rdn.workflows.outlier_genes import GENES, search_genes
from rdn.workflows.outlier_samples import SAMPLES, search_samples
from rdn.workflows.review import DRIVERS, review_study
from rdn.workflows.run.array_evidence import add_array_evidence
from rdn.workflows.run.dataset import classes_of, dataset_of
from rdn.workflows.run.judgement import judge

_ANALYSES = (SAMPLES, COMPARE, GENES, ABERRANT)
_FILES = [name for each in _ANALYSES for name in (*each.tables, f"{each.part}.json")]
_COPIES = 50  # of the matrix, which the analyses together may hold
_Job = tuple[Analysis, Callable[[Dataset, Structure, Any], Outcome], object]


def run_study(options: RunOptions) -> dict[str, AnnotatedMatrix]:
    """All findings, for each chip type."""
    question_of(options)  # What is mistyped is refused before any file is read.
    return each_chip_type(options, partial(_run_group, options=options))


def _run_group(group: ChipGroup, options: RunOptions) -> AnnotatedMatrix:
    result, classes = _normalize(group, options)
    data = dataset_of(result, classes)
    structure, searches = _analyse(data, options)
    outcomes = [each.outcome for each in searches]
    left_out = {each.analysis.name: each.obstacle for each in searches if each.obstacle}
    result.record["steps_run"] += [each.analysis.name for each in searches if not each.obstacle]
    result.record["steps_left_out"] |= left_out
    data.notes.extend(note for each in searches for note in each.notes)
    if COMPARE.name in left_out:
        outcomes.append(_review_alone(data, structure, options))

    findings = [finding for each in outcomes for finding in each.findings]
    findings += [*to_drop(data.names, structure.verdicts), *result.judgement.findings]
    findings = conclude(findings, "run", options)
    result.record["findings"] = list(map(str, findings))
    result = replace(result, judgement=replace(result.judgement, verdicts=structure.verdicts))

    annotated = result.annotated()
    annotated.uns["notes"], annotated.uns["left_out"] = list(data.notes), left_out
    annotated.uns["excluded"] = group.study.excluded
    content.add_findings(annotated, findings)
    add_array_evidence(annotated, result)
    for outcome in outcomes:
        outcome.add_to(annotated, data.rows)
    if not result.folder:
        return annotated

    with result.folder.staging(result.record) as staged, start_workers(options.threads) as workers:
        title = content.title_of(options.cel_paths)
        page = workers.start(partial(write_page, staged, REPORT, lambda: annotated, title))
        write_result(result, staged, options, annotated)
        for outcome in outcomes:
            outcome.write_files(staged)
        for analysis, outcome, notes, obstacle in searches:
            if not obstacle:  # Its record lists no files, since run.json lists all.
                record = outcome.record(data.original.shape, notes)
                write_record(staged(f"{analysis.part}.json"), record | {"files": {}})
        page.result()
    return annotated


def _normalize(group: ChipGroup, options: RunOptions) -> tuple[Result, Classes]:
    if group.folder:
        adjusted = [ADJUSTED] if options.adjusted else []
        group.folder.reserve([*_FILES, DRIVERS, GENE_SETS, REPORT, *adjusted])
    with read_for_fit(group, options) as arrays:
        classes = classes_of(arrays, options)
        check_early(arrays, classes, options)
        if options.chip_paths and group.genes is None:
            group.notes.explain("The chip files have no gene names; --annotation adds them.")
        result = fit_arrays(arrays, options, pictures=True)
        result.record["class_column"] = options.class_column
        return judge(result, classes.labels), classes


class _Attempt(NamedTuple):
    analysis: Analysis
    outcome: Outcome
    notes: Notes
    obstacle: str = ""  # why it is left out; its tables then have only their headers


def _analyse(data: Dataset, options: RunOptions) -> tuple[Structure, list[_Attempt]]:
    """All analyses wait for the doubts about samples, and then run side by side if they fit."""
    are_small = _COPIES * data.values.nbytes < options.memory_bytes
    with start_workers(options.threads if are_small else 1) as workers:
        structure = describe(data)
        samples = _attempt(data, structure, (SAMPLES, search_samples, SampleOptions()))
        structure = structure.doubting(samples.outcome.doubts)
        others: list[_Job] = [
            (COMPARE, compare_groups, options),
            (GENES, search_genes, GeneOptions(threads=options.threads)),
            (ABERRANT, search_aberrant, AberrantOptions()),
        ]

        def quietly(job: _Job) -> tuple[_Attempt, list[Saying]]:
            with deferring() as sayings:
                return _attempt(data, structure, job), sayings

        attempts, sayings = zip(*workers.map(quietly, others), strict=True)
    for saying in chain(*sayings):
        say(*saying)
    return structure, [samples, *attempts]


def _attempt(data: Dataset, structure: Structure, job: _Job) -> _Attempt:
    (analysis, search, options), notes = job, Notes()
    try:
        return _Attempt(analysis, search(replace(data, notes=notes), structure, options), notes)
    except InputError as error:
        note = notes.tell if analysis is COMPARE else notes.explain
        note(f"The search for {analysis.name} is left out: {str(error).rstrip('.')}.")
        headers = {name: pd.DataFrame(columns=list(each)) for name, each in analysis.tables.items()}
        return _Attempt(analysis, Outcome(headers), notes, str(error))


def _review_alone(data: Dataset, structure: Structure, options: RunOptions) -> Outcome:
    """The review of a study in which nothing is compared."""
    if not question_of(options).is_default:
        data.notes.warn(
            "The comparison that was asked for is not made; rdn compare can make another."
        )
    review = review_study(structure, None)
    can_go = sum(each.action is Action.KEEP for each in structure.verdicts) >= MIN_SAMPLES
    review.findings.extend(to_check(data.names, structure.verdicts, can_go=can_go))
    return review
