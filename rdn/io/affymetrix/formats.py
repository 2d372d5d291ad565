"""Telling files apart by their content."""

import re
from enum import Enum

from rdn.errors import InputError
from rdn.io.files import as_utf8

HEAD_BYTES = 16384  # Enough to recognize any format, with title rows above a table's header.


class Format(Enum):
    """A readable format. The value is how messages name it."""

    CEL_TEXT = "CEL version 3"
    CEL_XDA = "CEL version 4"
    CEL_CALVIN = "Command Console CEL"
    CDF_TEXT = "text CDF"
    CDF_XDA = "XDA CDF"
    PGF = "PGF"
    CLF = "CLF"
    MPS = "MPS"
    R_DATA = "R data"
    TAR = "tar"
    PROBE_TABLE = "probe table"
    TARGET_FASTA = "target FASTA"


CEL_FORMATS = (Format.CEL_TEXT, Format.CEL_XDA, Format.CEL_CALVIN)
CDF_FORMATS = (Format.CDF_TEXT, Format.CDF_XDA)
CHIP_FORMATS = tuple(each for each in Format if each not in CEL_FORMATS)

# The first that a file starts with gives its format, or why it is refused.
_SIGNS: dict[bytes, Format | str] = {
    rb"\x40\0\0\0\x04\0\0\0": Format.CEL_XDA,
    rb"\x3b\x01.{12}affymetrix-calvin-intensity": Format.CEL_CALVIN,
    rb"\x43\0\0\0": Format.CDF_XDA,
    rb"RDX[23]\nX\n": Format.R_DATA,
    rb".{257}ustar": Format.TAR,
    rb"(\xef\xbb\xbf)?#.*#%header2=\t\t": Format.PGF,
    rb"(\xef\xbb\xbf)?#.*[\r\n](#%header0=)?probe_id\tx\ty\s": Format.CLF,
    rb"((\xef\xbb\xbf)?#.*[\r\n])?probeset_id\t[\w\t]*probeset_list": Format.MPS,
    rb"\Z": "is empty",
    rb"BCEL": "is a BCEL (transcriptome) file, which is not supported; supply the original CEL",
    rb"CCEL": "is a CCEL (compact) file, which is not supported; supply the original CEL",
    rb"(\[CEL\]\s+Version=2|.{0,200}COLS/ROWS=)": "is a CEL version 2 file, which is not supported",
    rb"\x3b\x01": "is a Command Console file, but not a single-channel CEL",
    rb"#%": "is a library file, but not a PGF, CLF or MPS",
    rb">probe:": "is a probe FASTA; supply the probe table (*_probe_tab) instead",
    rb"RD[AB]\d": "is an R data file in text or native form; save it again with R's defaults",
}
_TEXT = {
    r"\A\s*\[CEL\]": Format.CEL_TEXT,
    r"\A\s*\[CDF\]": Format.CDF_TEXT,
    r"\A\s*>": Format.TARGET_FASTA,
    r"(?i)probe[\W_]*set[\W_]*(name|id)|transcript[\W_]*cluster[\W_]*id": Format.PROBE_TABLE,
}


def detect_format(data: bytes, *, expected: tuple[Format, ...] = tuple(Format)) -> Format:
    """The format of unpacked `data`, which must be one of `expected`."""
    found = _recognize(data[:HEAD_BYTES])
    if found is None or found not in expected:
        names = ", ".join(each.value for each in expected)
        what = f"is a {found.value} file" if found else "is in no known format"
        raise InputError(f"{what}; expected one of: {names}")
    return found


def _recognize(head: bytes) -> Format | None:
    for magic, found in _SIGNS.items():
        if re.match(magic, head, re.DOTALL):
            if isinstance(found, str):
                raise InputError(found)
            return found
    text = as_utf8(head).decode()
    return next((found for sign, found in _TEXT.items() if re.search(sign, text)), None)
