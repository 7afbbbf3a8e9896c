"""Spreads work over the cores, with threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each stream of the generator holds about 200 MB, so further cores widen the streams instead.
WORKERS = min(cpu_count(), 6)


def parallel_map(work: Callable[[Item], Result], items: Iterable[Item], width: int = WORKERS) -> Iterator[Result]:
    """Results in order, from a thread for each stream of a `parallel` network."""
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(width) as pool:
        # Only a few items are in flight, so that a caller who stops early does not wait long.
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
