"""The figures as Python functions."""

import inspect
import pickle
import subprocess
import sys
from itertools import combinations

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import rdn
from rdn import figures
from rdn.normalization.regression.sequence_design import spline_basis
from rdn.plots import corrections, genes, quality, samples
from rdn.plots.colours import colouring, page_colourings
from rdn.report import content
from rdn.simulation.cohorts import simulate_counts
from rdn.simulation.matrices import sds

OF_COUNTS = {"manhattan", "dispersions", "size_factors", "expressed_genes", "power", "q_search"}
OF_EVALUATIONS = {"roc", "spike_in_bias", "spike_in_ranks", "replicate_distances", "batch_overlap"}
OF_STUDIES = {"forest", "study_agreement"}


def of_sheet(names, **columns):
    return content.from_matrix(
        np.ones((len(names), 0)),
        [],
        pd.DataFrame(columns).set_axis(names) if columns else pd.DataFrame(index=names),
    )


def drawn(figure):
    FigureCanvasAgg(figure).draw()
    return figure


def arguments(name, result):
    gene = result.uns["calls"].geneID[0]
    parameters = inspect.signature(getattr(figures, name)).parameters
    known = {"name": "rle_iqr" if name == "measure" else gene, "gene": gene, "sample": "array04"}
    known["gene_set"] = "set 1"
    return {key: value for key, value in known.items() if key in parameters}


@pytest.mark.parametrize("name", figures.__all__)
def test_each_figure_draws_from_a_subset_or_says_what_it_lacks(full_result, name):
    function, more = getattr(figures, name), arguments(name, full_result)
    assert "ax\n    The matplotlib axes" in function.__doc__
    with pytest.raises(rdn.InputError, match="this result has no"):
        function(of_sheet(["array04", "b"]), **more)
    if name not in OF_COUNTS | OF_EVALUATIONS | OF_STUDIES:
        is_kept = (np.arange(full_result.n_vars) % 2 == 0) | full_result.var_names.isin(
            more.values()
        )
        subset = full_result[["array09", "array04", "array02", "array12"], is_kept]
        assert function(subset, **more).axes[0].has_data()


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_saved_result_draws_in_vector_formats(full_result, tmp_path, suffix, start):
    full_result.copy().write_h5ad(tmp_path / "result.h5ad")
    figure = figures.dendrogram(anndata.read_h5ad(tmp_path / "result.h5ad"), circular=True)
    figure.savefig(path := tmp_path / f"tree.{suffix}")
    assert path.read_bytes().startswith(start)


def test_figures_need_no_pyplot_and_the_page_no_matplotlib():
    script = "import sys, rdn.report.page; print({'matplotlib', 'numba'} & set(sys.modules));"
    script += "import rdn.figures; print('matplotlib.pyplot' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["set()", "False"]


def test_a_measure_has_the_limit_of_the_run_in_any_result(full_result):
    later = rdn.outlier_samples(full_result, figures=False)
    (line,) = figures.measure(later, "signal_to_background").axes[0].lines
    assert line.get_ydata()[0] == full_result.uns["qc_limits"]["signal_to_background"][0]


def test_curves_hold_the_stored_values_on_one_scale(full_result):
    before, after = figures.gc_bias(full_result, colour="class").axes
    assert before.get_ylim() == after.get_ylim()
    (lines,) = (each for each in after.collections if isinstance(each, LineCollection))
    tops = sorted(line[:, 1].max() for line in lines.get_segments())
    assert tops == pytest.approx(sorted(np.nanmax(full_result.obsm["gc_after"], axis=1)))


