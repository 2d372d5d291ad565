"""The sentences on a comparison for a paper's Methods."""

import numpy as np

from rdn.differential.contrasts import Kind
from rdn.differential.fit import CONFIDENCE
from rdn.differential.plan import Plan
from rdn.differential.table import Scale


def describe_comparison(plan: Plan, scale: Scale, *, is_weighted: bool) -> str:
    design = plan.design
    sentences = [
        f"A linear model with the design {design.formula.text} was fitted to each gene in "
        f"{len(design.sheet):,} samples."
    ]
    if is_weighted:
        sentences.append(
            "Arrays were weighted by their standard errors, as far as those accounted for a gene's "
            "variance."
        )
    if scale is Scale.SIGNAL:
        sentences.append("Fold changes were estimated on the signal scale.")
    elif scale is Scale.EXPRESSION:
        sentences.append("Fold changes were estimated on the expression scale.")
    if not design.has_replicates:
        return " ".join([*sentences, "There were no replicates, so no tests were made."])
    statistics = sorted({"F" if each.kind is Kind.F else "t" for each in plan.contrasts})[::-1]
    trend = "average expression" + " and standard error" * is_weighted
    sentences.append(
        f"Genes were tested{' on the expression scale' * (scale is Scale.SIGNAL)} by moderated "
        f"{' and '.join(statistics)} statistics, with a prior variance that depends on {trend} "
        "(Smyth 2004)."
    )
    if is_weighted:
        sentences.append("The prior had a second component for genes of unusually high variance.")
    if plan.min_fold > 1:
        sentences.append(
            f"The tests were against a fold change of {plan.min_fold:g} "
            f"({np.log2(plan.min_fold):.3g} in log2; McCarthy and Smyth 2009)."
        )
    intervals = f", and intervals have {CONFIDENCE:.0%} confidence" * ("t" in statistics)
    sentences.append(
        f"P-values were adjusted within each contrast (Benjamini and Hochberg 1995){intervals}."
    )
    return " ".join(sentences)
