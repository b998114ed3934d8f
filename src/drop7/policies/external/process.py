"""An untrusted, line-oriented subprocess, with timeouts and an output limit."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from drop7.errors import Drop7Error
from drop7.parallel.cancellation import CancellationToken

MAX_OUTPUT_BYTES = 1_000_000  # per request

_POLL_INTERVAL_SECONDS = 0.05
_EXIT_TIMEOUT_SECONDS = 0.5
_STDERR_TAIL_BYTES = 1_000


class EngineProcess:
    """A subprocess. Its error messages omit the subject, as in "exited with status 1"."""

    def __init__(self, command: Sequence[str]) -> None:
        if os.name != "posix":
            raise Drop7Error("can be run only on Linux, macOS and other POSIX systems")
        try:
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # a new process group, so that `kill` reaches its children
            )
        except (OSError, ValueError) as error:
            raise Drop7Error(f"could not start: {getattr(error, 'strerror', error)}") from None
        pipes = self._process.stdin, self._process.stdout, self._process.stderr
        self._pipes = [pipe for pipe in pipes if pipe]
        self._stdin_fd, self._stdout_fd, self._stderr_fd = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self._stdin_fd, False)
        self._poll = select.poll()
        for pipe in self._stdout_fd, self._stderr_fd:
            self._poll.register(pipe, select.POLLIN)
        self._stdout_buffer = self._stderr_buffer = b""
        self._kill_guard = threading.Lock()

    def send_command(
        self, request: str, timeout: float, cancellation: CancellationToken
    ) -> Iterator[str]:
        """Write `request`, and yield output lines. Raises `Drop7Error` after `timeout` seconds."""
        deadline, received_bytes = time.monotonic() + timeout, 0
        try:
            os.write(self._stdin_fd, request.encode())
        except BrokenPipeError:
            raise self._make_exit_error("input") from None
        except BlockingIOError:
            raise Drop7Error("does not read its input") from None
        while True:
            while b"\n" in self._stdout_buffer:
                line, _, self._stdout_buffer = self._stdout_buffer.partition(b"\n")
                yield line.decode(errors="replace").removeprefix("\ufeff")
            if received_bytes > MAX_OUTPUT_BYTES:
                raise Drop7Error(f"wrote over {MAX_OUTPUT_BYTES:,} bytes without an answer")
            cancellation.raise_if_cancelled()
            remaining_seconds = deadline - time.monotonic()
            if remaining_seconds <= 0:
                raise Drop7Error(f"gave no answer within {timeout:g} s; does it flush each line?")
            received_bytes += self._read_output(min(remaining_seconds, _POLL_INTERVAL_SECONDS))

    @property
    def stderr_tail(self) -> str:
        """The end of its standard error, with control characters replaced by spaces."""
        lines = self._stderr_buffer.decode(errors="replace").strip().splitlines()
        return "\n".join(
            "".join(character if character.isprintable() else " " for character in line)
            for line in lines
        )

    def close(self, quit_command: str = "") -> None:
        """Send `quit_command`, if any, and wait briefly. Then kill the process group."""
        if quit_command:
            with suppress(OSError, ValueError, subprocess.TimeoutExpired):
                self._pipes[0].write(quit_command.encode())
                self._pipes[0].close()
                self._process.wait(_EXIT_TIMEOUT_SECONDS)
        self.kill()
        for pipe in self._pipes:
            pipe.close()

    def kill(self) -> None:
        """Kill the process group, from any thread. The pipes stay open for the reading thread."""
        if self._kill_guard.acquire(blocking=False):  # only once: the group ID may be reused
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _read_output(self, timeout: float) -> int:
        """Wait up to `timeout` seconds for standard output, and return the byte count read."""
        ready_events = dict(self._poll.poll(timeout * 1000))
        if self._stderr_fd in ready_events:
            self._read_stderr()
        if self._stdout_fd not in ready_events:
            if (
                not ready_events and self._process.poll() is not None
            ):  # its child keeps the pipe open
                raise self._make_exit_error("output")
            return 0
        data = os.read(self._stdout_fd, 4096)
        if not data:
            raise self._make_exit_error("output")
        self._stdout_buffer += data
        return len(data)

    def _read_stderr(self) -> None:
        if data := os.read(self._stderr_fd, 1 << 16):
            self._stderr_buffer = (self._stderr_buffer + data)[-_STDERR_TAIL_BYTES:]
        else:
            self._poll.unregister(self._stderr_fd)

    def _make_exit_error(self, pipe: str) -> Drop7Error:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_SECONDS)
        if self._stderr_fd in dict(self._poll.poll(0)):
            self._read_stderr()
        status = self._process.returncode
        if status is None:
            return Drop7Error(f"closed its {pipe}")
        if status < 0:
            return Drop7Error(f"was terminated by signal {-status} ({signal.strsignal(-status)})")
        return Drop7Error(f"exited with status {status}")
