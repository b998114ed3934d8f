import math
from typing import Annotated

from typer import Argument

from drop7 import defaults
from drop7.cli import options
from drop7.cli.options import open_lab
from drop7.cli.output import print_json, print_result
lazy from drop7 import Rules, policies
lazy from drop7.display.tables import format_count
lazy from drop7.training.clone.labels import (
    format_provenance,
    get_label_directory,
    get_teacher_directory,
    make_label_seeds,
)


def run_command(
    policy: Annotated[str, Argument(metavar="POLICY", help=options.POLICY_HELP)],
    games: options.Games = defaults.CLONE_GAME_COUNT,
    seed: options.Seed = defaults.CLONE_SEED,
    mode: options.Mode = "hardcore",
    gray_share: options.GrayShare = None,
    min_level_length: options.MinLevelLength = None,
    opening: options.Opening = "row",
    paid_last_rise: options.PaidLastRise = False,
    rise_bonus: options.ModeRiseBonus = None,
    cap: options.Cap = defaults.MAX_MOVES,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    store: options.StorePath = None,
    json: options.Json = False,
) -> None:
    """Record a policy's value of every column in its own games.

    The labels are cached beside the store, where 'drop7 train clone' finds those of its teacher
    and rules. With --json, each label is printed on a line.
    """
    rules = Rules(
        rise_bonus,
        cap,
        mode=mode,
        gray_share=gray_share,
        min_level_length=min_level_length,
        opening=opening,
        paid_last_rise=paid_last_rise,
    )
    teacher, seeds = policies.policy(policy, rules), make_label_seeds(seed, games)
    with open_lab(threads, store, scheduler) as lab:
        labels = lab.make_labels(teacher, seeds)
    if not json:
        print_result(f"{format_count(len(labels), 'label')} from {format_count(games, 'game')}.")
        print_result(format_provenance(teacher.spec, teacher.rules, labels.pruned_fraction))
        if directory := get_teacher_directory(teacher, get_label_directory(lab.store)):
            print_result(f"Cached in {directory}")
        elif teacher.is_reusable:
            print_result("Not cached: the store is in memory. --json prints them.")
        else:
            print_result("Not cached: the teacher declares no version. --json prints them.")
        return
    rules_dict = rules.to_dict()
    for i, position in enumerate(labels.iter_positions()):
        row = {
            "seed": int(labels.seeds[i]),
            "move": int(labels.moves[i]),
            "position": position.notation,
            "values": [None if math.isnan(value) else value for value in labels.values[i].tolist()],
            "column": int(labels.columns[i]),
            "pruned": labels.pruned[i].nonzero()[0].tolist(),
            "rules": rules_dict,
        }
        print_json(row)
