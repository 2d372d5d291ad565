"""How closely rdn agrees with the authors' MATLAB program and with R's affy, on real arrays.

Usage: python -m benchmarks.agreement DATA; data/README.md describes DATA.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import rdn
from benchmarks.support.real_data import TABLE, data_folder, raw_batch, reference
from rdn.normalization import Settings, fit


def with_authors_probes(affy: Path, *without: str) -> dict[str, float]:
    """Correlations of the fitted background, and of ``log2 s - log2 s'``."""
    batch = raw_batch(affy, "latin_u95a")
    chip, corrected = batch.chip, batch.intensities.copy()
    settings = Settings("paper", without=("amplification", "quantile", "location", *without))
    background = fit(corrected, chip, settings).model.background.fitted
    authors = reference(affy, "latin_rdn_authors_probes", ["x", "y"])
    probes = pd.MultiIndex.from_arrays([chip.x, chip.y]).get_indexer(authors.index)
    ours = np.log2(batch.intensities / corrected)[:, probes]
    theirs = authors[[array.name for array in batch.arrays]].to_numpy().T
    return {
        "background": np.corrcoef(background[probes], authors.background)[0, 1],
        "correction": np.corrcoef(ours.ravel(), theirs.ravel())[0, 1],
        "correction, worst array": np.corrcoef(ours, theirs).diagonal(len(ours)).min(),
    }


def with_authors_expression(affy: Path) -> float:
    """The correlation on the array where it is lowest."""
    found = rdn.normalize(affy / "latin_u95a", chip=affy / TABLE, method="paper").to_df().T
    return found.corrwith(reference(affy, "latin_rdn_authors")).min(skipna=False)


def with_r(affy: Path) -> float:
    """The largest difference in any value."""
    found = rdn.normalize(affy / "brain_u95av2", chip=affy / TABLE, method="rma").to_df().T
    return (found - reference(affy, "brain_rma")).abs().to_numpy().max()


def with_mas5(affy: Path) -> tuple[float, float]:
    """The largest difference in any log2 signal, and in any p-value."""
    found = rdn.normalize(affy / "brain_u95av2", chip=affy / TABLE, method="mas5")
    signal = found.to_df().T - np.log2(reference(affy, "brain_mas5"))
    p_values = found.to_df("detection").T - reference(affy, "brain_mas5_p")
    return signal.abs().max(axis=None), p_values.abs().max(axis=None)


def main(affy: Path) -> None:
    for label, without in (("paper", ()), ("paper --without scaling", ("scaling",))):
        for name, value in with_authors_probes(affy, *without).items():
            print(f"{label}: {name}: r = {value:.4f}")
    print(f"paper: expression, worst array: r = {with_authors_expression(affy):.4f}")
    print(f"rma: largest difference from R: {with_r(affy):.5f} log2")
    print("mas5: largest differences from R: {:.5f} log2, and {:.5f} in p".format(*with_mas5(affy)))


if __name__ == "__main__":
    main(data_folder(__doc__))
