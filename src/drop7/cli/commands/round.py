from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from drop7 import defaults
from drop7.cli import options
from drop7.cli.files import find_round, write_file
from drop7.cli.output import print_json, print_result
from drop7.cli.progress import ProgressBar, show_progress_bar
from drop7.errors import Drop7Error
from drop7.formats.filesystem import expand_user_path
lazy from drop7 import Policy, policies
lazy from drop7.formats.replays import make_policy_id, to_replay, write_replay
lazy from drop7.formats.rounds import GAUNTLET_SEEDS, Round, gauntlet, write_round
lazy from drop7.parallel.cancellation import CancellationToken
lazy from drop7.parallel.threads import resolve_thread_count, run_interruptibly
lazy from drop7.policies.illegal_moves import ILLEGAL_MOVES

_ROUND_HELP = "A round's file, or an id from gauntlet-01 to gauntlet-08. [default: those eight]"
_ID_HELP = "The player's name in replays. [default: from the policy]"


def run_command(
    names: Annotated[list[str] | None, Argument(metavar="[ROUND]...", help=_ROUND_HELP)] = None,
    policy: options.PolicySpec = defaults.POLICY,
    replays: Annotated[
        Path | None, Option("--replays", metavar="DIRECTORY", help="Write each game's replay here.")
    ] = None,
    id: Annotated[str | None, Option("--id", metavar="NAME", help=_ID_HELP)] = None,
    make: Annotated[
        Path | None,
        Option(
            "--make", metavar="DIRECTORY", help="Write the rounds' files here, and play nothing."
        ),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace files that are there.")] = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Play drop7-bench's scripted rounds, or make their files.

    For example: drop7 round gauntlet-01 --policy fair:depth=3 --replays out
    """

    rounds = list(map(find_round, names) if names else map(gauntlet, GAUNTLET_SEEDS))
    if make and replays:
        raise Drop7Error("--make plays nothing, so it has no --replays")
    ids = [round.id for round in rounds]
    if (make or replays) and (duplicate_ids := [name for name in ids if ids.count(name) > 1]):
        raise Drop7Error(
            f"two rounds have the id {duplicate_ids[0]}, so their files would have one name"
        )
    if make:
        for round in rounds:
            write_file(path := make / f"{round.id}.json", write_round(round), force)
            print_json({"round": round.id, "file": str(path)}) if json else print_result(path)
        return

    selected_policy, thread_count = policies.policy(policy), resolve_thread_count(threads)
    id = make_policy_id(id or selected_policy.spec)
    paths = [replays and expand_user_path(replays) / f"{id}--{round.id}.json" for round in rounds]
    for file in paths:  # checked before any game is played
        if file and file.exists() and not force:
            raise Drop7Error(f"{file} is already there: --force replaces it")
    for round, file in zip(rounds, paths, strict=True):
        with show_progress_bar("moves") as bar:
            replay = run_interruptibly(
                partial(_play_round, round, selected_policy, id, thread_count, bar)
            )
        result = _summarize_replay(replay, selected_policy.spec)
        print_json(result) if json else print_result(_format_summary(result))
        if file:
            write_file(file, write_replay(replay), force)


def _play_round(
    round: Round,
    policy: Policy,
    policy_id: str,
    thread_count: int,
    bar: ProgressBar,
    cancellation: CancellationToken,
) -> dict[str, Any]:

    def on_move(*_: object) -> None:
        bar(game.moves, round.maximum_moves, f"{round.id}: {game.score:,} points", 0)

    game = round.start()
    counters = policy.play_game(
        game, name=round.id, threads=thread_count, cancellation=cancellation, on_move=on_move
    )
    return to_replay(round, game.columns, policy_id, counters.get(ILLEGAL_MOVES, 0))


def _summarize_replay(replay: dict[str, Any], policy: str) -> dict[str, Any]:
    return {
        "round": replay["roundId"],
        "policy": policy,
        **{key: replay[key] for key in ("score", "moves", "checksum", "censored")},
        "illegal_moves": replay["illegalMoves"],
        "columns": "".join(str(frame["column"]) for frame in replay["frames"]),
    }


def _format_summary(result: dict[str, Any]) -> str:
    line = "{round}: {score:,} points in {moves:,} moves, checksum {checksum}".format_map(result)
    if result["censored"]:
        line += ", stopped at the cap"
    if result["illegal_moves"]:
        line += f", illegal moves {result['illegal_moves']:,}"
    return line
