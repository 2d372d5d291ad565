"""A whole simulated study, as the files that a laboratory and a vendor would hand over."""

import numpy as np
import pandas as pd
from anndata import AnnData

from rdn.compute.workers import start_workers
from rdn.errors import InputError
from rdn.io import write_cdf, write_cel, write_probe_table, write_targets
from rdn.io.files import as_paths, list_folder
from rdn.io.output_folder import output_folder
from rdn.io.output_records import SIMULATION
from rdn.io.tables.write import write_matrix, write_table
from rdn.options.accuracy import SimulateOptions
from rdn.simulation.chips import simulate_chip
from rdn.simulation.samples import simulate_samples
from rdn.simulation.scans import Scanner
from rdn.version import __version__


def write_study(options: SimulateOptions, *, odd_genes: int = 0) -> AnnData:
    """`odd_genes` genes fall to an eighth in one sample, and as many in three of its group."""
    arrays, groups, seed, faults = options.arrays, options.groups, options.seed, list(options.bad)
    chip = simulate_chip(
        options.rows, options.cols, probes_per_set=options.probes_per_set, seed=seed
    )
    samples = simulate_samples(arrays, len(chip.probesets), groups=groups, seed=seed)
    is_steady = ~samples.changed & ~samples.spiked & (samples.concentration.min(axis=0) > 16)
    steady = np.flatnonzero(is_steady)
    samples.concentration[0, steady[:odd_genes]] /= 8
    samples.concentration[groups : 4 * groups : groups, steady[odd_genes : 2 * odd_genes]] /= 8
    scanner = Scanner(chip, options.effects, seed=seed)
    names = [f"array{number:0{len(str(arrays))}}" for number in range(1, arrays + 1)]
    sheet = {
        "sample": names,
        "class": [f"group{group + 1}" for group in samples.group],
        "fault": [""] * (arrays - len(faults)) + faults,
    }

    cels = [f"cel/{name}.CEL.gz" for name in names]
    cdf, table, fasta = (f"chip/{chip.chip_type}{end}" for end in (".CDF", "_probe_tab", "_target"))
    probesets = chip.probesets.tolist()

    with output_folder(as_paths(options.out)[0], SIMULATION) as folder:
        # A stray array would pass for one of the study's.
        present = [path.relative_to(folder.path).as_posix() for path in list_folder(folder.path)]
        if foreign := [name for name in present if not folder.is_free(name)]:
            raise InputError(
                f"{options.out}: holds other files, such as {foreign[0]}; use a new folder"
            )
        with folder.staging({"format_version": 2, "version": __version__}) as staged:
            write_cdf(staged(cdf), chip.layout())
            write_probe_table(staged(table), chip.probe_table())
            write_targets(staged(fasta), chip.targets())
            write_table(staged("samples.tsv"), sheet)
            write_matrix(
                staged("concentration.tsv"),
                samples.concentration.T,
                header=["probe_set", *names],
                row_names=probesets,
            )

            def write_array(index: int) -> None:
                cel = scanner.scan(
                    samples.concentration[index], index, fault=sheet["fault"][index] or None
                )
                write_cel(staged(cels[index]), cel, version=options.cel_version)

            with start_workers(progress=True) as workers:
                workers.map(write_array, range(arrays), label="Simulating")
    return AnnData(
        samples.concentration.astype(np.float32),
        obs=pd.DataFrame(sheet).set_index("sample"),
        var=pd.DataFrame({"spiked": samples.spiked, "changed": samples.changed}, index=probesets),
    )
