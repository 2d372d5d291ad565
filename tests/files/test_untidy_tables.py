"""Tables as people save them give the clean file's result, or a message that names the cause."""

import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rdn
from rdn import InputError
from rdn.evaluation.scoring import load_design
from rdn.io.genes.annotation import annotate, read_gene_table
from rdn.io.genes.candidates import read_candidates
from rdn.io.genes.gtf import read_lengths
from rdn.io.genes.matching import find_genes, match_genes
from rdn.io.matrices.classes import decide_classes
from rdn.io.matrices.read import read_matrix
from rdn.io.tables import read as table
from rdn.io.tables.sample_sheet import (
    load_sheet,
    require_column,
    sheet_for,
    spelling_notes,
)
from rdn.io.tables.spreadsheet_damage import date_notes
from rdn.io.tables.write import write_matrix, write_table
from rdn.notes import Notes
from rdn.options.accuracy import EvaluateOptions
from rdn.workflows.evaluation_input import load_matrices
from tests.support.matrices import load_matrix
from tests.support.services import series_matrix

NAMES = [f"s{n}" for n in range(6)]
MATRIX = pd.DataFrame(
    np.random.default_rng(0).normal(8, 2, (40, 6)).round(4), [f"{n}_at" for n in range(40)], NAMES
)
MATRIX.iloc[30, 2] = np.nan
TEXT = MATRIX.to_csv(sep="\t", index_label="gene", na_rep="NA")
GCT = "#1.2\n40\t6\n" + MATRIX.assign(about="x")[["about", *NAMES]].to_csv(
    sep="\t", index_label="Name"
)
load_log = partial(load_matrix, data="log")  # So few rows cannot show their kind.


@pytest.fixture(params=[12, 200], ids=["long", "short"])
def save(request, tmp_path, monkeypatch):
    """Save a text. Tables longer than their head are split by Arrow, others by `csv`."""
    monkeypatch.setattr(table, "HEAD_ROWS", request.param)

    def save(text, encoding="utf-8"):
        (tmp_path / "table").write_bytes(text.encode(encoding))
        return tmp_path / "table"

    return save


FORMS = {
    "decimal commas": TEXT.replace("\t", ";").replace(".", ","),
    "quoted decimal commas": MATRIX.to_csv(decimal=","),
    "CR": "\ufeff" + TEXT.replace("\n", "\r"),
    "empty rows": "Title\n\n" + TEXT.replace("\n", "\n\n" + "\t" * 6 + "\r\n"),
    "margins": "".join(f"\t{line}\t\t\n" for line in TEXT.splitlines()),
    "spaces": MATRIX.to_csv(quoting=2).replace(",", ", "),
    "R": MATRIX.to_csv(sep=" ", index_label=False, na_rep="NA"),
    "R, saved again": "\t".join(NAMES) + "\t\n" + TEXT.partition("\n")[2],
    "numbered by pandas": MATRIX.reset_index().to_csv(),
    "names last": MATRIX.assign(gene=MATRIX.index).to_csv(index=False),
    "plus signs": TEXT.replace("\t8.", "\t+8."),
    "sums": TEXT + "__no_feature" + "\t9" * 6 + "\nTotal" + "\t300" * 6,
    "header with commas": TEXT.replace("\t", ",", 6),
    "header with tabs": "Title\n" + TEXT.replace("\t", " ").replace(" ", "\t", 6),
    "GCT as CSV": GCT.replace("\t", ";").replace(".", ","),
}


