"""The report, in Chromium and Firefox. Tests of one result are together, to share a page."""

import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.transforms import Bbox
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

import rdn
from benchmarks.support.samples import search
from rdn.io import read_cel, write_cel
from rdn.io.tables.write import write_frame
from rdn.normalization.quality.measures import MEASURES
from rdn.options.aberrant import AberrantCommand
from rdn.plots import samples
from rdn.plots.result_table import source_of
from rdn.report import content
from rdn.report.page import comparison, document, tables
from rdn.simulation.cohorts import simulate_counts
from rdn.simulation.matrices import sds
from rdn.workflows.aberrant.workflow import aberrant_command
from tests.support import packages
from tests.support.browser import PROGRAMS, Page, chromium, firefox

ODD_NAMES = ["<b>=1+1", "=1+1", "</script><i>", '+SUM(1,"2")', "a &amp; b", "__proto__"]
RINGS = "data.find((each) => each.marker?.symbol === 'circle-open')"


@pytest.fixture(scope="module", params=PROGRAMS)
def tab(request, tmp_path_factory):
    if not all(map(shutil.which, programs := PROGRAMS[request.param])):
        pytest.skip(f"needs {' and '.join(programs)}")
    folder = tmp_path_factory.mktemp("page")
    with firefox(folder) if request.param == "firefox" else chromium() as browser:
        yield Page(browser, folder)


@pytest.fixture
def page(tab):
    """Whatever a test does, the console stays empty and nothing but the page is loaded."""
    yield tab
    loaded = {url for url in tab.requests() if not url.startswith(("data:", "blob:"))}
    assert tab.errors() == []
    assert {url.partition("#")[0] for url in loaded} <= {tab.path.as_uri()}


@pytest.fixture
def study_page(page, full_result):
    page.open(full_result)
    return page


def of_matrix(matrix):
    values = matrix.to_numpy().T
    return content.from_matrix(values, list(matrix.index), pd.DataFrame(index=list(matrix)))


def of_samples(matrix, classes, **settings):
    result = of_matrix(matrix)
    content.add_samples(result, search(result.X, classes, **settings), 5.0)
    return result


def plotted_values(page, figure, count):
    """In the order of the samples."""
    dots = "data.filter((each) => each.name && !String(each.marker.symbol).endsWith('open'))"
    pairs = page.plot(figure, f"{dots}.flatMap((t) => t.customdata.map((s, n) => [s, t.y[n]]))")
    return [dict(map(tuple, pairs))[sample] for sample in range(count)]


def is_in_sight(page, node):
    """Whether the middle of a node is in the window, with nothing over it."""
    script = """const {x, y, width, height} = arguments[0].getBoundingClientRect();
    return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2))"""
    return page.run(script, node)


