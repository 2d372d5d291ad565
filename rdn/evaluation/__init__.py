"""Measures of accuracy for any tool's expression matrix. `rdn.evaluate` runs them on files."""
