"""Atomic replacement of a file, through a temporary file in the same directory.

The writer holds a lock on its temporary file. The operating system releases the lock when the
writer is killed, so a later writer can tell an orphaned file from one in use, and deletes it.
"""

import os
import stat
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

_TEMPORARY_PREFIX = ".drop7-"
_TEMPORARY_PATTERN = _TEMPORARY_PREFIX + "[0-9a-f]" * 32


def replace_file(path: Path, data: bytes) -> None:
    """Write `data` to `path` atomically, creating its directory if necessary.

    An existing file keeps its mode and, where permitted, its owner. A new file follows the umask.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_orphaned_files(path.parent)
    while True:
        temporary_path = path.with_name(_TEMPORARY_PREFIX + uuid.uuid4().hex)
        try:
            _write_temporary_file(temporary_path, path, data)
            # Another writer may delete the file in the instant before or after the lock: retry.
            with suppress(FileNotFoundError):
                temporary_path.replace(path)
                return
        finally:
            temporary_path.unlink(missing_ok=True)


def remove_orphaned_files(directory: Path) -> None:
    """Delete the temporary files that killed processes left in `directory`."""
    for path in directory.glob(_TEMPORARY_PATTERN):
        with suppress(OSError):  # locked by a running writer, or owned by another user
            with path.open("rb") as file:
                _lock_file(file, exclusive=False)
            path.unlink()


def _write_temporary_file(temporary_path: Path, target_path: Path, data: bytes) -> None:
    try:
        target_status = target_path.stat()
    except FileNotFoundError:
        target_status = None
    # A replacement starts private, so that it is never more readable than the target.
    mode = 0o600 if target_status else 0o666
    with open(temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        with suppress(OSError):  # some network file systems have no locks
            _lock_file(file, exclusive=True)
        if target_status and sys.platform != "win32":
            for owner in (-1, target_status.st_gid), (target_status.st_uid, -1):
                with suppress(OSError):
                    os.fchown(file.fileno(), *owner)
            with suppress(OSError):  # FAT has no modes
                os.fchmod(file.fileno(), stat.S_IMODE(target_status.st_mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _lock_file(file: BinaryIO, *, exclusive: bool) -> None:
    """Lock `file` until it is closed, or raise `OSError`. Windows protects any open file."""
    if sys.platform != "win32":
        fcntl.flock(file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
