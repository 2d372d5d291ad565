"""The page's tables. Each exports all its columns, and shows those that have a heading."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats, Ints
from rdn.normalization.quality.measures import MEASURES
from rdn.outliers.aberrant import CANDIDATES_SHARE
from rdn.outliers.samples.wording import flag_texts
from rdn.plots import genes
from rdn.plots.colours import gravity
from rdn.plots.combined import forest
from rdn.plots.parts import as_plotted, columns_of, has_verdicts, holds_counts, text
from rdn.report.content import SAMPLE_COLUMNS
from rdn.report.page.encoding import packed_column

_MAX_CHARACTERS = 2_500_000  # for a table of genes
_MAX_COMBINED = 20_000_000  # The forest plots are drawn from that table, so it gets most room.
NUMBER_SIZE = 5.4  # characters, of a packed number

# Any other column's heading is its name, in words.
_HEADINGS = {
    **dict.fromkeys(("pValue", "P.Value"), "p"),
    **dict.fromkeys(("padjust", "adj.P.Val"), "Adjusted p"),
    **dict.fromkeys(("l2fc", "logFC"), "log2 fold change"),
    "array": "Name",
    "sampleID": "Sample",
    "geneID": "Gene",
    "entrez": "Entrez id",
    "mislabel_probability": "Chance of a wrong label",
    "padjust_candidates": "Among candidates",
    "zScore": "z-score",
    "rawcounts": "Count",
    "CI.L": "95% from",
    "CI.R": "to",
    "AveExpr": "Average",
    "NGenes": "Genes",
    "I2": "I²",
    "holds": "Holds without any one",
}


def headed(shown: str, **own: str) -> dict[str, str]:
    """The headings of the columns that are `shown`. A table's `own` heading of "" hides one."""
    words = _HEADINGS | own
    return {name: words.get(name, name.replace("_", " ").capitalize()) for name in shown.split()}


def verdicts(result: AnnotatedMatrix) -> dict[str, Any]:
    """The gravest first. Without quality measures, the flags are all the verdict there is."""
    obs = result.obs
    if has_verdicts(result):
        gravities, frame = gravity(obs), obs.filter(["class", *MEASURES])
    else:
        gravities = np.select([obs.flag == "outlier", obs.flag == "mislabeled"], [2, 1])
        sentences = [each or "lies with the other samples" for each in flag_texts(obs)]
        frame = obs.filter(["class", "flag"]).assign(verdict=sentences)
    order = np.argsort(-gravities, kind="stable")
    return _sample_table(frame, "array", headed("array class action flag verdict"), order)


def samples(result: AnnotatedMatrix) -> dict[str, Any]:
    frame = result.obs.reindex(columns=SAMPLE_COLUMNS, fill_value="")
    is_labelled = (text(frame["class"]) != "").any()
    hidden = {"cluster_silhouette": ""} | ({} if is_labelled else {"mislabel_probability": ""})
    headings = headed(" ".join(["sample", *frame]), **hidden)
    return _sample_table(frame, "sample", headings, np.arange(result.n_obs))


def outlier_genes(result: AnnotatedMatrix) -> dict[str, Any]:
    frame = result.uns["genes"]
    if "fdr" not in result.uns.get("gene_settings", {}):  # Only that test ranks its genes.
        frame = frame.iloc[np.argsort(-_furthest(frame), kind="stable")]
    headings = headed(
        "gene symbol class test pValue padjust l2fc outliers samples probes_agree decision reason",
        **{name: "" for name in ("test", "class") if frame[name].nunique() == 1},
    )
    columns = genes.outlier_columns(result, frame)
    table = gene_table(result, frame, headings, columns, _MAX_CHARACTERS)
    held = frame[columns >= 0].head(len(table["genes"]))
    return table | {"samples": genes.outlying_samples(result, held)}


def calls(result: AnnotatedMatrix) -> dict[str, Any]:
    frame = result.uns["near_calls"]
    frame = frame[frame.sampleID.isin(result.obs_names)]
    least = np.fmin(frame.padjust, frame.get("padjust_candidates", np.nan) / CANDIDATES_SHARE)
    frame = frame.iloc[np.argsort(np.asarray(least, float), kind="stable")]
    frame = _with_warnings(_with_the_runs_cut(frame, result.uns["calls"]), result)
    columns = columns_of(result, frame.geneID)
    headings = headed("geneID symbol sampleID pValue padjust padjust_candidates zScore l2fc")
    headings |= headed("rawcounts expected") if holds_counts(result) else {}
    headings |= headed("probes_agree agreeing_probes warning")
    table = gene_table(result, frame, headings, columns, _MAX_CHARACTERS)
    held = frame[columns >= 0].head(len(table["genes"]))
    samples = result.obs_names.get_indexer(pd.Index(held.sampleID))
    expected = as_plotted(result, held.expected.to_numpy(float), samples)
    left_out = result.obs_names.isin(result.uns["aberrant"].get("left_out", []))
    return table | {
        "candidatesShare": CANDIDATES_SHARE,
        "samples": samples[:, None],
        "expected": expected,
        "untested": _untested(result),
        "left_out": np.flatnonzero(left_out),
    }


