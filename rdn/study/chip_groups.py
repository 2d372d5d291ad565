"""Splitting a study into one group for each chip type, with its chip and gene names."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from rdn.chip import Chip, library, names
from rdn.chip.file_roles import ChipFiles, find_chip_files, types_served
from rdn.chip.genes import Genes, genes_from_packages, genes_from_table
from rdn.chip.load import read_chip
from rdn.download.bioconductor import Repository
from rdn.errors import InputError, by_cause, listed
from rdn.io.affymetrix.contents import CelHeader
from rdn.io.archives import Stored
from rdn.io.files import as_paths
from rdn.io.output_folder import OutputFolder
from rdn.normalization.batch import refuse
from rdn.normalization.methods import METHODS
from rdn.notes import Notes, log
from rdn.options.arrays import NormalizeOptions
from rdn.study.open import Study, sort_by_chip_type


@dataclass
class ChipGroup:
    """The arrays of one chip type, which are normalized together."""

    chip_type: str
    cels: dict[str, Stored]
    chip: Chip
    chip_files: ChipFiles
    folder: OutputFolder | None
    genes: Genes | None = None
    added_as: str | None = None  # the name under which the user stored the chip's files
    skipped: list[str] = field(default_factory=list)  # files that belong to no group
    notes: Notes = field(default_factory=Notes)

    @property
    def has_annotation(self) -> bool:
        return bool(self.genes or self.chip.is_control.any())


class ChipGroups:
    """Several chip types each get a folder of their own, and one's failure holds up no other."""

    def __init__(self, study: Study, options: NormalizeOptions) -> None:
        self._study, self._options = study, options
        self._headers, self._repository = study.headers(), Repository()
        self._arrays, self._skipped = _arrays_by_type(study, self._headers, options)
        self.types = list(self._arrays)
        self._failures: dict[str, str] = {}
        if study.folder:
            parts = [_folder_name(each) for each in self.types] if len(self.types) > 1 else []
            study.folder.claim_for_parts(parts)

    @contextmanager
    def open(self, chip_type: str) -> Iterator[ChipGroup]:
        group = self._load(chip_type)
        with ExitStack() as stack:
            if others := sorted(set(self.types) - {chip_type}):
                log.info("%s: %s arrays.", chip_type, len(group.cels))
                group.notes.append(f"The study also has {listed(others, 20)} arrays.")
            if others and group.folder:
                group.folder = stack.enter_context(group.folder.part(_folder_name(chip_type)))
            yield group

    @contextmanager
    def isolating(self, chip_type: str) -> Iterator[None]:
        """Keep a failure for `raise_failures`."""
        try:
            yield
        except InputError as error:
            if len(self.types) == 1:
                raise
            self._failures[chip_type] = f"{chip_type}: {error}"

    def raise_failures(self) -> None:
        done = [each for each in self.types if each not in self._failures]
        if self._failures and not (self._options.skip_bad and done):
            advice = [f"Done: {', '.join(done)}. --skip-bad accepts that."] if done else []
            raise InputError("\n".join([*self._failures.values(), *advice]))
        for failure in self._failures.values():
            log.warning("Skipped %s", failure)

    def _load(self, chip_type: str) -> ChipGroup:
        study, options, method = self._study, self._options, METHODS[self._options.settings.method]
        arrays = self._arrays[chip_type]
        added = None if options.chip_paths else library.added_type(chip_type)
        headers = Counter(
            CelHeader(header.shape, header.chip_type, None)
            for name in arrays
            if isinstance(header := self._headers[name], CelHeader)
        )
        usual = max(headers, key=headers.__getitem__, default=None)
        if options.chip_paths:
            stated = options.chip_type or (usual and usual.chip_type) or ""
            files = find_chip_files(options.chip_paths, stated, set(self.types) - {chip_type})
        else:
            files = library.files_for(
                chip_type, self._repository, sequences="hybridization" in method.steps
            )
        chip = read_chip(
            files,
            chip_type=options.chip_type if options.chip_paths else added,
            arrays=usual,
            keep_repeats=method.counts_repeats,
        )
        cels = {name: study.cels[name] for name in arrays}
        group = ChipGroup(
            chip_type or chip.chip_type,
            cels,
            chip,
            files,
            study.folder,
            added_as=added,
            skipped=self._skipped,
        )

        study.tell_of_input(
            group.notes, used=[*options.tables, *(file.path for file in files.values())]
        )
        if added:
            used = listed([file.path.name for file in files.values()])
            group.notes.tell(f"Using the files added for {added}: {used}.")
        if "cell list" in files and "cluster list" not in files:
            group.notes.tell("There is no MPS file, so the rows are the PGF's own probe sets.")
        # Whoever supplies the chip's files may have no network, and expects no downloads.
        group.genes = self._genes(
            group, may_download=options.genes or not (options.chip_paths or added)
        )
        return group

    def _genes(self, group: ChipGroup, *, may_download: bool) -> Genes | None:
        options, chip = self._options, group.chip
        if options.annotation is not None:
            return genes_from_table(as_paths(options.annotation)[0], chip)
        genes, notes = genes_from_packages(
            chip, group.chip_files, self._repository if may_download else None
        )
        group.notes.tell(*notes)
        if options.genes and not genes:
            raise InputError(
                f"a gene-level matrix needs gene names, and there are none for {chip.chip_type}. "
                f"Give a table of them with --annotation, or {names.gene_package(chip.chip_type)} "
                "with --chip."
            )
        return genes


def _folder_name(chip_type: str) -> str:
    return re.sub(r"[^\w-]", "_", chip_type)[:100]


def _arrays_by_type(
    study: Study, headers: dict[str, CelHeader | str], options: NormalizeOptions
) -> tuple[dict[str, list[str]], list[str]]:
    """The arrays of each type, and the faults of those left out. One chip's files make all one."""
    types = sort_by_chip_type(study.cels, headers, options.chip_type)
    if (paths := options.chip_paths) and (
        options.chip_type or len(types.arrays) < 2 or len(types_served(paths, types.arrays)) < 2
    ):
        return {"": list(study.cels)}, []
    given = options.chip_type
    if types.arrays and given and not any(names.compatible(given, each) for each in types.arrays):
        if len(types.arrays) > 1:
            raise InputError(
                f"the arrays state that they are {listed(list(types.arrays))}, and "
                "--chip-type cannot stand for them all"
            )
        types.arrays[given] = types.arrays.popitem()[1]
    if not types.arrays:
        raise InputError("\n".join(by_cause(types.unreadable, 3) + types.not_expression))
    if types.unreadable and not options.skip_bad:
        refuse(types.unreadable, len(study.cels))
    return types.arrays, types.unreadable + types.not_expression
