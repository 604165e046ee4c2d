"""The numba settings that every kernel shares.

Kernels are serial and release the GIL. A kernel calls only kernels of its own file, since numba's cache does not notice
changes in another.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])


class ForgivingCache(FunctionCache):
    """A cache only saves time, so its faults must stop nothing. numba never syncs it, and a power cut leaves it cut."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            log.warning("a compiled kernel in %s is damaged; compiling it again", self.cache_path)
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception as error:  # a full disk, or a damaged index that could not be replaced
            log.warning("a compiled kernel cannot be saved in %s: %s", self.cache_path, error)


def kernel(function: Function) -> Function:
    compiled: Any = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # with nowhere to write, each start compiles again
        compiled._cache = ForgivingCache(function)  # as `enable_caching` does, but that offers no choice of class
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A part of a kernel. Its constant arguments stay constant, so that short loops unroll and long ones vectorise."""
    return cast(Function, numba.njit(inline="always", fastmath=True, error_model="numpy")(function))
