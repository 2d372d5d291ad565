"""The functions that start from CEL files."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rdn.api.compare import COMPARISON, Contrasts
from rdn.api.parameters import Parameter, Paths, Table, documented
from rdn.normalization.methods import MethodName, describe_methods, describe_steps
from rdn.paths import StrPath
from rdn.study import Format

if TYPE_CHECKING:
    from anndata import AnnData

    from rdn.annotated import AnnotatedMatrix


_STUDY = {
    "cels": Parameter(
        "CEL files, folders, tar or zip archives, or accessions such as GSE12654, GSM317662 and "
        "E-MTAB-3610. By default, the GSM accessions in the sample sheet's first column.",
        "CEL...",
    ),
    "chip": Parameter(
        "The chip's own files, or a folder of them: probe table, CDF, PGF, CLF, MPS, target "
        "FASTA, R package or .rda. By default they come from Bioconductor.",
        "PATH",
    ),
    "genes": Parameter("Also write expression and signal with a row per gene."),
    "format": Parameter("A format to write expression and signal in, besides TSV."),
    "method": Parameter(describe_methods()),
    "accuracy": Parameter(
        "Take the whole background out of expression, which makes dim genes much noisier. For "
        "fold changes, the default method's signal is the better choice."
    ),
    "without": Parameter(f"A step to switch off. {describe_steps()}", "STEP"),
    "chip_type": Parameter(
        "The arrays' chip type, for chip files that go by another name. The sizes must still "
        "agree, and the intensities must follow the probes' sequences.",
        "NAME",
    ),
    "skip_bad": Parameter("Go on without the files and chip types that cannot be used."),
    "memory": Parameter(
        "A batch that needs more memory than this is worked on disk, in the output folder, and "
        "can be resumed.",
        "SIZE",
    ),
    "scheduler": Parameter(
        "Run on the Dask cluster at this address. The output folder must be on shared storage.",
        "ADDRESS",
        "It may be a distributed.Client.",
    ),
    "progress": Parameter("Show progress bars, in a terminal or notebook."),
}


@documented(**_STUDY, **COMPARISON)
def run(
    cels: Paths = (),
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    chip: Paths = (),
    class_column: str | None = None,
    design: str | None = None,
    contrast: Contrasts = (),
    min_fold: float = 1.0,
    samples: Table | None = None,
    annotation: StrPath | None = None,
    exclude: Paths = (),
    genes: bool = False,
    format: Format | Iterable[Format] = (),
    method: MethodName = "rdn",
    accuracy: bool = False,
    without: str | Iterable[str] = (),
    chip_type: str | None = None,
    skip_bad: bool = False,
    threads: int | None = None,
    memory: str | int = "1GB",
    scheduler: Any = None,
    progress: bool = True,
) -> "AnnData | dict[str, AnnData]":
    """Normalize, check every array, find outliers and changed genes, and write a report.

    Returns
    -------
    What `rdn.normalize` returns, with each array's ``verdict`` in ``obs``, and the tables of
    changed genes, outlier genes and aberrant values in ``uns["compare"]``, ``uns["genes"]`` and
    ``uns["calls"]``. `rdn.figures` draws from it.

    Examples
    --------
    >>> import tempfile, rdn
    >>> study = tempfile.mkdtemp()
    >>> truth = rdn.simulate(study, arrays=4, rows=160, cols=160, bad="bubble")
    >>> rdn.run(f"{study}/cel", chip=f"{study}/chip").obs.cause.tolist()
    ['', '', '', 'blemish']
    """
    options = dict(locals())
    from rdn.study.options import RunOptions
    from rdn.workflows.run.workflow import run_study

    return _one_or_all(run_study(RunOptions(**options)))


@documented(**_STUDY)
def normalize(
    cels: Paths = (),
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    chip: Paths = (),
    samples: Table | None = None,
    annotation: StrPath | None = None,
    exclude: Paths = (),
    genes: bool = False,
    format: Format | Iterable[Format] = (),
    method: MethodName = "rdn",
    accuracy: bool = False,
    without: str | Iterable[str] = (),
    chip_type: str | None = None,
    skip_bad: bool = False,
    threads: int | None = None,
    memory: str | int = "1GB",
    scheduler: Any = None,
    progress: bool = True,
) -> "AnnData | dict[str, AnnData]":
    """Turn CEL files into log2 expression, by RDN (Hulsman et al. 2010) or RMA.

    Returns
    -------
    Arrays are rows and probe sets are columns. ``X`` is log2 expression, for ranking, clustering
    and tests. The layer ``signal`` is log2 expression without background, for fold changes; it is
    never below ``uns["signal_floor"]``. The layers ``stderr``, ``signal_stderr`` and ``detection``
    hold standard errors and detection p-values. ``obs`` is ``qc.tsv`` and the sample sheet, and
    ``uns["rdn"]`` is the text of ``run.json``. Several chip types give a dict, by type.

    Examples
    --------
    >>> import tempfile, rdn
    >>> study = tempfile.mkdtemp()
    >>> truth = rdn.simulate(study, arrays=4, rows=128, cols=128)
    >>> rdn.normalize(f"{study}/cel", chip=f"{study}/chip").shape
    (4, 744)
    """
    options = dict(locals())
    from rdn.study.options import NormalizeOptions
    from rdn.workflows.normalize import normalize_study

    results = normalize_study(NormalizeOptions(**options), keep_values=True)
    return _one_or_all({chip_type: result.annotated() for chip_type, result in results.items()})


@documented(model=Parameter("A model.rdn file, or the folder that holds it.", "MODEL"), **_STUDY)
def apply(
    model: StrPath,
    cels: Paths = (),
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    samples: Table | None = None,
    annotation: StrPath | None = None,
    exclude: Paths = (),
    genes: bool = False,
    format: Format | Iterable[Format] = (),
    chip_type: str | None = None,
    skip_bad: bool = False,
    threads: int | None = None,
    memory: str | int = "1GB",
    scheduler: Any = None,
    progress: bool = True,
) -> "AnnData":
    """Normalize new arrays, even one, against a saved model.

    Each array's result depends on the model and on that array alone.

    Returns
    -------
    What `rdn.normalize` returns.

    Examples
    --------
    >>> import pathlib, tempfile, rdn
    >>> study = pathlib.Path(tempfile.mkdtemp())
    >>> truth = rdn.simulate(study / "in", arrays=5, rows=128, cols=128)
    >>> *old, new = sorted(study.glob("in/cel/*"))
    >>> trained = rdn.normalize(old, chip=study / "in/chip", out=study / "out")
    >>> rdn.apply(study / "out/model.rdn", new).shape
    (1, 744)
    """
    options = dict(locals())
    from rdn.study.options import ApplyOptions
    from rdn.workflows.apply import apply_model

    return apply_model(ApplyOptions(**options), keep_values=True).annotated().to_anndata()


def _one_or_all(results: dict[str, "AnnotatedMatrix"]) -> "AnnData | dict[str, AnnData]":
    by_chip_type = {chip_type: each.to_anndata() for chip_type, each in results.items()}
    return by_chip_type if len(by_chip_type) > 1 else next(iter(by_chip_type.values()))
