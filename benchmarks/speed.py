"""Whole-process time and memory of rdn, beside R's ``affy`` in the same run. Linux only.

It takes about 10 minutes. data/README.md describes DATA. The lock's share needs py-spy.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.r_rma import in_affy
from benchmarks.support.timeline import lock_shares, stretches
from benchmarks.support.timing import RDN, describe_machine, made_once, time_in_turn, time_once

U95_TABLE = "chip_hgu95av2/HG-U95Av2_probe_tab.gz"
PYTHON = "import rdn, sys; rdn.normalize(sys.argv[1], chip=sys.argv[2])"
PROGRAMS = {
    "rdn": "`rdn normalize`",
    "serial": "`--threads 1`",
    "paper": "`--method paper`",
    "rma": "`--method rma`",
    "mas5": "`--method mas5`",
    "run": "`rdn run`",
    "python": "`rdn.normalize()`",
}


@dataclass(frozen=True)
class Study:
    """Paths are in the folder that `write` fills, or else among the real data."""

    label: str
    cels: str
    chip: str
    programs: tuple[str, ...]
    sheet: str = ""
    write: Callable[[Path, Path], None] | None = None
    is_large: bool = False  # Timed once, since repeats would take long and tell little.
    peer: str = "just.rma"  # a function of affy


def write_brain(folder: Path, affy: Path) -> None:
    """The 16 brain arrays three times, in two classes of alternate files."""
    sources = sorted((affy / "brain_u95av2").glob("*.CEL.gz"))
    copies = write_noisy_copies(sources, folder / "cel", 3, "xda", ".CEL")
    rows = (f"{name}\t{'AB'[n % 2]}\n" for n, names in enumerate(copies) for name in names)
    (folder / "samples.tsv").write_text("array\tclass\n" + "".join(rows))
    (folder / "chip").mkdir()
    shutil.copy(affy / U95_TABLE, folder / "chip")


def write_large(folder: Path, affy: Path) -> None:
    import rdn

    rdn.simulate(folder, arrays=40, rows=1164, cols=1164, cel_version="calvin", seed=11)


def write_largest(folder: Path, affy: Path) -> None:
    large = made_once(folder.with_name("large40"), write_large, affy)
    write_noisy_copies(sorted(large.glob("cel/*")), folder / "cel", 5, "calvin", ".CEL.gz")
    (folder / "chip").symlink_to(large / "chip")


def write_noisy_copies(
    sources: list[Path], folder: Path, copies: int, version: str, suffix: str
) -> list[list[str]]:
    """Returns the names of each source's copies."""
    import numpy as np

    from rdn.io import read_cel, write_cel

    rng = np.random.default_rng(0)
    folder.mkdir()
    names = [[c + path.name.partition(".")[0] for c in "abcde"[:copies]] for path in sources]
    for cel, own in zip(map(read_cel, sources), names, strict=True):
        for name in own:
            noisy = (cel.intensities * np.exp2(rng.normal(0, 0.1, cel.intensities.shape))).round(1)
            write_cel(folder / (name + suffix), replace(cel, intensities=noisy), version=version)
    return names


STUDIES = {
    "brain": Study(
        "48 brain",
        "cel",
        "chip",
        ("rdn", "paper", "rma", "run", "python"),
        "samples.tsv",
        write_brain,
    ),
    "mas5": Study("16 brain", "brain_u95av2", U95_TABLE, ("mas5",), peer="mas5"),
    "six": Study("6 Latin Square", "latin_u95a", U95_TABLE, ("rdn", "rma", "python")),
    "clariom": Study("24 Clariom S", "clariom_24", "chip_clariom_s", ("rdn", "rma")),
    "large40": Study("40 large", "cel", "chip", ("rdn", "rma"), write=write_large, is_large=True),
    "large200": Study(
        "200 large", "cel", "chip", ("rdn", "serial"), write=write_largest, is_large=True
    ),
}


