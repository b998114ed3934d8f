from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from drop7.cli.files import GAME_HELP, read_file, write_file
from drop7.cli.output import print_result
lazy from drop7.formats.games import read_game, write_game
lazy from drop7.formats.records import write_record

_TO_HELP = "A drop7 game file, or drop7-bench's recorded game."


class Format(StrEnum):
    GAME = "game"
    RECORD = "record"


def run_command(
    file: Annotated[str, Argument(metavar="FILE", help=GAME_HELP)],
    to: Annotated[Format, Option("--to", case_sensitive=False, help=_TO_HELP)],
    out: Annotated[
        Path | None, Option("--out", metavar="PATH", help="[default: standard output]")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a file that is there.")] = False,
) -> None:
    """Write a saved game in another format."""

    write = write_game if to is Format.GAME else write_record
    text = read_file(file, lambda text: write(read_game(text)))
    if out:
        write_file(out, text, force)
    else:
        print_result(text.rstrip())