@pytest.mark.parametrize("form", FORMS)
def test_matrices(save, form):
    pd.testing.assert_frame_equal(read_matrix(save(FORMS[form])).values, MATRIX)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            TEXT.replace("\n20_at", '\n"20_at').replace("\n25_at", '\n25_at"'),
            "line 22 opens a quote",
        ),
        (TEXT.replace("\tNA", "\t1_0").replace("\n5_at", "\n\n5_at"), "line 33, column s2: '1_0'"),
        (TEXT.replace("\tNA", "\t01. Mai"), "'01. Mai' is not a number"),
        (TEXT.replace("\tNA", "\t7,5"), "'7,5' .* points and commas are mixed"),
        (TEXT.replace("\n", "\tgood\n").replace("good", "", 1), "'good' stands under no name"),
        (
            "!Series_title\tx\n!series_matrix_table_begin\n"
            + TEXT.replace("NA", "x")
            + "!series_matrix_table_end",
            "line 34, column s2",
        ),
    ],
    ids=range(6),
)
def test_refused_matrices(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_matrix(save(text, "cp1252"))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1.234,5;987", [1234.5, 987]),
        ("1,234.5;987", [1234.5, 987]),
        ("1,234,567;1,234", [1234567, 1234]),
        ("1\xa0234,5;987", [1234.5, 987]),
        ("1.234;0", [1.234, 0]),
        ("\u22121.5; n/A ", [-1.5, np.nan]),
        ("1.234;987", None),
        ("1,234;987", None),
    ],
)
def test_notations(cells, expected):
    parsed = table.parse_table(f"a;b\n{cells}".encode())
    if expected is None:
        with pytest.raises(InputError, match="thousands or decimals"):
            parsed.numbers([0, 1])
    else:
        np.testing.assert_array_equal(parsed.numbers([0, 1]), [expected])


def test_dates_among_genes():
    dates = ["1-Mar", "02. Sep", "Sep-02", "01-Dez", "2024-03-01", "3/1/2024", "45352", "2.31E+19"]
    genes = ["SEPT2", "MARCH1", "OCT-4", "Sep15", "1007_s_at", *(f"G{n}" for n in range(20))]
    assert all(date in date_notes([*genes, date])[0] for date in dates)
    assert not date_notes(genes)
    assert not date_notes(["7157", "45352", "1956"])


def test_date_cells_in_a_workbook(tmp_path):
    MATRIX.rename({"3_at": datetime.datetime(2024, 9, 2)}).to_excel(tmp_path / "m.xlsx")
    assert "dates or numbers: 2024-09-02" in " ".join(load_log(tmp_path / "m.xlsx").notes)


def test_repeated_genes():
    matrix = MATRIX.rename({"3_at": "1-Mar", "4_at": "1-Mar"})
    loaded = load_log(matrix)
    assert len(loaded.values) == 40
    assert "gene '1-Mar' 2 times" in " ".join(loaded.notes)
    with pytest.raises(InputError, match=r"'1-Mar' 2 times.*spreadsheet"):
        load_matrix(matrix, unique_genes=True)
    with pytest.raises(InputError, match=r"'1-Mar' 2 times.*spreadsheet"):
        load_matrices({"table": matrix}, EvaluateOptions(matrix), Notes())


def test_guarded_names_come_back(tmp_path):
    names = ["=a", "@b", "+dox (1)", "'c", "-1", "d"]
    write_matrix(tmp_path / "m", np.ones((6, 6)), header=["gene", *names], row_names=names)
    values = read_matrix(tmp_path / "m").values
    assert list(values.index) == list(values.columns) == names


def test_samples_in_rows(save):
    path = save(MATRIX.T.to_csv())
    pd.testing.assert_frame_equal(load_log(path).values, MATRIX)
    pd.testing.assert_frame_equal(
        load_matrices({"table": path}, EvaluateOptions(path, scale="log2"), Notes())[
            "table"
        ].expression,
        MATRIX,
    )
    unknown = MATRIX.T.rename(columns=lambda name: name[:-3])
    with pytest.raises(InputError, match="add --transpose"):
        load_log(unknown)


def test_a_result_folder_has_its_sheet(tmp_path):
    (tmp_path / "expression.tsv").write_text(TEXT)
    sheet = {"array": NAMES[::-1], "class": list("aaabbb")}
    write_table(tmp_path / "array_annotation.tsv", sheet)
    assert load_log(tmp_path).classes().labels == list("bbbaaa")
    (tmp_path / "expression.tsv").write_text(TEXT.replace("s1", "other"))
    assert "is not used" in load_log(tmp_path).notes[0]


