import os
import sys
from collections.abc import Callable, Iterator

from drop7 import defaults
from drop7.cli import options
from drop7.cli.output import get_result_stream
lazy from drop7 import Position, Rules, policies
lazy from drop7.formats.d7p import generate_responses
lazy from drop7.parallel.cancellation import CancellationToken
lazy from drop7.parallel.threads import resolve_thread_count

_MAX_LINE_LENGTH = 1 << 16


def run_command(
    policy: options.PolicySpec = defaults.POLICY,
    rise_bonus: options.RiseBonus = defaults.RISE_BONUS,
    threads: options.Threads = None,
) -> None:
    """Be a D7P player, on standard input and output.

    Columns count from 0.
    """

    selected_policy, thread_count = (
        policies.policy(policy, Rules(rise_bonus)),
        resolve_thread_count(threads),
    )
    selected_policy.warm_up(games=False)  # before the handshake, so that no move's clock is running
    cancellation = CancellationToken()

    def select_column(position: Position) -> int:
        return selected_policy.decide(
            position, threads=thread_count, cancellation=cancellation
        ).column

    # Requests that come together are answered in one write, which wakes the harness only once.
    with open(
        get_result_stream().fileno(), "w", encoding="utf-8", newline="\n", closefd=False
    ) as output_stream:
        for response in generate_responses(
            _read_requests(output_stream.flush), f"drop7 {selected_policy.spec}", select_column
        ):
            output_stream.write(f"{response}\n")


def _read_requests(before_blocking: Callable[[], None]) -> Iterator[str]:
    """The lines of standard input, each truncated to a bounded length."""
    partial_line = b""
    while data := os.read(sys.stdin.fileno(), _MAX_LINE_LENGTH) or (partial_line and b"\n"):
        *lines, partial_line = (partial_line[:_MAX_LINE_LENGTH] + data).split(b"\n")
        yield from (line.decode(errors="replace").removeprefix("\ufeff") for line in lines)
        before_blocking()
