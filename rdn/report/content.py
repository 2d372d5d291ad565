"""Gathering findings in one `AnnotatedMatrix`, from which the report and all its figures are drawn.

`Contents` declares its parts. Each is optional: a matrix alone has no probe-level evidence.
"""

import os
from collections.abc import Container, Sequence
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rdn.annotated import AnnotatedMatrix
from rdn.arrays import Floats
from rdn.errors import in_words
from rdn.io.tables.columns import with_numbers
from rdn.normalization.quality.findings import StudyFinding, verdict_columns
from rdn.plots.parts import judged_by_class
from rdn.structure.dataset import Dataset
from rdn.structure.describe import Structure

if TYPE_CHECKING:
    from rdn.outliers.aberrant.calls import Findings
    from rdn.outliers.samples.find import SampleOutliers

NEAR_CALL = 0.5  # The adjusted p-value up to which a reader of the report can loosen the cut.
SAMPLE_COLUMNS = [  # of samples.tsv, after the sample's name
    *("flag", "silhouette", "class", "fits_class", "outlier_score", "mislabel_probability"),
    *("cluster", "cluster_silhouette", "swapped_with", "copy_of"),
]
_MAX_NAMED = 3


def from_dataset(data: Dataset, structure: Structure) -> AnnotatedMatrix:
    """The values as they were tested, with all that is known of their samples and genes."""
    result = from_matrix(data.values, data.original.index.tolist(), known_of_samples(data))
    result.uns["sheet_columns"] = result.obs.columns[: data.sheet.shape[1]].tolist()
    result.uns["scale"] = {"kind": data.kind, "preparation": data.preparation}
    result.uns["excluded"] = data.excluded
    if any(data.classes.labels):
        result.obs["class"] = data.classes.labels
    if data.verdicts or not structure.taking_part().all():
        for name, column in verdict_columns(structure.verdicts).items():
            result.obs[name] = column
    result.var = result.var.join(data.genes.set_axis(result.var_names))
    return result


def known_of_samples(data: Dataset) -> pd.DataFrame:
    """The sheet, and then what rdn measured."""
    sheet = sheet_beside(data.sheet, data.names, data.qc.columns)
    return sheet.apply(with_numbers).join(data.qc)


def from_matrix(values: Floats, genes: list[str], obs: pd.DataFrame) -> AnnotatedMatrix:
    """`values` is (samples, genes)."""
    # Names of genes may repeat, which an AnnData's index must not.
    var = pd.DataFrame({"name": genes}, list(map(str, range(1, len(genes) + 1))))
    result = AnnotatedMatrix(np.asarray(values, np.float32), obs=obs, var=var)
    result.uns["sheet_columns"] = obs.columns.tolist()
    return result


def sheet_beside(sheet: pd.DataFrame, samples: list[str], own: Container[str]) -> pd.DataFrame:
    """For ``obs``, whose `own` columns keep their names."""
    return sheet.set_axis(samples).rename(columns=lambda k: f"{k}_sheet" if k in own else k)


def of_aberrant(
    given: pd.DataFrame, sheet: pd.DataFrame, found: "Findings", tables: dict[str, pd.DataFrame]
) -> AnnotatedMatrix:
    """With the untested genes of the (genes, samples) matrix that was `given`, too.

    Only counts are tested as they are given, so other genes that were not tested have no values.
    """
    observed, untested = found.scored.observed, tables["untested_genes"]
    others = given.loc[untested.geneID, sheet.index].to_numpy() * (
        1 if observed.is_counts else np.nan
    )
    values = np.concatenate([observed.values, others], dtype=np.float32).T
    result = from_matrix(values, [*found.genes, *untested.geneID], sheet)
    if found.symbols is not None:
        result.var["symbol"] = [*found.symbols, *untested.symbol]
    add_aberrant(result, found, tables)
    return result


def title_of(paths: Sequence[Path]) -> str:
    """The names of a few files or folders, or else that of the folder that holds them all."""
    paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    # A folder called "cel" says nothing of the study.
    paths = [path.parent if path.name.lower() in ("cel", "cels") else path for path in paths]
    if 0 < len(paths) <= _MAX_NAMED:
        return in_words(dict.fromkeys(path.name or "Expression study" for path in paths))
    names = zip(*(path.parts for path in paths), strict=False)
    shared = list(takewhile(lambda level: len(set(level)) == 1, names))
    return shared[-1][0] if len(shared) > 1 else "Expression study"


def add_findings(result: AnnotatedMatrix, findings: Sequence[StudyFinding]) -> None:
    result.uns["findings"] = list(map(str, findings))
    parts = ["severity", "title", "text", "advice", "command"]
    rows = [[str(getattr(finding, part)) for part in parts] for finding in findings]
    result.uns["study_findings"] = pd.DataFrame(rows, columns=parts, dtype=str)


def add_samples(
    result: AnnotatedMatrix, found: "SampleOutliers", threshold: float, rule: str = "auto"
) -> None:
    own = {name: f"{name}_sheet" for name in found.table.columns if name != "class"}
    result.obs = result.obs.rename(columns=own)
    result.uns["sheet_columns"] = [own.get(name, name) for name in result.uns["sheet_columns"]]
    for name, column in found.table.items():
        if name != "class" or (column != "").any():
            result.obs[name] = column.to_numpy()
    result.obsp["distances"] = found.distances
    cut = np.nan if found.cut_height is None else found.cut_height
    result.uns["samples"] = {
        "tree": found.tree,
        "cut_height": cut,
        "threshold": threshold,
        "rule": rule,
    }
    result.uns["samples"]["by_class"] = judged_by_class(result)


def add_aberrant(
    result: AnnotatedMatrix, found: "Findings", tables: dict[str, pd.DataFrame]
) -> None:
    """`tables` has the calls and what goes with them, by their keys in ``uns``."""
    result.uns.update(tables)  # type: ignore[typeddict-item]
    result.uns["near_calls"] = found.calls_at(max(found.options.alpha, NEAR_CALL), min_z=0)
    reasons = pd.Series(
        [why.value if why else "" for why in found.suspicions], found.scored.samples
    )
    result.obs["suspect_reason"] = reasons.reindex(result.obs_names, fill_value="")
    if found.scored.observed.is_counts:
        result.obs["sizeFactor"] = found.scored.observed.size
    result.uns["aberrant"] = aberrant_settings(found, len(tables["untested_genes"]))
    result.uns["aberrant"]["left_out"] = result.obs_names.difference(reasons.index).tolist()


def aberrant_settings(found: "Findings", untested: int) -> dict[str, object]:
    fit = found.scored.fit
    return {
        "alpha": found.options.alpha,
        "min_z": found.options.min_z,
        "data": fit.preparation.kind,
        "method": fit.method,
        "groups": len(fit.groups),
        "fold_change_scale": found.fold_change_scale,
        "genes_given": len(found.genes) + untested,
        "genes_tested": len(found.genes),
        "is_shifted": fit.preparation.kind == "log" and len(fit.preparation.reference) > 0,
        "covariates": list(fit.preparation.covariates),
        "samples_outside_fit": int((~found.scored.in_fit).sum()),
    }
