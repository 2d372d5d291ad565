"""What spreadsheets do to names, and what is done to keep them from it."""

import re
from collections import Counter
from collections.abc import Iterable

from rdn.errors import listed
from rdn.notes import log

# What a spreadsheet would run. A plain "+dox" or "-1" calls nothing and stays as it is.
FORMULA = re.compile(r"\s*([=@]|[+-].*[(|!])", re.DOTALL)
_MONTH = "(jan|feb|mar|mär|mrz|apr|sep|sept|oct|okt|nov|dec|dez)"
# OCT-4 and Sep-15 are names too, but a spreadsheet's month is not in capitals.
_DATE = re.compile(
    rf"(?i:\d\d?[-./ ]+{_MONTH}\.?([-/ ]\d+)?)|(?![A-Z]{{3}})(?i:{_MONTH})[- ]\d\d"
    r"|\d{4}-\d\d-\d\d([ T][\d:]+)?|\d\d?(?P<mark>[./])\d\d?(?P=mark)(\d\d){1,2}( [\d:]+)?"
    r"|\d[.,]\d\dE\+\d\d"  # RIKEN's 2310009E13
)
_DAY_NUMBER = re.compile(r"(3[6-9]|4\d)\d{3}")  # as Excel counts the days of 1998 to 2036


def unguarded(name: str) -> str:
    """Without the apostrophe that our tables put before a formula."""
    return name[1:] if name.startswith("'") and FORMULA.match(name, 1) else name


def date_notes(genes: Iterable[str]) -> list[str]:
    """A warning of dates among gene names. None is undone: 1-Mar was MARCH1 or MARC1."""
    names = list(filter(None, dict.fromkeys(genes)))
    among_words = 10 * sum(map(str.isdecimal, names)) < len(names)
    patterns = [_DATE, _DAY_NUMBER] if among_words else [_DATE]
    names = [name for name in names if "_" not in name]  # Probe sets need not be searched.
    dates = [name for pattern in patterns for name in filter(pattern.fullmatch, names)]
    if not dates:
        return []
    return [
        "A spreadsheet seems to have turned gene names such as SEPT2 into dates or "
        f"numbers: {listed(dates)}. They are used as they stand, and will not match the real "
        "names; restore them from the original file."
    ]


def warn_of_dates(source: object, genes: Iterable[str]) -> None:
    for note in date_notes(genes):
        log.warning("Warning: %s: %s", source, note)


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
