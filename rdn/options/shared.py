"""The options that several commands have."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, Union, dataclass_transform, get_args, get_origin

from rdn.errors import InputError, check_choice
from rdn.parameters import argument, option
from rdn.paths import StrPath

if TYPE_CHECKING:
    from anndata import AnnData
    from pandas import DataFrame

Paths = StrPath | Iterable[StrPath]
TableSource = Union[StrPath, "DataFrame"]
MatrixSource = Union[StrPath, "DataFrame", "AnnData"]
DataKind = Literal["auto", "log", "log10", "ln", "counts", "linear", "methylation", "logit"]


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True)
class Options:
    """Every subclass is a frozen dataclass, whose fields are keywords unless it says otherwise."""

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        dataclass(frozen=True, kw_only=kw_only)(cls)

    def __post_init__(self) -> None:
        """Each part checks its own options, and then lets the other parts check theirs."""
        for each in fields(self):
            if isinstance(value := getattr(self, each.name), Iterator):  # It can be read only once.
                vars(self)[each.name] = list(value)
            elif get_origin(each.type) is Literal:
                vars(self)[each.name] = choice = str(value).lower()
                check_choice(each.name, choice, get_args(each.type))


class Output(Options):
    out: StrPath | None = option(
        None,
        "The folder for the results.",
        "DIR",
        in_python="Without it, nothing is written.",
        flags=("--out", "-o"),
    )
    overwrite: bool = option(False, "Replace rdn's results of another study in the output folder.")
    verbose: bool = option(False, "Also print the notes that only explain, which the record has.")


class Sheet(Options):
    samples: TableSource | None = option(
        None,
        "A sample sheet: a table with a row for each sample.",
        "SHEET",
        in_python="It may be a data frame.",
    )
    exclude: Paths = option(
        (), "Arrays to leave out: their names, or a file with one on each line.", "ARRAY"
    )


class ClassColumn(Options):
    class_column: str | None = option(
        None,
        "The sheet's column, or the GEO characteristic, that holds each sample's class. By "
        "default, it is the column named class, or else the only column of groups. The word "
        "none ignores classes.",
        "NAME",
    )


class Annotation(Options):
    annotation: StrPath | None = option(
        None, "A table of each row's gene symbol or Entrez id.", "TABLE"
    )


class Threads(Options):
    threads: int | None = option(None, "How many threads to use. By default, one per core.", "N")


class Orientation(Options):
    transpose: bool = option(False, "The samples are the rows of the matrix.")
    id_column: str | None = option(
        None, "The column that names the rows. By default, the first.", "NAME"
    )


class MatrixOptions(Annotation, Orientation, Sheet, Output, kw_only=False):
    matrix: MatrixSource = argument(
        "A matrix with a row per gene, in any common format, or the folder of a result.",
        "MATRIX",
        in_python="It may be an AnnData, or a data frame with a column per sample.",
    )
    _: KW_ONLY
    data: DataKind = option("auto", "The kind of values that the matrix holds; log is log2.")
    report: bool = option(True, "Write report.html.")

    @property
    def sources(self) -> list[Any]:
        """All that may be a file which the command reads."""
        return [self.matrix, self.samples, self.exclude, self.annotation]


class Cleaning(Output):
    clean: bool = option(False, "Also write the matrix without what is marked for removal.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clean and self.out is None:
            raise InputError("the cleaned matrix needs an output folder")
