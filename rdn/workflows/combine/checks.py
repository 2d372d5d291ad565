"""Whether the studies may be pooled: each array once, and changes of one kind."""

from itertools import combinations

import numpy as np
import pandas as pd

from rdn.differential.table import Scale
from rdn.errors import InputError, listed
from rdn.io.tables.sample_names import accession_of, find_names
from rdn.notes import Notes
from rdn.structure.fingerprints import likeness
from rdn.workflows.combine.studies import ComparedStudy

# One array, normalized twice by one method, lies above the first. After two different methods it
# may lie as low as the second, where the replicates of a study can lie too.
_SAME, _ALIKE = 0.72, 0.4


def check_arrays(studies: list[ComparedStudy], tables: list[pd.DataFrame], notes: Notes) -> None:
    """Refuse an array that is in two studies. `tables` has their rows, by the genes' places."""
    prints = list(map(_fingerprints_by_gene, studies, tables))
    for (one, own), (other, their) in combinations(zip(studies, prints, strict=True), 2):
        genes = own.index.intersection(their.index).sort_values()
        alike = likeness(own.loc[genes].to_numpy().T, their.loc[genes].to_numpy().T)
        files = one.checksums.keys() & other.checksums
        same = {(one.checksums[key], other.checksums[key]) for key in files}
        # Replicates can be as alike as a file and its copy in another format, but are two scans.
        first, second = one.scan_times[:, None], other.scan_times
        is_same = (alike > _SAME) & ((first == second) | (first == "") | (second == ""))
        same |= {(own.columns[i], their.columns[j]) for i, j in np.argwhere(is_same)}
        if same:
            pairs = [a if a == b else f"{a} (there {b})" for a, b in sorted(same)]
            raise InputError(
                f"{one.name} has arrays that are also in {other.name}, and would count twice: "
                f"{listed(pairs, 10)}. Run rdn compare again on one of the two, with --exclude."
            )
        close = ((own.columns[i], their.columns[j]) for i, j in np.argwhere(alike > _ALIKE))
        namesakes = {a for a, b in close if find_names([a], [b])[0]}
        # Another method may leave no likeness, but an accession is seldom shared by chance.
        accessions = set(map(accession_of, their.columns)) - {""}
        namesakes |= {name for name in own.columns if accession_of(name) in accessions}
        if namesakes:
            notes.warn(
                f"{one.name} and {other.name} both have {listed(sorted(namesakes), 10)}. If an "
                "array is the same, leave it out of one with rdn compare --exclude."
            )


def _fingerprints_by_gene(study: ComparedStudy, table: pd.DataFrame) -> pd.DataFrame:
    rows = table.row[table.row.isin(study.fingerprints.index)]
    return study.fingerprints.loc[rows].set_axis(rows.index)


def check_scales(studies: list[ComparedStudy], notes: Notes) -> None:
    def apart(marks: list[bool]) -> str:
        """The names of the marked studies, unless all are."""
        names = [study.name for study, is_marked in zip(studies, marks, strict=True) if is_marked]
        return "" if all(marks) else listed(names, 10)

    contents = [study.record.content for study in studies]
    if names := apart([each["kind"] == "methylation" for each in contents]):
        raise InputError(f"{names}: differences of beta values cannot be pooled with log2 changes")
    if names := apart([study.contrast["kind"] == "slope" for study in studies]):
        raise InputError(f"{names}: a slope cannot be pooled with a difference between groups")
    if names := apart([each["settings"]["scale"] != Scale.SIGNAL for each in contents]):
        notes.warn(
            f"The changes of {names} are not on the signal scale, as the others are. RMA and its "
            "like compress changes, so the pooled logFC lies between the two scales and I2 is too "
            "high. The test stays valid."
        )
