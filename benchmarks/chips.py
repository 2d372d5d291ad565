"""Loading chips, and simulated Gene ST and Exon ST arrays of real size. Linux only.

Usage: python -m benchmarks.chips
"""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.timing import RDN, describe_machine, made_once, time_once, time_warm

ARRAYS = 10
# Cells a side, the share that holds a probe of a cluster, and probes in each, as on the real chips.
WHOLE_TRANSCRIPT = {"SimGene-1_0-st": (1050, 0.74, 25), "SimEx-1_0-st": (2560, 0.82, 48)}
CORE_SHARE = 0.2  # of an Exon ST array's clusters
LOAD = """import sys, time
from rdn.chip import load_chip
start = time.perf_counter()
chip = load_chip(sys.argv[2:])
open(sys.argv[1], "w").write(f"{chip.n_probes} {time.perf_counter() - start}")"""


def prepare(work: Path) -> None:
    import numpy as np

    from rdn.io import write_cel
    from rdn.simulation import Effects, Scanner, simulate_chip, simulate_samples
    from tests.support import packages

    three_prime = simulate_chip(1164, 1164, seed=5)
    (work / "3").mkdir()
    (work / "3/cdf.tar.gz").write_bytes(packages.cdf_package("sim", three_prime))
    (work / "3/probe.tar.gz").write_bytes(packages.probe_package("sim", three_prime))
    for name, (side, share, size) in WHOLE_TRANSCRIPT.items():
        # Simulated with mismatch probes on a chip of twice the height, whose rows are then dropped.
        paired = simulate_chip(2 * side, side, probes_per_set=size, chip_type=name, seed=5)
        paired = paired.first(int(share * len(paired.probesets)))
        chip = replace(paired, rows=side, y=paired.y // 2)
        (work / name / "cel").mkdir(parents=True)
        packages.write_library(work / name / "library", chip, 1 if side < 2000 else CORE_SHARE)
        if side < 2000:
            (work / name / "pd.tar.gz").write_bytes(
                packages.design_package("pd.simgene.1.0.st", chip)
            )
        scanner = Scanner(paired, Effects(amplification=0), seed=5)
        for number, amounts in enumerate(
            simulate_samples(ARRAYS, len(chip.probesets)).concentration
        ):
            cel = scanner.scan(amounts, number)
            cel = replace(cel, intensities=np.ascontiguousarray(cel.intensities[::2]))
            write_cel(work / name / f"cel/{number}.CEL.gz", cel, version="calvin")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RDN_CACHE"] = f"{folder}/cache"
        work = made_once(Path(folder, "inputs"), prepare)
        gene, exon = (work / name for name in WHOLE_TRANSCRIPT)
        chips = {
            "1164 x 1164, `cdf` and `probe` packages": (None, [work / "3"]),
            "Gene ST, `pd.*` package": (gene, [gene / "pd.tar.gz"]),
            "Gene ST, PGF, CLF and MPS": (gene, [gene / "library"]),
            "Exon ST, core clusters": (exon, [exon / "library"]),
            "Exon ST, every probe set": (
                exon,
                [exon / "library/chip.pgf", exon / "library/chip.clf"],
            ),
        }
        print(describe_machine())
        print_header(
            "Chip", "Probes", "First load, s", "MB", "Cached, s", f"{ARRAYS} arrays, s", "MB"
        )
        for label, (study, paths) in chips.items():
            load = [sys.executable, "-c", LOAD, work / "load", *paths]
            first = time_once(load)
            time_once(load)
            probes, cached = map(float, (work / "load").read_text().split())
            cells = [
                f"{probes:,.0f}",
                f"{first.wall:.1f}",
                f"{first.megabytes:.0f}",
                f"{cached:.2f}",
            ]
            if study:
                options = [word for path in paths for word in ("--chip", path)]
                run = time_warm([RDN, "normalize", study / "cel", *options, "-o", study / "out"], 1)
                cells += [f"{run.wall:.1f}", f"{run.megabytes:.0f}"]
            print_row(label, *cells, *[""] * (6 - len(cells)))


if __name__ == "__main__":
    main()
