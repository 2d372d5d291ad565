"""CDF, text."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rdn.errors import InputError
from rdn.io.affymetrix import cdf_blocks
from rdn.io.affymetrix.contents import MAX_HEADER, MAX_PROBES, Layout
from rdn.io.affymetrix.headers import integer_field, parse_fields, shape_field

_EXPRESSION = 3
_BASES = "ACGT"
_COLUMNS = (b"ATOM", b"X", b"Y", b"PBASE", b"TBASE")  # In the order of `cdf_blocks.CELL`.
_CELL_LABEL = re.compile(rb"\nCell\d+=")
_TITLE = re.compile(rb"(?:(?P<chip>Chip)|(?P<unit>Unit\d++)|(?P<block>Unit\d++_Block\d++))\]")


def parse(data: bytes) -> Layout:
    chip: dict[str, str] = {}
    units = expression_units = missing_blocks = 0
    is_expression = False
    blocks: list[tuple[str, int]] = []
    headers, cells = set[bytes](), list[bytes]()
    for section in (data if b"\n" in data else data.replace(b"\r", b"\n")).split(b"\n["):
        kind = (title := _TITLE.match(section)) and title.lastgroup
        if kind == "chip":
            chip = parse_fields(section)
        elif kind == "unit":
            fields = parse_fields(section)
            is_expression = integer_field(fields, "UnitType") == _EXPRESSION
            units += 1
            expression_units += is_expression
            missing_blocks += is_expression * integer_field(fields, "NumberBlocks")
        elif kind == "block" and is_expression:
            missing_blocks -= 1
            head, _, table = section.partition(b"\nCellHeader=")
            fields = parse_fields(head)
            name, size = fields.get("name", ""), integer_field(fields, "NumCells")
            header, *lines = _CELL_LABEL.split(table, min(size + 1, MAX_PROBES))
            if len(lines) != size or len(header) > MAX_HEADER:
                raise InputError(f"truncated or corrupt: probe set {name[:200]} lacks cells")
            blocks.append((name, size))
            headers.add(header.rstrip())
            cells += lines
    shape = shape_field(chip)
    cdf_blocks.check_expression_design(expression_units, units)
    if units != integer_field(chip, "NumberOfUnits") or missing_blocks or not cells:
        raise InputError(f"truncated or corrupt: it lacks some of {chip['numberofunits']} units")
    names = headers.pop().upper().split()
    if headers or not set(_COLUMNS) <= set(names):
        raise InputError("corrupt: its CellHeaders differ, or lack X, Y, PBASE, TBASE or ATOM")
    return cdf_blocks.to_layout(chip.get("name") or None, shape, blocks, _parse_cells(names, cells))


def _parse_cells(names: list[bytes], lines: list[bytes]) -> NDArray[Any]:
    try:
        return np.loadtxt(
            (line.rstrip(b"\r\n") or b"?" for line in lines),  # An empty line would be skipped.
            cdf_blocks.CELL,
            delimiter="\t",
            comments=None,
            usecols=[names.index(column) for column in _COLUMNS],
            encoding="latin-1",
            ndmin=1,
        )
    except ValueError as error:
        raise InputError(f"truncated or corrupt: a cell line is unreadable ({error})") from None


def serialize(layout: Layout) -> bytes:
    units = len(layout.probesets)
    lines = [
        f"[CDF]\nVersion=GC3.0\n\n[Chip]\nName={layout.chip_type or ''}",
        f"Rows={layout.rows}\nCols={layout.cols}\nNumberOfUnits={units}\nMaxUnit={units}",
        "NumQCUnits=0\nChipReference=",
    ]
    # The bases only mark the perfect matches, but R's makecdfenv needs all four to occur.
    turn = (layout.probeset + layout.atom) % 4
    table = np.c_[layout.atom, layout.x, layout.y, np.where(layout.is_pm, 3 - turn, turn), turn]
    sets = np.split(table, np.searchsorted(layout.probeset, np.arange(1, units)))
    for unit, (name, cells) in enumerate(zip(layout.probesets, sets, strict=True), start=1):
        atoms = len(np.unique(cells[:, 0]))
        sizes = f"NumAtoms={atoms}\nNumCells={len(cells)}"
        lines += [
            f"\n[Unit{unit}]\nName=NONE\nDirection=2\n{sizes}\nUnitNumber={unit}",
            f"UnitType={_EXPRESSION}\nNumberBlocks=1",
            f"\n[Unit{unit}_Block1]\nName={name}\nBlockNumber=1\n{sizes}",
            f"StartPosition=0\nStopPosition={atoms - 1}",
            "CellHeader=X\tY\tPROBE\tFEAT\tQUAL\tEXPOS\tPOS\tCBASE\tPBASE\tTBASE\tATOM\tINDEX"
            "\tCODONIND\tCODON\tREGIONTYPE\tREGION",
        ]
        for number, (atom, x, y, probe, target) in enumerate(cells.tolist(), start=1):
            bases = f"{_BASES[target]}\t{_BASES[probe]}\t{_BASES[target]}"
            lines.append(
                f"Cell{number}={x}\t{y}\tN\tcontrol\t{name}\t{atom}\t13\t{bases}\t{atom}"
                f"\t{y * layout.cols + x}\t-1\t-1\t99\t"
            )
    return "\n".join([*lines, ""]).replace("\n", "\r\n").encode("latin-1")
