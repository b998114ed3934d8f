from typing import Annotated

from typer import Argument, Option

from drop7.cli import options
from drop7.cli.files import GAME_HELP, read_file
from drop7.cli.output import print_json, print_result
from drop7.cli.progress import show_progress_bar
lazy from drop7.analysis.review import DEFAULT_DEPTH, Review, review
lazy from drop7.display.tables import Table
lazy from drop7.formats.games import read_game
lazy from drop7.parallel.threads import resolve_thread_count

_DEPTH_HELP = "Drops to look ahead, in every column. [default: 2, as on the page]"


def run_command(
    file: Annotated[str, Argument(metavar="FILE", help=GAME_HELP)],
    show_all: Annotated[bool, Option("--all", help="List every move, marked or not.")] = False,
    depth: Annotated[int | None, Option("--depth", metavar="N", help=_DEPTH_HELP)] = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Review a game: what each choice cost, and what luck gave or took."""

    saved_game = read_file(file, read_game)
    depth = DEFAULT_DEPTH if depth is None else depth
    with show_progress_bar("moves") as bar:
        game_review = review(
            saved_game, depth=depth, threads=resolve_thread_count(threads), progress=bar
        )
    if json:
        print_json(game_review.to_dict())
    else:
        print_result(
            "\n\n".join(
                filter(None, [_format_moves(game_review, show_all), *_format_summary(game_review)])
            )
        )


def _format_moves(game_review: Review, show_all: bool) -> str:

    header = ["Move", "Disc", "Played", "Best", "Worth", "Cost", "Luck", ""]
    rows = [
        [
            *map(str, (number, move.position.disc, move.column + 1, move.best + 1)),
            f"{move.values[move.best]:.1f}",
            f"{move.cost:.1f}",
            f"{move.luck:+z.1f}",
            move.mark or "",
        ]
        for number, move in enumerate(game_review.moves, 1)
        if show_all or move.mark
    ]
    note = "Columns count from 1. Worth is the expected moves left; cost and luck are in moves too."
    return f"{Table([header, *rows], 0)}\n{note}" if rows else ""


def _format_summary(game_review: Review) -> list[str]:

    marks = [
        [
            mark.capitalize(),
            f"{threshold:.1f}",
            str(sum(move.mark == mark for move in game_review.moves)),
        ]
        for mark, threshold in game_review.thresholds.items()
    ]
    totals = [
        ["The champion would expect", f"{game_review.expected:,.1f}"],
        ["Skill: the cost of the choices", f"{-game_review.cost:+z,.1f}"],
        ["Luck: discs dealt and opened", f"{game_review.luck:+z,.1f}"],
        *([["Still to come", f"{-game_review.left:+z,.1f}"]] if game_review.left else []),
        [f"Played, for {game_review.score:,} points", f"{len(game_review.moves):,.1f}"],
    ]
    return [
        str(Table([["Mark", "Least cost", "Moves"], *marks])),
        str(Table([["", "Moves"], *totals])),
    ]