@pytest.mark.parametrize(("count", "step"), [(20, 1), (7, 1), (7, 3), (2, 1)])
def test_the_tree_is_scipys_for_any_order_or_subset(full_result, count, step):
    part = full_result[np.random.default_rng(0).permutation(20)[:count], ::step].copy()
    values = part.X[:, ~part.var.control]
    theirs = hierarchy.dendrogram(hierarchy.linkage(pdist(values), "average"), no_plot=True)
    branches = samples.dendrogram(part).series[0]
    ours = np.hstack([10 * branches.x + 5, branches.y])
    expected = np.hstack([theirs["icoord"], theirs["dcoord"]])
    np.testing.assert_allclose(sorted(ours.tolist()), sorted(expected.tolist()), rtol=1e-3)
    names = [label.get_text() for label in figures.dendrogram(part).axes[0].get_xticklabels()]
    assert names == list(part.obs_names[theirs["leaves"]])


def test_principal_components_are_those_of_the_values(full_result):
    values = full_result.X[:, ~full_result.var.control]
    left, sizes, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    (plot,) = samples.pca(full_result, (3, 1))
    found = np.column_stack([plot.series[0].x, plot.series[0].y])
    np.testing.assert_allclose(abs(found), abs(left * sizes)[:, [2, 0]], atol=0.01)
    assert plot.x.title == f"PC3 ({sizes[2] ** 2 / np.square(sizes).sum():.0%})"
    np.testing.assert_allclose(
        samples.pca(full_result[::-1], (3, 1))[0].series[0].x[::-1], found[:, 0], atol=1e-6
    )


def test_corrected_values_get_their_own_tree_and_no_stale_cut(full_result):
    corrected = full_result.copy()
    assert np.isfinite(samples.dendrogram(corrected).levels["cut"])
    corrected.X[::2] += 1
    plot = samples.dendrogram(corrected)
    tree = hierarchy.linkage(pdist(corrected.X[:, ~corrected.var.control]), "average")
    assert plot.series[0].y.max() == pytest.approx(tree[-1, 2], rel=1e-3)
    assert np.isnan(plot.levels["cut"])


@pytest.mark.parametrize("edited", [[2], [17], [15, 16, 17, 18, 19]])
def test_an_edit_of_any_sample_is_seen(full_result, monkeypatch, edited):
    monkeypatch.setattr(samples, "_AT_ONCE", 5)
    corrected = full_result.copy()
    assert np.isfinite(samples.distances(corrected).cut_height)
    corrected.X[edited] += 1
    expected = squareform(pdist(corrected.X[:, ~corrected.var.control]))
    np.testing.assert_allclose(samples.distances(corrected).between, expected, rtol=1e-3)


def test_a_returned_table_draws_and_is_still_a_plain_table(tmp_path):
    matrix, sheet = sds(1)
    table = rdn.outlier_samples(matrix, samples=sheet, figures=False)
    assert {text.get_text() for text in figures.pca(table).axes[0].texts} >= {"s50", "s100"}
    axes = figures.dendrogram(
        table.iloc[[5, 1, 60]].assign(ward=["A", "A", "_B"]), colour="ward"
    ).axes[0]
    assert {label.get_text() for label in axes.get_xticklabels()} == {"s6", "s2", "s61"}
    assert [text.get_text() for text in axes.get_legend().get_texts()][:2] == ["A", "_B"]
    pd.concat([table, table]).to_parquet(tmp_path / "table.parquet")
    with pytest.raises(rdn.InputError, match="a table from a file lacks the values"):
        figures.pca(pickle.loads(pickle.dumps(table)))


def test_figures_go_into_given_axes_and_numbers_get_a_scale(full_result):
    panels = (figure := Figure()).subplots(2, 2)
    assert figures.pca(full_result, colour="median_intensity", ax=panels[0, 0]) is figure
    values = full_result.obs.median_intensity
    assert figure.axes[-1].get_ylabel() == "median_intensity"
    assert figure.axes[-1].get_ylim() == pytest.approx((values.min(), values.max()))
    xist = full_result.X[:, full_result.var.symbol == "XIST"]
    scale = figures.pca(full_result, colour="xist").axes[-1]
    assert scale.get_ylim() == pytest.approx((xist.min(), xist.max()))
    figures.densities(full_result, ax=panels[1])
    assert [axes.has_data() for axes in panels.flat] == [True, False, True, True]
    with pytest.raises(rdn.InputError, match="has 2 panels"):
        figures.densities(full_result, ax=panels[0, 1])