def test_sheets(save):
    path = save("file,class\na.CEL.gz,Bösartig\na.CEL.gz,Bösartig\nX1é,bo\u0308sartig\nc,#N/A\n")
    rows = sheet_for(["a", "1e\u0301", "c"], path)
    assert require_column(rows, "class") == ["Bösartig", "Bösartig", ""]
    assert load_sheet(save('array,note\na,"two\nlines"\nb,x\n')).note["a"] == "two\nlines"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("array,class,\na,x,redo\nb,y,\n", "'redo' stands under no name"),
        ("array,class\na,x\na,y\nb,y\n", "a could be any of"),
        ("array,a,b\nclass,x,y\n", "a column for each array"),
        ("a,x\nb,y\n", "no header row"),
    ],
)
def test_refused_sheets(save, text, cause):
    with pytest.raises(InputError, match=cause):
        sheet_for("ab", save(text, "cp1252"))


def test_design_saved_by_r(save):
    path = save('"X1_at";"X2_at"\n' + "".join(f'"{name}.CEL";0,25;2\n' for name in NAMES))
    amounts = load_design(MATRIX, path).concentrations
    assert amounts.loc["s3"].to_dict() == {"1_at": 0.25, "2_at": 2}


def test_annotation_tables(save, caplog):
    path = save(
        "# made by hand\r,probe,symbol,entrez\r0,1_at,TP53,7157.0\r1,2_at,2-Sep,\r", "utf-16"
    )
    assert read_gene_table(path) == {"1_at": ("TP53", "7157"), "2_at": ("2-Sep", "")}
    assert "dates or numbers: 2-Sep" in caplog.text
    path = save("probe,symbol,title\n1_at,TP53,Müller\n", "cp1252")
    assert read_gene_table(path) == {"1_at": ("TP53", "")}


def test_annotation_with_its_ids_last(save):
    path = save("Gene name,AFFY HTA 2 0 probe\nTP53,TC17001094.hg\nATM,TC11000961.hg\n")
    assert annotate(["TC11000961.hg.1", "TC01000001.hg.1"], path) == [("ATM", ""), ("", "")]


def test_candidates(save):
    path = save('sample_type,Sample ID,gene\nblood,a,"X, Y"\nskin,b,Z\n')
    assert read_candidates(path) == [("a", "X"), ("a", "Y"), ("b", "Z")]
    with pytest.raises(InputError, match="line 3 names no sample"):
        read_candidates(save("sample,gene\na,X\n,Y\n"))


def test_lengths(save, caplog):
    path = save(",gene,length\n1,A,100\n2,A,300\n3,B,200\n")
    assert read_lengths(path).length.to_dict() == {"A": 100, "B": 200}
    assert "several lengths" in caplog.text
    assert read_lengths(save("length,gene\n100,A\n")).length.to_dict() == {"A": 100}
    with pytest.raises(InputError, match="no header row"):
        read_lengths(save("A,100\nB,200\n"))


COUNTS = pd.DataFrame(
    np.random.default_rng(1).poisson(50, (40, 4)).astype(float),
    [f"G{letter}{other}" for letter in "ABCDE" for other in "ABCDEFGH"],
    list("wxyz"),
)


@pytest.mark.parametrize(
    ("header", "separator"),
    [("\tw", "\t"), ('"","w"', ","), ('"w"', " "), ("w", "\t"), ("Title\n,w", ","), ("id,w", "\t")],
)
def test_header_of_one_sample(save, header, separator):
    body = COUNTS[["w"]].to_csv(sep=separator, header=False, float_format="%d")
    pd.testing.assert_frame_equal(read_matrix(save(f"{header}\n{body}")).values, COUNTS[["w"]])


def test_one_sample_whose_first_value_is_missing(save):
    sample = COUNTS[["w"]].copy()
    sample.iloc[0] = np.nan
    pd.testing.assert_frame_equal(read_matrix(save(sample.to_csv())).values, sample)


