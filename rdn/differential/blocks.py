"""A design's unit of replication, as it is asked for or written into the design."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from rdn.differential.design import AliasError, Design, Origin, Unit, make_design
from rdn.differential.formula import Formula, Term
from rdn.differential.linear_model import Units, orthonormal
from rdn.differential.syntax import Name, quoted
from rdn.errors import in_words
from rdn.io.tables.columns import check_numbers, has_labels
from rdn.structure.columns import Relation, relation
from rdn.structure.units import is_counter, unit_codes


def design_with_block(formula: Formula, sheet: pd.DataFrame, block: Sequence[str]) -> Design:
    """The `block` is one column, or the combination of several."""
    design = make_design(formula.without(Term(tuple(map(Name, block)))), sheet)
    return with_unit(design, sheet[list(block)], Origin.ASKED)


def design_with_written_unit(
    formula: Formula, sheet: pd.DataFrame, asked: Collection[str]
) -> Design:
    """A term that holds the units of another is the block, as it leaves no valid test otherwise."""
    terms = _nested_terms(formula, sheet, asked)
    for term in sorted(terms, key=lambda term: -unit_codes(sheet[term.columns]).max()):
        with suppress(AliasError):
            design = make_design(formula.without(term), sheet)
            return with_unit(design, sheet[term.columns], Origin.DESIGN)
    return make_design(formula, sheet)


def _nested_terms(formula: Formula, sheet: pd.DataFrame, asked: Collection[str]) -> Iterator[Term]:
    """Such as ``mouse`` beside its class, or ``disease:number`` for each disease's patients."""
    for name in formula.columns:
        own = [term for term in formula.terms if name in term.columns]
        is_labels = has_labels(sheet[name]) or name in formula.labels
        if name in asked or len(own) > 1 or not is_labels or not own[0].is_plain:
            continue
        beside = [other for other in own[0].columns if other != name]
        others = beside or [other for other in formula.columns if other != name]
        is_nested = any(relation(sheet[name], sheet[k]) is Relation.NESTED for k in others)
        is_counted = set(beside) & set(asked) and is_counter(sheet[name])
        if name not in formula.labels:
            check_numbers(sheet[name], f"write C({quoted(name)})")
        if (is_nested or is_counted) and sheet[own[0].columns].duplicated().any():
            yield own[0]


def with_unit(design: Design, labels: pd.DataFrame, origin: Origin) -> Design:
    """Units that leave nothing to vary within them are the samples themselves."""
    unit = Unit(labels.columns.tolist(), unit_codes(labels.loc[design.sheet.index]), origin)
    samples, coefficients = design.matrix.shape
    rank = unit.count + orthonormal(design.matrix, Units(unit.codes))[0].shape[1]
    if rank == samples:
        return design
    if rank == coefficients:
        raise AliasError(
            f"{in_words(unit.columns)} cannot be the unit of replication: beside the design "
            f"{design.formula.text!r}, its {unit.count} units have no replicates. To test only "
            "these very units, leave it out of the design and give --block none."
        )
    return replace(design, unit=unit)
