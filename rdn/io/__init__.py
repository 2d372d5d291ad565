"""Bytes to arrays and back: one file per format, and no statistics."""

import lazy_loader

# The names are those of __init__.pyi. A matrix need not wait for the CEL reader's numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
