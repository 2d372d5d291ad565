"""A matrix with all that is known of its samples and genes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, TypedDict

import numpy as np
import pandas as pd

from rdn.arrays import Floats

if TYPE_CHECKING:
    from anndata import AnnData


class Contents(TypedDict, total=False):
    """Every key of ``uns``. A result has those of the steps and analyses that made it."""

    # Of any result
    sheet_columns: list[str]  # the columns of ``obs`` that the user gave
    scale: dict[str, str]  # a matrix's ``kind`` of values, and their ``preparation``
    excluded: list[str]  # the samples that the user left out
    notes: list[str]
    findings: list[str]
    study_findings: pd.DataFrame  # the same, by severity, title, text and advice
    left_out: dict[str, str]  # why a search did not run
    # Of a normalization
    rdn: str  # the text of run.json
    log1p: dict[str, int]  # where scanpy looks for the base of the logarithms
    signal_floor: float
    qc_limits: dict[str, Floats]  # each measure's low and high limit; NaN where a side is open
    axes: dict[str, Floats]  # along which the curves in ``obsm`` run
    background: dict[str, Floats]
    spike_ins: pd.DataFrame
    # Of the search for outlier samples: its tree, cut and threshold
    samples: dict[str, Any]
    # Of the comparison
    compare: pd.DataFrame  # compare.tsv, with each gene's ``var_name``
    contrasts: pd.DataFrame
    contrast_groups: pd.DataFrame  # a row for each ``contrast`` and ``sample``, with its ``group``
    comparison: dict[str, Any]  # the settings
    drivers: pd.DataFrame
    gene_sets: pd.DataFrame
    gene_set_members: pd.DataFrame  # a row for each ``set`` and ``var_name``
    # Of combined studies, which stand in the place of samples
    combined: pd.DataFrame  # combined.tsv, with a row for each gene in its order
    combination: dict[str, Any]  # the settings
    # Of the search for outlier genes
    genes: pd.DataFrame
    marker_genes: pd.DataFrame
    gene_settings: dict[str, Any]
    # Of the search for aberrant values; the tables are the files of their names
    aberrant: dict[str, Any]  # the settings
    data: str  # the kind of values
    calls: pd.DataFrame
    near_calls: pd.DataFrame  # the calls at a looser cut
    shared_states: pd.DataFrame
    untested_genes: pd.DataFrame
    candidate_results: pd.DataFrame
    ranked_genes: pd.DataFrame
    q: int
    q_search: dict[str, Any]


@dataclass(eq=False)
class AnnotatedMatrix:
    """The parts of an `AnnData`, under the same names.

    The commands gather their results in this, because importing anndata takes longer than
    writing the report does. Only what Python callers get, or give, is an `AnnData`.
    """

    X: Floats  # (samples, genes)
    obs: pd.DataFrame
    var: pd.DataFrame
    uns: Contents = field(default_factory=Contents)
    obsm: dict[str, Any] = field(default_factory=dict)
    obsp: dict[str, Any] = field(default_factory=dict)
    layers: dict[str, Any] = field(default_factory=dict)
    more_layers: Callable[[], dict[str, Any]] = dict  # They are made only for an `AnnData`.

    @classmethod
    def of(cls, data: Self | AnnData) -> Self:
        """A copy that shares the values of `data`, unless those are sparse."""
        values = data.X.toarray() if hasattr(data.X, "toarray") else np.asarray(data.X)
        parts: list[Any] = [dict(each) for each in (data.uns, data.obsm, data.obsp, data.layers)]
        return cls(values, data.obs.copy(), data.var, *parts)

    def to_anndata(self) -> AnnData:
        from anndata import AnnData

        parts = vars(self) | {"layers": self.layers | self.more_layers()}
        del parts["more_layers"]
        return AnnData(**parts)

    @property
    def obs_names(self) -> pd.Index[str]:
        return self.obs.index

    @property
    def var_names(self) -> pd.Index[str]:
        return self.var.index

    @property
    def n_obs(self) -> int:
        return len(self.obs)

    @property
    def n_vars(self) -> int:
        return len(self.var)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_obs, self.n_vars