def test_verdicts_come_first_and_every_figure_draws(study_page, full_result):
    page, obs = study_page, full_result.obs
    remarked = obs[obs.cause != ""]
    first = page.texts("#verdicts-table td:last-child")[: len(remarked)]
    assert sorted(first) == sorted(remarked.verdict)
    assert page.texts(".counts b")[:3] == [
        str((obs.action == action).sum()) for action in ("keep", "check", "drop")
    ]
    assert page.run("return findAll('.plot').filter((each) => each.data).length") < 5
    page.draw_all()
    drawn = page.run(
        "return findAll('figure').filter((f) => find('.trace, .hm', f)).map((f) => f.id)"
    )
    assert set(drawn) == set(page.run("return findAll('figure').map((f) => f.id)")) - {
        "lookup-gene"
    }
    assert set(drawn) >= {"rle", "density", "gc", "dinucleotides", "pca", "volcano", "drivers"}
    assert page.run("return findAll('.card img').every((each) => each.naturalWidth > 0)")
    policy = page.find("[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert policy.startswith("default-src 'none'")


def test_a_tile_or_a_search_lists_good_arrays(study_page, full_result):
    page, obs = study_page, full_result.obs
    good = obs.index[obs.cause == ""][-1]
    page.type("#verdicts-table [type=search]", good)
    assert page.texts("#verdicts-table td:first-child") == [good]
    page.find("[data-verdict=keep]").click()
    assert page.selected("#verdicts-table select") == "to keep"
    exported = page.export("verdicts").set_index("array")
    assert sorted(exported.index) == sorted(obs.index[obs.action == "keep"])
    measures = obs.loc[exported.index, :"verdict"].select_dtypes("number")
    np.testing.assert_allclose(exported[measures.columns], measures, rtol=1e-5)


def test_a_measure_is_explained_and_given_for_the_highlighted_array(study_page, full_result):
    page, noise = study_page, full_result.obs.probe_noise
    row = page.texts("#limits td:first-child").index(MEASURES["probe_noise"].label)
    line = f"#limits tbody tr:nth-child({row + 1})"
    page.find(f"{line} button").click()
    assert page.texts("#measure .meaning code") == ["probe_noise", "qc.tsv"]
    assert page.texts(f"{line} td")[1] == f"{noise.median():#.3g}"
    page.select("#chosen", noise.idxmax())
    assert page.texts(f"{line} td")[1] == f"{noise.max():#.3g}"


def test_other_components_are_those_of_python(study_page, full_result):
    study_page.select("[data-state=components]", "2 and 3")
    (plot,) = samples.pca(full_result, (2, 3))
    assert study_page.plot("pca", "layout.xaxis.title.text") == plot.x.title
    shown = plotted_values(study_page, "pca", full_result.n_obs)
    assert shown == pytest.approx(plot.series[0].y, abs=1e-4)


def test_no_name_in_a_figure_covers_another(study_page):
    for figure in ("volcano", "ma"):
        study_page.plot(figure, "data.length")
        script = "return findAll(arguments[0]).map((each) => each.getBoundingClientRect())"
        found = study_page.run(script, f"#{figure} .annotation-text")
        boxes = [Bbox.from_bounds(*map(box.get, ("x", "y", "width", "height"))) for box in found]
        assert len(boxes) > 2
        assert not [(a, b) for a, b in combinations(boxes, 2) if a.fully_overlaps(b)]


def test_findings_say_what_to_do_and_notes_stay_out_of_the_way(study_page):
    assert "Check the days." in study_page.texts(".finding")[0]
    assert study_page.copy(".finding button") == "rdn compare 'a  <b>' --block day"
    assert not any("Nothing to do" in each for each in study_page.texts(".finding"))
    assert "Nothing to do" in study_page.find("details").get_attribute("textContent")


def test_a_chosen_array_is_highlighted_everywhere(study_page, full_result):
    page, names = study_page, full_result.obs_names
    page.find("#verdicts-table tbody td").click()
    (name,) = page.texts("#verdicts-table .chosen td:first-child")
    assert page.find("#chosen-verdict p").text == f"{name}: {full_result.obs.verdict[name]}"
    page.select("#chosen", names[3])
    assert page.texts("#samples-table .chosen td:first-child") == [names[3]]
    assert page.texts(".card.chosen .name span:first-child") == [names[3]]
    for figure in ("rle", "gc", "pca", "genes-gene"):
        assert page.plot(figure, "data.find((each) => each.meta === 'chosen').customdata[0]") == 3
        assert f"●{names[3]}" in page.texts(f"#{figure} .legend span")

    page.find("#chosen").send_keys(Keys.ESCAPE)
    assert page.texts(".chosen") == []
    first = page.plot("measure", "data[0].customdata[0]")
    point = page.find("#measure .point")
    webdriver.ActionChains(page.browser).move_to_element(point).pause(0.2).click().perform()
    assert page.selected("#chosen") == names[first]


def test_a_zoom_outlasts_a_highlight(study_page, full_result):
    page = study_page
    whole = page.plot("pca", "layout.xaxis.range")
    drag = webdriver.ActionChains(page.browser).move_to_element(page.find("#pca .nsewdrag"))
    drag.click_and_hold().move_by_offset(40, 30).move_by_offset(40, 30).release().perform()
    zoomed = page.plot("pca", "layout.xaxis.range")
    assert np.ptp(zoomed) < np.ptp(whole) / 2
    page.select("#chosen", full_result.obs_names[0])
    assert page.plot("pca", "layout.xaxis.range") == zoomed
    page.find("#pca .zoom-out").click()
    assert np.ptp(page.plot("pca", "layout.xaxis.range")) > np.ptp(zoomed) * 2


def test_limits_colours_and_pages(study_page, full_result):
    page, obs = study_page, full_result.obs
    limit = round(float(obs.rle_iqr.median()), 5)
    page.type("[data-state='rle_iqr high']", limit)
    assert page.plot("measure", "layout.shapes[0].y0") == limit
    beyond = page.export("qc").query("beyond_limits.str.contains('RLE')")
    assert sorted(beyond["array"]) == list(obs.index[obs.rle_iqr > limit])
    page.find("#reset-limits").click()
    assert not page.export("qc").beyond_limits.str.contains("RLE").any()

    page.select("#samples .colouring select", "fault")
    assert page.texts("#pca .legend span")[:3] == ["●bubble", "●saturated", "●unknown"]
    assert page.plot("pca", "data.map((each) => each.x.length)") == [1, 1, 18]
    seen = page.texts(".card .name span:first-child")
    page.find("#images .next").click()
    assert sorted(seen + page.texts(".card .name span:first-child")) == list(obs.index)


def test_a_chip_image_is_enlarged_with_its_damage_outlined(study_page, full_result):
    page = study_page
    damaged = full_result.obs_names[full_result.obs.fault == "bubble"][0]
    place = page.texts(".card .name span:first-child").index(damaged)
    card = page.find(f".gallery .card:nth-child({place + 1})")
    card.send_keys(Keys.ENTER)
    assert page.texts("dialog small") == ["before correction", "after correction"]
    assert page.find("dialog img[alt*=before]").size["width"] > card.size["width"]
    box = page.run(
        "const {x, y, width, height} = find('dialog path').getBBox();"
        "return [x, y, x + width - 1, y + height - 1]"
    )
    rows, columns = np.nonzero(full_result[damaged].obsm["image_damage"][0])
    assert box == [columns.min(), rows.min(), columns.max(), rows.max()]
    page.browser.switch_to.active_element.send_keys(Keys.ESCAPE)
    assert page.texts("dialog") == []
    assert page.selected("#chosen") == damaged


def test_outlier_genes_filter_and_plot(study_page, full_result):
    page, table = study_page, full_result.uns["genes"]
    page.select("[data-state='genes.decision']", "remove")
    exported = page.export("genes")
    assert list(exported) == list(table)
    assert sorted(exported.gene) == sorted(table.gene[table.decision == "remove"])
    page.select("[data-state='genes.decision']", "any")
    page.type("[data-state='genes.minOutliers']", 3)
    assert len(page.export("genes")) == (table.outliers >= 3).sum() < len(table)
    page.type("[data-state='genes.minOutliers']", 2)

    row = table.drop_duplicates("gene", keep=False).iloc[-1]
    page.type("#genes [type=search]", row.gene.upper())
    rings = page.plot("genes-gene", RINGS)
    assert sorted(full_result.obs_names[rings["customdata"]]) == sorted(row.samples.split(","))
    assert rings["y"] == pytest.approx(full_result.X[rings["customdata"], row.row - 1], abs=0.02)


def test_any_gene_is_found_by_symbol_or_id(study_page, full_result):
    page, count = study_page, full_result.n_obs
    column = int(np.flatnonzero(full_result.var.symbol == "XIST")[0])
    name, values = full_result.var_names[column], full_result.X[:, column]
    for section, query in (("lookup", "xist"), ("lookup", name), ("genes", "XIST")):
        page.type(f"#{section} [type=search]", query)
        assert page.plot(f"{section}-gene", "layout.title.text") == f"XIST ({name})"
        shown = plotted_values(page, f"{section}-gene", count)
        assert shown == pytest.approx(values, abs=float(np.ptp(values)) / 500)
    assert page.texts("#genes-absent") == [f"XIST ({name}) is not among these rows."]
    page.type("#lookup [type=search]", "nothing")
    assert page.texts("#lookup-absent") == ["No gene is called nothing."]


def test_changed_genes_are_those_of_the_file(study_page, full_result, tmp_path):
    page, table = study_page, full_result.uns["compare"].drop(columns="var_name")
    write_frame(tmp_path / "compare.tsv", table)
    written = pd.read_csv(tmp_path / "compare.tsv", sep="\t")
    name = table.contrast[0].replace(" ", "_")
    changed = table[table["adj.P.Val"] < 0.05]
    assert list(page.export("compare", name).gene) == list(changed.gene)
    page.type("[data-state='compare.alpha']", 1)
    pd.testing.assert_frame_equal(page.export("compare", name), written, rtol=1e-5, atol=0)
    page.type("[data-state='compare.alpha']", 0.05)
    page.type("[data-state='compare.minFold']", 3)
    for direction, sign in (("down", -1), ("up", 1)):
        page.select("[data-state='compare.direction']", direction)
        wanted = list(changed.gene[sign * changed.logFC >= np.log2(3)])
        assert list(page.export("compare", f"{name}_{direction}").gene) == wanted != []
        assert page.copy("#compare [data-copies=ids]").split() == wanted
    page.type("[data-state='compare.minFold']", 1)
    assert sum(page.plot("p_values", "data[0].y")) == table["adj.P.Val"].count()

    up = table[table.logFC > 0].iloc[0]
    first = page.plot("volcano", "data.map((each) => [each.x[0], each.y[0]])")[1]
    assert first == pytest.approx([up.logFC, -np.log10(up["P.Value"])], rel=1e-5)
    page.plot("ma", "data.length")
    point = page.find("#ma .trace:nth-child(2) .point")
    webdriver.ActionChains(page.browser).move_to_element(point).pause(0.2).click().perform()
    assert page.texts("#compare .picked td:first-child") == [up.gene]
    assert is_in_sight(page, page.run("return find('#compare-gene h3')"))
    ring = page.plot("ma", RINGS)
    assert ring["x"] + ring["y"] == pytest.approx([up.AveExpr, up.logFC], rel=1e-5)


def test_the_plot_follows_the_page_and_the_keyboard(study_page, full_result):
    page = study_page
    page.find("#compare tbody tr:nth-child(3) button").send_keys(Keys.ENTER)
    genes = page.texts("#compare td:first-child")
    assert genes[2] in page.plot("compare-gene", "layout.title.text")
    assert page.browser.switch_to.active_element.text == genes[2]
    page.find("#compare .next").send_keys(Keys.SPACE)
    assert page.texts("#compare td:first-child")[0] in page.plot(
        "compare-gene", "layout.title.text"
    )

    page.find("#compare [name='sort AveExpr']").send_keys(Keys.ENTER)
    page.browser.switch_to.active_element.send_keys(Keys.ENTER)
    name = full_result.uns["contrasts"].contrast[0].replace(" ", "_")
    assert page.export("compare", name).AveExpr.is_monotonic_decreasing


def test_a_saved_figure_has_its_legend_and_titles(study_page, full_result):
    for figure, wanted in {
        "dendrogram": {"Dendrogram", "Samples", "Distance (average linkage)"},
        "genes-gene": {"Samples", "Expression (log2)", "outlying"},
    }.items():
        path = study_page.download(f"#{figure} .save", f"{figure}.svg", keys=Keys.ENTER)
        texts = set(re.findall(r">([^<>]+)</text>", path.read_text("utf-8")))
        assert texts >= wanted | {"class", *full_result.obs["class"]}


def test_a_narrow_window_holds_the_whole_page(study_page, full_result):
    page = study_page
    assert page.plot("dendrogram", "layout.width") > 1000
    page.select("#chosen", full_result.obs.verdict.str.len().idxmax())
    width = page.resize(320)
    try:
        assert page.plot("dendrogram", "layout.width") < width <= 500
        assert page.plot("dendrogram", "layout.dragmode") is False  # A swipe scrolls.
        assert page.run("return document.documentElement.scrollWidth") == width
        is_cut = "(each) => each.scrollHeight > each.clientHeight + 1"
        assert not page.run(f"return findAll('.table td > div').some({is_cut})")
        for node in page.run("scrollTo(0, 0); return findAll('h1, #chosen-verdict')"):
            assert is_in_sight(page, node)
    finally:
        page.resize(1366)


def test_the_sticky_bars_hide_no_focused_row(study_page):
    first, second = study_page.run("return findAll('#samples-table tbody button').slice(0, 2)")
    script = "arguments[0].focus(); scrollBy(0, arguments[1].getBoundingClientRect().y - 75)"
    study_page.run(script, second, first)
    second.send_keys(Keys.SHIFT, Keys.TAB)
    study_page.settle()
    assert is_in_sight(study_page, first)


def test_a_table_turns_back_when_the_highlight_is_cleared(study_page, full_result):
    page, first_page = study_page, study_page.texts("#verdicts-table td:first-child")
    page.select("#chosen", full_result.obs_names.difference(first_page)[0])
    assert page.texts("#verdicts-table td:first-child") != first_page
    page.find("#chosen").send_keys(Keys.ESCAPE)
    assert page.texts("#verdicts-table td:first-child") == first_page


def test_methods_are_copied_with_their_references(study_page):
    lines = study_page.copy("#methods button").splitlines()
    assert list(filter(None, map(str.strip, lines))) == study_page.texts(".paragraph, #methods li")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_paper_gets_whole_lists_and_figures(study_page, full_result):
    command = ["pdftotext", "-bbox", str(study_page.print_on_a4()), "-"]
    boxes = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < 595 - 30  # A4, less a margin
    sheets = [re.findall(r">([^<>]+)</word>", sheet) for sheet in boxes.split("<page")]
    assert all(sheets[1:])  # None is blank.
    names = set(full_result.obs_names)
    assert any("Dendrogram" in words and names <= set(words) for words in sheets)
    assert sum(words.count("fault") for words in sheets) >= (full_result.obs.cause == "").sum()
    # Each chip image has its label on the sheet that has its name.
    labelled = [list(pairwise(words)).count(("before", "correction")) for words in sheets]
    assert sum(labelled) == len(names)
    assert all(len(names & set(words)) >= n for words, n in zip(sheets, labelled, strict=True))
    assert len(study_page.texts("#verdicts-table tbody tr")) == 10


def test_back_finds_the_page_as_it_was_left(study_page, full_result):
    page, name = study_page, full_result.obs_names[4]
    page.select("#samples .colouring select", "fault")
    page.type("#verdicts-table [type=search]", name)
    page.type("[data-state='rle_iqr high']", 0)
    page.browser.get("about:blank")
    page.browser.back()
    assert page.selected("#samples .colouring select") == "fault"
    assert page.texts("#pca .legend b") == ["fault:"]
    assert page.find("#verdicts-table [type=search]").get_attribute("value") == name
    assert page.texts("#verdicts-table td:first-child") == [name]
    assert page.texts("#qc-table .count") == [f"1\N{EN DASH}5 of {full_result.n_obs} rows"]


def test_the_page_says_what_it_leaves_out(page, full_result, monkeypatch):
    monkeypatch.setattr(tables, "_MAX_CHARACTERS", 600)
    monkeypatch.setattr(document, "_MAX_BYTES", 0)
    page.open(full_result.copy())
    (capped,) = page.texts("#genes .capped")
    held, total = len(page.export("genes")), len(full_result.uns["genes"])
    assert f"only the first {held} rows, of {total}" in capped
    assert (
        f"values of 0 of the {full_result.n_vars:,} probe sets" in page.texts("#lookup .capped")[0]
    )
    assert "no room for the values" in page.texts("#genes-absent")[0]


@pytest.mark.parametrize("labelled", [True, False])
def test_the_cut_and_threshold_flag_what_python_flags(page, labelled):
    matrix, sheet = sds(1)
    classes = sheet["class"].tolist() if labelled else None
    page.open(result := of_samples(matrix, classes))

    def check(**settings):
        found = search(result.X, classes, **settings)
        shown = page.export("samples").set_index("sample").loc[result.obs_names]
        assert list(shown.flag) == list(found.table.flag)
        for name in ("cluster", "cluster_silhouette", "outlier_score"):
            np.testing.assert_allclose(shown[name], found.table[name], rtol=1e-4, atol=1e-6)
        cuts = page.plot("dendrogram", "layout.shapes.map((each) => each.y0)")
        assert cuts == pytest.approx([found.cut_height])
        return (shown.flag == "outlier").sum()

    page.find("[data-state=cut]").send_keys(Keys.RIGHT, Keys.LEFT)
    as_run = check()
    page.run("update({cut: 7})")
    page.find("[data-state=flagsStrays]").click()
    assert page.find("#cut-count").text == "8 clusters"
    assert check(clusters=8) > as_run
    page.find("#reset-samples").click()
    page.type("[data-state=threshold]", 0.1)
    assert check(threshold=0.1) > as_run
    if labelled:
        page.type("[data-state=mislabel]", 1)
        page.select("[data-state='samples.only']", "flagged")
        assert set(page.export("samples").flag) == {"outlier"}


@pytest.fixture(scope="module")
def patients():
    """The result of a search in counts, and its findings. P3 is noisy throughout."""
    counts = simulate_counts(genes=300, samples=40).set_axis([f"P{n}" for n in range(40)], axis=1)
    for number in range(1, 80):
        counts.iloc[number, number % 40] *= 2 + number // 8
    counts["P3"] = (counts["P3"] * np.random.default_rng(0).lognormal(0, 1, 300)).astype(int)
    counts.iloc[100, 3] *= 10_000
    counts.iloc[-1] = 0
    candidates = pd.DataFrame({"sample": "P2", "gene": counts.index[[200, -1]]})
    found = aberrant_command(AberrantCommand(counts, candidates=candidates))
    return content.of_aberrant(counts, found.sheet, found.found, found.results), found.found


def test_calls_follow_the_thresholds(page, patients):
    result, findings = patients
    page.open(result)
    assert page.texts("nav a") == ["Summary", "Aberrant expression", "Any gene", "Methods"]
    assert list(page.export("calls")) == [*findings.calls, "warning"]
    sizes = set()
    for alpha, min_z in [(0.05, 0), (0.5, 0), (0.5, 4.5)]:
        page.type("[data-state='calls.alpha']", alpha)
        page.type("[data-state='calls.minZ']", min_z)
        wanted = findings.calls_at(alpha, min_z)[["geneID", "sampleID"]]
        assert page.export("calls")[list(wanted)].values.tolist() == wanted.values.tolist()
        sizes.add(len(wanted))
    assert len(sizes) == 3
    assert page.plot("calls-gene", "layout.yaxis.title.text") == "log2(scaled count + 1)"
    assert page.texts("#candidate_results-table .badge") == ["normal", "not tested"]
    page.find("#candidate_results-table tbody td").click()
    candidate = result.uns["candidate_results"].iloc[0]
    assert page.plot("calls-gene", "layout.title.text") == candidate.geneID
    assert page.selected("#chosen") == candidate.sampleID


def test_one_patients_rows_are_that_patients_alone(page, patients):
    result, findings = patients
    page.open(result)
    counts = findings.calls.sampleID.value_counts()
    assert counts["P1"] and counts.index.str.fullmatch(r"P1\d").any()  # noqa: PT018
    page.type("#calls-table [type=search]", "p1")
    assert set(page.export("calls").sampleID) == {"P1"}
    page.type("#calls-table [type=search]", "P1*")
    assert len(set(page.export("calls").sampleID)) > 1

    page.select("#chosen", "P3")
    page.find("#calls-table .only-chosen").click()
    page.find("#calls-table [type=search]").send_keys(Keys.ESCAPE)
    assert list(page.export("calls").sampleID) == ["P3"] * counts["P3"]
    assert "p" in page.texts("#calls-table th")
    assert set(page.texts("#calls-table td:last-child")) == {findings.suspicions[3].value}
    page.select("#chosen", "no sample")
    assert not page.find("#calls-table .only-chosen").is_selected()


def test_an_untested_gene_is_shown_and_does_not_pass_for_normal(page, patients):
    page.open(result := patients[0])
    gene, reason = result.uns["untested_genes"].iloc[0][["geneID", "reason"]]
    for section in ("calls", "lookup"):
        page.type(f"#{section} [type=search]", gene)
        (remark,) = page.texts(f"#{section}-absent")
        assert remark.endswith(f"{gene} was not tested for aberrant values: {reason}.")
        assert plotted_values(page, f"{section}-gene", 40) == [0] * 40
    assert page.texts("#calls-table .empty")


def test_an_array_to_drop_is_framed_and_a_class_is_found_alone(page, full_result):
    result = full_result.copy()
    result.obs["class"] = ["male", "female"] * 10
    result.obs.loc[dropped := result.obs_names[5], "action"] = "drop"
    result.uns["aberrant"]["left_out"] = [dropped]
    page.open(result)
    page.type("#verdicts-table [type=search]", "male")
    assert list(page.export("verdicts")["class"]) == ["male"] * 10
    for figure in ("pca", "compare-gene"):
        frames = page.plot(figure, RINGS.replace("circle", "square"))
        assert frames["customdata"] == [5]
    page.select("#chosen", dropped)
    assert page.texts("#calls-absent") == [f"{dropped} was not searched for aberrant values."]


def test_names_stay_text(page, tmp_path):
    matrix = sds(1)[0].iloc[:, 44:56]
    matrix.columns = [*ODD_NAMES, *matrix.columns[len(ODD_NAMES) :]]
    result = of_samples(matrix, ["<i>one"] * 6 + ["@two"] * 6)
    result.uns["notes"] = ["<i>note"]
    page.open(result, title="<i>title")
    page.select("#chosen", ODD_NAMES[0])
    assert page.find("h1").text == "<i>title"
    assert page.texts("#samples-table .chosen td:first-child") == ODD_NAMES[:1]
    assert not any(re.search("one|title|note|^=1", each) for each in page.texts("b, i"))
    page.plot("dendrogram", "data.length")
    assert set(page.texts("#dendrogram .xtick")) == set(matrix)
    page.run("Plotly.Fx.hover(find('#dendrogram .plot'), [{curveNumber: 3, pointNumber: 0}])")
    assert page.texts("#dendrogram .hovertext") == ODD_NAMES[:1]

    write_frame(tmp_path / "ours.tsv", result.obs[["flag"]].reset_index())
    wanted = (tmp_path / "ours.tsv").read_text("utf-8").splitlines()[1:]
    lines = page.export_text("samples").splitlines()[1:]
    assert sorted("\t".join(line.split("\t")[:2]) for line in lines) == sorted(wanted)
    assert {line.split("\t")[3] for line in lines} == {"<i>one", "'@two"}


@pytest.fixture(scope="module")
def three_groups():
    """Each donor gave two samples. Of z's, q lacks an age and r is a copy of p."""
    random = np.random.default_rng(0)
    matrix = pd.DataFrame(random.normal(8, 1, (200, 18)), columns=list("abcdefghijklmnopqr"))
    matrix = matrix.add_prefix("g", axis=0).assign(r=lambda frame: frame.p.to_numpy())
    matrix.iloc[:20, :6] += 8
    matrix.iloc[0, 7] = np.nan
    sheet = pd.DataFrame({"class": np.repeat(list("xyz"), 6), "age": random.normal(50, 9, 18)})
    sheet = sheet.set_axis(matrix.columns).assign(donor=[f"d{n // 2}" for n in range(18)])
    sheet.loc["q", "age"] = np.nan
    design = {"design": "~ class + age", "block": "donor", "equalize": "no"}
    result = source_of(rdn.compare(matrix, samples=sheet, data="log", **design))
    result.var["symbol"] = ["CDH19", "CCL2", "CCL2", "HBA1 /// HBA2", *[""] * 196]
    result.var["entrez"] = ["28513", "6347", "6347", "3039 /// 3040", *[""] * 196]
    return result


def test_each_contrast_has_its_own_rows_groups_and_figures(page, three_groups):
    page.open(three_groups)
    table = three_groups.uns["compare"]
    page.select("[data-state='compare.contrast']", "z vs x (20 changed)")
    page.type("[data-state='compare.alpha']", 1)
    exported = page.export("compare", "z_vs_x")
    assert list(exported.gene) == list(table.gene[table.contrast == "z vs x"])
    assert page.plot("ma", "layout.title.text") == "z vs x"
    assert page.texts(".group p") == [
        "z: 4 arrays in 2 units",
        "left out q: it has no value for age",
        "left out r: a copy of p",
        "x: 6 arrays in 3 units",
    ]
    assert "the effect of class, allowing for age" in page.texts(".trust > p")[0]
    legend = ["●x", "●z", "●other", "□not in the comparison"]
    assert page.texts("#compare-gene .legend span") == legend
    assert page.plot("compare-gene", RINGS.replace("circle", "square"))["customdata"] == [16, 17]
    page.type("#lookup [type=search]", "g0")
    assert plotted_values(page, "lookup-gene", 18)[7] is None


def test_only_an_exact_name_plots_a_gene(page, three_groups):
    page.open(three_groups)
    for section in ("compare", "lookup"):
        page.type(f"#{section} [type=search]", "H19")
        assert page.texts(f"#{section}-gene") == []
        assert "is called H19." in page.texts(f"#{section} .absent")[0]
        assert "CDH19" in "".join(page.texts(f"#{section} :is(td, .matches)"))
        page.type(f"#{section} [type=search]", "6347")
        assert page.plot(f"{section}-gene", "layout.title.text").startswith("CCL2 (")
    page.type("#compare [type=search]", "g150")
    assert page.plot("compare-gene", "layout.title.text") == "g150"
    assert "not among the rows below. log2 fold change: " in page.texts("#compare-absent")[0]


def test_a_copied_list_has_each_symbol_once(page, three_groups):
    page.open(three_groups)
    copied = page.copy("#compare [data-copies=symbols]")
    assert sorted(copied.splitlines()) == ["CCL2", "CDH19", "HBA1", "HBA2"]


def test_an_export_is_whole_or_refused(page, three_groups, monkeypatch):
    monkeypatch.setattr(comparison, "_CHARACTERS", (0, 10**6))
    monkeypatch.setattr(comparison, "_SPARE_ROWS", 0)
    page.open(replace(three_groups))
    table = three_groups.uns["compare"].query("contrast == 'y vs x' and `adj.P.Val` < 0.05")
    assert list(page.export("compare", "y_vs_x").gene) == list(table.gene) != []
    assert page.texts("#compare-omitted") == []
    page.type("[data-state='compare.alpha']", 1)
    assert not page.find("#compare .export").is_enabled()
    assert "compare.tsv" in page.texts("#compare-omitted")[0]


def test_clariom_s_gets_its_symbols_from_bioconductor(page, study, services):
    ids = [f"TC01{number:08}.hg.1" for number in range(len(study.simulated.probesets))]
    chip = replace(study.simulated, chip_type="Clariom_S_Human", probesets=np.array(ids))
    for path in study.cels:
        write_cel(path, replace(read_cel(path), chip_type=chip.chip_type))
    design, genes = "pd.clariom.s.human", "clariomshumantranscriptcluster"
    services.publish(design, packages.design_package(design, chip, kind="clariom"))
    services.publish(f"{genes}.db", packages.gene_package(genes, [(ids[7], "6347")]))
    services.publish("org.Hs.eg.db", packages.symbol_package({"6347": "CCL2"}))
    page.open(rdn.run(study.cel, method="rma"))
    for query in ("ccl2", "6347", ids[7]):
        page.type("#lookup [type=search]", query)
        assert page.plot("lookup-gene", "layout.title.text") == f"CCL2 ({ids[7]})"


def test_one_array_by_rma_has_a_report_of_what_ran(page, study):
    cel = min(study.cel.iterdir())
    page.open(rdn.run(cel, chip=study.table, method="rma"))
    page.draw_all()
    assert "RMA (Irizarry et al. 2003)" in page.find(".paragraph").text
    assert [each.split()[0] for each in page.texts(".references li")] == ["Irizarry"]
    assert "should be gone" not in page.find("#images").text
    assert any("outlier samples" in note for note in page.texts("details li"))


def test_combined_studies_have_their_agreement_and_a_forest_plot_of_any_gene(page, tmp_path):
    rng, folders = np.random.default_rng(0), [tmp_path / "<b>one", tmp_path / "two"]
    sheet = pd.DataFrame({"class": [*"ab"] * 4}, [*"stuvwxyz"])
    for folder, genes in zip(folders, (300, 290), strict=True):
        matrix = pd.DataFrame(rng.normal(8, 0.2, (genes, 8)), columns=sheet.index)
        matrix.iloc[:20, 1::2] += 1
        rdn.compare(matrix.add_prefix("G", axis=0), samples=sheet, out=folder, report=False)
    table = rdn.combine(folders)
    page.open(source_of(table))
    found = (table["adj.P.Val"] < 0.05).sum()
    assert page.texts(".headline") == [f"{found} genes changed at 5% FDR across 2 studies."]
    assert page.plot("agreement", "data[0].z[0][1]") > 0.9
    for gene in ("G7", "G295"):
        page.type("#combined-table [type=search]", gene)
        marks = page.plot("forest", "data.slice(2).flatMap((each) => each.x)")
        wanted = table.loc[gene, ["logFC.<b>one", "logFC.two", "CI.L", "CI.R", "logFC"]].dropna()
        assert [each for each in marks if each] == pytest.approx(wanted.tolist(), rel=1e-5)
