"""An `Executor` that runs tasks on a Dask cluster."""

import asyncio
import pickle
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from typing import Any
from weakref import WeakKeyDictionary

from drop7.arena.file_reads import record_file_reads, verify_file_reads
from drop7.arena.serialization import deserialize_task, serialize_task
from drop7.errors import Drop7Error
from drop7.plugins.pickling import override_modules

_CONNECT_TIMEOUT = 30.0


class Cluster(Executor):
    """The workers of the Dask scheduler at `address`, such as "tcp://10.0.0.5:8786".

    Use it in a `with` block, as the `executor` of `run`, `compare` or a `Lab`. Leaving the block
    closes the connection, and not the cluster.
    """

    def __init__(self, address: str, timeout: float = _CONNECT_TIMEOUT) -> None:
        try:
            import distributed
        except ImportError:
            raise Drop7Error("a scheduler needs Dask: pip install 'drop7[cluster]'") from None
        # Given no address, Dask would start a cluster of its own.
        if not isinstance(address, str) or not address.rpartition(":")[2].isdigit():
            raise Drop7Error(f"a scheduler's address is like tcp://10.0.0.5:8786, not {address!r}")
        self.address = address
        create_client: Any = distributed.Client
        try:
            self._client = create_client(address, timeout=timeout, set_as_default=False)
        except (OSError, ValueError) as error:
            raise Drop7Error(f"cannot reach the scheduler at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=timeout)
        except TimeoutError:
            self.shutdown()
            raise Drop7Error(f"the scheduler at {address} has no workers") from None
        self._payloads: WeakKeyDictionary[object, Any] = WeakKeyDictionary()

    @property
    def threads(self) -> int:
        """The current total thread count of the workers."""
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Schedule `fn` on a worker. Each callable in `args` is sent once and then reused."""
        callable_indices = [i for i, argument in enumerate(args) if callable(argument)]
        plain_arguments = [
            None if i in callable_indices else argument for i, argument in enumerate(args)
        ]
        call = pickle.dumps((fn, plain_arguments, kwargs, callable_indices))
        try:
            payloads = [self._submit_payload(args[i]) for i in callable_indices]
            task = self._client.submit(_run_task, call, *payloads, pure=False)
        except Exception as error:  # Dask has no one class for a lost connection
            raise self._translate_error(error) from None
        # `Client.get_executor` fetches in the same way, but its futures never finish if the fetch
        # itself fails, and they carry Dask's errors untranslated.
        return asyncio.run_coroutine_threadsafe(
            self._fetch_result(task), self._client.loop.asyncio_loop
        )

    async def _fetch_result(self, task: Any) -> Any:
        """Await a result on the client's event loop, so that all fetches overlap."""
        try:
            result, file_digests = await task
            if file_digests:
                await asyncio.to_thread(verify_file_reads, file_digests)
            return result
        except Exception as error:
            raise self._translate_error(error) from None
        finally:
            task.release()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._client.close()

    def _submit_payload(self, function_object: object) -> Any:
        # Held as a task's result, since scattered data is lost if its worker dies.
        if function_object not in self._payloads:
            self._payloads[function_object] = self._client.submit(
                bytes, serialize_task(function_object), pure=False
            )
        return self._payloads[function_object]

    def _translate_error(self, error: Exception) -> Exception:
        is_dask_error = type(error).__module__.startswith("distributed")
        if not (is_dask_error or isinstance(error, CancelledError | OSError | ImportError)):
            return error
        return Drop7Error(f"the cluster at {self.address} failed; finished games are kept: {error}")


def _run_task(call: bytes, *payloads: bytes) -> tuple[Any, dict[str, str | None]]:
    """Return the call's result, and the digests of the data files that user code has read."""
    function, arguments, keywords, callable_indices = pickle.loads(call)
    modules: dict[str, Any] = {}
    logs = []
    for i, payload in zip(callable_indices, payloads, strict=True):
        arguments[i], imported_modules, log = deserialize_task(payload)
        modules |= imported_modules
        logs += [log] if log else []
    with override_modules(modules), record_file_reads(logs):
        result = function(*arguments, **keywords)
    return result, {name: digest for log in logs for name, digest in log.compute_digests().items()}
