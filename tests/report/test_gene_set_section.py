"""The report's section on gene sets, against the table and the figures in Python."""

import numpy as np

import rdn
from rdn.plots.result_table import source_of
from tests.analyses.test_gene_sets import NAMES, SETS, study_of, write_gmt
from tests.report.test_report import page, tab  # noqa: F401


def test_a_picked_set_is_drawn_as_in_python(page, tmp_path):  # noqa: F811
    matrix, sheet = study_of("abcabcabc", change=1)
    gmt = write_gmt(tmp_path / "sets.gmt", SETS | {"<b>twin": NAMES[2:22]})
    table = rdn.compare(matrix, samples=sheet, gene_sets=gmt)
    page.open(source_of(table))
    page.select("#gene_sets .wide", "c vs b")
    sets = table.gene_sets.query("contrast == 'c vs b'")
    leaders = sets.drop_duplicates("finding").set.tolist()
    assert page.export("gene_sets", "c_vs_b").set.tolist() == leaders != sets.set.tolist()

    page.type("#gene_sets [type=search]", "<b>twin")
    # The page starts with the contrast's two sides, and Python with the classes.
    page.select("#gene_sets .colouring select", "class")
    axes = rdn.figures.set_heatmap(table, "<b>twin", "c vs b").axes[0]
    genes = [each.get_text() for each in axes.get_yticklabels()][1:]
    assert page.plot("set-heatmap", "layout.yaxis.ticktext") == genes
    np.testing.assert_allclose(
        page.plot("set-heatmap", "data[0].z"), axes.images[0].get_array(), atol=0.03
    )
    changes = table.query("contrast == 'c vs b'").logFC[genes]
    np.testing.assert_allclose(
        sorted(page.plot("set-volcano", "data.at(-1).x")), sorted(changes), atol=1e-5
    )
