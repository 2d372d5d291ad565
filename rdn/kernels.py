"""numba options, set in one place, and the notice that compilation is under way."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.runtime import rtsys

from rdn.notes import log
from rdn.version import module_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Not approximate division, which would make SIMD and scalar versions of a loop disagree.
_FAST_MATH = {"nnan", "ninf", "nsz", "reassoc", "contract"}


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. It must never meet NaN or infinity.

    The compiler may reorder its arithmetic, without which no sum could be SIMD.
    """
    return _compiled(function, _FAST_MATH)


def exact_kernel(function: Function) -> Function:
    """A `kernel` that rounds each operation as numpy would, and may meet any value."""
    return _compiled(function, False)


def _compiled(function: Function, fastmath: set[str] | bool) -> Function:
    options = {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "fastmath": fastmath,
    }
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Nowhere to write, as in a read-only container.
        return cast(Function, numba.njit(**options)(function))
    # numba watches only the kernel's own file, but compiles in the kernels and constants of others.
    compiled._cache._cache_file._source_stamp = module_digest(Path(function.__code__.co_filename))
    compiled._cache.load_overload = partial(_load_compiled, compiled._cache)
    return cast(Function, compiled)


def _load_compiled(cache: Any, signature: Any, context: Any) -> Any:
    """Compiled code needs only numba's runtime. Its own loader first sets up the whole compiler."""
    rtsys.initialize(context)
    with cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


def announce_compilation() -> AbstractContextManager[object]:
    """Within this context, say why a first run is slow."""
    return event.install_listener("numba:compile", _CompilationNotice())


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"].py_func.__module__.startswith("rdn."):
            self.shown = True
            log.info("First run: compiling for this processor, which takes a few seconds.")

    def on_end(self, ended: Any) -> None:
        pass
