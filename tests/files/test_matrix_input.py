"""Matrices in every format, what goes with them, and where classes come from."""

import gzip
import json

import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.sparse import csr_matrix

import rdn
from rdn import InputError
from rdn.io.files import checksum
from rdn.io.matrices.classes import barcode_class
from rdn.io.matrices.read import read_matrix
from rdn.io.tables import read as table
from rdn.io.tables.write import write_table
from rdn.workflows.matrix_input import search_dataset
from tests.support.matrices import load_matrix

NAMES = [f"TCGA-AB-000{n}-{'01' if n < 4 else '11'}A" for n in range(6)]
CLASSES = ["tumor"] * 4 + ["normal"] * 2
MATRIX = pd.DataFrame(
    np.random.default_rng(0).normal(8, 2, (60, 6)).round(4), [f"g{n}" for n in range(60)], NAMES
)
MATRIX.iloc[3, 2] = np.nan
TEXT = MATRIX.to_csv(sep="\t", index_label="gene", na_rep="NA")
BODY = TEXT.partition("\n")[2]
DESCRIBED = MATRIX.assign(Description="a gene")[["Description", *NAMES]].to_csv(
    sep="\t", index_label="Name"
)
GEO = (
    '!Series_title\t"A study"\n'
    "!Sample_characteristics_ch1" + '\t"Age: 5"' * 5 + '\t"Tissue: normal"\n'
    "!Sample_characteristics_ch1" + '\t"tissue: tumor"' * 4 + '\t"tissue: normal"\t""\n'
    f"!series_matrix_table_begin\n{TEXT.replace('NA', 'null')}"
    "!series_matrix_table_end\n"
)  # fmt: skip
SOFT = (
    "^DATABASE = Geo\n^DATASET = GDS1\n"
    f"^SUBSET = GDS1_1\n!subset_description = tumor\n!subset_sample_id = {','.join(NAMES[:4])}\n"
    "!subset_type = disease state\n"
    f"^SUBSET = GDS1_2\n!subset_description = normal\n!subset_sample_id = {','.join(NAMES[4:])}\n"
    "!subset_type = disease state\n"
    f"#ID_REF = a probe set\n!dataset_table_begin\n{DESCRIBED}!dataset_table_end\n"
)


def load_dataset(matrix, class_column=None, **options):
    return search_dataset(load_matrix(matrix, **options), class_column)


def old_h5ad(path):
    """The layout of anndata 0.6, with records in place of groups."""
    with h5py.File(path, "w") as file:
        file["X"] = MATRIX.T.to_numpy()
        for name, axis in (("obs", MATRIX.columns), ("var", MATRIX.index)):
            file[name] = np.array([(each,) for each in axis], [("index", "S20")])


def workbook(path):
    with pd.ExcelWriter(path.with_suffix(".xlsx")) as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About")
        MATRIX.to_excel(book, sheet_name="Data", startrow=2)
    path.with_suffix(".xlsx").rename(path)


