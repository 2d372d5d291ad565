"""Folders with a file for each sample: from the GDC, RSEM, salmon, kallisto, STAR and more."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rdn.errors import InputError, blaming, listed
from rdn.io.files import list_folder, read_bytes
from rdn.io.matrices.classes import BARCODE
from rdn.io.matrices.contents import MatrixFile
from rdn.io.tables.header import is_corner
from rdn.io.tables.numbers import NUMBER
from rdn.io.tables.read import parse_table
from rdn.io.tables.rows import Row
from rdn.io.tables.sample_sheet import load_sheet

# The tools' files of values, genes before transcripts. Their folders hold much else.
_TOOL_FILES = [
    re.compile(rf"[._]*({pattern})(\.txt)?(\.gz)?$")
    for pattern in (
        r"(rsem\.)?genes\.results",
        r"(quant\.)?genes\.sf",
        r"(mirbase\d+\.)?mirnas?\.quantification",
        r"ReadsPerGene\.out\.tab",
        r"(quant)?(?<!genes)\.sf",
        r"abundance\.(tsv|txt)",
        r"(rsem\.)?isoforms\.results",
    )
]
_NO_TABLE = re.compile(
    r"(?i)\.(json|xml|html|summary|[bs]am|cram|bai|h5|g[tf]f3?|f(ast)?[aq])(\.gz)?$"
)
_ABOUT_THE_FOLDER = re.compile(
    r"(?i)manifest|readme|annotations|description|changes"
    r"|^(samples|meta.?data|col.?data|pheno(data|types?)?|targets|design)\."
)
_FILE_MAP = re.compile(r"(?i)sample[_ ]?(sheet|map)")
_ENDINGS = re.compile(r"(?i)(?<=.)(\.(txt|tsv|csv|tab|gz))+$")
_COUNT_COLUMNS = ("unstranded", "expected_count", "numreads", "est_counts", "read_count")
_VALUE_COLUMNS = (
    *_COUNT_COLUMNS,
    *("beta_value", "normalized_count", "raw_count", "raw_counts", "tpm"),
)
_GDC_CLASSES = ("Tissue Type", "Sample Type")  # Newer sheets have the first, older the second.
_STRANDS = ("unstranded", "forward", "reverse")  # STAR's three columns
_STRINGTIE = ["fpkm", "tpm"]  # its last two
_LENGTH = 5  # the column in featureCounts' files that the counts follow
_START = 2**14  # bytes, from which a file is told to be a sample's


def is_one_sample(data: bytes) -> bool:
    """Whether a file is a quantifier's own, with no name for its sample."""
    lines = re.split("[\r\n]+", data[:1000].decode("latin-1"))
    corner, *cells = lines[lines[0].startswith("# ") and len(lines) > 1].rstrip().split("\t")
    if [cell.isdecimal() for cell in cells] == [False] * (len(cells) - 1) + [True]:
        return not is_corner(corner) and b"no_feature\t" in data[-300:]  # HTSeq
    is_star = corner == "N_unmapped" and len(cells) == len(_STRANDS)
    names = [cell.lower() for cell in cells]
    return is_star or sum(name in _COUNT_COLUMNS for name in names) == 1 or names[-2:] == _STRINGTIE


def read_folder(folder: Path) -> MatrixFile:
    files = [path for path in list_folder(folder) if not _NO_TABLE.search(path.name)]
    maps = {path: _read_file_map(path) for path in files if _FILE_MAP.search(path.name)}
    rows = {name: row for each in maps.values() for name, row in each.items()}
    by_tool = [[path for path in files if each.search(path.name)] for each in _TOOL_FILES]
    if chosen := max(by_tool, key=len):
        note, unused = "These folders hold no values, and are left out", _failed(chosen, folder)
    else:
        tables = [path for path in files if not maps.get(path)]
        if len(chosen := _files_of_samples(tables)) < 2:
            raise InputError("holds neither expression.tsv nor a file for each sample")
        note, unused = "These files are no samples", set(tables) - set(chosen)
    matrix = read_files(chosen, folder, {name: row["Sample ID"] for name, row in rows.items()})
    notes = [f"{note}: {listed(sorted({path.name for path in unused}))}."] if unused else []
    info = pd.DataFrame([rows.get(path.name, {}) for path in chosen], matrix.values.columns)
    has_barcodes = any(map(BARCODE.search, info.index))
    stated = next((name for name in _GDC_CLASSES if name in info and not has_barcodes), None)
    notes = [*matrix.notes, *notes]
    return replace(matrix, notes=tuple(notes), sample_info=info.fillna(""), class_column=stated)


