"""The texts of parameters, and those that several functions share."""

import inspect
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Union

from rdn.docstrings import Function, sections, with_parameters
from rdn.paths import StrPath

if TYPE_CHECKING:
    from anndata import AnnData
    from pandas import DataFrame

Paths = StrPath | Iterable[StrPath]
Table = Union[StrPath, "DataFrame"]
Matrix = Union[StrPath, "DataFrame", "AnnData"]


class Parameter(NamedTuple):
    text: str
    metavar: str | None = None  # What --help calls the value; by default, its choices.
    in_python: str = ""  # What holds for the function alone.
    flags: tuple[str, ...] = ()  # Where the command does not go by the parameter's name.
    most_words: int = 1  # for an option whose value can have several


SHARED = {
    "out": Parameter(
        "The folder for the results.", "DIR", "Without it, nothing is written.", ("--out", "-o")
    ),
    "overwrite": Parameter("Replace rdn's results of another study in the output folder."),
    "samples": Parameter(
        "A sample sheet: a table with a row for each sample.", "SHEET", "It may be a data frame."
    ),
    "class_column": Parameter(
        "The sheet's column, or the GEO characteristic, that holds each sample's class. By "
        "default, it is the column named class. The word none ignores classes.",
        "NAME",
    ),
    "exclude": Parameter(
        "Arrays to leave out: their names, or a file with one on each line.", "ARRAY"
    ),
    "annotation": Parameter("A table of each row's gene symbol or Entrez id.", "TABLE"),
    "threads": Parameter("How many threads to use. By default, one per core.", "N"),
    "matrix": Parameter(
        "A matrix with a row per gene, in any common format, or the folder of a result.",
        "MATRIX",
        "It may be an AnnData, or a data frame with a column per sample.",
    ),
    "data": Parameter("The kind of values that the matrix holds; log is log2."),
    "transpose": Parameter("The samples are the rows of the matrix."),
    "id_column": Parameter("The column that names the rows. By default, the first.", "NAME"),
    "report": Parameter("Write report.html."),
}
DECLARED: dict[Callable[..., Any], dict[str, Parameter]] = {}

DataKind = Literal["auto", "log", "log10", "ln", "counts", "linear", "methylation", "logit"]


def documented(**own: Parameter) -> Callable[[Function], Function]:
    """Give a function's docstring its Parameters section, from `own` and the shared texts."""

    def document(function: Function) -> Function:
        texts = SHARED | own
        declared = {name: texts[name] for name in inspect.signature(function).parameters}
        DECLARED[function] = declared
        both = {name: f"{each.text} {each.in_python}" for name, each in declared.items()}
        return with_parameters(function, both)

    return document


def summary_of(function: Callable[..., Any]) -> str:
    """The docstring up to its first section."""
    return sections(function.__doc__ or "")[0]