WRITERS = {
    "tsv": lambda path: path.write_text(TEXT),
    "annotated": lambda path: MATRIX.assign(Symbol="A", Length=5, Chr=1).to_csv(path),
    "with an empty annotation": lambda path: MATRIX.assign(Title="a", Pathway="---").to_csv(path),
    "numbered by R": lambda path: MATRIX.reset_index().set_axis(range(1, 61)).to_csv(path),
    "parquet with ids": MATRIX.assign(ENTREZ_GENE_ID=7000).to_parquet,
    "xlsx": workbook,
    "parquet": MATRIX.to_parquet,
    "parquet without index": lambda path: MATRIX.reset_index().to_parquet(path, index=False),
    "h5ad": lambda path: AnnData(MATRIX.T).write_h5ad(path),
    "sparse h5ad": lambda path: AnnData(csr_matrix(MATRIX.T), MATRIX.T[[]], MATRIX[[]]).write_h5ad(
        path
    ),
    "gct 1.2": lambda path: path.write_text(f"#1.2\n60\t6\n{DESCRIBED}"),
    "gct 1.3": lambda path: path.write_text(
        "#1.3\n60\t6\t0\t1\n" + TEXT.replace(BODY, "\t".join(["class", *CLASSES]) + "\n" + BODY)
    ),
    "geo": lambda path: path.write_text(GEO),
    "soft": lambda path: path.write_text(SOFT),
    "old h5ad": old_h5ad,
    "h5ad with only a layer": lambda path: AnnData(
        None, MATRIX.T[[]], MATRIX[[]], layers={"logs": MATRIX.T.to_numpy()}
    ).write_h5ad(path),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_formats_are_known_by_content(tmp_path, name, packed):
    WRITERS[name](path := tmp_path / "matrix.h5ad")
    if packed:
        path.write_bytes(gzip.compress(path.read_bytes()))
    pd.testing.assert_frame_equal(read_matrix(path).values, MATRIX, check_names=False)


@pytest.mark.parametrize("name", ["xlsx", "parquet", "h5ad", "gct 1.2", "geo", "soft"])
def test_truncated_files(tmp_path, name):
    WRITERS[name](path := tmp_path / "matrix.h5ad")
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match=r"matrix\.h5ad: "):
        read_matrix(path)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeffTitle\n\n" + TEXT.replace("\n", "\r\n") + "\t" * 6 + "\r\n",
        TEXT.removeprefix("gene\t"),
        DESCRIBED,
        TEXT.replace("\t", ";").replace(".", ","),
        MATRIX.to_csv(quoting=2),
    ],
    ids=range(6),
)
def test_large_files_read_like_small_ones(tmp_path, monkeypatch, text):
    monkeypatch.setattr(table, "HEAD_ROWS", 20)
    (tmp_path / "m").write_bytes(text.encode())
    pd.testing.assert_frame_equal(read_matrix(tmp_path / "m").values, MATRIX, check_names=False)


@pytest.mark.parametrize("style", ["star", "bare", "legacy"])
def test_tcga_folders(tmp_path, style):
    sheet = ["File ID\tFile Name\tCase ID\tSample ID"]
    for number, name in enumerate(NAMES):
        rows = [(gene, "NA" if np.isnan(value) else value) for gene, value in MATRIX[name].items()]
        lines = {
            "star": [
                "# gene-model: GENCODE v36",
                "gene_id\tgene_name\tunstranded\ttpm_unstranded",
                "N_unmapped\t\t7\t",
            ]
            + [f"{g}\tX\t{v}\t1" for g, v in rows],
            "bare": [f"{g}\t{v}" for g, v in rows] + ["__no_feature\t9"],
            "legacy": [f"Hybridization REF\t{name}", "Composite Element REF\tlog2 lowess"]
            + [f"{g}\t{v}" for g, v in rows],
        }[style]
        (tmp_path / f"u{number}").mkdir()
        (tmp_path / f"u{number}/f{number}.txt.gz").write_bytes(
            gzip.compress("\n".join(lines).encode())
        )
        sheet.append(f"u{number}\tf{number}.txt.gz\t{name[:12]}\t{name}")
    (tmp_path / "MANIFEST.txt").write_text("id\tfilename\n")
    if style != "legacy":
        (tmp_path / "gdc_sample_sheet.2024.tsv").write_text("\n".join(sheet))
    dataset = load_dataset(tmp_path)
    pd.testing.assert_frame_equal(dataset.original, MATRIX)
    assert dataset.classes.labels == CLASSES


COUNTS = pd.DataFrame(
    np.random.default_rng(1).poisson(np.geomspace(1, 3000, 60)[:, None], (60, 4)).astype(float),
    MATRIX.index,
    ["A", "B", "C+", "C-"],
)
STAR_SUMS = "N_unmapped\t9\t9\t9\nN_noFeature\t9\t900000\t9\n"
QUANTIFIERS = {  # a file's name, its header, and a row
    "RSEM": ("{}.genes.results", "gene_id\tlength\texpected_count\tTPM\n", "{}\t900\t{}\t1.5"),
    "salmon": ("{}/quant.sf", "Name\tLength\tTPM\tNumReads\n", "{}\t900\t1.5\t{}"),
    "kallisto": ("{}/out/abundance.tsv", "target_id\tlength\test_counts\ttpm\n", "{}\t9\t{}\t1.5"),
    "STAR, reverse": ("{}_ReadsPerGene.out.tab", STAR_SUMS, "{0}\t5000\t1\t{1}"),
    "STAR, forward": ("{}ReadsPerGene.out.tab", STAR_SUMS, "{0}\t5000\t{1}\t1"),
    "STAR, unstranded": ("{}/ReadsPerGene.out.tab", STAR_SUMS, "{0}\t{1}\t40\t50"),
    "HTSeq": ("{}.txt", "__ambiguous\t7\n__no_feature\t9\n", "{}\t{}"),
    "HTSeq with names": ("{}/counts.tsv", "", "{}\tTP53\t{}"),
    "salmon, from GEO": ("{}_quant.sf.txt", "Name\tTPM\tNumReads\n", "{}\t1.5\t{}"),
    "featureCounts with symbols": (
        "{}.txt",
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\tgene_name\tx.bam\n",
        "{}\t1\t5\t8\t+\t8\tTP53\t{}",
    ),
    "featureCounts": (
        "{}.txt",
        "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tx.bam\n",
        "{}\t1\t5;9\t8;12\t+;+\t8\t{}",
    ),
}


