"""Splitting a study into one group for each chip type, with its chip and gene names."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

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
from rdn.study.open import Study, open_study

Done = TypeVar("Done")
_ByType = dict[str, list[str]]  # the names of each chip type's arrays


@dataclass
class ChipGroup:
    """The arrays of one chip type, which are normalized together."""

    study: Study
    cels: dict[str, Stored]
    chip: Chip
    chip_files: ChipFiles
    folder: OutputFolder | None
    genes: Genes | None = None
    added_as: str | None = None  # the name under which the user stored the chip's files
    skipped: list[str] = field(default_factory=list)  # files that belong to no group
    notes: Notes = field(default_factory=Notes)


def each_chip_type(options: NormalizeOptions, work: Callable[[ChipGroup], Done]) -> dict[str, Done]:
    """Several chip types each get a folder of their own, and one's failure holds up no other."""
    done, failures, repository = {}, [], Repository()
    with open_study(options) as study:
        types, skipped = _arrays_by_type(study, options)
        if study.folder:
            study.folder.claim_for_parts(list(map(_folder_name, types)) if len(types) > 1 else [])
        for chip_type, arrays in types.items():
            others = sorted(set(types) - {chip_type})
            try:
                group = _load(study, chip_type, arrays, others, options, repository)
                group.skipped = skipped
                done[chip_type] = (
                    _as_part(group, chip_type, others, work) if others else work(group)
                )
            except InputError as error:
                if not others:
                    raise
                failures.append(f"{chip_type}: {error}")
        if failures and not (options.skip_bad and done):
            advice = [f"Done: {', '.join(done)}. --skip-bad accepts that."] if done else []
            raise InputError("\n".join(failures + advice))
    for failure in failures:
        log.warning("Skipped %s", failure)
    return done


def _as_part(
    group: ChipGroup, chip_type: str, others: list[str], work: Callable[[ChipGroup], Done]
) -> Done:
    """Do the `work` for one of several chip types, in a folder of its own."""
    log.info("%s: %s arrays.", chip_type, len(group.cels))
    group.notes.append(f"The study also has {listed(others, 20)} arrays.")
    if not group.folder:
        return work(group)
    with group.folder.part(_folder_name(chip_type)) as folder:
        return work(replace(group, folder=folder))


def _load(
    study: Study,
    chip_type: str,
    arrays: list[str],
    other_types: list[str],
    options: NormalizeOptions,
    repository: Repository,
) -> ChipGroup:
    method = METHODS[options.method]
    added = None if options.chip_paths else library.added_type(chip_type)
    headers = Counter(
        CelHeader(header.shape, header.chip_type, None)
        for name in arrays
        if isinstance(header := study.headers[name], CelHeader)
    )
    usual = max(headers, key=headers.__getitem__, default=None)
    if options.chip_paths:
        stated = options.chip_type or (usual and usual.chip_type) or ""
        files = find_chip_files(options.chip_paths, stated, other_types)
    else:
        files = library.files_for(chip_type, repository, sequences="hybridization" in method.steps)
    chip = read_chip(
        files,
        chip_type=options.chip_type if options.chip_paths else added,
        arrays=usual,
        keep_repeats=method.counts_repeats,
    )

    cels = {name: study.cels[name] for name in arrays}
    group = ChipGroup(study, cels, chip, files, study.folder, added_as=added)
    study.tell_of_input(group.notes, used=[*options.tables, *(f.path for f in files.values())])
    if added:
        used = listed([file.path.name for file in files.values()])
        group.notes.tell(f"Using the files added for {added}: {used}.")
    if "cell list" in files and "cluster list" not in files:
        group.notes.tell("There is no MPS file, so the rows are the PGF's own probe sets.")

    if options.annotation is not None:
        group.genes = genes_from_table(as_paths(options.annotation)[0], chip)
        return group
    # Whoever supplies the chip's files may have no network, and expects no downloads.
    may_download = options.genes or not (options.chip_paths or added)
    group.genes, notes = genes_from_packages(chip, files, repository if may_download else None)
    group.notes.tell(*notes)
    if options.genes and not group.genes:
        raise InputError(
            f"a gene-level matrix needs gene names, and there are none for {chip.chip_type}. "
            f"Give a table of them with --annotation, or {names.gene_package(chip.chip_type)} "
            "with --chip."
        )
    return group


def _folder_name(chip_type: str) -> str:
    return re.sub(r"[^\w-]", "_", chip_type)[:100]


def _arrays_by_type(study: Study, options: NormalizeOptions) -> tuple[_ByType, list[str]]:
    """The arrays of each type, and the faults of those left out. One chip's files make all one."""
    given, paths = options.chip_type, options.chip_paths
    types, unreadable = _by_stated_type(study, given)
    not_expression = [
        f"{listed([study.cels[name] for name in types.pop(chip_type)])}: {refusal}"
        for chip_type in list(types)
        if (refusal := names.refusal(chip_type))
    ]
    if paths and (given or len(types) < 2 or len(types_served(paths, types)) < 2):
        return {"": list(study.cels)}, []

    if types and given and not any(names.compatible(given, each) for each in types):
        if len(types) > 1:
            raise InputError(
                f"the arrays state that they are {listed(list(types))}, and "
                "--chip-type cannot stand for them all"
            )
        types[given] = types.popitem()[1]
    if not types:
        raise InputError("\n".join(by_cause(unreadable, 3) + not_expression))
    if unreadable and not options.skip_bad:
        refuse(unreadable, len(study.cels))
    return types, unreadable + not_expression


def _by_stated_type(study: Study, default: str | None) -> tuple[_ByType, list[str]]:
    """With the fault of each file that has no type."""
    groups: _ByType = {}
    spelling: dict[str, str] = {}
    unreadable = []
    for name, header in study.headers.items():
        if isinstance(header, str):
            unreadable.append(header)
        elif stated := header.chip_type or default:
            groups.setdefault(spelling.setdefault(names.key(stated), stated), []).append(name)
        else:
            unreadable.append(f"{study.cels[name]}: states no chip type; name it with --chip-type")

    if {"hgu95a", "hgu95av2"} <= spelling.keys():
        pair = {*groups.pop(spelling["hgu95a"]), *groups[spelling["hgu95av2"]]}
        groups[spelling["hgu95av2"]] = [name for name in study.cels if name in pair]
    return groups, unreadable
