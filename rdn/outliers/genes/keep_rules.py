"""Which outlier genes to keep: those whose outlying values show a sign of being biology."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from rdn.arrays import Bools, Floats, Ints, blocks
from rdn.compute.workers import Workers
from rdn.options.genes import GeneOptions, KeepRules
from rdn.sorted_rows import MIN_VALUES, SortedRows
from rdn.structure.distances import centred

if TYPE_CHECKING:
    from rdn.outliers.genes.gene_ontology import GeneOntology

_CHANCE = 0.05
# A second state has three samples or more, and is either that share of its cells or that many.
_STATE_LEAST, _STATE_SHARE, _STATE_ENOUGH = 3, 0.15, 7
_PILED_UP = 0.4  # of the way from dim to bright genes; symmetric levels have their median at 0.5
_OFF = 1 / 3  # of the way from the background to a gene's higher level
_LEVELS_APART = 2  # standard deviations of a gene


@dataclass(frozen=True)
class GeneFunctions:
    names: list[list[str]]  # each row's gene by its known names, best first
    ontology: "GeneOntology | None"
    pathways: dict[str, set[str]]


@dataclass(frozen=True)
class OutlierGenes:
    """The genes that one search lists."""

    rows: list[str]  # as the matrix names them
    aliases: list[list[str]]  # each one's gene, by its known names in upper case, best first
    values: Floats  # (genes, samples), without the differences between cells
    outlying: Bools  # likewise
    peers: Ints  # per gene, the values in those cells that have an outlying one
    agreeing: Ints | None  # per gene, the outlying values on which its probes agree
    levels: Floats  # the medians of genes, outlying or not


def reasons_to_keep(
    genes: OutlierGenes, functions: GeneFunctions, rules: GeneOptions, workers: Workers
) -> tuple[list[list[str]], str]:
    """Each gene's reasons, in words; and the words for a gene that has none."""
    found = {}
    # Barghash's tests also flag the ends of ordinary values, which would pass for a state.
    if not rules.barghash:
        found["two states"] = _by_states(genes)
        if genes.agreeing is not None:
            found["agreeing probes"] = _by_probes(genes.agreeing, genes.outlying.sum(axis=1))
        else:  # Only its probes could tell such a gene from a speck on a dim probe set.
            found["switched on or off"] = _by_switch(genes)
    if functions.ontology:
        found["GO similarity"] = _by_function(genes, functions.ontology, rules, workers)
    found["co-expression"] = _by_correlation(genes, rules)
    if functions.pathways:
        found["pathways"] = _by_pathway(genes, functions.pathways, rules)
    reasons = [[each[g] for each in found.values() if g in each] for g in range(len(genes.rows))]
    return reasons, f"no sign of biology (checked: {', '.join(found)})"


def _by_states(genes: OutlierGenes) -> dict[int, str]:
    is_high = genes.values > SortedRows(genes.values).median[:, None]
    high, low = ((genes.outlying & side).sum(axis=1) for side in (is_high, ~is_high))
    size, counts = np.maximum(high, low), genes.peers
    least = np.clip(_STATE_SHARE * counts, _STATE_LEAST, _STATE_ENOUGH)
    sides = np.where(high >= low, "high", "low")
    return {
        gene: f"two states: {sides[gene]} in {size[gene]} of {counts[gene]} samples"
        for gene in np.flatnonzero(size >= least).tolist()
    }


def _by_switch(genes: OutlierGenes) -> dict[int, str]:
    """The lower of a gene's two levels is about that of the genes that are off."""
    dim, middle, bright = np.nanquantile(genes.levels, [0.1, 0.5, 0.9])
    # About half of a tissue's genes are off, and pile up at the dim end unless they were filtered.
    background = middle if middle - dim < _PILED_UP * (bright - dim) else dim
    others = np.where(genes.outlying, np.nan, genes.values)
    usual = SortedRows(others).median
    # In centred data, the genes' levels differ by chance alone, and none is a background.
    has_background = bright - dim > _LEVELS_APART * np.nanstd(others, axis=1)
    is_high, reasons = genes.values > usual[:, None], {}
    for word, side, low, high in (
        ("on", is_high, usual, np.nanmax(genes.values, axis=1)),
        ("off", ~is_high, np.nanmin(genes.values, axis=1), usual),
    ):
        count = (genes.outlying & side).sum(axis=1)
        is_off = has_background & (low - background < _OFF * (high - background))
        for gene in np.flatnonzero(is_off & (count >= 2)).tolist():
            reasons[gene] = f"switched {word} in {count[gene]} samples"
    return reasons


