"""The tasks of `benchmarks.everything`, each with its peer or baseline."""

from typing import NamedTuple


class Code(NamedTuple):
    statement: str
    setup: str = ""


class Row(NamedTuple):
    name: str
    command: str | None
    ours: Code
    baseline_name: str
    baseline: Code | str  # Python, or R


def arrow(name: str, skip: int = 0, separator: str = "\t", point: str = ".") -> Code:
    options = (
        f"csv.ReadOptions(skip_rows={skip}), csv.ParseOptions(delimiter={separator!r}, "
        "invalid_row_handler=lambda row: 'skip'), "
        f"csv.ConvertOptions(decimal_point={point!r})"
    )
    return Code(f"csv.read_csv({name!r}, {options})", "from pyarrow import csv")


def reading(name: str, file: str, baseline_name: str, baseline: Code | str) -> Row:
    return Row(name, f"inspect {file}", Code(f"rdn.inspect({file!r})"), baseline_name, baseline)


def matrix_in(name: str, file: str, baseline_name: str, baseline: Code) -> Row:
    ours = Code(f"read_matrix({file!r})", "from rdn.io.matrices.read import read_matrix")
    return Row(f"Read a matrix: {name}", None, ours, baseline_name, baseline)


def file_rows() -> list[Row]:
    inflate = "igzip.decompress(Path('{}.CEL.gz').read_bytes())"
    isal = "from isal import igzip"
    cel = "from rdn.io import read_cel"
    pd_floor = (
        "t = tarfile.open('pd.tar.gz'); parts = [t.extractfile(m).read() for m in t]; "
        "lzma.decompress(parts[1]); c = sqlite3.connect(':memory:'); c.deserialize(parts[2]); "
        "c.execute('SELECT * FROM pmfeature').fetchall()"
    )
    chip = "from rdn.chip import load_chip"
    return [
        *(
            Row(
                f"CEL: {v}",
                f"inspect {v}.CEL.gz",
                Code(f"read_cel('{v}.CEL.gz')", cel),
                "gunzip alone",
                Code(inflate.format(v), isal),
            )
            for v in ("text", "xda", "calvin")
        ),
        reading("CDF: text", "text.CDF", "R affyio", 'affyio::read.cdffile.list("text.CDF")'),
        reading("CDF: XDA", "xda.CDF", "R affyio", 'affyio::read.cdffile.list("xda.CDF")'),
        reading("Probe table", "Sim_probe_tab", "pyarrow", arrow("Sim_probe_tab")),
        reading(
            "Target FASTA",
            "Sim_target",
            "splitting it",
            Code("[r.split('\\n') for r in Path('Sim_target').read_text().split('>')]"),
        ),
        reading("cdf .rda", "cdf.rda", "R `load`", 'load("cdf.rda")'),
        reading("probe .rda", "probe.rda", "R `load`", 'load("probe.rda")'),
        reading(
            "pd.* package",
            "pd.tar.gz",
            "tar, xz, SQLite",
            Code(pd_floor, "import tarfile, lzma, sqlite3"),
        ),
        reading(
            "PGF",
            "library/chip.pgf",
            "splitting lines",
            Code("Path('library/chip.pgf').read_bytes().splitlines()"),
        ),
        reading("CLF", "library/chip.clf", "pyarrow", arrow("library/chip.clf", 6)),
        Row(
            "A cached chip",
            None,
            Code("load_chip('Sim_probe_tab')", chip),
            "SHA-256 of its table",
            Code("hashlib.sha256(Path('Sim_probe_tab').read_bytes())", "import hashlib"),
        ),
    ]