@pytest.mark.parametrize(
    "header",
    [
        *("gene,7,3,50,12", ",7,3,50,12", "7,3,50,12", "miRNA,1,2,3,4", "Symbols,48,51,50,47"),
        *("hgnc_symbol,48,51,50,47", "external_gene_name,48,51,50,47"),
    ],
)
def test_samples_named_by_numbers(save, header):
    values = read_matrix(save(f"{header}\n{COUNTS.to_csv(header=False)}")).values
    assert (values.columns.tolist(), len(values)) == (header.split(",")[-4:], 40)


def test_numbered_samples_behind_columns_of_words(save):
    frame = COUNTS.set_axis([39, 47, 41, 40], axis=1).rename_axis("Gene Accession Number")
    frame = frame.set_index(pd.Index(["kinase"] * 40, name="Gen"), append=True).swaplevel()
    assert read_matrix(save(frame.to_csv())).values.index.equals(COUNTS.index)


@pytest.mark.parametrize("title", ["", "# made by hand\n"])
@pytest.mark.parametrize("samples", [1, 2, 4])
@pytest.mark.parametrize("matrix", [COUNTS, MATRIX, MATRIX.round()], ids=range(3))
def test_a_row_of_values_is_no_header(save, matrix, samples, title):
    text = matrix.iloc[:, :samples].to_csv(sep="\t", header=False, float_format="%g")
    with pytest.raises(InputError, match=f"no header row.*starts with '{matrix.index[0]}'"):
        read_matrix(save(title + text))


def test_header_between_spaces_is_read_or_named_as_the_cause(save):
    body = COUNTS.to_csv(sep="\t", header=False)
    pd.testing.assert_frame_equal(read_matrix(save(f"gene w x y z\n{body}")).values, COUNTS)
    with pytest.raises(InputError, match="line 1 may be the header, but is not separated by tabs"):
        read_matrix(save(f"w x y z\n{body}"))


@pytest.mark.parametrize("header", ["sample;class", "sample class", "Sample sheet\nPatient,class"])
def test_sheet_whose_header_is_separated_differently(save, header):
    sheet = load_sheet(save(f"{header}\ns1,x\ns2,y\ns3,x\ns4,y\n"))
    assert sheet.to_dict("list") == {"class": ["x", "y", "x", "y"]}


def test_hundreds_of_comments_above_the_header(save):
    text = "#%guid=1\n#%command-line=apt -a rma, -o out\n" * 200 + COUNTS.to_csv(sep="\t")
    pd.testing.assert_frame_equal(read_matrix(save(text)).values, COUNTS)
    with pytest.raises(InputError, match="line 442 "):
        read_matrix(save(text + "last\t1\n"))


@pytest.mark.parametrize("text", [",class\na,x\nb,y\n", '"class"\n"a" "x"\n"b" "y"\n"c" "x"\n'])
def test_sheet_of_one_column_from_pandas_or_r(save, text):
    assert require_column(sheet_for("ab", save(text)), "class") == ["x", "y"]


@pytest.mark.parametrize("labels", [("tumor", "tumor", "normal"), ("day 1", "day 2", "day 3")])
def test_sheet_without_a_header(save, labels):
    with pytest.raises(InputError, match="no header row"):
        load_sheet(save("s1.CEL,{}\ns2.CEL,{}\ns3.CEL,{}\n".format(*labels)))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("labels", [("contrôle", "traité"), ("Ø", "é"), ("5 µM", "±½ €")])
def test_encodings(save, encoding, labels):
    path = save("array;class\r\na;{}\r\nb;{}\r\n".format(*labels), encoding)
    assert tuple(load_sheet(path)["class"]) == labels


def test_old_excel_workbook():
    sheet = load_sheet(Path(__file__).parents[1] / "saved/sheet.xls")
    assert sheet.to_dict("index") == {
        "a": {"class": "traité", "dose": "2"},
        "b": {"class": "contrôle", "dose": "0.5"},
    }


