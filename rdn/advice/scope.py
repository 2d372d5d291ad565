"""The samples that a review looks at, and the columns that it may name."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rdn.arrays import Floats, Ints
from rdn.differential.plan import Plan
from rdn.io.tables.columns import Column
from rdn.normalization.quality.findings import Cause
from rdn.normalization.quality.measures import MEASURES
from rdn.structure.association import MOSTLY, Association, basis, coded, effect
from rdn.structure.columns import Relation, Role, relation
from rdn.structure.describe import EXPRESSED_SEX, SCAN_DAY, Structure

_WORDS = {name: each.as_suspect for name, each in MEASURES.items() if each.as_suspect}
_WORDS |= {SCAN_DAY: "scan day", "chip_type": "chip type", EXPRESSED_SEX: "expressed sex"}


@dataclass(frozen=True)
class Scope:
    """Tables and arrays have a row for each sample that is reviewed."""

    structure: Structure
    samples: Ints  # their places in the structure
    sheet: pd.DataFrame  # the columns that tell something of them, as a design would take them
    products: Floats  # the samples' inner products, but for what an intercept takes up
    matrix: Floats  # the design's, or else an intercept
    used: tuple[str, ...] = ()  # the columns of the design and of its unit
    units: Ints | None = None
    tested: tuple[Column, ...] = ()

    def is_measure(self, name: str) -> bool:
        """Whether it is a number that rdn measured."""
        return name in self.structure.measured and self.structure.roles[name] is Role.NUMBER

    def words(self, name: str) -> str:
        return _WORDS[name] if name in self.structure.measured else name

    def suspects(self) -> dict[str, Column]:
        """The columns that the design lacks. A measure with a limit only records damage."""
        units = pd.Series(self.units, self.sheet.index)
        return {
            name: self.sheet[name]
            for name in self.sheet.columns.drop(list(self.used), errors="ignore")
            if not (self.is_measure(name) and (MEASURES[name].is_symptom or MEASURES[name].limit))
            and (self.units is None or relation(self.sheet[name], units) is not Relation.SAME)
        }

    def units_for(self, *columns: Column) -> Ints | None:
        """The units, if they are what counts: if a column varies mostly between them."""
        for column in columns if self.units is not None else ():
            frame = pd.DataFrame(coded(column), self.units)[column.notna().to_numpy()]
            if frame.groupby(level=0).var().mean().sum() <= MOSTLY * frame.var().sum():
                return self.units
        return None

    def effect_of(self, column: Column) -> Association:
        """A test between units gains nothing from what varies only within them."""
        is_between = self.tested and all(self.units_for(k) is not None for k in self.tested)
        units = self.units if is_between else self.units_for(column)
        return effect(self.products, column, self.matrix, units)

    def can_join(self, column: Column) -> bool:
        """Whether the design could have the column too, free of aliases and with replicates."""
        known = column.notna().to_numpy()
        base, own = basis(self.matrix[known]), coded(column)[known]
        width = basis(own, basis(np.ones((len(base), 1)))).shape[1]
        return 0 < width == basis(own, base).shape[1] < len(base) - base.shape[1]

    def plus(self, column: Column) -> Self:
        """With the column in the design. A missing value is a level of its own."""
        matrix = np.column_stack([self.matrix, np.nan_to_num(coded(column)), column.isna()])
        return replace(self, matrix=matrix, used=(*self.used, str(column.name)))


def scope_of(structure: Structure, plan: Plan | None) -> Scope:
    """Suspected labels are left out, since they would pass for a batch or for a lacking column."""
    unwanted = {name for name in structure.measured if name not in _WORDS}
    if structure.roles.get(SCAN_DAY, Role.BLANK) is not Role.BLANK:
        unwanted.add("scan_date")
    telling = [k for k, role in structure.roles.items() if role in (Role.LABELS, Role.NUMBER)]
    sheet = structure.sheet[[name for name in telling if name not in unwanted]]
    takes_part = sheet.index.isin(plan.design.sheet.index) if plan else structure.taking_part()
    samples = np.flatnonzero(takes_part)
    is_sure = np.array([Cause.LABEL not in structure.verdicts[k].causes for k in samples], bool)
    is_sure |= is_sure.sum() < len(samples) / 2  # Then it is the class that is in doubt.
    samples, sheet = samples[is_sure], sheet.iloc[samples[is_sure]]
    products = np.square(structure.distances[np.ix_(samples, samples)], dtype=float) / -2
    if plan is None:
        return Scope(structure, samples, sheet, products, np.ones((len(samples), 1)))
    own, matrix, unit = plan.design.sheet[is_sure], plan.design.matrix[is_sure], plan.design.unit
    sheet = pd.DataFrame({name: own.get(name, each) for name, each in sheet.items()}, sheet.index)
    used, tested = (*own.columns, *(unit.columns if unit else ())), [own[k] for k in plan.tested]
    units = unit.codes[is_sure] if unit else None
    return Scope(structure, samples, sheet, products, matrix, used, units, tuple(tested))
