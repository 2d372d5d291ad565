"""The report's size, and the time to write and to open it. Needs chromium and chromedriver.

A small simulated run is blown up to each size with fresh noise, which compresses worse than real
data do. Every gene is an outlier gene, and every array has 30 aberrant values. The two
classes are compared.
"""

import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import rdn
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.samples import search
from rdn.plots.result_table import source_of
from rdn.report import content
from rdn.report.page import write_report
from tests.support.browser import chromium
from tests.support.planted_genes import plant_outlier_genes

SETS = 55_000
AFTER_PAINTING = "requestAnimationFrame(() => setTimeout(arguments[0]));"
SLOWEST_PLOT = """return Math.max(...views.map((view) => {
    const start = performance.now();
    view.draw();
    return performance.now() - start;
}))"""


def blown_up(small: AnnData, arrays: int) -> AnnData:
    random = np.random.default_rng(0)
    like = np.arange(arrays) % small.n_obs
    names = np.array([f"GSM{1_000_000 + number}" for number in range(arrays)])
    sets = np.array([f"{200_000 + number}_s_at" for number in range(SETS)])
    symbols = [f"GENE{number // 2}" for number in range(SETS)]
    values = 7 + random.standard_normal((arrays, SETS), np.float32)
    values[::2, :3000] += 2
    obs = small.obs.iloc[like].set_axis(names)
    result = AnnData(values, obs, pd.DataFrame({"symbol": symbols}, sets), dict(small.uns))
    for key, each in small.obsm.items():
        rows = np.asarray(each)[like]
        result.obsm[key] = rows * random.normal(1, 0.05, rows.shape)
    for when in ("before", "after"):
        result.obsm[f"image_{when}"] = random.normal(0, 0.15, (arrays, 80, 80))
    result.obsm["image_damage"] = result.obsm["image_before"] > 0.45
    result.obs = obs.drop(columns=["flag", "silhouette", "fits_class", "outlier_score"])
    content.add_samples(result, search(values, obs["class"].tolist()), 5.0)

    controls = {"array": names.repeat(18), "probe_set": "AFFX-r2-Ec-bioB-3_at"}
    amounts = np.resize([1.5, 5, 25, 100], 18 * arrays)
    controls |= {"picomolar": amounts, "expression": random.normal(8 + np.log2(amounts), 0.3)}
    result.uns["spike_ins"] = pd.DataFrame(controls)

    outliers = max(2, arrays // 100)
    listed = [",".join(each) for each in random.choice(names, (SETS, outliers))]
    result.uns["genes"] = (
        small.uns["genes"]
        .sample(SETS, replace=True, random_state=0)
        .assign(
            gene=sets,
            row=np.arange(SETS) + 1,
            samples=listed,
            outliers=outliers,
            values=",".join(["10.25"] * outliers),
            probes_agree=",".join(["yes"] * outliers),
        )
    )
    columns = small.uns["near_calls"].select_dtypes("number").columns
    calls = pd.DataFrame(random.random((30 * arrays, len(columns))) / 20, columns=columns)
    result.uns["calls"] = result.uns["near_calls"] = calls.assign(
        geneID=random.choice(sets, len(calls)), sampleID=names.repeat(30), probes_agree="yes"
    )

    matrix = pd.DataFrame(values.T, sets, names)
    compared = source_of(rdn.compare(matrix, samples=obs[["class"]], data="log"))
    result.uns |= {key: compared.uns[key] for key in ("comparison", "contrasts")}
    result.uns["compare"] = compared.uns["compare"].assign(var_name=lambda table: table.gene)
    return result


def main() -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        plant_outlier_genes(folder, rdn.simulate(folder, arrays=24, bad=["bubble", "degraded"]))
        small = rdn.run(folder / "cel", chip=folder / "chip", samples=folder / "samples.tsv")
        print_header("Arrays", "Size (MB)", "Writing (CPU s)", "Opening (s)", "Slowest figure (s)")
        for arrays in (48, 1000):
            result, path = blown_up(small, arrays), folder / f"{arrays}.html"
            start = time.process_time()
            write_report(path, result, title="Benchmark")
            writing = time.process_time() - start
            browser.get("about:blank")
            start = time.perf_counter()
            browser.get(path.as_uri())
            browser.execute_async_script(AFTER_PAINTING)
            opening = time.perf_counter() - start
            slowest = browser.execute_script(SLOWEST_PLOT) / 1000
            assert not browser.get_log("browser")
            figures = (path.stat().st_size / 1e6, writing, opening, slowest)
            print_row(f"{arrays:,}", *(f"{each:.1f}" for each in figures))


if __name__ == "__main__":
    main()
