"""Reading what goes with the matrix: covariates, gene models, symbols and candidates."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Ints
from rdn.errors import InputError, listed
from rdn.io.genes.annotation import SEVERAL
from rdn.io.genes.candidates import read_candidates
from rdn.io.genes.gtf import read_gtf, read_lengths
from rdn.io.genes.matching import find_genes, match_genes
from rdn.io.tables.sample_names import name_finder
from rdn.io.tables.sample_sheet import require_column, spelling_notes
from rdn.notes import Notes
from rdn.outliers.aberrant.preparation import MAX_MISSING, Preparation, in_rows
from rdn.paths import StrPath
from rdn.structure.dataset import Dataset


@dataclass(frozen=True)
class Candidates:
    table: pd.DataFrame  # "candidate" as written, and the places of its "sample" and "gene" (or -1)
    is_panel: bool

    def among(self, genes: int, samples: int) -> Bools:
        """The candidates among the first `genes`, as (genes, samples)."""
        chosen = np.zeros((genes, samples), np.bool_)
        inside = self.table[self.table["gene"].between(0, genes - 1)]
        chosen[inside["gene"], inside["sample"]] = True
        return chosen


def samples_of(data: Dataset, chosen: Bools, covariates: Iterable[str]) -> Dataset:
    """The `chosen` samples' values and layers, with a sheet that holds their covariates."""
    sheet = data.sheet.join(data.qc.drop(columns=data.sheet.columns, errors="ignore"))[chosen]
    for name in covariates:
        if sheet.columns.empty:
            raise InputError(f"covariate {name} needs a sample sheet; give it with --samples")
        labels = require_column(sheet, name)
        data.notes.tell(*spelling_notes(sheet, name))
        if "" in labels:
            raise InputError(f"sample {sheet.index[labels.index('')]} has no {name}")
    return replace(
        data,
        original=data.original if chosen.all() else data.original.loc[:, chosen],
        sheet=sheet,
        layer=lambda name: None if (found := data.layer(name)) is None else found[chosen],
    )


def rows_for_fit(data: Dataset, fit: Preparation) -> tuple[Ints, dict[str, str]]:
    """The rows of a saved fit's genes, and why each of the data's other genes is not tested."""
    given = data.original.index.tolist()
    rows = match_genes(fit.genes, given, source="the matrix")
    lacking = pd.DataFrame(in_rows(data.original.to_numpy(), rows), fit.genes, data.names).isna()
    if (share := lacking[worst := lacking.mean().idxmax()].mean()) > MAX_MISSING:
        example = lacking[worst].idxmax()
        raise InputError(f"{worst} lacks {share:.0%} of the fit's genes, such as {example}")
    if data.kind != fit.kind:
        raise InputError(
            f"the fit is of {fit.kind} data, but these look like {data.kind}; see --data"
        )
    others = [given[row] for row in np.setdiff1d(np.arange(len(given)), rows)]
    reasons = [*fit.untested.values(), "it is not in the saved fit"]
    known = find_genes(others, list(fit.untested))
    return rows, {gene: reasons[place] for gene, place in zip(others, known, strict=True)}


def gene_models_for(
    genes: list[str], gtf: StrPath | None, lengths: StrPath | None
) -> pd.DataFrame | None:
    if not (source := gtf or lengths):
        return None
    models = read_gtf(source) if gtf else read_lengths(source)
    places = match_genes(genes, models.index.tolist(), source=source)
    return models.reset_index(drop=True).reindex(places).set_axis(genes)


def symbols_for(genes: list[str], data: Dataset) -> list[str] | None:
    if data.symbols is None:
        return None
    own = [*data.symbols, ""]
    return [own[place] for place in find_genes(genes, data.original.index.tolist())]


def match_candidates(
    source: StrPath | pd.DataFrame,
    samples: list[str],
    genes: list[str],
    symbols: list[str] | None,
    notes: Notes,
) -> Candidates:
    """A candidate is a row's name, or else the symbol of any number of rows."""
    pairs, find = list(dict.fromkeys(read_candidates(source))), name_finder(samples)
    owners: dict[str | None, list[int]] = {None: list(range(len(samples)))}
    named = dict.fromkeys(sample for sample, _ in pairs if sample is not None)
    owners |= {name: found for name in named if len(found := find(name)) == 1}
    # A laboratory's list names other patients too.
    if strangers := [name for name in named if name not in owners]:
        notes.tell(f"Candidates of samples not in the matrix are skipped: {listed(strangers, 10)}.")
    by_symbol = defaultdict(list)
    for row, cell in enumerate(symbols or ()):
        for symbol in cell.upper().split(SEVERAL):
            by_symbol[symbol].append(row)
    wanted = list(dict.fromkeys(gene for _, gene in pairs))
    rows = {
        gene: [place] if place >= 0 else by_symbol.get(gene.upper(), [-1])
        for gene, place in zip(wanted, find_genes(wanted, genes).tolist(), strict=True)
    }
    cells = [
        (gene, column, row)
        for sample, gene in pairs
        for column in owners.get(sample, ())
        for row in rows[gene]
    ]
    table = pd.DataFrame(cells, columns=["candidate", "sample", "gene"])
    return Candidates(table.astype({"sample": int, "gene": int}), is_panel=not named)
