"""What users are told of a comparison: how their design was taken, and what was found."""

import numpy as np
import pandas as pd

from rdn.differential.design import Origin, Unit
from rdn.differential.plan import Plan
from rdn.differential.table import FDR, Scale
from rdn.errors import counted, listed
from rdn.io.tables.columns import as_adjusted, column_notes, has_labels
from rdn.notes import Part, say
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure
from rdn.structure.units import is_counter

_ORIGINS = {
    Origin.ASKED: "",
    Origin.DESIGN: " It is nested in the design's other columns, so it gets no term.",
    Origin.SHEET: " Its arrays are alike; --block none would count each as independent.",
}


def tell_of_plan(data: Dataset, structure: Structure, plan: Plan, scale: Scale) -> None:
    notes, names, is_usable = data.notes, structure.sheet.index, structure.taking_part()
    design = plan.design
    # Which columns are labels and which are slopes is a guess, unless there is only the class.
    is_plain = design.formula.columns == [structure.class_column]
    say_of_design = (
        notes.explain if is_plain and has_labels(design.sheet.iloc[:, 0]) else notes.tell
    )
    say_of_design(f"The design is {design.formula.text}, in which {design.describe()}.")
    if design.unit:
        notes.tell(_of_unit(plan, design.unit))
    for name, column in design.sheet.items():
        if name != structure.class_column and name in data.sheet:
            notes.tell(*column_notes(data.sheet[name]))
        is_slope = not has_labels(column) and column.nunique() > 2
        if is_slope and is_counter(column) and has_labels(as_adjusted(column)):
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
            "They are unreliable for dim genes."
        )
    if not design.has_replicates:
        notes.warn("The design has no replicates, so there are fold changes but no p-values.")


def _of_unit(plan: Plan, unit: Unit) -> str:
    column = plan.design.sheet[plan.tested[0]]
    sizes = counted(unit.count, "unit")
    if has_labels(column):
        each = pd.Series(unit.codes).groupby(np.asarray(column)).nunique()
        sizes += f": {listed([f'{each[level]} in {level}' for level in column.cat.categories], 8)}"
    return f"The unit of replication is {unit.name} ({sizes}).{_ORIGINS[unit.origin]}"


def log_counts(summary: pd.DataFrame, rows: str) -> None:
    """`summary` has a row for each contrast, and `rows` says what was counted."""
    for row in summary.to_dict("records"):
        ways = f" ({row['up']:,} up, {row['down']:,} down)" if row["up"] or row["down"] else ""
        counts = f"{row['changed']:,} of {row['tested']:,} {rows}"
        text = f"{row['contrast']}: {counts} at {FDR:.0%} FDR{ways}."
        if row["changed"] and "holding" in row:
            held = "It cannot be tested" if row["holding"] < 0 else f"{row['holding']:,} hold"
            text += f" {held} without the samples to check."
        say(Part.ANSWER, text)
    if (summary["kind"] == "F").all():
        say(
            Part.ANSWER,
            "An F-test has no fold changes. For those, give --contrast COLUMN TEST REFERENCE.",
        )
