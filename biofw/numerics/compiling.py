"""Compile hot loops with numba, whether or not there is a place to keep the machine code."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Return a decorator like `numba.njit(nogil=True, cache=True, **options)`.

    numba keeps machine code in `$NUMBA_CACHE_DIR`, beside the source, or in the user's home. Where
    it can write to none of these, `cache=True` makes the import fail. A function with this
    decorator is then compiled once in each process.

    Args:
        options: Any other arguments of `numba.njit`, such as `fastmath=True`.
    """

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, **options)(function)
        if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            with suppress(RuntimeError):  # numba's way to say that it has nowhere to write.
                dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return decorate
