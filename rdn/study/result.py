"""A finished normalization, and its form as an `AnnotatedMatrix`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rdn.arrays import Floats, Ints, Strings
from rdn.chip.genes import Genes
from rdn.compute.passes import Columns
from rdn.io.output_folder import OutputFolder
from rdn.normalization.batch import ArrayInfo
from rdn.normalization.fitting import BatchFit
from rdn.normalization.quality.findings import Judgement, verdict_columns
from rdn.normalization.summary.mas5 import detection_calls

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from rdn.annotated import AnnotatedMatrix

_ARRAY_COLUMNS = (
    "chip_type",
    "scan_date",
    "masked_cells",
    "outlier_cells",
    "garbled_cells",
    "median_intensity",
)
_INTERNAL = ("amplification_test", "fingerprint", "profile", "contrasts", "bright_residuals")


@dataclass(frozen=True)
class Result:
    arrays: Sequence[ArrayInfo]
    fit: BatchFit
    record: dict[str, Any]
    sheet: "DataFrame | None"
    folder: OutputFolder | None
    judgement: Judgement = field(default_factory=lambda: Judgement([]))  # empty until judged

    @cached_property
    def _readings(self) -> Columns:
        """Less those that no array has."""
        readings = self.fit.readings.items()
        return {
            k: each for k, each in readings if each.dtype.kind != "f" or not np.isnan(each).all()
        }

    @cached_property
    def qc(self) -> dict[str, list[Any]]:
        """The columns of ``qc.tsv``."""
        readings = self._readings.items()
        return {
            "array": self.names,
            **{key: [getattr(array, key) for array in self.arrays] for key in _ARRAY_COLUMNS},
            **{k: each.tolist() for k, each in readings if each.ndim == 1 and k != "original"},
            **self.judgement.measures,
            **verdict_columns(self.judgement.verdicts),
        }

    @cached_property
    def matrices(self) -> dict[str, Floats]:
        """The fit's matrices, in memory."""
        return {name: values[:] for name, values in self.fit.matrices.items()}

    @property
    def detection_calls(self) -> Strings | None:
        """MAS5's P, M and A."""
        is_mas5 = self.fit.model.plan.summary.detection == "mismatches"
        return detection_calls(self.fit.matrices["detection"][:]) if is_mas5 else None

    @property
    def genes(self) -> Genes | None:
        return self.fit.model.genes

    @property
    def names(self) -> list[str]:
        return [array.name for array in self.arrays]

    @cached_property
    def probesets(self) -> list[str]:
        return self.fit.model.chip.probesets.tolist()

    @cached_property
    def representatives(self) -> tuple[Strings, Ints]:
        assert self.genes is not None
        typical = self.fit.model.typical
        return self.genes.representatives(typical.mean_expression, self.fit.model.chip.is_control)

    @property
    def gene_columns(self) -> dict[str, list[Any]]:
        """The columns of ``probe_set_annotation.tsv``."""
        chip, columns = self.fit.model.chip, {}
        if self.genes:
            chosen = np.isin(np.arange(len(self.probesets)), self.representatives[1]).tolist()
            columns = {
                "symbol": self.genes.symbol,
                "entrez": self.genes.entrez,
                "represents_gene": chosen,
            }
        return columns | {"type": chip.probeset_type.tolist(), "control": chip.is_control.tolist()}

    @cached_property
    def sheet_columns(self) -> dict[str, "Series"]:
        """The sheet's columns, under names that ``qc.tsv`` does not use and .h5ad allows."""
        columns: dict[str, Series] = {}
        for label, column in () if self.sheet is None else self.sheet.items():
            name = str(label).replace("/", "_")
            while name in self.qc or name in columns or name == "_index":
                name += "_sheet"
            columns[name] = column
        return columns

    def annotated(self) -> "AnnotatedMatrix":
        import pandas as pd

        from rdn.annotated import AnnotatedMatrix, Contents
        from rdn.io.tables.columns import with_numbers

        chip, probes = self.fit.model.chip, self.fit.model.probes
        assert probes is not None
        first = chip.starts[:-1]
        sets: dict[str, Any] = {
            **self.gene_columns,
            "probes": np.diff(chip.starts),
            "probes_kept": np.add.reduceat(probes.kept, first),
            "probes_with_sequence": np.add.reduceat(chip.has_sequence, first),
            "converged": probes.converged,
        }
        layers: dict[str, Any] = {
            name: np.ascontiguousarray(values) for name, values in self.matrices.items()
        }
        if (calls := self.detection_calls) is not None:
            layers["detection_calls"] = calls
        obs = pd.DataFrame(self.qc).fillna({"scan_date": ""}).set_index("array")
        for name, column in self.sheet_columns.items():
            obs[name] = with_numbers(column)
        obsm = {
            k: each for k, each in self._readings.items() if each.ndim > 1 and k not in _INTERNAL
        }
        uns: Contents = {
            "rdn": json.dumps(self.record),  # As text, because .h5ad cannot hold lists of records.
            "sheet_columns": list(self.sheet_columns),
            "log1p": {"base": 2},
        }
        if signal := self.fit.model.signal:
            uns["signal_floor"] = signal.floor
        return AnnotatedMatrix(
            layers.pop("expression"),
            layers=layers,
            obs=obs,
            var=pd.DataFrame(sets, index=pd.Index(chip.probesets.tolist(), name="probe_set")),
            obsm=obsm,
            uns=uns,
        )
