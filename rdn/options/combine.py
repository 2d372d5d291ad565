"""The options of combining studies."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY

from rdn.options.shared import Output, Paths
from rdn.parameters import argument, option


class CombineOptions(Output, kw_only=False):
    folders: Paths = argument("The folders that rdn compare or rdn run wrote.", "FOLDER...")
    _: KW_ONLY
    contrast: str | Iterable[str | Sequence[object]] = option(
        (),
        "The contrast to take, as compare.tsv names it or as 'class treated control'. Give one for "
        "all folders, or one for each in their order. Two levels in the other order turn it round.",
        "NAME",
        in_python="Several go in a list.",
        most_words=3,
    )
    report: bool = option(True, "Write report.html.")
