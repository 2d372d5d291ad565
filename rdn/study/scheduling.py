"""Choosing who does the work, and whether it is held in memory or on disk."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path

from rdn.arrays import blocks
from rdn.chip import Chip, names
from rdn.compute.workers import Workers, start_workers
from rdn.compute.workspace import Workspace, batch_bytes
from rdn.errors import InputError
from rdn.io.archives import Stored
from rdn.io.work_folder import STORES
from rdn.options.arrays import StudyOptions
from rdn.version import code_digest

OpenWorkspace = Callable[[list[Stored], Chip], Workspace]


@contextmanager
def scheduling(options: StudyOptions, work: Path, identity: object) -> Iterator[OpenWorkspace]:
    """`identity` is all that the results depend on, besides the arrays and the program."""
    opened = count()  # A batch is read a second time when bad files are skipped.

    def open_workspace(workers: Workers, files: list[Stored], chip: Chip) -> Workspace:
        memory = options.memory_bytes
        if options.scheduler is None and batch_bytes(len(files), chip) <= memory:
            return Workspace(len(files), workers)

        from rdn.compute.disk_workspace import DiskWorkspace

        folder = work / STORES / f"{names.key(chip.chip_type)}-{next(opened)}"
        workers.check_shared(work)
        contents = workers.map(_checksums, [files[piece] for piece in blocks(len(files), 32)])
        everything = ascii((code_digest(), identity, options.chip_type, chip.n_probes, contents))
        digest = hashlib.sha256(everything.encode()).hexdigest()
        return DiskWorkspace(
            len(files), chip, workers, folder=folder, identity=digest, memory=memory
        )

    with start_workers(options.threads, progress=options.progress) as workers:
        # The steps leave scipy's parts to load on first use, so that this can go beside reading.
        workers.start(partial(import_module, "scipy.ndimage"))
        if options.scheduler is None:
            yield partial(open_workspace, workers)
            return

        from rdn.compute.dask_workers import connect

        with connect(options.scheduler, workers.bars) as cluster:
            yield partial(open_workspace, cluster)


def _checksums(files: list[Stored]) -> list[tuple[str, str]]:
    def checksum(file: Stored) -> str:
        try:
            return file.sha256()
        except (InputError, OSError) as error:  # Reading will report it.
            return str(error)

    return [(file.label.name, checksum(file)) for file in files]
