"""Matching the studies' rows to one list of genes: by Entrez id, or else by symbol."""

from functools import cache

import numpy as np
import pandas as pd

from rdn.errors import InputError, listed
from rdn.io.genes.annotation import SEVERAL
from rdn.io.genes.matching import unversioned
from rdn.notes import Notes
from rdn.workflows.combine.studies import ComparedStudy

_NAMES = ["symbol", "entrez"]
_LEAST_SHARED = 0.25  # Unrelated ids can coincide, as the vendor's 1000_at does with Brainarray's.


def match_rows(
    studies: list[ComparedStudy], notes: Notes
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """The genes, and each study's brightest row for each that it has, by the gene's place."""
    named = [each.rows for each in studies if any(each.rows[_NAMES].to_numpy().flat)]
    tables = [_with_names(study.rows, named) for study in studies]
    pairs = pd.concat(table[_NAMES] for table in named or tables[:1]).drop_duplicates()
    pairs = pairs[(pairs != "").all(axis=1)][::-1]  # The first study's word is the last.
    symbol_of = dict(zip(pairs.entrez, pairs.symbol, strict=True))
    entrez_of = dict(zip(pairs.symbol.str.upper(), pairs.entrez, strict=True))
    genes: dict[str, tuple[int, str, str]] = {}

    @cache
    def place_of(symbol: str, entrez: str) -> int:
        """-1 unless it is one gene. A plain matrix's `symbol` may be any kind of id."""
        if not (entrez or symbol) or SEVERAL in (entrez or symbol):
            return -1
        symbol = unversioned(symbol)
        entrez = entrez or (symbol if symbol in symbol_of else entrez_of.get(symbol.upper(), ""))
        name = symbol_of.get(entrez) or symbol or entrez
        return genes.setdefault(name.upper(), (len(genes), name, entrez))[0]

    for table in tables:
        table.index = pd.Index(list(map(place_of, table.symbol.tolist(), table.entrez.tolist())))
    tables = [table[~table.index.duplicated() & (table.index >= 0)] for table in tables]
    listing = pd.DataFrame(genes.values(), columns=["place", "gene", "entrez"])
    counts = np.bincount(np.concatenate([table.index for table in tables]))
    for study, table in zip(studies, tables, strict=True):
        is_shared = counts[table.index] > 1
        if is_shared.sum() <= _LEAST_SHARED * min(len(table), len(genes) - (~is_shared).sum()):
            own, other = listing.gene[table.index[~is_shared]], listing.gene.drop(table.index)
            raise InputError(
                f"{study.name}: shares only {is_shared.sum():,} of its {len(table):,} genes with "
                f"the other studies. It has {listed(own.tolist())}; they have "
                f"{listed(other.tolist())}. Run rdn compare again on each study that lacks symbols "
                "or Entrez ids, with a table of them as --annotation."
            )
        ids = table.entrez[is_shared & (table.entrez != "")]
        if (ids != listing.entrez[ids.index]).mean() > 0.5:
            notes.warn(
                f"{study.name} seems to be of another species. Its genes are matched by their "
                "symbols, which misses the orthologues that have other names."
            )
    return listing.drop(columns="place"), tables


def _with_names(rows: pd.DataFrame, named: list[pd.DataFrame]) -> pd.DataFrame:
    """A study without gene names takes those of another on its chip, or else its rows' names."""
    if any(rows is each for each in named):
        return rows
    for other in named:
        lent = rows.drop(columns=_NAMES).merge(other[["row", *_NAMES]].drop_duplicates("row"))
        if 2 * len(lent) > len(rows):
            return lent
    return rows.assign(symbol=rows.row)
