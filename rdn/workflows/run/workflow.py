"""From CEL files to a report: what ``rdn run`` and `rdn.run` both do."""

from collections.abc import Sequence

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.differential.plan import Question
from rdn.io.matrices.classes import Classes, decide_classes
from rdn.io.tables.sample_sheet import blaming_sheet
from rdn.notes import Notes
from rdn.report.content import title_of
from rdn.study.chip_groups import ChipGroup, ChipGroups
from rdn.study.open import Study, open_study
from rdn.study.options import RunOptions
from rdn.study.result import Result
from rdn.study.write import write_result
from rdn.workflows.matrix_output import REPORT
from rdn.workflows.normalize import fit_arrays, read_for_fit
from rdn.workflows.run import aberrant_search, compare_search, gene_search, sample_search
from rdn.workflows.run.array_evidence import add_array_evidence
from rdn.workflows.run.cross_checks import judge
from rdn.workflows.run.searches import Search

_SEARCHES = (sample_search, compare_search, gene_search, aberrant_search)
_FILES = (*(name for search in _SEARCHES for name in search.FILES), REPORT)


def run_study(options: RunOptions) -> dict[str, AnnotatedMatrix]:
    """All findings, for each chip type."""
    results = {}
    question = Question.parse(options.design, options.contrast, options.min_fold)
    with open_study(options) as study:
        groups = ChipGroups(study, options)
        for chip_type in groups.types:
            with groups.isolating(chip_type), groups.open(chip_type) as group:
                results[group.chip_type] = _run_group(study, group, options, question)
        groups.raise_failures()
    return results


def _run_group(
    study: Study, group: ChipGroup, options: RunOptions, question: Question
) -> AnnotatedMatrix:
    if group.folder:
        group.folder.reserve(_FILES)
    with read_for_fit(study, group, options) as arrays:
        classes = _classes(arrays.sheet, len(arrays.batch.arrays), options, group.notes)
        compare_search.check_early(question, arrays, classes)
        if options.chip_paths and group.genes is None:
            group.notes.tell("The chip files have no gene names; --annotation adds them.")
        result = fit_arrays(arrays, options, pictures=True)
    result.record["class_column"] = options.class_column

    samples = sample_search.find_samples(result, classes.labels)
    result = judge(result, classes.labels, samples)
    changed = compare_search.find_changed(result, question, classes)
    genes = gene_search.find_genes(result, classes.labels, options.threads)
    aberrant = aberrant_search.find_aberrant(result)

    searches = (samples, changed, genes, aberrant)
    whole = _gather(result, searches)
    _write(result, searches, whole, options)
    return whole


def _classes(sheet: pd.DataFrame | None, arrays: int, options: RunOptions, notes: Notes) -> Classes:
    sheet = pd.DataFrame(index=[""] * arrays) if sheet is None else sheet
    is_own = options.samples is not None
    with blaming_sheet(options.samples):
        classes = decide_classes(
            sheet, options.class_column, guess_among=sheet.columns, is_own_sheet=is_own
        )
    notes.tell(classes.describe())
    return classes


def _gather(result: Result, searches: Sequence[Search]) -> AnnotatedMatrix:
    whole, record = result.annotated(), result.record
    whole.uns |= {"notes": list(record["notes"]), "findings": record["findings"], "left_out": {}}
    add_array_evidence(whole, result)
    for search in searches:
        search.add_to(whole)
    return whole


def _write(
    result: Result, searches: Sequence[Search], whole: AnnotatedMatrix, options: RunOptions
) -> None:
    if not result.folder:
        return
    from rdn.report.page import write_report

    with result.folder.staging(result.record) as staged:
        write_result(result, staged, options, whole)
        for search in searches:
            search.write(staged)
        write_report(staged(REPORT), whole, title=title_of(options.cel_paths))
