"""Aberrant expression: one gene in one sample, under variation that many genes share."""

# Of alpha. Among all genes, Benjamini and Yekutieli's caution leaves more than this much unspent.
CANDIDATES_SHARE = 0.5
