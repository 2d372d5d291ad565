"""CDF layouts of either kind."""

from rdn.errors import blaming
from rdn.io.affymetrix import cdf_text, cdf_xda
from rdn.io.affymetrix.contents import Layout
from rdn.io.affymetrix.formats import CDF_FORMATS, Format, detect_format
from rdn.io.files import read_bytes, write_bytes
from rdn.paths import StrPath


def read_cdf(path: StrPath) -> Layout:
    """Read the expression units of a text or XDA CDF, gzipped or not."""
    with blaming(path):
        data = read_bytes(path)
        is_text = detect_format(data, expected=CDF_FORMATS) is Format.CDF_TEXT
        return cdf_text.parse(data) if is_text else cdf_xda.parse(data)


def write_cdf(path: StrPath, layout: Layout) -> None:
    """Write a text CDF."""
    write_bytes(path, cdf_text.serialize(layout))
