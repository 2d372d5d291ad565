"""CEL version 3: text."""

import re

import numpy as np

from rdn.arrays import Bytes, Floats
from rdn.errors import InputError
from rdn.io.affymetrix import headers
from rdn.io.affymetrix.contents import MAX_INTENSITY, Cel, CelHeader
from rdn.io.affymetrix.formats import HEAD_BYTES
from rdn.kernels import kernel

_SECTION = re.compile(rb"\[(\w+)\]\s+NumberCells=(\d{1,10})\s+CellHeader=([^\r\n]*)\s*")
_SHORTEST_LINE = len("0 0 0\n")
_MAX_SECTIONS = 16  # Three follow the intensities.
_CELLS_PER_GARBLED = 10_000  # A file may lose 0.01% of its cells.
_UNREAD, _DISPUTED = -1.0, -2.0  # No line gave this cell; several did.
_NO_FAULT, _MALFORMED, _OUTSIDE, _TOO_BRIGHT, _REPEATED = range(5)
_FAULTS = {
    _MALFORMED: "is not a row of numbers",
    _OUTSIDE: "names a cell outside the chip",
    _TOO_BRIGHT: "has an impossible intensity",
    _REPEATED: "repeats a cell",
}
_ROW_BYTES = b"0123456789. \t\r\n"
_TAB, _LF, _CR, _SPACE, _POINT, _ZERO, _NINE = b"\t\n\r .09"


def parse_header(data: bytes) -> CelHeader:
    return headers.cel_header(data[: _intensity_section(data).start()])


def _intensity_section(data: bytes) -> re.Match[bytes]:
    section = _SECTION.search(data, 0, 4 * HEAD_BYTES)
    if not section or section[1] != b"INTENSITY":
        raise InputError("truncated or corrupt: no [INTENSITY] section")
    return section


