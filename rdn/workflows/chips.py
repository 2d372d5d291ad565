"""What ``rdn chips`` does: list, fetch ahead, add and remove."""

from collections.abc import Iterable
from pathlib import Path

from rdn.chip import added, library, names
from rdn.chip.file_roles import find_chip_files
from rdn.chip.genes import genes_from_packages
from rdn.chip.load import read_chip
from rdn.download.accessions import accession_of, fetch_studies
from rdn.download.bioconductor import Repository, kept_packages
from rdn.errors import InputError
from rdn.io.affymetrix.cel import read_header
from rdn.io.files import as_paths
from rdn.io.find_cels import find_cels
from rdn.io.work_folder import work_folder
from rdn.notes import log
from rdn.paths import StrPath

COLUMNS = ("chip_type", "source", "gene_names", "files")


def chip_rows(available: bool) -> list[tuple[str, str, bool, str]]:
    try:
        packages = list(Repository().index() if available else kept_packages())
    except InputError as error:
        raise InputError(f"cannot read Bioconductor's list of packages ({error})") from None
    own_chips = added.added_chips()
    rows = [
        (name, "added", names.gene_package(name) in packages, " ".join(path.name for path in paths))
        for name, paths in own_chips.values()
    ]
    for key in sorted(set(map(names.type_from_package, packages)) - set(own_chips)):
        if (own := library.packages_for(key, packages)) and not names.refusal(key):
            # The pd.* packages of whole-transcript chips have gene names of their own.
            has_genes = names.is_whole_transcript(key) or names.gene_package(key) in packages
            rows.append((key, "Bioconductor", has_genes, " ".join(own)))
    return rows


def fetch(chips: StrPath | Iterable[StrPath]) -> None:
    """Download and prepare chips, given by type or by a study in any form."""
    repository = Repository(trust_last_listing=False)
    for chip_type in _types(as_paths(chips)):
        files = library.files_for(chip_type, repository)
        chip = read_chip(files, chip_type=library.added_type(chip_type))
        _, notes = genes_from_packages(chip, files, repository)
        for note in notes:
            log.info("%s: %s", chip_type, note)


def _types(named: list[Path]) -> list[str]:
    are_types = [path for path in named if not (path.exists() or accession_of(path) or path.suffix)]
    types = list(map(str, are_types))
    if studies := [path for path in named if path not in are_types]:
        with work_folder(None) as work:
            cels = find_cels(fetch_studies(studies).paths, lambda: work).cels
            stated = (read_header(file).chip_type for file in cels.values())
            types += [each for each in stated if each and not names.refusal(each)]
    return list(dict.fromkeys(types))


def add(files: StrPath | Iterable[StrPath], chip_type: str | None) -> None:
    """Keep copies of a chip's files, to be used for its arrays in place of Bioconductor's."""
    found = find_chip_files(as_paths(files))
    added.add_files(read_chip(found, chip_type=chip_type).chip_type, found)
