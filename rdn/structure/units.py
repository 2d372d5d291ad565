"""The unit of replication: a column, such as the donor's, whose arrays are not independent.

Such a column is nested in what is compared, and arrays that share its label are more alike, given
the design, than chance allows. But a column that only spells out the cells of a factorial study,
as ``Group`` does for genotype and treatment, is no unit. A column that is crossed with what is
compared, as a pair or a batch is, makes no test invalid, and is left to the advice.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from rdn.arrays import Floats, Ints
from rdn.io.tables.columns import Column, has_labels, shown
from rdn.structure.association import basis
from rdn.structure.columns import Relation, combined, relation
from rdn.structure.describe import SCAN_DAY
from rdn.structure.distances import centred, some_genes

_LEVEL = 0.01  # how often a nested column of no effect is taken, which costs only power
_BEYOND_DOUBT = 1e-4
_CLEAR_SHARE = 0.2
_FEW_STEPS = 4


class _Likeness(NamedTuple):
    p_value: float = 1
    share: float = 0  # of the residual variance that a column explains, beyond chance


def unit_codes(columns: pd.DataFrame) -> Ints:
    """A number for each unit. A sample that lacks a label is a unit of its own."""
    codes = np.array([_codes(column) for _, column in columns.items()])
    return np.unique(codes, axis=1, return_inverse=True)[1].ravel()


def _codes(column: Column) -> Ints:
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def is_counter(column: Column) -> bool:
    """Whether the labels only count, as 1, 2, 3 or rep A, rep B do."""
    found = [
        re.fullmatch(r"(.*?)0*(\d+|(?<![a-z])[a-z])", shown(label).lower())
        for label in column.dropna().unique()
    ]
    parts = [each.groups() for each in found if each]
    ends, count = {end for _, end in parts}, len(found)
    counts = ends in ({str(n + 1) for n in range(count)}, set(ascii_lowercase[:count]))
    return counts and len({start for start, _ in parts}) == 1


def find_unit(
    values: Floats,
    design: Floats,
    sheet: pd.DataFrame,
    compared: Sequence[Column],
    measured: Collection[str] = (),
) -> tuple[str, ...]:
    """The column of a typed `sheet` that is the unit, for a design with the columns `compared`.

    If there is none, it can be two: a group, and the number of each of its patients. Of the
    columns that rdn `measured`, only the scan day plays a part, and never as the unit.
    """
    sheet = sheet.drop(columns=[name for name in measured if name != SCAN_DAY])
    columns = {str(name): column for name, column in sheet.items() if _repeats(column)}
    values = centred(values[:, some_genes(values.shape[1])])[0].astype(float)
    found = {}
    for name, column in columns.items():
        others = [each for each in columns.values() if each is not column]
        parents = [each for each in compared if name not in measured and _is_nested(column, each)]
        if parents and not any(_spells_cells(values, column, each, others) for each in parents):
            likeness = min(_likenesses(values, design, column, others))
            if likeness.p_value < _LEVEL:
                found[name] = likeness.share
    if not found:
        return next(_numbered_units(values, design, columns, compared), ())
    # Of columns that say the same, a mouse's name is taken before its weight.
    best, *rest = sorted(found, key=lambda k: (-round(found[k], 6), not has_labels(columns[k])))
    for name in rest:  # Mice of one litter can be alike in their turn.
        wider, finer = columns[name], columns[best]
        if relation(wider, finer) is Relation.COARSER:
            best = name if _likeness(values, design, wider, finer).p_value < _LEVEL else best
    return (best,)


def _numbered_units(
    values: Floats, design: Floats, columns: dict[str, Column], compared: Sequence[Column]
) -> Iterator[tuple[str, str]]:
    """No column of the sheet vouches for these, so the values must leave no doubt."""
    groups = [each for each in compared if has_labels(each) and each.name in columns]
    counters = [each for each in columns.values() if each.nunique() > 2 and is_counter(each)]
    for group, counter in product(groups, counters):
        if relation(counter, group) is Relation.CROSSED:
            units = pd.Series(unit_codes(pd.concat([group, counter], axis=1)), group.index)
            found = _likeness(values, np.hstack([design, _coded(counter)]), units)
            if found.p_value < _BEYOND_DOUBT and not _spells_cells(values, units, group, [counter]):
                yield str(group.name), str(counter.name)


def _repeats(column: Column) -> bool:
    """Numbers can repeat by accident, so most of them must."""
    sizes = column.value_counts()
    least = 1 if has_labels(column) else len(column) / 2
    return column.nunique() > 1 and sizes[sizes > 1].sum() > least


def _is_nested(column: Column, compared: Column) -> bool:
    if not has_labels(compared):
        found = relation(column, compared)
        is_same = found is Relation.SAME and not _names_steps(column, compared)
        return is_same or found is Relation.NESTED
    levels = compared.cat.codes.to_numpy()
    units, levels = np.unique([_codes(column), levels], axis=1)
    units, levels = units[levels >= 0], levels[levels >= 0]
    return len(set(units)) == len(units) and np.unique(levels, return_counts=True)[1].min() > 1


def _names_steps(column: Column, numbers: Column) -> bool:
    """Whether labels that match `numbers` one to one are those of doses or times, not of donors.

    The replicates of a dose are alike wherever a gene's response bends, yet they are independent.
    """
    pairs = pd.concat([column, numbers], axis=1).dropna().drop_duplicates().to_numpy(object)
    spelled = sum(shown(number) in shown(label) for label, number in pairs)
    return len(pairs) <= _FEW_STEPS or spelled >= len(pairs) - 1  # 0 may be called control.


def _spells_cells(values: Floats, column: Column, parent: Column, others: list[Column]) -> bool:
    """Whether the column is its `parent` combined with others that have an effect of their own.

    A few cells cannot show such an effect, so labels that mean something are taken to have one.
    Numbers and dates may only mark the patients of each group, and must show it.
    """
    parts = [
        each
        for each in others
        if relation(column, each) is Relation.NESTED and relation(each, parent) is Relation.CROSSED
    ]
    parts = [each for each in parts if _has_meaning(each) or _shows(values, each, parent, column)]
    if len(parts) > 1:
        parts.append(pd.Series(combined(pd.concat(parts, axis=1)), column.index))
    for part in parts:
        cells = pd.DataFrame({"parent": parent, "part": part, "label": column})
        cells = cells.dropna().drop_duplicates()
        is_shared = cells["part"].duplicated(keep=False)
        if not cells[["parent", "part"]].duplicated().any() and is_shared.mean() > 0.5:
            return True
    return False


def _has_meaning(column: Column) -> bool:
    return not is_counter(column) and not re.match(r"\d{4}-\d\d", shown(column.dropna().iloc[0]))


def _shows(values: Floats, column: Column, parent: Column, cells: Column) -> bool:
    """Whether a column has an effect beyond what cells of unequal size can feign."""
    found = _likeness(values, _coded(parent), column, cells)
    return found.p_value < _LEVEL and found.share > _CLEAR_SHARE


def _likenesses(
    values: Floats, design: Floats, column: Column, others: list[Column]
) -> Iterator[_Likeness]:
    """A column that varies within units, such as the tissue, can hide their arrays' likeness."""
    plain = _likeness(values, design, column)
    yield plain
    for other in others if plain.p_value >= _LEVEL else ():
        if relation(column, other) is Relation.CROSSED:
            found = _likeness(values, np.hstack([design, _coded(other)]), column)
            yield found._replace(p_value=found.p_value * len(others))


