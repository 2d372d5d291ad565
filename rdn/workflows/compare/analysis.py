"""The comparison of groups, as ``rdn run`` and ``rdn compare`` both make it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints
from rdn.differential.formula import Columns, Formula
from rdn.differential.methods import describe_comparison
from rdn.differential.plan import Plan, Question, make_plan
from rdn.differential.table import STATISTICS, GeneTable, Scale, Values, tabulate
from rdn.errors import InputError, listed
from rdn.io.matrices.classes import Classes
from rdn.io.tables.columns import column_notes, has_labels
from rdn.normalization.quality.measures import MEASURES
from rdn.notes import log
from rdn.options.compare import CompareOptions
from rdn.structure.dataset import Dataset
from rdn.structure.describe import EXPRESSED_SEX, Structure, known_columns
from rdn.structure.transform import check_brightness
from rdn.workflows.outcome import Analysis, Outcome, require
from rdn.workflows.review import review_study

if TYPE_CHECKING:
    from rdn.study.prepare import Arrays

TABLE = "compare.tsv"
COLUMNS = ["gene", "contrast", *STATISTICS, "symbol"]
COMPARE = Analysis("changed genes", "compare", {TABLE: COLUMNS})
FDR = 0.05  # at which changed genes are counted


def question_of(options: CompareOptions) -> Question:
    return Question.parse(options.design, options.contrast, options.min_fold)


def compare_groups(data: Dataset, structure: Structure, options: CompareOptions) -> Outcome:
    """The changed genes, and the review of the study in the light of their design."""
    plan = _plan(data, structure, question_of(options))
    chosen = structure.sheet.index.isin(plan.design.sheet.index)
    if data.equalize == "auto" and data.kind in ("log", "linear") and not data.is_result:
        contrasts = {each.label: each.combinations for each in plan.contrasts}
        given = data.original.loc[:, chosen].to_numpy().T
        check_brightness(given, data.kind, plan.design.matrix, contrasts)
    layers = [data.layer(each.name) for each in fields(Values)[1:]] if data.is_result else []
    values = Values(data.values, *layers)
    scale = (
        Scale.SIGNAL if values.has_signal else Scale.EXPRESSION if data.is_result else Scale.GIVEN
    )
    _tell_of_plan(data, structure, plan, scale)

    found = tabulate(values.of_samples(chosen), plan)
    table = found.table.copy(deep=False)
    symbols = np.array(data.symbols or [""] * len(data.original), object)
    table.insert(0, "gene", data.original.index.to_numpy(object)[table.index])
    table.insert(len(COLUMNS) - 1, "symbol", symbols[table.index])
    weights = pd.Series(np.nan, structure.sheet.index)
    weights[chosen] = 1 if found.weights is None else found.weights
    comparison = Comparison(plan, found, table, scale, weights)
    comparison.log_outcome("probe sets" if data.is_result else "genes")
    review = review_study(data, structure, plan)

    def add_to(whole: AnnotatedMatrix, rows: Ints) -> None:
        comparison.add_to(whole, rows, data.sheet.columns.tolist())
        review.add_to(whole, rows)
        if values.has_signal and "signal" not in whole.layers:
            whole.layers["signal"] = values.signal

    details = comparison.details | {"findings": list(map(str, review.findings))}
    tables = {TABLE: table} | review.tables
    return Outcome(tables, add_to, comparison.settings, details, review.findings)


def check_early(arrays: "Arrays", classes: Classes, options: CompareOptions) -> None:
    """Refuse before the long fit what a user asks for and cannot have."""
    if (question := question_of(options)).is_default:
        return
    headers = pd.DataFrame(map(vars, arrays.batch.arrays)).set_index("name")
    headers = headers[["chip_type", "scan_date"]]
    stated = headers[[]] if arrays.sheet is None else arrays.sheet.set_axis(headers.index)
    sheet, measured, class_column = known_columns(stated, headers, classes)
    known = Columns(list(dict.fromkeys([*sheet.columns, *MEASURES])), class_column)
    used = {known.find(words[0]) for words in question.contrasts}
    used.update(Formula.parse(question.design, known).columns if question.design else ())
    if used <= set(sheet.columns):  # Otherwise the design needs measures that the fit will give.
        make_plan(question, sheet, class_column, measured)


def _plan(data: Dataset, structure: Structure, question: Question) -> Plan:
    sheet, class_column, is_usable = (
        structure.sheet,
        structure.class_column,
        structure.taking_part(),
    )
    if question.is_default and class_column is None and data.classes.alternatives:
        columns = listed(list(data.classes.alternatives), 10)
        raise InputError(
            f"the sheet has no column called class. Pick one with --class-column, from {columns}"
        )
    technical = set(structure.measured) - {EXPRESSED_SEX}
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
    plan: Plan
    found: GeneTable
    table: pd.DataFrame  # compare.tsv, indexed by each gene's place
    scale: Scale
    weights: "pd.Series[float]"  # per sample; NaN for those that take no part

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = []
        size = len(self.table) // len(self.plan.contrasts)
        for number, contrast in enumerate(self.plan.contrasts):
            part = self.table.iloc[number * size : (number + 1) * size]
            t = part["t"][part["adj.P.Val"] < FDR]
            names = contrast.label, contrast.kind.value, contrast.column
            counts = part["P.Value"].count(), len(t), (t > 0).sum(), (t < 0).sum()
            rows.append((*names, *(contrast.levels or ("", "")), *counts))
        names_of_counts = ["tested", "changed", "up", "down"]
        return pd.DataFrame(
            rows, columns=["contrast", "kind", "column", "test", "reference", *names_of_counts]
        )

    @property
    def settings(self) -> dict[str, Any]:
        is_weighted = self.found.weights is not None
        return {
            "design": self.plan.design.formula.text,
            "scale": self.scale.value,
            "min_fold": self.plan.min_fold,
            "alpha": FDR,
            "has_replicates": self.plan.design.has_replicates,
            "is_weighted": is_weighted,
            "methods": describe_comparison(self.plan, self.scale, is_weighted=is_weighted),
        }

    @property
    def details(self) -> dict[str, Any]:
        """For the record. JSON has no infinity."""
        freedom = self.found.prior_freedom
        return {
            "contrasts": self.summary.to_dict("records"),
            "prior_degrees_of_freedom": freedom if np.isfinite(freedom) else None,
            "weights": self.weights.dropna().round(4).to_dict(),
        }

    def add_to(self, whole: AnnotatedMatrix, rows: Ints, stated: list[str]) -> None:
        """`rows` are the genes' places in `whole`, where `stated` columns may have other names."""
        table = self.table.assign(var_name=whole.var_names[rows[self.table.index]])
        renamed = dict(zip(stated, whole.uns["sheet_columns"], strict=False))
        columns = [renamed.get(name, name) for name in self.summary["column"]]
        whole.uns["compare"] = table.reset_index(drop=True)
        whole.uns["contrasts"] = self.summary.assign(column=columns)
        whole.uns["comparison"] = self.settings
        whole.obs["compare_weight"] = self.weights.to_numpy()
        for name, column in self.plan.design.sheet.items():
            if renamed.get(str(name), name) not in whole.obs:
                whole.obs[name] = column

    def log_outcome(self, rows: str = "genes") -> None:
        for row in self.summary.to_dict("records") if self.plan.design.has_replicates else ():
            ways = f" ({row['up']:,} up, {row['down']:,} down)" * bool(row["up"] + row["down"])
            counts = f"{row['changed']:,} of {row['tested']:,} {rows}"
            log.info("%s: %s at %s FDR%s.", row["contrast"], counts, f"{FDR:.0%}", ways)
        if (self.summary["kind"] == "F").all():
            log.info(
                "An F-test has no fold changes. For those, give --contrast COLUMN TEST REFERENCE."
            )


