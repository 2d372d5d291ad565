"""MAS5, against Bioconductor's affy and scipy."""

from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import trim_mean, wilcoxon

import rdn
from rdn.chip import load_chip
from rdn.io import read_cdf, write_cdf
from rdn.normalization import Settings
from rdn.normalization.summary.mas5 import Mas5

STUDY = Path(__file__).parents[1] / "saved/study"
CELS = sorted((STUDY / "cel").iterdir())


def test_signal_p_values_and_calls_are_those_of_affy(tmp_path):
    expected = pd.read_csv(STUDY / "mas5.tsv.gz", sep="\t")
    options = {"method": "mas5", "out": tmp_path, "format": "h5ad"}
    found = rdn.normalize(CELS[:2], chip=STUDY / "chip", **options)
    assert found.var_names.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found.X.T, expected.filter(regex=r"^signal\."), atol=1e-3)
    np.testing.assert_allclose(
        found.layers["detection"].T, expected.filter(regex=r"^p\."), atol=1e-3
    )
    calls = expected.filter(regex=r"^call\.").to_numpy()
    assert {*calls.ravel()} == {"P", "M", "A"}
    assert (pd.read_csv(tmp_path / "detection_calls.tsv", sep="\t", index_col=0) == calls).all(
        axis=None
    )
    for result in (found, anndata.read_h5ad(tmp_path / "expression.h5ad")):
        assert (calls == result.layers["detection_calls"].T).all()


def test_real_arrays_agree_with_affy(affy, u95_table):
    signal, p_values = (
        pd.read_csv(affy / f"reference/brain_mas5{end}.tsv.gz", sep="\t", index_col=0)
        for end in ("", "_p")
    )
    cels = [affy / f"brain_u95av2/{name}.CEL.gz" for name in signal]
    found = rdn.normalize(cels, chip=u95_table, method="mas5")
    assert (found.to_df().T - np.log2(signal)).abs().to_numpy().max() < 1e-3
    assert (found.to_df("detection").T - p_values).abs().to_numpy().max() < 1e-3


def test_an_array_gives_the_same_alone_on_disk_and_by_a_model_at_any_target(study, tmp_path):
    options = {"chip": study.chip, "method": "mas5", "target": 100}
    together = rdn.run(study.cel, out=tmp_path / "all", **options)
    assert "scaling to a trimmed mean of 100" in (tmp_path / "all/report.html").read_text("utf-8")
    assert trim_mean(2.0**together.X, 0.02, axis=1) == pytest.approx(100, rel=1e-4)
    for found in (
        rdn.normalize(study.cels[0], **options),
        rdn.normalize(study.cels[0], **options | {"chip": study.table}),
        rdn.normalize(study.cel, out=tmp_path / "disk", memory="100kB", **options),
        rdn.apply(tmp_path / "all", study.cels[0]),
    ):
        np.testing.assert_array_equal(found.X[0], together.X[0])
        np.testing.assert_array_equal(found.layers["detection"][0], together.layers["detection"][0])


@pytest.mark.parametrize("step", ["background", "scaling"])
def test_each_step_can_be_switched_off(study, step):
    complete, partial = (
        rdn.normalize(study.cels[0], chip=study.chip, method="mas5", without=without).X[0]
        for without in ((), step)
    )
    assert np.isfinite(partial).all()
    assert np.abs(partial - complete).mean() > 1e-4
    assert (np.std(partial - complete) < 1e-5) == (step == "scaling")


def test_ties_and_saturated_or_unreadable_cells_are_tested_as_by_scipy(study):
    chip, rng = load_chip(study.chip), np.random.default_rng(0)
    scan = rng.choice([90, 100, 150, 50_000, np.nan], (100, 130), p=[0.3, 0.3, 0.3, 0.05, 0.05])
    signal, found = Mas5(chip, scan.shape, Settings("mas5").plan(chip).summary)(scan)
    assert np.isfinite(signal).all()
    match, mismatch = scan[chip.y, chip.x], scan[chip.y + 1, chip.x]
    scores = np.where(mismatch > 46_000, np.nan, (match - mismatch) / (match + mismatch) - 0.015)
    expected = [
        wilcoxon(each[~np.isnan(each)], alternative="greater", method="approx").pvalue
        for each in np.split(scores, chip.starts[1:-1])[:50]
    ]
    np.testing.assert_allclose(found[:50], expected, rtol=1e-6)


def test_a_chip_without_mismatch_probes_is_refused(study):
    layout = read_cdf(study.cdf)
    per_cell = ("probeset", "atom", "x", "y", "is_pm")
    write_cdf(study.cdf, replace(layout, **{k: getattr(layout, k)[layout.is_pm] for k in per_cell}))
    with pytest.raises(rdn.InputError, match="Sim has no mismatch probes"):
        rdn.normalize(study.cel, chip=study.chip, method="mas5")


def test_clariom_is_refused(affy):
    with pytest.raises(rdn.InputError, match="has no mismatch probes"):
        rdn.normalize(affy / "clariom_12", chip=affy / "chip_clariom_s", method="mas5")


@pytest.mark.parametrize(("method", "target"), [("mas5", 0), ("mas5", np.nan), ("rma", 100)])
def test_a_target_that_cannot_be_met_is_refused(method, target):
    with pytest.raises(rdn.InputError, match="target"):
        Settings(method, target=target)
