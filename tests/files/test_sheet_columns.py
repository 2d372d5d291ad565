"""Which columns of a sheet are numbers, which labels, and which cells are missing."""

import numpy as np
import pandas as pd
import pytest

from rdn.errors import InputError
from rdn.io.tables.columns import (
    as_adjusted,
    as_labels,
    check_numbers,
    check_punctuation,
    column_notes,
    has_labels,
    labels_of,
    typed_column,
    typed_sheet,
    with_numbers,
)

NAN = np.nan


def column(cells, name="x"):
    cells = cells.split("|") if isinstance(cells, str) else cells
    return pd.Series(cells, [f"S{n}" for n in range(1, len(cells) + 1)], name=name)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("1|2.5|-3", [1, 2.5, -3]),
        ("1,5|2|0,125", [1.5, 2, 0.125]),
        ("1e3|1e-6|0", [1000, 1e-6, 0]),
        ("4|NA|null|None|---|#N/A|n/a|NaN|Inf|-inf|", [4, *[NAN] * 10]),
        ("|".join(f"{n} years" for n in range(30, 40)), range(30, 40)),
    ],
)
def test_numbers(cells, numbers):
    np.testing.assert_array_equal(typed_column(column(cells)), list(numbers))


@pytest.mark.parametrize(
    ("cells", "name", "levels"),
    [
        ("1.1|1.10|1.2", "x", "1.1|1.10|1.2"),
        ("1|01|2", "x", "01|1|2"),
        ("1e3|1000", "x", "1000|1e3"),
        ("9007199254740993|9007199254740992", "x", "9007199254740992|9007199254740993"),
        ("1,234|987", "x", "1,234|987"),
        ("1|NONE|10|NONE|1|10|NA", "dose", "NONE|1|10"),
        ("drug|none|null|---|NA|Inf", "x", "none|drug|Inf"),
        ("day 10|day 2|Day 2", "x", "day 2|day 10"),
    ],
)
def test_labels_stay_as_typed_also_in_a_result(cells, name, levels):
    given = column(cells, name)
    for each in (given, with_numbers(given)):
        assert typed_column(each).cat.categories.tolist() == levels.split("|")


def test_a_class_of_numbers_keeps_its_spelling():
    kept = with_numbers(column("10|1.10|-1|9", "class"))
    assert as_labels(kept).cat.categories.tolist() == ["-1", "1.10", "9", "10"]


@pytest.mark.parametrize(
    ("numbers", "are_labels"),
    [
        ([1, 1, 1, 1, 1, 2, 2, 3], True),
        ([101, 101, 250, 250, 977, 977, 14, 14], True),
        ([1, 2, 3, 4, 5, 6], False),
        ([0.5, 0.5, 2, 2], False),
        *((np.random.default_rng(n).integers(20, 80, n), False) for n in (8, 20, 60, 500)),
    ],
)
def test_numbered_pairs_and_batches_are_labels_but_ages_are_not(numbers, are_labels):
    assert has_labels(as_adjusted(typed_column(column(numbers)))) == are_labels


def test_no_two_spellings_are_merged_and_typing_twice_changes_nothing():
    rng = np.random.default_rng(0)
    pool = ["1", "01", "1.0", "1,0", "+1", "1.1", "1.10", "1e3", "1000", "0", "-0", "2", "a", ""]
    for _ in range(100):
        sheet = pd.DataFrame(rng.choice(pool, (3, 2)), columns=["dose", "batch"])
        typed = typed_sheet(sheet)
        assert typed.nunique().equals(sheet.mask(sheet == "").nunique())
        assert sheet.apply(with_numbers).map(str).nunique().equals(sheet.nunique())
        pd.testing.assert_frame_equal(typed_sheet(typed), typed)


def test_the_samples_that_lose_their_label_are_counted_by_word():
    given = column("wt|null|null|---|none|", "class")
    assert labels_of(given) == ["wt", "", "", "", "none", ""]
    assert column_notes(given) == [
        "In 'class', 'null' means missing, which leaves 2 samples without a label: S2, S3.",
        "In 'class', '---' means missing, which leaves 1 sample without a label: S4.",
    ]


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        ("31|null|52|unknown|61|?|44|-", r"'unknown', '\?', '-'\."),
        ("7.1|8|6.5|8.0|9.2", r"several ways: '8', '8.0'\."),
        ("31|52|4O|61", r"'4O'\."),
    ],
)
def test_strays_in_a_measurement_are_named(cells, named):
    with pytest.raises(InputError, match=named):
        check_numbers(column(cells), "say so")


def test_a_word_among_a_few_steps_makes_labels_and_is_named():
    doses = column("1|1|5|5|10|10|vehicle|vehicle", "dose")
    check_numbers(doses, "say so")
    assert has_labels(typed_column(doses))
    assert "'vehicle'" in column_notes(doses)[0]


@pytest.mark.parametrize(
    ("usual", "slip"),
    [("non-smoker", "Non smoker"), ("ctrl", "ctrl."), ("day_1", "day1"), ("ko", "\uff4b\uff4f")],
)
def test_a_slip_of_punctuation_is_asked_about(usual, slip):
    with pytest.raises(InputError, match=f"only S3 has the x {slip!r}. Is that {usual!r}"):
        check_punctuation(column([usual, usual, slip]))
    check_punctuation(column([usual, usual, slip, slip]))


@pytest.mark.parametrize(
    "cells", ["CD8+|CD8-", "p53+/-|p53-/-", "1.5 mg|15 mg", "1|-1", "AA|Aa", "<5|>5", "1.1|1.10"]
)
def test_signs_and_numbers_are_no_punctuation(cells):
    check_punctuation(column(cells))
