"""Damaged cells get no weight, and nothing else is taken for damage."""

from dataclasses import replace

import numpy as np
import pytest

from rdn.normalization import Background, Settings, fit
from rdn.normalization.corrections.damage import DamageRepair, unpack
from rdn.simulation import Scanner, simulate_samples


@pytest.fixture(scope="module")
def scans(simulated_chip, chip):
    scanner = Scanner(simulated_chip, seed=5)
    samples = simulate_samples(6, len(chip.probesets), seed=5).concentration
    return np.array([scanner.scan(c, n).intensities for n, c in enumerate(samples)])


@pytest.fixture(scope="module")
def clean(scans, chip):
    return fit(np.ascontiguousarray(scans[:, chip.y, chip.x]), chip, Settings())


def speckle(image):
    rng = np.random.default_rng(0)
    for y, x in rng.integers(20, 110, (60, 2)):
        image[y : y + 4, x : x + 4] += rng.lognormal(7, 1, (4, 4))


def slip(image):
    image[30:80, 30:80] = image[30:80, 31:81].copy()


@pytest.mark.parametrize("harm", [speckle, slip])
def test_damage_is_found_and_kept_out_of_the_values(scans, chip, clean, harm):
    images = scans.copy()
    harm(images[0])
    batch = np.ascontiguousarray(images[:, chip.y, chip.x])
    hit = batch[0] != scans[0, chip.y, chip.x]
    repaired, left = (fit(batch.copy(), chip, Settings(without=w)) for w in ((), ("damage",)))
    assert repaired.readings["damaged_share"][0] == pytest.approx(hit.mean(), rel=0.3)
    assert repaired.readings["damaged_share"][1:].max() < 0.005

    often = chip.set_means(hit.astype("f4")) > 0.15
    errors = [(each.expression[0] - clean.expression[0])[often].std() for each in (repaired, left)]
    assert errors[0] < 0.8 * errors[1]
    widening = repaired.stderr[0] / clean.stderr[0]
    assert np.median(widening[often]) > 1.05 * np.median(widening[~often])


@pytest.mark.parametrize("arrays", [2, 3])
def test_a_small_batch_of_good_arrays_shows_no_damage(scans, chip, arrays):
    batch = np.ascontiguousarray(scans[:arrays, chip.y, chip.x])
    assert fit(batch, chip, Settings()).readings["damaged_share"].max() < 0.003


def test_a_gene_whose_cells_lie_side_by_side_is_not_taken_for_damage(chip):
    rng = np.random.default_rng(1)
    row, x = np.divmod(np.arange(chip.n_probes), 11 * 14)
    in_rows = replace(chip, x=x, y=2 * row)
    reference = (100 + np.exp2(rng.normal(4, 1, chip.n_probes))).astype("f4")
    switched_on = (chip.probeset_index % 97 == 0) * np.exp2(rng.normal(9, 2, chip.n_probes))
    array = ((reference + switched_on) * np.exp2(rng.normal(0, 0.1, chip.n_probes))).astype("f4")
    floor = np.full_like(reference, 100)
    repair = DamageRepair(reference, Background(70, floor, floor, None, 1, True), in_rows)
    assert repair(array)[1][switched_on > 0].mean() < 0.03


def listed_again(chip, sets, times):
    """The chip with these probe sets listed so many more times, and each probe's original."""
    sets = np.append(np.arange(len(chip.probesets)), np.tile(sets, times))
    probes = np.concatenate([np.arange(*chip.starts[k : k + 2]) for k in sets])
    per_probe = ("x", "y", "sequences", "has_sequence", "has_position", "not_in_target")
    return probes, replace(
        chip,
        probesets=np.array([f"set{n:06}" for n in range(len(sets))]),
        probeset_type=chip.probeset_type[sets],
        starts=np.append(0, np.diff(chip.starts)[sets].cumsum()),
        to_three_prime=chip.to_three_prime[:, probes],
        mismatches=None,
        **{name: getattr(chip, name)[probes] for name in per_probe},
    )


def test_a_cell_counts_once_however_many_probe_sets_list_it(scans, chip, clean):
    again = np.arange(0, len(chip.probesets), 20)
    probes, larger = listed_again(chip, again, 6)
    batch = scans[:, chip.y, chip.x]
    batch[0, np.isin(chip.probeset_index, again[::2])] *= 2
    batch[1, chip.starts[again]] *= 30  # Single bright cells are no field of speckles.
    once, often = (
        fit(batch.copy(), chip, Settings()),
        fit(batch[:, probes].copy(), larger, Settings()),
    )
    assert often.readings["speckled_share"] == pytest.approx(
        once.readings["speckled_share"], abs=2e-4
    )
    sets = len(chip.probesets)
    changes = [
        (each.expression[:, :sets] - clean.expression)[0, again[::2]] for each in (once, often)
    ]
    assert np.median(changes[1]) == pytest.approx(np.median(changes[0]), abs=0.03)


def test_any_part_of_a_packed_mask_comes_back():
    rng = np.random.default_rng(2)
    masks = rng.random((3, 45)) < 0.5
    for start, stop in np.sort(rng.integers(46, size=(50, 2))):
        part = slice(start, stop)
        np.testing.assert_array_equal(unpack(np.packbits(masks, axis=1), part), masks[:, part])