def parse(data: bytes) -> Cel:
    header, section = parse_header(data), _intensity_section(data)
    rows, cols = header.shape
    if int(section[2]) != rows * cols:
        raise InputError(f"corrupt: states {int(section[2]):,} cells on a {cols} x {rows} chip")
    columns = section[3].upper().split()
    if columns[:3] != [b"X", b"Y", b"MEAN"]:
        raise InputError("corrupt: the intensity columns do not begin with X, Y and MEAN")
    intensities, garbled, end = _read_cells(data, section.end(), (rows, cols), len(columns))
    flagged = _count_flagged(data[end:], rows * cols // _CELLS_PER_GARBLED)
    return Cel(
        intensities,
        chip_type=header.chip_type,
        scan_date=header.scan_date,
        masked=flagged.get(b"MASKS", 0),
        outliers=flagged.get(b"OUTLIERS", 0),
        garbled=garbled,
    )


def _read_cells(
    data: bytes, start: int, shape: tuple[int, int], columns: int
) -> tuple[Floats, int, int]:
    """The intensities, how many of them are missing, and where their section ends.

    A cell counts only if exactly one line names it, and all of that line is well formed.
    """
    cells = shape[0] * shape[1]
    truncated = InputError(f"truncated: it ends before the last of its {cells:,} cells")
    bracket = data.find(b"[", start)  # Far quicker than the pattern, over millions of lines.
    following = _SECTION.search(data, bracket) if bracket >= 0 else None
    stop = following.start() if following else len(data)
    whole_lines = max(data.rfind(b"\n", 0, stop), data.rfind(b"\r", start, stop)) + 1
    if whole_lines - start < cells * _SHORTEST_LINE:
        raise truncated
    intensities = np.full(shape, _UNREAD, np.float32)
    text = np.frombuffer(data, np.uint8, whole_lines)
    faults, first_fault, position, end = _parse_cells(text, start, columns, intensities)
    missing = intensities < 0
    garbled, allowed = int(np.count_nonzero(missing)), cells // _CELLS_PER_GARBLED
    if (garbled and not faults) or (missing[-1, -1] and not following):
        raise truncated
    if garbled > allowed or faults > 2 * allowed:  # A stray line break makes two faulty lines.
        line = data[position : position + 60].splitlines()[0].decode("latin-1")
        number = _count_lines(data[: position + 1])
        raise InputError(
            f"corrupt: line {number:,} {_FAULTS[first_fault]}: {line!a}. Faulty lines: {faults:,}; "
            f"unreadable cells: {garbled:,}, where this chip may lose {allowed:,}"
        )
    intensities[missing] = np.nan
    return intensities, garbled, stop if following else end


@kernel
def _parse_cells(
    text: Bytes, start: int, columns: int, intensities: Floats
) -> tuple[int, int, int, int]:
    """Fill `intensities`, which starts as `_UNREAD`.

    Returns the number of faulty lines, the first one's fault and position, and the end of the last
    good line. `text` must end with a line break: no inner loop passes one, so they stay in bounds.
    """
    rows, cols = intensities.shape
    one = np.uint64(1)  # Unsigned indices spare numba a wrap-around test on every byte.
    at, end = np.uint64(start), np.uint64(len(text))
    faults, first_fault, first_faulty_line, last_good_end = 0, _NO_FAULT, at, at
    while at < end:
        line, fault = at, _NO_FAULT
        x = y = mean = 0.0
        for column in range(columns):
            while text[at] == _SPACE or text[at] == _TAB:
                at += one
            first, digits, divisor = at, 0, 1.0
            while _ZERO <= text[at] <= _NINE:
                digits = 10 * digits + (text[at] - _ZERO)
                at += one
            if at == first or at - first > 9:
                fault = _MALFORMED
                break
            if column >= 2 and text[at] == _POINT:
                at += one
                while _ZERO <= text[at] <= _NINE:
                    if divisor < 1e8:
                        digits = 10 * digits + (text[at] - _ZERO)
                        divisor *= 10
                    at += one
            if column == 0:
                x = digits
            elif column == 1:
                y = digits
            elif column == 2:
                mean = digits / divisor
        while text[at] != _CR and text[at] != _LF:
            if text[at] != _SPACE and text[at] != _TAB:
                fault = _MALFORMED
            at += one
        while at < end and (text[at] == _CR or text[at] == _LF):
            at += one
        if fault:
            if _is_blank(text[line:at]):
                continue
        elif x >= cols or y >= rows:
            fault = _OUTSIDE
        elif mean > MAX_INTENSITY:
            fault = _TOO_BRIGHT
        elif intensities[int(y), int(x)] != _UNREAD:
            intensities[int(y), int(x)] = _DISPUTED
            fault = _REPEATED
        else:
            intensities[int(y), int(x)] = mean
            last_good_end = at
            continue
        if not faults:
            first_fault, first_faulty_line = fault, line
        faults += 1
    return faults, first_fault, int(first_faulty_line), int(last_good_end)


@kernel
def _is_blank(line: Bytes) -> bool:
    for byte in line:
        if byte != _SPACE and byte != _TAB and byte != _CR and byte != _LF:
            return False
    return True


def _count_lines(text: bytes) -> int:
    """The lines of a text that does not end with a line break."""
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n") + bool(text)


def _count_flagged(tail: bytes, allowed: int) -> dict[bytes, int]:
    """The sizes of the sections that follow the intensities, each checked against its rows.

    No value depends on those rows, so `allowed` garbled bytes among them cost nothing.
    """
    before, *parts = _SECTION.split(tail.rstrip(b"\0\x1a"), _MAX_SECTIONS)
    if before.strip():
        raise InputError("truncated or corrupt: unexpected text after the last cell")
    counts = {}
    for name, stated, body in zip(parts[0::4], parts[1::4], parts[3::4], strict=True):
        counts[name] = int(stated)
        surplus = _count_lines(body.strip()) - counts[name]
        cut_short = name == parts[-4] and (surplus < 0 or b"[" in body)
        if cut_short or max(abs(surplus), len(body.translate(None, _ROW_BYTES))) > allowed:
            raise InputError(f"truncated or corrupt: in or after its [{name.decode()}] section")
    return counts


def serialize(cel: Cel) -> bytes:
    lines = [
        f"[INTENSITY]\nNumberCells={cel.intensities.size}\nCellHeader=X\tY\tMEAN\tSTDV\tNPIXELS"
    ]
    for y, row in enumerate(cel.intensities.tolist()):
        lines += [f"{x:3}\t{y:3}\t{mean:.1f}\t{mean / 7:.1f}\t 25" for x, mean in enumerate(row)]
    lines += [f"\n[{name}]\nNumberCells=0\nCellHeader=X\tY" for name in ("MASKS", "OUTLIERS")]
    lines.append("\n[MODIFIED]\nNumberCells=0\nCellHeader=X\tY\tORIGMEAN\n")
    head = b"[CEL]\nVersion=3\n\n[HEADER]\n" + headers.format_cel_header(cel)
    return (head + b"\n" + "\n".join(lines).encode()).replace(b"\n", b"\r\n")