def test_a_legend_covers_no_neighbour_in_a_plain_grid(full_result):
    left, _ = Figure(figsize=(8, 4)).subplots(1, 2)
    drawn(figures.pca(full_result, ax=left))
    assert left.bbox.count_contains(left.get_legend().get_window_extent().corners()) == 4


def test_the_samples_with_calls_are_named_and_a_sparse_matrix_draws(full_result):
    result = full_result.copy()
    result.X = sparse.csr_matrix(result.X)
    axes = drawn(figures.calls_per_sample(result)).axes[0]
    calls = result.obs.AberrantBySample[[each.get_text() for each in axes.get_xticklabels()]]
    assert calls.is_monotonic_increasing
    assert calls.sum() == len(result.uns["calls"])
    assert figures.gene(result, "XIST").axes[0].has_data()


def test_the_drivers_figure_has_the_shares_of_the_file(full_result):
    best = full_result.uns["drivers"].sort_values("P.Value").iloc[0]
    assert f"{best.R2:.0%}" in [
        each.get_text() for each in figures.drivers(full_result).axes[0].texts
    ]


def test_a_label_keeps_its_colour_whichever_is_commonest():
    def legend(labels):
        result = of_sheet(list("abcde"), day=labels)
        return colouring(result, "day").labels[:-1]

    assert legend(["d10"] * 3 + ["d2"] * 2) == legend(["d10"] + ["d2"] * 4) == ["d2", "d10"]
    assert legend(pd.Categorical(list("xxxyy"), ["y", "x"])) == ["y", "x"]
    assert legend(pd.Categorical([5, 4, 3, 2, 10])) == ["2", "3", "4", "5", "10"]


def test_names_do_not_overprint(full_result):
    crowded = full_result[:10].copy()
    crowded.X[:8], crowded.obs["flag"] = crowded.X[0], "outlier"
    texts = drawn(figures.pca(crowded)).axes[0].texts
    assert [text.get_visible() for text in texts] == [True] * 10
    narrow = Figure(figsize=(2, 3)).add_subplot()
    ticks = drawn(figures.dendrogram(full_result, ax=narrow)).axes[0].get_xticklabels()
    for labels in (texts, ticks):
        boxes = [label.get_window_extent() for label in labels]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_the_volcanoes_name_the_strongest_genes(full_result):
    call = full_result.uns["calls"].iloc[0]
    figure = figures.volcano(full_result, call.sampleID)
    assert figure._repr_png_().startswith(b"\x89PNG")
    label = figure.axes[0].texts[0]
    assert label.get_text() == call.geneID
    assert label.xy == pytest.approx((call.zScore, -np.log10(call.pValue)), rel=1e-4)
    top = full_result.uns["compare"].iloc[0]
    named = {text.get_text(): text.xy for text in figures.ma(full_result[:, ::-1]).axes[0].texts}
    assert named[top.gene] == pytest.approx((top.AveExpr, top.logFC))


def test_a_part_of_a_comparisons_table_draws_its_own_rows():
    matrix = pd.DataFrame(
        np.random.default_rng(0).normal(8, 1, (200, 9)), columns=list("abcdefghi")
    )
    sheet = pd.DataFrame({"class": list("xxxyyyzzz")}, matrix.columns)
    part = rdn.compare(matrix.add_prefix("g", axis=0), samples=sheet, data="log").tail(30)
    axes = figures.ma(part).axes[0]
    assert axes.get_title() == part.contrast.iloc[0] == "z vs y"
    np.testing.assert_allclose(axes.collections[0].get_offsets(), part[["AveExpr", "logFC"]])


