"""A cohort's fit as a file, against which new samples are scored."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from rdn.errors import InputError, blaming
from rdn.io.bundle import flatten, group, read_bundle, write_bundle
from rdn.outliers.aberrant.autoencoder import AutoencoderFit
from rdn.outliers.aberrant.conditional import ConditionalFit
from rdn.outliers.aberrant.covariance import SampleCovariance
from rdn.outliers.aberrant.fit import CohortFit, GroupFit
from rdn.outliers.aberrant.gene_spread import GeneSpread
from rdn.outliers.aberrant.gene_summary import GeneSummary
from rdn.outliers.aberrant.preparation import Preparation
from rdn.outliers.level_noise import NO_TAILS, NO_TREND, NoiseTrend
from rdn.paths import StrPath

FORMAT_VERSION = 3
KIND = "aberrant expression fit"
_CONDITIONAL_PARTS = {"covariance": SampleCovariance, "spread": GeneSpread, "trend": NoiseTrend}


def save_fit(fit: CohortFit, path: StrPath) -> None:
    content = {"method": fit.method, "groups": len(fit.groups)}
    content |= flatten("preparation", fit.preparation)
    for number, each in enumerate(fit.groups):
        content |= {f"{number}/centre": each.centre} | flatten(f"{number}/summary", each.summary)
        content |= flatten(f"{number}/model", each.model)
        for part in _CONDITIONAL_PARTS if fit.method == "conditional" else ():
            content.update(flatten(f"{number}/{part}", content.pop(f"{number}/model/{part}")))
    with blaming(path):
        write_bundle(path, content, kind=KIND, version=FORMAT_VERSION)
        Path(path).chmod(0o600)  # It holds patients' expression values.


def load_fit(path: StrPath) -> CohortFit:
    with blaming(path):
        content = read_bundle(path, kind=KIND, version=FORMAT_VERSION)
        try:
            content = content if "groups" in content else _from_format_1(content)
            groups = [
                _group_fit(group(content, str(number)), content["method"])
                for number in range(content["groups"])
            ]
            return CohortFit(Preparation(**group(content, "preparation")), groups)
        except (KeyError, TypeError) as error:
            raise InputError(f"is damaged ({error})") from None


def _group_fit(content: dict[str, Any], method: str) -> GroupFit:
    given = group(content, "model")
    if method == "conditional":
        given |= {name: part(**group(content, name)) for name, part in _CONDITIONAL_PARTS.items()}
    model = ConditionalFit(**given) if method == "conditional" else AutoencoderFit(**given)
    return GroupFit(content["centre"], model, GeneSummary(**group(content, "summary")))


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """A fit of format 1 has one group and one stratum, and later adjustments have no effect."""
    preparation, model = group(old, "recipe"), group(old, "model")
    genes, no_signal = len(preparation["genes"]), np.zeros(0)
    parts: dict[str, dict[str, Any]] = {
        "preparation": preparation | {"untested": {}, "offset": 1.0},
        "0": {"centre": np.zeros(genes)},
        "0/summary": group(old, "summary")
        | {"signal_intercept": no_signal, "signal_slope": no_signal},
        "0/model": model,
    }
    if old["method"] == "conditional":
        zeros = np.zeros((genes, 1))
        model |= {
            "stratum": np.zeros(genes, np.intp),
            "gene_weights": 1 / (model["total"].T * genes),
            "ridge": np.array([model["ridge"]]),
            "precision": model["precision"][None],
            "own_weight": zeros,
            "prior": zeros,
            "prior_freedom": 0.0,
            "usual_noise": zeros,
            "toward_total": 0.15,
            "skew_weight": 0.15,
            "max_pull": np.inf,
            "tails": NO_TAILS,
            **vars(NO_TREND),
        }
        for name, kind in _CONDITIONAL_PARTS.items():
            parts[f"0/{name}"] = {each.name: model.pop(each.name) for each in fields(kind)}
    flat = {f"{name}/{key}": value for name, part in parts.items() for key, value in part.items()}
    return flat | {"method": old["method"], "groups": 1}
