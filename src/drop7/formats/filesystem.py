"""Path expansion and atomic writes for user-supplied paths."""

import os
from pathlib import Path

from drop7.atomic_file import replace_file
from drop7.errors import Drop7Error


def expand_user_path(name: str | os.PathLike[str]) -> Path:
    """Expand ~ to the home directory. `Path.expanduser` would raise for the name "~notes"."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data` to `path` atomically. A symbolic link is followed, and a file keeps its mode."""
    try:
        real_path = Path(os.path.realpath(path))
        if real_path.exists() and not real_path.is_file():
            raise Drop7Error(f"{path} is not a regular file")
        replace_file(real_path, data)
    except OSError as error:
        raise Drop7Error(f"cannot write {path}: {error.strerror}") from error
