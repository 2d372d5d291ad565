"""The comparison of groups, as ``rdn run`` and ``rdn compare`` both make it."""

from contextlib import suppress
from dataclasses import fields
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.differential.adjusted import adjusted_values, untested_columns
from rdn.differential.formula import Columns, Formula
from rdn.differential.methods import describe_comparison
from rdn.differential.plan import Plan, Question, make_plan
from rdn.differential.table import FDR, STATISTICS, GeneTable, Scale, Values, tabulate
from rdn.errors import InputError, in_words, listed
from rdn.io.matrices.classes import Classes
from rdn.io.tables.columns import typed_column
from rdn.normalization.quality.findings import Action
from rdn.normalization.quality.measures import MEASURES
from rdn.options.compare import CompareOptions
from rdn.structure.dataset import Dataset
from rdn.structure.describe import EXPRESSED_SEX, Structure, known_columns
from rdn.structure.fingerprints import take_fingerprints
from rdn.structure.transform import check_brightness
from rdn.workflows.compare.genes import representatives
from rdn.workflows.compare.groups import contrast_groups
from rdn.workflows.compare.messages import log_counts, tell_of_plan
from rdn.workflows.next_steps import to_check
from rdn.workflows.outcome import Analysis, Outcome, matrix_file, require
from rdn.workflows.review import DRIVERS, review_study

if TYPE_CHECKING:
    from rdn.study.prepare import Arrays

TABLE, ADJUSTED, GENE_SETS = "compare.tsv", "adjusted.tsv", "gene_sets.tsv"
COLUMNS = ["gene", "contrast", *STATISTICS, "symbol", "SE"]
COMPARE = Analysis("changed genes", "compare", {TABLE: COLUMNS})
_RECORD_VERSION = 2  # From 2 on, only detected probe sets count, and a contrast has one label.


def question_of(options: CompareOptions) -> Question:
    return Question(options.design, options.contrast, options.min_fold, options.block)


def files_of(options: CompareOptions) -> list[str]:
    return [TABLE, DRIVERS, GENE_SETS, *([ADJUSTED] if options.adjusted else [])]


