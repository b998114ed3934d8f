"""The decorators that compile functions and methods of named tuples.

Compiled code has no reference counting, so Python allocates its memory. It has no bounds checks, so
Python validates user input. Direct recursion is supported; mutual recursion crashes when loaded
from the cache.
"""

from collections.abc import Callable
from typing import Any, cast

from drop7.jit.numba_internals import InlineCompiler, InlineDispatcher, KernelDispatcher
from drop7.jit.source_digest import compute_source_digest

_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def jit[F: Callable[..., Any]](function: F) -> F:
    """Compile a helper, which is inlined into its callers and cannot be called from Python."""
    compute_source_digest(function.__module__)  # read the source before it can be edited
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(F, InlineDispatcher(function, targetoptions=options, pipeline_class=InlineCompiler))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, or that is too large to inline.

    It runs without the GIL and is cached on disk.
    """
    return _create_kernel(function, _OPTIONS)


def large_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a `kernel` that is never forced inline.

    Numba passes `forceinline` on from a helper to the kernels that it calls. That suits small
    ones, but a large one would be copied and optimized again at every level of a search.
    """
    return _create_kernel(function, _OPTIONS | {"forceinline": False})


def _create_kernel[F: Callable[..., Any]](function: F, options: dict[str, object]) -> F:
    dispatcher = KernelDispatcher(function, targetoptions=options | {"nogil": True})
    dispatcher.enable_caching()
    return cast(F, dispatcher)