def matrix_rows() -> list[Row]:
    frame = (
        "import pandas as pd, pyarrow as pa; from pyarrow import csv; "
        "from rdn.io.tables.write import *; "
        "from rdn.io.matrices.parquet import write_parquet; "
        "values = np.load('matrix.npy').astype('f4'); "
        "rows, columns = (list(map(str, range(n))) for n in values.shape); "
        "frame = pd.DataFrame(values, rows, columns); table = pa.Table.from_pandas(frame)"
    )
    named = "header=['gene', *columns], row_names=rows"
    to_csv = Code("csv.write_csv(table, 'written')", frame)
    workbook = Code(
        "CalamineWorkbook.from_path('matrix.xlsx').get_sheet_by_index(0).to_python()",
        "from python_calamine import CalamineWorkbook",
    )
    each_file = Code(
        "[csv.read_csv(path, parse_options=tabs) for path in Path('salmon').glob('*/*')]",
        "from pyarrow import csv; tabs = csv.ParseOptions(delimiter='\\t')",
    )
    return [
        matrix_in("TSV", "matrix.tsv", "pyarrow", arrow("matrix.tsv")),
        matrix_in("TSV, gzipped", "matrix.tsv.gz", "pyarrow", arrow("matrix.tsv.gz")),
        matrix_in(
            "semicolons, decimal commas", "matrix.csv", "pyarrow", arrow("matrix.csv", 0, ";", ",")
        ),
        matrix_in("GCT", "matrix.gct", "pyarrow", arrow("matrix.gct", 2)),
        matrix_in("GEO series", "series.txt", "pyarrow", arrow("series.txt", 2)),
        matrix_in("GEO DataSet", "dataset.soft", "pyarrow", arrow("dataset.soft", 2)),
        matrix_in("featureCounts", "featurecounts.txt", "pyarrow", arrow("featurecounts.txt", 1)),
        matrix_in("a folder of salmon's files", "salmon", "pyarrow", each_file),
        matrix_in("xlsx, 1,000 rows", "matrix.xlsx", "calamine", workbook),
        matrix_in(
            "Parquet",
            "matrix.parquet",
            "pandas",
            Code("pd.read_parquet('matrix.parquet')", "import pandas as pd"),
        ),
        matrix_in(
            "h5ad",
            "matrix.h5ad",
            "anndata",
            Code("anndata.read_h5ad('matrix.h5ad')", "import anndata"),
        ),
        Row(
            "Write a matrix: TSV",
            None,
            Code(f"write_matrix(Path('written'), values, {named})", frame),
            "pyarrow",
            to_csv,
        ),
        Row(
            "Write a matrix: GCT",
            None,
            Code(
                "write_gct(Path('written'), iter([values]), columns=columns, row_names=rows, "
                "descriptions=rows)",
                frame,
            ),
            "pyarrow",
            to_csv,
        ),
        Row(
            "Write a matrix: Parquet",
            None,
            Code(f"write_parquet(Path('written'), iter([values]), {named})", frame),
            "pandas",
            Code("frame.to_parquet('written')", frame),
        ),
    ]


def search_rows() -> list[Row]:
    values = "values = np.load('matrix.npy')"
    tests = f"{values}; from rdn.outliers.genes.barghash import *"
    quartiles = Code("np.quantile(values, [0.25, 0.5, 0.75], axis=1)", values)
    parsing = arrow("matrix.tsv")
    tree = Code(
        f"{parsing.statement}; linkage(pdist(values.T.copy()), 'average')",
        f"{parsing.setup}; {values}; from scipy.cluster.hierarchy import linkage; from "
        "scipy.spatial.distance import pdist",
    )
    counts = "import pandas as pd; counts = pd.read_csv('counts.tsv', sep='\\t', index_col=0)"
    # The least that any such method does.
    svd = Code(
        "np.linalg.svd(np.log1p(k), full_matrices=False); betainc(25, k + 1, 25 / (26 + "
        "k.mean(1)[:, None]))",
        f"{counts}; k = counts.to_numpy(); from scipy.special import betainc",
    )
    sheet = "matrix.tsv --samples sheet.tsv -o out"
    return [
        *(
            Row(
                f"Gene test: {test}",
                None,
                Code(f"flag_values(values, BarghashTests(test={test!r}))", tests),
                "numpy's quartiles",
                quartiles,
            )
            for test in ("gesd", "boxplot", "mad", "modified-z", "adjusted-boxplot", "median-rule")
        ),
        Row(
            "`outliers genes`",
            f"outliers genes {sheet}",
            Code("rdn.outlier_genes('matrix.tsv', samples='sheet.tsv')"),
            "pyarrow and quartiles",
            Code(
                f"{arrow('matrix.tsv').statement}; {quartiles.statement}",
                f"from pyarrow import csv; {values}",
            ),
        ),
        Row(
            "`compare`",
            f"compare {sheet}",
            Code("rdn.compare('matrix.tsv', samples='sheet.tsv')"),
            "R `read.delim` and limma",
            '{x <- read.delim("matrix.tsv", row.names = 1); '
            'design <- model.matrix(~ class, read.delim("sheet.tsv")); '
            "limma::topTable(limma::eBayes(limma::lmFit(x, design), trend = TRUE), 2, Inf)}",
        ),
        Row(
            "`outliers samples`",
            f"outliers samples {sheet}",
            Code("rdn.outlier_samples('matrix.tsv', samples='sheet.tsv')"),
            "pyarrow, `pdist`, `linkage`",
            tree,
        ),
        *(
            Row(
                f"`outliers aberrant`, {method}",
                f"outliers aberrant counts.tsv --method {method} -o out",
                Code(f"rdn.aberrant_expression(counts, method={method!r})", counts),
                "an SVD and p-values",
                svd,
            )
            for method in ("conditional", "autoencoder")
        ),
    ]