def test_sdrf(save):
    header = "Source Name\tProtocol REF\tProtocol REF\tComment[FASTQ]\tFactor Value[diet]\n"
    rows = [
        f"{name}\tP-1\tP-2\t{name}{end}.fq\t{diet}\n" for name, diet in ("ax", "by") for end in "12"
    ]
    sheet = sheet_for("ba", save(header + "".join(rows)))
    assert (
        require_column(sheet, "Factor Value[diet]") == require_column(sheet, "diet") == ["y", "x"]
    )
    with pytest.raises(InputError, match="no column 'class', only: class 1, class 2"):
        require_column(sheet_for("a", save("array,class,class\na,x,y\n")), "class")


def test_aliquots_in_the_sheet_of_the_gdc(save):
    barcode = "TCGA-A7-A0DB-01A"
    path = save(f"File ID,Sample ID,Tissue Type\nu1,{barcode},Tumor\nu2,{barcode},Tumor\n")
    assert (
        require_column(sheet_for([barcode, f"{barcode}_2"], path), "tissue type") == ["Tumor"] * 2
    )


def test_a_data_frame_is_the_same_as_its_file(save):
    frame = pd.DataFrame(
        {
            "class": pd.Categorical([" x", "y", None]),
            "Sample": [101, 102, 103],
            "dose": [1, 2.5, None],
        }
    )
    expected = load_sheet(save("class,Sample,dose\nx,101,1\ny,102,2.5\n,103,\n"))
    for each in (frame, frame.set_index("Sample")):
        pd.testing.assert_frame_equal(load_sheet(each), expected)


def rows_for(names, listed):
    return sheet_for(names, pd.DataFrame({"row": list("xyzw")[: len(listed)]}, listed)).row.tolist()


@pytest.mark.parametrize(
    ("names", "listed"),
    [
        (["CD8+_1", "CD8-_1"], ["CD8+_1.CEL", "CD8-_1.CEL"]),
        (["Aa", "AA"], ["Aa.cel.gz", "AA.cel.gz"]),
        (["a.1", "a_1"], ["a.1.CEL", "a_1.CEL"]),
        (["X1.dox.", "X2.dox."], ["1 dox+", "2 dox+"]),
        (["aligned/A.bam", r"C:\data\B.sorted.bam"], ["A", "B"]),
        (["X.data.bam.A.bam", "X.data.bam.B.bam"], ["A", "B"]),
        (["star/A/Aligned.out.bam", "star/B/Aligned.out.bam"], ["A", "B"]),
        (["AAligned.sortedByCoord.out.bam", "B_Aligned.sortedByCoord.out.bam"], ["A", "B"]),
        (["A_(Clariom_S).sst-rma-gene-full-Signal", "B.mas5-Signal"], ["A_(Clariom_S).CEL", "B"]),
        (["A.mas5.Signal", "B.AVG_Signal"], ["A.CEL", "B.CEL"]),
        (["A", "B"], ["/runs/A/hits.bam", "/runs/B/hits.bam"]),
        (["GSM1_liver.CEL", "GSM12_liver.CEL"], ["GSM1", "GSM12"]),
        (["GSM1_CD8+.CEL", "GSM2_CD8-.CEL"], ["GSM1", "GSM2"]),
        (["1-Signal", "2-Signal"], ["1.CEL", "2.CEL"]),
        (["p53+/-_1", "p53-/-_1"], ["p53+_-_1.CEL", "p53-_-_1.CEL"]),
        (["1", "2"], ["001", "002"]),
        (["CD8\u2212_1", "A_Signal"], ["CD8-_1", "A.CEL"]),
        (["liver - 1", "liver-2"], ["liver_1", "liver_2"]),
    ],
)
def test_names_that_match(names, listed):
    assert rows_for(names, listed[::-1]) == ["y", "x"]


