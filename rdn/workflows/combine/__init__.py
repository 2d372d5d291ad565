"""Combining studies, from their folders to one table of genes."""
