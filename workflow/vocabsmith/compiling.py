"""Machine code for the few loops that numpy cannot express."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def compiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile on first call, and keep the code beside the package or in the user's cache."""
    try:
        kernel = numba.njit(cache=True, nogil=True)(function)
    except RuntimeError:
        # Neither place is writable, so each process compiles for itself.
        kernel = numba.njit(nogil=True)(function)
    return cast(Callable[Arguments, Result], kernel)
