"""Print the command that resumes an interrupted run."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from drop7.display.text import escape_line
lazy from drop7.arena.store import is_temporary

command_arguments: ContextVar[Sequence[str]] = ContextVar("command_arguments")
"""The arguments of the command that is running."""


@dataclass
class ResumeHint:
    store_path: Path | None
    needs_resume_option: bool = False
    """Set once this run has its ids in the store. Earlier, --resume would select an older run."""

    def print_command(self) -> None:

        if is_temporary(self.store_path):
            return
        arguments = list(command_arguments.get())
        if self.needs_resume_option and "--resume" not in arguments:
            arguments.insert(
                arguments.index("--") if "--" in arguments else len(arguments), "--resume"
            )
        command = " ".join(map(_quote_argument, ["drop7", *arguments]))
        print(f"Stopped. Finished games are stored. To resume:\n  {command}", file=sys.stderr)


def _quote_argument(argument: str) -> str:
    """Quote for a shell. Control characters and bytes that are not UTF-8 need $'...' escapes."""
    if escape_line(argument) == argument:
        return shlex.quote(argument)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(argument)) + "'"


@contextmanager
def print_resume_hint_on_interrupt(store_path: Path | None) -> Iterator[ResumeHint]:
    hint = ResumeHint(store_path)
    try:
        yield hint
    except KeyboardInterrupt:
        hint.print_command()
        raise
