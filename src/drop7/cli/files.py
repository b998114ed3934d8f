"""Input and output file arguments, with errors that include the path."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from drop7.errors import Drop7Error
from drop7.formats.filesystem import expand_user_path, write_atomically
lazy from drop7.arena import Store
lazy from drop7.formats.json_validation import MAX_FILE_LENGTH
lazy from drop7.formats.rounds import Round, gauntlet, read_round

GAME_HELP = "A game file, a recorded game or a replay; - is standard input."


@contextmanager
def open_text_input(path: str) -> Iterator[TextIO]:
    """Open `path` as UTF-8, or standard input for "-". Errors are prefixed with the name."""
    name = "standard input" if path == "-" else path
    source = sys.stdin.fileno() if path == "-" else expand_user_path(path)
    try:
        with open(source, encoding="utf-8-sig", closefd=path != "-") as file:
            yield file
    except Drop7Error as error:
        raise Drop7Error(f"{name}: {error}") from None
    except UnicodeDecodeError:
        raise Drop7Error(f"{name} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise Drop7Error(f"cannot read {name}: {error.strerror}") from None


def read_file[T](path: str, parse: Callable[[str], T]) -> T:
    """Apply `parse` to the text of the file at `path`."""

    with open_text_input(path) as file:
        return parse(file.read(MAX_FILE_LENGTH + 1))


def find_round(name: str) -> Round:
    """Load the round from the file `name`, or else the gauntlet round with the id `name`."""

    if re.fullmatch("gauntlet-[0-9]+", name.lower()) and not Path(name).is_file():
        return gauntlet(name.lower())
    return read_file(name, read_round)


def open_existing_store(path: Path | None) -> Store:
    """Open a store for reading. Creating one at a mistyped path would look like lost games."""

    if path and not expand_user_path(path).exists():
        raise Drop7Error(f"there is no store {path}")
    return Store(path)


def write_file(path: Path, text: str, force: bool = False) -> None:
    """Write a file atomically. Only with `force` does it replace a different one."""
    path = expand_user_path(path)
    if path.is_dir() or not path.name:
        raise Drop7Error(f"{path} is a directory: specify a file")
    data = text.encode()
    try:
        if path.is_file() and not force and path.read_bytes() != data:
            raise Drop7Error(f"{path} is already there, and differs: --force replaces it")
    except OSError as error:
        raise Drop7Error(f"cannot write {path}: {error.strerror}") from None
    write_atomically(path, data)