def _files_of_samples(files: list[Path]) -> list[Path]:
    """The files that start with the same genes, and any with their ending, which must be bad."""
    genes = dict(zip(files, map(_first_genes, files), strict=True))
    counts = Counter(gene for each in genes.values() for gene in each)
    most = max(counts.values(), default=0)
    alike = {path for path in files if any(2 * counts[gene] > most for gene in genes[path])}
    endings = {_ending(path) for path in alike or files}
    return [
        path
        for path in files
        if path in alike or (_ending(path) in endings and not _ABOUT_THE_FOLDER.search(path.name))
    ]


def _first_genes(path: Path) -> set[str]:
    """Empty unless the file starts as a sample's does."""
    try:
        start = read_bytes(path, first=_START)
        start = start.rpartition(b"\n")[0] if len(start) == _START else start
        return set(_read_values(start, pd.Index([], dtype=str)).index)
    except InputError:
        return set()


def _ending(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).suffix


def _failed(files: list[Path], folder: Path) -> set[Path]:
    """A run that failed leaves its sample's folder, but not the values."""
    owners = {folder / path.relative_to(folder).parts[0] for path in files}
    folders = {path for path in folder.iterdir() if path.is_dir() and path.name[0] != "."}
    return folders - owners if len(owners) == len(files) and owners < folders else set()


def read_files(files: list[Path], folder: Path, ids: dict[str, str]) -> MatrixFile:
    """`ids` names samples by their files' names."""
    samples: dict[str, pd.DataFrame] = {}
    aliquots: dict[str, list[Path]] = defaultdict(list)
    genes: pd.Index[str] = pd.Index([], dtype=str)
    for path, own_name in zip(files, _sample_names(files), strict=True):
        with blaming(path.relative_to(folder)):
            data = read_bytes(path)
            stated = BARCODE.search(f"{path.name} {data[:300].decode('latin-1')}")
            name = ids.get(path.name) or (stated[0] if stated else own_name)
            aliquots[name].append(path)
            count = len(aliquots[name])
            sample = samples[name if count == 1 else f"{name}_{count}"] = _read_values(data, genes)
            genes = sample.index
    notes = []
    if twice := listed(_check_aliquots(aliquots, set(ids.values()))):
        notes.append(f"These samples have several aliquots, which are kept and numbered: {twice}.")
    (first_name, first), *others = samples.items()
    for name, sample in others:
        if not sample.index.equals(first.index) and set(sample.index) != set(first.index):
            raise InputError(f"{name} lists other genes than {first_name}; is it truncated?")
        if not sample.columns.equals(first.columns):
            raise InputError(f"{name} is another kind of file than {first_name}")
    column = first.columns[0]
    if first.shape[1] > 1:
        column = _strand(list(samples.values()))
        notes.append(f"Of STAR's three columns, the counts are the {column} ones.")
    elif column:
        notes.append(f"The values are each file's {column}.")
    kinds = dict.fromkeys((*_COUNT_COLUMNS, *_STRANDS), "counts") | {"tpm": "linear"}
    values = pd.DataFrame({name: each[column] for name, each in samples.items()}, first.index)
    return MatrixFile(values, notes=tuple(notes), kind=kinds.get(column.lower()))


def _sample_names(files: list[Path]) -> list[str]:
    """By the files' names; where those are all the same, by the folders that differ."""
    names = [_ENDINGS.sub("", _without_tool(path.name)) for path in files]
    if len(files) == 1:
        return [names[0] or files[0].absolute().parent.name]
    if len(set(names)) > 1:
        return names
    levels = zip(*(reversed(path.parent.parts) for path in files), strict=False)
    names = [""] * len(files)
    for level in (level for level in levels if len(set(level)) > 1):
        if len(set(names)) < len(files):
            names = [f"{part}_{name}".rstrip("_") for part, name in zip(level, names, strict=True)]
    return names


