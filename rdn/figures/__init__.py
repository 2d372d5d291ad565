"""Every figure, for matplotlib. Each is drawn from what a function of rdn returned.

Each returns a `Figure`, which shows in a notebook, and whose `savefig` writes PNG, SVG or PDF.
"""

from rdn.figures._aberrant import (
    calls_per_sample,
    dispersions,
    expressed_genes,
    expression_rank,
    manhattan,
    observed_expected,
    power,
    q_search,
    qq,
    sample_correlations,
    size_factors,
    volcano,
)
from rdn.figures._accuracy import (
    batch_overlap,
    replicate_distances,
    roc,
    spike_in_bias,
    spike_in_ranks,
)
from rdn.figures._arrays import (
    background,
    chip_images,
    densities,
    dinucleotides,
    gc_bias,
    measure,
    nuse,
    rle,
    spike_ins,
    three_prime_bias,
)
from rdn.figures._combined import forest, study_agreement
from rdn.figures._comparison import (
    comparison_volcano,
    drivers,
    heatmap,
    ma,
    p_values,
    set_heatmap,
    set_volcano,
)
from rdn.figures._samples import dendrogram, gene, outlier_scores, pca, silhouettes

__all__ = [
    "background",
    "batch_overlap",
    "calls_per_sample",
    "chip_images",
    "comparison_volcano",
    "dendrogram",
    "densities",
    "dinucleotides",
    "dispersions",
    "drivers",
    "expressed_genes",
    "expression_rank",
    "forest",
    "gc_bias",
    "gene",
    "heatmap",
    "ma",
    "manhattan",
    "measure",
    "nuse",
    "observed_expected",
    "outlier_scores",
    "p_values",
    "pca",
    "power",
    "q_search",
    "qq",
    "replicate_distances",
    "rle",
    "roc",
    "sample_correlations",
    "set_heatmap",
    "set_volcano",
    "silhouettes",
    "size_factors",
    "spike_in_bias",
    "spike_in_ranks",
    "spike_ins",
    "study_agreement",
    "three_prime_bias",
    "volcano",
]
