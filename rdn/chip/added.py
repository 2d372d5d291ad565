"""The copies of a user's own chip files that ``rdn chips add`` keeps."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from rdn.cache import cache_folder
from rdn.chip import names
from rdn.chip.file_roles import ChipFiles
from rdn.errors import InputError, blaming
from rdn.io.files import replacing, write_bytes

FORMAT_VERSION = 1


class AddedChip(NamedTuple):
    chip_type: str
    files: list[Path]


def added_folder() -> Path:
    return cache_folder() / "added"


def added_chips() -> dict[str, AddedChip]:
    """By `names.key`."""
    chips = {}
    for path in added_folder().glob("[!.]*.json"):
        with blaming(path):
            try:
                entry = json.loads(path.read_bytes())
                if entry["format_version"] > FORMAT_VERSION:
                    raise InputError("is from a newer version of rdn; upgrade rdn")
                files = [added_folder() / name for name in entry["files"]]
                if any(file.resolve().parent.parent != added_folder().resolve() for file in files):
                    raise InputError("lists a file outside its folder; delete it")
                chips[names.key(entry["chip_type"])] = AddedChip(entry["chip_type"], files)
            except (json.JSONDecodeError, KeyError, TypeError):
                raise InputError("is damaged; delete it, and add the chip again") from None
    return chips


def added_chip(chip_type: str) -> AddedChip | None:
    """The files that were added for this chip, or else for the chip of which it is a variant."""
    chips = added_chips()
    return chips.get(names.key(chip_type)) or chips.get(names.base_key(chip_type))


def add_files(chip_type: str, files: ChipFiles) -> None:
    """Copies come first, and the entry that names them last, so no run sees half a chip."""
    stored = [Path(file.sha256[:16], file.path.name) for file in files.values()]
    with blaming(added_folder()):
        for file, name in zip(files.values(), stored, strict=True):
            (added_folder() / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(added_folder() / name) as copy:
                shutil.copyfile(file.path, copy)
        entry = {"format_version": FORMAT_VERSION, "chip_type": chip_type}
        entry["files"] = [name.as_posix() for name in stored]
        write_bytes(_entry(chip_type), json.dumps(entry, indent=1).encode())


def remove_files(chip_type: str) -> None:
    chips = added_chips()
    if names.key(chip_type) not in chips:
        raise InputError(f"no files were added for {chip_type}")
    _entry(chip_type).unlink()
    own = chips.pop(names.key(chip_type)).files
    for path in set(own).difference(*(chip.files for chip in chips.values())):
        path.unlink(missing_ok=True)


def _entry(chip_type: str) -> Path:
    return added_folder() / f"{names.key(chip_type)}.json"
