"""Outlier samples and outlier genes (Barghash et al. 2016), on (samples, genes) arrays.

`rdn.outlier_samples` and `rdn.outlier_genes` run these on files.
"""

# The probability of a wrong label that gets a sample flagged. It is under a half: if two classes
# of two have swapped a sample, each of the four is as likely to be wrong as right.
MISLABELED = 0.4
