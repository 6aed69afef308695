"""How the planner compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from planner.progress import report

Function = TypeVar("Function", bound=Callable[..., Any])
COMPILING = "Compiling, on this first run only"
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads use both cores."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def unmanaged(function: Function) -> Function:
    """Like `compiled`, for code that allocates no array and so need not count references."""
    return cast(Function, numba.njit(cache=True, _nrt=False, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compile a helper of `unmanaged` code. Python cannot call it, which shortens the compile."""
    return cast(Function, numba.extending.register_jitable(_nrt=False, **_OPTIONS)(function))


class _Notice(event.Listener):  # type: ignore[misc]
    """Numba raises this event only when its cache has nothing to load."""

    def on_start(self, _: object) -> None:
        report(COMPILING)

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Notice())
