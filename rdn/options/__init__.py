"""The options of every command, each with its default and its text, and their first checks.

Nothing here loads numpy, so that ``--help`` stays quick.
"""
