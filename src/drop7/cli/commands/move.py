from typing import Annotated

from typer import Option

from drop7 import defaults
from drop7.cli import options
from drop7.cli.output import print_result
lazy from drop7 import Position, Rules, policies
lazy from drop7.parallel.threads import resolve_thread_count, run_interruptibly


def run_command(
    board: Annotated[
        str, Option("--board", metavar="BOARD", help="49 digits, or rows as 'analyze' reads them.")
    ],
    disc: options.Next = None,
    rise: options.Rise = None,
    policy: options.PolicySpec = defaults.POLICY,
    rise_bonus: options.RiseBonus = defaults.RISE_BONUS,
    threads: options.Threads = None,
) -> None:
    """Print only the column to play, counting from 0.

    This is how drop7-bench's benchmark calls a player.
    """

    position = Position.parse(board, disc=disc, moves_to_rise=rise)
    selected_policy, thread_count = (
        policies.policy(policy, Rules(rise_bonus)),
        resolve_thread_count(threads),
    )
    print_result(
        run_interruptibly(
            lambda cancellation: selected_policy.decide(
                position, threads=thread_count, cancellation=cancellation
            )
        ).column
    )
