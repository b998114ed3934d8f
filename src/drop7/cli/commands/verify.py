from functools import partial
from typing import Annotated

from typer import Argument, Option

from drop7.cli import options
from drop7.cli.files import GAME_HELP, find_round, read_file
from drop7.cli.output import print_json, print_result
lazy from drop7.formats.games import read_game
lazy from drop7.formats.replays import compute_checksum

_ROUND_HELP = "The round's file, to check a replay against its discs and hidden numbers."
_END_DESCRIPTIONS = {
    None: "not finished",
    "cap": "stopped at the cap",
    "blocked_rise": "ended by a blocked rise",
    "full_board": "ended by a full board",
}


def run_command(
    files: Annotated[list[str], Argument(metavar="FILE...", help=GAME_HELP)],
    round: Annotated[str | None, Option("--round", metavar="ROUND", help=_ROUND_HELP)] = None,
    json: options.Json = False,
) -> None:
    """Check saved games by playing them, and print their scores."""

    parse_game = partial(read_game, round=find_round(round) if round else None)
    for file in files:
        saved_game = read_file(file, parse_game)
        game = saved_game.replay()
        result = {"file": file, "score": game.score, "moves": game.moves}
        result |= {"checksum": compute_checksum(saved_game), "end": game.end}
        if variant := game.rules.variant:
            result["rules"] = game.rules.to_dict()
        line = "{file}: {score:,} points in {moves:,} moves, checksum {checksum}".format_map(result)
        line += f", {_END_DESCRIPTIONS[game.end]}" + (f" ({variant})" if variant else "")
        print_json(result) if json else print_result(line)
