"""Compilation by numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

# numba's type stubs lack some of these options. Only code that allocates needs `_nrt`, with which numba
# leaves atomic reference counting in the innermost loops.
_njit: Any = numba.njit
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inlined(function: Callable) -> Any:
    """Compiles a function that only compiled code calls."""
    return _njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def compiled(function: Callable, allocates: bool = False) -> Any:
    """Compiles a function that releases the GIL, and caches it on disk if any cache folder is writable."""
    dispatcher = _njit(function, nogil=True, **_OPTIONS | {"_nrt": allocates})
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher
