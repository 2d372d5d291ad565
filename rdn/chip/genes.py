"""Which gene each probe set measures."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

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
    symbols, ids = zip(*annotate(chip.probesets.tolist(), path), strict=True)
    if not any(symbols + ids):
        raise InputError(f"{path}: names no gene for any of the probe sets")
    return Genes(list(symbols), list(ids), path.name)


def _looked_up(table: Mapping[str, Sequence[str]], chip: Chip, source: str) -> Genes | None:
    pairs = [table.get(name, ("", "")) for name in chip.probesets.tolist()]
    if not any(map(any, pairs)):
        return None
    return Genes([symbol for symbol, _ in pairs], [entrez for _, entrez in pairs], source)


def genes_from_packages(
    chip: Chip, files: ChipFiles, repository: Repository | None
) -> tuple[Genes | None, list[str]]:
    """As much as can be had, and notes. With no `repository`, nothing is downloaded."""
    try:
        return _from_packages(chip, files, repository)
    except InputError as error:
        if any(role.endswith("package") for role in files):
            raise
        return None, [f"No gene names: {error}"]


def _from_packages(
    chip: Chip, files: ChipFiles, repository: Repository | None
) -> tuple[Genes | None, list[str]]:
    notes: list[str] = []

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
        organism: str | None = f"org.{chip.grouping.removesuffix('entrezg').capitalize()}.eg.db"
    elif chip.grouping and "gene package" not in files:
        return None, []
    elif package := get("gene package", names.gene_package(chip.chip_type)):
        content = cached(
            "genes",
            [remembered_checksum(package).encode()],
            lambda: dict(zip(("ids", "organism"), read_gene_package(package), strict=True)),
        )
        ids, organism, used = content["ids"], content["organism"], [package.name]
    elif genes := _from_design_package(chip, files):
        return genes, []
    else:
        return None, notes
    entrez = [sorted(ids.get(name, []), key=lambda gene: (len(gene), gene)) for name in sets]
    if not any(entrez):
        return None, [
            f"No gene names: {' '.join(used) or 'the layout'} knows none of these probe sets."
        ]
    if not all(gene.isdecimal() for genes in entrez for gene in genes):  # Yeast and Arabidopsis.
        return Genes([SEVERAL.join(genes) for genes in entrez], [""] * len(sets), used[0]), notes
    symbols: dict[str, str] = {}
    if organism and (source := get("symbol package", organism)):
        symbols = _symbols(source, {gene for genes in entrez for gene in genes})
        used.append(source.name)
    else:
        notes.append(
            "The genes have Entrez ids but no symbols, which are in another package. Add "
            f"{organism or 'org.<species>.eg.db'} to --chip, or give a table with --annotation."
        )
    return Genes(
        [
            SEVERAL.join(symbols.get(gene, gene) for gene in genes) if symbols else ""
            for genes in entrez
        ],
        [SEVERAL.join(genes) for genes in entrez],
        ", ".join(used) or "the probe sets' names",
    ), notes


def _from_design_package(chip: Chip, files: ChipFiles) -> Genes | None:
    """For most species, the vendor's table in the pd.* package is all that Bioconductor has."""
    layout = files.get("layout")
    if not layout or not layout.package.startswith("pd."):
        return None
    content = cached(
        "netaffx", [layout.sha256.encode()], lambda: {"genes": read_netaffx(layout.path)}
    )
    return _looked_up(content["genes"], chip, layout.path.name)


def _symbols(package: Path, genes: set[str]) -> dict[str, str]:
    def make() -> dict[str, dict[str, str]]:
        return {"symbols": {k: v for k, v in read_symbol_package(package).items() if k in genes}}

    inputs = [remembered_checksum(package), " ".join(sorted(genes))]
    return cached("symbols", map(str.encode, inputs), make)["symbols"]
