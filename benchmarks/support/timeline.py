"""Where a command's time goes: stretch by stretch, and under Python's lock.

Run as a program, this module is the command ``rdn``, and notes when each pass starts and ends.
"""

import atexit
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.support.timing import time_once

_SHORTEST = 0.02  # seconds. Shorter gaps between passes count with the pass that follows.
_SAMPLES_A_SECOND = 200
_LOADING = ("<module> (", "import_module (", "load_overload (")


def stretches(arguments: list[object], out: Path) -> list[tuple[str, float, float]]:
    """The name, wall time and CPU time of each stretch of ``rdn`` with these `arguments`."""
    shutil.rmtree(out, ignore_errors=True)
    with tempfile.NamedTemporaryFile() as file:
        start = time.monotonic()
        whole = time_once([sys.executable, "-m", __name__, file.name, *arguments])
        marks = [
            *json.load(file),
            ("all that follows the last pass", start + whole.wall, whole.cpu),
        ]
    found, wall_before, cpu_before = [], start, 0.0
    for name, wall, cpu in marks:
        if wall - wall_before >= _SHORTEST or not name.startswith("before "):
            found.append((name, wall - wall_before, cpu - cpu_before))
            wall_before, cpu_before = wall, cpu
    return found


def lock_shares(command: list[object], out: Path) -> tuple[float, float]:
    """The share of a lone worker's time under the lock: in all, and apart from loading code."""

    def samples(*options: str) -> tuple[int, int]:
        shutil.rmtree(out, ignore_errors=True)
        with tempfile.TemporaryDirectory() as folder:
            record = Path(folder, "stacks")
            spy = ["py-spy", "record", "-f", "raw", "-r", _SAMPLES_A_SECOND, "-o", record, *options]
            time_once([*spy, "--", *command, "--threads", 1])
            lines = [line for line in record.read_text().splitlines() if "_worker (" in line]
        working = [line for line in lines if not any(frame in line for frame in _LOADING)]
        return _count(lines), _count(working)

    (locked, locked_working), (every, working) = samples("--gil"), samples()
    return locked / every, locked_working / working


def _count(stacks: list[str]) -> int:
    return sum(int(stack.rpartition(" ")[2]) for stack in stacks)


def _run_with_marks(record: Path) -> None:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # As rdn does before it loads numpy.
    from rdn.cli import main
    from rdn.compute.workspace import Workspace

    marks, step = [], Workspace.step

    def marked_step(space: Workspace, name: str, *arguments: Any, **options: Any) -> Any:
        marks.append((f"before {name}", time.monotonic(), time.process_time()))
        results = step(space, name, *arguments, **options)
        marks.append((name, time.monotonic(), time.process_time()))
        return results

    Workspace.step = marked_step  # type: ignore[method-assign, assignment]
    atexit.register(lambda: record.write_text(json.dumps(marks)))
    main()


if __name__ == "__main__":
    _run_with_marks(Path(sys.argv.pop(1)))
