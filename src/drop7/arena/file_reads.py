"""Detect that user code on a worker read a data file that differs from the client's."""

import hashlib
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from drop7.errors import Drop7Error
from drop7.plugins.loader import is_user_file

_active_logs: ContextVar[Sequence[FileReadLog]] = ContextVar("active_logs", default=())


class FileReadLog:
    """The files that one policy has read, by a relative path or in `source_directories`."""

    def __init__(self, source_directories: Collection[str]) -> None:
        self._source_directories = source_directories
        self._paths: set[str] = set()

    def add_path(self, name: str) -> None:
        path = Path(name)
        is_beside_source = any(
            # Hidden directories hold caches and environments, which differ between machines.
            path.is_relative_to(directory) and f"{os.sep}." not in name[len(directory) :]
            for directory in self._source_directories
        )
        if not path.is_absolute() or (is_beside_source and is_user_file(path)):
            self._paths.add(name)

    def compute_digests(self) -> dict[str, str | None]:
        return {name: _compute_file_digest(name) for name in self._paths.copy()}


@contextmanager
def record_file_reads(logs: Sequence[FileReadLog]) -> Iterator[None]:
    """Add the files that this thread opens read-only to `logs`."""
    if logs:
        _install_audit_hook()
    with _active_logs.set(logs):
        yield


def verify_file_reads(digests: Mapping[str, str | None]) -> None:
    """Raise if this machine has one of the files with other contents."""
    for name, digest in digests.items():
        if _compute_file_digest(name) not in (None, digest):
            raise Drop7Error(
                f"a worker read {name} during play, and its copy is missing or differs from yours: "
                "copy the file there, or load it at import so that its contents are sent"
            )


@cache
def _install_audit_hook() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                for log in _active_logs.get():
                    log.add_path(os.fsdecode(path))

    sys.addaudithook(on_event)


def _compute_file_digest(name: str) -> str | None:
    with suppress(OSError):
        if (path := Path(name)).is_file():
            status = path.stat()
            return _hash_file(path.absolute(), status.st_ctime_ns, status.st_size)
    return None


@lru_cache(1024)
def _hash_file(path: Path, _change_time: int, _size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
