"""The one way that the planner compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads use both cores."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
