"""Exception classes and argument checks."""

import operator
from collections.abc import Iterable
from typing import Any
lazy import difflib


class Drop7Error(ValueError):
    """Bad input. The message names the cause; the command prints it and exits with status 2."""


class KernelError(Drop7Error):
    """User code failed inside a kernel, where no traceback is available."""


class OperationCancelledError(Exception):
    """An operation was cancelled through its `CancellationToken`."""


def check_int_range(name: str, value: Any, minimum: int, maximum: int) -> int:
    """Return `value` as an int in [`minimum`, `maximum`], or raise an error that cites `name`."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not minimum <= number <= maximum:
        raise Drop7Error(
            f"{name} must be a whole number from {minimum:,} to {maximum:,}, not "
            f"{truncate_repr(value)}"
        )
    return number


def make_unknown_name_error(category: str, name: str, known_names: Iterable[str]) -> Drop7Error:
    """Return the error for a `name` that is not in `known_names`, suggesting the closest match."""
    names = list(known_names)
    matches = difflib.get_close_matches(name, names, 1)
    hint = f"did you mean {matches[0]}?" if matches else f"choose from: {', '.join(names)}"
    return Drop7Error(f"unknown {category} {name!r}; {hint if names else 'there are none'}")


def truncate_repr(value: object) -> str:
    """Return the repr of `value`, truncated to 80 characters for an error message."""
    text = hex(value) if isinstance(value, int) and abs(value) > 10**80 else repr(value)
    return text if len(text) <= 80 else text[:77] + "..."
