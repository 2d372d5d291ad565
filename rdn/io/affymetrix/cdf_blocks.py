"""What both CDF formats share: named blocks of cells, which make a `Layout`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rdn.errors import InputError
from rdn.io.affymetrix.contents import Layout, probeset_names

CELL = np.dtype(
    [("atom", "<i4"), ("x", "<i4"), ("y", "<i4"), ("probe_base", "S1"), ("target_base", "S1")]
)
_BASE_NUMBERS = np.full(256, 4, np.uint8)  # Those of complementary bases add up to 3.
_BASE_NUMBERS[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2


def check_expression_design(expression_units: int, units: int) -> None:
    # Genotyping chips carry a few expression units too, as controls.
    if 2 * expression_units <= units:
        raise InputError(
            f"is not an expression layout ({expression_units:,} of {units:,} units are); "
            "genotyping, tiling and resequencing chips are not supported"
        )


def to_layout(
    chip_type: str | None,
    shape: tuple[int, int],
    blocks: list[tuple[str, int]],
    cells: NDArray[Any],
) -> Layout:
    """Join (name, cell count) `blocks` and their `cells`, which have the fields of `CELL`."""
    probeset = np.repeat(np.arange(len(blocks)), np.array([size for _, size in blocks], int))
    probe, target = (_BASE_NUMBERS[cells[f].view(np.uint8)] for f in ("probe_base", "target_base"))
    is_pm = probe + target == 3
    # One key, nearly in order already, sorts much faster than three.
    order = np.argsort((probeset << 33) + 2 * cells["atom"].astype(np.int64) - is_pm, kind="stable")
    atom, x, y = (cells[field][order].astype(np.int32) for field in ("atom", "x", "y"))
    names = probeset_names([name for name, _ in blocks])
    return Layout(chip_type, *shape, names, probeset, atom, x, y, is_pm[order])
