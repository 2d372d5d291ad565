"""GO similarity, pathways, their downloads, and the decisions that rest on them."""

import gzip
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

import rdn
from rdn import InputError
from rdn.download import go_kegg as downloads
from rdn.outliers.genes.gene_ontology import load_ontology
from rdn.outliers.genes.similarity import gene_similarity

RNG = np.random.default_rng(0)
PARENTS = {
    term: {int(p): str(RNG.choice(["is_a", "part_of"])) for p in RNG.integers(term, size=2)}
    if term
    else {}
    for term in range(30)
}
GENES = {f"G{n}": set(RNG.integers(30, size=1 + n % 4).tolist()) for n in range(12)}
GENES |= {"TWIN1": {28, 29}, "TWIN2": {28, 29}, "TWIN3": {28, 29}}


def obo_text():
    stanzas = ["format-version: 1.2\nontology: go\n"]
    for term, parents in PARENTS.items():
        lines = [
            f"[Term]\nid: GO:{term}\nname: t\nnamespace: biological_process\nalt_id: GO:10{term}0"
        ]
        lines += [
            f"is_a: GO:{p} ! t" if r == "is_a" else f"relationship: {r} GO:{p}"
            for p, r in parents.items()
        ]
        stanzas.append("\n".join([*lines, "relationship: regulates GO:29\n"]))
    stanzas.append("[Term]\nid: GO:90\nnamespace: biological_process\nis_obsolete: true\n")
    stanzas.append("[Term]\nid: GO:91\nnamespace: molecular_function\n")
    return "\n".join(stanzas)


def gaf_text():
    rows = [(g, "involved_in", t if t % 2 else f"10{t}0", "IDA") for g in GENES for t in GENES[g]]
    rows += [
        rows[0],
        ("G1", "NOT|involved_in", 7, "IDA"),
        ("G1", "", 8, "IEA"),
        ("AUTO", "", 8, "IEA"),
    ]
    rows += [("G1", "", 90, "IDA"), ("G1", "", 91, "IDA")]
    lines = (f"DB\tid{g}\t{g}\t{q}\tGO:{t}\tref\t{e}\t\tP\t\t\n" for g, q, t, e in rows)
    return "!gaf-version: 2.2\n" + "".join(lines)


@pytest.fixture
def go_files(tmp_path):
    (tmp_path / "go.obo").write_text(obo_text())
    (tmp_path / "go.gaf.gz").write_bytes(gzip.compress(gaf_text().encode()))
    return {"obo": tmp_path / "go.obo", "gaf": tmp_path / "go.gaf.gz"}


def s_values(term):
    found = {term: 1.0}
    for parent, relation in PARENTS[term].items():
        for ancestor, value in s_values(parent).items():
            found[ancestor] = max(
                found.get(ancestor, 0), value * (0.8 if relation == "is_a" else 0.6)
            )
    return found


def plain_similarity(first, second, measure):
    used = [s_values(term) for terms in GENES.values() for term in terms]
    share = {term: np.mean([term in each for each in used]) for term in PARENTS}
    content = {term: -np.log(p) for term, p in share.items() if p}

    def terms(a, b):
        up_a, up_b = s_values(a), s_values(b)
        common = max(up_a.keys() & up_b.keys(), key=content.get)
        lin = 2 * content[common] / (content[a] + content[b] or 1)
        return {
            "wang": sum(up_a[t] + up_b[t] for t in up_a.keys() & up_b.keys())
            / sum([*up_a.values(), *up_b.values()]),
            "resnik": content[common] / max(content.values()),
            "lin": lin,
            "rel": lin * (1 - share[common]),
        }[measure]

    table = np.array([[terms(a, b) for b in GENES[second]] for a in GENES[first]])
    return (table.max(axis=0).sum() + table.max(axis=1).sum()) / sum(table.shape)


def similarity(ontology, names, measure="wang"):
    return gene_similarity(ontology, np.array([ontology.find([each]) for each in names]), measure)


