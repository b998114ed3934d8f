from pathlib import Path
from typing import Annotated

from typer import Option

import drop7
from drop7 import defaults
from drop7.cli import options
from drop7.cli.options import open_lab
from drop7.cli.output import print_json, print_result
from drop7.formats.filesystem import expand_user_path
lazy from drop7 import Rules
lazy from drop7.studies.cloning import train_clone
lazy from drop7.training.clone.labels import make_label_seeds
lazy from drop7.training.clone.trainer import Recipe


def run_command(
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the weights.")] = Path(
        "clone.safetensors"
    ),
    teacher: Annotated[str, Option(metavar="POLICY", help="The policy to copy.")] = "fair",
    games: options.Games = defaults.CLONE_GAME_COUNT,
    seed: options.Seed = defaults.CLONE_SEED,
    test_games: Annotated[
        int, Option(metavar="N", help="Games held out to test on.")
    ] = defaults.CLONE_TEST_GAME_COUNT,
    test_seed: Annotated[
        int, Option(metavar="S", parser=options.parse_seed, help="The first test game's seed.")
    ] = defaults.CLONE_TEST_SEED,
    width: Annotated[int, Option(metavar="N", help="Hidden units.")] = defaults.CLONE_WIDTH,
    epochs: Annotated[
        int, Option(metavar="N", help="Passes over the labels.")
    ] = defaults.CLONE_EPOCHS,
    rise_bonus: options.RiseBonus = defaults.CLONE_RISE_BONUS,
    cap: options.Cap = defaults.CLONE_MAX_MOVES,
    force: Annotated[bool, Option("--force", help="Replace FILE if it exists.")] = False,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    store: options.StorePath = None,
    json: options.Json = False,
) -> None:
    """Train a small network to rank the columns as a search does.

    It labels the teacher's games, trains, writes the weights, and then tests them on other games.
    The defaults, including the rules, are those of the published experiment. Labels are cached
    beside the store, so the same command resumes labelling.
    """

    teacher_policy, config = drop7.policy(teacher, Rules(rise_bonus, cap)), Recipe(width, epochs)
    seeds = make_label_seeds(seed, games), make_label_seeds(test_seed, test_games)
    with open_lab(threads, store, scheduler) as lab:
        result = train_clone(
            expand_user_path(out), teacher_policy, *seeds, config, lab, replace=force
        )
    if json:
        print_json(result.to_dict())
    else:
        print_result(result)
