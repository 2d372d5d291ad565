"""Gene sets in a comparison: reading them, finding their genes in the study, and their table."""

from pathlib import Path

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Ints, Strings
from rdn.chip.genes import Genes
from rdn.differential.gene_sets import compete, findings, membership, standardized_effects
from rdn.differential.table import FDR, GeneTable
from rdn.download.go_kegg import fetch_go, fetch_kegg
from rdn.errors import InputError, counted
from rdn.false_discovery import benjamini_hochberg
from rdn.io.files import as_paths
from rdn.io.genes.annotation import read_gmt
from rdn.notes import Notes, Part, log, say
from rdn.outliers.genes.gene_ontology import load_ontology
from rdn.paths import StrPath
from rdn.structure.dataset import Dataset
from rdn.workflows.compare.genes import representatives
from rdn.workflows.gene_functions import gene_names, unused_name
from rdn.workflows.outcome import Outcome

_COLUMNS = ["set", "contrast", "NGenes", "Direction", "logFC", "P.Value", "adj.P.Val"]
_COLUMNS += ["finding", "genes"]
_FEWEST, _MOST = 5, 1000  # tested genes in a set
_LEAST_MATCH = 0.25  # of the file's genes or the study's. Distant species share some symbols.
_HUMAN = {"go": "human", "kegg": "hsa"}


def compare_sets(data: Dataset, found: GeneTable, sources: list[StrPath]) -> Outcome:
    labels, own = representatives(data)
    sets = find_sets(sources, data.genes.iloc[own])
    parts = [
        tabulate_sets(found, k, sets, labels, own) for k in range(len(found.fit.plan.contrasts))
    ]
    table = pd.concat([each for each in parts if len(each)] or parts, ignore_index=True)
    _tell_of(table, len(sets), data.notes)

    def add_to(annotated: AnnotatedMatrix, rows: Ints) -> None:
        """A set's members are all its genes, whether or not they are detected."""
        names = pd.Categorical(list(sets)).repeat(list(map(len, sets.values())))
        genes = pd.Categorical(annotated.var_names)[rows[own][np.concatenate([*sets.values()])]]
        annotated.uns["gene_sets"] = table
        annotated.uns["gene_set_members"] = pd.DataFrame({"set": names, "var_name": genes})

    return Outcome({"gene_sets.tsv": table}, add_to, {"gene_sets": [Path(k).name for k in sources]})


def check_sets(sources: list[StrPath], genes: Genes | None) -> None:
    """Refuse sets that do not fit a chip's `genes`, before its arrays are fitted."""
    if genes is None:
        raise InputError("--gene-sets needs gene names; give a table of them with --annotation")
    find_sets(sources, pd.DataFrame({"symbol": genes.symbol, "entrez": genes.entrez}))


def find_sets(sources: list[StrPath], genes: pd.DataFrame) -> dict[str, Ints]:
    """Each set's places among the `genes`, which are as `gene_names` takes them."""
    is_named = genes.ne("").any(axis=None)
    names = gene_names(genes if is_named else genes[[]])
    places = {name.upper(): place for place, each in enumerate(names) for name in each}
    found: dict[str, Ints] = {}
    for source in dict.fromkeys(sources):
        sets = _read(source, [each[0] for each in names if each])
        listed = set().union(*sets.values())
        matched = len({places[name] for name in listed & places.keys()})
        if matched < _LEAST_MATCH * min(len(listed), len(set(places.values()))):
            example = next(each for each in names if each and each[0].upper() not in listed)
            raise InputError(
                f"{source}: the study has {matched:,} of its {len(listed):,} genes. The sets have "
                f"names such as {max(listed - places.keys())}, and the study has names such as "
                f"{example[0]}. Take sets of the study's species, or give the rows' symbols and "
                "Entrez ids with --annotation."
            )
        for name, members in sets.items():
            own = np.array(sorted({places[each] for each in members if each in places}), np.intp)
            found[unused_name(name, found, source)] = own
    if not any(len(each) >= _FEWEST for each in found.values()):
        raise InputError(f"no gene set has {_FEWEST} or more of the study's genes")
    return found


def _read(source: StrPath, symbols: list[str]) -> dict[str, set[str]]:
    """A file, or go or kegg, which a colon and a species may follow."""
    kind, _, species = source.lower().partition(":") if isinstance(source, str) else ("", "", "")
    if kind not in _HUMAN:
        return read_gmt(as_paths(source)[0])
    if not species:
        if 2 * sum(map(str.isupper, symbols)) < len(symbols):
            raise InputError(
                f"the genes do not have human symbols, so {kind} needs the species, as in "
                "--gene-sets go:mouse or --gene-sets kegg:mmu"
            )
        species = _HUMAN[kind]
        log.info("The gene sets are those of %s:%s.", kind, species)
    if kind == "kegg":
        return fetch_kegg(species)
    return load_ontology(*fetch_go(species), electronic=True).gene_sets()


def tabulate_sets(
    found: GeneTable, number: int, sets: dict[str, Ints], labels: Strings, rows: Ints
) -> pd.DataFrame:
    """The rows for one contrast, the best first. The genes are those with an adjusted p-value."""
    contrast = found.fit.plan.contrasts[number].label
    genes = found.table[found.table["contrast"] == contrast].reindex(rows)
    tested = np.flatnonzero(genes["adj.P.Val"].notna())
    members = membership(list(sets.values()), len(rows))[:, tested]
    sizes = np.diff(members.indptr)
    kept = np.flatnonzero((sizes >= _FEWEST) & (sizes <= min(_MOST, len(tested) / 2)))
    if not len(kept):
        return pd.DataFrame(columns=_COLUMNS)
    members, sizes, labels = members[kept], sizes[kept], labels[tested].astype(object)
    tests = compete(*standardized_effects(found.fit, number, rows[tested]), members)
    changes = members @ genes["logFC"].to_numpy()[tested] / sizes
    ways = np.where(np.isnan(changes), "Mixed", np.where(tests.scores[:, 0] > 0, "Up", "Down"))
    columns = {
        "set": np.array(list(sets), object)[kept],
        "contrast": contrast,
        "NGenes": sizes,
        "Direction": ways,
        "logFC": changes,
        "P.Value": tests.p_values,
        "adj.P.Val": benjamini_hochberg(tests.p_values),
    }
    table = pd.DataFrame(columns).sort_values("P.Value", kind="stable")
    drivers = [tests.drivers[each] for each in table.index]
    table["finding"] = findings(membership(drivers, len(tested)))
    return table.assign(genes=[",".join(labels[each]) for each in drivers])


def _tell_of(table: pd.DataFrame, given: int, notes: Notes) -> None:
    rule = f"from {_FEWEST} to {_MOST:,} of the genes that have an adjusted p-value"
    if table.empty:
        notes.warn(f"No gene set is tested, since none has {rule}, and at most half of them.")
    elif left := given - table["set"].nunique():
        notes.tell(
            f"A gene set is tested if it has {rule}, which leaves out {left:,} of {given:,}."
        )
    for contrast, part in table.groupby("contrast", sort=False):
        hits = part[part["adj.P.Val"] < FDR]
        distinct = f", in {counted(hits['finding'].nunique(), 'finding')}" if len(hits) else ""
        counts = f"{len(hits):,} of {counted(len(part), 'gene set')}"
        say(Part.ANSWER, f"{contrast}: {counts} at {FDR:.0%} FDR{distinct}.")
