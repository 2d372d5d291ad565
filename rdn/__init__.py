"""From raw Affymetrix CEL files to an expression matrix you can trust."""

import lazy_loader

from rdn import notes as _notes  # noqa: F401 (sets up the logger)

# The names are those of __init__.pyi. Each is loaded on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