def compare_groups(
    data: Dataset, structure: Structure, options: CompareOptions, *, is_recorded: bool = True
) -> Outcome:
    """The changed genes, and the review of the study in the light of their design."""
    question, class_column = question_of(options), structure.class_column
    sheet = _as_stated(structure.sheet, data.sheet, class_column)
    plan = _plan(data, structure, sheet, question)
    chosen = sheet.index.isin(plan.design.sheet.index)
    if data.equalize == "auto" and data.kind in ("log", "linear") and not data.is_result:
        contrasts = {each.label: each.combinations for each in plan.contrasts}
        given = data.original.loc[:, chosen].to_numpy().T
        check_brightness(given, data.kind, plan.design.matrix, contrasts)
    layers = [data.layer(each.name) for each in fields(Values)[1:]] if data.is_result else []
    values = Values(data.values, *layers)
    scale = Scale.EXPRESSION if data.is_result else Scale.GIVEN
    scale = scale if values.signal is None else Scale.SIGNAL

    def carry_out(plan: Plan) -> tuple[GeneTable, pd.DataFrame]:
        own = values.of_samples(sheet.index.isin(plan.design.sheet.index))
        plan = plan.with_unit_from(sheet, own.expression, structure.measured)
        return _tabulate(data, own, plan, is_by_gene=options.genes)

    found, table = carry_out(plan)
    plan, holding = found.fit.plan, {}
    tell_of_plan(data, structure, plan, scale)
    summary = _summary(table, plan)
    is_sure = chosen & [each.action is not Action.CHECK for each in structure.verdicts]
    if (is_sure != chosen).any():  # A verdict of check asks what holds without that array.
        with suppress(InputError):  # Too few are left.
            fewer = make_plan(question, sheet[is_sure], class_column, _technical(structure))
            holding = _count_holding(table, carry_out(fewer)[1])
        summary["holding"] = [holding.get(label, -1) for label in summary["contrast"]]
    if plan.design.has_replicates:
        noun = "probe sets" if data.is_result and not options.genes else "genes"
        log_counts(summary, f"detected {noun}" if "detected" in table else noun)

    tables, settings, sets = {TABLE: table}, _settings(found, scale, options), None
    if options.set_sources:
        from rdn.workflows.compare.gene_sets import compare_sets  # It is slow to import.

        sets = compare_sets(data, found, options.set_sources)
        tables |= sets.tables
    adjusted = _adjusted(data, found) if options.adjusted else None
    review = review_study(structure, plan)
    noise = found.fit.noise  # The weights are those in a gene whose variance is all noise.
    weights = pd.Series(1 / noise.of_array if noise else 1.0, sheet.index[chosen])

    def add_to(annotated: AnnotatedMatrix, rows: Ints) -> None:
        uns, var_names = annotated.uns, annotated.var_names[rows[table.index]]
        renamed = dict(zip(data.sheet.columns, uns["sheet_columns"], strict=False))
        uns["compare"] = table.assign(var_name=var_names).reset_index(drop=True)
        uns["contrasts"] = summary.assign(column=[renamed.get(k, k) for k in summary["column"]])
        uns["contrast_groups"] = contrast_groups(plan, sheet)
        uns["comparison"] = settings | {"columns": list(plan.design.sheet)}
        annotated.obs["compare_weight"] = weights
        for name, column in plan.design.sheet.items():
            if renamed.get(str(name), name) not in annotated.obs:
                annotated.obs[name] = column
        for each in filter(None, [review, sets]):
            each.add_to(annotated, rows)
        if values.signal is not None:
            annotated.layers.setdefault("signal", values.signal)
        if adjusted is not None:
            layer = annotated.layers["adjusted"] = np.full(annotated.shape, np.nan, np.float32)
            layer[np.ix_(chosen, rows)] = adjusted.to_numpy().T

    compared = list(compress(structure.verdicts, chosen))
    findings = [*review.findings, *to_check(list(weights.index), compared, can_go=bool(holding))]
    freedom = found.fit.prior_freedom
    details = {
        "format_version": _RECORD_VERSION,
        "contrasts": summary.to_dict("records"),
        "prior_degrees_of_freedom": freedom if np.isfinite(freedom) else None,  # JSON has no inf.
        "weights": weights.round(4).to_dict(),
        "findings": list(map(str, findings)),
    }
    if is_recorded:
        details |= {"kind": data.kind, "fingerprints": take_fingerprints(data, chosen)}
    recorded = settings | sets.settings if sets else settings
    files = {} if adjusted is None else {ADJUSTED: matrix_file(adjusted)}
    return Outcome(tables | review.tables, add_to, recorded, details, findings, files=files)


def _tabulate(
    data: Dataset, values: Values, plan: Plan, *, is_by_gene: bool
) -> tuple[GeneTable, pd.DataFrame]:
    """What was found, and ``compare.tsv``."""
    names = data.original.index.to_numpy(object)
    genes, rows = representatives(data) if is_by_gene else (names, np.arange(len(names)))
    found = tabulate(values, plan, data.ceiling, rows)
    table = found.table.copy(deep=False)
    table.insert(0, "gene", pd.Series(genes, rows, object)[table.index].to_numpy())
    symbols = np.array(data.symbols or [""] * len(names), object)
    table.insert(COLUMNS.index("symbol"), "symbol", symbols[table.index])
    if any(data.genes.get("entrez", ())):
        table["entrez"] = data.genes["entrez"].to_numpy()[table.index]
    if is_by_gene:
        table["probe_set"] = names[table.index]
    return found, table


def _adjusted(data: Dataset, found: GeneTable) -> pd.DataFrame:
    if untested := untested_columns(found.fit):
        data.notes.tell(f"The adjusted matrix is without the effects of {in_words(untested)}.")
    else:
        data.notes.warn("The design has no untested term, so the adjusted matrix is unchanged.")
    samples = found.fit.plan.design.sheet.index
    return pd.DataFrame(adjusted_values(found.fit).T, data.original.index, samples)


