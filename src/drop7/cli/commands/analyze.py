import re
from functools import partial
from itertools import count
from typing import Annotated

from typer import Argument, Option

from drop7 import defaults
from drop7.cli import options
from drop7.cli.files import open_text_input
from drop7.cli.output import get_result_stream, print_json, print_result
from drop7.cli.progress import show_progress_bar
from drop7.errors import Drop7Error
lazy from drop7 import Analysis, Position, Rules
lazy from drop7.analysis.positions import analyze_all
lazy from drop7.game.modes import HARDCORE
lazy from drop7.game.notation import parse_positions
lazy from drop7.game.notation_lexer import MAX_LINE_LENGTH

# A board may begin with "-", its empty cell.
CONTEXT_SETTINGS = {"ignore_unknown_options": True}

_POSITION_HELP = (
    "49 digits, or rows from the top split by / (. empty, # solid, * cracked), "
    "then the next disc and the moves to the rise; outside Hardcore, also 'level N'."
)
_POLICY_HELP = f"{options.POLICY_HELP} [default: {defaults.POLICY}, or fair outside Hardcore]"


def run_command(
    position: Annotated[
        list[str] | None, Argument(metavar="[POSITION]", help=_POSITION_HELP)
    ] = None,
    policy: Annotated[str | None, Option(metavar="POLICY", help=_POLICY_HELP)] = None,
    file: Annotated[
        str | None,
        Option("--file", metavar="PATH", help="Read many positions; - is standard input."),
    ] = None,
    disc: options.Next = None,
    rise: options.Rise = None,
    level: options.Level = None,
    mode: options.Mode = "hardcore",
    gray_share: options.GrayShare = None,
    min_level_length: options.MinLevelLength = None,
    paid_last_rise: options.PaidLastRise = False,
    rise_bonus: options.ModeRiseBonus = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Value every column of a position.

    For example: drop7 analyze '....*../35##4## 6 3'
    """
    rules = Rules(
        rise_bonus,
        mode=mode,
        gray_share=gray_share,
        min_level_length=min_level_length,
        paid_last_rise=paid_last_rise,
    )
    arguments = position or []
    for argument in arguments:
        if re.fullmatch(r"--?[a-z][a-z-]*(=.*)?", argument) and argument.strip("-xo"):
            raise Drop7Error(f"analyze has no option {argument}")
    if arguments == ["-"] and file is None:
        arguments, file = [], "-"
    if bool(arguments) == (file is not None):
        raise Drop7Error("give either a position, such as '....*../35##4## 6 3', or --file")
    if file is None:
        positions = [
            Position.parse(
                " ".join(arguments), disc=disc, moves_to_rise=rise, level=level, mode=mode
            )
        ]
    else:
        positions = _read_positions(file, rules, disc, rise, level)

    counter = count(1)
    with show_progress_bar("positions") as bar:

        def print_analysis(analysis: Analysis) -> None:
            number = next(counter)
            if json:
                print_json(analysis.to_dict())
            else:
                print_result(f"\n{analysis}" if number > 1 else analysis)
            # On a terminal, the results themselves show the progress.
            if len(positions) > 1 and not get_result_stream().isatty():
                bar(number, len(positions))

        analyze_all(positions, print_analysis, policy, rules=rules, threads=threads)


def _read_positions(
    file: str, rules: Rules, disc: int | None, rise: int | None, level: int | None
) -> list[Position]:
    """Read the whole file first, so that an error in it is reported before any search."""

    positions = []
    with open_text_input(file) as text:
        lines = iter(partial(text.readline, MAX_LINE_LENGTH + 1), "")
        parsed_positions = parse_positions(
            lines, disc=disc, moves_to_rise=rise, level=level, needs_level=rules.mode != HARDCORE
        )
        for line_number, fields in parsed_positions:
            try:
                positions.append(Position(*fields))
                rules.check_position(positions[-1])
            except Drop7Error as error:
                raise Drop7Error(f"line {line_number}: {error}") from None
        if not positions:
            raise Drop7Error("the file contains no position")
    return positions
