"""New arrays against a saved model."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rdn
from benchmarks.planted.faults import plant_fault
from rdn import InputError
from rdn.io import Cel, read_cdf, read_cel, write_cdf, write_cel
from rdn.io.bundle import read_bundle, write_bundle
from rdn.normalization import Model
from rdn.normalization.corrections.reference import low_array
from rdn.normalization.model import FORMAT_VERSION

SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    rdn.simulate(folder / "in", arrays=24, rows=160, cols=160, seed=3)
    cels = sorted(folder.glob("in/cel/*"))
    rdn.normalize(cels[:20], chip=folder / "in/chip", out=folder / "rdn")
    return folder, cels


@pytest.mark.parametrize(("method", "limit"), [("rdn", 0.03), ("paper", 0.03), ("rma", 0.05)])
def test_held_out_arrays_come_out_as_in_a_joint_run(cohort, tmp_path, method, limit):
    folder, cels = cohort
    trained = rdn.normalize(cels[:20], chip=folder / "in/chip", method=method, out=tmp_path)
    joint = rdn.normalize(cels, chip=folder / "in/chip", method=method)
    found = rdn.apply(tmp_path, cels)
    assert np.median(np.abs(found.X - joint.X)[20:]) < limit
    assert np.quantile(np.abs(found.X[:20] - trained.X), 0.9) < 0.01
    if method == "rdn":
        assert np.median(
            found.layers["stderr"][20:] / joint.layers["stderr"][20:]
        ) == pytest.approx(1, abs=0.1)
        np.testing.assert_allclose(
            found.layers["detection"][:20], trained.layers["detection"], atol=1e-6
        )


def test_a_result_does_not_depend_on_its_company(cohort, tmp_path):
    folder, cels = cohort
    dead = read_cel(cels[0])
    write_cel(
        tmp_path / "noise.CEL",
        replace(dead, intensities=np.random.default_rng(0).permutation(dead.intensities)),
    )
    alone = rdn.apply(folder / "rdn", cels[-1], threads=1)
    together = rdn.apply(folder / "rdn", [tmp_path / "noise.CEL", *cels[20:]], memory="1kB")
    for name in (None, "stderr", "detection"):
        pd.testing.assert_frame_equal(together[-1].to_df(name), alone.to_df(name), check_exact=True)
    pd.testing.assert_frame_equal(together.obs[-1:], alone.obs, check_exact=True)
    assert together.obs.action.iloc[0] != "keep"
    assert np.isfinite(together.X).all()


def test_a_single_array_is_judged_against_the_training_batch(cli, cohort, tmp_path):
    folder, cels = cohort
    cel, chip = read_cel(cels[-1]), Model.load(folder / "rdn/model.rdn").chip
    write_cel(
        tmp_path / "new.CEL",
        replace(
            cel, intensities=plant_fault(cel.intensities, chip, "bubble", np.random.default_rng(0))
        ),
    )
    assert not cli(
        "apply", folder / "rdn/model.rdn", tmp_path / "new.CEL", "-o", tmp_path / "out"
    ).error
    qc = pd.read_csv(tmp_path / "out/qc.tsv", sep="\t").iloc[0]
    assert qc.verdict.startswith("blemish")
    assert qc.rle_iqr > 0
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert list(record["files"]) == [
        f"{name}.tsv"
        for name in ("detection", "expression", "qc", "signal", "signal_stderr", "stderr")
    ]
    assert len(record["model"]["sha256"]) == 64


def test_refusals(cli, cohort, tmp_path):
    folder, cels = cohort
    model, out = folder / "rdn/model.rdn", tmp_path / "out"
    assert "holds a model" in cli("apply", model, cels[0], "-o", model.parent).error
    write_cel(tmp_path / "other.CEL", replace(read_cel(cels[0]), chip_type="HG-U133A"))
    assert "is a HG-U133A array" in cli("apply", model, tmp_path / "other.CEL", "-o", out).error
    assert "not a saved rdn model" in cli("apply", cels[0], cels[1], "-o", out).error
    content = read_bundle(model, kind="rdn model", version=FORMAT_VERSION)
    for change in (
        {"chip/starts": content["chip/starts"] + 1},
        {"probes/kept": np.ones(3, bool)},
        {"chip/x": None},
    ):
        write_bundle(tmp_path / "model", content | change, kind="rdn model", version=FORMAT_VERSION)
        with pytest.raises(InputError, match="is damaged"):
            rdn.apply(tmp_path / "model", cels[0])
    assert not out.exists()


def test_gene_names_and_the_choice_of_sets_travel_with_the_model(study, bioconductor, tmp_path):
    trained = rdn.normalize(study.cels[1:], out=tmp_path / "old")
    bioconductor.requests.clear()
    pd.testing.assert_frame_equal(
        rdn.apply(tmp_path / "old", study.cels[0], genes=True, out=tmp_path / "new").var,
        trained.var,
    )
    assert (tmp_path / "new/gene_expression.tsv").exists()
    assert not bioconductor.requests


def test_the_other_u95_chip_gets_no_values_where_it_differs(study, tmp_path):
    layout = read_cdf(study.cdf)
    write_cdf(
        study.cdf,
        replace(
            layout,
            chip_type="HG_U95Av2",
            probesets=np.array(["160020_at", *(f"x{name}" for name in layout.probesets[1:])]),
        ),
    )
    for path, chip_type in zip(study.cels, ["HG_U95A", "HG_U95Av2", "HG_U95Av2"], strict=False):
        write_cel(path, replace(read_cel(path), chip_type=chip_type))
    rdn.normalize(study.cels[1:3], chip=study.cdf, method="rma", out=tmp_path / "old")
    missing = rdn.apply(tmp_path / "old", study.cels[:2]).to_df().isna().stack()
    assert missing[missing].index.tolist() == [("array1", "160020_at")]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_models_of_every_format_still_apply(tmp_path, version):
    """The saved expression is what the release that wrote the model gave a training array."""
    path = SAVED / f"model-{version}.rdn"
    chip = Model.load(path).chip
    intensities = np.ones((chip.rows, chip.cols), "f4")
    intensities[chip.y, chip.x] = np.load(SAVED / f"model-{version}-array.npy")[0]
    write_cel(tmp_path / "a.CEL", Cel(intensities, "Sim"))
    found = rdn.apply(path, tmp_path / "a.CEL")
    assert np.abs(found.X[0] - np.load(SAVED / f"model-{version}-expression.npy")).mean() < 0.01
    assert ("signal" in found.layers) == (version >= 3)
    if version >= 3:
        signal = np.load(SAVED / f"model-{version}-signal.npy")
        assert np.abs(found.layers["signal"][0] - signal).mean() < 0.01
    assert 0.01 < found.obs.median_stderr.item() < 0.2
    assert found.obs.action.item() == "keep"


def test_the_lowest_values_are_stable_in_batch_size_and_owned_by_no_array():
    values = np.random.default_rng(0).normal(100, 10, (2000, 500)).astype("f4")
    levels = [low_array(values[:count]).mean() for count in (6, 20, 200, 2000)]
    assert np.ptp(levels) < 2.5 < 20 < values[:6].min(axis=0).mean() - values.min(axis=0).mean()
    np.testing.assert_allclose(
        low_array(values[:30]), np.quantile(values[:30], 1 / 7, axis=0, method="weibull"), rtol=1e-6
    )
    values[0] = 1
    assert low_array(values[:200]).mean() == pytest.approx(levels[2], abs=0.3)
