"""The functions that look into files, and manage those that describe chips."""

from typing import TYPE_CHECKING

from rdn.api.public import documented
from rdn.options.shared import Paths
from rdn.parameters import Parameter

if TYPE_CHECKING:
    from pandas import DataFrame


@documented(files=Parameter("CEL files, any of a chip's files, or folders of them.", "FILE..."))
def inspect(files: Paths) -> "DataFrame":
    """Check files in full and say what they hold.

    Returns
    -------
    A row per file.
    """
    from pandas import DataFrame

    from rdn.io.files import as_paths
    from rdn.workflows.inspect import describe, files_to_inspect

    return DataFrame(map(describe, files_to_inspect(as_paths(files)))).set_index("file")


@documented(available=Parameter("List all that Bioconductor has."))
def list_chips(*, available: bool = False) -> "DataFrame":
    """List the chips that need no network."""
    from pandas import DataFrame

    from rdn.workflows.chips import COLUMNS, chip_rows

    return DataFrame(chip_rows(available), columns=COLUMNS)


@documented(chips=Parameter("Chip types, such as HG-U133_Plus_2, or studies of them.", "CHIP..."))
def fetch_chips(chips: Paths) -> "DataFrame":
    """Download chips and their gene names now, for runs without a network."""
    from rdn.workflows.chips import fetch

    fetch(chips)
    return list_chips()


@documented(
    files=Parameter("The chip's own files, or a folder of them.", "PATH..."),
    chip_type=Parameter("The chip's name, as its arrays state it.", "NAME"),
)
def add_chip(files: Paths, *, chip_type: str | None = None) -> "DataFrame":
    """Keep copies of a chip's files, to be used for its arrays in place of Bioconductor's."""
    from rdn.workflows.chips import add

    add(files, chip_type)
    return list_chips()


@documented(chip_type=Parameter("The chip's name.", "CHIP"))
def remove_chip(chip_type: str) -> "DataFrame":
    """Forget the files that were added for a chip."""
    from rdn.chip.added import remove_files

    remove_files(chip_type)
    return list_chips()
