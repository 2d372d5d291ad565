"""Bringing an older ``model.rdn`` to the present format. Nothing else knows of those.

Formats 1 and 2 named only a method, so what each method then meant is written out here.
"""

from typing import Any

import numpy as np

from rdn.chip import Chip
from rdn.chip.probeset_types import probeset_types
from rdn.io.bundle import flatten, group
from rdn.normalization.quality.peers import Peers

_PUBLISHED = ("scaling", "background", "hybridization", "amplification", "quantile", "location")
_STEPS = {
    "rdn": (*_PUBLISHED, "local-response", "motifs", "weighting", "backscaling"),
    "paper": (*_PUBLISHED, "probe-removal", "backscaling"),
    "rma": ("background", "quantile"),
}


def migrate(content: dict[str, Any]) -> dict[str, Any]:
    if "plan" not in content:
        content = _to_format_3(content)
    if "format" not in content:
        content["plan"]["stages"] = list(map(_stage_of_format_4, content["plan"]["stages"]))
        content["plan"]["cells_once"] = False
    return content


def _stage_of_format_4(stage: dict[str, Any]) -> dict[str, Any]:
    changes: dict[str, dict[str, Any]] = {
        "local response": {"correction": "local_response"},
        "rma background": {"correction": "rma_background", "reference": None},
        "rma quantile": {"correction": "quantile", "reference": "mean quantiles"},
    }
    return stage | changes.get(stage["correction"], {})


def _to_format_3(content: dict[str, Any]) -> dict[str, Any]:
    added = {
        "plan": _plan(content),
        "chip/probeset_type": probeset_types(content["chip/probesets"]),
    }
    content = _unknown_batch(content) | content | added
    return content | _peers(content)


def _peers(content: dict[str, Any]) -> dict[str, Any]:
    """The median array stands in for the batch, with the limit on noise that format 2 kept."""
    raw = content.get("references/raw", content.get("references/hybridization"))
    if raw is None:
        return {}
    _, noise_limit = content.get("limits/residual_noise", (None, np.nan))
    peer = Peers.of_reference(raw, Chip(**group(content, "chip")), noise_limit)
    return {"references/raw": raw} | flatten("peers", peer)


def _unknown_batch(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept nothing of its batch's results. Its last reference array tells brightness."""
    starts = content["chip/starts"]
    unknown = np.full(len(starts) - 1, np.nan, np.float32)
    typical = dict.fromkeys(("expression", "mean_expression", "stderr", "dispersion"), unknown)
    if (reference := content.get("references/summary")) is not None:
        typical["mean_expression"] = np.add.reduceat(np.log2(reference), starts[:-1]) / np.diff(
            starts
        )
    return {f"typical/{name}": values for name, values in typical.items()}


def _plan(content: dict[str, Any]) -> dict[str, Any]:
    method, accuracy = content["settings/method"], content["settings/accuracy"]
    reasons = {}
    if not content["chip/to_three_prime"].any():
        reasons["amplification"] = "the chip files give no positions of probes on transcripts"
    if not content["chip/has_sequence"].any():
        reasons["motifs"] = "the chip files give no probe sequences"
    reasons |= dict.fromkeys(content["settings/without"], "switched off")
    if accuracy:
        reasons["backscaling"] = "switched off"
    steps = [step for step in _STEPS[method] if step not in reasons]
    is_rdn, is_rma = method == "rdn", method == "rma"

    terms = {term: term in steps for term in ("hybridization", "amplification")}
    stages: list[tuple[bool, str, str, dict[str, bool]]] = [
        (is_rma and "background" in steps, "rma background", "rma background", {}),
        (any(terms.values()), "hybridization", "hybridization", terms | {"free_levels": False}),
        ("quantile" in steps, "quantile", "rma quantile" if is_rma else "quantile", {}),
        (
            "location" in steps,
            "location",
            "location",
            {"blemishes_only": "local-response" in steps, "coarse": False},
        ),
        ("location" in steps and "quantile" in steps, "final quantile", "quantile", {}),
        ("local-response" in steps, "local response", "local response", {"local_only": False}),
        ("motifs" in steps, "motifs", "motifs", {}),
    ]
    has_background = "background" in steps and not is_rma
    return {
        "steps": steps,
        "left_out": {step: reasons[step] for step in _STEPS[method] if step in reasons},
        "merge_copies": is_rdn,
        "scaling": "scaling" in steps,
        "background": {"eta": 1.0 if accuracy else 10.0, "stable": is_rdn}
        if has_background
        else None,
        "stages": [
            {"round": name, "correction": correction, "settings": settings}
            for runs, name, correction, settings in stages
            if runs
        ],
        "summary": {
            "fit": "median polish" if is_rma else "huber",
            "weighting": "weighting" in steps,
            "probe_removal": "probe-removal" in steps,
            "backscaling": "backscaling" in steps,
            "stable_background": is_rdn,
            "trusted_background": 0.4 if {"weighting", "backscaling"} <= set(steps) else 1.0,
            "tolerance": 2e-4,
            "errors": is_rdn,
            "transcript_noise": 0.04 if is_rdn else 0.0,
            "own_dispersion": "typical/dispersion" not in content,
            "detection": "batch" if is_rdn and has_background else None,
        },
    }