def _likeness(
    values: Floats, base: Floats, column: Column, finer: "Column | None" = None
) -> _Likeness:
    """The F-test of a column beyond the `base`, pooled over genes of equal variance.

    The rest is all other variance, or only that between the labels of a `finer` column. Genes vary
    together, so they count as fewer (Box 1954, with the estimate of Bai and Saranadasa 1996).
    """
    given = basis(base)
    own = basis(_coded(column), given)
    rest = basis(np.eye(len(base)) if finer is None else _coded(finer), np.hstack([given, own]))
    first, second = own.shape[1], rest.shape[1]
    effects = np.hstack([own, rest]).T @ values
    lengths = np.linalg.norm(effects, axis=0)
    effects = effects[:, lengths > 1e-5] / lengths[lengths > 1e-5]
    if not (first and second and effects.size):
        return _Likeness()
    products, size = effects @ effects.T / effects.shape[1], first + second
    share = products.diagonal()[:first].sum()
    unevenness = (np.square(products).sum() - 1 / size) * size**2 / ((size - 1) * (size + 2))
    genes = 1 / max(unevenness, 1 / effects.shape[1])
    f = share / first / (max(1 - share, 1e-12) / second)
    return _Likeness(fdtrc(genes * first, genes * second, f), 1 - (1 - share) * size / second)


def _coded(column: Column) -> Floats:
    codes = _codes(column)
    return np.eye(codes.max() + 1)[codes]
