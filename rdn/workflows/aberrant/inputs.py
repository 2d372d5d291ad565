"""Reading what goes with the matrix: covariates, gene models, symbols and candidates."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rdn.arrays import Bools, Floats
from rdn.errors import InputError, listed
from rdn.io.genes.annotation import SEVERAL
from rdn.io.genes.candidates import read_candidates
from rdn.io.genes.gtf import read_gtf, read_lengths
from rdn.io.genes.matching import find_genes, match_genes
from rdn.io.matrices.kinds import Reading
from rdn.io.tables.sample_names import name_finder
from rdn.io.tables.sample_sheet import require_column, spelling_notes
from rdn.notes import Notes
from rdn.outliers.aberrant.preparation import MAX_MISSING, Measurements, Preparation
from rdn.paths import StrPath
from rdn.structure.dataset import Dataset


@dataclass(frozen=True)
class Candidates:
    table: pd.DataFrame  # "candidate" as written, and the places of its "sample" and "gene" (or -1)
    is_panel: bool

    def among(self, genes: int, samples: int) -> Bools:
        """(genes, samples), for the first `genes`."""
        chosen = np.zeros((genes, samples), np.bool_)
        inside = self.table[self.table["gene"].between(0, genes - 1)]
        chosen[inside["gene"], inside["sample"]] = True
        return chosen


def measurements_of(data: Dataset, chosen: Bools, covariates: Iterable[str]) -> Measurements:
    """The values of the `chosen` samples, with all that the search takes into account."""
    labels, sheet = (
        {},
        data.sheet.join(data.qc.drop(columns=data.sheet.columns, errors="ignore"))[chosen],
    )
    for name in covariates:
        if sheet.columns.empty:
            raise InputError(f"covariate {name} needs a sample sheet; give it with --samples")
        labels[name] = require_column(sheet, name)
        if "" in labels[name]:
            raise InputError(f"sample {sheet.index[labels[name].index('')]} has no {name}")
        data.notes.tell(*spelling_notes(sheet, name))
    values = data.original if chosen.all() else data.original.loc[:, chosen]

    def as_frame(matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(np.asarray(matrix, float), values.index, values.columns, copy=False)

    def layer(name: str) -> pd.DataFrame | None:
        return None if (found := data.layer(name)) is None else as_frame(found[chosen].T)

    layers, zeros = (layer("stderr"), layer("signal")), data.has_unmeasured_zeros
    return Measurements(
        as_frame(values.to_numpy()), data.kind, data.is_result, *layers, labels, zeros
    )


def reading_of(fit: Preparation) -> Reading:
    """One new sample shows too little of what its values are, so the cohort decides."""
    return Reading(fit.kind, has_unmeasured_zeros=fit.has_unmeasured_zeros)


def as_in_fit(data: Measurements, fit: Preparation) -> tuple[Measurements, dict[str, str]]:
    """With the fit's genes as its rows; and why each of its other genes is not tested."""
    given = data.values.index.tolist()
    places = match_genes(fit.genes, given, source="the matrix")
    data = data.in_order(places, fit.genes)
    if (lacking := data.values.isna().mean()).max() > MAX_MISSING:
        example = data.values[lacking.idxmax()].isna().idxmax()
        raise InputError(
            f"{lacking.idxmax()} lacks {lacking.max():.0%} of the fit's genes, such as {example}"
        )
    if data.kind != fit.kind:
        raise InputError(
            f"the fit is of {fit.kind} data, but these look like {data.kind}; see --data"
        )
    others = [given[row] for row in np.setdiff1d(np.arange(len(given)), places)]
    reasons = [*fit.untested.values(), "it is not in the saved fit"]
    known = find_genes(others, list(fit.untested))
    return data, {gene: reasons[place] for gene, place in zip(others, known, strict=True)}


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
