"""Putting the page together: its data, template, style and scripts."""

import json
from base64 import b64encode
from dataclasses import replace
from functools import partial
from hashlib import sha256
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rdn.annotated import AnnotatedMatrix
from rdn.errors import counted, in_words
from rdn.normalization.quality.measures import MEASURES
from rdn.outliers import MISLABELED
from rdn.plots import colours, corrections, quality
from rdn.plots.combined import agreement
from rdn.plots.comparison import adjustment, drivers
from rdn.plots.description import Plot
from rdn.plots.parts import column_words, has_verdicts
from rdn.report.content import NEAR_CALL
from rdn.report.page import comparison, gene_sets, summary, tables
from rdn.report.page.encoding import to_json
from rdn.report.page.gallery import gallery
from rdn.report.page.gene_values import gene_list, gene_values
from rdn.report.page.methods import describe_methods
from rdn.report.page.names import short_names
from rdn.version import __version__

if TYPE_CHECKING:
    from anndata import AnnData

_MAX_BYTES = 28_000_000  # Genes' values get what all else leaves of this.
_GENE_TABLES = ("compare", "genes", "calls")
_END = b"</script>\n"
_SCRIPTS = (
    *("data", "state", "names", "traces", "layout", "figures", "tables"),
    *("arrays", "samples", "genes", "sets", "combined", "start"),
)


def write_report(path: Path, result: "AnnotatedMatrix | AnnData", *, title: str) -> None:
    """Write a page with a section for each part that `result` has."""
    result, own = AnnotatedMatrix.of(result), files("rdn.report.page")
    plotly = find_spec("plotly")  # Only its script is needed, so it is not imported.
    assert plotly
    assert plotly.origin
    scripts = [
        Path(plotly.origin).parent.joinpath("package_data/plotly.min.js").read_bytes(),
        b"\n".join(own.joinpath(f"scripts/{name}.js").read_bytes() for name in _SCRIPTS),
    ]
    # A browser hashes a script after it has made the ends of its lines plain.
    scripts = [script.replace(b"\r\n", b"\n") for script in scripts]
    data = _data(result)
    encoded = to_json(data)
    listed = [data["tables"][name]["genes"] for name in data["tables"] if name in _GENE_TABLES]
    values = gene_values(result, listed, _MAX_BYTES - sum(map(len, [encoded, *scripts])))
    markup = _markup(
        result,
        title=title,
        data=data,
        genes_held=len(values.about["genes"]),
        hashes=[b64encode(sha256(script).digest()).decode() for script in scripts],
    )
    # As bytes and in parts, since joining and encoding so much text would take most of the time.
    with Path(path).open("wb") as page:
        page.write(markup.encode(errors="backslashreplace"))
        blocks = {"data": encoded, "value-index": to_json(values.about), "values": values.codes}
        for name, block in blocks.items():
            page.writelines([f'<script type="text/plain" id="{name}">'.encode(), block, _END])
        for script in scripts:
            page.writelines([b"<script>", script, _END])
        page.write(b"</body>\n</html>\n")


def _markup(result: AnnotatedMatrix, **given: Any) -> str:
    """The page up to its scripts."""
    environment = Environment(
        loader=PackageLoader("rdn.report.page"),
        autoescape=True,
        optimized=False,  # Each template is used once.
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "thousands": "{:,}".format, "in_words": in_words}
    environment.filters["words"] = partial(column_words, result)
    record = json.loads(result.uns.get("rdn", "{}"))
    return environment.get_template("page.html.jinja").render(
        version=__version__,
        record=record,
        uns=result.uns,
        shape=result.shape,
        has_dropped="drop" in list(result.obs.get("action", [])),
        has_signal="signal" in result.layers
        or result.uns.get("aberrant", {}).get("fold_change_scale") == "signal",
        **summary.summarize(result),
        noun=summary.sample_noun(result),
        gene_noun=summary.gene_noun(result),
        methods=describe_methods(result, record),
        groups_of=partial(comparison.groups, result),
        measures=MEASURES,
        near_call=NEAR_CALL,
        mislabeled=MISLABELED,
        defaults=colours,
        style=files("rdn.report.page").joinpath("templates/page.css").read_text("utf-8"),
        **given,
    )


def _data(result: AnnotatedMatrix) -> dict[str, Any]:
    names, uns = result.obs_names.tolist(), result.uns
    data: dict[str, Any] = {
        "names": names,
        "short_names": short_names(names),
        # A page that is shared shows ranges, and not each patient's number.
        "colourings": [replace(each, numbers=None) for each in colours.page_colourings(result)],
        "plots": _plots(result),
        "genes": gene_list(result),
        "measures": [
            {"name": name, "plot": quality.measure(result, name)}
            for name in quality.measures(result)
        ],
    }
    makers = {
        "verdicts": (tables.verdicts, has_verdicts(result) or "samples" in uns),
        "samples": (tables.samples, "samples" in uns),
        "compare": (comparison.section, "compare" in uns),
        "gene_sets": (gene_sets.section, "compare" in uns and len(uns.get("gene_sets", ()))),
        "combined": (tables.combined, "combined" in uns),
        "genes": (tables.outlier_genes, "genes" in uns),
        "calls": (tables.calls, "near_calls" in uns),
        "shared_states": (tables.shared_states, len(uns.get("shared_states", ()))),
        "candidate_results": (tables.candidate_results, len(uns.get("candidate_results", ()))),
    }
    data["tables"] = {name: make(result) for name, (make, is_there) in makers.items() if is_there}
    if "image_before" in result.obsm:
        data["gallery"] = gallery(result)
    if "samples" in uns:
        from rdn.report.page.samples import add_section  # Clustering is slow to import.

        add_section(data, result)
    return data


def _plots(result: AnnotatedMatrix) -> dict[str, list[Plot]]:
    """The figures whose marks no control moves, each as a list of panels."""
    obsm, uns = result.obsm, result.uns
    plots = {kind: [quality.boxes(result, kind)] for kind in quality.BOXES if kind in obsm}
    for kind in corrections.CURVES:
        if f"{kind}_before" in obsm:
            plots[kind] = corrections.curves(result, kind)
    if weights := corrections.dinucleotides(result):
        plots["dinucleotides"] = weights
    if "background" in uns:
        plots["background"] = [corrections.background(result)]
    if len(uns.get("spike_ins", ())):
        plots["spike_ins"] = [corrections.spike_ins(result)]
    if "adjusted" in result.layers:
        plots["adjustment"] = adjustment(result)
    if len(uns.get("drivers", ())):
        plots["drivers"] = [drivers(result)]
    if "combined" in uns:
        plots["agreement"] = [agreement(result)]
    return plots
