"""Simulated inputs of every kind for `benchmarks.everything`, at the usual size or `times` that."""

from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import rdn
from benchmarks.planted.matrices import tissue_study
from rdn.chip import load_chip
from rdn.io import write_cdf, write_cel, write_probe_table, write_targets
from rdn.io.files import write_bytes
from rdn.simulation import Scanner, simulate_chip, simulate_samples
from rdn.simulation.cohorts import simulate_counts
from tests.support import packages

SEED = 31
ARRAYS, SAMPLES, GENES, SIDE = 20, 100, 20_000, 640


def write_study(folder: Path, times: int) -> None:
    study = folder / "study"
    truth = rdn.simulate(
        study, arrays=ARRAYS * times, rows=SIDE, cols=SIDE, cel_version="calvin", seed=SEED
    )
    truth[:, truth.var.spiked].to_df().to_csv(folder / "design.tsv", sep="\t")
    found = rdn.run(
        study / "cel", chip=study / "chip", samples=study / "samples.tsv", out=folder / "run"
    )
    found.write_h5ad(folder / "run.h5ad")


def write_chip_files(folder: Path, times: int) -> None:
    side = round(SIDE * times**0.5)
    chip = simulate_chip(side, side, seed=SEED)
    cel = Scanner(chip).scan(simulate_samples(2, len(chip.probesets)).concentration[0], 0)
    for version in ("text", "xda", "calvin"):
        write_cel(folder / f"{version}.CEL.gz", cel, version=version)
    write_cdf(folder / "text.CDF", chip.layout())
    (folder / "xda.CDF").write_bytes(packages.xda_cdf(chip.layout()))
    write_probe_table(folder / "Sim_probe_tab", chip.probe_table())
    load_chip(folder / "Sim_probe_tab")  # Puts it into the cache.
    write_targets(folder / "Sim_target", chip.targets())
    (folder / "cdf.rda").write_bytes(
        packages.cdf_rda(
            "sim",
            dict(zip(chip.probesets.tolist(), chip.y * side + chip.x, strict=True)),
            side,
            side,
        )
    )
    (folder / "probe.rda").write_bytes(packages.probe_rda("sim", chip.probe_table()))
    whole_transcript = replace(chip, chip_type="SimGene-1_0-st")
    (folder / "pd.tar.gz").write_bytes(
        packages.design_package("pd.simgene.1.0.st", whole_transcript)
    )
    packages.write_library(folder / "library", whole_transcript)


def _text(frame: pd.DataFrame, corner: str = "gene") -> bytes:
    table, sink = (
        pa.Table.from_pandas(frame.reset_index(names=corner), preserve_index=False),
        pa.BufferOutputStream(),
    )
    csv.write_csv(table, sink, csv.WriteOptions(delimiter="\t"))
    return sink.getvalue().to_pybytes()


def write_matrices(folder: Path, times: int) -> None:
    samples = SAMPLES * times
    matrix, sheet = tissue_study((samples // 2,) * 2, effect=1, genes=GENES, seed=SEED)
    matrix = matrix.round(4)
    sheet.to_csv(folder / "sheet.tsv", sep="\t")
    np.save(folder / "matrix.npy", matrix.to_numpy())
    text = _text(matrix)
    counts = simulate_counts(genes=GENES // 2, samples=samples, seed=SEED)
    about = {"Chr": "1;1", "Start": "100;900", "End": "500;1500", "Strand": "+;+", "Length": 1002}
    forms = {
        "matrix.tsv": text,
        "matrix.tsv.gz": text,
        "matrix.csv": text.translate(bytes.maketrans(b"\t.", b";,")),
        "matrix.gct": b"#1.2\n%d\t%d\n" % matrix.shape
        + _text(matrix.assign(Description="na")[["Description", *matrix]]),
        "series.txt": b"!Series_title\tA\n!series_matrix_table_begin\n%b!series_matrix_table_end\n"
        % text,
        "dataset.soft": b"^DATASET = GDS1\n!dataset_table_begin\n%b!dataset_table_end\n"
        % _text(matrix.assign(IDENTIFIER=matrix.index)[["IDENTIFIER", *matrix]], "ID_REF"),
        "counts.tsv": _text(counts),
        "genes.gtf": "".join(
            f'{n % 22 + 1}\t.\texon\t{n + 1}000\t{n + 1}999\t.\t+\t.\tgene_id "{gene}";\n'
            for n, gene in enumerate(counts.index)
        ).encode(),
        "featurecounts.txt": b"# Program:featureCounts v2.0.1\n"
        + _text(counts.assign(**about)[[*about, *counts]], "Geneid"),
    }
    for name, column in counts.items():
        (folder / "salmon" / name).mkdir(parents=True)
        quantities = {
            "Length": 1000,
            "EffectiveLength": 850.5,
            "TPM": column / 9,
            "NumReads": column,
        }
        forms[f"salmon/{name}/quant.sf"] = _text(pd.DataFrame(quantities), "Name")
    for name, data in forms.items():
        write_bytes(folder / name, data)
    matrix.to_parquet(folder / "matrix.parquet")
    anndata.AnnData(matrix.T).write_h5ad(folder / "matrix.h5ad")
    matrix[: GENES // 20].to_excel(folder / "matrix.xlsx")


WRITERS = {"chips": write_chip_files, "matrices": write_matrices, "arrays": write_study}
