"""Writes a model of a layout that lists cells several times, and what it gives a new array.

The files are named by the model's format: 3 is from commit 021a7e8, and 4 from release 0.2.
"""

import gzip
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import rdn
from rdn.io import read_cdf, write_cdf
from rdn.normalization.model import FORMAT_VERSION

HERE = Path(__file__).parent
STUDY = HERE.parent / "study"

layout = read_cdf(STUDY / "chip/Sim.CDF.gz")
again = np.flatnonzero(layout.probeset < 30)
cells = np.append(np.arange(len(layout.x)), again)
layout = replace(
    layout,
    probesets=np.append(layout.probesets, [f"again{n}" for n in range(30)]),
    probeset=np.append(layout.probeset, layout.probeset[again] + len(layout.probesets)),
    **{name: getattr(layout, name)[cells] for name in ("atom", "x", "y", "is_pm")},
)
with tempfile.TemporaryDirectory() as scratch:
    write_cdf(Path(scratch, "Sim.CDF"), layout)
    chip = [Path(scratch, "Sim.CDF"), *STUDY.glob("chip/*probe*")]
    first, *others = sorted((STUDY / "cel").iterdir())
    rdn.normalize(others[:4], chip=chip, out=Path(scratch, "out"))
    model = Path(scratch, "out/model.rdn")
    (HERE / f"shared-{FORMAT_VERSION}.rdn.gz").write_bytes(
        gzip.compress(model.read_bytes(), mtime=0)
    )
    result = rdn.apply(model, first)
    table = pd.DataFrame(
        {k: each[0] for k, each in {"expression": result.X, **result.layers}.items()}
    )
    table.to_csv(HERE / f"shared-{FORMAT_VERSION}.tsv", sep="\t", index=False, float_format="%.5g")