def _without_tool(name: str) -> str:
    found = next(filter(None, (pattern.search(name) for pattern in _TOOL_FILES)), None)
    return name[: found.start()] if found else name


def _strand(samples: list[pd.DataFrame]) -> str:
    """A stranded library has nearly all its reads on one strand; any other, half on each."""
    chosen = set()
    for sample in samples:
        _, forward, reverse = sample[~sample.index.str.startswith("N_")].sum()
        chosen.add(_STRANDS[(forward > 4 * reverse) + 2 * (reverse > 4 * forward)])
    return chosen.pop() if len(chosen) == 1 else _STRANDS[0]


def _check_aliquots(files: dict[str, list[Path]], ids: set[str]) -> list[str]:
    """The samples that were measured twice; the GDC lists both aliquots under one Sample ID."""
    repeated = {name: paths for name, paths in files.items() if len(paths) > 1}
    for name, paths in repeated.items():
        is_id = name in ids or BARCODE.search(name)
        if len(set(map(_kind, paths))) > 1 or len(repeated) == len(files) or not is_id:
            raise InputError(f"{paths[1].name} is a second file for {name}; keep one kind of file")
    return list(repeated)


def _kind(path: Path) -> tuple[str, ...]:
    """What a file's name says that it holds, as in ``<identifier>.htseq.counts``."""
    return tuple(re.findall(r"\.([^.\d]*)(?=\.|$)", _ENDINGS.sub("", path.name)))


def _read_file_map(path: Path) -> dict[str, dict[str, str]]:
    """What a GDC sample sheet, or TCGA's FILE_SAMPLE_MAP, says of each file's sample."""
    sheet = load_sheet(path).reset_index()
    keys = {"filename": "File Name", "sampleid": "Sample ID", "barcodes": "Sample ID"}
    sheet = sheet.rename(columns=lambda name: keys.get(re.sub(r"[\W_]", "", name.lower()), name))
    if not {"File Name", "Sample ID"} <= set(sheet.columns):
        return {}
    # A file of pooled samples has a list in each cell: "Tumor, Tumor".
    sheet = sheet.map(lambda cell: "+".join(sorted(set(re.split(", *", cell)))))
    return {row["File Name"]: dict(row) for _, row in sheet.iterrows()}


def _read_values(data: bytes, usual_genes: "pd.Index[str]") -> pd.DataFrame:
    """A file's one column of values, named if it was chosen by its name; or STAR's three.

    Files with the `usual_genes` share that index, since names take far more memory than values.
    """
    table = parse_table(data, find_header=_last_row_of_words)
    names = [name.lower() for name in table.header]
    numeric = [index for index in range(1, len(names)) if not table.holds_text(index)]
    genes = table.column(0)
    if known := [names.index(name) for name in _VALUE_COLUMNS if name in names]:
        columns = {table.header[known[0]]: known[0]}
    elif len(numeric) == 3 and genes[0].startswith("N_"):
        columns = dict(zip(_STRANDS, numeric, strict=True))
    elif len(numeric) == 1 or (names[0] == "geneid" and numeric[-2:-1] == [_LENGTH]):
        columns = {"": numeric[-1]}
    else:
        raise InputError(f"needs one column of values, or one called {', '.join(_VALUE_COLUMNS)}")
    index = usual_genes if genes == usual_genes.tolist() else pd.Index(genes)
    values = pd.DataFrame(table.numbers(list(columns.values())), index, list(columns))
    if names[-2:] == _STRINGTIE:  # It has a row for each of a gene's loci.
        return values.groupby(level=0, sort=False).sum(min_count=1)
    if not values.index.is_unique:
        raise InputError(f"lists {values.index[values.index.duplicated()][0]} twice")
    return values


def _last_row_of_words(rows: list[Row]) -> int:
    """Many of these files have no header."""
    numeric = (any(NUMBER.fullmatch(cell) or cell == "NA" for cell in row[1:]) for row in rows)
    return next((index for index, found in enumerate(numeric) if found), 1) - 1
