"""Large batches, saved models and Dask. Linux only; it needs 15 GB of disk and about 20 minutes.

Usage: python -m benchmarks.scale DATA [PART]...; the parts are growth, large, apply, dask and
background. data/README.md describes DATA.
"""

import logging
import sys
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import TABLE, data_folder
from benchmarks.support.timing import RDN, describe_machine, made_once, time_once, time_warm

PLUS_2_SETS = 54_909  # of 11 probes: 604,000, as on HG-U133 Plus 2


def _write_study(folder: Path, arrays: int, side: int, sets: int | None) -> None:
    from rdn.compute.workers import start_workers
    from rdn.io import write_cdf, write_cel, write_probe_table
    from rdn.simulation import Scanner, simulate_chip, simulate_samples

    chip = simulate_chip(side, side, seed=21).first(sets)
    (folder / "cel").mkdir(parents=True)
    write_cdf(folder / "Sim.CDF", chip.layout())
    write_probe_table(folder / "Sim_probe_tab", chip.probe_table())
    scanner = Scanner(chip, seed=21)
    amounts = simulate_samples(arrays, len(chip.probesets), seed=21).concentration
    with start_workers() as workers:
        workers.map(
            lambda n: write_cel(
                folder / f"cel/{n:04}.CEL.gz", scanner.scan(amounts[n], n), version="calvin"
            ),
            range(arrays),
        )


@cache
def study(work: Path, arrays: int, side: int, sets: int | None = None) -> tuple[list[Path], list]:
    """The CEL files, and the options that name the chip."""
    folder = made_once(work / f"{arrays}-{side}", _write_study, arrays, side, sets)
    cels, chip = sorted((folder / "cel").iterdir()), ["--chip", folder / "Sim_probe_tab"]
    time_once([RDN, "normalize", *cels[:2], *chip, "-o", work / "out"])  # Fills the caches.
    return cels, chip


def show(label: str, timing, *more: str) -> None:
    print_row(label, f"{timing.wall:.1f}", f"{timing.cpu:.1f}", f"{timing.megabytes:.0f}", *more)


def growth(work: Path, affy: Path) -> None:
    cels, chip = study(work, 1000, 640)
    print_header("640 x 640", "Wall s", "CPU s", "Peak MB", "Times the first")
    first = None
    for count, options in ((100, []), (100, ["--memory", "100MB"]), (1000, [])):
        timing = time_once([RDN, "normalize", *cels[:count], *chip, "-o", work / "local", *options])
        first = first or timing
        show(f"{count:,} arrays {' '.join(options)}", timing, f"{timing.wall / first.wall:.1f}")


def large(work: Path, affy: Path) -> None:
    cels, chip = study(work, 200, 1164, PLUS_2_SETS)
    print_header("200 arrays of 1164 x 1164", "Wall s", "CPU s", "Peak MB")
    show("`rdn normalize`", time_once([RDN, "normalize", *cels, *chip, "-o", work / "out"]))
    command = [RDN, "apply", work / "out", "-o", work / "applied"]
    show("`rdn apply`", time_once([*command, *cels]))
    show("`rdn apply`, one array", time_warm([*command, cels[0]], 3))


