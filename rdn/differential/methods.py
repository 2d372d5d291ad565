"""The sentences on a comparison for a paper's Methods."""

from collections.abc import Iterator

import numpy as np

from rdn.differential.contrasts import Kind
from rdn.differential.fit import CONFIDENCE
from rdn.differential.table import GeneTable, Scale


def describe_comparison(found: GeneTable, scale: Scale) -> str:
    return " ".join(_sentences(found, scale))


def _sentences(found: GeneTable, scale: Scale) -> Iterator[str]:
    plan, design, is_weighted = found.fit.plan, found.fit.plan.design, found.fit.noise is not None
    yield (
        f"A linear model with the design {design.formula.text} was fitted to each gene in "
        f"{len(design.sheet):,} samples."
    )
    if design.unit:
        yield (
            f"The unit of replication was {design.unit.name} ({design.unit.count:,} units). As in "
            "a split plot, each contrast was tested against the variance between units, that "
            "within them, or their mixture with Satterthwaite's degrees of freedom."
        )
    if is_weighted:
        yield (
            "Arrays were weighted by their standard errors, as far as those accounted for a gene's "
            "variance."
        )
    if scale is Scale.SIGNAL:
        yield "Changes in expression were carried over to the signal scale by each gene's slope."
    elif scale is Scale.EXPRESSION:
        yield "Fold changes were estimated on the expression scale."
    if not design.has_replicates:
        yield "There were no replicates, so no tests were made."
        return
    statistics = sorted({"F" if each.kind is Kind.F else "t" for each in plan.contrasts})[::-1]
    trend = "average expression and standard error" if is_weighted else "average expression"
    yield (
        f"Genes were tested by moderated {' and '.join(statistics)} statistics, with a prior "
        f"variance that depends on {trend} (Smyth 2004)."
    )
    if is_weighted:
        yield "The prior had a second component for genes of unusually high variance."
    if plan.min_fold > 1:
        yield (
            f"The tests were against a fold change of {plan.min_fold:g} "
            f"({np.log2(plan.min_fold):.3g} in log2; McCarthy and Smyth 2009)."
        )
    among = ", among the probe sets that were detected" if "detected" in found.table else ""
    yield f"P-values were adjusted within each contrast{among} (Benjamini and Hochberg 1995)."
    if "t" in statistics:
        yield f"Intervals have {CONFIDENCE:.0%} confidence."