def _tell_of_plan(data: Dataset, structure: Structure, plan: Plan, scale: Scale) -> None:
    notes, names, is_usable = data.notes, structure.sheet.index, structure.taking_part()
    design = plan.design
    notes.tell(f"The design is {design.formula.text}, in which {design.describe()}.")
    for name, column in design.sheet.items():
        if name != structure.class_column and name in data.sheet:
            notes.tell(*column_notes(data.sheet[name]))
        if not has_labels(column) and _could_be_labels(column):
            notes.warn(f"{name} is fitted as a slope. If its numbers are labels, put it in C().")
    if data.verdicts and (dropped := names[~is_usable].tolist()):
        notes.tell(f"Left out of the comparison, by their verdict: {listed(dropped, 10)}.")
    if lacking := names[is_usable & ~names.isin(design.sheet.index)].tolist():
        notes.warn(
            f"Left out of the comparison, for lack of a value in a column of the design: "
            f"{listed(lacking, 10)}."
        )
    if scale is Scale.EXPRESSION:
        notes.tell(
            "This result has no signal scale, so the fold changes are those of its expression. "
            "They understate the changes of dim genes."
        )
    if not design.has_replicates:
        notes.warn("The design has no replicates, so there are fold changes but no p-values.")


def _could_be_labels(column: "pd.Series[float]") -> bool:
    """Whether it counts 1, 2, 3 and so on, with several samples for each."""
    sizes = column.value_counts()
    return len(sizes) > 2 and sizes.min() > 1 and set(sizes.index) == set(range(1, len(sizes) + 1))
