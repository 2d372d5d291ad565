"""The account of a run that goes into ``run.json``, and what in it users must be told."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from rdn.chip import Chip
from rdn.errors import in_words, listed
from rdn.normalization.batch import Batch
from rdn.normalization.corrections.amplification_test import FTest
from rdn.normalization.fitting import BatchFit
from rdn.normalization.methods import Settings
from rdn.notes import Notes
from rdn.options.arrays import StudyOptions
from rdn.study.chip_groups import ChipGroup
from rdn.version import __version__

FORMAT_VERSION = 1


def tell_of_plan(settings: Settings, chip: Chip, notes: Notes) -> None:
    """What the chip files lack for the method."""
    plan, obstacles = settings.plan(chip), defaultdict(list)
    for step, reason in plan.left_out.items():
        if step not in settings.switched_off:
            obstacles[reason].append(step)
    for reason, steps in obstacles.items():
        subject = "correction is" if len(steps) == 1 else "corrections are"
        # Without sequences, most of the method is lacking, and other chip files would help.
        say = notes.explain if len(steps) == 1 else notes.tell
        say(f"The {in_words(steps)} {subject} left out: {reason}.")
    if plan.background and not chip.has_sequence.all():
        notes.explain(
            f"{(~chip.has_sequence).sum():,} of {chip.n_probes:,} probes have no sequence, "
            "and are corrected as an average probe would be."
        )
    if "amplification" in plan.steps and chip.not_in_target.any():
        notes.explain(
            f"{chip.not_in_target.sum():,} probes are not in their target sequence, "
            "and get no amplification term."
        )


def scale_notes(fit: BatchFit) -> list[str]:
    """Which matrix is for what."""
    if not (signal := fit.model.signal):
        return []
    return [
        "Use expression to rank, cluster and test, and signal for the size of fold changes. "
        f"Signal has no background, and stops at {signal.floor:g} (log2) for absent genes."
    ]


def copy_notes(batch: Batch, fit: BatchFit) -> list[str]:
    pairs = zip(
        batch.arrays, (batch.arrays[n] for n in fit.readings.get("original", ())), strict=False
    )
    return [f"{copy.name} is a copy of {first.name}." for copy, first in pairs if copy is not first]


def convergence(batch: Batch, fit: BatchFit) -> dict[str, Any]:
    model = fit.model
    assert model.probes is not None
    arrays = zip(batch.arrays, fit.readings.get("converged", ()), strict=False)
    failed_arrays = [array.name for array, converged in arrays if not converged]
    failed_sets = model.chip.probesets[~model.probes.converged].tolist()
    return {
        "converged": model.background.converged and not failed_arrays and not failed_sets,
        "background_converged": model.background.converged,
        "arrays_not_converged": failed_arrays,
        "probe_sets_not_converged": failed_sets,
    }


def convergence_notes(report: dict[str, Any]) -> list[str]:
    notes = [] if report["background_converged"] else ["The background fit did NOT converge."]
    notes += failure_notes("hybridization fit", report["arrays_not_converged"])
    return notes + failure_notes("summary", report["probe_sets_not_converged"])


def failure_notes(fit: str, failed: list[str]) -> list[str]:
    note = f"The {fit} did NOT converge for {listed(failed, 10)}. Treat the values with care."
    return [note] if failed else []


def run_record(
    batch: Batch, group: ChipGroup, fit: BatchFit, options: StudyOptions
) -> dict[str, Any]:
    """The content of ``run.json``, whose ``notes`` are the group's and grow with them."""
    settings, chip, probes = fit.model.settings, fit.model.chip, fit.model.probes
    assert probes is not None
    tests = [FTest(f, int(a), int(b)) for f, a, b in fit.readings.get("amplification_test", ())]
    pooled = FTest.pool(tests) if tests else None
    return {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "settings": asdict(settings)
        | {"chip_type": options.chip_type, "skip_bad": options.skip_bad},
        "inputs": [
            {
                "array": array.name,
                "file": str(array.path),
                "sha256": array.sha256,
                "crc32": array.crc32,
            }
            for array in batch.arrays
        ],
        "skipped": batch.skipped,
        "chip": {
            "chip_type": chip.chip_type,
            "array_types": sorted({array.chip_type for array in batch.arrays}),
            "files": [
                {"role": role, "file": str(file.path), "sha256": file.sha256}
                for role, file in group.chip_files.items()
            ],
            "gene_names": group.genes and group.genes.source,
            "probe_sets": len(chip.probesets),
            "control_sets": int(chip.is_control.sum()),
            "pm_probes": chip.n_probes,
            "probes_without_sequence": int((~chip.has_sequence).sum()),
            "probes_without_position": int((~chip.has_position).sum()),
            "probes_not_in_target": int(chip.not_in_target.sum()),
            "unshared_sets_left_out": batch.unshared_sets or [],
        },
        "steps_run": [*fit.model.plan.steps, "summarization"],
        "steps_left_out": dict(fit.model.plan.left_out),
        "convergence": convergence(batch, fit),
        "optical_offset": fit.model.background.optical,
        "signal": fit.model.signal and asdict(fit.model.signal),
        "probes_removed": int((~probes.kept).sum()),
        "amplification_f_test": pooled and asdict(pooled) | {"p_value": pooled.p_value},
        "notes": group.notes,
    }
