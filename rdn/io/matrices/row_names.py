"""What the names of a matrix's rows tell: the platform, which are sums, and their faults."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rdn.arrays import Bools
from rdn.errors import InputError, listed
from rdn.io.tables.spreadsheet_damage import date_notes, repeated

# The sums that HTSeq, DEXSeq, STAR, featureCounts and people put among the genes, in any spelling.
_SUM_WORD = (
    r"(un|multi.?)?mapp(ed|ing)|unassigned.*+|(un|not.?)?(assigned|aligned|classified)|ambiguous"
    r"|no.?features?|(too.)?low.?aqual|alignment.not.unique|lib(rary)?.?size|(total|sum)s?"
    r"|(mean|average|median)s?"
)
_SIDE_WORD = r"x|n|grand|col(umn)?|of|all|uniquely|counts?|reads|htseq"
_GAP = r"[^a-z\d\n]*+"
_SUM = re.compile(
    rf"(?im)^(?!\d)(x?__\w+|_[a-z_]+|\*|{_GAP}(({_SIDE_WORD}){_GAP})*({_SUM_WORD})"
    rf"({_GAP}({_SUM_WORD}|counts?|reads|of|all))*{_GAP})$"
)


_PLATFORMS = {  # The first that fits counts.
    "array": r".*\d.*_[as]t|AFFX.*|ILMN_\d+|A_\d\d_P\d+|(TC|PSR|JUC)\w+\.[a-z]{2}(\.\d)?"
    r"|[78]\d{6}|1[0-7]\d{6}",  # Gene ST
    "methylation": r"cg\d{8}.*",
    "sequencing": r"ENS[A-Z]*[GT]\d{6}.*|FB(gn|tr)\d+|WBGene\d+",
}


def platform_of(names: Sequence[str]) -> str | None:
    """The one that most of the names belong to."""
    some = names[:: max(len(names) // 50, 1)]
    for platform, pattern in _PLATFORMS.items():
        if 2 * sum(bool(re.fullmatch(pattern, name)) for name in some) > len(some):
            return platform
    return None


def sum_rows(names: Sequence[str]) -> Bools:
    """The rows that are named as sums."""
    named = {found[0] for found in _SUM.finditer("\n".join(names))}
    return np.array([name in named for name in names], bool)


def check_genes(names: pd.Index, *, unique: bool) -> list[str]:
    """Warnings about the names. They must be `unique` wherever rows are looked up by name."""
    warnings = date_notes(names.tolist())
    if names.is_unique and "" not in names:
        return warnings
    twice = repeated(names)
    if "" in names:
        problem = f"rows without a name ({sum(names == ''):,})"
    else:
        problem = f"gene {twice[0]!r} {sum(names == twice[0])} times"
        problem += f", and also repeats {listed(twice[1:])}" if twice[1:] else ""
    if unique:
        remedy = "give each row a name of its own, or pick another column with --id-column."
        raise InputError(" ".join([f"has {problem}; {remedy}", *warnings]))
    return [*warnings, f"The matrix has {problem}. Each row is taken by itself."]
