"""Run jobs in adaptively sized chunks on threads or another executor, interruptibly."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.errors import OperationCancelledError
from drop7.parallel.cancellation import CancellationToken
from drop7.parallel.threads import POLL_INTERVAL_SECONDS, resolve_thread_count

# A chunk amortizes the cost of a future and a commit, yet one that runs twenty times too long still
# reports within a second. A step amortizes the cost of a kernel call, and is the most that an error
# or Ctrl-C can lose.
_CHUNK_SECONDS = 0.04
_REMOTE_CHUNK_SECONDS = 0.5  # for another process, where a future costs milliseconds
_STEP_SECONDS = 0.002
_SHUTDOWN_TIMEOUT_SECONDS = 0.3


class _ChunkResult(NamedTuple):
    results: list[Any]
    seconds: float
    error: Exception | None


class Job[Item, Result]:
    """A mapping of `count` items to as many results.

    `function(items, cancellation)` runs on a worker. `on_results(index, results)` runs on the
    caller's thread, in completion order, with the index of the first of those items. `items` is
    consumed as workers become free, so it may be a generator of any length. With
    `one_item_per_call`, `function` gets one item at a time, so that a failure loses no other item's
    result. The job whose next item has the lowest value in `priorities` is scheduled first; the
    default priority is the fraction of the job's items already submitted.
    """

    def __init__(
        self,
        function: Callable[[list[Item], CancellationToken | None], list[Result]],
        items: Iterable[Item],
        count: int,
        on_results: Callable[[int, list[Result]], None],
        *,
        one_item_per_call: bool = False,
        priorities: Sequence[float] | NDArray[np.number] | None = None,
    ) -> None:
        self.function, self.count, self.on_results = function, count, on_results
        self.one_item_per_call = one_item_per_call
        self._items, self._priorities = iter(items), priorities
        self.submitted_count = 0
        self.finished = 0
        self._seconds = 0.0

    @property
    def seconds_left(self) -> float | None:
        """The estimated remaining time on one worker, or None before the first result."""
        if not self.finished:
            return None if self.count else 0.0
        return (self.count - self.finished) * self._seconds / self.finished

    def _get_priority(self) -> float:
        if self._priorities is None:
            return self.submitted_count / self.count
        return float(self._priorities[self.submitted_count])

    def _estimate_item_count(self, seconds: float) -> int:
        # Capped at the number of items timed, since a small sample may underestimate the time.
        return max(1, min(self.finished, int(seconds * self.finished / (self._seconds or 1))))

    def _submit_chunk(
        self, executor: Executor, cancellation: CancellationToken | None
    ) -> Future[_ChunkResult]:
        seconds = (
            _CHUNK_SECONDS if isinstance(executor, ThreadPoolExecutor) else _REMOTE_CHUNK_SECONDS
        )
        chunk_size = min(self._estimate_item_count(seconds), self.count - self.submitted_count)
        items = list(islice(self._items, chunk_size))
        self.submitted_count += chunk_size
        step_size = 1 if self.one_item_per_call else self._estimate_item_count(_STEP_SECONDS)
        return executor.submit(_process_chunk, self.function, items, step_size, cancellation)

    def _collect_chunk(self, index: int, chunk: _ChunkResult) -> None:
        self.finished += len(chunk.results)
        self._seconds += chunk.seconds
        if chunk.results:
            self.on_results(index, chunk.results)


def run_jobs(
    jobs: Sequence[Job[Any, Any]],
    thread_count: int | None = None,
    executor: Executor | None = None,
    *,
    on_update: Callable[[], None] = lambda: None,
) -> None:
    """Run `jobs` concurrently.

    With an `executor`, `thread_count` is the number of its workers; a multi-process executor must
    be able to pickle the jobs' functions. After an error or Ctrl-C, finished results are delivered.
    `on_update` is called at the start, after results have been received, and ten times a second
    besides. It may raise an exception to cancel the jobs.
    """
    worker_count = resolve_thread_count(thread_count, executor)
    pool = executor or ThreadPoolExecutor(worker_count, "drop7")
    cancellation = CancellationToken()
    shared_cancellation = cancellation if isinstance(pool, ThreadPoolExecutor) else None
    pending_futures: dict[Future[_ChunkResult], tuple[Job[Any, Any], int]] = {}
    worker_cancelled = False  # by a failed worker whose own error is still pending

    def collect_result(future: Future[_ChunkResult]) -> Exception | None:
        job, index = pending_futures.pop(future)
        job._collect_chunk(index, future.result())
        return future.result().error

    try:
        on_update()
        while True:
            ready_jobs = [job for job in jobs if job.submitted_count < job.count]
            # Queue one extra chunk per worker, so that none idles.
            if ready_jobs and not worker_cancelled and len(pending_futures) < 2 * worker_count:
                job = min(ready_jobs, key=Job._get_priority)
                index = job.submitted_count
                pending_futures[job._submit_chunk(pool, shared_cancellation)] = job, index
            elif not pending_futures:
                return
            else:
                done_futures = wait(pending_futures, POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done
                # In submission order, so that the earliest error is the one reported.
                for future in [future for future in pending_futures if future in done_futures]:
                    error = collect_result(future)
                    worker_cancelled |= isinstance(error, OperationCancelledError)
                    if error and not isinstance(error, OperationCancelledError):
                        raise error
                if worker_cancelled and not pending_futures:
                    raise OperationCancelledError
                on_update()
    finally:
        cancellation.cancel()
        running_futures = [future for future in pending_futures if not future.cancel()]
        if executor is None:
            pool.shutdown(wait=False)
        for future in wait(running_futures, _SHUTDOWN_TIMEOUT_SECONDS).done:
            if future.exception() is None:
                collect_result(future)


def _process_chunk[Item, Result](
    function: Callable[[list[Item], CancellationToken | None], list[Result]],
    items: list[Item],
    step_size: int,
    cancellation: CancellationToken | None,
) -> _ChunkResult:
    results: list[Result] = []
    start_time = time.perf_counter()
    try:
        for start_index in range(0, len(items), step_size):
            if cancellation is not None:
                cancellation.raise_if_cancelled()
            results += function(items[start_index : start_index + step_size], cancellation)
    except Exception as error:  # re-raised after the results are delivered
        return _ChunkResult(results, time.perf_counter() - start_time, error)
    return _ChunkResult(results, time.perf_counter() - start_time, None)
