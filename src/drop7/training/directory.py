"""What keeps a run's output directory safe: its lock, its settings, and a deferred Ctrl-C."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from drop7.errors import Drop7Error
from drop7.parallel.cancellation import CancellationToken

CHECKPOINT_FILE, NETWORK_FILE = "checkpoint.safetensors", "network.safetensors"


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create and exclusively lock `directory`, or raise `Drop7Error` without waiting.

    The operating system releases the lock when the process ends, so a killed run leaves none.
    """
    with ExitStack() as stack:
        try:
            directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Drop7Error(
                f"cannot create the directory {directory}: {error.strerror}"
            ) from error
        try:
            if sys.platform == "win32":  # no flock, but O_TEMPORARY deletes the file on close
                flags = os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
                stack.callback(os.close, os.open(directory / ".lock", flags))
            else:
                import fcntl

                descriptor = os.open(directory, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, FileExistsError) as error:
            raise Drop7Error(
                f"{directory} is in use by another training or calibration run"
            ) from error
        except OSError as error:
            raise Drop7Error(f"cannot lock {directory}: {error.strerror}") from error
        yield


def check_settings(
    directory: Path, saved_settings: Mapping[str, object], settings: Mapping[str, object]
) -> None:
    """Raise `Drop7Error` unless `settings` equal the `saved_settings` of the run in `directory`."""
    if keys := [key for key in settings if saved_settings.get(key) != settings[key]]:
        differences = "; ".join(
            f"{key} {saved_settings.get(key)}, not {settings[key]}" for key in keys
        )
        raise Drop7Error(
            f"{directory} holds a run with {differences}. Repeat its options to resume it, or "
            "train in another directory"
        )


@contextmanager
def defer_interrupt() -> Iterator[CancellationToken]:
    """Turn SIGINT into a flag, and raise `KeyboardInterrupt` on exit, once the state is saved."""
    interrupt = CancellationToken()
    if threading.current_thread() is not threading.main_thread():
        yield interrupt
        return
    previous_handler = signal.signal(signal.SIGINT, lambda *_: interrupt.cancel())
    try:
        yield interrupt
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    if interrupt.is_cancelled():
        raise KeyboardInterrupt