def array_rows() -> list[Row]:
    given, called = "study/cel --chip study/chip -o out", "'study/cel', chip='study/chip'"
    page = (
        "import anndata, zlib; from rdn.report.page import write_report; "
        "found = anndata.read_h5ad('run.h5ad'); page = Path('run/report.html').read_bytes()"
    )
    noise = (
        "[igzip.compress(np.random.default_rng(0).standard_t(5, 640 * 640 * 2).astype('f4')) "
        "for _ in range(arrays)]"
    )
    names = ("expression", "stderr", "signal", "signal_stderr", "detection")
    tables = [arrow(f"run/{name}.tsv") for name in names]
    count = "from isal import igzip; arrays = len(list(Path('study/cel').iterdir()))"
    return [
        *(
            Row(
                f"`normalize --method {method}`",
                f"normalize {given} --method {method}",
                Code(f"rdn.normalize({called}, method={method!r})"),
                "R `just.rma`",
                "rma",
            )
            for method in ("rdn", "paper", "rma")
        ),
        Row(
            "`normalize`, with expression and signal in every format",
            f"normalize {given} --format h5ad --format parquet --format gct",
            Code(f"rdn.normalize({called}, out='out', format=['h5ad', 'parquet', 'gct'])"),
            "R `just.rma`",
            "rma",
        ),
        Row(
            "`compare` on a result, with its signal",
            "compare run -o compared",
            Code("rdn.compare('run')"),
            "pyarrow, on its five tables",
            Code("; ".join(table.statement for table in tables), tables[0].setup),
        ),
        Row(
            "`apply`",
            "apply run study/cel -o applied",
            Code("rdn.apply('run', 'study/cel')"),
            "R `just.rma`",
            "rma",
        ),
        Row(
            "`run`",
            f"run {given} --samples study/samples.tsv",
            Code(f"rdn.run({called}, samples='study/samples.tsv', out='out')"),
            "R `just.rma`",
            "rma",
        ),
        Row(
            "The report alone",
            None,
            Code("write_report(Path('written'), found, title='')", page),
            "deflating the page",
            Code("zlib.compress(page)", page),
        ),
        Row(
            "`evaluate`",
            "evaluate run --design design.tsv",
            Code("rdn.evaluate('run', design='design.tsv')"),
            "pyarrow, and a sort for each pair",
            Code(
                f"{arrow('run/expression.tsv').statement}; {arrow('run/stderr.tsv').statement}; "
                "[np.sort(a - b) for a in values[::2] for b in values[1::2] for _ in 'fz']",
                "from pyarrow import csv; import anndata; values = "
                "anndata.read_h5ad('run.h5ad').X.astype(float)",
            ),
        ),
        Row(
            "`simulate`",
            "simulate -o simulated --arrays 20 --rows 640 --cols 640",
            Code("rdn.simulate('simulated', arrays=arrays, rows=640, cols=640)", count),
            "its noise and gzip",
            Code(noise, count),
        ),
    ]