@pytest.mark.parametrize("measure", ["wang", "resnik", "lin", "rel"])
def test_similarity_follows_its_definition(go_files, measure, monkeypatch):
    monkeypatch.setattr("rdn.outliers.genes.similarity._TERMS_AT_ONCE", 7)
    found = similarity(load_ontology(**go_files), GENES, measure)
    expected = [[plain_similarity(a, b, measure) for b in GENES] for a in GENES]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_genes_by_id_and_electronic_annotations(go_files):
    assert load_ontology(**go_files).find(["AUTO"]) == -1
    found = similarity(load_ontology(**go_files, electronic=True), ["auto", "idAUTO"])
    np.testing.assert_allclose(found, 1, rtol=1e-6)


def test_a_cycle_of_terms_is_refused(go_files):
    go_files["obo"].write_text(obo_text().replace("id: GO:0\n", "id: GO:0\nis_a: GO:1\n", 1))
    with pytest.raises(InputError, match="its own parent"):
        load_ontology(**go_files)


def test_real_ontology(outlier_data):
    ontology = load_ontology(
        outlier_data / "go/go-basic.obo.gz", outlier_data / "go/goa_human.gaf.gz"
    )
    found = similarity(ontology, ["RPL3", "RPL4", "INS", "6122"])
    assert found[0, 3] == pytest.approx(1)
    assert found[0, 1] > 0.7 > 0.4 > found[0, 2]


def matrix_with(outliers):
    """Genes with outlying values in the given samples, unrelated otherwise."""
    rng = np.random.default_rng(1)
    even = np.linspace(7, 9, 200)
    rows = {name: rng.permutation(even) for name in [*outliers, *(f"quiet{n}" for n in range(300))]}
    for name, samples in outliers.items():
        rows[name][samples] = 13
    return pd.DataFrame(rows).T.rename(columns="s{}".format)


def decisions(matrix, **options):
    return rdn.outlier_genes(matrix, **options).set_index("gene").sort_index()


def test_similar_genes_are_kept_only_if_they_share_samples(go_files, tmp_path):
    matrix = matrix_with({"p1": [1, 2], "p2": [1, 2, 3], "p3": [3, 4], "p4": [3, 4], "p5": [1, 2]})
    lines = [
        "#comment",
        "ID\tGene Symbol",
        "p1\tTWIN1 /// X",
        "p2\ttwin2",
        "p3\tTWIN3",
        "p4\tTWIN3",
        "p5\t---",
    ]
    (tmp_path / "map.txt").write_text("\n".join(lines))
    table = decisions(matrix, annotation=tmp_path / "map.txt", **go_files)
    assert table.decision.tolist() == ["keep", "keep", "remove", "remove", "remove"]
    assert table.reason["p1"] == "GO similarity 1.00 with p2, which shares 2 outlying samples"
    with pytest.raises(InputError, match="--annotation"):
        decisions(matrix, **go_files)


def test_co_expressed_genes_are_kept_if_enough_are():
    matrix = matrix_with({"a": [1, 2], "b": [3, 4], "c": [5, 6]})
    matrix.loc["b"] = 20 - matrix.loc["a"]
    assert decisions(matrix).reason["a"] == "co-expressed with b (|r| = 1.00)"
    assert decisions(matrix).decision.tolist() == ["keep", "keep", "remove"]
    assert set(decisions(matrix, correlated_share=0.7).decision) == {"remove"}


def test_correlation_skips_missing_values_the_same_gene_and_chance():
    matrix = matrix_with({"a": [1, 2, 3, 4, 5, 6]})
    matrix.loc["b"] = matrix.loc["a"].mask(matrix.columns.isin(["s1", "s2", "s3"]))
    assert decisions(matrix).reason["a"] == "co-expressed with b (|r| = 1.00)"
    assert set(decisions(matrix.rename(index={"b": "a"})).decision) == {"remove"}
    noise = decisions(pd.DataFrame(np.random.default_rng(2).normal(size=(5000, 12))), barghash=True)
    assert (noise.decision == "keep").mean() < 0.3


