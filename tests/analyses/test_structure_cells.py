"""The cells, strata and groups of studies whose design is known."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.support.samples import dataset
from rdn.structure.cells import GROUP
from rdn.structure.describe import describe


def study(classes, sheet=None, *, effects, seed=0):
    """`effects` pairs the samples' true levels with the size of their differences."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(len(classes), 300))
    for levels, size in effects:
        values += rng.normal(0, size, (len(values), 300))[pd.factorize(np.array(list(levels)))[0]]
    return describe(dataset(values, classes, {k: list(v) for k, v in (sheet or {}).items()}))


def parts(levels):
    return pd.factorize(np.array(list(levels)))[0].tolist()


CLASSES, LINES = "aaabbb" * 3, "x" * 6 + "y" * 6 + "z" * 6


@pytest.mark.parametrize("is_stated", [True, False])
def test_a_stronger_factor_makes_cells_and_strata(is_stated):
    sheet = {"rack": "pq" * 9} | ({"line": LINES} if is_stated else {})
    found = study(CLASSES, sheet, effects=[(LINES, 5), (CLASSES, 1)])
    assert list(found.factors) == ["class", "line" if is_stated else GROUP]
    assert parts(found.cells) == parts(np.arange(18) // 3)
    assert parts(found.strata) == parts(found.groups) == parts(LINES)


def test_a_weaker_factor_makes_cells_but_no_strata():
    found = study(CLASSES, {"line": LINES}, effects=[(LINES, 1), (CLASSES, 5)])
    assert (list(found.factors), found.strata.any()) == (["class", "line"], False)


@pytest.mark.parametrize("is_stated", [True, False])
@pytest.mark.parametrize(("size", "swaps"), [(3, 1), (6, 2), (10, 3)])
def test_wrong_labels_make_no_factor(size, swaps, is_stated):
    truth = "a" * size + "b" * size
    labels = "b" * swaps + truth[swaps:-swaps] + "a" * swaps
    found = study(labels, {"source": truth} if is_stated else None, effects=[(truth, 5)])
    assert (list(found.factors), found.strata.any()) == (["class"], False)


def test_a_wrong_label_does_not_get_a_cell_of_its_own():
    subtypes = "pppqqqrrrsss"
    truth, labels = "a" * 6 + "b" * 6, "b" + "a" * 5 + "b" * 6
    found = study(labels, {"subtype": subtypes}, effects=[(truth, 3), (subtypes, 2)])
    assert list(found.factors) == ["class", "subtype"]
    assert found.cells[0] in found.cells[6:]


@pytest.mark.parametrize(("name", "effect"), [("line", 1.5), ("batch", 0)])
def test_an_unbalanced_factor_is_kept_if_the_class_shows_or_it_is_a_batch(name, effect):
    labels, levels = "a" * 6 + "bb" + "aa" + "b" * 6, "x" * 8 + "y" * 8
    found = study(labels, {name: levels}, effects=[(levels, 5), (labels, effect)])
    assert np.bincount(found.cells).tolist() == [6, 2, 2, 6]


def test_a_lone_sample_of_a_crossed_factor_keeps_its_level():
    found = study(CLASSES[:-2], {"line": LINES[:-2]}, effects=[(LINES[:-2], 5)])
    assert "".join(found.factors.line) == LINES[:-2]


def test_donors_are_strata_and_leave_the_classes_their_replicates():
    found = study("ab" * 5, {"donor": "ppqqrrsstt"}, effects=[("ppqqrrsstt", 3)])
    assert (parts(found.cells), parts(found.strata)) == (parts("ab" * 5), parts("ppqqrrsstt"))


def test_noisy_samples_are_strays_and_stay_in_their_cells():
    found = study(CLASSES, effects=[(LINES, 8), ("-" * 4 + "n" + "-" * 13, 4)])
    assert np.flatnonzero(found.groups < 0).tolist() == [4]
    assert parts(found.cells) == parts(np.arange(18) // 3)


@pytest.mark.parametrize("size", [4, 12, 40])
def test_noise_has_no_structure(size):
    for seed in range(5):
        found = study("ab" * (size // 2), {"rack": "ppqq" * (size // 4)}, effects=[], seed=seed)
        assert (list(found.factors), found.groups.any()) == (["class"], False)


def test_samples_without_a_class_do_not_make_wrong_labels_a_factor():
    truth = "a" * 10 + "b" * 10
    found = study(["", "", *"bbaaaaaabbbbbbaa", "", ""], {"source": truth}, effects=[(truth, 5)])
    assert found.cells[2] == found.cells[10] != found.cells[4] == found.cells[16]
    assert not found.strata.any()
