"""Differential expression by linear models. It knows matrices and sheets, not files.

Values are ``(samples, genes)``, in log2, with NaN where one is missing. A question becomes a
`plan`, of a `design` and its `contrasts`; `fit` fits it, and `table` lists the genes.
"""
