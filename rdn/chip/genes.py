"""Which gene each probe set measures."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from rdn.arrays import Bools, Floats, Ints, Strings
from rdn.cache import cached, remembered_checksum
from rdn.chip import names
from rdn.chip.chip import Chip
from rdn.chip.file_roles import ChipFiles
from rdn.download.bioconductor import Repository, kept_packages
from rdn.download.http import DownloadError
from rdn.errors import InputError
from rdn.io.genes.annotation import SEVERAL, annotate
from rdn.io.r.gene_names import read_gene_package, read_netaffx, read_symbol_package


@dataclass(frozen=True)
class Genes:
    """Per probe set. Empty where unknown; several genes are joined by `SEVERAL`."""

    symbol: list[str]
    entrez: list[str]
    source: str

    def among(self, sets: Bools) -> "Genes":
        return Genes(
            list(compress(self.symbol, sets)), list(compress(self.entrez, sets)), self.source
        )

    def representatives(self, brightness: Floats, is_control: Bools) -> tuple[Strings, Ints]:
        """Each gene's name, and the brightest probe set that measures it alone, controls apart."""
        labels = np.array([s or e for s, e in zip(self.symbol, self.entrez, strict=True)])
        order = np.argsort(-brightness, kind="stable")
        order = order[~is_control[order]]
        order = order[[bool(label) and SEVERAL not in label for label in labels[order].tolist()]]
        genes, first = np.unique(labels[order], return_index=True)
        return genes, order[first]


def genes_from_table(path: Path, chip: Chip) -> Genes:
    if not (genes := _from_pairs(annotate(chip.probesets.tolist(), path), path.name)):
        raise InputError(f"{path}: names no gene for any of the probe sets")
    return genes


def genes_from_packages(
    chip: Chip, files: ChipFiles, repository: Repository | None
) -> tuple[Genes | None, list[str]]:
    """As much as can be had, and notes. With no `repository`, nothing is downloaded."""
    notes: list[str] = []
    try:
        return _from_packages(chip, files, repository, notes), notes
    except InputError as error:
        if any(role.endswith("package") for role in files):
            raise
        return None, [f"No gene names: {error}"]


def _from_packages(
    chip: Chip, files: ChipFiles, repository: Repository | None, notes: list[str]
) -> Genes | None:
    def get(role: str, package: str) -> Path | None:
        if role in files:
            return files[role].path
        if repository is None:
            return kept_packages().get(package)
        try:
            return repository.fetch(package)
        except DownloadError as error:
            advice = "" if error.status == 404 else f"\n{repository.advice([package])}"
            notes.append(
                f"No gene names: {error}. rdn normalize and rdn run take a table of them with "
                f"--annotation, such as the platform's table from GEO.{advice}"
            )
            return None

    sets, used = chip.probesets.tolist(), []
    if chip.grouping.endswith("entrezg") and "gene package" not in files:
        ids = {name: [name[:-3]] for name in sets if re.fullmatch(r"\d+_at", name)}
        organism = f"org.{chip.grouping.removesuffix('entrezg').capitalize()}.eg.db"
    elif chip.grouping and "gene package" not in files:
        return None
    elif package := get("gene package", names.gene_package(chip.chip_type)):
        (ids, organism), used = _read_once(read_gene_package, package), [package.name]
    else:
        # For most species, the vendor's table in the pd.* package is all that Bioconductor has.
        if not (layout := files.get("layout")) or not layout.package.startswith("pd."):
            return None
        table = _read_once(read_netaffx, layout.path)
        if genes := _from_pairs([table.get(name, ("", "")) for name in sets], layout.path.name):
            notes.clear()
        return genes
    entrez = [sorted(ids.get(name, []), key=lambda gene: (len(gene), gene)) for name in sets]
    joined, blank = list(map(SEVERAL.join, entrez)), [""] * len(sets)
    if not (known := sorted(set().union(*entrez))):
        notes.append(f"No gene names: {''.join(used) or 'the layout'} knows no such probe sets.")
        return None
    if not all(map(str.isdecimal, known)):  # Yeast and Arabidopsis.
        return Genes(joined, blank, used[0])
    if not (organism and (source := get("symbol package", organism))):
        notes.append(
            "The genes have Entrez ids but no symbols, which are in another package. Add "
            f"{organism or 'org.<species>.eg.db'} to --chip, or give a table with --annotation."
        )
        return Genes(blank, joined, "".join(used) or "the probe sets' names")
    table = _read_once(read_symbol_package, source, known)
    symbols = [SEVERAL.join(table.get(gene, gene) for gene in each) for each in entrez]
    return Genes(symbols if table else blank, joined, ", ".join([*used, source.name]))


def _from_pairs(pairs: list[tuple[str, str]], source: str) -> Genes | None:
    """From each probe set's symbols and Entrez ids, unless all are empty."""
    symbols, ids = map(list, zip(*pairs, strict=True))
    return Genes(symbols, ids, source) if any(symbols + ids) else None


def _read_once(read: Callable[..., Any], package: Path, *arguments: object) -> Any:
    inputs = ascii((read.__name__, remembered_checksum(package), arguments)).encode()
    return cached("genes", [inputs], lambda: {"content": read(package, *arguments)})["content"]
