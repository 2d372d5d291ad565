"""What ``rdn compare`` and ``rdn run`` share: who takes part, the tables, and what is said."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Bools
from rdn.differential import drivers
from rdn.differential.findings import confounding_findings, driver_findings
from rdn.differential.methods import describe_comparison
from rdn.differential.plan import Plan, Question, make_plan
from rdn.differential.sheet import with_classes
from rdn.differential.table import STATISTICS, GeneTable, Scale, Values, tabulate
from rdn.errors import InputError, listed
from rdn.io.matrices.classes import Classes
from rdn.io.output_folder import Staged
from rdn.io.tables.columns import column_notes, has_labels, typed_sheet
from rdn.io.tables.write import write_frame
from rdn.normalization.quality.findings import StudyFinding
from rdn.normalization.quality.measures import MEASURES
from rdn.normalization.quality.participation import Analysis, has_verdicts, takes_part
from rdn.notes import Notes, log

GENES, DRIVERS = "compare.tsv", "drivers.tsv"
COLUMNS = ["gene", "contrast", *STATISTICS, "symbol"]
FDR = 0.05  # at which changed genes are counted
SCAN_DAY, _EXPRESSED_SEX = "scan_day", "expressed_sex"
_GROUPINGS = {SCAN_DAY: "scan day", "chip_type": "chip type", _EXPRESSED_SEX: "expressed sex"}
# A true difference between classes shows in this, so only its part within classes is suspect.
_SYMPTOM_OF_CLASS = "gc_trend"


@dataclass(frozen=True)
class Samples:
    sheet: pd.DataFrame  # all that is known of them, as a `typed_sheet`
    class_column: str | None
    measured: list[str]  # the columns that rdn itself made
    is_usable: Bools  # by the verdicts
    as_given: pd.DataFrame

    @classmethod
    def describe(cls, stated: pd.DataFrame, qc: pd.DataFrame, classes: Classes) -> "Samples":
        """A `stated` column hides one of `qc` that has the same name."""
        is_usable = np.ones(len(stated), bool)
        if has_verdicts(qc):
            is_usable = takes_part(qc, Analysis.COMPARISON)
        measured = [name for name in qc.columns if name not in stated]
        given = pd.concat([stated, qc[measured]], axis=1).rename(columns=str)
        if "scan_date" in given and SCAN_DAY not in given:
            days = given["scan_date"].astype(str).str.extract(r"^(\d{4}-\d\d-\d\d)")[0]
            given, measured = given.assign(**{SCAN_DAY: days}), [*measured, SCAN_DAY]
        sheet, class_column = with_classes(typed_sheet(given), classes)
        return cls(sheet, class_column, measured, is_usable, given)

    def plan(self, question: Question) -> Plan:
        technical = set(self.measured) - {_EXPRESSED_SEX}
        try:
            return make_plan(question, self.sheet[self.is_usable], self.class_column, technical)
        except InputError as error:
            # If this fails too, the arrays to drop are not the cause.
            make_plan(question, self.sheet, self.class_column, technical)
            raise InputError(
                f"{str(error).rstrip('.')}. Arrays to drop take no part: {listed(self.dropped, 5)}"
            ) from None

    @property
    def dropped(self) -> list[str]:
        return self.sheet.index[~self.is_usable].tolist()

    @cached_property
    def technical(self) -> dict[str, str]:
        """The measures that may drive a study, with their names for a sentence."""
        words = {name: each.as_suspect for name, each in MEASURES.items()} | _GROUPINGS
        return {name: words[name] for name in self.measured if words.get(name)}

    def suspects(self, chosen: Bools) -> pd.DataFrame:
        """The columns that may drive the expression of these samples."""
        names = [k for k in self.sheet if k in self.technical or k not in self.measured]
        sheet = drivers.informative(self.sheet.loc[chosen, names])
        # A sheet's scan date says what the scan day does.
        return sheet.drop(columns=["scan_date"] * (SCAN_DAY in sheet), errors="ignore")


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

    def add_to(self, whole: AnnotatedMatrix, var_names: "pd.Index[str]") -> None:
        """`var_names` has the name in `whole` of each gene that was compared."""
        table = self.table.assign(var_name=var_names[self.table.index])
        whole.uns["compare"] = table.reset_index(drop=True)
        whole.uns["contrasts"] = self.summary.copy()
        whole.uns["comparison"] = self.settings
        whole.obs["compare_weight"] = self.weights.to_numpy()

    def write(self, staged: Staged) -> None:
        write_frame(staged(GENES), self.table)

    def log_outcome(self, rows: str = "genes") -> None:
        for row in self.summary.to_dict("records") if self.plan.design.has_replicates else ():
            ways = f" ({row['up']:,} up, {row['down']:,} down)" * bool(row["up"] + row["down"])
            counts = f"{row['changed']:,} of {row['tested']:,} {rows}"
            log.info("%s: %s at %s FDR%s.", row["contrast"], counts, f"{FDR:.0%}", ways)
        if (self.summary["kind"] == "F").all():
            log.info(
                "An F-test has no fold changes. For those, give --contrast COLUMN TEST REFERENCE."
            )


@dataclass(frozen=True)
class Drivers:
    table: pd.DataFrame
    findings: list[StudyFinding]

    def write(self, staged: Staged) -> None:
        write_frame(staged(DRIVERS), self.table)


def compare_samples(
    values: Values,
    genes: Sequence[str],
    symbols: Sequence[str],
    samples: Samples,
    plan: Plan,
    *,
    is_result: bool,
    notes: Notes,
) -> Comparison:
    chosen = _taking_part(samples, plan)
    scale = Scale.SIGNAL if values.has_signal else Scale.EXPRESSION if is_result else Scale.GIVEN
    _tell_of_plan(samples, plan, scale, notes)
    found = tabulate(values.of_samples(chosen), plan)
    table = found.table.copy(deep=False)
    table.insert(0, "gene", np.array(genes, object)[table.index])
    table.insert(len(COLUMNS) - 1, "symbol", np.array(symbols, object)[table.index])
    weights = pd.Series(np.nan, samples.sheet.index)
    weights[chosen] = 1 if found.weights is None else found.weights
    return Comparison(plan, found, table, scale, weights)


def find_drivers(
    values: Values, samples: Samples, plan: Plan | None, *, checked: Collection[str] = ()
) -> Drivers:
    """Confounding with the `checked` columns has been looked for already."""
    chosen = _taking_part(samples, plan)
    sheet = samples.suspects(chosen)
    if sheet.empty:
        return Drivers(pd.DataFrame(columns=drivers.COLUMNS), [])
    expression = values.expression if chosen.all() else values.expression[chosen]
    components = drivers.principal_components(expression, sheet.index)
    used = plan.design.sheet if plan else pd.DataFrame(index=sheet.index)
    # As the design takes them: C(dose) has levels.
    sheet = pd.DataFrame({name: used.get(name, column) for name, column in sheet.items()})
    table = drivers.tabulate_drivers(components, sheet, samples.technical, used.columns.tolist())

    symptoms = [name for name, each in MEASURES.items() if each.is_symptom]
    causes = sheet.drop(columns=symptoms, errors="ignore")
    findings = list(
        driver_findings(components, causes, plan.design if plan else None, samples.technical)
    )
    if plan:
        causes = causes.drop(columns=[*checked, _SYMPTOM_OF_CLASS], errors="ignore")
        findings[:0] = confounding_findings(plan, causes, components.clusters, samples.technical)
    return Drivers(table, findings)


def _taking_part(samples: Samples, plan: Plan | None) -> Bools:
    return samples.sheet.index.isin(plan.design.sheet.index) if plan else samples.is_usable


def _tell_of_plan(samples: Samples, plan: Plan, scale: Scale, notes: Notes) -> None:
    design = plan.design
    notes.tell(f"The design is {design.formula.text}, in which {design.describe()}.")
    for name, column in design.sheet.items():
        if name != samples.class_column:
            notes.tell(*column_notes(samples.as_given[name]))
        if not has_labels(column) and _could_be_labels(column):
            notes.warn(f"{name} is fitted as a slope. If its numbers are labels, put it in C().")
    if samples.dropped:
        notes.tell(f"Left out of the comparison, by their verdict: {listed(samples.dropped, 10)}.")
    if lacking := samples.sheet.index[samples.is_usable & ~_taking_part(samples, plan)].tolist():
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
