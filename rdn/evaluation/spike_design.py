"""Which transcripts were spiked into which arrays, and which comparisons that allows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from rdn.arrays import Floats, Ints
from rdn.errors import InputError
from rdn.io.tables.sample_sheet import find_column, match_arrays

LABEL_COLUMNS = ("group", "class", "block")


class ConcentrationStep(NamedTuple):
    """Two groups of replicates that lie one step apart."""

    first: Ints  # arrays
    second: Ints
    direction: Floats  # per spike-in: 1 if it doubles, -1 if it halves, and otherwise 0


@dataclass(frozen=True)
class SpikeDesign:
    """Arrays with equal concentrations are replicates."""

    concentrations: pd.DataFrame  # (arrays, spiked sets)
    blocks: list[str]  # per array; single arrays are compared only within a block, such as a wafer
    lowest: float  # amount above zero in the whole design, of which these arrays may be a part

    @classmethod
    def from_table(cls, table: pd.DataFrame, matrix: pd.DataFrame) -> "SpikeDesign":
        """The part for a matrix of a table with a row per array and a column per spike-in."""
        amounts = table.loc[:, table.columns.isin(matrix.index)].apply(
            pd.to_numeric, errors="coerce"
        )
        if amounts.empty:
            raise InputError("has no column named after a probe set of the matrix")
        if not ((amounts >= 0).all(axis=None) and (amounts > 0).any(axis=None)):
            raise InputError("needs a concentration of 0 or more for every array and spike-in")
        rows = match_arrays(matrix.columns, table)
        blocks = find_column(rows, "block")
        return cls(
            rows[amounts.columns].astype(float),
            blocks or [""] * len(rows),
            lowest=float(amounts[amounts > 0].min().min()),
        )

    @property
    def groups(self) -> Ints:
        return np.unique(self.concentrations.to_numpy(), axis=0, return_inverse=True)[1].ravel()

    def steps(self) -> Iterator[ConcentrationStep]:
        """Pairs of groups in which most spike-ins that differ, differ twofold."""
        amounts, groups = self.concentrations.to_numpy(), self.groups
        members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        # From nothing to the lowest amount counts as doubling.
        logs = np.log2(np.maximum(amounts, self.lowest / 2))
        for first, second in combinations(members, 2):
            change = logs[second[0]] - logs[first[0]]
            twofold = np.abs(np.abs(change) - 1) < 0.1  # Tables round 0.125 to 0.13.
            if 2 * twofold.sum() > np.count_nonzero(change):
                yield ConcentrationStep(first, second, np.sign(change) * twofold)

    def single_pairs(self, step: ConcentrationStep) -> list[tuple[int, int]]:
        pairs = product(step.first.tolist(), step.second.tolist())
        return [(a, b) for a, b in pairs if self.blocks[a] == self.blocks[b]]