@pytest.mark.parametrize(
    ("names", "listed"),
    [
        (["CD8+_1", "CD8-_1"], ["CD8+_1.CEL"]),
        (["CD8-_1", "CD8-_2"], ["CD8+_1", "CD8+_2"]),
        (["dox+", "ko+"], ["dox", "ko"]),
        (["CD4+CD8-_1", "CD4+CD8-_2"], ["CD4-CD8+_1", "CD4-CD8+_2"]),
        (["p53-/-_1"], ["p53+/-_1"]),
        (["fl/fl_1"], ["wt/fl_1"]),
        (["day_-1"], ["day_1"]),
        (["age<50"], ["age>50"]),
        (["CD8._1"], ["CD8+_1", "CD8-_1"]),
        (["Aa", "aa"], ["AA"]),
        (["one/a.CEL", "two/a.CEL"], ["a"]),
        (["tumor_1", "tumor_2"], ["normal_1", "normal_2"]),
        (["tumor_1", "tumor_2"], ["1", "2"]),
    ],
)
def test_names_that_do_not_match(names, listed):
    with pytest.raises(InputError, match="do not match"):
        rows_for(names, listed)


def test_one_name_is_found_among_those_that_all_add_the_same():
    assert rows_for(["B"], ["A.markdup.bam", "B.markdup.bam"]) == ["y"]
    with pytest.raises(InputError, match=r"1 of 3 do not match\. Add their rows, or --exclude"):
        rows_for(["A_count", "B_count", "C_count"], ["A", "B"])


@pytest.mark.parametrize("first", ["", "order"])
def test_row_numbers_are_not_taken_for_numbered_samples(save, first):
    path = save(f"{first},ID,class\n1,3,z\n2,2,y\n3,1,x\n")
    assert require_column(sheet_for("123", path), "class") == ["x", "y", "z"]


def test_a_sheet_with_a_row_for_each_lane(save):
    path = save("sample,fastq_1,class\na,a1.fq,5 µM\na,a2.fq,5 µM\nb,b1.fq,½\n")
    assert require_column(sheet_for("ab", path), "class") == ["5 µM", "½"]


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("ENST00000456328.2|ENSG00000223972.5|DDX11L1", "ENST00000456328"),
        ("gene:ENSG00000141510", "ENSG00000141510.3_TP53"),
        ("Glyma.01G000100.Wm82.a2.v1", "Glyma.01G000100"),
        ("Solyc01g005000.3.ITAG4.0", "Solyc01g005000.2"),
    ],
)
def test_what_is_added_to_a_genes_id(name, other):
    assert find_genes([name], ["AT1G01010", other]).tolist() == [1]


def test_case_tells_codes_apart_but_not_words():
    labels = ["AA", "Aa", "aa", "AaBb", "AABB", "Tumor", "tumor", "TUMOR "]
    sheet = pd.DataFrame({"class": labels})
    assert require_column(sheet, "class") == [*labels[:5], "Tumor", "Tumor", "Tumor"]
    codes, _, words = spelling_notes(sheet, "class")
    assert "AA, Aa and aa are short codes, and are kept apart" in codes
    assert "Tumor, tumor and TUMOR are taken as one" in words


def test_spaces_in_the_names_of_an_sdrf_do_not_count():
    sheet = pd.DataFrame({"Factor Value [diet]": ["lean"], "FactorValue[dose]": ["1"]})
    assert require_column(sheet, "Factor Value[diet]") == ["lean"]
    assert require_column(sheet, "Factor Value[dose]") == ["1"]


def test_no_is_a_word():
    sheet = pd.DataFrame({"class": ["No", "no", "WT", "wt", "AB", "ab"]})
    assert require_column(sheet, "class") == ["No", "No", "WT", "WT", "AB", "ab"]


def test_copies_on_y_keep_apart_across_versions():
    wanted = ["ENSG00000182378.14_PAR_Y", "ENSG00000182378.14"]
    assert find_genes(wanted, ["ENSG00000182378.9", "ENSG00000182378.9_PAR_Y"]).tolist() == [1, 0]


