"""Running independent pieces of work on threads, with progress bars."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from rdn.errors import InputError

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Workers:
    """Schedules work. Pieces are cut without regard to the thread count, so results ignore it."""

    def __init__(
        self, pool: ThreadPoolExecutor | None = None, bars: "Progress | None" = None, count: int = 1
    ):
        self._pool, self.bars = pool, bars
        self.count = self.sharing_memory = count

    def map(
        self,
        function: Callable[[Item], Outcome],
        items: Sequence[Item],
        *,
        label: str | None = None,
    ) -> list[Outcome]:
        """Apply `function` to each item, in order; a `label` gets a progress bar."""
        results = self._results(function, items)
        if not (self.bars and label):
            return list(results)
        task = self.bars.add_task(label, total=len(items))
        done = []
        for result in results:
            done.append(result)
            self.bars.advance(task)
        return done

    def start(self, job: Callable[[], Outcome]) -> Future[Outcome]:
        """Do `job` in this process: on one of the threads if there are any, and else at once."""
        if self._pool:
            return self._pool.submit(job)
        done: Future[Outcome] = Future()
        done.set_result(job())
        return done

    def _results(
        self, function: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[Outcome]:
        return self._pool.map(function, items) if self._pool else map(function, items)

    def check_shared(self, folder: Path) -> None:
        """Refuse a folder that some worker cannot reach. Threads all can."""


SERIAL = Workers()


def thread_count(threads: int | None) -> int:
    """By default, one for each core that this process may use."""
    if threads is None:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return len(usable) if usable else os.cpu_count() or 1
    if threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    return threads


@contextmanager
def start_workers(threads: int | None = None, *, progress: bool = False) -> Iterator[Workers]:
    threads = thread_count(threads)
    from rdn.kernels import announce_compilation  # Here, since it loads numba.

    keep_freed_memory()
    pool, bars = ThreadPoolExecutor(threads), _progress_bars() if progress else None
    with bars or nullcontext(), threadpool_limits(1), announce_compilation():
        try:
            yield Workers(pool, bars, threads)
        finally:
            pool.shutdown(cancel_futures=True)


def keep_freed_memory() -> None:
    """Have glibc reuse the memory of temporary arrays, and not fault each of them in afresh.

    It keeps blocks up to the size of the largest that it has seen freed, 32 MB at most
    (see M_MMAP_THRESHOLD in mallopt(3)). Other allocators are not affected.
    """
    np.empty(2**25 - 2**16, np.uint8)


def _progress_bars() -> "Progress | None":
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        return None
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
