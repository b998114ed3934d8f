from typing import Annotated

from typer import Argument, Option

from drop7 import defaults
from drop7.cli import options
from drop7.cli.options import open_executor
from drop7.cli.output import print_json, print_result
from drop7.cli.progress import show_game_progress
lazy from drop7 import Rules, compare

_GAMES_HELP = (
    "How many games to play, or with --margin the maximum. "
    f"[default: {defaults.GAME_COUNT}, or {defaults.GAME_COUNT_WITH_MARGIN}; 1 in Sequence]"
)
_MARGIN_HELP = "Stop once each policy is shown to be better, worse, or within this much a game."
_ALPHA_HELP = "With --margin, the chance of a false 'better', and that of a false 'worse'."
_BETA_HELP = "With --margin, the chance of missing a difference as large as the margin."


def run_command(
    policies: Annotated[list[str], Argument(metavar="POLICY", help=options.POLICY_HELP)],
    games: Annotated[int | None, Option(metavar="N", help=_GAMES_HELP)] = None,
    margin: Annotated[float | None, Option(metavar="POINTS", help=_MARGIN_HELP)] = None,
    alpha: Annotated[float, Option(metavar="P", help=_ALPHA_HELP)] = defaults.ERROR_RATE,
    beta: Annotated[float, Option(metavar="P", help=_BETA_HELP)] = defaults.ERROR_RATE,
    seed: options.Seed = defaults.SEED,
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
    resume: options.Resume = False,
    no_luck: options.NoLuck = False,
    json: options.Json = False,
) -> None:
    """Play policies on the same seeds, and say which is better.

    The last policy is the baseline. Finished games are stored. Built-in policies reuse them, and
    yours with --resume or a version.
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
    with (
        show_game_progress(store, has_resume_option=True) as progress,
        open_executor(scheduler) as executor,
    ):
        result = compare(
            *policies,
            games=games,
            margin=margin,
            alpha=alpha,
            beta=beta,
            seed=seed,
            rules=rules,
            luck=not no_luck,
            resume=resume,
            threads=threads,
            store=store,
            executor=executor,
            progress=progress,
        )
    if json:
        print_json(result.to_dict(lazy=True))
    else:
        print_result(result)
