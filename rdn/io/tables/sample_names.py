"""Matching samples' names: exactly first, and loosely only where that leaves no doubt."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product, takewhile

# What a file's name, or a column named after the file, has beyond the sample's name.
_ENDINGS = re.compile(
    r"(?i)(?<=.)(\.(cel|gz|bam|sam|cram|f(ast)?q|sorted|(([a-z\d]+-)*[a-z\d]+\.)?chp)"
    r"|[._]?Aligned(\.\w+)?\.out"  # STAR
    r"|(\.(([a-z\d]+-)+|(mas5|rma|plier)[\w.]*\.)|[-_ ])signal"  # Affymetrix
    r"|\.avg_(signal|beta))+$"  # Illumina
)
# A minus that is no hyphen or dash, as in CD8-_1 and p53+/-.
_MINUS = re.compile(r"(?<![^\W_])(?<! )-|(?<! )-(?![^\W_])")
# GEO's file names add a description, and TCGA's barcodes a vial and more.
_ACCESSION = re.compile(r"gsm\d+(?=\.|$)|tcga\.\w\w\.\w{4}\.\d\d")


@lru_cache(2**16)
def plain(text: str) -> str:
    """With single spaces, and accents in one form: macOS has its own in file names."""
    return " ".join(unicodedata.normalize("NFC", text).split())


@lru_cache(2**16)
def _path(name: str) -> str:
    """Arrays of one file name in several folders are called ``folder_file``."""
    name = unicodedata.normalize("NFKC", plain(name)).replace("\u2212", "-")
    return _ENDINGS.sub("", re.sub(r"[/\\]", "_", name))


def _stem(name: str) -> str:
    return _path(re.split(r"[/\\]", name.rstrip("/\\"))[-1])


def _as_in_r(name: str) -> str:
    return re.sub(r"^x\.?(?=\d)", "", re.sub(r"[\W_]+", ".", name.lower()).strip("."))


@lru_cache(2**16)
def array_key(name: str) -> str:
    """What is left of an array's name after other tools are done with it, R above all."""
    return _as_in_r(_stem(name))


def accession_of(name: str) -> str:
    """GEO's or TCGA's name for the sample, which is the same in every study; or ""."""
    found = _ACCESSION.match(array_key(name))
    return found[0] if found else ""


_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    _path,
    _stem,
    lambda name: _stem(name).lower(),
    lambda name: _as_in_r(_path(name)),
    array_key,
    lambda name: str(int(name)) if name.isdecimal() else "",  # A spreadsheet makes 7 of 007.
    accession_of,
)


def find_names(names: Sequence[str], listed: Sequence[str]) -> list[list[int]]:
    """For each of `names`, the places in `listed` that match it most closely; there may be none."""
    return _search(names, listed)[0]


def name_finder(listed: Sequence[str]) -> Callable[[str], list[int]]:
    """As `find_names`, for one name at a time."""
    return lambda name: find_names([name], listed)[0]


def closeness(names: Sequence[str], listed: Sequence[str]) -> tuple[int, ...]:
    """How many of `names` are found at all; how many once; and how many by each spelling."""
    found, counts = _search(names, listed)
    return sum(map(bool, found)), sum(len(places) == 1 for places in found), *counts


def _search(names: Sequence[str], listed: Sequence[str]) -> tuple[list[list[int]], list[int]]:
    found: dict[str, list[int]] = {}
    counts = []
    for spell in _SPELLINGS:
        if not (left := [name for name in dict.fromkeys(names) if name not in found]):
            break
        # Several arrays may be of one sample, but a name is never that of two arrays.
        is_shared = spell is accession_of
        taken = set() if is_shared else {place for places in found.values() for place in places}
        places = defaultdict(list)
        for place, name in enumerate(listed):
            if place not in taken and (key := spell(name)):
                places[key].append(place)
        fitting = {
            name: [n for n in places.get(spell(name), ()) if is_shared or _agree(name, listed[n])]
            for name in left
        }
        claims = Counter(place for each in fitting.values() for place in each)
        for name, each in fitting.items():
            if len(each) > 1 or (each and (is_shared or claims[each[0]] == 1)):
                found[name] = each
        counts.append(len(found))
    if not found and (paired := _by_what_differs(names, listed)):
        return paired, counts
    return [found.get(name, []) for name in names], counts


def _agree(first: str, second: str) -> bool:
    """``CD8+`` is neither ``CD8-`` nor ``CD8``. It can be ``CD8.``, as R spells it."""
    if first == second:
        return True
    # Genotypes such as fl/fl and wt/fl are no paths.
    have_slashes = all("/" in name and not _ENDINGS.search(name) for name in (first, second))
    if have_slashes and _as_in_r(first) != _as_in_r(second):
        return False
    pairs = zip(_signs(first), _signs(second), strict=False)
    return all(ours == theirs or "." in (ours, theirs) for ours, theirs in pairs)


def _signs(name: str) -> list[str]:
    """The signs between each two letters, or else R's dot. Last first, as folders may lead."""
    gaps = re.split(r"[^\W_]", _MINUS.sub("~", _path(name)))
    return [re.sub("[^+~<>]", "", gap) or ("." if "." in gap else "") for gap in reversed(gaps)]


def _by_what_differs(names: Sequence[str], listed: Sequence[str]) -> list[list[int]]:
    """All on one side may add the same, as ``star/A/hits.bam`` and ``A_count`` do to ``A``.

    That must account for every name of the shorter list.
    """
    ours, theirs = ([_words(name) for name in side] for side in (names, listed))
    pairs = [(cut, theirs) for cut in _shortened(ours)] + [(ours, c) for c in _shortened(theirs)]
    for wanted, known in pairs:
        places = {words: [place] for place, words in enumerate(known)}
        are_distinct = len(places) == len(known) and len(set(wanted)) == len(wanted)
        if are_distinct and len(places.keys() & wanted) == min(len(wanted), len(known)):
            return [places.get(words, []) for words in wanted]
    return []


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+|\+", _path(name).lower()))


def _shortened(names: list[tuple[str, ...]]) -> list[list[tuple[str, ...]]]:
    """Each way to cut off words that all names start or end with. Bare numbers are no names."""
    if len(names) < 2:
        return []
    before, after = (_shared([words[::step] for words in names]) for step in (1, -1))
    cuts = (
        [words[start : len(words) - end] for words in names]
        for start, end in product(range(before + 1), range(after + 1))
        if start or end
    )
    signs = Counter(names[0])["+"]
    return [
        cut
        for cut in cuts
        if cut[0].count("+") == signs and not all("".join(words).isdecimal() for words in cut)
    ]


def _shared(names: list[tuple[str, ...]]) -> int:
    """How many words all names start with."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))
