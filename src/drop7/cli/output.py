"""Text and streaming JSON on standard output."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

from drop7.display.text import escape_text

_saved_stdout_stack: list[TextIO] = []


def get_result_stream() -> TextIO:
    """Return standard output, bypassing `redirect_user_output`."""
    return _saved_stdout_stack[-1] if _saved_stdout_stack else sys.stdout


@contextmanager
def redirect_user_output() -> Iterator[None]:
    """Redirect the prints of user code to stderr, unless stdout is a terminal."""
    if sys.stdout.isatty():
        yield
        return
    _saved_stdout_stack.append(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _saved_stdout_stack.pop()


def print_result(result: object) -> None:
    """Print `result` as plain text, with control characters escaped and no truncation."""
    encoding = get_result_stream().encoding or "utf-8"
    text = escape_text(str(result))
    print(text.encode(encoding, "replace").decode(encoding), file=get_result_stream(), flush=True)


def print_json(value: Any) -> None:
    """Print one line of JSON. An iterator in it is written as a list, an item at a time."""
    get_result_stream().writelines(_iter_json_chunks(value))
    print(file=get_result_stream(), flush=True)


def _iter_json_chunks(value: Any) -> Iterator[str]:
    if isinstance(value, Iterator):
        yield "["
        for i, item in enumerate(value):
            yield ", " * bool(i) + json.dumps(item)
        yield "]"
    elif not _contains_iterator(value):
        yield json.dumps(value)
    elif isinstance(value, dict):
        for i, (key, item) in enumerate(value.items()):
            yield f"{', ' if i else '{'}{json.dumps(key)}: "
            yield from _iter_json_chunks(item)
        yield "}"
    else:
        for i, item in enumerate(value):
            yield ", " if i else "["
            yield from _iter_json_chunks(item)
        yield "]"


def _contains_iterator(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_contains_iterator, value.values() if isinstance(value, dict) else value))
    return hasattr(value, "__next__")
