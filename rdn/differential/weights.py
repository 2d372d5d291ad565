"""Weights from the arrays' standard errors, which no label has had a part in.

A value's variance is the biology of its gene plus the noise of its array. So a noisy array counts
for less in the genes whose variance is mostly noise, and for as much as any other in the rest.
"""

import numpy as np

from rdn.arrays import Floats
from rdn.differential.linear_model import Units, Weights, fit_genes
from rdn.moderation import moderate

_GENES = 5000  # enough to tell an array's noise by
_STEPS = 10  # Genes with about the same share of noise have the same weights, which saves time.


class Noise:
    """`of_array` is each array's variance over that of the median array, and `of_gene` the
    logarithm of each gene's typical standard error.
    """

    def __init__(self, stderr: Floats) -> None:
        is_known = stderr > 0
        logs = np.log(stderr, where=is_known, out=np.zeros(stderr.shape, np.float32))
        of_gene = logs.sum(axis=0, dtype=float) / np.maximum(is_known.sum(axis=0), 1)
        if not (seen := is_known.any(axis=0)).all():
            of_gene[~seen] = np.median(of_gene[seen])
        some = slice(None, None, -(-len(of_gene) // _GENES))
        of_array = np.median(np.where(is_known[:, some], logs[:, some] - of_gene[some], 0), axis=1)
        self.of_array, self.of_gene = np.exp(2 * (of_array - np.median(of_array))), of_gene

    def weights(self, values: Floats, design: Floats, units: Units | None) -> Weights:
        shares = np.linspace(0, 1, _STEPS + 1)[:, None]
        choices = 1 / (1 - shares + shares * self.of_array)
        first = fit_genes(values, design, [], Weights(choices[[_STEPS // 2]]), units)
        moderated = moderate(first.variance, first.freedom, [first.average, self.of_gene])
        variance = moderated.posterior.variance
        # Without replicates, all variance is taken for noise.
        share = np.exp(2 * self.of_gene) / np.fmax(variance, np.exp(2 * self.of_gene))
        return Weights(choices, np.rint(_STEPS * share).astype(int))