def _by_probes(agreeing: Ints, outliers: Ints) -> dict[int, str]:
    return {
        gene: f"its probes agree on {agreeing[gene]} of {outliers[gene]} outlying values"
        for gene in np.flatnonzero(2 * agreeing >= outliers).tolist()
    }


def _best_partners(scores: Floats, own: Ints, others: Ints) -> tuple[Ints, Floats]:
    """For each row, the column with the highest score among other genes, and that score."""
    scores[own[:, None] == others] = -1
    best = scores.argmax(axis=1)
    return best, scores[np.arange(len(best)), best]


def _by_function(
    genes: OutlierGenes, ontology: "GeneOntology", rules: KeepRules, workers: Workers
) -> dict[int, str]:
    from rdn.outliers.genes.similarity import gene_similarity  # scipy.sparse is slow to import.

    identity = np.array([ontology.find(names) for names in genes.aliases], int)
    known = np.flatnonzero(identity >= 0)
    if not len(known):
        return {}
    distinct, index = np.unique(identity[known], return_inverse=True)
    similarity = gene_similarity(ontology, distinct, rules.measure, workers)
    flags, reasons = genes.outlying[known].astype(np.float32), {}
    for piece in blocks(len(known), 1024):
        shared = flags[piece] @ flags.T
        scores = np.where(shared >= rules.shared_samples, similarity[index[piece]][:, index], -1)
        # Two probe sets of one gene are alike by definition, which shows nothing.
        best, score = _best_partners(scores, index[piece], index)
        for row in np.flatnonzero(score >= rules.similarity - 1e-6):
            reasons[int(known[piece][row])] = (
                f"GO similarity {score[row]:.2f} with {genes.rows[known[best[row]]]}, "
                f"which shares {shared[row, best[row]]:.0f} outlying samples"
            )
    return reasons


def _by_correlation(genes: OutlierGenes, rules: KeepRules) -> dict[int, str]:
    count, samples = genes.values.shape
    # Among many genes and few samples, some partner passes any fixed limit by chance.
    t = stdtrit(samples - 2, 1 - _CHANCE / 2 / max(count - 1, 1))
    limit = max(rules.correlation, t / np.sqrt(samples - 2 + t**2))
    names = [each[0] if each else row for row, each in zip(genes.rows, genes.aliases, strict=True)]
    identity = np.unique(names, return_inverse=True)[1]
    values, known = centred(_without_lone_extreme(genes.values).T)
    reasons = {}
    for piece in blocks(count, 512):
        sizes = np.abs(_correlations(values, known, piece)).clip(max=1)
        best, score = _best_partners(sizes, identity[piece], identity)
        for row in np.flatnonzero(score > limit):
            partner = genes.rows[best[row]]
            reasons[piece.start + int(row)] = (
                f"co-expressed with {partner} (|r| = {score[row]:.2f})"
            )
    return reasons if len(reasons) > rules.correlated_share * count else {}


def _without_lone_extreme(values: Floats) -> Floats:
    """Each gene's furthest value drawn in to its second: one sample makes no correlation."""
    deviations = values - SortedRows(values).median[:, None]
    sizes = SortedRows(np.abs(deviations))
    second = sizes.at(sizes.counts - 2)[:, None]
    return deviations.clip(-second, second)


def _correlations(values: Floats, known: Bools, piece: slice) -> Floats:
    """Pearson's, of some centred columns with all, each pair over the samples that both have."""
    products, other = values[:, piece].T @ values, np.einsum("ij,ij->j", values, values)
    own = other[piece, None]
    if not known.all():
        present, squares = known.astype(np.float32), np.square(values)
        shared = np.maximum(present[:, piece].T @ present, 1)
        own_sum, other_sum = values[:, piece].T @ present, present[:, piece].T @ values
        products -= own_sum * other_sum / shared
        products *= shared >= MIN_VALUES
        own = squares[:, piece].T @ present - own_sum**2 / shared
        other = present[:, piece].T @ squares - other_sum**2 / shared
    return products / np.sqrt(np.maximum(own * other, 1e-20))


def _by_pathway(
    genes: OutlierGenes, pathways: dict[str, set[str]], rules: KeepRules
) -> dict[int, str]:
    rows_of = defaultdict(list)
    for row, names in enumerate(genes.aliases):
        for name in names:
            rows_of[name].append(row)
    hits = {name: members & rows_of.keys() for name, members in pathways.items()}
    reasons: dict[int, str] = {}
    for name in sorted(hits, key=lambda name: len(hits[name]) / len(pathways[name])):  # Best last.
        if len(hits[name]) >= max(rules.pathway_share * len(pathways[name]) - 1e-9, 2):
            reason = f"{len(hits[name])} of the {len(pathways[name])} genes of {name} are outliers"
            reasons |= {row: reason for member in hits[name] for row in rows_of[member]}
    return reasons
