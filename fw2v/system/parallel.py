"""An ordered map on a thread pool, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 16  # The one thread that takes the results cannot keep up with more.


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Map like `Executor.map`, but read `items` only a little ahead.

    The first item runs on the calling thread, so that a signal can interrupt its compilation.
    """
    threads = min(threads, MAX_THREADS)
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for number, item in enumerate(items):
            if number == 0 or threads == 1:
                yield function(item)
                continue
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
