"""RDN's steps, each callable alone, and RMA's. `rdn.normalize` runs them on files."""

import lazy_loader

# The names are those of __init__.pyi. Help texts must not wait for numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
