"""Gene sets: the test against limma's and on simulations, the files, and the commands."""

import logging
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import rdn
from rdn import InputError, figures
from rdn.differential.fit import Fit
from rdn.differential.gene_sets import compete, findings, membership, standardized_effects
from rdn.differential.linear_model import Weights
from rdn.differential.plan import Question, make_plan
from rdn.differential.weights import Noise
from rdn.io.genes.annotation import read_gmt
from rdn.notes import Part
from tests.analyses.test_gene_similarity import GENES, PARENTS, s_values, server  # noqa: F401

SAVED = Path(__file__).parent.parent / "saved/limma"
DESIGNS = {"groups": "~ class", "covariate": "~ class + age", "pairs": "~ class + C(pair)"}
NAMES = [f"G{n}" for n in range(600)]
SETS = {f"set {n}": NAMES[20 * n : 20 * n + 20] for n in range(20)}


def write_gmt(path, sets):
    path.write_text("".join("\t".join([k, "", *map(str, each)]) + "\n" for k, each in sets.items()))
    return path


@pytest.fixture
def gmt(tmp_path):
    return write_gmt(tmp_path / "sets.gmt", SETS)


def study_of(classes="aaaabbbb", change=0.5):
    """Set 0 is higher in b, and set 1 lower."""
    sheet = pd.DataFrame({"class": list(classes)}, [f"s{n}" for n in range(len(classes))])
    values = np.random.default_rng(0).normal(8, 0.3, (600, len(classes)))
    values[:40] += np.outer(np.repeat([change, -change], 20), sheet["class"] == "b")
    return pd.DataFrame(values, NAMES, sheet.index), sheet


def fitted(values, sheet, design, contrast="class", stderr=None, block=None) -> Fit:
    sheet = sheet.astype(dict.fromkeys(sheet.select_dtypes(exclude="number"), "category"))
    plan = make_plan(Question(design, contrast, 1, block), sheet, "class")
    return Fit(values, stderr, plan)


def p_values(fit, sets):
    genes = fit.values.shape[1]
    return compete(
        *standardized_effects(fit, 0, np.arange(genes)), membership(sets, genes)
    ).p_values


@pytest.fixture(scope="module")
def limma():
    names = ("set_matrix.tsv.gz", "sheet.tsv", "sets.tsv.gz")
    return [pd.read_csv(SAVED / name, sep="\t", index_col=0) for name in names]


@pytest.mark.parametrize("case", [*DESIGNS, "weights"])
def test_one_set_of_unscaled_genes_gets_frys_p_value(limma, case, monkeypatch):
    """Only the set's difference from the other genes is kept, so that they spread no further."""
    matrix, sheet, theirs = limma
    monkeypatch.setattr(Noise, "weights", lambda *_: Weights(np.arange(1.0, 13)[None]))
    stderr = np.ones((12, 400)) if case == "weights" else None
    fit = fitted(matrix.to_numpy().T, sheet, DESIGNS.get(case), stderr=stderr)
    effect = np.divide(*fit.effect(0))
    for row in theirs.loc[case].itertuples():
        genes = np.arange(20) + 20 * (row.set - 1)
        is_own = np.isin(np.arange(400), genes)
        flat = is_own * (effect[is_own].mean() - effect[~is_own].mean())
        tests = compete(flat[None], fit.residual_effects(0), membership([genes], 400))
        assert tests.p_values[0] == pytest.approx(row.fry, rel=1e-3)


@pytest.mark.parametrize("case", DESIGNS)
def test_the_table_agrees_with_camera_and_finds_no_less(limma, tmp_path, case):
    matrix, sheet, theirs = limma
    gmt = write_gmt(
        tmp_path / "a.gmt", {str(k + 1): matrix.index[20 * k :][:20] for k in range(12)}
    )
    table = rdn.compare(matrix, samples=sheet, design=DESIGNS[case], gene_sets=gmt)
    theirs = theirs.loc[case].set_index("set")
    ours = table.gene_sets.astype({"set": int}).set_index("set").loc[theirs.index]
    is_found = theirs.camera < 0.05
    assert ours.NGenes.tolist() == theirs.NGenes.tolist()
    assert ours.Direction[is_found].tolist() == theirs.Direction[is_found].tolist()
    assert is_found.sum() >= 4
    assert (ours["P.Value"][is_found] < 0.05).all()
    assert ours["P.Value"].corr(theirs.camera, "spearman") > 0.9
    assert ours.logFC[1] == pytest.approx(table.logFC[matrix.index[:20]].mean())


