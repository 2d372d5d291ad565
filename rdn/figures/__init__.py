"""Every figure, for matplotlib. Each is drawn from what a function of rdn returned.

Each returns a `Figure`, which shows in a notebook, and whose `savefig` writes PNG, SVG or PDF.
"""

from collections.abc import Callable
from functools import cache

import lazy_loader

from rdn.docstrings import with_parameters

# The names are those of __init__.pyi.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_PARAMETERS = {
    "result": "What a function of rdn returned, whole, reordered or in part.",
    "colour": 'Any column of ``obs``, ``"scan day"``, or a gene. Numbers get a continuous scale, '
    "unless they are at most ten codes that repeat.",
    "ax": "The matplotlib axes to draw in; for a figure of several panels, one for each. By "
    "default, a new figure is made.",
    "name": "The measure's column in ``qc.tsv``; or the gene's probe set, name or symbol.",
    "arrays": "The names of the arrays. By default, the six worst.",
    "components": "The principal components on the two axes, counted from 1.",
    "circular": "Bend the tree into a circle.",
    "sample": "A sample's name.",
    "gene": "A probe set, a gene's name in the matrix, or its symbol.",
    "gene_set": "The set's name in ``gene_sets.tsv``.",
    "genes": "How many genes to show, those with the least p-values.",
    "bars": "The columns of ``obs`` that get a bar above the samples, and order them. By default, "
    "the contrast's column.",
    "contrast": "A value of the column ``contrast``. By default, the first.",
}


@cache
def __getattr__(name: str) -> Callable[..., object]:
    """A figure's function, with the Parameters section of its docstring."""
    return with_parameters(_load(name), _PARAMETERS)
