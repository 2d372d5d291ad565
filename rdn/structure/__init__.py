"""What the samples of a study are to each other. It is worked out once, and all analyses read it.

`dataset` carries the matrix, and `describe` makes its `Structure`.
"""
