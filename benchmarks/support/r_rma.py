"""The peers for speed: R's ``affy::just.rma`` and ``affy::mas5``, on the probes that rdn uses."""

import shutil
import subprocess
from pathlib import Path

from benchmarks.support.timing import made_once

_SAVE_LAYOUT = """setwd(commandArgs(TRUE))
probes <- read.delim("probes.tsv", header = FALSE, quote = "", colClasses = c("character", NA, NA))
cells <- cbind(pm = as.numeric(probes$V2), mm = as.numeric(probes$V3))
layout <- list2env(lapply(split(seq_along(probes$V1), probes$V1), \\(n) cells[n, , drop = FALSE]))
save(layout, file = "layout.rda", compress = FALSE)"""
_START = """given <- commandArgs(TRUE)
load(given[2])
files <- list.files(given[1], "CEL", full.names = TRUE)
"""
_CALLS = {
    "just.rma": 'affy::just.rma(filenames = files, cdfname = "layout", verbose = FALSE)',
    "mas5": 'library(affy); mas5(ReadAffy(filenames = files, cdfname = "layout"))',
}


def in_affy(function: str, cels: Path, chip: Path, work: Path) -> list[object] | None:
    """The command, for which the layout is built beforehand in `work`; None without R."""
    if not shutil.which("Rscript"):
        return None
    layout = made_once(work, _save_layout, cels, chip) / "layout.rda"
    return ["Rscript", "-e", f"{_START}invisible({{{_CALLS[function]}}})", cels, layout]


def just_rma(cels: Path, chip: Path, work: Path) -> list[object] | None:
    return in_affy("just.rma", cels, chip, work)


def _save_layout(folder: Path, cels: Path, chip_files: Path) -> None:
    from rdn.chip import load_chip
    from rdn.io import read_cel

    chip, width = load_chip(chip_files), read_cel(min(cels.glob("*.CEL*"))).intensities.shape[1]
    mismatches = ["NA"] * chip.n_probes
    if chip.mismatches is not None:
        mismatches = [y * width + x + 1 if y >= 0 else "NA" for y, x in chip.mismatches.T.tolist()]
    columns = (chip.probesets[chip.probeset_index], chip.y * width + chip.x + 1, mismatches)
    (folder / "probes.tsv").write_text("".join(map("{}\t{}\t{}\n".format, *columns)))
    subprocess.run(["Rscript", "-e", _SAVE_LAYOUT, folder], check=True)
