"""The signal scale, against simulated amounts."""

import json

import numpy as np
import pandas as pd
import pytest

import rdn
from rdn.normalization import Settings, fit
from rdn.normalization.summary.saturation import CeilingSearch, response, undo_saturation
from rdn.normalization.summary.signal import SignalScale
from rdn.simulation import Scanner, simulate_samples

AMOUNTS = [4, 16, 64, 256]  # pM
SECOND = np.arange(6) % 2 == 1


@pytest.fixture(scope="module")
def doubled(simulated_chip, chip):
    """A fit in which some genes of each amount double in one group, and as many in the other."""
    rng, scanner = np.random.default_rng(0), Scanner(simulated_chip, seed=11)
    amount = simulate_samples(1, len(chip.probesets), groups=1, seed=11).concentration[0]
    direction = rng.choice([-1, 0, 1], len(amount), p=[0.06, 0.88, 0.06])
    amount[direction != 0] = rng.choice(AMOUNTS, np.count_nonzero(direction))
    samples = amount * np.exp2(np.outer(SECOND, direction > 0) + np.outer(~SECOND, direction < 0))
    batch = np.array(
        [scanner.scan(c, n).intensities[chip.y, chip.x] for n, c in enumerate(samples)]
    )
    return fit(batch, chip, Settings()), amount, direction


@pytest.mark.parametrize("level", AMOUNTS)
def test_a_doubling_reads_as_one_from_dim_genes_to_saturated_ones(doubled, level):
    fitted, amount, direction = doubled
    signal, expression = (
        np.median((direction * (m[SECOND].mean(0) - m[~SECOND].mean(0)))[amount == level])
        for m in (fitted.matrices["signal"], fitted.expression)
    )
    assert signal == pytest.approx(1, abs=0.12)
    assert expression < signal - 0.08


def test_absent_genes_lie_at_or_near_the_floor_and_expressed_ones_above(doubled):
    fitted, amount, _ = doubled
    above = fitted.matrices["signal"] - fitted.model.signal.floor
    assert above.min() == 0
    assert np.median(above[:, amount == 0]) < 0.5
    assert above[:, amount > 4].min() > 1


def test_signal_errors_cover_the_differences_between_replicates(doubled):
    fitted, amount, _ = doubled
    signal, errors = fitted.matrices["signal"], fitted.matrices["signal_stderr"]
    z = (signal[:4] - signal[2:]) / np.hypot(errors[:4], errors[2:])
    # These simulated arrays lack the noise of whole transcripts that real ones have.
    assert 0.6 < z[:, amount > 1].std() < 1.1


def test_the_error_of_the_signal_is_that_of_the_level_times_the_slope_between_them():
    scale, level = SignalScale(None, left_over=0.3, floor=2), np.linspace(5.5, 12, 20)
    found, higher = (scale(level + step, np.full(20, 0.1), np.full(20, 100)) for step in (0, 1e-5))
    slope = (higher["signal"] - found["signal"]) / 1e-5
    assert slope[0] > 2
    np.testing.assert_allclose(found["signal_stderr"], 0.1 * slope, rtol=1e-3)


def test_a_gene_at_the_floor_is_not_detected_whatever_its_p_values(study):
    found = rdn.normalize(study.cel, chip=study.chip, samples=study.truth.obs[["class"]])
    found.layers["detection"][:] = 0
    signal = found.to_df("signal").loc[:, ~found.var.control] - found.uns["signal_floor"]
    detected = rdn.compare(found).detected
    assert (signal.max() == 0).sum() > 10
    assert not detected[signal.columns[signal.max() == 0]].any()
    assert detected[signal.columns[signal.min() > 0]].all()


def test_undoing_saturation_inverts_langmuir_and_keeps_the_order_beyond_it():
    free = np.geomspace(10, 40_000, 200, dtype="f4")
    np.testing.assert_allclose(undo_saturation(free / (1 + free / 20_000), 20_000), free, rtol=1e-5)
    shown = np.geomspace(10, 65_000, 2000, dtype="f4")
    slope = np.diff(np.log(undo_saturation(shown, 20_000))) / np.diff(np.log(shown))
    np.testing.assert_allclose(slope, 1 / response(shown[1:], 20_000), rtol=0.02)


@pytest.mark.parametrize("ceiling", [8_000, 30_000])
def test_the_ceiling_is_found_from_genes_that_differ(chip, ceiling):
    rng = np.random.default_rng(1)
    sets = len(chip.probesets)
    levels = rng.normal(9, 1.5, sets) + rng.normal(0, 0.5, (6, sets))
    free = 50 + np.exp2(levels[:, chip.probeset_index] + rng.normal(0, 1, chip.n_probes))
    batch = (free / (1 + free / ceiling) * np.exp2(rng.normal(0, 0.05, free.shape))).astype("f4")

    def found():
        search = CeilingSearch(np.median(batch, axis=0), np.full(chip.n_probes, 50, "f4"), chip)
        return search.best(np.array([search.losses(array) for array in batch]))

    assert found() == pytest.approx(ceiling, rel=0.1)
    batch[0] = np.minimum(batch[0], 2000)  # An array that its scanner clipped must not decide.
    assert found() == pytest.approx(ceiling, rel=0.25)


def test_both_scales_are_written_by_gene_in_each_format_and_by_apply(study, tmp_path):
    names = study.simulated.probesets
    pd.DataFrame({"probe_set": names, "symbol": [f"G{n // 2}" for n in range(len(names))]}).to_csv(
        tmp_path / "genes.csv", index=False
    )
    out, options = tmp_path / "out", {"genes": True, "format": ["gct", "parquet"]}
    found = rdn.normalize(
        study.cel, chip=study.chip, annotation=tmp_path / "genes.csv", out=out, **options
    )
    assert found.uns["log1p"] == {"base": 2}
    floor = json.loads((out / "run.json").read_text())["signal"]["floor"]
    written = pd.read_csv(out / "signal.tsv", sep="\t", index_col=0)
    assert floor == found.uns["signal_floor"] == written.to_numpy().min()
    by_gene = pd.read_csv(out / "gene_signal.gct", sep="\t", skiprows=2, index_col=0)
    np.testing.assert_allclose(by_gene.iloc[:, 1:], written.loc[by_gene.iloc[:, 0]])
    assert {"signal.parquet", "gene_signal.parquet", "signal.gct"} < {p.name for p in out.iterdir()}

    applied = rdn.apply(out, study.cel)
    assert applied.uns["signal_floor"] == floor
    for layer in ("signal", "signal_stderr"):
        assert np.quantile(np.abs(applied.layers[layer] - found.layers[layer]), 0.95) < 0.02
