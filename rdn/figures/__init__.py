"""Every figure, for matplotlib. Each is drawn from what a function of rdn returned.

Each returns a `Figure`, which shows in a notebook, and whose `savefig` writes PNG, SVG or PDF.
"""

import lazy_loader

# The names are those of __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