def test_gene_ids_match_across_versions():
    known = ["ENSG00000000003.5", "ENSG00000000003.6", "ENSG00000000005.2_4", "TC01000001.hg"]
    known += ["AC000061.1", "Trp53", "NM_000546.6"]
    wanted = ["ENSG00000000003.6", "ENSG00000000003", "ENSG00000000005.9", "TC01000001.hg.1"]
    wanted += ["AC000061.2", "TRP53", "NM_000546"]
    assert find_genes(wanted, known).tolist() == [1, -1, 2, 3, -1, 5, 6]


def test_a_table_of_other_genes_is_refused_even_if_a_few_names_agree():
    assert match_genes(["a", "b", "c"], ["b"], source="table").tolist() == [-1, 0, -1]
    with pytest.raises(
        InputError, match=r"only 1 of the 3 genes: .* such as X1_at, and lacks 1_at"
    ):
        match_genes(["a", "1_at", "2_at"], ["a", "X1_at", "X2_at"], source="table")
    with pytest.raises(InputError, match=r"table: has none of the genes.*X1_at.*lacks 1_at"):
        match_genes(["1_at"], ["X1_at"], source="table")


def test_a_sheet_s_only_column_of_groups_is_its_class():
    sheet = pd.DataFrame({"Group": list("aaabbb"), "age": list("123456"), "batch": list("121212")})

    def classes(sheet):
        sheet = sheet.set_axis(NAMES)
        return decide_classes(sheet, guess_among=sheet.columns, is_own_sheet=True)

    assert (classes(sheet).labels, classes(sheet).is_guess) == (list("aaabbb"), True)
    unclear = classes(sheet.assign(sex=list("fmfmff")))
    assert not any(unclear.labels)
    assert "such as Group, sex" in unclear.describe()
    none = sheet.drop(columns="Group").assign(scan_date=["2001-08-24", "2001-12-19"] * 3)
    assert classes(none).describe() == "No classes are known."
    assert classes(none.assign(dose=[0, 5] * 3)).describe().endswith("such as dose.")


def test_numbered_samples_under_an_unknown_corner_are_asked_about(save):
    with pytest.raises(InputError, match="starts with 'Tag'; if it is the header, call its first"):
        read_matrix(save(f"Tag,1,2,3,4\n{COUNTS.to_csv(header=False)}"))


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("01", "1"), ("1000", "1e3")])
@pytest.mark.parametrize("form", ["text", "workbook", "frame", "series matrix"])
def test_labels_that_spell_one_number_are_compared(tmp_path, form, pair):
    matrix = MATRIX.fillna(8)
    given = sheet = pd.DataFrame({"sample": NAMES, "line": np.repeat(pair, 3)})
    if form == "text":
        sheet.to_csv(given := tmp_path / "s.csv", index=False)
    elif form == "workbook":
        sheet.to_excel(given := tmp_path / "s.xlsx", index=False)
    elif form == "series matrix":
        body, lines = matrix.to_csv(sep="\t", header=False), [("line: " + sheet.line).tolist()]
        (tmp_path / "m").write_bytes(series_matrix(NAMES, body, characteristics_ch1=lines))
        matrix, given = tmp_path / "m", None
    rdn.compare(
        matrix, samples=given, design="~ line", data="log", out=tmp_path / "out", report=False
    )
    table = pd.read_csv(tmp_path / "out/compare.tsv", sep="\t", index_col=0).loc[MATRIX.index]
    assert table.contrast.iloc[0].endswith("{1} vs {0}".format(*pair))
    means = MATRIX.fillna(8).T.groupby(sheet.line.to_numpy()).mean().T
    np.testing.assert_allclose(table.logFC, means[pair[1]] - means[pair[0]], atol=1e-4)


def test_a_title_of_two_lines_in_one_cell(save):
    text = '"My study\nof mice"\n' + COUNTS.to_csv(index_label="gene")
    pd.testing.assert_frame_equal(read_matrix(save(text)).values, COUNTS)