def commands(study: Study, folder: Path, out: Path) -> dict[str, list[object]]:
    cels, chip = folder / study.cels, folder / study.chip
    given = [cels, "--chip", chip, "-o", out]
    return {
        **{
            name: [RDN, "normalize", *given, "--method", name]
            for name in ("rdn", "paper", "rma", "mas5")
        },
        "serial": [RDN, "normalize", *given, "--threads", 1],
        "run": [RDN, "run", *given, "--samples", folder / study.sheet],
        "python": [sys.executable, "-P", "-c", PYTHON, cels, chip],
    }


def input_folder(name: str, affy: Path, work: Path) -> Path:
    write = STUDIES[name].write
    return made_once(work / name, write, affy) if write else affy


def compare(
    name: str, affy: Path, work: Path, programs: list[str], repeats: int, baseline: Path | None
) -> None:
    study, folder, out = STUDIES[name], input_folder(name, affy, work), work / "out"
    known = commands(study, folder, out)
    timed = {PROGRAMS[each]: known[each] for each in programs or study.programs if each in known}
    if baseline:  # It gets a cache of its own, or the two would replace each other's entries.
        other = ["env", f"PYTHONPATH={baseline.resolve()}", f"RDN_CACHE={work / 'baseline-cache'}"]
        timed |= {f"{program}, baseline": [*other, *each] for program, each in timed.items()}
    label = f"R `{study.peer}`"
    peer = in_affy(study.peer, folder / study.cels, folder / study.chip, work / f"{name}-layout")
    if peer and (not programs or "R" in programs):
        timed = {label: peer} | timed
    timings = time_in_turn(timed, 1 if study.is_large else repeats, cold=[label], out=out)
    for program, timing in timings.items():
        in_r, before = timings.get(label), timings.get(f"{program}, baseline")
        ratios = [f"{in_r.wall / timing.wall:.1f}" if in_r else ""]
        if baseline:
            ratios.append(f"{before.wall / timing.wall:.2f}" if before else "")
        figures = (f"{timing.wall:.2f}", f"{timing.cpu:.2f}", f"{timing.megabytes:.0f}")
        print_row(study.label, program, *figures, *ratios)


def show_timeline(name: str, affy: Path, work: Path, programs: list[str]) -> None:
    study, out = STUDIES[name], work / "out"
    known = commands(study, input_folder(name, affy, work), out)
    for program in programs or study.programs[:1]:
        if (command := known.get(program, [None]))[0] != RDN:
            continue
        shutil.rmtree(out, ignore_errors=True)
        time_once(command)  # to fill the caches
        print(f"\n{study.label}, {PROGRAMS[program]}")
        print_header("Stretch", "Wall s", "Cores busy")
        for stretch, wall, cpu in stretches(command[1:], out):
            print_row(stretch, f"{wall:.2f}", f"{cpu / wall:.1f}")
        if shutil.which("py-spy"):
            whole, working = lock_shares(command, out)
            print(f"\nA worker holds the lock {whole:.1%} of its time; {working:.1%} once loaded.")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=STUDIES)
    parser.add_argument("--programs", nargs="+", choices=["R", *PROGRAMS], default=[])
    parser.add_argument("--repeats", type=int, default=3, help="the median of so many is shown")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs between runs")
    parser.add_argument("--baseline", type=Path, help="another checkout, to be timed in turn")
    parser.add_argument("--timeline", action="store_true", help="show where the time goes instead")
    given = parser.parse_args()
    print(describe_machine())
    if not given.timeline:
        ratios = ["Times faster than R", *(["Than the baseline"] if given.baseline else [])]
        print_header("Arrays", "Program", "Wall s", "CPU s", "Peak MB", *ratios)
    with tempfile.TemporaryDirectory() as temporary:
        affy, work = (given.data / "affy").resolve(), (given.keep or Path(temporary)).resolve()
        for name in given.studies:
            if given.timeline:
                show_timeline(name, affy, work, given.programs)
            else:
                compare(name, affy, work, given.programs, given.repeats, given.baseline)


if __name__ == "__main__":
    main()
