"""Folders as StringTie and the GDC leave them."""

import numpy as np
import pandas as pd
import pytest

from rdn.io.matrices.read import read_matrix
from tests.support.matrices import load_matrix

COUNTS = np.random.default_rng(0).poisson(np.geomspace(1, 3000, 60)[:, None], (60, 4))
GENES = [f"hsa-mir-{n}" for n in range(60)]


def test_stringtie_s_loci_are_summed_by_gene(tmp_path):
    header = "Gene ID\tGene Name\tReference\tStrand\tStart\tEnd\tCoverage\tFPKM\tTPM\n"
    loci = {"A": [("g1", 1.5), ("g2", 4), ("g1", 2), ("g2", 0)], "B": [("g2", 7), ("g1", 0.25)]}
    for name, rows in loci.items():
        lines = (f"{gene}\tX\tchr1\t+\t5\t9\t0.5\t0.5\t{tpm}\n" for gene, tpm in rows)
        (tmp_path / f"{name}.tab").write_text(header + "".join(lines))
    matrix = read_matrix(tmp_path)
    assert matrix.values.to_dict() == {"A": {"g1": 3.5, "g2": 4}, "B": {"g1": 0.25, "g2": 7}}
    assert matrix.kind == "linear"


@pytest.mark.parametrize("column", ["Sample Type", "Tissue Type"])
def test_mirna_files_of_the_gdc_without_tcga_s_barcodes(tmp_path, column):
    ids = ["C3L-00001-02, C3L-00001-01", "TARGET-20-PAAAAA-09A", "C3N-7-06", "C3N-7-06"]
    types = ["Tumor, Tumor", "Tumor", "Normal", "Normal"]
    files = [f"f{n}.mirbase21.mirnas.quantification.txt" for n in range(4)]
    for n, file in enumerate(files):
        (tmp_path / f"u{n}").mkdir()
        table = {"miRNA_ID": GENES, "read_count": COUNTS[:, n], "per_million": 0.5, "mapped": "N"}
        pd.DataFrame(table).to_csv(tmp_path / f"u{n}" / file, sep="\t", index=False)
        (tmp_path / f"u{n}/f{n}.mirbase21.isoforms.quantification.txt").write_text("other")
    sheet = pd.DataFrame({"File ID": "u", "File Name": files, "Sample ID": ids, column: types})
    sheet[::-1].to_csv(tmp_path / "gdc_sample_sheet.2025-01-01.tsv", sep="\t", index=False)
    matrix = load_matrix(tmp_path)
    np.testing.assert_array_equal(matrix.values, COUNTS)
    assert list(matrix.values) == ["C3L-00001-01+C3L-00001-02", *ids[1:3], "C3N-7-06_2"]
    assert (matrix.kind, matrix.classes().labels) == ("counts", ["Tumor", *types[1:]])


def test_the_file_map_of_tcga_s_old_portal(tmp_path):
    barcodes = ["TCGA-AB-0001-01A-11R-A157-07", "TCGA-AB-0002-11A-11R-A157-07"]
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("g1\t5\ng2\t7\n")
    text = "filename\tbarcode(s)\na.txt\t{}\nb.txt\t{}\n".format(*barcodes)
    (tmp_path / "FILE_SAMPLE_MAP.txt").write_text(text)
    assert list(read_matrix(tmp_path).values) == barcodes
