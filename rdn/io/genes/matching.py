"""Joining two lists of genes whose ids may differ in their versions."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rdn.arrays import Ints
from rdn.errors import InputError

# Only in these ids is a last number a version. AC000061.1 and AC000061.2 are different genes.
_VERSIONED = re.compile(
    r"(?:gene:|transcript:)?(ENS[A-Z]*\d{6,}|[NXY][MRP]_\d+|uc\d{3}[a-z]{3}|Solyc\d+g\d+)"
    r"(?:\.\d+(?:_\d+)?)?(_PAR_Y)?(?:[|_.][A-Za-z].*)?"  # A symbol, _at or a build may follow.
    r"|((?:TC|PSR|JUC)\w+)\.[a-z]{2}\d*(?:\.\d+)?"
    r"|([A-Z][A-Za-z]+\.?\d+[Gg]\d{5,})\.[A-Za-z]+\d[\w.]*"  # plants: Potri.001G000100.v4.1
)


def unversioned(name: str) -> str:
    """``ENSG00000141510.18_5`` and ``TC01000001.hg.1`` without their version and genome build."""
    found = _VERSIONED.fullmatch(name)
    return "".join(found.groups("")) if found else name


def find_genes(wanted: Sequence[str], known: Sequence[str]) -> Ints:
    """The place in `known` of each of `wanted`, or -1.

    Exact names come first. Then versions are ignored, and then case, where that leaves one gene.
    """
    first = {name: place for place, name in reversed(list(enumerate(known)))}
    places = np.array([first.get(name, -1) for name in wanted], np.intp)
    for key in (unversioned, lambda name: unversioned(name).upper()):
        if (places >= 0).all():
            break
        alike = defaultdict(list)
        for name, place in first.items():
            alike[key(name)].append(place)
        for index in np.flatnonzero(places < 0).tolist():
            if len(found := alike[key(wanted[index])]) == 1:
                places[index] = found[0]
    return places


def match_genes(wanted: Sequence[str], known: Sequence[str], *, source: object) -> Ints:
    """As `find_genes`, where `source` lists the `known` and is meant to cover the `wanted`."""
    places = find_genes(wanted, known)
    matched = int((places >= 0).sum())
    if 2 * matched >= min(len(wanted), len(known)) and matched:
        return places
    lacking = next((name for name, place in zip(wanted, places, strict=True) if place < 0), "")
    used = set(places.tolist())
    spare = next((name for place, name in enumerate(known) if name and place not in used), "")
    # The few that match may do so by chance: 1294_at is another gene in Brainarray's layouts.
    share = f"only {matched:,} of the {len(wanted):,}" if matched else "none of the"
    raise InputError(
        f"{source}: has {share} genes: it has names such as {spare}, and lacks {lacking}"
    )
