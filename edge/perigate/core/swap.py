"""Keeps faces in memory from being swapped to the card, where they would outlast the process."""

import ctypes
import logging
import os
import resource
import sys

log = logging.getLogger(__name__)
# From Linux's mman.h. With ONFAULT, only the pages that are really used take up memory.
MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4


def keep_out_of_swap() -> None:
    """Only where locked memory has no limit, as the Pi's install arranges: under one, allocations would fail."""
    _, most = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    if sys.platform != "linux" or most != resource.RLIM_INFINITY:
        return
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (most, most))
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0:
        log.warning("faces may be swapped to disk: cannot lock memory: %s", os.strerror(ctypes.get_errno()))