@pytest.mark.parametrize("tool", QUANTIFIERS)
def test_folders_of_quantifiers(tmp_path, tool):
    file, header, row = QUANTIFIERS[tool]
    for name, column in COUNTS.items():
        path = tmp_path / file.format(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(header + "\n".join(row.format(*each) for each in column.items()))
        (path.parent / "run.log").write_text("done")
        if tool == "RSEM":
            (tmp_path / f"{name}.isoforms.results").write_text("other")
    matrix = load_matrix(tmp_path)
    pd.testing.assert_frame_equal(matrix.values, COUNTS)
    assert matrix.kind == "counts"
    if tool in ("RSEM", "salmon", "STAR, reverse"):
        pd.testing.assert_frame_equal(read_matrix(path).values, COUNTS[["C-"]])


RNG = np.random.default_rng(2)
P_VALUES = RNG.uniform(size=(60, 4)).round(4)


@pytest.mark.parametrize(
    "others",
    [
        {
            "transcript_length": RNG.integers(500, 9000, 60),
            "baseMean": COUNTS.mean(axis=1),
            "log2FoldChange": RNG.normal(size=60),
            "stat": RNG.normal(size=60),
            "padj": P_VALUES[:, 0],
        },
        {"logFC": 1.5, "AveExpr": np.log1p(COUNTS.A), "t": P_VALUES[:, 0] * 9, "adj.P.Val": 0.5},
        {f"{name}.Detection Pval": P_VALUES[:, n] for n, name in enumerate(COUNTS)},
        {"mean of controls": COUNTS.A + 0.5},
        {
            "Chr": ["1"] * 59 + ["X"],
            "Start": ["100"] * 59 + ["5;9"],
            "GC": RNG.integers(30, 70, 60),
        },
        {"Max": COUNTS.max(axis=1), "SD": COUNTS.std(axis=1), "rowVars": COUNTS.var(axis=1)},
        {"Unnamed: 0": range(60), "Entrez": RNG.integers(10**4, 10**5, 60), "GWEIGHT": 1},
    ],
    ids=["DESeq2", "limma", "Illumina", "own", "places", "spread", "codes"],
)
@pytest.mark.parametrize("as_file", [False, True])
def test_columns_that_are_no_samples(tmp_path, others, as_file):
    frame = COUNTS.assign(**others)
    frame.to_csv(tmp_path / "m")
    matrix = read_matrix(tmp_path / "m" if as_file else frame)
    pd.testing.assert_frame_equal(matrix.values, COUNTS)
    assert all(name in matrix.notes[0] for name in others)


def test_samples_with_odd_names_or_values_stay():
    named = COUNTS.set_axis(["median nerve", "average_1", "t", "SUM159"], axis=1)
    assert read_matrix(named.assign(pvalue=0.5)).values.columns.equals(named.columns)
    numbered = COUNTS.set_axis(["s1", "s2", "s3", "s4"], axis=1)
    wrong = numbered.assign(s5=P_VALUES[:, 0], blank=0, shuffled=RNG.permutation(COUNTS.A))
    assert read_matrix(wrong).values.columns.equals(wrong.columns)


def test_one_measure_of_each_sample_is_taken():
    both = pd.concat([(COUNTS / 7).add_suffix("_FPKM"), COUNTS.add_suffix("_count")], axis=1)
    pd.testing.assert_frame_equal(read_matrix(both).values, COUNTS.add_suffix("_count"))


def test_further_measures_need_no_known_name():
    measures = {".Stat Pairs": COUNTS * 0 + 11, ".AVG_Signal": COUNTS, ".MIN_Signal": COUNTS * 0.9}
    export = pd.concat([each.add_suffix(name) for name, each in measures.items()], axis=1)
    pd.testing.assert_frame_equal(read_matrix(export).values, COUNTS.add_suffix(".AVG_Signal"))


def test_further_measures_beside_plain_names():
    further = MATRIX.add_suffix("_TPM") * 90
    pd.testing.assert_frame_equal(read_matrix(pd.concat([MATRIX, further], axis=1)).values, MATRIX)
    with pytest.raises(InputError, match=r"SE.* another scale"):
        load_matrix(pd.concat([MATRIX, (MATRIX / 40).add_suffix(" SE")], axis=1))


@pytest.mark.parametrize(
    "groups", [("_norm", "_tum"), ("_alpha", "_beta"), ("", "_SE"), ("", "_norm")]
)
def test_groups_that_are_named_like_measures_are_samples(groups):
    paired = pd.concat([COUNTS.add_suffix(groups[0]), COUNTS.add_suffix(groups[1]) + 1], axis=1)
    pd.testing.assert_frame_equal(read_matrix(paired).values, paired)


def test_a_failed_array_stays_whatever_its_name():
    logs = np.log2(COUNTS + 1.5).set_axis(["s1", "s2", "s3", "s4"], axis=1)
    logs["pool"] = np.random.default_rng(1).normal(2, 0.2, 60)
    logs["blank"] = 0.0
    pd.testing.assert_frame_equal(read_matrix(logs).values, logs)


def test_the_sheet_says_which_columns_are_samples():
    named = COUNTS.set_axis(["Total", "GC", "SD", "D"], axis=1)
    sheet = pd.DataFrame({"class": list("xxyy")}, named.columns)
    pd.testing.assert_frame_equal(load_matrix(named.assign(Length=9), samples=sheet).values, named)
    with pytest.raises(InputError, match="no row for array RT"):
        load_matrix(named.assign(RT=P_VALUES[:, 0]), samples=sheet)


def test_a_failed_sample_that_the_sheet_lacks_is_not_set_aside():
    counts = COUNTS.set_axis(["s1", "s2", "s3", "s4"], axis=1)
    sheet = pd.DataFrame({"class": list("xxyy")}, counts.columns)
    with pytest.raises(InputError, match="no row for array s5"):
        load_matrix(counts.assign(s5=0), samples=sheet)


def test_a_table_of_proteins():
    measures = {" Spectral Count": COUNTS // 9, " Intensity": COUNTS * 1e4}
    chosen = (COUNTS * 9e3).add_suffix(" MaxLFQ Intensity")
    table = pd.concat([*(each.add_suffix(name) for name, each in measures.items()), chosen], axis=1)
    pd.testing.assert_frame_equal(read_matrix(table.assign(Peptides=COUNTS.A // 7)).values, chosen)


@pytest.mark.parametrize(("row", "labels"), [("Label", "0011"), ("class", "xxyy"), ("Sex", "MFMF")])
def test_rows_that_describe_the_samples(tmp_path, row, labels):
    (tmp_path / "m").write_text(COUNTS.to_csv().replace("\n", f"\n{row},{','.join(labels)}\n", 1))
    matrix = load_matrix(tmp_path / "m")
    pd.testing.assert_frame_equal(matrix.values, COUNTS)
    assert matrix.classes(row).labels == list(labels)


def test_row_numbers_that_outlasted_a_filter_name_no_genes(tmp_path):
    kept = COUNTS.A > 20
    frame = COUNTS.reset_index(names="gene")[kept.to_numpy()].sort_values("B")
    frame.to_csv(tmp_path / "m")
    for source in (frame, tmp_path / "m"):
        expected = COUNTS[kept].sort_values("B")
        pd.testing.assert_frame_equal(read_matrix(source).values, expected, check_names=False)
    frame.set_axis(frame.index + 7892501).to_csv(tmp_path / "m")
    assert read_matrix(tmp_path / "m").values.index[0].startswith("78925")


def test_counts_without_their_genes_names(tmp_path):
    COUNTS.astype(int).sample(frac=1, random_state=0).to_csv(tmp_path / "m", index=False)
    with pytest.raises(InputError, match="no first column of names"):
        read_matrix(tmp_path / "m")


def test_numbers_in_the_first_column_are_names_only_if_its_header_says_so(tmp_path):
    table = COUNTS.reset_index(names="symbol").set_axis(range(500, 680, 3))
    table.to_csv(tmp_path / "m", index_label="EG")
    with pytest.raises(InputError, match="--id-column"):
        read_matrix(tmp_path / "m")
    assert read_matrix(tmp_path / "m", "EG").values.index[1] == "503"
    table.to_csv(tmp_path / "m", index_label="probeset_id")
    for source in (tmp_path / "m", pd.read_csv(tmp_path / "m")):
        np.testing.assert_array_equal(read_matrix(source).values, COUNTS)


def test_a_wide_matrix_needs_a_word_on_which_are_the_samples():
    with pytest.raises(InputError, match="add --transpose"):
        read_matrix(COUNTS.T)
    assert read_matrix(COUNTS.T, sheet=COUNTS[[]]).values.shape == (4, 60)


def test_too_many_columns_are_refused_unparsed(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_split_rows", None)
    names = ",".join(f"s{n}" for n in range(30_000))
    (tmp_path / "m").write_text(f"A title\ngene,{names}\ng1{',1.5' * 30_000}\n")
    with pytest.raises(InputError, match="over 20,000 columns"):
        read_matrix(tmp_path / "m")


@pytest.mark.parametrize("labels", [["a", "b"], [0.0, 1.0]])
def test_samples_in_rows_need_no_names(tmp_path, labels):
    MATRIX.T.assign(Class=labels * 3).to_csv(tmp_path / "m", index=False)
    matrix = load_matrix(tmp_path / "m", transpose=True)
    np.testing.assert_array_equal(matrix.values, MATRIX)
    assert pd.factorize(np.array(matrix.classes().labels))[0].tolist() == [0, 1] * 3


def test_a_series_and_rows_with_two_names():
    pd.testing.assert_frame_equal(read_matrix(COUNTS.A).values, COUNTS[["A"]])
    twice = COUNTS.set_index(COUNTS.index.str.upper(), append=True)
    pd.testing.assert_frame_equal(read_matrix(twice).values, COUNTS, check_names=False)


def test_a_fold_change_for_each_sample():
    ratios = (MATRIX - 8).add_prefix("logFC ")
    pd.testing.assert_frame_equal(read_matrix(ratios).values, ratios)


def test_a_second_header_that_names_the_measure(tmp_path):
    (tmp_path / "m").write_text(TEXT.replace("\n", "\nReporter REF" + "\tsignal" * 6 + "\n", 1))
    np.testing.assert_array_equal(read_matrix(tmp_path / "m").values, MATRIX)


def test_anndata_with_only_raw_values():
    data = AnnData(COUNTS.T)
    data.raw, data.X = data.copy(), None
    pd.testing.assert_frame_equal(read_matrix(data).values, COUNTS)


def test_other_files_among_those_of_samples(tmp_path):
    counts = COUNTS.rename(columns={"A": "A_changes"})
    for name, column in counts.items():
        column.to_csv(tmp_path / f"{name}.txt", sep="\t", header=False)
    others = {"ages.csv": "sample,age\nA,50\nB,60\n", "all.tsv": counts.to_csv(), "job.err": ""}
    for name, text in (others | {"README.txt": "Counts"}).items():
        (tmp_path / name).write_text(text)
    matrix = read_matrix(tmp_path)
    pd.testing.assert_frame_equal(matrix.values, counts)
    assert "no samples: README.txt, ages.csv, all.tsv" in matrix.notes[-1]
    (tmp_path / "failed.txt").touch()
    with pytest.raises(InputError, match=r"failed\.txt: is empty"):
        read_matrix(tmp_path)


def test_no_sample_of_a_quantifier_is_lost_unsaid(tmp_path):
    def write(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            COUNTS.A.rename("NumReads").to_csv(tmp_path / name, sep="\t", index_label="Name")

    write("one/A/quant.sf", "one/A/quant.genes.sf", "one/B/quant.sf", "one/C/logs/x")
    matrix = read_matrix(tmp_path / "one")
    assert matrix.values.columns.tolist() == ["A", "B"]
    assert matrix.notes[-1].endswith("are left out: C.")
    write("two/ko/rep1/quant.sf", "two/ko/rep2/quant.sf", "two/wt/rep1/quant.sf")
    assert read_matrix(tmp_path / "two").values.columns.tolist() == [
        "ko_rep1",
        "ko_rep2",
        "wt_rep1",
    ]


def test_statistics_alone_are_no_matrix():
    with pytest.raises(InputError, match="no columns of samples"):
        read_matrix(COUNTS.set_axis(["baseMean", "log2FoldChange", "stat", "padj"], axis=1))


def test_columns_are_judged_once_the_matrix_is_turned():
    counts = COUNTS.rename({"g1": "GC", "g2": "MAX"})
    matrix = read_matrix(counts.T.assign(age=[30, 40, 50, 60], __no_feature=9), transpose=True)
    pd.testing.assert_frame_equal(matrix.values, counts)
    assert matrix.sample_info.age.tolist() == [30, 40, 50, 60]


@pytest.mark.parametrize(
    ("header", "row", "end"),
    [
        ("", "{}\t{:.0f}\n", "__no_feature\t5\n"),
        ("", "{}\tTP53\t{:.0f}\n", "no_feature\t\t5\n"),
        ("# gene-model: v36\ngene_id\tunstranded\tstranded_first\n", "{0}\t{1}\t{1}\n", ""),
        ("Gene ID\tStart\tCoverage\tFPKM\tTPM\n", "{0}\t{1}\t{1}\t2.5\t{1}\n", ""),
    ],
    ids=["HTSeq", "HTSeq with names", "GDC", "StringTie"],
)
def test_the_file_of_one_sample(tmp_path, header, row, end):
    rows = (row.format(*each) for each in COUNTS.A.items())
    (tmp_path / "A.txt").write_text(header + "".join(rows) + end)
    pd.testing.assert_frame_equal(read_matrix(tmp_path / "A.txt").values, COUNTS[["A"]])


@pytest.mark.parametrize(
    "name",
    [
        *("__no_feature", "X__ambiguous", "no_feature", "too_low_aQual", "N_noFeature", "Totals"),
        *("*", "Total mapped reads", "Unmapped reads", "Assigned", "Unassigned_NoFeatures"),
        *("_lowaqual", "<unmapped>", "Unassigned: no feature", "Average"),
    ],
)
def test_rows_of_sums(name):
    counts = COUNTS.rename({"g1": "SUMO1", "g2": "TOT"})
    with_sums = pd.concat([counts, counts[:1].set_axis([name])])
    pd.testing.assert_frame_equal(read_matrix(with_sums).values, counts)


def test_rows_are_named_by_ids_where_the_first_column_repeats(tmp_path):
    ids = pd.DataFrame({"about": "kinase", "Accession": MATRIX.index, "Entrez": range(100, 160)})
    frame = pd.concat([ids, MATRIX.reset_index(drop=True)], axis=1)
    frame.to_csv(tmp_path / "m", index=False)
    for source in (tmp_path / "m", frame):
        pd.testing.assert_frame_equal(read_matrix(source).values, MATRIX, check_names=False)
        chosen = read_matrix(source, "entrez").values
        assert (chosen.index[0], chosen.columns.tolist()) == ("100", NAMES)
        with pytest.raises(InputError, match="no column 'probe' to name its rows, only: about"):
            read_matrix(source, "probe")


@pytest.fixture
def result(tmp_path):
    """A folder like that of `rdn.normalize`, whose first probe set is a control."""
    for name, values in {"expression": MATRIX, "stderr": MATRIX / 9, "signal": MATRIX - 1}.items():
        values.rename(columns=lambda name: name[5:]).to_csv(tmp_path / f"{name}.tsv", sep="\t")
    arrays = [name[5:] for name in NAMES]
    write_table(tmp_path / "qc.tsv", {"array": arrays, "action": ["keep"] * 5 + ["drop"]})
    genes = {"probe_set": list(MATRIX.index), "symbol": list(MATRIX.index.str.upper())}
    write_table(tmp_path / "probe_set_annotation.tsv", genes | {"control": [True] + [False] * 59})
    files = {"expression.tsv": checksum(tmp_path / "expression.tsv")}
    (tmp_path / "run.json").write_text(json.dumps({"files": files}))
    return tmp_path


def test_what_goes_with_a_result(result):
    matrix = load_matrix(result, exclude=NAMES[0][5:])
    assert matrix.is_result
    assert (matrix.as_read.shape, matrix.values.shape) == ((60, 5), (59, 5))
    np.testing.assert_allclose(matrix.layer("signal"), matrix.values - 1)
    assert matrix.layer("detection") is None
    assert matrix.dataset(matrix.classes()).symbols == [f"G{n}" for n in range(1, 60)]
    assert matrix.samples.action.tolist() == ["keep"] * 4 + ["drop"]
    assert not any(load_matrix(result).classes().labels)


def test_a_result_that_was_corrected_loses_its_signal(result):
    edited = pd.read_csv(result / "expression.tsv", sep="\t", index_col=0).iloc[::-1, 1:] + 0.5
    for shift, is_kept in (([0] * 5, True), ([9, 9, 0, 0, 0], False)):
        (edited + shift).to_csv(result / "expression.tsv", sep="\t")
        matrix = load_matrix(result)
        assert (matrix.dataset(matrix.classes()).layer("signal") is not None) == is_kept
    assert "signal belongs to other values" in matrix.notes[-1]
    np.testing.assert_allclose(matrix.layer("stderr"), (matrix.values - shift - 0.5) / 9)


@pytest.mark.parametrize("name", ["cleaned_samples.tsv", "cleaned_genes.tsv"])
def test_a_cleaned_matrix_keeps_what_goes_with_its_result(result, name):
    cleaned = pd.read_csv(result / "expression.tsv", sep="\t", index_col=0).iloc[5:, 1:]
    cleaned.to_csv(result / name, sep="\t")
    matrix = load_matrix(result / name)
    np.testing.assert_allclose(matrix.layer("signal"), cleaned - 1)
    np.testing.assert_allclose(matrix.layer("stderr"), cleaned / 9)
    assert matrix.samples.action.tolist() == ["keep"] * 4 + ["drop"]
    (cleaned + 0.5).to_csv(result / name, sep="\t")
    assert not load_matrix(result / name).is_result


def test_controls_are_not_searched_but_stay_in_cleaned_matrices(tmp_path):
    matrix = MATRIX.rename({"g0": "AFFX-BioB-3_at"})
    wild = matrix.copy()
    wild.iloc[0, 0] = 24
    expected = rdn.outlier_samples(matrix[1:], class_column="none")
    options = {"class_column": "none", "clean": True, "figures": False, "report": False}
    pd.testing.assert_frame_equal(rdn.outlier_samples(wild, out=tmp_path, **options), expected)
    assert read_matrix(tmp_path / "cleaned_samples.tsv").values.index.equals(matrix.index)


def test_a_class_that_a_run_recorded_may_have_been_a_guess():
    obs = pd.DataFrame({"tissue": CLASSES, "class": CLASSES}, list("abcdef"))
    for sheet_columns, is_guess in ((["tissue"], True), (["tissue", "class"], False)):
        data = AnnData(MATRIX.T.to_numpy(), obs, uns={"sheet_columns": sheet_columns})
        assert load_matrix(data).classes().is_guess == is_guess


def test_clean_never_acts_on_a_guessed_class(tmp_path):
    (tmp_path / "m").write_text(
        SOFT.replace("TCGA-AB-000", "GSM").replace("-01A", "").replace("-11A", "")
    )
    classes = load_matrix(tmp_path / "m").classes()
    assert (classes.labels, classes.column, classes.is_guess) == (CLASSES, "disease state", True)
    assert not load_matrix(tmp_path / "m").classes("disease state").is_guess
    for search in (rdn.outlier_samples, rdn.outlier_genes):
        with pytest.raises(InputError, match="--class-column"):
            search(tmp_path / "m", clean=True, out=tmp_path / "out")


@pytest.mark.parametrize("lack", ["index", "header"])
def test_matrix_without_names(tmp_path, lack):
    MATRIX.to_csv(tmp_path / "m", **{lack: False})
    with pytest.raises(InputError, match="seems to have no"):
        read_matrix(tmp_path / "m")


def test_samples_in_rows_with_their_classes(tmp_path):
    MATRIX.T.assign(Class=list("aabbcc")).to_csv(tmp_path / "m")
    assert load_dataset(tmp_path / "m").classes.labels == list("aabbcc")


def test_barcodes_of_other_lengths_match():
    sheet = pd.DataFrame({"class": list("aabbcc")}, [name + "-11R-A41I-07" for name in NAMES])
    for matrix in (MATRIX, MATRIX.rename(columns=lambda name: name[:15])):
        assert load_dataset(matrix, samples=sheet).classes.labels == list("aabbcc")
    assert not any(load_dataset(MATRIX, samples=sheet, class_column="none").classes.labels)


def test_barcodes():
    names = ["TCGA-E9-A1RF-11A-32R-A157-07", "TCGA.E9.A1RF.06", "TCGA-AV-A03D-20A", "TCGA-AA-3492"]
    assert list(map(barcode_class, names)) == ["normal", "tumor", "control", None]


def test_classes_from_geo_characteristics(tmp_path):
    (tmp_path / "m").write_text(GEO.replace("TCGA", "GSM"))
    assert load_dataset(tmp_path / "m").classes.labels == CLASSES
    assert load_dataset(tmp_path / "m", class_column="AGE").classes.labels == ["5"] * 5 + [""]
    assert not any(load_dataset(tmp_path / "m", class_column="none").classes.labels)
    with pytest.raises(InputError, match="no column 'sex', only: age, tissue"):
        load_dataset(tmp_path / "m", class_column="sex")


def test_table_headed_by_class(tmp_path):
    (tmp_path / "m").write_text("\t".join(["gene", *CLASSES]) + "\n" + BODY)
    assert load_dataset(tmp_path / "m").classes.labels == CLASSES


def test_sheets_match_by_name(tmp_path):
    sheet = pd.DataFrame({"Class": ["tumor", "Tumor ", *CLASSES[2:]], "Sample": NAMES})
    sheet.to_excel(tmp_path / "sheet.xlsx", index=False)
    mangled = MATRIX.rename(columns=lambda name: name.replace("-", "."))
    assert (
        load_dataset(mangled.iloc[:, ::-1], samples=tmp_path / "sheet.xlsx").classes.labels
        == CLASSES[::-1]
    )
    pd.testing.assert_frame_equal(
        load_dataset(MATRIX.T, samples=tmp_path / "sheet.xlsx").original, MATRIX
    )
    with pytest.raises(
        InputError, match=f"no row for array X{NAMES[2]}; the nearest is {NAMES[2]}"
    ):
        load_dataset(
            MATRIX.rename(columns={NAMES[2]: "X" + NAMES[2]}), samples=tmp_path / "sheet.xlsx"
        )


def test_names_are_found_in_any_column_and_by_accession():
    sheet = pd.DataFrame(
        {"sample": list("abcdef"), "gsm": [f"GSM{n}" for n in range(6)], "class": CLASSES}
    )
    matrix = MATRIX.set_axis([f"GSM{n}_liver.CEL.gz" for n in range(6)], axis=1)
    assert load_dataset(matrix, samples=sheet[::-1]).classes.labels == CLASSES


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (MATRIX.iloc[:, :2], "has 2 samples"),
        (MATRIX.assign(lost=np.nan), "no values for sample lost"),
        (MATRIX.set_axis([*"abcde", "a"], axis=1), "sample 'a' 2 times"),
        (pd.DataFrame(np.ones((5, 900))), "--transpose"),
    ],
)
def test_unusable_matrices(matrix, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(matrix)


@pytest.mark.parametrize(
    ("path", "shape", "said"),
    [
        ("geo/GSE14520-GPL571_series_matrix.txt.gz", (22268, 43), "22 Liver Tumor Tissue"),
        ("geo/GSE42872_series_matrix.txt.gz", (33297, 6), "log-scale"),
        ("tcga/chol_counts.tsv.gz", (1000, 45), "36 tumor, 9 normal"),
        ("tcga/coad_methylation_1000.tsv.gz", (1000, 334), "methylation"),
    ],
)
def test_real_matrices(outlier_data, path, shape, said):
    dataset = search_dataset(matrix := load_matrix(outlier_data / path))
    assert matrix.as_read.shape == shape
    assert said in " ".join(dataset.notes)


def test_real_series_without_values(outlier_data):
    with pytest.raises(InputError, match="supplementary files"):
        read_matrix(outlier_data / "geo/GSE99709_series_matrix.txt.gz")
