"""The outlier analyses beside scipy and go3, in the same run. Linux only.

Usage: python -m benchmarks.outlier_speed DATA; data/README.md describes DATA.
"""

import gzip
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import get_args

import go3
import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from benchmarks.planted.matrices import tissue_study
from benchmarks.support import scipy_loop
from benchmarks.support.markdown import print_header, print_row
from benchmarks.support.real_data import data_folder
from benchmarks.support.samples import search
from benchmarks.support.timing import describe_machine
from rdn.compute.workers import start_workers
from rdn.options.genes import BarghashTests, Test
from rdn.outliers.genes.barghash import flag_values
from rdn.outliers.genes.gene_ontology import load_ontology
from rdn.outliers.genes.similarity import gene_similarity


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(task: str, ours: Callable[[], object], peer: str, peer_seconds: float) -> None:
    ours()
    taken = seconds(ours)
    print_row(task, f"{taken:.2f}", peer, f"{peer_seconds:.1f}", f"{peer_seconds / taken:.0f}")


def gene_tests() -> None:
    values = tissue_study((500,), effect=0, genes=20_000, seed=9)[0].to_numpy()
    every = BarghashTests(other_test="+".join(get_args(Test)))
    loop = seconds(lambda: [scipy_loop.all_tests(row) for row in values])
    with start_workers() as workers:
        compare(
            "All gene tests, 20,000 x 500",
            lambda: flag_values(values, every, workers=workers),
            "scipy loop",
            loop,
        )


def similarity(folder: Path, work: Path) -> None:
    obo, gaf = folder / "go/go-basic.obo.gz", folder / "go/goa_human.gaf.gz"
    for path in (obo, gaf):
        (work / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    go3.load_go_terms(str(work / obo.stem))
    counter = go3.build_term_counter(go3.load_gaf(str(work / gaf.stem)))
    known = load_ontology(obo, gaf, electronic=True).names.keys() & set(go3.list_genes())
    genes = np.random.default_rng(0).choice(sorted(known), 2000, replace=False).tolist()
    peer = seconds(lambda: go3.gene_distance_matrix(genes, "BP", "wang", "bma", counter))

    def ours() -> np.ndarray:
        ontology = load_ontology(obo, gaf, electronic=True)
        numbers = np.array([ontology.find([gene]) for gene in genes])
        with start_workers() as workers:
            return gene_similarity(ontology, numbers, workers=workers)

    compare("GO similarity, 2,000 x 2,000", ours, "go3", peer)
    pairs = list(combinations(genes[:100], 2))
    theirs = go3.compare_gene_pairs_batch(pairs, "BP", "wang", "bma", counter)
    agreement = np.corrcoef(ours()[np.triu_indices(100, 1)], theirs)[0, 1]
    print(f"(GO similarities correlate with go3's at r = {agreement:.3f})", file=sys.stderr)


def samples() -> None:
    matrix, sheet = tissue_study((3000, 2000), effect=1, mislabeled=20, genes=20_000, seed=9)
    values, classes = matrix.to_numpy().T, sheet["class"].tolist()
    by_row = np.ascontiguousarray(values)
    peer = seconds(lambda: linkage(pdist(by_row), "average"))
    compare(
        "Samples, 20,000 x 5,000",
        lambda: search(values, classes),
        "`pdist` + `linkage`",
        peer,
    )


def main(folder: Path) -> None:
    print(describe_machine())
    with tempfile.TemporaryDirectory() as work:
        print_header("Python function", "Ours, s", "Peer", "Peer, s", "Times faster")
        gene_tests()
        similarity(folder, Path(work))
        samples()


if __name__ == "__main__":
    main(data_folder(__doc__).parent / "outliers")
