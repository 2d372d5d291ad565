"""Writes into this folder what rdn at commit cb32755 gave one array by the models of its formats.

A later rdn must give the same, and has no reason to write them again. The model
``rma-1.rdn.gz`` is what commit 9016ab6 fitted in the same way as ``rma-2.rdn.gz``.
"""

import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rdn
from rdn.io import Cel, write_cel
from rdn.normalization import Model

HERE = Path(__file__).parent
SAVED, STUDY = HERE.parent, HERE.parent / "study"


def save(name, model, cel):
    result = rdn.apply(model, cel)
    matrices = {"expression": result.X} | dict(result.layers)
    table = pd.DataFrame({key: values[0] for key, values in matrices.items()})
    table.to_csv(HERE / f"{name}.tsv", sep="\t", index=False, float_format="%.5g")


with tempfile.TemporaryDirectory() as scratch:
    for name in ("model-1", "model-2"):
        chip = Model.load(SAVED / f"{name}.rdn").chip
        intensities = np.ones((chip.rows, chip.cols), "f4")
        intensities[chip.y, chip.x] = np.load(SAVED / f"{name}-array.npy")[0]
        write_cel(Path(scratch, "a.CEL"), Cel(intensities, "Sim"))
        save(name, SAVED / f"{name}.rdn", Path(scratch, "a.CEL"))

    first, *others = sorted((STUDY / "cel").iterdir())
    rdn.normalize(others, chip=STUDY / "chip/Sim.CDF.gz", method="rma", out=Path(scratch, "rma"))
    model = Path(scratch, "rma/model.rdn")
    (HERE / "rma-2.rdn.gz").write_bytes(gzip.compress(model.read_bytes(), mtime=0))
    save("rma-2", model, first)

    model.write_bytes(gzip.decompress((HERE / "rma-1.rdn.gz").read_bytes()))
    save("rma-1", model, first)
