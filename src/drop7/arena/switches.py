"""The switch rate: the fraction of a run's decisions on which another policy disagrees."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from drop7 import policies
from drop7.arena.results import Run
from drop7.display.tables import Renderable, Table, format_count
from drop7.game import Game, GameResult, Position, Rules
from drop7.parallel.cancellation import CancellationToken
from drop7.parallel.scheduler import Job, run_jobs
from drop7.parallel.threads import run_interruptibly
from drop7.policies import Policy
from drop7.policies.registry import PolicyLike


@dataclass(frozen=True, repr=False)
class SwitchRate(Renderable):
    """The counts of a run's `decisions` and of those on which `against` disagrees."""

    against: str
    switches: int
    decisions: int

    @property
    def rate(self) -> float:
        return self.switches / self.decisions

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"rate": self.rate}

    def render_blocks(self) -> Sequence[Table | str]:
        ratio_text = f"{self.switches:,} of {format_count(self.decisions, 'decision')}"
        return [f"{self.against} would choose another column in {ratio_text}: {self.rate:.2%}."]


def switch_rate(
    run: Run,
    against: PolicyLike,
    *,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> SwitchRate:
    """Evaluate `against` on every position of `run`.

    `progress` receives the finished and total game counts.
    """
    other_policy, game_count, switch_counts = (
        policies.policy(against, run.rules),
        len(run.seeds),
        [],
    )

    def on_results(_: int, counts: list[int]) -> None:
        switch_counts.extend(counts)
        if progress:
            progress(len(switch_counts), game_count)

    run_interruptibly(lambda _: other_policy.warm_up(games=False))
    run_jobs(
        [Job(partial(_count_switches, other_policy), run.iter_games(), game_count, on_results)],
        threads,
    )
    return SwitchRate(other_policy.spec, sum(switch_counts), int(run.moves.sum(dtype=int)))


def iter_decisions(result: GameResult, rules: Rules) -> Iterator[tuple[Position, int]]:
    """Yield each position of the game `result`, and the column played in it."""
    game = Game(result.seed, rules)
    for column in map(int, result.columns):
        yield game.position, column
        game.play(column)


def _count_switches(
    other_policy: Policy, games: list[GameResult], cancellation: CancellationToken | None
) -> list[int]:
    counts = []
    for game in games:
        with other_policy.get_game_lock():
            decisions = iter_decisions(game, other_policy.rules)
            counts.append(
                sum(
                    other_policy.decide(position, cancellation=cancellation).column != column
                    for position, column in decisions
                )
            )
    return counts
