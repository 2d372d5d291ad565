"""A model of an older format goes on giving every value that it gave, whatever the default does."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rdn
from rdn.io import Cel, write_cel
from rdn.io.bundle import read_bundle
from rdn.normalization import Model

SAVED = Path(__file__).parents[1] / "saved"


def saved_values(name):
    return pd.read_csv(SAVED / f"applied/{name}.tsv", sep="\t")


def saved_array(name, folder):
    chip = Model.load(SAVED / f"{name}.rdn").chip
    intensities = np.ones((chip.rows, chip.cols), "f4")
    intensities[chip.y, chip.x] = np.load(SAVED / f"{name}-array.npy")[0]
    write_cel(folder / "a.CEL", Cel(intensities, "Sim"))
    return folder / "a.CEL"


@pytest.mark.parametrize("name", ["model-1", "model-2"])
def test_expression_errors_and_detection(tmp_path, name):
    found = rdn.apply(SAVED / f"{name}.rdn", saved_array(name, tmp_path))
    expected = saved_values(name)
    assert {"expression", *found.layers} == set(expected.columns)
    assert np.median(abs(found.X[0] - expected.expression)) < 0.001
    assert np.median(abs(found.layers["stderr"][0] / expected.stderr - 1)) < 0.01
    np.testing.assert_allclose(found.layers["detection"][0], expected.detection, atol=0.03)


def test_a_model_with_too_few_absent_probes_gives_no_detection(tmp_path, monkeypatch):
    monkeypatch.setattr("rdn.normalization.summary.detection._MIN_ABSENT_PROBES", np.inf)
    found = rdn.apply(SAVED / "model-2.rdn", saved_array("model-2", tmp_path))
    assert set(found.layers) == {"stderr"}
    assert np.median(abs(found.X[0] - saved_values("model-2").expression)) < 0.001


@pytest.mark.parametrize("version", [1, 2])
def test_rma(tmp_path, version):
    """Format 1 has no array to judge new ones by."""
    model = tmp_path / "model.rdn"
    model.write_bytes(gzip.decompress((SAVED / f"applied/rma-{version}.rdn.gz").read_bytes()))
    assert "plan" not in read_bundle(model, kind="rdn model", version=version)
    for cels in (["array1"], ["array1", "array2"]):
        found = rdn.apply(model, [SAVED / f"study/cel/{name}.CEL.gz" for name in cels])
        np.testing.assert_allclose(found.X[0], saved_values(f"rma-{version}").expression, rtol=1e-4)
        assert set(found.obs.action) <= {"keep", "check"}


@pytest.mark.parametrize("version", [3, 4])
def test_shared_cells_count_as_they_did_in_the_fit(tmp_path, version):
    model = tmp_path / "model.rdn"
    model.write_bytes(gzip.decompress((SAVED / f"applied/shared-{version}.rdn.gz").read_bytes()))
    assert Model.load(model).plan.cells_once == (version == 4)
    found = rdn.apply(model, SAVED / "study/cel/array1.CEL.gz")
    expected = saved_values(f"shared-{version}")
    assert np.median(abs(found.X[0] - expected.expression)) < 0.002
    assert np.median(abs(found.layers["signal"][0] - expected.signal)) < 0.005
    assert np.median(abs(found.layers["stderr"][0] / expected.stderr - 1)) < 0.01
