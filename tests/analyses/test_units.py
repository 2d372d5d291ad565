"""Units of replication: the split plot, and the rule that finds the unit in a sheet."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from rdn.differential.linear_model import Units, Weights, fit_genes
from rdn.differential.plan import Question, make_plan
from rdn.differential.table import Values, tabulate
from rdn.io.tables.columns import typed_sheet


def effects(rng, column, genes=600):
    codes = pd.factorize(column)[0]
    return rng.normal(size=(codes.max() + 1, genes))[codes]


def uneven_study(seed, genes=2000):
    """Twelve mice have one to four tissues each. Genes differ widely in how alike those are."""
    rng = np.random.default_rng(seed)
    sizes = [1, 2, 4, 4, 3, 1, 4, 2, 1, 3, 4, 2]
    mouse = np.repeat(np.arange(12), sizes)
    tissue = np.concatenate([rng.permutation([*"wxyz"])[:size] for size in sizes])
    sheet = typed_sheet(
        pd.DataFrame({"class": np.array([*"ab"])[mouse % 2], "mouse": mouse, "tissue": tissue})
    )
    spreads = 0.3 * np.sqrt(5 / rng.chisquare(5, (2, genes)))
    values = spreads[0] * effects(rng, mouse, genes)
    values += 8 + spreads[1] * rng.normal(size=values.shape)
    values[rng.random(values.shape) < 0.03] = np.nan
    return sheet, values


def planned(sheet, design, contrast=(), block=None):
    return make_plan(Question(design, contrast, 1, block), sheet, "class")


@pytest.mark.parametrize("ratio", [0.7, np.inf])
def test_fits_with_units_equal_statsmodels(ratio):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat(np.arange(7), [1, 2, 3, 4, 2, 3, 5]))
    design, members = np.column_stack([np.ones(20), rng.normal(size=(20, 2))]), np.eye(7)[codes]
    values = np.where(rng.random((20, 12)) < 0.1, np.nan, rng.normal(size=(20, 12)))
    weights = rng.uniform(0.3, 2, 20)
    fit = fit_genes(values, design, [np.eye(3)[[1]]], Weights(weights[None]), Units(codes, ratio))
    for gene, known in enumerate(~np.isnan(values.T)):
        x, z, spread = design[known], members[known], np.diag(1 / weights[known])
        if np.isinf(ratio):
            x = np.hstack([x, z[:, z.any(axis=0)][:, 1:]])
        else:
            spread += ratio * z @ z.T
        plain = sm.GLS(values[known, gene], x, spread).fit()
        found = fit.estimates[0]
        assert (fit.freedom[gene], fit.variance[gene]) == pytest.approx(
            (plain.df_resid, plain.scale)
        )
        assert found.squares[0, gene] / fit.variance[gene] == pytest.approx(plain.tvalues[1] ** 2)
        if np.isfinite(ratio):
            pull = np.linalg.solve(spread, z)
            moves = plain.normalized_cov_params @ x.T @ pull
            assert fit.load[gene] == pytest.approx(np.trace(z.T @ pull - pull.T @ x @ moves))
            load = np.square(moves[1]).sum() / found.unscaled_variance[gene]
            assert found.loads[0, gene] == pytest.approx(load)


@pytest.mark.parametrize("has_errors", [False, True])
def test_contrasts_of_every_sort_keep_their_error_rate(has_errors):
    sheet, values = uneven_study(1)
    plan = planned(sheet, "~ class * tissue", [("class",), ("tissue", "x", "w")], "mouse")
    stderr = np.outer(np.linspace(0.05, 0.1, len(values)), np.ones(values.shape[1]))
    table = tabulate(Values(values, stderr if has_errors else None), plan).table
    assert table.contrast.nunique() > 8
    for _, part in table.dropna(subset="P.Value").groupby("contrast"):
        assert 0.03 < (part["P.Value"] < 0.05).mean() < 0.07
        assert stats.kstest(part["P.Value"], "uniform").statistic < 0.05
    is_found = table["P.Value"] < 0.05
    assert is_found.equals(table["CI.L"] * table["CI.R"] > 0)
    np.testing.assert_allclose(table.logFC / table.SE, table.t)


def test_many_nearly_equal_arrays_of_a_unit_count_as_their_mean():
    rng, mouse = np.random.default_rng(0), np.repeat(np.arange(6), 60)
    values = effects(rng, mouse, 50) + rng.normal(0, 0.01, (360, 50))
    sheet = typed_sheet(pd.DataFrame({"class": np.where(mouse % 2, "a", "b"), "mouse": mouse}))
    ours = tabulate(Values(values), planned(sheet, "~ class", block="mouse")).table
    means = tabulate(
        Values(values.reshape(6, 60, -1).mean(axis=1)), planned(sheet[::60], "~ class")
    )
    pd.testing.assert_frame_equal(ours, means.table, rtol=1e-3)


def test_residual_effects_vary_as_the_effect_does():
    sheet, values = uneven_study(2)
    plan = planned(sheet, "~ class + tissue", [("class",), ("tissue", "x", "w")], "mouse")
    fit = tabulate(Values(values), plan).fit
    for number, freedom in enumerate([10, len(values) - 12 - 3]):
        residuals, (effect, unscaled) = fit.residual_effects(number), fit.effect(number)
        assert len(residuals) == freedom
        t = effect / unscaled / np.sqrt(np.square(residuals).mean(axis=0))
        assert stats.kstest(t, "t", (freedom,), nan_policy="omit").statistic < 0.04


def unit_of(columns, sizes, design="~ class", contrast=(), seed=0):
    """In a study where each of the columns has an effect of the given size."""
    rng, sheet = np.random.default_rng(seed), typed_sheet(pd.DataFrame(columns))
    values = rng.normal(size=(len(sheet), 600))
    for name, size in sizes.items():
        values += size * effects(rng, sheet[name] if name in sheet else pd.Series(name))
    unit = planned(sheet, design, contrast).with_unit_from(sheet, values).design.unit
    return unit and unit.name


MICE = {
    "class": np.repeat([*"ab"], 12),
    "mouse": np.repeat([*"mnopqrst"], 3),
    "number": np.tile(np.repeat([1, 2, 3, 4], 3), 2),
    "tissue": ["gut", "lung", "skin"] * 8,
}
CAGES = MICE | {"cage": np.repeat([11, 17, 23, 30], 6)}
DAYS = MICE | {"number": ["x"] * 24, "scan_day": [f"2020-01-1{n}" for n in MICE["number"]]}
CELLS = MICE | {"cell": np.char.add(MICE["class"], MICE["tissue"])}


@pytest.mark.parametrize(
    ("columns", "sizes", "unit"),
    [
        (MICE, {"mouse": 0.5}, "mouse"),
        (MICE, {"mouse": 0.5, "tissue": 3}, "mouse"),
        (MICE, {"tissue": 1}, None),
        (MICE, {"number": 1}, None),
        (CAGES, {"mouse": 1}, "mouse"),
        (CAGES, {"mouse": 1, "cage": 0.5}, "cage"),
        (CELLS, {"cell": 1}, None),
        (DAYS, {"mouse": 1}, "mouse"),
        (DAYS, {"scan_day": 1}, None),
        (
            MICE | {"mouse": [*"mmmnnn", *[None] * 6, *"qqqrrrssstuv"]},
            {(*"mmmnnnabcdefqqqrrrssstuv",): 1},
            "mouse",
        ),
        (MICE | {"mouse": ["x"] * 24}, {tuple(MICE["mouse"]): 1}, "class:number"),
    ],
)
def test_the_unit_is_found(columns, sizes, unit):
    assert unit_of(columns, sizes) == unit


def test_a_unit_can_be_nested_in_a_number_or_in_the_sides_of_a_contrast():
    columns = {"class": CELLS["cell"], "mouse": MICE["mouse"], "age": np.arange(24) // 3 * 7}
    assert unit_of(columns, {"mouse": 1}, "~ age") == "mouse"
    assert unit_of(columns, {"mouse": 1}, contrast="agut + alung - bgut - blung") == "mouse"
    assert unit_of(columns, {"mouse": 1}, contrast="agut - alung") is None


@pytest.mark.parametrize("block", [None, "mouse"])
def test_an_age_that_repeats_with_each_array_of_a_mouse_stays_a_slope(block):
    ages, years = np.repeat([31, 52, 38, 61, 29, 52, 44, 47], 3), 2000 + MICE["number"]
    sheet = typed_sheet(pd.DataFrame(MICE | {"age": ages, "year": years}))
    design = planned(sheet, "~ class + age + year", block=block).design
    assert design.describe() == "class has 2 levels, age is a number and year has 4 levels"


def test_a_nested_column_of_no_effect_is_seldom_taken():
    assert sum(bool(unit_of(MICE, {}, seed=seed)) for seed in range(30)) <= 2


@pytest.mark.parametrize(
    ("design", "unit"),
    [
        ("~ class + mouse", "mouse"),
        ("~ class / mouse", "class:mouse"),
        ("~ class + class:number + class:tissue", "class:number"),
        ("~ class + tissue + (1 | class:number)", "class:number"),
        ("~ class + number", None),
    ],
)
def test_a_unit_in_the_design_is_the_block(design, unit):
    found = planned(typed_sheet(pd.DataFrame(MICE)), design).design.unit
    assert (found and (found.name, found.count)) == (unit and (unit, 8))


@pytest.mark.parametrize("names", [None, "T{} h"])
def test_the_replicates_of_a_time_are_no_unit(names):
    hours = np.repeat([0, 2, 6, 12, 24, 48], 3)
    columns = {"hours": hours} | ({"label": list(map(names.format, hours))} if names else {})
    assert unit_of(columns, {"hours": 1}, "~ hours", "hours") is None


def test_mice_of_any_first_number_and_unequal_size_are_the_block():
    mouse = np.repeat(np.arange(101, 109), [1, 4, 2, 3, 2, 1, 3, 4])
    sheet = typed_sheet(pd.DataFrame({"class": np.where(mouse < 105, *"ab"), "mouse": mouse}))
    design = planned(sheet, "~ class + mouse").design
    assert (design.unit.name, design.matrix.shape[1]) == ("mouse", 2)


@pytest.mark.parametrize(
    ("design", "block"), [("~ class + age + sex + year", "id"), ("~ id + age + sex + class", None)]
)
def test_the_age_of_a_patient_who_is_in_both_classes_stays_a_slope(design, block):
    patients = {"id": [3, 17, 22, 25, 41, 48, 56, 63], "age": [34, 45, 45, 52, 61, 38, 70, 66]}
    patients |= {"sex": [*"MFMFMFFM"], "year": [2001, 2001, 2004, 2004] * 2}
    sheet = pd.DataFrame(patients).merge(pd.DataFrame({"class": [*"ab"]}), "cross")
    found = planned(typed_sheet(sheet), design, block=block).design
    assert found.unit.name == "id"
    assert "age is a number" in found.describe()
    assert "year is a number" not in found.describe()


def test_a_contrast_can_be_typed_as_its_label():
    (contrast,) = planned(typed_sheet(pd.DataFrame(MICE)), None, "gut vs skin").contrasts
    assert (contrast.column, contrast.levels) == ("tissue", ("gut", "skin"))