@pytest.mark.parametrize(
    "case", ["3 + 3", "few correlated", "other genes change", "F", "units", "gaps and weights"]
)
def test_sets_that_vary_together_keep_the_error_rate(case):
    rng, sets, found = np.random.default_rng(1), list(np.arange(1500).reshape(100, 15)), []
    classes = {"F": "aabbccddee", "units": "a" * 9 + "b" * 9}.get(case, "aaabbb")
    sheet = pd.DataFrame({"class": list(classes), "donor": np.arange(len(classes)) // 3})
    for _ in range(60):
        spreads = np.where(
            np.arange(100) < 4, 1, 0 if case == "few correlated" else rng.random(100)
        )
        shared = np.repeat(rng.normal(0, spreads, (len(sheet), 100)), 15, axis=1)
        values = rng.normal(size=shared.shape) + (
            shared[sheet.donor] if case == "units" else shared
        )
        stderr = None
        if case == "other genes change":
            values[3:] += rng.normal(0, 4, 1500) * (rng.random(1500) < 0.3)
        if case == "gaps and weights":
            stderr = np.outer([1, 1, 3, 1, 1, 1], np.full(1500, 0.3))
            values = np.where(rng.random(values.shape) < 0.05, np.nan, values * stderr)
            values[[0, 3]] = np.nan_to_num(values[[0, 3]])
        block = "donor" if case == "units" else None
        found.append(p_values(fitted(values, sheet, None, stderr=stderr, block=block), sets))
    assert 0.01 < np.mean(np.array(found) < 0.05) < 0.06
    assert np.sum(np.min(found, axis=1) < 0.05 / 100) <= 6


def test_one_gene_does_not_make_a_finding():
    matrix, sheet = study_of("ab" * 100, change=0)
    matrix.iloc[0, 1::2] += 5
    assert p_values(fitted(matrix.to_numpy().T, sheet, None), [np.arange(20)])[0] > 0.05


def test_sets_that_share_their_drivers_are_one_finding():
    drivers = [
        range(10),
        range(2, 14),
        range(100),
        range(50, 56),
        range(6, 20),
        [],
        range(200, 205),
    ]
    found = findings(membership([np.array(each, int) for each in drivers], 300))
    assert found.tolist() == [1, 1, 2, 2, 2, 3, 4]


def test_the_command_writes_the_table_and_a_later_one_removes_it(cli, tmp_path, gmt, caplog):
    matrix, sheet = study_of()
    matrix.to_csv(tmp_path / "x.csv")
    sheet.to_csv(tmp_path / "s.csv")
    more = {"set 0": map(str.lower, NAMES[2:22]), "small": NAMES[:4], "half": NAMES[:301]}
    command = ("compare", tmp_path / "x.csv", "--samples", tmp_path / "s.csv", "-o", tmp_path / "o")
    options = ("--gene-sets", gmt, "--gene-sets", write_gmt(tmp_path / "b.gmt", more))
    assert not cli(*command, *options).error
    answers = [each.message for each in caplog.records if vars(each).get("part") is Part.ANSWER]
    assert answers[-1] == "b vs a: 3 of 21 gene sets at 5% FDR, in 2 findings."
    table = pd.read_csv(tmp_path / "o/gene_sets.tsv", sep="\t", index_col="set")
    found = table[table["adj.P.Val"] < 0.05]
    assert found.Direction.to_dict() == {"set 0": "Up", "set 0 (b.gmt)": "Up", "set 1": "Down"}
    assert found.finding["set 0"] == found.finding["set 0 (b.gmt)"] != found.finding["set 1"]
    assert len(set(found.genes["set 1"].split(",")) & set(SETS["set 1"])) > 15
    assert (len(table), set(table.contrast)) == (21, {"b vs a"})
    assert not cli(*command).error
    assert not (tmp_path / "o/gene_sets.tsv").exists()


def test_an_f_test_finds_sets_without_a_direction(gmt):
    matrix, sheet = study_of("aabbccddee", change=1)
    table = rdn.compare(matrix, samples=sheet, gene_sets=gmt, contrast="class").gene_sets
    table = table[table.logFC.isna()]
    assert set(table.set[table["adj.P.Val"] < 0.05]) == {"set 0", "set 1"}
    assert set(table.Direction) == {"Mixed"}


def test_a_gene_counts_once_by_its_brightest_row_under_either_name(tmp_path, gmt):
    matrix, sheet = study_of()
    expected = rdn.compare(matrix, samples=sheet, gene_sets=gmt).gene_sets
    probes = pd.concat([matrix, matrix[::-1] - 2]).set_axis([f"p{n}" for n in range(1200)])
    genes = pd.DataFrame({"symbol": NAMES * 2, "entrez": [*range(1, 601)] * 2}, probes.index)
    genes.to_csv(annotation := tmp_path / "genes.csv")
    ids = {k: [int(gene[1:]) + 1 for gene in each] for k, each in SETS.items()}
    for sets in (gmt, write_gmt(tmp_path / "ids.gmt", ids)):
        found = rdn.compare(probes, samples=sheet, annotation=annotation, gene_sets=sets).gene_sets
        assert found.set[:2].tolist() == expected.set[:2].tolist()
        assert found.logFC[:2].tolist() == pytest.approx(expected.logFC[:2].tolist())
        assert set(found.NGenes) == {20}


@pytest.mark.parametrize(
    ("sets", "cause"),
    [
        ({"a": ["G1", *(f"ENSG{n}" for n in range(50))]}, "has 1 of its 51 genes.* ENSG9.* G0"),
        ({"a": NAMES[:3]}, "no gene set has 5 or more"),
    ],
)
def test_sets_that_do_not_fit_are_refused(tmp_path, gmt, sets, cause):
    matrix, sheet = study_of()
    with pytest.raises(InputError, match=cause):
        rdn.compare(matrix, samples=sheet, gene_sets=write_gmt(tmp_path / "bad.gmt", sets))


def test_without_replicates_no_set_is_tested(gmt, caplog):
    matrix, sheet = study_of("ab")
    with caplog.at_level(logging.WARNING):
        assert rdn.compare(matrix, samples=sheet, gene_sets=gmt).gene_sets.empty
    assert "No gene set is tested" in caplog.text


def test_go_terms_hold_the_genes_of_the_terms_below_them(server):  # noqa: F811
    matrix, sheet = study_of()
    table = rdn.compare(matrix, samples=sheet, gene_sets="GO").gene_sets
    terms = {gene: own | ({8} if gene == "G1" else set()) for gene, own in GENES.items()}
    above = [set().union(*map(s_values, terms[gene])) for gene in terms if gene in NAMES]
    sizes = {f"t (GO:{term})": sum(term in each for each in above) for term in PARENTS}
    assert dict(zip(table.set, table.NGenes, strict=True)) == {
        name: size for name, size in sizes.items() if size >= 5
    }
    with pytest.raises(InputError, match="no gene set has 5"):
        rdn.compare(matrix, samples=sheet, gene_sets="kegg:hsa")
    with pytest.raises(InputError, match="go needs the species"):
        rdn.compare(matrix.rename(index="{}a".format), samples=sheet, gene_sets="go")


def test_a_run_tests_detected_genes_and_needs_their_names(study, tmp_path, gmt):
    sheet = pd.DataFrame({"class": list("ababab")}, [each.name for each in study.cels])
    given = {"chip": study.chip, "samples": sheet, "gene_sets": gmt, "out": tmp_path / "out"}
    with pytest.raises(InputError, match="--gene-sets needs gene names"):
        rdn.run(study.cel, **given)
    genes = pd.Series(dict(zip(study.simulated.probesets, NAMES, strict=False)), name="symbol")
    genes.to_csv(tmp_path / "genes.csv")
    result = rdn.run(study.cel, annotation=tmp_path / "genes.csv", **given)
    table = pd.read_csv(tmp_path / "out/gene_sets.tsv", sep="\t", index_col="set")
    detected = result.uns["compare"].query("detected").symbol
    assert table.NGenes.to_dict() == {k: detected.isin(SETS[k]).sum() for k in table.index}
    assert table.NGenes.min() < 20
    result.write_h5ad(tmp_path / "saved.h5ad")
    figure = figures.set_volcano(anndata.read_h5ad(tmp_path / "saved.h5ad"), table.index[0])
    assert len(figure.axes[0].collections[-1].get_offsets()) == table.NGenes.iloc[0]


def test_a_heatmap_has_z_scores_in_the_order_of_its_bars(gmt):
    matrix, sheet = study_of("abababab")
    table = rdn.compare(matrix, samples=sheet.assign(day=list("yyxxyyxx")), gene_sets=gmt)
    axes = figures.set_heatmap(table, "set 1", genes=12, bars=["class", "day"]).axes[0]
    rows, columns = ([k.get_text() for k in a.get_ticklabels()] for a in (axes.yaxis, axes.xaxis))
    assert rows[:2] == ["class", "day"]
    assert set(rows[2:]) == set(table.index[table.index.isin(SETS["set 1"])][:12])
    assert columns == ["s2", "s6", "s0", "s4", "s3", "s7", "s1", "s5"]
    values = matrix.loc[rows[2:], columns].T
    scores = ((values - values.mean()) / values.std()).T
    np.testing.assert_allclose(axes.images[0].get_array(), scores, atol=1e-4)
    top = [each.get_text() for each in figures.heatmap(table, genes=5).axes[0].get_yticklabels()]
    assert set(top) == {"class", *table.index[:5]}
    with pytest.raises(InputError, match="the nearest name is 'set 1'"):
        figures.set_volcano(table, "Set 1")


def test_two_sets_of_one_name_are_both_kept(tmp_path):
    (path := tmp_path / "sets.gmt").write_text("a\t\tX\tY\na\t\tZ\na\t\tY\tX\na\t\n")
    assert read_gmt(path) == {"a": {"X", "Y"}, "a (line 2)": {"Z"}}
