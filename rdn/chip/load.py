"""From a chip's files to a `Chip`."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from rdn.cache import cached
from rdn.chip import names
from rdn.chip.assemble import agreement, assemble_chip, layout_of, with_fallback
from rdn.chip.chip import Chip
from rdn.chip.file_roles import ChipFile, ChipFiles, find_chip_files
from rdn.errors import InputError, blaming
from rdn.io import Layout, ProbeTable, Targets, read_cdf, read_probe_table, read_targets
from rdn.io.affymetrix.contents import CelHeader
from rdn.io.affymetrix.formats import Format
from rdn.io.files import as_paths
from rdn.io.r.cdf_and_probe import read_cdf_package, read_probe_package
from rdn.io.r.platform_design import read_design_package
from rdn.paths import StrPath

_TABLE_ROLES = ("probe table", "custom probe table")  # The vendor's comes first.


def load_chip(paths: StrPath | Iterable[StrPath], *, chip_type: str | None = None) -> Chip:
    """Build a chip from the vendor's files or from R packages.

    Parameters
    ----------
    paths
        Files, or folders that hold them. Each is known by its content.
    chip_type
        What the chip is called in CEL files, whatever the chip's files call it. By default, the
        name in the layout or else in the name of the file.
    """
    return read_chip(find_chip_files(as_paths(paths)), chip_type=chip_type)


def read_chip(
    files: ChipFiles,
    *,
    chip_type: str | None = None,
    arrays: CelHeader | None = None,
    keep_repeats: bool = False,
) -> Chip:
    """`arrays` settles what the files leave open: which of several names, and which way round.

    With `keep_repeats`, a cell counts as often as the layout lists it for a probe set, as in R's
    RMA. That happens where two exons of a transcript cluster share a probe.
    """
    files = {role: file for role, file in files.items() if not role.endswith("package")}
    layout = files.get("layout")
    keep_repeats &= layout is not None
    shape = arrays.shape if arrays and layout and layout.package else None
    if shape and layout and shape[0] == shape[1] and layout.format is Format.TAR:
        shape = None  # A whole package states its size, though maybe with the sides swapped.

    def make() -> dict[str, Any]:
        chip, aliases = _build(files, chip_type, shape, keep_repeats)
        return {field.name: getattr(chip, field.name) for field in fields(chip)} | {"also": aliases}

    # File names count, because they can name the chip.
    identity = sorted((file.path.name, file.sha256) for file in files.values())
    content = cached("chip", [ascii((identity, chip_type, shape, keep_repeats)).encode()], make)
    known = [content["chip_type"], *content.pop("also")]
    if arrays and arrays.chip_type and any(names.same_type(arrays.chip_type, n) for n in known):
        content["chip_type"] = arrays.chip_type
    return Chip(**content)


def _build(
    files: ChipFiles, given_type: str | None, shape: tuple[int, int] | None, keep_repeats: bool
) -> tuple[Chip, list[str]]:
    """The chip, and its other names."""
    main = files.get("layout") or files.get("custom probe table") or files["probe table"]
    layout, size = None, None
    stated = [names.type_from_package(main.package)] if main.package else []
    tables = [(file, read_probes(file)) for file in map(files.get, _TABLE_ROLES) if file]
    if main.format is Format.PGF:
        from rdn.chip.whole_transcript import read_library

        clf, mps = (files[r].path if r in files else None for r in ("cell list", "cluster list"))
        table, stated, size = read_library(main.path, clf, mps)
        tables = [(main, table)]
    elif main.package.startswith("pd."):
        tables = [(main, read_probes(main))]
    elif main.role == "layout":
        layout = read_layout(main, shape)
        if main.package and not shape and tables and agreement(layout, tables[0][1])[1] < 0.5:
            # With no array to go by, the probe table shows whether the two sides are swapped.
            layout = read_layout(main, (layout.cols, layout.rows))
        stated = stated or [names.type_from_cdf_name(n) for n in [layout.chip_type] if n]
        size = (layout.rows, layout.cols)
    elif len(tables) > 1:
        layout = layout_of(tables[-1][1])
    grouping = names.grouping(main.package or (layout and layout.chip_type) or "")
    stated = stated or [given_type or names.type_from_file_name(main.path)]
    if given_type and not any(names.compatible(given_type, each) for each in stated):
        stated = [given_type, *stated]  # The user's word outweighs a code or a name of one's own.
    chip_type = stated[0]
    joined = None
    for file, table in tables:
        if layout:
            with blaming(file.path):
                table = _table_for_layout(table, file, layout, stated, is_custom=bool(grouping))
        joined = table if joined is None else with_fallback(joined, table)
    targets = read_targets(files["target FASTA"].path) if "target FASTA" in files else None
    chip = assemble_chip(
        chip_type, layout=layout, table=joined, targets=targets, keep_repeats=keep_repeats
    )
    if targets:
        with blaming(files["target FASTA"].path):
            _check_targets(targets, chip)
    if not grouping:
        chip_type = names.u95_version(chip_type, chip.probesets.tolist())
    rows, cols = size or (None, None)
    return replace(chip, chip_type=chip_type, rows=rows, cols=cols, grouping=grouping), stated[1:]


def read_layout(file: ChipFile, shape: tuple[int, int] | None = None) -> Layout:
    """From a CDF or a ``cdf`` package."""
    return read_cdf_package(file.path, shape) if file.package else read_cdf(file.path)


def read_probes(file: ChipFile) -> ProbeTable:
    """From a probe table, a ``probe`` package or a ``pd.*`` package."""
    if file.package.startswith("pd."):
        return read_design_package(file.path)
    return read_probe_package(file.path) if file.package else read_probe_table(file.path)


def _table_for_layout(
    table: ProbeTable, file: ChipFile, layout: Layout, chip_types: list[str], *, is_custom: bool
) -> ProbeTable:
    """Sequences join by cell, where another chip's table would fit without a sign."""
    own_type = file.named_type
    chip_type = chip_types[0]
    same_set, same_cell = agreement(layout, table)
    # A custom layout renames the sets; then the chip's name is all there is to go by.
    renamed = is_custom or same_set < 0.5
    named_alike = any(names.compatible(own_type, each) for each in chip_types)
    if same_cell < 0.5 and not (renamed and named_alike):
        raise InputError(f"is not for {chip_type}: most of its probes are not in that layout")
    if table.x.max() >= layout.cols or table.y.max() >= layout.rows:
        raise InputError(f"has probes outside the {layout.cols} x {layout.rows} layout")
    if not names.compatible(chip_type, "HG-U95A") or (
        is_custom and names.same_type(own_type, chip_type)
    ):
        return table
    # The other chip of the pair has different probes in these sets' cells.
    foreign = list(names.U95_UNSHARED_SETS - set(layout.probesets.tolist()))
    is_foreign = np.isin(table.probesets, foreign)[table.probeset]
    return replace(table, sequence=np.where(is_foreign, b"", table.sequence))


def _check_targets(targets: Targets, chip: Chip) -> None:
    # Control sets have the same names on most chips, so a few shared names prove nothing.
    shared = len(targets.sequences.keys() & set(chip.probesets.tolist()))
    if 2 * shared <= min(len(targets.sequences), len(chip.probesets)):
        raise InputError(f"is not for {chip.chip_type}: most of its targets are not on that chip")
