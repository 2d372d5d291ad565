"""GEO DataSet files (GDS) in the SOFT format: subsets of samples, then a table of values."""

import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from rdn.errors import InputError
from rdn.io.files import decode
from rdn.io.matrices.contents import MatrixFile
from rdn.io.matrices.kinds import stated_logarithm
from rdn.io.matrices.series_matrix import split_at_table
from rdn.io.matrices.text import from_table
from rdn.io.tables.read import Table

SIGN = re.compile(rb"\W{0,4}\^(DATABASE|DATASET|SERIES|SAMPLE|PLATFORM) ?=")


def parse(data: bytes, id_column: str | None = None) -> MatrixFile:
    """Each type of subset, such as ``disease state``, becomes a column about the samples."""
    if b"^DATASET" not in data[: 2**16]:
        raise InputError("is a SOFT file, but not of a GEO DataSet; use the series matrix file")
    header, table = split_at_table(data, b"!dataset_table_begin")
    # A "full" file goes on with the platform's annotation, some of it numbers.
    last = max((n for n, name in enumerate(table.header) if name.startswith("GSM")), default=-1)
    if last >= 0 and id_column not in table.header[last + 1 :]:
        table = Table(table.header[: last + 1], table.columns[: last + 1], table.lines)
    matrix = from_table(table, id_column)
    subsets = _subsets(decode(header)).reindex(matrix.values.columns).fillna("")
    value_type = b" ".join(re.findall(rb"!dataset_value_type.*", header))
    return replace(matrix, sample_info=subsets, logarithm=stated_logarithm(value_type))


def _subsets(header: str) -> pd.DataFrame:
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for section in header.split("^SUBSET")[1:]:
        fields = dict(re.findall(r"!subset_(\w+) *= *([^\r\n]*)", section))
        for sample in re.findall(r"GSM\d+", fields.get("sample_id", "")):
            columns[fields.get("type", "subset").strip()][sample] = fields.get("description", "")
    return pd.DataFrame(columns)
