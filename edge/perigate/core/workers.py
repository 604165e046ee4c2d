"""Spreads a batch over the cores. The kernels, onnxruntime and OpenCV all release the GIL, so threads will do."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from perigate.core.errors import InputError

MOST_THREADS = 4
Tools = TypeVar("Tools")
Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    make_tools: Callable[[], Tools], work: Callable[[Tools, Item], Result], items: Iterable[Item]
) -> Iterator[Result | InputError]:
    """Results in order, with an item's InputError in its place. Each thread makes its own tools."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads, own = min(cores, MOST_THREADS), threading.local()

    def attempt(item: Item) -> Result | InputError:
        if not hasattr(own, "tools"):
            own.tools = make_tools()
        try:
            return work(own.tools, item)
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds the picture

    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result | InputError]] = deque()
        for item in items:
            pending.append(pool.submit(attempt, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
