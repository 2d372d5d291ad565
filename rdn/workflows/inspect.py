"""What a file is and holds, in a few plain values."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from rdn.chip.file_roles import identify_in_folder
from rdn.chip.names import type_from_package
from rdn.errors import InputError, blaming, listed
from rdn.io import Layout, ProbeTable, read_cdf, read_cel, read_probe_table, read_targets
from rdn.io.affymetrix.formats import CDF_FORMATS, CEL_FORMATS, HEAD_BYTES, Format, detect_format
from rdn.io.files import list_folder, read_bytes
from rdn.io.find_cels import is_cel_file
from rdn.io.r import cdf_and_probe, gene_names, packages, platform_design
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
        description = _describe_cel(path)
    elif found in CDF_FORMATS:
        description = _describe_layout(read_cdf(path))
    elif found is Format.PROBE_TABLE:
        description = _describe_probe_table(read_probe_table(path))
    elif found in (Format.PGF, Format.CLF, Format.MPS):
        description = _describe_library_file(Path(path), found)
    elif found in (Format.R_DATA, Format.TAR):
        description = _describe_package(Path(path))
    else:
        targets = read_targets(path)
        description = {"chip": targets.chip_type, "probe_sets": len(targets.sequences)}
    return {"file": str(path), "format": found.value, **description}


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


def _describe_probe_table(table: ProbeTable) -> dict[str, Any]:
    return {
        "chip": None,
        "probe_sets": int(np.count_nonzero(np.bincount(table.probeset))),
        "pm_probes": len(table.x),
        "with_sequence": int((table.sequence != b"").sum()),
        "with_position": int(np.count_nonzero(table.position)),
    }


def _describe_library_file(path: Path, found: Format) -> dict[str, Any]:
    from rdn.io.affymetrix import pgf

    description: dict[str, Any]
    if found is Format.PGF:
        groups = pgf.read_pgf(path)
        types, description = groups.chip_types, {"probe_sets": len(groups.probesets)}
        description |= {
            "pm_probes": len(groups.probe),
            "with_sequence": int((groups.sequence != b"").sum()),
        }
    elif found is Format.CLF:
        cells = pgf.read_clf(path)
        rows, cols = cells.shape or (None, None)
        types, description = cells.chip_types, {"rows": rows, "cols": cols, "cells": len(cells.x)}
    else:
        clusters = pgf.read_mps(path)
        types, description = clusters.chip_types, {"clusters": len(clusters.names)}
        description["probe_sets"] = len(np.unique(clusters.probeset))
    return {"chip": types[0] if types else None, **description}


def _describe_package(path: Path) -> dict[str, Any]:
    with blaming(path):
        package = packages.package_name(path)
    if package.startswith("pd."):
        description = _describe_probe_table(platform_design.read_design_package(path))
    elif package.endswith("cdf"):
        description = _describe_layout(cdf_and_probe.read_cdf_package(path))
    elif package.endswith("probe"):
        description = _describe_probe_table(cdf_and_probe.read_probe_package(path))
    elif re.fullmatch(packages.SYMBOL_PACKAGE, package):
        return {"genes": len(gene_names.read_symbol_package(path)), "package": package}
    elif package.endswith(".db"):
        genes, symbol_package = gene_names.read_gene_package(path)
        description = {
            "chip": None,
            "probe_sets": len(genes),
            "genes": len(set().union(*genes.values())),
            "symbols_from": symbol_package,
        }
    else:
        raise InputError(f"{path}: is not a cdf, probe, pd.* or .db package")
    return description | {"chip": type_from_package(package), "package": package}