def check_early(arrays: "Arrays", classes: Classes, options: CompareOptions) -> None:
    """Refuse before the long fit what a user asks for and cannot have."""
    if options.set_sources:
        from rdn.workflows.compare.gene_sets import check_sets

        check_sets(options.set_sources, arrays.group.genes)
    if (question := question_of(options)).is_default and not options.set_sources:
        return
    headers = pd.DataFrame(map(vars, arrays.batch.arrays)).set_index("name")
    headers = headers[["chip_type", "scan_date"]]
    stated = headers[[]] if arrays.sheet is None else arrays.sheet.set_axis(headers.index)
    sheet, measured, class_column = known_columns(stated, headers, classes)
    known = Columns(list(dict.fromkeys([*sheet.columns, *MEASURES])), class_column)
    used = {known.look_up(word) for words in question.contrasts for word in words[0].split(":")}
    used.add(known.look_up(question.block or ""))
    used.update(Formula.parse(question.design, known).columns if question.design else ())
    if used <= {*sheet.columns, None}:  # Otherwise the design needs measures that the fit gives.
        make_plan(question, _as_stated(sheet, stated, class_column), class_column, measured)


def _as_stated(sheet: pd.DataFrame, stated: pd.DataFrame, class_column: str | None) -> pd.DataFrame:
    """With repeated numbers as numbers again, for the design to take as it uses them."""
    numbers = {str(k): typed_column(each) for k, each in stated.items() if k != class_column}
    return pd.DataFrame(dict(sheet.items()) | numbers, sheet.index)


def _technical(structure: Structure) -> set[str]:
    """The columns that a design only adjusts for, unless a contrast names them."""
    return set(structure.measured) - {EXPRESSED_SEX}


def _plan(data: Dataset, structure: Structure, sheet: pd.DataFrame, question: Question) -> Plan:
    class_column, is_usable = structure.class_column, structure.taking_part()
    if question.is_default and class_column is None and data.classes.alternatives:
        columns = listed(list(data.classes.alternatives), 10)
        raise InputError(
            f"the sheet has no column called class. Pick one with --class-column, from {columns}"
        )
    technical = _technical(structure)
    try:
        require(int(is_usable.sum()), 2)
        return make_plan(question, sheet[is_usable], class_column, technical)
    except InputError as error:
        # If this fails too, the samples that are left out are not the cause.
        make_plan(question, sheet, class_column, technical)
        dropped = listed(sheet.index[~is_usable].tolist(), 5)
        raise InputError(
            f"{str(error).rstrip('.')}. Arrays to drop take no part: {dropped}"
        ) from None


def _summary(table: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """A row for each contrast, with its numbers of genes."""
    rows, shape = [], (len(plan.contrasts), -1)
    adjusted, statistics = (table[name].to_numpy().reshape(shape) for name in ("adj.P.Val", "t"))
    for each, p, t in zip(plan.contrasts, adjusted, statistics, strict=True):
        counts = map(np.sum, (~np.isnan(p), p < FDR, t[p < FDR] > 0, t[p < FDR] < 0))
        rows.append((each.label, each.kind.value, each.column, *(each.levels or ("", "")), *counts))
    names = ["contrast", "kind", "column", "test", "reference"]
    return pd.DataFrame(rows, columns=[*names, "tested", "changed", "up", "down"])


def _count_holding(table: pd.DataFrame, without: pd.DataFrame) -> dict[str, int]:
    """For each contrast that is tested `without` some arrays, the discoveries that stay."""
    before, after = (each.contrast[each["adj.P.Val"] < FDR] for each in (table, without))
    return {
        label: int(before.index[before == label].isin(after.index[after == label]).sum())
        for label in without.contrast[without["P.Value"].notna()].unique()
    }


def _settings(found: GeneTable, scale: Scale, options: CompareOptions) -> dict[str, Any]:
    design = found.fit.plan.design
    return {
        "design": design.formula.text,
        "block": design.unit.name if design.unit else "none",
        "genes": options.genes,
        "scale": scale.value,
        "min_fold": found.fit.plan.min_fold,
        "alpha": FDR,
        "has_replicates": design.has_replicates,
        "is_weighted": found.fit.noise is not None,
        "methods": describe_comparison(found, scale),
    }
