"""Which of a folder's earlier results still hold, once a command has written its own."""

from collections.abc import Collection
from pathlib import Path

from rdn.io.output_records import (
    GENE_NAMES,
    MATRIX,
    QC,
    REPORT,
    Checksums,
    OutputRecord,
    is_ours,
)


def still_true(earlier: OutputRecord, new: Checksums, *, is_run: bool) -> Checksums:
    """The files of the `earlier` normalization that stay, if the `new` one gives the same."""
    qc, report, gene_names = map(earlier.path.with_name, (QC, REPORT, GENE_NAMES))
    # The verdicts of `run` know more than those of `normalize`, which are then no news.
    if report in earlier.files and not is_run and is_ours(qc, [earlier]):
        new = {path: each for path, each in new.items() if path != qc}
    changed = {path for path in new if new[path] != earlier.files.get(path)}
    if changed & earlier.sources.keys():
        return {}
    # `run` makes its analyses again, and the matrix's other forms have the gene names.
    return {
        path: each
        for path, each in earlier.files.items()
        if path not in new
        and (gene_names not in changed if MATRIX.fullmatch(path.name) else not is_run)
    }


def outdated_files(
    current: Collection[OutputRecord], going: set[Path], new: Checksums, on_disk: Checksums
) -> set[Path]:
    """The files that are `going`, and every analysis that rests on one that goes or changes.

    A source that is not `on_disk` counts as unchanged: deleting it makes no analysis untrue.
    Nor does a file of the user's under the name of a source that was absent.
    """
    current, going = set(current), set(going)
    while stale := {
        record
        for record in current
        for source, then in record.sources.items()
        if then != (new.get(source) if source in going else then and (on_disk.get(source) or then))
    }:
        current -= stale
        going.update(*(record.analyses for record in stale))
    # What a current analysis lists too is that one's.
    analyses = [record for record in current if not record.is_normalization]
    return {path for path in going if not is_ours(path, analyses)}
