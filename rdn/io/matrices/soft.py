"""GEO DataSet files (GDS) in the SOFT format: subsets of samples, then a table of values."""

import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from rdn.errors import InputError
from rdn.io.files import decode
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.kinds import stated_logarithm
from rdn.io.matrices.text import from_table
from rdn.io.tables.read import Table, parse_table

SIGN = re.compile(rb"\W{0,4}\^(DATABASE|DATASET|SERIES|SAMPLE|PLATFORM) ?=")
_BEGIN, _END = b"!dataset_table_begin", b"!dataset_table_end"


def parse(data: bytes, id_column: str | None = None) -> MatrixFile:
    """Each type of subset, such as ``disease state``, becomes a column about the samples."""
    start, end = data.find(_BEGIN), data.rfind(_END)
    if b"^DATASET" not in data[: max(start, 2**16)]:
        raise InputError("is a SOFT file, but not of a GEO DataSet; use the series matrix file")
    if not 0 <= start < end:
        raise InputError("truncated: its table of values has no end")
    # Empty lines stand in for the header, so that messages give the file's own line numbers.
    blank = b"\n" * data.count(b"\n", 0, start)
    table = parse_table(blank + data[start + len(_BEGIN) : end], find_header=lambda rows: 0)
    # A "full" file goes on with the platform's annotation, some of it numbers.
    last = max((n for n, name in enumerate(table.header) if name.startswith("GSM")), default=-1)
    if last >= 0 and id_column not in table.header[last + 1 :]:
        table = Table(table.header[: last + 1], table.columns[: last + 1], table.lines)
    matrix = from_table(table, id_column)
    subsets = _subsets(decode(data[:start])).reindex(matrix.values.columns).fillna("")
    value_type = b" ".join(re.findall(rb"!dataset_value_type.*", data[:start]))
    return replace(matrix, sample_info=subsets, logarithm=stated_logarithm(value_type))


def _subsets(header: str) -> pd.DataFrame:
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for section in header.split("^SUBSET")[1:]:
        fields = dict(re.findall(r"!subset_(\w+) *= *([^\r\n]*)", section))
        for sample in re.findall(r"GSM\d+", fields.get("sample_id", "")):
            columns[fields.get("type", "subset").strip()][sample] = fields.get("description", "")
    return pd.DataFrame(columns)