def apply(work: Path, affy: Path) -> None:
    import numpy as np

    import rdn
    from rdn.evaluation.ranking import roc_curve
    from rdn.io import write_cel, write_probe_table
    from rdn.simulation import Scanner, simulate_chip, simulate_samples

    def compare(cels: list[Path], held_out: int, chip: Path):
        rdn.normalize(cels[held_out:], chip=chip, out=work / "model", overwrite=True)
        return rdn.apply(work / "model", cels[:held_out]).X, rdn.normalize(cels, chip=chip).X[
            :held_out
        ]

    print_header("Held out of the model", "Median difference, log2", "ROC50, applied", "joint")
    brain = sorted((affy / "brain_u95av2").glob("*.gz"))
    applied, joint = compare(brain, 4, affy / TABLE)
    print_row("4 of 16 brain arrays", f"{np.median(np.abs(applied - joint)):.4f}", "", "")
    one = time_warm([RDN, "apply", work / "model", brain[0], "-o", work / "applied"], 5)
    for arrays in (26, 60):
        differences, scores = [], []
        for seed in range(200, 205):
            chip = simulate_chip(500, 500, seed=seed)
            write_probe_table(work / "Sim_probe_tab", chip.probe_table())
            samples = simulate_samples(
                arrays, len(chip.probesets), changed_share=0, variation=0.05, seed=seed
            )
            cels, scanner = [work / f"{n}.CEL" for n in range(arrays)], Scanner(chip, seed=seed)
            for number, path in enumerate(cels):
                write_cel(path, scanner.scan(samples.concentration[number], number))
            both = compare(cels, 6, work / "Sim_probe_tab")
            differences.append(np.median(np.abs(both[0] - both[1])))
            changes = [values[1::2] - values[::2] for values in both]
            scores.append(
                [
                    np.mean([roc_curve(c[samples.spiked], c[~samples.spiked]) for c in each])
                    for each in changes
                ]
            )
        print_row(
            f"6 of {arrays} simulated", f"{np.mean(differences):.4f}", *np.mean(scores, axis=0)
        )
    print(f"\n`rdn apply` on one brain array, whole process: {one.wall:.2f} s")


def dask(work: Path, affy: Path) -> None:
    from distributed import LocalCluster

    cels, chip = study(work, 1000, 640)
    command = [RDN, "normalize", *cels, *chip, "-o"]
    if not (work / "local").exists():
        time_once([*command, work / "local"])
    print_header("1,000 arrays on Dask", "Wall s", "Times faster", "Same as the local run")
    walls = []
    for count in (1, 2):
        with LocalCluster(
            n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster:
            remote = ["--scheduler", cluster.scheduler_address]
            walls.append(time_once([*command, work / "out", *remote]).wall)
        same = all(
            path.read_bytes() == (work / "out" / path.name).read_bytes()
            for path in (work / "local").glob("*.tsv")
        )
        print_row(
            f"{count} single-thread workers",
            f"{walls[-1]:.1f}",
            f"{walls[0] / walls[-1]:.2f}",
            same,
        )


def background(work: Path, affy: Path) -> None:
    import numpy as np

    from rdn.compute.workers import start_workers
    from rdn.normalization import Settings, fit
    from rdn.simulation import Scanner, simulate_chip, simulate_samples

    simulated = simulate_chip(200, 200, seed=22)
    chip, scanner = simulated.chip(), Scanner(simulated, seed=22)
    amounts = simulate_samples(2000, len(chip.probesets), seed=22).concentration
    batch = np.array(
        [scanner.scan(c, n).intensities[chip.y, chip.x] for n, c in enumerate(amounts)]
    )
    dead = batch[:200].copy()
    dead[0] = scanner.scan(0 * amounts[0], 0, fault="noisy").intensities[chip.y, chip.x]
    batches = {f"{n:,} arrays": batch[:n] for n in (6, 20, 200, 2000)} | {
        "200, one of them dead": dead
    }
    print_header("Median background over median intensity", "`rdn`", "`paper`")
    with start_workers() as workers:
        for label, values in batches.items():
            models = [
                fit(values.copy(), chip, Settings(m), workers=workers).model
                for m in ("rdn", "paper")
            ]
            print_row(
                label, *(float(np.median(m.background.capped) / m.brightness) for m in models)
            )


if __name__ == "__main__":
    logging.getLogger("rdn").setLevel(logging.ERROR)
    parts = {part.__name__: part for part in (growth, large, dask, apply, background)}
    data = data_folder(__doc__).resolve()
    print(describe_machine())
    with tempfile.TemporaryDirectory() as temporary:
        for name in sys.argv[2:] or parts:
            parts[name](Path(temporary), data)
