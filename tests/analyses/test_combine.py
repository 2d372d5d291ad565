"""Combining studies: the statistics, the matching of genes and contrasts, and what is refused."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects

import rdn
from rdn.differential.pooling import freedom_of, pool
from rdn.io import read_cel, write_cel

GENES = [f"G{number}" for number in range(400)]
LEVELS = np.random.default_rng(0).uniform(5, 12, (len(GENES), 1))


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def matrix_of(seed, samples=8):
    """The first 40 genes are higher by 1 in every second sample. All studies use the same names."""
    values = LEVELS + np.random.default_rng(seed).normal(0, 0.2, (len(GENES), samples))
    values[:40, 1::2] += 1
    return pd.DataFrame(values, GENES, [f"s{number}" for number in range(samples)])


def compared(out, matrix, levels=("control", "treated"), names=None, **options):
    sheet = pd.DataFrame({"class": np.resize(levels, matrix.shape[1])}, matrix.columns)
    if names:
        options["annotation"] = f"{Path(out).name}.tsv"
        pd.DataFrame(names, matrix.index).to_csv(options["annotation"], sep="\t", index_label="id")
    return rdn.compare(matrix, samples=sheet, out=out, data="log", report=False, **options)


def small_studies(rng, count, change, genes=20_000):
    """Of 3 + 3, moderated with the true prior. A gene is as noisy in one study as in the next."""
    variance = 4 / rng.chisquare(4, genes)
    errors = np.sqrt((4 + variance * rng.chisquare(4, (count, genes))) / 8)
    return change + np.sqrt(variance) * rng.normal(size=errors.shape), errors, np.full(count, 8.0)


@pytest.mark.filterwarnings("ignore:invalid value")  # statsmodels lets tau² be negative.
def test_large_studies_get_the_values_of_statsmodels():
    rng = np.random.default_rng(0)
    errors = rng.uniform(0.1, 0.3, (5, 60))
    changes = 0.3 + errors * rng.normal(size=errors.shape) * np.linspace(0.3, 6, 60)
    changes[0, ::3] = np.nan
    found = pd.DataFrame(pool(changes, errors, np.full(5, 1e9)))
    assert 5 < (found.tau == 0).sum() < 55
    for gene, row in found.iterrows():
        has = ~np.isnan(changes[:, gene])
        y, variances = changes[has, gene], errors[has, gene] ** 2
        peer = combine_effects(y, variances, method_re="dl")
        assert (row.studies, row.I2) == (len(y), pytest.approx(max(peer.i2, 0)))
        shrunk = peer.tau2 * max(peer.q - len(y), 0) / (peer.q - len(y) + 1)
        assert row.tau**2 == pytest.approx(shrunk)
        mean = combine_effects(y, variances + shrunk)
        assert [row.logFC, row.SE] == pytest.approx([mean.mean_effect_fe, mean.sd_eff_w_fe])
        assert [row["CI.L"], row["CI.R"]] == pytest.approx(mean.conf_int()[0])
        rests = (combine_effects(np.delete(y, n), np.delete(variances, n)) for n in range(len(y)))
        least = min(np.sign(row.logFC) * each.mean_effect_fe / each.sd_eff_w_fe for each in rests)
        assert row["P.without.one"] == pytest.approx(min(2 * stats.norm.sf(least), 1), rel=1e-3)
        is_supported = row["P.without.one"] <= 0.2
        assert (row["P.Value"] < 0.05) == (row["CI.L"] * row["CI.R"] > 0 and is_supported)


def test_a_precise_study_is_no_discovery_while_the_others_say_nothing():
    changes, errors = np.array([[1.0, 1], [0.1, 0.9]]), np.array([[0.01, 0.01], [1, 0.5]])
    found = pool(changes, errors, np.full(2, 20.0))
    assert (found["adj.P.Val"] < 0.05).tolist() == [False, True]
    assert not found["holds"].any()


@pytest.mark.parametrize("count", [2, 3, 10])
def test_small_studies_keep_the_error_rate_far_into_the_tail(count):
    found = pool(*small_studies(np.random.default_rng(count), count, 0, 50_000))["P.Value"]
    assert (found < 0.05).mean() < 0.055
    assert (found < 2e-4).sum() < 20  # A valid test gives at most 10 on average.


@pytest.mark.parametrize("count", [2, 3, 6])
def test_shared_changes_are_found_whatever_their_sizes_but_not_one_studys_own(count):
    change = np.zeros((count, 5000))
    change[:, :200] = np.linspace(8, 14, count)[:, None]
    change[0, 200:400] = np.geomspace(4, 40, 200)
    found = pool(*small_studies(np.random.default_rng(count), count, change, 5000))
    assert found["holds"][:200].mean() > 0.9
    assert (found["adj.P.Val"][200:400] < 0.05).mean() < 0.02


def test_the_degrees_of_freedom_follow_from_the_table():
    t = np.random.default_rng(0).normal(0, 3, 500)
    assert freedom_of(t, 2 * stats.t.sf(np.abs(t), 7.5)) == pytest.approx(7.5)
    assert freedom_of(t, 2 * stats.norm.sf(np.abs(t))) == 1000


def test_the_command_writes_its_table_record_and_report(cli, caplog):
    own = compared("one/out", matrix_of(1))
    compared("two/out", matrix_of(2)[:-10], ("healthy", "tumour"))
    assert not cli("combine", "one/out", "two/out", "-o", "both").error
    assert "two/out: tumour vs healthy, from 8 samples; a positive logFC is higher in tumour" in (
        caplog.text
    )
    assert "Warning" not in caplog.text
    table = pd.read_csv("both/combined.tsv", sep="\t", index_col=0)
    assert list(table)[:6] == ["logFC", "SE", "CI.L", "CI.R", "P.Value", "adj.P.Val"]
    assert set(table.index[:40]) == set(GENES[:40])
    assert table.holds[:40].all()
    assert table["logFC.one/out"].to_dict() == pytest.approx(own.logFC.to_dict(), rel=1e-5)
    assert set(table.index[table["P.Value"].isna() & (table.studies == 1)]) == set(GENES[-10:])
    record = json.loads(Path("both/combined.json").read_text())
    assert (record["format_version"], set(record["files"])) == (1, {"combined.tsv", "report.html"})

    assert not cli("combine", "two/out", "one/out", "-o", "both", "--no-report").error
    compared("three", matrix_of(3))
    assert "another study" in cli("combine", "one/out", "two/out", "-o", "three").error
    assert "is an input" in cli("combine", "one/out", "three", "-o", "three", "--overwrite").error
    assert Path("three/compare.tsv").exists()


def test_genes_are_matched_by_id_then_symbol_and_stand_for_their_brightest_row(caplog):
    ids, first = list(map(str, range(1000, 1400))), matrix_of(1)
    dim = first[:1] - 3 + [0, 5] * 4 - 2.5  # Its test is by far the better.
    sets = pd.concat([first, dim, dim]).set_axis([f"{n}_at" for n in range(402)])
    names = {"symbol": [*GENES, "G0", "G1 /// G2"], "entrez": [*ids, "1000", "1001 /// 1002"]}
    own = compared("sets", sets, names=names)
    renamed = [f"NEW{n}" for n in range(400)]
    compared("renamed", matrix_of(2), names={"symbol": renamed, "entrez": ids})
    compared("ids", matrix_of(3).set_axis(ids).rename_axis("gene"))
    compared("symbols", matrix_of(4).set_axis(renamed).rename(str.lower))
    compared("same_chip", matrix_of(5).set_axis(sets.index[:400]))
    mouse = {"symbol": list(map(str.lower, GENES)), "entrez": range(7000, 7400)}
    compared("mouse", matrix_of(6), names=mouse)
    table = rdn.combine(["sets", "renamed", "ids", "symbols", "same_chip", "mouse"])
    assert table.entrez.to_dict() == dict(zip(GENES, ids, strict=True))
    assert (table.studies == 6).all()
    assert table["logFC.sets"]["G0"] == pytest.approx(own.logFC["0_at"], rel=1e-5)
    assert caplog.text.count("another species") == caplog.text.count("mouse seems") == 1

    compared("unnamed", matrix_of(7).rename(lambda name: f"probe {name}"))
    with pytest.raises(rdn.InputError, match=r"unnamed: shares only 0 of its 400 .*--annotation"):
        rdn.combine(["sets", "renamed", "unnamed"])


def test_the_same_levels_in_the_other_order_are_turned_and_other_levels_pointed_out(cli, caplog):
    compared("a", matrix_of(1))
    compared("b", matrix_of(2), contrast=("class", "control", "treated"))
    compared("c", matrix_of(3), ("normal", "cancer"), contrast=("class", "normal", "cancer"))
    assert rdn.combine(["a", "b"]).logFC[GENES[:40]].mean() == pytest.approx(1, abs=0.05)
    assert "the reverse, control vs treated, so it is turned" in caplog.text
    assert "against" not in caplog.text
    rdn.combine(["a", "b", "c"])
    assert "Warning: c runs against the other studies" in caplog.text

    caplog.clear()
    advised = ("class", "treated", "control"), ("treated vs control",), ("cancer", "vs", "normal")
    words = [word for each in advised for word in ("--contrast", *each)]
    assert not cli("combine", "a", "b", "c", *words, "-o", "out", "--no-report").error
    assert "Warning" not in caplog.text
    assert pd.read_csv("out/combined.tsv", sep="\t").holds[:40].all()


def test_of_several_contrasts_the_user_names_one():
    own = compared("a", matrix_of(1, 12), [*"wxyz"])
    compared("b", matrix_of(2), [*"wx"])
    with pytest.raises(rdn.InputError, match=r"a: has several contrasts.*--contrast 'x vs w'"):
        rdn.combine(["a", "b"])
    with pytest.raises(rdn.InputError, match="b: has no contrast 'y vs w'"):
        rdn.combine(["a", "b"], contrast="y vs w")
    table = rdn.combine(["a", "b"], contrast=("class", "w", "x"))
    turned = -own.logFC[own.contrast == "x vs w"]
    assert table["logFC.a"].to_dict() == pytest.approx(turned.to_dict(), rel=1e-5)


@pytest.mark.parametrize("genes", [30, 400])
def test_an_array_is_known_under_another_name_and_scale_among_many(genes):
    first, second = matrix_of(1, 40)[-genes:], matrix_of(2, 30)[-genes:].add_prefix("other_")
    compared("a", first)
    compared("distinct", second)
    second["other_s4"] = (first.s7 + 0.1).round(2)
    second.iloc[3, 4] = np.nan if genes > 100 else second.iloc[3, 4]
    compared("b", second[::-1].rename(str.lower))
    assert len(rdn.combine(["a", "distinct"])) == genes
    with pytest.raises(rdn.InputError, match=r"also in b, .*: s7 \(there other_s4\)\. Run"):
        rdn.combine(["a", "b"])
    compared("b", second, exclude=["other_s4", "other_s5"])
    assert len(rdn.combine(["a", "b"])) == genes


@pytest.mark.parametrize(
    ("names", "noise"), [(("s3", "S3.CEL"), 0.25), (("GSM77", "GSM77_liver_2.CEL.gz"), 2)]
)
def test_after_another_method_an_array_is_suspected_by_its_name(names, noise, caplog):
    first, second = matrix_of(1), matrix_of(2)
    second["s3"] = first.s3 + np.random.default_rng(3).normal(0, noise, len(first))
    compared("a", first.rename(columns={"s3": names[0]}), equalize="no")
    compared("b", second.rename(columns={"s3": names[1]}), equalize="no")
    compared("renamed", second.rename(columns={"s3": "GSM78"}), equalize="no")
    rdn.combine(["a", "renamed"])
    assert "both have" not in caplog.text
    rdn.combine(["a", "b"])
    assert f"a and b both have {names[0]}. If an array is the same" in caplog.text


def test_a_cel_file_is_known_by_its_checksum_and_two_scales_are_pointed_out(study, caplog):
    shutil.copy(study.cels[0], "renamed.CEL.gz")
    rdn.normalize(study.cels, chip=study.table, out="a")
    rdn.normalize(["renamed.CEL.gz", *study.cels[1:]], chip=study.table, out="b", method="rma")
    names = pd.read_csv("a/qc.tsv", sep="\t").array.tolist()
    sheet = pd.DataFrame({"class": [*"xyxyxyx"]}, [*names, "renamed"])
    rdn.compare("a", samples=sheet, out="first", exclude=names[3:], report=False)
    rdn.compare("b", samples=sheet, out="b", exclude=names[1:3], report=False)
    with pytest.raises(rdn.InputError, match=rf"{names[0]} \(there renamed\)"):
        rdn.combine(["first", "b"])
    rdn.compare("b", samples=sheet, out="second", exclude=["renamed", *names[1:3]], report=False)
    table = rdn.combine(["first", "second"])
    assert "The changes of second are not on the signal scale" in caplog.text
    own = pd.read_csv("first/compare.tsv", sep="\t", index_col=0)
    assert set(table["logFC.first"].dropna().index) == set(own.index[own.detected])


def test_alike_arrays_are_two_only_if_they_are_two_scans(study):
    sheet = pd.DataFrame({"class": [*"xyxyxy"]}, [path.name for path in study.cels])
    for name, year, added in (("first", 2001, 0), ("copy", 2001, 1), ("replicates", 2002, 2)):
        (cels := Path(f"{name}-cel")).mkdir()
        for day, path in enumerate(study.cels, 1):
            cel = replace(read_cel(path), scan_date=f"{year}-01-0{day}T10:00:00")
            write_cel(cels / path.name, replace(cel, intensities=cel.intensities + added))
        rdn.normalize(cels, chip=study.table, samples=sheet, out=name, method="rma")
        rdn.compare(name, out=name, report=False)
    with pytest.raises(rdn.InputError, match="would count twice"):
        rdn.combine(["first", "copy"])
    assert rdn.combine(["first", "replicates"]).studies.max() == 2
    with pytest.raises(rdn.InputError, match="first: is one of the studies"):
        rdn.combine(["first", "replicates"], out="first", overwrite=True)


def _of_the_first_release(folder):
    record = json.loads((path := Path(folder, "compare.json")).read_text())
    kept = {key: each for key, each in record.items() if key not in ("kind", "fingerprints")}
    path.write_text(json.dumps(kept | {"format_version": 1}))


def _cut_to_its_best_genes(folder):
    path = Path(folder, "compare.tsv")
    path.write_text("\n".join(path.read_text().splitlines()[:50]))


@pytest.mark.parametrize(
    ("options", "spoil", "message"),
    [
        ({}, _of_the_first_release, "no SE. Run rdn compare on it again"),
        ({}, _cut_to_its_best_genes, "has not the rows that rdn wrote"),
        ({}, shutil.rmtree, "b: is not a folder"),
        ({"min_fold": 1.5}, str, "without --min-fold"),
        ({"exclude": [f"s{number}" for number in range(2, 8)]}, str, "has no replicates"),
    ],
)
def test_a_folder_that_cannot_be_pooled_says_why(options, spoil, message):
    compared("a", matrix_of(1))
    compared("b", matrix_of(2), **options)
    spoil("b")
    with pytest.raises(rdn.InputError, match=message):
        rdn.combine(["a", "b"])


def test_one_study_is_too_few_also_if_it_is_given_twice():
    compared("a", matrix_of(1))
    shutil.copytree("a", "copy")
    for folders, message in (["a"], "at least two"), (["a", "./a"], "twice"), (["a", "copy"], "s0"):
        with pytest.raises(rdn.InputError, match=message):
            rdn.combine(folders)


def test_the_forest_plot_has_each_study_and_the_pooled_change():
    compared("a", matrix_of(1))
    compared("b", matrix_of(2))
    table = rdn.combine(["a", "b"])
    (axes,), row = rdn.figures.forest(table, "g3").axes, table.loc["G3"]
    names = {label.get_position()[1]: label.get_text() for label in axes.get_yticklabels()}
    dots = {names[y]: x for each in axes.collections[2::2] for x, y in each.get_offsets()}
    assert dots == {"a": row["logFC.a"], "b": row["logFC.b"], "Pooled": row.logFC}
    assert axes.collections[3].get_segments()[0][:, 0].tolist() == [row["CI.L"], row["CI.R"]]
    texts = rdn.figures.study_agreement(table).axes[0].texts
    same, both = map(int, texts[1].get_text().split(" of "))
    assert 40 <= same <= both < 45


def test_a_real_array_is_known_after_normalization_in_other_company(affy, u95_table):
    cels = sorted((affy / "brain_u95av2").glob("*.CEL.gz"))
    first, second = (
        rdn.normalize(part, chip=u95_table, method="rma").to_df().T.set_axis([*"abcdefgh"], axis=1)
        for part in (cels[:8], cels[7:15])
    )
    for name, matrix in (("first", first), ("second", second), ("rest", second.iloc[:, 1:])):
        compared(name, matrix, equalize="no")
    with pytest.raises(rdn.InputError, match=r"twice: h \(there a\)\."):
        rdn.combine(["first", "second"])
    assert rdn.combine(["first", "rest"])["P.Value"].count() == len(first)
