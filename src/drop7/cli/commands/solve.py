from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Annotated

from typer import Option

from drop7 import defaults
from drop7.cli import options
from drop7.cli.files import find_round, read_file, write_file
from drop7.cli.output import print_json, print_result
from drop7.cli.progress import show_progress_bar
from drop7.errors import Drop7Error
from drop7.formats.filesystem import expand_user_path
lazy from drop7.formats.games import SavedGame, read_game, write_game
lazy from drop7.game import Rules
lazy from drop7.game.modes import HARDCORE, SEQUENCE
lazy from drop7.solver import Solution, solve_game

_MODE_HELP = "hardcore, classic or sequence. The first two need --seed. [default: hardcore]"
_ROUND_HELP = "Solve a scripted round: its file, or an id from gauntlet-01 to gauntlet-08."
_FROM_HELP = "Continue a saved game after its last move; - is standard input."
_CAP_HELP = f"End the game after this many moves. [default: the file's, or {defaults.MAX_MOVES}]"
_WIDTH_HELP = "The beam width. [default: 200000, or less for a game of over 680 moves]"
_MEMORY_HELP = "The search's memory limit in MiB. [default: 2048]"
_COLUMNS_PER_GROUP, _GROUPS_PER_LINE = 10, 8


def run_command(
    mode: Annotated[str | None, Option("--mode", metavar="MODE", help=_MODE_HELP)] = None,
    seed: Annotated[
        int | None,
        Option("--seed", metavar="S", parser=options.parse_seed, help="Solve this seed's game."),
    ] = None,
    round: Annotated[str | None, Option("--round", metavar="ROUND", help=_ROUND_HELP)] = None,
    game_file: Annotated[str | None, Option("--from", metavar="FILE", help=_FROM_HELP)] = None,
    cap: Annotated[int | None, Option("--cap", metavar="MOVES", help=_CAP_HELP)] = None,
    width: Annotated[int | None, Option("--width", metavar="N", help=_WIDTH_HELP)] = None,
    memory: Annotated[int | None, Option("--memory", metavar="MIB", help=_MEMORY_HELP)] = None,
    save: Annotated[
        Path | None, Option("--save", metavar="FILE", help="Write the game file here.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Search for the highest-scoring game when all discs are known.

    Ctrl-C completes the best lines so far with a narrow beam, and prints and saves the result.

    For example: drop7 solve --mode sequence --save best.json
    """
    saved_game = _load_game(mode, seed, round, game_file)
    if cap is not None:
        saved_game = replace(saved_game, rules=replace(saved_game.rules, cap=cap))
    game = saved_game.replay()
    if game.over:
        raise Drop7Error(f"the game is already over after {game.moves:,} moves")
    if save:
        _check_output_path(expand_user_path(save), force)

    with show_progress_bar("moves") as bar:
        solution = solve_game(
            game,
            width=width,
            memory_mib=memory,
            threads=threads,
            progress=lambda completed_count, total, score: bar(
                completed_count, total, f"{score:,} points"
            ),
        )

    if json:
        result = {"score": solution.score, "columns": solution.columns}
        result |= {"moves": solution.game.moves, "end": solution.game.end}
        result |= {"rules": solution.game.rules.to_dict(), "first_move": game.moves}
        print_json(result | {"width": solution.width, "interrupted": solution.interrupted})
    else:
        print_result(_format_solution(solution, game.moves))
    if save:
        write_file(save, write_game(replace(saved_game, columns=solution.columns)), force)
    if solution.interrupted:
        raise KeyboardInterrupt


def _load_game(
    mode: str | None, seed: int | None, round: str | None, game_file: str | None
) -> SavedGame:
    """Return the game that the options select, which must be exactly one."""
    sources = {"--round": round, "--from": game_file, "--seed": seed}
    given_options = [name for name, value in sources.items() if value is not None]
    if len(given_options) > 1:
        raise Drop7Error(
            f"{given_options[0]} and {given_options[1]} each select a game: give only one"
        )
    rules = Rules(mode=HARDCORE if mode is None else mode)
    if round is not None:
        saved_game = find_round(round).to_saved_game()
    elif game_file is not None:
        saved_game = read_file(game_file, read_game)
    elif seed is not None or rules.mode == SEQUENCE:
        return SavedGame(rules, seed or 0)
    else:
        raise Drop7Error("select a game with --mode sequence, --seed, --round or --from")
    if mode is not None and saved_game.rules.mode != rules.mode:
        raise Drop7Error(
            f"--mode is {rules.mode!r}, but {given_options[0]} has {saved_game.rules.mode!r}"
        )
    return saved_game


def _check_output_path(path: Path, force: bool) -> None:
    """Reject `path` before a search that may take minutes."""
    if path.is_dir():
        raise Drop7Error(f"{path} is a directory: specify a file")
    if path.exists() and not force:
        raise Drop7Error(f"{path} already exists: --force replaces it")


def _format_solution(solution: Solution, first_move: int) -> str:
    """List the columns from the move with index `first_move`, counting from 1 as players do."""
    game = solution.game
    status = ", interrupted" if solution.interrupted else ""
    digits = [str(int(column) + 1) for column in game.columns[first_move:]]
    groups = ["".join(group) for group in batched(digits, _COLUMNS_PER_GROUP, strict=False)]
    return "\n".join(
        [
            f"{game.score:,} points in {game.moves:,} moves "
            f"({game.rules.variant or game.rules.mode}, beam width {solution.width:,}{status})",
            f"Columns 1 to 7, from move {first_move + 1}:",
            *map(" ".join, batched(groups, _GROUPS_PER_LINE, strict=False)),
        ]
    )
