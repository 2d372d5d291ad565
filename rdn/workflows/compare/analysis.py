"""The comparison of groups, as ``rdn run`` and ``rdn compare`` both make it."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools, Ints
from rdn.differential.adjusted import adjusted_values, untested_columns
from rdn.differential.formula import Columns, Formula
from rdn.differential.methods import describe_comparison
from rdn.differential.plan import Plan, Question, make_plan
from rdn.differential.table import FDR, STATISTICS, GeneTable, Scale, Values, tabulate
from rdn.errors import InputError, in_words, listed
from rdn.io.matrices.classes import Classes
from rdn.io.tables.columns import typed_column
from rdn.normalization.quality.measures import MEASURES
from rdn.options.compare import CompareOptions
from rdn.structure.dataset import Dataset
from rdn.structure.describe import EXPRESSED_SEX, Structure, known_columns
from rdn.structure.fingerprints import take_fingerprints
from rdn.structure.transform import check_brightness
from rdn.workflows.compare.genes import representatives
from rdn.workflows.compare.groups import contrast_groups
from rdn.workflows.compare.messages import log_counts, tell_of_plan
from rdn.workflows.compare.robustness import count_holding
from rdn.workflows.next_steps import to_check
from rdn.workflows.outcome import Analysis, Outcome, require
from rdn.workflows.review import review_study

if TYPE_CHECKING:
    from rdn.study.prepare import Arrays

TABLE, ADJUSTED, GENE_SETS = "compare.tsv", "adjusted.tsv", "gene_sets.tsv"
COLUMNS = ["gene", "contrast", *STATISTICS, "symbol", "SE"]
COMPARE = Analysis("changed genes", "compare", {TABLE: COLUMNS})
_RECORD_VERSION = 2  # From 2 on, only detected probe sets count, and a contrast has one label.


def question_of(options: CompareOptions) -> Question:
    return Question.parse(options.design, options.contrast, options.min_fold, options.block)


def compare_groups(
    data: Dataset, structure: Structure, options: CompareOptions, *, is_recorded: bool = True
) -> Outcome:
    """The changed genes, and the review of the study in the light of their design."""
    sheet = _as_stated(structure.sheet, data.sheet, structure.class_column)
    plan = _plan(data, structure, sheet, question_of(options))
    chosen = structure.sheet.index.isin(plan.design.sheet.index)
    if data.equalize == "auto" and data.kind in ("log", "linear") and not data.is_result:
        contrasts = {each.label: each.combinations for each in plan.contrasts}
        given = data.original.loc[:, chosen].to_numpy().T
        check_brightness(given, data.kind, plan.design.matrix, contrasts)
    layers = [data.layer(each.name) for each in fields(Values)[1:]] if data.is_result else []
    everyone = Values(data.values, *layers)
    values = everyone.of_samples(chosen)
    plan = plan.with_unit_from(sheet, values.expression, structure.measured)
    scale = (
        Scale.SIGNAL if values.has_signal else Scale.EXPRESSION if data.is_result else Scale.GIVEN
    )
    tell_of_plan(data, structure, plan, scale)

    found, table = _tabulate(data, values, plan, is_by_gene=options.genes)
    weights = pd.Series(np.nan, structure.sheet.index)
    weights[chosen] = 1 if found.weights is None else found.weights

    def compare_only(samples: Bools) -> pd.DataFrame:
        fewer = make_plan(
            question_of(options), sheet[samples], structure.class_column, _technical(structure)
        )
        own = everyone.of_samples(samples)
        fewer = fewer.with_unit_from(sheet, own.expression, structure.measured)
        return _tabulate(data, own, fewer, is_by_gene=options.genes)[1]

    holding = count_holding(table, structure, chosen, compare_only)
    comparison = Comparison(found, table, scale, weights, options.genes, holding)
    if plan.design.has_replicates:
        rows = "probe sets" if data.is_result and not options.genes else "genes"
        log_counts(comparison.summary, f"detected {rows}" if "detected" in table else rows)
    tables, settings, sets = {TABLE: table}, comparison.settings, None
    if options.set_sources:
        from rdn.workflows.compare.gene_sets import compare_sets  # It is slow to import.

        sets = compare_sets(data, found, options.set_sources)
        tables[GENE_SETS], settings["gene_sets"] = sets.table, sets.sources
    matrices = {ADJUSTED: _adjusted(data, found)} if options.adjusted else {}
    review = review_study(structure, plan)

    def add_to(annotated: AnnotatedMatrix, rows: Ints) -> None:
        comparison.add_to(annotated, rows, data.sheet.columns.tolist())
        annotated.uns["contrast_groups"] = contrast_groups(plan, sheet)
        review.add_to(annotated, rows)
        if sets:
            sets.add_to(annotated, rows)
        if everyone.has_signal and "signal" not in annotated.layers:
            annotated.layers["signal"] = everyone.signal
        if options.adjusted:
            layer = annotated.layers["adjusted"] = np.full(annotated.shape, np.nan, np.float32)
            layer[np.ix_(chosen, rows)] = matrices[ADJUSTED].to_numpy().T

    compared = list(compress(structure.verdicts, chosen))
    findings = [
        *review.findings,
        *to_check(list(plan.design.sheet.index), compared, can_go=bool(holding)),
    ]
    details = comparison.details | {"findings": list(map(str, findings))}
    if is_recorded:
        details |= {"kind": data.kind, "fingerprints": take_fingerprints(data, chosen)}
    tables |= review.tables
    return Outcome(tables, add_to, settings, details, findings, matrices=matrices)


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
    return pd.DataFrame(dict(sheet.items()) | numbers)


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


@dataclass(frozen=True)
class Comparison:
    found: GeneTable
    table: pd.DataFrame  # compare.tsv, indexed by each gene's place
    scale: Scale
    weights: "pd.Series[float]"  # per sample; NaN for those that take no part
    is_by_gene: bool
    holding: dict[str, int] | None  # as `count_holding` gives it

    @property
    def plan(self) -> Plan:
        return self.found.fit.plan

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = []
        size = len(self.table) // len(self.plan.contrasts)
        for number, contrast in enumerate(self.plan.contrasts):
            part = self.table.iloc[number * size : (number + 1) * size]
            t = part["t"][part["adj.P.Val"] < FDR]
            names = contrast.label, contrast.kind.value, contrast.column
            counts = part["adj.P.Val"].count(), len(t), (t > 0).sum(), (t < 0).sum()
            rows.append((*names, *(contrast.levels or ("", "")), *counts))
        names_of_counts = ["tested", "changed", "up", "down"]
        summary = pd.DataFrame(
            rows, columns=["contrast", "kind", "column", "test", "reference", *names_of_counts]
        )
        if self.holding is not None:
            summary["holding"] = [self.holding.get(label, -1) for label in summary["contrast"]]
        return summary

    @property
    def settings(self) -> dict[str, Any]:
        unit = self.plan.design.unit
        return {
            "design": self.plan.design.formula.text,
            "block": unit.name if unit else "none",
            "genes": self.is_by_gene,
            "scale": self.scale.value,
            "min_fold": self.plan.min_fold,
            "alpha": FDR,
            "has_replicates": self.plan.design.has_replicates,
            "is_weighted": self.found.weights is not None,
            "methods": describe_comparison(self.found, self.scale),
        }

    @property
    def details(self) -> dict[str, Any]:
        """For the record. JSON has no infinity."""
        freedom = self.found.prior_freedom
        return {
            "format_version": _RECORD_VERSION,
            "contrasts": self.summary.to_dict("records"),
            "prior_degrees_of_freedom": freedom if np.isfinite(freedom) else None,
            "weights": self.weights.dropna().round(4).to_dict(),
        }

    def add_to(self, annotated: AnnotatedMatrix, rows: Ints, stated: list[str]) -> None:
        """`annotated` has the genes at `rows`, and may have renamed the `stated` columns."""
        table = self.table.assign(var_name=annotated.var_names[rows[self.table.index]])
        renamed = dict(zip(stated, annotated.uns["sheet_columns"], strict=False))
        columns = [renamed.get(name, name) for name in self.summary["column"]]
        annotated.uns["compare"] = table.reset_index(drop=True)
        annotated.uns["contrasts"] = self.summary.assign(column=columns)
        annotated.uns["comparison"] = self.settings | {"columns": list(self.plan.design.sheet)}
        annotated.obs["compare_weight"] = self.weights.to_numpy()
        for name, column in self.plan.design.sheet.items():
            if renamed.get(str(name), name) not in annotated.obs:
                annotated.obs[name] = column
