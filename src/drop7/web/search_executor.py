"""Run searches on worker threads, and cancel them on client disconnect or server shutdown."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from fastapi import Request

from drop7.errors import Drop7Error, OperationCancelledError
from drop7.parallel.cancellation import CancellationToken
from drop7.web.schemas import ReviewProgress, ReviewView, ScoreView, StreamEvent

type ProgressCallback = Callable[[ReviewProgress | ScoreView], None]

_MAX_WORKERS = 4
_POLL_INTERVAL_SECONDS = 0.1


class SearchExecutor:
    """A pool of long-lived threads, so that the champion's per-thread caches outlive a request."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_MAX_WORKERS, "search")
        self._closed = False

    def close(self) -> None:
        """Cancel all running and future tasks. Safe to call from a signal handler."""
        self._closed = True

    async def run_task[T](self, request: Request, task: Callable[[CancellationToken], T]) -> T:
        """Return the result of `task`, or cancel it if the client of `request` disconnects."""
        with self._submit_task(task) as future:
            while await self._poll_running(future):
                if await request.is_disconnected():
                    raise OperationCancelledError
            return future.result()

    @contextmanager
    def stream_task(
        self, task: Callable[[ProgressCallback, CancellationToken], ReviewView | ScoreView]
    ) -> Iterator[AsyncIterator[StreamEvent]]:
        """Start `task`, and provide its events: the latest progress at each poll, then the result.

        Leaving the `with` block cancels the task. FastAPI closes a route's generator when the
        client disconnects, which leaves the block.
        """
        progress_event = StreamEvent()

        def set_progress(progress: ReviewProgress | ScoreView) -> None:
            progress_event.progress = progress

        async def generate_events() -> AsyncIterator[StreamEvent]:
            try:
                while await self._poll_running(future):
                    yield progress_event
                yield StreamEvent(result=future.result())
            except Drop7Error as error:
                yield StreamEvent(detail=str(error))
            except OperationCancelledError:
                return

        with self._submit_task(lambda token: task(set_progress, token)) as future:
            yield generate_events()

    @contextmanager
    def _submit_task[T](
        self, task: Callable[[CancellationToken], T]
    ) -> Iterator[asyncio.Future[T]]:
        token = CancellationToken()
        future = asyncio.wrap_future(self._pool.submit(task, token))
        try:
            yield future
        finally:
            token.cancel()
            future.cancel()

    async def _poll_running[T](self, future: asyncio.Future[T]) -> bool:
        """Wait for `future` for up to one poll interval, and return whether it is still running."""
        await asyncio.wait([future], timeout=_POLL_INTERVAL_SECONDS)
        if self._closed and not future.done():
            raise OperationCancelledError
        return not future.done()
