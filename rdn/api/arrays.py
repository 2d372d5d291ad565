"""The functions that start from CEL files."""

from typing import TYPE_CHECKING

from rdn.api.public import taking
from rdn.options.arrays import ApplyOptions, NormalizeOptions, RunOptions

if TYPE_CHECKING:
    from anndata import AnnData

    from rdn.annotated import AnnotatedMatrix


@taking(RunOptions)
def run(options: RunOptions) -> "AnnData | dict[str, AnnData]":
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
    from rdn.workflows.run.workflow import run_study

    return _one_or_all(run_study(options))


@taking(NormalizeOptions)
def normalize(options: NormalizeOptions) -> "AnnData | dict[str, AnnData]":
    """Turn CEL files into log2 expression, by RDN (Hulsman et al. 2010), RMA or MAS5.

    Returns
    -------
    Arrays are rows and probe sets are columns. ``X`` is log2 expression, for ranking, clustering
    and tests. The layer ``signal`` is log2 expression without background, for fold changes; it is
    never below ``uns["signal_floor"]``. The layers ``stderr``, ``signal_stderr`` and ``detection``
    hold standard errors and detection p-values. ``obs`` is ``qc.tsv`` and the sample sheet, and
    ``uns["rdn"]`` is the text of ``run.json``. Several chip types give a dict, by type. MAS5 adds
    its P, M and A as the layer ``detection_calls``.

    Examples
    --------
    >>> import tempfile, rdn
    >>> study = tempfile.mkdtemp()
    >>> truth = rdn.simulate(study, arrays=4, rows=128, cols=128)
    >>> rdn.normalize(f"{study}/cel", chip=f"{study}/chip").shape
    (4, 744)
    """
    from rdn.workflows.normalize import normalize_study

    results = normalize_study(options, keep_values=True)
    return _one_or_all({chip_type: result.annotated() for chip_type, result in results.items()})


@taking(ApplyOptions)
def apply(options: ApplyOptions) -> "AnnData":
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
    from rdn.workflows.apply import apply_model

    return apply_model(options, keep_values=True).annotated().to_anndata()


def _one_or_all(results: dict[str, "AnnotatedMatrix"]) -> "AnnData | dict[str, AnnData]":
    by_chip_type = {chip_type: each.to_anndata() for chip_type, each in results.items()}
    return by_chip_type if len(by_chip_type) > 1 else next(iter(by_chip_type.values()))
