from functools import partial
from typing import Annotated

from typer import Argument, Option

from drop7 import defaults
from drop7.cli import options
from drop7.cli.options import open_executor
from drop7.cli.output import print_json, print_result
from drop7.cli.progress import show_game_progress, show_task_progress
from drop7.cli.resume import print_resume_hint_on_interrupt
lazy from drop7 import Rules, policies, run
lazy from drop7.arena.switches import switch_rate

_GAMES_HELP = f"How many games to play. [default: {defaults.GAME_COUNT}, or 1 in Sequence]"
_AGAINST_HELP = "Also say how often this policy would have chosen another column."


def run_command(
    policy: Annotated[str, Argument(metavar="POLICY", help=options.POLICY_HELP)],
    games: Annotated[int | None, Option(metavar="N", help=_GAMES_HELP)] = None,
    seed: options.Seed = defaults.SEED,
    mode: options.Mode = "hardcore",
    gray_share: options.GrayShare = None,
    min_level_length: options.MinLevelLength = None,
    opening: options.Opening = "row",
    paid_last_rise: options.PaidLastRise = False,
    rise_bonus: options.ModeRiseBonus = None,
    cap: options.Cap = defaults.MAX_MOVES,
    against: Annotated[str | None, Option(metavar="POLICY", help=_AGAINST_HELP)] = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    store: options.StorePath = None,
    resume: options.Resume = False,
    no_luck: options.NoLuck = False,
    json: options.Json = False,
) -> None:
    """Play games with one policy.

    Finished games are stored. Built-in policies reuse them, and yours with --resume or a version.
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
    reference_policy = None if against is None else policies.policy(against, rules)
    with (
        show_game_progress(store, has_resume_option=True) as progress,
        open_executor(scheduler) as executor,
    ):
        result = run(
            policy,
            games=games,
            seed=seed,
            rules=rules,
            luck=not no_luck,
            resume=resume,
            threads=threads,
            store=store,
            executor=executor,
            progress=progress,
        )
    with print_resume_hint_on_interrupt(store) as hint, show_task_progress() as update_progress:
        hint.needs_resume_option = True
        on_game_reviewed = partial(update_progress, "games reviewed")
        switches = reference_policy and switch_rate(
            result, reference_policy, threads=threads, progress=on_game_reviewed
        )
    if json:
        print_json(result.to_dict(lazy=True) | {"switch_rate": switches and switches.to_dict()})
    else:
        print_result(f"{result}\n\n{switches}" if switches else result)