def _untested(result: AnnotatedMatrix) -> dict[str, Any]:
    """A gene without a call is not a normal one if it was never tested."""
    frame = result.uns.get("untested_genes", pd.DataFrame(columns=["geneID", "reason"]))
    return {"genes": columns_of(result, frame.geneID), "reasons": packed_column(frame.reason)}


def shared_states(result: AnnotatedMatrix) -> dict[str, Any]:
    frame = result.uns["shared_states"]
    lists = [f",{names}," for names in frame.samples]
    names = list(enumerate(result.obs_names))
    members = [[number for number, name in names if f",{name}," in each] for each in lists]
    return plain_table(frame, headed("state samples genes up down")) | {"samples": members}


def candidate_results(result: AnnotatedMatrix) -> dict[str, Any]:
    frame = result.uns["candidate_results"]
    frame = frame.iloc[: np.searchsorted(_sizes(frame).cumsum(), _MAX_CHARACTERS / 2)]
    samples = result.obs_names.get_indexer(pd.Index(frame.sampleID))[:, None]
    shown = "sampleID candidate status geneID pValue padjust_candidates zScore l2fc reason warning"
    return plain_table(_with_warnings(frame, result), headed(shown)) | {
        "samples": samples,
        "gene_of_row": columns_of(result, frame.geneID),
        "total": len(result.uns["candidate_results"]),
    }


def combined(result: AnnotatedMatrix) -> dict[str, Any]:
    headings = headed("gene entrez logFC CI.L CI.R P.Value adj.P.Val studies I2 holds")
    columns = np.arange(result.n_vars)
    table = gene_table(result, result.uns["combined"], headings, columns, _MAX_COMBINED)
    return table | {"forest": forest(result, 0)}


def _with_warnings(frame: pd.DataFrame, result: AnnotatedMatrix) -> pd.DataFrame:
    if "suspect_reason" not in result.obs:
        return frame
    return frame.assign(warning=frame.sampleID.map(text(result.obs.suspect_reason)))


def _with_the_runs_cut(near_calls: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
    """The columns that depend on the cut say what ``calls.tsv`` says, wherever the reader cuts."""
    near, called = (each[["geneID", "sampleID"]].astype(str) for each in (near_calls, calls))
    return near_calls.assign(
        aberrant=pd.MultiIndex.from_frame(near).isin(pd.MultiIndex.from_frame(called)),
        AberrantBySample=near.sampleID.map(Counter(called.sampleID)).astype(int),
        AberrantByGene=near.geneID.map(Counter(called.geneID)).astype(int),
    )


def gene_table(
    result: AnnotatedMatrix,
    frame: pd.DataFrame,
    headings: dict[str, str],
    columns: Ints,
    limit: int,
) -> dict[str, Any]:
    """As many of the first rows as fit in `limit` characters.

    The first column names the gene, and `columns` has each row's place in ``X``, or -1.
    """
    # The page has a list of all genes, so these need not be repeated in every row.
    listed = {} if "probe_set" in frame else {str(frame.columns[0]): "names"}
    if "symbol" in frame and "symbol" in result.var:
        listed["symbol"] = "symbols"
    own = frame.drop(columns=list(listed))
    rows = np.flatnonzero(columns >= 0)
    total, rows = len(rows), rows[: int(limit / NUMBER_SIZE / own.shape[1])]
    rows = rows[_sizes(own.iloc[rows]).cumsum() <= limit]
    table = plain_table(own.iloc[rows], headings)
    shown = {*table["headings"], *listed}
    if "symbol" in listed and not _has_content(result.var["symbol"]):
        shown -= {"symbol"}
    packed = table["columns"] | {name: {"of_genes": part} for name, part in listed.items()}
    return {
        "columns": {name: packed[name] for name in frame},
        "headings": {name: heading for name, heading in headings.items() if name in shown},
        "genes": columns[rows],
        "total": total,
        "lists_genes": True,
    }


def _sizes(frame: pd.DataFrame) -> Floats:
    """Each row's size in the page, in characters. A text that occurred before costs nothing."""
    sizes = np.full(len(frame), NUMBER_SIZE * frame.shape[1])
    for _, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        is_new = ~column.duplicated().to_numpy()
        sizes[is_new] += [len(str(cell)) for cell in column[is_new].tolist()]
    return sizes


def _furthest(table: pd.DataFrame) -> Floats:
    """How far from its gene's median each row's most outlying value lies."""
    rows = zip(table["values"], table["median"], strict=True)
    return np.array(
        [max(abs(float(each) - median) for each in values.split(",")) for values, median in rows]
    )


def _sample_table(
    frame: pd.DataFrame, first: str, headings: dict[str, str], order: Ints
) -> dict[str, Any]:
    named = frame.iloc[order].rename_axis(first).reset_index()
    return plain_table(named, headings) | {"samples": order[:, None]}


def plain_table(frame: pd.DataFrame, headings: dict[str, str]) -> dict[str, Any]:
    """A column without content is exported, but not shown."""
    filled = {k: v for k, v in headings.items() if v and k in frame and _has_content(frame[k])}
    return {"columns": {k: packed_column(each) for k, each in frame.items()}, "headings": filled}


def _has_content(column: pd.Series) -> bool:
    return any(cell != "" for cell in column.dropna())
