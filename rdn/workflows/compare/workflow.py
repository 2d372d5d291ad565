"""From a matrix to the table of changed genes: ``rdn compare``."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache

import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints
from rdn.differential.plan import Plan, Question
from rdn.differential.table import Values
from rdn.errors import InputError, check_choice
from rdn.io.genes.annotation import annotate
from rdn.io.matrices.classes import Classes, decide_classes
from rdn.notes import log
from rdn.outliers.transform import check_brightness, log_values
from rdn.paths import StrPath
from rdn.plots.attachment import attach
from rdn.report import content
from rdn.workflows.compare.analysis import DRIVERS, GENES, Samples, compare_samples, find_drivers
from rdn.workflows.matrix_input import LoadedMatrix, MatrixInput, gene_rows, load_matrix
from rdn.workflows.matrix_output import REPORT, claim, make_record, open_folder, write_part_report

_SYMBOL_COLUMNS = ("symbol", "gene symbol", "gene_symbol", "gene.symbol", "gene_name")


def compare_matrix(
    given: MatrixInput,
    *,
    out: StrPath | None,
    overwrite: bool,
    class_column: str | None,
    design: str | None,
    contrast: str | Iterable[str | Sequence[object]],
    min_fold: float,
    equalize: str,
    annotation: StrPath | None,
    report: bool,
) -> pd.DataFrame:
    question = Question.parse(design, contrast, min_fold)
    check_choice("answer to equalize", equalize, ("auto", "yes", "no"))
    files = [GENES, DRIVERS, *[REPORT] * report]
    with open_folder(out, "compare", files, [*given.sources, annotation], overwrite) as folder:
        loaded = load_matrix(given, min_samples=2, keep_controls=True)
        claim(folder, given.matrix, loaded.as_read)
        _refuse_counts(loaded)
        notes = loaded.notes
        # Any other matrix is taken whole, as limma takes it.
        rows = gene_rows(loaded.file, notes) if loaded.is_result else slice(None)
        values, preparation = _values(loaded, rows, equalize)
        known = _samples(loaded, _classes(loaded, class_column, question))
        plan = known.plan(question)
        _check_brightness(loaded, plan, equalize)
        genes = loaded.values.index[rows].tolist()
        symbols = _symbols(loaded.genes.iloc[rows], genes, annotation)
        comparison = compare_samples(
            values, genes, symbols, known, plan, is_result=loaded.is_result, notes=notes
        )
        drivers = find_drivers(values, known, plan)
        comparison.log_outcome("probe sets" if loaded.is_result else "genes")
        for finding in drivers.findings:
            log.warning("%s", finding)

        @cache
        def gather() -> AnnotatedMatrix:
            names, sheet = known.sheet.index.tolist(), known.sheet
            whole = content.from_matrix(values.expression, names, genes, sheet, notes)
            whole.var["symbol"] = symbols
            if values.has_signal:
                whole.layers["signal"] = values.signal
            content.add_scale(whole, loaded.kind, preparation)
            content.add_findings(whole, drivers.findings)
            comparison.add_to(whole, whole.var_names)
            whole.uns["drivers"] = drivers.table
            return whole

        if folder is not None:
            record = make_record(
                values.expression.shape[::-1],
                comparison.settings,
                notes,
                findings=list(map(str, drivers.findings)),
                **comparison.details,
            )
            with folder.staging(record) as staged:
                comparison.write(staged)
                drivers.write(staged)
                if report:
                    write_part_report(staged, folder, "compare", given.matrix, gather())
        return attach(comparison.table.set_index("gene"), gather)


def _refuse_counts(loaded: LoadedMatrix) -> None:
    if loaded.kind == "counts":
        raise InputError(
            f"{loaded.label}: holds read counts. Counts need a model of their own, such as that of "
            "PyDESeq2 (https://pydeseq2.readthedocs.io). For intensities, set --data linear."
        )


def _check_brightness(loaded: LoadedMatrix, plan: Plan, equalize: str) -> None:
    if loaded.is_result or loaded.kind not in ("log", "linear"):
        if equalize != "auto":
            loaded.notes.warn("--equalize does nothing to methylation, or to a result of rdn.")
    elif equalize == "auto":
        values = loaded.values[plan.design.sheet.index].to_numpy().T
        contrasts = {each.label: each.combinations for each in plan.contrasts}
        check_brightness(values, loaded.kind, plan.design.matrix, contrasts)


def _values(loaded: LoadedMatrix, rows: Ints | slice, equalize: str) -> tuple[Values, str]:
    """The values, and what was done to them."""

    def layer(name: str) -> Floats | None:
        found = loaded.layer(name) if loaded.is_result else None
        return None if found is None else found.to_numpy()[rows].T

    equalize = "auto" if loaded.is_result else equalize
    expression, done = log_values(loaded.values.to_numpy()[rows].T, loaded.kind, equalize)
    if not loaded.is_result:
        loaded.notes.tell(f"{loaded.describe_kind()}; {done}.")
    if loaded.kind == "methylation":
        loaded.notes.tell("So logFC is a difference of beta values; --data logit gives log2 odds.")
    return Values(expression, *(layer(each.name) for each in fields(Values)[1:])), done


def _classes(loaded: LoadedMatrix, column: str | None, question: Question) -> Classes:
    """Where a design or a contrast names the columns, no class is needed, and none is guessed."""
    if column is None and (question.design or question.contrasts):
        is_recorded = loaded.file.class_column and loaded.sheet is None
        return loaded.classes() if is_recorded else decide_classes(loaded.samples)
    classes = loaded.classes(column)
    if any(classes.labels):
        loaded.notes.tell(classes.describe())
    return classes


def _samples(loaded: LoadedMatrix, classes: Classes) -> Samples:
    own = loaded.file.sample_info
    qc = own.filter(loaded.file.qc_columns if loaded.is_result else ()).reindex(
        loaded.samples.index
    )
    in_sheet = () if loaded.sheet is None else loaded.sheet.columns
    stated = [name for name in loaded.samples if name in in_sheet or name not in qc]
    return Samples.describe(loaded.samples[stated], qc, classes)


def _symbols(described: pd.DataFrame, genes: list[str], annotation: StrPath | None) -> list[str]:
    if annotation is not None:
        return [symbol for symbol, _ in annotate(genes, annotation)]
    for name, column in described.items():
        if str(name).lower() in _SYMBOL_COLUMNS:
            return column.astype(object).fillna("").astype(str).tolist()
    return [""] * len(genes)
