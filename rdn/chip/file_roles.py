"""What each of a chip's files is for, going by its content."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from rdn.cache import remembered_checksum
from rdn.chip import names
from rdn.errors import InputError, blaming, listed
from rdn.io.affymetrix.formats import CHIP_FORMATS, HEAD_BYTES, Format, detect_format
from rdn.io.affymetrix.probe_table import is_probe_table
from rdn.io.files import list_folder, read_bytes
from rdn.io.r.packages import SYMBOL_PACKAGE, package_name
from rdn.notes import log

_ROLES = {
    Format.CDF_TEXT: "layout",
    Format.CDF_XDA: "layout",
    Format.PGF: "layout",
    Format.CLF: "cell list",
    Format.MPS: "cluster list",
    Format.PROBE_TABLE: "probe table",
    Format.TARGET_FASTA: "target FASTA",
}
_PACKAGE_ROLES = {
    SYMBOL_PACKAGE: "symbol package",
    r".+\.db": "gene package",
    r"pd\..+|.+cdf": "layout",
    r".+probe": "probe table",
}
_DEFINING = {"layout", "probe table", "custom probe table"}


@dataclass(frozen=True)
class ChipFile:
    path: Path
    format: Format
    role: str
    package: str  # its name, if it is an R package or data file

    @property
    def sha256(self) -> str:
        return remembered_checksum(self.path)

    @property
    def named_type(self) -> str:
        """The chip that the file seems to be for, going by its name."""
        return names.type_from_package(self.package) or names.type_from_file_name(self.path)


ChipFiles = dict[str, ChipFile]  # by role


def identify(path: Path) -> ChipFile:
    with blaming(path):
        found = detect_format(read_bytes(path, first=HEAD_BYTES), expected=CHIP_FORMATS)
        if found in _ROLES:
            return ChipFile(path, found, _ROLES[found], "")
        package = package_name(path)
        for pattern, role in _PACKAGE_ROLES.items():
            if re.fullmatch(pattern, package):
                is_custom = role == "probe table" and names.grouping(package)
                return ChipFile(path, found, "custom probe table" if is_custom else role, package)
        raise InputError(f"holds {package!r}, which is no cdf, probe, pd.* or .db package")


def types_served(named: list[Path], chip_types: Collection[str]) -> list[str]:
    """The `chip_types` for which a layout or probe table is among the files, by its name."""
    files = [file for path in named for file in _files_at(path) if file.role in _DEFINING]
    return [each for each in chip_types if any(names.compatible(f.named_type, each) for f in files)]


def find_chip_files(
    named: list[Path], chip_type: str = "", other_types: Collection[str] = ()
) -> ChipFiles:
    """Files, also from inside folders. Among those of several chips, the ones for `chip_type`."""
    at = {path: _files_at(path) for path in named}
    files = [file for inside in at.values() for file in inside]
    own = [file for file in files if chip_type and names.compatible(file.named_type, chip_type)]
    # A file's name may be anything, so it counts only where two files are rivals for one role.
    roles = {file.role for file in own}
    others = [*other_types, *(f.named_type for f in files if f.role in roles and f not in own)]
    rest = [file for file in files if file not in own]
    foreign = [f for f in rest if any(names.compatible(f.named_type, each) for each in others)]
    if foreign:
        log.info("Not used for %s: %s.", chip_type, listed([file.path.name for file in foreign]))
    at = {path: [file for file in inside if file not in foreign] for path, inside in at.items()}
    candidates = [file for path in named if not path.is_dir() for file in at[path]]
    custom_is_named = any(names.grouping(file.package) for file in candidates)
    for folder in filter(Path.is_dir, named):
        candidates += _core_only(at[folder] if custom_is_named else _vendor_first(at[folder]))
    found: ChipFiles = {}
    for file in candidates:
        first = found.setdefault(file.role, file)
        if first is not file and first.sha256 != file.sha256:
            raise InputError(f"{first.path} and {file.path} are both a {file.role}; name just one")
    if not found.keys() & _DEFINING:
        raise InputError(f"no CDF, PGF, probe table or package in {', '.join(map(str, named))}")
    return found


def _files_at(path: Path) -> list[ChipFile]:
    if not path.is_dir():
        return [identify(path)]
    return list(filter(None, map(identify_in_folder, list_folder(path))))


def identify_in_folder(path: Path) -> ChipFile | None:
    """A folder may hold anything, but a damaged chip file must not be taken for a stray one."""
    try:
        file = identify(path)
    except InputError:
        if re.search(
            r"(?i)\.(cdf|pgf|clf|mps)|probe_tab|[._]target|(cdf|probe)[._].*(rda|tar)", path.name
        ):
            raise
        return None
    is_table = file.format is Format.PROBE_TABLE
    return None if is_table and not is_probe_table(read_bytes(path, first=HEAD_BYTES)) else file


def _vendor_first(files: list[ChipFile]) -> list[ChipFile]:
    """A custom layout redefines every row, so beside the vendor's it is used only if named."""
    own = [file for file in files if not names.grouping(file.package)]
    if len(own) == len(files) or not any(file.role in _DEFINING for file in own):
        return files
    log.info(
        "Using the vendor's probe sets. For the custom ones, name their files with --chip: %s.",
        listed([file.path.name for file in files if file not in own]),
    )
    return own


def _core_only(files: list[ChipFile]) -> list[ChipFile]:
    """Exon arrays come with several cluster lists, of which the core one is the usual choice."""
    lists = [file for file in files if file.format is Format.MPS]
    core = [file for file in lists if "core" in file.path.name.lower()]
    return [file for file in files if not core or file not in lists or file in core]
