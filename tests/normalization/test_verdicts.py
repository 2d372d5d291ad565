"""Quality measures, verdicts, and the checks across arrays."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rdn
from benchmarks.planted.faults import plant_fault
from rdn.normalization import Settings, fit
from rdn.normalization.quality.copies import find_originals
from rdn.normalization.quality.findings import Action, Cause
from rdn.normalization.quality.measures import LIMITS, MEASURES
from rdn.normalization.quality.peers import probe_noise
from rdn.normalization.quality.verdicts import judge_array, judge_arrays
from rdn.outliers.samples.sex import expressed_sex
from rdn.plots.colours import page_colourings
from rdn.structure.participation import Purpose, takes_part, verdicts_in
from tests.support.cohort import run_with
from tests.support.quality_reference import QUALITY_PAGE, measures_table


def test_good_arrays_are_kept_and_the_measures_are_what_they_say(cohort, tmp_path):
    found = run_with(cohort, tmp_path, {})
    assert set(found.obs.verdict) == {"no fault found: keep"}
    rle = found.X - np.median(found.X, axis=0)
    np.testing.assert_allclose(
        found.obs.rle_iqr, np.subtract(*np.quantile(rle, [0.75, 0.25], axis=1)), atol=1e-5
    )
    errors = found.layers["stderr"]
    np.testing.assert_allclose(
        found.obs.nuse_median, np.median(errors / np.median(errors, axis=0), axis=1), rtol=1e-5
    )
    chip, first = cohort[3], cohort[2]["array01"].intensities
    assert found.obs.background.iloc[0] == pytest.approx(
        np.quantile(first[chip.y, chip.x], 0.02), abs=0.2
    )


@pytest.mark.parametrize("method", ["rdn", "rma"])
def test_each_planted_fault_gets_its_cause(cohort, tmp_path, method):
    _, truth, cels, chip = cohort
    rng = np.random.default_rng(1)
    faults = dict(
        zip(cels, ["bubble", "scratch", "gradient", "decay", "saturation", "rescan"], strict=False)
    )
    changed = {
        name + "b" * (fault == "rescan"): plant_fault(cels[name].intensities, chip, fault, rng)
        for name, fault in faults.items()
    }
    sheet = truth.obs[["class"]].copy()
    sheet.loc["array07"], sheet.loc["array08"], sheet.loc["array06b"] = "group2", "group1", "group2"
    found = run_with(cohort, tmp_path, changed, sheet, method=method).obs
    causes = found.cause.str.split(",").str[0]
    assert causes[causes != ""].tolist() == [
        "blemish",
        "scratch",
        "gradient",
        "decay",
        "saturation",
        "duplicate",
        "duplicate",
        "label",
        "label",
    ]
    assert found.verdict["array07"] == (
        "looks like class group1, and seems swapped with array08: check the label"
    )
    assert found.verdict["array06b"] == "a duplicate of array06: drop"
    # RMA corrects none of it.
    assert (", corrected: keep" in found.verdict["array03"]) == (method == "rdn")


def test_the_blemished_share_is_the_planted_one(cohort, tmp_path):
    spoiled = cohort[2]["array01"].intensities.copy()
    spoiled[40:112, 80:128] *= 3
    assert (
        run_with(cohort, tmp_path, {"array01": spoiled}).obs.verdict.iloc[0]
        == "blemish over 6% of the chip, corrected: keep"
    )


def test_the_manual_lists_every_measure():
    assert measures_table() in QUALITY_PAGE.read_text("utf-8"), (
        "python -m tests.support.quality_reference"
    )


def test_who_takes_part_can_be_read_from_a_saved_table():
    saved = "action\tcause\nkeep\t\ndrop\tduplicate\ncheck\tblemish,noisy\ncheck\tlabel\n"
    qc = verdicts_in(pd.read_csv(io.StringIO(saved), sep="\t"))
    assert takes_part(qc, Purpose.COMPARISON).tolist() == [True, False, True, True]
    assert takes_part(qc, Purpose.ABERRANT).tolist() == [True, False, False, True]
    assert takes_part(qc, Purpose.OUTLIER_GENES).tolist() == [True, False, False, False]


def test_a_search_that_is_left_out_writes_the_same_columns(study, tmp_path):
    for count in (2, 3):
        rdn.run(study.cels[:count], chip=study.chip, out=tmp_path / str(count), method="rma")
    for name in ("samples.tsv", "tree.tsv"):
        skipped, ran = ((tmp_path / count / name).read_text().splitlines() for count in "23")
        assert skipped == ran[:1]


def test_every_column_is_declared(study, tmp_path):
    rdn.run(study.cels[:3], chip=study.chip, out=tmp_path / "out")
    assert set(pd.read_csv(tmp_path / "out/qc.tsv", sep="\t")) <= set(MEASURES)


def judged(cohort, faults, arrays=10, seed=0, chip=None):
    """The verdicts of the first arrays, of which the first have the `faults`."""
    chip, rng = chip or cohort[3], np.random.default_rng(seed)
    cells = [cel.intensities for cel in cohort[2].values()][:arrays]
    for number, fault in enumerate(faults):
        if callable(fault):
            cells[number] = fault(cells[number])
        else:
            cells[number] = plant_fault(cells[number], chip, fault, rng)
    batch = np.array([each[chip.y, chip.x] for each in cells], "f4")
    return judge_arrays(
        fit(batch, chip, Settings(method="rma")).readings, [*cohort[2]][:arrays]
    ).verdicts


def one_place(cells):
    return np.where(np.hypot(*(np.indices(cells.shape) - 120)) < 32, cells * 3, cells)


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        *[("weak", Cause.WEAK), ("noise", Cause.NOISY), ("decay", Cause.DECAY)],
        *[("speckles", Cause.SPECKLES), (one_place, Cause.BLEMISH)],
    ],
)
def test_a_fault_is_found_even_if_most_arrays_have_it(cohort, fault, cause, count):
    verdicts = judged(cohort, [fault] * count)
    assert [each.causes[:1] for each in verdicts] == [[cause]] * count + [[]] * (10 - count)


def names_decay(verdict):
    """More than the slight decay that the simulated arrays have anyway."""
    return (Cause.DECAY, Action.CHECK) in [(each.cause, each.action) for each in verdict.findings]


def without_positions(chip):
    return replace(
        chip, to_three_prime=chip.to_three_prime[:0], has_position=np.zeros(chip.n_probes, bool)
    )


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("fault", ["decay", "shared decay", "ordered decay"])
def test_decay_is_found_without_probe_positions(cohort, fault, count):
    verdicts = judged(cohort, [fault] * count, chip=without_positions(cohort[3]))
    assert [names_decay(each) for each in verdicts] == [n < count for n in range(10)]
    assert all(each.action is not Action.DROP for each in verdicts[count:])


def test_other_faults_do_not_pass_for_decay(cohort):
    faults = ["weak", "noise", "bubble", "gradient", "speckles", "saturation"]
    verdicts = judged(cohort, faults, chip=without_positions(cohort[3]))
    assert all(each.causes for each in verdicts[:6])
    assert not any(map(names_decay, verdicts))


def test_a_gradient_is_found_under_a_high_optical_background(cohort):
    def tilted(cells):
        return cells * np.exp2(np.linspace(-0.6, 0.6, len(cells)))

    veiled = [lambda cells: tilted(cells) + 250] + [lambda cells: cells + 250] * 9
    has_gradient = [Cause.GRADIENT in each.causes for each in judged(cohort, veiled)]
    assert has_gradient == [True] + [False] * 9


@pytest.mark.parametrize("count", [2, 7])
def test_a_flat_array_is_not_blamed_for_the_gradient_of_the_others(cohort, count):
    def tilted(cells):
        return cells * np.exp2(np.linspace(-0.6, 0.6, len(cells)))

    has_gradient = [Cause.GRADIENT in each.causes for each in judged(cohort, [tilted] * count)]
    assert has_gradient == [count == 2] * count + [False] * (10 - count)


def test_dead_arrays_need_no_good_one_to_be_dropped(cohort):
    verdicts = judged(cohort, [lambda cells: 60 + cells / 50] * 3, arrays=3)
    assert {(each.action, *each.causes) for each in verdicts} == {(Action.DROP, Cause.WEAK)}


@pytest.mark.parametrize("similar", [0, 5])
@pytest.mark.parametrize("name", LIMITS)
def test_beyond_a_limit_is_never_no_fault_and_a_check_says_of_what(name, similar):
    limit = LIMITS[name]
    step = abs(limit.value) * (0.1 if limit.side == "above" else -0.1)
    usual = {"similar_arrays": similar, "signal_to_background": 10, "converged": True}
    assert judge_array(usual | {name: limit.value - step}).text == "no fault found: keep"
    for after in (0, limit.value + step):
        verdict = judge_array(usual | {name: limit.value + step, f"{name}_after": after})
        assert verdict.findings
        assert all(each.to_check for each in verdict.findings if each.action is Action.CHECK)
        assert verdict.action is not Action.DROP


@pytest.mark.parametrize(
    ("measures", "cause", "action"),
    [
        ({"saturated_share": 0.04}, Cause.SATURATION, Action.CHECK),
        ({"saturated_share": 0.06}, Cause.SATURATION, Action.DROP),
        # Three times the noise of very quiet arrays is still little noise.
        ({"relative_noise": 3, "probe_noise": 0.45}, Cause.NOISY, Action.CHECK),
        ({"relative_noise": 2, "probe_noise": 0.6}, Cause.NOISY, Action.CHECK),
        ({"relative_noise": 3, "probe_noise": 0.6}, Cause.NOISY, Action.DROP),
        ({"relative_signal": 0.1}, Cause.WEAK, Action.CHECK),
        ({"relative_signal": 0.1, "signal_to_background": 5}, Cause.WEAK, Action.DROP),
    ],
)
def test_an_array_is_dropped_only_past_mending(measures, cause, action):
    usual = {"similar_arrays": 5, "signal_to_background": 10, "converged": True}
    verdict = judge_array(usual | measures)
    assert (verdict.causes, verdict.action) == ([cause], action)


def test_a_second_scan_counts_once_and_its_class_must_agree(cohort):
    chip, rng = cohort[3], np.random.default_rng(0)
    cells = [cel.intensities for cel in cohort[2].values()][:6]
    cells.append(plant_fault(cells[1], chip, "rescan", rng))
    batch = np.array([each[chip.y, chip.x] for each in cells], "f4")
    readings = fit(batch, chip, Settings("rma")).readings
    for classes, action in [("xxxyyyx", Action.KEEP), ("xxxyyyy", Action.CHECK)]:
        found = judge_arrays(readings, "abcdefg", classes=list(classes))
        assert found.measures["duplicate_of"] == [*[""] * 6, "b"]
        assert [found.verdicts[n].action for n in (1, 6)] == [action, Action.DROP]
        assert max(found.measures["similar_arrays"]) == 5


def test_probe_noise_is_the_planted_one_whatever_the_company():
    rng, planted = np.random.default_rng(0), np.tile([0.15, 0.15, 0.15, 0.6], 4)
    tissues = rng.normal(size=(2, 2048)).repeat(8, axis=0)
    contrasts = tissues + planted[:, None] * rng.normal(size=tissues.shape)
    with_a_copy = np.vstack([contrasts, contrasts[0] + rng.normal(0, 0.02, 2048)])
    is_itself = np.arange(16)[:, None] == np.arange(17) % 16
    np.testing.assert_allclose(probe_noise(contrasts, with_a_copy, is_itself), planted, rtol=0.2)


def test_pollen_and_a_seedling_are_all_good_arrays(affy):
    found = rdn.normalize(
        affy / "arabidopsis", chip=affy / "chip_ath1", chip_type="ATH1-121501", method="rma"
    ).obs.sort_index()
    assert found.cause.tolist() == ["tissue", "", ""]
    assert found.verdict.iloc[0].endswith("check that it belongs to the study")


def test_real_speckles_and_a_weak_hybridization_are_named(affy):
    cels = sorted((affy / "clariom_24").glob("*.gz"))[16:]
    found = rdn.normalize(cels, chip=affy / "chip_clariom_s", method="rma").obs
    assert found.cause.tolist() == ["", *["speckles"] * 3, "", "weak,decay", "", ""]


def test_study_findings_are_ranked_and_say_what_to_do(cohort, tmp_path):
    dead = {name: 60 + cohort[2][name].intensities / 50 for name in ("array01", "array02")}
    sheet = pd.DataFrame({"class": ["few"] * 3 + ["many"] * 17, "sex": "f"}, list(cohort[2]))
    found = run_with(cohort, tmp_path, dead, sheet, method="rma").uns
    table = found["study_findings"]
    assert table.severity.iloc[[0, -1]].tolist() == ["serious", "note"]
    assert "few" in table.text[0]
    assert found["findings"] == (table.text + " " + table.advice).tolist()


@pytest.mark.parametrize("levels", [[11, 5, 11], [11, 11, 11], [5, 5, 5]])
def test_sex_needs_no_second_sex_to_compare_with(levels):
    values = np.random.default_rng(0).normal(7, 2, (3, 500))
    values[:, 9] = levels
    sets = pd.DataFrame({"symbol": ["Ddx3y" if n == 9 else "" for n in range(500)]})
    assert expressed_sex(values, sets) == ["male" if level > 8 else "female" for level in levels]


def test_sex_on_real_arrays(affy, u95_table):
    xist = pd.read_csv(affy / "reference/brain_rma.tsv.gz", sep="\t", index_col=0).loc["38446_at"]
    sheet = pd.DataFrame({"Gender": np.where(xist > xist.mean(), "F", "m")}, xist.index)
    sheet.iloc[[0, 2], 0] = sheet.iloc[[2, 0], 0].to_numpy()
    found = rdn.run(affy / "brain_u95av2", chip=u95_table, samples=sheet, class_column="none").obs
    assert found.verdict.iloc[0].endswith("labelled female and expresses Y genes: check the label")
    assert found.verdict.iloc[2].endswith("labelled male and expresses no Y genes: check the label")
    assert found.cause.str.contains("sex").sum() <= 3


def test_faults_of_other_shapes(cohort, tmp_path):
    arrays = [cel.intensities.copy() for cel in list(cohort[2].values())[:5]]
    dead, bent, both, ragged, copied = arrays
    rng, (y, x) = np.random.default_rng(0), np.indices(dead.shape)
    dead[x < 95] = rng.normal(np.quantile(dead, 0.05), 10, dead.shape)[x < 95]
    bent[np.abs(np.hypot(x, y) - 170) < 3] *= 4
    both[(np.abs(y - 30) < 3) | (np.hypot(x - 150, y - 150) < 35)] *= 3
    np.minimum(ragged * 25, rng.normal(46_000, 1400, dead.shape), out=ragged)
    copied *= np.exp2(x / 300).astype("f4")
    changed = dict(
        zip(["array01", "array02", "array03", "array04", "array05b"], arrays, strict=True)
    )
    sheet = pd.DataFrame(
        {"born": [f"1950-01-{n + 1:02}" for n in range(21)]}, [*cohort[2], "array05b"]
    )
    found = run_with(cohort, tmp_path, changed, sheet)
    causes = found.obs.cause.str.split(",")
    assert (found.obs.action["array01"], causes["array01"][0]) == ("drop", "blemish")
    assert causes[["array02", "array03"]].tolist() == [["scratch"], ["scratch", "blemish"]]
    assert causes["array04"][0] == "saturation"
    assert found.obs.duplicate_of["array05b"] == "array05"
    assert "born" not in [each.name for each in page_colourings(found)]


def test_quiet_arrays_are_no_duplicates():
    rng = np.random.default_rng(0)
    noise = rng.normal(0, np.geomspace(0.04, 0.15, 300)[:, None], (300, 1024))
    noise[7] = noise[200] + rng.normal(0, 0.05, 1024)
    assert find_originals(noise).tolist() == [7 if n == 200 else n for n in range(300)]
