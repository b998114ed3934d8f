"""Tracebacks that show only the user's frames."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drop7.errors import Drop7Error

PACKAGE_DIRECTORY = Path(__file__).parents[1]


def format_user_traceback(error: BaseException) -> str:
    """Format an exception with at most five frames, none of them from drop7 or importlib."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(PACKAGE_DIRECTORY)
        if "importlib" not in frame.filename
    ]
    displayed_frames = frames if len(frames) <= 5 else [*frames[:3], *frames[-2:]]
    return "".join(
        [*traceback.format_list(displayed_frames), *traceback.format_exception_only(error)]
    )[:-1]


@contextmanager
def wrap_user_errors(message: str) -> Iterator[None]:
    """Convert any exception to a `Drop7Error` with `message` and the user's frames."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise Drop7Error(f"{message}:\n{format_user_traceback(error)}") from None