def test_an_outline_goes_once_around_the_damage():
    damage = np.zeros((5, 6), bool)
    damage[1:3, 2:] = True
    x, y = quality.outline(damage)
    assert sorted((np.hstack([x, y]) + 0.5).tolist()) == [
        [2, 2, 1, 3],
        [2, 6, 1, 1],
        [2, 6, 3, 3],
        [6, 6, 1, 3],
    ]


def test_dinucleotide_effects_keep_the_differences_between_probes():
    random = np.random.default_rng(0)
    weights, bases = random.normal(size=(1, 230)), random.integers(4, size=(50, 25))
    fitted = weights[0, :80].reshape(16, 5) @ spline_basis(np.arange(1, 25), 1, 24).T
    pairs = 4 * bases[:, :-1] + bases[:, 1:], np.arange(24)
    shift = (corrections.dinucleotide_effects(weights)[0] - fitted)[pairs].sum(axis=1)
    assert np.ptp(shift) < 1e-9


def test_a_gene_names_its_outlying_samples_in_any_subset(full_result):
    row = full_result.uns["genes"].drop_duplicates("gene", keep=False).iloc[0]
    gone, *kept = row.samples.split(",")
    part = full_result[full_result.obs_names != gone][::-1, ::-1]
    named = {text.get_text(): text.xy[1] for text in figures.gene(part, row.gene).axes[0].texts}
    assert gone not in named
    assert [named[name] for name in kept] == list(full_result[kept, row.gene].X.ravel())


def test_names_with_commas_are_told_apart():
    table = pd.DataFrame({"samples": ["a,b,c", "a,b,c", "x,y,c"], "outliers": [2, 3, 2]})
    found = genes.outlying_samples(of_sheet(["a", "b", "a,b", "c"]), table)
    assert found == [[2, 3], [0, 1, 3], [3]]


def test_any_column_of_the_sheet_colours():
    columns = {
        "age": [*range(20, 48), np.inf, None],
        "action": [f"ward {number % 22}" for number in range(30)],
        "reads": 1_000_000.25 + np.arange(30) / 100,
        "batch": [10, 2, 1] * 10,
        "born": [f"{1950 + number}-01-01" for number in range(30)],
    }
    age, ward, reads, batch = page_colourings(
        of_sheet(list(map(str, range(30))), **columns, empty="")
    )
    assert [age.labels[group] for group in age.groups[[0, -1]]] == ["20 to 25", "unknown"]
    assert [ward.labels[group] for group in ward.groups].count("other") == 2
    assert reads.labels[:2] == ["1000000.25 to 1000000.3", "1000000.31 to 1000000.36"]
    assert (batch.labels[:3], batch.numbers) == (["1", "2", "10"], None)


def test_unknown_choices_are_refused_by_name(full_result):
    with pytest.raises(rdn.InputError, match="unknown colour 'age'; choose from verdict, "):
        figures.pca(full_result, colour="age")
    with pytest.raises(rdn.InputError, match="no array 'nobody'"):
        figures.chip_images(full_result, "nobody")
    with pytest.raises(rdn.InputError, match="two numbers from 1 to 19"):
        figures.pca(full_result, components=(0, 1))


def test_counts_are_drawn_at_one_depth_and_coloured_by_the_sheet():
    counts = simulate_counts(genes=200, samples=20)
    sheet = pd.DataFrame({"sample": counts.columns, "group": ["a", "b"] * 10})
    gene, first = counts.mean(axis=1).idxmax(), counts.columns[0]

    def height(matrix):
        result = rdn.aberrant_expression(matrix, samples=sheet)
        axes = figures.gene(result, gene, colour="group_sheet").axes[0]
        assert [text.get_text() for text in axes.get_legend().get_texts()][:2] == ["a", "b"]
        values = axes.collections[0].get_offsets()[:, 1]
        return values[0] - values[1:].mean()

    deeper = counts.assign(**{first: 8 * counts[first]})
    assert height(deeper) == pytest.approx(height(counts), abs=0.05)
