"""Finding a chip's files by its type: added by the user, in the cache, or at Bioconductor."""

from collections.abc import Collection

from rdn.cache import cache_folder
from rdn.chip import names
from rdn.chip.added import added_chip
from rdn.chip.file_roles import ChipFiles, find_chip_files
from rdn.download.bioconductor import Repository, kept_packages
from rdn.download.http import DownloadError
from rdn.errors import InputError

# Chips for which Bioconductor has no sequences, by `names.key`.
_LAYOUT_ONLY = {"u133aaofav2", "mu19ksuba", "mu19ksubb", "mu19ksubc", "mirna102xgain"}
_OWN_FILES = (
    "If you have the vendor's probe table, CDF, or PGF and CLF, give them to rdn normalize or "
    "rdn run with --chip, or store them once with rdn chips add."
)


def files_for(chip_type: str, repository: Repository, *, sequences: bool = True) -> ChipFiles:
    """Downloads only what is lacking. A layout is enough if no `sequences` are needed or exist."""
    if refusal := names.refusal(chip_type):
        raise InputError(refusal)
    if added := added_chip(chip_type):
        return find_chip_files(added.files)
    kept = kept_packages()
    packages = _own_packages(chip_type, kept)
    if not packages or (sequences and packages[-1].endswith("cdf")):
        packages = packages_for(chip_type, repository.last_listed() or _usual_packages(chip_type))
    try:
        if not (packages and kept.keys() >= set(packages)):
            packages = packages_for(chip_type, repository.index())
        paths = list(map(repository.fetch, packages))
    except DownloadError as error:
        lacking = [n for n in packages or _usual_packages(chip_type) if n not in kept_packages()]
        raise InputError(
            f"the files for {chip_type} cannot be downloaded ({error}).\n"
            f"{repository.advice(lacking)}\n"
            f"Or run 'rdn chips fetch {names.key(chip_type)}' where there is a network and copy "
            f"{cache_folder()}. {_OWN_FILES}"
        ) from None
    if not paths:
        raise InputError(f"Bioconductor has no package for {chip_type}. {_OWN_FILES}")
    try:
        return find_chip_files(paths)
    except InputError as error:
        raise InputError(f"{error}\nDelete that file, and it will be downloaded again.") from None


def added_type(chip_type: str) -> str | None:
    """The name under which files for this chip were added, if any were."""
    added = added_chip(chip_type)
    return added.chip_type if added else None


def packages_for(chip_type: str, available: Collection[str]) -> list[str]:
    """The layout's package, then that of the sequences if they are apart; none if there is none."""
    base = names.base_key(chip_type)
    return _own_packages(chip_type, available) or _own_packages(base, available)


def _own_packages(chip_type: str, available: Collection[str]) -> list[str]:
    own = [name for name in available if names.is_package_of(name, chip_type)]
    design = sorted(name for name in own if name.startswith("pd."))[-1:]
    # The cdf packages of ST arrays are unsupported by their vendor, and group probes otherwise.
    if names.is_whole_transcript(chip_type):
        return design
    layout, probes = ([name for name in own if name.endswith(end)][:1] for end in ("cdf", "probe"))
    return layout + probes if layout and (probes or not design) else design


def _usual_packages(chip_type: str) -> list[str]:
    """What Bioconductor is likely to have, for when it cannot be asked."""
    key = names.base_key(chip_type)
    if design := names.design_package(key):
        return [design]
    return [f"{key}cdf"] if key in _LAYOUT_ONLY else [f"{key}cdf", f"{key}probe"]
