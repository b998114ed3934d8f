"""Compiled kernels on disk: one file for each, named by a digest of all its inputs.

Numba's own cache looks only at the file that holds a function, so it goes stale when a callee or a
plug-in changes, and its shared index lets two processes overwrite each other. Each file starts
with a checksum, because loading corrupt machine code crashes the process.
"""

import os
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import config, types

from drop7.atomic_file import replace_file
from drop7.jit.source_digest import compute_digest, compute_source_digest

_MAX_UNUSED_SECONDS = 30 * 24 * 3600
_CHECKSUM_SIZE = 4
_compile_callbacks: list[Callable[[], None]] = []


def on_compile(callback: Callable[[], None]) -> None:
    """Call `callback` once, when a kernel first has to be compiled instead of loaded."""
    _compile_callbacks.append(callback)


class KernelCache:
    """The cache of one function. Without a writable directory, every process compiles it."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._name = function.__qualname__
        self._code_digest = compute_source_digest(function.__module__)

    def load_payload(self, signature: Any, context: Any) -> memoryview | None:
        """Return the serialized kernel for `signature` and the target `context`, if cached."""
        payload = _read_payload(self._get_path(signature, context))
        while payload is None and _compile_callbacks:
            _compile_callbacks.pop()()
        return payload

    def save_payload(self, signature: Any, context: Any, payload: bytes) -> None:
        """Cache the serialized kernel `payload`, and evict unused files."""
        path = self._get_path(signature, context)
        with suppress(OSError):
            replace_file(path, _compute_checksum(path, payload) + payload)
            _remove_unused_files(path.parent)

    def _get_path(self, signature: Any, context: Any) -> Path:
        key = compute_digest(
            self._code_digest,
            str(signature),
            [compute_source_digest(module) for module in _find_plugin_modules(signature)],
            context.codegen().magic_tuple(),
            (sys.version, numba.__version__, llvmlite.__version__),
            (config.BOUNDSCHECK, int(config.OPT)),
        )
        return _get_cache_directory() / "kernels" / f"{self._name}-{key}.nbc"


def _get_cache_directory() -> Path:
    try:
        return Path(config.CACHE_DIR or platformdirs.user_cache_dir("drop7"))
    except RuntimeError:
        # There is no home directory. Other users could inject code through a temporary directory.
        return Path(__file__).parent / "__pycache__"


def _read_payload(path: Path) -> memoryview | None:
    """Return the pickled kernel in `path`, or None if the file is missing or corrupt."""
    try:
        data = memoryview(path.read_bytes())
    except OSError:
        return None
    payload = data[_CHECKSUM_SIZE:]
    if data[:_CHECKSUM_SIZE] != _compute_checksum(path, payload):
        return None
    with suppress(OSError):
        os.utime(path)  # marks the file as used
    return payload


def _compute_checksum(path: Path, payload: bytes | memoryview) -> bytes:
    """The checksum covers the file name, so it also detects the contents of another kernel."""
    return zlib.crc32(payload, zlib.crc32(os.fsencode(path.name))).to_bytes(_CHECKSUM_SIZE)


def _find_plugin_modules(argument_types: Any) -> Iterator[str]:
    """Yield the modules of the named tuples among the arguments, whose methods are compiled in."""
    for argument in argument_types:
        if isinstance(argument, types.BaseNamedTuple):
            yield argument.instance_class.__module__
        if isinstance(argument, types.BaseTuple):
            yield from _find_plugin_modules(argument)


def _remove_unused_files(directory: Path) -> None:
    for path in directory.glob("*.nbc"):
        if path.stat().st_mtime < time.time() - _MAX_UNUSED_SECONDS:
            path.unlink()
