"""What the report says, and what it holds, without a browser."""

import json
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread

import rdn
from rdn.plots.colours import page_colourings
from rdn.plots.result_table import source_of
from rdn.report.content import from_matrix, title_of
from rdn.report.page import write_report
from rdn.report.page.encoding import image_address, packed_column
from rdn.report.page.gene_values import gene_values
from rdn.report.page.methods import describe_methods
from rdn.report.page.names import short_names
from rdn.simulation.cohorts import simulate_counts


def test_a_saved_result_gives_the_same_report(full_result, tmp_path):
    full_result.copy().write_h5ad(tmp_path / "result.h5ad")
    pages = []
    for result in (full_result, anndata.read_h5ad(tmp_path / "result.h5ad")):
        write_report(path := tmp_path / "report.html", result, title="Study")
        pages.append(path.read_text("utf-8").partition("<script")[0])
    assert pages[0] == pages[1]


def test_a_result_with_only_the_oldest_parts_has_its_report(full_result, tmp_path):
    result = full_result.copy()
    for key in ("study_findings", "gene_settings", "compare", "contrasts", "comparison", "drivers"):
        del result.uns[key]
    del result.obsm["image_damage"], result.var["control"], result.obs["suspect_reason"]
    result.uns["findings"] = ["The days differ."]
    for key, kept in {"samples": 3, "aberrant": 4}.items():
        result.uns[key] = dict(list(result.uns[key].items())[:kept])
    write_report(path := tmp_path / "report.html", result, title="Study")
    assert "<p>The days differ.</p>" in path.read_text("utf-8")


def test_methods_cite_what_ran_and_nothing_else(full_result):
    methods = describe_methods(full_result, json.loads(full_result.uns["rdn"]))
    authors = [each.split()[0] for each in methods.references]
    assert " ".join(authors) == "Barghash Benjamini Benjamini Brechtmann Hulsman Smyth Wu"
    assert all(author in methods.text for author in authors)


def test_methods_for_counts_tell_of_the_scaling_and_the_untested_genes():
    counts = simulate_counts(genes=200, samples=20)
    counts.iloc[:7] = 0
    text = describe_methods(rdn.aberrant_expression(counts), {}).text
    assert "Counts were scaled per sample by the median of ratios" in text
    assert "Of 200 genes, 193 were tested" in text
    text = describe_methods(source_of(rdn.outlier_samples(counts)), {}).text
    assert "Counts were scaled per sample by the median of ratios, then log2(x + 1)." in text


def test_a_comparison_tells_of_its_threshold_doubts_and_exclusions(full_result, tmp_path):
    given = full_result.copy()
    excluded, doubted = given.obs_names[:2]
    given.obs.loc[doubted, ["action", "cause", "verdict"]] = "check", "noisy", "noisy: check"
    rdn.compare(given, design="~ class + motifs_rms", min_fold=1.5, exclude=excluded, out=tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8").partition("<script")[0]
    for wanted in (
        "changed more than 1.5-fold at 5% FDR.",
        " discoveries hold.",
        "a rise toward 1 is normal",
        "allowing for motif correction",
        f"check</span> {doubted}: noisy</p>",
        f"excluded 1 array from the start: {excluded}.",
    ):
        assert wanted in page
    assert "iterations</option>" not in page


def test_a_word_among_numbers_leaves_their_colours_in_order():
    ages = pd.DataFrame({"age": [*map(str, range(20, 50)), "ninety"]}).rename(index=str)
    (ages,) = page_colourings(from_matrix(np.zeros((31, 1)), ["gene"], ages))
    assert ages.labels == [*(f"{low} to {low + 5}" for low in range(20, 50, 6)), "unknown"]
    assert ages.groups[-1] == 5


def test_many_files_are_named_after_their_folder():
    files = [Path(f"liver/cel{number % 2}/{number}.CEL") for number in range(13)]
    titles = [title_of(each) for each in (files, files[::2], files[:1], files[:2])]
    assert titles == ["liver", "cel0", "0.CEL", "0.CEL and 1.CEL"]
    assert title_of([Path("liver/CEL")]) == "liver"


def test_short_names_keep_what_tells_samples_apart():
    names = [f"Patient_{number:03}_liver_rep1" for number in range(1, 31)]
    assert short_names(names)[29] == "Patient_030…"
    names = [f"Clinic_of_Leiden_liver_sample_{number}" for number in (1, 2)]
    assert short_names(names) == ["…sample_1", "…sample_2"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("ab_ 1", min_size=1, max_size=40), min_size=1, max_size=6, unique=True))
def test_short_names_stay_distinct(names):
    assert len(set(short_names(names))) == len(names)


@pytest.mark.parametrize("smallest", [-30, -320])
def test_packed_numbers_keep_the_six_digits_of_the_files(smallest):
    random = np.random.default_rng(0)
    values = random.normal(size=2000) * 10 ** random.uniform(smallest, 12, 2000)
    values[:4] = 0, np.nan, np.inf, 0.05
    packed = packed_column(pd.Series(values))
    unpacked = np.frombuffer(b64decode(packed["bytes"]), packed["dtype"])
    assert [f"{each:.6g}" for each in unpacked.tolist()] == [f"{each:.6g}" for each in values]


def test_a_chip_image_is_a_png_from_blue_to_red_and_grey_without_probes():
    address = image_address(np.array([[-9, -0.5, 0], [0.5, 9, np.nan]], "f4"), 0.5)
    pixels = (255 * imread(BytesIO(b64decode(address.partition(",")[2])))[..., :3]).round()
    colours = [[bytes(pixel.astype("u1")).hex() for pixel in row] for row in pixels]
    assert colours == [["2150a0", "2150a0", "fafafa"], ["aa1428", "aa1428", "c9ced4"]]


def test_a_large_study_keeps_the_listed_and_the_most_variable_genes():
    values = np.random.default_rng(0).normal(size=(100, 500)).astype("f4")
    values[:, 77] *= 10
    values[3, 5] = np.nan
    held = gene_values(anndata.AnnData(values), [np.array([400, 5])], room=1500)
    assert {5, 77, 400} <= set(held.about["genes"])
    assert len(held.codes) <= 1500


def test_each_search_of_a_result_keeps_its_symbols_and_its_notes(full_result, tmp_path):
    assert any("only gross aberrant values" in note for note in full_result.uns["notes"])
    for search in (rdn.outlier_samples, rdn.aberrant_expression):
        search(full_result, out=(folder := tmp_path / search.__name__))
        assert '"XIST"' in (folder / "report.html").read_text("utf-8")
