"""The numba settings that every kernel shares.

Kernels are serial and release the GIL. A kernel calls only kernels of its own file, since numba's cache does not notice
changes in another.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    compiled = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # with nowhere to write, each start compiles again
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A part of a kernel. Its constant arguments stay constant, so that short loops unroll and long ones vectorise."""
    return cast(Function, numba.njit(inline="always", fastmath=True, error_model="numpy")(function))
