"""Which probe sets measure genes, and what kind of control each of the others is."""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cache

import numpy as np

from rdn.arrays import Strings


class ProbesetType(StrEnum):
    GENE = "gene"
    BACKGROUND = "background_control"  # Probes that match no transcript, at each GC content.
    NEGATIVE = "negative_control"  # Introns of housekeeping genes.
    POSITIVE = "positive_control"  # Housekeeping genes and their exons.
    SPIKE = "spike_control"  # Added in the laboratory: hybridization, poly-A and ERCC controls.
    OTHER = "other_control"


# In both tables the first pattern that matches counts. A category is a code or, as HTA's may be,
# a phrase.
_BY_CATEGORY = {
    ProbesetType.GENE: r"main",
    ProbesetType.BACKGROUND: r"control->bgp|.*background control",
    ProbesetType.NEGATIVE: r"normgene->intron|neg_control|.*negative control",
    ProbesetType.POSITIVE: r"normgene->exon|pos_control|.*positive control",
    ProbesetType.SPIKE: r"control->affx|.*spike|ercc",
    ProbesetType.OTHER: r".*control|normgene|reporter|rescue",
}
_BY_NAME = {
    ProbesetType.GENE: r"TC\w+\.\w\w\.\d|TSUnmapped",
    ProbesetType.BACKGROUND: r"AFFX-(BkGr|Nonspecific)",
    ProbesetType.NEGATIVE: r"[HMR]TA\d?-neg-",
    ProbesetType.SPIKE: r"AFFX-(r2-|Bio[BCD]|(Cre|Dap|Lys|Phe|Thr|Trpn)X|ERCC)|ERCC(mix|-\d{5})"
    r"|spike_in-control",
    # A housekeeping gene has probe sets at its 5' end, its middle and its 3' end.
    ProbesetType.POSITIVE: r"[HMR]TA\d?-pos-|AFFX.*[-_](5|M[AB]?|3)(_[a-z])?_at",
    ProbesetType.OTHER: r"AFFX|([a-z]+-)?RPTR-|hum_alu_at",
}
_TELLING_NAME = re.compile(
    "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _BY_NAME.items()), re.IGNORECASE
)


def probeset_types(probesets: Strings, categories: Sequence[str] | None = None) -> Strings:
    """Each probe set's `ProbesetType`, by the vendor's category if it is known, or else by name."""
    stated = [_by_category(each.lower()) for each in categories or [""] * len(probesets)]
    # Where the genes are marked as such, what is left unmarked is no gene.
    genes_are_marked = 2 * stated.count(ProbesetType.GENE) > len(stated)
    default = ProbesetType.OTHER if genes_are_marked else ProbesetType.GENE
    pairs = zip(stated, probesets.tolist(), strict=True)
    return np.array([kind or _by_name(name) or default.value for kind, name in pairs], str)


@cache
def _by_category(category: str) -> str | None:
    fitting = (kind for kind, pattern in _BY_CATEGORY.items() if re.match(pattern, category))
    return next((kind.value for kind in fitting), None)


def _by_name(name: str) -> str | None:
    found = _TELLING_NAME.match(name)
    return found.lastgroup if found else None
