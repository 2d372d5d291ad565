"""Damage is named for what it is: rings, bands of like sequence, and other tissues."""

import re
from dataclasses import replace

import numpy as np
import pytest

import rdn
from rdn.chip import load_chip
from rdn.io.find_cels import find_cels
from rdn.normalization import Settings, fit, read_batch
from rdn.normalization.quality.findings import Action, Cause
from rdn.normalization.quality.verdicts import judge_arrays


def waves(period, height):
    def spoil(cells):
        radius = np.hypot(*(np.indices(cells.shape) - 100))
        return cells * np.exp2(height * np.sin(2 * np.pi * radius / period) * (radius < 78))

    return spoil


def test_the_rings_of_a_bubble_are_a_blemish_and_no_scratch(cohort):
    def outline(cells):
        return np.where(abs(np.hypot(*(np.indices(cells.shape) - 120)) - 90) < 3, cells * 3, cells)

    chip, cells = cohort[3], [cel.intensities for cel in cohort[2].values()][:10]
    for n, spoil in enumerate([waves(8, 0.5), waves(24, 0.3), waves(50, 0.4), outline]):
        cells[n] = spoil(cells[n])
    batch = np.array([each[chip.y, chip.x] for each in cells], "f4")
    verdicts = judge_arrays(fit(batch, chip, Settings("rma")).readings, "abcdefghij").verdicts
    assert [each.causes[:1] for each in verdicts] == [[Cause.BLEMISH]] * 4 + [[]] * 6
    for verdict in verdicts[:3]:  # They cover a third of the chip.
        assert 25 < int(re.search(r"rings.* over (\d+)%", verdict.text)[1]) < 45


@pytest.mark.parametrize(
    ("period", "height", "is_corrected"),
    [(60, 0.3, True), (8, 0.6, False), (16, 0.6, False), (60, 1.2, False)],
)
def test_rings_are_called_corrected_only_if_they_are(cohort, period, height, is_corrected):
    chip, cells = cohort[3], [cel.intensities for cel in cohort[2].values()][:6]
    sound, spoiled = (
        fit(np.array([each[chip.y, chip.x] for each in scans], "f4"), chip, Settings())
        for scans in (cells, [waves(period, height)(cells[0]), *cells[1:]])
    )
    error = ((spoiled.expression - sound.expression) / sound.stderr)[0].std()
    assert (error < 1) == is_corrected
    verdict = judge_arrays(spoiled.readings, "abcdef").verdicts[0]
    assert (verdict.action is Action.KEEP) == is_corrected


def test_bands_of_like_sequence_are_no_scratch_and_hide_no_gradient(cohort):
    chip = cohort[3]
    batch = np.array([cel.intensities[chip.y, chip.x] for cel in cohort[2].values()][:8], "f4")
    rich = (chip.sequences[:, :8] == 1).sum(axis=1)
    # Five bands, in each of which the probes lie in the order of their first bases' C content.
    rng = np.random.default_rng(0)
    order = np.lexsort((rich + rng.random(len(rich)) * 2, rng.integers(5, size=len(rich))))
    x, y = np.empty((2, chip.n_probes), int)
    x[order], y[order] = chip.x[chip.cell_probes], chip.y[chip.cell_probes]
    batch[0] *= np.exp2(0.15 * rich)
    batch[1] *= np.exp2(y / y.max())
    banded = replace(chip, x=x, y=y)
    in_rows = np.bincount(y // 8, 0.15 * rich) / np.bincount(y // 8)
    assert np.ptp(in_rows) > 0.4
    for each in (banded, replace(banded, has_sequence=np.zeros(len(x), bool))):
        found = fit(batch.copy(), each, Settings("rma")).readings
        assert found["scratch_length"][0] == found["blemished_share"][0] == 0
        assert found["gradient"][1] == pytest.approx(1, rel=0.3)


@pytest.mark.parametrize(
    ("study", "chip", "causes"),
    [
        ("hela_u133a", "chip_hgu133a", [""] * 7),
        ("bovine", "chip_bovine", [""] * 6),
        ("mouse_clariom", "chip_clariom_s_mouse", ["blemish"] * 3 + [""] * 5),
    ],
)
def test_real_bands_shared_cells_and_rings(affy, study, chip, causes):
    assert rdn.normalize(affy / study, chip=affy / chip, method="rma").obs.cause.tolist() == causes


def test_no_real_embryo_is_called_degraded_or_noisy_in_any_company(affy):
    chip = load_chip(affy / "chip_bovine")
    batch = read_batch(find_cels([affy / "bovine"]).cels, chip).intensities
    for chosen in ([0, 2, 4], [0, 1, 2], [0, 1, 3, 4, 5], [1, 2]):
        readings = fit(batch[chosen], chip, Settings("rma")).readings
        for verdict in judge_arrays(readings, list(map(str, chosen))).verdicts:
            assert not {Cause.DECAY, Cause.NOISY, Cause.WEAK, Cause.SPECKLES} & {*verdict.causes}
