"""What a file is and holds, in a few plain values."""

from pathlib import Path
from typing import Any

import numpy as np

from rdn.chip.file_roles import ChipFile, identify, identify_in_folder
from rdn.chip.load import read_layout, read_probes
from rdn.errors import InputError, blaming, listed
from rdn.io import Layout, read_cel, read_targets
from rdn.io.affymetrix.contents import Sequences
from rdn.io.affymetrix.formats import CEL_FORMATS, HEAD_BYTES, Format, detect_format
from rdn.io.files import list_folder, read_bytes
from rdn.io.find_cels import is_cel_file
from rdn.io.r.gene_names import read_gene_package, read_symbol_package
from rdn.notes import log
from rdn.paths import StrPath


def files_to_inspect(named: list[Path]) -> list[Path]:
    """A folder stands for the CEL files and chip files in it."""
    files = []
    for path in named:
        inside = list_folder(path) if path.is_dir() else [path]
        chosen = list(filter(_is_of_arrays, inside)) if path.is_dir() else inside
        if not chosen:
            raise InputError(f"{path}: no CEL files or chip files in this folder")
        if others := sorted(each.name for each in set(inside) - set(chosen)):
            log.info("Neither CEL files nor chip files, so ignored: %s.", listed(others))
        files += chosen
    return files


def _is_of_arrays(path: Path) -> bool:
    try:
        return is_cel_file(path) or bool(identify_in_folder(path))
    except InputError:  # It is a damaged chip file, which `describe` will say.
        return True


def describe(path: StrPath) -> dict[str, Any]:
    """Read a CEL or chip file in full, which also checks it, and summarize it."""
    with blaming(path):
        found = detect_format(read_bytes(path, first=HEAD_BYTES))
    if found in CEL_FORMATS:
        return {"file": str(path), "format": found.value} | _describe_cel(path)
    file = identify(Path(path))
    description = {"file": str(path), "format": found.value} | _describe_chip_file(file)
    if file.package and "chip" in description:
        description["chip"] = file.named_type
    return description | ({"package": file.package} if file.package else {})


def _describe_cel(path: StrPath) -> dict[str, Any]:
    cel = read_cel(path)
    rows, cols = cel.intensities.shape
    return {
        "chip": cel.chip_type,
        "rows": rows,
        "cols": cols,
        "scan_date": cel.scan_date,
        "intensity_sum": round(float(np.nansum(cel.intensities, dtype=np.float64)), 4),
        "intensity_min": round(float(np.nanmin(cel.intensities)), 2),
        "intensity_median": round(float(np.nanmedian(cel.intensities)), 2),
        "intensity_max": round(float(np.nanmax(cel.intensities)), 2),
        "masked": cel.masked,
        "outliers": cel.outliers,
        "garbled_cells": cel.garbled,
    }


def _describe_chip_file(file: ChipFile) -> dict[str, Any]:
    if file.format in (Format.PGF, Format.CLF, Format.MPS):
        types, description = _describe_library_file(file)
        return {"chip": next(iter(types), None)} | description
    if file.role == "target FASTA":
        targets = read_targets(file.path)
        return {"chip": targets.chip_type, "probe_sets": len(targets.sequences)}
    if file.role == "symbol package":
        return {"genes": len(read_symbol_package(file.path))}
    if file.role == "gene package":
        ids, organism = read_gene_package(file.path)
        genes = len(set().union(*ids.values()))
        return {"chip": None, "probe_sets": len(ids), "genes": genes, "symbols_from": organism}
    if file.role == "layout" and not file.package.startswith("pd."):
        return _describe_layout(read_layout(file))
    table = read_probes(file)
    return {
        "chip": None,
        "probe_sets": int(np.count_nonzero(np.bincount(table.probeset))),
        **_describe_probes(table.sequence),
        "with_position": int(np.count_nonzero(table.position)),
    }


def _describe_layout(layout: Layout) -> dict[str, Any]:
    first = layout.is_pm.argmax()
    return {
        "chip": layout.chip_type,
        "rows": layout.rows,
        "cols": layout.cols,
        "probe_sets": len(layout.probesets),
        "pm_probes": int(layout.is_pm.sum()),
        "mm_probes": int((~layout.is_pm).sum()),
        "first_set": str(layout.probesets[layout.probeset[first]]),
        "first_pm_x": int(layout.x[first]),
        "first_pm_y": int(layout.y[first]),
    }


def _describe_probes(sequences: Sequences) -> dict[str, Any]:
    return {"pm_probes": len(sequences), "with_sequence": int((sequences != b"").sum())}


def _describe_library_file(file: ChipFile) -> tuple[list[str], dict[str, Any]]:
    """The chip types that it names, and what it holds."""
    from rdn.io.affymetrix import pgf

    if file.format is Format.PGF:
        groups = pgf.read_pgf(file.path)
        probes = _describe_probes(groups.sequence)
        return groups.chip_types, {"probe_sets": len(groups.probesets)} | probes
    if file.format is Format.CLF:
        cells = pgf.read_clf(file.path)
        rows, cols = cells.shape or (None, None)
        return cells.chip_types, {"rows": rows, "cols": cols, "cells": len(cells.x)}
    clusters = pgf.read_mps(file.path)
    members = len(np.unique(clusters.probeset))
    return clusters.chip_types, {"clusters": len(clusters.names), "probe_sets": members}
