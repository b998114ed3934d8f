"""Thread counts, and parallel calls that Ctrl-C can interrupt."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor, wait

from drop7.errors import check_int_range
from drop7.parallel.cancellation import CancellationToken

MAX_THREADS = 1024
POLL_INTERVAL_SECONDS = 0.1  # on some systems a signal does not interrupt a wait


def check_thread_count(thread_count: int) -> int:
    return check_int_range("threads", thread_count, 1, MAX_THREADS)


def count_available_cores() -> int:
    return os.process_cpu_count() or 1


def map_parallel[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    thread_count: int,
    cancellation: CancellationToken,
) -> list[R]:
    """Apply `function` to `items` on `thread_count` threads, and return the results in order.

    An exception or Ctrl-C cancels `cancellation`. Even a single worker thread is useful, because
    a thread that is inside a kernel cannot handle signals.
    """
    with ThreadPoolExecutor(thread_count) as pool:
        try:
            return list(pool.map(function, items))
        except BaseException:
            cancellation.cancel()
            raise


def resolve_thread_count(thread_count: int | None, executor: Executor | None = None) -> int:
    """Validate `thread_count`. None selects the thread count of `executor`, or the core count."""
    if thread_count is None:
        return min(getattr(executor, "threads", 0), MAX_THREADS) or count_available_cores()
    return check_thread_count(thread_count)


def run_interruptibly[T](function: Callable[[CancellationToken], T]) -> T:
    """Call `function(cancellation)` on a worker thread, so that this one can handle Ctrl-C."""
    cancellation = CancellationToken()
    pool = ThreadPoolExecutor(1, "drop7")
    try:
        future = pool.submit(function, cancellation)
        while not wait([future], POLL_INTERVAL_SECONDS).done:
            pass
        return future.result()
    finally:
        cancellation.cancel()
        pool.shutdown(wait=False)
