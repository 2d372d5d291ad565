"""A result of ``rdn run`` that has every part, for the tests of the report and the figures."""

import numpy as np
import pandas as pd
import pytest

import rdn
from tests.support.planted_genes import plant_outlier_genes


@pytest.fixture(scope="session")
def full_result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full_result")
    truth = rdn.simulate(folder, arrays=20, rows=160, cols=160, bad=["bubble", "saturated"])
    plant_outlier_genes(folder, truth)
    found = rdn.run(folder / "cel", chip=folder / "chip", samples=folder / "samples.tsv")
    found.uns["genes"].loc[::3, "decision"] = "remove"  # Their probes agree, so all were kept.
    unlisted = found.var_names.difference([*found.uns["genes"].gene, *found.uns["calls"].geneID])
    found.var["symbol"] = np.where(found.var_names == unlisted[-1], "XIST", "")
    found.uns["compare"]["symbol"] = found.var.symbol[found.uns["compare"].gene].to_numpy()
    sets = found.uns["compare"].gene[:120].to_numpy().reshape(6, 20)
    lines = ("\t".join([f"set {n}", "", *each]) for n, each in enumerate(sets))
    (folder / "sets.gmt").write_text("\n".join(lines))
    plain = rdn.compare(
        found.to_df().T, samples=found.obs[["class"]], gene_sets=folder / "sets.gmt"
    )
    members = {"set": np.repeat([f"set {n}" for n in range(6)], 20), "var_name": sets.ravel()}
    found.uns |= {"gene_sets": plain.gene_sets, "gene_set_members": pd.DataFrame(members)}
    amounts = {"array": found.obs_names[:4], "picomolar": [0, 1, 4, 16]}
    found.uns["spike_ins"] = pd.DataFrame(amounts | {"probe_set": "a", "expression": [5, 6, 8, 9]})
    found.uns["study_findings"] = pd.DataFrame(
        [
            ("note", "Controls", "None.", "Nothing to do.", ""),
            ("serious", "Days", "Odd.", "Check the days.", "rdn compare 'a  <b>' --block day"),
        ],
        columns=found.uns["study_findings"].columns,
    )
    return found