@pytest.mark.parametrize("barghash", [False, True])
def test_sharing_one_bad_array_is_not_co_expression(barghash):
    matrix = matrix_with({"a": [1, 2], "b": [1, 3], "c": [1, 4]})
    matrix.loc[["a", "b", "c"], "s1"] = 60
    assert np.corrcoef(matrix.loc[["a", "b", "c"]]).min() > 0.9
    assert decisions(matrix, barghash=barghash, data="log").decision.tolist() == ["remove"] * 3


def test_pathways(tmp_path):
    fillers = "\t".join(f"X{n}" for n in range(8))
    (tmp_path / "p.gmt").write_text(
        f"Fifth\t\tA\tB\t{fillers}\nLess\t\tA\tC\tY\t{fillers}\nLone\t\tC\n"
    )
    table = decisions(
        matrix_with({"a": [1, 2], "b|7": [3, 4], "c": [5, 6]}), pathways=tmp_path / "p.gmt"
    )
    assert table.decision.tolist() == ["keep", "keep", "remove"]
    assert table.reason["a"] == "2 of the 10 genes of Fifth are outliers"


def test_pathways_of_one_name_in_several_files_all_count(tmp_path):
    files = [tmp_path / folder / "p.gmt" for folder in "xyz"]
    for path, genes in zip(files, ("A\tB", "C\tD", "E\tF"), strict=True):
        path.parent.mkdir()
        path.write_text(f"Same\t\t{genes}\n")
    matrix = matrix_with({name: [2 * k, 2 * k + 1] for k, name in enumerate("abcdefg")})
    table = decisions(matrix, pathways=files)
    assert table.decision.tolist() == ["keep"] * 6 + ["remove"]
    assert table.reason["c"] == "2 of the 2 genes of Same (p.gmt) are outliers"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A stand-in for GO and KEGG on loopback, and the folder that it serves."""
    files = {
        "ontology/go-basic.obo": obo_text().encode(),
        "annotations/gaf/HUMAN-uniprot.gaf.gz": gzip.compress(gaf_text().encode()),
        "annotations/gaf/MOUSE-mod.gaf.gz": b"<html>Down for maintenance</html>",
        "list/pathway/hsa": b"hsa00010\tGlycolysis - Homo sapiens (human)\n",
        "list/hsa": b"hsa:1\tCDS\t1:5..9\tG1, OLD; one\n"
        b"hsa:2\tCDS\t2\tG2; two\nhsa:3\tCDS\t3\tunnamed\n",
        "link/pathway/hsa": b"hsa:1\tpath:hsa00010\nhsa:2\tpath:hsa00010\nhsa:3\tpath:hsa00010\n",
    }
    for name, content in files.items():
        (tmp_path / "www" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "www" / name).write_bytes(content)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("GO_ADDRESS", "KEGG_ADDRESS"):
            monkeypatch.setattr(downloads, name, f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("RDN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield tmp_path / "www"
        running.shutdown()


def test_downloads_are_used_and_cached(server):
    matrix = matrix_with({"TWIN1": [1, 2], "TWIN2": [1, 2], "G1": [3, 4], "G2": [5, 6]})
    table = decisions(matrix, go="human", kegg="hsa")
    assert set(table.decision) == {"keep"}
    assert table.reason["G1"] == "2 of the 3 genes of Glycolysis are outliers"
    server.rename(server.with_name("gone"))
    pd.testing.assert_frame_equal(decisions(matrix, go="human", kegg="hsa"), table)


@pytest.mark.parametrize(("species", "cause"), [("mouse", "not the expected kind"), ("rat", "404")])
def test_failed_downloads_say_what_to_do_and_keep_nothing(server, species, cause):
    with pytest.raises(InputError, match=f"cannot download http.*{cause}.*Save it as"):
        downloads.fetch_go(species)
    assert [path.name for path in (server.parent / "cache/downloads").glob("[!.]*")] == [
        "go-basic.obo"
    ]
