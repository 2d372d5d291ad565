"""A finished normalization as the `Dataset` that the analyses take."""

import numpy as np
import pandas as pd

from rdn.arrays import Floats, Ints
from rdn.io.matrices.classes import Classes, decide_classes
from rdn.io.tables.sample_sheet import blaming_sheet
from rdn.normalization.quality.probe_agreement import agreeing_probes
from rdn.options.arrays import RunOptions
from rdn.structure.dataset import Dataset
from rdn.study.prepare import Arrays
from rdn.study.result import Result


def classes_of(arrays: Arrays, options: RunOptions) -> Classes:
    sheet = arrays.sheet
    sheet = pd.DataFrame(index=[""] * len(arrays.batch.arrays)) if sheet is None else sheet
    is_own = options.samples is not None
    with blaming_sheet(options.samples):
        classes = decide_classes(
            sheet, options.class_column, guess_among=sheet.columns, is_own_sheet=is_own
        )
    arrays.group.notes.tell(classes.describe())
    return classes


def dataset_of(result: Result, classes: Classes) -> Dataset:
    """Without the control probe sets."""
    chip, names = result.fit.model.chip, pd.Index(result.names)
    rows = np.flatnonzero(~chip.is_control)

    def layer(name: str) -> Floats | None:
        return result.matrices[name][:, rows] if name in result.matrices else None

    def count_probes(genes: Ints, samples: Ints, peers: Ints) -> tuple[Ints, Ints]:
        corrected, expression = result.fit.corrected, result.matrices["expression"]
        assert corrected is not None
        places = {"peers": peers, "arrays": samples, "sets": rows[genes]}
        agreeing = agreeing_probes(corrected, expression, chip.starts, **places)
        return agreeing, np.diff(chip.starts)[rows[genes]]

    genes = pd.DataFrame(result.gene_columns, result.probesets).iloc[rows]
    return Dataset(
        pd.DataFrame(result.matrices["expression"][:, rows].T, genes.index, names, copy=False),
        "log",
        genes.filter(["symbol", "entrez"]),
        rows,
        pd.DataFrame(index=names) if result.sheet is None else result.sheet.set_axis(names),
        classes,
        result.record["notes"],
        is_result=True,
        qc=pd.DataFrame(result.qc).set_index("array"),
        verdicts=result.judgement.verdicts,
        layer=layer,
        count_probes=count_probes,
        ceiling=result.fit.model.signal.ceiling if result.fit.model.signal else None,
    )
