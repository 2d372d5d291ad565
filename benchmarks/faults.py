"""How often a fault planted in real arrays gets its cause, and what good arrays get.

Usage: python -m benchmarks.faults DATA [--tuning] [--repairs]; data/README.md describes DATA.
Try ideas with --tuning only, which has its own seeds, and fits by RMA to save time.
--repairs gives only the table of what correction leaves of damage.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.planted.faults import plant_fault
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import TABLE, data_folder
from rdn.chip import Chip, load_chip, names
from rdn.io.find_cels import find_cels
from rdn.normalization import Settings, fit
from rdn.normalization.batch import read_batch
from rdn.normalization.quality.findings import Action, Cause
from rdn.normalization.quality.verdicts import judge_arrays

CAUSES = {"weak": Cause.WEAK, "noise": Cause.NOISY, "bubble": Cause.BLEMISH, "decay": Cause.DECAY}
WITHOUT_POSITIONS = {"shared decay": Cause.DECAY, "ordered decay": Cause.DECAY}
RARER = {"scratch": Cause.SCRATCH, "speckles": Cause.SPECKLES, "gradient": Cause.GRADIENT}
RARER |= {"saturation": Cause.SATURATION}
# Speckled or weak, by model-labelled images of their residuals.
FAULTY = tuple(f"GSM44068{n}" for n in (30, 31, 35, 36, 37, 39))
SPATIAL = {"rings": Cause.BLEMISH, "bubble": Cause.BLEMISH, "scratch": Cause.SCRATCH}
SPATIAL |= {"gradient": Cause.GRADIENT}
MIXES, REPAIRS = 12, 8


@dataclass
class Pool:
    """The good arrays of one chip."""

    chip: Chip
    arrays: np.ndarray
    names: np.ndarray
    studies: np.ndarray

    @classmethod
    def read(cls, affy: Path, chip: Chip, studies: list[str]) -> "Pool":
        cels = find_cels([affy / study for study in studies]).cels
        batch = read_batch({n: f for n, f in cels.items() if not n.startswith(FAULTY)}, chip)
        labels = np.array([(array.name, array.path.parent.name) for array in batch.arrays])
        return cls(chip, batch.intensities, *labels.T)

    def spoiled(self, array: int, fault: str, rng: np.random.Generator) -> np.ndarray:
        cells = np.zeros((self.chip.y.max() + 1, self.chip.x.max() + 1), np.float32)
        cells[self.chip.y, self.chip.x] = self.arrays[array]
        return plant_fault(cells, self.chip, fault, rng)[self.chip.y, self.chip.x].clip(1)

    def fit(self, chosen, faults, rng, settings):
        """The fit and its verdicts. The first of the `chosen` arrays get the `faults`."""
        batch = self.arrays[chosen]
        for row, fault in enumerate(faults):
            batch[row] = self.spoiled(chosen[row], fault, rng)
        fitted = fit(batch, self.chip, settings)
        return fitted, judge_arrays(fitted.readings, self.names[chosen]).verdicts

    def judge(self, chosen, faults, rng, settings):
        return self.fit(chosen, faults, rng, settings)[1]


def planted(pool, studies, rng, settings, good):
    """Batches of ten from one study. Returns, for each fault, whether each case got its cause."""
    common = CAUSES if pool.chip.has_position.any() else CAUSES | WITHOUT_POSITIONS
    found, expected = defaultdict(list), common | RARER
    trials = [[fault] * count for fault in common for count in range(1, 7)] + [list(RARER)] * 6
    for number, faults in enumerate(trials):
        study = studies[(number + number // 6) % len(studies)]
        chosen = rng.choice(np.flatnonzero(pool.studies == study), 10, replace=False)
        verdicts = pool.judge(chosen, faults, rng, settings)
        for fault, array, verdict in zip(faults, chosen, verdicts, strict=False):
            found[fault].append(expected[fault] in verdict.causes)
            if not found[fault][-1]:
                print(
                    f"{fault} x{len(faults)}, {pool.names[array]}: {verdict.text}", file=sys.stderr
                )
        good += zip(pool.names[chosen[len(faults) :]], verdicts[len(faults) :], strict=True)
    return found


def mixes(pool, rng, settings):
    """Good arrays alone: three to ten of one study, and one to three of each other."""
    for number in range(MIXES):
        chosen, studies = [], np.unique(pool.studies)
        for study in studies:
            members = rng.permutation(np.flatnonzero(pool.studies == study))
            is_main = study == studies[number % len(studies)]
            chosen += members[: rng.integers(3, 11) if is_main else rng.integers(1, 4)].tolist()
        yield from zip(pool.names[chosen], pool.judge(chosen, [], rng, settings), strict=True)


def repairs(pool, study, rng):
    """Each case's fault, verdict, and the error that is left, in standard errors of expression."""
    arrays = np.flatnonzero(pool.studies == study)[:8]
    sound, _ = pool.fit(arrays, [], rng, Settings())
    for number in range(REPAIRS):
        order = rng.permutation(len(arrays))
        faults = ["rings", list(SPATIAL)[1 + number % 3]]
        spoiled, verdicts = pool.fit(arrays[order], faults, rng, Settings())
        errors = (spoiled.expression - sound.expression[order]) / sound.stderr[order]
        yield from zip(faults, verdicts, errors.std(axis=1), strict=False)


