"""Whether the results in a folder are of the same study as what a command was given."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from hashlib import sha256
from math import isclose
from typing import Any

from isal import isal_zlib

from rdn.errors import InputError
from rdn.io.archives import Stored
from rdn.io.output_records import OutputRecord
from rdn.io.tables.sample_names import find_names


def has_arrays(
    records: list[OutputRecord], cels: dict[str, Stored], excluded: Collection[str]
) -> bool:
    """Whether `cels` hold most of the folder's CEL files, less those that the user `excluded`."""
    arrays = (each for record in records for each in record.arrays)
    known = {each["array"]: each for each in arrays if each["array"] not in excluded}
    missing = {each["sha256"] for each in known.values()}
    files = len(missing)
    for name, file in cels.items():
        with suppress(InputError, OSError):  # The reader will say what is wrong with it.
            if (found := file.sha256()) in missing:
                missing.remove(found)
            elif name in known and _is_repacked(file, known[name]):
                missing.discard(known[name]["sha256"])
        if 2 * len(missing) < files:
            return True
    return False


def _is_repacked(file: Stored, array: dict[str, Any]) -> bool:
    """Whether the file is that array's, compressed in another way. 0.1 kept no CRC."""
    content = file.read()[0]
    if "crc32" in array:
        return bool(isal_zlib.crc32(content) == array["crc32"])
    return bool(sha256(content).hexdigest() == array["sha256"])


def has_samples(
    records: list[OutputRecord], names: Sequence[str], cels: list[dict[str, Any]], *, genes: int
) -> bool:
    """Whether `names` hold most of the samples of the folder's matrix.

    Two studies can name their arrays alike, so the `cels` of a result of rdn must not be others.
    """
    if arrays := [each for record in records for each in record.arrays]:
        own, given = ({each.get("crc32") for each in files} for files in (arrays, cels))
        are_others = cels and None not in own | given and own.isdisjoint(given)
        return not are_others and _are_most_among([each["array"] for each in arrays], names)
    if named := [known for record in records if (known := record.sample_names)]:
        return any(_are_most_among(known, names) for known in named)
    # All that is left of the matrix is its size, with or without the control probe sets.
    sizes = (
        (record.content.get("samples", 0), record.content.get("genes", 0)) for record in records
    )
    return any(n == len(names) and isclose(rows, genes, rel_tol=0.02) for n, rows in sizes)


def _are_most_among(known: Sequence[str], names: Sequence[str]) -> bool:
    return 2 * sum(map(bool, find_names(known, names))) > len(known)
