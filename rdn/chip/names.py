"""What chips and their packages are called, and which types can stand in for each other."""

import re
from pathlib import Path

# Text CDFs that call their chip by an internal code.
_CDF_NAMES = {"3101_a03": "Hu6800", "EColiGenome": "Ecoli"}

# Chips that another chip's files serve, by `key`. HG-U133A_tag only adds a few controls.
_ALIASES = {
    "hgu133atag": "hgu133a",
    "u133x3pa520049": "u133x3p",
    "clariomdmouse": "mta10",
    "clariomdrat": "rta10",
}

# Chips whose genes are in a package of another name, or of a chip with the same probe sets.
_GENE_PACKAGES = {"xenopuslaevis": "xlaevis", "u133aaofav2": "hthgu133a", "primeview": "hgu219"}
# The parts that dots separate in the name of a pd.* package, and the revision that ends some.
_DESIGN_NAMES = (
    r"([a-z]+)(\d)(\d)(st)",
    r"([hmr]ta)(\d)(\d)",
    r"(mirna)([2-9])(\d)",
    r"(clariom)([sd])([a-z]+?)(ht)?",
)
_REVISIONS = {r"huex10st": "v2", r"(mo|ra)ex10st|(hu|mo|ra)gene1\dst": "v1"}

_U95_PAIR = {"hgu95a", "hgu95av2"}
_ONLY_U95A = """
    119_at 1215_at 1216_at 124_i_at 125_r_at 127_at 1301_s_at 1302_s_at 132_at 1429_at 1502_s_at
    1829_at 1864_at 1889_s_at 1982_s_at 36969_at 383_at 397_at 412_s_at 426_at 439_at 787_at
    788_s_at 972_s_at 985_s_at 997_at
"""
_ONLY_U95AV2 = """
    160020_at 160021_r_at 160022_at 160023_at 160024_at 160025_at 160026_at 160027_s_at 160028_s_at
    160029_at 160030_at 160031_at 160032_at 160033_s_at 160034_s_at 160035_at 160036_at 160037_at
    160038_s_at 160039_at 160040_at 160041_at 160042_s_at 160043_at 160044_g_at
"""
U95_UNSHARED_SETS = frozenset((_ONLY_U95A + _ONLY_U95AV2).split())


# Brainarray's Entrez genes that have probes in the cells of HG-U95Av2's own sets.
_ONLY_U95AV2_GENES = """
    50 1001 1087 1436 1908 2176 2690 3216 3482 3570 3630 4323 4324 4603 5241 5579 5596 5613 5979
    7039 7472 7515 8558 26469
"""

_GROUPING = re.compile(
    r"(ag|at|bt|ce|cf|dm|dr|gg|hs|md|mmu?|oa|os|pt|rn|sc|sp|ss|xl)"
    r"(entrezg|ens[egt]|refseq|ug|(vega|gencode|tair|aceview)[egt]|mirbase[fg])$"
)
_OTHER_KINDS = {
    "SNP": r"mapping\d+k|genomewide|atsnptil|centurion|cytoscan|cytogenetics|oncoscan"
    r"|axiom|dmet|mousediv|^ax\d{5}",
    "tiling": r"tiling|prompr|^encode|chrom2122|^[a-z]{2}\d\db(m[fr]?v\d|p\d\d[fr])",
    "resequencing": r"^mitochip|^citmit|reseq",
}


def key(chip_type: str) -> str:
    """A type as its packages spell it. The revisions of an ST array share their layout."""
    return re.sub(r"(?<=st)(v\d|ta1)$", "", re.sub(r"[^a-z0-9]", "", chip_type.lower()))


def base_key(chip_type: str) -> str:
    """The `key` of the chip of which this one is a variant, or else its own."""
    return _ALIASES.get(key(chip_type), key(chip_type))


def refusal(chip_type: str) -> str | None:
    """Why a chip cannot be used, if its name shows that it does not measure expression."""
    kinds = (kind for kind, sign in _OTHER_KINDS.items() if re.search(sign, key(chip_type)))
    return next((f"{chip_type} is a {kind} array, not an expression array" for kind in kinds), None)


def is_whole_transcript(chip_type: str) -> bool:
    """Gene and Exon ST, and their successors."""
    return bool(re.search(r"\dst$|^[hmr]ta\d|^clariom", key(chip_type)))


def grouping(name: str) -> str:
    """The species and database in the name of a Brainarray layout or package."""
    found = _GROUPING.search(re.sub("(cdf|probe|db)$", "", key(name)))
    return found[0] if found else ""


def type_from_package(package: str) -> str:
    """``hgu95av2`` for ``hgu95av2cdf``, ``pd.hg.u95av2`` and ``hgu95av2hsentrezgprobe``."""
    stem = re.sub(r"^pd\.|(cdf|probe|(transcriptcluster)?\.db)$", "", package)
    return key(stem).removesuffix(grouping(package))


def is_package_of(package: str, chip_type: str) -> bool:
    """Whether it has the vendor's layout or sequences for that chip."""
    return not grouping(package) and type_from_package(package) == key(chip_type)


def design_package(chip_type: str) -> str | None:
    """The ``pd.*`` package of a chip that has no usable ``cdf`` and ``probe`` packages."""
    name = base_key(chip_type)
    found = next(filter(None, (re.fullmatch(pattern, name) for pattern in _DESIGN_NAMES)), None)
    if not found:
        return None
    revisions = (each for pattern, each in _REVISIONS.items() if re.fullmatch(pattern, name))
    return ".".join(["pd", *filter(None, found.groups()), *revisions])


def gene_package(chip_type: str) -> str:
    name = _GENE_PACKAGES.get(base_key(chip_type), base_key(chip_type))
    return name + ("transcriptcluster.db" if is_whole_transcript(name) else ".db")


def unshared_sets(chip_type: str, custom_grouping: str) -> frozenset[str] | None:
    """The sets of a layout that are wrong for the other chip of the HG-U95A pair, if known."""
    if key(chip_type) not in _U95_PAIR:
        return frozenset()
    if not custom_grouping:
        return U95_UNSHARED_SETS
    if (key(chip_type), custom_grouping) == ("hgu95av2", "hsentrezg"):
        return frozenset(f"{gene}_at" for gene in _ONLY_U95AV2_GENES.split())
    return None


def same_type(first: str, second: str) -> bool:
    return key(first) == key(second)


def compatible(first: str, second: str) -> bool:
    """Variants of one type, or HG-U95A and HG-U95Av2, which differ in `U95_UNSHARED_SETS`."""
    return base_key(first) == base_key(second) or {key(first), key(second)} == _U95_PAIR


def u95_version(chip_type: str, probesets: list[str]) -> str:
    """For a layout of the HG-U95A pair, which of the two its sets show it to be."""
    if compatible(chip_type, "HG_U95A"):
        for version, own_sets in (("HG_U95Av2", _ONLY_U95AV2), ("HG_U95A", _ONLY_U95A)):
            if not set(own_sets.split()).isdisjoint(probesets):
                return version
    return chip_type


def type_from_cdf_name(name: str) -> str:
    return type_from_package(name) if grouping(name) else _CDF_NAMES.get(name, name)


def type_from_file_name(path: Path) -> str:
    """``HG-U95Av2`` for ``HG-U95Av2_probe_tab.gz``, ``HG-U95Av2 (1).cdf`` and the like."""
    return re.split(r"(?i)\.|[-_ ]?(?:probe|target)|\s*\(", path.name)[0] or path.stem