def print_repairs(pools, rng) -> None:
    cases = [case for pool, study in pools for case in repairs(pool, study, rng)]
    print(*(f"{f} {e:.2f} {v.text}" for f, v, e in cases), sep="\n", file=sys.stderr)
    print_header("Fault", "Right cause alone", "Kept", "Their error", "The others' error")
    for fault, cause in SPATIAL.items():
        own = [(verdict, error) for each, verdict, error in cases if each == fault]
        named = sum({*verdict.causes} - {Cause.NOISY} == {cause} for verdict, _ in own)
        kept, others = (
            [error for verdict, error in own if (verdict.action is Action.KEEP) == is_kept]
            for is_kept in (True, False)
        )
        spans = (f"{min(each):.2f} to {max(each):.2f}" if each else "" for each in (kept, others))
        print_row(fault, f"{named} of {len(own)}", len(kept), *spans)
    print()


def main(affy: Path, seed: int, settings: Settings) -> None:
    u95, _ = load_chip(affy / TABLE).without(names.U95_UNSHARED_SETS)
    large = {"HG-U95": ["brain_u95av2"], "Clariom S": ["clariom_12", "clariom_24"]}
    pools = {
        "HG-U95": Pool.read(affy, u95, [*large["HG-U95"], "latin_u95a", "celllines_u95a"]),
        "Clariom S": Pool.read(affy, load_chip(affy / "chip_clariom_s"), large["Clariom S"]),
    }
    banded = Pool.read(affy, load_chip(affy / "chip_hgu133a"), ["hela_u133a"])
    studies = [(pools[label], each[0]) for label, each in large.items()]
    print_repairs([*studies, (banded, "hela_u133a")], np.random.default_rng(seed + 1))
    if "--repairs" in sys.argv:
        return

    rng, found, good = np.random.default_rng(seed), {}, defaultdict(list)
    for label, pool in pools.items():
        found[label] = planted(pool, large[label], rng, settings, good["Beside planted faults"])
        good["In mixes of studies"] += mixes(pool, rng, settings)

    print_header("Fault", *(f"Right cause on {label}" for label in found))
    for fault in CAUSES | WITHOUT_POSITIONS | RARER:
        cases = (each[fault] for each in found.values())
        print_row(fault, *(f"{sum(each)} of {len(each)}" if each else "" for each in cases))
    print()
    print_header("Good arrays", *Action, "Causes")
    for label, pairs in good.items():
        actions = Counter(verdict.action for _, verdict in pairs)
        causes = Counter(cause for _, verdict in pairs for cause in verdict.causes)
        listing = ", ".join(f"{cause} {count}" for cause, count in causes.most_common())
        print_row(label, *(actions[action] for action in Action), listing)
        remarks = Counter((name, ",".join(each.causes)) for name, each in pairs if each.findings)
        print(*(f"{n} {c} x{k};" for (n, c), k in remarks.most_common()), file=sys.stderr)


if __name__ == "__main__":
    tuning = "--tuning" in sys.argv
    main(
        data_folder(__doc__), 1000 if tuning else 2000, Settings(method="rma" if tuning else "rdn")
    )
